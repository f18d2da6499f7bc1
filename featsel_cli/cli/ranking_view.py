"""Shows a ranking as a table on a terminal."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from rich.cells import cell_len
from rich.console import Group
from rich.text import Text

from featsel_cli.cli import terminal
from featsel_cli.selection.ranking import Ranking
from featsel_cli.storage.training_metadata import format_training_cells
from featsel_cli.writers.p_values import format_p_value

_RESERVED_LINE_COUNT = 2
"""The command and the next prompt."""
_MIN_ROW_COUNT = 5
_OPTIONAL_FIELDS = ("class_df", "missing", "df", "source", "type", "p_value")
"""The columns that a narrow terminal omits, in that order."""
_COLUMN_GAP = 3
_MAX_UNFOLDED_WIDTH = 24
"""A wider cell may be folded, and so does not displace other columns."""
_SIGNIFICANT_DIGITS = 4
_MAX_PLAIN_NUMBER = 1e15


def print_ranking(
    ranking: Ranking, fields: Sequence[str] | None, summary: str, *, is_complete: bool
) -> None:
    """Print the `fields` of `ranking`, by default those that fit in the terminal's width.

    Unless `is_complete`, print only the rows that fit on the screen together with `summary`.
    """
    console = terminal.create_console()
    row_count = len(ranking) if is_complete else min(len(ranking), console.height)
    names = fields or [name for name in ranking.columns if name != "analysis"]
    cells_by_name = {name: _format_cells(ranking, name, row_count) for name in names}
    omitted_names = [] if fields else _find_omitted_fields(cells_by_name, console.width)
    names = [name for name in names if name not in omitted_names]
    rows = list(zip(*(cells_by_name[name] for name in names), strict=True))
    view = _build_view(ranking, names, rows, omitted_names)
    if not is_complete:
        summary_line_count = math.ceil(cell_len(f"featsel: {summary}") / console.width)
        max_height = console.height - _RESERVED_LINE_COUNT - summary_line_count
        while (
            len(rows) > _MIN_ROW_COUNT and (height := len(console.render_lines(view))) > max_height
        ):
            # A folded row takes several lines, so the rows are reduced in proportion.
            rows = rows[: max(len(rows) * max_height // height, _MIN_ROW_COUNT)]
            view = _build_view(ranking, names, rows, omitted_names)
    console.print(view)


def _find_omitted_fields(cells_by_name: Mapping[str, list[str]], max_width: int) -> list[str]:
    """Return the `_OPTIONAL_FIELDS` to omit so that the other columns fit in `max_width`."""
    widths = {
        name: min(max(map(cell_len, [name, *cells])), _MAX_UNFOLDED_WIDTH) + _COLUMN_GAP
        for name, cells in cells_by_name.items()
    }
    omitted_names = []
    for name in _OPTIONAL_FIELDS:
        if name in widths and sum(widths.values()) - _COLUMN_GAP > max_width:
            del widths[name]
            omitted_names.append(name)
    return omitted_names


def _build_view(
    ranking: Ranking,
    names: Sequence[str],
    rows: Sequence[Sequence[str]],
    omitted_names: Sequence[str],
) -> Group:
    """Return a table of the first `rows` of `ranking`, followed by notes on what it omits."""
    text_columns = {
        index
        for index, name in enumerate(names)
        if not isinstance(ranking.columns.get(name), np.ndarray)
    }
    notes = []
    if omitted_names:
        notes.append(f"not shown: {', '.join(omitted_names)}; use --fields, -o or a pipe")
    if len(rows) < len(ranking):
        notes.append(
            f"… and {len(ranking) - len(rows):,} more; use --top, -o or a pipe to see them"
        )
    table = terminal.build_table(names, rows, text_columns)
    return Group(table, *(Text(note, style="dim") for note in notes))


def _format_cells(ranking: Ranking, name: str, row_count: int) -> list[str]:
    """Return the first `row_count` cells of the column `name`, which may be a training column."""
    if name not in ranking.columns:
        return [format_training_cells(ranking.training_metadata)[name], *[""] * (row_count - 1)]
    values = ranking.columns[name][:row_count]
    if not isinstance(values, np.ndarray):
        return list(values.to_pylist())
    return list(map(format_p_value if name == "p_value" else _format_number, values.tolist()))


def _format_number(value: float) -> str:
    """Return `value` with four significant digits or its whole integer part; empty for NaN."""
    if math.isnan(value):
        return ""
    if 10 ** (_SIGNIFICANT_DIGITS - 1) <= abs(value) < _MAX_PLAIN_NUMBER:
        return f"{value:.0f}"
    return f"{value:.{_SIGNIFICANT_DIGITS}g}"
