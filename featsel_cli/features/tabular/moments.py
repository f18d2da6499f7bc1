"""Streaming means and variances by column and class, exact for constants and stable far from 0.

A group has four moments: its COUNT, a SHIFT that is one of its values, its MEAN relative to that
shift, and Welford's M2, the sum of squared deviations from the mean.
"""

import numpy as np
from numpy.typing import NDArray

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray, ScalarT, iter_slices
from featsel_cli.kernels.moment_kernels import (
    COUNT,
    M2,
    MEAN,
    SHIFT,
    BatchMoments,
    accumulate_moments,
    merge_moments,
)

__all__ = [
    "COUNT",
    "M2",
    "MEAN",
    "SHIFT",
    "BatchMoments",
    "MomentAccumulator",
    "compute_batch_moments",
    "pool_moments_by_class",
]


_N_MOMENTS = 4
_GROUPS_PER_CHUNK = 1 << 16


def compute_batch_moments(
    matrix: "FloatArray | CsrArray", class_indices: IntArray, weights: IntArray | None = None
) -> BatchMoments:
    """Return the moments of each (column, class) with entries in `matrix`, shape (columns, rows).

    `class_indices` gives each row's class, and `weights` the number of times that it counts.
    """
    if weights is None:
        weights = np.ones(len(class_indices), np.int64)
    if isinstance(matrix, np.ndarray):
        values = matrix.ravel()
        column_offsets = np.arange(len(matrix) + 1) * len(class_indices)
    else:
        values = matrix.data
        column_offsets = matrix.indptr
        class_indices = class_indices[matrix.indices]
        weights = weights[matrix.indices]
    class_count = int(class_indices.max(initial=-1)) + 1
    max_group_count = int(np.minimum(np.diff(column_offsets), class_count).sum())
    groups = BatchMoments(
        column_indices=np.zeros(max_group_count, np.int64),
        class_indices=np.zeros(max_group_count, np.int64),
        missing_counts=np.zeros(max_group_count, np.int64),
        moments=np.zeros(_N_MOMENTS * max_group_count),
    )
    latest_group_by_class = np.full(class_count, -1)
    group_count = accumulate_moments(
        np.ascontiguousarray(values, float),
        column_offsets.astype(np.int64),
        class_indices.astype(np.int64),
        weights,
        latest_group_by_class,
        groups,
    )
    return BatchMoments(
        column_indices=groups.column_indices[:group_count],
        class_indices=groups.class_indices[:group_count],
        missing_counts=groups.missing_counts[:group_count],
        moments=groups.moments[: _N_MOMENTS * group_count],
    )


def pool_moments_by_class(
    moments: FloatArray, label_set_indicator: FloatArray | None
) -> FloatArray:
    """Pool a column's `moments` by label set, shape (4, sets), into shape (4, classes).

    `label_set_indicator` has shape (classes, sets), or is None if the sets are the classes.
    """
    if label_set_indicator is None:
        return moments
    class_indices, set_indices = np.nonzero(label_set_indicator)
    pooled = np.zeros((len(label_set_indicator), _N_MOMENTS))
    merge_moments(pooled.ravel(), class_indices.astype(np.int64), moments.T[set_indices].ravel())
    return pooled.T


class MomentAccumulator:
    """Accumulates moments by column and class, and grows as new columns or classes appear."""

    def __init__(self) -> None:
        self._moments = np.zeros((0, 0, _N_MOMENTS))
        self._missing_counts = np.zeros((0, 0), np.int64)

    def merge_partial(self, groups: BatchMoments) -> None:
        """Merge one batch's moments and missing counts by (column, class) into the totals."""
        columns = groups.column_indices
        classes = groups.class_indices
        self._reserve(columns.max(initial=-1) + 1, classes.max(initial=-1) + 1)
        flat_indices = columns * self._moments.shape[1] + classes
        merge_moments(self._moments.ravel(), flat_indices, groups.moments)
        incomplete = np.flatnonzero(groups.missing_counts)
        if len(incomplete):
            missing_counts = groups.missing_counts[incomplete]
            self._missing_counts = _pad_to_shape(self._missing_counts, self._moments.shape[:2])
            self._missing_counts[columns[incomplete], classes[incomplete]] += missing_counts

    def finalize(
        self, column_count: int, class_sizes: IntArray, class_permutation: IntArray
    ) -> FloatArray:
        """Return the moments, shape (4, columns, classes). The accumulator cannot be used again.

        `class_permutation` gives each class id's index in `class_sizes` and in the result. A row
        with no entry for a column counts as a zero.
        """
        self._reserve(column_count, len(class_sizes))
        class_ids = np.argsort(class_permutation)
        class_count = len(class_ids)
        for columns in iter_slices(column_count, _GROUPS_PER_CHUNK // max(class_count, 1)):
            chunk = self._moments[columns].take(class_ids, axis=1)
            missing_counts = _pad_to_shape(self._missing_counts[columns], chunk.shape[:2])
            missing_counts = missing_counts[: len(chunk), class_ids]
            implicit_zeros = np.zeros_like(chunk)
            implicit_zeros[..., COUNT] = class_sizes - chunk[..., COUNT] - missing_counts
            merge_moments(chunk.ravel(), np.arange(missing_counts.size), implicit_zeros.ravel())
            self._moments[columns, :class_count] = chunk
        return np.moveaxis(self._moments[:column_count, :class_count], 2, 0)

    def _reserve(self, column_count: int, class_count: int) -> None:
        """Grow the moments to at least `column_count` columns and `class_count` classes."""
        column_capacity, class_capacity, _ = self._moments.shape
        if class_count > class_capacity:
            # Growing by at least a quarter amortizes the copies.
            class_capacity = max(class_count, class_capacity * 5 // 4)
            self._moments = _pad_to_shape(self._moments, (0, class_capacity, _N_MOMENTS))
        if column_count > column_capacity:
            # Resizing in place avoids a second copy of a wide table.
            self._moments.resize((column_count, class_capacity, _N_MOMENTS), refcheck=False)


def _pad_to_shape(array: NDArray[ScalarT], min_shape: tuple[int, ...]) -> NDArray[ScalarT]:
    """Return `array`, or a copy padded with zeros to at least `min_shape` along each axis."""
    padding = [
        (0, max(min_size - size, 0)) for min_size, size in zip(min_shape, array.shape, strict=True)
    ]
    return np.pad(array, padding) if np.any(padding) else array
