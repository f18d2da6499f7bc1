"""The `FeatureStatistics` of a table."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, iter_slices
from featsel_cli.core.schema import CARDINALITY_THRESHOLD
from featsel_cli.errors import UsageError, format_list
from featsel_cli.features.protocols import (
    BatchMapper,
    ClassScores,
    FeatureLabelMatrices,
    FeatureStatistics,
    FeatureValueCounts,
    IndicatorMetadata,
    StatisticColumns,
    ValueSampler,
)
from featsel_cli.features.tabular import table_scores
from featsel_cli.features.tabular.bin_selection import apply_unsupervised_bins
from featsel_cli.features.tabular.column_counts import ColumnCounts, ColumnSummary
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.scoring import formulas, one_vs_rest, pvalues
from featsel_cli.scoring.contingency import ContingencyTable, stack_by_row_count
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.scoring.permutation import NullDistribution, estimate_null_distribution
from featsel_cli.scoring.reductions import StatisticFunction

_MOMENT_CHUNK_SIZE = 1 << 18
"""The number of (column, class) pairs that are checked for overflow at once."""
_MAX_MOMENT = 1e300

_IDENTIFIER_REASON = "identifiers or free text (override with --categorical, --numeric or --text)"
_CATEGORICAL_REASON = "categorical (method 'f' needs numeric columns)"
_OVERFLOW_REASON = "having values too large to square"


class TabularStatistics(FeatureStatistics):
    """Scores columns, stacking those with equally many values. `map_batches` rereads the rows."""

    feature_counts: ColumnCounts

    def __init__(self, counts: ColumnCounts, map_batches: BatchMapper | None = None) -> None:
        """Score the columns of `counts`. Raise ParseError if its labels do not look like classes.

        `map_batches` rereads the rows, and is required only for a second pass.
        """
        super().__init__(counts)
        self.df = np.array([column.df for column in counts.columns], np.int64)
        self.is_high_cardinality = np.array(
            [column.is_high_cardinality for column in counts.columns], bool
        )
        self._missing_counts = np.array(
            [column.missing_count for column in counts.columns], np.int64
        )
        self._label_set_indicator = counts.label_set_indicator
        self._map_batches = map_batches

    def get_feature_names(self, feature_indices: IntArray) -> arrow.StringArray:
        """Return the name of the column at each of `feature_indices`."""
        return arrow.from_strings([column.name for column in self._get_columns(feature_indices)])

    def find_scorable_features(self, method: ScoringMethod) -> tuple[IntArray, list[str]]:
        """Return the indices of the columns that `method` scores, and notes on excluded ones.

        Identifiers are excluded. A method that needs numbers also excludes categorical columns and
        those whose squares overflow.
        """
        excluded = {_IDENTIFIER_REASON: self.feature_counts.identifier_names}
        overflowing = self._find_overflowing_columns() if method.needs_numeric_values else set()
        scorable = []
        for index, column in enumerate(self.feature_counts.columns):
            if method.needs_numeric_values and column.base_type != "numeric":
                excluded.setdefault(_CATEGORICAL_REASON, []).append(column.name)
            elif index in overflowing:
                excluded.setdefault(_OVERFLOW_REASON, []).append(column.name)
            else:
                scorable.append(index)
        notes = [
            f"columns excluded as {reason}: {format_list(names)}"
            for reason, names in excluded.items()
            if names
        ]
        return np.array(scorable, np.int64), notes

    def compute_scores(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray
    ) -> FloatArray:
        """Return each column's score under `method`, corrected for chance if high-cardinality."""
        if method.class_mode != "ignored":
            statistic = self._create_combined_statistic(method, combine)
            return self._compute_corrected_scores(method, feature_indices, statistic)
        if method.formula_name == "df":
            return self.df[feature_indices].astype(float)
        return np.array([column.total for column in self._get_columns(feature_indices)], float)

    def estimate_score_null_distribution(
        self, method: ScoringMethod, combine: str, feature_index: int
    ) -> NullDistribution | None:
        """Return the permutation null distribution by which `compute_scores` corrects a column.

        Return None if the score of `feature_index` is not corrected for chance.
        """
        if (
            method.class_mode == "ignored"
            or method.needs_numeric_values
            or not self.is_high_cardinality[feature_index]
        ):
            return None
        counts = self.feature_counts.columns[feature_index].counts
        return estimate_null_distribution(counts, self._create_combined_statistic(method, combine))

    def compute_p_values(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None = None,
    ) -> FloatArray:
        """Return each column's p-value for independence of the classes, on unsupervised bins.

        Given `class_indices`, or unless `combine` is `joint`, it is a Bonferroni-corrected
        one-vs-rest p-value: of that class, of the top class under `max`, or else the smallest.
        """
        if class_indices is None and combine == "joint":
            return self._test_columns(method, feature_indices, lambda tables: tables, 1).ravel()
        unique_indices, inverse = np.unique(feature_indices, return_inverse=True)
        split = partial(
            table_scores.split_one_vs_rest, label_set_indicator=self._label_set_indicator
        )
        class_count = len(self.class_counts.class_names)
        class_p_values = self._test_columns(method, unique_indices, split, class_count)
        if class_indices is None and combine == "max" and method.class_mode != "ignored":
            class_indices = self._find_top_classes(method, unique_indices)[inverse]
        if class_indices is None:
            return self.apply_bonferroni(class_p_values.min(axis=0)[inverse])
        return self.apply_bonferroni(class_p_values[class_indices, inverse])

    def create_tie_break_lookup(
        self, method: ScoringMethod, feature_indices: IntArray
    ) -> Callable[[IntArray], FloatArray]:
        """Return a function from positions in `feature_indices` to p-values, to order ties at 0.

        MDL and the chance correction score weak columns as 0.
        """
        combine = method.resolve_combine(None, self.class_counts.is_multilabel)

        def compute_p_values(positions: IntArray) -> FloatArray:
            """Return the p-value of each of `feature_indices[positions]`, testing repeats once."""
            unique_indices, inverse = np.unique(feature_indices[positions], return_inverse=True)
            return self.compute_p_values(method, combine, unique_indices)[inverse]

        return compute_p_values

    def compute_class_scores(self, method: ScoringMethod, feature_indices: IntArray) -> ClassScores:
        """Return the one-vs-rest score of every (column, class) pair.

        No pair is omitted, since each class over-represents some value.
        """
        class_count = len(self.class_counts.class_names)
        if method.class_mode == "ignored":
            scores = np.tile(self.compute_scores(method, "joint", feature_indices), class_count)
        else:
            statistic = partial(
                table_scores.compute_one_vs_rest_scores,
                method,
                label_set_indicator=self._label_set_indicator,
            )
            scores = self._compute_corrected_scores(
                method, feature_indices, statistic, shape=(class_count,)
            ).ravel()
        return ClassScores(
            feature_indices=np.tile(feature_indices, class_count),
            class_indices=np.repeat(np.arange(class_count), len(feature_indices)),
            scores=scores,
        )

    def describe_features(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None,
    ) -> StatisticColumns:
        """Return the ranking columns `p_value`, `type` and `missing` for `feature_indices`."""
        column_types = [column.column_type for column in self._get_columns(feature_indices)]
        return {
            "p_value": self.compute_p_values(method, combine, feature_indices, class_indices),
            "type": arrow.from_strings(column_types),
            "missing": self.get_missing_counts(feature_indices),
        }

    def get_missing_counts(self, feature_indices: IntArray) -> IntArray:
        """Return the number of missing cells in each of the columns at `feature_indices`."""
        return self._missing_counts[feature_indices]

    def count_values(self, feature_index: int) -> FeatureValueCounts:
        """Return the number of rows in each bin or category of a column, and then missing."""
        column = self.feature_counts.columns[feature_index]
        class_counts = table_scores.sum_by_class(column.counts.T, self._label_set_indicator).T
        bin_count = len(column.bin_edges) + 1 if column.base_type == "numeric" else 0
        return FeatureValueCounts(
            self.feature_noun, column.counts.sum(axis=1), class_counts.astype(np.int64), bin_count
        )

    def compute_stopword_mask(
        self, feature_indices: IntArray, stopwords: StopWordSpec
    ) -> BoolArray:
        """Raise UsageError, since --stopwords applies only to text."""
        raise UsageError(
            "--stopwords applies only to text, but the input is a table; to exclude columns, "
            "use --ignore"
        )

    def create_value_sampler(self) -> ValueSampler:
        """Return a sampler that rereads the rows for columns' numbers and category codes."""
        from featsel_cli.features.tabular.second_pass import sample_column_values

        def sample_values(feature_indices: IntArray, fraction: float) -> FloatArray:
            """Return the columns' values in a `fraction` of the rows, shape (columns, rows)."""
            columns = self._get_columns(feature_indices)
            return sample_column_values(self._get_batch_mapper(), columns, fraction)

        is_numeric = [column.base_type == "numeric" for column in self.feature_counts.columns]
        return ValueSampler(np.array(is_numeric, bool), sample_values)

    def scan_feature_matrix(self, feature_indices: IntArray) -> Iterable[FeatureLabelMatrices]:
        """Reread the rows; return each batch's bin and category indicators, and label matrix."""
        from featsel_cli.features.tabular.second_pass import scan_value_indicators

        columns = self._get_columns(feature_indices)
        return scan_value_indicators(self._get_batch_mapper(), columns, self.class_counts)

    def describe_indicators(self, feature_indices: IntArray) -> IndicatorMetadata:
        """Return the source column and inversion flag of each `scan_feature_matrix` indicator.

        The result also marks the high-cardinality columns.
        """
        columns = self._get_columns(feature_indices)
        value_counts = [len(column.counts) for column in columns]
        majority_masks = [
            np.arange(len(column.counts)) == column.find_majority_value() for column in columns
        ]
        return IndicatorMetadata(
            column_indices=np.repeat(np.arange(len(columns)), value_counts),
            is_inverted=np.concatenate(majority_masks),
            is_high_cardinality=self.is_high_cardinality[feature_indices],
        )

    def compute_prefilter_scores(self, feature_indices: IntArray) -> FloatArray:
        """Return each column's information gain, by which forward selection chooses candidates."""
        return self.compute_relevance(feature_indices)

    def create_interaction_statistics(self) -> "TabularStatistics":
        """Return new statistics with equal-frequency bins instead of the default MDL bins.

        MDL gives a single bin to a column that predicts the class only jointly with another.
        """
        return TabularStatistics(apply_unsupervised_bins(self.feature_counts), self._map_batches)

    def _get_columns(self, feature_indices: IntArray) -> list[ColumnSummary]:
        return [self.feature_counts.columns[index] for index in feature_indices.tolist()]

    def _get_batch_mapper(self) -> BatchMapper:
        """Return the function that rereads the rows, asserting that one was given."""
        assert self._map_batches, "a second pass needs statistics that were created with the rows"
        return self._map_batches

    def _create_combined_statistic(self, method: ScoringMethod, combine: str) -> StatisticFunction:
        """Return the function from tables to their uncorrected scores under `combine`."""
        return partial(
            table_scores.compute_combined_scores,
            method,
            combine,
            label_set_indicator=self._label_set_indicator,
        )

    def _compute_corrected_scores(
        self,
        method: ScoringMethod,
        feature_indices: IntArray,
        statistic: StatisticFunction,
        shape: tuple[int, ...] = (),
    ) -> FloatArray:
        """Return `statistic` for each column, shape (*shape, n_columns).

        The values of high-cardinality columns are corrected for chance.
        """
        columns = self._get_columns(feature_indices)
        scores = np.empty((*shape, len(columns)))
        for positions, tables in _iter_stacked_tables(columns, method):
            scores[..., positions] = statistic(tables)
        if not method.needs_numeric_values:
            for position in np.flatnonzero(self.is_high_cardinality[feature_indices]):
                null_distribution = estimate_null_distribution(columns[position].counts, statistic)
                scores[..., position] = null_distribution.adjust_scores(scores[..., position])
        return scores

    def _test_columns(
        self,
        method: ScoringMethod,
        feature_indices: IntArray,
        split: Callable[[ContingencyTable], ContingencyTable],
        test_count: int,
    ) -> FloatArray:
        """Return the p-values of the tables that `split` makes, shape (test_count, n_columns).

        A high-cardinality column with small expected counts gets a permutation test.
        """

        def compute_g2(tables: ContingencyTable) -> FloatArray:
            """Return the G² statistic of each table in `split(tables)`, shape (test_count, n)."""
            return formulas.compute_g2(split(tables)).reshape(test_count, -1)

        def test_by_permutation(column: ColumnSummary, table: ContingencyTable) -> FloatArray:
            """Return the p-values of `split(table)`, using a permutation test of G² on `column`."""
            counts = table_scores.get_column_sums(column, method, for_test=True)
            null_distribution = estimate_null_distribution(counts, compute_g2)
            permutation_p_values = pvalues.compute_permutation_p_values(
                compute_g2(table)[:, 0], null_distribution
            )
            return pvalues.compute_p_values(
                split(table), method.asymptotic_test, permutation_p_values
            )

        columns = self._get_columns(feature_indices)
        p_values = np.empty((test_count, len(columns)))
        for positions, tables in _iter_stacked_tables(columns, method, for_test=True):
            results = pvalues.compute_p_values(split(tables), method.asymptotic_test)
            p_values[:, positions] = results.reshape(test_count, -1)
            if len(tables.counts) <= CARDINALITY_THRESHOLD:
                continue
            is_sparse = ~pvalues.has_large_expected_counts(tables)
            needs_permutation = is_sparse & self.is_high_cardinality[feature_indices[positions]]
            for offset in np.flatnonzero(needs_permutation).tolist():
                position = positions[offset]
                table = tables.take([offset])
                p_values[:, position] = test_by_permutation(columns[position], table)
        return p_values

    def _find_top_classes(self, method: ScoringMethod, feature_indices: IntArray) -> IntArray:
        """Return the class that decides each column's score under `max`."""
        class_indices = np.empty(len(feature_indices), np.int64)
        for positions, tables in _iter_stacked_tables(self._get_columns(feature_indices), method):
            scores, is_estimable = table_scores.score_estimable_classes(
                method, tables, self._label_set_indicator
            )
            is_maximum = one_vs_rest.compute_maxima_mask(
                method.to_ranking_scores(scores), is_estimable
            )
            class_indices[positions] = is_maximum.argmax(axis=0)
        return class_indices

    def _find_overflowing_columns(self) -> set[int]:
        """Return the indices of the numeric columns whose moments are too large to compute with."""
        numeric_indices = np.flatnonzero(
            [column.base_type == "numeric" for column in self.feature_counts.columns]
        )
        chunk_size = _MOMENT_CHUNK_SIZE // len(self.class_counts.class_names)
        overflowing: set[int] = set()
        for chunk in iter_slices(len(numeric_indices), chunk_size):
            indices = numeric_indices[chunk]
            moments = np.array([column.moments for column in self._get_columns(indices)])
            is_in_range = (np.abs(moments) < _MAX_MOMENT).all(axis=(1, 2))
            overflowing.update(indices[~is_in_range].tolist())
        return overflowing


def _iter_stacked_tables(
    columns: list[ColumnSummary], method: ScoringMethod, for_test: bool = False
) -> Iterator[tuple[IntArray, ContingencyTable]]:
    """Yield the positions of `columns` that have equally many values, and their stacked tables."""
    sums = [table_scores.get_column_sums(column, method, for_test) for column in columns]
    for positions, stacked in stack_by_row_count(sums):
        yield positions, table_scores.build_contingency_tables(stacked, method)
