"""--max-corr, which drops each column that is too associated with a better one."""

import math

import numpy as np
import pandas as pd
import pytest

from helpers.column_ranking import rank_columns
from reference.columns import cross_tabulate, group_by_class
from reference.formulas import compute_anova_f, compute_chi2


def generate_associated_columns(column_types):
    """Return a frame of `weak`, `strong` and `label`, and the association of the two features.

    That is Pearson's |r| for `numeric`, the adjusted correlation ratio for `mixed`, and the
    bias-corrected Cramér's V for `categorical`.
    """
    row_count = 500
    rng = np.random.default_rng(5)
    labels = rng.integers(2, size=row_count)
    strong = rng.normal(3 * labels, 1).round(3)
    weak = (rng.normal(0, 2, row_count) - strong).round(3)
    weak_categories = np.array(["p", "q", "r"])[np.digitize(weak, [-3, 0])]
    if column_types == "numeric":
        weak[::5] = np.nan
        association = abs(pd.Series(strong).corr(pd.Series(weak)))
    elif column_types == "mixed":
        weak = weak_categories
        f_statistic = compute_anova_f(group_by_class(strong, weak))
        association = math.sqrt((f_statistic - 1) / (f_statistic + (row_count - 3) / 2))
    else:
        weak = weak_categories
        strong = np.where(strong > 1.5, "high", "low")
        phi2 = compute_chi2(cross_tabulate(strong, weak)) / row_count
        association = math.sqrt((phi2 - 2 / (row_count - 1)) / (1 - 1 / (row_count - 1)))
    return pd.DataFrame({"weak": weak, "strong": strong, "label": labels}), association


@pytest.mark.parametrize("column_types", ["numeric", "mixed", "categorical"])
def test_max_corr_just_below_association_drops_weaker_column(featsel, column_types):
    frame, association = generate_associated_columns(column_types)
    table = frame.to_csv(index=False)
    below = featsel("score", "--max-corr", association - 1e-6, stdin=table)
    above = featsel("score", "--max-corr", association + 1e-6, stdin=table)
    assert below.names == ["strong"]
    assert above.names == ["strong", "weak"]
    below.assert_stderr_contains(f"'weak' (association {association:.2f} with 'strong')")


def test_max_corr_ignores_association_with_dropped_column():
    rng = np.random.default_rng(6)
    labels = rng.integers(2, size=2000)
    first = rng.normal(2 * labels, 1)
    second = first + rng.normal(size=2000)
    columns = {"first": first, "second": second, "third": second + rng.normal(size=2000)}
    actual = rank_columns(columns, labels, method="f", max_corr=0.78)
    assert actual.index.tolist() == ["first", "third"]


def test_max_corr_keeps_high_cardinality_mostly_missing_and_constant_columns():
    rng = np.random.default_rng(7)
    labels = rng.integers(2, size=600)
    complete = rng.normal(labels, 1)
    columns = {
        "town": rng.integers(300, size=600),
        "street": rng.integers(300, size=600),
        "complete": complete,
        "mostly_missing": np.where((np.arange(600) < 299) & (labels == 0), complete, np.nan),
        "constant": np.zeros(600),
    }
    assert sorted(rank_columns(columns, labels, max_corr=0.5).index) == sorted(columns)


@pytest.mark.parametrize(("shared_row_count", "expected_count"), [(49, 2), (50, 1)])
def test_max_corr_needs_better_column_in_half_of_rows(shared_row_count, expected_count):
    row_indices = np.arange(100)
    labels = row_indices % 2
    is_shared = row_indices < shared_row_count
    weaker = np.where(is_shared, 9 * labels, 4.5) + row_indices % 7 / 7
    columns = {"better": np.where(is_shared, weaker, np.nan), "weaker": weaker}
    assert len(rank_columns(columns, labels, method="f", max_corr=0.9)) == expected_count


def test_max_corr_beyond_kept_column_limit_needs_top(featsel):
    def score_identical_columns(column_count, *options):
        entries = " ".join(f"{index}:1" for index in range(column_count))
        table = f"0 {entries}\n1 0:2\n"
        return featsel("score", "--from=svmlight", "--max-corr=0.5", *options, stdin=table)

    result = score_identical_columns(10_000)
    assert len(result.names) == 1
    result.assert_stderr_contains("9,969 more")
    score_identical_columns(10_001).assert_error("10,000", "--top")
    assert len(score_identical_columns(10_001, "--top", 5).names) == 1


@pytest.mark.parametrize("top", [10, 900, "50%"])
def test_max_corr_on_wide_table_matches_naive_greedy_filter(top):
    rng = np.random.default_rng(9)
    labels = np.arange(60) % 2
    values = np.tile(rng.normal(size=(60, 1000)), 3) + rng.normal(0, 0.2, (60, 3000))
    frame = pd.DataFrame(values).add_prefix("x")
    correlations = frame.corr().abs().to_numpy()
    kept_indices = []
    for index in frame.columns.get_indexer(rank_columns(frame, labels, method="f").index):
        if not (correlations[index, kept_indices] > 0.9).any():
            kept_indices.append(index)
    expected_count = math.ceil(len(kept_indices) / 2) if top == "50%" else top
    expected = frame.columns[kept_indices[:expected_count]]
    actual = rank_columns(frame, labels, method="f", max_corr=0.9, top=top).index
    assert actual.tolist() == expected.tolist()
