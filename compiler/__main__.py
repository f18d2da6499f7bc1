"""The compiler's command line: python -m compiler [--checked | --wheels DIRECTORY]"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from compiler.library import SOURCE_DIRECTORY, update_checkout_library
from compiler.targets import PLATFORM_VARIABLE, TARGETS


def main() -> None:
    """Update the libraries of this checkout, or build the distributions if --wheels is given."""
    parser = argparse.ArgumentParser("python -m compiler", description="Compile the kernels.")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--checked", action="store_true", help="add a library with bounds checks")
    modes.add_argument(
        "--wheels", type=Path, metavar="DIRECTORY", help="write the sdist and every wheel"
    )
    arguments = parser.parse_args()
    if arguments.wheels:
        build_distributions(arguments.wheels.resolve())
        return
    update_checkout_library(has_bounds_checks=False)
    if arguments.checked:
        update_checkout_library(has_bounds_checks=True)


def build_distributions(output_directory: Path) -> None:
    """Write the sdist and one wheel for each of `TARGETS` to `output_directory`."""
    command = [sys.executable, "-m", "hatchling", "build", "--directory", str(output_directory)]
    subprocess.run([*command, "--target", "sdist"], cwd=SOURCE_DIRECTORY, check=True)
    for platform_tag in TARGETS:
        environment = os.environ | {PLATFORM_VARIABLE: platform_tag}
        wheel_command = [*command, "--target", "wheel"]
        subprocess.run(wheel_command, cwd=SOURCE_DIRECTORY, env=environment, check=True)


if __name__ == "__main__":
    main()
