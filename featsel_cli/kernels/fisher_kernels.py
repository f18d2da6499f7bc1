"""Kernel for Fisher's two-sided exact test.

Hypergeometric probabilities are summed outwards from the mode, each as a ratio to the previous one.
That needs no factorials, so it keeps its precision for any number of rows.
"""

from typing import NamedTuple

from featsel_cli.kernels.loader import Float64Vector, Int64Vector, kernel

_TIE_TOLERANCE = 1 + 1e-9
"""Tables whose probabilities differ only by rounding are equally extreme."""
_NEGLIGIBLE_FRACTION = 1e-17
_MIN_WEIGHT = 1e-305


class TableMarginals(NamedTuple):
    """The totals of a 2×2 table: of its first row, of its first column, and of all cells."""

    row_total: float
    column_total: float
    grand_total: float


class FlatContingencyTables(NamedTuple):
    """Flattened contingency tables, whose last axis runs over the features."""

    counts: Float64Vector
    """Shape (values, classes, features)."""
    value_totals: Float64Vector
    """Shape (values, features)."""
    class_sizes: Float64Vector
    """Shape (classes, features)."""
    grand_totals: Float64Vector
    """Shape (features,)."""


@kernel
def find_min_p_values(
    tables: FlatContingencyTables, feature_indices: Int64Vector, p_values: Float64Vector
) -> None:
    """Lower `p_values[i]` to the smallest p-value of any cell of `feature_indices[i]`.

    Each (value, class) cell is tested against the rest of its table, as a 2×2 table.
    """
    counts, value_totals, class_sizes, grand_totals = tables
    feature_count = len(grand_totals)
    value_count = len(value_totals) // feature_count
    class_count = len(class_sizes) // feature_count
    for value_index in range(value_count):
        for class_index in range(class_count):
            offset = (value_index * class_count + class_index) * feature_count
            for index in range(len(feature_indices)):
                feature = feature_indices[index]
                margins = TableMarginals(
                    value_totals[value_index * feature_count + feature],
                    class_sizes[class_index * feature_count + feature],
                    grand_totals[feature],
                )
                observed = counts[offset + feature]
                p_values[index] = _compute_p_value(observed, margins, p_values[index])


def _compute_p_value(observed: float, margins: TableMarginals, limit: float) -> float:
    """Return the probability of a table no more likely than the observed, or `limit` if lower."""
    mode = float(
        int((margins.row_total + 1) * (margins.column_total + 1) / (margins.grand_total + 2))
    )
    if observed == mode or limit == 0:
        return limit
    observed_weight = _compute_weight(observed, mode, margins)
    if observed_weight < _MIN_WEIGHT:
        return 0.0
    # P(mode)² is at least 1/(1 + 12·variance), and the variance is below mode + 1.
    if (observed_weight / limit) * (observed_weight / limit) > 13 + 12 * mode:
        return limit
    threshold = observed_weight * _TIE_TOLERANCE
    total = 1.0
    tail = 1.0 if threshold >= 1 else 0.0
    for step in (-1.0, 1.0):
        count = mode
        weight = _compute_step_ratio(count, step, margins)
        while weight > observed_weight * _NEGLIGIBLE_FRACTION:
            total += weight
            if weight <= threshold:
                tail += weight
            count += step
            weight *= _compute_step_ratio(count, step, margins)
    return min(tail / total, limit)


def _compute_weight(observed: float, mode: float, margins: TableMarginals) -> float:
    """Return P(observed) / P(mode), or any value below _MIN_WEIGHT if it is that small."""
    step = 1.0 if observed > mode else -1.0
    count, weight = mode, 1.0
    while count != observed and weight >= _MIN_WEIGHT:
        weight *= _compute_step_ratio(count, step, margins)
        count += step
    return weight


def _compute_step_ratio(count: float, step: float, margins: TableMarginals) -> float:
    """Return P(count + step) / P(count) for a step of ±1. It is 0 at the end of the support."""
    row_rest = margins.row_total - count
    column_rest = margins.column_total - count
    opposite = margins.grand_total - margins.row_total - column_rest
    if step > 0:
        return row_rest * column_rest / ((count + 1) * (opposite + 1))
    return count * opposite / ((row_rest + 1) * (column_rest + 1))
