"""The table that `featsel score` shows on a terminal."""

import re

import pytest

from helpers.documents import generate_documents
from helpers.serialization import format_tsv
from helpers.terminal import TERMINAL_LINES, run_in_terminal, strip_ansi_escapes


@pytest.fixture
def show_ranking(featsel, write_file):
    """Return a function from options to the lines on the terminal, and to its table's rows."""
    write_file("a.tsv", format_tsv(generate_documents(0, (300, 300), vocabulary_size=300)))

    def run_score(*options):
        output = run_in_terminal(featsel, "score", "a.tsv", *options, streams=["stdout"])
        lines = strip_ansi_escapes(output).splitlines()
        return lines, [line.split() for line in lines if re.match(r"w\d", line)]

    return run_score


def test_ranking_view_fits_the_screen_and_counts_omitted_rows(featsel, show_ranking):
    lines, rows = show_ranking()
    result = featsel("score", "a.tsv")
    summary_line_count = len(result.stderr) // 80 + 1
    assert TERMINAL_LINES - 4 <= len(lines) + summary_line_count < TERMINAL_LINES
    assert f"and {len(result.rows) - len(rows)} more" in lines[-1]


def test_ranking_view_with_top_shows_all_rows_to_four_digits(featsel, show_ranking):
    scores = featsel("score", "a.tsv", "--top", 70).scores
    _, rows = show_ranking("--top", 70, "--fields", "term,score")
    assert rows == [[term, f"{score:.4g}"] for term, score in scores.items()]


def test_ranking_view_omits_columns_instead_of_folding_numbers(featsel, write_file):
    documents = generate_documents(0, (300, 300), vocabulary_size=300)
    rows = [f"{label}\t{text}\t{len(text)}\n" for label, text in documents]
    write_file("a.tsv", "label\ttext\tlength\n" + "".join(rows))
    arguments = ["score", "a.tsv", "--text", "text", "--table", "--resamples", 2, "--top", 9]
    arguments += ["--drift", "a.tsv"]
    output = run_in_terminal(featsel, *arguments, streams=["stdout"])
    header, _, *lines, note = strip_ansi_escapes(output).splitlines()
    assert header.split()[-2:] == ["stability", "psi"]
    assert [line.split()[0] for line in lines] == featsel(*arguments).names
    assert note.startswith("not shown: class_df, missing")


def test_ranking_view_with_folded_rows_fits_the_screen(featsel, write_file):
    documents = generate_documents(0, (300, 300), vocabulary_size=300)
    write_file("a.tsv", format_tsv([(label * 40, text) for label, text in documents]))
    output = run_in_terminal(featsel, "score", "a.tsv", "-q", streams=["stdout"])
    assert TERMINAL_LINES - 8 <= len(output.splitlines()) < TERMINAL_LINES
