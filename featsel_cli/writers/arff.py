"""Weka's ARFF format, with sparse or dense rows."""

import re
from collections.abc import Iterable

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.schema import Layout
from featsel_cli.core.strings import make_unique_name
from featsel_cli.errors import DataError
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.writers import cells
from featsel_cli.writers.base import LineWriter, WriteOptions
from featsel_cli.writers.labels import OutputLabelMapper
from featsel_cli.writers.output_schema import (
    NO_INPUT_COLUMN,
    OutputColumn,
    create_label_column,
)
from featsel_cli.writers.sparse_text import SparseRowFormatter

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "%": "\\%"}
_SPECIAL_CHARACTERS = re.compile(r"[\\'\n\r\t%]")
_MISSING_VALUE = "?"
_CLASS_ATTRIBUTE_NAME = "class"
_NUMERIC_ROLES = ("numeric", "date")


def create_arff_writer(options: WriteOptions) -> LineWriter:
    """Return a `SparseArffWriter` if `options` specify a sparse matrix, else a dense writer."""
    if options.is_matrix and options.is_sparse:
        return SparseArffWriter(options)
    return DenseArffWriter(options)


class SparseArffWriter(LineWriter):
    """Writes the nonzero features, then always the class: if omitted, it would mean the first."""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._feature_names = self.encoder.get_feature_names_out()
        value_prefixes = [f"{index} " for index in range(len(self._feature_names))]
        self._formatter = SparseRowFormatter(value_prefixes, value_suffix=",")

    def encode_header(self) -> bytes:
        """Return the ARFF header: a numeric attribute per feature, then the nominal class.

        Raise DataError if the classes are unknown.
        """
        attributes = [(name, "numeric") for name in self._feature_names]
        class_name = make_unique_name(_CLASS_ATTRIBUTE_NAME, self._feature_names)
        attributes.append((class_name, _format_class_type(self.label_mapper)))
        return _format_header(attributes)

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a line `{index value,...}` for each row of `batch`, ending with its class.

        Raise DataError unless each labeled row has exactly one known class.
        """
        class_index = len(self._feature_names)
        class_cells = _format_class_cells(self.label_mapper, batch)
        suffixes = cells.concat_elementwise(f"{class_index} ", class_cells, "}\n")
        matrix = self.encoder.transform(batch, keep_missing=True)
        return self._formatter.format_rows(cells.repeat_string("{", len(batch)), matrix, suffixes)


class DenseArffWriter(LineWriter):
    """Writes one attribute per output column.

    A matrix has its features in ranking order, and ends with a class attribute even if the input
    has no labels, because Weka needs one there in order to predict it.
    """

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        columns = list(options.output_schema.columns)
        has_label = any(column.role == "label" for column in columns)
        if options.is_matrix and self.label_mapper.class_names and not has_label:
            columns.append(create_label_column(_CLASS_ATTRIBUTE_NAME, columns))
        self._columns = columns
        self._column_order = list(range(len(columns)))
        if options.is_matrix:
            self._column_order.sort(key=lambda index: _get_matrix_sort_key(columns[index]))

    def build_projection(self, layout: Layout) -> ColumnProjection:
        """Return the columns to read from an input with `layout`, including all written ones."""
        return self.options.output_schema.build_projection(layout)

    def encode_header(self) -> bytes:
        """Return the ARFF header, which declares each output column's name and type."""
        columns = [self._columns[index] for index in self._column_order]
        return _format_header([(column.name, self._format_type(column)) for column in columns])

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a line of comma-separated ARFF cells for each row of `batch`."""
        parsed_types = () if self.options.has_input_types else _NUMERIC_ROLES
        arrays = self.options.output_schema.build_arrays(batch, parsed_types)
        texts = []
        for index in self._column_order:
            column = self._columns[index]
            if self._is_mapped_label(column):
                texts.append(_format_class_cells(self.label_mapper, batch))
            else:
                texts.append(self._format_cells(column, arrays[index], batch))
        return cells.format_delimited_lines(texts, ",")

    def _has_declared_type(self, column: OutputColumn) -> bool:
        """Return True if `column` is an attribute of ARFF input, with the input's values."""
        is_copied = column.input_index != NO_INPUT_COLUMN and not column.is_evidence
        return self.options.has_input_types and is_copied

    def _is_mapped_label(self, column: OutputColumn) -> bool:
        """Return True if `column` is a label that is written as the label mapper's classes."""
        if column.role != "label":
            return False
        return self.label_mapper.is_binarized or not self._has_declared_type(column)

    def _get_categories(self, column: OutputColumn) -> tuple[str, ...] | None:
        """Return the training categories of `column`, or None if it is not a nominal feature."""
        is_declared_date = self.options.has_input_types and column.field.type == "date"
        # ARFF that keeps its attributes also keeps the rare values that they declare.
        keeps_rare_values = (
            column.is_pooled and column.field.categories and not self.options.is_matrix
        )
        if column.feature_index is None or is_declared_date or keeps_rare_values:
            return None
        return self.encoder.get_categories(column.feature_index)

    def _format_type(self, column: OutputColumn) -> str:
        """Return the type in the `@attribute` line of `column`."""
        if column.role == "label" and self.options.declared_classes:
            return _format_nominal_type(self.options.declared_classes)
        if self._is_mapped_label(column):
            return _format_class_type(self.label_mapper)
        categories = self._get_categories(column)
        if categories is not None:
            return _format_nominal_type(categories)
        if not self._has_declared_type(column):
            return "numeric" if column.role in _NUMERIC_ROLES else "string"
        if column.field.categories:
            return _format_nominal_type(column.field.categories)
        return column.field.storage_type

    def _format_cells(
        self, column: OutputColumn, array: arrow.Array, batch: Batch
    ) -> arrow.StringArray:
        """Return `array`, the values of `column` in `batch`, as ARFF cells, with `?` if missing."""
        categories = self._get_categories(column)
        if categories is not None and column.feature_index is not None:
            codes = self.encoder.encode_categories(batch, column.feature_index)
            category_cells = arrow.from_strings([_MISSING_VALUE, *map(_quote_string, categories)])
            return arrow.take(category_cells, np.maximum(codes + 1, 0))
        if self._format_type(column) == "numeric":
            return cells.fill_empty(cast_to_strings(array), _MISSING_VALUE)
        unique_values, inverse_indices = arrow.dictionary_encode(cast_to_strings(array, ","))
        unique_cells = [
            _quote_string(value) if value or column.role == "text" else _MISSING_VALUE
            for value in unique_values.to_pylist()
        ]
        return arrow.take(arrow.from_strings(unique_cells), inverse_indices)


