"""Validation of Arrow record batches, and their regrouping into blocks by decoded size."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import iter_slices
from featsel_cli.readers import blocks
from featsel_cli.readers.column_conversion import get_canonical_type, is_list_column

FIXED_CELL_BYTES = 8
"""The assumed size of a fixed-width cell, and of a variable-width cell's offset."""
_MIN_BLOCK_BYTES_PER_COLUMN = 1 << 10
_MAX_UNSPLIT_BLOCKS = 1.5
"""A batch that is larger than this many blocks is split."""
_INT32_PER_VIEW = 4
_VIEW_BYTES = 16


class _CachedDictionary(NamedTuple):
    """A validated dictionary. Retaining `original` keeps its buffer addresses from being reused."""

    original: arrow.Array
    canonical: arrow.Array


def compute_block_bytes(column_count: int) -> int:
    """Return the target size of a block. Each column has a fixed cost, so wide ones are larger."""
    return max(blocks.BLOCK_BYTES, column_count * _MIN_BLOCK_BYTES_PER_COLUMN)


def rebatch(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield the rows of `batches`, split or concatenated into batches of about one block each."""
    pending: list[pa.RecordBatch] = []
    pending_bytes = 0
    variable_width_indices = None
    for batch in batches:
        if variable_width_indices is None:
            variable_width_indices = [
                index
                for index, arrow_type in enumerate(batch.schema.types)
                if is_variable_width(arrow_type)
            ]
        block_bytes = compute_block_bytes(batch.num_columns)
        for batch_slice, slice_bytes in _split_batch(batch, variable_width_indices, block_bytes):
            if pending and pending_bytes + slice_bytes > block_bytes:
                yield from _concatenate_batches(pending)
                pending = []
                pending_bytes = 0
            pending.append(batch_slice)
            pending_bytes += slice_bytes
    yield from _concatenate_batches(pending)


def validate_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield `batches` with view types in dictionaries cast to large types, or raise if corrupt.

    Each batch gets Arrow's full validation. A dictionary that consecutive batches share is
    validated and cast only once.
    """
    dictionaries: dict[int, _CachedDictionary] = {}
    for batch in batches:
        if not any(map(pa.types.is_dictionary, batch.schema.types)):
            batch.validate(full=True)
            yield batch
            continue
        columns = batch.columns
        for index, column in enumerate(columns):
            if not pa.types.is_dictionary(column.type):
                column.validate(full=True)
                continue
            values = column.dictionary
            if index not in dictionaries or not _is_same_array(
                dictionaries[index].original, values
            ):
                values.validate(full=True)
                canonical = values.cast(get_canonical_type(values.type))
                dictionaries[index] = _CachedDictionary(values, canonical)
            columns[index] = pa.DictionaryArray.from_arrays(
                column.indices, dictionaries[index].canonical, ordered=column.type.ordered
            )
        yield pa.record_batch(columns, batch.schema.names)


def limit_rows(batches: Iterable[pa.RecordBatch], min_rows: int) -> Iterator[pa.RecordBatch]:
    """Yield whole `batches` until they have at least `min_rows` rows in total."""
    row_count = 0
    for batch in batches:
        yield batch
        row_count += batch.num_rows
        if row_count >= min_rows:
            return


def is_variable_width(arrow_type: pa.DataType) -> bool:
    """Return True for any Arrow type that is not primitive, such as a string, list or decimal."""
    return not pa.types.is_primitive(arrow_type)


def estimate_decoded_bytes(column: arrow.Array) -> int:
    """Estimate the size of the cells of `column` as plain values, without dictionaries or views.

    `column.nbytes` would count the whole of the buffers that a slice shares.
    """
    arrow_type = column.type
    offset_bytes = FIXED_CELL_BYTES * len(column)
    if pa.types.is_dictionary(arrow_type):
        if arrow_type.value_type in (pa.string(), pa.large_string()):
            lengths = pc.binary_length(column.dictionary).take(column.indices)
            return (pc.sum(lengths).as_py() or 0) + offset_bytes
        dictionary_bytes = estimate_decoded_bytes(column.dictionary)
        return dictionary_bytes * len(column) // max(len(column.dictionary), 1)
    if len(column) and (pa.types.is_string_view(arrow_type) or pa.types.is_binary_view(arrow_type)):
        # The first 32-bit word of a view is the length of its value.
        words = np.frombuffer(
            column.buffers()[1],
            np.int32,
            count=_INT32_PER_VIEW * len(column),
            offset=_VIEW_BYTES * column.offset,
        )
        return int(words[::_INT32_PER_VIEW].sum()) + offset_bytes
    if is_list_column(column):
        return estimate_decoded_bytes(column.flatten()) + offset_bytes
    if pa.types.is_struct(arrow_type):
        return sum(estimate_decoded_bytes(child) for child in column.flatten())
    return int(column.nbytes)


def _split_batch(
    batch: pa.RecordBatch, variable_width_indices: list[int], block_bytes: int
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Yield non-empty slices of `batch` of up to about `block_bytes`, with their decoded sizes."""
    fixed_width_count = batch.num_columns - len(variable_width_indices)
    batch_bytes = FIXED_CELL_BYTES * batch.num_rows * fixed_width_count
    for index in variable_width_indices:
        batch_bytes += estimate_decoded_bytes(batch.column(index))
    if batch_bytes > _MAX_UNSPLIT_BLOCKS * block_bytes and batch.num_rows > 1:
        for row_slice in iter_slices(batch.num_rows, batch.num_rows * block_bytes // batch_bytes):
            yield from _split_batch(batch[row_slice], variable_width_indices, block_bytes)
    elif batch.num_rows:
        yield batch, batch_bytes


def _concatenate_batches(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Return `batches` as a list of one batch, or unchanged if Arrow cannot concatenate them."""
    if len(batches) <= 1:
        return batches
    try:
        return [pa.concat_batches(batches)]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        # The union of the dictionaries may overflow their index type.
        return batches


def _is_same_array(left: arrow.Array, right: arrow.Array) -> bool:
    """Return True if `left` and `right` are the same slice of the same buffers."""
    return (
        left.offset == right.offset
        and len(left) == len(right)
        and _get_buffer_addresses(left) == _get_buffer_addresses(right)
    )


def _get_buffer_addresses(array: arrow.Array) -> list[int]:
    """Return the memory address of each non-empty buffer of `array`."""
    return [buffer.address for buffer in array.buffers() if buffer]
