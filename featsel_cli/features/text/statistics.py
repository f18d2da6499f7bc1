"""The `FeatureStatistics` of text. Time grows with the entries, not with terms times classes."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
from featsel_cli.core.parallel import parallel_map, split_into_chunks
from featsel_cli.errors import UsageError
from featsel_cli.features.protocols import (
    ClassScores,
    FeatureLabelMatrices,
    FeatureStatistics,
    FeatureValueCounts,
    StatisticColumns,
    ValueSampler,
)
from featsel_cli.features.text import chunks
from featsel_cli.features.text.chunks import PaddedChunk
from featsel_cli.features.text.contingency_tables import (
    TermContingencyBuilder,
    build_presence_tables,
)
from featsel_cli.features.text.term_counts import DF_ROW, SUM_ROW, TermCounts
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.scoring import formulas, one_vs_rest, pvalues
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.deviance import compute_class_deviance
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.scoring.reductions import (
    StatisticFunction,
    compute_masked_max,
    compute_weighted_mean,
    create_score_function,
    get_formula,
)

ResultT = TypeVar("ResultT")
_ClassEvaluator = Callable[[PaddedChunk, StatisticFunction], tuple[FloatArray, FloatArray]]
"""Returns a chunk's one-vs-rest statistics and their weights, shape (n_rows, n_terms)."""

_FREQUENT_TERMS_PER_TOP_K = 4
_THRESHOLD_MARGIN = 1 - 1e-6
"""Lowers a score threshold to allow for rounding, and for scores that tie when printed."""
_TIE_MARGIN = 1 - 1e-12
_ABSENT_CLASSES_PER_CHUNK_ROW = 4
_NO_CLASS = -1


class _Evidence(NamedTuple):
    """The ranking's columns beside the score, as floats so that they stack into one array."""

    p_values: FloatArray
    class_indices: FloatArray
    """The class in which each term is over-represented, or _NO_CLASS."""
    class_df: FloatArray


