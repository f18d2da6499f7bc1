"""Consistency of the documentation with the registries, options, constants and command output."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from featsel_cli import inference
from featsel_cli.cli.main import COMMANDS, featsel
from featsel_cli.readers.formats import INPUT_FORMATS
from featsel_cli.scoring.methods import METHODS
from featsel_cli.selection.strategies import STRATEGIES
from featsel_cli.writers.formats import DATA_FORMATS
from helpers.paths import DOCS_DIRECTORY, REPOSITORY_ROOT

README_PATH = REPOSITORY_ROOT / "README.md"
PAGE_PATHS = [README_PATH, REPOSITORY_ROOT / "README.zh.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
MULTIPLIER_BY_UNIT = {"": 1, "%": 0.01, " KiB": 1 << 10, " MiB": 1 << 20}


def read_page(page_name):
    return (DOCS_DIRECTORY / f"{page_name}.md").read_text()


def parse_documented_thresholds():
    """Return the value of each constant in the tables of thresholds.md, by qualified name."""
    thresholds = {}
    for value_text, name in re.findall(r"(?m)\| ([^|]+) \| `(.+)` \|$", read_page("thresholds")):
        number_text, unit = re.fullmatch(r"([\d,.]+)(.*)", value_text).groups()
        thresholds[name] = float(number_text.replace(",", "")) * MULTIPLIER_BY_UNIT[unit]
    return thresholds


def resolve_constant(qualified_name):
    """Return the value of `qualified_name`, which is relative to the `featsel_cli` package."""
    return pkgutil.resolve_name(f"featsel_cli.{qualified_name}")


def find_inference_thresholds():
    """Return the qualified names of the numeric constants that the inference modules define.

    Private constants are excluded, as are `MAX_LISTED_*`, which only shorten messages.
    """
    names = set()
    for module_path in Path(inference.__file__).parent.glob("[!_]*.py"):
        for name in re.findall(r"(?m)^(?!MAX_LISTED_)([A-Z]\w*) = ", module_path.read_text()):
            names.add(f"inference.{module_path.stem}.{name}")
    return {name for name in names if isinstance(resolve_constant(name), int | float)}


def parse_transcript(page_name):
    """Return `(command, output)` for each `$ command` in the page's `console` blocks."""
    console_blocks = re.findall(r"(?s)```console\n(.*?)```", read_page(page_name))
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(console_blocks))


@pytest.mark.parametrize(
    ("page_name", "registry"),
    [
        pytest.param("methods", METHODS, id="methods"),
        pytest.param("score", STRATEGIES, id="strategies"),
        pytest.param("formats", INPUT_FORMATS, id="input formats"),
        pytest.param("filter", DATA_FORMATS, id="output formats"),
    ],
)
def test_registry_entries_are_documented(page_name, registry):
    page_text = read_page(page_name)
    undocumented_names = [name for name in registry if f"`{name}`" not in page_text]
    assert undocumented_names == []


@pytest.mark.parametrize("command_name", COMMANDS)
def test_command_has_example_in_readme_and_help(command_name):
    expected = f"featsel {command_name} "
    assert expected in README_PATH.read_text()
    assert expected in featsel.get_command(None, command_name).help


@pytest.mark.parametrize("command_name", COMMANDS)
def test_command_options_are_documented(command_name):
    documentation_text = "".join(page_path.read_text() for page_path in PAGE_PATHS)
    undocumented_flags = [
        parameter.opts
        for parameter in featsel.get_command(None, command_name).params
        if parameter.param_type_name == "option"
        and not any(flag in documentation_text for flag in parameter.opts)
    ]
    assert undocumented_flags == []


def test_documented_thresholds_equal_constants():
    documented_values = parse_documented_thresholds()
    expected = {name: resolve_constant(name) for name in documented_values}
    assert documented_values == pytest.approx(expected, rel=1e-12)


def test_inference_thresholds_are_documented():
    threshold_names = find_inference_thresholds()
    assert "inference.header.MAX_TITLE_ROWS" in threshold_names
    assert threshold_names - parse_documented_thresholds().keys() == set()


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda page_path: page_path.name)
def test_relative_links_resolve_to_files_and_headings(page_path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text()):
        target_path = page_path.parent / (target or page_path.name)
        assert target_path.exists()
        if anchor:
            # An anchor is its heading without punctuation, and with hyphens for spaces.
            unpunctuated_text = re.sub(r"[^\w\s#-]", "", target_path.read_text())
            heading_pattern = f"(?im)^#+ {anchor.replace('-', '.')}$"
            assert re.search(heading_pattern, unpunctuated_text), f"{target}#{anchor}"


@pytest.mark.parametrize("page_name", ["tutorial", "troubleshooting"])
def test_transcript_matches_command_output(page_name, tmp_path, sample_directory):
    """Run the page's commands in order. In an expected output, `...` matches any text."""
    shutil.copytree(sample_directory, tmp_path / "sample_data")
    transcript = parse_transcript(page_name)
    assert len(transcript) > 10
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, expected in transcript:
        process = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            cwd=tmp_path,
            env=os.environ | {"PATH": search_path},
            capture_output=True,
            encoding="utf-8",
        )
        actual = process.stdout
        expected_pattern = ".*".join(map(re.escape, expected.split("...")))
        assert re.fullmatch(expected_pattern, actual, re.DOTALL), f"{command}\n{actual}"
        expected_status = 1 if "featsel: error:" in expected else 0
        assert process.returncode == expected_status, command
