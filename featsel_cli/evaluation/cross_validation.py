"""Selects features on each split's training rows, and tests a classifier on its held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray, find_unique_indices, iter_slices
from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError
from featsel_cli.evaluation.data import EvaluationData
from featsel_cli.evaluation.grid import BASELINE_SELECTOR, VOCAB_SELECTOR, SelectorSpec
from featsel_cli.evaluation.splits import TrainTestSplit
from featsel_cli.features.protocols import FeatureStatistics, Fold
from featsel_cli.models.linear import TargetType, infer_target_type, predict_label_indicator
from featsel_cli.models.training import fit_linear_model
from featsel_cli.options.selection import CountOrPercent, SelectionOptions
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector, NoClassFeatureError
from featsel_cli.selection.strategies import get_strategy
from featsel_cli.selection.vocabulary import match_vocabulary

_MAX_WEIGHTS_PER_FIT = 1 << 22


class TrialGroup(NamedTuple):
    """The selectors to evaluate on the data of one analyzer."""

    data: EvaluationData
    selectors: Sequence[SelectorSpec]


class TrialSpec(NamedTuple):
    """Identifies one selection to evaluate, and thus one output row."""

    selector: SelectorSpec
    top: str
    """The selection size as it is printed. Empty for the baseline."""
    analyzer_spec: str


class FoldResult(NamedTuple):
    """The predictions of one selection's classifier on one split."""

    feature_count: int
    y_true: CsrArray
    """The true label indicator, shape (n_test_rows, n_classes)."""
    y_pred: CsrArray
    """The predicted label indicator, of the same shape."""
    decision_values: FloatArray | None
    """Each test row's decision value for the second of two exclusive classes, or else None."""


class _Trial(NamedTuple):
    """The features that `spec` selected in one fold, on which a classifier is to be fitted."""

    spec: TrialSpec
    feature_indices: IntArray
    fold: Fold
    split: TrainTestSplit


@dataclass(frozen=True)
class TrialRunner:
    """Fits and tests one classifier for each selector, selection size and split."""

    label_indicator: CsrArray
    """The classes to learn, shape (n_rows, n_classes)."""
    selection_sizes: Sequence[CountOrPercent]
    vocab: Ranking | None
    """The features that VOCAB_SELECTOR keeps."""
    jobs: int | None
    on_result: Callable[[], object] = lambda: None
    """Called once for each tested classifier."""

    def run_trials(
        self, groups: Sequence[TrialGroup], splits: Sequence[TrainTestSplit]
    ) -> dict[TrialSpec, list[FoldResult]]:
        """Select features, then fit and test a classifier, for each selector, size and split.

        Return the `FoldResult` of each of `splits` by `TrialSpec`, in the order of `groups`. A
        selector that selects nothing on some split is omitted if its group has a `rank` selector.
        Otherwise it raises NoClassFeatureError.
        """
        trials = (
            trial
            for group in groups
            for split in splits
            for trial in self._iter_trials(group, split)
        )
        results_by_spec: dict[TrialSpec, list[FoldResult]] = {}
        for spec, result in parallel_map(self._fit_and_predict, trials, self.jobs):
            results_by_spec.setdefault(spec, []).append(result)
            self.on_result()
        return {
            spec: results
            for spec, results in results_by_spec.items()
            if len(results) == len(splits)
        }

    def iter_decision_values(
        self, group: TrialGroup, splits: Sequence[TrainTestSplit]
    ) -> Iterator[FloatArray]:
        """Yield the decision values of each split's test rows, shape (n_test_rows, n_classes).

        There must be one selector in `group`, and one selection size.
        """
        trials = (trial for split in splits for trial in self._iter_trials(group, split))
        for decision_values, _ in parallel_map(self._fit_and_decide, trials, self.jobs):
            self.on_result()
            yield decision_values

    def _iter_trials(self, group: TrialGroup, split: TrainTestSplit) -> Iterator[_Trial]:
        """Select features on the training rows of `split`; yield a trial per selector and size.

        A selector that raises NoClassFeatureError is skipped if `group` has a `rank` selector.
        Otherwise the error propagates.
        """
        data, selectors = group
        needs_moments = any(selector.needs_moments for selector in selectors)
        has_rank_selector = any(selector.strategy == "rank" for selector in selectors)
        fold = data.build_fold(split, needs_moments)
        for selector in selectors:
            try:
                selections = self._select_features(
                    fold.statistics, selector, data.options.selection_options
                )
            except NoClassFeatureError:
                if has_rank_selector:
                    continue
                raise
            for top, feature_indices in selections:
                spec = TrialSpec(selector=selector, top=top, analyzer_spec=data.analyzer_spec)
                yield _Trial(spec=spec, feature_indices=feature_indices, fold=fold, split=split)

    def _select_features(
        self, statistics: FeatureStatistics, selector: SelectorSpec, options: SelectionOptions
    ) -> list[tuple[str, IntArray]]:
        """Run `selector` on `statistics`; return (size as text, distinct feature indices) per size.

        `options` supplies the filters. The baseline gives one selection, of all scorable features,
        and so does --vocab, of its own.
        """
        if selector == BASELINE_SELECTOR:
            return _select_all_features(statistics)
        if self.vocab and selector == VOCAB_SELECTOR:
            return [(str(len(self.vocab.unique_names)), _select_vocab(statistics, self.vocab))]
        # --max-corr can stop at the largest size, unless one is a percentage of what it retains.
        max_size = max(self.selection_sizes, key=lambda size: (size.is_percent, size.value))
        feature_selector = FeatureSelector(statistics, selector.build_options(options, max_size))
        candidate_count = len(feature_selector.candidates)
        counts = [size.resolve_count(candidate_count) for size in self.selection_sizes]
        if get_strategy(selector.strategy).is_top_k_per_class:
            selections = [
                feature_selector.select_features(count).feature_indices for count in counts
            ]
        else:
            largest_selection = feature_selector.select_features(max(counts)).feature_indices
            selections = [largest_selection[:count] for count in counts]
        return [
            (str(size), feature_indices[find_unique_indices(feature_indices)])
            for size, feature_indices in zip(self.selection_sizes, selections, strict=True)
        ]

    def _fit_and_decide(self, trial: _Trial) -> tuple[FloatArray, TargetType]:
        """Fit an SVM on the training rows of `trial`; return its test values and target type."""
        train_matrix, test_matrix = trial.fold.build_matrices(trial.feature_indices)
        y_train = self.label_indicator[trial.split.train_indices]
        target_type = infer_target_type(np.diff(y_train.indptr))
        decision_values = _compute_decision_values(train_matrix, y_train, test_matrix, target_type)
        return decision_values, target_type

    def _fit_and_predict(self, trial: _Trial) -> tuple[TrialSpec, FoldResult]:
        """Fit an SVM on the training rows of `trial`; return its spec and test predictions."""
        decision_values, target_type = self._fit_and_decide(trial)
        y_pred = predict_label_indicator(decision_values, target_type)
        is_binary = target_type is TargetType.MULTICLASS and y_pred.shape[1] == 2
        return trial.spec, FoldResult(
            feature_count=len(trial.feature_indices),
            y_true=self.label_indicator[trial.split.test_indices],
            y_pred=sparse.csr_array(y_pred, dtype=float),
            decision_values=decision_values[:, 1] if is_binary else None,
        )


