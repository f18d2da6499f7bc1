"""Infer the unit of a feature column: a suffix such as `kg`, a duration, or none.

A column that the reference schema has keeps its unit, so that new values stay comparable.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from featsel_cli.core.schema import CARDINALITY_THRESHOLD, ColumnSpec
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError
from featsel_cli.inference.input_sample import InputSample
from featsel_cli.readers import durations, units

MAX_TICK_RATIO = 30
"""Arrow's time units differ by 1,000, so two means within this factor have the same unit."""


def infer_unit(
    sample: InputSample, index: int, explicit_type: str | None, reference_column: ColumnSpec | None
) -> str:
    """Return the unit of column `index` (a suffix such as `kg`, or a duration unit), or "".

    A typed `reference_column` determines the unit. Raise `DataError` if it had plain numbers that
    cannot be matched to this column's durations.
    """
    profile = sample.profiles[index]
    field = sample.dialect.fields[index]
    is_duration_type = field.storage_type.startswith("duration")
    if reference_column and reference_column.type:
        if is_duration_type and not reference_column.unit:
            return _match_duration_unit(sample, index, reference_column, bool(explicit_type))
        return reference_column.unit
    if explicit_type not in (None, "numeric"):
        return ""
    if is_duration_type or profile.has_durations:
        return durations.DURATION_UNIT
    if explicit_type:
        return profile.unit_suffix
    may_have_suffix = field.type in ("", "numeric", "text")
    return profile.unit_suffix if may_have_suffix and profile.has_quantities_with_units else ""


def is_suffix_unit(unit: str) -> bool:
    """Return True if `unit` is written after each number, which is not so for durations."""
    return unit not in ("", durations.DURATION_UNIT, durations.TICKS_UNIT)


def strip_unit_suffixes(sample: InputSample, unit_by_index: Mapping[int, str]) -> InputSample:
    """Return `sample` without the unit suffixes in its cells, and log the columns that had any."""
    suffixed_indices = [index for index, unit in unit_by_index.items() if is_suffix_unit(unit)]
    if not suffixed_indices:
        return sample
    columns = list(sample.columns)
    for index, unit in unit_by_index.items():
        if unit:
            columns[index] = [units.strip_unit_suffix(unit, cell) for cell in columns[index]]
    sample.log.add_to_summary(
        f"units in {sample.format_column_names(suffixed_indices)}",
        "every number has the same known unit suffix",
    )
    return replace(sample, columns=columns)


def _match_duration_unit(
    sample: InputSample, index: int, reference_column: ColumnSpec, has_explicit_type: bool
) -> str:
    """Return `TICKS_UNIT` if `reference_column` held the durations' stored integers, or else "".

    Earlier versions trained on those integers (ticks), and did not record their time unit. Raise
    `DataError` if a numeric reference may have another unit, unless `has_explicit_type`.
    """
    if reference_column.type == "categorical":
        categories = reference_column.categories
        if categories and all(re.fullmatch(r"-?\d+", category) for category in categories):
            return durations.TICKS_UNIT
        return ""
    if reference_column.type != "numeric" or reference_column.is_empty:
        return ""
    mean = reference_column.mean
    if has_explicit_type or (mean is not None and _is_plausible_tick_mean(sample, index, mean)):
        return durations.TICKS_UNIT
    name = reference_column.name
    raise DataError(
        f"{sample.dialect.source_name}: column {name!r} holds durations, but the earlier data had "
        "plain numbers, possibly in another unit; use durations in both, or pass "
        f"`--numeric {quote_argument(name)}` if the stored integers have the same unit"
    )


def _is_plausible_tick_mean(sample: InputSample, index: int, expected_mean: float) -> bool:
    """Return True if the durations in column `index`, as stored integers, fit `expected_mean`.

    Their mean must be within a factor of `MAX_TICK_RATIO`. A small, all-zero or partly negative
    sample is inconclusive, and also gives True.
    """
    cells = sample.profiles[index].raw_value_counts.elements()
    days = [durations.parse_duration(cell) or 0 for cell in cells]
    if len(days) <= CARDINALITY_THRESHOLD or min(days) < 0 or not any(days):
        return True
    time_unit = sample.dialect.fields[index].storage_type.removeprefix("duration").strip("[]")
    mean = sum(days) / len(days) * durations.TICKS_PER_DAY[time_unit]
    return expected_mean / MAX_TICK_RATIO <= mean <= expected_mean * MAX_TICK_RATIO
