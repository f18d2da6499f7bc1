"""The metrics of an evaluation, compared with scikit-learn pipelines and with chance."""

import math
import random
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    precision_recall_fscore_support,
    roc_auc_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from sklearn.svm import LinearSVC

from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.models.linear import infer_target_type, predict_label_indicator
from featsel_cli.models.metrics import compute_macro_f1_and_accuracy
from featsel_cli.models.training import fit_linear_model
from helpers.evaluation_data import (
    DOCUMENTS,
    TEST_DOCUMENTS,
    TRAIN_COUNT,
    TRAIN_DOCUMENTS,
    WORD_TOKENIZER,
    write_holdout_files,
)
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus

TRAIN_LABELS, TRAIN_TEXTS = zip(*TRAIN_DOCUMENTS, strict=True)
TEST_LABELS, TEST_TEXTS = zip(*TEST_DOCUMENTS, strict=True)

create_svm = partial(LinearSVC, dual=False, tol=1e-2, class_weight="balanced")


def create_label_svm(has_label):
    """Return the one-vs-rest SVM for one label, whose weight is clipped to [1/5, 5]."""
    positive_weight = (has_label == 0).sum() / has_label.sum()
    return create_svm(class_weight={0: 1, 1: min(max(positive_weight, 1 / 5), 5)})


def create_text_pipeline(classifier, vocabulary=None):
    return make_pipeline(TfidfVectorizer(vocabulary=vocabulary, sublinear_tf=True), classifier)


def compute_reference_metrics(y_true, y_pred):
    """Return scikit-learn's macro-F1 and accuracy."""
    return f1_score(y_true, y_pred, average="macro"), accuracy_score(y_true, y_pred)


def assert_row_metrics(row, y_true, y_pred):
    """Assert that the output `row` has the macro-F1 and accuracy of `y_pred`, to four decimals."""
    actual = (float(row["macro_f1"]), float(row["accuracy"]))
    assert actual == pytest.approx(compute_reference_metrics(y_true, y_pred), abs=1e-4)


def test_holdout_metrics_match_sklearn_pipeline(featsel, write_file):
    files = write_holdout_files(write_file, TRAIN_DOCUMENTS, TEST_DOCUMENTS)
    result = featsel("evaluate", *files, *WORD_TOKENIZER, "-m", "chi2,f", "-k", "5,25%")
    reference = ReferenceCorpus(TRAIN_DOCUMENTS)
    assert [row["top"] for row in result.rows] == ["", "5", "25%", "5", "25%"]
    for row in result.rows:
        scores = reference.compute_scores(row["method"] or "ig")
        term_count = {"": len(scores), "5": 5, "25%": math.ceil(len(scores) / 4)}[row["top"]]
        terms = sorted(scores, key=lambda term: (-round(scores[term], 9), term))[:term_count]
        model = create_text_pipeline(create_svm(), terms).fit(TRAIN_TEXTS, TRAIN_LABELS)
        assert_row_metrics(row, TEST_LABELS, model.predict(TEST_TEXTS))
        assert int(row["features"]) == term_count
        assert 0.01 < float(row["accuracy_sd"]) < 0.07
    result.assert_read(280, 4)
    result.assert_stderr_contains("tested on 140 documents")


def test_multilabel_metrics_match_sklearn_one_vs_rest(featsel, write_file):
    label_lists = [
        [label, "also"] if "w1" in text.split() else [label] for label, text in DOCUMENTS
    ]
    documents = [
        ("|".join(labels), text) for labels, (_, text) in zip(label_lists, DOCUMENTS, strict=True)
    ]
    files = write_holdout_files(write_file, documents[:TRAIN_COUNT], documents[TRAIN_COUNT:])
    result = featsel("evaluate", *files, *WORD_TOKENIZER, "--label-separator", "|", "-k", 10)

    label_indicator = MultiLabelBinarizer().fit_transform(label_lists)
    models = [
        create_text_pipeline(create_label_svm(has_label)).fit(TRAIN_TEXTS, has_label)
        for has_label in label_indicator[:TRAIN_COUNT].T
    ]
    decision_values = np.column_stack([model.decision_function(TEST_TEXTS) for model in models])
    is_top_label = decision_values == decision_values.max(axis=1, keepdims=True)
    y_pred = (decision_values > 0) | is_top_label
    assert_row_metrics(result.rows[0], label_indicator[TRAIN_COUNT:], y_pred)
    result.assert_stderr_contains("several labels")


