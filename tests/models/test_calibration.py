"""Calibration: probabilities agree with the distribution that generated the labels."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from featsel_cli.models.calibration import fit_calibration
from featsel_cli.models.linear import TargetType
from featsel_cli.workflows.train import save_model, train_classifier
from helpers.classification import create_job, write_corpus


def test_fit_calibration_two_classes_matches_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 1))
    y_true = rng.random(5000) < expit(2 * scores[:, 0] - 3)
    decision_values = np.hstack([-scores, scores])
    indicator = sparse.csr_array(np.column_stack([~y_true, y_true]))
    calibration = fit_calibration(decision_values, indicator, TargetType.MULTICLASS)
    expected = LogisticRegression(C=1e6).fit(scores, y_true).predict_proba(scores)
    actual = calibration.compute_probabilities(decision_values, TargetType.MULTICLASS)
    np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("target_type", [TargetType.MULTICLASS, TargetType.MULTILABEL])
def test_fit_calibration_many_classes_recovers_true_probabilities(target_type):
    rng = np.random.default_rng(0)
    decision_values = rng.normal(size=(8000, 5))
    logits = decision_values * [1, 2, 3, 2, 1] + [0, -1, -2, -3, -4]
    if target_type is TargetType.MULTICLASS:
        expected = softmax(logits, axis=1)
        indicator = rng.multinomial(1, expected)
    else:
        expected = expit(logits)
        indicator = rng.binomial(1, expected)
    # These rows' fold lacked the last class.
    fold_values = decision_values.copy()
    fold_values[:50, -1] = -np.inf
    calibration = fit_calibration(fold_values, sparse.csr_array(indicator), target_type)
    actual = calibration.compute_probabilities(decision_values, target_type)
    assert np.abs(actual - expected).mean() < 0.01


def test_fit_calibration_outlier_does_not_flatten_probabilities():
    scores = np.append(np.tile([-1.0, 1.0], 100), 1e9)
    decision_values = np.column_stack([-scores, scores])
    indicator = sparse.csr_array(decision_values > 0)
    calibration = fit_calibration(decision_values, indicator, TargetType.MULTICLASS)
    actual = calibration.compute_probabilities(decision_values, TargetType.MULTICLASS)
    assert 0.98 < actual[1, 1] < 0.999


@pytest.mark.usefixtures("in_tmp_path")
def test_train_calibrated_model_is_same_for_any_jobs(tmp_path):
    write_corpus("train.csv", row_count=400, seed=0)
    for jobs in (1, 4):
        model = train_classifier(create_job("train.csv", top="20", jobs=jobs), None).model
        save_model(model, f"{jobs}.tsv")
    assert "calibration" in (tmp_path / "1.tsv").read_text()
    assert (tmp_path / "1.tsv").read_bytes() == (tmp_path / "4.tsv").read_bytes()
