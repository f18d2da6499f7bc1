"""Fits the classifier that `evaluate` measures and `train` saves.

It is a linear SVM for each class, with larger sample weights for the small classes. LIBLINEAR's
primal solver fits it. The dual one is slower unless features far outnumber rows, and it cannot run
on threads, since every fit reseeds its one random generator.
"""

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray
from featsel_cli.core.parallel import parallel_map, resolve_thread_count
from featsel_cli.core.progress import track_progress
from featsel_cli.errors import require_extra
from featsel_cli.models.column_merging import build_merging_basis
from featsel_cli.models.linear import LinearModel, TargetType

with require_extra("learn"):
    from sklearn.svm import LinearSVC

MAX_LABEL_WEIGHT = 5
"""The largest ratio between the weights of the rows with and without a label. Fully balancing a
label that is on one row in a thousand takes four times as long, and predicts it too often."""
MAX_JOINT_FIT_NNZ = 1_000_000
"""Up to this many stored values, one call fits all exclusive classes, to save its setup cost."""
MAX_CONCURRENT_NNZ = 64_000_000
"""Each call copies the matrix, at 16 bytes a value. This limits the copies, but allows two."""
_MIN_CONCURRENT_FITS = 2
_SOLVER_TOLERANCE = 1e-2


def fit_linear_model(
    matrix: CsrArray, label_indicator: CsrArray, target_type: TargetType, jobs: int | None = 1
) -> LinearModel:
    """Fit a class-weighted one-vs-rest linear SVM, and return it as a `LinearModel`.

    `matrix` has shape (n_rows, n_features), and `label_indicator` (n_rows, n_classes). A class that
    no row or every row has gets zero weights and an infinite intercept. The result does not depend
    on the thread limit `jobs`.
    """
    row_count, feature_count = matrix.shape
    if feature_count <= row_count:
        return _fit_classes(matrix, label_indicator, target_type, jobs)
    basis = build_merging_basis(matrix)
    merged = (matrix @ basis).sorted_indices()
    weights, intercepts = _fit_classes(merged, label_indicator, target_type, jobs)
    return LinearModel((basis @ weights.T).T, intercepts)


def _fit_classes(
    matrix: CsrArray, label_indicator: CsrArray, target_type: TargetType, jobs: int | None
) -> LinearModel:
    """Return the model that `fit_linear_model` describes, fitted to `matrix` as it is."""
    row_count, class_count = label_indicator.shape
    class_sizes = np.bincount(label_indicator.indices, minlength=class_count)
    weights = np.zeros((class_count, matrix.shape[1]), order="F")
    intercepts = np.where(class_sizes == row_count, np.inf, -np.inf)
    classes = np.flatnonzero((class_sizes > 0) & (class_sizes < row_count))
    if not len(classes):
        return LinearModel(weights, intercepts)

    is_multiclass = target_type is TargetType.MULTICLASS
    if is_multiclass and (len(classes) == 2 or matrix.nnz <= MAX_JOINT_FIT_NNZ):
        weights[classes], intercepts[classes] = _fit_jointly(matrix, label_indicator.indices)
        return LinearModel(weights, intercepts)

    rows_by_class = label_indicator.T.tocsr()

    def fit_class(class_index: int) -> LinearSVC:
        """Return the SVM that separates the class at `class_index` from the other rows."""
        y_train = np.zeros(row_count, np.int8)
        y_train[rows_by_class[[class_index]].indices] = 1
        inverse_prior = row_count / class_sizes[class_index]
        if is_multiclass:
            weight = inverse_prior / len(classes)
        else:
            weight = np.clip(inverse_prior - 1, 1 / MAX_LABEL_WEIGHT, MAX_LABEL_WEIGHT)
        return _fit_svm(matrix, y_train, class_weight={0: 1, 1: weight})

    max_fit_count = max(MAX_CONCURRENT_NNZ // (matrix.nnz + row_count), _MIN_CONCURRENT_FITS)
    svms = parallel_map(fit_class, classes.tolist(), min(resolve_thread_count(jobs), max_fit_count))
    with track_progress("classes", len(classes)) as progress:
        for class_index, svm in zip(classes, svms, strict=True):
            weights[class_index] = svm.coef_[0]
            intercepts[class_index] = svm.intercept_[0]
            progress.advance()
    return LinearModel(weights, intercepts)


def _fit_jointly(matrix: CsrArray, y_train: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the weights and intercepts of the classes that occur in `y_train`, from one call."""
    # LIBLINEAR visits the rows by class, and is twice as fast if they are stored in that order.
    # Runs of equal length also make the end of a row predictable.
    order = np.lexsort((np.diff(matrix.indptr), y_train))
    svm = _fit_svm(matrix[order], y_train[order], class_weight="balanced")
    # For two classes, scikit-learn returns only the weights of the second.
    signs = np.array([-1, 1] if len(svm.classes_) == 2 else [1])
    return signs[:, np.newaxis] * svm.coef_, signs * svm.intercept_


def _fit_svm(
    matrix: CsrArray, y_train: IntArray, class_weight: str | dict[int, float]
) -> LinearSVC:
    """Return a `LinearSVC` fitted to `matrix` and the classes `y_train` by the primal solver."""
    # LIBLINEAR accepts only 32-bit indices.
    indices = matrix.indices.astype(np.int32, copy=False)
    indptr = matrix.indptr.astype(np.int32, copy=False)
    svm = LinearSVC(dual=False, tol=_SOLVER_TOLERANCE, class_weight=class_weight)
    return svm.fit(sparse.csr_array((matrix.data, indices, indptr), matrix.shape), y_train)
