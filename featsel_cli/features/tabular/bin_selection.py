"""Replacement of a numeric column's default MDL bins by equal-frequency ones."""

from dataclasses import replace

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.features.tabular.column_counts import BinCounts, ColumnCounts, ColumnSummary
from featsel_cli.scoring import pvalues
from featsel_cli.scoring.contingency import ContingencyTable, stack_by_row_count

_SIGNIFICANCE_LEVELS = np.array([0.01, 0.001])
"""For quartiles and deciles. Noise scores higher on deciles, so it must pass less often."""
_MIN_ROWS_PER_JOINT_CELL = 50


def apply_fallback_bins(column_counts: ColumnCounts) -> ColumnCounts:
    """Return a copy in which columns that MDL left uncut have equal-frequency bins, if significant.

    The more significant of quartiles and deciles is used. MDL needs a single threshold whose gain
    exceeds its coding cost, so it misses gradual and non-monotonic effects.
    """
    columns = list(column_counts.columns)
    uncut_indices = [
        index
        for index, column in enumerate(columns)
        if column.quartile_bins and not len(column.bin_edges)
    ]
    alternatives = [_get_quartiles_and_deciles(columns[index]) for index in uncut_indices]
    p_values = _compute_binning_p_values([bins for pair in alternatives for bins in pair])
    relative_p_values = p_values.reshape(-1, 2) / _SIGNIFICANCE_LEVELS
    for position in np.flatnonzero(relative_p_values.min(axis=1) <= 1):
        index = uncut_indices[position]
        best_bins = alternatives[position][relative_p_values[position].argmin()]
        columns[index] = columns[index].replace_bins(best_bins)
    return replace(column_counts, columns=columns)


def apply_unsupervised_bins(column_counts: ColumnCounts) -> ColumnCounts:
    """Return a copy with equal-frequency bins instead of the default ones, to measure interactions.

    Deciles are used if the rows can fill the joint table of two columns and the class, and
    otherwise quartiles.
    """
    class_counts = column_counts.class_counts
    rows_per_class = class_counts.n_samples / len(class_counts.class_names)

    def replace_default_bins(column: ColumnSummary) -> ColumnSummary:
        """Return a copy with deciles or quartiles, or `column` unless MDL binned it by default."""
        if not column.quartile_bins:
            return column
        quartiles, deciles = _get_quartiles_and_deciles(column)
        has_enough_rows = rows_per_class >= _MIN_ROWS_PER_JOINT_CELL * len(deciles.counts) ** 2
        return column.replace_bins(deciles if has_enough_rows else quartiles)

    columns = [replace_default_bins(column) for column in column_counts.columns]
    return replace(column_counts, columns=columns)


def _get_quartiles_and_deciles(column: ColumnSummary) -> tuple[BinCounts, BinCounts]:
    """Return the precomputed quartile and decile bin counts of a column that MDL binned."""
    assert column.quartile_bins and column.p_value_bins
    return column.quartile_bins, column.p_value_bins


def _compute_binning_p_values(binnings: list[BinCounts]) -> FloatArray:
    """Return the p-value of each of `binnings`, excluding its row of missing values."""
    non_missing_counts = [bins.counts[: len(bins.bin_edges) + 1] for bins in binnings]
    p_values = np.empty(len(binnings))
    for indices, counts in stack_by_row_count(non_missing_counts):
        p_values[indices] = pvalues.compute_p_values(ContingencyTable(counts))
    return p_values
