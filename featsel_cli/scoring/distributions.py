"""The survival functions (upper tails) of the chi-squared and F distributions.

Every ranking needs one, and importing SciPy for it would nearly double the time of a small run.
"""

import math

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.kernels.distribution_kernels import evaluate_beta_fractions

_MIN_STIRLING_ARGUMENT = 1000
_NEGLIGIBLE_FRACTION = 2.0**-55
"""Adding less than 2⁻⁵⁴ of a float64 to it leaves it unchanged."""
_MIN_SAFE_TAIL = 1e-250
"""A smaller tail probability is computed as a logarithm, since it may underflow."""
_BISECTION_STEPS = 50


def chi2_sf(statistics: FloatArray, dof: IntArray) -> FloatArray:
    """Return P(χ² > statistic) for each of `statistics`, and 1 where `dof` is not positive."""
    p_values = np.ones(len(statistics))
    dof = np.broadcast_to(dof, len(statistics))
    distinct_positive_dofs = np.flatnonzero(np.bincount(np.maximum(dof, 0))[1:]) + 1
    for group_dof in distinct_positive_dofs:
        indices = np.flatnonzero((dof == group_dof) & (statistics > 0))
        x, inverse_indices = np.unique(statistics[indices] / 2, return_inverse=True)
        p_values[indices] = _compute_upper_gamma(x, group_dof / 2)[inverse_indices]
    return p_values


def chi2_logsf(statistics: FloatArray, dof: IntArray) -> FloatArray:
    """Return ln P(χ² > statistic) for each of `statistics`, even where that underflows."""
    tails = chi2_sf(statistics, dof)
    log_tails = np.log(np.maximum(tails, _MIN_SAFE_TAIL))
    for index in np.flatnonzero(tails < _MIN_SAFE_TAIL).tolist():
        log_tails[index] = _compute_log_far_tail(statistics[index] / 2, dof[index] / 2)
    return log_tails


def convert_chi2_dof(statistics: FloatArray, dof: IntArray, target_dof: int) -> FloatArray:
    """Return the values that have, at `target_dof`, the tail probability of `statistics` at `dof`.

    A statistic whose `dof` does not exceed `target_dof` is unchanged.
    """
    indices = np.flatnonzero(dof > target_dof)
    log_tails = chi2_logsf(statistics[indices], dof[indices])
    target_dofs = np.full(len(indices), target_dof)
    lower = np.zeros(len(indices))
    upper = statistics[indices]
    for _ in range(_BISECTION_STEPS):
        middle = (lower + upper) / 2
        is_too_low = chi2_logsf(middle, target_dofs) > log_tails
        lower = np.where(is_too_low, middle, lower)
        upper = np.where(is_too_low, upper, middle)
    converted = statistics.copy()
    converted[indices] = lower
    return converted


def _compute_log_far_tail(x: float, shape: float) -> float:
    """Return ln Q(shape, x) for `x` far above `shape` (Abramowitz and Stegun 6.5.32)."""
    total = 0.0
    term = 1.0
    factor = shape - 1
    while abs(term) > total * _NEGLIGIBLE_FRACTION:
        total += term
        term *= factor / x
        factor -= 1
    return (shape - 1) * math.log(x) - x - math.lgamma(shape) + math.log(total)


def _compute_upper_gamma(x: FloatArray, shape: float) -> FloatArray:
    """Return the regularized upper incomplete gamma function Q(shape, x) for ascending `x`.

    `shape` is a multiple of 1/2. Of the terms xᵇe⁻ˣ/Γ(b + 1) for b = shape + any integer, those
    with b < shape sum to Q and the others to 1 - Q (Abramowitz and Stegun 26.4.4-6). The side on
    which the terms decrease is summed.
    """
    small_x, large_x = np.split(x, [np.searchsorted(x, shape)])
    large_tails = _sum_gamma_series(large_x, shape - 1, step=-1)
    if shape % 1:
        large_tails += np.fromiter(map(math.erfc, np.sqrt(large_x).tolist()), float, len(large_x))
    small_tails = 1 - _sum_gamma_series(small_x, shape, step=1)
    return np.concatenate([small_tails, large_tails])


def _sum_gamma_series(x: FloatArray, b: float, step: int) -> FloatArray:
    """Sum xᵇe⁻ˣ/Γ(b + 1) over b, b + step, ... while b >= 0. `step` is 1 or -1."""
    terms = np.exp(b * np.log(x) - x - math.lgamma(b + 1))
    sums = np.zeros(len(x))
    # Negligible terms change nothing, so no sum depends on when the others converge.
    while b >= 0 and np.any(terms > sums * _NEGLIGIBLE_FRACTION):
        sums += terms
        terms *= x / (b + 1) if step > 0 else b / x
        b += step
    return sums


def f_sf(statistics: FloatArray, between_dof: IntArray, within_dof: IntArray) -> FloatArray:
    """Return P(F > statistic) for each of `statistics`, and 1 where either dof is 0.

    This is the regularized incomplete beta function Iₓ(a, b). Where its continued fraction
    converges slowly, it is computed as 1 - I_y(b, a) with y = 1 - x.
    """
    p_values = np.where((between_dof * within_dof > 0) & (statistics > 0), 0.0, 1.0)
    indices = np.flatnonzero((p_values == 0) & np.isfinite(statistics))
    a = np.broadcast_to(within_dof, len(p_values))[indices] / 2
    b = np.broadcast_to(between_dof, len(p_values))[indices] / 2
    log_odds = np.log(statistics[indices]) + np.log(b / a)
    log_x = -np.logaddexp(0, log_odds)
    log_y = -np.logaddexp(0, -log_odds)
    x = np.exp(log_x)
    y = np.exp(log_y)

    is_reflected = y * (a + b + 2) < b + 1
    kernel_a, kernel_b, kernel_x, kernel_y = np.where(is_reflected, [b, a, y, x], [a, b, x, y])
    fractions = np.empty(len(indices))
    evaluate_beta_fractions(kernel_a, kernel_b, kernel_x, kernel_y, fractions)
    tails = np.exp(a * log_x + b * log_y - _compute_log_betas(a, b) - np.log(fractions))
    p_values[indices] = np.where(is_reflected, 1 - tails, tails)
    return p_values


def _compute_log_betas(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return log B(a, b) elementwise, evaluating each distinct pair once."""
    # As complex numbers, the pairs can be deduplicated by a one-dimensional sort.
    pairs, inverse_indices = np.unique(a + 1j * b, return_inverse=True)
    log_betas = [_compute_log_beta(pair.real, pair.imag) for pair in pairs.tolist()]
    return np.array(log_betas)[inverse_indices]


def _compute_log_beta(a: float, b: float) -> float:
    """Return log B(a, b)."""
    small, large = sorted([a, b])
    total = small + large
    if large < _MIN_STIRLING_ARGUMENT:
        return math.lgamma(small) + math.lgamma(large) - math.lgamma(total)
    # log Γ(total) - log Γ(large) would lose digits to cancellation, so use Stirling's series.
    difference = (large - 0.5) * math.log1p(small / large) + small * (math.log(total) - 1)
    difference += (1 / total - 1 / large) / 12 - (total**-3 - large**-3) / 360
    return math.lgamma(small) - difference
