"""Encodes a table's selected columns as a matrix of numbers and indicators."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from featsel_cli.core.arrays import CsrArray, IntArray, lengths_to_offsets, offsets_to_row_indices
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.features.encoding import EncoderOptions, TrainingRows
from featsel_cli.features.protocols import BatchMapper
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.column_encoding import (
    BinnedEncoding,
    CategoricalEncoding,
    ColumnEncoding,
    NumericEncoding,
)
from featsel_cli.features.tabular.column_transforms import (
    BinTransform,
    CategoryTransform,
    ColumnPosition,
    ScaledNumberTransform,
    UnscaledNumberTransform,
)
from featsel_cli.features.tabular.matrix_assembly import CoordinateEntries, Entries, assemble_matrix
from featsel_cli.readers.batch import Batch

_NO_OPTIONS = EncoderOptions(feature_names=())
_EncodingT = TypeVar("_EncodingT", NumericEncoding, CategoricalEncoding, BinnedEncoding)


class EncodedColumn(NamedTuple):
    """A table column and its encoding."""

    name: str
    encoding: ColumnEncoding | BinnedEncoding
    input_index: int
    """As in `ColumnPosition`."""


class TabularEncoder:
    """The `FeatureEncoder` of a table. Each of `columns` gives consecutive matrix columns.

    With `is_scaled`, it produces the classifier's input: scaled numbers, bins and missing
    indicators. Otherwise it encodes all of `schema.feature_columns` for output, with the numbers
    unchanged or as weights of evidence; or, if every encoding is a `BinnedEncoding`, the
    indicators of a second pass.
    """

    def __init__(
        self,
        columns: Sequence[EncodedColumn],
        schema: Schema,
        *,
        is_scaled: bool,
        options: EncoderOptions = _NO_OPTIONS,
    ) -> None:
        """Assign consecutive matrix columns to each of `columns`, which are read by `schema`.

        `is_scaled` selects the classifier's encoding. Of `options`, the encodings are ignored.
        """
        self._options = options
        self._columns = columns
        self._schema = schema
        self._is_scaled = is_scaled
        output_counts = [column.encoding.output_count for column in columns]
        self._offsets = lengths_to_offsets(np.array(output_counts, np.int64))
        # Only output has unscaled numbers, so a scaled encoder gives this transform no columns.
        self._unscaled_numbers = UnscaledNumberTransform(
            Schema() if is_scaled else schema, self._offsets, options.source_name
        )
        self._scaled_numbers = ScaledNumberTransform(*self._find_columns(NumericEncoding))
        self._categories = {
            position.column_index: CategoryTransform(encoding, position, schema)
            for encoding, position in zip(*self._find_columns(CategoricalEncoding), strict=True)
        }
        binned_encodings, binned_positions = self._find_columns(BinnedEncoding)
        self._bins = BinTransform(binned_encodings, binned_positions) if binned_encodings else None

    @classmethod
    def from_options(cls, schema: Schema, options: EncoderOptions) -> Self:
        """Create the encoder of all the feature columns of `schema`.

        It scales numbers only if `options` has a model's `column_encodings`. Raise DataError if
        those conflict with the column types.
        """
        encodings = options.column_encodings
        if encodings:
            _validate_column_types(schema, encodings)
        elif options.evidence:
            encodings = [NumericEncoding()] * len(schema.feature_columns)
        else:
            # A column that --numeric or --date overrides still has its file's declared categories.
            encodings = [
                NumericEncoding()
                if column.categories is None or column.type in ("numeric", "date")
                else CategoricalEncoding(column.categories, is_pooled=column.is_pooled)
                for column in schema.feature_columns
            ]
        columns = []
        numeric_index = 0
        for index, column in enumerate(schema.feature_columns):
            is_numeric = isinstance(encodings[index], NumericEncoding)
            input_index = numeric_index if is_numeric else index
            columns.append(EncodedColumn(column.name, encodings[index], input_index))
            if column.type != "categorical":
                numeric_index += 1
        is_scaled = bool(options.column_encodings)
        return cls(columns, schema, is_scaled=is_scaled, options=options)

    @classmethod
    def from_column_summaries(cls, summaries: Sequence[ColumnSummary]) -> Self:
        """Create an encoder with an indicator for each bin or category in `summaries`.

        The indicator of a column's majority value is inverted.
        """
        columns = [
            EncodedColumn(
                summary.name,
                BinnedEncoding(summary, summary.find_majority_value()),
                summary.index_in_type,
            )
            for summary in summaries
        ]
        return cls(columns, Schema(is_table=True), is_scaled=False)

    @property
    def n_features_out(self) -> int:
        """The number of columns in the encoded matrix."""
        return int(self._offsets[-1])

    @property
    def column_indices(self) -> IntArray:
        """For each matrix column, the index of the encoded column that it belongs to."""
        return offsets_to_row_indices(self._offsets)

    @property
    def column_encodings(self) -> list[ColumnEncoding]:
        """The numeric and categorical encodings in column order, as a model stores them."""
        encodings = (column.encoding for column in self._columns)
        return [encoding for encoding in encodings if not isinstance(encoding, BinnedEncoding)]

    def transform(self, batch: Batch, keep_missing: bool = False) -> CsrMatrix:
        """Return `batch` as a CSR matrix of numbers and category or bin indicators.

        With `keep_missing`, a missing unscaled number stays NaN instead of becoming the mean.
        Imputed cells and unseen categories are counted for the summary notes.
        """
        categories = self._categories.values()
        groups: list[Entries]
        if self._bins:
            groups = list(self._bins.transform(batch))
        elif self._options.evidence:
            weights = self._options.evidence.transform(batch).T
            row_indices, column_indices = np.nonzero(weights)
            groups = [CoordinateEntries(row_indices, column_indices, weights[weights != 0])]
        elif self._is_scaled:
            groups = self._scaled_numbers.transform(batch)
            groups += [column.transform_dense(batch) for column in categories]
        else:
            groups = [self._unscaled_numbers.transform(batch, keep_missing)]
            groups += [column.transform_sparse(batch) for column in categories]
        return assemble_matrix(groups, len(batch), self.n_features_out)

    def transform_batches(self, batches: Sequence[Batch]) -> CsrArray:
        """Encode `batches`, and return all their rows as one SciPy CSR matrix."""
        from scipy import sparse

        matrices = [self.transform(batch).to_scipy(self.n_features_out) for batch in batches]
        return sparse.vstack(matrices, "csr")

    def get_feature_names_out(self) -> list[str]:
        """Return the name of each matrix column, such as `age`, `color=red` or `age missing`."""
        return [
            name
            for column in self._columns
            for name in column.encoding.format_feature_names(column.name)
        ]

    def create_text_filter(self, escape: Callable[[str], str] = str) -> None:
        """Return None, since a table has no text to filter."""

    def get_categories(self, feature_index: int) -> tuple[str, ...] | None:
        """Return a column's training categories and any pool, or None if it is not categorical."""
        column = self._categories.get(feature_index)
        return column.categories if column else None

    def encode_categories(self, batch: Batch, feature_index: int) -> IntArray:
        """Return each row's category index in a column, `MISSING_CODE` or `UNSEEN_CODE`.

        Unseen categories are counted. Raise KeyError if column `feature_index` is not categorical.
        """
        return self._categories[feature_index].encode_codes(batch)

    def load_training_rows(self, map_batches: BatchMapper) -> TrainingRows:
        """Read every batch into memory, and return the unencoded rows, ready for fitting."""
        from featsel_cli.features.tabular.encoder_fitting import TabularRows

        batches = list(map_batches(Batch.detach_from_block))
        return TabularRows(batches, self._schema, self._options.bins)

    def format_notes(self, row_count: int) -> list[str]:
        """Return notes on weights of evidence, and the imputed and unseen cells so far."""
        notes = self._options.evidence.format_notes() if self._options.evidence else []
        imputed_count = self._unscaled_numbers.imputed_count
        if imputed_count:
            notes.append(
                f"{pluralize(imputed_count, 'missing number')} written as the training mean"
            )
        unseen_count = sum(column.unseen_count for column in self._categories.values())
        if unseen_count:
            notes.append(f"{pluralize(unseen_count, 'cell')} of a new category treated as missing")
        return notes

    def format_prediction_notes(self) -> list[str]:
        """Return a note that lists the columns that had unseen categories; [] if none."""
        names = {column.column_name for column in self._categories.values() if column.unseen_count}
        if not names:
            return []
        return [f"columns with categories not in the training data: {format_list(sorted(names))}"]

    def _find_columns(
        self, encoding_type: type[_EncodingT]
    ) -> tuple[list[_EncodingT], list[ColumnPosition]]:
        """Return the encodings of `encoding_type`, and the positions of their columns."""
        encodings = []
        positions = []
        offsets = self._offsets.tolist()
        entry_index = 0
        for index, column in enumerate(self._columns):
            if isinstance(column.encoding, encoding_type):
                encodings.append(column.encoding)
                positions.append(
                    ColumnPosition(index, column.input_index, offsets[index], entry_index)
                )
            has_bins = isinstance(column.encoding, NumericEncoding) and column.encoding.bins
            entry_index += 2 if has_bins else 1
        return encodings, positions


def _validate_column_types(schema: Schema, encodings: Sequence[ColumnEncoding]) -> None:
    """Raise DataError if a column is categorical in only one of `schema` and `encodings`."""
    for column, encoding in zip(schema.feature_columns, encodings, strict=True):
        if (column.type == "categorical") != isinstance(encoding, CategoricalEncoding):
            raise DataError(
                f"the model has no weights for {column.name} as {column.type}; remove the option "
                "that sets the column's type, or train with that option"
            )
