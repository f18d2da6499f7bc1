"""The sections that `featsel explain` prints."""

import re
from statistics import mean, stdev

import pytest

from featsel_cli import rank_features
from helpers.explanations import (
    DOCUMENTS,
    build_sections,
    generate_multilabel_rows,
    write_multilabel_table,
)
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from helpers.terminal import run_in_terminal, strip_ansi_escapes
from reference.formulas import METHOD_NAMES


def split_output_lines(result):
    """Return the words of each line of stdout. The run must have succeeded."""
    assert result.exit_status == 0, result.stderr
    return [line.split() for line in result.stdout.splitlines()]


def test_explain_basketball_sample_matches_documented_steps(featsel, sample_directory):
    result = featsel("explain", "篮球", sample_directory / "basketball.tsv")
    lines = split_output_lines(result)
    assert ["体育", "150", "100", "90", "50", "60"] in lines
    assert ["其他", "50", "20", "30", "30", "20"] in lines
    for step_pattern in (r"H\(C\) = .* 0.8113", r"H\(C\|w\) = .* 0.7718", "IG = .* 0.0395"):
        assert re.search(f"^  {step_pattern}$", result.stdout, re.MULTILINE)
    snippets = result.stdout.split("Documents\n")[1].splitlines()
    assert ["篮球" in snippet for snippet in snippets] == [True] * 3
    assert "\x1b" not in result.stdout


def test_moments_section_multilabel_row_counts_in_each_class(tmp_path):
    rows = generate_multilabel_rows()
    section = build_sections("size", write_multilabel_table(tmp_path))["size:"]
    expected_labels = {label for row in rows for label in row["labels"]}
    assert {cells[0] for cells in section.rows} == expected_labels
    for label, *cells in section.rows:
        sizes = [row["size"] for row in rows if label in row["labels"]]
        expected = [len(sizes), mean(sizes), stdev(sizes)]
        assert [float(cell) for cell in cells] == pytest.approx(expected, abs=1e-4)


def test_counts_section_multilabel_row_counts_in_each_class(tmp_path):
    rows = generate_multilabel_rows()
    section = build_sections("color", write_multilabel_table(tmp_path))["color:"]
    cells_by_value = {cells[0]: cells for cells in section.rows}
    cell = cells_by_value["green"][section.header.index("also")]
    actual = [float(number) for number in re.findall(r"[\d.]+", cell)]
    also_count = len(rows[::6])
    green_count = len(rows[::3])
    assert actual == pytest.approx([also_count, also_count * green_count / len(rows)], abs=0.01)


@pytest.mark.parametrize("combine", [None, "mean"])
@pytest.mark.parametrize("is_multilabel", [False, True])
def test_scores_section_matches_rankings(combine, is_multilabel):
    documents = [
        ([label, "also"] if is_multilabel and "w5" in text else label, text)
        for label, text in DOCUMENTS
    ]
    rankings = {
        method: rank_features(documents, method=method, combine=combine) for method in METHOD_NAMES
    }
    for term in rankings["ig"]["term"][::6]:
        rows = build_sections(term, documents, combine=combine)["Scores"].rows
        assert {row[0] for row in rows} == set(METHOD_NAMES)
        for method, score, rank, p_value in rows:
            ranking = rankings[method]
            row_index = ranking["term"].tolist().index(term)
            assert rank == f"{row_index + 1} of {len(ranking)}"
            assert float(score) == approx_printed(ranking["score"][row_index])
            assert float(p_value) == pytest.approx(ranking["p_value"][row_index], rel=1e-5)


def test_scores_section_zero_score_column_is_ranked_by_p_value(featsel, write_file):
    rows = [
        (index // 2 * 37 % 101, index // 2 * 53 % 100 + index % 2 * 4, index % 2)
        for index in range(200)
    ]
    name = write_file("weak.csv", format_csv([("a", "b", "label"), *rows]))
    lines = split_output_lines(featsel("explain", "b", name))
    assert ["ig", "0", "1", "of", "2"] in [words[:5] for words in lines]


def test_explain_count_file_omits_only_documents(featsel, write_file):
    featsel("count", write_file("corpus.tsv", format_tsv(DOCUMENTS)), "-o", "saved.counts")
    corpus_output = featsel("explain", "w4", "-m", "f", stdin=format_tsv(DOCUMENTS)).stdout
    expected_output, snippets = corpus_output.split("\nDocuments\n")
    assert featsel("explain", "w4", "saved.counts", "-m", "f").stdout == expected_output
    matching_lines = [f"  {label}: {text}" for label, text in DOCUMENTS if "w4" in text.split()]
    assert len(snippets.splitlines()) == 3
    assert set(snippets.splitlines()) <= set(matching_lines)


def test_explain_numeric_column_with_method_f_shows_anova(featsel, sample_directory):
    result = featsel("explain", "AMOUNT", sample_directory / "loans.csv", "-m", "f")
    assert ["yes", "2", "11,500", "9,192.3882"] in split_output_lines(result)
    assert "F = (1,558,081,333.3333 / 1) / (92,106,666.6667 / 3) = 50.7482" in result.stdout
    assert "p = 0.00569324" in result.stdout


def test_explain_column_number_shows_bins(featsel, sample_directory):
    lines = split_output_lines(featsel("explain", 1, sample_directory / "loans.csv"))
    assert ["≤", "31800", "0", "(1.20)", "2", "(0.80)"] in lines


def test_explain_underflowing_p_value_shows_upper_bound(featsel):
    table = "x,label\n" + "0.5,a\n0.6,a\n9.5,b\n9.6,b\n" * 1000
    result = featsel("explain", "x", "-m", "f", "--label", "label", stdin=table)
    assert ["ig", "1", "1", "of", "1", "<1e-300"] in split_output_lines(result)
    assert "p <1e-300" in result.stdout


def test_explain_many_classes_shows_largest_contributors():
    documents = [(f"c{index:02}", "x rare" if index == 39 else "x") for index in range(40)] * 3
    sections = build_sections("rare", documents, method="chi2", combine="mean")
    assert [row[0] for row in sections["rare:"].rows[-2:]] == ["c39", "all"]
    assert "40 classes" in sections["rare:"].lines[0]
    assert "0.0250 × 120 + … (32 more)" in sections["Arithmetic"].lines[-1]


def test_explain_terminal_output_escapes_markup_and_control_codes(featsel, write_file):
    term = "[bold]:smile:<b>\x1b[41m"
    labels = ["[/red]", "\x1b]0;title\x07"]
    rows = [(label, f"{term} \x1b[2J \x9b2J " + "word " * 30) for label in labels * 3]
    corpus = write_file("markup.tsv", format_tsv(rows))
    options = ["--tokenizer", "whitespace", "-m", "mi", "-q"]
    raw_output = run_in_terminal(featsel, "explain", term, corpus, *options)
    assert not re.search(r"\x1b\[41m|\x1b\[2J|\x1b\]|[\x07\x9b]", raw_output)
    text = strip_ansi_escapes(raw_output)
    assert text.startswith("[bold]:smile:<b>")
    assert "PMI('[/red]')" in text
    assert max(len(line) for line in text.splitlines()) <= 80
