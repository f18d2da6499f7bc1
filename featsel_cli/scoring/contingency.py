"""Contingency tables, the input of every formula, stored for many features at a time.

                    class 1           class 2   ...
    present         counts[0, 0]      ...             value_totals[0]
    absent          counts[1, 0]      ...             value_totals[1]
                    class_totals[0]   ...             n_samples

A term has these two values; a column may have any number. The last axis of each array runs over
the features.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import (
    FloatArray,
    IntArray,
    group_indices_by_key,
    iter_slices,
    safe_divide,
)
from featsel_cli.core.parallel import unlocked_cached_property

_CELLS_PER_CHUNK = 1 << 18


class AnovaGroups(NamedTuple):
    """The sufficient statistics of a one-way analysis of variance."""

    sizes: FloatArray
    """The number of samples, shape (classes, features)."""
    centered_means: FloatArray
    """Each class's mean minus the grand mean, shape (classes, features)."""
    ss_within: FloatArray
    """The sum of squared deviations from the class means, shape (features,)."""

    @classmethod
    def from_sums(cls, sizes: FloatArray, sums: FloatArray, squares: FloatArray) -> Self:
        """Derive the statistics from each class's size, sum and sum of squares."""
        grand_means = safe_divide(sums.sum(axis=0), sizes.sum(axis=0))
        return cls(
            sizes=sizes,
            centered_means=safe_divide(sums, sizes) - grand_means,
            ss_within=safe_divide(sizes * squares - sums * sums, sizes).sum(axis=0),
        )

    @property
    def ss_between(self) -> FloatArray:
        """The between-class sum of squares, shape (features,)."""
        return np.asarray((self.sizes * self.centered_means**2).sum(axis=0))


@dataclass(eq=False, repr=False)
class ContingencyTable:
    """The value-by-class counts of many features, with the extra sums that some methods need."""

    counts: FloatArray
    """The number of samples, shape (values, classes, features)."""
    unpooled_class_sizes: FloatArray | None = None
    """The size of every class, if `counts` pools those that lack a term in its last column."""
    occurrence_sums: FloatArray | None = None
    """The term's occurrences, shape (classes, features)."""
    occurrence_squares: FloatArray | None = None
    """The sum of the term's squared counts per document, shape (classes, features)."""
    token_totals: FloatArray | None = None
    """The occurrences of all terms, shape (classes, features)."""
    numeric_groups: AnovaGroups | None = None
    """The statistics of a numeric column's unbinned values."""
    max_pooled_size: FloatArray | None = None
    """The size of the largest class that is pooled in the last column, shape (features,)."""

    def take(self, feature_indices: IntArray | list[int]) -> "ContingencyTable":
        """Return the tables of the features at `feature_indices`."""

        def take_features(array: FloatArray) -> FloatArray:
            """Return the slices of `array` at `feature_indices` along its last axis."""
            return array.take(feature_indices, axis=-1)

        def take_optional(array: FloatArray | None) -> FloatArray | None:
            """Return `array` at `feature_indices` along its last axis, or None if it is None."""
            return None if array is None else take_features(array)

        numeric_groups = None
        if self.numeric_groups is not None:
            numeric_groups = AnovaGroups._make(map(take_features, self.numeric_groups))
        return ContingencyTable(
            counts=take_features(self.counts),
            unpooled_class_sizes=self.unpooled_class_sizes,
            occurrence_sums=take_optional(self.occurrence_sums),
            occurrence_squares=take_optional(self.occurrence_squares),
            token_totals=take_optional(self.token_totals),
            numeric_groups=numeric_groups,
            max_pooled_size=take_optional(self.max_pooled_size),
        )

    @unlocked_cached_property
    def class_totals(self) -> FloatArray:
        """The column marginals, shape (classes, features)."""
        return np.asarray(self.counts.sum(axis=0))

    @unlocked_cached_property
    def value_totals(self) -> FloatArray:
        """The row marginals, shape (values, features)."""
        return np.asarray(self.counts.sum(axis=1))

    @unlocked_cached_property
    def n_samples(self) -> FloatArray:
        """The grand totals, shape (features,)."""
        return np.asarray(self.value_totals.sum(axis=0))

    @property
    def class_sizes(self) -> FloatArray:
        """The size of each class, listing pooled classes individually."""
        return self.class_totals if self.unpooled_class_sizes is None else self.unpooled_class_sizes

    @property
    def n_classes(self) -> FloatArray:
        """The number of non-empty classes in each feature's table."""
        return np.asarray(np.count_nonzero(self.class_sizes, axis=0))

    @unlocked_cached_property
    def marginal_products(self) -> FloatArray:
        """Row total times column total for each cell, in the shape of `counts`.

        These expected counts times n are integers, so independence gives residuals of exactly 0.
        """
        return self.value_totals[:, None] * self.class_totals

    @property
    def expected_counts(self) -> FloatArray:
        """The counts expected under independence, in the shape of `counts`."""
        return safe_divide(self.marginal_products, self.n_samples)

    @unlocked_cached_property
    def relative_residuals(self) -> FloatArray:
        """(observed - expected) / expected, in the shape of `counts`."""
        return safe_divide(
            self.counts * self.n_samples - self.marginal_products, self.marginal_products
        )

    @property
    def anova_groups(self) -> AnovaGroups:
        """The ANOVA statistics of a numeric column's values, or of a term's counts."""
        if self.numeric_groups is not None:
            return self.numeric_groups
        assert self.occurrence_sums is not None and self.occurrence_squares is not None
        return AnovaGroups.from_sums(
            self.class_totals, self.occurrence_sums, self.occurrence_squares
        )


def stack_by_row_count(arrays: list[IntArray]) -> Iterator[tuple[IntArray, FloatArray]]:
    """Group 2-D `arrays` of equal width by row count, and yield each group in chunks.

    A chunk is the indices into `arrays`, and those arrays stacked along a new last axis.
    """
    row_counts = np.array([len(array) for array in arrays], int)
    for group in group_indices_by_key(row_counts):
        for chunk in iter_slices(len(group), _CELLS_PER_CHUNK // arrays[group[0]].size):
            indices = group[chunk]
            # `np.stack` is slow for many small arrays.
            stacked = np.array([arrays[index] for index in indices.tolist()], float)
            yield indices, np.moveaxis(stacked, 0, -1).copy()
