"""The `RowStore` of a table. Each subset gets its own bins, since they are fitted to the labels."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import (
    BoolArray,
    CsrArray,
    FloatArray,
    IntArray,
    find_run_offsets,
    iter_slices,
    lengths_to_offsets,
    stable_argsort,
)
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.label_indicator import create_label_binarizer
from featsel_cli.features.protocols import FeatureStatistics, ResultT, StatisticsNeeds
from featsel_cli.features.row_store import count_subset_classes
from featsel_cli.features.rows import take_rows
from featsel_cli.features.tabular.categories import MISSING_CODE, encode_category_cells
from featsel_cli.features.tabular.column_counts import (
    ColumnCounts,
    ColumnSummary,
    NumericEntries,
    count_code_class_pairs,
)
from featsel_cli.features.tabular.label_sets import LabelSetCounter, factorize_label_sets
from featsel_cli.features.tabular.moments import MomentAccumulator, compute_batch_moments
from featsel_cli.features.tabular.numeric_columns import assign_moments, bin_numeric_columns
from featsel_cli.features.tabular.stored_values import iter_stored_values
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.labels import LabelIndices

MAX_DISTINCT_VALUES = 512
"""A column with more is rounded up to this many quantiles, so that binning costs little per row."""
_ENTRIES_PER_CHUNK = 1 << 16


class TabularRowStore:
    """Recounts the columns of `ColumnCounts`, whose types and identifiers all subsets share."""

    def __init__(
        self,
        counts: ColumnCounts,
        open_dataset: Callable[[], Dataset],
        needs: StatisticsNeeds,
        bins: BinsOption,
    ) -> None:
        """Read the rows again, and index them for the sums in `needs`. `bins` is --bins."""
        self._counts = counts
        self._open_dataset = open_dataset
        self._needs = needs
        self._bins = bins
        self.label_indicator, numbers, self._category_codes = _read_rows(counts, open_dataset())
        self._row_sets = _index_label_sets(self.label_indicator)
        self._set_count = int(self._row_sets.max()) + 1
        self._numbers = numbers if needs.numeric_moments else None
        self._numeric_chunks = []
        if needs.value_counts:
            max_values = max(MAX_DISTINCT_VALUES, bins if isinstance(bins, int) else 0)
            entries_per_column = min(len(self._row_sets), max_values * self._set_count)
            self._numeric_chunks = [
                (span, _GroupedNumbers(numbers[span], self._row_sets, max_values))
                for span in iter_slices(numbers.shape[0], _ENTRIES_PER_CHUNK // entries_per_column)
            ]

    def count_halves(self, row_mask: BoolArray) -> list[FeatureStatistics]:
        """Return the statistics of the rows in `row_mask`, then those of the other rows."""
        return [self._create_statistics(mask) for mask in (row_mask, ~row_mask)]

    @cached_property
    def _batches(self) -> list[Batch]:
        """The parsed rows, which only a second pass needs."""
        return list(self._open_dataset().map_batches(Batch.detach_from_block))

    def _create_statistics(self, row_mask: BoolArray) -> FeatureStatistics:
        """Return the statistics of the rows in `row_mask`."""
        row_indices = np.flatnonzero(row_mask)

        def map_batches(function: Callable[[Batch], ResultT]) -> Iterator[ResultT]:
            """Return the result of `function` for each batch of the subset."""
            return map(function, take_rows(self._batches, row_indices))

        class_counts, has_class = count_subset_classes(
            self._counts.class_counts, self.label_indicator, row_mask
        )
        has_set = np.bincount(self._row_sets[row_indices], minlength=self._set_count) > 0
        set_indicator = self._counts.label_set_indicator
        counts = replace(
            self._counts,
            class_counts=class_counts,
            columns=self._count_columns(row_mask, has_set.cumsum() - 1),
            label_set_indicator=None
            if set_indicator is None
            else set_indicator[has_class][:, has_set],
        )
        return counts.create_statistics(1, map_batches)

    def _count_columns(self, row_mask: BoolArray, set_indices: IntArray) -> list[ColumnSummary]:
        """Return a summary of each column over the rows in `row_mask`.

        `set_indices` maps the label sets of those rows to consecutive indices.
        """
        row_indices = np.flatnonzero(row_mask)
        row_sets = set_indices[self._row_sets[row_indices]]
        set_sizes = np.bincount(row_sets)
        columns = [
            ColumnSummary(column.name, column.base_type, column.index_in_type)
            for column in self._counts.columns
        ]
        numeric = [column for column in columns if column.base_type == "numeric"]
        if self._numbers is not None:
            _store_moments(numeric, self._numbers[:, row_indices], row_sets, set_sizes)
        if self._needs.value_counts:
            is_multilabel = self._counts.label_set_indicator is not None
            for span, grouped_numbers in self._numeric_chunks:
                entries = grouped_numbers.count_entries(numeric[span], row_mask)
                entries = entries._replace(class_indices=set_indices[entries.class_indices])
                bin_numeric_columns(entries, set_sizes, self._bins, is_multilabel)
            for index, codes in self._category_codes.items():
                columns[index] = _count_categories(
                    self._counts.columns[index], codes[row_indices], row_sets
                )
            for column in columns:
                column.append_missing_row(set_sizes)
        return columns


class _GroupedNumbers:
    """Numeric columns as entries, each of which is the rows with one value and one label set."""

    def __init__(
        self, numbers: "FloatArray | CsrArray", row_sets: IntArray, max_values: int
    ) -> None:
        """Group the rows of `numbers`, shape (n_columns, n_rows), into `max_values` values each."""
        set_count = row_sets.max() + 1
        parts = []
        for row_indices, values in iter_stored_values(numbers):
            grid = _choose_grid(values, max_values)
            keys = np.searchsorted(grid, values) * set_count + row_sets[row_indices]
            order = stable_argsort(keys)
            offsets = find_run_offsets(keys[order])
            grid_indices, set_indices = np.divmod(keys[order[offsets[:-1]]], set_count)
            parts.append((grid[grid_indices], set_indices, np.diff(offsets), row_indices[order]))
        self._column_indices = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        self._values, self._set_indices, sizes, rows = map(np.concatenate, zip(*parts, strict=True))
        membership = CsrMatrix(np.ones(len(rows), np.int32), rows, lengths_to_offsets(sizes))
        self._membership = membership.to_scipy(len(row_sets))
        """1 where an entry has a row, shape (n_entries, n_rows)."""

    def count_entries(self, columns: list[ColumnSummary], row_mask: BoolArray) -> NumericEntries:
        """Return the entries of `columns`, weighted by their number of rows in `row_mask`."""
        weights = self._membership @ row_mask
        present = np.flatnonzero(weights > 0)
        return NumericEntries(
            columns=columns,
            column_indices=self._column_indices[present],
            values=self._values[present],
            class_indices=self._set_indices[present],
            weights=weights[present].astype(np.int64),
        )


def _choose_grid(values: FloatArray, max_values: int) -> FloatArray:
    """Return the distinct `values`, or `max_values` quantiles if there are more, with 0 and NaN.

    The result is ascending, with NaN last.
    """
    sorted_values = np.sort(values[~np.isnan(values)])
    grid = sorted_values[find_run_offsets(sorted_values)[:-1]]
    if len(grid) > max_values:
        grid = sorted_values[np.linspace(0, len(sorted_values) - 1, max_values).astype(int)]
    return np.sort(np.append(grid, [0, np.nan]))


def _read_rows(
    counts: ColumnCounts, dataset: Dataset
) -> tuple[CsrArray, "FloatArray | CsrArray", dict[int, IntArray]]:
    """Return the label indicator, numbers and category codes of the columns of `counts`.

    The numbers have shape (n_numeric_columns, n_rows). The codes are keyed by feature index.
    """
    binarize_labels = create_label_binarizer(counts.class_counts)
    numeric_indices = np.array(
        [column.index_in_type for column in counts.columns if column.base_type == "numeric"], int
    )
    categorical = {
        index: column
        for index, column in enumerate(counts.columns)
        if column.base_type == "categorical"
    }

    def read_batch(batch: Batch) -> tuple[CsrArray, "FloatArray | CsrArray", list[IntArray]]:
        """Return the label indicator of `batch`, its numbers, and each column's category codes."""
        cells = batch.get_categorical_columns()
        codes = [
            encode_category_cells(column, cells[column.index_in_type], batch)
            for column in categorical.values()
        ]
        return binarize_labels(batch), batch.take_numeric_features(numeric_indices), codes

    labels, numbers, codes = zip(*dataset.map_batches(read_batch), strict=True)
    is_dense = isinstance(numbers[0], np.ndarray)
    return (
        sparse.vstack(labels, "csr"),
        np.hstack(numbers) if is_dense else sparse.hstack(numbers, "csr"),
        dict(zip(categorical, map(np.concatenate, zip(*codes, strict=True)), strict=True)),
    )


