"""Inference of decimal separators, dates, identifiers and missing values in a table's columns."""

import random

import pandas as pd
import pytest

from featsel_cli import DataError
from helpers.inference_data import expand_template
from helpers.scores import approx_printed
from helpers.serialization import format_csv


@pytest.mark.parametrize(
    ("delimiter", "cells", "other_column_cell", "expected_class_sum"),
    [
        (",", ["2.758", "1.000"], "1", 3.758),
        (";", ["2.758", "1.000"], "0.5", 3.758),
        (";", ["2.758", "1.000"], "0,5", 3758),
        (";", ["2,758", "1,000"], "1", 3.758),
        ("\t", ["2,758", "17"], "1", 2775),
        (",", ["2,758", "1,000"], "0,5", 3.758),
        (";", ["2.758", "0.5"], "0,5", 3.258),
        (";", ["1,5", "2.5"], "1", 4),
    ],
)
def test_decimal_separator_is_inferred_from_cells_and_delimiter(
    score_content, delimiter, cells, other_column_cell, expected_class_sum
):
    rows = [(label, cell, other_column_cell) for label in "ab" for cell in cells]
    content = format_csv([("label", "x", "y"), *rows], delimiter=delimiter)
    assert score_content(content, method="tf")["x"] == approx_printed(2 * expected_class_sum)


def test_ambiguous_decimal_separator_requires_option(score_content):
    content = "label;x\na;2.758\nb;1.000\n"
    with pytest.raises(DataError, match=r"line 2.*decimal="):
        score_content(content)
    assert score_content(content, method="tf", decimal=".")["x"] == approx_printed(3.758)
    assert score_content(content, method="tf", decimal=",")["x"] == approx_printed(3758)


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %B %Y", "%Y年%m月%d日"]
)
def test_date_scores_match_day_numbers(rank_content, date_format):
    rng = random.Random(0)
    day_numbers = [rng.randrange(700) for _ in range(300)]
    labels = ["b" if day + rng.randrange(200) > 450 else "a" for day in day_numbers]
    dates = (pd.Timestamp("2021-01-01") + pd.to_timedelta(day_numbers, "D")).strftime(date_format)
    rows = zip(dates, day_numbers, labels, strict=True)
    ranking = rank_content(format_csv([("day", "n", "label"), *rows])).set_index("column")
    assert ranking["score"]["day"] == approx_printed(ranking["score"]["n"])
    assert ranking["type"].to_dict() == {"day": "date", "n": "numeric"}


def test_ambiguous_date_order_requires_option(score_content):
    """The label depends on the first field, so it is separable only if that is the month."""
    rows = [
        (f"{index % 12 + 1}/{index % 11 + 1}/2020", "b" if index % 12 > 5 else "a")
        for index in range(132)
    ]
    content = format_csv([("day", "label"), *rows])
    with pytest.raises(DataError, match="date_order="):
        score_content(content)
    assert score_content(content, date_order="mdy")["day"] > 0.9
    assert score_content(content, date_order="dmy")["day"] <= 0.9


@pytest.mark.parametrize(
    ("name", "make_cell", "is_identifier"),
    [
        ("CustomerId", lambda index: 15_600_000 + index * 7919 % 100_003, True),
        ("客户编号", lambda index: index // 2, True),
        ("row", lambda index: index * 7 % 60, True),
        ("phone", lambda index: 13_800_000_000 + index * 7919, True),
        ("card", lambda index: f"11010119900101{index:03}{'X0123456789'[index % 11]}", True),
        ("paid", lambda index: index * 7919 % 100_003, False),
        ("price_index", lambda index: 100 + index % 30, False),
        ("seen", lambda index: 1_600_000_000 + index * 7919, False),
    ],
)
def test_numeric_identifier_is_unscored_and_reported(rank_content, name, make_cell, is_identifier):
    rows = [(make_cell(index), index % 3, index % 2) for index in range(60)]
    ranking = rank_content(format_csv([(name, "x", "label"), *rows]))
    assert set(ranking["column"]) == ({"x"} if is_identifier else {name, "x"})
    notes = ranking.attrs["summary"].partition(";")[2]
    assert (name in notes) == is_identifier


@pytest.mark.parametrize(
    ("name", "start", "stop", "is_identifier"),
    [
        ("balance", 4 * 10**8, 6 * 10**8, False),
        ("x", 10**8, 10**9, False),
        ("revenue", 10**12, 10**13, False),
        ("created", 17 * 10**17, 17 * 10**17 + 10**14, False),
        ("mobile_phone", 13 * 10**9, 19 * 10**9, True),
        ("ssn", 10**8, 10**9, True),
        ("x", 4 * 10**11, 4 * 10**11 + 10**6, True),
    ],
)
def test_long_integers_are_identifiers_only_by_name_or_shared_prefix(
    diagnose_content, name, start, stop, is_identifier
):
    values = random.Random(0).sample(range(start, stop), 200)
    rows = zip(values, [1, 2, 3, 4] * 50, ["no", "yes"] * 100, strict=True)
    actual = diagnose_content(format_csv([(name, "other", "label"), *rows]))
    assert set(actual.feature_columns) == ({"other"} if is_identifier else {name, "other"})


TABLE_WITH_MISSING_MARKERS = (
    "label,x,v\n" + expand_template("{label},{number},{label}", 60) + "a,-999.0,无\n无,1,a\n"
)


def test_missing_option_applies_to_numbers_categories_and_labels(rank_content, diagnose_content):
    ranking = rank_content(TABLE_WITH_MISSING_MARKERS, missing=["-999", "无"])
    assert ranking["missing"].tolist() == [1, 1]
    actual = diagnose_content(TABLE_WITH_MISSING_MARKERS, "--missing=-999,无")
    assert actual.unlabeled_row_count == 1


def test_numeric_option_for_column_without_numbers_is_rejected(rank_content):
    with pytest.raises(DataError, match=r'numeric="v".*every cell'):
        rank_content(TABLE_WITH_MISSING_MARKERS, numeric="v")


TABLE_OF_UNIQUE_NUMBERS = "label,x\n" + expand_template("{label},{index}.5", 60)


def test_unique_numbers_with_repeated_word_are_rejected(rank_content):
    """The column must not be dropped as an identifier."""
    with pytest.raises(DataError, match='numeric="x"'):
        rank_content(TABLE_OF_UNIQUE_NUMBERS + expand_template("{label},unknown", 30))


def test_two_periods_among_numbers_are_missing(score_content):
    expected = score_content(TABLE_OF_UNIQUE_NUMBERS + expand_template("{label},", 30))
    assert score_content(TABLE_OF_UNIQUE_NUMBERS + expand_template("{label},..", 30)) == expected


def test_numbers_in_excel_text_formulas_are_numeric(score_content):
    content = "label,x\n" + expand_template('{label},"=""{index}.5"""', 60)
    assert score_content(content) == score_content(TABLE_OF_UNIQUE_NUMBERS)
