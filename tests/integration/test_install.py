"""Installation from a wheel and from Git. These tests need a package index, so they are opt-in."""

import os
import subprocess
import sys

import pytest

from helpers.paths import REPOSITORY_ROOT, SAMPLE_DIRECTORY
from helpers.runner import Result

pytestmark = pytest.mark.skipif(
    not os.environ.get("FEATSEL_TEST_INSTALLS"), reason="set FEATSEL_TEST_INSTALLS=1"
)


class VirtualEnvironment:
    """A new virtual environment in `cwd`, whose programs run outside the repository."""

    def __init__(self, cwd):
        self.cwd = cwd
        subprocess.run([sys.executable, "-m", "venv", cwd / "venv"], check=True)

    def run_program(self, name, *arguments):
        """Run the environment's executable `name`, and return its Result."""
        command = [self.cwd / "venv" / "bin" / name, *arguments]
        process = subprocess.run(command, cwd=self.cwd, capture_output=True, text=True)
        return Result(process.returncode, process.stdout, process.stderr)

    def run_pip(self, *arguments):
        """Run pip, and assert that it succeeds."""
        result = self.run_program("python", "-m", "pip", *arguments)
        assert result.exit_status == 0, result.stderr


def assert_scores_without_numba(environment):
    """Assert that `featsel score` works in `environment`, and that Numba is not installed."""
    assert environment.run_program("python", "-c", "import numba").exit_status == 1
    arguments = [SAMPLE_DIRECTORY / "basketball.tsv", "-m", "chi2", "--stopwords", "zh"]
    result = environment.run_program("featsel", "score", *arguments)
    assert result.rows_by_name["篮球"]["score"] == "11.11111111"


def test_wheel_install_with_report_extra_runs(tmp_path):
    environment = VirtualEnvironment(tmp_path)
    environment.run_pip("wheel", "--no-deps", REPOSITORY_ROOT)
    [wheel_path] = tmp_path.glob("*.whl")
    assert not wheel_path.name.endswith("-any.whl")
    environment.run_pip("install", f"{wheel_path}[report]")
    assert_scores_without_numba(environment)
    result = environment.run_program("featsel", "report", SAMPLE_DIRECTORY / "news.tsv", "-k", "5")
    assert result.exit_status == 0, result.stderr
    assert "<svg" in result.stdout


def test_git_install_without_home_or_extras_runs_and_names_missing_dependency(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("HOME", raising=False)
    environment = VirtualEnvironment(tmp_path)
    environment.run_pip("install", f"git+{REPOSITORY_ROOT.as_uri()}")
    assert_scores_without_numba(environment)
    result = environment.run_program("featsel", "evaluate", SAMPLE_DIRECTORY / "news.tsv")
    assert result.exit_status == 1
    assert '-m pip install "scikit-learn>=' in result.stderr
