"""Times whole commands against their baselines, and prints a Markdown table.

python speed.py [REGEX]    run only the benchmarks whose name matches
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from corpora import MissingDataError
from inputs import expand_input_paths
from reporting import format_memory_ratio, format_speedup, print_header, print_row
from rows import BENCHMARKS

MAX_RUN_COUNT = 4
TIME_BUDGET_SECONDS = 8
"""A command is not repeated once its runs have taken this long in total."""
ERROR_TAIL_BYTES = 2000
EXCLUDED_VARIABLES = (
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
)
# A child inherits its parent's peak memory, so a small process must launch the command.
LAUNCHER_SOURCE = """
import os, subprocess, sys, time
start = time.perf_counter()
process = subprocess.Popen(sys.argv[1], shell=True, stdout=sys.stderr)
_, status, usage = os.wait4(process.pid, 0)
seconds = time.perf_counter() - start
units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
print(seconds, usage.ru_maxrss / units_per_megabyte)
sys.exit(1 if status else 0)
"""


class Measurement(NamedTuple):
    """The wall-clock time of a command, and the peak memory of its largest process."""

    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure_run(command):
    """Run the shell `command` once and return its Measurement. Exit if the command fails."""
    with tempfile.TemporaryFile() as output_file:
        launcher = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER_SOURCE, command],
            cwd=Path(__file__).parent,
            stdout=subprocess.PIPE,
            stderr=output_file,
        )
        if launcher.returncode:
            output_size = output_file.seek(0, os.SEEK_END)
            output_file.seek(max(0, output_size - ERROR_TAIL_BYTES))
            sys.exit(f"{command} failed:\n{output_file.read().decode(errors='replace')}")
    seconds, megabytes = launcher.stdout.split()
    return Measurement(float(seconds), float(megabytes))


@cache
def measure_command(command_template):
    """Return the minimum time and memory over several runs, since noise only increases them."""
    command = expand_input_paths(command_template)
    runs = []
    while len(runs) < MAX_RUN_COUNT and sum(run.seconds for run in runs) < TIME_BUDGET_SECONDS:
        runs.append(measure_run(command))
    return Measurement(min(run.seconds for run in runs), min(run.megabytes for run in runs))


def run_benchmark(benchmark):
    """Measure `benchmark`, and print a table row for each of its baselines."""
    try:
        measurement = measure_command(benchmark.command)
    except MissingDataError:
        print(f"| {benchmark.name} | skipped: set FEATSEL_DATA | | | | |")
        return
    leading_cells = f"{benchmark.name} | {measurement}"
    for baseline in benchmark.baselines:
        baseline_measurement = measure_command(baseline.command)
        speedup = baseline_measurement.seconds / measurement.seconds
        memory_ratio = measurement.megabytes / baseline_measurement.megabytes
        print_row(
            leading_cells,
            baseline.name,
            str(baseline_measurement),
            format_speedup(speedup, baseline.min_speedup),
            format_memory_ratio(memory_ratio, baseline.max_memory_ratio),
        )
        # These two cells are empty after the first row.
        leading_cells = "|"


def configure_environment():
    """Unset the variables that distort timings, and put this interpreter's directory on PATH."""
    for name in EXCLUDED_VARIABLES:
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def main(name_pattern=""):
    configure_environment()
    print_header("Work", "featsel", "Against", "Which takes", "Speed", "Memory")
    for benchmark in BENCHMARKS:
        if re.search(name_pattern, benchmark.name):
            run_benchmark(benchmark)


if __name__ == "__main__":
    main(*sys.argv[1:])