def _index_label_sets(label_indicator: CsrArray) -> IntArray:
    """Return each row's index among the sorted label sets, by which a table is counted."""
    labels = LabelIndices(label_indicator.indices, label_indicator.indptr)
    label_sets, set_indices = factorize_label_sets(labels)
    counter = LabelSetCounter()
    set_ids = counter.add_label_sets(label_sets, set_indices)
    permutation = counter.finalize(np.arange(label_indicator.shape[1])).permutation
    return np.asarray(permutation[set_ids[set_indices]])


def _store_moments(
    columns: list[ColumnSummary],
    numbers: "FloatArray | CsrArray",
    row_sets: IntArray,
    set_sizes: IntArray,
) -> None:
    """Set the `moments`, `missing_count` and `df` of `columns` from `numbers`, (columns, rows)."""
    accumulator = MomentAccumulator()
    accumulator.merge_partial(compute_batch_moments(numbers, row_sets))
    moments = accumulator.finalize(len(columns), set_sizes, np.arange(len(set_sizes)))
    nonzero_counts = (numbers != 0).sum(axis=1)
    assign_moments(columns, range(len(columns)), moments, nonzero_counts, len(row_sets))


def _count_categories(column: ColumnSummary, codes: IntArray, row_sets: IntArray) -> ColumnSummary:
    """Return a copy of `column` that counts only the cells `codes`, and has only their categories.

    `row_sets` gives each cell's label set. The counts have no row for missing values yet.
    """
    is_valid = codes >= 0
    valid_count = int(is_valid.sum())
    shape = len(column.counts), row_sets.max() + 1
    counts = count_code_class_pairs(codes[is_valid], row_sets[is_valid], shape)
    is_present = counts.sum(axis=1) > 0
    # The last element maps MISSING_CODE to itself.
    new_codes = [*(is_present.cumsum() - 1).tolist(), MISSING_CODE]
    return replace(
        column,
        counts=counts[is_present] if valid_count else counts[:1],
        category_names=list(compress(column.category_names, is_present.tolist())),
        codes_by_raw_value={
            raw_value: new_codes[code] for raw_value, code in column.codes_by_raw_value.items()
        },
        missing_count=len(codes) - valid_count,
        df=valid_count,
        total=valid_count,
    )
