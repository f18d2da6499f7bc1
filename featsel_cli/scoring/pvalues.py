"""P-values of contingency tables: asymptotic where expected counts allow it, otherwise exact."""

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, safe_divide
from featsel_cli.kernels import fisher_kernels
from featsel_cli.scoring import formulas
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.distributions import chi2_sf, f_sf
from featsel_cli.scoring.permutation import NullDistribution

_MIN_EXPECTED_COUNT = 5
"""A table is dense if all its expected counts reach this, and sparse otherwise."""
_MIN_EXPECTED_COUNT_2X2_G = 20
"""With 1 dof and expected counts near 5, the G-test's p-value can be 7 times too low."""
_MAX_FIRST_ORDER_DOF = 20
"""Above this, Williams' correction includes its second-order term."""
_SPARSE_BONFERRONI_FACTOR = 2
"""A sparse table takes the smaller p-value of two tests: the G-test and Fisher's."""
_DENSE_FISHER_FACTOR = 8
"""A dense table keeps the G-test's p-value unless one cell's is this many times smaller."""


def compute_p_values(
    table: ContingencyTable,
    asymptotic_test: str | None = None,
    g_test_p_values: FloatArray | None = None,
) -> FloatArray:
    """Return each feature's p-value for independence of the classes, shape (features,).

    `asymptotic_test` ("chi2" or "f") replaces the G-test on tables that are dense enough for it.
    `g_test_p_values`, if given, replaces the G-test's result.
    """
    if table.numeric_groups is not None:
        return _run_f_test(table, np.full(len(table.n_samples), True))
    n_values = np.count_nonzero(table.value_totals, axis=0)
    dof = np.maximum(n_values - 1, 0) * (table.n_classes - 1)
    is_2x2_g_test = (dof == 1) & (asymptotic_test is None)
    is_dense = has_large_expected_counts(
        table, np.where(is_2x2_g_test, _MIN_EXPECTED_COUNT_2X2_G, _MIN_EXPECTED_COUNT)
    )
    uses_asymptotic_test = is_dense & (asymptotic_test is not None)
    if asymptotic_test == "f":
        uses_asymptotic_test |= _are_common_and_repeated(table)

    # The G-test detects a difference spread over many cells.
    uses_g_test = ~uses_asymptotic_test & (is_dense | (dof > 1))
    if g_test_p_values is None:
        g_test_p_values = _run_g_test(table, np.where(uses_g_test, dof, 0), is_dense)
    g_test_factors = np.where(is_dense, 1, _SPARSE_BONFERRONI_FACTOR)
    p_values = np.where(uses_g_test, np.minimum(g_test_p_values * g_test_factors, 1), 1)

    # Fisher's exact test detects one outlying cell.
    fisher_factors = np.where(is_dense, _DENSE_FISHER_FACTOR, _SPARSE_BONFERRONI_FACTOR)
    fisher_factors = np.where(dof == 1, 1, fisher_factors)
    fisher_factors *= _count_tests(n_values) * _count_tests(table.n_classes)
    indices = np.flatnonzero(~uses_asymptotic_test & (dof > np.where(is_dense, 1, 0)))
    limits = p_values[indices] / fisher_factors[indices]
    exact_p_values = _find_min_fisher_p_values(table, indices, limits)
    p_values[indices] = np.where(
        exact_p_values < limits, exact_p_values * fisher_factors[indices], p_values[indices]
    )

    if asymptotic_test == "chi2":
        return np.where(uses_asymptotic_test, _run_chi2_test(table, dof, is_dense), p_values)
    if asymptotic_test == "f":
        return np.where(uses_asymptotic_test, _run_f_test(table, uses_asymptotic_test), p_values)
    return p_values


def compute_token_p_values(table: ContingencyTable, formula_name: str) -> FloatArray:
    """Return the two-sided p-values for the first class's rate of use of each term.

    The test statistic is z² if `formula_name` is "log_odds", and otherwise the keyness.
    """
    if formula_name == "log_odds":
        statistics = formulas.compute_log_odds_z(table) ** 2
    else:
        statistics = np.abs(formulas.compute_keyness(table))
    return chi2_sf(statistics, np.ones(len(statistics), np.int64))


def compute_permutation_p_values(g2: FloatArray, null_distribution: NullDistribution) -> FloatArray:
    """Return the G-test's p-values for `g2`, calibrated by its permutation `null_distribution`.

    Williams' correction is inaccurate in both directions for many values with few rows each.
    Instead, G² is compared with a chi-squared distribution that has the permutations' variance and
    is shifted to their mean. The variance is an estimate, so it is raised by two standard errors.
    """
    relative_standard_error = np.sqrt(2 / null_distribution.n_permutations)
    variance = null_distribution.std**2 * (1 + 2 * relative_standard_error)
    dof = np.floor(variance / 2).astype(np.int64) + 1
    return chi2_sf(g2 - null_distribution.mean + dof, dof)