class TextStatistics(FeatureStatistics):
    """Scores terms in chunks, on up to `jobs` threads. `scan_matrix` runs the second pass."""

    feature_counts: TermCounts

    def __init__(
        self,
        term_counts: TermCounts,
        jobs: int | None = None,
        scan_matrix: Callable[[IntArray], Iterable[FeatureLabelMatrices]] | None = None,
    ) -> None:
        """Score `term_counts` on up to `jobs` threads. Raise ParseError on implausible labels.

        `scan_matrix` maps term indices to each batch's term and label matrices, for a second pass.
        """
        super().__init__(term_counts)
        self.df = term_counts.term_totals[DF_ROW]
        self.is_high_cardinality = np.zeros(len(term_counts), bool)
        self._jobs = jobs
        self._scan_matrix = scan_matrix
        self._table_builders: dict[ScoringMethod, TermContingencyBuilder] = {}

    def get_feature_names(self, feature_indices: IntArray) -> arrow.StringArray:
        """Return the term at each of `feature_indices`, building the strings in parallel."""
        return self.feature_counts.get_strings_parallel(feature_indices, self._jobs)

    def find_scorable_features(self, method: ScoringMethod) -> tuple[IntArray, list[str]]:
        """Return all term indices, and a `--keep-case` hint if `--pattern` matched nothing."""
        options = self.feature_counts.analyzer_options
        notes = []
        if not len(self.feature_counts) and options.pattern is not None and not options.keep_case:
            notes.append("--pattern matches nothing in the lower-cased text; try --keep-case")
        return np.arange(len(self.feature_counts)), notes

    def compute_scores(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray
    ) -> FloatArray:
        """Return each term's score under `method`, with its classes combined by `combine`."""
        if method.class_mode == "ignored":
            totals = self.feature_counts.term_totals[_get_count_row(method), feature_indices]
            return np.asarray(totals, float)
        if combine == "max":
            return self._compute_maxima(method, feature_indices, with_evidence=False).ravel()
        builder = self.get_table_builder(method)
        formula = get_formula(method)
        if combine == "mean":
            statistic = create_score_function(method)
            return self._average_over_classes(method, feature_indices, statistic)
        if method.class_mode == "averaged":
            return self._average_over_classes(
                method, feature_indices, lambda tables: formula(tables)[0]
            )
        return self._evaluate_chunks(
            method, feature_indices, lambda chunk: formula(builder.build_joint_tables(chunk))
        )

    def score_top_k_candidates(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray, top_k: int
    ) -> tuple[IntArray, FloatArray]:
        """Return the indices and scores of the terms that could be among the `top_k` best.

        For a convex `method` under `joint`, a term is skipped if its df is too low to reach the
        `top_k` scores of the frequent terms. Otherwise, all of `feature_indices` are scored.
        """
        rare_count = len(feature_indices) - _FREQUENT_TERMS_PER_TOP_K * top_k
        if not (method.is_convex and combine == "joint" and rare_count > 0):
            return super().score_top_k_candidates(method, combine, feature_indices, top_k)
        df = self.df[feature_indices]
        min_class_size = self.class_counts.class_sizes.min()
        min_frequent_df = int(min(np.partition(df, rare_count)[rare_count], min_class_size))
        frequent = feature_indices[df >= min_frequent_df]
        frequent_scores = self.compute_scores(method, combine, frequent)
        threshold = np.partition(frequent_scores, -top_k)[-top_k] * _THRESHOLD_MARGIN
        min_df = np.searchsorted(self._compute_score_bounds(method, min_frequent_df), threshold)
        rare = feature_indices[(df >= min_df) & (df < min_frequent_df)]
        rare_scores = self.compute_scores(method, combine, rare)
        return np.append(frequent, rare), np.append(frequent_scores, rare_scores)

    def compute_p_values(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None = None,
    ) -> FloatArray:
        """Return each term's p-value for independence of the classes.

        A term is tested for its class in `class_indices`, or under `max` for its top class, against
        the rest. One-vs-rest p-values are Bonferroni-corrected.
        """
        if class_indices is not None or combine == "max":
            return self._compute_evidence(method, combine, feature_indices, class_indices).p_values
        test_chunk = partial(self._test_all_classes, method, combine)
        extra_rows = self._estimate_absent_class_rows(method, combine)
        return self._evaluate_chunks(method, feature_indices, test_chunk, extra_rows)

    def compute_class_scores(self, method: ScoringMethod, feature_indices: IntArray) -> ClassScores:
        """Return the one-vs-rest score of each term for each class that over-represents it."""
        builder = self.get_table_builder(method)

        def score_chunk(chunk: PaddedChunk) -> ClassScores:
            """Return the scores of the over-represented (term, class) pairs in `chunk`."""
            tables = builder.build_present_one_vs_rest(chunk)
            shape = chunk.entry_classes.shape
            if method.class_mode == "ignored":
                scores = chunk.entries[_get_count_row(method)].astype(float)
            else:
                scores = create_score_function(method)(tables)
            is_listed = _is_over_represented(tables, method).reshape(shape)
            # A chunk may repeat a term as padding.
            is_listed[:, 1:] &= chunk.term_indices[1:] != chunk.term_indices[:-1]
            term_indices = np.broadcast_to(chunk.term_indices, shape)
            all_pairs = ClassScores(term_indices, chunk.entry_classes, scores.reshape(shape))
            return all_pairs.take(is_listed)

        parts = [scores for _, scores in self._map_chunks(method, feature_indices, score_chunk)]
        return ClassScores(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def describe_features(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None,
    ) -> StatisticColumns:
        """Return the ranking columns `p_value`, `class`, `df`, `class_df` and `analysis`."""
        evidence = self._compute_evidence(method, combine, feature_indices, class_indices)
        class_names = arrow.from_strings(["", *self.class_counts.class_names])
        analyzer_spec = arrow.from_strings([str(self.feature_counts.analyzer_options)])
        return {
            "p_value": evidence.p_values,
            "class": arrow.take(class_names, evidence.class_indices.astype(np.int64) + 1),
            "df": self.df[feature_indices].astype(np.int64),
            "class_df": evidence.class_df.astype(np.int64),
            "analysis": arrow.take(analyzer_spec, np.zeros_like(feature_indices)),
        }

    def count_values(self, feature_index: int) -> FeatureValueCounts:
        """Return the numbers of documents with and without a term, in total and by class."""
        counts = self.feature_counts
        class_sizes = self.class_counts.class_sizes
        entries = slice(*counts.indptr[feature_index : feature_index + 2])
        class_df = np.zeros_like(class_sizes)
        class_df[counts.entry_classes[entries]] = counts.entries[DF_ROW, entries]
        df = self.df[feature_index]
        return FeatureValueCounts(
            feature_noun=self.feature_noun,
            totals=np.array([df, self.class_counts.n_samples - df]),
            class_counts=np.array([class_df, class_sizes - class_df]),
        )

    def get_missing_counts(self, feature_indices: IntArray) -> IntArray:
        """Raise UsageError, since --max-missing applies only to tables."""
        raise _create_table_option_error("--max-missing")

    def create_value_sampler(self) -> ValueSampler:
        """Raise UsageError, since --max-corr applies only to tables."""
        raise _create_table_option_error("--max-corr")

    def compute_stopword_mask(
        self, feature_indices: IntArray, stopwords: StopWordSpec
    ) -> BoolArray:
        """Load the `stopwords` lists, and return True for each term that they exclude."""
        from featsel_cli.text.stopwords import compute_stopword_mask, read_stopwords

        return compute_stopword_mask(
            self.get_feature_names(feature_indices),
            read_stopwords(stopwords),
            self.feature_counts.analyzer_options,
        )

    def scan_feature_matrix(self, feature_indices: IntArray) -> Iterable[FeatureLabelMatrices]:
        """Reread the documents; return each batch's counts of the terms, and its label matrix."""
        assert self._scan_matrix, "a second pass needs statistics that were created with the rows"
        return self._scan_matrix(feature_indices)

    def describe_indicators(self, feature_indices: IntArray) -> None:
        """Return None, since `scan_feature_matrix` has exactly one column for each term."""

    def compute_prefilter_scores(self, feature_indices: IntArray) -> FloatArray:
        """Return each term's class deviance, by which forward selection chooses candidates."""
        from scipy import sparse

        counts = self.feature_counts
        class_sizes = self.class_counts.class_sizes
        class_df = sparse.csr_array(
            (counts.entries[DF_ROW], counts.entry_classes, counts.indptr),
            shape=(len(counts), len(class_sizes)),
        )
        return compute_class_deviance(class_df[feature_indices], class_sizes)

    def get_table_builder(self, method: ScoringMethod) -> TermContingencyBuilder:
        """Return the contingency table builder for `method`, creating and caching it if needed."""
        if method not in self._table_builders:
            self._table_builders[method] = TermContingencyBuilder(self.feature_counts, method)
        return self._table_builders[method]

    def _compute_score_bounds(self, method: ScoringMethod, max_df: int) -> FloatArray:
        """Return a convex method's highest possible score for each df from 0 to `max_df`.

        A term reaches it when all its documents are in the smallest class.
        """
        df = np.arange(max_df + 1.0)
        zeros = np.zeros_like(df)
        min_class_size = self.class_counts.class_sizes.min()
        other_size = self.class_counts.n_samples - min_class_size
        group_sizes = np.array([zeros + min_class_size, zeros + other_size])
        return get_formula(method)(build_presence_tables(np.array([[df, zeros]]), group_sizes))

    def _map_chunks(
        self,
        method: ScoringMethod,
        term_indices: IntArray,
        function: Callable[[PaddedChunk], ResultT],
        extra_rows: int = 1,
    ) -> Iterator[tuple[IntArray, ResultT]]:
        """Yield each chunk's positions in `term_indices`, and the result of `function` on it.

        `extra_rows` is the memory that `function` needs beyond the chunk's own, in chunk rows.
        """
        counts = self.feature_counts
        n_statistics = self.get_table_builder(method).n_statistics

        def process_chunk(plan: tuple[IntArray, int]) -> tuple[IntArray, ResultT]:
            """Build the chunk of `plan`, (positions, height); return positions and its result."""
            positions, height = plan
            chunk_terms = term_indices.take(positions)
            chunk = chunks.build_padded_chunk(counts, chunk_terms, height, n_statistics)
            return positions, function(chunk)

        plans = chunks.plan_chunks(counts, term_indices, extra_rows)
        jobs = 1 if chunks.is_small_workload(counts, term_indices) else self._jobs
        return parallel_map(process_chunk, plans, jobs)

    def _evaluate_chunks(
        self,
        method: ScoringMethod,
        term_indices: IntArray,
        function: Callable[[PaddedChunk], FloatArray],
        extra_rows: int = 1,
        shape: tuple[int, ...] = (),
    ) -> FloatArray:
        """Apply `function` to padded chunks of `term_indices`; return its results in term order.

        The result has shape (*shape, n_terms). `extra_rows` is as in `_map_chunks`.
        """
        results = np.empty((*shape, len(term_indices)))
        deduplicated = chunks.wrap_with_deduplication(function)
        for positions, values in self._map_chunks(method, term_indices, deduplicated, extra_rows):
            results[..., positions] = values
        return results

    def _estimate_absent_class_rows(self, method: ScoringMethod, combine: str) -> int:
        """Return how many chunk rows take as much memory as the classes that lack a term."""
        if combine == "joint" and not method.is_token_based:
            return 1
        class_groups = self.get_table_builder(method).class_groups
        return len(class_groups.representative_classes) // _ABSENT_CLASSES_PER_CHUNK_ROW

    def _average_over_classes(
        self, method: ScoringMethod, term_indices: IntArray, statistic: StatisticFunction
    ) -> FloatArray:
        """Return each term's mean one-vs-rest `statistic`, weighted by class size."""
        builder = self.get_table_builder(method)

        def average_chunk(chunk: PaddedChunk) -> FloatArray:
            """Return each term's one-vs-rest statistic, averaged with class sizes as weights."""
            return compute_weighted_mean(*builder.evaluate_all_classes(chunk, statistic))

        extra_rows = self._estimate_absent_class_rows(method, "mean")
        return self._evaluate_chunks(method, term_indices, average_chunk, extra_rows)

    def _compute_maxima(
        self, method: ScoringMethod, term_indices: IntArray, with_evidence: bool
    ) -> FloatArray:
        """Return each term's highest one-vs-rest score, shape (1, n_terms).

        `with_evidence` appends one row for each field of that score's `_Evidence`.
        """
        builder = self.get_table_builder(method)
        statistic = _choose_class_score_function(method)
        min_group_size = one_vs_rest.compute_min_group_size(
            self.class_counts.class_sizes, self.class_counts.n_samples
        )

        def score_estimable(tables: ContingencyTable) -> FloatArray:
            """Return the score of each one-vs-rest table, or NaN where it is not estimable."""
            is_estimable = one_vs_rest.compute_estimable_mask(tables, min_group_size)
            return np.where(is_estimable, statistic(tables), np.nan)

        def maximize_chunk(evaluate: _ClassEvaluator, chunk: PaddedChunk) -> FloatArray:
            """Return a row of the terms' maximum scores, then their evidence if it is requested."""
            scores, weights = evaluate(chunk, score_estimable)
            weights[np.isnan(scores)] = 0
            maxima = compute_masked_max(scores, weights, method.is_ranked_by_magnitude)
            if not with_evidence:
                return maxima[None]
            is_maximum = one_vs_rest.compute_maxima_mask(
                method.to_ranking_scores(scores), weights > 0
            )
            return np.stack([maxima, *self._describe_maximum(method, chunk, is_maximum)])

        shape = (1 + len(_Evidence._fields) if with_evidence else 1,)
        results = np.zeros((*shape, len(term_indices)))
        if method.is_absence_negative:
            # A class that lacks the term cannot beat a positive score of one that contains it.
            maximize_present = partial(maximize_chunk, builder.evaluate_present_classes)
            results = self._evaluate_chunks(method, term_indices, maximize_present, shape=shape)
        pending = np.flatnonzero(results[0] <= 0)
        maximize_all = partial(maximize_chunk, builder.evaluate_all_classes)
        extra_rows = self._estimate_absent_class_rows(method, "max")
        results[:, pending] = self._evaluate_chunks(
            method, term_indices[pending], maximize_all, extra_rows, shape
        )
        return results

    def _compute_evidence(
        self,
        method: ScoringMethod,
        combine: str,
        term_indices: IntArray,
        class_indices: IntArray | None,
    ) -> _Evidence:
        """Return each term's p-value, over-representing class, and df in that class.

        The class is that in `class_indices`, or else the term's most strongly associated one.
        """
        if class_indices is not None:
            return self._describe_term_class_pairs(method, term_indices, class_indices)
        if combine == "max":
            return _Evidence(*self._compute_maxima(method, term_indices, with_evidence=True)[1:])

        def describe_chunk(chunk: PaddedChunk) -> FloatArray:
            """Return each term's p-value, top class and df in that class, shape (3, n_terms)."""
            p_values = self._test_all_classes(method, combine, chunk)
            top_rows = self._find_top_rows(method, chunk)
            return np.stack([p_values, *chunk.take_class_and_df(top_rows)])

        extra_rows = self._estimate_absent_class_rows(method, combine)
        shape = (len(_Evidence._fields),)
        return _Evidence(
            *self._evaluate_chunks(method, term_indices, describe_chunk, extra_rows, shape)
        )

    def _describe_term_class_pairs(
        self, method: ScoringMethod, term_indices: IntArray, class_indices: IntArray
    ) -> _Evidence:
        """Return the one-vs-rest p-value, class and class df of each (term, class) pair."""
        builder = self.get_table_builder(method)
        parts = []
        for terms, classes in zip(
            split_into_chunks(term_indices), split_into_chunks(class_indices), strict=True
        ):
            tables = builder.build_class_one_vs_rest(terms, classes)
            parts.append(self._describe_tables(method, tables, classes))
        return _Evidence(*np.hstack(parts))

    def _test_all_classes(
        self, method: ScoringMethod, combine: str, chunk: PaddedChunk
    ) -> FloatArray:
        """Return each term's p-value for independence of all the classes."""
        builder = self.get_table_builder(method)
        if combine == "joint" and not method.is_token_based:
            tables = builder.build_joint_tables(chunk)
            tables.max_pooled_size = builder.find_max_absent_sizes(chunk)
            return _test_tables(method, tables)
        p_values, weights = builder.evaluate_all_classes(chunk, partial(_test_tables, method))
        return self.apply_bonferroni(np.where(weights > 0, p_values, 1).min(axis=0))

    def _describe_maximum(
        self, method: ScoringMethod, chunk: PaddedChunk, is_maximum: BoolArray
    ) -> _Evidence:
        """Return the p-value, class and class df of the class that `is_maximum` marks per term.

        Ties go to a class that over-represents the term.
        """
        builder = self.get_table_builder(method)
        tables = builder.build_present_one_vs_rest(chunk)
        is_over = _is_over_represented(tables, method).reshape(chunk.entry_classes.shape)
        is_preferred = is_maximum[: len(is_over)] & is_over
        rows = np.where(
            is_preferred.any(axis=0), is_preferred.argmax(axis=0), is_maximum.argmax(axis=0)
        )
        return self._describe_tables(method, *builder.build_selected_one_vs_rest(chunk, rows))

    def _describe_tables(
        self, method: ScoringMethod, tables: ContingencyTable, class_indices: IntArray
    ) -> _Evidence:
        """Return the corrected p-value, class and class df of each of the one-vs-rest `tables`.

        A class that does not over-represent the term is reported as _NO_CLASS, with df 0.
        """
        is_over = _is_over_represented(tables, method)
        return _Evidence(
            p_values=self.apply_bonferroni(_test_tables(method, tables)),
            class_indices=np.where(is_over, class_indices, _NO_CLASS),
            class_df=np.where(is_over, tables.counts[0, 0], 0),
        )

    def _find_top_rows(self, method: ScoringMethod, chunk: PaddedChunk) -> IntArray:
        """Return the chunk row of the class that most over-represents each term, or -1."""
        tables = self.get_table_builder(method).build_present_one_vs_rest(chunk)
        statistic = (
            _choose_class_score_function(method) if method.needs_moments else formulas.compute_chi2
        )
        scores = np.where(_is_over_represented(tables, method), statistic(tables), 0)
        scores = scores.reshape(chunk.entry_classes.shape)
        maxima = scores.max(axis=0)
        return np.where(maxima > 0, np.argmax(scores >= maxima * _TIE_MARGIN, axis=0), -1)


def _create_table_option_error(option: str) -> UsageError:
    """Return a UsageError that says `option` applies only to tables, not to text."""
    return UsageError(
        f"{option} applies only to the columns of a table, but the input is text; to filter terms, "
        "use --min-df or `--strategy mrmr`"
    )


def _choose_class_score_function(method: ScoringMethod) -> StatisticFunction:
    """Return the one-vs-rest score function of `method`.

    If `method` ignores classes, return keyness for a token-based one, and G² otherwise.
    """
    if method.class_mode != "ignored":
        return create_score_function(method)
    return formulas.compute_keyness if method.is_token_based else formulas.compute_g2


def _test_tables(method: ScoringMethod, tables: ContingencyTable) -> FloatArray:
    """Return the p-value of each of `tables`, under the test that goes with `method`."""
    if method.is_token_based:
        return pvalues.compute_token_p_values(tables, method.formula_name)
    return pvalues.compute_p_values(tables, method.asymptotic_test)


def _is_over_represented(tables: ContingencyTable, method: ScoringMethod) -> BoolArray:
    """Return True for each one-vs-rest table whose class has more of the term than expected.

    The unit is the one that `method` counts: tokens, occurrences per document, or documents.
    """
    if method.is_token_based:
        return np.asarray(formulas.compute_token_residuals(tables)[0] > 0)
    if method.needs_moments:
        sums = tables.occurrence_sums
        assert sums is not None
        return np.asarray(sums[0] * tables.class_totals[1] > sums[1] * tables.class_totals[0])
    return np.asarray(tables.relative_residuals[0, 0] > 0)


def _get_count_row(method: ScoringMethod) -> int:
    """Return the row of `TermCounts.entries` that is the score of a method that ignores classes."""
    return DF_ROW if method.formula_name == "df" else SUM_ROW