def test_multilabel_rows_without_labels_match_sklearn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 4))
    y_true = features[:, :3] + rng.normal(0, 0.5, (300, 3)) > 0.8
    label_indicator = sparse.csr_array(y_true, dtype=float)
    target_type = infer_target_type(y_true.sum(axis=1))
    matrix = sparse.csr_array(features)
    model = fit_linear_model(matrix, label_indicator, target_type)
    decision_values = model.decision_function(CsrMatrix.from_scipy(matrix))
    y_pred = predict_label_indicator(decision_values, target_type)

    expected_columns = [
        create_label_svm(has_label).fit(features, has_label.astype(int)).predict(features)
        for has_label in y_true.T
    ]
    np.testing.assert_array_equal(y_pred, np.column_stack(expected_columns))
    assert 50 < np.sum(~y_pred.any(axis=1)) < 250
    [actual] = compute_macro_f1_and_accuracy(
        label_indicator, sparse.csr_array(y_pred, dtype=float), np.ones((1, 300))
    )
    assert actual == pytest.approx(compute_reference_metrics(y_true, y_pred))


def test_class_metrics_and_confusions_match_sklearn(featsel, write_file):
    files = write_holdout_files(write_file, TRAIN_DOCUMENTS, TEST_DOCUMENTS)
    result = featsel("evaluate", *files, *WORD_TOKENIZER, "-m", "ig", "-k", "100%")
    y_pred = create_text_pipeline(create_svm()).fit(TRAIN_TEXTS, TRAIN_LABELS).predict(TEST_TEXTS)

    class_metrics = np.transpose(precision_recall_fscore_support(TEST_LABELS, y_pred))
    for index, (precision, recall, f1, support) in enumerate(class_metrics):
        result.assert_stderr_contains(
            f"c{index}: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f} "
            f"({support:.0f} held"
        )
    error_counts = confusion_matrix(TEST_LABELS, y_pred)
    np.fill_diagonal(error_counts, 0)
    true_index, predicted_index = np.unravel_index(error_counts.argmax(), error_counts.shape)
    result.assert_stderr_contains(
        f"errors: 'c{true_index}' predicted as 'c{predicted_index}' ({error_counts.max()})"
    )
    assert {row["roc_auc"] for row in result.rows} == {""}
    assert "beats chance" not in result.stderr


def test_imbalanced_binary_metrics_match_weighted_svm(featsel, write_file):
    rng = np.random.default_rng(0)
    is_positive = rng.random(1500) < 0.15
    # A column with two values gets no indicators of bins.
    features = 650.5 - 25 * (rng.random((1500, 3)) < 0.3 + 0.3 * is_positive[:, None])
    header = ["a", "b", "c", "label"]
    rows = [[*values, int(label)] for values, label in zip(features, is_positive, strict=True)]
    train_path = write_file("train.csv", format_csv([header, *rows[:1000]]))
    test_path = write_file("test.csv", format_csv([header, *rows[1000:]]))
    result = featsel("evaluate", train_path, "--test", test_path, "--label", "label", "-m", "ig")

    model = make_pipeline(StandardScaler(), create_svm()).fit(features[:1000], is_positive[:1000])
    assert_row_metrics(result.rows[0], is_positive[1000:], model.predict(features[1000:]))
    expected_auc = roc_auc_score(is_positive[1000:], model.decision_function(features[1000:]))
    assert float(result.rows[0]["roc_auc"]) == pytest.approx(expected_auc, abs=1e-4)
    result.assert_stderr_contains("ROC AUC")


def test_random_labels_score_at_chance(featsel, write_file):
    """With this many terms, a selection that had seen the held-out rows would score over 0.7."""
    rng = random.Random(0)
    words = [f"w{index}" for index in range(2000)]
    documents = [(label, " ".join(rng.choices(words, k=60))) for label in "ab" * 150]
    path = write_file("noise.tsv", format_tsv(documents))
    options = ("-m", "chi2", "--strategy", "rank,per-class,round-robin,forward,mrmr", "-k", 100)
    result = featsel("evaluate", path, *WORD_TOKENIZER, *options)
    assert [float(row["accuracy"]) for row in result.rows] == pytest.approx([0.5] * 6, abs=0.1)
    result.assert_stderr_contains("no selection beats chance")
