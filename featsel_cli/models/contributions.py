"""Finds the features that contribute most to a prediction, for --why."""

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, lengths_to_offsets, offsets_to_row_indices
from featsel_cli.core.schema import ColumnSpec
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.tabular.column_encoding import (
    CategoricalEncoding,
    ColumnEncoding,
    NumericEncoding,
)
from featsel_cli.models.model import TrainedModel
from featsel_cli.readers.labels import LabelIndices

MAX_CONTRIBUTING_FEATURES = 3
"""The number of features that the `why` column lists."""


class ContributionFinder:
    """Ranks the features of each row by weight times value. Threads may share one.

    A number and its bin are one feature, since their contributions often cancel. The part of a
    column's weights that every row gets acts as an intercept, and is no contribution.
    """

    def __init__(self, model: TrainedModel) -> None:
        """Center the weights of the columns of `model`, and assign each bin to its number."""
        self._weights = model.linear_model.weights
        self._feature_indices = np.arange(self._weights.shape[1])
        """For each matrix column, the one under whose name it is listed."""
        if not model.column_encodings:
            return
        self._weights = self._weights.copy()
        output_counts = np.ones(len(model.ranking.is_term), np.int64)
        is_column = ~np.array(model.ranking.is_term, bool)
        output_counts[is_column] = [encoding.output_count for encoding in model.column_encodings]
        stops = np.cumsum(output_counts)[is_column].tolist()
        columns = zip(model.schema.feature_columns, model.column_encodings, stops, strict=True)
        for column, encoding, stop in columns:
            start = stop - encoding.output_count
            _center_weights(self._weights[:, start:stop], column, encoding)
            if isinstance(encoding, NumericEncoding):
                self._feature_indices[stop - len(encoding.bin_names) : stop] = start

    def find_top_features(
        self, matrix: CsrMatrix, y_pred: LabelIndices
    ) -> tuple[IntArray, IntArray]:
        """Return the features that add most to each row's predicted classes, and the row offsets.

        A row lists up to `MAX_CONTRIBUTING_FEATURES` positive contributions, the largest first.
        """
        # One row of contributions for each (row, predicted class) pair.
        pair_count = len(y_pred.class_indices)
        by_pair = matrix.to_scipy(self._weights.shape[1])[offsets_to_row_indices(y_pred.offsets)]
        entry_classes = y_pred.class_indices[offsets_to_row_indices(by_pair.indptr)]
        by_pair.data = by_pair.data * self._weights[entry_classes, by_pair.indices]
        by_pair.indices[:] = self._feature_indices[by_pair.indices]
        # The product sums the entries of one feature in all of a row's pairs.
        pairs_by_row = CsrMatrix(np.ones(pair_count), np.arange(pair_count), y_pred.offsets)
        contributions = CsrMatrix.from_scipy(pairs_by_row.to_scipy(pair_count) @ by_pair)
        entry_rows = offsets_to_row_indices(contributions.indptr)
        order = np.lexsort([-contributions.data, entry_rows])
        ranks = np.arange(len(order)) - contributions.indptr[entry_rows]
        top_entries = order[(ranks < MAX_CONTRIBUTING_FEATURES) & (contributions.data[order] > 0)]
        row_lengths = np.bincount(entry_rows[top_entries], minlength=len(matrix.indptr) - 1)
        return contributions.indices[top_entries], lengths_to_offsets(row_lengths)


def _center_weights(weights: FloatArray, column: ColumnSpec, encoding: ColumnEncoding) -> None:
    """Subtract, in place, what an average value of `column` gets from its bins or its only pool.

    `weights` has shape (n_classes, encoding.output_count).
    """
    if isinstance(encoding, CategoricalEncoding):
        if encoding.is_pooled and not encoding.categories:
            weights -= weights[:, [0]]
    elif encoding.bins and column.value_counts and not encoding.bins.omits_zero_bin:
        bin_weights = weights[:, -len(encoding.bin_names) :]
        mean_weights = np.average(bin_weights, axis=1, weights=column.value_counts.row_counts[:-1])
        bin_weights -= mean_weights[:, np.newaxis]
        if encoding.has_missing_indicator:
            weights[:, 1] -= encoding.bins.value * mean_weights
