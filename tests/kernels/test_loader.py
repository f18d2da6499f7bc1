"""The compiler and the kernel loader, on a copy of the package with an example kernel module."""

import os
import shutil
import subprocess
import sys

import pytest

from featsel_cli.kernels.loader import compute_checksum
from helpers.paths import REPOSITORY_ROOT

KERNEL_SOURCE = """
from typing import NamedTuple

from featsel_cli.kernels.intrinsics import (
    clear_lowest_bit, copy_add_int32x8, copy_bytes, count_set_bits, count_trailing_zeros,
    load_int64, mask_bytes_equal, mask_bytes_in_range, multiply_folded, shift_right_logical,
)
from featsel_cli.kernels.loader import Float64Vector, Int32Vector, Int64Vector, UInt8Vector, kernel

@kernel
def call_intrinsics(data: UInt8Vector, offset: int, bits: int, results: Int64Vector) -> None:
    results[0] = mask_bytes_equal(data, offset, data[offset])
    results[1] = mask_bytes_in_range(data, offset, 100, 200)
    results[2] = load_int64(data, offset)
    results[3] = multiply_folded(bits, load_int64(data, 0))
    results[4] = count_set_bits(bits)
    results[5] = count_trailing_zeros(bits)
    results[6] = clear_lowest_bit(bits)
    results[7] = shift_right_logical(bits, offset)
    copy_bytes(data, 1, data, 0, offset)

@kernel
def copy_subtract_3(numbers: Int32Vector, target_offset: int, source_offset: int) -> None:
    copy_add_int32x8(numbers, target_offset, numbers, source_offset, -3)

class Line(NamedTuple):
    slope: float
    inputs: Int32Vector
    intercept: int

@kernel
def evaluate_line(index: int, line: Line, outputs: Float64Vector) -> int:
    outputs[index] = line.slope * line.inputs[index] + line.intercept
    return line.intercept - len(line.inputs)
"""
SETUP_CODE = """
import numpy as np
from featsel_cli.kernels.example_kernels import (
    Line, call_intrinsics, copy_subtract_3, evaluate_line,
)
data = np.random.default_rng(0).integers(0, 256, 100, np.uint8)
results = np.zeros(8, np.int64)
"""


@pytest.fixture(scope="module")
def run_python(tmp_path_factory):
    """A function that runs code in the copy, and returns the last line of its stderr."""
    directory = tmp_path_factory.mktemp("checkout")
    for name in ("featsel_cli", "compiler"):
        shutil.copytree(REPOSITORY_ROOT / name, directory / name)
    for path in directory.glob("featsel_cli/kernels/*_kernels.py"):
        path.unlink()
    (directory / "featsel_cli/kernels/example_kernels.py").write_text(KERNEL_SOURCE)
    # The user's settings for Numba must not affect the build.
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-m", "compiler", "--checked"]
    subprocess.run(command, cwd=directory, env=environment, check=True)

    def run_code(code, has_bounds_checks=False):
        environment = os.environ | {"FEATSEL_CHECK_BOUNDS": "1" if has_bounds_checks else ""}
        command = [sys.executable, "-c", SETUP_CODE + code]
        process = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True
        )
        last_line = "".join(process.stderr.splitlines()[-1:])
        assert process.returncode == (1 if last_line else 0)
        return last_line

    return run_code


@pytest.mark.parametrize("has_bounds_checks", [False, True])
def test_intrinsics_compiled_match_python_implementations(run_python, has_bounds_checks):
    code = """
for offset, bits in enumerate([0, 1, -1, -2**63, 2**63 - 1, 12 << 40] * 6):
    expected_data, expected_results = data.copy(), results.copy()
    call_intrinsics.__wrapped__(expected_data, offset, bits, expected_results)
    call_intrinsics(data, offset, bits, results)
    assert (results == expected_results).all() and (data == expected_data).all()
numbers = np.arange(11, dtype=np.int32)
copy_subtract_3(numbers, 1, 3)
assert numbers.tolist() == [0, *range(8), 9, 10]
"""
    assert run_python(code, has_bounds_checks) == ""


def test_kernel_with_named_tuple_receives_each_field(run_python):
    code = """
outputs = np.zeros(3)
assert evaluate_line(1, Line(0.5, np.array([1, 3, 5], np.int32), -2**40), outputs) == -2**40 - 3
assert outputs.tolist() == [0, 1.5 - 2**40, 0]
"""
    assert run_python(code) == ""


def test_kernel_with_negative_index_does_not_wrap_around(run_python):
    """A failure means that Numba no longer uses the indexing of compiler/instructions.py."""
    code = """
outputs = np.zeros(3)
evaluate_line(-1, Line(1, np.array([1, 3, 5], np.int32)[1:], 0), outputs[1:])
assert outputs.tolist() == [1, 0, 0], outputs
"""
    assert run_python(code) == ""


@pytest.mark.parametrize(
    ("kernel_name", "arguments"),
    [
        ("call_intrinsics", "data, 37, 0, results"),
        ("call_intrinsics", "data, -1, 0, results"),
        ("call_intrinsics", "data, 0, 0, results[1:]"),
        ("evaluate_line", "-1, Line(0, np.zeros(8, np.int32), 0), np.zeros(8)"),
        ("copy_subtract_3", "np.zeros(8, np.int32), 1, 0"),
        ("copy_subtract_3", "np.zeros(8, np.int32), 0, 1"),
    ],
)
def test_checked_kernel_out_of_bounds_raises_index_error(run_python, kernel_name, arguments):
    actual = run_python(f"{kernel_name}({arguments})", has_bounds_checks=True)
    assert actual == f"IndexError: {kernel_name} accessed an array out of bounds"


@pytest.mark.parametrize("data", ["data[::-1]", "data.view(np.int32)", "data[None]", "bytes(99)"])
def test_kernel_with_wrong_array_type_raises_type_error(run_python, data):
    actual = run_python(f"call_intrinsics({data}, 0, 0, results)")
    assert actual == "TypeError: argument 0 of call_intrinsics must be a contiguous uint8 vector"


def test_checksum_with_crlf_newlines_is_unchanged(tmp_path):
    lf_path, crlf_path = tmp_path / "lf.py", tmp_path / "crlf.py"
    lf_path.write_text(KERNEL_SOURCE, newline="\n")
    crlf_path.write_text(KERNEL_SOURCE, newline="\r\n")
    assert compute_checksum([crlf_path]) == compute_checksum([lf_path])


def test_kernel_with_stale_library_names_compile_command(run_python):
    code = """
import pathlib
path = pathlib.Path("featsel_cli/kernels/intrinsics.py")
source = path.read_text()
try:
    path.write_text(source + "#")
    call_intrinsics(data, 0, 0, results)
finally:
    path.write_text(source)
"""
    assert run_python(code).endswith("run: python -m compiler")
