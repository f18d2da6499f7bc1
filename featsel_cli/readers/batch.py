"""Parsed rows with their column roles applied: labels, texts and feature columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, CsrArray, FloatArray, IntArray
from featsel_cli.core.parallel import unlocked_cached_property
from featsel_cli.core.schema import AMBIGUOUS, ColumnSpec, Layout
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import ParseError, truncate_text
from featsel_cli.readers import dates, durations
from featsel_cli.readers.base import ColumnProjection, ParsedBlock
from featsel_cli.readers.column_conversion import cast_to_strings, compute_byte_lengths
from featsel_cli.readers.formats import ALL_INPUT_FORMATS
from featsel_cli.readers.labels import RawLabels
from featsel_cli.readers.numeric import NumericBlock, replace_missing_with_nan

_MAX_HEADER_PADDING_BYTES = 6
"""The bytes that a byte order mark and spaces may add to a column name in a repeated header."""


def build_projection(layout: Layout) -> ColumnProjection:
    """Return the columns of `layout` to parse: labels, texts, features, groups and weights.

    The columns needed to validate `layout.assumptions` are included too.
    """
    schema = layout.schema
    has_indexed_features = ALL_INPUT_FORMATS[layout.dialect.format].has_indexed_features
    feature_columns = () if has_indexed_features else schema.feature_columns
    columns = (
        *schema.label_columns,
        *schema.text_columns,
        *feature_columns,
        *layout.assumptions.short_text_columns,
        *layout.assumptions.totals_columns,
        schema.group_column,
        schema.weight_column,
    )
    field_indices = {column.field_index for column in columns if column is not None}
    return ColumnProjection(
        column_indices=tuple(sorted(field_indices)),
        numeric_indices=frozenset(
            column.field_index for column in feature_columns if column.type == "numeric"
        ),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """The parsed rows of one block, their labels, and the layout of their input."""

    layout: Layout
    rows: ParsedBlock
    labels: RawLabels

    @classmethod
    def from_rows(cls, rows: ParsedBlock, layout: Layout) -> Self:
        """Return a batch of `rows` with their labels parsed, dropping any repeated header rows."""
        if layout.dialect.has_header:
            is_header = _match_repeated_headers(rows, layout)
            if is_header.any():
                rows = rows.take(np.flatnonzero(~is_header))
        return cls(layout, rows, _parse_labels(rows, layout))

    def __len__(self) -> int:
        return self.rows.row_count

    def take(self, row_indices: IntArray) -> Self:
        """Return a batch of the rows at `row_indices`."""
        return replace(self, rows=self.rows.take(row_indices), labels=self.labels.take(row_indices))

    def detach_from_block(self) -> Self:
        """Validate the numeric features, and return a copy that does not reference the raw block.

        The copy has only the projected columns, and its row locations have no line numbers.
        """
        if self.layout.schema.numeric_features:
            self.validate_numeric_block()
        source_name = self.layout.dialect.source_name
        columns = {
            field_index: self.rows.columns[field_index]
            for field_index in build_projection(self.layout).column_indices
            if field_index in self.rows.columns
        }
        rows = replace(self.rows, columns=columns, format_row_location=lambda _: source_name)
        return replace(self, rows=rows)

    def get_text_columns(self) -> list[arrow.StringArray]:
        """Return the cells of each of the schema's text columns as strings."""
        return [
            cast_to_strings(self.rows.columns[column.field_index])
            for column in self.layout.schema.text_columns
        ]

    def get_categorical_columns(self) -> list[arrow.StringArray]:
        """Return the cells of each of the schema's categorical features as strings."""
        return [
            self.get_category_cells(column) for column in self.layout.schema.categorical_features
        ]

    def get_category_cells(self, column: ColumnSpec) -> arrow.StringArray:
        """Return the cells of `column` as strings, with a list's items joined by commas."""
        cells = self.rows.columns[column.field_index]
        if column.unit == durations.TICKS_UNIT and pa.types.is_duration(cells.type):
            cells = durations.get_ticks(cells)
        return cast_to_strings(cells, ",")

    def get_group_column(self) -> arrow.StringArray | None:
        """Return the cells of the group column as strings, or None if the schema has none."""
        column = self.layout.schema.group_column
        return None if column is None else cast_to_strings(self.rows.columns[column.field_index])

    def validate_numeric_block(self) -> NumericBlock:
        """Return `numeric_block`, or raise ParseError for its first invalid cell."""
        block = self.numeric_block
        columns = self.layout.schema.numeric_features
        invalid_cells = [
            (row_index, column_index)
            for column_index, row_index in block.first_format_error_rows.items()
            if not columns[column_index].is_empty
        ]
        invalid_cells += [
            (row_index, column_index)
            for column_index, row_index in block.first_text_rows.items()
            if not _is_text_allowed(columns[column_index])
        ]
        if invalid_cells:
            row_index, column_index = min(invalid_cells)
            raise self._create_invalid_cell_error(row_index, column_index)
        return block

    def take_numeric_features(self, column_indices: IntArray) -> "FloatArray | CsrArray":
        """Return the numeric features at `column_indices`, shaped (len(column_indices), n_rows).

        Raise ParseError for an invalid cell in any numeric feature. A sparse `numeric_block` is
        resized in place to cover `column_indices`.
        """
        values = self.validate_numeric_block().values
        if not isinstance(values, np.ndarray):
            values.resize(max(values.shape[0], column_indices.max(initial=-1) + 1), len(self))
        return values[column_indices]

    @unlocked_cached_property
    def numeric_block(self) -> NumericBlock:
        """The numeric features, parsed on first access. Invalid cells are recorded, not raised."""
        schema = self.layout.schema
        if self.rows.sparse_matrix is None:
            return NumericBlock.from_columns(
                self.rows.columns, schema.numeric_features, len(self), schema.na_values
            )
        matrix = self.rows.sparse_matrix.T.tocsr()
        field_indices = [column.field_index for column in schema.numeric_features]
        if field_indices or not ALL_INPUT_FORMATS[self.layout.dialect.format].has_indexed_features:
            matrix.resize(max(matrix.shape[0], max(field_indices, default=0) + 1), len(self))
            matrix = matrix[field_indices]
        replace_missing_with_nan(matrix.data, schema.na_values)
        return NumericBlock(matrix)

    def _create_invalid_cell_error(self, row_index: int, column_index: int) -> ParseError:
        """Return the error for the cell at `row_index` of the numeric feature `column_index`."""
        column = self.layout.schema.numeric_features[column_index]
        cell = cast_to_strings(self.rows.columns[column.field_index])[row_index].as_py()
        is_format_error = self.numeric_block.first_format_error_rows.get(column_index) == row_index
        if is_format_error:
            message = _describe_format_error(cell, column)
        else:
            message = _describe_unexpected_text(cell, column)
        # With a model or a ranking, the column must keep the type that it had in training.
        is_type_inferred = "features" in self.layout.assumptions.inferred_roles
        if is_type_inferred and (not is_format_error or column.unit == durations.DURATION_UNIT):
            message += f"; or pass `--categorical {quote_argument(column.name)}`"
        return ParseError(f"{self.rows.format_row_location(row_index)}: {message}")