def _select_all_features(statistics: FeatureStatistics) -> list[tuple[str, IntArray]]:
    """Return the baseline's one selection, ("", all scorable features), or [] if there are none."""
    feature_indices, _ = statistics.find_scorable_features(get_method("ig"))
    if not len(feature_indices):
        # The next selector raises an error that gives the reason.
        return []
    # Sort by name: term ids vary between runs, and so would the solver's last digits.
    name_order = arrow.argsort_strings(statistics.get_feature_names(feature_indices))
    return [("", feature_indices[name_order])]


def _select_vocab(statistics: FeatureStatistics, vocab: Ranking) -> IntArray:
    """Return the indices of the features of `vocab`. Raise DataError if `statistics` has none."""
    feature_indices = match_vocabulary(statistics, vocab).feature_indices
    if not len(feature_indices):
        raise DataError(
            f"no {statistics.feature_noun} of {vocab.source_name} occurs in the training rows of "
            "one of the folds, so there is nothing to learn from; list more frequent ones"
        )
    return feature_indices


def _compute_decision_values(
    train_matrix: CsrArray, y_train: CsrArray, test_matrix: CsrArray, target_type: TargetType
) -> FloatArray:
    """Fit a linear SVM to `train_matrix`, and return its decision values on `test_matrix`.

    The result has shape (n_test_rows, n_classes).
    """
    class_count = y_train.shape[1]
    if target_type is TargetType.MULTICLASS:
        classes_per_fit = class_count
    else:
        # Non-exclusive classes are independent, so fitting them in chunks can bound the memory.
        classes_per_fit = 1 + _MAX_WEIGHTS_PER_FIT // train_matrix.shape[1]
    test_rows = CsrMatrix.from_scipy(test_matrix)
    return np.hstack(
        [
            fit_linear_model(train_matrix, y_train[:, chunk], target_type).decision_function(
                test_rows
            )
            for chunk in iter_slices(class_count, classes_per_fit)
        ]
    )
