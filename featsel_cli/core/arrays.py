"""Array type aliases and NumPy utilities.

As in Arrow and CSR matrices, `offsets` of length n + 1 divide an array into n segments: segment i
is `array[offsets[i] : offsets[i + 1]]`.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

AnyArray = NDArray[Any]
"""An array whose dtype varies between calls."""
IntArray = NDArray[Any]
"""An array of integers of any width. NumPy's stubs cannot track the width through arithmetic."""
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
ByteArray = NDArray[np.uint8]
# Quoted, so that annotating a sparse matrix does not import SciPy.
CsrArray: TypeAlias = "sparse.csr_array"
CscArray: TypeAlias = "sparse.csc_array"

_Operand: TypeAlias = AnyArray | np.number[Any] | float
ScalarT = TypeVar("ScalarT", bound=np.generic)

_UINT8_MAX = (1 << 8) - 1
_INT32_MAX = (1 << 31) - 1
_INT64_VALUE_BITS = 63
# If more of a packed mask's bytes are nonzero, `np.flatnonzero` is the faster method.
_MAX_NONZERO_BYTE_FRACTION = 0.625


def lengths_to_offsets(lengths: IntArray) -> IntArray:
    """Return the n + 1 offsets of n consecutive segments that have these `lengths`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.cumsum(offsets, out=offsets)


def offsets_to_row_indices(offsets: IntArray) -> IntArray:
    """Return, for each element that `offsets` covers, the index of its segment."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def mask_segments_containing(sorted_indices: IntArray, offsets: IntArray) -> BoolArray:
    """Return a mask of the segments that contain any of the element indices `sorted_indices`."""
    return np.diff(np.searchsorted(sorted_indices, offsets)) > 0


def find_nonzero_indices(mask: BoolArray) -> IntArray:
    """Return `np.flatnonzero(mask)`, up to twice as fast if a few percent of `mask` is True.

    The mask is packed into bits, so that eight False values are skipped at once.
    """
    packed = np.packbits(mask)
    if np.count_nonzero(packed) > _MAX_NONZERO_BYTE_FRACTION * len(packed):
        return np.flatnonzero(mask)
    byte_indices = np.flatnonzero(packed != 0)
    bit_indices = np.flatnonzero(np.unpackbits(packed.take(byte_indices)).view(bool))
    return (byte_indices.take(bit_indices >> 3) << 3) | (bit_indices & 7)


def count_nonzero_before(mask: BoolArray, indices: IntArray) -> IntArray:
    """Return `mask[:index].sum()` for each of the int64 `indices`.

    Counting the bits of 64-bit words takes half the time of `np.add.reduceat`.
    """
    packed = np.packbits(mask, bitorder="little")
    words = np.zeros(len(mask) // 64 + 1, "<u8")
    words.view(np.uint8)[: len(packed)] = packed
    word_indices = indices >> 6
    low_bit_masks = (1 << (indices & 63).view(np.uint64)) - 1
    counts_before_word = lengths_to_offsets(np.bitwise_count(words)).take(word_indices)
    counts_within_word = np.bitwise_count(words.take(word_indices) & low_bit_masks)
    return np.asarray(counts_before_word + counts_within_word)


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    offsets = lengths_to_offsets(lengths)
    indices = np.repeat(starts - offsets[:-1], lengths)
    indices += np.arange(offsets[-1])
    return indices


def find_run_offsets(values: IntArray) -> IntArray:
    """Return the offsets of the runs of equal consecutive `values`."""
    is_boundary = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_boundary[1:-1])
    return np.flatnonzero(is_boundary)


