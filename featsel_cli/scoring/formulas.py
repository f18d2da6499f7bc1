"""The score formulas, each a function of a `ContingencyTable`.

A result has shape (features,) and logarithms are to base 2, unless a docstring says otherwise.
"""

import math
from collections.abc import Callable

import numpy as np

from featsel_cli.core.arrays import FloatArray, safe_divide
from featsel_cli.scoring.contingency import ContingencyTable

MIN_BNS_RATE = 0.0005
"""Bi-normal separation clips rates to this distance from 0 and 1, whose quantiles are infinite."""
PRIOR_TOKEN_COUNT = 1000
"""The total weight of the Dirichlet prior of `log-odds`, in tokens per class."""
_LOG_ODDS_TOLERANCE = 1e-14
"""A log odds ratio of at most this magnitude is rounding error."""


def compute_chi2(table: ContingencyTable) -> FloatArray:
    """Return Pearson's chi-squared statistic over all cells, with no continuity correction."""
    return safe_divide(compute_scaled_chi2_contributions(table).sum(axis=(0, 1)), table.n_samples)


def compute_scaled_chi2_contributions(table: ContingencyTable) -> FloatArray:
    """Return n · (observed - expected)² / expected, shape (values, classes, features)."""
    return table.relative_residuals**2 * table.marginal_products


def compute_value_divergences(table: ContingencyTable) -> FloatArray:
    """Return P(v) Σ P(c|v) log(P(c|v) / P(c)) for each value v, shape (values, features)."""
    nats = (table.counts * np.log1p(table.relative_residuals * (table.counts > 0))).sum(axis=1)
    return np.maximum(safe_divide(nats, table.n_samples * math.log(2)), 0)


def compute_information_gain(table: ContingencyTable) -> FloatArray:
    """Return H(C) - H(C|V), summed as divergences so that a small gain keeps its precision."""
    return np.asarray(compute_value_divergences(table).sum(axis=0))


def compute_expected_cross_entropy(table: ContingencyTable) -> FloatArray:
    """Return the part of the information gain that comes from the term's presence."""
    return np.asarray(compute_value_divergences(table)[0])


def compute_g2(table: ContingencyTable) -> FloatArray:
    """Return Dunning's log-likelihood ratio G², which uses natural logarithms."""
    return 2 * math.log(2) * table.n_samples * compute_information_gain(table)


def compute_entropy(counts: FloatArray) -> FloatArray:
    """Return the entropy of the distribution that `counts` has along axis 0."""
    probabilities = safe_divide(counts, counts.sum(axis=0))
    log_probabilities = np.log2(np.where(probabilities > 0, probabilities, 1))
    # Subtracting from 0 gives 0.0 where negation would give -0.0.
    return np.asarray(0 - (probabilities * log_probabilities).sum(axis=0))


def compute_gain_ratio(table: ContingencyTable) -> FloatArray:
    """Return the information gain divided by the feature's entropy, as in Quinlan's C4.5."""
    return safe_divide(compute_information_gain(table), compute_entropy(table.value_totals))


def compute_symmetric_uncertainty(table: ContingencyTable) -> FloatArray:
    """Return twice the information gain divided by the sum of the feature and class entropies."""
    return safe_divide(
        2 * compute_information_gain(table),
        compute_entropy(table.value_totals) + compute_entropy(table.class_sizes),
    )


def compute_pmi(table: ContingencyTable) -> FloatArray:
    """Return the pointwise mutual information of the first value, shape (classes, features).

    It is log2(observed / expected). Where the observed count is 0, 0.5 is added to both counts.
    """
    is_observed = table.counts[0] > 0
    observed_pmi = np.log1p(np.where(is_observed, table.relative_residuals[0], 0)) / math.log(2)
    smoothed_pmi = -np.log2(2 * table.expected_counts[0] + 1)
    return np.where(is_observed, observed_pmi, smoothed_pmi)


def compute_absolute_pmi(table: ContingencyTable) -> FloatArray:
    """Return the absolute pointwise mutual information of the first value, (classes, features)."""
    return np.abs(compute_pmi(table))


def compute_anova_f(table: ContingencyTable) -> FloatArray:
    """Return the one-way ANOVA F statistic: infinity if all variance is between classes."""
    groups = table.anova_groups
    ms_between = safe_divide(groups.ss_between, table.n_classes - 1)
    ms_within = safe_divide(groups.ss_within, table.n_samples - table.n_classes)
    return np.where((ms_within == 0) & (ms_between > 0), np.inf, safe_divide(ms_between, ms_within))


def compute_value_likelihoods(table: ContingencyTable) -> FloatArray:
    """Return P(value | class), shape (values, classes, features).

    A value with an empty cell is smoothed with one extra sample, split by the class priors.
    """
    has_empty_cell = (table.counts == 0).any(axis=1, keepdims=True)
    smoothing = safe_divide(has_empty_cell, table.n_samples)
    return safe_divide(table.counts, table.class_totals) + smoothing


def compute_weight_of_evidence(table: ContingencyTable) -> FloatArray:
    """Return ln(P(value | first class) / P(value | second class)), shape (values, features)."""
    likelihoods = compute_value_likelihoods(table)
    return np.where(table.n_classes > 1, np.log(likelihoods[:, 0] / likelihoods[:, 1]), 0)


