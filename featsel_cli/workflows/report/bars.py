"""The contents of the report's bar charts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.evaluation.results import EvaluationResult
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.workflows.report.audit import MeasureSummary
from featsel_cli.workflows.report.data import ReportData
from featsel_cli.workflows.report.formatting import format_percent, format_significant
from featsel_cli.workflows.report.top_features import ScoredFeature

# Classes of page.css.
_UNSELECTED_CSS_CLASS = "neutral"
_WARNING_CSS_CLASS = "color1"


class Bar(NamedTuple):
    """One row of a bar chart."""

    label: str
    value: float
    """Determines the length of the bar."""
    value_text: str
    css_class: str = ""
    annotation: str = ""
    """Follows `label`, after an arrow."""


def build_ranking_bars(report: ReportData) -> list[Bar]:
    """Return a bar for the score of each leading row, annotated with its class if it has one."""
    return [
        Bar(row.name, row.score, format_significant(row.score), annotation=row.class_name)
        for row in report.leading_rows
    ]


def build_feature_bars(features: Sequence[ScoredFeature]) -> list[Bar]:
    """Return a bar for the score of each of `features`, in gray if it is not selected."""
    return [
        Bar(
            label=feature.name,
            value=feature.score,
            value_text=format_significant(feature.score),
            css_class="" if feature.is_selected else _UNSELECTED_CSS_CLASS,
        )
        for feature in features
    ]


def build_measure_bars(summary: MeasureSummary) -> list[Bar]:
    """Return a bar for each of the worst features of `summary`, highlighted if it is flagged."""
    return [
        Bar(
            label=feature.name,
            value=feature.value,
            value_text=format_significant(feature.value),
            css_class=_WARNING_CSS_CLASS if feature.is_flagged else "",
        )
        for feature in summary.worst_features
    ]


def build_class_size_bars(class_counts: ClassCounts, class_indices: IntArray) -> list[Bar]:
    """Return a bar for the number of rows in each of `class_indices`."""
    sizes = class_counts.class_sizes
    return [
        Bar(class_counts.class_names[index], sizes[index], format_significant(sizes[index]))
        for index in class_indices
    ]


def build_empty_document_bars(
    class_counts: ClassCounts, empty_counts: IntArray, max_count: int
) -> list[Bar]:
    """Return bars for the fraction of each class's documents that contain no selected term.

    Only the `max_count` classes with the highest nonzero `empty_counts` get one, since choosing by
    fraction would fill the chart with classes of one document.
    """
    bars = []
    for index in np.argsort(-empty_counts, kind="stable")[:max_count]:
        if not empty_counts[index]:
            break
        class_size = class_counts.class_sizes[index]
        fraction = empty_counts[index] / class_size
        value_text = f"{format_percent(fraction)} of {format_significant(class_size)}"
        bars.append(Bar(class_counts.class_names[index], fraction, value_text, _WARNING_CSS_CLASS))
    return sorted(bars, key=lambda bar: bar.value, reverse=True)


def build_confusion_bars(evaluation: EvaluationResult) -> list[Bar]:
    """Return a bar for each frequent pair of an actual and a wrongly predicted class."""
    return [
        Bar(
            label=confusion.actual,
            value=confusion.rows,
            value_text=format_significant(confusion.rows),
            css_class=_WARNING_CSS_CLASS,
            annotation=confusion.predicted,
        )
        for confusion in evaluation.confusions
    ]
