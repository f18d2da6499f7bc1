"""The reader for Parquet."""

import weakref
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.readers.arrow_schema import LeafColumn
from featsel_cli.readers.column_conversion import is_list_column
from featsel_cli.readers.formats.arrow_batches import (
    FIXED_CELL_BYTES,
    compute_block_bytes,
    is_variable_width,
)
from featsel_cli.readers.formats.columnar import ColumnarReader
from featsel_cli.readers.stream import InputStream

_READ_BUFFER_BYTES = 1 << 16
_LARGE_DICTIONARY_BYTES = 1 << 18
_MAX_DICTIONARY_INDEX_BYTES = 2
"""About the most that a row's dictionary index takes. The rest of a chunk is the dictionary."""
_MAX_VARIABLE_WIDTH_BATCH_ROWS = 1024
"""The limit on the rows of a batch whose size is known only on average."""
_MAX_BATCH_BLOCKS = 4
"""The size of a batch, in blocks, if all its rows repeat a dictionary's longest value."""


class _SamplePass(NamedTuple):
    """A pass that sampling has started. `batches` replays the sample, and then continues."""

    leaves: Sequence[LeafColumn]
    batches: Iterator[pa.RecordBatch]


class ParquetReader(ColumnarReader):
    """Reads each row group in batches of bounded decoded size."""

    def __init__(self, stream: InputStream) -> None:
        """Open `stream` as a seekable file, spooling it if necessary, and read its footer."""
        self.name = stream.name
        self.input = stream.input
        self._sample_pass: _SamplePass | None = None
        self._file = stream.open_seekable()
        weakref.finalize(self, self._file.close)
        with self.wrap_read_errors():
            self._parquet_file = self._open_parquet_file()
            self.schema = self._parquet_file.schema_arrow

    def read_batches(
        self, leaves: Sequence[LeafColumn], sample_row_count: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Return an iterator of the record batches of the columns `leaves`, from the first row on.

        With `sample_row_count`, a pass over several columns is retained, and the next full pass
        over the same `leaves` replays and continues it, as dictionaries decode slowly.
        """
        if sample_row_count is None:
            sample_pass = self._sample_pass
            self._sample_pass = None
            if sample_pass is not None and sample_pass.leaves == leaves:
                return sample_pass.batches
            return self._iter_batches(leaves)
        batches = self._iter_batches(leaves)
        sampled_batches: list[pa.RecordBatch] = []
        if len(leaves) > 1:
            self._sample_pass = _SamplePass(leaves, chain(iter(sampled_batches), batches))
        return _tee_batches(batches, sampled_batches)

    def _iter_batches(self, leaves: Sequence[LeafColumn]) -> Iterator[pa.RecordBatch]:
        """Yield record batches of the columns `leaves`, from every row group in order.

        Columns with large dictionaries are decoded to plain values, and come last in each batch.
        """
        variable_width_indices = self._find_chunk_indices(
            {leaf.path[0] for leaf in leaves if is_variable_width(leaf.type)}
        )
        regular_names = _list_unique_names(
            [leaf for leaf in leaves if leaf.path[0] not in self._large_dictionary_names]
        )
        decoded_names = _list_unique_names(
            [leaf for leaf in leaves if leaf.path[0] in self._large_dictionary_names]
        )
        for group_index in range(self._parquet_file.metadata.num_row_groups):
            batch_rows = self._compute_batch_rows(group_index, len(leaves), variable_width_indices)
            batches = self._parquet_file.iter_batches(
                batch_rows, [group_index], regular_names, use_threads=False
            )
            if decoded_names:
                decoded_batches = self._file_without_dictionaries.iter_batches(
                    batch_rows, [group_index], decoded_names, use_threads=False
                )
                batches = map(_concatenate_columns, batches, decoded_batches)
            yield from batches

    def _compute_batch_rows(
        self, group_index: int, column_count: int, variable_width_indices: list[int]
    ) -> int:
        """Return how many rows of row group `group_index` to read at once, for about one block."""
        block_bytes = compute_block_bytes(column_count)
        batch_rows = block_bytes // (FIXED_CELL_BYTES * max(column_count, 1))
        if not variable_width_indices:
            return batch_rows
        group = self._parquet_file.metadata.row_group(group_index)
        encoded_bytes = sum(
            group.column(index).total_uncompressed_size for index in variable_width_indices
        )
        rows_per_block: int = block_bytes * group.num_rows // max(encoded_bytes, 1)
        batch_rows = max(1, min(batch_rows, _MAX_VARIABLE_WIDTH_BATCH_ROWS, rows_per_block))
        max_batch_bytes = _MAX_BATCH_BLOCKS * block_bytes
        max_row_bytes = self._estimate_max_row_bytes(
            group_index, variable_width_indices, min_chunk_bytes=max_batch_bytes // batch_rows
        )
        return max(1, min(batch_rows, max_batch_bytes // max(max_row_bytes, 1)))

    def _estimate_max_row_bytes(
        self, group_index: int, chunk_indices: list[int], min_chunk_bytes: int
    ) -> int:
        """Return the decoded size of a row that has the longest value of each dictionary.

        Metadata gives only encoded sizes, in which a repeated value counts once. This reads one row
        of the row group's column chunks at `chunk_indices` that are larger than `min_chunk_bytes`.
        """
        metadata = self._parquet_file.metadata
        group = metadata.row_group(group_index)
        column_paths = self._parquet_file.reader.column_paths
        names = set()
        dictionary_paths = []
        for index in chunk_indices:
            chunk = group.column(index)
            if chunk.total_uncompressed_size <= min_chunk_bytes:
                continue
            # Prefix encoding compresses repeats too, but has no dictionary, so one row is measured.
            if "DELTA_BYTE_ARRAY" in chunk.encodings:
                names.add(column_paths[index][0])
            elif {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}.intersection(chunk.encodings):
                names.add(column_paths[index][0])
                dictionary_paths.append(chunk.path_in_schema)
        if not names:
            return 0
        parquet_file = self._open_parquet_file(metadata, dictionary_paths)
        rows = parquet_file.iter_batches(1, [group_index], sorted(names), use_threads=False)
        first_row = next(rows, None)
        return sum(map(_estimate_max_cell_bytes, first_row.columns)) if first_row else 0

    def _find_chunk_indices(self, names: Collection[str]) -> list[int]:
        """Return the indices in a row group of the chunks of the top-level columns `names`."""
        if not names:
            return []
        column_paths = self._parquet_file.reader.column_paths
        return [index for index, path in enumerate(column_paths) if path[0] in names]

    @cached_property
    def _large_dictionary_names(self) -> set[str]:
        """The top-level columns of dictionary type whose dictionary is large in any row group."""
        metadata = self._parquet_file.metadata
        column_paths = self._parquet_file.reader.column_paths
        names = {leaf.path[0] for leaf in self.leaf_columns if pa.types.is_dictionary(leaf.type)}
        return {
            column_paths[chunk_index][0]
            for chunk_index in self._find_chunk_indices(names)
            for group_index in range(metadata.num_row_groups)
            if _has_large_dictionary(metadata.row_group(group_index).column(chunk_index))
        }

    @cached_property
    def _file_without_dictionaries(self) -> pq.ParquetFile:
        """The file without its stored Arrow schema, so that dictionaries decode to plain values.

        With that schema, Arrow copies a whole dictionary into each batch.
        """
        sink = pa.BufferOutputStream()
        self._parquet_file.metadata.write_metadata_file(sink)
        footer = sink.getvalue().to_pybytes().replace(b"ARROW:schema", b"ARROW:hidden")
        return self._open_parquet_file(pq.read_metadata(pa.BufferReader(footer)))

    def _open_parquet_file(
        self, metadata: "pq.FileMetaData | None" = None, dictionary_paths: list[str] | None = None
    ) -> pq.ParquetFile:
        """Return a new `ParquetFile` of the input, with `metadata` as its footer if given.

        The columns at `dictionary_paths` are read as dictionary arrays.
        """
        return pq.ParquetFile(
            self._file,
            metadata=metadata,
            read_dictionary=dictionary_paths,
            buffer_size=_READ_BUFFER_BYTES,
            pre_buffer=False,
        )


def _list_unique_names(leaves: Sequence[LeafColumn]) -> list[str]:
    """Return the distinct dotted names of `leaves`, in order of first occurrence."""
    return list(dict.fromkeys(leaf.name for leaf in leaves))


def _has_large_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    """Return True if the estimated dictionary size of `chunk` exceeds `_LARGE_DICTIONARY_BYTES`."""
    index_bytes = _MAX_DICTIONARY_INDEX_BYTES * chunk.num_values
    return bool(chunk.total_uncompressed_size - index_bytes > _LARGE_DICTIONARY_BYTES)


def _estimate_max_cell_bytes(column: arrow.Array) -> int:
    """Return the size of a cell of `column` with the longest value of each dictionary in it."""
    if pa.types.is_dictionary(column.type):
        return pc.max(pc.binary_length(column.dictionary)).as_py() or 0
    if is_list_column(column):
        return max(len(column.values), 1) * _estimate_max_cell_bytes(column.values)
    if pa.types.is_struct(column.type):
        return sum(map(_estimate_max_cell_bytes, column.flatten()))
    return int(column.nbytes) // max(len(column), 1)


def _tee_batches(
    batches: Iterator[pa.RecordBatch], recorded: list[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Yield `batches`, and append each one to `recorded`."""
    for batch in batches:
        recorded.append(batch)
        yield batch


def _concatenate_columns(left: pa.RecordBatch, right: pa.RecordBatch) -> pa.RecordBatch:
    """Return a record batch of the columns of `left`, followed by those of `right`."""
    return pa.record_batch(left.columns + right.columns, left.schema.names + right.schema.names)