def compute_iv_contributions(table: ContingencyTable) -> FloatArray:
    """Return each value's contribution to the information value, shape (values, features)."""
    likelihoods = compute_value_likelihoods(table)
    return (likelihoods[:, 0] - likelihoods[:, 1]) * compute_weight_of_evidence(table)


def compute_information_value(table: ContingencyTable) -> FloatArray:
    """Return the information value of the first class against the second."""
    return np.asarray(compute_iv_contributions(table).sum(axis=0))


def compute_clipped_rates(table: ContingencyTable) -> FloatArray:
    """Return the first class's true and false positive rates, shape (2, features).

    The rates are clipped to [MIN_BNS_RATE, 1 - MIN_BNS_RATE].
    """
    return np.clip(safe_divide(table.counts[0], table.class_totals), MIN_BNS_RATE, 1 - MIN_BNS_RATE)


def compute_binormal_separation(table: ContingencyTable) -> FloatArray:
    """Return Forman's bi-normal separation of the first class from the second."""
    true_positive_z, false_positive_z = _compute_normal_quantiles(compute_clipped_rates(table))
    return np.where(table.n_classes > 1, np.abs(true_positive_z - false_positive_z), 0)


def _compute_normal_quantiles(rates: FloatArray) -> FloatArray:
    """Return the standard normal quantile of each of `rates`, which are at least MIN_BNS_RATE."""
    from statistics import NormalDist

    # Most rates are the minimum, and the others are ratios of small counts, so few are distinct.
    inverse_cdf = NormalDist().inv_cdf
    quantiles = np.full(rates.shape, inverse_cdf(MIN_BNS_RATE))
    is_above_min = rates > MIN_BNS_RATE
    distinct_rates, inverse_indices = np.unique(rates[is_above_min], return_inverse=True)
    distinct_quantiles = np.fromiter(map(inverse_cdf, distinct_rates.tolist()), float)
    quantiles[is_above_min] = distinct_quantiles[inverse_indices]
    return quantiles


def compute_smoothed_counts(table: ContingencyTable) -> tuple[FloatArray, FloatArray]:
    """Return the occurrences of the term and of all other terms, each (classes, features).

    Both include a Dirichlet prior of PRIOR_TOKEN_COUNT tokens, split by the term's overall rate.
    """
    assert table.occurrence_sums is not None and table.token_totals is not None
    overall_rates = safe_divide(table.occurrence_sums.sum(axis=0), table.token_totals.sum(axis=0))
    prior = PRIOR_TOKEN_COUNT * overall_rates
    term_counts = table.occurrence_sums + prior
    other_counts = table.token_totals - table.occurrence_sums + (PRIOR_TOKEN_COUNT - prior)
    return term_counts, other_counts


def compute_log_odds_z(table: ContingencyTable) -> FloatArray:
    """Return the z-score of the first class's log odds ratio, with an informative Dirichlet prior.

    The formula is that of Monroe, Colaresi and Quinn.
    """
    term_counts, other_counts = compute_smoothed_counts(table)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.log(term_counts[0] * other_counts[1] / (term_counts[1] * other_counts[0]))
        z = log_ratio / np.sqrt(1 / term_counts[0] + 1 / term_counts[1])
    return np.where(np.abs(log_ratio) > _LOG_ODDS_TOLERANCE, z, 0)


def compute_token_residuals(table: ContingencyTable) -> FloatArray:
    """Return (observed - expected) / expected of the occurrences, shape (classes, features)."""
    assert table.occurrence_sums is not None and table.token_totals is not None
    # Both are multiplied by the number of tokens, so that they are integers.
    observed = table.occurrence_sums * table.token_totals.sum(axis=0)
    expected = table.token_totals * table.occurrence_sums.sum(axis=0)
    return safe_divide(observed - expected, expected)


def compute_keyness(table: ContingencyTable) -> FloatArray:
    """Return Rayson and Garside's log-likelihood, negated if the first class underuses the term."""
    assert table.occurrence_sums is not None
    residuals = compute_token_residuals(table)
    log_ratios = np.log1p(residuals * (table.occurrence_sums > 0))
    log_likelihood = 2 * (table.occurrence_sums * log_ratios).sum(axis=0)
    # Adding 0.0 turns -0.0 into 0.0.
    return np.asarray(np.sign(residuals[0]) * np.maximum(log_likelihood, 0) + 0.0)


FORMULAS: dict[str, Callable[[ContingencyTable], FloatArray]] = {
    "chi2": compute_chi2,
    "ig": compute_information_gain,
    "ece": compute_expected_cross_entropy,
    "g2": compute_g2,
    "gain_ratio": compute_gain_ratio,
    "su": compute_symmetric_uncertainty,
    "pmi": compute_pmi,
    "pmi_size": compute_absolute_pmi,
    "f": compute_anova_f,
    "iv": compute_information_value,
    "bns": compute_binormal_separation,
    "log_odds": compute_log_odds_z,
    "keyness": compute_keyness,
}
"""The formulas by `ScoringMethod.formula_name`."""
