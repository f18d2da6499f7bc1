"""Reads a table's rows again, for the selection steps that need more than counts."""

from collections.abc import Iterable, Sequence

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.label_indicator import create_label_binarizer
from featsel_cli.features.protocols import BatchMapper, FeatureLabelMatrices
from featsel_cli.features.tabular.categories import encode_category_cells
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.encoder import TabularEncoder
from featsel_cli.readers.batch import Batch


def scan_value_indicators(
    map_batches: BatchMapper, columns: Sequence[ColumnSummary], class_counts: ClassCounts
) -> Iterable[FeatureLabelMatrices]:
    """Reread the rows; return each batch's 0/1 matrix of bins and categories, and label matrix.

    There is one indicator for each row of a column's `counts`. That of its majority value is
    inverted, which keeps a sparse table sparse.
    """
    encoder = TabularEncoder.from_column_summaries(columns)
    binarize_labels = create_label_binarizer(class_counts)

    def build_matrices(batch: Batch) -> FeatureLabelMatrices:
        """Return the bin and category indicators of `batch`, and its 0/1 label matrix."""
        return encoder.transform(batch).to_scipy(encoder.n_features_out), binarize_labels(batch)

    return map_batches(build_matrices)


def sample_column_values(
    map_batches: BatchMapper, columns: Sequence[ColumnSummary], fraction: float
) -> FloatArray:
    """Return the values of `columns` in a seeded `fraction` of the rows, shape (n_columns, n_rows).

    Categories are given as codes.
    """
    generator = np.random.default_rng(0)
    parts = []
    for batch in map_batches(lambda batch: batch):
        row_indices = np.flatnonzero(generator.random(len(batch)) < fraction)
        if len(row_indices):
            parts.append(_extract_values(batch.take(row_indices), columns))
    return np.hstack(parts)


def _extract_values(batch: Batch, columns: Sequence[ColumnSummary]) -> FloatArray:
    """Return the numbers and category codes of `columns` in `batch`, shape (n_columns, n_rows)."""
    values = np.empty((len(columns), len(batch)))
    is_numeric = np.array([column.base_type == "numeric" for column in columns])
    indices_in_type = np.array([column.index_in_type for column in columns], np.int64)
    numbers = batch.take_numeric_features(indices_in_type[is_numeric])
    values[is_numeric] = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
    if not is_numeric.all():
        categorical_cells = batch.get_categorical_columns()
        for index in np.flatnonzero(~is_numeric).tolist():
            cells = categorical_cells[indices_in_type[index]]
            values[index] = encode_category_cells(columns[index], cells, batch)
    return values
