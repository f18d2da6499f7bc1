"""The population stability index, which compares two distributions over the same bins."""

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray

EMPTY_BIN_FRACTION = 1e-4
"""Replaces a fraction of 0, whose logarithm is infinite. feature-engine uses the same value."""


def compute_psi(input_counts: IntArray, drift_counts: IntArray) -> FloatArray:
    """Return the sum over the bins, axis 0, of (q - p) · ln(q / p).

    p and q are the fractions of the rows in each bin. Both arrays have shape (n_bins, ...).
    """
    p, q = (
        np.where(counts > 0, counts / counts.sum(axis=0), EMPTY_BIN_FRACTION)
        for counts in (input_counts, drift_counts)
    )
    return np.asarray(((q - p) * np.log(q / p)).sum(axis=0))
