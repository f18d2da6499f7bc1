"""The `ReportDetails` of a table: class distributions by value, and the unselected columns."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, safe_divide
from featsel_cli.errors import pluralize
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.moments import COUNT, MEAN, SHIFT, pool_moments_by_class
from featsel_cli.features.tabular.statistics import TabularStatistics
from featsel_cli.selection.top_k import select_top_k
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.report.details import SourceSelection
from featsel_cli.workflows.report.top_features import ScoredFeature

_MAX_CHARTED_COLUMNS = 60
_MAX_BARS_PER_COLUMN = 16
_RESIDUAL_DECIMALS = 9
"""Pearson residuals that differ only beyond this many decimals are equal up to rounding error."""


class ValueContrast(NamedTuple):
    """The class most associated with a column, and the values that most raise and lower it."""

    class_index: int
    high_value_index: int
    low_value_index: int


class ColumnDistribution(NamedTuple):
    """One column's rows by value and class. The last value may pool the rarest ones."""

    name: str
    p_value: float
    value_names: list[str]
    value_totals: IntArray
    """The number of rows with each value, at least 1, shape (n_values,)."""
    counts: IntArray
    """Shape (n_values, n_classes). A row with several labels counts in each of its classes."""
    contrast: ValueContrast | None
    """None if the values do not differ in their class distribution."""
    class_means: FloatArray | None
    """A numeric column's mean in each class, or NaN if the class has only missing cells."""

    @property
    def class_rates(self) -> FloatArray:
        """The fraction of each value's rows that have each class, shape (n_values, n_classes)."""
        return safe_divide(self.counts, self.value_totals[:, None])


@dataclass(frozen=True)
class TabularReportDetails:
    """The data for tabular.html."""

    template_name: ClassVar[str] = "tabular.html"

    selected_count: int
    distributions: list[ColumnDistribution]
    """Those of the first selected columns, in ranking order."""
    unselected_columns: list[ScoredFeature]
    """The columns that were scored but not selected, best first."""
    can_reread_rows: bool = True

    def compute_class_fractions(self, class_sizes: IntArray) -> dict[str, FloatArray]:
        """Return {}, since tabular data adds no column to the report's table of classes."""
        return {}


def collect_tabular_details(
    job: Job, statistics: TabularStatistics, selection: SourceSelection
) -> TabularReportDetails:
    """Return the selected columns' class distributions, and the unselected columns' scores."""
    counts = statistics.feature_counts
    charted_indices = selection.feature_indices[:_MAX_CHARTED_COLUMNS]
    distributions = [
        _compute_distribution(counts.columns[index], p_value, counts.label_set_indicator)
        for index, p_value in zip(charted_indices, selection.p_values, strict=False)
    ]
    return TabularReportDetails(
        selected_count=len(selection.feature_indices),
        distributions=distributions,
        unselected_columns=_rank_unselected_columns(statistics, selection),
    )


def _rank_unselected_columns(
    statistics: TabularStatistics, selection: SourceSelection
) -> list[ScoredFeature]:
    """Return the scorable columns outside `selection`, best first."""
    method = selection.method
    scorable_indices, _ = statistics.find_scorable_features(method)
    indices = np.setdiff1d(scorable_indices, selection.feature_indices)
    scores = statistics.compute_scores(method, selection.combine, indices)
    order = select_top_k(
        method.to_ranking_scores(scores),
        statistics.create_name_lookup(indices),
        get_p_values=statistics.create_tie_break_lookup(method, indices),
    )
    return [
        ScoredFeature(statistics.feature_counts.columns[index].name, score, is_selected=False)
        for index, score in zip(indices[order], scores[order], strict=True)
    ]


def _compute_distribution(
    column: ColumnSummary, p_value: float, label_set_indicator: FloatArray | None
) -> ColumnDistribution:
    """Return the row counts of `column` by value and class, with the rarest values pooled.

    For multilabel data, `label_set_indicator` maps label sets to classes.
    """
    charted_indices, pooled_indices = _split_rare_values(column)
    all_value_names = column.format_value_names()
    value_names = [all_value_names[index] for index in charted_indices]
    counts = column.counts[charted_indices]
    if len(pooled_indices):
        value_names.append(pluralize(len(pooled_indices), "rarer value"))
        counts = np.vstack([counts, column.counts[pooled_indices].sum(axis=0)])
    value_totals = counts.sum(axis=1)
    if label_set_indicator is not None:
        counts = (counts @ label_set_indicator.T).astype(np.int64)

    class_means = None
    if column.column_type == "numeric":
        moments = pool_moments_by_class(column.moments, label_set_indicator)
        class_means = np.where(moments[COUNT] > 0, moments[SHIFT] + moments[MEAN], np.nan)
    return ColumnDistribution(
        name=column.name,
        p_value=p_value,
        value_names=value_names,
        value_totals=value_totals,
        counts=counts,
        contrast=_find_contrast(counts, value_totals, len(charted_indices)),
        class_means=class_means,
    )


def _split_rare_values(column: ColumnSummary) -> tuple[IntArray, IntArray]:
    """Return the indices of the values that get a bar each, and of those that share the last bar.

    Bins keep their order, and categories are sorted by frequency. Values with no rows are omitted.
    A rare value of a high-cardinality column never gets a bar, since it may identify a person.
    """
    value_totals = column.counts.sum(axis=1)
    is_rare = column.find_rare_values()
    indices = np.lexsort((-value_totals, is_rare))
    indices = indices[value_totals[indices] > 0]
    charted_count = int(np.count_nonzero(~is_rare[indices]))
    if len(indices) > _MAX_BARS_PER_COLUMN:
        charted_count = min(charted_count, _MAX_BARS_PER_COLUMN - 1)
    charted_indices = indices[:charted_count]
    if column.base_type == "numeric":
        charted_indices = np.sort(charted_indices)
    return charted_indices, indices[charted_count:]


def _find_contrast(
    counts: IntArray, value_totals: IntArray, unpooled_count: int
) -> ValueContrast | None:
    """Return the class that varies most by value, with its most and least associated values.

    Compare the first `unpooled_count` rows of `counts`, and return None if they do not differ.
    Pearson residuals are used instead of rates, so that values with few rows do not dominate.
    """
    expected = np.outer(value_totals, counts.sum(axis=0) / max(value_totals.sum(), 1))
    residuals = safe_divide(counts - expected, np.sqrt(expected))[:unpooled_count]
    if unpooled_count < 2 or np.abs(residuals).max() < 10.0**-_RESIDUAL_DECIMALS:
        return None
    class_index = int(np.square(residuals).sum(axis=0).round(_RESIDUAL_DECIMALS).argmax())
    high_value_index = int(residuals[:, class_index].argmax())
    low_value_index = int(residuals[:, class_index].argmin())
    if high_value_index == low_value_index:
        return None
    return ValueContrast(class_index, high_value_index, low_value_index)
