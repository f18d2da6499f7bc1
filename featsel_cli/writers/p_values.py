"""Formatting of p-values for the terminal and the report."""

import math

_MIN_DISPLAYED_P_VALUE = 1e-300


def format_p_value(p_value: float) -> str:
    """Return `p_value` with three significant digits, or an empty string for NaN.

    A value close to underflow has lost its precision, so it is given as an upper bound.
    """
    if math.isnan(p_value):
        return ""
    if p_value < _MIN_DISPLAYED_P_VALUE:
        return f"<{_MIN_DISPLAYED_P_VALUE:g}"
    return f"{p_value:.3g}"
