"""Kernel that formats numbers as `%.10g` does."""

from featsel_cli.kernels.loader import Int64Vector, UInt8Vector, kernel

SIGNIFICANT_DIGITS = 10
MAX_NUMBER_LENGTH = len("-1.234567891e-123")


def write_digits(
    output: UInt8Vector, start: int, number: int, digit_count: int, decimals: int
) -> int:
    """Write `digit_count` digits of `number` at `start`, and return their end offset.

    A decimal point precedes the last `decimals` digits.
    """
    end = offset = start + digit_count + (decimals > 0)
    for digit_index in range(digit_count):
        if digit_index == decimals > 0:
            offset -= 1
            output[offset] = ord(".")
        offset -= 1
        output[offset] = ord("0") + number % 10
        number //= 10
    return end


@kernel
def write_decimal_numbers(
    significands: Int64Vector, exponents: Int64Vector, output: UInt8Vector, offsets: Int64Vector
) -> None:
    """Format each number into `output`, and write its end offset to `offsets[i + 1]`.

    A significand has ten digits, with the decimal point after the first. A significand of 0 gives
    an empty string.
    """
    end = 0
    for index in range(len(significands)):
        number = abs(significands[index])
        exponent = exponents[index]
        digit_count = SIGNIFICANT_DIGITS
        if significands[index] < 0:
            output[end] = ord("-")
            end += 1
        is_fixed = -4 <= exponent < SIGNIFICANT_DIGITS
        integer_digits = exponent + 1 if is_fixed else 1
        while number and digit_count > integer_digits and number % 10 == 0:
            number //= 10
            digit_count -= 1
        if number:
            decimals = digit_count - integer_digits
            end = write_digits(output, end, number, max(integer_digits, 1) + decimals, decimals)
        if number and not is_fixed:
            output[end], output[end + 1] = ord("e"), ord("-") if exponent < 0 else ord("+")
            end = write_digits(output, end + 2, abs(exponent), 2 + (abs(exponent) > 99), 0)
        offsets[index + 1] = end
