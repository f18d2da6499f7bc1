"""Converts the cells of a batch to matrix entries: one transform for each column encoding.

An `offset` is the first matrix column that belongs to a table column.
"""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import (
    CsrArray,
    FloatArray,
    IntArray,
    offsets_to_row_indices,
    safe_divide,
)
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError
from featsel_cli.features.tabular.categories import (
    MISSING_CODE,
    UNSEEN_CODE,
    create_category_encoder,
    encode_category_cells,
    find_null_category,
)
from featsel_cli.features.tabular.column_encoding import (
    BinnedEncoding,
    CategoricalEncoding,
    NumericEncoding,
)
from featsel_cli.features.tabular.matrix_assembly import CoordinateEntries, DenseEntries, Entries
from featsel_cli.readers.batch import Batch


class ColumnPosition(NamedTuple):
    """Where an encoded column is read from and written to."""

    column_index: int
    """Its index among the encoded columns."""
    input_index: int
    """Its index in `Schema.numeric_features` if it is numeric, or else in `feature_columns`."""
    offset: int
    entry_index: int
    """The index of its first entry in a matrix row, if every cell has entries."""


class UnscaledNumberTransform:
    """Passes on the nonzero numbers of all the schema's numeric features.

    `offsets` has one element for each of `schema.feature_columns`.
    """

    def __init__(self, schema: Schema, offsets: IntArray, source_name: str) -> None:
        """Map each numeric feature of `schema` to its matrix column in `offsets`.

        `source_name` names the ranking in error messages.
        """
        self._schema = schema
        self._source_name = source_name
        is_numeric = [column.type != "categorical" for column in schema.feature_columns]
        self._offsets = offsets[np.flatnonzero(is_numeric)]
        self._means = np.array(
            [0 if column.is_empty else column.mean for column in schema.numeric_features], float
        )
        self._lock = Lock()
        self.imputed_count = 0

    def transform(self, batch: Batch, keep_missing: bool) -> CoordinateEntries:
        """Return the non-zero numbers of `batch` as matrix entries.

        Without `keep_missing`, NaN becomes the training mean; raise DataError if there is none.
        """
        numbers = self._read_numbers(batch).T
        if isinstance(numbers, np.ndarray):
            row_indices, numeric_indices = np.nonzero(numbers)
            values = numbers[row_indices, numeric_indices]
        else:
            values, numeric_indices, indptr = CsrMatrix.from_scipy(numbers.tocsr())
            row_indices = offsets_to_row_indices(indptr)
        if not keep_missing:
            missing = np.flatnonzero(np.isnan(values))
            values[missing] = self._impute(batch, row_indices[missing], numeric_indices[missing])
        return CoordinateEntries(row_indices, self._offsets[numeric_indices], values)

    def _read_numbers(self, batch: Batch) -> "FloatArray | CsrArray":
        """Return the numbers of `batch`, shape (n_numeric_features, n_rows).

        Raise DataError if a column is categorical but the schema does not list its categories.
        """
        block = batch.validate_numeric_block()
        # A column that was empty in the sampled rows shows its type only now.
        numeric_features = batch.layout.schema.numeric_features
        text_columns = [numeric_features[index] for index in block.first_text_rows]
        unlisted = [column for column in text_columns if column.type == "open"]
        unlisted += [
            column
            for column in self._schema.feature_columns
            if column.type == "categorical" and column.categories is None
        ]
        if unlisted:
            raise DataError(
                f"column {unlisted[0].name!r} is categorical, but {self._source_name} does not "
                "list its categories (a new ranking does, in its first row); run featsel score "
                "again, or pass `--to csv`"
            )
        return block.values

    def _impute(self, batch: Batch, row_indices: IntArray, numeric_indices: IntArray) -> FloatArray:
        """Return the training mean for each missing cell, and add the cells to `imputed_count`.

        Cell i is at `row_indices[i]` and `numeric_indices[i]`. Raise DataError if it has no mean.
        """
        means: FloatArray = self._means[numeric_indices]
        has_no_mean = np.isnan(means)
        if has_no_mean.any():
            first = has_no_mean.argmax()
            location = batch.rows.format_row_location(int(row_indices[first]))
            name = self._schema.numeric_features[numeric_indices[first]].name
            raise DataError(
                f"{location}: column {name!r} has a missing value, but {self._source_name} has no "
                "mean to impute; run featsel score again, or pass `--to arff`, `--to npz` or "
                "`--to csv`"
            )
        with self._lock:
            self.imputed_count += len(means)
        return means


