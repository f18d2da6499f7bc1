"""Ranks and prunes candidates cheaply, on a few selection sizes and a sample of the rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray
from featsel_cli.errors import DataError
from featsel_cli.evaluation.aggregation import score_fold
from featsel_cli.evaluation.cross_validation import TrialGroup, TrialRunner
from featsel_cli.evaluation.data import EvaluationData
from featsel_cli.evaluation.grid import DEFAULT_FOLD_COUNT, SelectorSpec
from featsel_cli.evaluation.sampling import sample_row_indices
from featsel_cli.evaluation.splits import TrainTestSplit, split_stratified_group_folds
from featsel_cli.options.analysis import AnalyzerOptions

MAX_PRUNING_NNZ = 600_000
MAX_PRUNING_LABELS = 48
TARGET_TEST_ROW_COUNT = 3000
"""A comparison ends after the fold that brings the number of tested rows up to this."""

_MIN_PRUNING_ROWS = 100
_MAX_SIZES_WITHOUT_THINNING = 3
_MAX_BERNOULLI_SD = 0.5

KeyT = TypeVar("KeyT")


class _Candidate(NamedTuple):
    analyzer_options: AnalyzerOptions | None
    """None for the analyzer options of the data."""
    selector: SelectorSpec


class CandidatePruner:
    """Compares analyzers or selectors on a sample of the training rows, never on test rows."""

    def __init__(
        self, data: EvaluationData, group_ids: IntArray, runner: TrialRunner, seed: int
    ) -> None:
        """Sample the training rows of `data`, and split the sample into stratified folds.

        `group_ids` has an id for each training row, and a group stays in one fold. Comparisons use
        a copy of `runner`, with fewer selection sizes and labels if there are many.
        """
        row_count = data.training_row_count
        rows_within_limit = row_count * MAX_PRUNING_NNZ // max(data.training_nnz, 1)
        sample_size = min(row_count, max(rows_within_limit, _MIN_PRUNING_ROWS))
        self._data = data
        self._row_indices = sample_row_indices(row_count, sample_size, seed)
        self._options = data.options.scale_df_limits(Fraction(sample_size, row_count))
        self._sample_by_analyzer: dict[AnalyzerOptions | None, EvaluationData] = {}

        label_indicator = data.label_indicator[self._row_indices]
        group_ids = group_ids[self._row_indices]
        fold_count = min(DEFAULT_FOLD_COUNT, len(np.unique(group_ids)))
        self._splits: list[TrainTestSplit] = []
        if fold_count > 1:
            self._splits = split_stratified_group_folds(
                label_indicator, group_ids, fold_count, seed
            )

        if data.class_counts.is_multilabel:
            label_indicator = _subsample_labels(label_indicator)
        sizes = runner.selection_sizes
        if len(sizes) > _MAX_SIZES_WITHOUT_THINNING:
            sizes = sizes[1:-1:2]
        self._runner = replace(runner, label_indicator=label_indicator, selection_sizes=sizes)

    def rank_analyzer_options(
        self, analyzers: Sequence[AnalyzerOptions], selector: SelectorSpec
    ) -> list[AnalyzerOptions]:
        """Return `analyzers` by the macro-F1 of `selector` on the sample, best first.

        Those under which `selector` raises DataError are omitted.
        """
        candidates = {analyzer: _Candidate(analyzer, selector) for analyzer in analyzers}
        ranking, _ = self._compare_candidates(candidates)
        return ranking

    def prune_selectors(
        self, selectors: Sequence[SelectorSpec], analyzer_options: AnalyzerOptions | None
    ) -> list[SelectorSpec]:
        """Return the `selectors` whose macro-F1 on the sample is within sampling error of the best.

        They are compared under `analyzer_options` (None for the data's own), and keep their order.
        If all fail, all are returned.
        """
        candidates = {selector: _Candidate(analyzer_options, selector) for selector in selectors}
        _, survivors = self._compare_candidates(candidates)
        return survivors or list(selectors)

    def estimate_nnz_per_row(self, analyzer_options: AnalyzerOptions) -> float:
        """Return the mean number of non-zero feature values per row under `analyzer_options`."""
        return self._get_or_build_sample(analyzer_options).training_nnz / len(self._row_indices)

    def _compare_candidates(
        self, candidates: Mapping[KeyT, _Candidate]
    ) -> tuple[list[KeyT], list[KeyT]]:
        """Score `candidates` fold by fold, dropping those clearly below the best after each fold.

        Return the keys that raised no DataError, best first, and the keys that were never dropped.
        """
        fold_scores: dict[KeyT, list[FloatArray]] = {key: [] for key in candidates}
        survivors = list(candidates)
        tested_row_count = 0
        for split in self._splits:
            if len(survivors) < 2 or tested_row_count >= TARGET_TEST_ROW_COUNT:
                break
            mean_scores: dict[KeyT, FloatArray] = {}
            for key in survivors:
                try:
                    fold_scores[key].append(self._score_candidate(candidates[key], split))
                except DataError:
                    # The filters may leave one analyzer no terms, which is not a user error.
                    del fold_scores[key]
                else:
                    mean_scores[key] = np.mean(fold_scores[key], axis=0)
            tested_row_count += len(split.test_indices)
            survivors = _find_survivors(mean_scores, tested_row_count)

        def compute_sort_key(key: KeyT) -> tuple[bool, int, float]:
            """Return (never dropped, number of folds scored, total macro-F1); higher is better."""
            return key in survivors, len(fold_scores[key]), float(np.sum(fold_scores[key]))

        return sorted(fold_scores, key=compute_sort_key, reverse=True), survivors

    def _score_candidate(self, candidate: _Candidate, split: TrainTestSplit) -> FloatArray:
        """Return the macro-F1 of `candidate` on `split`, shape (n_selection_sizes,)."""
        sample = self._get_or_build_sample(candidate.analyzer_options)
        results = self._runner.run_trials([TrialGroup(sample, [candidate.selector])], [split])
        macro_f1, _ = np.transpose([score_fold(result) for [result] in results.values()])
        return np.asarray(macro_f1)

    def _get_or_build_sample(self, analyzer_options: AnalyzerOptions | None) -> EvaluationData:
        """Return the sampled rows with features extracted under `analyzer_options`, and cache them.

        None stands for the data's own analyzer options.
        """
        if analyzer_options not in self._sample_by_analyzer:
            options = self._options
            if analyzer_options is not None:
                options = replace(options, analyzer_options=analyzer_options)
            sample = self._data.rebuild_with_options(options, self._row_indices)
            self._sample_by_analyzer[analyzer_options] = sample
        return self._sample_by_analyzer[analyzer_options]


def _subsample_labels(label_indicator: CsrArray) -> CsrArray:
    """Return at most MAX_PRUNING_LABELS columns of `label_indicator`, evenly spaced by size rank.

    Each label has an independent SVM, so a subset with labels of all sizes is representative.
    """
    size_order = np.argsort(-label_indicator.sum(axis=0), kind="stable")
    step = math.ceil(len(size_order) / MAX_PRUNING_LABELS)
    return label_indicator[:, size_order[::step]]


def _find_survivors(mean_scores: Mapping[KeyT, FloatArray], tested_row_count: int) -> list[KeyT]:
    """Return the keys whose score is within sampling error of the best at some selection size."""
    if not mean_scores:
        return []
    # This is the largest standard error that a proportion of the tested rows can have.
    tolerance = _MAX_BERNOULLI_SD / tested_row_count**0.5
    thresholds = np.max(list(mean_scores.values()), axis=0) - tolerance
    return [key for key, scores in mean_scores.items() if (scores >= thresholds).any()]
