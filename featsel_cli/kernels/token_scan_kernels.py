"""Kernel that finds the words, or the whitespace-separated fields, of UTF-8 texts.

Text i is `data[offsets[i] : offsets[i + 1]]`, and token i is `data[spans[2 * i] : spans[2 * i +
1]]`.
"""

import numpy as np

from featsel_cli.kernels.intrinsics import (
    copy_add_int32x8,
    mask_bytes_equal,
    mask_bytes_in_range,
    shift_right_logical,
)
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt8Vector, kernel

PADDING_BYTES = 64
"""Kernels read 64 bytes at once, so this many must follow the last text or token."""
_BIT_COUNTS = np.array([byte.bit_count() for byte in range(256)], np.uint8)
_SET_BIT_POSITIONS = np.array(
    [sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256)], np.int32
).ravel()
"""Eight bit positions for each byte value, those of its set bits first."""


def mask_word_bytes(data: UInt8Vector, offset: int) -> int:
    """Return a mask of the 64 bytes from `offset` that are word characters or non-ASCII."""
    return (
        mask_bytes_in_range(data, offset, ord("a"), ord("z"))
        | mask_bytes_in_range(data, offset, ord("A"), ord("Z"))
        | mask_bytes_in_range(data, offset, ord("0"), ord("9"))
        | mask_bytes_equal(data, offset, ord("_"))
        | mask_bytes_in_range(data, offset, 0x80, 0xFF)
    )


def mask_whitespace_bytes(data: UInt8Vector, offset: int) -> int:
    """Return a mask of the 64 bytes from `offset` that are ASCII whitespace for `str.split`."""
    return mask_bytes_in_range(data, offset, 0x09, 0x0D) | mask_bytes_in_range(
        data, offset, 0x1C, 0x20
    )


def mask_low_bits(count: int) -> int:
    """Return a mask of the lowest `count` bits, or of all 64 if `count` is larger."""
    return -1 if count >= 64 else ~(-1 << count)


def append_set_bit_indices(bits: int, base: int, indices: Int32Vector, count: int) -> int:
    """Append `base` plus the position of each set bit to `indices`, and return the new `count`.

    Up to eight items after those may be overwritten.
    """
    for bit in range(0, 64, 8):
        byte = bits >> bit & 0xFF
        copy_add_int32x8(indices, count, _SET_BIT_POSITIONS, 8 * byte, base + bit)
        count += _BIT_COUNTS[byte]
    return count


@kernel
def scan_token_spans(
    data: UInt8Vector,
    offsets: Int64Vector,
    words_only: int,
    spans: Int32Vector,
    token_offsets: Int64Vector,
) -> None:
    """Write to `spans` the runs of word bytes if `words_only`, or else of non-whitespace bytes.

    Text i has the tokens `token_offsets[i] : token_offsets[i + 1]`.
    """
    count = 0
    for text_index in range(len(offsets) - 1):
        end = offsets[text_index + 1]
        carry_bit = 0
        for offset in range(offsets[text_index], end + 1, 64):
            token_mask = (
                mask_word_bytes(data, offset)
                if words_only
                else ~mask_whitespace_bytes(data, offset)
            )
            token_mask &= mask_low_bits(end - offset)
            boundary_mask = token_mask ^ (token_mask << 1 | carry_bit)
            carry_bit = shift_right_logical(token_mask, 63)
            count = append_set_bit_indices(boundary_mask, offset, spans, count)
        token_offsets[text_index + 1] = count >> 1
