"""Finds features that alone predict the labels almost perfectly, which suggests label leakage.

The classifier of a feature predicts the most frequent class of each value. Its leave-one-out
errors follow from the feature's counts, so no row is read again and no model is fitted.
"""

from collections.abc import Sequence

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.errors import pluralize, truncate_text
from featsel_cli.evaluation.results import Leak
from featsel_cli.features.protocols import FeatureStatistics, FeatureValueCounts
from featsel_cli.scoring.methods import get_method

MIN_ACCURACY = 0.97
MIN_ERROR_REDUCTION = 0.85
"""The fraction of the majority class's errors that a feature must avoid: Goodman and Kruskal's
lambda. Accuracy alone would report any feature of imbalanced data."""
MIN_MAJORITY_ERRORS = 10
"""With fewer rows outside the majority class, a perfect feature may be a coincidence."""
MIN_CLASS_ERROR_REDUCTION = 0.95
MIN_CLASS_MAJORITY_ERRORS = 20
"""The limits for one class against the rest. They are stricter, since many classes are tested, and
a narrow topic often has a keyword."""

_MIN_PHI_SQUARED = 0.4
"""A leak's chi-squared per row, for its best class, is above this, even corrected for chance."""
_MAX_LISTED_LEAKS = 5


def find_leaks(statistics: FeatureStatistics, feature_indices: IntArray) -> list[Leak]:
    """Return the leaks among `feature_indices`, those that predict all classes first."""
    scores = statistics.compute_scores(get_method("chi2"), "max", feature_indices)
    candidates = feature_indices[scores >= _MIN_PHI_SQUARED * statistics.class_counts.n_samples]
    names = statistics.get_feature_names(candidates).to_pylist()
    leaks = []
    for feature_index, name in zip(candidates.tolist(), names, strict=True):
        values = statistics.count_values(feature_index)
        leak = None
        if not statistics.class_counts.is_multilabel:
            leak = _test_all_classes(name, values)
        leak = leak or _test_each_class(name, values, statistics.class_counts.class_names)
        if leak:
            leaks.append(leak)
    return sorted(leaks, key=lambda leak: (leak.class_name is not None, -leak.accuracy, leak.name))


def format_leak_warning(leaks: Sequence[Leak]) -> str:
    """Return a sentence that names the first few of the non-empty `leaks`, and what to check."""
    findings = [_describe_leak(leak) for leak in leaks[:_MAX_LISTED_LEAKS]]
    if len(leaks) > _MAX_LISTED_LEAKS:
        findings.append(f"and {pluralize(len(leaks) - _MAX_LISTED_LEAKS, 'other feature')}")
    return (
        f"possible label leakage: {'; '.join(findings)}. If such a feature is derived from the "
        "label, or is unknown at prediction time, remove it from the input"
    )


def _describe_leak(leak: Leak) -> str:
    """Return a clause with the feature of `leak`, what it predicts, and its accuracy."""
    target = "the label"
    if leak.class_name is not None:
        target = f"class {truncate_text(leak.class_name)!r} against the rest"
    return (
        f"{leak.feature_noun} {leak.name!r} alone predicts {target} in {leak.accuracy:.1%} of "
        f"held-out rows (guessing: {leak.majority_accuracy:.1%})"
    )


def _test_all_classes(name: str, values: FeatureValueCounts) -> Leak | None:
    """Return a `Leak` if the feature `name`, with these `values`, predicts each row's class."""
    [errors], [majority_errors] = _count_errors(values.class_counts[:, :, np.newaxis])
    if (
        majority_errors < MIN_MAJORITY_ERRORS
        or 1 - errors / values.totals.sum() < MIN_ACCURACY
        or 1 - errors / majority_errors < MIN_ERROR_REDUCTION
    ):
        return None
    return _create_leak(name, values, None, errors, majority_errors)


def _test_each_class(
    name: str, values: FeatureValueCounts, class_names: Sequence[str]
) -> Leak | None:
    """Return a `Leak` for the first class that the feature `name` tells from the rest, if any."""
    counts = np.column_stack([values.class_counts, values.totals])
    if values.bin_count > 2:
        # One range of a measurement often isolates a class, so only its missing values count.
        counts = np.vstack([counts[: values.bin_count].sum(axis=0), counts[values.bin_count :]])
    positives, totals = counts[:, :-1], counts[:, -1:]
    errors, majority_errors = _count_errors(np.stack([positives, totals - positives], axis=1))
    is_predicted = (majority_errors >= MIN_CLASS_MAJORITY_ERRORS) & (
        majority_errors - errors >= MIN_CLASS_ERROR_REDUCTION * majority_errors
    )
    if not is_predicted.any():
        return None
    index = int(is_predicted.argmax())
    return _create_leak(name, values, class_names[index], errors[index], majority_errors[index])


def _create_leak(
    name: str, values: FeatureValueCounts, class_name: str | None, errors: int, majority_errors: int
) -> Leak:
    """Return the `Leak` of the feature `name`, with the numbers of errors as accuracies."""
    row_count = values.totals.sum()
    return Leak(
        name=name,
        feature_noun=values.feature_noun,
        class_name=class_name,
        accuracy=float(1 - errors / row_count),
        majority_accuracy=float(1 - majority_errors / row_count),
    )


def _count_errors(counts: IntArray) -> tuple[IntArray, IntArray]:
    """Return the leave-one-out errors of a feature, and the errors of guessing the majority class.

    `counts` has shape (n_values, n_classes, n_tasks), and each result (n_tasks,). A row is correct
    if, without it, its class is still the single most frequent one of its value. A value that
    occurs once predicts the majority class.
    """
    second_largest, largest = np.sort(counts, axis=1)[:, -2:].swapaxes(0, 1)
    correct_counts = np.where(largest - 1 > second_largest, largest, 0).sum(axis=0)
    class_sizes = counts.sum(axis=0)
    singleton_counts = np.where(counts.sum(axis=1, keepdims=True) == 1, counts, 0).sum(axis=0)
    correct_counts += singleton_counts[class_sizes.argmax(axis=0), np.arange(counts.shape[2])]
    row_counts = class_sizes.sum(axis=0)
    return row_counts - correct_counts, row_counts - class_sizes.max(axis=0)
