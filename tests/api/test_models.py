"""`train_model` and `Model` give the results of `featsel train` and `featsel predict`."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featsel_cli import DataError, Model, UsageError, rank_features, train_model
from helpers.api_data import DOCUMENTS, FRAME, TEXTS, assert_call_raises, parse_output_frame


@pytest.fixture(scope="module")
def text_model():
    return train_model(iter(DOCUMENTS), top=9)


@pytest.fixture(scope="module")
def loans(sample_directory):
    return pd.read_csv(sample_directory / "loans.csv")


@pytest.fixture(scope="module")
def tabular_model(loans):
    return train_model(loans, label="repaid", top=1)


def test_predict_matches_command_for_every_model_source_and_data_type(
    featsel, corpus_path, tmp_path, text_model
):
    assert featsel("train", corpus_path, "-k", 9, "-o", "command.tsv").exit_status == 0
    text_model.save(tmp_path / "python.csv")
    expected = parse_output_frame(featsel("predict", corpus_path, "--model", "python.csv"))
    for model in (
        text_model,
        pickle.loads(pickle.dumps(text_model)),
        train_model(FRAME, rank_features(FRAME, top=9)),
        Model.load(tmp_path / "command.tsv"),
    ):
        for data in (
            corpus_path,
            [corpus_path],
            FRAME,
            FRAME[["text"]],
            pl.DataFrame(FRAME),
            DOCUMENTS,
            TEXTS,
            iter(TEXTS),
            FRAME["text"],
            pl.Series(TEXTS),
            pa.chunked_array([TEXTS]),
        ):
            pd.testing.assert_frame_equal(model.predict(data), expected, atol=1e-5)


def test_predict_reports_accuracy_only_for_labeled_data(text_model):
    predictions = text_model.predict(FRAME)
    expected = (predictions["predicted"] == FRAME["label"]).mean()
    assert expected > 0.5
    assert predictions.attrs["accuracy"] == expected
    assert "accuracy" not in text_model.predict(TEXTS).attrs


def test_model_weights_and_repr_report_dimensions(text_model):
    assert text_model.weights.shape == (9, 3 + len(text_model.classes))
    assert repr(text_model) == "<Model: 4 classes, 9 features>"


@pytest.mark.parametrize(
    "labels",
    [(0, 1), (False, True), (-1, 0.5), ("01", "1"), ("Yes", "yes"), ([1], [2, 3])],
    ids=repr,
)
def test_predict_after_save_returns_original_label_values(tmp_path, labels):
    pairs = list(zip(labels, ["good film", "bad film"], strict=True)) * 5
    new_texts = pd.Series(["good", "bad"], index=["x", "y"])
    expected = dict(zip(new_texts.index, labels, strict=True))
    for data in pairs, pd.DataFrame(pairs, columns=["label", "text"]):
        train_model(data, top=2).save(tmp_path / "model.tsv")
        predictions = Model.load(tmp_path / "model.tsv").predict(new_texts)
        assert predictions["predicted"].to_dict() == expected


def test_predict_keep_and_why_add_columns(tabular_model, loans):
    actual = tabular_model.predict(loans.drop(columns="repaid"), keep="months", why=True)
    assert actual.columns.tolist() == ["months", "predicted", "margin", "why"]
    assert actual["months"].equals(loans["months"])
    assert (actual["predicted"] == loans["repaid"]).mean() > 0.7


def test_predict_texts_with_tabular_model_names_missing_column(tabular_model):
    with pytest.raises(DataError, match="amount"):
        tabular_model.predict(["a text"])


def test_predict_selection_option_raises(tabular_model, loans):
    with pytest.raises(UsageError, match=r"`top`.*Model\.predict"):
        tabular_model.predict(loans, top=3)


@pytest.mark.parametrize(
    ("data", "options", "error_type", "fragments"),
    [
        pytest.param(FRAME, {"why": "yes"}, UsageError, ["`why`", "'yes'"], id="why_type"),
        pytest.param(["a", None], {}, DataError, ["str", "None"], id="none_text"),
        pytest.param([], {}, DataError, ["empty"], id="empty_list"),
    ],
)
def test_predict_invalid_argument_raises(text_model, data, options, error_type, fragments):
    assert_call_raises(lambda: text_model.predict(data, **options), error_type, fragments)


def test_train_model_without_selection_raises():
    assert_call_raises(lambda: train_model(FRAME), UsageError, ["`vocab=FILE`", "`top`"])


def test_model_load_missing_file_raises():
    with pytest.raises(DataError, match=r"missing\.tsv"):
        Model.load("missing.tsv")
