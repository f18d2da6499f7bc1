"""Reference scoring formulas.

A `table` is a contingency table as nested lists of shape (n_values, n_classes). For a term, the
rows are "present" and "absent".
"""

import itertools
import math
from fractions import Fraction
from statistics import NormalDist

METHOD_NAMES = [
    "frequency",
    "tf",
    "chi2",
    "ig",
    "g2",
    "gain-ratio",
    "su",
    "mi",
    "mi-signed",
    "ece",
    "f",
    "iv",
    "bns",
    "log-odds",
    "keyness",
]
ONE_VS_REST_METHODS = ["iv", "bns", "log-odds", "keyness"]
LOG_ODDS_PRIOR_SIZE = 1000
BNS_MIN_RATE = 0.0005
BNS_MAX_RATE = 0.9995


def safe_divide(numerator, denominator):
    """Return the quotient, or 0 if `denominator` is 0."""
    return numerator / denominator if denominator else 0.0


def compute_entropy(counts):
    """Return the entropy of the distribution of `counts`, in bits."""
    total = sum(counts)
    return -sum(count / total * math.log2(count / total) for count in counts if count)


def sum_rows(table):
    """Return the total of each row of `table`."""
    return [sum(row) for row in table]


def sum_columns(table):
    """Return the total of each column of `table`: the class sizes."""
    return [sum(column) for column in zip(*table, strict=True)]


def compute_expected_counts(table):
    """Return the counts expected under independence, in the shape of `table`."""
    class_sizes = sum_columns(table)
    return [[sum(row) * size / sum(class_sizes) for size in class_sizes] for row in table]


def compute_chi2(table):
    observed_counts = itertools.chain(*table)
    expected_counts = itertools.chain(*compute_expected_counts(table))
    cells = zip(observed_counts, expected_counts, strict=True)
    return sum((observed - expected) ** 2 / expected for observed, expected in cells if expected)


def compute_information_gain(table):
    class_sizes = sum_columns(table)
    conditional_entropy = sum(sum(row) / sum(class_sizes) * compute_entropy(row) for row in table)
    return compute_entropy(class_sizes) - conditional_entropy


def compute_g2(table):
    return 2 * sum(sum_columns(table)) * math.log(2) * compute_information_gain(table)


def compute_gain_ratio(table):
    return safe_divide(compute_information_gain(table), compute_entropy(sum_rows(table)))


def compute_symmetric_uncertainty(table):
    entropy_sum = compute_entropy(sum_rows(table)) + compute_entropy(sum_columns(table))
    return safe_divide(2 * compute_information_gain(table), entropy_sum)


def pair_first_row_counts(table):
    """Return (observed, expected) for each class in the first row of `table`."""
    return list(zip(table[0], compute_expected_counts(table)[0], strict=True))


def compute_weighted_pmi(table):
    """Return, for each class, its prior times its PMI with the first row of `table`."""
    class_sizes = sum_columns(table)
    weighted_values = []
    for (observed, expected), size in zip(pair_first_row_counts(table), class_sizes, strict=True):
        lift = observed / expected if observed else 0.5 / (expected + 0.5)
        weighted_values.append(size / sum(class_sizes) * math.log2(lift))
    return weighted_values


def compute_absolute_pmi(table):
    return sum(abs(value) for value in compute_weighted_pmi(table))


def compute_signed_pmi(table):
    return sum(compute_weighted_pmi(table))


def compute_expected_cross_entropy(table):
    cells = pair_first_row_counts(table)
    total = sum(
        observed * math.log2(observed / expected) for observed, expected in cells if observed
    )
    return total / sum(sum_columns(table))


def compute_binormal_separation(table):
    """Return Forman's bi-normal separation for a 2x2 `table`."""
    positive_z, negative_z = (
        NormalDist().inv_cdf(min(max(safe_divide(count, size), BNS_MIN_RATE), BNS_MAX_RATE))
        for count, size in zip(table[0], sum_columns(table), strict=True)
    )
    return abs(positive_z - negative_z)


def compute_information_value(table):
    """Return the information value of a two-class `table`, smoothing the rows that contain 0."""
    class_sizes = sum_columns(table)
    total = 0
    for row in table:
        smoothing = 1 / sum(class_sizes) if 0 in row else 0
        p, q = (
            safe_divide(count, size) + smoothing
            for count, size in zip(row, class_sizes, strict=True)
        )
        total += (p - q) * math.log(p / q)
    return total if all(class_sizes) else 0.0


def compute_log_odds(table):
    """Return the z-score of Monroe, Colaresi and Quinn for a 2x2 `table` of token counts."""
    if not any(table[0]) or not any(table[1]):
        # The odds are undefined for a term that accounts for no token, or for all of them.
        return 0.0
    class_count, rest_count = table[0]
    class_total, rest_total = sum_columns(table)
    prior = LOG_ODDS_PRIOR_SIZE
    alpha = prior * (class_count + rest_count) / (class_total + rest_total)
    delta = math.log((class_count + alpha) / (class_total + prior - class_count - alpha))
    delta -= math.log((rest_count + alpha) / (rest_total + prior - rest_count - alpha))
    return delta / math.sqrt(1 / (class_count + alpha) + 1 / (rest_count + alpha))


def compute_keyness(table):
    """Return Rayson and Garside's log-likelihood, signed, for a 2x2 `table` of token counts."""
    cells = pair_first_row_counts(table)
    magnitude = 2 * sum(
        observed * math.log(observed / expected) for observed, expected in cells if observed
    )
    class_observed, class_expected = cells[0]
    return math.copysign(magnitude, class_observed - class_expected)


FORMULAS = {
    "chi2": compute_chi2,
    "ig": compute_information_gain,
    "g2": compute_g2,
    "gain-ratio": compute_gain_ratio,
    "su": compute_symmetric_uncertainty,
    "mi": compute_absolute_pmi,
    "mi-signed": compute_signed_pmi,
    "ece": compute_expected_cross_entropy,
    "iv": compute_information_value,
    "bns": compute_binormal_separation,
    "log-odds": compute_log_odds,
    "keyness": compute_keyness,
}


def compute_anova_f(groups):
    """Return the one-way F statistic of the non-empty `groups`, in exact arithmetic."""
    groups = [[Fraction(value) for value in group] for group in groups if group]
    sample_count = sum(len(group) for group in groups)
    grand_mean = sum(sum(group) for group in groups) / sample_count
    between_squares = 0
    within_squares = 0
    for group in groups:
        mean = sum(group) / len(group)
        between_squares += len(group) * (mean - grand_mean) ** 2
        within_squares += sum((value - mean) ** 2 for value in group)
    if not between_squares:
        return 0.0
    if not within_squares:
        return math.inf
    within_variance = within_squares / (sample_count - len(groups))
    return float(between_squares / (len(groups) - 1) / within_variance)


def combine_class_scores(scores, class_sizes, combine, method):
    """Reduce one-vs-rest `scores` to their maximum, or to their mean weighted by `class_sizes`."""
    if combine == "mean":
        weighted_sum = sum(score * size for score, size in zip(scores, class_sizes, strict=True))
        return weighted_sum / sum(class_sizes)
    return max(scores, key=abs if method == "mi-signed" else None)
