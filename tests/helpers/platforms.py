"""Runs the wheels that `.ci/platforms` has installed for other platforms, under their emulators."""

import os
import subprocess
from pathlib import Path

import pytest

from helpers.runner import TIMEOUT_SECONDS, FeatselRunner

LOCALE_BY_CODE_PAGE = {936: "zh_CN.UTF-8", 1252: "C.UTF-8"}
"""Wine takes its ANSI code page from the name of the locale."""


def find_environment(platform):
    """Return the directory of the Python for `platform`. Skip the test without one."""
    directory = os.environ.get("FEATSEL_PLATFORMS")
    if not directory:
        pytest.skip("run .ci/platforms, which sets FEATSEL_PLATFORMS")
    return Path(directory, platform)


class WindowsRunner(FeatselRunner):
    """Runs `featsel.exe` under Wine, with the ANSI `code_page`."""

    def __init__(self, cwd, code_page=1252):
        super().__init__(cwd)
        environment = find_environment("windows")
        wine = ["env", f"LC_ALL={LOCALE_BY_CODE_PAGE[code_page]}", "wine"]
        self.command = [*wine, environment / "Scripts" / "featsel.exe"]
        self.python_command = [*wine, environment / "python.exe"]


class Aarch64Runner(FeatselRunner):
    """Runs the launcher script of Linux aarch64 under qemu-user."""

    def __init__(self, cwd):
        super().__init__(cwd)
        scripts = find_environment("aarch64") / "bin"
        self.python_command = ["qemu-aarch64", scripts / "python"]
        self.command = [*self.python_command, scripts / "featsel"]


def run_python(runner, code, stdin=b""):
    """Run `code` in the Python and the working directory of `runner`, and return its stdout."""
    process = subprocess.run(
        [*runner.python_command, "-c", code],
        cwd=runner.cwd,
        input=stdin,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.decode()


def run_for_bytes(runner, *arguments, stdin=b""):
    """Return the undecoded stdout and stderr of a run, which must succeed."""
    with runner.start(*arguments) as process:
        stdout, stderr = process.communicate(stdin, TIMEOUT_SECONDS)
    assert process.returncode == 0, stderr
    return stdout, stderr


def to_windows_path(path):
    """Return the absolute `path` as Wine names it, with a drive letter and backslashes."""
    return "Z:" + str(path).replace("/", "\\")
