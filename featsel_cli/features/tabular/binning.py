"""Discretization of numeric columns, many columns at a time.

A cut is the index of the sorted entry at which a bin starts. A column's first bin has no cut.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, lengths_to_offsets
from featsel_cli.core.parallel import unlocked_cached_property
from featsel_cli.core.schema import CARDINALITY_THRESHOLD
from featsel_cli.kernels import binning_kernels

_MIN_ROWS_PER_VALUE = 5
_MAX_ALWAYS_DISCRETE_VALUES = 3
"""A column with at most this many distinct values is discrete even if they do not recur."""
_MAX_TABLE_BITS = 22


@dataclass(eq=False, repr=False)
class SortedEntries:
    """The entries of several columns, sorted by column and then by value."""

    values: FloatArray
    class_indices: IntArray
    weights: IntArray
    """The number of rows that each entry represents."""
    column_offsets: IntArray
    """Column i has the entries `column_offsets[i] : column_offsets[i + 1]`."""

    @unlocked_cached_property
    def cumulative_weights(self) -> IntArray:
        """The number of rows before each entry, followed by the total."""
        return lengths_to_offsets(self.weights)

    @property
    def row_counts(self) -> IntArray:
        """The number of rows that each column's entries represent."""
        return np.diff(self.cumulative_weights[self.column_offsets])

    @unlocked_cached_property
    def is_cut_candidate(self) -> BoolArray:
        """Whether each entry differs from the previous one in its column, followed by False."""
        is_candidate = np.zeros(len(self.values) + 1, bool)
        np.not_equal(self.values[1:], self.values[:-1], out=is_candidate[1:-1])
        is_candidate[self.column_offsets] = False
        return is_candidate

    @unlocked_cached_property
    def candidate_indices(self) -> IntArray:
        """The indices of the possible cuts. Equal values always share a bin."""
        return np.flatnonzero(self.is_cut_candidate)


def find_discrete_columns(entries: SortedEntries) -> tuple[BoolArray, IntArray]:
    """Return a mask of the columns with a few recurring values, and the cuts between those values.

    The mode does not count toward recurrence, since in a sparse column it is 0.
    """
    candidate_counts = np.diff(np.searchsorted(entries.candidate_indices, entries.column_offsets))
    has_few_values = candidate_counts < CARDINALITY_THRESHOLD
    # Form one range of entries for each value of those columns, and one for each other column.
    value_cuts = entries.candidate_indices[np.repeat(has_few_values, candidate_counts)]
    range_offsets = np.sort(np.append(entries.column_offsets, value_cuts))
    range_row_counts = np.diff(entries.cumulative_weights[range_offsets])
    first_ranges = lengths_to_offsets(np.where(has_few_values, candidate_counts, 0) + 1)[:-1]
    mode_counts = np.maximum.reduceat(range_row_counts, first_ranges)
    is_recurring = entries.row_counts - mode_counts >= _MIN_ROWS_PER_VALUE * candidate_counts
    is_discrete = has_few_values & (is_recurring | (candidate_counts < _MAX_ALWAYS_DISCRETE_VALUES))
    return is_discrete, entries.candidate_indices[np.repeat(is_discrete, candidate_counts)]


def find_equal_frequency_cuts(entries: SortedEntries, bin_count: int) -> IntArray:
    """Return the entry indices that cut each column into up to `bin_count` similar-size bins."""
    candidates = entries.candidate_indices
    rows_before = entries.cumulative_weights
    candidate_offsets = np.searchsorted(candidates, entries.column_offsets)
    candidate_counts = np.diff(candidate_offsets)
    # A column with at most `bin_count` values is cut at every candidate.
    has_excess_values = candidate_counts >= bin_count
    if not has_excess_values.any():
        return candidates
    is_cut = np.repeat(~has_excess_values, candidate_counts)

    columns = np.flatnonzero(has_excess_values)[:, None]
    first_rows = rows_before[entries.column_offsets[columns]]
    target_rows = entries.row_counts[columns] * np.arange(1, bin_count) / bin_count
    target_entries = np.searchsorted(
        rows_before, first_rows + np.ceil(target_rows).astype(np.int64)
    )
    # Cut at the nearer of the candidates on either side of a target, or at the lower in a tie.
    last_candidates = candidate_offsets[columns + 1] - 1
    upper = np.minimum(np.searchsorted(candidates, target_entries), last_candidates)
    lower = np.maximum(upper - 1, candidate_offsets[columns])
    midpoints = (rows_before[candidates[lower]] + rows_before[candidates[upper]]) / 2 - first_rows
    is_cut[np.where(midpoints >= target_rows, lower, upper)] = True
    return candidates[is_cut]


