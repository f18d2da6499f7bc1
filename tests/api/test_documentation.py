"""docs/python.md covers the public names, and its examples run."""

import re
import subprocess
import sys

import pytest

import featsel_cli
from helpers.paths import DOCS_DIRECTORY

PAGE_PATH = DOCS_DIRECTORY / "python.md"


@pytest.mark.parametrize("name", featsel_cli.__all__)
def test_public_name_has_docstring_and_documentation(name):
    assert getattr(featsel_cli, name).__doc__
    assert name in PAGE_PATH.read_text()


def test_documented_examples_run_without_error(sample_directory, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", PAGE_PATH.read_text(), re.DOTALL)
    assert examples
    (tmp_path / "sample_data").symlink_to(sample_directory)
    command = [sys.executable, "-c", "\n".join(examples)]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
