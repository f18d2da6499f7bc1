"""A report on a selection that the user has edited."""

import pytest

from helpers.report_pages import PET_CORPUS, generate_ticket_table, get_column_cells, get_texts


def test_vocab_edited_ranking_supplies_terms_and_analysis(
    open_report, featsel, sample_directory, write_file, tmp_path
):
    corpus = sample_directory / "news.tsv"
    result = featsel("score", corpus, "--stem", "english", "--top", 8)
    header, *lines = result.stdout.splitlines(keepends=True)
    vocab = tmp_path / write_file("private/edited.tsv", "".join([header, *lines[::2]]))
    expected = featsel("evaluate", corpus, "--vocab", vocab, "--folds", 2).rows[1]
    page = open_report(corpus, "--vocab", vocab, "--evaluate", "--folds", 2)
    assert get_column_cells(page, "ranking", "term") == result.names[::2]
    assert get_column_cells(page, "ranking", "df") == [row["df"] for row in result.rows[::2]]
    assert f"macro-F1 of {float(expected['macro_f1']):.3f}" in page.inner_text("#recommendation")
    assert "listed in edited.tsv" in page.inner_text("#findings")
    assert "private" not in page.content()
    assert not page.locator("pre").count()


def test_vocab_list_notes_absent_terms_and_ranks_by_method(open_report, write_file):
    vocab = write_file("mine.terms", "nap\nzebra\nthe\n")
    page = open_report("--vocab", vocab, "-m", "frequency", stdin=PET_CORPUS)
    assert get_column_cells(page, "ranking", "term") == ["the", "nap"]
    assert "'zebra'" in page.inner_text("#findings")


def test_vocab_of_columns_shows_the_others_as_unselected(open_report, featsel, write_file):
    table = write_file("tickets.csv", generate_ticket_table())
    featsel("score", table, "--table", "--ignore", "text", "--top", 1, "-o", "columns.tsv")
    page = open_report(table, "--vocab", "columns.tsv")
    assert get_texts(page, "#distributions h3") == ["price"]
    assert get_column_cells(page, "unselected", "column") == ["channel"]


def test_vocab_mixed_list_tells_term_from_column(open_report, write_file):
    vocab = write_file("mine.terms", "term:price\nchannel\n")
    page = open_report("--text", "text", "--table", "--vocab", vocab, stdin=generate_ticket_table())
    assert get_column_cells(page, "ranking", "feature") == ["price", "channel"]
    assert get_column_cells(page, "ranking", "type") == ["term", "categorical"]


def test_vocab_without_any_counted_term_fails(featsel, write_file):
    result = featsel("report", "--vocab", write_file("mine.terms", "zebra\n"), stdin=PET_CORPUS)
    result.assert_error("none of the terms of mine.terms")


@pytest.mark.parametrize("option", ["--top=1", "--min-df=2", "--resamples=5"])
def test_vocab_with_selection_option_fails(featsel, option):
    result = featsel("report", "--vocab", "mine.terms", option, stdin=PET_CORPUS)
    result.assert_error("does not apply with --vocab", exit_status=2)
