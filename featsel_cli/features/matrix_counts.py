"""Counts the columns of a numeric matrix, each as a term or as a table's numeric column."""

from collections.abc import Iterator

import numpy as np

from featsel_cli.core.arrays import (
    BoolArray,
    CscArray,
    CsrArray,
    IntArray,
    iter_slices,
    offsets_to_row_indices,
)
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import FeatureCounts
from featsel_cli.features.tabular.column_counts import ColumnCounts, ColumnSummary, NumericEntries
from featsel_cli.features.tabular.label_sets import LabelSetCounter, factorize_label_sets
from featsel_cli.features.tabular.moments import MomentAccumulator, compute_batch_moments
from featsel_cli.features.tabular.numeric_columns import bin_numeric_columns
from featsel_cli.features.text.in_memory import count_terms_in_matrix
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.text.analyzer import TextAnalyzer

_MIN_NUMERIC_DENSITY = 0.5
"""Term counts are mostly zeros."""
_MIN_NUMERIC_PRESENCE = 0.9
"""Measurements in a dense array may have a few zeros, as after min-max scaling."""
_BINNING_CHUNK_SIZE = 1 << 16
"""The number of matrix cells that are binned at once."""


def count_matrix_columns(
    matrix: CsrArray,
    label_indicator: CsrArray,
    class_counts: ClassCounts,
    method: ScoringMethod,
    is_sparse_input: bool,
) -> Iterator[tuple[FeatureCounts, IntArray]]:
    """Yield the statistics by class of the numeric columns of `matrix`, then of its term columns.

    Each item is the counts that `method` needs, and each feature's column index. `matrix` has shape
    (n_rows, n_columns) and stores no zeros. A term that never occurs is omitted.
    """
    is_numeric = _find_numeric_columns(matrix, is_sparse_input, method, class_counts.is_multilabel)
    numeric_indices = np.flatnonzero(is_numeric)
    term_indices = np.flatnonzero(~is_numeric)
    if len(numeric_indices):
        count_columns = _compute_column_moments if method.needs_numeric_values else _bin_columns
        numbers = matrix[:, numeric_indices].tocsc()
        yield count_columns(numbers, label_indicator, class_counts), numeric_indices
        matrix = matrix[:, term_indices]
    if len(term_indices):
        analyzer = TextAnalyzer(AnalyzerOptions())
        term_counts, term_ids = count_terms_in_matrix(
            matrix, label_indicator, class_counts, method.needs_moments, analyzer
        )
        yield term_counts, term_indices[term_ids]


def _find_numeric_columns(
    matrix: CsrArray, is_sparse_input: bool, method: ScoringMethod, is_multilabel: bool
) -> BoolArray:
    """Return a mask of the columns to score as a table's numbers rather than as terms."""
    row_count, column_count = matrix.shape
    presence = np.bincount(matrix.indices, minlength=column_count) / row_count
    if method.needs_numeric_values and not is_multilabel:
        # F is the same either way, but only a term's p-value is valid for a rare feature.
        has_terms = is_sparse_input and matrix.data.min(initial=0) >= 0
        return np.asarray(presence >= (_MIN_NUMERIC_DENSITY if has_terms else 0))
    if method.needs_moments or method.class_mode == "ignored":
        return np.zeros(column_count, bool)
    if is_sparse_input:
        return np.asarray(presence == 1)
    is_mostly_nonzero = matrix.nnz > _MIN_NUMERIC_DENSITY * row_count * column_count
    is_numeric_array = is_mostly_nonzero and np.any(matrix.data % 1)
    return np.asarray((presence >= _MIN_NUMERIC_PRESENCE) | is_numeric_array)


def _bin_columns(
    matrix: CscArray, label_indicator: CsrArray, class_counts: ClassCounts
) -> ColumnCounts:
    """Discretize each column of `matrix` by default rules; return row counts by bin and class."""
    row_count, column_count = matrix.shape
    labels = LabelIndices(label_indicator.indices, label_indicator.indptr)
    label_sets, set_indices = factorize_label_sets(labels)
    set_counter = LabelSetCounter()
    set_ids = set_counter.add_label_sets(label_sets, set_indices)
    class_permutation = np.arange(len(class_counts.class_names))
    set_sizes, set_permutation, set_indicator = set_counter.finalize(class_permutation)
    row_sets = set_permutation[set_ids[set_indices]]
    columns = _create_column_summaries(column_count)
    for chunk in iter_slices(column_count, _BINNING_CHUNK_SIZE // row_count):
        submatrix = matrix[:, chunk]
        entries = NumericEntries(
            columns=columns[chunk],
            column_indices=offsets_to_row_indices(submatrix.indptr),
            values=submatrix.data,
            class_indices=row_sets[submatrix.indices],
        )
        bin_numeric_columns(entries, set_sizes, None, is_multilabel=set_indicator is not None)
    return ColumnCounts(
        class_counts, columns, identifier_names=[], label_set_indicator=set_indicator
    )


def _compute_column_moments(
    matrix: CscArray, label_indicator: CsrArray, class_counts: ClassCounts
) -> ColumnCounts:
    """Return the moments of the columns of `matrix` by class. Each row must have one class."""
    column_count = matrix.shape[1]
    class_sizes = class_counts.class_sizes
    row_classes = label_indicator.indices.astype(np.int64)
    accumulator = MomentAccumulator()
    accumulator.merge_partial(compute_batch_moments(matrix.T.tocsr(), row_classes))
    moments = accumulator.finalize(column_count, class_sizes, np.arange(len(class_sizes)))
    columns = _create_column_summaries(column_count)
    for index, column in enumerate(columns):
        column.moments = moments[:, index]
    return ColumnCounts(class_counts, columns, identifier_names=[])


def _create_column_summaries(column_count: int) -> list[ColumnSummary]:
    """Return empty summaries of numeric columns that are named by their indices."""
    return [ColumnSummary(str(index), "numeric", index) for index in range(column_count)]
