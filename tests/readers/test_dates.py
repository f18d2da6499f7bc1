"""Parsing of dates, by cell and by column."""

import random
from datetime import datetime, timedelta

import pytest

from featsel_cli.core import arrow
from featsel_cli.core.schema import ColumnSpec
from featsel_cli.readers.dates import parse_date, parse_date_by_order
from featsel_cli.readers.numeric import NumericBlock

EPOCH = datetime(1970, 1, 1)


@pytest.mark.parametrize(
    ("date_format", "order"),
    [
        ("%Y-%m-%d %H:%M:%S", "?"),
        ("%Y-%m-%dT%H:%M:%SZ", "?"),
        ("%Y/%m/%d %H:%M", "?"),
        ("%Y年%m月%d日", "?"),
        ("%d-%b-%y", "?"),
        ("%A, %B %d, %Y", "?"),
        ("%b-%Y", "?"),
        ("%Y-%m", "?"),
        ("%d.%m.%Y", "dmy"),
        ("%d/%m/%y", "dmy"),
        ("%m/%d/%Y %I:%M:%S %p", "mdy"),
        ("%y/%m/%d", "ymd"),
    ],
)
def test_date_column_matches_strptime_and_parse_date(date_format, order):
    rng = random.Random(2)
    timestamps = [rng.randrange(10**5, 2 * 10**9) for _ in range(200)]
    cells = [datetime.fromtimestamp(timestamp).strftime(date_format) for timestamp in timestamps]
    column = ColumnSpec("", 0, type="date", parse_format=order)
    block = NumericBlock.from_columns({0: arrow.from_strings(cells)}, [column], len(cells))

    actual = block.values[0].tolist()
    expected = [(datetime.strptime(cell, date_format) - EPOCH) / timedelta(1) for cell in cells]
    assert actual == pytest.approx(expected, abs=1e-9)
    assert actual == [parse_date(cell, order) for cell in cells]


@pytest.mark.parametrize("cell", ["1.2.3", "10-20", "1000-2000", "2019-20", "31/02/2020", "may be"])
def test_parse_date_by_order_date_like_text_has_no_order(cell):
    assert parse_date_by_order(cell) == {}


@pytest.mark.parametrize(
    "cell",
    [
        "05MAY2022:17:11:02",
        "Thu May 05 17:11:02 +0000 2022",
        "Thu May  5 17:11:02 UTC 2022",
        "2022/05/05 06:11:02 PM GMT+1",
    ],
)
def test_parse_date_nonstandard_timestamp_gives_utc(cell):
    expected = datetime(2022, 5, 5, 17, 11, 2) - EPOCH
    actual = timedelta(days=parse_date(cell, "?"))
    assert round(actual.total_seconds()) == expected.total_seconds()
