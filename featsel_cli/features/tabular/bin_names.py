"""Display names of a numeric column's bins."""

import math
from itertools import pairwise

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.readers.durations import SECONDS_PER_DAY

_MIN_EDGE_DIGITS = 6
_MAX_EDGE_DIGITS = 17
"""This many significant digits distinguish any two floats."""
_MAX_EXACT_INTEGER = 2**53


def format_bin_names(bin_edges: FloatArray, is_date: bool, is_integer: bool) -> list[str]:
    """Return the range of each bin between `bin_edges`, such as `≤ 20`, `20 to 30` and `> 30`."""
    if not len(bin_edges):
        return ["any value"]
    if is_integer and not is_date and np.abs(bin_edges).max() < _MAX_EXACT_INTEGER:
        return _format_integer_ranges([math.floor(edge) for edge in bin_edges])
    edges = _format_date_edges(bin_edges) if is_date else _format_numeric_edges(bin_edges)
    inner_names = [f"{lower} to {upper}" for lower, upper in pairwise(edges)]
    return [f"≤ {edges[0]}", *inner_names, f"> {edges[-1]}"]


def _format_integer_ranges(maxima: list[int]) -> list[str]:
    """Return inclusive ranges that end at `maxima`, such as `≤ 2`, `3`, `4 to 7` and `≥ 8`."""
    inner_names = [
        str(maximum) if maximum == previous + 1 else f"{previous + 1} to {maximum}"
        for previous, maximum in pairwise(maxima)
    ]
    return [f"≤ {maxima[0]}", *inner_names, f"≥ {maxima[-1] + 1}"]


def _format_numeric_edges(edges: FloatArray) -> list[str]:
    """Format `edges` to six significant digits, or as many more as make them distinct."""
    for digit_count in range(_MIN_EDGE_DIGITS, _MAX_EDGE_DIGITS + 1):
        names = [format(edge, f".{digit_count}g") for edge in edges]
        if len(set(names)) == len(names):
            break
    return names


def _format_date_edges(edges: FloatArray) -> list[str]:
    """Format `edges`, in days since 1970-01-01, as ISO dates.

    Edges between whole days fall at midnight or noon, so only other edges need a time of day.
    """
    timestamps = np.floor(edges * SECONDS_PER_DAY).astype("datetime64[s]")
    has_time_of_day = np.any(edges % 0.5)
    dates = timestamps if has_time_of_day else timestamps.astype("datetime64[D]")
    return [str(date).replace("T", " ") for date in dates]
