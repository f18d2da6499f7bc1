"""Calibrates the classifier on rows that it was not trained on, at a bounded cost."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, CsrArray, FloatArray, IntArray
from featsel_cli.core.parallel import parallel_map, resolve_thread_count
from featsel_cli.core.progress import track_progress
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.text.sample_counts import SampleTermCounts
from featsel_cli.models.calibration import Calibration, fit_calibration
from featsel_cli.models.linear import TargetType
from featsel_cli.models.term_reselection import TermReselector
from featsel_cli.models.training import fit_linear_model

_FOLD_COUNT = 5
_MAX_CALIBRATION_ROWS = 100_000
"""The size of the sample, and the limit on the rows of all the fitted folds together."""
_MIN_MINORITY_ROWS = 1500
"""No more folds are fitted once they hold out this many rows outside the largest class."""
_MAX_DECISION_VALUES_PER_FOLD = 1 << 20
_LABEL_RANK_RATIO = 1.025
"""Each label is a separate fit, so the folds fit only those at geometrically spaced size ranks."""


def fit_out_of_fold_calibration(
    matrix: CsrArray,
    label_indicator: CsrArray,
    target_type: TargetType,
    is_term: BoolArray,
    count_all_terms: Callable[[IntArray], SampleTermCounts],
    jobs: int | None,
) -> Calibration:
    """Return the calibration of `fit_linear_model` for the same first three arguments.

    `is_term` marks the columns of `matrix` that are terms. `count_all_terms` reads the rows at the
    given indices again, for `TermReselector`. The result does not depend on `jobs`.
    """
    row_count, class_count = label_indicator.shape
    sample_indices = _sample_rows_by_class(label_indicator)
    sample = matrix[sample_indices]
    sample_labels = label_indicator[sample_indices]
    reselector = TermReselector.create_if_needed(
        sample[:, np.flatnonzero(is_term)], sample_labels, partial(count_all_terms, sample_indices)
    )
    label_filter = sparse.diags_array(_choose_fitted_classes(label_indicator, target_type))
    max_test_rows = _MAX_DECISION_VALUES_PER_FOLD // class_count + 1
    fold_count = _choose_fold_count(sample_labels)
    threads_per_fold = math.ceil(resolve_thread_count(jobs) / fold_count)

    def score_fold(fold_index: int) -> tuple[FloatArray, CsrArray]:
        """Return the decision values and labels of a fold's rows that have a nonzero feature."""
        is_test = np.arange(len(sample_indices)) % _FOLD_COUNT == fold_index
        test_indices = np.random.default_rng(0).permutation(np.flatnonzero(is_test))[:max_test_rows]
        train_indices = np.flatnonzero(~is_test)
        features = sample
        if reselector:
            terms = reselector.encode_fold(train_indices)
            features = sparse.hstack([terms, sample[:, np.flatnonzero(~is_term)]], "csr")
        test_indices = test_indices[abs(features[test_indices]).sum(axis=1) > 0]
        y_test = sample_labels[test_indices]
        if not len(test_indices):
            return np.zeros((0, class_count)), y_test
        y_train = sample_labels[train_indices] @ label_filter
        model = fit_linear_model(features[train_indices], y_train, target_type, threads_per_fold)
        return model.decision_function(CsrMatrix.from_scipy(features[test_indices])), y_test

    fold_results = []
    with track_progress("calibration folds", fold_count) as progress:
        for fold_result in parallel_map(score_fold, list(range(fold_count)), jobs):
            fold_results.append(fold_result)
            progress.advance()
    decision_values, y_true = zip(*fold_results, strict=True)
    priors = label_indicator.sum(axis=0) / row_count
    return fit_calibration(np.vstack(decision_values), sparse.vstack(y_true), target_type, priors)


def _sample_rows_by_class(label_indicator: CsrArray) -> IntArray:
    """Return a seeded sample of the row indices, in an order that makes every stride stratified."""
    row_count, class_count = label_indicator.shape
    row_indices = np.random.default_rng(0).permutation(row_count)[:_MAX_CALIBRATION_ROWS]
    strata = label_indicator[row_indices] @ np.arange(1, class_count + 1)
    return row_indices[np.argsort(strata, kind="stable")]


def _choose_fold_count(label_indicator: CsrArray) -> int:
    """Return how many of the `_FOLD_COUNT` folds to fit on the sample with these labels."""
    row_count = label_indicator.shape[0]
    minority_count = max(row_count - int(label_indicator.sum(axis=0).max()), 1)
    needed_count = math.ceil(_FOLD_COUNT * _MIN_MINORITY_ROWS / minority_count)
    return int(min(needed_count, _MAX_CALIBRATION_ROWS // row_count, _FOLD_COUNT))


def _choose_fitted_classes(label_indicator: CsrArray, target_type: TargetType) -> FloatArray:
    """Return 1 for each class that the folds fit and 0 for the others, shape (n_classes,).

    Of many labels, the frequent ones are fitted, and a sample of the rare ones stands for the rest.
    """
    class_count = label_indicator.shape[1]
    if target_type is TargetType.MULTICLASS:
        return np.ones(class_count)
    rank_buckets = np.floor(np.log(np.arange(1, class_count + 1)) / np.log(_LABEL_RANK_RATIO))
    is_fitted = np.empty(class_count)
    size_order = np.argsort(-label_indicator.sum(axis=0), kind="stable")
    is_fitted[size_order] = np.diff(rank_buckets, prepend=-1) > 0
    return is_fitted
