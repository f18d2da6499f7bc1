"""The thresholds of inference, each tested with an input on either side of it."""

import random
from collections.abc import Callable
from typing import NamedTuple

import pytest

from featsel_cli import DataError
from featsel_cli.inference.directories import open_inputs
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.variants import find_ambiguous_variants
from helpers.inference_data import encode_as_letters


class ExpectedError(NamedTuple):
    pattern: str


class Boundary(NamedTuple):
    """A family of inputs whose diagnostic `attribute` changes after the parameter `last_value`."""

    make_content: Callable[[int], str]
    last_value: int
    attribute: str
    expected_within: object
    expected_beyond: object


def make_words(word_count, seed):
    """Return `word_count` random words, the last of which is unique to `seed`."""
    letters = random.Random(seed).choices("abcdefghij", k=word_count - 1)
    return " ".join(f"w{letter}" for letter in letters) + f" {encode_as_letters(seed)}"


def make_csv(header, make_row, row_count=100):
    """Return `header` and the unquoted cells of `make_row(index)` for each row index."""
    rows = (",".join(map(str, make_row(index))) for index in range(row_count))
    return "".join(f"{line}\n" for line in (header, *rows))


def make_binary_csv(names, make_cells, row_count=100):
    """Return `make_csv` with a leading `label` column that alternates between a and b."""
    return make_csv(
        f"label,{names}", lambda index: ("ab"[index % 2], *make_cells(index)), row_count
    )


def make_late_text_csv(row_number, text, row_count, *, first_text="tea", extra_column_count=0):
    """Return a corpus whose column `said` is empty except for `text` in row `row_number`."""

    def make_cells(index):
        return first_text, text if index + 1 == row_number else "", *[""] * extra_column_count

    return make_binary_csv("text,said" + ",c" * extra_column_count, make_cells, row_count)


BOUNDARIES = {
    "free text word count": Boundary(
        lambda long_count: make_binary_csv(
            "said,c", lambda index: (make_words(3 if index < long_count else 2, index), 1)
        ),
        last_value=49,
        attribute="is_table",
        expected_within=True,
        expected_beyond=False,
    ),
    "word count beside named text": Boundary(
        lambda long_count: make_binary_csv(
            "text,said",
            lambda index: (make_words(3, index), make_words(6 if index < long_count else 5, index)),
        ),
        last_value=99,
        attribute="unscored_columns",
        expected_within=["said"],
        expected_beyond=[],
    ),
    "word count beside numeric feature": Boundary(
        lambda word_count: make_binary_csv(
            "said,x", lambda index: (make_words(word_count, index), index / 7)
        ),
        last_value=19,
        attribute="is_table",
        expected_within=True,
        expected_beyond=False,
    ),
    "non-text feature count": Boundary(
        lambda feature_count: make_binary_csv(
            "said" + "".join(f",c{index}" for index in range(feature_count)),
            lambda index: (make_words(9, index), *[index % 3] * feature_count),
        ),
        last_value=3,
        attribute="is_table",
        expected_within=False,
        expected_beyond=True,
    ),
    "typo fraction among numbers": Boundary(
        lambda typo_count: make_binary_csv(
            "x",
            lambda index: [encode_as_letters(index) if index >= 100 - typo_count else index / 4],
        ),
        last_value=10,
        attribute="text_columns",
        expected_within=ExpectedError("--numeric x"),
        expected_beyond=["x"],
    ),
    "distinct placeholders among numbers": Boundary(
        lambda word_count: make_binary_csv(
            "x", lambda index: [encode_as_letters(index % word_count) if index >= 70 else index / 4]
        ),
        last_value=3,
        attribute="text_columns",
        expected_within=ExpectedError("--numeric x"),
        expected_beyond=["x"],
    ),
    "class size beside caption label": Boundary(
        lambda offset: make_csv(
            "label,text", lambda index: ("mean" if index == 9 else "ab"[index < 9 - offset], "tea")
        ),
        last_value=4,
        attribute="class_counts",
        expected_within=ExpectedError("mean.*--missing"),
        expected_beyond={"a": 95, "b": 4, "mean": 1},
    ),
    "typo fraction among codes": Boundary(
        lambda typo_count: make_binary_csv(
            "x", lambda index: ["3+" if index >= 100 - typo_count else index % 3]
        ),
        last_value=2,
        attribute="feature_types",
        expected_within=ExpectedError("--numeric x"),
        expected_beyond={"x": "categorical"},
    ),
    "integer label cardinality": Boundary(
        lambda class_count: make_csv("grade,x", lambda index: (index % class_count, index / 7)),
        last_value=20,
        attribute="label_columns",
        expected_within=["grade"],
        expected_beyond=ExpectedError("--label .*grade, x"),
    ),
    "fractional label cardinality": Boundary(
        lambda class_count: make_csv(
            "label,text", lambda index: (index % class_count + 0.5, make_words(9, index))
        ),
        last_value=20,
        attribute="class_count",
        expected_within=20,
        expected_beyond=ExpectedError("measured quantity.*--label"),
    ),
    "ID column cardinality": Boundary(
        lambda id_count: make_binary_csv("x,id", lambda index: (0.5, index % id_count)),
        last_value=20,
        attribute="feature_columns",
        expected_within=["x", "id"],
        expected_beyond=["x"],
    ),
    "row number range": Boundary(
        lambda last_number: make_binary_csv(
            "x,n", lambda index: (0.5, index if index < 99 else last_number)
        ),
        last_value=199,
        attribute="unscored_columns",
        expected_within=["n"],
        expected_beyond=[],
    ),
    "digit count of unique integers": Boundary(
        lambda digit_count: make_binary_csv(
            "x,n", lambda index: (0.5, 3 * 10 ** (digit_count - 1) + index * index)
        ),
        last_value=8,
        attribute="feature_columns",
        expected_within=["x", "n"],
        expected_beyond=["x"],
    ),
    "digit count of float64": Boundary(
        lambda digit_count: make_binary_csv(
            "x", lambda index: [10 ** (digit_count - 1) + index % 3]
        ),
        last_value=15,
        attribute="feature_types",
        expected_within={"x": "numeric"},
        expected_beyond={"x": "categorical"},
    ),
    "totals rounding error": Boundary(
        lambda error: make_binary_csv("x", lambda _: [100]) + f"Total,{10_000 + error}\n",
        last_value=10,
        attribute="totals_row_count",
        expected_within=1,
        expected_beyond=ExpectedError("line 102.*--totals"),
    ),
    "title row count": Boundary(
        lambda title_count: (
            "A title\n" * title_count
            + make_binary_csv("text,more", lambda index: (make_words(4, index), 1))
        ),
        last_value=20,
        attribute="leading_row_count",
        expected_within=21,
        expected_beyond=ExpectedError("--label"),
    ),
    "tab weight": Boundary(
        lambda tab_count: "".join(
            "ab"[index % 2]
            + ("\t" if index < tab_count else "")
            + f"x,w{encode_as_letters(index)}\n"
            for index in range(100)
        ),
        last_value=66,
        attribute="delimiter",
        expected_within=",",
        expected_beyond=ExpectedError("line 68"),
    ),
    "sample row count": Boundary(
        lambda row_number: make_late_text_csv(row_number, make_words(9, row_number - 1), 10_100),
        last_value=10_000,
        attribute="text_columns",
        expected_within=["text", "said"],
        expected_beyond=ExpectedError("line 10002.*--text text,said"),
    ),
    "sample cell count": Boundary(
        lambda row_number: make_late_text_csv(
            row_number, make_words(9, row_number - 1), 1100, extra_column_count=97
        ),
        last_value=1000,
        attribute="text_columns",
        expected_within=["text", "said"],
        expected_beyond=ExpectedError("line 1002.*--text text,said"),
    ),
    "sample byte count": Boundary(
        lambda row_number: make_late_text_csv(
            row_number, "a b c d e f g", 1100, first_text="tea " * 255 + "t"
        ),
        last_value=1022,
        attribute="text_columns",
        expected_within=["text", "said"],
        expected_beyond=ExpectedError("line 1024.*--text text,said"),
    ),
}


