"""The stability and the drift of the selected features, which a ranking's columns hold."""

from typing import NamedTuple

import numpy as np

from featsel_cli.selection.ranking import Ranking

MIN_STABILITY = 0.6
"""The lowest threshold that Meinshausen and Bühlmann (2010) recommend."""
MAX_PSI = 0.25
"""By convention, a higher population stability index is a major shift."""

_MAX_WORST_FEATURES = 15


class MeasuredFeature(NamedTuple):
    """A selected feature's value of one measure, and whether that is past the measure's limit."""

    name: str
    value: float
    is_flagged: bool


class MeasureSummary(NamedTuple):
    """The selected features with the worst values of one measure, worst first."""

    limit: float
    worst_features: list[MeasuredFeature]
    flagged_count: int
    """The number of all selected features that are past `limit`."""


def summarize_stability(ranking: Ranking) -> MeasureSummary | None:
    """Return the least stable features of `ranking`, or None if it has no `stability` column."""
    return _summarize_column(ranking, "stability", MIN_STABILITY, worse_sign=-1)


def summarize_drift(ranking: Ranking) -> MeasureSummary | None:
    """Return the features of `ranking` that drift most, or None if it has no `psi` column."""
    return _summarize_column(ranking, "psi", MAX_PSI, worse_sign=1)


def _summarize_column(
    ranking: Ranking, name: str, limit: float, worse_sign: int
) -> MeasureSummary | None:
    """Summarize the column `name`, if any, whose values worsen in the direction `worse_sign`."""
    if name not in ranking.columns:
        return None
    values = ranking.columns[name][ranking.first_row_indices]
    is_flagged = worse_sign * values > worse_sign * limit
    names = ranking.format_bare_list()
    worst_features = [
        MeasuredFeature(names[index].as_py(), values[index], is_flagged[index])
        for index in np.argsort(-worse_sign * values, kind="stable")[:_MAX_WORST_FEATURES].tolist()
    ]
    return MeasureSummary(limit, worst_features, int(is_flagged.sum()))
