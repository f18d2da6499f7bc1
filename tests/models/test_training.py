"""`train`: its models predict as the equivalent scikit-learn pipelines do."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MultiLabelBinarizer,
    OneHotEncoder,
    StandardScaler,
)
from sklearn.svm import LinearSVC

from featsel_cli.errors import DataError
from helpers.classification import (
    generate_text,
    predict_file,
    train_from_file,
    write_corpus,
    write_table,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def encode_bins(numbers, model, names):
    """Return the indicators of the bins that `model` has for `names`, the columns of `numbers`."""
    encodings = dict(zip(model.ranking.unique_names, model.column_encodings, strict=True))
    indicators = []
    for name, values in zip(names, np.transpose(np.asarray(numbers)), strict=True):
        if bins := encodings[name].bins:
            one_hot = pd.get_dummies(pd.cut(values, [-np.inf, *bins.edges, np.inf], precision=15))
            is_kept = [not (bins.omits_zero_bin and 0 in interval) for interval in one_hot]
            indicators.append(one_hot.loc[:, is_kept] * bins.value)
    return np.hstack(indicators)


def create_bin_encoder(model, names):
    return FunctionTransformer(encode_bins, kw_args={"model": model, "names": names})


def create_svm(class_weight="balanced"):
    return LinearSVC(dual=False, tol=1e-2, class_weight=class_weight)


def create_vectorizer(model):
    """Return an unfitted TF-IDF vectorizer of the terms of `model`."""
    return TfidfVectorizer(vocabulary=model.ranking.unique_names, sublinear_tf=True)


def compute_one_vs_rest_scores(x_train, y_train, x_test):
    """Fit one SVM per column of `y_train`, and return decision values (n_test_rows, n_classes).

    The positive rows of a class weigh as much in total as its negative rows.
    """
    svms = [create_svm({0: 1, 1: 1 / y.mean() - 1}).fit(x_train, y) for y in y_train.T]
    return np.column_stack([svm.decision_function(x_test) for svm in svms])


def list_label_sets(label_indicator, classes):
    """Return the list of `classes` that each row of the boolean `label_indicator` marks."""
    return [np.array(classes)[row].tolist() for row in label_indicator]


def assert_matches_pipeline(predictions, pipeline, x_test):
    """Assert that `predictions` has the classes and margins that `pipeline` gives for `x_test`."""
    assert predictions.frame["predicted"].tolist() == pipeline.predict(x_test).tolist()
    scores = pipeline.decision_function(x_test)
    expected_margins = abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores))[:, -1] / 2
    np.testing.assert_allclose(predictions.frame["margin"], expected_margins, atol=1e-5)


def assert_metrics_match(predictions, y_true, y_pred):
    """Assert that `predictions` has scikit-learn's accuracy and macro-F1 of `y_pred`."""
    assert predictions.counts.accuracy == pytest.approx(accuracy_score(y_true, y_pred))
    assert predictions.counts.macro_f1 == pytest.approx(f1_score(y_true, y_pred, average="macro"))


@pytest.mark.parametrize(
    ("classes", "format_name"), [("ab", "tsv"), ("abcd", "csv"), ("abc", "jsonl")]
)
def test_corpus_model_matches_scikit_learn(classes, format_name):
    train = write_corpus("train.csv", row_count=400, seed=0, classes=classes)
    test = write_corpus("test.csv", row_count=300, seed=1, classes=classes)
    model = train_from_file("train.csv", format_name=format_name, top="25")
    pipeline = make_pipeline(create_vectorizer(model), create_svm())
    pipeline.fit(train["text"], train["label"])
    actual = predict_file("test.csv", model)
    assert_matches_pipeline(actual, pipeline, test["text"])
    assert_metrics_match(actual, test["label"], actual.frame["predicted"])


@pytest.mark.parametrize(
    "options", [{"top": "3"}, {"vocab": "names.txt", "label": ("label",)}], ids=["top", "vocab"]
)
def test_table_model_matches_scikit_learn(write_file, options):
    train = write_table("train.csv", row_count=500, seed=0)
    test = write_table("test.csv", row_count=300, seed=1)
    # The test file has an unseen category, new missing values, another column order and no label.
    test.loc[:9, "color"] = "pink"
    test.loc[5:20, "time"] = np.nan
    test[["time", "age", "color"]].to_csv("test.csv", index=False)
    write_file("names.txt", "age\ncolor\ntime\n")
    model = train_from_file("train.csv", **options)
    encoder = make_column_transformer(
        (create_bin_encoder(model, ["age", "time"]), ["age", "time"]),
        (make_pipeline(StandardScaler(), SimpleImputer(strategy="constant")), ["age", "time"]),
        (MissingIndicator(), ["age"]),
        (OneHotEncoder(handle_unknown="ignore"), ["color"]),
    )
    pipeline = make_pipeline(encoder, create_svm()).fit(train, train["label"])
    assert_matches_pipeline(predict_file("test.csv", model), pipeline, test)


