"""Kernel for the continued fraction of the regularized incomplete beta function."""

from featsel_cli.kernels.loader import Float64Vector, kernel

_PRECISION = 1e-15
_MAX_ITERATIONS = 100_000


def evaluate_beta_fraction(a: float, b: float, x: float, y: float) -> float:
    """Return xᵃyᵇ / (B(a, b) Iₓ(a, b)), by Didonato and Morris (1992) and Lentz's method.

    `y` is 1 - x, passed separately so that no digits are lost where x is nearly 1.
    """
    base = a * y - b * x + 1
    value = lentz_c = a * base / (a + 1)
    lentz_d = 0.0
    for m in range(1, _MAX_ITERATIONS):
        shared_term = m * (b - m) * x / (a + 2 * m - 1)
        numerator = shared_term * (a + m - 1) * (a + b + m - 1) * x / (a + 2 * m - 1)
        denominator = m + shared_term + (a + m) * (base + m * (1 + y)) / (a + 2 * m + 1)
        lentz_c, lentz_d = (
            denominator + numerator / lentz_c,
            1 / (denominator + numerator * lentz_d),
        )
        value *= lentz_c * lentz_d
        if abs(lentz_c * lentz_d - 1) < _PRECISION:
            break
    return value


@kernel
def evaluate_beta_fractions(
    a: Float64Vector, b: Float64Vector, x: Float64Vector, y: Float64Vector, fractions: Float64Vector
) -> None:
    """Write `evaluate_beta_fraction` of each element of `a`, `b`, `x` and `y` to `fractions`."""
    for index in range(len(fractions)):
        fractions[index] = evaluate_beta_fraction(a[index], b[index], x[index], y[index])
