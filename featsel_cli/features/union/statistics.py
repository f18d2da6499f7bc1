"""The `FeatureStatistics` of mixed input. Each feature keeps the score that its own part gives."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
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
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.statistics import TabularStatistics
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.features.union.counts import UnionCounts
from featsel_cli.features.union.feature_split import FeatureSplit
from featsel_cli.features.union.names import (
    TERM_TYPE,
    format_text_source,
    interleave_items,
    qualify_terms,
)
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.variants import CategoryMatcher
from featsel_cli.scoring.distributions import convert_chi2_dof
from featsel_cli.scoring.methods import ScoringMethod

_CHI_SQUARED_FORMULAS = ("chi2", "g2")
"""The scores that follow a chi-squared distribution, and so grow with the degrees of freedom."""
_COLUMN_SORT_SUFFIX = "\x01"
"""Sorts a column directly after a term of the same name."""


class UnionStatistics(FeatureStatistics):
    """Scores the `term_count` terms with `text`, and the columns after them with `tabular`."""

    feature_counts: UnionCounts

    def __init__(
        self, text: FeatureStatistics, tabular: FeatureStatistics, map_batches: BatchMapper | None
    ) -> None:
        """Join the statistics of the same rows, which `map_batches` rereads for a second pass."""
        assert isinstance(text, TextStatistics) and isinstance(tabular, TabularStatistics)
        super().__init__(UnionCounts(text.feature_counts, tabular.feature_counts))
        self.text: TextStatistics = text
        self.tabular: TabularStatistics = tabular
        self.term_count = len(text.feature_counts)
        self.df = np.append(text.df, tabular.df)
        self.is_high_cardinality = np.append(text.is_high_cardinality, tabular.is_high_cardinality)
        self._map_batches = map_batches
        # In a fold, `tabular` omits the classes that have no training row.
        matcher = CategoryMatcher(self.class_counts.class_names, is_exact=False)
        self._tabular_classes = np.array(
            [matcher.find_index(name) for name in tabular.class_counts.class_names], np.int64
        )

    def get_feature_names(self, feature_indices: IntArray) -> arrow.StringArray:
        """Return the term or column name of each of `feature_indices`. The two may be equal."""
        split = self._split_features(feature_indices)
        return split.merge_strings(
            self.text.get_feature_names(split.terms), self.tabular.get_feature_names(split.columns)
        )

    def list_parts(self) -> list[tuple[int, FeatureStatistics]]:
        """Return the index of the first feature, and the statistics, of the terms and columns."""
        return [(0, self.text), (self.term_count, self.tabular)]

    def get_qualified_names(self, feature_indices: IntArray) -> list[str]:
        """Return the names of `feature_indices`, with a prefix on a term named like a column."""
        split = self._split_features(feature_indices)
        column_names = {column.name for column in self.tabular.feature_counts.columns}
        terms = qualify_terms(self.text.get_qualified_names(split.terms), column_names)
        return interleave_items(
            split.is_term, terms, self.tabular.get_qualified_names(split.columns)
        )

    def create_name_lookup(
        self, feature_indices: IntArray
    ) -> Callable[[IntArray], arrow.StringArray]:
        """Return a function from positions in `feature_indices` to distinct names to sort by."""

        def get_sort_names(positions: IntArray) -> arrow.StringArray:
            """Return the names of `feature_indices[positions]`, with a suffix on the columns'."""
            split = self._split_features(feature_indices[positions])
            column_names = self.tabular.get_feature_names(split.columns)
            return split.merge_strings(
                self.text.get_feature_names(split.terms),
                arrow.append_suffix(column_names, _COLUMN_SORT_SUFFIX),
            )

        return get_sort_names

    def find_scorable_features(self, method: ScoringMethod) -> tuple[IntArray, list[str]]:
        """Return the terms and the columns that `method` scores, and the notes of both parts."""
        terms, term_notes = self.text.find_scorable_features(method)
        columns, column_notes = self.tabular.find_scorable_features(method)
        return np.append(terms, columns + self.term_count), term_notes + column_notes

    def compute_scores(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray
    ) -> FloatArray:
        """Return each feature's score under `method`, as its own part computes it."""
        split = self._split_features(feature_indices)
        return split.merge_values(
            self.text.compute_scores(method, combine, split.terms),
            self.tabular.compute_scores(method, combine, split.columns),
        )

    def compute_sort_keys(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray, scores: FloatArray
    ) -> FloatArray:
        """Return the values to rank by, with chi-squared `scores` at a term's degrees of freedom.

        A column gets the score at which a term has the same tail probability. The score of a
        high-cardinality column is kept, since it is already corrected for its number of values.
        """
        if method.formula_name not in _CHI_SQUARED_FORMULAS:
            return super().compute_sort_keys(method, combine, feature_indices, scores)
        is_uncorrected = ~self.is_high_cardinality[feature_indices]
        positions = np.flatnonzero((feature_indices >= self.term_count) & is_uncorrected)
        columns = self._get_columns(feature_indices[positions] - self.term_count)
        value_counts = np.array([column.counts.any(axis=1).sum() for column in columns], np.int64)
        term_dof = len(self._tabular_classes) - 1 if combine == "joint" else 1
        keys = scores.copy()
        keys[positions] = convert_chi2_dof(
            scores[positions], (value_counts - 1) * term_dof, term_dof
        )
        return keys

    def score_top_k_candidates(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray, top_k: int
    ) -> tuple[IntArray, FloatArray]:
        """Return the indices and scores of the terms that could be in the `top_k`, and columns."""
        split = self._split_features(feature_indices)
        terms, term_scores = self.text.score_top_k_candidates(method, combine, split.terms, top_k)
        column_scores = self.tabular.compute_scores(method, combine, split.columns)
        indices = np.append(terms, split.columns + self.term_count)
        return indices, np.append(term_scores, column_scores)

    def compute_p_values(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None = None,
    ) -> FloatArray:
        """Return each feature's p-value, for its class in `class_indices` if those are given."""
        split = self._split_features(feature_indices)
        term_classes, column_classes = self._split_classes(split, class_indices)
        return split.merge_values(
            self.text.compute_p_values(method, combine, split.terms, term_classes),
            self.tabular.compute_p_values(method, combine, split.columns, column_classes),
        )

    def create_tie_break_lookup(
        self, method: ScoringMethod, feature_indices: IntArray
    ) -> Callable[[IntArray], FloatArray]:
        """Return a function from positions in `feature_indices` to p-values, to order ties at 0."""

        def compute_p_values(positions: IntArray) -> FloatArray:
            """Return the p-value of each column at `positions`, and 1 for each term."""
            split = self._split_features(feature_indices[positions])
            test_columns = self.tabular.create_tie_break_lookup(method, split.columns)
            return split.merge_values(1.0, test_columns(np.arange(len(split.columns))))

        return compute_p_values

    def compute_class_scores(self, method: ScoringMethod, feature_indices: IntArray) -> ClassScores:
        """Return the one-vs-rest scores of the terms' pairs, followed by those of the columns'."""
        split = self._split_features(feature_indices)
        columns = self.tabular.compute_class_scores(method, split.columns)
        columns = ClassScores(
            feature_indices=columns.feature_indices + self.term_count,
            class_indices=self._tabular_classes[columns.class_indices],
            scores=columns.scores,
        )
        if not len(split.terms):
            return columns
        terms = self.text.compute_class_scores(method, split.terms)
        return ClassScores(*map(np.append, terms, columns))

    def describe_features(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None,
    ) -> StatisticColumns:
        """Return `source`, and the ranking columns of both parts; 0 or empty where none applies."""
        split = self._split_features(feature_indices)
        term_classes, column_classes = self._split_classes(split, class_indices)
        terms = self.text.describe_features(method, combine, split.terms, term_classes)
        columns = self.tabular.describe_features(method, combine, split.columns, column_classes)
        column_class_names = ""
        if column_classes is not None:
            class_names = arrow.from_strings(self.tabular.class_counts.class_names)
            column_class_names = arrow.take(class_names, column_classes)
        assert self.class_counts.schema
        text_source = format_text_source(self.class_counts.schema)
        analyzer_spec = str(self.feature_counts.analyzer_options)
        column_names = self.tabular.get_feature_names(split.columns)
        return {
            "source": split.merge_strings(text_source, column_names),
            "type": split.merge_strings(TERM_TYPE, columns["type"]),
            "p_value": split.merge_values(terms["p_value"], columns["p_value"]),
            "class": split.merge_strings(terms["class"], column_class_names),
            "df": self.df[feature_indices],
            "class_df": split.merge_values(terms["class_df"], 0),
            "missing": self.get_missing_counts(feature_indices),
            "analysis": split.merge_strings(analyzer_spec, analyzer_spec),
        }

    def count_values(self, feature_index: int) -> FeatureValueCounts:
        """Return the number of rows with each value of one feature, as its own part counts them."""
        if feature_index < self.term_count:
            return self.text.count_values(feature_index)
        return self.tabular.count_values(feature_index - self.term_count)

    def compute_term_mask(self, feature_indices: IntArray) -> BoolArray:
        """Return True for each of `feature_indices` that is a term and not a column."""
        return feature_indices < self.term_count

    def compute_df_exempt_mask(self, feature_indices: IntArray) -> BoolArray:
        """Return True for the columns, since limits that suit terms would drop most of them."""
        return feature_indices >= self.term_count

    def get_missing_counts(self, feature_indices: IntArray) -> IntArray:
        """Return the number of missing cells of each column, and 0 for each term."""
        split = self._split_features(feature_indices)
        return split.merge_values(0, self.tabular.get_missing_counts(split.columns))

    def compute_stopword_mask(
        self, feature_indices: IntArray, stopwords: StopWordSpec
    ) -> BoolArray:
        """Return True for each term that `stopwords` exclude, and False for each column."""
        split = self._split_features(feature_indices)
        return split.merge_values(self.text.compute_stopword_mask(split.terms, stopwords), False)

    def create_value_sampler(self) -> ValueSampler:
        """Return a sampler of the values of the columns, which start at index `term_count`."""
        return self.tabular.create_value_sampler()._replace(first_column_index=self.term_count)

    def scan_feature_matrix(self, feature_indices: IntArray) -> Iterable[FeatureLabelMatrices]:
        """Reread the rows once; return each batch's term counts and indicators, and its labels."""
        from featsel_cli.features.label_indicator import create_label_binarizer
        from featsel_cli.features.tabular.encoder import TabularEncoder
        from featsel_cli.features.text.encoder import TextEncoder
        from featsel_cli.features.union.encoder import UnionEncoder

        assert self._map_batches, "a second pass needs statistics that were created with the rows"
        split = self._split_features(feature_indices)
        terms = self.text.get_feature_names(split.terms).to_pylist()
        encoder = UnionEncoder(
            TextEncoder(self.feature_counts.analyzer_options, terms),
            TabularEncoder.from_column_summaries(self._get_columns(split.columns)),
            split.is_term,
        )
        binarize_labels = create_label_binarizer(self.class_counts)

        def build_matrices(batch: Batch) -> FeatureLabelMatrices:
            """Return the term counts and value indicators of `batch`, and its 0/1 label matrix."""
            return encoder.transform(batch).to_scipy(encoder.n_features_out), binarize_labels(batch)

        return self._map_batches(build_matrices)

    def describe_indicators(self, feature_indices: IntArray) -> IndicatorMetadata | None:
        """Return metadata on the columns of `scan_feature_matrix`; None if all are terms."""
        split = self._split_features(feature_indices)
        if not len(split.columns):
            return None
        columns = self.tabular.describe_indicators(split.columns)
        indicator_counts = split.merge_values(1, np.bincount(columns.column_indices))
        indicator_features = np.repeat(np.arange(len(feature_indices)), indicator_counts)
        is_inverted = np.zeros(len(indicator_features), bool)
        is_inverted[~split.is_term[indicator_features]] = columns.is_inverted
        return IndicatorMetadata(
            column_indices=indicator_features,
            is_inverted=is_inverted,
            is_high_cardinality=self.is_high_cardinality[feature_indices],
            term_indices=np.flatnonzero(split.is_term),
        )

    def compute_prefilter_scores(self, feature_indices: IntArray) -> FloatArray:
        """Return each term's class deviance, and each column's information gain on that scale.

        A deviance is in nats over all rows, each weighted by the inverse root of its class size.
        """
        split = self._split_features(feature_indices)
        deviance_per_bit = math.log(2) * np.sqrt(self.class_counts.class_sizes).sum()
        return split.merge_values(
            self.text.compute_prefilter_scores(split.terms),
            self.tabular.compute_relevance(split.columns) * deviance_per_bit,
        )

    def create_interaction_statistics(self) -> "UnionStatistics":
        """Return new statistics in which the columns have the bins that suit interactions."""
        tabular = self.tabular.create_interaction_statistics()
        return UnionStatistics(self.text, tabular, self._map_batches)

    def _split_features(self, feature_indices: IntArray) -> FeatureSplit:
        """Return `feature_indices` divided into the indices of `text` and of `tabular`."""
        return FeatureSplit(feature_indices, self.term_count)

    def _split_classes(
        self, split: FeatureSplit, class_indices: IntArray | None
    ) -> tuple[IntArray | None, IntArray | None]:
        """Return the `class_indices` of the terms and of the columns, as each part numbers them."""
        if class_indices is None:
            return None, None
        tabular_indices = np.zeros(len(self.class_counts.class_names), np.int64)
        tabular_indices[self._tabular_classes] = np.arange(len(self._tabular_classes))
        return class_indices[split.is_term], tabular_indices[class_indices[~split.is_term]]

    def _get_columns(self, column_indices: IntArray) -> list[ColumnSummary]:
        """Return the summaries at `column_indices` of `tabular`."""
        return [self.tabular.feature_counts.columns[index] for index in column_indices.tolist()]
