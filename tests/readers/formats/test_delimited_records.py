"""The compiled parser of delimited records, on seeded random input."""

import random

import pytest

from featsel_cli.core.schema import Dialect
from featsel_cli.kernels import loader
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats.delimited import DelimitedReader, DelimitedRecords
from helpers.serialization import format_csv

PLACEHOLDER_DELIMITER = "\x1f"
"""Replaced after writing, because `csv.writer` takes only a single-character delimiter."""
CELL_FRAGMENTS = ["a", " ", '"', "\n", "\r\n", PLACEHOLDER_DELIMITER, "é", "x" * 61]
MALFORMED_FRAGMENTS = [*'a,"" \n\n\r', "y" * 59]


@pytest.fixture(autouse=True, params=[False, True], ids=["unchecked", "bounds_checked"])
def kernel_build(request, monkeypatch):
    monkeypatch.setattr(loader, "is_bounds_check_enabled", request.param)


def parse_records(data, dialect, first_line_number=1):
    """Return the line number and the cells of each record in `data`."""
    return DelimitedRecords.from_block(LineBlock(data, first_line_number), dialect).decode_rows()


def generate_row(rng):
    cell_count = rng.randrange(3)
    cells = ["".join(rng.choices(CELL_FRAGMENTS, k=rng.randrange(4))) for _ in range(cell_count)]
    return ["k", *cells]


@pytest.mark.parametrize("delimiter", [",", "\t", "，", "_!_"])
def test_delimited_records_round_trip_csv_writer_output(delimiter):
    rng = random.Random(0)
    dialect = Dialect("", "csv", delimiter=delimiter, quote_char='"')
    for _ in range(300):
        rows = [generate_row(rng) for _ in range(rng.randint(1, 4))]
        terminator = rng.choice(["\n", "\r\n"])
        text = format_csv(rows, delimiter=PLACEHOLDER_DELIMITER, lineterminator=terminator)
        data = text.replace(PLACEHOLDER_DELIMITER, delimiter).encode()
        expected = [
            [cell.replace(PLACEHOLDER_DELIMITER, delimiter) for cell in row] for row in rows
        ]
        assert [cells for _, cells in parse_records(data, dialect)] == expected


@pytest.mark.parametrize("format_name", ["csv", "tsv"])
@pytest.mark.parametrize("skip_initial_space", [False, True])
def test_malformed_input_split_at_records_end_parses_identically(format_name, skip_initial_space):
    rng = random.Random(1)
    dialect = Dialect(
        "", format_name, delimiter=",", quote_char='"', skip_initial_space=skip_initial_space
    )
    for _ in range(1500):
        data = "".join(rng.choices(MALFORMED_FRAGMENTS, k=rng.randrange(30))).encode()
        first_half_lines = data[: data.rfind(b"\n", 0, len(data) // 2) + 1]
        end = DelimitedReader.find_complete_records_end(first_half_lines, dialect)
        actual = parse_records(data[:end], dialect)
        actual += parse_records(data[end:], dialect, 1 + data.count(b"\n", 0, end))
        assert actual == parse_records(data, dialect)
