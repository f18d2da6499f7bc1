"""Ranks in-memory table columns, and generates the table that other libraries have scored."""

import random

import pandas as pd

from featsel_cli import rank_features
from helpers.serialization import format_csv


def rank_columns(columns, labels, **options):
    """Return the ranking of `columns`, indexed by name. Integer columns are read as categorical."""
    frame = pd.DataFrame({**columns, "label": [f"c{label}" for label in labels]})
    categorical_names = [name for name in frame if frame[name].dtype.kind == "i"]
    if categorical_names:
        frame[categorical_names] = "v" + frame[categorical_names].astype(str)
        options["categorical"] = categorical_names
    return rank_features(frame, label="label", **options).set_index("column")


def generate_applicants_csv():
    """Return 600 rows of six categorical columns and a binary label.

    `a` and `b` predict the label alone, and `c` and `d` only jointly. `a_copy` is a noisy copy of
    `a`, and `incomplete` predicts only by being missing. Tests hold other libraries' scores for
    exactly these rows, so the random draws must not change.
    """
    rng = random.Random(13)
    rows = [["a", "b", "c", "d", "a_copy", "incomplete", "label"]]
    for _ in range(600):
        a, b, c, d = (rng.randrange(value_count) for value_count in (2, 3, 4, 2))
        label = int(rng.random() < 0.05 + 0.3 * a + 0.1 * b + 0.4 * (d == c % 2))
        a_copy = a if rng.random() < 0.9 else 1 - a
        incomplete = "" if rng.random() < 0.1 + 0.2 * label else f"g{rng.randrange(3)}"
        rows.append([f"a{a}", f"b{b}", f"c{c}", f"d{d}", f"e{a_copy}", incomplete, label])
    return format_csv(rows)
