"""Corrections for multiple hypothesis testing.

In both procedures, `p_values` may omit some of the `test_count` hypotheses, which then have p = 1.
"""

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray


def reject_by_benjamini_hochberg(p_values: FloatArray, test_count: int, rate: float) -> BoolArray:
    """Return a mask of the hypotheses rejected at a false discovery rate of at most `rate`."""
    sorted_p_values = np.sort(p_values)
    thresholds = rate * np.arange(1, len(p_values) + 1) / test_count
    max_rejected = sorted_p_values[sorted_p_values <= thresholds].max(initial=-1)
    return np.asarray(p_values <= max_rejected)


def reject_by_holm(p_values: FloatArray, test_count: int, rate: float) -> BoolArray:
    """Return a mask of the hypotheses rejected at a family-wise error rate of at most `rate`."""
    sorted_p_values = np.sort(p_values)
    thresholds = rate / (test_count - np.arange(len(p_values)))
    min_accepted = sorted_p_values[sorted_p_values > thresholds].min(initial=np.inf)
    return np.asarray(p_values < min_accepted)
