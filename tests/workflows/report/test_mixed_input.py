"""A report on text and columns together."""

import pytest

from helpers.report_pages import generate_ticket_table, get_column_cells, get_texts

MIXED_OPTIONS = ["--text", "text", "--table"]


def test_report_mixed_input_has_parts_of_terms_and_of_columns(open_report, featsel, write_file):
    table = generate_ticket_table()
    arguments = [write_file("tickets.csv", table), *MIXED_OPTIONS, "-m", "chi2", "--top", 3]
    expected_rows = featsel("score", *arguments).rows
    page = open_report(*arguments, "--evaluate", "--folds", 2)
    for name in ("feature", "source", "type"):
        assert get_column_cells(page, "ranking", name) == [row[name] for row in expected_rows]
    assert {"price", "term:price", "refund"} <= set(get_texts(page, "#selection .label > bdi"))
    assert "a term is equally significant" in page.inner_text("#selection")
    assert "cutoff at 3" in get_texts(page, "#selection text")
    assert get_texts(page, "#distributions h3") == ["price"]
    assert get_column_cells(page, "unselected", "column") == ["channel"]
    assert get_column_cells(page, "classes", "no selected term") == ["0%"] * 4
    assert {"term", "numeric"} <= set(get_column_cells(page, "recommended-ranking", "type"))


@pytest.mark.parametrize(
    ("option", "has_column"), [("--ignore=price", False), ("--min-df=150", True)]
)
def test_report_mixed_input_with_one_kind_selected(open_report, option, has_column):
    page = open_report(*MIXED_OPTIONS, option, "--top", 1, stdin=generate_ticket_table())
    assert page.locator('#distributions, [href="#distributions"]').count() == 2 * has_column
    assert (get_column_cells(page, "classes", "no selected term") == ["100%"] * 4) == has_column
