"""Columns of cells, as views into a raw block or as Arrow arrays, and their conversion to text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import ByteArray, IntArray, lengths_to_offsets
from featsel_cli.errors import DataError
from featsel_cli.kernels.field_splitting_kernels import copy_cells
from featsel_cli.readers.durations import format_durations

_NumpyIndex = int | slice | IntArray


@dataclass(frozen=True, eq=False)
class StringViewColumns(Mapping[int, arrow.Array]):
    """String columns by index, each copied out of `data` on first access.

    `starts` and `ends` are the cells' byte offsets in `data`, with shape (n_rows, n_columns).
    """

    data: ByteArray
    starts: IntArray
    ends: IntArray
    quote_byte: int = -1
    """The quote character, which is doubled inside a quoted cell, or -1 if there is none."""
    _column_cache: dict[int, arrow.StringArray] = field(default_factory=dict)

    @classmethod
    def from_arrays(cls, columns: Sequence[arrow.StringArray]) -> Self:
        """Return views into a concatenation of `columns`, which have equal lengths."""
        data, offsets = arrow.get_string_buffers(pa.concat_arrays(columns))
        starts = offsets[:-1].reshape(len(columns), -1).T.copy()
        ends = offsets[1:].reshape(len(columns), -1).T.copy()
        return cls(data, starts, ends)

    def __len__(self) -> int:
        """Return the number of columns."""
        return int(self.starts.shape[1])

    def __iter__(self) -> Iterator[int]:
        """Iterate over the column indices."""
        return iter(range(len(self)))

    def __getitem__(self, column_index: int) -> arrow.StringArray:
        """Return the column at `column_index`, copied once and cached, or raise KeyError."""
        if column_index not in self._column_cache:
            if not 0 <= column_index < len(self):
                raise KeyError(column_index)
            self._column_cache[column_index] = self.copy_strings(slice(None), column_index)
        return self._column_cache[column_index]

    def copy_strings(
        self, row_indices: _NumpyIndex, column_indices: _NumpyIndex
    ) -> arrow.StringArray:
        """Return the cells at the NumPy index `[row_indices, column_indices]`, row by row."""
        starts = self.starts[row_indices, column_indices].ravel()
        ends = self.ends[row_indices, column_indices].ravel()
        copied_data = np.empty(int(ends.sum() - starts.sum()), np.uint8)
        offsets = np.empty(len(starts) + 1, np.int64)
        copy_cells(self.data, self.quote_byte, starts, ends, copied_data, offsets)
        return arrow.from_string_buffers(copied_data, offsets)

    def take(self, row_indices: IntArray) -> Self:
        """Return views of the rows at `row_indices`, which share `data`."""
        return type(self)(
            data=self.data,
            starts=self.starts[row_indices],
            ends=self.ends[row_indices],
            quote_byte=self.quote_byte,
        )


def build_string_column(
    cells: Sequence[object],
    format_value: Callable[[object], str],
    list_types: tuple[type[Iterable[object]], ...],
) -> arrow.Array:
    """Return `cells` as Arrow strings, each converted by `format_value`.

    If any cell is an instance of `list_types`, every cell becomes a list of strings.
    """
    cell_types = set(map(type, cells))
    if not any(issubclass(cell_type, list_types) for cell_type in cell_types):
        return arrow.from_strings(list(map(format_value, cells)))
    item_lists = (cell if isinstance(cell, list_types) else [cell] for cell in cells)
    return arrow.from_string_lists([list(map(format_value, items)) for items in item_lists])


def compute_byte_lengths(cells: arrow.StringArray) -> IntArray:
    """Return the number of UTF-8 bytes in each of `cells`."""
    _, offsets = arrow.get_string_buffers(cells)
    return np.diff(offsets)


def is_list_column(column: arrow.Array) -> bool:
    """Return True if `column` has the Arrow type list, large list or fixed-size list."""
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_canonical_type(column: arrow.Array) -> arrow.Array:
    """Return `column` without view, run-end or extension types, which few Arrow kernels accept."""
    arrow_type = column.type
    if isinstance(arrow_type, pa.UuidType):
        texts = arrow.from_strings([str(cell) for cell in column.to_pylist()])
        return pc.if_else(column.is_valid(), texts, pa.nulls(len(column), texts.type))
    if isinstance(arrow_type, pa.BaseExtensionType):
        return to_canonical_type(column.storage)
    if pa.types.is_run_end_encoded(arrow_type):
        return to_canonical_type(pc.run_end_decode(column))
    if pa.types.is_dictionary(arrow_type) and pa.types.is_nested(arrow_type.value_type):
        return to_canonical_type(column.dictionary_decode())
    if isinstance(arrow_type, pa.ListViewType | pa.LargeListViewType):
        return replace_list_items(column, to_canonical_type(column.flatten()))
    canonical_type = get_canonical_type(arrow_type)
    return column if canonical_type == arrow_type else column.cast(canonical_type)


def get_canonical_type(arrow_type: pa.DataType) -> pa.DataType:
    """Return `arrow_type` with string and binary views, at any depth, replaced by large types."""
    if pa.types.is_string_view(arrow_type):
        return pa.large_string()
    if pa.types.is_binary_view(arrow_type):
        return pa.large_binary()
    if pa.types.is_struct(arrow_type):
        return pa.struct([child.with_type(get_canonical_type(child.type)) for child in arrow_type])
    if pa.types.is_dictionary(arrow_type):
        value_type = get_canonical_type(arrow_type.value_type)
        return pa.dictionary(arrow_type.index_type, value_type, arrow_type.ordered)
    if (
        pa.types.is_list(arrow_type)
        or pa.types.is_large_list(arrow_type)
        or pa.types.is_fixed_size_list(arrow_type)
    ):
        value_type = get_canonical_type(arrow_type.value_type)
        return arrow_type if value_type == arrow_type.value_type else pa.large_list(value_type)
    return arrow_type


def cast_to_strings(column: arrow.Array, separator: str = " ") -> arrow.StringArray:
    """Return `column` as strings. A null becomes "", and `separator` joins nested values.

    Raise DataError if the values have no text form, such as bytes that are not UTF-8.
    """
    if column.type != pa.large_string():
        column = _cast_to_nullable_strings(to_canonical_type(column), separator)
    return pc.coalesce(column, arrow.create_string_scalar("")) if column.null_count else column


def flatten_list_column(column: arrow.Array) -> tuple[arrow.StringArray, IntArray]:
    """Return the items of all lists in `column` as strings, and the offsets of the lists."""
    return cast_to_strings(column.flatten()), compute_list_offsets(column)


def compute_list_offsets(column: arrow.Array) -> IntArray:
    """Return the `len(column) + 1` offsets of the lists in `column.flatten()`."""
    lengths = arrow.to_numpy(pc.list_value_length(column).cast(pa.float64()), np.float64)
    return lengths_to_offsets(np.nan_to_num(lengths).astype(np.int64))


def replace_list_items(column: arrow.Array, items: arrow.Array) -> arrow.Array:
    """Return lists of `items` that have the lengths and nulls of the lists in `column`."""
    offsets = arrow.from_numpy(compute_list_offsets(column))
    return pa.LargeListArray.from_arrays(offsets, items, mask=column.is_null())


def cast_map_to_list(column: arrow.Array) -> arrow.Array:
    """Return a map column as lists of (key, item) structs, and any other column unchanged."""
    if not pa.types.is_map(column.type):
        return column
    return column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))


def _cast_to_nullable_strings(column: arrow.Array, separator: str) -> arrow.Array:
    """Return `column` as `large_string`, which may have nulls. `separator` joins nested values.

    `column` must come from `to_canonical_type`. Raise DataError if its values have no text form.
    """
    column = cast_map_to_list(column)
    if is_list_column(column):
        return _join_list_items(column, separator)
    if pa.types.is_struct(column.type):
        return _join_struct_fields(column, separator)
    if pa.types.is_dictionary(column.type):
        return cast_to_strings(column.dictionary_decode(), separator)
    if pa.types.is_duration(column.type):
        return format_durations(column)
    if pa.types.is_floating(column.type):
        is_nan = arrow.from_numpy(np.isnan(arrow.to_numpy(column, np.float64)))
        return pc.if_else(is_nan, arrow.create_string_scalar(""), column.cast(pa.large_string()))
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise DataError(
            f"a column of type {column.type} cannot be read as text ({error}); do not use it as a "
            "label, text or feature, and filter to Parquet, which preserves binary values"
        ) from None


def _join_list_items(column: arrow.Array, separator: str) -> arrow.StringArray:
    """Return the non-null items of each list in `column`, joined by `separator`."""
    items = column.flatten()
    preceding_valid_counts = lengths_to_offsets(arrow.to_numpy(items.is_valid(), bool))
    offsets = preceding_valid_counts[compute_list_offsets(column)]
    return arrow.join_segments(cast_to_strings(items.drop_null(), separator), offsets, separator)


def _join_struct_fields(column: arrow.Array, separator: str) -> arrow.Array:
    """Return the fields of each struct in `column`, joined by `separator`. A null stays null."""
    nulls = pa.nulls(len(column), pa.large_string())
    field_texts = [cast_to_strings(child, separator) for child in column.flatten()] or [nulls]
    joined = pc.binary_join_element_wise(*field_texts, arrow.create_string_scalar(separator))
    return pc.if_else(column.is_valid(), joined, nulls)
