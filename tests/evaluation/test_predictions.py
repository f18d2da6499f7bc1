"""The out-of-fold predictions of `evaluate --predictions`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featsel_cli import DataError, UsageError, evaluate_features
from featsel_cli.evaluation import input_rows, sampling
from featsel_cli.evaluation.label_probabilities import compute_label_probabilities
from featsel_cli.models.linear import TargetType
from helpers.evaluation_data import (
    DOCUMENTS,
    TEST_DOCUMENTS,
    TRAIN_DOCUMENTS,
    generate_noise_documents,
)
from helpers.serialization import format_csv, format_tsv

OPTIONS = {"method": "ig", "top": 20, "ngrams": 1}
COLUMNS = ["label", "predicted", "label_probability", "duplicate_of"]


@pytest.fixture
def predict(tmp_path):
    """Return a function that evaluates data, and returns the results and the predictions."""

    def evaluate_and_read(data, **options):
        path = tmp_path / "predictions.parquet"
        results = evaluate_features(data, predictions=path, **options)
        return results, pd.read_parquet(path)

    return evaluate_and_read


def test_predictions_are_those_behind_the_recommended_metrics(predict):
    options = {"method": "ig", "top": [5, 20], "folds": 3, "seed": 1}
    results, predictions = predict(DOCUMENTS, **options)
    assert results.equals(evaluate_features(DOCUMENTS, **options))
    assert list(predictions) == COLUMNS
    assert predictions["label"].tolist() == [label for label, _ in DOCUMENTS]
    is_correct = predictions["label"] == predictions["predicted"]
    expected = {metrics["name"]: metrics["recall"] for metrics in results.attrs["classes"]}
    assert is_correct.groupby(predictions["label"]).mean().to_dict() == pytest.approx(expected)


def test_predictions_of_noise_are_at_chance(predict):
    _, predictions = predict(generate_noise_documents(400, seed=0), **OPTIONS | {"top": 500})
    assert (predictions["label"] == predictions["predicted"]).mean() < 0.6
    assert predictions["label_probability"].mean() == pytest.approx(0.5, abs=0.05)


def test_predictions_of_sampled_table_rank_flipped_labels_lowest(predict, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLE_ROWS", 200)
    rng = np.random.default_rng(0)
    labels = np.arange(1000) % 2
    table = pd.DataFrame({name: rng.normal(labels * 3).round(4) for name in "abcd"})
    flipped = [3, 500, 998]
    labels[flipped] ^= 1
    results, predictions = predict(table.assign(label=labels), method="ig", top=4, keep="a")
    assert "random sample" in results.attrs["summary"]
    assert predictions["a"].equals(table["a"])
    assert sorted(predictions["label_probability"].nsmallest(3).index) == flipped


def test_label_probability_is_lower_for_unrelated_class_than_for_confused_one():
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 3
    # A tenth of the rows of class 0 are predicted as class 1, but only row 2 of class 2 is.
    predicted = np.where((labels == 0) & (np.arange(900) % 10 == 0), 1, labels)
    predicted[2] = 1
    decision_values = 2 * np.eye(3)[predicted] - 1 + rng.normal(0, 0.1, (900, 3))
    y_true = sparse.csr_array(np.eye(3)[labels])
    actual = compute_label_probabilities(decision_values, y_true, TargetType.MULTICLASS, seed=0)
    assert actual.argmin() == 2
    assert actual[(labels == 0) & (predicted == 1)].mean() == pytest.approx(30 / 331, abs=0.04)


def test_predictions_hold_out_whole_groups(predict):
    rows = [("ab"[index % 40 // 20], f"author{index % 40} u{index}") for index in range(200)]
    frame = pd.DataFrame(rows, columns=["label", "text"]).assign(author=np.arange(200) % 40)
    options = OPTIONS | {"top": 40, "text": "text"}
    _, ungrouped = predict(frame, **options)
    _, grouped = predict(frame, group="author", **options)
    assert (ungrouped["label"] == ungrouped["predicted"]).mean() > 0.95
    assert (grouped["label"] == grouped["predicted"]).mean() < 0.6


def test_predictions_with_test_data_cover_the_input(predict):
    frame = pd.DataFrame(TRAIN_DOCUMENTS, columns=["label", "text"]).reset_index(names="id")
    _, expected = predict(frame, keep="id", **OPTIONS)
    _, actual = predict(frame, keep="id", test=TEST_DOCUMENTS, **OPTIONS)
    assert actual.equals(expected)


def test_predictions_of_multilabel_data_are_lists(predict):
    documents = [
        (["a", "b"] if index % 3 else ["a"], f"u{index} {'beta' if index % 3 else 'alpha'}")
        for index in range(30)
    ]
    documents[4] = (["a"], documents[4][1])
    _, predictions = predict(documents, **OPTIONS | {"top": 2})
    assert predictions["label"].map(list).tolist() == [labels for labels, _ in documents]
    assert predictions["label_probability"].idxmin() == 4
    assert list(predictions["predicted"][4]) == ["a", "b"]


def test_predictions_from_stdin_have_a_row_for_each_record(featsel):
    rows = [(index, label, text) for index, (label, text) in enumerate(DOCUMENTS)]
    duplicate_text = DOCUMENTS[0][1]
    rows[:0] = [("unlabeled", "", duplicate_text), ("", "", ""), ("rare", "rare", "some text")]
    result = featsel(
        *("evaluate", "-m", "ig", "--top", 20, "--ngrams", 1, "--keep", "id"),
        *("--predictions", "-", "-o", "results.tsv"),
        stdin=format_csv([("id", "label", "text"), *rows]),
    )
    unlabeled, empty, rare, duplicate, *_ = result.rows
    assert [row["id"] for row in result.rows] == [str(row[0]) for row in rows]
    for row in unlabeled, empty:
        assert (row["label"], row["label_probability"], row["duplicate_of"]) == ("", "", "")
        assert row["predicted"]
    assert float(rare["label_probability"]) == 0
    assert duplicate["duplicate_of"] == "1"


def test_predictions_escape_formulas_in_csv_only(tmp_path):
    frame = pd.DataFrame(DOCUMENTS, columns=["label", "text"]).assign(note="=1+1")
    frame["label"] = "=" + frame["label"]
    for name in "p.csv", "p.jsonl":
        evaluate_features(frame, predictions=tmp_path / name, keep="note", **OPTIONS)
    cells = (tmp_path / "p.csv").read_text().splitlines()[1].split(",")
    assert [cell[:2] for cell in cells[:3]] == ["'="] * 3
    record = json.loads((tmp_path / "p.jsonl").read_text().splitlines()[0])
    assert (record["note"], record["duplicate_of"]) == ("=1+1", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--predictions", "a.tsv"], "another path to --predictions"),
        (["--predictions", "b.tsv", "--test", "b.tsv"], "also an input"),
        (["--predictions", "b.tsv", "--vocab", "b.tsv"], "also an input"),
        (["--predictions", "./p.tsv", "-o", "p.tsv"], "both be written to ./p.tsv"),
        (["--predictions", "-"], "both be written to stdout"),
    ],
)
def test_predictions_path_in_other_use_is_an_error(featsel, write_file, arguments, message):
    for name in "a.tsv", "b.tsv":
        write_file(name, format_tsv(DOCUMENTS))
    featsel("evaluate", "a.tsv", *arguments).assert_error(message, exit_status=2)


def test_predictions_in_unsupported_format_are_an_error(tmp_path):
    with pytest.raises(UsageError, match="extension of one of tsv, csv, jsonl, parquet"):
        evaluate_features(DOCUMENTS, predictions=tmp_path / "p.xlsx")


def test_keep_without_predictions_is_an_error():
    with pytest.raises(UsageError, match="`keep` applies only"):
        evaluate_features(DOCUMENTS, keep="text")


def test_keep_of_output_column_name_is_an_error(predict):
    with pytest.raises(UsageError, match="two columns named 'label'"):
        predict(pd.DataFrame(DOCUMENTS, columns=["label", "text"]), keep="label")


@pytest.mark.parametrize(
    "name", ["MAX_PREDICTED_ROWS", "MAX_PREDICTED_BYTES", "MAX_DECISION_VALUES"]
)
def test_input_over_limit_is_refused(predict, monkeypatch, tmp_path, name):
    monkeypatch.setattr(input_rows, name, 100)
    with pytest.raises(DataError, match="limited to 100 "):
        predict(DOCUMENTS)
    assert not list(tmp_path.iterdir())
