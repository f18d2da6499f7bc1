"""The null distribution of a high-cardinality column's score under permuted labels.

With few rows per value, some values favor a class by chance, and every formula rewards that. No
closed form covers all the methods, so the score is computed on random tables with the column's
marginals. The draws are seeded, and their cost does not depend on the number of rows.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, iter_slices
from featsel_cli.scoring.contingency import ContingencyTable

NULL_STD_MULTIPLIER = 3
"""An adjusted score is the excess over the null mean plus this many standard deviations."""
_MIN_PERMUTATIONS = 20
_MAX_PERMUTATIONS = 100
_CELLS_PER_CHUNK = 1 << 18
_RELATIVE_TOLERANCE = 1e-9
_MAX_HYPERGEOMETRIC_ROWS = 10**9 - 1
"""NumPy's limit. With more rows, sampling with replacement gives the same null distribution."""


class NullDistribution(NamedTuple):
    """The mean and standard deviation of a statistic's magnitude over random permutations."""

    mean: FloatArray
    std: FloatArray
    n_permutations: int

    @classmethod
    def from_samples(cls, samples: FloatArray) -> Self:
        """Summarize `samples` of the statistic, whose last axis runs over the permutations."""
        magnitudes = np.abs(samples)
        return cls(
            mean=magnitudes.mean(axis=-1),
            std=magnitudes.std(axis=-1, ddof=1),
            n_permutations=samples.shape[-1],
        )

    def adjust_scores(self, scores: FloatArray) -> FloatArray:
        """Return `scores` moved toward 0 by mean + NULL_STD_MULTIPLIER · std, stopping at 0.

        Subtracting only the mean would leave half of all random columns with a score above 0.
        """
        excess = np.abs(scores) - (self.mean + NULL_STD_MULTIPLIER * self.std)
        return np.where(excess > _RELATIVE_TOLERANCE * self.mean, np.copysign(excess, scores), 0)


def estimate_null_distribution(
    counts: IntArray, statistic: Callable[[ContingencyTable], FloatArray]
) -> NullDistribution:
    """Return the mean and standard deviation of the magnitude of `statistic` on random tables.

    The tables are seeded, and have the marginals of `counts`, shape (values, classes).
    """
    # Sorting makes the result independent of the values' names.
    value_totals = tuple(np.sort(counts.sum(axis=1)).tolist())
    class_sizes = tuple(counts.sum(axis=0).tolist())
    tables_per_chunk = _CELLS_PER_CHUNK // counts.size
    n_permutations = min(max(tables_per_chunk, _MIN_PERMUTATIONS), _MAX_PERMUTATIONS)
    # Each method and the p-value use the same tables, so those that fit in one chunk are cached.
    draw_tables = _draw_tables_cached if n_permutations <= tables_per_chunk else _draw_tables
    samples = []
    for chunk in iter_slices(n_permutations, tables_per_chunk):
        tables = draw_tables(value_totals, class_sizes, chunk.stop - chunk.start, seed=chunk.start)
        samples.append(statistic(ContingencyTable(tables.astype(float))))
    return NullDistribution.from_samples(np.concatenate(samples, axis=-1))


def _draw_tables(
    value_totals: tuple[int, ...], class_sizes: tuple[int, ...], table_count: int, seed: int
) -> IntArray:
    """Return random tables with the given marginals, shape (values, classes, table_count)."""
    rng = np.random.default_rng(seed)
    total_counts = np.array(value_totals)
    row_count = total_counts.sum()
    if row_count > _MAX_HYPERGEOMETRIC_ROWS:
        sizes = np.tile(class_sizes, (table_count, 1))
        return rng.multinomial(sizes, total_counts / row_count).T
    shape = (len(value_totals), len(class_sizes), table_count)
    tables = np.empty(shape, np.min_scalar_type(max(value_totals)))
    *smaller_classes, largest_class = np.argsort(class_sizes, kind="stable")
    for table in tables.T:
        remaining_counts = total_counts.copy()
        for class_index in smaller_classes:
            counts = rng.multivariate_hypergeometric(remaining_counts, class_sizes[class_index])
            table[class_index] = counts
            remaining_counts -= counts
        table[largest_class] = remaining_counts
    return tables


_draw_tables_cached = lru_cache(maxsize=128)(_draw_tables)
