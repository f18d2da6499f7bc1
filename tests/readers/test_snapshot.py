"""A command that reads its input more than once must read the same data each time."""

import os
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest

from featsel_cli import rank_features, train_model
from helpers.runner import Result

MODIFY_ON_OPEN_SCRIPT = """
import os, sys
path = sys.argv.pop(1)
statement = sys.argv.pop(1)
open_count = 0
def modify_input(event, arguments):
    global open_count
    if event == "open" and arguments[0] == path:
        open_count += 1
        if open_count == 2:
            exec(statement)
sys.addaudithook(modify_input)
from featsel_cli.__main__ import main
main()
"""
REPLACE_FILE = "os.replace('new.tsv', path)"
OVERWRITE_KEEPING_TIMES = """
status = os.stat(path)
with open(path, 'r+b') as file:
    file.write(open('new.tsv', 'rb').read())
os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
"""


def make_corpus(first_word="good", row_count=60):
    """Return a TSV of `row_count` documents per class. Those of class a start with `first_word`."""
    rows = [
        f"a\t{first_word} day number {index}\nb\tpoor day number {index}\n"
        for index in range(row_count)
    ]
    return "label\ttext\n" + "".join(rows)


@pytest.fixture
def run_with_change(tmp_path):
    """Return a function that runs featsel, and executes `statement` before it reopens `path`."""

    def run_command(path, statement, arguments):
        command = [sys.executable, "-c", MODIFY_ON_OPEN_SCRIPT, path, statement, *arguments.split()]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        return Result(process.returncode, process.stdout, process.stderr)

    return run_command


@pytest.mark.parametrize(
    "command",
    ["score -k 2 --strategy forward", "filter -k 2", "train -k 2", "explain good", "report -k 2"],
)
def test_command_input_replaced_with_equal_row_count_fails(
    run_with_change, write_file, tmp_path, command
):
    write_file("in.tsv", make_corpus())
    write_file("new.tsv", make_corpus("fine"))
    result = run_with_change("in.tsv", REPLACE_FILE, f"{command} in.tsv -o out")
    result.assert_error("in.tsv changed")
    assert os.listdir(tmp_path) == ["in.tsv"]


@pytest.mark.parametrize(
    ("statement", "replacement"),
    [
        (OVERWRITE_KEEPING_TIMES, make_corpus("fine")),
        (REPLACE_FILE, make_corpus(row_count=0)),
        (REPLACE_FILE, make_corpus(row_count=70)),
        ("os.remove(path)", ""),
    ],
    ids=["overwritten", "emptied", "extended", "removed"],
)
def test_score_input_modified_between_passes_fails(
    run_with_change, write_file, statement, replacement
):
    write_file("in.tsv", make_corpus())
    write_file("new.tsv", replacement)
    result = run_with_change("in.tsv", statement, "score in.tsv -k 2 --strategy forward")
    result.assert_error("in.tsv changed")


def test_score_shard_added_to_directory_fails(run_with_change, write_file):
    write_file("data/part1.tsv", make_corpus())
    write_file("new.tsv", make_corpus())
    statement = "os.replace('new.tsv', 'data/part2.tsv')"
    result = run_with_change("data/part1.tsv", statement, "score data -k 2 --strategy forward")
    result.assert_error("part2.tsv changed")


def test_score_archive_of_named_member_replaced_fails(run_with_change, tmp_path):
    for name, first_word in [("in.zip", "good"), ("new.zip", "fine")]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("a.tsv", make_corpus(first_word))
    arguments = "score in.zip/a.tsv -k 2 --strategy forward"
    result = run_with_change("in.zip", "os.replace('new.zip', path)", arguments)
    result.assert_error("in.zip changed")


def test_filter_output_inside_input_directory_succeeds(featsel, write_file, tmp_path):
    write_file("data/part1.tsv", make_corpus())
    assert featsel("filter", "data", "-k", 2, "-o", "data/out.tsv").exit_status == 0
    assert len((tmp_path / "data/out.tsv").read_text().splitlines()) == 121


class ChangingQuery:
    """An Arrow stream that yields different texts on each run, as a sampling query does."""

    def __init__(self):
        self.run_count = 0

    def __arrow_c_stream__(self, requested_schema=None):
        self.run_count += 1
        texts = [f"good{self.run_count} day", f"poor{self.run_count} day"] * 30
        return pa.table({"label": ["a", "b"] * 30, "text": texts}).__arrow_c_stream__()


def test_api_two_pass_functions_run_query_once():
    assert rank_features(ChangingQuery(), top=1, strategy="forward")["term"].tolist() == ["good1"]
    query = ChangingQuery()
    model = train_model(query, top=2)
    assert model.predict(["good1", "poor1"])["predicted"].tolist() == ["a", "b"]
    assert query.run_count == 1
