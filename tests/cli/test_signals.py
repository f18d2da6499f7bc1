"""Signals end the command without a message or a leftover file."""

import signal

from helpers.cli_data import DOCUMENTS, RANKING_HEADER
from helpers.processes import reset_sigint, reset_sigquit
from helpers.serialization import format_tsv

SELF_INTERRUPTING_MODULE = """
import os, signal, time
os.kill(os.getpid(), signal.SIGINT)
time.sleep(60)
"""


def test_sigpipe_during_output_exits_silently(featsel, write_file):
    documents = [("ab"[index % 2], f"w{index} x{index} y{index}") for index in range(10_000)]
    with featsel.start("score", write_file("in.tsv", format_tsv(documents)), "-q") as process:
        assert process.stdout.readline().decode() == RANKING_HEADER
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_sigint_during_input_exits_silently_without_output_file(featsel, tmp_path):
    with featsel.start("score", "-o", "out.tsv", preexec_fn=reset_sigint) as process:
        # The data exceeds the pipe's capacity, so the command is reading when `flush` returns.
        process.stdin.write(format_tsv(DOCUMENTS * 10_000).encode())
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT
        assert (process.stdout.read(), process.stderr.read()) == (b"", b"")
    assert list(tmp_path.iterdir()) == []


def test_sigint_during_import_exits_silently(featsel, write_file):
    write_file("site/click.py", SELF_INTERRUPTING_MODULE)
    result = featsel("--help", env={"PYTHONPATH": "site"}, preexec_fn=reset_sigint)
    assert (result.exit_status, result.stderr) == (-signal.SIGINT, "")


def test_sigquit_during_output_removes_temporary_file(featsel, write_file, tmp_path):
    arguments = ["filter", "--vocab", write_file("vocab.terms", "prize\n"), "-o", "out.tsv"]
    with featsel.start(*arguments, preexec_fn=reset_sigquit) as process:
        while not list(tmp_path.glob(".out.tsv.*")):
            process.stdin.write(format_tsv(DOCUMENTS * 1000, header=None).encode())
        process.send_signal(signal.SIGQUIT)
        assert process.wait(timeout=60) == -signal.SIGQUIT
    assert [path.name for path in tmp_path.iterdir()] == ["vocab.terms"]
