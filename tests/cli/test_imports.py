"""Libraries are imported only when needed, and a missing one gives an installation command."""

import re
import subprocess
import sys

import pytest

from featsel_cli.errors import FeatselError, require_extra


def collect_imported_modules(featsel, *arguments):
    """Return the modules that a successful run imports, and their top-level packages."""
    result = featsel(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.exit_status == 0, result.stderr
    modules = set(re.findall(r"\| +([\w.]+)", result.stderr))
    return modules | {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize("arguments", [["--help"], ["score", "-h"]], ids=" ".join)
def test_help_imports_no_numeric_library(featsel, arguments):
    modules = collect_imported_modules(featsel, *arguments)
    assert "click" in modules
    assert not modules & {"numpy", "scipy", "pandas", "pyarrow", "sklearn"}


def test_score_corpus_imports_no_slow_library(featsel, sample_directory):
    modules = collect_imported_modules(featsel, "score", sample_directory / "news.tsv")
    assert "pyarrow" in modules
    assert not modules & {"pyarrow.compute", "numpy.ma", "scipy", "pandas", "rich", "xopen"}


@pytest.mark.parametrize(
    ("extra", "expected_prefix"),
    [("learn", "scikit-learn"), ("report", "jinja2"), ("cluster", "dask[")],
)
def test_require_extra_missing_module_gives_pip_command(extra, expected_prefix):
    with pytest.raises(FeatselError) as caught, require_extra(extra):
        import not_installed  # noqa: F401
    _, install_command = str(caught.value).split("run: ")
    interpreter, requirements = install_command.split(" -m pip install ")
    assert sys.executable in interpreter
    assert subprocess.run(f"{interpreter} -c 'import featsel_cli'", shell=True).returncode == 0
    (requirement,) = requirements.split()
    assert requirement.startswith(f'"{expected_prefix}')
