"""The Windows wheel under Wine: streams, code pages, paths, open files and Ctrl-C."""

import gzip
import io
import os
import select
import signal
import subprocess
import zipfile

import pandas as pd
import pytest

from helpers.cli_data import CORPUS_TSV, DOCUMENTS
from helpers.platforms import (
    LOCALE_BY_CODE_PAGE,
    WindowsRunner,
    run_for_bytes,
    run_python,
    to_windows_path,
)
from helpers.processes import reset_sigint
from helpers.runner import TIMEOUT_SECONDS
from helpers.serialization import format_tsv
from helpers.terminal import run_in_terminal

# Unix receives only the low byte of STATUS_CONTROL_C_EXIT.
CONTROL_C_STATUS = 0xC000013A & 0xFF
CLASS_FILES = {"体育": "篮球 比赛\n足球 比赛\n", "财经": "股票 上涨\n银行 上涨\n"}


@pytest.fixture
def windows(tmp_path, write_file):
    """Return a Windows runner in `tmp_path`, which holds `in.tsv` and `vocab.terms`."""
    write_file("in.tsv", CORPUS_TSV)
    write_file("vocab.terms", "prize\n")
    return WindowsRunner(tmp_path)


def list_temporary_outputs(directory):
    return list(directory.glob(".*.tmp"))


@pytest.mark.parametrize("code_page", LOCALE_BY_CODE_PAGE)
def test_chinese_names_in_any_code_page_give_native_output(
    featsel, write_file, tmp_path, code_page
):
    windows = WindowsRunner(tmp_path, code_page)
    assert run_python(windows, "import locale; print(locale.getencoding())") == f"cp{code_page}\r\n"
    for class_name, texts in CLASS_FILES.items():
        write_file(f"语料 é/{class_name}.txt", texts)
    write_file("停用词.txt", "股票\n")
    arguments = ["score", "语料 é", "--stopwords", "停用词.txt"]
    expected_stdout, expected_stderr = run_for_bytes(featsel, *arguments)
    assert run_for_bytes(windows, *arguments, "-o", "结果.tsv") == (b"", expected_stderr)
    assert (tmp_path / "结果.tsv").read_bytes() == expected_stdout
    for arguments in ["explain", "比赛", "语料 é"], ["score", "--method", "篮球"], ["score", "无"]:
        assert windows(*arguments) == featsel(*arguments)


def test_binary_stdin_and_stdout_keep_control_bytes(featsel, windows):
    # In text mode, Windows would translate CRLF, and end the input at Ctrl-Z.
    frame = pd.DataFrame([*DOCUMENTS, ("ham", "\x1a\r\n prize")], columns=["label", "text"])
    stdin = frame.to_parquet(compression=None)
    arguments = ["filter", "--top", "5", "--to", "parquet"]
    expected, _ = run_for_bytes(featsel, *arguments, stdin=stdin)
    actual, _ = run_for_bytes(windows, *arguments, stdin=stdin)
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(io.BytesIO(data)) for data in (actual, expected))
    )


def test_console_shows_chinese_table_and_summary(tmp_path, write_file):
    write_file("表.tsv", CORPUS_TSV.replace("Category", "类别"))
    streams = ("stdin", "stdout", "stderr")
    output = run_in_terminal(
        WindowsRunner(tmp_path), "score", "表.tsv", columns=200, streams=streams
    )
    assert "篮球" in output
    assert "类别" in output
    assert "training" not in output


@pytest.mark.parametrize("member", ["data\\train.tsv", "data/train.tsv", "data\\tr*"])
def test_archive_member_after_drive_letter_is_read(windows, tmp_path, member):
    with zipfile.ZipFile(tmp_path / "数据.zip", "w") as archive:
        archive.writestr("data/train.tsv", CORPUS_TSV)
        archive.writestr("data/test.tsv", CORPUS_TSV)
    windows("score", to_windows_path(tmp_path / "数据.zip") + "\\" + member).assert_read(12, 2)


def test_archive_with_undecodable_names_gives_native_classes(featsel, windows, write_file):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("AAAA.txt", CLASS_FILES["体育"])
        archive.writestr("BBBB.txt", CLASS_FILES["财经"])
    data = buffer.getvalue().replace(b"AAAA", "体育".encode("gbk"))
    write_file("in.zip", data.replace(b"BBBB", "财经".encode("gbk")))
    assert windows("score", "in.zip").rows == featsel("score", "in.zip").rows


def test_split_error_suggests_path_quoted_for_cmd(windows, write_file):
    for split in "train", "test":
        write_file(f"my data/{split}.tsv", CORPUS_TSV)
    windows("score", "my data").assert_error('as in "my data\\train.tsv"')


def test_quoted_arguments_pass_through_cmd_unchanged(windows):
    program = r"""
import json, subprocess, sys
from featsel_cli.core.shell import join_arguments
expected = ["", "a b", "篮球", "a|b", "^", 'a" & echo "b', "C:\\my data\\", 'a\\"b', "it's"]
script = "import json, sys; print(json.dumps(sys.argv[1:]))"
command = join_arguments([sys.executable, "-c", script, *expected])
actual = json.loads(subprocess.check_output(command, shell=True))
assert actual == expected, actual
print(len(actual))
"""
    assert run_python(windows, program).split() == ["9"]


