"""Option values are validated against their declarations and parsed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featsel_cli import UsageError
from featsel_cli.core.parallel import count_available_cores
from featsel_cli.options import keywords
from featsel_cli.options.parsing import parse_options
from featsel_cli.options.selection import CountOrPercent
from featsel_cli.workflows.settings import resolve_options

OPTIONS = resolve_options(
    keywords.SettingsKeywords, keywords.FilterOutputKeywords, keywords.CrossValidationKeywords
)
GRID_OPTIONS = resolve_options(keywords.GridKeywords)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("label", "topic", ("topic",)),
        ("label", 2, (2,)),
        ("label", ["a", 2], ("a", 2)),
        ("label", {"a"}, ("a",)),
        ("label", range(1, 3), (1, 2)),
        ("label", pd.Index(["a", "b"]), ("a", "b")),
        ("label", [np.int64(3)], (3,)),
        ("delimiter", "TAB", "\t"),
        ("missing", -999, ("-999",)),
        ("missing", ["a,b", 0.5], ("a", "b", "0.5")),
        ("format", "CSV", "csv"),
        ("method", "DF", "frequency"),
        ("ngrams", 2, (2, 2)),
        ("ngrams", "1-2", (1, 2)),
        ("ngrams", [1, 2], (1, 2)),
        ("clean", "urls,html", ("html", "urls")),
        ("clean", ["urls", "html"], ("html", "urls")),
        ("bins", "auto", None),
        ("max_p", 1, 1),
        ("header", False, False),
        ("jobs", -1, count_available_cores()),
        ("classes", [1, "a,b"], ("1", "a,b")),
        ("positive", True, "True"),
    ],
)
def test_parse_options_valid_value_is_parsed(name, value, expected):
    assert parse_options(OPTIONS, {name: value}) == {name: expected}


def test_parse_options_none_is_omitted():
    assert parse_options(OPTIONS, dict.fromkeys(OPTIONS)) == {}


def test_parse_options_iterator_keeps_all_items():
    actual = parse_options(OPTIONS, {"stopwords": iter(["a", "the"])})["stopwords"]
    assert actual.words == ("a", "the")


def test_parse_options_stopwords_path_is_source():
    actual = parse_options(OPTIONS, {"stopwords": Path("words.txt")})["stopwords"]
    assert (actual.sources, actual.words) == (("words.txt",), ())


@pytest.mark.parametrize("value", ["10, 5%", [10, "5%"], ("10", "5%"), np.array(["10", "5%"])])
def test_parse_options_list_option_parses_each_item(value):
    expected = [CountOrPercent.parse(10), CountOrPercent.parse("5%")]
    assert parse_options(GRID_OPTIONS, {"top": value}) == {"top": expected}


@pytest.mark.parametrize(
    ("name", "value", "expected_parts"),
    [
        ("min_df", 0.1, ["min_df", "int | str", "P%", "float 0.1"]),
        ("header", 1, ["header", "bool", "int 1"]),
        ("top", True, ["top", "bool True"]),
        ("label", b"a", ["label", "Iterable[str | int]", "bytes"]),
        ("classes", "a,b", ["classes", "Sequence[str | int]", "'a,b'"]),
        ("classes", {"a"}, ["classes", "set"]),
        ("ngrams", (1, 2, 3), ["ngrams", "tuple[int, int]"]),
        ("decimal", ";", ["--decimal", "'.', ','", "';'"]),
        ("skip_rows", -1, ["--skip-rows", "at least 0", "-1"]),
        ("folds", 1, ["--folds", "at least 2", "got 1"]),
        ("jobs", 0, ["--jobs", "-1", "got 0"]),
        ("topp", 3, ["'topp'"]),
    ],
)
def test_parse_options_invalid_value_reports_expected_and_actual(name, value, expected_parts):
    with pytest.raises(UsageError) as caught:
        parse_options(OPTIONS, {name: value})
    assert [part for part in expected_parts if part not in str(caught.value)] == []
