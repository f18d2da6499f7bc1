"""Fits the classifier's encoding of a table's columns to the training rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.errors import require_extra
from featsel_cli.features.counting import count_batches
from featsel_cli.features.encoding import TrainingMatrix
from featsel_cli.features.protocols import StatisticsNeeds
from featsel_cli.features.tabular.accumulator import TabularAccumulator
from featsel_cli.features.tabular.bin_selection import apply_fallback_bins
from featsel_cli.features.tabular.column_counts import ColumnCounts, ColumnSummary
from featsel_cli.features.tabular.column_encoding import (
    BinIndicators,
    CategoricalEncoding,
    NumericEncoding,
)
from featsel_cli.features.tabular.encoder import EncodedColumn, TabularEncoder
from featsel_cli.features.tabular.table_scores import is_predictive
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch
from featsel_cli.scoring import formulas
from featsel_cli.scoring.contingency import ContingencyTable

MIN_BIN_INDICATOR_VALUE = 0.125
"""Bins are fitted to the labels, so with a value of 1 the classifier overfits a small table."""


class TabularRows(NamedTuple):
    """The `TrainingRows` of a table. `bins` is the value of --bins."""

    batches: list[Batch]
    schema: Schema
    bins: BinsOption

    def fit_transform(self) -> TrainingMatrix:
        """Fit each column's type and encoding; return the matrix and the fitted state."""
        names = [column.name for column in self.schema.feature_columns]
        layout = replace(self.batches[0].layout, schema=self.schema)
        accumulator = TabularAccumulator(
            layout, StatisticsNeeds(), self.bins, jobs=None, selected_names=set(names)
        )
        counts = count_batches(
            accumulator, lambda function: map(function, self.batches), self.schema
        )
        columns_by_name = {column.name: column for column in apply_fallback_bins(counts).columns}
        counts = replace(counts, columns=[columns_by_name[name] for name in names])
        encoder = fit_tabular_encoder(counts, self.batches)
        schema = counts.build_training_schema(np.arange(len(names)))
        assert schema
        return TrainingMatrix(
            matrix=encoder.transform_batches(self.batches),
            schema=replace(schema, unscored_columns=self.schema.unscored_columns),
            column_encodings=encoder.column_encodings,
        )


def fit_tabular_encoder(
    counts: ColumnCounts, batches: Sequence[Batch], is_lossless: bool = False
) -> TabularEncoder:
    """Return the classifier's encoder of the columns of `counts`, which summarizes `batches`.

    With `is_lossless`, each cell has exactly its own value: there are no bins and no pools.
    """
    # The counts have the missing-value tokens of all the rows, not only of the sampled ones.
    assert counts.class_counts.schema
    na_values = counts.class_counts.schema.na_values
    layout = batches[0].layout
    schema = replace(layout.schema, inferred_na_values=na_values)
    numeric_indices = [
        column.index_in_type for column in counts.columns if column.base_type == "numeric"
    ]
    numeric_encodings = iter(_fit_scales(batches, np.array(numeric_indices, np.int64)))
    feature_indices = {
        column.field_index: index for index, column in enumerate(schema.feature_columns)
    }
    encoded_columns = []
    for column in counts.columns:
        if column.base_type == "numeric":
            bins = None if is_lossless else _fit_bin_indicators(column, layout.dialect.is_sparse)
            encoding = next(numeric_encodings)._replace(bins=bins)
            encoded_columns.append(EncodedColumn(column.name, encoding, column.index_in_type))
        else:
            field_index = schema.categorical_features[column.index_in_type].field_index
            categories = _fit_categories(column, is_lossless)
            encoded_columns.append(
                EncodedColumn(column.name, categories, feature_indices[field_index])
            )
    return TabularEncoder(encoded_columns, schema, is_scaled=True)


def _fit_scales(batches: Sequence[Batch], numeric_indices: IntArray) -> list[NumericEncoding]:
    """Return a center and scale, fitted to `batches`, for each of `numeric_indices`.

    The indices refer to the schema's numeric features. Dense columns are standardized. Sparse ones
    are divided by their largest magnitude, since centering would make them dense.
    """
    if not len(numeric_indices):
        return []
    from scipy import sparse

    with require_extra("learn"):
        from sklearn.preprocessing import MaxAbsScaler, StandardScaler

    blocks = [batch.take_numeric_features(numeric_indices).T for batch in batches]
    if sparse.issparse(blocks[0]):
        numbers = sparse.vstack(blocks, "csr")
        missing_counts = np.bincount(numbers.indices, np.isnan(numbers.data), len(numeric_indices))
        # An indicator of every row would be constant, which later sparse input cannot represent.
        missing_counts[missing_counts == numbers.shape[0]] = 0
        centers = np.zeros(len(numeric_indices))
        # Not `scale_`, which treats a column of tiny numbers as all zeros.
        scales = MaxAbsScaler().fit(numbers).max_abs_
        scales[scales == 0] = 1
    else:
        numbers = np.vstack(blocks)
        missing_counts = np.isnan(numbers).sum(axis=0)
        scaler = StandardScaler().fit(numbers)
        centers = scaler.mean_
        scales = scaler.scale_
    # A column with no numbers, or with squares that overflow, gets a scale of 0 and gives zeros.
    statistics = np.nan_to_num([missing_counts, centers, scales], posinf=0, neginf=0)
    return [
        NumericEncoding(center, scale, has_missing_indicator=missing_count > 0)
        for missing_count, center, scale in statistics.T.tolist()
    ]


def _fit_bin_indicators(column: ColumnSummary, is_sparse: bool) -> BinIndicators | None:
    """Return the indicators of the bins of `column`, or None if its number says as much.

    Their value is the squared Cramér's V of bins and classes, which is 1 if either determines the
    other. So the weights of bins that separate the classes well are regularized less.
    """
    bin_count = len(column.bin_edges) + 1
    if bin_count == 1 or (bin_count == 2 and column.binning_method == "distinct value"):
        return None
    table = ContingencyTable(column.counts[:bin_count, :, np.newaxis].astype(float))
    max_chi2 = table.n_samples[0] * max(min(bin_count, table.n_classes[0]) - 1, 1)
    squared_cramers_v = formulas.compute_chi2(table)[0] / max_chi2
    return BinIndicators(
        edges=column.bin_edges,
        names=tuple(column.format_value_names()[:bin_count]),
        value=max(round(float(squared_cramers_v), 3), MIN_BIN_INDICATOR_VALUE),
        omits_zero_bin=is_sparse,
    )


def _fit_categories(column: ColumnSummary, is_lossless: bool) -> CategoricalEncoding:
    """Return the one-hot encoding of `column`, with its rare values pooled unless `is_lossless`.

    All values of a high-cardinality column are pooled if they predict no better than by chance,
    since so many indicators would only fit noise.
    """
    encoding = CategoricalEncoding(tuple(column.category_names), column.missing_count > 0)
    if is_lossless or not column.is_high_cardinality:
        return encoding
    counts = column.counts[: len(column.category_names)]
    is_rare = column.find_rare_values()[: len(counts)]
    if not is_predictive(np.vstack([counts[~is_rare], counts[is_rare].sum(axis=0)])):
        is_rare[:] = True
    return encoding._replace(
        categories=tuple(compress(encoding.categories, ~is_rare)), is_pooled=bool(is_rare.any())
    )
