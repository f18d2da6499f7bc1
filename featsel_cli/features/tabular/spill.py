"""Temporary files that transpose a table: it is written by batch, and read back by column."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import groupby
from threading import Lock

import numpy as np
from numpy.typing import DTypeLike

from featsel_cli.core import arrow
from featsel_cli.core.arrays import (
    AnyArray,
    CsrArray,
    FloatArray,
    IntArray,
    concatenate_ranges,
    group_indices_by_key,
    iter_slices,
    lengths_to_offsets,
    offsets_to_row_indices,
    stable_argsort,
)
from featsel_cli.core.temporary_files import wrap_temporary_file_errors
from featsel_cli.features.tabular.column_counts import ColumnSummary, NumericEntries

_SPARSE_ENTRY_DTYPE = np.dtype([("column", np.int32), ("row", np.uint32), ("value", np.float64)])
_SPARSE_COLUMNS_PER_PARTITION = 256
_ENTRIES_PER_CHUNK = 1 << 16


class SpillFile:
    """A temporary file of partitioned batches, from which threads can read whole partitions.

    The file has no name, so nothing is left behind however the process ends.
    """

    @wrap_temporary_file_errors()
    def __init__(self, dtype: DTypeLike) -> None:
        """Open an anonymous temporary file for values of `dtype`."""
        self._dtype = np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._byte_offsets_by_batch: list[IntArray] = []
        self._lock = Lock()

    @wrap_temporary_file_errors()
    def append_batch(self, values: AnyArray, offsets: IntArray) -> None:
        """Append a batch whose partition i is `values[offsets[i] : offsets[i + 1]]`."""
        self._byte_offsets_by_batch.append(self._file.tell() + offsets * self._dtype.itemsize)
        self._file.write(np.ascontiguousarray(values, self._dtype).view(np.uint8).data)

    @wrap_temporary_file_errors()
    def read_partition(self, index: int) -> AnyArray:
        """Return partition `index` of all the batches that have it, concatenated."""
        byte_ranges = [
            offsets[index : index + 2]
            for offsets in self._byte_offsets_by_batch
            if index + 1 < len(offsets)
        ]
        buffer = np.empty(sum(stop - start for start, stop in byte_ranges), np.uint8)
        remaining = buffer.data
        with self._lock:
            for start, stop in byte_ranges:
                self._file.seek(start)
                byte_count = self._file.readinto(remaining[: stop - start])
                remaining = remaining[byte_count:]
        return np.frombuffer(buffer, self._dtype)

    @wrap_temporary_file_errors()
    def close(self) -> None:
        self._file.close()


class ColumnSpillStore:
    """Stores a table's cells on disk, batch by batch, and reads them back by column."""

    def __init__(self, is_sparse: bool) -> None:
        """Open the temporary files. With `is_sparse`, numbers arrive as CSR matrices."""
        self._is_sparse = is_sparse
        self._class_ids_by_batch: list[IntArray] = []
        self._weights_by_batch: list[IntArray] = []
        self._row_count = 0
        self._exit_stack = ExitStack()
        self._numeric_file = self._open_file(_SPARSE_ENTRY_DTYPE if is_sparse else np.float64)
        self._string_data_file = self._open_file(np.uint8)
        self._string_length_file = self._open_file(np.int32)

    def append_batch(
        self,
        class_ids: IntArray,
        weights: IntArray | None,
        numeric_values: "FloatArray | CsrArray",
        categorical_columns: list[arrow.StringArray],
    ) -> None:
        """Write a batch's cells to the temporary files, and keep its classes and weights in memory.

        `numeric_values` has shape (columns, rows).
        """
        row_count = len(class_ids)
        self._class_ids_by_batch.append(class_ids.astype(np.int32))
        if weights is not None:
            self._weights_by_batch.append(weights)
        if self._is_sparse:
            self._append_sparse_values(numeric_values)
        else:
            column_offsets = np.arange(len(numeric_values) + 1) * row_count
            self._numeric_file.append_batch(numeric_values.ravel(), column_offsets)
        self._row_count += row_count
        if categorical_columns:
            buffers = [arrow.get_string_buffers(column) for column in categorical_columns]
            string_data, string_offsets = zip(*buffers, strict=True)
            byte_counts = np.array([len(data) for data in string_data])
            self._string_data_file.append_batch(
                np.concatenate(string_data), lengths_to_offsets(byte_counts)
            )
            self._string_length_file.append_batch(
                np.diff(string_offsets).ravel(), np.arange(len(buffers) + 1) * row_count
            )

    def build_class_indices(self, class_permutation: IntArray) -> IntArray:
        """Return each row's class index, given each class id's index in `class_permutation`."""
        # The narrowest type keeps the result in the CPU cache while a column is sorted.
        narrow_permutation = class_permutation.astype(np.min_scalar_type(-len(class_permutation)))
        class_ids = np.concatenate([np.zeros(0, int), *self._class_ids_by_batch])
        return narrow_permutation.take(class_ids)

    def build_weights(self) -> IntArray | None:
        """Return each row's weight, or None if the rows are not weighted."""
        return np.concatenate(self._weights_by_batch) if self._weights_by_batch else None

    def read_categorical_column(self, column: ColumnSummary) -> arrow.StringArray:
        """Return all the cells of the categorical `column`."""
        lengths = self._string_length_file.read_partition(column.index_in_type)
        data = self._string_data_file.read_partition(column.index_in_type)
        return arrow.from_string_buffers(data, lengths_to_offsets(lengths))

    def iter_numeric_entries(
        self, columns: list[ColumnSummary], class_indices: IntArray, class_count: int
    ) -> Iterator[NumericEntries]:
        """Yield the entries of the numeric `columns`, with short columns grouped into chunks.

        `class_indices` is the result of `build_class_indices`, for `class_count` classes.
        """
        weights = self.build_weights()
        if not self._is_sparse:
            yield from self._iter_dense_entries(columns, class_indices, weights)
            return
        for partition, partition_columns in groupby(
            columns, lambda column: column.index_in_type // _SPARSE_COLUMNS_PER_PARTITION
        ):
            yield from self._iter_sparse_entries(
                partition, list(partition_columns), class_indices, weights, class_count
            )

    def close(self) -> None:
        self._exit_stack.close()

    def _open_file(self, dtype: DTypeLike) -> SpillFile:
        """Return a new `SpillFile` of `dtype`, which `close` will close."""
        return self._exit_stack.enter_context(closing(SpillFile(dtype)))

    def _append_sparse_values(self, matrix: CsrArray) -> None:
        """Append a (column, row, value) record for each entry of `matrix`, (columns, rows)."""
        row_indices = matrix.indices.astype(np.int64) + self._row_count
        fields = (offsets_to_row_indices(matrix.indptr), row_indices, matrix.data)
        partition_offsets = np.append(matrix.indptr[::_SPARSE_COLUMNS_PER_PARTITION], matrix.nnz)
        self._numeric_file.append_batch(
            np.rec.fromarrays(fields, dtype=_SPARSE_ENTRY_DTYPE), partition_offsets.astype(np.int64)
        )

    def _iter_dense_entries(
        self, columns: list[ColumnSummary], class_indices: IntArray, weights: IntArray | None
    ) -> Iterator[NumericEntries]:
        """Yield an entry for every row of `columns`, in chunks of whole columns."""
        row_count = len(class_indices)
        for span in iter_slices(len(columns), _ENTRIES_PER_CHUNK // max(row_count, 1)):
            chunk = columns[span]
            yield NumericEntries(
                columns=chunk,
                column_indices=np.repeat(np.arange(len(chunk)), row_count),
                values=np.concatenate(
                    [self._numeric_file.read_partition(column.index_in_type) for column in chunk]
                ),
                class_indices=np.tile(class_indices, len(chunk)),
                weights=None if weights is None else np.tile(weights, len(chunk)),
            )

    def _iter_sparse_entries(
        self,
        partition: int,
        columns: list[ColumnSummary],
        class_indices: IntArray,
        weights: IntArray | None,
        class_count: int,
    ) -> Iterator[NumericEntries]:
        """Yield the stored entries of `columns`, all in `partition`, in chunks of whole columns."""
        entries = self._numeric_file.read_partition(partition)
        entries = entries.take(stable_argsort(entries["column"]))
        column_ids = np.array([column.index_in_type for column in columns])
        starts, stops = np.searchsorted(entries["column"], [column_ids, column_ids + 1])
        sizes = stops - starts
        # Binning adds an entry for the implicit zeros of each class.
        chunk_ids = lengths_to_offsets(sizes + class_count)[:-1] // _ENTRIES_PER_CHUNK
        for chunk in group_indices_by_key(chunk_ids):
            chunk_entries = entries.take(concatenate_ranges(starts[chunk], sizes[chunk]))
            yield NumericEntries(
                columns=[columns[index] for index in chunk],
                column_indices=np.repeat(np.arange(len(chunk)), sizes[chunk]),
                values=chunk_entries["value"],
                class_indices=class_indices[chunk_entries["row"]],
                weights=None if weights is None else weights[chunk_entries["row"]],
            )
