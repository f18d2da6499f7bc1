"""Reference p-values of contingency tables, and false discovery rate control."""

from scipy import stats

from reference.formulas import compute_expected_counts, compute_g2, sum_columns, sum_rows


def is_dense(table):
    """Return True if every expected count is at least 5, or at least 20 in a 2x2 `table`."""
    threshold = 20 if len(table) == len(table[0]) == 2 else 5
    return min(min(row) for row in compute_expected_counts(table)) >= threshold


def run_g_test(table):
    """Return the p-value of G over Williams' q, with the documented adjustments to q."""
    row_totals = sum_rows(table)
    class_sizes = sum_columns(table)
    total = sum(row_totals)
    dof = (len(row_totals) - 1) * (len(class_sizes) - 1)
    row_factor = sum(total / row_total for row_total in row_totals) - 1
    class_factor = sum(total / size for size in class_sizes) - 1
    correction = row_factor * class_factor / (6 * total * dof)
    if not is_dense(table):
        correction = min(2 * correction, 1)
    elif dof > 20:
        correction += 12 * correction**2
    return stats.chi2.sf(compute_g2(table) / (1 + correction), dof)


def run_fisher_tests(table):
    """Return Fisher's exact p-value for each distinct 2x2 table of one cell against the rest."""
    class_sizes = sum_columns(table)
    tested_rows = table[:1] if len(table) == 2 else table
    tested_class_count = 1 if len(class_sizes) == 2 else len(class_sizes)
    p_values = []
    for row in tested_rows:
        for class_index in range(tested_class_count):
            count = row[class_index]
            class_remainder = class_sizes[class_index] - count
            collapsed = [
                [count, sum(row) - count],
                [class_remainder, sum(class_sizes) - sum(row) - class_remainder],
            ]
            p_values.append(stats.fisher_exact(collapsed).pvalue)
    return p_values


def compute_p_value(table):
    """Return the documented p-value of a `table` that has no empty row or column."""
    fisher_p_values = run_fisher_tests(table)
    if len(fisher_p_values) == 1:
        return run_g_test(table) if is_dense(table) else fisher_p_values[0]
    bonferroni_p_value = len(fisher_p_values) * min(fisher_p_values)
    if is_dense(table):
        return min(run_g_test(table), 8 * bonferroni_p_value)
    return min(1, 2 * run_g_test(table), 2 * bonferroni_p_value)


def select_benjamini_hochberg(p_values, level):
    """Return the keys of the dict `p_values` that pass at the false discovery rate `level`."""
    passing = [
        p_value
        for rank, p_value in enumerate(sorted(p_values.values()), 1)
        if p_value <= level * rank / len(p_values)
    ]
    return {name for name, p_value in p_values.items() if passing and p_value <= passing[-1]}