def has_large_expected_counts(
    table: ContingencyTable, min_expected_count: IntArray | int = _MIN_EXPECTED_COUNT
) -> BoolArray:
    """Return True for each feature whose nonzero expected counts all reach `min_expected_count`."""
    min_value_total = _find_min_positive(table.value_totals)
    min_class_size = _find_min_positive(table.class_sizes)
    return min_value_total * min_class_size >= min_expected_count * table.n_samples


def _count_tests(group_counts: IntArray) -> IntArray:
    """Return the number of distinct one-vs-rest tests for each of `group_counts`: n, or 1 for 2."""
    return np.where(group_counts == 2, 1, group_counts)


def _run_g_test(table: ContingencyTable, dof: IntArray, is_dense: BoolArray) -> FloatArray:
    """Return the G-test's p-values with Williams' (1976) correction, and 1 where `dof` is 0.

    Where `is_dense` is False, the correction is adjusted for small expected counts.
    """
    if not dof.any():
        return np.ones(len(dof))
    value_term = table.n_samples * safe_divide(1, table.value_totals).sum(axis=0) - 1
    class_term = table.n_samples * safe_divide(1, table.class_sizes).sum(axis=0) - 1
    excess = safe_divide(value_term * class_term, 6 * table.n_samples * dof)
    # With many cells, a small error in the mean of G² becomes significant, so add the next term.
    dense_excess = excess + np.where(dof > _MAX_FIRST_ORDER_DOF, 12 * excess**2, 0)
    # With expected counts of 1 to 5, the true excess is up to 1.8 times the estimate. Below that,
    # the estimate grows without bound and the true excess does not.
    sparse_excess = np.minimum(2 * excess, 1)
    correction = 1 + np.where(is_dense, dense_excess, sparse_excess)
    return chi2_sf(formulas.compute_g2(table) / correction, dof)


def _run_chi2_test(table: ContingencyTable, dof: IntArray, is_tested: BoolArray) -> FloatArray:
    """Return the p-values of Pearson's chi-squared test where `is_tested`, and 1 elsewhere."""
    return chi2_sf(np.where(is_tested, formulas.compute_chi2(table), 0), dof)


def _run_f_test(table: ContingencyTable, is_tested: BoolArray) -> FloatArray:
    """Return the p-values of the ANOVA F-test where `is_tested`, and 1 elsewhere."""
    statistics = np.where(is_tested, formulas.compute_anova_f(table), 0)
    return f_sf(statistics, table.n_classes - 1, table.n_samples - table.n_classes)


def _are_common_and_repeated(table: ContingencyTable) -> BoolArray:
    """Return True for terms that are expected often in each class and repeat in some document.

    Their counts suit the F-test, however rarely they are absent.
    """
    assert table.occurrence_sums is not None
    min_class_size = np.minimum(_find_min_positive(table.class_sizes), table.n_samples)
    is_common = table.value_totals[0] * min_class_size >= _MIN_EXPECTED_COUNT * table.n_samples
    is_repeated = (table.occurrence_sums > table.counts[0]).any(axis=0)
    return np.asarray(is_common & is_repeated)


def _find_min_fisher_p_values(
    table: ContingencyTable, feature_indices: IntArray, limits: FloatArray
) -> FloatArray:
    """Return each feature's smallest Fisher p-value of one cell against the rest.

    The result has one item for each of `feature_indices`, and is capped at `limits`.
    """
    # With two values, the second would repeat the tests of the first.
    tested_values = slice(1 if len(table.counts) == 2 else None)
    class_sizes = table.class_totals
    if table.max_pooled_size is not None:
        class_sizes = np.vstack([class_sizes[:-1], table.max_pooled_size])
    flat_tables = fisher_kernels.FlatContingencyTables(
        counts=table.counts[tested_values].ravel(),
        value_totals=table.value_totals[tested_values].ravel(),
        class_sizes=class_sizes.ravel(),
        grand_totals=table.n_samples,
    )
    p_values = limits.copy()
    if len(feature_indices):
        fisher_kernels.find_min_p_values(flat_tables, feature_indices, p_values)
    return p_values


def _find_min_positive(counts: FloatArray) -> FloatArray:
    """Return the smallest positive value of `counts` along axis 0, or infinity if there is none."""
    return np.asarray(np.where(counts > 0, counts, np.inf).min(axis=0))
