"""The order of informative and uninformative table columns, under every method and strategy."""

import numpy as np
import pytest

from featsel_cli.selection.strategies import STRATEGIES
from helpers.column_ranking import rank_columns
from reference.formulas import METHOD_NAMES

CONTINGENCY_METHODS = [name for name in METHOD_NAMES if name not in ("f", "frequency", "tf")]
IMBALANCED_SIMULATION = {"row_count": 3000, "class_priors": [0.85, 0.15], "value_count": 900}
SIMULATIONS = [
    {"row_count": 500, "class_priors": [0.5, 0.5], "value_count": 40},
    IMBALANCED_SIMULATION,
    {"row_count": 3000, "class_priors": [0.5, 0.3, 0.2], "value_count": 300},
    {"row_count": 8000, "class_priors": [0.125] * 8, "value_count": 400},
]


def simulate_table(row_count, class_priors, value_count):
    """Return columns by name, and labels. Only `number` and the categorical `region` predict.

    Each categorical column has up to `value_count` values.
    """
    rng = np.random.default_rng([0, row_count, value_count])
    class_count = len(class_priors)
    labels = rng.choice(class_count, row_count, p=class_priors)
    class_regions = rng.integers(value_count // class_count, size=row_count) * class_count + labels
    columns = {
        "noise_even": rng.integers(value_count, size=row_count),
        "noise_skewed": rng.zipf(1.3, row_count) % value_count,
        "number": rng.normal(labels, 1),
        "region": np.where(
            rng.random(row_count) < 0.9, class_regions, rng.integers(value_count, size=row_count)
        ),
    }
    return columns, labels


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("method", name) for name in CONTINGENCY_METHODS),
        *(("strategy", name) for name in STRATEGIES),
        ("combine", "max"),
        ("combine", "mean"),
    ],
)
def test_ranking_high_cardinality_noise_follows_signal(option, value):
    for simulation in SIMULATIONS:
        ranking = rank_columns(*simulate_table(**simulation), **{option: value})
        assert set(ranking.index.drop_duplicates()[:2]) == {"number", "region"}, simulation


@pytest.mark.parametrize("strategy", ["rank", "forward", "mrmr", "jmi", "cmim"])
def test_ranking_high_cardinality_best_predictor_is_first(strategy):
    ranking = rank_columns(*simulate_table(**IMBALANCED_SIMULATION), strategy=strategy)
    assert ranking.index[0] == "region"
    assert ranking["score"]["number"] > 0


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_ranking_column_missing_in_one_class_is_first(strategy):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=400)
    numeric = rng.normal(size=400)
    categorical = rng.choice(["p", "q"], 400).astype(object)
    for incomplete in (numeric, categorical):
        incomplete[labels == 1] = np.nan
        columns = {"incomplete": incomplete, "a": rng.normal(labels, 1)}
        scores = rank_columns(columns, labels, strategy=strategy)["score"]
        assert scores.index[0] == "incomplete"
        assert scores.iloc[0] > 0.95


def test_ranking_zero_scores_are_ordered_by_p_value():
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=300)
    columns = {f"x{index}": rng.normal(labels * index / 60, 1) for index in range(12)}
    zero_score_rows = rank_columns(columns, labels).query("score == 0")
    assert len(zero_score_rows) > 8
    assert zero_score_rows["p_value"].is_monotonic_increasing
    assert not zero_score_rows.index.is_monotonic_increasing
