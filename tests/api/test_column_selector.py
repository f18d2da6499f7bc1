"""`ColumnSelector`, the scikit-learn transformer for tables."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from featsel_cli import (
    ColumnSelector,
    DataError,
    TermSelector,
    UsageError,
    filter_features,
    rank_features,
)
from helpers.table_data import CATEGORICAL_COLUMNS, LABELS, NUMERIC_COLUMNS

X = pd.DataFrame(CATEGORICAL_COLUMNS | NUMERIC_COLUMNS, index=range(1000, 700, -1))
X = X.assign(
    color=X["color"].astype("category"),
    visits=X["visits"].astype("Int64").mask(X["noise"] > 2),
    label=X["noise"] > 0,
    opened=pd.to_datetime(X["noise"] * 100, unit="D").dt.floor("D"),
)
Y = pd.Series(LABELS, name="risk")
TABLE = X.assign(risk=LABELS)


@estimator_checks.parametrize_with_checks([ColumnSelector(top=2)])
def test_column_selector_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
@pytest.mark.parametrize("weight", [None, "woe"])
def test_column_selector_passes_dataframe_checks(check, weight):
    check("ColumnSelector", ColumnSelector(top=2, weight=weight))


@pytest.mark.parametrize("options", [{"method": "chi2"}, {"strategy": "forward", "max_corr": 0.9}])
def test_column_selector_keeps_ranked_columns_in_input_order(options):
    expected = rank_features(TABLE, label="risk", top=3, **options)
    selector = ColumnSelector(top=3, **options).fit(X, Y)
    pd.testing.assert_frame_equal(
        selector.ranking_.drop(columns="training"), expected.drop(columns="training")
    )
    assert list(selector.get_support()) == list(X.columns.isin(expected["column"]))
    assert list(selector.get_feature_names_out()) == list(X.columns[selector.get_support()])


def test_column_selector_returns_array_unless_set_output_requests_frame():
    selector = ColumnSelector().fit(X, Y)
    assert selector.transform(X).shape == X.shape
    assert isinstance(selector.transform(X), np.ndarray)
    pd.testing.assert_frame_equal(selector.set_output(transform="pandas").transform(X), X)


def test_column_selector_accepts_polars_and_indicator_labels():
    indicators = pd.get_dummies(Y)
    expected = ColumnSelector(top=2).fit(X, Y).get_support()
    assert list(ColumnSelector(top=2).fit(pl.from_pandas(X), indicators).get_support()) == list(
        expected
    )


def test_column_selector_woe_matches_filter_after_pickle_and_save(tmp_path):
    selector = ColumnSelector(top=3, weight="woe", positive="top").fit(X, Y)
    names = list(selector.get_feature_names_out())
    expected = filter_features(TABLE, label="risk", top=3, weight="woe", positive="top")[names]
    restored = pickle.loads(pickle.dumps(selector))
    assert np.array_equal(restored.transform(X), expected)
    assert np.array_equal(restored.transform(X[:1]), expected[:1])
    selector.save(tmp_path / "vocab.tsv")
    loaded = clone(ColumnSelector(vocab=tmp_path / "vocab.tsv", weight="woe", positive="top"))
    pd.testing.assert_frame_equal(loaded.set_output(transform="pandas").fit_transform(X), expected)


def test_column_selector_finds_columns_whose_names_differ_only_in_spacing():
    frame = X[["noise", "income"]].set_axis(["a", "a "], axis=1)
    assert list(ColumnSelector(top=1).fit(frame, Y).get_support()) == [False, True]


def test_column_selector_is_tuned_by_grid_search():
    pipeline = make_pipeline(ColumnSelector(weight="woe"), LogisticRegression())
    search = GridSearchCV(pipeline, {"columnselector__top": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(X, Y).best_score_ > 0.7
    assert "income" in search.best_estimator_[0].get_feature_names_out()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"weight": "tfidf"}, "woe"),
        ({"positive": "top"}, "applies only with"),
        ({"top": 0}, "top"),
        ({"vocab": "vocab.tsv", "top": 2}, "do not apply with"),
    ],
)
def test_column_selector_rejects_invalid_parameters(parameters, message):
    with pytest.raises(UsageError, match=message):
        ColumnSelector(**parameters).fit(X, Y)


def test_column_selector_rejects_mismatched_labels_and_vocab(tmp_path):
    with pytest.raises(DataError, match="299 labels"):
        ColumnSelector().fit(X, Y[1:])
    (tmp_path / "columns.terms").write_text("income\nheight\n")
    with pytest.raises(DataError, match="lacks the columns 'height'"):
        ColumnSelector(vocab=tmp_path / "columns.terms").fit(X)


def test_term_selector_rejects_woe():
    with pytest.raises(UsageError, match="tfidf"):
        TermSelector(weight="woe").fit(["x y", "y z"], ["a", "b"])
