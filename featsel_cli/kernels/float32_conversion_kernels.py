"""Converts float32 values to the float64 values that their printed decimals are parsed as.

A plain cast makes 0.10000000149 of 0.1, which differs from the 0.1 in a CSV copy of the same data.
"""

import numpy as np

from featsel_cli.kernels.loader import Float64Vector, Int32Vector, kernel

FLOAT32_SPACINGS = np.array([2.0 ** (max(exponent, 1) - 150) for exponent in range(256)])
"""The distance between adjacent float32 values, by biased exponent."""
DECIMAL_EXPONENTS = np.floor(np.log10(FLOAT32_SPACINGS)).astype(int).tolist()
"""A multiple of 10 to this power is always near enough to identify a float32."""
MULTIPLIERS = np.array([float(10 ** max(-exponent, 0)) for exponent in DECIMAL_EXPONENTS])
DIVISORS = np.array([float(10 ** max(exponent, 0)) for exponent in DECIMAL_EXPONENTS])
SCALES = MULTIPLIERS / DIVISORS
ROUNDING_OFFSET = 1.5 * 2.0**52
"""Adding and subtracting this rounds a smaller float to an integer, with ties to even."""


def round_to_integer(value: float) -> float:
    """Round `value`, which must be below 2⁵¹ in magnitude, with ties to even."""
    return (value + ROUNDING_OFFSET) - ROUNDING_OFFSET


@kernel
def round_to_shortest_decimal(bits: Int32Vector, values: Float64Vector) -> None:
    """Replace each of `values`, cast from the float32 with these `bits`, by its shortest decimal.

    The rounding interval of a float32 is 1 to 10 steps wide at the scale of its exponent. So the
    shortest decimal is the multiple of 10 steps within it, if any, or else the nearest step.
    """
    for index in range(len(values)):
        exponent = (bits[index] >> 23) & 0xFF
        multiplier, divisor = MULTIPLIERS[exponent], DIVISORS[exponent]
        steps = values[index] * SCALES[exponent]
        shorter = round_to_integer(steps * 0.1) * 10 * divisor / multiplier
        nearest = round_to_integer(steps) * divisor / multiplier
        values[index] = shorter if np.float32(shorter) == values[index] else nearest
