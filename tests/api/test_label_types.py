"""The Python functions return labels with the types that they were given."""

import datetime
import enum

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featsel_cli import Model, filter_features, train_model

TABLE_CONSTRUCTORS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


class Color(enum.Enum):
    RED = 1
    BLUE = 2


def make_labeled_data(container, labels):
    """Return a corpus in `container`, in which "good" and "poor" predict the two `labels`."""
    columns = {"label": labels * 20, "text": ["good day", "poor day"] * 20}
    if container == "pairs":
        return zip(*columns.values(), strict=True)
    return TABLE_CONSTRUCTORS[container](columns)


@pytest.mark.parametrize("container", ["pairs", "pandas", "polars", "arrow"])
@pytest.mark.parametrize(
    "labels",
    [["1", "2"], ["true", "false"], [1, 2], [1.0, 2.0], [True, False], [["1"], ["2", "3"]]],
)
def test_predict_python_labels_keep_their_type_after_saving(tmp_path, container, labels):
    model = train_model(make_labeled_data(container, labels), top=2)
    model.save(tmp_path / "model.tsv")
    for predictor in (model, Model.load(tmp_path / "model.tsv")):
        actual = predictor.predict(["good", "poor"])["predicted"].tolist()
        # Unlike equality, repr distinguishes 1, 1.0 and True.
        assert repr(actual) == repr(labels)


@pytest.mark.parametrize("container", ["pairs", "pandas"])
@pytest.mark.parametrize(
    "labels", [list(Color), ["other", 1], [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]]
)
def test_predict_object_labels_keep_their_type(container, labels):
    model = train_model(make_labeled_data(container, labels), top=2)
    assert model.predict(["good", "poor"])["predicted"].tolist() == labels


@pytest.mark.parametrize("container", ["pairs", "pandas", "polars", "arrow"])
@pytest.mark.parametrize("labels", [["1", "2"], [1, 2], [True, False]])
def test_filter_features_python_labels_keep_their_type(container, labels):
    filtered = filter_features(make_labeled_data(container, labels), top=2)
    assert repr(filtered["label"].tolist()) == repr(labels * 20)
