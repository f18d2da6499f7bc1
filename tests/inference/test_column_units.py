"""Columns of numbers with a unit suffix, such as `17 kg`."""

import re

import pytest

from featsel_cli import DataError
from helpers.inference_data import ROW_COUNT_OVER_SAMPLE, expand_template
from helpers.serialization import format_csv


def make_size_table(format_size, row_count=90):
    """Return a CSV table whose column `size` has `format_size` of integers from 0 to 69."""
    rows = [
        ("ab"[index % 2], format_size(index * 37 % 61 + 9 * (index % 2)), index % 7)
        for index in range(row_count)
    ]
    return format_csv([("label", "size", "other"), *rows])


@pytest.mark.parametrize("options", [{"method": "f"}, {"method": "ig", "bins": 4}], ids=["f", "ig"])
@pytest.mark.parametrize(
    ("format_with_unit", "format_plain"),
    [
        (lambda size: "1 year" if size == 1 else f"{size} years", str),
        (lambda size: f"{size}岁" if size % 10 else "NA", lambda size: size if size % 10 else ""),
        (lambda size: f"{size - 30}.5 °C", lambda size: f"{size - 30}.5"),
        (lambda size: f"{size}{['kg', ' KG', ' kg.'][size % 3]}" if size else 0, str),
        (lambda size: f"{size + 1},250 sq ft", lambda size: 1000 * size + 1250),
        (
            lambda size: [size, f"{size}.5K", f"${size}M"][size % 3],
            lambda size: [size, size * 1e3 + 500, size * 1e6][size % 3],
        ),
    ],
    ids=["plural", "chinese", "negative", "unit_variants", "digit_grouping", "multipliers"],
)
def test_numbers_with_unit_score_as_plain_numbers(
    score_content, format_with_unit, format_plain, options
):
    """`ig` needs fixed bins: MDL finds no cut in this table, so any values would score zero."""
    expected = score_content(make_size_table(format_plain), **options)
    assert expected["size"] > 0
    assert score_content(make_size_table(format_with_unit), **options) == expected


@pytest.mark.parametrize("cell", ["17 lb", "17B", "17K"])
def test_single_suffix_among_plain_numbers_is_rejected(rank_content, cell):
    with pytest.raises(DataError, match=f"'{cell}'.* as a number"):
        rank_content(make_size_table(lambda size: cell if size == 17 else size))


def test_other_unit_after_sample_is_rejected(rank_content):
    content = make_size_table("{} kg".format, ROW_COUNT_OVER_SAMPLE) + "a,17 lb,0\n"
    with pytest.raises(DataError, match=r"'17 lb'.*'kg'"):
        rank_content(content)


def test_column_with_two_word_unit_is_numeric_and_reported(rank_content):
    ranking = rank_content("label,area\n" + expand_template("{label},{index}.5 sq ft", 60))
    assert ranking["type"].tolist() == ["numeric"]
    assert re.search("units.*area", ranking.attrs["summary"])


CATEGORY_FORMATTERS = {
    "two_values": lambda size: f"{36 + 24 * (size % 2)} months",
    "inequality": lambda size: f"{size} years" if size else "< 1 year",
    "ambiguous_m": lambda size: f"{size}m" if size % 5 else 950_000,
    "file_names": "{}.jpg".format,
    "letter_suffix": "{}B".format,
    "separate_letter": "{} K".format,
    "addresses": "{} Main Street".format,
    "units_differing_in_case": lambda size: f"{size} {('MW', 'mW')[size % 2]}",
    "mixed_units": lambda size: f"{size} {('kg', 'lb')[size % 2]}",
    "letters_differing_in_case": lambda size: f"{size} {'mM'[size % 2]}",
}


@pytest.mark.parametrize("name", CATEGORY_FORMATTERS)
def test_numbers_with_other_suffixes_are_categorical(diagnose_content, name):
    actual = diagnose_content(make_size_table(CATEGORY_FORMATTERS[name], 600))
    assert actual.feature_types["size"] == "categorical"


def test_new_data_uses_unit_of_training_data(featsel, write_file):
    training_name = write_file("train.csv", make_size_table("{} years".format))
    assert featsel("score", training_name, "-m", "f", "-k", "1", "-o", "v.tsv").exit_status == 0
    content = "label,size,other\na,1 year,0\nb,7,0\n"
    result = featsel("filter", "--vocab", "v.tsv", "--to", "svmlight", stdin=content)
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["1:1", "1:7"]
