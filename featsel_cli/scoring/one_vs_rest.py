"""Rules for which classes are eligible for the maximum over one-vs-rest scores."""

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray
from featsel_cli.scoring import pvalues
from featsel_cli.scoring.contingency import ContingencyTable

_MIN_GROUP_SIZE = 2
_SUFFICIENT_GROUP_SIZE = 30
_MAX_SIZE_RATIO = 5
_TIE_TOLERANCE = 1e-12


def compute_min_group_size(class_sizes: FloatArray, row_count: FloatArray | int) -> FloatArray:
    """Return the size below which a class, or its complement, is too small to estimate.

    Axis 0 of `class_sizes` runs over classes. At least two classes always reach the result.
    """
    group_sizes = np.minimum(class_sizes, row_count - class_sizes)
    second_largest = np.sort(group_sizes, axis=0)[-2:][0]
    min_size = np.clip(second_largest / _MAX_SIZE_RATIO, _MIN_GROUP_SIZE, _SUFFICIENT_GROUP_SIZE)
    return np.asarray(np.minimum(min_size, second_largest))


def compute_estimable_mask(tables: ContingencyTable, min_group_size: FloatArray) -> BoolArray:
    """Return a mask of the one-vs-rest `tables` with enough rows to trust the first class's score.

    If the class or its complement is below `min_group_size`, the table needs more evidence than any
    single row can give: p < 1/n.
    """
    group_sizes = tables.class_totals.min(axis=0)
    is_estimable = (group_sizes >= min_group_size) & (tables.class_totals[0] > 0)
    small_indices = np.flatnonzero(~is_estimable & (group_sizes > 1))
    if len(small_indices):
        p_values = pvalues.compute_p_values(tables.take(small_indices))
        is_estimable[small_indices] = p_values * tables.n_samples[small_indices] < 1
    return np.asarray(is_estimable)


def find_top_class(tables: ContingencyTable, ranking_scores: FloatArray) -> int:
    """Return the index of the estimable class with the highest score; the smallest wins a tie.

    `tables` has one feature's one-vs-rest table for each class, parallel to `ranking_scores`.
    """
    class_sizes = tables.class_totals[0]
    min_group_size = compute_min_group_size(class_sizes, tables.n_samples)
    is_estimable = compute_estimable_mask(tables, min_group_size)
    tied_indices = np.flatnonzero(compute_maxima_mask(ranking_scores, is_estimable))
    return int(tied_indices[class_sizes[tied_indices].argmin()])


def compute_maxima_mask(scores: FloatArray, is_eligible: BoolArray) -> BoolArray:
    """Return a mask of the highest eligible `scores` along axis 0, including ties."""
    scores = np.where(is_eligible, scores, -np.inf)
    is_maximum = np.isclose(scores, scores.max(axis=0), rtol=_TIE_TOLERANCE, atol=0)
    return np.asarray(is_eligible & is_maximum)
