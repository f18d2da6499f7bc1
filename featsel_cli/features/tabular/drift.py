"""The drift of a table's columns.

A column's bins are its categories or equal-frequency ranges in the input, then one for unseen
categories and one for missing values. They ignore the labels, since supervised bins would merge
all values of a column that does not predict the class.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.features.counting import count_batches
from featsel_cli.features.protocols import BatchMapper, StatisticsNeeds
from featsel_cli.features.tabular.accumulator import TabularAccumulator
from featsel_cli.features.tabular.categories import MISSING_CODE, create_category_encoder
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.moments import COUNT, MEAN, SHIFT
from featsel_cli.features.tabular.stored_values import iter_stored_values
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.scoring.psi import compute_psi

DEFAULT_BIN_COUNT = 10


class _Histogram(NamedTuple):
    """A column's distribution in the input."""

    column: ColumnSummary
    bin_edges: FloatArray
    row_counts: IntArray
    """Shape (n_values + 2,). UNSEEN_CODE and MISSING_CODE, -2 and -1, index the last two."""


def compute_column_psi(
    names: list[str], input_dataset: Dataset, bins: BinsOption, map_drift_batches: BatchMapper
) -> FloatArray:
    """Read both data sets, and return the PSI of each of the columns `names`.

    Those must be the feature columns of the drift data, in order. `bins` is the value of --bins.
    """
    bin_count = bins if isinstance(bins, int) else DEFAULT_BIN_COUNT
    needs = StatisticsNeeds(numeric_moments=True)
    accumulator = TabularAccumulator(input_dataset.layout, needs, bin_count, input_dataset.jobs)
    counts = count_batches(accumulator, input_dataset.map_weighted_batches, input_dataset.schema)
    columns_by_name = {column.name: column for column in counts.columns}
    histograms = [_build_histogram(columns_by_name[name]) for name in names]

    drift_counts = [np.zeros_like(histogram.row_counts) for histogram in histograms]
    for batch_counts in map_drift_batches(lambda batch: list(_count_bins(batch, histograms))):
        for total, row_counts in zip(drift_counts, batch_counts, strict=True):
            total += row_counts
    pairs = zip(histograms, drift_counts, strict=True)
    return np.array([compute_psi(histogram.row_counts, total) for histogram, total in pairs])


def _build_histogram(column: ColumnSummary) -> _Histogram:
    """Return the row counts of `column` over all classes.

    A constant also gets a bin on either side, or any other value would share its only bin.
    """
    bin_edges = column.bin_edges
    row_counts = column.counts.sum(axis=1)[: len(column.counts) - bool(column.missing_count)]
    if column.base_type == "numeric" and not len(bin_edges):
        moments = column.moments[:, column.moments[COUNT].argmax()]
        constant = moments[SHIFT] + moments[MEAN]
        bin_edges = np.array([np.nextafter(constant, -np.inf), constant])
        row_counts = np.pad(row_counts, 1)
    return _Histogram(column, bin_edges, np.append(row_counts, [0, column.missing_count]))


def _count_bins(batch: Batch, histograms: list[_Histogram]) -> Iterator[IntArray]:
    """Yield the row counts of each feature column of `batch`, in the bins of its histogram."""
    schema = batch.layout.schema
    numbers = batch.take_numeric_features(np.arange(len(schema.numeric_features)))
    numeric_columns = iter_stored_values(numbers)
    for spec, (column, bin_edges, input_counts) in zip(
        schema.feature_columns, histograms, strict=True
    ):
        row_counts = np.zeros_like(input_counts)
        if column.base_type == "categorical":
            encode = create_category_encoder(
                column.category_names, spec.variant_policy, schema.na_values
            )
            codes = encode(batch.get_category_cells(spec))
        else:
            _, values = next(numeric_columns)
            codes = np.where(np.isnan(values), MISSING_CODE, np.searchsorted(bin_edges, values))
            row_counts[np.searchsorted(bin_edges, 0)] = len(batch) - len(values)
        np.add.at(row_counts, codes, 1)
        yield row_counts