def find_mdl_cuts(entries: SortedEntries, class_count: int) -> IntArray:
    """Return the entry indices that start bins under Fayyad and Irani's (1993) MDL criterion."""
    entry_count = len(entries.values)
    is_cut = np.zeros(entry_count, np.uint8)
    mdl_entries = binning_kernels.MdlEntries(
        class_indices=entries.class_indices,
        weights=entries.weights,
        is_cut_candidate=entries.is_cut_candidate.view(np.uint8),
        is_cut=is_cut,
    )
    row_count_bits = int(entries.row_counts.max()).bit_length()
    k = np.maximum(np.arange(class_count + 1), 1)
    workspace = binning_kernels.MdlWorkspace(
        x_log_x=_build_x_log_x_table(min(row_count_bits, _MAX_TABLE_BITS)),
        # This is log2(3ᵏ - 2), in a form that does not overflow.
        coding_costs=k * np.log2(3) + np.log2(1 - 2 * 3.0**-k),
        left_counts=np.zeros(class_count, np.int64),
        right_counts=np.zeros(class_count, np.int64),
    )
    # A pending range takes three integers. The ranges are disjoint, with at least two entries each.
    stack = np.empty(3 * (entry_count // 2), np.int64)
    binning_kernels.mark_mdl_cuts(mdl_entries, entries.column_offsets, workspace, stack)
    return np.flatnonzero(is_cut.view(bool))


def count_rows_by_bin(entries: SortedEntries, cuts: IntArray, class_count: int) -> IntArray:
    """Return the row counts, shape (bins, classes), with the bins of all columns concatenated."""
    bin_offsets = np.sort(np.append(entries.column_offsets, cuts))
    counts = np.zeros((len(bin_offsets) - 1, class_count), np.int64)
    binning_kernels.accumulate_bin_counts(
        entries.class_indices, entries.weights, bin_offsets, class_count, counts.ravel()
    )
    return counts


def sort_with_indices(values: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return `values` sorted, and the permutation that sorts them. No value may be NaN.

    A plain sort is four times as fast as an argsort, so each index replaces the lowest bits of its
    value. A second sort, fast on nearly sorted data, orders values that differ only in those bits.
    """
    float_bits = values.view(np.int64)
    index_mask = (1 << len(values).bit_length()) - 1
    # Inverting the magnitude bits of negative floats makes the integers sort as the floats do.
    keys = float_bits >> 63
    keys &= (1 << 63) - 1
    keys ^= float_bits
    keys &= ~index_mask
    keys |= np.arange(len(values))
    keys.sort()
    order = np.bitwise_and(keys, index_mask, out=keys)
    sorted_values = values.take(order)
    if np.any(sorted_values[1:] < sorted_values[:-1]):
        correction = np.argsort(sorted_values, kind="stable")
        return sorted_values.take(correction), order.take(correction)
    return sorted_values, order


@lru_cache(maxsize=1)
def _build_x_log_x_table(bit_count: int) -> FloatArray:
    """Return x · log2(x) for each integer x below 2 ** `bit_count`.

    The table is cached, since a sparse column has far fewer entries than rows.
    """
    x = np.arange(1 << bit_count)
    return np.asarray(x * np.log2(np.maximum(x, 1)))
