"""The reader for Weka's ARFF, dense and sparse.

A regular block is parsed as a whole by `arff_block_parser`, and any other by `arff_line_parser`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, IntArray, lengths_to_offsets, offsets_to_row_indices
from featsel_cli.core.schema import ColumnSpec, Dialect, Field
from featsel_cli.errors import DataError, truncate_text
from featsel_cli.readers import blocks
from featsel_cli.readers.base import (
    ColumnProjection,
    ParsedBlock,
    check_column_limit,
    compute_sample_row_count,
)
from featsel_cli.readers.blocks import LineBlock, LineFormatReader
from featsel_cli.readers.formats import arff_block_parser, arff_line_parser
from featsel_cli.readers.formats.arff_block_parser import ArffEntries, IrregularBlockError
from featsel_cli.readers.numeric import NumericBlock
from featsel_cli.readers.stream import InputStream, validate_utf8


class _ArffHeader(NamedTuple):
    """The declared attributes, and the rows in the block that contains the first row."""

    fields: tuple[Field, ...]
    first_data_block: LineBlock
    is_sparse: bool


class ArffReader(LineFormatReader):
    """Reads ARFF. As in Weka, a nominal value that a sparse row omits is the first one declared."""

    def __init__(self, stream: InputStream) -> None:
        """Consume and parse the ARFF header of `stream`. Raise `DataError` if it is invalid."""
        super().__init__(stream)
        self._unread_blocks = blocks.split_into_blocks(stream)
        self._header = _read_header(self._unread_blocks, Dialect(self.name, "arff"))

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with the header's attributes as fields, and `is_sparse` set.

        The label is the only nominal attribute, or else the last attribute.
        """
        fields = self._header.fields
        # Weka's text filters move the class to the front, and leave only numbers after it.
        nominal_indices = [index for index, field in enumerate(fields) if field.categories]
        label_index = nominal_indices[0] if len(nominal_indices) == 1 else len(fields) - 1
        return replace(
            dialect, fields=fields, label_index=label_index, is_sparse=self._header.is_sparse
        )

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return the first cells of each date attribute, to infer its format. Others are empty."""
        sample = super().read_sample_columns(dialect)
        date_indices = tuple(
            index for index, field in enumerate(dialect.fields) if field.type == "date"
        )
        if date_indices:
            projection = ColumnProjection(date_indices)
            columns = self.parse_block(self._header.first_data_block, dialect, projection).columns
            row_count = compute_sample_row_count(len(date_indices))
            for index in date_indices:
                sample[index] = columns[index][:row_count].to_pylist()
        return sample

    def iter_blocks(self, dialect: Dialect, projection: ColumnProjection) -> Iterator[LineBlock]:
        """Return a single-pass iterator of the unparsed blocks of lines after `@data`."""
        return chain([self._header.first_data_block], self._unread_blocks)

    @classmethod
    def parse_block(
        cls, block: LineBlock, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the dense or sparse ARFF rows of `block` as columns, vectorized where possible.

        A malformed row raises `ParseError`, or is skipped with --skip-bad-rows. An undeclared
        nominal value or an instance weight other than 1 raises `DataError`.
        """
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        attribute_count = len(dialect.fields)
        with suppress(IrregularBlockError):
            if dialect.is_sparse:
                entries = arff_block_parser.parse_sparse_block(block, attribute_count)
                return _convert_entries(entries, dialect, projection)
            line_numbers, columns = arff_block_parser.parse_dense_block(block, attribute_count)
            return _create_validated_block(line_numbers, columns, dialect, projection)
        entries, bad_row_count = _parse_lines(block, dialect)
        return replace(_convert_entries(entries, dialect, projection), bad_row_count=bad_row_count)


