"""Fixtures for all test modules."""

import contextlib
import os
from pathlib import Path

import pytest

# Registration must precede the first import of the package.
pytest.register_assert_rewrite("helpers")

from featsel_cli.kernels import loader  # noqa: E402
from helpers.diagnostics import collect_diagnostics  # noqa: E402
from helpers.paths import SAMPLE_DIRECTORY  # noqa: E402
from helpers.runner import FeatselRunner  # noqa: E402
from helpers.serialization import encode_content  # noqa: E402


@pytest.fixture
def featsel(tmp_path):
    """Return a runner: `featsel("score", ..., stdin=..., env=...)` runs in `tmp_path`."""
    return FeatselRunner(tmp_path)


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to `tmp_path / name`, and returns `name`."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_content(content))
        return name

    return write_content


@pytest.fixture
def bounds_checks(monkeypatch):
    """Make the compiled kernels check array bounds in this process."""
    monkeypatch.setattr(loader, "is_bounds_check_enabled", True)


@pytest.fixture(scope="session")
def sample_directory():
    """Return the directory of the sample data in the repository."""
    return SAMPLE_DIRECTORY


@pytest.fixture(scope="session")
def data_directory():
    """Return the directory of public corpora, or skip the test if FEATSEL_DATA is not set."""
    directory = os.environ.get("FEATSEL_DATA")
    if not directory:
        pytest.skip("set FEATSEL_DATA to the directory of public corpora")
    assert Path(directory).is_dir(), f"FEATSEL_DATA is {directory!r}, which is not a directory"
    return Path(directory).resolve()


@pytest.fixture
def diagnose(tmp_path):
    """Return a function from the arguments of `featsel score` to the Diagnostics of its input.

    It runs in this process with `tmp_path` as the working directory, and does not read stdin.
    """

    def diagnose_input(*arguments):
        with contextlib.chdir(tmp_path):
            return collect_diagnostics([str(argument) for argument in arguments])

    return diagnose_input


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """Make `tmp_path` the working directory of this process, as it is for `featsel`."""
    monkeypatch.chdir(tmp_path)
