"""Help, version, shell completion and glob expansion."""

import re
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from featsel_cli.cli import main
from reference.formulas import METHOD_NAMES

MAX_OPTIONS_PER_GROUP = 14


def test_version_is_equal_for_executable_and_module(featsel):
    result = featsel("--version")
    assert result.exit_status == 0
    assert re.search(r"featsel.* \d+\.\d+", result.stdout)
    command = [sys.executable, "-m", "featsel_cli", "--version"]
    assert subprocess.check_output(command, cwd=featsel.cwd, text=True) == result.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["score", "-h"]], ids=" ".join)
def test_help_includes_examples(featsel, arguments):
    result = featsel(*arguments)
    assert result.exit_status == 0
    assert re.search(r"featsel score \w", result.stdout)


@pytest.mark.parametrize("command_name", main.COMMANDS)
def test_help_lists_each_option_once_in_short_groups(command_name):
    help_text = CliRunner().invoke(main.featsel, [command_name, "--help"]).output
    group_sizes = [
        sum(line.startswith("  -") for line in paragraph.splitlines())
        for paragraph in help_text.split("\n\n")
        if not paragraph.startswith(" ")
    ]
    parameters = main.featsel.get_command(None, command_name).params
    option_count = sum(isinstance(parameter, click.Option) for parameter in parameters)
    assert sum(group_sizes) == option_count + 1  # Click adds --help.
    assert max(group_sizes) <= MAX_OPTIONS_PER_GROUP


def test_shell_completion_lists_methods(featsel):
    env = {
        "_FEATSEL_COMPLETE": "bash_complete",
        "COMP_WORDS": "featsel score -m ",
        "COMP_CWORD": "3",
    }
    completions = {line.split(",")[-1] for line in featsel(env=env).stdout.split()}
    assert completions >= set(METHOD_NAMES)


@pytest.mark.parametrize(
    ("platform", "expected"), [("win32", ("a.tsv", "b.tsv", "c*")), ("linux", ("*.tsv", "c*"))]
)
def test_glob_expansion_applies_only_to_inputs_on_windows(
    monkeypatch, tmp_path, platform, expected
):
    for name in "b.tsv", "a.tsv":
        (tmp_path / name).touch()
    command = main.featsel.get_command(None, "score")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "platform", platform)
    context = command.make_context("score", ["*.tsv", "c*", "--pattern", "*"])
    assert context.params["inputs"] == expected
    assert context.params["pattern"] == "*"
