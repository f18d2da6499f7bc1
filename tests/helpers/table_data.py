"""A random table of 300 rows in three classes, with categorical and numeric columns."""

import random

from helpers.scores import approx_printed
from helpers.serialization import format_csv
from reference.columns import assign_mdl_bins, compute_column_score

_CLASS_NAMES = ["low", "middle", "top"]
_CONTINUOUS_COLUMNS = ("income", "noise")
_rng = random.Random(8)

LABELS = _rng.choices(_CLASS_NAMES, [5, 3, 2], k=300)
_LEVELS = [_CLASS_NAMES.index(label) for label in LABELS]
CATEGORICAL_COLUMNS = {
    "color": [
        _rng.choices(["red", "green", "blue", "pink"], [4, 2, 1, 3 * level])[0] for level in _LEVELS
    ],
    "owner": [_rng.choices(["yes", "no"], [1 + level, 2])[0] for level in _LEVELS],
}
NUMERIC_COLUMNS = {
    "income": [round(_rng.gauss(10 + 3 * level, 1.5), 3) for level in _LEVELS],
    "noise": [round(_rng.gauss(0, 1), 3) for _ in _LEVELS],
    "visits": [_rng.randint(0, 2 + 2 * level) for level in _LEVELS],
}


def format_table(columns, labels=LABELS, label_name="label"):
    """Return CSV text with `columns`, a dict from name to values, followed by the labels."""
    return format_csv([[*columns, label_name], *zip(*columns.values(), labels, strict=True)])


def compute_expected_scores(columns, method):
    """Return the reference scores of `columns` against LABELS, as an approximate dict."""
    scores = {}
    for name, values in columns.items():
        is_binned = name in _CONTINUOUS_COLUMNS and method not in ("f", "frequency")
        cells = assign_mdl_bins(values, LABELS) if is_binned else values
        scores[name] = compute_column_score(cells, LABELS, method)
    return approx_printed(scores)