def _read_header(line_blocks: Iterator[LineBlock], dialect: Dialect) -> _ArffHeader:
    """Return the ARFF attributes and first data block, consuming `line_blocks` up to that block.

    Raise `DataError` if the header is invalid.
    """
    fields: dict[str, Field] = {}
    line_number = 0
    is_in_data = False
    for block in line_blocks:
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        for line_number, _, tokens in _iter_statements(block):
            keyword = tokens[0].lower()
            if is_in_data:
                data_block = block.slice_from_line(line_number)
                return _ArffHeader(tuple(fields.values()), data_block, is_sparse=keyword == "{")
            location = dialect.format_location(line_number)
            if keyword == "@attribute":
                field = _parse_attribute(tokens[1:], location)
                if field.name in fields:
                    raise DataError(
                        f"{location}: duplicate attribute name {truncate_text(field.name)!r}; "
                        "rename the attribute"
                    )
                fields[field.name] = field
                check_column_limit(dialect.source_name, len(fields))
            elif keyword == "@data" and fields:
                is_in_data = True
            elif keyword != "@relation" or fields:
                raise DataError(
                    f"{location}: expected @attribute or @data, got {truncate_text(tokens[0])!r}"
                )
    if not is_in_data:
        raise DataError(
            f"{dialect.format_location(line_number)}: the ARFF header ends without @data; add that "
            "line before the rows"
        )
    return _ArffHeader(tuple(fields.values()), LineBlock(b"\n", line_number), is_sparse=False)


def _parse_attribute(tokens: list[str], location: str) -> Field:
    """Return the field that the `tokens` after `@attribute` declare, or raise a `DataError`."""
    try:
        return arff_line_parser.parse_attribute(tokens)
    except ValueError:
        raise DataError(
            f"{location}: invalid ARFF attribute; expected a name, in quotes if it has spaces, and "
            "then one of the types numeric, string, date or {a,b}"
        ) from None


def _iter_statements(block: LineBlock) -> Iterator[tuple[int, str, list[str]]]:
    """Yield `(line_number, line, tokens)` for each line that is not blank or a comment."""
    for line_number, line in block.iter_non_blank_lines():
        tokens = arff_line_parser.tokenize_line(line)
        if tokens:
            yield line_number, line, tokens


def _parse_lines(block: LineBlock, dialect: Dialect) -> tuple[ArffEntries, int]:
    """Parse `block` line by line, and return its cells and the number of skipped rows.

    A malformed row raises unless --skip-bad-rows is set. An instance weight other than 1 always
    does.
    """
    rows_by_line: dict[int, dict[int, str]] = {}
    bad_row_count = 0
    for line_number, line, tokens in _iter_statements(block):
        try:
            rows_by_line[line_number] = arff_line_parser.parse_row(tokens, len(dialect.fields))
        except arff_line_parser.InstanceWeightError:
            raise DataError(
                f"{dialect.format_location(line_number)}: the row has an instance weight other "
                "than 1, but featsel counts every row once; remove the weights"
            ) from None
        except ValueError as error:
            cause = f"cannot parse {truncate_text(line.strip())!r}: {error}; correct the row"
            bad_row_count += dialect.handle_bad_row(line_number, cause)
    rows = rows_by_line.values()
    cells, row_offsets = arrow.flatten_string_lists([list(row.values()) for row in rows])
    entries = ArffEntries(
        line_numbers=np.fromiter(rows_by_line, np.int64),
        row_offsets=row_offsets,
        attribute_indices=np.fromiter(chain.from_iterable(rows), np.int64),
        cells=cells,
    )
    return entries, bad_row_count


def _convert_entries(
    entries: ArffEntries, dialect: Dialect, projection: ColumnProjection
) -> ParsedBlock:
    """Return a `ParsedBlock` of the columns in `projection`, from the ARFF cells `entries`.

    A sparse file's numeric attributes form a matrix, and all others string columns. Raise
    `DataError` for an undeclared nominal value, or a non-number in the matrix.
    """
    matrix_indices = projection.numeric_indices if dialect.is_sparse else frozenset()
    column_indices = [index for index in projection.column_indices if index not in matrix_indices]
    columns = _build_columns(entries, dialect, column_indices)
    parsed = _create_validated_block(entries.line_numbers, columns, dialect, projection)
    if not dialect.is_sparse:
        return parsed
    return replace(parsed, sparse_matrix=_build_sparse_matrix(entries, dialect, matrix_indices))