def _parse_labels(rows: ParsedBlock, layout: Layout) -> RawLabels:
    """Return the labels of `rows`, from the label columns or else from `layout.class_name`."""
    schema = layout.schema
    columns = [rows.columns[column.field_index] for column in schema.label_columns]
    if not columns:
        return RawLabels.from_constant(layout.class_name, rows.row_count)
    if len(columns) > 1:
        class_names = [column.name for column in schema.label_columns]
        return RawLabels.from_indicator_columns(columns, class_names, rows.format_row_location)
    na_values = schema.explicit_na_values | layout.assumptions.label_na_values
    labels = RawLabels.from_column(columns[0], schema, na_values)
    if schema.label_form == "vector":
        class_count = len(schema.label_columns[0].categories or ())
        return labels.decode_indicator_vectors(class_count, rows.format_row_location)
    return labels


def _match_repeated_headers(rows: ParsedBlock, layout: Layout) -> BoolArray:
    """Return a mask of the rows that repeat the header, as in files concatenated by `cat`."""
    fields = layout.dialect.physical_dialect.fields
    if len(fields) <= 1:
        return np.zeros(rows.row_count, bool)

    # One column that is parsed anyway eliminates most rows: first by length, then by value.
    role_columns = (*layout.schema.label_columns, *layout.schema.feature_columns)
    probe_index = next(
        (column.field_index for column in role_columns if column.field_index < len(fields)), 0
    )
    probe_cells = rows.columns[probe_index]
    probe_name = fields[probe_index].name
    padding = compute_byte_lengths(probe_cells) - len(probe_name.encode())
    is_header: BoolArray = (padding >= 0) & (padding <= _MAX_HEADER_PADDING_BYTES)
    values, codes = arrow.dictionary_encode(arrow.take(probe_cells, np.flatnonzero(is_header)))
    is_header[is_header] = _match_column_name(values, probe_name)[codes]

    for field_index, field in enumerate(fields):
        if not is_header.any():
            break
        cells = arrow.take(rows.columns[field_index], np.flatnonzero(is_header))
        is_header[is_header] = _match_column_name(cells, field.name)
    return is_header


