"""Encodes the selected terms and columns of mixed input as one matrix, in ranking order."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import BoolArray, IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.encoding import EncoderOptions, TextFilter, TrainingMatrix, TrainingRows
from featsel_cli.features.protocols import BatchMapper, ResultT
from featsel_cli.features.tabular.encoder import TabularEncoder
from featsel_cli.features.text.encoder import TextEncoder
from featsel_cli.features.union.names import expand_term_mask, interleave_items, qualify_terms
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING
from featsel_cli.readers.batch import Batch


class UnionEncoder:
    """The `FeatureEncoder` of mixed input. A column's matrix columns are consecutive."""

    def __init__(
        self,
        text: TextEncoder,
        tabular: TabularEncoder,
        is_term: BoolArray,
        weighting: str = DEFAULT_TERM_WEIGHTING,
    ) -> None:
        """Interleave the terms of `text` and the columns of `tabular` by the mask `is_term`.

        `weighting` is that of `text`.
        """
        self._weighting = weighting
        self.text = text
        self.tabular = tabular
        self._is_term = is_term
        column_count = np.count_nonzero(~is_term)
        output_counts = np.bincount(tabular.column_indices, minlength=column_count)
        self._is_term_output = expand_term_mask(is_term, output_counts)

    @classmethod
    def from_options(cls, schema: Schema, options: EncoderOptions) -> Self:
        """Create the encoder of the terms and columns in `options`, for input with `schema`."""
        is_term = np.array(options.is_term, bool)
        terms = list(compress(options.feature_names, is_term))
        column_names = list(compress(options.feature_names, ~is_term))
        return cls(
            TextEncoder.from_options(schema, options._replace(feature_names=terms)),
            TabularEncoder.from_options(schema, options._replace(feature_names=column_names)),
            is_term,
            options.weighting,
        )

    @property
    def n_features_out(self) -> int:
        """The number of columns in the encoded matrix."""
        return len(self._is_term_output)

    def transform(self, batch: Batch, keep_missing: bool = False) -> CsrMatrix:
        """Return the weighted terms and the encoded columns of `batch` as one CSR matrix.

        With `keep_missing`, a missing unscaled number stays NaN instead of becoming the mean.
        """
        terms = self.text.transform(batch)
        if self._is_term.all():
            return terms
        columns = self.tabular.transform(batch, keep_missing)
        return _interleave_matrices(self._is_term_output, terms, columns)

    def get_feature_names_out(self) -> list[str]:
        """Return the name of each matrix column. A term that has a column's name is qualified."""
        column_outputs = self.tabular.get_feature_names_out()
        terms = qualify_terms(self.text.get_feature_names_out(), set(column_outputs))
        return interleave_items(self._is_term_output, terms, column_outputs)

    def create_text_filter(self, escape: Callable[[str], str] = str) -> TextFilter:
        """Return a function that reduces a batch's text to its selected terms as `escape(term)`."""
        return self.text.create_text_filter(escape)

    def get_categories(self, feature_index: int) -> tuple[str, ...] | None:
        """Return the training categories of the schema's feature column `feature_index`, if any."""
        return self.tabular.get_categories(feature_index)

    def encode_categories(self, batch: Batch, feature_index: int) -> IntArray:
        """Return each row's index in `get_categories(feature_index)`, or a negative code."""
        return self.tabular.encode_categories(batch, feature_index)

    def load_training_rows(self, map_batches: BatchMapper) -> TrainingRows:
        """Read every batch once, and return its term counts and feature columns, in memory."""
        column_batches = []

        def map_and_keep_columns(function: Callable[[Batch], ResultT]) -> Iterator[ResultT]:
            """Yield `function(batch)` for each batch, and keep it in `column_batches`."""
            for result, batch in map_batches(lambda batch: (function(batch), _drop_text(batch))):
                column_batches.append(batch)
                yield result

        term_rows = self.text.load_training_rows(map_and_keep_columns)
        column_rows = self.tabular.load_training_rows(
            lambda function: map(function, column_batches)
        )
        return _UnionRows(term_rows, column_rows, self._is_term)

    def format_notes(self, row_count: int) -> list[str]:
        """Return the notes of `filter` on `row_count` rows; on the text only if it has terms."""
        term_notes = []
        if self._is_term.any():
            term_notes = self.text.format_notes(row_count)
        elif self._weighting != DEFAULT_TERM_WEIGHTING:
            term_notes = [f"no term is selected, so `--weight {self._weighting}` has no effect"]
        return term_notes + self.tabular.format_notes(row_count)

    def format_prediction_notes(self) -> list[str]:
        """Return the notes of `predict` on the rows so far; on the text only if it has terms."""
        term_notes = self.text.format_prediction_notes() if self._is_term.any() else []
        return term_notes + self.tabular.format_prediction_notes()


class _UnionRows(NamedTuple):
    """The `TrainingRows` of mixed input."""

    term_rows: TrainingRows
    column_rows: TrainingRows
    is_term: BoolArray

    def fit_transform(self) -> TrainingMatrix:
        """Fit the encodings of both parts; return their joint matrix and the fitted state."""
        terms = self.term_rows.fit_transform()
        columns = self.column_rows.fit_transform()
        output_counts = [encoding.output_count for encoding in columns.column_encodings]
        is_term_output = expand_term_mask(self.is_term, output_counts)
        matrix = _interleave_matrices(
            is_term_output, CsrMatrix.from_scipy(terms.matrix), CsrMatrix.from_scipy(columns.matrix)
        )
        return columns._replace(
            matrix=matrix.to_scipy(len(is_term_output)),
            analyzer_options=terms.analyzer_options,
            df=terms.df,
        )


def _drop_text(batch: Batch) -> Batch:
    """Return a copy of `batch` that references neither its text columns nor its raw block."""
    schema = replace(batch.layout.schema, text_columns=())
    return replace(batch, layout=replace(batch.layout, schema=schema)).detach_from_block()


def _interleave_matrices(
    is_term_output: BoolArray, terms: CsrMatrix, columns: CsrMatrix
) -> CsrMatrix:
    """Return one matrix with the columns of `terms` where `is_term_output`, else of `columns`.

    Both have sorted indices, so their entries are merged without sorting.
    """
    row_keys = np.arange(len(terms.indptr) - 1) * len(is_term_output)
    term_indices = np.flatnonzero(is_term_output).take(terms.indices)
    column_indices = np.flatnonzero(~is_term_output).take(columns.indices)
    positions = np.searchsorted(
        np.repeat(row_keys, np.diff(terms.indptr)) + term_indices,
        np.repeat(row_keys, np.diff(columns.indptr)) + column_indices,
    )
    return CsrMatrix(
        data=np.insert(terms.data.astype(float, copy=False), positions, columns.data),
        indices=np.insert(term_indices, positions, column_indices),
        indptr=np.add(terms.indptr, columns.indptr, dtype=np.int64),
    )
