"""Arrow type aliases, string operations, and conversions to and from NumPy and Python.

The conversions use raw buffers, because pyarrow's own converters import pandas.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import AnyArray, BoolArray, ByteArray, IntArray, lengths_to_offsets

Array: TypeAlias = pa.Array
StringArray: TypeAlias = pa.Array
"""An array of type `large_string` that has no nulls."""
RecordBatch: TypeAlias = pa.RecordBatch

_OFFSET_BYTES = 8
_SORT_PREFIX_BYTES = 8


def from_string_buffers(data: ByteArray | bytes, offsets: IntArray) -> StringArray:
    """Return the strings `data[offsets[i] : offsets[i + 1]]`, without copying or validation."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def extract_substrings(
    data: ByteArray, starts: IntArray, ends: IntArray, indices: IntArray | None = None
) -> StringArray:
    """Return the strings `data[starts[i] : ends[i]]` for each i in `indices`, or for every i.

    The spans must ascend and must not overlap.
    """
    if indices is None:
        indices = np.arange(len(starts))
    # Spans and the gaps between them alternate, so the spans have the even indices.
    offsets = np.append(np.column_stack([starts, ends]), len(data))
    return take(from_string_buffers(data, offsets), 2 * indices)


def from_bytes(texts: Sequence[bytes]) -> StringArray:
    """Return `texts` as a string array, without validating them as UTF-8."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return from_string_buffers(b"".join(texts), lengths_to_offsets(lengths))


def from_strings(texts: Sequence[str]) -> StringArray:
    """Return `texts` as a string array.

    A lone surrogate, which JSON and file names allow but UTF-8 does not, becomes `?`.
    """
    try:
        return from_bytes(list(map(str.encode, texts)))
    except UnicodeEncodeError:
        return from_bytes([text.encode(errors="replace") for text in texts])


def flatten_string_lists(lists: Sequence[Sequence[str]]) -> tuple[StringArray, IntArray]:
    """Return the concatenated items of `lists`, and the offsets of the lists among them."""
    offsets = lengths_to_offsets(np.fromiter(map(len, lists), np.int64, len(lists)))
    return from_strings(list(chain.from_iterable(lists))), offsets


def from_string_lists(lists: Sequence[Sequence[str]]) -> Array:
    """Return `lists` as an array of type `large_list<large_string>`."""
    items, offsets = flatten_string_lists(lists)
    return pa.LargeListArray.from_arrays(from_numpy(offsets), items)


def from_numpy(values: AnyArray) -> Array:
    """Return the numbers or booleans `values` as an Arrow array, which may share their memory."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_nullable_floats(values: AnyArray) -> Array:
    """Return the float64 `values` as an Arrow array in which each NaN is null."""
    validity_buffer = from_numpy(~np.isnan(values)).buffers()[1]
    data_buffer = from_numpy(values).buffers()[1]
    return pa.Array.from_buffers(pa.float64(), len(values), [validity_buffer, data_buffer])


def create_string_scalar(text: str) -> pa.Scalar:
    """Return `text` as an Arrow scalar of type `large_string`."""
    return from_strings([text])[0]


def get_string_buffers(texts: StringArray) -> tuple[ByteArray, IntArray]:
    """Return a view of the concatenated bytes of `texts`, and their offsets, which start at 0."""
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, _OFFSET_BYTES * texts.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    return data[offsets[0] : offsets[-1]], offsets - offsets[0]


def to_numpy(column: Array, dtype: DTypeLike = np.int64) -> AnyArray:
    """Cast `column` to the numeric or boolean `dtype`, and return it as a read-only array.

    Nulls become NaN, so they are allowed only if `dtype` is a float.
    """
    if not len(column):
        return np.zeros(0, dtype)
    arrow_type = pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype)
    if column.type != arrow_type:
        column = pc.unsafe_cast(column, arrow_type)
    values = np.frombuffer(column.buffers()[1], dtype, column.offset + len(column))[column.offset :]
    if column.null_count:
        return np.where(to_numpy(column.is_valid(), bool), values, np.nan)
    return values