def _match_column_name(cells: arrow.StringArray, name: str) -> BoolArray:
    """Return a mask of the `cells` that equal `name`, ignoring case, spacing and a leading BOM."""
    normalized = (" ".join(cell.lstrip("\ufeff").lower().split()) for cell in cells.to_pylist())
    return np.array([cell == name.lower() for cell in normalized], bool)


def _is_text_allowed(column: ColumnSpec) -> bool:
    """Return True if a cell of text in the numeric feature `column` is not an error."""
    return column.type == "open" or column.has_explicit_type or column.is_empty


def _describe_cell(cell: str, column: ColumnSpec) -> str:
    """Return `'cell' in column 'name'` for an error message, with a long `cell` truncated."""
    return f"{truncate_text(cell)!r} in column {column.name!r}"


def _describe_unexpected_text(cell: str, column: ColumnSpec) -> str:
    """Return the cause and remedy for text in a column of numbers, dates or durations."""
    expected = "a date" if column.type == "date" else "a number"
    if column.unit == durations.DURATION_UNIT:
        expected = "a duration"
    elif column.unit:
        expected += f" with unit {column.unit!r}"
    option = "--date" if column.type == "date" else "--numeric"
    return (
        f"cannot parse {_describe_cell(cell, column)} as {expected}; correct the value, or pass "
        f"`{option} {quote_argument(column.name)}` to treat it as missing"
    )


def _describe_format_error(cell: str, column: ColumnSpec) -> str:
    """Return the cause and remedy for a number or date that the format of `column` excludes."""
    subject = _describe_cell(cell, column)
    if column.type == "open" and dates.parse_date_by_order(cell):
        return (
            f"{subject} is a date, but the column is empty in the sampled rows; "
            f"pass `--date {quote_argument(column.name)}`"
        )
    if column.unit == durations.DURATION_UNIT:
        return (
            f"{subject} has no unit, but the column contains durations; save it with a duration "
            "type, or as text such as '0 days 01:30:00' or 'PT90M'"
        )
    if column.type == "date":
        format_name = "date order"
        options = "`--date-order dmy`, `--date-order mdy` or `--date-order ymd`"
    else:
        format_name = "decimal separator"
        options = "`--decimal .` or `--decimal ,`"
    if column.parse_format == AMBIGUOUS:
        return f"{subject} can be parsed in two ways; pass {options}"
    return (
        f"cannot parse {subject} with {format_name} {column.parse_format!r}; "
        f"correct the value, or pass {options}"
    )
