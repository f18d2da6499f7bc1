"""Invalid input gives a short error that names the file, the line, the cause and the remedy."""

import bz2
import gzip
import json
import lzma
from typing import NamedTuple

import pyarrow as pa
import pytest

from helpers.documents import generate_documents
from helpers.serialization import format_csv, format_tsv

DOCUMENTS = [("spam", "win a free prize now"), ("ham", "see you at the station")] * 5
TSV = format_tsv(DOCUMENTS)
CSV = format_csv([("label", "text"), *DOCUMENTS])
JSONL = '{"label": "a", "text": "one two"}\n{"label": "b", "text": "two three"}\n' * 2
ARFF = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a\n2,b\n"
VALID_CSV_LINES = "ham,see you soon\n" * 3


class InvalidFile(NamedTuple):
    """A file that `score` rejects when run with `options`, and the fragments of its error."""

    content: str | bytes
    expected_fragments: list[str]
    options: str = ""


INVALID_FILES = {
    "empty.tsv": InvalidFile("", ["empty.tsv"]),
    "blank.csv": InvalidFile("\n\r\n\n", ["blank.csv"]),
    "header_only.tsv": InvalidFile("label\ttext\n", []),
    "one_class.tsv": InvalidFile(format_tsv([("spam", "win a prize")] * 5), ["class", "spam"]),
    "no_terms.tsv": InvalidFile(
        format_tsv([("a", "?!"), ("b", "...")] * 3), ["term"], options="--text text"
    ),
    "unique_labels.tsv": InvalidFile(
        format_tsv([(f"id{index}", "some words here") for index in range(200)]), ["200", "--label"]
    ),
    "short_row.tsv": InvalidFile(
        TSV + "no tab here\n", ["short_row.tsv, line 12", "--skip-bad-rows"]
    ),
    "long_row.csv": InvalidFile(
        CSV + "ham,one, two\n" + VALID_CSV_LINES, ["long_row.csv, line 12"]
    ),
    "after_breaks.csv": InvalidFile(
        CSV + 'ham,"a\nb\nc"\n\nalone\n', ["after_breaks.csv, line 16"]
    ),
    "unclosed.csv": InvalidFile(
        CSV + 'ham,"never closed\n' + VALID_CSV_LINES, ["unclosed.csv, line 12", "quote"]
    ),
    "closed_by_another.csv": InvalidFile(
        CSV + 'ham,"never closed\n' + VALID_CSV_LINES + 'spam,"free, today"\n' + VALID_CSV_LINES,
        ["closed_by_another.csv, line 12", "quote"],
    ),
    "latin.tsv": InvalidFile(
        (TSV + "ham\tcafé au lait\n").encode("cp1252"),
        ["latin.tsv, line 12", "--encoding", "gb18030", "cp1252"],
    ),
    "not_gbk.tsv": InvalidFile(
        TSV.encode() + b"ham\t\x81 x\n", ["not_gbk.tsv, line 12"], options="--encoding gbk"
    ),
    "broken.jsonl": InvalidFile(
        JSONL + '{"label": "a", "text": \n' + JSONL, ["broken.jsonl, line 5"]
    ),
    "broken.svm": InvalidFile(
        "1 1:1\n-1 2:1\n1 1:x\n", ["broken.svm, line 3"], options="--from svmlight"
    ),
    "broken.arff": InvalidFile(ARFF + "3,c\n", ["broken.arff, line 7"]),
    "broken.parquet": InvalidFile(b"PAR1\x00\x01 cut short", ["broken.parquet"]),
    "broken.xlsx": InvalidFile(b"PK\x03\x04 cut short", ["broken.xlsx"]),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_error_names_location_and_cause(featsel, write_file, name):
    case = INVALID_FILES[name]
    result = featsel("score", write_file(name, case.content), *case.options.split())
    result.assert_error(*case.expected_fragments)


@pytest.mark.parametrize(
    ("name", "valid_lines", "invalid_line"),
    [
        ("late.tsv", b"ham\tsee you at the station\r\nspam\twin a prize\r\n", b"alone\r\n"),
        ("late.tsv", b"ham\tsee you at the station\nspam\twin a prize\n", b"ham\t\xe9 x\n"),
        ("late.csv", b'ham,"see you\nat the station"\nspam,win a prize\n', b"alone\n"),
        ("late.csv", b"ham,see you at the station\nspam,win a prize\n", b'ham,"open\n'),
    ],
    ids=["short_row", "encoding", "after_quoted_line_breaks", "unclosed_quote"],
)
def test_parallel_read_reports_first_invalid_line(
    featsel, write_file, name, valid_lines, invalid_line
):
    valid_content = valid_lines * 60_000
    content = valid_content + invalid_line + valid_content
    # A second quote would close the first.
    if b'"' not in invalid_line:
        content += invalid_line
    expected_line_number = valid_content.count(b"\n") + 1
    result = featsel("score", write_file(name, content), "-j", "3")
    result.assert_error(name)
    assert f"line {expected_line_number}" in result.stderr.replace(",", "")


@pytest.mark.parametrize(
    ("extension", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_truncated_compressed_file_is_rejected(featsel, write_file, extension, compress):
    compressed = compress(format_tsv(generate_documents(7, (5000, 5000))).encode())
    name = write_file(f"truncated.tsv.{extension}", compressed[:-100])
    featsel("score", name).assert_error(name)


@pytest.mark.parametrize(
    ("options", "expected_fragments", "exit_status"),
    [
        ("--label topic", ["topic", "kind", "message"], 1),
        ("--label kind --text 7", ["7", "kind", "message"], 1),
        ("absent.tsv", ["absent.tsv"], 1),
        ("--label kind --stopwords absent.txt", ["absent.txt"], 2),
        ("--label kind -o absent/out.tsv", ["absent"], 1),
    ],
)
def test_nonexistent_column_or_path_is_named(
    featsel, write_file, options, expected_fragments, exit_status
):
    name = write_file("in.tsv", format_tsv(DOCUMENTS, header=("kind", "message")))
    result = featsel("score", name, *options.split())
    result.assert_error(*expected_fragments, exit_status=exit_status)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--method", "chi3"),
        ("--top", "0"),
        ("--top", "150%"),
        ("--min-df", "many"),
        ("--fdr", "2"),
        ("--ngrams", "3-1"),
        ("--pattern", "("),
        ("--stem", "klingon"),
        ("--encoding", "utf-99"),
        ("--jobs", "-2"),
        ("--bins", "few"),
    ],
)
def test_invalid_option_value_is_usage_error(featsel, option, value):
    featsel("score", option, value, stdin=TSV).assert_error(option, exit_status=2)


def test_combine_joint_with_multilabel_input_is_usage_error(featsel):
    content = "__label__a __label__b one two\n__label__b two three\n__label__c three\n" * 3
    result = featsel("score", "--combine", "joint", stdin=content)
    result.assert_error("joint", "max", exit_status=2)


def test_error_in_second_input_is_reported_despite_quiet(featsel, write_file):
    names = [write_file("good.tsv", TSV), write_file("bad.tsv", TSV + "alone\n")]
    featsel("score", "-q", *names).assert_error("bad.tsv, line 12")


@pytest.mark.parametrize(
    ("name", "content", "expected_row_count"),
    [
        ("in.tsv", TSV + "alone\nham\tsee you\n" * 7, 17),
        ("in.jsonl", JSONL + ("{oops\n" + JSONL) * 7, 32),
    ],
    ids=["tsv", "jsonl"],
)
def test_skip_bad_rows_reports_skipped_count(
    featsel, diagnose, write_file, name, content, expected_row_count
):
    result = featsel("score", write_file(name, content), "--skip-bad-rows")
    result.assert_read(expected_row_count, 2)
    result.assert_stderr_contains(7)
    assert diagnose(name, "--skip-bad-rows").skipped_row_count == 7


def test_encoding_errors_replace_splits_term_at_invalid_byte(featsel):
    content = TSV.encode() + b"ham\tbefore\xffafter\n"
    result = featsel("score", "--encoding-errors", "replace", stdin=content)
    result.assert_read(11, 2)
    assert {"before", "after"} <= set(result.names)


@pytest.mark.parametrize("extension", [".arrow", ".feather", ".ods"])
def test_output_with_read_only_format_is_usage_error(featsel, tmp_path, extension):
    name = f"out{extension}"
    result = featsel("filter", "-k", 1, "-o", name, stdin="a\tone two\nb\tthree four\n")
    result.assert_error(f"cannot write {extension}", exit_status=2)
    assert not (tmp_path / name).exists()


def test_table_with_only_unlabeled_rows_is_rejected(featsel):
    content = "label,size,color\n" + ",1,red\n,2,blue\n" * 3
    result = featsel("score", "--table", stdin=content)
    result.assert_error("no row has a label", "6 rows")
    assert "Warning" not in result.stderr


def test_json_key_with_lone_surrogate_is_replaced(featsel):
    content = "".join(f'{{"label": {index % 2}, "\\ud800": {index}}}\n' for index in range(6))
    assert featsel("score", "-m", "f", stdin=content).names == ["?"]


def test_large_json_array_error_names_item_number(featsel, write_file):
    items = [{"label": "ab"[index % 2], "text": "some words " * 100} for index in range(5000)]
    featsel("score", write_file("good.json", json.dumps(items))).assert_read(5000, 2)
    featsel("score", write_file("bad.json", json.dumps([*items, 7]))).assert_error("item 5001")
