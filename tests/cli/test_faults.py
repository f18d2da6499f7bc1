"""After any fault, each command exits with a nonzero status and preserves the previous output."""

import gzip
import os
import signal
import subprocess
import sys
import time

import pytest

from helpers.processes import limit_file_size, reset_sigint

COMMANDS = {
    "score": ["score"],
    "count": ["count"],
    "filter": ["filter", "--vocab", "vocab.terms", "--to", "svmlight", "--classes", "a,b"],
    "filter_parquet": ["filter", "--vocab", "vocab.terms", "--to", "parquet"],
    "filter_npz": ["filter", "-k", "3", "--to", "npz"],
    "explain": ["explain", "one"],
    "evaluate": ["evaluate", "-m", "ig,chi2", "-k", "1,2,3", "--folds", "2"],
    "report": ["report"],
}
SMALL_CORPUS = "a\tone two three four\nb\tfour five six seven\n" * 50
LARGE_CORPUS = SMALL_CORPUS * 1000
PREVIOUS_OUTPUT = "previous output"
NO_BYTECODE_ENV = {"PYTHONDONTWRITEBYTECODE": "1"}
"""Needed with `limit_file_size`, which would truncate cached bytecode."""
FAILING_WORKER_SCRIPT = """
from featsel_cli.cli.main import run
from featsel_cli.readers.formats.delimited import DelimitedReader

parse_block = DelimitedReader.parse_block

def parse_first_block_only(block, *arguments):
    if block.first_line_number > 1:
        raise ZeroDivisionError("injected fault")
    return parse_block(block, *arguments)

DelimitedReader.parse_block = staticmethod(parse_first_block_only)
run()
"""

requires_dev_full = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture(params=COMMANDS)
def command(request, write_file):
    """Return the arguments of each of COMMANDS in turn, after writing the vocabulary they name."""
    write_file("vocab.terms", "one\nfive\n")
    return COMMANDS[request.param]


@pytest.fixture
def output_path(write_file, tmp_path):
    """Return the path of `out/result`, which holds PREVIOUS_OUTPUT."""
    return tmp_path / write_file("out/result", PREVIOUS_OUTPUT)


def assert_output_unchanged(output_path):
    """Assert that `output_path` holds PREVIOUS_OUTPUT, and is the only file in its directory."""
    assert output_path.read_text() == PREVIOUS_OUTPUT
    assert list(output_path.parent.iterdir()) == [output_path]


def wait_for_temporary_file(process, output_path):
    """Wait until the running `process` has created a second file beside `output_path`."""
    while len(os.listdir(output_path.parent)) < 2:
        assert process.poll() is None
        time.sleep(0.01)


def test_command_full_disk_preserves_output(featsel, write_file, output_path, command):
    arguments = [*command, write_file("in.tsv", SMALL_CORPUS), "-o", "out/result"]
    result = featsel(*arguments, preexec_fn=limit_file_size, env=NO_BYTECODE_ENV)
    result.assert_error("out/result")
    assert_output_unchanged(output_path)


@requires_dev_full
def test_command_full_stdout_names_stream(featsel, write_file, command):
    with open("/dev/full", "wb") as full_device:
        result = featsel(*command, write_file("in.tsv", SMALL_CORPUS), stdout=full_device)
    result.assert_error("stdout", "space")


@requires_dev_full
@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        pytest.param(["inspect"], {"PYTHONUNBUFFERED": "1"}, id="inspect_unbuffered"),
        pytest.param(["explain", "one"], {"PYTHONUNBUFFERED": "1"}, id="explain_unbuffered"),
        pytest.param(["score", "--help"], {"PYTHONUNBUFFERED": "1"}, id="help_unbuffered"),
        pytest.param(["score", "-q"], {}, id="score_quiet"),
    ],
)
def test_unbuffered_or_quiet_command_full_stdout_names_stream(featsel, arguments, env):
    with open("/dev/full", "wb") as full_device:
        result = featsel(*arguments, stdin=SMALL_CORPUS, stdout=full_device, env=env)
    result.assert_error("stdout", "space")


@pytest.mark.parametrize(
    ("arguments", "content"),
    [
        (["filter", "-k", "2"], SMALL_CORPUS),
        (["score", "-m", "ig"], "x,label\n" + "1.5,a\n2.5,b\n" * 100),
    ],
    ids=["spooled_stdin", "spilled_table"],
)
def test_command_full_temporary_directory_names_tmpdir(featsel, tmp_path, arguments, content):
    env = NO_BYTECODE_ENV | {"TMPDIR": str(tmp_path)}
    result = featsel(*arguments, stdin=content, preexec_fn=limit_file_size, env=env)
    result.assert_error("TMPDIR", tmp_path)


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_command_signal_preserves_output(featsel, output_path, command, signal_name):
    signal_number = signal.Signals[signal_name]
    with featsel.start(*command, "-o", "out/result", preexec_fn=reset_sigint) as process:
        # The data exceeds the pipe's capacity, so the command is reading when `flush` returns.
        process.stdin.write(LARGE_CORPUS.encode())
        process.stdin.flush()
        if "--vocab" in command:
            wait_for_temporary_file(process, output_path)
        process.send_signal(signal_number)
        assert process.wait(timeout=60) == -signal_number
        assert process.stderr.read() == b""
    if signal_number == signal.SIGKILL:
        # SIGKILL cannot be handled, so a temporary file may remain.
        assert output_path.read_text() == PREVIOUS_OUTPUT
    else:
        assert_output_unchanged(output_path)


def test_command_closed_pipe_exits_silently(featsel, write_file, command):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    with open(write_fd, "wb") as broken_pipe:
        result = featsel(*command, write_file("in.tsv", SMALL_CORPUS), stdout=broken_pipe)
    assert (result.exit_status, result.stderr) == (-signal.SIGPIPE, "")


@pytest.mark.parametrize(
    ("name", "content", "fragments"),
    [
        ("in.tsv.gz", gzip.compress(LARGE_CORPUS.encode())[:-20], ["in.tsv.gz", "truncated"]),
        ("in.tsv", LARGE_CORPUS + "no tab here\n", ["in.tsv, line 100001"]),
    ],
    ids=["truncated_gzip", "malformed_last_row"],
)
def test_command_corrupt_end_of_input_preserves_output(
    featsel, write_file, output_path, command, name, content, fragments
):
    featsel(*command, write_file(name, content), "-o", "out/result").assert_error(*fragments)
    assert_output_unchanged(output_path)


def test_command_unreadable_file_in_directory_preserves_output(
    featsel, write_file, output_path, tmp_path, command
):
    write_file("corpus/a/1.txt", "one two")
    write_file("corpus/b/1.txt", "five six")
    # A symlink loop is unreadable even for root, unlike a file without read permission.
    (tmp_path / "corpus/b/2.txt").symlink_to("2.txt")
    featsel(*command, "corpus", "-o", "out/result").assert_error("corpus/b/2.txt")
    assert_output_unchanged(output_path)


def test_command_worker_exception_preserves_output(write_file, output_path, tmp_path, command):
    arguments = [*command, write_file("in.tsv", LARGE_CORPUS), "-o", "out/result", "-j", "3"]
    process = subprocess.run(
        [sys.executable, "-c", FAILING_WORKER_SCRIPT, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 1
    assert process.stderr.endswith("ZeroDivisionError: injected fault\n")
    assert_output_unchanged(output_path)
