"""A linear classifier as NumPy arrays, and the rule that converts decision values to classes."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
)
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.kernels.product_kernels import add_sparse_dense_product


class TargetType(StrEnum):
    """How many classes may be predicted for a row. Model files store the values."""

    MULTICLASS = "one"
    MULTILABEL_NON_EMPTY = "at-least-one"
    MULTILABEL = "any"


def infer_target_type(labels_per_row: IntArray) -> TargetType:
    """Return the narrowest target type that allows the label count of every training row."""
    if (labels_per_row == 0).any():
        return TargetType.MULTILABEL
    if (labels_per_row > 1).any():
        return TargetType.MULTILABEL_NON_EMPTY
    return TargetType.MULTICLASS


class LinearModel(NamedTuple):
    """A one-vs-rest linear classifier."""

    weights: FloatArray
    """Shape (n_classes, n_features), fastest in Fortran order. Two mutually exclusive classes
    have opposite weights."""
    intercepts: FloatArray
    """Shape (n_classes,). Infinite for a class that no training row had, or that all had."""

    def decision_function(self, matrix: CsrMatrix) -> FloatArray:
        """Return the (n_rows, n_classes) decision values of the (n_rows, n_features) `matrix`."""
        class_count = len(self.intercepts)
        indices = matrix.indices.astype(np.int64, copy=False)
        indptr = matrix.indptr.astype(np.int64, copy=False)
        decision_values = self.intercepts[np.newaxis].repeat(len(indptr) - 1, axis=0)
        add_sparse_dense_product(
            matrix.data,
            indices,
            indptr,
            self.weights.T.ravel(),
            class_count,
            decision_values.ravel(),
        )
        return decision_values


def compute_decision_margin(decision_values: FloatArray, target_type: TargetType) -> FloatArray:
    """Return the smallest change to each row's decision values that could alter its prediction.

    The change applies to every value, in either direction. `decision_values` has shape (n_rows,
    n_classes), and the result (n_rows,).
    """
    if target_type is TargetType.MULTILABEL:
        return np.asarray(np.abs(decision_values).min(axis=1))
    best_entries = np.arange(len(decision_values)), decision_values.argmax(axis=1)
    other_values = decision_values.copy()
    other_values[best_entries] = -np.inf
    second_best = other_values.max(axis=1)
    # Both terms may be infinite, but then the result does not use the difference.
    with np.errstate(invalid="ignore"):
        half_gap = (decision_values[best_entries] - second_best) / 2
    if target_type is TargetType.MULTICLASS:
        return np.asarray(half_gap)
    distance_to_zero = np.abs(other_values, out=other_values).min(axis=1)
    return np.asarray(np.fmin(distance_to_zero, np.where(second_best > 0, np.inf, half_gap)))


def predict_label_indicator(decision_values: FloatArray, target_type: TargetType) -> BoolArray:
    """Return the (n_rows, n_classes) mask of the classes that `decision_values` predict.

    Depending on `target_type`, these are the highest class, all positive classes, or both. A tie
    for the highest goes to the first class.
    """
    if target_type is TargetType.MULTICLASS:
        is_predicted = np.zeros(decision_values.shape, bool)
    else:
        is_predicted = decision_values > 0
    if target_type is not TargetType.MULTILABEL:
        is_predicted[np.arange(len(decision_values)), decision_values.argmax(axis=1)] = True
    return is_predicted