def test_wildcards_expand_and_brackets_are_literal(windows, write_file):
    for name in "part[1]/a.tsv", "part[1]/b.tsv", "part1/a.tsv":
        write_file(name, CORPUS_TSV)
    windows("score", "part[1]\\*.tsv").assert_read(24, 2)


def test_wildcard_without_match_is_missing_file(windows):
    windows("score", "*.csv").assert_error("*.csv: No such file")


def test_output_replaces_existing_file(featsel, windows, write_file, tmp_path):
    output_path = tmp_path / write_file("out.tsv.gz", "old")
    assert windows("score", "in.tsv", "-o", to_windows_path(output_path)).exit_status == 0
    assert gzip.decompress(output_path.read_bytes()).decode() == featsel("score", "in.tsv").stdout
    assert not list_temporary_outputs(tmp_path)


def test_output_open_in_another_program_is_unchanged(windows, write_file, tmp_path):
    output_path = tmp_path / write_file("out.tsv", "old")
    program = "import sys; file = open('out.tsv'); print(flush=True); sys.stdin.read()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*windows.python_command, "-c", program], cwd=tmp_path, **pipes) as other:
        other.stdout.readline()
        result = windows("score", "in.tsv", "-o", "out.tsv")
    result.assert_error("cannot replace out.tsv", "close any program")
    assert output_path.read_text() == "old"
    assert not list_temporary_outputs(tmp_path)


@pytest.mark.parametrize("input_path", ["IN.TSV", "."])
def test_output_equal_to_input_in_other_case_is_usage_error(windows, input_path):
    windows("score", input_path, "-o", "In.tsv").assert_error("also an input", exit_status=2)


def test_null_device_is_neither_terminal_nor_replaced(windows):
    arguments = ["filter", "in.tsv", "--top", "3", "--to", "npz"]
    assert windows(*arguments, "-o", "NUL").exit_status == 0
    assert windows(*arguments, stdout=subprocess.DEVNULL).exit_status == 0


def test_temporary_files_open_at_exit_are_removed(windows, sample_directory, tmp_path):
    temporary_directory = tmp_path / "临时"
    temporary_directory.mkdir()
    os.utime(temporary_directory, (0, 0))
    # TMPDIR is set within the process, because Wine would also use it.
    program = """
import os, sys
from featsel_cli.__main__ import main
os.environ["TMPDIR"] = "临时"
sys.argv[1:] = ["filter", "--label", "repaid", "--top", "1"]
main()
"""
    run_python(windows, program, stdin=(sample_directory / "loans.csv").read_bytes())
    assert temporary_directory.stat().st_mtime > 0
    assert list(temporary_directory.iterdir()) == []


def test_python_api_closes_inputs_so_they_can_be_removed(windows, tmp_path):
    frame = pd.DataFrame(DOCUMENTS, columns=["label", "text"])
    frame.to_parquet(tmp_path / "in.parquet")
    frame.to_feather(tmp_path / "in.arrow")
    frame.to_excel(tmp_path / "in.xlsx", index=False)
    frame.to_csv(tmp_path / "in.csv.zip", index=False)
    program = """
import gc, glob, os
from featsel_cli import rank_features
gc.disable()
for path in glob.glob("in.*"):
    rank_features(path)
    os.remove(path)
"""
    run_python(windows, program)
    assert list(tmp_path.glob("in.*")) == []


@pytest.mark.parametrize("arguments", [["score", "-q"], ["inspect"]], ids=" ".join)
def test_closed_pipe_exits_silently(windows, arguments):
    # The pipe is created under Wine, because a Unix pipe reports another error.
    program = f"""
import os, subprocess, sys
read_fd, write_fd = os.pipe()
os.close(read_fd)
command = [sys.executable, "-m", "featsel_cli", *{arguments}, "in.tsv"]
process = subprocess.run(command, stdout=write_fd, stderr=subprocess.PIPE)
print(process.returncode, process.stderr)
"""
    assert run_python(windows, program).split() == ["1", "b''"]


def test_predict_lines_answers_before_input_ends(featsel, windows):
    assert featsel("train", "in.tsv", "--top", "5", "-o", "model.tsv").exit_status == 0
    arguments = ["predict", "--model", "model.tsv", "--lines", "--to", "jsonl"]
    line = "prize 篮球\r\n".encode()
    expected, _ = run_for_bytes(featsel, *arguments, stdin=line)
    with windows.start(*arguments) as process:
        process.stdin.write(line)
        process.stdin.flush()
        assert select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
        assert process.stdout.readline() == expected


def test_control_c_during_blocked_read_removes_temporary_file(windows, write_file, tmp_path):
    output_path = tmp_path / write_file("out.tsv", "old")
    arguments = ["filter", "--vocab", "vocab.terms", "-o", "out.tsv"]
    with windows.start(*arguments, process_group=0, preexec_fn=reset_sigint) as process:
        while not list_temporary_outputs(tmp_path):
            process.stdin.write(format_tsv(DOCUMENTS * 1000, header=None).encode())
        # Wine converts SIGINT to the console's Ctrl-C event.
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS) == CONTROL_C_STATUS
        assert process.stderr.read() == b""
    assert output_path.read_text() == "old"
    assert not list_temporary_outputs(tmp_path)
