"""Runs the installed `featsel` executable, and parses its output."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from helpers.serialization import encode_content

TIMEOUT_SECONDS = 300
MAX_ERROR_LINES = 3
EXCLUDED_VARIABLES = {"PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "NO_COLOR", "FORCE_COLOR"}
SUMMARY_PATTERN = re.compile(
    r"^featsel: (?P<rows>[\d,]+) (?P<unit>document|row)s?, (?P<classes>[\d,]+) class(?:es)?"
    r"(?:, (?P<features>[\d,]+) (?:term|column)s?)?\b",
    re.MULTILINE,
)


class SummaryCounts(NamedTuple):
    """The leading counts of the summary line, such as "120 documents, 4 classes, 504 terms"."""

    row_count: int
    class_count: int
    feature_count: int | None
    """None if the command does not report it."""
    unit: str
    """`documents` or `rows`, plural for any `row_count`."""


def parse_count(text):
    return int(text.replace(",", ""))


@dataclass
class Result:
    """The exit status and the decoded output of one run."""

    exit_status: int
    stdout: str
    stderr: str

    @property
    def rows(self):
        """The TSV on stdout, as one dict per row. The run must have succeeded."""
        assert self.exit_status == 0, self.stderr
        header, *rows = (line.split("\t") for line in self.stdout.removesuffix("\n").split("\n"))
        return [dict(zip(header, row, strict=True)) for row in rows]

    @property
    def rows_by_name(self):
        """The rows in rank order, keyed by their first field: the term or column name."""
        rows = self.rows
        rows_by_name = {next(iter(row.values())): row for row in rows}
        assert len(rows_by_name) == len(rows), "duplicate feature name in the output"
        return rows_by_name

    @property
    def names(self):
        """The feature names, in rank order."""
        return list(self.rows_by_name)

    @property
    def scores(self):
        """The scores, by feature name."""
        return self.parse_numbers("score")

    @property
    def summary_counts(self):
        """The leading counts of the summary line. The run must have succeeded."""
        assert self.exit_status == 0, self.stderr
        match = SUMMARY_PATTERN.search(self.stderr)
        assert match, f"no summary line in {self.stderr!r}"
        return SummaryCounts(
            row_count=parse_count(match["rows"]),
            class_count=parse_count(match["classes"]),
            feature_count=parse_count(match["features"]) if match["features"] else None,
            unit=match["unit"] + "s",
        )

    def parse_numbers(self, column_name):
        """Return the output column `column_name` as floats, by feature name."""
        return {name: float(row[column_name]) for name, row in self.rows_by_name.items()}

    def assert_stderr_contains(self, *fragments):
        """Assert that stderr has each of `fragments`, in any case, not inside a longer number."""
        for fragment in fragments:
            pattern = rf"(?<!\d)(?<!\d,){re.escape(str(fragment))}(?!,?\d)"
            match = re.search(pattern, self.stderr, re.IGNORECASE)
            assert match, f"expected {fragment!r} in {self.stderr!r}"

    def assert_read(self, row_count, class_count, unit="documents"):
        """Assert that the run succeeded, and that its summary has exactly these counts."""
        actual = self.summary_counts
        assert (actual.row_count, actual.class_count, actual.unit) == (row_count, class_count, unit)

    def assert_error(self, *fragments, exit_status=1):
        """Assert that the run failed with `exit_status`, no output and a message of `fragments`."""
        assert self.exit_status == exit_status, self.stderr
        assert self.stdout == ""
        assert "Traceback" not in self.stderr
        if exit_status == 1:
            assert "featsel: error: " in self.stderr
            assert self.stderr.count("\n") <= MAX_ERROR_LINES, self.stderr
        self.assert_stderr_contains(*fragments)


class FeatselRunner:
    """Runs the installed executable in the working directory `cwd`."""

    executable = Path(sys.executable).with_name("featsel")

    def __init__(self, cwd):
        self.cwd = cwd
        self.command = [self.executable]

    def start(self, *arguments, env=None, **popen_options):
        """Start and return a process, with pipes for the streams that `popen_options` omits."""
        inherited_env = {
            name: value for name, value in os.environ.items() if name not in EXCLUDED_VARIABLES
        }
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
            cwd=self.cwd,
            env=inherited_env | (env or {}),
            **pipes | popen_options,
        )

    def __call__(self, *arguments, stdin=b"", **popen_options):
        """Run the command to completion on the text or bytes `stdin`, and return its Result."""
        with self.start(*arguments, **popen_options) as process:
            try:
                stdout, stderr = process.communicate(encode_content(stdin), TIMEOUT_SECONDS)
            finally:
                process.kill()
        return Result(process.returncode, (stdout or b"").decode(), (stderr or b"").decode())
