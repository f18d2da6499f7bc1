"""Formats the names and numbers in a report."""

import math

from featsel_cli.errors import truncate_text
from featsel_cli.writers.output import escape_line

_MAX_TEXT_LENGTH = 2000
_MIN_SCIENTIFIC_MAGNITUDE = 1e9
_MIN_ABBREVIATED_TICK = 1e4
_TICK_SUFFIXES = ((1e6, "M"), (1e3, "k"))
_TICK_DIGITS = 4


def format_display_text(text: str) -> str:
    """Truncate `text` and escape its control characters, which a browser would hide or apply."""
    return escape_line(truncate_text(text, _MAX_TEXT_LENGTH))


def format_significant(value: float, digits: int = 3) -> str:
    """Format `value` with `digits` significant digits, or as "" for NaN and "∞" for infinity.

    A longer integer part is written in full, up to `_MIN_SCIENTIFIC_MAGNITUDE`.
    """
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞"
    is_written_in_full = 10 ** (digits - 1) <= abs(value) < _MIN_SCIENTIFIC_MAGNITUDE
    # Adding 0 turns -0.0 into 0.0.
    return format(value + 0, ",.0f" if is_written_in_full else f",.{digits}g")


def format_percent(fraction: float, decimals: int = 1) -> str:
    """Format `fraction` as a percentage. Near 0 or 1, give a bound such as "<0.1%" instead."""
    resolution = 10.0**-decimals
    if 0 < 100 * fraction < resolution:
        return f"<{resolution:g}%"
    if 100 - resolution < 100 * fraction < 100:
        return f">{100 - resolution:g}%"
    return f"{fraction:.{decimals}%}".replace(".0%", "%")


def format_tick_label(value: float) -> str:
    """Format an axis tick, abbreviating a large `value` as "10k" or "2M" to fit a narrow screen."""
    if _MIN_ABBREVIATED_TICK <= value < _MIN_SCIENTIFIC_MAGNITUDE:
        for unit, suffix in _TICK_SUFFIXES:
            if value >= unit:
                return format_significant(value / unit, _TICK_DIGITS) + suffix
    return format_significant(value, _TICK_DIGITS)
