"""Classification metrics, for `predict` and `evaluate`.

Unless stated otherwise, `y_true` and `y_pred` are label indicators of shape (n_rows, n_classes).
A row is correct if all its labels are. Macro-F1 is the mean over the classes in `y_true`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import (
    AnyArray,
    BoolArray,
    CsrArray,
    FloatArray,
    IntArray,
    offsets_to_row_indices,
    safe_divide,
)
from featsel_cli.errors import require_extra
from featsel_cli.readers.labels import LabelIndices

_MAX_CONFUSIONS = 5
_MAX_DECISION_VALUE = 1e300
"""scikit-learn rejects infinite scores, so they are clipped to this."""


class ClassMetrics(NamedTuple):
    """The held-out results of one class."""

    name: str
    rows: int
    """The number of held-out rows that have the class."""
    precision: float
    recall: float
    f1: float


class ConfusionEntry(NamedTuple):
    """The number of held-out rows that lost the class `actual` and wrongly got `predicted`."""

    actual: str
    predicted: str
    rows: int


class _OutcomeCounts(NamedTuple):
    """Row counts, with the classes along the last axis."""

    true_positives: AnyArray
    support: AnyArray
    predicted_count: AnyArray

    def compute_f1(self) -> FloatArray:
        """Return each class's F1, which is 0 for a class that never occurs."""
        return safe_divide(2 * self.true_positives, self.support + self.predicted_count)


