"""Convert durations, in Arrow columns or as text, to days, and format them as text."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray

DURATION_UNIT = "duration"
"""The `ColumnSpec.unit` of durations. A plain number is invalid among them: it has no unit."""
TICKS_UNIT = "ticks"
"""The `ColumnSpec.unit` in a model trained on the integers that Arrow stores for durations."""

SECONDS_PER_DAY = 86_400
TICKS_PER_DAY: dict[str, int] = {
    unit: SECONDS_PER_DAY * 1000**power for power, unit in enumerate(["s", "ms", "us", "ns"])
}
_MAX_DURATION_LENGTH = 48
_CLOCK_PATTERN = r"""(?ax) (?: (?P<days>-?\d+) \ days? (?: ,?\ | $ ) )?
    (?: (?P<sign>[+-])? (?P<hours>\d+) : (?P<minutes>[0-5]\d) : (?P<seconds>[0-5]\d(?:\.\d+)?) )?"""
"""The formats of pandas, Python and SQL: `-1 days +23:55:00`, `1 day, 2:00:00`, `26:00:00`."""
_ISO_PATTERN = r"""(?ax) (?P<sign>-)? P (?=.) (?: (?P<days>-?\d+) D )? (?: T (?=.)
    (?: (?P<hours>\d+) H )? (?: (?P<minutes>\d+) M )? (?: (?P<seconds>\d+ (?:\.\d+)?) S )? )?"""


def parse_duration(cell: str) -> float | None:
    """Return the duration in `cell` as days, or None if it is not a duration."""
    text = " ".join(cell.split())
    if not 0 < len(text) <= _MAX_DURATION_LENGTH:
        return None
    is_iso = "P" in text[:2]
    match = re.fullmatch(_ISO_PATTERN if is_iso else _CLOCK_PATTERN, text)
    if not match:
        return None
    days, hours, minutes = (int(match[name] or 0) for name in ("days", "hours", "minutes"))
    seconds = 3600 * hours + 60 * minutes + Decimal(match["seconds"] or 0)
    if match["sign"] == "-":
        seconds = -seconds
        if is_iso:
            days = -days
    # One division of integers gives the same float as `convert_to_days`.
    numerator, denominator = (days * SECONDS_PER_DAY + seconds).as_integer_ratio()
    return numerator / (denominator * SECONDS_PER_DAY)


def get_ticks(column: arrow.Array) -> arrow.Array:
    """Return the integers that a duration column stores, in the column's time unit."""
    return column.view(pa.int64())


def convert_to_days(column: arrow.Array) -> FloatArray:
    """Return the days in each cell of a duration column. A null becomes NaN."""
    ticks = arrow.to_numpy(get_ticks(column), np.float64)
    return np.asarray(ticks / TICKS_PER_DAY[column.type.unit])


def format_durations(column: arrow.Array) -> arrow.StringArray:
    """Return a duration column as text that pandas parses. A null becomes an empty cell."""
    nanoseconds_per_tick = TICKS_PER_DAY["ns"] // TICKS_PER_DAY[column.type.unit]
    return arrow.from_strings(
        [
            "" if ticks is None else _format_duration(ticks * nanoseconds_per_tick)
            for ticks in get_ticks(column).to_pylist()
        ]
    )


def _format_duration(nanoseconds: int) -> str:
    """Return `nanoseconds` in a form such as `-1 days +23:55:00.5`."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    days, seconds = divmod(seconds, SECONDS_PER_DAY)
    sign = "+" if days < 0 else ""
    clock = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{days} days {clock}" + f".{fraction:09}".rstrip("0").rstrip(".")
