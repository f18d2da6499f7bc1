"""The population stability index, one bin at a time."""

import math
from collections import Counter

EMPTY_BIN_FRACTION = 0.0001


def compute_psi(input_bins, drift_bins):
    """Return the PSI of two lists that hold each row's bin, which is any hashable value."""
    input_counts = Counter(input_bins)
    drift_counts = Counter(drift_bins)
    psi = 0
    for key in input_counts.keys() | drift_counts.keys():
        p = input_counts[key] / len(input_bins) or EMPTY_BIN_FRACTION
        q = drift_counts[key] / len(drift_bins) or EMPTY_BIN_FRACTION
        psi += (q - p) * math.log(q / p)
    return psi


def find_quantile_bins(values, input_values, bin_count):
    """Return the bin of each of `values`, or None for NaN.

    The `input_values` that are not NaN must be distinct, and divide evenly into `bin_count` bins.
    """
    ordered = sorted(value for value in input_values if not math.isnan(value))
    bin_size, remainder = divmod(len(ordered), bin_count)
    assert not remainder
    starts = range(bin_size, len(ordered), bin_size)
    edges = [(ordered[start - 1] + ordered[start]) / 2 for start in starts]
    return [None if math.isnan(value) else sum(value > edge for edge in edges) for value in values]
