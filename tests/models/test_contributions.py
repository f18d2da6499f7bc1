"""--why for a table, whose numbers have bins and whose rare categories are pooled."""

import numpy as np
import pandas as pd

from featsel_cli import train_model


def generate_customers():
    """Return rows whose label depends on both tails of `age`, and on a `score` that few have."""
    rng = np.random.default_rng(0)
    ages = rng.uniform(18, 80, 2000)
    scores = rng.uniform(0, 100, 2000)
    is_bad = (rng.random(2000) < 0.1 + 0.7 * (abs(ages - 49) > 18)) | (scores < 2)
    return pd.DataFrame(
        {
            "age": np.where(rng.random(2000) < 0.05, np.nan, ages),
            "score": scores,
            "surname": [f"name{number}x" for number in rng.integers(200, size=2000)],
            "label": np.where(is_bad, "bad", "good"),
        }
    )


def test_why_orders_columns_by_their_centered_effect_on_the_decision_value():
    frame = generate_customers()
    model = train_model(frame, top=3)
    sample = frame.dropna().head(40)
    actual = model.predict(sample, why=True)
    for (index, row), why in zip(sample.iterrows(), actual["why"], strict=True):
        # The effect of a cell is the decision value, less its mean over the column's other values.
        effects = {}
        for name in ("age", "score"):
            variants = frame[[name]].dropna().assign(**row.drop(name))
            predictions = model.predict(variants)
            signs = np.where(predictions["predicted"] == actual["predicted"][index], 1, -1)
            effects[name] = actual["margin"][index] - (signs * predictions["margin"]).mean()
        expected = sorted(effects, key=effects.get, reverse=True)
        assert why == [name for name in expected if effects[name] > 0]
