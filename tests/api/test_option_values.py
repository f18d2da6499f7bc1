"""The types and values that each option accepts from Python."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import (
    DataError,
    ScoreFunction,
    TermSelector,
    UsageError,
    evaluate_features,
    filter_features,
    rank_features,
)
from featsel_cli.workflows.settings import SETTINGS_OPTIONS, Settings

TEXTS = ["good film", "bad film"] * 5
LABELS = ["a", "b"] * 5
FRAME = pd.DataFrame({"label": LABELS, "text": TEXTS})

INVALID_VALUES = [object(), b"words", 2j, [[object()]], {2j: 2}, np.eye(2), pd.Series([2j])]
"""Values whose type no option accepts."""
EDGE_VALUES = [True, 0, -1, 2, 0.5, np.nan, np.inf, "", "x", (), [None], (1,), (1, 2, 3), {"x"}]
"""Values that are valid for few options, if any."""
UNKNOWN_COLUMNS = [0, -1, "", "x", (1, 2, 3), {"x"}]

ACCEPTED_EDGE_VALUES = {
    "bins": [2],
    "categorical": [2, (), (1,)],
    "clean": ["", ()],
    "date": [(), (1,)],
    "delimiter": ["x"],
    "header": [True],
    "ignore": [()],
    "jobs": [-1, 2],
    "keep": [2, (), (1,)],
    "keep_case": [True],
    "label": [2, (), (1,)],
    "label_separator": ["x"],
    "min_df": [0, 2],
    "min_score": [0, -1, 0.5],
    "missing": [0, -1, 2, 0.5, np.nan, np.inf, "", "x", (), (1,), (1, 2, 3), {"x"}],
    "ngrams": [2],
    "no_label": [True],
    "numeric": [(), (1,)],
    "quote": ["x"],
    "resamples": [2],
    "sheet": [0, -1, 2, "", "x"],
    "skip_bad_rows": [True],
    "skip_rows": [0, 2],
    "stem": [""],
    "stopwords": [(), {"x"}],
    "table": [True],
    "text": [2, (), (1,)],
    "top": [2],
    "totals": [True],
    "units": [True],
    **{name: [0.5] for name in ("max_p", "fdr", "fwer")},
}
"""The EDGE_VALUES that give a result on FRAME, by option."""
DATA_ERROR_EDGE_VALUES = {
    "class_name": [True, 0, -1, 2, "", "x"],
    "dictionary": ["", "x", (), {"x"}],
    "drift": ["", "x", (), [None], (1,), (1, 2, 3), {"x"}],
    "group": [0, -1, 2, "", "x"],
    "ignore": [*UNKNOWN_COLUMNS, 2, (1,)],
    "max_df": [0, 2],
    "min_score": [2, np.inf],
    "pattern": ["", "x"],
    "sample_weight": [0, -1, 2, "", "x"],
    **{name: [0] for name in ("max_p", "fdr", "fwer")},
    **{name: [*UNKNOWN_COLUMNS, 2] for name in ("numeric", "date")},
    **dict.fromkeys(("label", "text", "categorical", "keep"), UNKNOWN_COLUMNS),
}
"""The EDGE_VALUES that raise DataError on FRAME, by option. All others raise UsageError."""


def apply_option(name, value):
    """Return the result on FRAME of a function that has the option `name`, set to `value`."""
    if name in ("keep", "no_label"):
        return filter_features(FRAME, pd.DataFrame({"term": ["good"]}), **{name: value})
    if name == "group":
        return evaluate_features(FRAME, method="ig", top=1, ngrams=1, folds=2, group=value)
    return rank_features(FRAME, **{name: value})


# `drift` is data, which is validated when it is read.
@pytest.mark.parametrize("name", [name for name in SETTINGS_OPTIONS if name != "drift"])
def test_settings_invalid_type_raises_usage_error(name):
    for value in [*INVALID_VALUES, int]:
        with pytest.raises(UsageError, match=f"`{name}`"):
            Settings.from_options(**{name: value})


# `cluster` is excluded, because a string value would open a network connection.
@pytest.mark.parametrize("name", [name for name in SETTINGS_OPTIONS if name != "cluster"])
def test_option_edge_values_give_expected_result_or_error(monkeypatch, tmp_path, name):
    monkeypatch.chdir(tmp_path)
    accepted_values = []
    data_error_values = []
    for value in EDGE_VALUES:
        try:
            result = apply_option(name, value)
        except DataError:
            data_error_values.append(value)
        except UsageError:
            continue
        else:
            assert not result.empty, value
            accepted_values.append(value)
    # Compare reprs, because NaN is unequal to itself and a set is unhashable.
    assert set(map(repr, accepted_values)) == set(map(repr, ACCEPTED_EDGE_VALUES.get(name, [])))
    assert set(map(repr, data_error_values)) == set(map(repr, DATA_ERROR_EDGE_VALUES.get(name, [])))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("keep_case", "no"),
        ("jobs", True),
        ("jobs", 0),
        ("jobs", 1.5),
        ("max_p", "0.05"),
        ("label", True),
        ("ngrams", (1, 2, 3)),
        ("stopwords", ["the", 3]),
    ],
)
def test_settings_coercible_or_out_of_range_value_raises(name, value):
    with pytest.raises(UsageError, match=name):
        Settings.from_options(**{name: value})


def test_settings_numpy_values_equal_builtin_values():
    options = {
        "top": 5,
        "keep_case": True,
        "max_p": 0.5,
        "label": ["a"],
        "ngrams": [1, 2],
        "jobs": 1,
    }
    # Indexing with () converts a 0-dimensional array to a NumPy scalar.
    numpy_options = {name: np.array(value)[()] for name, value in options.items()}
    assert Settings.from_options(**numpy_options) == Settings.from_options(**options)


@pytest.mark.parametrize("name", TermSelector().get_params())
def test_term_selector_invalid_parameter_type_raises(name):
    for value in INVALID_VALUES:
        with pytest.raises(UsageError, match=f"`{name}`"):
            TermSelector(**{name: value}).fit(TEXTS, LABELS)


@pytest.mark.parametrize("name", ["method", "combine"])
def test_score_function_invalid_parameter_type_raises(name):
    with pytest.raises(UsageError, match=f"`{name}`"):
        ScoreFunction(**{name: 3})
