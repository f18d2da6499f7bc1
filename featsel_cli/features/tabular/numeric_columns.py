"""Stores the bin counts, totals and moments of numeric columns in their summaries."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from featsel_cli.core.arrays import (
    FloatArray,
    IntArray,
    count_nonzero_before,
    lengths_to_offsets,
    stable_argsort,
    unique_sorted,
)
from featsel_cli.features.tabular import binning
from featsel_cli.features.tabular.binning import SortedEntries
from featsel_cli.features.tabular.column_counts import (
    BinCounts,
    ColumnSummary,
    NumericEntries,
    check_cell_limit,
    count_code_class_pairs,
)
from featsel_cli.features.tabular.moments import COUNT
from featsel_cli.options.selection import BinsOption

_DECILE_COUNT = 10
_QUARTILE_COUNT = 4
_MIN_ROWS_PER_TEST_CELL = 5
_MAX_UNSCALED_MAGNITUDE = 2.0**900
_OVERFLOW_SCALE = 2.0**64


def bin_numeric_columns(
    numeric_entries: NumericEntries,
    class_sizes: IntArray,
    bins: BinsOption,
    is_multilabel: bool = False,
) -> None:
    """Store the bins, counts and totals of each of `numeric_entries.columns` in that column.

    `bins` is the value of --bins. With `is_multilabel`, each class is a set of labels.
    """
    columns = numeric_entries.columns
    class_count = len(class_sizes)
    row_count = class_sizes.sum()
    entries = _sort_entries(numeric_entries, class_sizes)
    _store_totals(columns, entries, row_count, is_weighted=numeric_entries.weights is not None)

    # MDL would treat each label set as a class, and with so many it would accept no cut.
    uses_mdl = not isinstance(bins, int) and not is_multilabel
    if uses_mdl:
        cuts = binning.find_mdl_cuts(entries, class_count)
    else:
        bin_count = bins if isinstance(bins, int) else _DECILE_COUNT
        cuts = binning.find_equal_frequency_cuts(entries, bin_count)
    is_discrete = np.zeros(len(columns), bool)
    if bins is None:
        is_discrete, value_cuts = binning.find_discrete_columns(entries)
        cuts = unique_sorted(np.append(cuts, value_cuts))
    binnings = _count_bins(columns, entries, cuts, class_count)
    for column, column_bins in zip(columns, binnings, strict=True):
        column.bin_edges = column_bins.bin_edges
        column.counts = column_bins.counts
    for index in np.flatnonzero(is_discrete).tolist():
        columns[index].binning_method = "distinct value"
    if not uses_mdl or is_discrete.all():
        return

    # MDL's bins are fitted to the labels, so the p-value needs equal-frequency ones.
    max_bin_count = max(row_count // (_MIN_ROWS_PER_TEST_CELL * class_count), 2)
    decile_cuts = binning.find_equal_frequency_cuts(entries, min(max_bin_count, _DECILE_COUNT))
    quartile_cuts = binning.find_equal_frequency_cuts(entries, _QUARTILE_COUNT)
    deciles = _count_bins(columns, entries, decile_cuts, class_count)
    quartiles = _count_bins(columns, entries, quartile_cuts, class_count)
    for index in np.flatnonzero(~is_discrete).tolist():
        columns[index].binning_method = "MDL"
        columns[index].p_value_bins = deciles[index]
        columns[index].quartile_bins = quartiles[index] if bins is None else None


def assign_moments(
    columns: list[ColumnSummary],
    indices: Iterable[int],
    moments: FloatArray,
    nonzero_counts: IntArray,
    row_count: int,
) -> None:
    """Set the `moments`, `df` and `missing_count` of `columns` from the entries at `indices`.

    `moments` has shape (4, n, n_label_sets). `nonzero_counts`, shape (n,), includes missing cells.
    """
    missing_counts = row_count - moments[COUNT].sum(axis=1).astype(int)
    for column, index in zip(columns, indices, strict=True):
        column.moments = moments[:, index]
        column.missing_count = int(missing_counts[index])
        column.df = int(nonzero_counts[index]) - column.missing_count


def _store_totals(
    columns: list[ColumnSummary], entries: SortedEntries, row_count: int, is_weighted: bool
) -> None:
    """Set the `missing_count`, `df`, `total`, `is_integer` and `is_binary` of each of `columns`.

    Unless `is_weighted`, only the entries of zeros may represent several rows.
    """
    missing_counts = (row_count - entries.row_counts).tolist()
    is_nonzero = entries.values != 0
    if is_weighted:
        nonzero_offsets = lengths_to_offsets(is_nonzero * entries.weights)[entries.column_offsets]
    else:
        nonzero_offsets = count_nonzero_before(is_nonzero, entries.column_offsets)
    nonzero_counts = np.diff(nonzero_offsets).tolist()
    sums = _sum_columns(entries, is_weighted).tolist()
    is_fraction = entries.values != np.floor(entries.values)
    fraction_counts = np.diff(count_nonzero_before(is_fraction, entries.column_offsets)).tolist()
    is_other = is_nonzero & (entries.values != 1)
    other_counts = np.diff(count_nonzero_before(is_other, entries.column_offsets)).tolist()
    for index, column in enumerate(columns):
        column.is_integer = not fraction_counts[index]
        column.is_binary = not other_counts[index]
        column.missing_count = missing_counts[index]
        column.df = nonzero_counts[index]
        column.total = sums[index]


def _count_bins(
    columns: list[ColumnSummary], entries: SortedEntries, cuts: IntArray, class_count: int
) -> list[BinCounts]:
    """Return each column's bin edges and counts, given the entry indices `cuts` that start bins.

    Raise DataError if a column's bins times `class_count` exceed the cell limit.
    """
    cut_offsets = np.searchsorted(cuts, entries.column_offsets)
    bin_counts = np.diff(cut_offsets) + 1
    check_cell_limit(
        bin_counts.max() * class_count,
        f"the number of values in column {columns[bin_counts.argmax()].name!r}",
    )
    below = entries.values[cuts - 1]
    above = entries.values[cuts]
    # A bin includes its upper edge, so a midpoint must not round up to the next value.
    edges = np.minimum(below / 2 + above / 2, np.nextafter(above, -np.inf))
    counts = binning.count_rows_by_bin(entries, cuts, class_count)
    return [
        BinCounts(edges[start:stop], counts[start + index : stop + index + 1])
        for index, (start, stop) in enumerate(pairwise(cut_offsets.tolist()))
    ]


def _sum_columns(entries: SortedEntries, is_weighted: bool) -> FloatArray:
    """Return the sum of each column's values, times their weights if `is_weighted`.

    Huge values are scaled down first, so that opposite overflows cannot add up to NaN.
    """
    values = entries.values
    sizes = np.diff(entries.column_offsets)
    has_entries = sizes > 0
    starts = entries.column_offsets[:-1][has_entries]
    stops = entries.column_offsets[1:][has_entries]
    max_magnitudes = np.maximum(-values[starts], values[stops - 1])
    scales = np.ones(len(sizes))
    scales[has_entries] = np.where(max_magnitudes > _MAX_UNSCALED_MAGNITUDE, _OVERFLOW_SCALE, 1)
    if scales.max() > 1:
        values = values / np.repeat(scales, sizes)
    if is_weighted:
        values = values * entries.weights
    sums = np.zeros(len(sizes))
    sums[has_entries] = np.add.reduceat(values, starts)
    with np.errstate(over="ignore"):
        return np.asarray(sums * scales)


def _sort_entries(numeric_entries: NumericEntries, class_sizes: IntArray) -> SortedEntries:
    """Return the entries sorted by column and value, without missing values.

    The implicit zeros of each column and class become one weighted entry.
    """
    columns, column_indices, values, class_indices, entry_weights = numeric_entries
    weights = np.ones(len(values), np.int64) if entry_weights is None else entry_weights
    entry_counts = np.full(len(columns), class_sizes.sum())
    if len(values) < entry_counts.sum():
        shape = (len(columns), len(class_sizes))
        stored_counts = count_code_class_pairs(column_indices, class_indices, shape, entry_weights)
        zero_counts = class_sizes - stored_counts
        zero_columns, zero_classes = np.nonzero(zero_counts)
        weights = np.append(weights, zero_counts[zero_columns, zero_classes])
        column_indices = np.append(column_indices, zero_columns)
        class_indices = np.append(class_indices, zero_classes)
        values = np.append(values, np.zeros(len(zero_columns)))
        entry_counts = np.bincount(column_indices, minlength=len(columns))

    is_missing = np.isnan(values)
    if is_missing.any():
        entry_counts -= np.bincount(column_indices[is_missing], minlength=len(columns))
        valid_indices = np.flatnonzero(~is_missing)
        column_indices = column_indices[valid_indices]
        values = values[valid_indices]
        class_indices = class_indices[valid_indices]
        weights = weights[valid_indices]

    values, order = binning.sort_with_indices(np.ascontiguousarray(values))
    if len(columns) > 1:
        column_order = stable_argsort(column_indices.take(order))
        values = values.take(column_order)
        order = order.take(column_order)
    if weights.max(initial=1) > 1:
        weights = weights.take(order)
    return SortedEntries(
        values=values,
        class_indices=class_indices.take(order).astype(np.int64),
        weights=weights,
        column_offsets=lengths_to_offsets(entry_counts),
    )
