"""Operations for kernels, each of which compiles to one or a few machine instructions.

The bodies here are the reference implementations, and compiler/instructions.py emits the
instructions. A 64-bit mask is a signed integer, so manipulate it with these functions, not with `-
1` or `>>`.
"""

import numpy as np
from numpy.typing import NDArray

from featsel_cli.kernels.loader import Int32Vector, UInt8Vector


def load_int64(data: UInt8Vector, offset: int) -> int:
    """Return `data[offset : offset + 8]` as a little-endian integer. All 8 bytes must exist."""
    return int(data[offset : offset + 8].view("<i8")[0])


def mask_bytes_equal(data: UInt8Vector, offset: int, byte: int) -> int:
    """Return a mask with bit i set if `data[offset + i] == byte`. All 64 bytes must exist."""
    return mask_bytes_in_range(data, offset, byte, byte)


def mask_bytes_in_range(data: UInt8Vector, offset: int, low: int, high: int) -> int:
    """Return a mask with bit i set if `low <= data[offset + i] <= high`. 64 bytes must exist."""
    window = data[offset : offset + 64]
    return load_int64(np.packbits((low <= window) & (window <= high), bitorder="little"), 0)


def count_trailing_zeros(bits: int) -> int:
    """Return the position of the lowest set bit, or 64 if there is none."""
    return (bits & -bits).bit_length() - 1 if bits else 64


def count_set_bits(bits: int) -> int:
    return (bits % 2**64).bit_count()


def clear_lowest_bit(bits: int) -> int:
    """Return `bits` with the lowest set bit cleared."""
    return _to_signed(bits & bits - 1)


def shift_right_logical(bits: int, shift: int) -> int:
    """Shift `bits` right by 0 to 63 positions, filling with zeros and not with the sign."""
    return _to_signed(bits % 2**64 >> shift)


def multiply_folded(left: int, right: int) -> int:
    """Return the XOR of the two halves of the unsigned 128-bit product, for hashing."""
    product = (left % 2**64) * (right % 2**64)
    return _to_signed(product ^ product >> 64)


def copy_bytes(
    target: UInt8Vector, target_offset: int, source: UInt8Vector, source_offset: int, size: int
) -> None:
    """Copy `size` bytes, as C's `memmove` does. A constant `size` is inlined."""
    target[target_offset : target_offset + size] = source[source_offset : source_offset + size]


def copy_add_int32x8(
    target: Int32Vector, target_offset: int, source: Int32Vector, source_offset: int, amount: int
) -> None:
    """Copy eight integers from `source` to `target`, adding `amount` to each."""
    target[target_offset : target_offset + 8] = source[source_offset : source_offset + 8] + amount


def prefetch(array: NDArray[np.generic], offset: int) -> None:
    """Start to load `array[offset]` into the CPU cache. `offset` may be out of bounds."""


def _to_signed(bits: int) -> int:
    """Wrap `bits` to the range of a signed 64-bit integer."""
    return (bits + 2**63) % 2**64 - 2**63
