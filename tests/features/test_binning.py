"""Discretization of numeric columns, against the reference recursion."""

import numpy as np
import pytest

from featsel_cli.features.tabular import binning
from featsel_cli.features.tabular.column_counts import ColumnSummary, NumericEntries
from featsel_cli.features.tabular.numeric_columns import bin_numeric_columns
from featsel_cli.kernels import binning_kernels
from reference.columns import find_mdl_cuts


def bin_column(values, labels, bins="mdl", is_date=False):
    """Return the summary of one numeric column after binning."""
    column = ColumnSummary("x", "numeric", 0, is_date=is_date)
    entries = NumericEntries(
        columns=[column],
        column_indices=np.zeros_like(labels),
        values=np.asarray(values, float),
        class_indices=labels,
    )
    bin_numeric_columns(entries, np.bincount(labels), bins)
    return column


def replace_cut_search(monkeypatch, find_cut):
    """Run the MDL kernel as plain Python, with `find_cut` choosing the cut of each range."""
    monkeypatch.setattr(binning_kernels, "mark_mdl_cuts", binning_kernels.mark_mdl_cuts.__wrapped__)
    monkeypatch.setattr(binning_kernels, "_find_accepted_cut", find_cut)


@pytest.mark.parametrize("seed", range(30))
def test_mdl_edges_match_reference(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2 + seed % 4, size=rng.integers(2, 150))
    values = rng.normal(labels, rng.choice([0.2, 0.5, 1])).round(seed % 3)
    expected = find_mdl_cuts(sorted(zip(values.tolist(), labels.tolist(), strict=True)))
    assert bin_column(values, labels).bin_edges == pytest.approx(expected)


def test_mdl_separates_label_runs_in_few_passes(monkeypatch):
    values = np.arange(6000)
    labels = values // 30 % 2
    expected = (np.arange(30, 6000, 30) - 0.5).tolist()
    assert bin_column(values, labels).bin_edges.tolist() == expected

    range_sizes = []
    find_accepted_cut = binning_kernels._find_accepted_cut

    def record_and_find_cut(entries, start, stop, workspace):
        range_sizes.append(stop - start)
        return find_accepted_cut(entries, start, stop, workspace)

    replace_cut_search(monkeypatch, record_and_find_cut)
    monkeypatch.setattr(binning_kernels, "BISECTION_DEPTH", 4)
    monkeypatch.setattr(binning_kernels, "BISECTION_SIZE_THRESHOLD", 100)
    assert bin_column(values, labels).bin_edges.tolist() == expected
    # Removing one run at a time would scan each entry 100 times on average.
    assert len(values) <= sum(range_sizes) < 15 * len(values)


@pytest.mark.parametrize(("row_count", "is_bisected"), [(4096 + 32, False), (4096 + 33, True)])
def test_mdl_at_depth_32_bisects_only_range_over_threshold(monkeypatch, row_count, is_bisected):
    def split_off_first_entry(entries, start, stop, workspace):
        return start + 1 if start < 40 else start

    replace_cut_search(monkeypatch, split_off_first_entry)
    edges = bin_column(np.arange(row_count), np.arange(row_count) % 2).bin_edges
    expected = [(32 + row_count) // 2 - 0.5] if is_bisected else []
    assert edges[40:].tolist() == expected


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(1e15 + np.arange(1000), id="lowest-bits"),
        pytest.param(np.arange(-500, 500) * 5e-324, id="subnormal"),
        pytest.param(np.array([-np.inf, -1e308, -0.0, 0.0, 1e308, np.inf]), id="extreme"),
        pytest.param(np.zeros(0), id="empty"),
    ],
)
def test_sort_with_indices_orders_edge_case_values(values):
    shuffled = np.random.default_rng(0).permutation(values)
    sorted_values, order = binning.sort_with_indices(shuffled)
    assert sorted_values.tolist() == values.tolist() == shuffled[order].tolist()
    assert sorted(order) == list(range(len(values)))


@pytest.mark.parametrize(
    ("row_count", "expected_bin_count"), [(10, 2), (39, 3), (40, 4), (99, 9), (500, 10)]
)
def test_p_value_bins_have_five_expected_rows_per_cell(row_count, expected_bin_count):
    column = bin_column(np.arange(row_count), np.arange(row_count) % 2)
    assert len(column.p_value_bins.counts) == expected_bin_count


@pytest.mark.parametrize(
    ("values", "is_date", "expected"),
    [
        ([0.5, 2.5, 3.5], False, ["≤ 1.5", "1.5 to 3", "> 3"]),
        ([-1, 0, 1], False, ["≤ -1", "0", "≥ 1"]),
        ([1, 2, 12], False, ["≤ 1", "2 to 7", "≥ 8"]),
        (
            [10**7 + 0.5, 10**7 + 1.5, 10**7 + 4.5],
            False,
            ["≤ 10000001", "10000001 to 10000003", "> 10000003"],
        ),
        ([0, 1, 61], True, ["≤ 1970-01-01", "1970-01-01 to 1970-02-01", "> 1970-02-01"]),
        ([0, 0.5, np.nan], True, ["≤ 1970-01-01 06:00:00", "> 1970-01-01 06:00:00", "missing"]),
    ],
    ids=[
        "numbers",
        "consecutive-integers",
        "integers",
        "long-numbers",
        "dates",
        "times-with-missing",
    ],
)
def test_bin_names_show_edges(values, is_date, expected):
    column = bin_column(values, np.array([0, 1, 0]), bins=3, is_date=is_date)
    assert column.format_value_names() == expected
