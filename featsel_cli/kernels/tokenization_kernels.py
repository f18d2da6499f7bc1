"""Kernels that lower-case ASCII, and find characters and n-grams in UTF-8.

Text i is `data[offsets[i] : offsets[i + 1]]`, and token i is `data[spans[2 * i] : spans[2 * i +
1]]`.
"""

import numpy as np

from featsel_cli.kernels.intrinsics import (
    clear_lowest_bit,
    count_trailing_zeros,
    mask_bytes_in_range,
)
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt8Vector, kernel
from featsel_cli.kernels.token_scan_kernels import mask_low_bits, mask_whitespace_bytes


@kernel
def lowercase_ascii(data: UInt8Vector, output: UInt8Vector) -> None:
    """Copy `data` to `output`, converting A-Z to a-z."""
    for offset in range(len(data)):
        is_capital = np.uint8(data[offset] - ord("A")) < 26
        output[offset] = data[offset] | 32 if is_capital else data[offset]


def get_utf8_length(lead_byte: int) -> int:
    """Return the byte length of the UTF-8 character that starts with `lead_byte`."""
    return 1 + (lead_byte >= 0xC0) + (lead_byte >= 0xE0) + (lead_byte >= 0xF0)


@kernel
def find_character_spans(
    data: UInt8Vector, offsets: Int64Vector, spans: Int32Vector, token_offsets: Int64Vector
) -> None:
    """Write the span of each character except ASCII whitespace to `spans`.

    Text i has the characters `token_offsets[i] : token_offsets[i + 1]`.
    """
    count = 0
    for text_index in range(len(offsets) - 1):
        end = offsets[text_index + 1]
        for offset in range(offsets[text_index], end, 64):
            lead_mask = ~(
                mask_whitespace_bytes(data, offset) | mask_bytes_in_range(data, offset, 0x80, 0xBF)
            )
            lead_mask &= mask_low_bits(end - offset)
            while lead_mask:
                start = offset + count_trailing_zeros(lead_mask)
                spans[2 * count], spans[2 * count + 1] = start, start + get_utf8_length(data[start])
                lead_mask = clear_lowest_bit(lead_mask)
                count += 1
        token_offsets[text_index + 1] = count


@kernel
def find_ngram_spans(
    token_starts: Int64Vector,
    separator_length: int,
    token_offsets: Int64Vector,
    min_n: int,
    max_n: int,
    spans: Int32Vector,
    ngram_offsets: Int64Vector,
) -> None:
    """Write the span of each n-gram of `min_n` to `max_n` tokens to `spans`, in text order.

    Token i starts at `token_starts[i]`, and `separator_length` bytes follow it. Text i has the
    n-grams `ngram_offsets[i] : ngram_offsets[i + 1]`.
    """
    count = 0
    for text_index in range(len(token_offsets) - 1):
        end = token_offsets[text_index + 1]
        for first in range(token_offsets[text_index], end):
            for stop in range(first + min_n, min(first + max_n, end) + 1):
                spans[2 * count], spans[2 * count + 1] = (
                    token_starts[first],
                    token_starts[stop] - separator_length,
                )
                count += 1
        ngram_offsets[text_index + 1] = count
