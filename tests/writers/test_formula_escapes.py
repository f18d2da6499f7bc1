"""Formula escaping in the CSV output of `filter`, and its reversal on reading."""

import csv
import io
import json
import random

import pytest

from helpers.serialization import format_csv, format_tsv

FORMULAS = ["=2+3", '=HYPERLINK("a","b")', "+cmd", "-2+3", "@SUM(A1)", "'=quoted", "''-a"]
SIGNED_NUMBERS = ["-1", "+2.5", "-1.5e-3", "-1.234,5", "-$5", "-inf", "-"]
PLAIN_CELLS = [*SIGNED_NUMBERS, "'tis", "a=b", "", "'+447946000001", "''-1", "'-"]


def filter_notes(featsel, write_file, notes, output_format):
    """Filter JSON Lines with one row for each of `notes`, and return the output."""
    records = [{"=note": note, "label": "=a", "text": "@user hello"} for note in notes]
    path = write_file("in.jsonl", "".join(f"{json.dumps(record)}\n" for record in records))
    return run_filter(featsel, write_file, path, output_format)


def run_filter(featsel, write_file, path, output_format):
    """Filter the input `path`, keeping all its terms, and return the output."""
    ranking_path = write_file("vocab.terms", "@user\nhello\n")
    options = "--tokenizer", "whitespace", "--label", "label", "--text", "text"
    result = featsel("filter", path, "--vocab", ranking_path, *options, "--to", output_format)
    assert result.exit_status == 0, result.stderr
    return result.stdout


def test_filter_csv_escapes_formulas_but_not_numbers(featsel, write_file):
    text = filter_notes(featsel, write_file, FORMULAS + PLAIN_CELLS, "csv")
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["'=note", "label", "text"]
    expected = [f"'{formula}" for formula in FORMULAS] + PLAIN_CELLS
    assert rows == [[note, "'=a", "'@user hello"] for note in expected]


def test_filter_tsv_is_verbatim_in_both_directions(featsel, write_file):
    text = filter_notes(featsel, write_file, FORMULAS, "tsv")
    assert [line.split("\t")[0] for line in text.splitlines()] == ["=note", *FORMULAS]
    assert run_filter(featsel, write_file, write_file("out.tsv", text), "tsv") == text


def test_filter_csv_reads_back_unescaped(featsel, write_file):
    generator = random.Random(0)
    random_cells = [
        "".join(generator.choices("'\"=+-@,1a", k=generator.randrange(5))) for _ in range(500)
    ]
    notes = FORMULAS + PLAIN_CELLS + random_cells
    path = write_file("out.csv", filter_notes(featsel, write_file, notes, "csv"))
    actual = [
        json.loads(line) for line in run_filter(featsel, write_file, path, "jsonl").splitlines()
    ]
    assert actual == [{"=note": note, "label": "=a", "text": "@user hello"} for note in notes]


@pytest.mark.parametrize("header", [[], [("label", "text")]])
def test_score_reads_escaped_labels_from_first_byte(featsel, write_file, header):
    rows = [("'=a", "good day today"), ("'@b", "bad night today")] * 10
    result = featsel("score", write_file("in.csv", format_csv(header + rows)), "-k", "4")
    assert {row["class"] for row in result.rows} == {"=a", "@b"}


def test_filter_csv_keeps_apostrophe_before_signed_number(featsel, write_file):
    text = "phone,x,label\n" + "'+447946000001,1,a\n'+447946000002,9,b\n" * 10
    result = featsel(
        "filter", write_file("in.csv", text), "-k", "1", "--keep", "phone", "--to", "csv"
    )
    assert result.stdout == "phone,label\n" + "'+447946000001,a\n'+447946000002,b\n" * 10


@pytest.mark.parametrize("command", ["score", "train"])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([("'=grade", "label"), ("'+A", "'=x"), ("'-B", "'@y")], ["--table"]),
        ([("text", "label"), ("'@Bob hello", "x"), ("'@Al hello", "y")], ["--text", "text"]),
    ],
    ids=["table", "corpus"],
)
def test_filter_saved_names_with_apostrophes_match_csv_cells(
    featsel, write_file, command, rows, options
):
    """TSV is read verbatim, so it gives the names that earlier releases saved from CSV."""
    rows = rows[:1] + rows[1:] * 10
    tsv_path = write_file("in.tsv", format_tsv(rows, header=None))
    if "--text" in options:
        options = [*options, "--tokenizer", "whitespace"]
    assert featsel(command, tsv_path, *options, "-k", "3", "-o", "saved.tsv").exit_status == 0
    assert featsel("filter", tsv_path, "--vocab", "saved.tsv", "-o", "escaped.csv").exit_status == 0
    expected = featsel("filter", tsv_path, "--vocab", "saved.tsv", "--to", "svmlight").stdout
    assert len(set(expected.splitlines())) == 2
    for path in write_file("in.csv", format_csv(rows)), "escaped.csv":
        actual = featsel("filter", path, "--vocab", "saved.tsv", "--to", "svmlight").stdout
        assert actual == expected


def test_predict_escaped_and_plain_categories_stay_distinct(featsel, write_file):
    path = write_file("in.csv", "grade,label\n" + "'=a,x\n''=a,y\n" * 10)
    assert featsel("train", path, "--table", "-k", "1", "-o", "model.tsv").exit_status == 0
    featsel("predict", path, "--model", "model.tsv").assert_stderr_contains("accuracy 1.000")
