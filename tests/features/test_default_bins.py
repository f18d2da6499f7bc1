"""The bins that numeric columns get without --bins."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featsel_cli import ScoreFunction, rank_features
from helpers.scores import approx_printed
from reference.columns import assign_mdl_bins, compute_column_score


def compute_scores(columns, labels, **options):
    """Return the scores of `columns` as a Series in rank order, indexed by name."""
    frame = pd.DataFrame(columns | {"label": labels})
    return rank_features(frame, label="label", **options).set_index("column")["score"]


@pytest.mark.parametrize("value_count", [2, 3, 7, 20])
@pytest.mark.parametrize("is_multilabel", [False, True])
def test_discrete_column_score_matches_categorical_score(value_count, is_multilabel):
    rng = np.random.default_rng(value_count)
    numbers = pd.Series(rng.integers(value_count, size=600) * 1.5)
    numbers.iloc[:9] = np.nan
    labels = rng.choice(["a", "b", "a|b"] if is_multilabel else ["a", "b"], 600)
    frame = pd.DataFrame({"x": numbers, "y": numbers.map("v{}".format, "ignore"), "label": labels})
    ranking = rank_features(frame, label="label", method="iv").set_index("column")
    assert ranking["type"].to_dict() == {"x": "numeric", "y": "categorical"}
    assert ranking["score"]["x"] == approx_printed(ranking["score"]["y"])
    assert ranking["p_value"]["x"] == approx_printed(ranking["p_value"]["y"])
    assert ranking["score"]["x"] > 0


def test_column_without_recurring_values_is_not_discrete():
    rng = np.random.default_rng(0)
    rare_weights = np.append(rng.random(15), np.zeros(285))
    assert compute_scores({"x": rare_weights}, np.arange(300) % 2)["x"] == 0
    assert compute_scores({"x": rng.random(16)}, np.arange(16) % 2)["x"] == 0


@pytest.mark.parametrize(
    ("bad_counts", "bin_count"),
    [(np.arange(39, 19, -2), 4), (np.tile([38, 22], 5), 10)],
    ids=["gradual", "alternating"],
)
def test_column_uncut_by_mdl_gets_significant_quantile_bins(bad_counts, bin_count):
    rows = np.arange(1000)
    bad_count = bad_counts[rows // 100]
    labels = (rows * bad_count % 100 < bad_count).astype(int)
    columns = {"age": 20 + rows // 10 / 2}
    assert compute_scores(columns, labels, method="iv", bins="mdl")["age"] == 0
    expected = compute_scores(columns, labels, method="iv", bins=bin_count)["age"]
    assert compute_scores(columns, labels, method="iv")["age"] == approx_printed(expected)
    assert expected > 0.05
    assert compute_scores(columns, labels, strategy="forward")["age"] > 0


@pytest.mark.parametrize("row_count", [60, 500, 5000])
def test_continuous_noise_rarely_scores_above_zero(row_count):
    rng = np.random.default_rng(1)
    labels = np.arange(row_count) % 2
    columns = {f"noise{index}": rng.normal(size=row_count) for index in range(300)}
    columns["signal"] = rng.normal(labels * 18 / row_count**0.5, 1)
    scores = compute_scores(columns, labels)
    assert scores.index[0] == "signal"
    assert (scores > 0).mean() < 0.08


@pytest.mark.parametrize("row_count", [600, 12_000])
def test_jmi_finds_interaction_of_numeric_columns(row_count):
    rng = np.random.default_rng(2)
    anchor, partner, *noise = rng.normal(size=(12, row_count))
    rate = 0.5 + 0.15 * np.sign(anchor) + 0.3 * np.sign(anchor * partner)
    labels = (rng.random(row_count) < rate).astype(int)
    columns = {f"noise{index}": values for index, values in enumerate(noise)}
    columns |= {"anchor": anchor, "partner": partner}
    actual = compute_scores(columns, labels, strategy="jmi", top=2)
    assert actual.index.tolist() == ["anchor", "partner"]


@pytest.mark.parametrize("strategy", ["jmi", "cmim"])
def test_interaction_strategies_use_quartiles_on_small_table(strategy):
    rng = np.random.default_rng(3)
    labels = np.arange(500) % 2
    columns = {f"x{index}": rng.normal(labels * index / 4, 1) for index in range(5)}
    expected = compute_scores(columns, labels, strategy=strategy, bins=4).to_dict()
    assert compute_scores(columns, labels, strategy=strategy).to_dict() == approx_printed(expected)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("is_multilabel", [False, True])
def test_score_function_bins_columns_without_zeros(container, is_multilabel):
    rng = np.random.default_rng(4)
    classes = np.arange(200) % 2
    labels = [
        [class_id, 2] if is_multilabel and row % 3 == 0 else [class_id]
        for row, class_id in enumerate(classes.tolist())
    ]
    counts = rng.poisson(0.5 + classes)
    measurements = rng.normal(10 + classes, 1)
    matrix = container(np.column_stack([counts, measurements, np.zeros((200, 2))]))
    expected = compute_scores({"presence": counts > 0, "measurement": measurements}, labels)
    actual = ScoreFunction("ig")(matrix, labels)[0][:2]
    assert actual == approx_printed(expected[["presence", "measurement"]].tolist())
    assert actual[1] > 0.05


@pytest.mark.parametrize("zero_count", [1, 30])
def test_score_function_bins_dense_measurements_with_zeros(zero_count):
    labels = np.arange(100) % 2
    values = np.exp(np.random.default_rng(5).normal(3 * labels, 1))
    values[:zero_count] = 0
    expected = compute_column_score(assign_mdl_bins(values, labels), labels, "ig")
    assert ScoreFunction("ig")(values[:, None], labels)[0] == approx_printed([expected])
