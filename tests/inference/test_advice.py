"""The option, path or command that an error suggests makes the command succeed."""

import gzip
import io
import json
import re
import shlex
import sqlite3
import subprocess
import zipfile
from typing import NamedTuple

import pandas as pd
import pytest

from helpers.dependencies import require_programs
from helpers.inference_data import ROW_COUNT_OVER_SAMPLE, expand_template
from helpers.runner import Result
from helpers.serialization import format_csv


def make_rows(template, labels="ab"):
    return expand_template(template, 60, labels)


def make_corpus(labels="ab", row_count=60):
    """Return a TSV corpus with a header, whose rows cycle through `labels`."""
    return "label\ttext\n" + expand_template("{label}\t{text}", row_count, labels)


def make_zip(files):
    """Return the bytes of a ZIP archive of `files`, a dict from name to content."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class OptionCase(NamedTuple):
    """A `command` that fails on `files`, and a pattern for each option that its error suggests."""

    files: dict[str, str | bytes]
    suggestion_patterns: list[str]
    command: str = "score in"


VALUE_PATTERN = r"""(?:'[^']*'|"[^"]*"|[^\s,;`]+)"""
SHARDS = {f"{name}.tsv": make_corpus() for name in ("train-0", "train-1", "test-0")}
CSV = "label,text\n" + make_rows("{label},{text}")
TABLE = "label,x\n" + make_rows("{label},{number}")
OPTION_CASES = {
    "null token": OptionCase(
        {"in": make_corpus(["a", "b", "NULL", "-"])}, [r"--missing=[^\s`]+", "--spellings exact"]
    ),
    "joined labels": OptionCase(
        {"in": make_corpus(["a", "b", "a#b"])},
        [f"--label-separator {VALUE_PATTERN}", "--label-form one"],
    ),
    "joined fastText labels": OptionCase(
        {"in": make_rows("__label__{label} {text}", labels=["a", "b", "a+b"])},
        [f"--label-separator {VALUE_PATTERN}", "--label-form one"],
    ),
    "late label lists": OptionCase(
        {"in": make_corpus(row_count=ROW_COUNT_OVER_SAMPLE) + "[a, b]\ttea and ale\n"},
        ["--label-form list", "--label-form one"],
    ),
    "label objects": OptionCase(
        {"in": make_corpus(["{'a': 1}", "{'a': 2}"])}, ["--label-form one"]
    ),
    "spellings": OptionCase(
        {"in": make_corpus(["AA", "Aa", "bb"])}, ["--spellings merge", "--spellings exact"]
    ),
    "vectors": OptionCase(
        {"in": make_corpus(["[0, 1]", "[1, 0]", "[0, 0]"], ROW_COUNT_OVER_SAMPLE) + "[1]\ttea\n"},
        ["--label-form list"],
    ),
    "quoted rows": OptionCase(
        {"in": CSV + 'a,"tea\nb,ale"\n'}, ["--quote none", """--quote '"'"""]
    ),
    "unclosed quote": OptionCase({"in": CSV + 'a,"tea\n'}, ["--quote none", "--skip-bad-rows"]),
    "wide row": OptionCase({"in": CSV + "a,tea,ale\n"}, ["--skip-bad-rows"]),
    "encoding": OptionCase({"in": CSV.encode() + b"a,caf\xe9\n"}, ["--encoding-errors replace"]),
    "wrong encoding": OptionCase(
        {"in": CSV.encode() + b"a,\x81 x\n"},
        ["--encoding-errors replace"],
        command="score in --encoding gbk",
    ),
    "UTF-16": OptionCase({"in": CSV.encode("utf-16-le")}, ["--encoding utf-16-le"]),
    "ambiguous header": OptionCase(
        {"in": "q1,grp\n" + make_rows("w{index},{label}")}, ["--header", "--no-header"]
    ),
    "text among numbers": OptionCase(
        {"in": TABLE + "a,high\n"}, ["--numeric x", "--categorical x"]
    ),
    "decimal separator": OptionCase(
        {"in": "label;x\na;2.758\nb;1.000\n"}, [r"--decimal \.", "--decimal ,"]
    ),
    "totals": OptionCase({"in": TABLE + "Total,7\n"}, ["--totals"]),
    "class files with a column": OptionCase(
        {
            f"in/{name}.csv": "text,source\n" + make_rows("{text},{label}")
            for name in ("pos", "neg")
        },
        ["--from class-files", f"--label {VALUE_PATTERN}"],
    ),
    "class files with first words": OptionCase(
        {f"in/{name}.txt": make_rows("{label} {text}") for name in ("pos", "neg")},
        ["--from class-files", "--from label-text"],
    ),
    "nested files with a column": OptionCase(
        {f"in/{name}/a.csv": "text,source\n" + make_rows("{text},{label}") for name in ("x", "y")},
        ["--from class-folders", "--from class-files", f"--label {VALUE_PATTERN}"],
    ),
    "class named train": OptionCase(
        {f"in/{name}/{index}": name for name in ("train", "bus") for index in range(3)},
        ["--from class-folders"],
    ),
    "binary document": OptionCase(
        {"in/a/1": "tea", "in/a/2": b"%PDF-1.4\n", "in/b/1": "ale", "in/b/2": "gin"},
        ["--skip-bad-rows"],
    ),
    "first word may be a class": OptionCase(
        {"in": "a tea now\n"},
        ["--from label-text", "--no-label"],
        command="filter in --vocab v.tsv",
    ),
    "column of other classes": OptionCase(
        {"in": make_rows("{label}\t{text}", labels="xy")},
        ["--no-label"],
        command="filter in --vocab v.tsv",
    ),
}
PATH_CASES = {
    "split files": {"in/train.tsv": make_corpus(), "in/dev.tsv": make_corpus()},
    "sharded splits": {f"in/my data/{name}": content for name, content in SHARDS.items()},
    "sharded splits in an archive": {"in": make_zip(SHARDS)},
    "split directories": {
        f"in/{split}/{label}/{index}": label * 3
        for split in ("train", "test")
        for label in "ab"
        for index in range(30)
    },
    "files of different formats": {"in/rows.tsv": make_corpus(), "in/a.txt": "some notes\n"},
}


