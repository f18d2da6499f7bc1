"""The options, errors and output of `featsel report`, without a browser."""

import os
import pty
import subprocess
import sys

import pytest

from helpers.report_pages import PET_CORPUS


def test_report_output_is_deterministic_and_omits_directories(featsel, sample_directory):
    corpus = sample_directory / "reviews_zh.csv"
    arguments = ["report", corpus, "--top", 20, "--evaluate", "--folds", 2]
    html = featsel(*arguments, "-j", 1).stdout
    assert html.startswith("<!doctype html>")
    assert featsel(*arguments, "-j", 3).stdout == html
    assert str(sample_directory) not in html


@pytest.mark.parametrize(("module", "package"), [("jinja2", "jinja2"), ("sklearn", "scikit-learn")])
def test_report_missing_extra_fails_before_reading_input(featsel, write_file, module, package):
    write_file(f"hidden/{module}.py", f"raise ModuleNotFoundError(name={module!r})")
    result = featsel("report", "absent.tsv", "--evaluate", env={"PYTHONPATH": "hidden"})
    result.assert_error(module, f'pip install "{package}')


@pytest.mark.parametrize("option", ["--test=t.tsv", "--folds=5", "--seed=1"])
def test_report_holdout_option_without_evaluate_fails(featsel, option):
    featsel("report", option, stdin=PET_CORPUS).assert_error("--evaluate", exit_status=2)


def test_report_refuses_tty_output(featsel):
    controller_fd, terminal_fd = pty.openpty()
    try:
        result = featsel("report", stdin=PET_CORPUS, stdout=terminal_fd)
    finally:
        os.close(controller_fd)
        os.close(terminal_fd)
    result.assert_error("-o report.html", exit_status=2)


def test_report_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "featsel_cli", "report", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"numpy", "scipy", "pandas", "pyarrow", "jinja2"} & set(import_log.split())
