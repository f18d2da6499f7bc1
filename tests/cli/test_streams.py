"""The standard streams as pipes, as terminals, and closed."""

import re
import subprocess

import pytest

from helpers.cli_data import CORPUS_TSV
from helpers.terminal import run_in_terminal

COLOR_ESCAPE_PATTERN = re.compile(r"\x1b\[(?:\d+;)*(?:3[0-8]|4[0-8]|9[0-7])[;m]")
COLOR_ENV = {"TERM": "xterm-256color"}
NO_COLOR_ENV = COLOR_ENV | {"NO_COLOR": "1"}
LATIN1_LOCALE_ENV = {
    "LC_ALL": "C",
    "PYTHONUTF8": "0",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONIOENCODING": "latin-1",
}


def run_with_redirections(featsel, redirections, *arguments):
    """Run the command with the shell `redirections`, and return its CompletedProcess."""
    script = f'exec "$0" "$@" {redirections}'
    return subprocess.run(
        ["sh", "-c", script, featsel.executable, *arguments],
        cwd=featsel.cwd,
        capture_output=True,
        text=True,
    )


def capture_terminal_stream(featsel, corpus_name, stream, env):
    """Return what `featsel score` writes to `stream`, when only that stream is a terminal."""
    return run_in_terminal(featsel, "score", corpus_name, columns=100, streams=[stream], env=env)


def test_stdin_with_quiet_matches_file_without_summary(featsel, corpus_name):
    expected = featsel("score", corpus_name).stdout
    result = featsel("score", "-", "-q", stdin=CORPUS_TSV)
    assert (result.exit_status, result.stdout, result.stderr) == (0, expected, "")


def test_streams_in_non_utf8_locale_use_utf8(featsel, corpus_name):
    expected = featsel("score", corpus_name).stdout
    assert "篮球" in expected
    assert featsel("score", stdin=CORPUS_TSV, env=LATIN1_LOCALE_ENV).stdout == expected


def test_pipe_given_as_path_is_read_once(featsel):
    featsel("score", "/dev/stdin", stdin=CORPUS_TSV).assert_read(12, 2)


def test_terminal_stdout_shows_table_without_metadata_columns(featsel, corpus_name):
    output = capture_terminal_stream(featsel, corpus_name, "stdout", COLOR_ENV)
    for expected in "term", "score", "prize", "篮球":
        assert expected in output
    for unexpected in "\t", "analysis", "training", "Category":
        assert unexpected not in output


def test_terminal_stdout_with_no_color_has_no_color_escapes(featsel, corpus_name):
    output = capture_terminal_stream(featsel, corpus_name, "stdout", NO_COLOR_ENV)
    assert "prize" in output
    assert not COLOR_ESCAPE_PATTERN.search(output)


def test_terminal_stderr_with_no_color_shows_plain_summary(featsel, corpus_name):
    output = capture_terminal_stream(featsel, corpus_name, "stderr", NO_COLOR_ENV)
    assert "12 documents" in output
    assert not COLOR_ESCAPE_PATTERN.search(output)


@pytest.mark.parametrize("redirections", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_unused_stream_does_not_affect_output_file(
    featsel, corpus_name, tmp_path, redirections
):
    process = run_with_redirections(featsel, redirections, "score", corpus_name, "-o", "out.tsv")
    assert process.returncode == 0
    assert (tmp_path / "out.tsv").read_text() == featsel("score", corpus_name).stdout


@pytest.mark.parametrize(("stream", "redirection"), [("stdout", ">&-"), ("stdin", "<&-")])
def test_closed_required_stream_gives_one_line_error(featsel, corpus_name, stream, redirection):
    inputs = [] if stream == "stdin" else [corpus_name]
    process = run_with_redirections(featsel, redirection, "score", *inputs)
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert stream in process.stderr


def test_input_error_on_spooled_stdin_prints_no_traceback(featsel):
    result = featsel("score", "--resamples", 2, "--label", "absent", stdin="a,b\n1,2\n3,4\n")
    result.assert_error("no column 'absent'")
