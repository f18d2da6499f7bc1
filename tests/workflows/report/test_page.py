"""The sections that every report has: the selection, its command and the methods' agreement."""

import shlex

import pytest

from helpers.report_pages import PET_CORPUS, get_column_cells, get_texts
from helpers.terminal import run_in_terminal


@pytest.mark.parametrize(
    "options",
    [
        "--top 30",
        "--method mi-signed --min-df 3 --stopwords en",
        "--method chi2 --fdr 0.05",
        "--method bns --strategy per-class --top 3",
        "--strategy forward --top 10 --ngrams 1-2",
    ],
)
def test_ranking_table_matches_score_output(open_report, featsel, sample_directory, options):
    arguments = [sample_directory / "news.tsv", *options.split()]
    expected_rows = featsel("score", *arguments).rows
    page = open_report(*arguments)
    for name in ("term", "class", "df", "class_df"):
        assert get_column_cells(page, "ranking", name) == [row[name] for row in expected_rows]
    actual_scores = [float(cell) for cell in get_column_cells(page, "ranking", "score")]
    assert actual_scores == pytest.approx([float(row["score"]) for row in expected_rows], rel=1e-5)


def test_ranking_table_underflowing_p_value_shows_upper_bound(open_report, featsel, write_file):
    corpus = write_file("separable.tsv", "label\ttext\n" + "a\tx\nb\ty\n" * 2000)
    assert get_column_cells(open_report(corpus), "ranking", "p_value") == ["<1e-300"] * 2
    assert run_in_terminal(featsel, "score", corpus).count("<1e-300") == 2


@pytest.mark.parametrize("option", ["--top=7", "--min-score=0.13"])
def test_score_chart_marks_cutoff(open_report, sample_directory, option):
    page = open_report(sample_directory / "news.tsv", option)
    selected_count = len(get_column_cells(page, "ranking", "term"))
    assert f"cutoff at {selected_count}" in get_texts(page, "#selection text")


def test_ranking_bars_show_class_and_complete_long_term(open_report):
    long_term = "pneumono" * 20
    corpus = PET_CORPUS.replace("purr", long_term)
    page = open_report("--strategy", "per-class", "-k", 1, stdin=corpus)
    assert get_texts(page, "#selection .label") == [f"{long_term} →\xa0cat", "nap →\xa0dog"]
    assert page.get_attribute("#selection .label", "title") == long_term
    assert get_column_cells(page, "ranking", "term") == [long_term, "nap"]


def test_ranking_bars_show_infinite_and_zero_scores(open_report):
    table = "x,y,z,label\n" + "1,5,0,a\n2,5,1,b\n3,5,0,c\n1,5,1,a\n2,5,0,b\n3,5,1,c\n"
    page = open_report("--table", "--numeric", "x,y,z", "--method", "f", stdin=table)
    assert get_column_cells(page, "ranking", "score") == ["∞", "0", "0"]
    assert "∞" in get_texts(page, "#selection .value")


def test_ranking_bars_show_score_near_float_maximum(open_report):
    table = "x,y,label\n1.7e308,-5,a\n1,-3,b\n2,1,a\n3,0,b\n"
    page = open_report("--table", "-m", "tf", stdin=table)
    assert get_texts(page, "#selection .value") == ["1.7e+308", "-7"]


def test_agreement_matches_overlap_of_rankings(open_report, featsel, sample_directory):
    arguments = [sample_directory / "news.tsv", "--top", 20]
    ig_terms = set(featsel("score", *arguments, "-m", "ig").names)
    tf_terms = set(featsel("score", *arguments, "-m", "tf").names)
    page = open_report(*arguments)
    method_names = get_texts(page, "#agreement tbody th")
    overlaps = get_texts(page, "#agreement td")
    assert method_names[0] == "ig"
    assert overlaps[method_names.index("tf")] == f"{len(ig_terms & tf_terms) / 20:.0%}"


def test_command_reproduces_selection(open_report, featsel, sample_directory, write_file):
    corpus = write_file("my news.tsv", (sample_directory / "news.tsv").read_bytes())
    page = open_report(
        corpus, "-k", 9, "-m", "chi2", "--stopwords", "en", "--keep-case", "--header"
    )
    _, *arguments = shlex.split(page.inner_text("#command pre"))
    assert featsel(*arguments).names == get_column_cells(page, "ranking", "term")
