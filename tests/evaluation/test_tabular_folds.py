"""The columns that the folds of a table contain, and their encoding."""

import random

from helpers.serialization import format_csv


def test_table_with_two_informative_columns_needs_both(featsel, write_file):
    rng = random.Random(0)
    rows = [("size", "color", "noise", "label")]
    for index in range(300):
        size = rng.choice([-1, 1]) * rng.uniform(1, 2)
        color = rng.choice(["red", "blue"])
        noise = "" if index % 9 == 0 else round(rng.random(), 2)
        rows.append((round(1e6 + size, 2), color, noise, f"{color}-{size > 0}"))
    path = write_file("table.csv", format_csv(rows))
    result = featsel("evaluate", path, "--label", "label")
    assert {row["top"] for row in result.rows} == {"", "1", "2"}
    for row in result.rows:
        if row["top"] == "1":
            assert float(row["accuracy"]) < 0.65
        else:
            assert row["accuracy"] == "1.0"
    result.assert_stderr_contains("has 2 columns", "--label label")

    reversed_path = write_file("reversed.csv", format_csv(row[::-1] for row in rows))
    holdout_result = featsel("evaluate", path, "--label", "label", "--test", reversed_path, "-k", 2)
    assert {row["accuracy"] for row in holdout_result.rows} == {"1.0"}


def test_folds_high_cardinality_column_is_kept_as_in_score(featsel, write_file):
    """On its own rows, a fold would usually classify `shop` as an identifier."""
    rows = [
        (f"id{index}", f"shop{index // 2}", index % 7, "uv"[index // 2 % 2]) for index in range(200)
    ]
    path = write_file("table.csv", format_csv([("key", "shop", "day", "label"), *rows]))
    arguments = (path, "--label", "label", "--table")
    assert set(featsel("score", *arguments).names) == {"shop", "day"}
    assert featsel("evaluate", *arguments, "-m", "ig").rows[0]["features"] == "2"


def test_folds_too_small_to_detect_identifier_still_exclude_it(featsel, write_file):
    rows = [(f"id{index}", index % 7, "uv"[index % 2]) for index in range(30)]
    path = write_file("table.csv", format_csv([("key", "day", "label"), *rows]))
    arguments = (path, "--label", "label", "--table")
    assert featsel("score", *arguments).names == ["day"]
    assert featsel("evaluate", *arguments, "--folds", 2, "-m", "ig").rows[0]["features"] == "1"


def test_folds_missing_number_predicts_class(featsel, write_file):
    rows = [("" if index % 2 else index, index % 7, "uv"[index % 2]) for index in range(60)]
    path = write_file("table.csv", format_csv([("income", "day", "label"), *rows]))
    result = featsel("evaluate", path, "--label", "label", "-m", "ig")
    assert {row["accuracy"] for row in result.rows} == {"1.0"}
