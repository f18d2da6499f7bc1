"""Formats the numbers and sums in an explanation."""

from collections.abc import Sequence

import numpy as np

from featsel_cli.core.arrays import FloatArray, safe_divide
from featsel_cli.writers.p_values import format_p_value

MAX_SUMMANDS = 8
"""A longer sum is abbreviated to this many of its largest summands."""
_MAX_EXACT_INTEGER = 1e15
_MIN_FIXED_POINT = 0.01


def format_number(number: float | FloatArray) -> str:
    """Format a scalar or a one-element array as an integer, or else with four decimals.

    A magnitude below `_MIN_FIXED_POINT` gets four significant digits instead.
    """
    # Adding 0.0 turns -0.0 into 0.0.
    value = float(np.ravel(number)[0]) + 0.0
    if value.is_integer() and abs(value) < _MAX_EXACT_INTEGER:
        return f"{value:,.0f}"
    return f"{value:,.4f}" if abs(value) >= _MIN_FIXED_POINT else f"{value:.4g}"


def format_count(count: float) -> str:
    """Format `count` with thousands separators and two decimals, omitting a trailing ".00"."""
    return f"{count:,.2f}".removesuffix(".00")


def format_precise_p_value(p_value: float) -> str:
    """Format `p_value` with six significant digits, or as an upper bound if it nearly underflows.

    Six digits let a reader verify the derivation.
    """
    short_text = format_p_value(p_value)
    return short_text if short_text.startswith("<") else f"{p_value:.6g}"


def find_largest_indices(values: FloatArray, max_count: int) -> list[int]:
    """Return the ascending flat indices of the `max_count` `values` of largest magnitude."""
    order = np.argsort(-np.abs(np.ravel(values)), kind="stable")
    return sorted(order[:max_count].tolist())


def format_sum(summands: Sequence[str], values: FloatArray, operator: str = " + ") -> str:
    """Join the non-empty `summands` with `operator`, or return "0" if there are none.

    Only the MAX_SUMMANDS with the largest `values` are shown, followed by a count of the others.
    """
    largest = [summands[index] for index in find_largest_indices(values, MAX_SUMMANDS)]
    displayed = [summand for summand in largest if summand]
    omitted_count = sum(1 for summand in summands if summand) - len(displayed)
    if omitted_count:
        displayed.append(f"… ({omitted_count:,} more)")
    return operator.join(displayed) or "0"


def format_number_sum(values: FloatArray) -> str:
    """Format the sum of the 1-D `values` as "a + b + c"."""
    return format_sum([format_number(value) for value in values], values)


def format_weighted_mean(weights: FloatArray, values: FloatArray, *, absolute: bool = False) -> str:
    """Format the mean of `values` as "p × a + q × b", where p and q are the normalized `weights`.

    `absolute` puts each value between absolute-value bars.
    """
    fractions = safe_divide(weights, weights.sum()).ravel()
    values = values.ravel()
    bar = "|" if absolute else ""
    summands = [
        f"{format_number(fraction)} × {bar}{format_number(value)}{bar}" if fraction else ""
        for fraction, value in zip(fractions, values, strict=True)
    ]
    # A value with no weight may be infinite.
    return format_sum(summands, fractions * np.where(fractions > 0, values, 0))


def format_entropy(counts: FloatArray) -> str:
    """Format the entropy of the distribution `counts` as "−a/n · log2(a/n) − b/n · log2(b/n)"."""
    total = format_number(counts.sum())
    summands = []
    for count in counts.ravel():
        fraction = f"{format_number(count)}/{total}"
        summands.append(f"{fraction} · log2({fraction})" if count else "")
    sign = "−" if any(summands) else ""
    return sign + format_sum(summands, counts, " − ")
