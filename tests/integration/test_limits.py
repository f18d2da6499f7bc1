"""Input that exceeds a limit is rejected with a clear error, in bounded time and memory."""

import gzip
import json
import re
import resource
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from featsel_cli.core import limits
from helpers.paths import DOCS_DIRECTORY
from helpers.runner import Result

MAX_ADDRESS_SPACE_BYTES = 3 << 30
MAX_CPU_SECONDS = 60
ROWS = "a\tone two three\nb\tfour five six\n" * 30


@pytest.fixture
def run_limited(featsel):
    """Return a runner with limits on address space and CPU time, as `ulimit -v -t` sets them."""

    def set_limits():
        resource.setrlimit(resource.RLIMIT_AS, (MAX_ADDRESS_SPACE_BYTES, MAX_ADDRESS_SPACE_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))

    def run_featsel(*arguments, **options):
        return featsel(*arguments, "-j", "2", preexec_fn=set_limits, **options)

    return run_featsel


@pytest.mark.parametrize(
    ("prefix", "repeated_text", "expected_fragments"),
    [
        ("", "word ", ["line 1", "64 MiB"]),
        (ROWS, "word ", ["line 61", "64 MiB"]),
        ('{"label": "a", "text": "', "word ", ["line 1", "64 MiB"]),
        ('label,text\na,b c\nb,"', "no closing quote\n", ["line 3", "quote"]),
    ],
)
def test_infinite_record_on_stdin_is_rejected(featsel, prefix, repeated_text, expected_fragments):
    script = f"print(end={prefix!r})\nwhile True: print(end={repeated_text!r} * 9999)"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as producer:
        command = f"ulimit -v {MAX_ADDRESS_SPACE_BYTES >> 10}; exec {featsel.executable} score -j 2"
        process = subprocess.run(
            command, shell=True, stdin=producer.stdout, capture_output=True, text=True, timeout=120
        )
        producer.kill()
    Result(process.returncode, process.stdout, process.stderr).assert_error(*expected_fragments)


def test_gzip_expanding_past_record_limit_is_rejected(run_limited, write_file):
    compressed = gzip.compress(ROWS.encode()) + gzip.compress(b"x" * (64 << 20)) * 100
    run_limited("score", write_file("in.tsv.gz", compressed)).assert_error(
        "in.tsv.gz, line 61", "64 MiB"
    )
    write_file("corpus/a/doc.gz", compressed)
    write_file("corpus/b/doc", "text")
    run_limited("score", "corpus").assert_error("doc.gz", "64 MiB")


def test_document_just_under_record_limit_is_counted(run_limited, write_file):
    word_count = limits.MAX_RECORD_BYTES // 5 - 10
    result = run_limited(
        "score", write_file("in.tsv", f"{ROWS}a\t{'word ' * word_count}\n"), "-m", "tf"
    )
    assert result.scores["word"] == word_count


def test_workbook_over_decompressed_size_limit_is_rejected(run_limited, tmp_path):
    chunk = bytes(1 << 24)
    path = tmp_path / "in.xlsx"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        workbook.writestr("xl/workbook.xml", "")
        with workbook.open("xl/sharedStrings.xml", "w") as member:
            for _ in range(limits.MAX_WORKBOOK_BYTES // len(chunk) + 1):
                member.write(chunk)
    run_limited("score", "in.xlsx").assert_error("in.xlsx", "1 GiB")


def test_workbook_with_distant_cell_is_rejected(run_limited, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "label"
    workbook.active["XFD1048576"] = "stray"
    workbook.save(tmp_path / "in.xlsx")
    run_limited("score", "in.xlsx").assert_error("in.xlsx", f"{limits.MAX_WORKBOOK_CELLS:,} cells")


def test_csv_over_column_limit_is_rejected(run_limited):
    row = ",".join(["1"] * (limits.MAX_COLUMNS + 1))
    run_limited("score", stdin=f"{row}\n" * 3).assert_error(f"{limits.MAX_COLUMNS:,}")


def test_svmlight_index_over_column_limit_is_rejected(run_limited):
    rows = f"1 1:1\n2 {10**12}:1\n"
    run_limited("score", stdin=rows).assert_error("line 2", f"{limits.MAX_SPARSE_COLUMNS:,}")


def test_labels_over_class_limit_are_rejected(run_limited):
    rows = "".join(f"id{number}\tsome words here\n" for number in range(limits.MAX_CLASSES + 1))
    result = run_limited("score", "--label", "1", "--text", "2", stdin=rows)
    result.assert_error(f"{limits.MAX_CLASSES:,} classes", "--label")


def test_ngrams_over_length_limit_are_rejected(run_limited):
    run_limited("score", "--ngrams", "1-9", stdin=ROWS).assert_error("--ngrams", "8", exit_status=2)


@pytest.mark.parametrize("depth", [limits.MAX_JSON_DEPTH + 1, 100_000])
def test_json_over_depth_limit_is_rejected(run_limited, depth):
    row = json.dumps({"label": "a", "text": "one two three"})
    nested_row = f'{{"label": {"[" * depth}{"]" * depth}, "text": "four"}}'
    run_limited("score", stdin=f"{row}\n{nested_row}\n").assert_error(
        "line 2", limits.MAX_JSON_DEPTH
    )


def test_pattern_with_exponential_backtracking_times_out(run_limited):
    result = run_limited("score", "--pattern", "(a|aa)+$", stdin=f"{ROWS}a\t{'a' * 80}!\n")
    result.assert_error("(a|aa)+$", "backtrack")


@pytest.mark.parametrize("title", ["", "Survey of March\n"])
def test_header_with_millions_of_columns_is_rejected(run_limited, write_file, title):
    path = write_file("in.csv", title + "a," * 3_000_000 + "label\n" + "1,2\n" * 9)
    run_limited("score", path).assert_error("3,000,001 columns", f"{limits.MAX_COLUMNS:,}")


def test_label_set_limit_error_names_classes(run_limited):
    label_sets = ([f"c{index % 3000}", f"c{index // 3000}", "all"] for index in range(36_000))
    rows = "".join(f"{len(labels[0])}.5\t{json.dumps(labels)}\n" for labels in label_sets)
    result = run_limited("score", stdin=f"x\tlabel\n{rows}")
    result.assert_error("classes", f"{limits.MAX_CONTINGENCY_CELLS:,}")
    assert "number of columns" not in result.stderr


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_limit_is_documented(name):
    value = getattr(limits, name)
    expected = f"{value:,}"
    if name.endswith("_BYTES"):
        expected = f"{value >> 30} GiB" if value >> 30 else f"{value >> 20} MiB"
    page = (DOCS_DIRECTORY / "limits.md").read_text()
    assert re.search(rf"\| {expected}[ ;]", page)


def test_jsonl_record_over_column_limit_is_rejected(featsel):
    record = json.dumps(dict.fromkeys(range(limits.MAX_COLUMNS + 1), 1))
    featsel("score", "--from", "jsonl", stdin=record).assert_error("100,001", "key")
