"""Kernel for the conditional entropies of all features at once, from sparse indicators.

A feature's states are its indicators and a default state, whose probability is the remainder.
"""

from typing import NamedTuple

import numpy as np

from featsel_cli.kernels.loader import Float64Vector, Int32Vector, Int64Vector, kernel

_MANTISSA_BITS = 52
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_EXPONENT_BIAS = 1023
_LOG2_E = 1.4426950408889634
_TABLE_BITS = 9
_TABLE_POINTS = 1 + (np.arange(1 << _TABLE_BITS) + 0.5) / (1 << _TABLE_BITS)
"""The centers of equal intervals between 1 and 2."""
_TABLE_RECIPROCALS = 1 / _TABLE_POINTS
_TABLE_LOGARITHMS = np.log2(_TABLE_POINTS)


class IndicatorRows(NamedTuple):
    """The indicators of each row, in CSR form."""

    indices: Int32Vector
    indptr: Int64Vector
    row_probabilities: Float64Vector
    feature_indices: Int64Vector
    """The feature of each indicator."""
    is_binary: int
    """Whether feature i has only indicator i, as for terms."""


class StratumDistribution(NamedTuple):
    """P(stratum, indicator) in CSR form, and P(stratum)."""

    joint_probabilities: Float64Vector
    indices: Int32Vector
    indptr: Int64Vector
    stratum_probabilities: Float64Vector


class RowGroups(NamedTuple):
    """Disjoint groups of rows, each within one stratum, in order of stratum."""

    row_indices: Int64Vector
    row_offsets: Int64Vector
    """Group i has `row_indices[row_offsets[i] : row_offsets[i + 1]]`."""
    group_offsets: Int64Vector
    """Stratum i has the groups from `group_offsets[i]` up to `group_offsets[i + 1]`."""


class EntropyWorkspace(NamedTuple):
    """Scratch arrays. The probabilities are all zeros between calls."""

    group_probabilities: Float64Vector
    remainder_probabilities: Float64Vector
    """Both are by indicator."""
    feature_probabilities: Float64Vector
    group_indicators: Int32Vector
    """One element longer than the number of indicators."""


@kernel
def add_conditional_entropies(
    rows: IndicatorRows,
    strata: StratumDistribution,
    groups: RowGroups,
    workspace: EntropyWorkspace,
    entropies: Float64Vector,
) -> None:
    """Add Σ P(group) · H(feature | group) to each feature's element of `entropies`, in bits.

    The sum is over `groups` and the remainder of each stratum, which is derived by subtraction.
    """
    in_group, in_remainder = workspace.group_probabilities, workspace.remainder_probabilities
    for stratum in range(len(strata.stratum_probabilities)):
        start, stop = strata.indptr[stratum], strata.indptr[stratum + 1]
        for entry in range(start, stop):
            in_remainder[strata.indices[entry]] = strata.joint_probabilities[entry]
        remainder = strata.stratum_probabilities[stratum]
        for group in range(groups.group_offsets[stratum], groups.group_offsets[stratum + 1]):
            members = groups.row_indices[groups.row_offsets[group] : groups.row_offsets[group + 1]]
            total, indicator_count = _accumulate_rows(rows, members, workspace)
            indicators = workspace.group_indicators[:indicator_count]
            for indicator in indicators:
                in_remainder[indicator] -= in_group[indicator]
            remainder -= total
            _add_entropies(rows, indicators, in_group, total, workspace, entropies)
        indicators = strata.indices[start:stop]
        _add_entropies(rows, indicators, in_remainder, remainder, workspace, entropies)


def _accumulate_rows(
    rows: IndicatorRows, row_indices: Int64Vector, workspace: EntropyWorkspace
) -> tuple[float, int]:
    """Sum the rows at `row_indices` into the group arrays of `workspace`.

    Return their total probability, and the number of their distinct indicators.
    """
    total = 0.0
    indicator_count = 0
    for row in row_indices:
        probability = rows.row_probabilities[row]
        total += probability
        for indicator in rows.indices[rows.indptr[row] : rows.indptr[row + 1]]:
            # The unconditional store avoids an unpredictable branch.
            workspace.group_indicators[indicator_count] = indicator
            indicator_count += workspace.group_probabilities[indicator] == 0
            workspace.group_probabilities[indicator] += probability
    return total, indicator_count


def _add_entropies(
    rows: IndicatorRows,
    indicators: Int32Vector,
    probabilities: Float64Vector,
    total: float,
    workspace: EntropyWorkspace,
    entropies: Float64Vector,
) -> None:
    """Add P(group) · H(feature | group) to `entropies`, and reset `probabilities` to zeros.

    P(group) is `total`, and `probabilities` holds P(group, indicator) at the distinct `indicators`.
    A feature with none of them has only its default state, and contributes 0.
    """
    total_term = _compute_entropy_term(total)
    if rows.is_binary:
        # Without the sums by feature, this takes 40% less time.
        for feature in indicators:
            probability = probabilities[feature]
            absent_term = _compute_entropy_term(total - probability)
            entropies[feature] += _compute_entropy_term(probability) + absent_term - total_term
            probabilities[feature] = 0
        return
    for indicator in indicators:
        feature = rows.feature_indices[indicator]
        entropies[feature] += _compute_entropy_term(probabilities[indicator])
        workspace.feature_probabilities[feature] += probabilities[indicator]
        probabilities[indicator] = 0
    for indicator in indicators:
        feature = rows.feature_indices[indicator]
        non_default = workspace.feature_probabilities[feature]
        if non_default:
            entropies[feature] += _compute_entropy_term(total - non_default) - total_term
            workspace.feature_probabilities[feature] = 0


def _compute_entropy_term(probability: float) -> float:
    """Return -p log2 p, or 0 for an empty cell, which subtraction may leave slightly negative."""
    return -probability * compute_log2(probability) if probability > 0 else 0.0


def compute_log2(value: float) -> float:
    """Return the binary logarithm of the positive, normal `value`, with an error of about 1e-15.

    Its mantissa is a table point times 1 + x, with x so small that four terms give ln(1 + x).
    """
    bits = np.float64(value).view(np.int64)
    exponent = (bits >> _MANTISSA_BITS) - _EXPONENT_BIAS
    fraction_bits = bits & _MANTISSA_MASK
    mantissa = np.int64(fraction_bits | _EXPONENT_BIAS << _MANTISSA_BITS).view(np.float64)
    index = fraction_bits >> (_MANTISSA_BITS - _TABLE_BITS)
    x = mantissa * _TABLE_RECIPROCALS[index] - 1
    series = x + x * x * (x * (1 / 3) - 1 / 2 - x * x / 4)
    return float(exponent + _TABLE_LOGARITHMS[index] + _LOG2_E * series)
