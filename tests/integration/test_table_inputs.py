"""How the roles, types and missing values of a table's columns reach its ranking."""

import pytest

from helpers.scores import approx_printed
from helpers.serialization import format_csv
from helpers.table_data import (
    CATEGORICAL_COLUMNS,
    LABELS,
    NUMERIC_COLUMNS,
    compute_expected_scores,
    format_table,
)
from reference.columns import compute_column_score


def test_na_markers_in_numeric_column_are_missing(featsel):
    markers = ["", "n/a", "N/A", "?", "#DIV/0!", "#N/A", "NA", "NaN", "null", " "]
    income = NUMERIC_COLUMNS["income"][len(markers) :]
    text = format_table(NUMERIC_COLUMNS | {"income": markers + income})
    result = featsel("score", "-m", "f", stdin=text)
    expected_columns = NUMERIC_COLUMNS | {"income": [None] * len(markers) + income}
    assert result.scores == compute_expected_scores(expected_columns, "f")
    assert result.parse_numbers("missing")["income"] == len(markers)


def test_decimal_or_marker_after_sample_keeps_column_numeric(featsel, write_file):
    body = "1,2,a\n2,2,a\n3,1,b\n5,4,b\n" * 250_000
    result = featsel("score", write_file("late.csv", f"x,y,label\n{body}2.5,n/a,a\n"), "-m", "f")
    result.assert_read(1_000_001, 2, "rows")
    assert result.parse_numbers("missing") == {"x": 0, "y": 1}


def test_text_in_numeric_column_requires_explicit_type(featsel, write_file):
    visits = [*NUMERIC_COLUMNS["visits"][:-1], "several"]
    path = write_file("in.csv", format_table(NUMERIC_COLUMNS | {"visits": visits}))
    featsel("score", path).assert_error("in.csv, line 301", "several", "--numeric", "--categorical")
    row = featsel("score", path, "--numeric", "visits").rows_by_name["visits"]
    assert (row["type"], row["missing"]) == ("numeric", "1")
    actual = featsel("score", path, "--categorical", "visits").scores["visits"]
    expected = compute_column_score([str(value) for value in visits], LABELS, "ig")
    assert actual == approx_printed(expected)


def test_identifier_columns_are_unscored_unless_typed(featsel):
    def make_keys(distinct_count, non_missing_count):
        return [
            f"k{row % distinct_count}" if row < non_missing_count else None for row in range(300)
        ]

    categories = {"twenty": make_keys(20, 20), "half": make_keys(150, 300)}
    identifiers = {"serial": make_keys(151, 300), "cabin": make_keys(21, 41)}
    text = format_table(NUMERIC_COLUMNS | categories | identifiers)
    result = featsel("score", stdin=text)
    assert set(result.names) == {*NUMERIC_COLUMNS, *categories}
    result.assert_stderr_contains(*identifiers)
    result = featsel("score", "--categorical", "serial", "--ignore", "NOISE,1", stdin=text)
    assert set(result.names) == {"visits", "serial", *categories}


def test_table_and_text_options_override_input_type(featsel):
    text = format_table({"answer": [f"it is {color}" for color in CATEGORICAL_COLUMNS["color"]]})
    assert featsel("score", "--table", stdin=text).names == ["answer"]
    assert {"it", "pink"} <= set(featsel("score", "--text", "answer", stdin=text).names)


@pytest.mark.parametrize("label_name", ["Class", "target", "类别"])
def test_label_with_conventional_name_is_inferred(featsel, label_name):
    columns = {label_name: LABELS, **CATEGORICAL_COLUMNS, "income": NUMERIC_COLUMNS["income"]}
    result = featsel(
        "score", stdin=format_csv([list(columns), *zip(*columns.values(), strict=True)])
    )
    result.assert_read(300, 3, "rows")
    assert set(result.names) == {*CATEGORICAL_COLUMNS, "income"}


def test_label_with_single_candidate_is_inferred(featsel, write_file, diagnose):
    columns = {name: NUMERIC_COLUMNS[name] for name in ("income", "noise")}
    path = write_file("in.csv", format_table(columns, label_name="tier"))
    assert diagnose(path).label_columns == ["tier"]
    result = featsel("score", path)
    assert set(result.names) == {"income", "noise"}
    result.assert_stderr_contains("tier")


def test_label_with_several_candidates_requires_option(featsel):
    text = format_table(CATEGORICAL_COLUMNS | NUMERIC_COLUMNS, label_name="tier")
    featsel("score", stdin=text).assert_error("--label", "tier", *CATEGORICAL_COLUMNS)