def _get_matrix_sort_key(column: OutputColumn) -> tuple[bool, int]:
    """Return a key that orders --keep columns first, then features by rank, then the label."""
    return column.role == "label", -1 if column.feature_index is None else column.feature_index


def _format_class_type(label_mapper: OutputLabelMapper) -> str:
    """Return the classes of `label_mapper` as `{'a','b'}`. Raise DataError if they are unknown."""
    class_names = label_mapper.require_class_names("an ARFF header must declare every class")
    return _format_nominal_type(class_names)


def _format_class_cells(label_mapper: OutputLabelMapper, batch: Batch) -> arrow.StringArray:
    """Return each row's quoted class or `?`. Raise DataError unless a labeled row has one class."""
    labels = label_mapper.encode_class_indices(batch)
    label_counts = np.diff(labels.offsets)
    invalid_rows = np.flatnonzero((label_counts != 1) & batch.labels.is_labeled)
    if len(invalid_rows):
        row_index = int(invalid_rows[0])
        raise DataError(
            f"{batch.rows.format_row_location(row_index)}: ARFF needs exactly one label per row, "
            f"got {label_counts[row_index]}; pass `--positive CLASS`"
        )
    quoted_names = arrow.from_strings([_quote_string(name) for name in label_mapper.class_names])
    texts = arrow.join_segments(arrow.take(quoted_names, labels.class_indices), labels.offsets, "")
    return cells.fill_empty(texts, _MISSING_VALUE)


def _quote_string(text: str) -> str:
    """Return `text` in single quotes, with ARFF's backslash escapes."""
    return "'" + _SPECIAL_CHARACTERS.sub(lambda match: _ESCAPES[match[0]], text) + "'"


def _format_nominal_type(categories: Iterable[str]) -> str:
    """Return the ARFF type that lists `categories`, as in `{'a','b'}`."""
    return "{" + ",".join(map(_quote_string, categories)) + "}"


def _format_header(attributes: list[tuple[str, str]]) -> bytes:
    """Return the header that declares the (name, type) pairs `attributes`, through `@data`."""
    lines = [f"@attribute {_quote_string(name)} {arff_type}\n" for name, arff_type in attributes]
    return "".join(["@relation featsel\n\n", *lines, "\n@data\n"]).encode()
