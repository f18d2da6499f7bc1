"""Base classes for the inputs that are Arrow record batches: Parquet, IPC and in-memory data."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, overload

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.schema import Dialect
from featsel_cli.errors import DataError, format_list
from featsel_cli.readers.arrow_schema import LeafColumn, flatten_schema, has_non_text_type
from featsel_cli.readers.base import (
    MIN_SAMPLE_ROW_COUNT,
    ColumnProjection,
    FormatReader,
    ParsedBlock,
    check_column_limit,
    compute_sample_row_count,
    format_sample_cells,
)
from featsel_cli.readers.column_conversion import (
    cast_to_strings,
    compute_list_offsets,
    is_list_column,
    replace_list_items,
    to_canonical_type,
)
from featsel_cli.readers.formats.arrow_batches import limit_rows, rebatch, validate_batches
from featsel_cli.readers.inputs import translate_read_errors


class NumberedBatch(NamedTuple):
    """A record batch, and the 1-based number of its first row in the input."""

    first_row_number: int
    batch: pa.RecordBatch


class ArrowBatchReader(FormatReader[NumberedBatch]):
    """A reader whose blocks are record batches of the projected columns."""

    @classmethod
    def parse_block(
        cls, block: NumberedBatch, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the record batch in `block` as columns keyed by the indices in `projection`.

        Hugging Face `ClassLabel` codes become names. Raise `DataError` for a code out of range.
        """
        first_row_number, batch = block

        def format_row_location(row_index: int) -> str:
            """Return the source name and row number of row `row_index`, for an error message."""
            return dialect.format_location(first_row_number + row_index)

        columns = {
            index: _decode_class_labels(
                to_canonical_type(column), dialect.fields[index].categories, format_row_location
            )
            for index, column in zip(projection.column_indices, batch.columns, strict=True)
        }
        return ParsedBlock(batch.num_rows, columns, format_row_location)


