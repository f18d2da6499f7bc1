"""Vectorized number formatting, compared with Python's."""

import sys

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.kernels import loader
from featsel_cli.writers.number_format import format_numbers


def format_floats(numbers):
    return format_numbers(arrow.from_numpy(numbers), {}).to_pylist()


def test_format_numbers_boundary_and_random_floats_match_python(monkeypatch):
    monkeypatch.setattr(loader, "is_bounds_check_enabled", True)
    rng = np.random.default_rng(0)
    powers = np.array([float(f"1e{exponent}") for exponent in range(-323, 10)])
    ties = (rng.integers(10**9, 10**10, 5000) + 0.5) * 10.0 ** rng.integers(-30, 0, 5000)
    short_decimals = rng.integers(-999, 999, 5000) * 10.0 ** rng.integers(-9, 7, 5000)
    random_floats = np.frombuffer(rng.bytes(8 * 50_000))
    random_floats = random_floats[np.isfinite(random_floats)]
    random_floats = random_floats[np.abs(random_floats) < 1e10]
    boundaries = [powers, np.nextafter(powers, 0), powers * 0.99999999995, [0, np.inf, np.nan]]
    numbers = np.concatenate([*boundaries, ties, short_decimals, random_floats, [1e300]])
    expected = ["0" if abs(number) < sys.float_info.min else f"{number:.10g}" for number in numbers]
    assert format_floats(numbers) == expected


def test_format_numbers_large_count_keeps_all_digits():
    assert format_floats(np.array([123456789012.0])) == ["123456789012"]
