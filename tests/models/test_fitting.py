"""`fit_linear_model`: each way of arranging the work gives scikit-learn's model."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from featsel_cli.models import training
from featsel_cli.models.column_merging import build_merging_basis
from featsel_cli.models.linear import TargetType

ROW_COUNT = 200
CLASS_COUNT = 5


def generate_problem(column_count):
    """Return unit-length rows with columns of Zipfian frequency, and imbalanced class indices."""
    rng = np.random.default_rng(column_count)
    classes = rng.choice(CLASS_COUNT, ROW_COUNT, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    counts = rng.poisson(3 / np.arange(1, column_count + 1), (ROW_COUNT, column_count))
    counts[np.arange(ROW_COUNT), classes + 10] += 2
    return sparse.csr_array(normalize(counts)), classes


def fit_model(matrix, classes, jobs):
    label_indicator = sparse.csr_array(np.eye(CLASS_COUNT)[classes])
    return training.fit_linear_model(matrix, label_indicator, TargetType.MULTICLASS, jobs)


@pytest.mark.parametrize("column_count", [30, 3000], ids=["tall", "wide"])
@pytest.mark.parametrize("max_joint_nnz", [0, 10**6], ids=["by_class", "joint"])
def test_fit_linear_model_any_shape_matches_scikit_learn(monkeypatch, column_count, max_joint_nnz):
    monkeypatch.setattr(training, "MAX_JOINT_FIT_NNZ", max_joint_nnz)
    matrix, classes = generate_problem(column_count)
    expected = LinearSVC(dual=False, tol=1e-2, class_weight="balanced").fit(matrix, classes)
    actual = fit_model(matrix, classes, jobs=1)
    np.testing.assert_allclose(actual.weights, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(actual.intercepts, expected.intercept_, atol=1e-6)

    threaded = fit_model(matrix, classes, jobs=4)
    np.testing.assert_array_equal(threaded.weights, actual.weights)
    np.testing.assert_array_equal(threaded.intercepts, actual.intercepts)


def test_merging_basis_proportional_columns_share_vector():
    columns = [[1, 2, 0], [0.3, 0.6, 0], [2, 1, 0], [0, 0, 5], [0, 0, 7], [0, 0, 0]]
    matrix = sparse.csr_array(np.transpose(columns))
    basis = build_merging_basis(matrix)
    merged = matrix @ basis
    assert np.count_nonzero(merged.count_nonzero(axis=0)) == 3
    np.testing.assert_allclose((merged @ basis.T).toarray(), matrix.toarray())