def _create_validated_block(
    line_numbers: IntArray,
    columns: Mapping[int, arrow.StringArray],
    dialect: Dialect,
    projection: ColumnProjection,
) -> ParsedBlock:
    """Return `columns` as a block. Raise if a projected column has an undeclared nominal value."""

    def format_row_location(row_index: int) -> str:
        """Return the source name and line number of row `row_index`, for an error message."""
        return dialect.format_location(line_numbers[row_index])

    for index in projection.column_indices:
        field = dialect.fields[index]
        if not field.categories:
            continue
        undeclared_values = set(columns[index].unique().to_pylist()) - {"", *field.categories}
        if undeclared_values:
            cells = columns[index].to_pylist()
            row_index = min(cells.index(value) for value in undeclared_values)
            raise DataError(
                f"{format_row_location(row_index)}: {truncate_text(cells[row_index])!r} is not a "
                f"declared value of attribute {field.name!r}; correct the row, or add the value to "
                "that @attribute line"
            )
    return ParsedBlock(len(line_numbers), columns, format_row_location)


def _build_columns(
    entries: ArffEntries, dialect: Dialect, column_indices: list[int]
) -> dict[int, arrow.StringArray]:
    """Return the attributes at `column_indices` as dense columns, with defaults where omitted."""
    row_count = len(entries.line_numbers)
    column_count = len(column_indices)
    position_by_attribute = np.full(len(dialect.fields), -1)
    position_by_attribute[column_indices] = np.arange(column_count)
    entry_positions = position_by_attribute.take(entries.attribute_indices)
    entry_indices = np.flatnonzero(entry_positions >= 0)
    entry_rows = offsets_to_row_indices(entries.row_offsets)[entry_indices]

    # `value_indices` is column-major, and refers to the defaults followed by the entries' cells.
    defaults = [_get_default_value(dialect.fields[index]) for index in column_indices]
    values = pa.concat_arrays([arrow.from_strings(defaults), entries.cells])
    value_indices = np.repeat(np.arange(column_count), row_count)
    cell_indices = entry_positions[entry_indices] * row_count + entry_rows
    value_indices[cell_indices] = column_count + entry_indices
    cells = arrow.take(values, value_indices)
    return {
        index: cells.slice(position * row_count, row_count)
        for position, index in enumerate(column_indices)
    }


def _get_default_value(field: Field) -> str:
    """Return the value of `field` in a sparse row that omits it."""
    if field.type == "numeric":
        return "0"
    return field.categories[0] if field.categories else ""


def _build_sparse_matrix(
    entries: ArffEntries, dialect: Dialect, numeric_indices: frozenset[int]
) -> CsrArray:
    """Return the `entries` at `numeric_indices` as a CSR matrix of shape (n_rows, n_attributes).

    Raise `DataError` if a value is not a number.
    """
    from scipy import sparse

    is_numeric = np.isin(entries.attribute_indices, np.fromiter(numeric_indices, int), kind="table")
    entry_indices = np.flatnonzero(is_numeric)
    attribute_indices = entries.attribute_indices[entry_indices]
    indptr = lengths_to_offsets(is_numeric)[entries.row_offsets]
    cells = arrow.take(entries.cells, entry_indices)
    column = ColumnSpec(name="", field_index=0, type="numeric", parse_format=".,")
    numbers = NumericBlock.from_columns({0: cells}, [column], len(cells))
    if numbers.first_text_rows:
        cell_index = numbers.first_text_rows[0]
        line_number = entries.line_numbers[offsets_to_row_indices(indptr)[cell_index]]
        raise DataError(
            f"{dialect.format_location(line_number)}: cannot parse "
            f"{truncate_text(cells[cell_index].as_py())!r} in numeric attribute "
            f"{dialect.fields[attribute_indices[cell_index]].name!r}; correct the value, or write "
            "? if it is missing"
        )
    shape = len(entries.line_numbers), len(dialect.fields)
    return sparse.csr_array((numbers.values[0], attribute_indices, indptr), shape)
