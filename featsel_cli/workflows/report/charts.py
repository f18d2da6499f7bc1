"""The geometry of the report's charts. Positions are percentages, so a chart fits any width."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, unique_sorted
from featsel_cli.evaluation.results import EvaluationResult
from featsel_cli.workflows.report.data import ScoreCurve

_MAX_LINE_POINTS = 300
_MAX_TICKS = 6
_TICK_STEP_MULTIPLIERS = (1, 2, 5, 10, 20)
_MIN_RELATIVE_AXIS_SPAN = 1e-3

# An axis of counts is logarithmic if it exceeds this count, and its ends have at least this ratio.
_MAX_LINEAR_COUNT = 50
_MIN_LOGARITHMIC_RATIO = 10
_MIN_DECADE_TICKS_RATIO = 300
"""From this ratio between its ends, a logarithmic axis has ticks only at powers of ten."""
_MAX_DECADES = 10

_MAX_PLOTTED_MAGNITUDE = 1e300
"""Larger values are clipped, since the length of their axis could overflow."""
_INFINITY_FACTOR = 1.2


class ChartAxis(NamedTuple):
    """The range, ticks and scale of an axis."""

    minimum: float
    maximum: float
    ticks: list[float]
    is_logarithmic: bool = False

    def to_percent(self, value: float) -> float:
        """Return the position of `value` on the axis, from 0 at `minimum` to 100 at `maximum`."""
        scale = math.log if self.is_logarithmic else float
        start = scale(self.minimum)
        return round(100 * (scale(value) - start) / (scale(self.maximum) - start), 2)


class LineChart(NamedTuple):
    """Two axes, and the (x, y) points of each line by name."""

    x_axis: ChartAxis
    y_axis: ChartAxis
    lines: dict[str, list[tuple[float, float]]]


def compute_bar_lengths(values: Sequence[float], full_scale: float) -> list[float]:
    """Return the magnitudes of `values` as percentages of the largest, or of `full_scale`.

    The higher of the two applies.
    """
    magnitudes = _replace_non_finite(np.abs(np.array(values, float)))
    return list((100 * (magnitudes / (magnitudes.max(initial=full_scale) or 1))).round(1))


def build_score_chart(curve: ScoreCurve) -> LineChart:
    """Return the chart of score against rank, with the lines `candidates` and `selected`."""
    scores = _replace_non_finite(curve.ranking_scores)

    def build_line(ranks: IntArray) -> list[tuple[float, float]]:
        """Return the (rank, score) points of the 1-based `ranks`, downsampled if there are many."""
        return [(rank, float(scores[rank - 1])) for rank in _downsample_ranks(ranks).tolist()]

    return LineChart(
        x_axis=_build_count_axis(1, len(scores)),
        y_axis=_build_linear_axis(min(0, float(scores.min())), float(scores.max())),
        lines={
            "candidates": build_line(np.arange(1, len(scores) + 1)),
            "selected": build_line(curve.selected_ranks),
        },
    )


def build_evaluation_chart(evaluation: EvaluationResult) -> LineChart:
    """Return the chart of macro-F1 against the number of features, with a line per selector."""
    results = evaluation.selections
    lines: dict[str, list[tuple[float, float]]] = {result.selector_name: [] for result in results}
    for result in sorted(results, key=lambda result: result.features):
        lines[result.selector_name].append((result.features, result.macro_f1))
    feature_counts = [result.features for result in results]
    # The y axis also covers the baseline and the standard-error band.
    y_values = [result.macro_f1 for result in (evaluation.baseline, *results)]
    y_values.append(evaluation.best.macro_f1 - evaluation.standard_error)
    return LineChart(
        x_axis=_build_count_axis(min(feature_counts), max(feature_counts)),
        y_axis=_build_linear_axis(min(y_values), max(y_values)),
        lines=lines,
    )


def _build_linear_axis(minimum: float, maximum: float, min_step: float = 0) -> ChartAxis:
    """Return an axis that covers the range in steps of 1, 2 or 5 times a power of ten."""
    span = max(maximum - minimum, _MIN_RELATIVE_AXIS_SPAN * abs(maximum)) or 1
    power_of_ten = 10.0 ** math.floor(math.log10(span / _MAX_TICKS))
    steps = (multiplier * power_of_ten for multiplier in _TICK_STEP_MULTIPLIERS)
    step = max(next(step for step in steps if span / step < _MAX_TICKS), min_step)
    first_multiple = math.floor(minimum / step)
    last_multiple = max(math.ceil(maximum / step), first_multiple + 1)
    ticks = [multiple * step for multiple in range(first_multiple, last_multiple + 1)]
    return ChartAxis(ticks[0], ticks[-1], ticks)


def _build_count_axis(minimum: int, maximum: int) -> ChartAxis:
    """Return an axis with integer ticks, which is logarithmic if the range of counts is wide."""
    if maximum <= _MAX_LINEAR_COUNT or maximum < _MIN_LOGARITHMIC_RATIO * minimum:
        return _build_linear_axis(minimum, maximum, min_step=1)
    mantissas = (1, 3) if maximum < _MIN_DECADE_TICKS_RATIO * minimum else (1,)
    round_values = [
        mantissa * 10.0**exponent for exponent in range(_MAX_DECADES) for mantissa in mantissas
    ]
    ticks = [value for value in round_values if minimum <= value <= maximum]
    return ChartAxis(minimum, maximum, ticks, is_logarithmic=True)


def _downsample_ranks(ranks: IntArray) -> IntArray:
    """Return up to `_MAX_LINE_POINTS` of `ranks`, spaced logarithmically, including both ends."""
    if len(ranks) <= _MAX_LINE_POINTS:
        return ranks
    positions = np.geomspace(1, len(ranks), _MAX_LINE_POINTS).round().astype(int) - 1
    return ranks.take(unique_sorted(positions))


def _replace_non_finite(values: FloatArray) -> FloatArray:
    """Return `values` clipped, with non-finite ones set slightly above the largest finite one.

    A feature that separates the classes perfectly has an infinite F statistic.
    """
    is_finite = np.isfinite(values)
    clipped = values.clip(-_MAX_PLOTTED_MAGNITUDE, _MAX_PLOTTED_MAGNITUDE)
    replacement = _INFINITY_FACTOR * clipped[is_finite].max(initial=0) or 1
    return np.where(is_finite, clipped, replacement)