@pytest.mark.parametrize("offset", [0, 1], ids=["within", "beyond"])
@pytest.mark.parametrize("name", BOUNDARIES)
def test_inference_changes_at_threshold(diagnose, write_file, name, offset):
    boundary = BOUNDARIES[name]
    path = write_file("in", boundary.make_content(boundary.last_value + offset))
    expected = boundary.expected_beyond if offset else boundary.expected_within
    if isinstance(expected, ExpectedError):
        with pytest.raises(DataError, match=expected.pattern):
            diagnose(path)
    else:
        assert getattr(diagnose(path), boundary.attribute) == expected


@pytest.mark.parametrize(
    ("delimited_template", "plain_template", "options", "min_row_count"),
    [
        ("{};w", "{}-w", ReadOptions(), 20),
        ("{};w", "{}-w", ReadOptions(no_label=True), 90),
        ("a{0};w {0}", "a w{}", ReadOptions(), 20),
        ("a;w {}", "a w{}", ReadOptions(), 51),
        ("a\tw {}", "a w{}", ReadOptions(), 50),
        ("a w;{}", "a w{}", ReadOptions(), 90),
    ],
)
def test_delimiter_requires_minimum_consistency(
    tmp_path, write_file, delimited_template, plain_template, options, min_row_count
):
    def infer_delimiter(delimited_count):
        templates = [delimited_template] * delimited_count
        templates += [plain_template] * (100 - delimited_count)
        content = "".join(
            template.format(encode_as_letters(index)) + "\n"
            for index, template in enumerate(templates)
        )
        inputs = open_inputs([InputPath(str(tmp_path / write_file("in", content)))], options)
        return next(inputs).read_sample(options).dialect.delimiter

    expected = ";" if ";" in delimited_template else "\t"
    assert infer_delimiter(min_row_count) == expected
    assert infer_delimiter(min_row_count - 1) != expected


def test_variant_above_five_percent_is_ambiguous():
    assert list(find_ambiguous_variants({"spam": 95, "Spam": 5})) == []
    assert list(find_ambiguous_variants({"spam": 94, "Spam": 6})) == ["spam"]


def test_case_variants_are_ambiguous_if_value_of_ten_rows_has_none():
    variant_counts = {"yes": 9, "Yes": 9, "no": 9, "No": 9}
    assert list(find_ambiguous_variants(variant_counts | {"maybe": 9})) == []
    assert list(find_ambiguous_variants(variant_counts | {"maybe": 10})) == ["yes", "no"]