def iter_slices(count: int, step: int) -> Iterator[slice]:
    """Yield consecutive slices that cover `range(count)`, of `max(step, 1)` items at most."""
    step = max(step, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def unique_sorted(values: IntArray) -> IntArray:
    """Return `np.unique(values)`, several times faster for integers."""
    sorted_values = np.sort(values)
    return sorted_values[find_run_offsets(sorted_values)[:-1]]


def find_unique_indices(values: IntArray) -> IntArray:
    """Return the index of the first occurrence of each distinct value, in ascending order."""
    order = stable_argsort(values)
    return np.sort(order[find_run_offsets(values[order])[:-1]])


def stable_argsort(keys: IntArray) -> IntArray:
    """Return the indices that sort the non-negative integers `keys`, with ties in input order.

    If a key and its index fit in one int64, they are sorted as one value, which is faster.
    """
    index_bits = len(keys).bit_length()
    max_key = int(keys.max(initial=0))
    if max_key <= _UINT8_MAX:
        return np.argsort(keys.astype(np.uint8), kind="stable")
    if max_key.bit_length() + index_bits > _INT64_VALUE_BITS:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64)
    packed <<= index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << index_bits) - 1
    return packed


def unique_columns(matrix: AnyArray) -> tuple[IntArray, IntArray]:
    """Return `(unique_indices, inverse_indices)` of the columns of the non-negative `matrix`.

    `matrix[:, unique_indices]` has each distinct column once, and
    `matrix[:, unique_indices[inverse_indices]]` equals `matrix`.
    """
    radices = [int(row_max) + 1 for row_max in matrix.max(axis=1)]
    if matrix.dtype.kind == "i" and math.prod(radices) < 1 << _INT64_VALUE_BITS:
        # Each column is one mixed-radix integer.
        keys = matrix[0].astype(np.int64)
        for row, radix in zip(matrix[1:], radices[1:], strict=True):
            keys *= radix
            keys += row
        order = stable_argsort(keys)
        offsets = find_run_offsets(keys.take(order))
    else:
        order = np.lexsort(matrix)
        offsets_by_row = [find_run_offsets(row) for row in matrix.take(order, axis=1)]
        offsets = unique_sorted(np.concatenate(offsets_by_row))
    inverse_indices = np.empty(len(order), np.int64)
    inverse_indices[order] = offsets_to_row_indices(offsets)
    return order.take(offsets[:-1]), inverse_indices


def group_indices_by_key(keys: IntArray) -> list[IntArray]:
    """Return the indices at which each distinct key occurs, in ascending order of key."""
    if not len(keys):
        return []
    order = stable_argsort(keys)
    return np.split(order, find_run_offsets(keys[order])[1:-1])


def ensure_capacity(array: NDArray[ScalarT], min_length: int) -> NDArray[ScalarT]:
    """Return `array` if it has at least `min_length` rows, or else a longer, zero-padded copy.

    The copy has `min_length` rows or twice as many as `array`, whichever is more.
    """
    if min_length <= len(array):
        return array
    resized = np.zeros((max(min_length, 2 * len(array)), *array.shape[1:]), array.dtype)
    resized[: len(array)] = array
    return resized


def safe_divide(numerator: _Operand, denominator: _Operand) -> FloatArray:
    """Return `numerator / denominator` elementwise, with 0 where `denominator` is 0."""
    if np.all(denominator):
        return np.asarray(numerator / denominator)
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def downcast_counts(counts: AnyArray) -> AnyArray:
    """Return `counts` as int32 if they are integers that fit, or else unchanged."""
    if counts.dtype.kind == "i" and counts.max(initial=0) <= _INT32_MAX:
        return counts.astype(np.int32, copy=False)
    return counts


def count_indices(indices: IntArray, weights: IntArray | None, size: int = 0) -> IntArray:
    """Return how often each index occurs in `indices`, counting each `weights` times or once.

    The result has at least `size` items.
    """
    return np.bincount(indices, weights, size).astype(np.int64, copy=False)


def repeat_weights(weights: IntArray | None, offsets: IntArray) -> IntArray | None:
    """Return the weight of each item of the rows that `offsets` delimit, or None if unweighted."""
    return None if weights is None else np.repeat(weights, np.diff(offsets))