def take(column: Array, indices: IntArray) -> Array:
    """Return the elements of `column` at `indices`."""
    return pc.take(column, from_numpy(indices))


def combine_chunks(column: pa.ChunkedArray) -> Array:
    """Return `column` as one array, without a copy if it has one chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def dictionary_encode(texts: StringArray) -> tuple[StringArray, IntArray]:
    """Return the distinct `texts` in order of first occurrence, and each text's index in them."""
    encoded = pc.dictionary_encode(texts)
    return encoded.dictionary, to_numpy(encoded.indices)


def argsort_strings(texts: StringArray) -> IntArray:
    """Return the indices that sort `texts` by code point, which is the order of their UTF-8 bytes.

    The first eight bytes are sorted as one integer, and Arrow's slower sort resolves only the ties.
    """
    data, offsets = get_string_buffers(texts)
    padded = np.append(data, np.zeros(_SORT_PREFIX_BYTES, np.uint8))
    overlapping_words = np.ndarray(len(data) + 1, ">u8", padded, strides=(1,))
    excess_bytes = np.clip(_SORT_PREFIX_BYTES - np.diff(offsets), 0, _SORT_PREFIX_BYTES)
    excess_bits = (8 * excess_bytes).astype(np.uint64)
    prefixes = overlapping_words[offsets[:-1]] >> excess_bits << excess_bits
    order = np.argsort(prefixes)
    equals_next = np.diff(prefixes.take(order)) == 0
    tied_ranks = np.flatnonzero(np.append(equals_next, False) | np.append(False, equals_next))
    tied_indices = order[tied_ranks]
    tie_order = to_numpy(pc.array_sort_indices(take(texts, tied_indices)))
    order[tied_ranks] = tied_indices.take(tie_order)
    return order


def match_first_character(texts: StringArray, character: str) -> BoolArray:
    """Return a mask of the texts that start with the ASCII `character`."""
    data, offsets = get_string_buffers(texts)
    is_non_empty = np.diff(offsets) > 0
    is_match = np.zeros(len(texts), bool)
    is_match[is_non_empty] = data[offsets[:-1][is_non_empty]] == ord(character)
    return is_match


def match_pattern(texts: StringArray, pattern: str) -> BoolArray:
    """Return a mask of the texts that contain a match of the RE2 `pattern`."""
    return to_numpy(pc.match_substring_regex(texts, pattern), bool)


def append_suffix(texts: StringArray, suffix: str) -> StringArray:
    """Return `text + suffix` for each of `texts`."""
    return pc.binary_join_element_wise(
        texts, create_string_scalar(""), create_string_scalar(suffix)
    )


def replace_with_mask(
    texts: StringArray, mask: BoolArray, transform: Callable[[StringArray], StringArray]
) -> StringArray:
    """Return `texts` with `transform` applied to those where `mask` is True.

    Arrow's function of this name takes about 50% longer on short strings.
    """
    if not mask.any():
        return texts
    if mask.all():
        return transform(texts)
    replacements = transform(take(texts, np.flatnonzero(mask)))
    indices = np.where(mask, len(texts) + mask.cumsum() - 1, np.arange(len(texts)))
    return take(pa.concat_arrays([texts, replacements]), indices)


def vectorize_string_function(
    function: Callable[[str], str],
) -> Callable[[StringArray], StringArray]:
    """Return a function that applies `function` to each element of a string array."""
    return lambda texts: from_strings([function(text) for text in texts.to_pylist()])


def join_segments(texts: StringArray, offsets: IntArray, separator: str) -> StringArray:
    """Return `separator.join(texts[offsets[i] : offsets[i + 1]])` for each i."""
    lists = pa.LargeListArray.from_arrays(from_numpy(offsets.astype(np.int64)), texts)
    return pc.binary_join(lists, create_string_scalar(separator))
