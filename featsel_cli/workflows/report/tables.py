"""The contents of the report's searchable tables, formatted as text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import AnyArray
from featsel_cli.evaluation.results import EvaluationResult
from featsel_cli.selection.ranking import Ranking, RankingColumn
from featsel_cli.workflows.report.data import ReportData
from featsel_cli.workflows.report.formatting import (
    format_display_text,
    format_percent,
    format_significant,
)
from featsel_cli.workflows.report.top_features import ScoredFeature
from featsel_cli.writers.p_values import format_p_value

_MAX_VISIBLE_ROWS = 2000
_MAX_EMBEDDED_ROWS = 50_000
_MAX_FEATURES_PER_CELL = 5
_MAX_UNWRAPPED_LENGTH = 16

_format_table_number = partial(format_significant, digits=6)


class ReportColumn(NamedTuple):
    """A table's column. Text is left-aligned and searchable; any other column sorts as numbers."""

    name: str
    cells: Sequence[str]
    is_text: bool = False

    @property
    def is_wrapped(self) -> bool:
        """True if a cell is long text. Shorter cells stay on one line, so no word is broken."""
        return self.is_text and any(len(cell) > _MAX_UNWRAPPED_LENGTH for cell in self.cells)


class ReportTable(NamedTuple):
    """A table whose first rows are visible. The page embeds more rows for search and sorting."""

    columns: list[ReportColumn]
    total_row_count: int
    """The number of rows before `columns` were truncated to `_MAX_EMBEDDED_ROWS`."""
    marked_row_index: int | None = None
    """The row to highlight."""

    @property
    def embedded_row_count(self) -> int:
        """The number of rows that the page holds, visible or hidden."""
        return len(self.columns[0].cells)

    @property
    def visible_rows(self) -> list[tuple[str, ...]]:
        """The cells of the first `_MAX_VISIBLE_ROWS` rows, one tuple per row."""
        return self._slice_rows(slice(_MAX_VISIBLE_ROWS))

    def format_hidden_rows(self) -> str:
        """Return the rows after `visible_rows` as TSV. Tabs in cells are already escaped."""
        rows = self._slice_rows(slice(_MAX_VISIBLE_ROWS, None))
        return "\n".join("\t".join(row) for row in rows)

    def _slice_rows(self, row_slice: slice) -> list[tuple[str, ...]]:
        """Return the rows in `row_slice`, each as a tuple of cells."""
        return list(zip(*(column.cells[row_slice] for column in self.columns), strict=True))


def build_ranking_table(ranking: Ranking) -> ReportTable:
    """Return a table of ranks and the columns of `ranking`, except for the constant `analysis`."""
    row_count = min(len(ranking), _MAX_EMBEDDED_ROWS)
    columns = [ReportColumn("rank", [f"{rank:,}" for rank in range(1, row_count + 1)])]
    for name, cells in ranking.columns.items():
        if name != "analysis":
            columns.append(_format_ranking_column(name, cells[:row_count]))
    return ReportTable(columns, len(ranking))


def build_class_table(report: ReportData) -> ReportTable:
    """Return a table of each class's size and top features, largest class first."""
    class_counts = report.class_counts
    class_indices = report.class_indices_by_size[:_MAX_EMBEDDED_ROWS]
    row_noun = report.counts.feature_counts.row_noun
    columns = [
        _format_text_column("class", [class_counts.class_names[index] for index in class_indices]),
        _format_number_column(f"{row_noun}s", class_counts.class_sizes[class_indices]),
    ]
    for details in report.details:
        for name, fractions in details.compute_class_fractions(class_counts.class_sizes).items():
            columns.append(_format_number_column(name, fractions[class_indices], format_percent))
    top_feature_cells = [
        _format_feature_list(report.top_features_by_class.get(index, [])) for index in class_indices
    ]
    # With two classes, a table's columns score the same for both, so the cells would be equal.
    if len(set(top_feature_cells)) > 1:
        columns.append(
            _format_text_column(f"top {report.ranking.feature_noun}s", top_feature_cells)
        )
    return ReportTable(columns, len(class_counts.class_names))


