"""Parsing and formatting of durations."""

import random

import pandas as pd
import pyarrow as pa
import pytest

from featsel_cli.readers.durations import format_durations, parse_duration
from helpers.value_data import DURATION_FORMATTERS

MICROSECONDS_PER_DAY = 86_400_000_000
_rng = random.Random(0)
MICROSECONDS = [_rng.randint(-9999, 9999) * 10 ** _rng.randrange(9) for _ in range(500)]
DURATIONS = pd.to_timedelta(MICROSECONDS, unit="us")
EXPECTED_DAYS = [value / MICROSECONDS_PER_DAY for value in MICROSECONDS]


@pytest.mark.parametrize("format_name", ["pandas", "python", "iso"])
def test_parse_duration_random_values_give_days(format_name):
    cells = map(DURATION_FORMATTERS[format_name], DURATIONS)
    assert [parse_duration(cell) for cell in cells] == EXPECTED_DAYS


def test_format_durations_random_values_round_trip():
    cells = format_durations(pa.array(DURATIONS)).to_pylist()
    assert pd.to_timedelta(cells).tolist() == DURATIONS.tolist()
    assert [parse_duration(cell) for cell in cells] == EXPECTED_DAYS


@pytest.mark.parametrize("cell", ["", "P", "PT", "5", "5:30", "P1M", "1 days ago", "1:75:00"])
def test_parse_duration_other_text_returns_none(cell):
    assert parse_duration(cell) is None
