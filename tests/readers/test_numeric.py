"""NumericBlock's parsing of whole columns, against `parse_number` and against known values."""

import random

import numpy as np
import pyarrow as pa
import pytest

from featsel_cli.core import arrow
from featsel_cli.core.schema import ColumnSpec
from featsel_cli.readers.numbers import parse_number
from featsel_cli.readers.numeric import NumericBlock

CELL_FRAGMENTS = [*"0157.,- $€%()e+\n", "12", "345", ",000", ".000", "NA", "２", "12345678"]


def parse_columns(columns, decimal_separators=".,"):
    """Return the NumericBlock of `columns`, which are lists of strings."""
    cells = {index: arrow.from_strings(column) for index, column in enumerate(columns)}
    specs = [
        ColumnSpec("", index, type="numeric", parse_format=decimal_separators) for index in cells
    ]
    return NumericBlock.from_columns(cells, specs, row_count=len(columns[0]))


def to_finite_array(values):
    """Return `values` as floats, with NaN in place of None and infinities."""
    array = np.array(values, float)
    return np.where(np.isinf(array), np.nan, array)


@pytest.mark.parametrize("separators", [".", ",", ".,", ",.", "?"])
def test_numeric_block_random_cells_match_parse_number(separators):
    rng = random.Random(0)
    columns = [
        ["".join(rng.choices(CELL_FRAGMENTS, k=rng.randrange(6))) for _ in range(10)]
        for _ in range(3000)
    ]
    expected = [[parse_number(cell, separators) for cell in column] for column in columns]
    block = parse_columns(columns, separators)
    np.testing.assert_array_equal(block.values, to_finite_array(expected))

    expected_invalid_rows = {
        index: values.index(None) for index, values in enumerate(expected) if None in values
    }
    actual_invalid_rows = dict(block.first_text_rows)
    for index, row_index in block.first_format_error_rows.items():
        actual_invalid_rows[index] = min(row_index, actual_invalid_rows.get(index, row_index))
    assert actual_invalid_rows == expected_invalid_rows


@pytest.mark.parametrize("separators", [".", ",", "?"])
def test_numeric_block_ascii_substitutions_match_parse_number(separators):
    numerals = [sign + "987654321"[:length] for sign in ("", "-") for length in range(1, 10)]
    cells = [
        numeral[:index] + chr(code_point) + numeral[index + 1 :]
        for numeral in numerals
        for index in range(len(numeral))
        for code_point in range(128)
    ]
    expected = to_finite_array([parse_number(cell, separators) for cell in cells])
    np.testing.assert_array_equal(parse_columns([cells], separators).values[0], expected)


def test_numeric_block_plain_decimals_round_like_float():
    rng = random.Random(1)
    cells = [f"{rng.gauss(0, 10 ** rng.randrange(9)):.{rng.randrange(18)}f}" for _ in range(20_000)]
    assert parse_columns([cells]).values[0].tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (".", ["-$1,234.50", "$(7.00)", " 1,000 ", "12.5%", "3 €", "12.5万", "3亿元"]),
        (",", ["-1.234,50 €", "-7", "1.000", "12,5%", "€3,0", "125 000", "3e8"]),
    ],
)
def test_numeric_block_currencies_and_percentages_are_parsed(separator, cells):
    actual = parse_columns([cells], separator).values.tolist()
    assert actual == [[-1234.5, -7, 1000, 0.125, 3, 125_000, 3e8]]


def test_float32_cells_equal_their_printed_decimals():
    rng = np.random.default_rng(0)
    random_values = rng.normal(size=20_000) * 10.0 ** rng.integers(-8, 20, 20_000)
    special_values = [0, np.nan, 0.1, 19.99, *2.0 ** np.arange(-40, 60)]
    values = np.append(random_values, special_values).astype(np.float32)
    specs = [ColumnSpec("x", 0, type="numeric")]
    block = NumericBlock.from_columns({0: pa.array(values)}, specs, row_count=len(values))
    np.testing.assert_array_equal(block.values[0], [float(str(value)) for value in values])


@pytest.mark.parametrize("cell", ["-", " -", " - ", "–"])
def test_parse_number_bare_dash_is_missing(cell):
    assert np.isnan(parse_number(cell))
