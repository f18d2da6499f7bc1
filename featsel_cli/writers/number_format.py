"""Vectorized formatting of numbers with ten significant digits, as `%.10g` gives them."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.kernels.number_format_kernels import (
    MAX_NUMBER_LENGTH,
    SIGNIFICANT_DIGITS,
    write_decimal_numbers,
)
from featsel_cli.selection.top_k import format_unique_scores

_MAX_ROUNDING_DISTANCE = 0.4999
"""Scaling errs by less than 1e-5 of the last digit, which matters only this close to a tie."""


def format_numbers(column: arrow.Array, replacements: Mapping[str, str]) -> arrow.StringArray:
    """Return the numbers of `column` as text, with floats formatted as by `%.10g`.

    `replacements` maps `nan`, `inf` or `-inf` to the text to use instead.
    """
    if not pa.types.is_floating(column.type):
        return pc.unsafe_cast(column, pa.large_string())
    numbers = arrow.to_numpy(column, np.float64)
    significands, exponents = _compute_decimal_parts(numbers)
    data = np.empty(MAX_NUMBER_LENGTH * len(numbers), np.uint8)
    offsets = np.zeros(len(numbers) + 1, np.int64)
    write_decimal_numbers(significands, exponents, data, offsets)
    needs_fallback = significands == 0

    def format_with_python(_: arrow.StringArray) -> arrow.StringArray:
        """Return the text of the numbers that the kernel cannot format. Ignore the argument."""
        unique_texts, inverse_indices = format_unique_scores(numbers[needs_fallback])
        replaced_texts = [replacements.get(text, text) for text in unique_texts]
        return arrow.take(arrow.from_strings(replaced_texts), inverse_indices)

    texts = arrow.from_string_buffers(data, offsets)
    return arrow.replace_with_mask(texts, needs_fallback, format_with_python)


def _compute_decimal_parts(numbers: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the signed ten-digit significand and the decimal exponent of each of `numbers`.

    Both are 0 for a number that is zero, not finite, too large or too close to a rounding tie.
    """
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(np.abs(numbers)))
        scaled = numbers * 10.0 ** (SIGNIFICANT_DIGITS - 1 - exponents)
        rounded = np.rint(scaled)
        is_exact = np.abs(scaled - rounded) < _MAX_ROUNDING_DISTANCE
        is_exact &= exponents < SIGNIFICANT_DIGITS
        is_exact &= np.abs(scaled) >= 10 ** (SIGNIFICANT_DIGITS - 1)
        is_exact &= np.abs(rounded) < 10**SIGNIFICANT_DIGITS
        significands = np.where(is_exact, rounded, 0).astype(np.int64)
        return significands, np.where(is_exact, exponents, 0).astype(np.int64)
