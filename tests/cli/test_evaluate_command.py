"""The output, the recommended command and the errors of `featsel evaluate`."""

import csv
import io
import json
import random

import pytest

from helpers.evaluation_data import (
    DOCUMENTS,
    TRAIN_DOCUMENTS,
    WORD_TOKENIZER,
    parse_recommended_arguments,
)
from helpers.serialization import format_csv, format_tsv
from helpers.terminal import run_in_terminal, strip_ansi_escapes


def test_recommended_command_default_grid_reproduces_selection(featsel, write_file):
    path = write_file("my corpus.tsv", format_tsv(DOCUMENTS, header=None))
    options = ("--no-header", "--ngrams", "1-2", "--min-df", "2", "--keep-case")
    result = featsel("evaluate", path, *options, "--folds", 3)
    baseline, *rows = result.rows
    assert baseline["strategy"] == "all"
    assert len({(row["method"], row["strategy"]) for row in rows}) == 5
    assert {row["method"] for row in rows if row["strategy"] == "forward"} == {""}

    best = max(rows, key=lambda row: float(row["macro_f1"]))
    threshold = float(best["macro_f1"]) - float(best["macro_f1_sd"]) / 3**0.5
    recommended = min(
        (row for row in rows if float(row["macro_f1"]) >= threshold),
        key=lambda row: (int(row["features"]), -float(row["macro_f1"])),
    )
    selector_options = ("-m", recommended["method"] or "ig", "--strategy", recommended["strategy"])
    expected = featsel("score", path, *options, *selector_options, "-k", recommended["top"])
    actual = featsel(*parse_recommended_arguments(result))
    assert len(actual.rows) == int(recommended["features"])
    assert actual.stdout == expected.stdout


def test_recommended_command_keeps_every_stopword_list(featsel, sample_directory, write_file):
    stopword_path = write_file("custom.txt", "patients\n")
    stopword_options = ("--stopwords", "en,de", "--stopwords", stopword_path)
    options = ("-m", "ig", "-k", 5, *WORD_TOKENIZER, "--folds", 2)
    result = featsel("evaluate", sample_directory / "news.tsv", *stopword_options, *options)
    arguments = parse_recommended_arguments(result)
    assert "--stopwords en --stopwords de --stopwords custom.txt" in " ".join(arguments)
    assert "patients" not in featsel(*arguments).names


def test_evaluate_repeated_options_accumulate_and_group_is_not_feature(featsel, write_file):
    rng = random.Random(0)
    rows = [
        (f"s{index % 12}", f"{rng.gauss(index % 2, 1):.3f}", f"{rng.random():.3f}", index % 2)
        for index in range(240)
    ]
    path = write_file("table.csv", format_csv([("site", "x", "y", "label"), *rows]))
    methods = ("-m", "ig", "-m", "chi2")
    sizes = ("-k", 1, "-k", 2)
    strategies = ("--strategy", "rank", "--strategy", "mrmr")
    result = featsel("evaluate", path, "--group", "site", *methods, *sizes, *strategies)
    baseline, *selections = result.rows
    expected_selectors = [("ig", "rank"), ("chi2", "rank"), ("", "mrmr")]
    actual = {(row["method"], row["strategy"], row["top"]) for row in selections}
    assert actual == {(*selector, top) for selector in expected_selectors for top in ("1", "2")}
    assert baseline["features"] == "2"
    assert featsel(*parse_recommended_arguments(result)).names[0] == "x"


def test_evaluate_metrics_depend_on_seed_but_not_jobs_or_format(featsel, write_file):
    command = ("evaluate", "-k", "5,10", "--folds", 3)
    path = write_file("corpus.tsv", format_tsv(DOCUMENTS))
    expected = featsel(*command, path, "-j", 1).rows

    csv_result = featsel(*command, "-j", 3, "--to", "csv", "-q", stdin=format_tsv(DOCUMENTS))
    assert list(csv.DictReader(io.StringIO(csv_result.stdout))) == expected
    assert csv_result.stderr == ""

    featsel(*command, path, "--seed", 1, "-o", "reseeded.jsonl")
    lines = (featsel.cwd / "reseeded.jsonl").read_text().splitlines()
    reseeded = [json.loads(line) for line in lines]
    assert [list(row) for row in reseeded] == [list(row) for row in expected]
    assert [row["macro_f1"] for row in reseeded] != [float(row["macro_f1"]) for row in expected]


def test_evaluate_terminal_shows_progress_table_and_curves(featsel, sample_directory):
    arguments = ("evaluate", sample_directory / "news.tsv", *WORD_TOKENIZER, "--folds", 2)
    output = strip_ansi_escapes(run_in_terminal(featsel, *arguments))
    assert "of 62 models" in output
    assert output.splitlines()[-1].startswith("featsel score ")

    table_and_chart = output[output.index("selector") : output.index("featsel: ")]
    lines = table_and_chart.splitlines()
    assert table_and_chart.count("◀") == 1
    assert max(map(len, lines)) <= 80
    legend = ["● ig rank", "■ chi2 rank", "▲ ig round-robin", "◆ chi2 round-robin", "▼ forward"]
    for entry in legend:
        assert entry in table_and_chart
        # The marker appears once for each of six sizes, and once in the legend.
        assert table_and_chart.count(entry[0]) == 7
    assert ["5", "10", "20", "50", "100", "200"] in [line.split() for line in lines]


@pytest.mark.parametrize(
    ("options", "expected_fragment", "exit_status"),
    [
        pytest.param(["-m", "ig,nope"], "nope", 2, id="unknown-method"),
        pytest.param(["-k", "10,0"], "--top", 2, id="zero-size"),
        pytest.param(["-o", "test.tsv", "--test", "test.tsv"], "test.tsv", 2, id="output-is-input"),
        pytest.param(["--folds", 500], "--folds", 1, id="too-many-folds"),
        pytest.param(["--test", "test.tsv"], "test.tsv", 1, id="empty-test-file"),
    ],
)
def test_evaluate_invalid_option_fails(
    featsel, write_file, options, expected_fragment, exit_status
):
    write_file("test.tsv", "label\ttext\n")
    result = featsel("evaluate", write_file("train.tsv", format_tsv(TRAIN_DOCUMENTS)), *options)
    result.assert_error(expected_fragment, exit_status=exit_status)


def test_evaluate_text_without_terms_fails(featsel):
    result = featsel("evaluate", "--text", "text", stdin="label\ttext\n" + "a\t!\nb\t?\n" * 9)
    result.assert_error("no terms")
