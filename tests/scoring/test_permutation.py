"""The permutation null distribution, and the scores and p-values that use it."""

import math
import random
import re

import numpy as np
import pytest
from scipy import stats

from featsel_cli.scoring import formulas
from featsel_cli.scoring.permutation import NullDistribution, estimate_null_distribution
from featsel_cli.scoring.pvalues import compute_permutation_p_values
from helpers.column_ranking import rank_columns
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from reference.columns import compute_column_score
from reference.p_values import select_benjamini_hochberg

CORRECTION_PATTERN = re.compile(r"max\(0, (.*) − (.*) − 3 × (.*)\) = (.*)")


@pytest.fixture
def threshold_table():
    """Return columns of 20 and 21 distinct values, by name, and their binary labels."""
    rng = np.random.default_rng(2)
    labels = rng.integers(2, size=2000)
    columns = {f"of{count}": rng.integers(count - 1, size=2000) + labels for count in (20, 21)}
    return columns, labels


def test_chance_correction_skips_column_of_twenty_values(threshold_table):
    columns, labels = threshold_table
    actual = rank_columns(columns, labels, method="chi2")["score"]["of20"]
    assert actual == approx_printed(compute_column_score(columns["of20"], labels, "chi2"))


def test_chance_correction_above_twenty_values_subtracts_null_moments(featsel, threshold_table):
    columns, labels = threshold_table
    table = format_csv([("of21", "label"), *zip(columns["of21"], labels, strict=True)])
    explanation = featsel("explain", "of21", "--categorical=of21", "-m", "chi2", stdin=table).stdout
    assert re.search(r"\b100 permutations", explanation)
    match = CORRECTION_PATTERN.search(explanation)
    uncorrected, mean, std, corrected = (float(number) for number in match.groups())

    expected_uncorrected = compute_column_score(columns["of21"], labels, "chi2")
    expected_corrected = rank_columns(columns, labels, method="chi2")["score"]["of21"]
    assert uncorrected == pytest.approx(expected_uncorrected, abs=1e-4)
    assert corrected == pytest.approx(expected_corrected, abs=1e-4)
    assert corrected == pytest.approx(uncorrected - mean - 3 * std, abs=1e-3)
    # With 20 degrees of freedom, chi-squared has a mean of 20 and a variance of 40.
    assert (mean, std) == pytest.approx((20, math.sqrt(40)), abs=2)


def test_chance_correction_is_independent_of_category_and_class_names(threshold_table):
    columns, labels = threshold_table
    expected = rank_columns(columns, labels, method="chi2")["score"]["of21"]
    renamed = rank_columns({"of21": 99 - columns["of21"]}, 1 - labels, method="chi2")
    assert renamed["score"]["of21"] == approx_printed(expected)


@pytest.mark.parametrize(("value_count", "expected"), [(1310, 100), (1311, 99), (7000, 20)])
def test_null_distribution_larger_table_gets_fewer_permutations(value_count, expected):
    actual = estimate_null_distribution(np.ones((value_count, 2), int), formulas.compute_g2)
    assert actual.n_permutations == expected


def test_null_distribution_mean_matches_exact_chi2_mean():
    counts = np.random.default_rng(8).poisson(0.7, (400, 3)) + np.array([1, 0, 0])
    # Given the marginals, the mean is the degrees of freedom times N / (N - 1) (Haldane 1940).
    expected = 399 * 2 * counts.sum() / (counts.sum() - 1)
    actual = estimate_null_distribution(counts, formulas.compute_chi2)
    standard_error = actual.std / math.sqrt(100)
    assert actual.mean == pytest.approx(expected, abs=3 * standard_error)


def test_permutation_p_value_inflates_estimated_variance():
    # With 50 permutations, a variance of 144 rises by 40% to 201.6, that of 101 degrees of freedom.
    null = NullDistribution(mean=np.array([500.0]), std=np.array([12.0]), n_permutations=50)
    actual = compute_permutation_p_values(np.array([530.0]), null)
    assert actual == approx_printed([stats.chi2.sf(131, 101)])


def test_term_p_values_with_thousands_of_small_classes_are_valid(featsel):
    rng = random.Random(0)
    # Each term is expected twice in each class, where Williams' correction alone is insufficient.
    terms = [f"t{index}" for index in range(100)]
    documents = [(f"c{index % 2000}", " ".join(rng.sample(terms, 5))) for index in range(80_000)]
    p_values = featsel("score", stdin=format_tsv(documents)).parse_numbers("p_value")
    assert len(p_values) == 100
    assert sum(p_value < 0.05 for p_value in p_values.values()) <= 10


def test_column_p_values_with_two_rows_per_value_are_valid():
    # Williams' correction alone gives these columns p-values far below 0.05.
    rng = np.random.default_rng(4)
    columns = {f"x{index}": rng.permutation(20_000) // 2 for index in range(10)}
    assert np.median(rank_columns(columns, np.arange(20_000) % 2)["p_value"]) > 0.2


@pytest.mark.parametrize(
    ("row_count", "class_priors"),
    [(200, [0.5, 0.5]), (2000, [0.5, 0.5]), (2000, [0.98, 0.02]), (1000, [0.1] * 10)],
    ids=str,
)
def test_column_p_values_control_false_discovery_rate(row_count, class_priors):
    rng = np.random.default_rng(3)
    false_discovery_rates = []
    null_p_values = []
    for _ in range(10):
        labels = rng.choice(len(class_priors), row_count, p=class_priors)
        noise = {f"n{index}": rng.normal(size=row_count) for index in range(20)}
        for value_count in (2, 8, 20, 50, row_count // 2):
            noise[f"n_{value_count}"] = rng.integers(value_count, size=row_count)
        signal = {f"signal{index}": rng.normal(2.0 * labels, 1) for index in range(5)}
        p_values = rank_columns(noise | signal, labels)["p_value"]
        discoveries = select_benjamini_hochberg(p_values.to_dict(), 0.05)
        assert signal.keys() <= discoveries
        false_discovery_rates.append(1 - len(signal) / len(discoveries))
        null_p_values += p_values.drop(list(signal)).tolist()
    assert np.mean(false_discovery_rates) <= 0.05 + 2 * stats.sem(false_discovery_rates)
    assert np.mean(np.array(null_p_values) <= 0.05) <= 0.08
