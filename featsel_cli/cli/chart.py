"""Draws an evaluation's macro-F1 against the selection size, as text for a terminal."""

from collections.abc import Mapping, Sequence
from itertools import cycle, pairwise
from typing import TYPE_CHECKING, NamedTuple

from featsel_cli.evaluation.results import EvaluationResult

if TYPE_CHECKING:
    from rich.text import Text

_HEIGHT = 16
_MAX_WIDTH = 90
_MIN_PLOT_WIDTH = 10
_LEFT_MARGIN = 8
_MIN_RIGHT_MARGIN = 3
_ROWS_PER_TICK = 3
_MIN_SCORE_RANGE = 0.01
_LEGEND_GAP = "  "
# Each curve has its own marker, so that the chart is readable without color.
_MARKERS = "●■▲◆▼★○□△◇"
_COLORS = ("cyan", "magenta", "yellow", "green", "red", "blue")


class _Glyph(NamedTuple):
    character: str
    style: str


class _Point(NamedTuple):
    column: int
    score: float


_BLANK = _Glyph(" ", "")
_BASELINE = _Glyph("╌", "dim")


class _Canvas:
    """A grid of glyphs by (row, column), whose rows span the range of `scores`, highest first."""

    def __init__(self, scores: Sequence[float]) -> None:
        """Create an empty canvas whose vertical axis spans the range of `scores`."""
        self._max_score = max(scores)
        self._score_range = max(max(scores) - min(scores), _MIN_SCORE_RANGE)
        self._lines: dict[tuple[int, int], _Glyph] = {}
        self._markers: dict[tuple[int, int], _Glyph] = {}

    def draw_line(self, start: _Point, end: _Point, glyph: _Glyph) -> None:
        """Draw a straight line from `start` up to, but excluding, the column of `end`."""
        for column in range(start.column, end.column):
            rise = (end.score - start.score) * (column - start.column) / (end.column - start.column)
            self._lines[self._compute_row(start.score + rise), column] = glyph

    def draw_marker(self, point: _Point, glyph: _Glyph) -> None:
        """Draw `glyph` at `point`, or further right if it would hide another marker."""
        row = self._compute_row(point.score)
        column = point.column
        while (row, column) in self._markers:
            column += 1
        self._markers[row, column] = glyph

    def render_rows(self, width: int) -> "Text":
        """Return the first `width` columns as rich Text, with the score axis in the left margin."""
        from rich.text import Text

        glyphs = self._lines | self._markers
        text = Text()
        for row in range(_HEIGHT):
            score = self._max_score - self._score_range * row / (_HEIGHT - 1)
            axis_label = f"{score:.3f} ┤" if row % _ROWS_PER_TICK == 0 else "│"
            text.append(axis_label.rjust(_LEFT_MARGIN), "dim")
            for column in range(width):
                text.append(*glyphs.get((row, column), _BLANK))
            text.rstrip()
            text.append("\n")
        return text

    def _compute_row(self, score: float) -> int:
        """Return the index of the canvas row that shows `score`; row 0 has the highest score."""
        return round((self._max_score - score) / self._score_range * (_HEIGHT - 1))


def render_curves(evaluation: EvaluationResult, screen_width: int) -> "Text":
    """Return a text chart of macro-F1 by selection size, with one curve per selector.

    It includes the baseline, the axes and a legend, and is sized for `screen_width` columns.
    """
    from rich.text import Text

    results = evaluation.selections
    baseline_score = evaluation.baseline.macro_f1
    selector_names = dict.fromkeys(result.selector_name for result in results)
    # Overlapping markers are shifted into the right margin.
    right_margin = max(len(selector_names), _MIN_RIGHT_MARGIN)
    width = max(min(screen_width, _MAX_WIDTH) - _LEFT_MARGIN - right_margin, _MIN_PLOT_WIDTH)
    column_by_size = _assign_columns(evaluation, width)

    canvas = _Canvas([baseline_score, *(result.macro_f1 for result in results)])
    canvas.draw_line(_Point(0, baseline_score), _Point(width, baseline_score), _BASELINE)
    legend_entries = []
    for name, marker, color in zip(selector_names, cycle(_MARKERS), cycle(_COLORS), strict=False):
        points = sorted(
            _Point(column_by_size[result.top], result.macro_f1)
            for result in results
            if result.selector_name == name
        )
        for start, end in pairwise(points):
            canvas.draw_line(start, end, _Glyph("·", color))
        for point in points:
            canvas.draw_marker(point, _Glyph(marker, color))
        legend_entries.append(Text(f"{marker} {name}", color))
    baseline_label = f"{_BASELINE.character} all {evaluation.feature_noun}s"
    legend_entries.append(Text(baseline_label, _BASELINE.style))

    return Text.assemble(
        "macro-F1\n",
        canvas.render_rows(width + right_margin),
        f"{_format_size_axis(column_by_size)}\n",
        _render_legend(legend_entries, screen_width),
        "\n",
    )


def _assign_columns(evaluation: EvaluationResult, width: int) -> dict[str, int]:
    """Map each selection size, smallest first, to an evenly spaced chart column below `width`."""
    results = sorted(evaluation.selections, key=lambda result: result.features)
    sizes = dict.fromkeys(result.top for result in results)
    interval_count = max(len(sizes) - 1, 1)
    return {size: round(index * (width - 1) / interval_count) for index, size in enumerate(sizes)}


def _format_size_axis(column_by_size: Mapping[str, int]) -> str:
    """Return the chart's x-axis labels: a line with each selection size centered on its column."""
    axis = ""
    for size, column in column_by_size.items():
        axis = (axis + " ").ljust(column + _LEFT_MARGIN - len(size) // 2) + size
    return axis


def _render_legend(entries: Sequence["Text"], screen_width: int) -> "Text":
    """Join `entries` into indented lines of at most `screen_width` characters."""
    from rich.text import Text

    indent = " " * (_LEFT_MARGIN - len(_LEGEND_GAP))
    lines = [Text(indent)]
    for entry in entries:
        if len(lines[-1]) + len(_LEGEND_GAP) + len(entry) > screen_width:
            lines.append(Text(indent))
        lines[-1] += Text(_LEGEND_GAP) + entry
    return Text("\n").join(lines)
