"""Kernels that parse the common forms of numbers. Python code parses every other cell."""

import numpy as np

from featsel_cli.kernels.intrinsics import count_trailing_zeros, load_int64
from featsel_cli.kernels.loader import Float64Vector, Int64Vector, UInt8Vector, kernel

STATE_PARSED, STATE_LONG_NUMBER, STATE_UNPARSED = range(3)
"""A cell's parse state. STATE_LONG_NUMBER is a number with an exponent or too many digits."""
INTEGERS_ONLY, SKIP_PARSING = 0, 1
"""Special values of `decimal_separator`: parse only integers, or parse nothing."""

SPACE, DOLLAR, PERCENT, PLUS, COMMA, MINUS, POINT, ZERO, NINE, LOWERCASE_E = b" $%+,-.09e"
MAX_EXACT_DIGITS = 15
"""With at most this many digits, one division by a power of ten is correctly rounded."""
NAN = float("nan")
POWERS_OF_TEN = np.array([10**power for power in range(8)], float)
BYTE_BROADCAST = 0x0101010101010101


def match_currency_symbol(data: UInt8Vector, offset: int, end: int) -> int:
    """Return the byte length of the $, £, ¥ or € at `offset`, or 0 if there is none."""
    if offset < end and data[offset] == DOLLAR:
        return 1
    if (
        offset + 1 < end
        and data[offset] == 0xC2
        and (data[offset + 1] == 0xA3 or data[offset + 1] == 0xA5)
    ):
        return 2
    is_euro = (
        offset + 2 < end
        and data[offset] == 0xE2
        and data[offset + 1] == 0x82
        and data[offset + 2] == 0xAC
    )
    return 3 if is_euro else 0


def parse_number(
    data: UInt8Vector, offset: int, end: int, decimal_separator: int
) -> tuple[int, float]:
    """Parse `data[offset:end]`, and return (state, value). A blank cell is parsed as NaN.

    A sign, thousands separators, a currency symbol and a percent sign are accepted.
    """
    while offset < end and data[offset] == SPACE:
        offset += 1
    if offset == end:
        return STATE_PARSED, NAN
    is_negative = data[offset] == MINUS
    offset += is_negative or data[offset] == PLUS
    currency_length = match_currency_symbol(data, offset, end)
    offset += currency_length
    digits_start = offset
    group_separator = COMMA + POINT - decimal_separator
    significand = 0.0
    scale = 1.0
    digit_count = group_length = separator_count = 0
    is_fraction = False
    while offset < end:
        byte = data[offset]
        if ZERO <= byte <= NINE:
            significand = significand * 10 + (byte - ZERO)
            digit_count += 1
            group_length += 1
            scale *= 10 if is_fraction else 1
        elif is_fraction or decimal_separator < COMMA or (separator_count and group_length != 3):
            break
        elif byte == decimal_separator:
            is_fraction = True
        elif byte == group_separator and 1 <= group_length <= 3 and data[digits_start] != ZERO:
            separator_count += 1
            group_length = 0
        else:
            break
        offset += 1
    if (
        decimal_separator == SKIP_PARSING
        or not digit_count
        or (separator_count and not is_fraction and group_length != 3)
    ):
        return STATE_UNPARSED, NAN
    if digit_count > MAX_EXACT_DIGITS or (offset < end and data[offset] | 0x20 == LOWERCASE_E):
        if decimal_separator == POINT and not (separator_count or currency_length):
            return STATE_LONG_NUMBER, NAN
        return STATE_UNPARSED, NAN
    if data[offset - 1] == COMMA:
        return STATE_UNPARSED, NAN
    value = (-significand if is_negative else significand) / scale
    while offset < end and data[offset] == SPACE:
        offset += 1
    if offset + 1 == end and data[offset] == PERCENT:
        return STATE_PARSED, value / 100
    if offset + match_currency_symbol(data, offset, end) == end:
        return STATE_PARSED, value
    return STATE_UNPARSED, NAN


def parse_short_number(data: UInt8Vector, offset: int, end: int, decimal_separator: int) -> float:
    """Parse an optional minus and up to 8 bytes of digits and a separator, or else return NaN.

    Most cells have this form. Their bytes are processed as one integer (SWAR), which is twice as
    fast as a loop.
    """
    if offset == end or end < 8 or decimal_separator == SKIP_PARSING:
        return NAN
    is_negative = data[offset] == MINUS
    size = end - offset - is_negative
    decimals = 0
    if not 0 < size <= 8:
        return NAN
    # Each digit becomes its value, and the bytes before the number become leading zeros.
    word = (load_int64(data, end - 8) ^ (ZERO * BYTE_BROADCAST)) & (-1 << (64 - 8 * size))
    digits = word & (0x0F * BYTE_BROADCAST)
    non_digit_mask = (word ^ digits) | ((digits + 6 * BYTE_BROADCAST) & (0x10 * BYTE_BROADCAST))
    if non_digit_mask:
        separator_index = count_trailing_zeros(non_digit_mask) >> 3
        decimals = 7 - separator_index
        integer_mask = ~(-1 << (8 * separator_index))
        is_separator = (
            decimal_separator != INTEGERS_ONLY and data[end - 1 - decimals] == decimal_separator
        )
        if not is_separator or not decimals or non_digit_mask >> (8 * separator_index + 8):
            return NAN
        digits = (digits & (~integer_mask << 8)) | ((digits & integer_mask) << 8)
    # Adjacent digits merge into numbers of two digits, then four, then eight.
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF
    digits = (digits * 10_000 + (digits >> 32)) & 0xFFFFFFFF
    return float((1.0 - 2 * is_negative) * digits / POWERS_OF_TEN[decimals])


@kernel
def parse_numeric_columns(
    data: UInt8Vector,
    starts: Int64Vector,
    ends: Int64Vector,
    n_fields: int,
    column_indices: Int64Vector,
    decimal_separators: UInt8Vector,
    values: Float64Vector,
    states: UInt8Vector,
) -> None:
    """Parse the cells of `column_indices` into `values` and `states`.

    `starts` and `ends` are flattened from (n_rows, n_fields), and `values` and `states` from
    (len(column_indices), n_rows).
    """
    n_rows = len(starts) // n_fields
    for row in range(n_rows):
        for index in range(len(column_indices)):
            cell = row * n_fields + column_indices[index]
            output_index = index * n_rows + row
            start, end = starts[cell], ends[cell]
            decimal_separator = decimal_separators[index]
            state = STATE_PARSED
            value = parse_short_number(data, start, end, decimal_separator)
            if value != value:
                state, value = parse_number(data, start, end, decimal_separator)
            states[output_index], values[output_index] = state, value
