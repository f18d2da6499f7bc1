"""Reduces one selection's predictions on all splits to its metrics."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import FloatArray, IntArray, safe_divide
from featsel_cli.evaluation.cross_validation import FoldResult, TrialSpec
from featsel_cli.evaluation.data import EvaluationData
from featsel_cli.evaluation.results import CrossValidationResult, MajorityBaseline
from featsel_cli.models import metrics

_BOOTSTRAP_SAMPLE_COUNT = 30
_MIN_Z_SCORE_OVER_CHANCE = 3.3
"""The threshold is high because the test is applied to many selections, and one pass suffices."""


def score_fold(result: FoldResult) -> FloatArray:
    """Return the macro-F1 and the accuracy of `result`, shape (2,)."""
    row_weights = np.ones((1, result.y_true.shape[0]))
    return metrics.compute_macro_f1_and_accuracy(result.y_true, result.y_pred, row_weights).ravel()


def aggregate_fold_results(
    spec: TrialSpec, results: Sequence[FoldResult], seed: int
) -> CrossValidationResult:
    """Return the means and standard deviations of the metrics over `results`, one per split.

    With a single split, the standard deviations come from bootstrap samples of its test rows.
    """
    if len(results) == 1:
        scores = _compute_bootstrap_scores(results[0], seed)
        macro_f1, accuracy = scores[0].tolist()
    else:
        scores = np.array([score_fold(result) for result in results])
        macro_f1, accuracy = np.mean(scores, axis=0).tolist()
    macro_f1_sd, accuracy_sd = np.std(scores, axis=0, ddof=1).tolist()
    return CrossValidationResult(
        method=spec.selector.method,
        strategy=spec.selector.strategy,
        top=spec.top,
        analysis=spec.analyzer_spec,
        features=round(np.mean([result.feature_count for result in results])),
        macro_f1=macro_f1,
        macro_f1_sd=macro_f1_sd,
        accuracy=accuracy,
        accuracy_sd=accuracy_sd,
        roc_auc=_compute_mean_roc_auc(results),
    )


def score_majority_baseline(
    results: Sequence[FoldResult], data: EvaluationData
) -> MajorityBaseline:
    """Return the mean metrics of guessing the largest training class of `data` on each split.

    `results` supply the true labels of the splits.
    """
    class_index = int(data.training_class_sizes.argmax())
    scores = []
    for result in results:
        row_count, class_count = result.y_true.shape
        guess = sparse.eye_array(1, class_count, k=class_index, format="csr")
        scores.append(score_fold(result._replace(y_pred=guess[np.zeros(row_count, int)])))
    macro_f1, accuracy = np.mean(scores, axis=0).tolist()
    return MajorityBaseline(data.class_counts.class_names[class_index], macro_f1, accuracy)


def _compute_bootstrap_scores(result: FoldResult, seed: int) -> FloatArray:
    """Return rows of (macro-F1, accuracy): first of `result`, then of each bootstrap sample."""
    row_count = result.y_true.shape[0]
    rng = np.random.default_rng(seed)
    samples = rng.integers(row_count, size=(_BOOTSTRAP_SAMPLE_COUNT, row_count))
    sample_weights = [np.bincount(row_indices, minlength=row_count) for row_indices in samples]
    row_weights = np.array([np.ones(row_count), *sample_weights])
    return metrics.compute_macro_f1_and_accuracy(result.y_true, result.y_pred, row_weights)


def _compute_mean_roc_auc(results: Sequence[FoldResult]) -> float | None:
    """Return the mean ROC AUC over the splits on which it is defined, or None if there are none."""
    aucs = [metrics.compute_roc_auc(result.y_true, result.decision_values) for result in results]
    defined_aucs = [auc for auc in aucs if auc is not None]
    return float(np.mean(defined_aucs)) if defined_aucs else None


def is_better_than_chance(
    results: Sequence[FoldResult], duplicate_group_ids: IntArray, group_ids: IntArray
) -> bool:
    """Return True if `results` have a significantly higher F1 than shuffled predictions would.

    `duplicate_group_ids` and `group_ids` mark the rows whose errors are correlated. Both have one
    element per test row, in the order of `results`.
    """
    excess, variance = np.sum(
        [metrics.compute_excess_over_chance(result.y_true, result.y_pred) for result in results],
        axis=0,
    )
    design_effect = _estimate_design_effect(results, duplicate_group_ids, group_ids)
    return bool(excess > _MIN_Z_SCORE_OVER_CHANCE * np.sqrt(variance * design_effect))


def _estimate_design_effect(
    results: Sequence[FoldResult], duplicate_group_ids: IntArray, group_ids: IntArray
) -> float:
    """Return the factor by which correlated errors inflate the variance of the score.

    Duplicates count as perfectly correlated. The correlation within groups is estimated.
    """
    is_misclassified = np.concatenate(
        [(result.y_true != result.y_pred).sum(axis=1) > 0 for result in results]
    )
    residuals = is_misclassified - is_misclassified.mean()
    group_effect = safe_divide(np.sum(np.bincount(group_ids, residuals) ** 2), np.sum(residuals**2))
    duplicate_effect = np.mean(np.bincount(duplicate_group_ids)[duplicate_group_ids])
    return max(float(duplicate_effect), float(group_effect))