def test_sparse_table_model_matches_scikit_learn_without_centering():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 400)
    features = rng.poisson(0.3 + np.outer(labels, np.arange(9) % 3)) * 1.5
    dump_svmlight_file(features[:300], labels[:300], "train.svm", zero_based=False)
    dump_svmlight_file(features[300:], labels[300:], "test.svm", zero_based=False)
    model = train_from_file("train.svm", top="4")
    selected = features[:, [int(name) - 1 for name in model.ranking.unique_names]]
    encoder = make_union(MaxAbsScaler(), create_bin_encoder(model, model.ranking.unique_names))
    pipeline = make_pipeline(encoder, create_svm())
    pipeline.fit(selected[:300], labels[:300].astype(str))
    assert_matches_pipeline(predict_file("test.svm", model), pipeline, selected[300:])


def test_multilabel_table_model_matches_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 3))
    label_indicator = (features[:, :2] + rng.normal(size=(300, 2)) > 0.5).astype(int)
    frame = pd.DataFrame(features, columns=["u", "v", "w"])
    frame[["a", "b"]] = label_indicator
    frame.to_csv("train.csv", index=False)
    model = train_from_file("train.csv", top="3", label=("a", "b"))
    encoded = make_union(StandardScaler(), create_bin_encoder(model, "uvw")).fit_transform(features)
    scores = compute_one_vs_rest_scores(encoded, label_indicator, encoded)
    actual = predict_file("train.csv", model)
    assert actual.frame["predicted"].tolist() == list_label_sets(scores > 0, ["a", "b"])


@pytest.mark.parametrize("min_label_count", [0, 1])
def test_multilabel_corpus_model_matches_scikit_learn(write_file, min_label_count):
    rng = random.Random(0)
    classes = ["a", "b", "c"]
    label_sets = [sorted(rng.sample(classes, rng.randint(min_label_count, 2))) for _ in range(600)]
    texts = [generate_text(labels, rng) for labels in label_sets]
    lines = [
        json.dumps({"text": text, "labels": labels})
        for text, labels in zip(texts, label_sets, strict=True)
    ]
    write_file("train.jsonl", "\n".join(lines[:400]))
    write_file("test.jsonl", "\n".join(lines[400:]))
    model = train_from_file("train.jsonl", top="20")

    features = create_vectorizer(model).fit(texts[:400]).transform(texts)
    y_true = MultiLabelBinarizer(classes=classes).fit_transform(label_sets)
    scores = compute_one_vs_rest_scores(features[:400], y_true[:400], features[400:])
    y_pred = scores > 0
    if min_label_count:
        # If every training row had a label, the best class is always predicted.
        y_pred |= scores == scores.max(axis=1, keepdims=True)

    predictions = predict_file("test.jsonl", model)
    actual = predictions.frame["predicted"].tolist()
    assert actual == list_label_sets(y_pred, classes)
    assert min(len(labels) for labels in actual) == min_label_count
    assert_metrics_match(predictions, y_true[400:], y_pred)


def test_multilabel_model_always_predicts_label_of_all_training_rows(write_file):
    records = [
        {"text": f"{topic} {topic} news", "labels": ["all", topic]} for topic in ["cat", "dog"] * 10
    ]
    path = write_file("train.jsonl", "\n".join(json.dumps(record) for record in records))
    actual = predict_file(path, train_from_file(path, top="2")).frame
    assert actual["predicted"].tolist() == [record["labels"] for record in records]
    assert np.isfinite(actual["margin"]).all()


@pytest.mark.parametrize("write_input", [write_corpus, write_table], ids=["corpus", "table"])
def test_model_macro_f1_matches_evaluate(featsel, write_input):
    write_input("train.csv", row_count=300, seed=0)
    write_input("test.csv", row_count=300, seed=1)
    rows = featsel("evaluate", "train.csv", "--test", "test.csv", "-m", "ig", "--top", "2").rows
    row = next(row for row in rows if row["method"] == "ig" and "ngrams" not in row["analysis"])
    actual = predict_file("test.csv", train_from_file("train.csv", method="ig", top="2"))
    assert actual.counts.macro_f1 == pytest.approx(float(row["macro_f1"]), abs=1e-4)


def test_train_without_labeled_rows_is_rejected(write_file):
    write_corpus("train.csv", row_count=60, seed=0, classes="ab")
    train_from_file("train.csv", top="9")
    write_file("unlabeled.csv", "id,text\n1,a1 a2 b3\n2,b1 b2 a3\n")
    with pytest.raises(DataError, match=r"no labeled rows.*--label"):
        train_from_file("unlabeled.csv", vocab="model.tsv")


def test_train_with_only_absent_terms_is_rejected(write_file):
    write_corpus("train.csv", row_count=60, seed=0, classes="ab")
    write_file("terms.txt", "absent\nwords\n")
    with pytest.raises(DataError, match=r"terms\.txt.*nothing to learn"):
        train_from_file("train.csv", vocab="terms.txt")
