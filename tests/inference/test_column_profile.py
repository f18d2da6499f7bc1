"""The predicates of ColumnProfile, on both sides of their thresholds."""

import pytest

from featsel_cli.inference.column_profile import ColumnProfile
from helpers.inference_data import encode_as_letters


@pytest.mark.parametrize(
    ("predicate", "true_cells", "false_cells"),
    [
        (
            "has_repeated_values",
            [index % 50 for index in range(100)],
            [index % 51 for index in range(100)],
        ),
        ("has_repeated_values", [0, 1, 2, 0], [0, 1, 2, 3, 0]),
        (
            "has_closed_value_set",
            ["a", "b"] * 49 + ["c", "d"],
            ["a", "b"] * 48 + ["a", "c", "d", "e"],
        ),
        ("has_closed_value_set", ["a"] * 50, ["a"] * 49),
        ("is_short_categorical", ["a"] * 51 + ["a b"] * 49, ["a"] * 50 + ["a b"] * 50),
        ("is_label_candidate", ["a", "a", "", ""], ["a", "a", "", "", ""]),
        (
            "is_free_text",
            [f"{encode_as_letters(index)} bbbbb 1234" for index in range(10)],
            [f"{encode_as_letters(index)} bbbb 1234" for index in range(10)],
        ),
    ],
)
def test_profile_predicate_changes_at_threshold(predicate, true_cells, false_cells):
    assert getattr(ColumnProfile("", [str(cell) for cell in true_cells]), predicate) is True
    assert getattr(ColumnProfile("", [str(cell) for cell in false_cells]), predicate) is False