@dataclass
class ClassificationCounts:
    """Prediction outcomes that accumulate over batches.

    The counters are keyed by class name, since a batch may hold classes that the model lacks.
    """

    labeled_row_count: int = 0
    correct_row_count: int = 0
    true_positives: Counter[str] = field(default_factory=Counter)
    support: Counter[str] = field(default_factory=Counter)
    predicted_count: Counter[str] = field(default_factory=Counter)

    @classmethod
    def from_labels(
        cls,
        y_true: LabelIndices,
        y_pred: LabelIndices,
        is_labeled: BoolArray,
        class_names: Sequence[str],
    ) -> Self:
        """Return the row and per-class counts of `y_pred` against `y_true` where `is_labeled`.

        The labels are indices into `class_names`.
        """
        class_count = len(class_names)

        def encode_pairs(labels: LabelIndices) -> IntArray:
            """Return row * class_count + class for each (row, class) pair in `labels`."""
            row_indices = offsets_to_row_indices(labels.offsets)
            return np.asarray(row_indices * class_count + labels.class_indices)

        def count_by_class(pairs: IntArray) -> Counter[str]:
            """Return the number of encoded (row, class) `pairs` by class name, omitting zeros."""
            counts = np.bincount(pairs % class_count, minlength=class_count).tolist()
            named_counts = zip(class_names, counts, strict=True)
            return Counter({name: count for name, count in named_counts if count})

        true_pairs = encode_pairs(y_true)
        predicted_pairs = encode_pairs(y_pred)
        predicted_pairs = predicted_pairs[is_labeled[predicted_pairs // class_count]]
        correct_pairs = np.intersect1d(true_pairs, predicted_pairs, assume_unique=True)
        wrong_pairs = np.setxor1d(true_pairs, predicted_pairs, assume_unique=True)
        is_wrong = np.zeros(len(is_labeled), bool)
        is_wrong[wrong_pairs // class_count] = True
        labeled_row_count = int(is_labeled.sum())
        return cls(
            labeled_row_count=labeled_row_count,
            correct_row_count=labeled_row_count - int(is_wrong.sum()),
            true_positives=count_by_class(correct_pairs),
            support=count_by_class(true_pairs),
            predicted_count=count_by_class(predicted_pairs),
        )

    def merge_counts(self, other: Self) -> None:
        """Add the counts of `other` to these, in place."""
        self.labeled_row_count += other.labeled_row_count
        self.correct_row_count += other.correct_row_count
        self.true_positives += other.true_positives
        self.support += other.support
        self.predicted_count += other.predicted_count

    @property
    def accuracy(self) -> float:
        """The fraction of labeled rows whose predicted labels are exactly the true ones."""
        return self.correct_row_count / self.labeled_row_count

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that occur in the true labels, or 0 if there are none."""
        names = sorted(self.support)
        outcomes = _OutcomeCounts(
            true_positives=np.array([self.true_positives[name] for name in names]),
            support=np.array([self.support[name] for name in names]),
            predicted_count=np.array([self.predicted_count[name] for name in names]),
        )
        f1_scores: list[float] = outcomes.compute_f1().tolist()
        return sum(f1_scores) / max(len(names), 1)


def compute_macro_f1_and_accuracy(
    y_true: CsrArray, y_pred: CsrArray, row_weights: FloatArray
) -> FloatArray:
    """Return (macro-F1, accuracy) under each weighting of the rows, shape (n_weightings, 2).

    `row_weights` has shape (n_weightings, n_rows).
    """
    outcomes = _OutcomeCounts(
        true_positives=row_weights @ y_true.multiply(y_pred),
        support=row_weights @ y_true,
        predicted_count=row_weights @ y_pred,
    )
    macro_f1 = safe_divide(outcomes.compute_f1().sum(axis=1), (outcomes.support > 0).sum(axis=1))
    is_correct = (y_true != y_pred).sum(axis=1) == 0
    accuracy = row_weights @ is_correct / row_weights.sum(axis=1)
    return np.column_stack([macro_f1, accuracy])


def compute_roc_auc(y_true: CsrArray, decision_values: FloatArray | None) -> float | None:
    """Return the ROC AUC, given each row's decision value for the second of two classes.

    Return None without `decision_values`, or if a class has no row.
    """
    if decision_values is None or not y_true.sum(axis=0).all():
        return None
    with require_extra("learn"):
        from sklearn.metrics import roc_auc_score

    scores = decision_values.clip(-_MAX_DECISION_VALUE, _MAX_DECISION_VALUE)
    return float(roc_auc_score(y_true.toarray()[:, 1], scores))


def compute_excess_over_chance(y_true: CsrArray, y_pred: CsrArray) -> tuple[float, float]:
    """Return how far the sum of the classes' F1 exceeds that of shuffled rows, and its variance.

    Under shuffling, a class's true positives are hypergeometric. The variance is doubled, since
    those of two mutually exclusive classes are perfectly correlated.
    """
    n_rows = y_true.shape[0]
    true_positives, support, predicted_count = _count_outcomes(y_true, y_pred)
    expected = support * predicted_count / n_rows
    scale = safe_divide(2, support + predicted_count)
    variance = (
        expected * (n_rows - support) * (n_rows - predicted_count) / (n_rows * max(n_rows - 1, 1))
    )
    return float(scale @ (true_positives - expected)), float(2 * scale**2 @ variance)


def compute_class_metrics(
    y_true: CsrArray, y_pred: CsrArray, class_names: Sequence[str]
) -> list[ClassMetrics]:
    """Return the support, precision, recall and F1 of each class in `y_true` or `y_pred`."""
    outcomes = _count_outcomes(y_true, y_pred)
    precision = safe_divide(outcomes.true_positives, outcomes.predicted_count)
    recall = safe_divide(outcomes.true_positives, outcomes.support)
    f1 = outcomes.compute_f1()
    return [
        ClassMetrics(
            name=class_names[index],
            rows=int(outcomes.support[index]),
            precision=float(precision[index]),
            recall=float(recall[index]),
            f1=float(f1[index]),
        )
        for index in np.flatnonzero(outcomes.support + outcomes.predicted_count).tolist()
    ]


def find_top_confusions(
    y_true: CsrArray, y_pred: CsrArray, class_names: Sequence[str]
) -> list[ConfusionEntry]:
    """Return the most frequent pairs of a missed and a wrongly predicted class, in that order."""
    correct = y_true.multiply(y_pred)
    confusions = ((y_true - correct).T @ (y_pred - correct)).tocoo()
    order = np.lexsort([confusions.col, confusions.row, -confusions.data])
    return [
        ConfusionEntry(
            actual=class_names[confusions.row[index]],
            predicted=class_names[confusions.col[index]],
            rows=int(confusions.data[index]),
        )
        for index in order[:_MAX_CONFUSIONS]
    ]


def _count_outcomes(y_true: CsrArray, y_pred: CsrArray) -> _OutcomeCounts:
    """Return each class's true positives, support and number of predictions."""
    return _OutcomeCounts(
        true_positives=y_true.multiply(y_pred).sum(axis=0),
        support=y_true.sum(axis=0),
        predicted_count=y_pred.sum(axis=0),
    )