def build_unselected_table(features: Sequence[ScoredFeature]) -> ReportTable:
    """Return a table of the names and scores of `features`, which are unselected columns."""
    embedded = features[:_MAX_EMBEDDED_ROWS]
    columns = [
        _format_text_column("column", [feature.name for feature in embedded]),
        _format_number_column("score", np.array([feature.score for feature in embedded])),
    ]
    return ReportTable(columns, len(features))


def build_evaluation_table(evaluation: EvaluationResult) -> ReportTable:
    """Return a table of the metrics of the baseline and of each selection, marking one row."""
    results = [evaluation.baseline, *evaluation.selections]
    recommended_index = results.index(evaluation.recommended)
    selector_names = [result.selector_name for result in results]
    if not evaluation.is_vocab:
        selector_names[recommended_index] += " ◀\N{NO-BREAK SPACE}recommended"

    def format_estimate(mean: float, std: float) -> str:
        """Return "mean ± standard error", where `std` is the standard deviation across folds."""
        standard_error = std / evaluation.fold_count**0.5
        return f"{mean:.3f} ± {standard_error:.3f}"

    columns = [
        _format_text_column("selector", selector_names),
        ReportColumn(f"{evaluation.feature_noun}s", [f"{result.features:,}" for result in results]),
        ReportColumn(
            "macro-F1", [format_estimate(result.macro_f1, result.macro_f1_sd) for result in results]
        ),
        ReportColumn(
            "accuracy", [format_estimate(result.accuracy, result.accuracy_sd) for result in results]
        ),
    ]
    if all(result.roc_auc is not None for result in results):
        columns.append(ReportColumn("ROC AUC", [f"{result.roc_auc:.3f}" for result in results]))
    return ReportTable(columns, len(results), marked_row_index=recommended_index)


def build_class_metrics_table(evaluation: EvaluationResult) -> ReportTable:
    """Return a table of each class's metrics under the recommended selection, lowest F1 first."""
    rows = sorted(evaluation.class_metrics, key=lambda row: row.f1)[:_MAX_EMBEDDED_ROWS]
    columns = [
        _format_text_column("class", [row.name for row in rows]),
        ReportColumn("support", [f"{row.rows:,}" for row in rows]),
        ReportColumn("precision", [f"{row.precision:.3f}" for row in rows]),
        ReportColumn("recall", [f"{row.recall:.3f}" for row in rows]),
        ReportColumn("F1", [f"{row.f1:.3f}" for row in rows]),
    ]
    return ReportTable(columns, len(evaluation.class_metrics))


def _format_feature_list(features: Sequence[ScoredFeature]) -> str:
    """Format the first few `features` as "name score · name† score"; † marks an unselected one."""
    return " · ".join(
        f"{feature.name}{'' if feature.is_selected else '†'}"
        f"\N{NO-BREAK SPACE}{format_significant(feature.score)}"
        for feature in features[:_MAX_FEATURES_PER_CELL]
    )


def _format_ranking_column(name: str, cells: RankingColumn) -> ReportColumn:
    """Return a report column of `cells`, formatted as text, as p-values or as other numbers."""
    if not isinstance(cells, np.ndarray):
        return _format_text_column(name, cells.to_pylist())
    if name == "p_value":
        return _format_number_column(name, cells, format_p_value)
    return _format_number_column(name, cells)


def _format_number_column(
    name: str, values: AnyArray, format_value: Callable[[float], str] = _format_table_number
) -> ReportColumn:
    """Return a column of `values`, calling `format_value` once for each distinct one."""
    distinct_values, inverse_indices = np.unique(values, return_inverse=True)
    texts = np.array([format_value(value) for value in distinct_values.tolist()], object)
    return ReportColumn(name, texts[inverse_indices].tolist())


def _format_text_column(name: str, texts: Sequence[str]) -> ReportColumn:
    """Return a searchable column of `texts`, truncated and with control characters escaped."""
    return ReportColumn(name, [format_display_text(text) for text in texts], is_text=True)