class ColumnarReader(ArrowBatchReader):
    """A reader of data that has an Arrow schema. It reads only the projected columns."""

    schema: pa.Schema

    @abstractmethod
    def read_batches(
        self, leaves: Sequence[LeafColumn], sample_row_count: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Return batches from the first row on, which have at least the columns `leaves`.

        `sample_row_count` is set if the caller needs only that many rows.
        """

    def get_arrow_schema(self) -> pa.Schema:
        return self.schema

    def wrap_read_errors(self) -> AbstractContextManager[object]:
        """Return a context that converts I/O and decoding errors into a `DataError`."""
        return translate_read_errors(self.name)

    @cached_property
    def leaf_columns(self) -> list[LeafColumn]:
        """The columns of `schema`, with structs flattened. Their indices are the field indices."""
        with self.wrap_read_errors():
            return flatten_schema(self.schema)

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with a field for each leaf column of the Arrow schema.

        A binary column, such as images, is typed as an index so that it is unused by default, and
        is listed in `summary_notes`. Raise `DataError` if there are too many columns.
        """
        check_column_limit(self.name, len(self.leaf_columns))
        fields = []
        binary_names = []
        for leaf in self.leaf_columns:
            if self._is_binary_column(leaf):
                binary_names.append(leaf.name)
                fields.append(leaf._replace(is_index=True).field)
            else:
                fields.append(leaf.field)
        if binary_names:
            self.summary_notes = [f"binary columns ignored: {format_list(binary_names)}"]
        return replace(dialect, fields=tuple(fields), location_unit="row")

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return the first cells of each column as strings, which are empty for a binary column.

        Nested columns may be large, so they are read only when their cells are accessed.
        """
        leaves = self.leaf_columns
        row_count = compute_sample_row_count(len(leaves))
        scalar_indices = [index for index, leaf in enumerate(leaves) if _has_scalar_type(leaf)]
        heads = self._read_first_rows([leaves[index] for index in scalar_indices], row_count)
        scalar_columns = dict(zip(scalar_indices, heads, strict=True))

        def format_row_location(row_index: int) -> str:
            """Return the source name and row number of row `row_index`, for an error message."""
            return dialect.format_location(row_index + 1)

        def read_cells(index: int) -> list[str]:
            """Return the sampled cells of column `index` as strings, or [] for a binary column."""
            leaf = leaves[index]
            if dialect.fields[index].type == "index" and has_non_text_type(leaf.type):
                return []
            if index in scalar_columns:
                column = scalar_columns[index]
            else:
                [column] = self._read_first_rows([leaf], row_count)
            column = to_canonical_type(column)
            column = _decode_class_labels(column, leaf.class_names, format_row_location)
            return format_sample_cells(column)

        return [_LazyCells(partial(read_cells, index)) for index in range(len(leaves))]

    def create_empty_block(self, dialect: Dialect) -> ParsedBlock:
        """Return a block that has no rows, and whose columns have the types of the Arrow schema."""
        columns = [pa.nulls(0, leaf.type) for leaf in self.leaf_columns]
        block = NumberedBatch(1, pa.record_batch(columns, dialect.column_names))
        return self.parse_block(block, dialect, ColumnProjection(tuple(range(len(columns)))))

    def iter_blocks(
        self, dialect: Dialect, projection: ColumnProjection
    ) -> Iterator[NumberedBatch]:
        """Yield validated record batches of the columns in `projection`, of about one block each.

        Each is paired with the 1-based number of its first row.
        """
        leaves = [self.leaf_columns[index] for index in projection.column_indices]
        row_number = 1
        with self.wrap_read_errors():
            batches = _select_leaf_columns(self.read_batches(leaves), leaves)
            for batch in rebatch(validate_batches(batches)):
                yield NumberedBatch(row_number, batch)
                row_number += batch.num_rows

    def _read_first_rows(self, leaves: Sequence[LeafColumn], row_count: int) -> list[arrow.Array]:
        """Return the first `row_count` rows of each of `leaves`, but at most one block."""
        if not leaves:
            return []
        with self.wrap_read_errors():
            batches = _select_leaf_columns(self.read_batches(leaves, row_count), leaves)
            first_batch = next(rebatch(validate_batches(limit_rows(batches, row_count))), None)
        if first_batch is None:
            return [pa.nulls(0, leaf.type) for leaf in leaves]
        return list(first_batch[:row_count].columns)

    def _is_binary_column(self, leaf: LeafColumn) -> bool:
        """Return True if `leaf` holds bytes that are not text.

        Some writers store text as bytes, but only in a top-level column that is not nested.
        """
        if not has_non_text_type(leaf.type):
            return False
        if len(leaf.path) > 1 or pa.types.is_nested(leaf.type):
            return True
        [column] = self._read_first_rows([leaf], MIN_SAMPLE_ROW_COUNT)
        column = to_canonical_type(column)
        try:
            cast_to_strings(column)
        except DataError:
            return True
        return False


class _LazyCells(Sequence[str]):
    """A sequence that calls `read_cells` on first access."""

    def __init__(self, read_cells: Callable[[], list[str]]) -> None:
        self._read_cells = read_cells

    @cached_property
    def _cells(self) -> list[str]:
        """The result of `read_cells`, which is called on first access and may read the input."""
        return self._read_cells()

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._cells[index]


def _has_scalar_type(leaf: LeafColumn) -> bool:
    """Return True if `leaf` is neither nested nor binary."""
    return not (pa.types.is_nested(leaf.type) or has_non_text_type(leaf.type))


def _select_leaf_columns(
    batches: Iterable[pa.RecordBatch], leaves: Sequence[LeafColumn]
) -> Iterator[pa.RecordBatch]:
    """Yield `batches` with exactly the columns `leaves`, in order, extracted from their structs."""
    top_level_indices: list[int] | None = None
    struct_paths = {index: leaf.path[1:] for index, leaf in enumerate(leaves) if len(leaf.path) > 1}
    for batch in batches:
        if top_level_indices is None:
            schema = batch.schema
            top_level_indices = [
                sorted(schema.get_all_field_indices(leaf.path[0]))[leaf.duplicate_index]
                for leaf in leaves
            ]
        batch = batch.select(top_level_indices)
        if struct_paths:
            columns = batch.columns
            for index, struct_path in struct_paths.items():
                for field_name in struct_path:
                    columns[index] = pc.struct_field(columns[index], [field_name])
            batch = pa.record_batch(columns, batch.schema.names)
        yield batch


def _decode_class_labels(
    column: arrow.Array, class_names: tuple[str, ...], format_row_location: Callable[[int], str]
) -> arrow.Array:
    """Return `column` with its Hugging Face `ClassLabel` codes replaced by `class_names`, if any.

    A negative code means no label, and becomes "". Raise `DataError` for a code out of range.
    """
    if not class_names:
        return column
    if is_list_column(column):
        offsets = compute_list_offsets(column)

        def format_item_location(item_index: int) -> str:
            """Return the location of the row that contains the flattened list item `item_index`."""
            return format_row_location(int(offsets.searchsorted(item_index, "right")) - 1)

        items = _decode_class_labels(column.flatten(), class_names, format_item_location)
        return replace_list_items(column, items)
    codes = arrow.to_numpy(column.cast(pa.float64(), safe=False), np.float64)
    is_out_of_range = codes >= len(class_names)
    if is_out_of_range.any():
        row_index = int(is_out_of_range.argmax())
        raise DataError(
            f"{format_row_location(row_index)}: class code {codes[row_index]:.0f} is out of range "
            f"for the file's ClassLabel ({format_list(class_names)}); cast the column to the "
            "correct ClassLabel, and save the file again"
        )
    name_indices = arrow.from_nullable_floats(np.maximum(codes, -1) + 1).cast(pa.int64())
    return arrow.from_strings(["", *class_names]).take(name_indices)
