"""Totals rows, units rows, titles and captions are not counted as data."""

import pytest

from featsel_cli import DataError
from helpers.inference_data import expand_template

HEADER = "name,label,x,y\n"
ROWS = expand_template("n{label},{label},{number},2", 10)
"""The sums of `x` and `y` are 8 and 20."""


@pytest.mark.parametrize(
    ("last_line", "options"),
    [
        ("Total,,8,20", []),
        (",Total,8,20", []),
        (",,8,20", []),
        ("na,Total,7,20", ["--totals"]),
        ("Mean,a,0.8,2", ["--totals"]),
    ],
)
def test_totals_row_with_sums_or_option_is_skipped(diagnose_content, last_line, options):
    actual = diagnose_content(f"{HEADER}{ROWS}{last_line}\n", *options)
    assert (actual.row_count, actual.totals_row_count) == (10, 1)


@pytest.mark.parametrize(
    ("last_lines", "options", "expected"),
    [
        ("Total,a,8,20", [], {"a": 6, "b": 5}),
        ("na,Total,7,20", ["--no-totals"], {"a": 5, "b": 5, "Total": 1}),
        ("na,Total,8,20", ["--no-totals"], {"a": 5, "b": 5, "Total": 1}),
        ("na,Total,8,20\nna,a,1,2", [], {"a": 6, "b": 5, "Total": 1}),
    ],
    ids=["has_class", "no_totals_with_other_values", "no_totals_with_sums", "not_last_row"],
)
def test_row_resembling_totals_is_data(diagnose_content, last_lines, options, expected):
    assert diagnose_content(f"{HEADER}{ROWS}{last_lines}\n", *options).class_counts == expected


def test_unlabeled_row_with_one_sum_is_not_totals(diagnose_content):
    actual = diagnose_content(f"{HEADER}{ROWS},,,20\n")
    assert (actual.row_count, actual.unlabeled_row_count, actual.totals_row_count) == (10, 1, 0)


@pytest.mark.parametrize(
    "last_line", ["na,Total,7,20", ",合计,8,2", ",Total,0.8,2", ",Grand Total:,31,77"]
)
def test_totals_caption_without_sums_is_rejected(diagnose_content, last_line):
    with pytest.raises(DataError, match=r"line 12.*--totals.*--no-totals"):
        diagnose_content(f"{HEADER}{ROWS}{last_line}\n")


def test_totals_row_is_reported_by_score_and_skipped_by_filter(featsel):
    """`filter` keeps only `name`, so it must verify the sums of unselected columns."""
    content = f"{HEADER}{ROWS}Total,,8,20\n"
    featsel("score", stdin=content).assert_stderr_contains("totals")
    result = featsel("filter", "-k", "1", stdin=content)
    assert result.stdout == "name,label\n" + expand_template("n{label},{label}", 10)


@pytest.mark.parametrize(
    ("second_line", "is_units_row"),
    [(",,cm,kg", True), ("-,-,(cm),", True), ("P0,,NA,NA", False), (",,NA,?", False)],
)
def test_second_row_is_skipped_only_if_it_has_units(
    diagnose_content, rank_content, second_line, is_units_row
):
    content = f"{HEADER}{second_line}\n{ROWS}"
    actual = diagnose_content(content)
    expected = (2, 0) if is_units_row else (1, 1)
    assert (actual.leading_row_count, actual.unlabeled_row_count) == expected
    assert ("units" in rank_content(content).attrs["summary"]) == is_units_row


def test_skip_rows_option_skips_title_resembling_header(featsel):
    content = "label,text\nx,y\nlabel,first,second,third\n"
    content += expand_template("{label},tea,ale,gin", 60)
    options = ["--skip-rows", "2", "--text", "first", "--text", "third"]
    result = featsel("score", *options, stdin=content)
    result.assert_read(60, 2)
    assert set(result.names) == {"tea", "gin"}
    result.assert_stderr_contains("not scored: second")


@pytest.mark.parametrize(
    "line",
    ["Average,1.5", "a Total,40", "小计,40", "-----,-", "label,", "Source: the yearly census,"],
)
def test_caption_in_label_column_requires_option(rank_content, score_content, line):
    caption = line.partition(",")[0]
    table = "kind,x\n" + expand_template("{label},{number}", 60)
    content = f"{table}{line}\n"
    with pytest.raises(DataError, match=f"'{caption}'.*`missing`"):
        rank_content(content + expand_template("{label},{number}", 2))
    assert score_content(content, missing=[caption]) == score_content(table)
    summary = rank_content(content, label_form="one").attrs["summary"]
    assert summary.startswith("61 rows, 3 classes")
    assert repr(caption) in summary