def find_options(message):
    """Return the set of long options in `message`."""
    return set(re.findall(r"--[a-z][-a-z]*", message))


@pytest.mark.parametrize("name", OPTION_CASES)
def test_suggested_option_succeeds(featsel, write_file, name):
    case = OPTION_CASES[name]
    for path, content in case.files.items():
        write_file(path, content)
    if "--vocab" in case.command:
        assert featsel("score", "-o", "v.tsv", stdin=make_corpus()).exit_status == 0
    result = featsel(*case.command.split())
    result.assert_error()
    assert find_options(result.stderr).isdisjoint(find_options(case.command))
    for pattern in case.suggestion_patterns:
        suggestion = re.search(pattern, result.stderr)
        assert suggestion, result.stderr
        retry_result = featsel(*case.command.split(), *shlex.split(suggestion[0]))
        assert retry_result.exit_status == 0, retry_result.stderr


@pytest.mark.parametrize("name", PATH_CASES)
def test_suggested_path_succeeds(featsel, write_file, tmp_path, name):
    for path, content in PATH_CASES[name].items():
        write_file(path, content)
    result = featsel("score", "in")
    result.assert_error()
    suggested_path = re.search(r"as in (.+?)(?:,|$)", result.stderr.strip())[1]
    # The shell removes the quotes and expands the glob in the suggestion.
    command = f"{shlex.quote(str(featsel.executable))} score {suggested_path}"
    process = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    expected_row_count = 120 if "sharded" in name else 60
    Result(process.returncode, process.stdout, process.stderr).assert_read(expected_row_count, 2)


TEXT_LABEL_PAIRS = [line.split("\t")[::-1] for line in make_corpus().splitlines()[1:]]
RECORDS = [{"text": text, "label": label} for text, label in TEXT_LABEL_PAIRS]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        TEXT_LABEL_PAIRS,
        {"test": TEXT_LABEL_PAIRS[:9], "train": TEXT_LABEL_PAIRS},
        {"train": TEXT_LABEL_PAIRS, "val": TEXT_LABEL_PAIRS},
        {"version": 1, "train": RECORDS, "dev": RECORDS[:9]},
        dict.fromkeys(("train", "test"), pd.DataFrame(RECORDS).to_dict("list")),
    ],
    ids=["arrays", "splits of arrays", "equal splits", "splits of objects", "splits of columns"],
)
def test_suggested_jq_command_succeeds(featsel, document, indent):
    require_programs("jq")
    content = json.dumps(document, indent=indent)
    command = re.search("jq .*", featsel("score", stdin=content).stderr)[0]
    jq_output = subprocess.check_output(shlex.split(command), input=content, text=True)
    featsel("score", stdin=jq_output).assert_read(60, 2)


def test_json_splits_of_texts_are_not_classes(featsel):
    texts = [text for text, _ in TEXT_LABEL_PAIRS]
    content = json.dumps({"train": texts[:40], "test": texts[40:]})
    featsel("score", stdin=content).assert_error("several splits")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            format_csv([("p", "q", "text"), *(("x", "y", "tea time") for _ in range(9))]),
            "--label p,q --label-form list",
        ),
        (make_rows("{text}"), "--delimiter tab --from tsv"),
        (make_rows("{label},{text}"), "--no-header --text body"),
        (CSV + 'a,"tea",ale\n', '--quote "'),
    ],
)
def test_error_omits_options_that_are_set(featsel, content, options):
    result = featsel("score", *options.split(), stdin=content)
    result.assert_error()
    advice = result.stderr.partition(";")[2]
    assert advice, result.stderr
    # --label may be suggested with another value.
    excluded_options = (find_options(options) - {"--label"}) | {"--header"}
    assert find_options(advice).isdisjoint(excluded_options), advice


def write_sqlite(path):
    with sqlite3.connect(path) as connection:
        pd.DataFrame(RECORDS).to_sql("rows", connection)
    connection.close()


BINARY_WRITERS = {
    "SQLite": write_sqlite,
    "Stata": lambda path: pd.DataFrame(RECORDS).to_stata(path),
    "Stata file": lambda path: pd.DataFrame(RECORDS).to_stata(path, version=118),
    "pickle": lambda path: pd.DataFrame(RECORDS).to_pickle(path),
    "RAR": lambda path: path.write_bytes(b"Rar!\x1a\x07\x01\0" + bytes(range(256))),
    "SPSS": lambda path: path.write_bytes(b"$FL2@(#) IBM SPSS" + bytes(range(256))),
    "R data": lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3" + bytes(range(256)))),
    "binary": lambda path: path.write_bytes(bytes(range(256)) + bytes(20)),
}


@pytest.mark.parametrize("description", BINARY_WRITERS)
def test_binary_file_error_names_format_and_no_encoding(featsel, tmp_path, description):
    BINARY_WRITERS[description](tmp_path / "in")
    result = featsel("score", "in")
    result.assert_error(description)
    assert "--encoding" not in result.stderr