class ScaledNumberTransform:
    """Centers and scales numeric columns, and marks their bins.

    A missing number becomes 0 or sets its indicator, and is in no bin.
    """

    def __init__(
        self, encodings: Sequence[NumericEncoding], positions: Sequence[ColumnPosition]
    ) -> None:
        """Take each column's center, scale and bins from `encodings`.

        `positions` is parallel to it, and gives the input index and the first matrix column.
        """
        _, self._input_indices, self._offsets, self._entry_indices = (
            np.array(positions, np.int64).reshape(-1, len(ColumnPosition._fields)).T
        )
        self._centers = np.array([encoding.center for encoding in encodings], float)
        self._scales = np.array([encoding.scale for encoding in encodings], float)
        self._has_missing_indicator = np.array(
            [encoding.has_missing_indicator for encoding in encodings], bool
        )
        self._is_all_missing = np.array([encoding.is_all_missing for encoding in encodings], bool)
        bins = [encoding.bins for encoding in encodings if encoding.bins]
        self._keeps_zeros = not self._centers.any() and all(each.omits_zero_bin for each in bins)
        self._binned_indices = np.flatnonzero([bool(encoding.bins) for encoding in encodings])
        self._bin_edges = [each.edges for each in bins]
        self._bin_offsets = (self._offsets + 1 + self._has_missing_indicator)[self._binned_indices]
        self._bin_values = np.array([each.value for each in bins], float)
        self._omitted_bins = np.array(
            [each.edges.searchsorted(0) if each.omits_zero_bin else -1 for each in bins], np.int64
        )

    def transform(self, batch: Batch) -> list[Entries]:
        """Return the matrix entries of the scaled numbers of `batch`, and those of their bins.

        Each cell has an entry, except the zeros of sparse input for which the encoding is zero.
        """
        numbers = batch.take_numeric_features(self._input_indices)
        if isinstance(numbers, np.ndarray):
            return self._transform_dense(numbers)
        if self._keeps_zeros:
            return self._transform_sparse(numbers)
        return self._transform_dense(numbers.toarray())

    def _transform_dense(self, numbers: FloatArray) -> list[Entries]:
        """Return the entries of `numbers`, shape (n_columns, n_rows), which this overwrites."""
        numbers[self._is_all_missing] = np.nan
        indices = np.arange(len(numbers))[:, np.newaxis]
        groups: list[Entries] = [DenseEntries(self._entry_indices, *self._scale(numbers, indices))]
        if self._bin_edges:
            numbers = numbers[self._binned_indices]
            bin_indices = np.array(list(map(np.searchsorted, self._bin_edges, numbers)))
            entries = self._mark_bins(numbers, bin_indices, indices[: len(numbers)])
            groups.append(DenseEntries(self._entry_indices[self._binned_indices] + 1, *entries))
        return groups

    def _transform_sparse(self, numbers: CsrArray) -> list[Entries]:
        """Return the entries of the stored values of `numbers`, shape (n_columns, n_rows)."""
        values, indices, indptr = CsrMatrix.from_scipy(numbers.T.tocsr())
        groups: list[Entries] = [
            CoordinateEntries(offsets_to_row_indices(indptr), *self._scale(values, indices))
        ]
        if self._bin_edges:
            values, row_indices, indptr = CsrMatrix.from_scipy(numbers[self._binned_indices])
            column_values = np.split(values, indptr[1:-1])
            bin_indices = np.concatenate(list(map(np.searchsorted, self._bin_edges, column_values)))
            entries = self._mark_bins(values, bin_indices, offsets_to_row_indices(indptr))
            groups.append(CoordinateEntries(row_indices, *entries))
        return groups

    def _mark_bins(
        self, numbers: FloatArray, bin_indices: IntArray, indices: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Return the matrix column and the value that mark `numbers` as being in `bin_indices`.

        `indices` gives each number's index among the binned columns, as in `_scale`.
        """
        is_marked = ~np.isnan(numbers) & (bin_indices != self._omitted_bins[indices])
        return self._bin_offsets[indices] + bin_indices, is_marked * self._bin_values[indices]

    def _scale(self, numbers: FloatArray, indices: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the matrix column and the centered, scaled value of each of `numbers`.

        `indices` gives each number's index among the encodings, and broadcasts against `numbers`.
        NaN becomes 1 in the missing indicator's column if there is one, and otherwise 0.
        """
        is_indicator = np.isnan(numbers) & self._has_missing_indicator[indices]
        values = safe_divide(numbers - self._centers[indices], self._scales[indices])
        np.copyto(values, is_indicator, where=~np.isfinite(values))
        return self._offsets[indices] + is_indicator, values


class CategoryTransform:
    """One-hot encodes a categorical column, and counts the cells of unseen categories."""

    def __init__(
        self, encoding: CategoricalEncoding, position: ColumnPosition, schema: Schema
    ) -> None:
        """Prepare to one-hot encode one column of `schema` over the categories of `encoding`.

        `position` gives the column's index in the input and its first matrix column.
        """
        column = schema.feature_columns[position.input_index]
        self.column_name = column.name
        self.categories = encoding.value_names
        self._encoding = encoding
        self._position = position
        self._encode_cells = create_category_encoder(
            encoding.categories, column.variant_policy, schema.na_values
        )
        if encoding.has_missing_indicator:
            self._missing_code = len(self.categories)
        else:
            self._missing_code = find_null_category(encoding.categories)
        self._lock = Lock()
        self.unseen_count = 0

    def encode_codes(self, batch: Batch) -> IntArray:
        """Return each row's index among the categories, `MISSING_CODE` or `UNSEEN_CODE`.

        An unlisted value is in the pool if there is one, and is otherwise added to `unseen_count`.
        """
        column = batch.layout.schema.feature_columns[self._position.input_index]
        codes = self._encode_cells(batch.get_category_cells(column))
        if self._encoding.is_pooled:
            codes[codes == UNSEEN_CODE] = len(self._encoding.categories)
        unseen_count = int(np.sum(codes == UNSEEN_CODE))
        with self._lock:
            self.unseen_count += unseen_count
        return codes

    def transform_sparse(self, batch: Batch) -> CoordinateEntries:
        """Return a one-hot matrix entry for each cell of `batch` that has a training category."""
        codes = self.encode_codes(batch)
        row_indices = np.flatnonzero(codes >= 0)
        return CoordinateEntries(row_indices, self._position.offset + codes[row_indices])

    def transform_dense(self, batch: Batch) -> DenseEntries:
        """Return a one-hot matrix entry for each cell, with the value 0 for an unseen category.

        A missing cell sets the missing indicator, or else that of a category such as `NA`.
        """
        codes = self.encode_codes(batch)[np.newaxis]
        codes[(codes == MISSING_CODE) | self._encoding.is_all_missing] = self._missing_code
        return DenseEntries(
            entry_indices=np.array([self._position.entry_index]),
            output_indices=self._position.offset + codes.clip(0),
            values=(codes >= 0).astype(float),
        )


class BinTransform:
    """Marks the bin or category of each cell. A value that was never counted has no entry."""

    def __init__(
        self, encodings: Sequence[BinnedEncoding], positions: Sequence[ColumnPosition]
    ) -> None:
        """Prepare one indicator for each bin or category of the columns in `encodings`.

        `positions` is parallel to `encodings`, and gives each column's first matrix column.
        """
        self._encodings = encodings
        self._offsets = [position.offset for position in positions]
        summaries = [encoding.summary for encoding in encodings]
        self._numeric_indices = np.array(
            [summary.index_in_type for summary in summaries if summary.base_type == "numeric"],
            np.int64,
        )

    def transform(self, batch: Batch) -> Iterator[CoordinateEntries]:
        """Yield, column by column, the matrix entries that mark each cell's bin or category.

        The indicator of a column's `inverted_value` marks the rows with any other value instead.
        """
        columns = zip(self._encodings, self._offsets, self._iter_codes(batch), strict=True)
        for encoding, offset, (row_indices, codes) in columns:
            has_entry = codes >= 0
            if encoding.inverted_value is not None:
                has_entry &= codes != encoding.inverted_value
            kept = np.flatnonzero(has_entry)
            kept_rows = row_indices.take(kept)
            yield CoordinateEntries(kept_rows, offset + codes.take(kept))
            if encoding.inverted_value is not None:
                yield CoordinateEntries(
                    kept_rows, np.full(len(kept), offset + encoding.inverted_value)
                )

    def _iter_codes(self, batch: Batch) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield, for each column, row indices of `batch` and those rows' bin or category indices.

        A value that was never counted is negative. Omitted rows hold the column's inverted value.
        """
        numbers = batch.take_numeric_features(self._numeric_indices)
        has_categories = len(self._numeric_indices) < len(self._encodings)
        category_columns = batch.get_categorical_columns() if has_categories else []
        all_rows = np.arange(len(batch))
        numbers_row = 0
        for summary, inverted_value in self._encodings:
            missing_code = len(summary.counts) - 1 if summary.missing_count else MISSING_CODE
            if summary.base_type != "numeric":
                cells = category_columns[summary.index_in_type]
                codes = encode_category_cells(summary, cells, batch)
                yield all_rows, np.where(codes == MISSING_CODE, missing_code, codes)
                continue
            row_indices = all_rows
            if isinstance(numbers, np.ndarray):
                values = numbers[numbers_row]
            elif inverted_value == np.searchsorted(summary.bin_edges, 0):
                stored = slice(*numbers.indptr[numbers_row : numbers_row + 2])
                row_indices = numbers.indices[stored]
                values = numbers.data[stored]
            else:
                values = numbers[[numbers_row]].toarray()[0]
            numbers_row += 1
            bin_indices = np.searchsorted(summary.bin_edges, values)
            yield row_indices, np.where(np.isnan(values), missing_code, bin_indices)
