"""The reader for CSV and TSV."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import ByteArray, IntArray
from featsel_cli.core.schema import Dialect
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import ParseError, pluralize
from featsel_cli.kernels import field_splitting_kernels
from featsel_cli.kernels.field_splitting_kernels import DelimitedSyntax, FieldSpans
from featsel_cli.readers import numbers
from featsel_cli.readers.base import (
    ColumnProjection,
    NumberedRecord,
    ParsedBlock,
    UntypedTableReader,
    check_column_limit,
    compute_sample_row_count,
)
from featsel_cli.readers.blocks import LineBlock, LineFormatReader, count_newlines
from featsel_cli.readers.column_conversion import StringViewColumns
from featsel_cli.readers.escaped_cells import unescape_cells
from featsel_cli.readers.stream import validate_utf8

_WIDTH_SAMPLE_RECORDS = 100
_MAX_TESTED_COLUMNS = 10
_MAX_TESTED_VALUES = 100
_MIN_ROWS_PER_LABEL = 4
_MAX_LABEL_BYTES = 100


class DelimitedRecords(NamedTuple):
    """The records of a block, which may differ in their number of fields."""

    cells: StringViewColumns
    """Shape (1, n_fields): the fields of all records, in order."""
    field_offsets: IntArray
    """Shape (n_records + 1,): the offsets of the records in `cells`."""
    line_numbers: IntArray
    """Shape (n_records + 1,): the first line of each record, then the line after the last."""
    trimmed_field_counts: IntArray
    """Each record's field count without trailing blank fields, or -1 if a quote is never closed."""

    @classmethod
    def from_block(cls, block: LineBlock, dialect: Dialect) -> Self:
        """Return the records of `block`, split into fields as `dialect` specifies."""
        data = _to_byte_array(block.data, dialect)
        syntax = _create_syntax(dialect)
        newline_count = block.newline_count
        if newline_count is None:
            newline_count = count_newlines(block.data)
        # The last record may lack a newline, and offsets need one more element than records.
        record_capacity = newline_count + 2
        field_capacity = min(record_capacity * len(dialect.fields), len(data) + 1)
        while True:
            spans = _allocate_field_spans(field_capacity, record_capacity)
            record_count = field_splitting_kernels.find_field_spans(data, syntax, spans)
            if record_count >= 0:
                break
            # The records have more fields than the dialect, so retry with an upper bound.
            delimiter_count = field_splitting_kernels.count_byte(data, int(syntax.delimiter[0]))
            field_capacity = record_capacity + delimiter_count
        field_count = spans.field_offsets[record_count]
        starts = spans.starts[None, :field_count]
        ends = spans.ends[None, :field_count]
        return cls(
            cells=StringViewColumns(data, starts, ends, syntax.quote_byte),
            field_offsets=spans.field_offsets[: record_count + 1],
            line_numbers=spans.line_numbers[: record_count + 1] + block.first_line_number,
            trimmed_field_counts=spans.trimmed_field_counts[:record_count],
        )

    @property
    def field_counts(self) -> IntArray:
        """The number of fields in each record, including trailing blank fields."""
        return np.diff(self.field_offsets)

    def decode_rows(self, max_rows: int | None = None) -> list[NumberedRecord]:
        """Return the line number and cells of the first `max_rows` records that are not blank."""
        record_indices = np.flatnonzero(self.trimmed_field_counts)[:max_rows]
        record_count = record_indices.max(initial=-1) + 1
        offsets = self.field_offsets[: record_count + 1].tolist()
        cells = self.cells.copy_strings(0, slice(offsets[-1])).to_pylist()
        rows = [cells[start:end] for start, end in pairwise(offsets)]
        line_numbers = self.line_numbers.tolist()
        return [(line_numbers[index], rows[index]) for index in record_indices.tolist()]

    def get_raw_record(self, record_index: int) -> bytes:
        """Return the bytes of a record as written, except for a quote at either end."""
        start = self.cells.starts[0, self.field_offsets[record_index]]
        end = self.cells.ends[0, self.field_offsets[record_index + 1] - 1]
        return self.cells.data[start:end].tobytes()

    def find_enclosed_rows(self, dialect: Dialect) -> Iterator[tuple[int, int]]:
        """Yield `(record_index, row_count)` for each record whose quotes seem to enclose rows.

        Each line has as many fields as the record. Most also resemble the other records in a column
        of labels or numbers; where there is no such column, they do not read as prose.
        """
        candidate_indices = self._find_full_line_records(dialect)
        if not len(candidate_indices):
            return
        predicates = self._create_cell_predicates(int(self.field_counts[candidate_indices[0]]))
        for record_index in candidate_indices.tolist():
            text = self.get_raw_record(record_index).decode(errors="replace")
            rows = [line.split(dialect.delimiter) for line in text.split("\n") if line.strip()]
            if predicates:
                is_enclosed = _has_matching_column(rows, predicates)
            else:
                is_enclosed = f"{dialect.delimiter} " not in text
            if is_enclosed and len(rows) > 1:
                yield record_index, len(rows)

    def _find_full_line_records(self, dialect: Dialect) -> IntArray:
        """Return the indices of the multi-line records whose lines each have a full field count."""
        # A single column of CSV is quoted for its commas, but one of TSV may be plain lines.
        min_field_count = 1 if dialect.format == "tsv" and len(dialect.fields) == 1 else 2
        is_multiline = np.diff(self.line_numbers) > 1
        indices = np.flatnonzero(is_multiline & (self.field_counts >= min_field_count))
        starts = self.cells.starts[0, self.field_offsets[indices]]
        ends = self.cells.ends[0, self.field_offsets[indices + 1] - 1]
        delimiter = _create_syntax(dialect).delimiter
        has_full_rows = np.empty(len(indices), np.uint8)
        field_splitting_kernels.mask_spans_with_full_rows(
            self.cells.data, delimiter, starts, ends, self.field_counts[indices], has_full_rows
        )
        return indices[has_full_rows > 0]

    def _create_cell_predicates(self, field_count: int) -> dict[int, Callable[[str], bool]]:
        """Return, for each column of labels or numbers, a test of whether a cell belongs in it.

        The columns are those of the records that have `field_count` fields.
        """
        first_cell_indices = self.field_offsets[:-1][self.field_counts == field_count]
        predicates: dict[int, Callable[[str], bool]] = {}
        for column_index in range(min(field_count, _MAX_TESTED_COLUMNS)):
            cell_indices = first_cell_indices + column_index
            lengths = self.cells.ends[0, cell_indices] - self.cells.starts[0, cell_indices]
            if lengths.mean() > _MAX_LABEL_BYTES:
                continue
            cells = self.cells.copy_strings(0, cell_indices)
            values, _ = arrow.dictionary_encode(cells)
            if len(values) < len(cells) / _MIN_ROWS_PER_LABEL:
                labels = {value.strip() for value in values.to_pylist()} - {""}
                if labels:
                    predicates[column_index] = labels.__contains__
            # The first value is not tested, as it may be the header.
            elif len(values) > 1 and all(map(_is_number, values[1:_MAX_TESTED_VALUES].to_pylist())):
                predicates[column_index] = _is_number
        return predicates

    def unescape_formulas(self, dialect: Dialect) -> Self:
        """Return the records without the apostrophes that featsel writes before formulas in CSV.

        If `dialect` is not CSV, they are returned unchanged.
        """
        if dialect.format != "csv":
            return self
        return self._replace(cells=unescape_cells(self.cells, dialect.literal_prefixes))

    def to_columns(self, record_indices: IntArray, column_count: int) -> StringViewColumns:
        """Return the records at `record_indices`, truncated or padded to `column_count` cells."""
        cells = self.cells
        has_all_records = len(record_indices) == len(self.trimmed_field_counts)
        if has_all_records and (self.field_counts == column_count).all():
            starts = cells.starts.reshape(-1, column_count)
            ends = cells.ends.reshape(-1, column_count)
        else:
            field_indices = self.field_offsets[record_indices, None] + np.arange(column_count)
            is_present = field_indices < self.field_offsets[record_indices + 1, None]
            # An absent field gets the empty span at offset 0.
            starts = cells.starts.take(field_indices, mode="clip") * is_present
            ends = cells.ends.take(field_indices, mode="clip") * is_present
        return StringViewColumns(cells.data, starts, ends, cells.quote_byte)


class DelimitedReader(LineFormatReader, UntypedTableReader[LineBlock]):
    """Reads delimited text, in which a quoted field may span several lines."""

    def parse_head(self, dialect: Dialect) -> DelimitedRecords:
        """Return the records in the stream's head, except a last one that may be incomplete."""
        data = self.stream.peek_head()
        if not self.stream.is_head_entire_input:
            data = data[: self.find_complete_records_end(data, dialect)] or data
        block = LineBlock(data, 1).slice_from_line(dialect.skip_rows + 1)
        return DelimitedRecords.from_block(block, dialect)

    def read_sample_records(self, dialect: Dialect) -> list[NumberedRecord]:
        """Return the line number and cells of the first non-blank records, including any header.

        The stream is not consumed. Raise `DataError` if there are too many columns.
        """
        records = self.parse_head(dialect)
        field_counts = records.field_counts[records.trimmed_field_counts != 0]
        column_count = int(field_counts[:_WIDTH_SAMPLE_RECORDS].max(initial=1))
        check_column_limit(self.name, column_count)
        # The first record may be the header.
        max_rows = compute_sample_row_count(column_count) + 1
        return records.unescape_formulas(dialect).decode_rows(max_rows)

    @staticmethod
    def find_complete_records_end(lines: bytes, dialect: Dialect) -> int:
        """Return the byte length of `lines` without a last record whose quote is still open."""
        if not dialect.quote_char or dialect.quoting == "within-lines":
            return len(lines)
        return field_splitting_kernels.scan_complete_records(
            _to_byte_array(lines, dialect), _create_syntax(dialect)
        )

    @classmethod
    def parse_block(
        cls, block: LineBlock, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the records of `block` as string columns, skipping blank ones.

        An unclosed quote or a wrong field count raises `ParseError`, or is skipped with
        --skip-bad-rows. Inferred quotes that seem to enclose whole rows always raise.
        """
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        records = DelimitedRecords.from_block(block, dialect)
        if dialect.quoting == "inferred":
            _check_enclosed_rows(records, dialect)
        column_count = len(dialect.fields)
        trimmed_counts = records.trimmed_field_counts
        is_bad = (trimmed_counts < 0) | (trimmed_counts > column_count)
        is_bad |= (trimmed_counts > 0) & (records.field_counts < dialect.min_field_count)
        bad_row_count = 0
        for record_index in np.flatnonzero(is_bad).tolist():
            cause = _describe_bad_record(records, record_index, dialect)
            bad_row_count += dialect.handle_bad_row(records.line_numbers[record_index], cause)
        is_blank = trimmed_counts == 0
        if dialect.keep_empty_records:
            is_blank &= records.field_counts == 1
        record_indices = np.flatnonzero(~is_blank & ~is_bad)
        line_numbers = records.line_numbers[record_indices]
        return ParsedBlock(
            row_count=len(record_indices),
            columns=records.unescape_formulas(dialect).to_columns(record_indices, column_count),
            format_row_location=lambda row_index: dialect.format_location(line_numbers[row_index]),
            bad_row_count=bad_row_count,
            blank_line_count=int(is_blank.sum()),
        )


def _to_byte_array(data: bytes, dialect: Dialect) -> ByteArray:
    """Return `data` as an array. If the delimiter is a space, tabs become spaces."""
    if dialect.delimiter == " ":
        data = data.replace(b"\t", b" ")
    return np.frombuffer(data, np.uint8)


def _create_syntax(dialect: Dialect) -> DelimitedSyntax:
    """Return the settings of `dialect` that the field splitting kernels need."""
    allow_quoted_newlines = dialect.quoting != "within-lines"
    return DelimitedSyntax(
        delimiter=np.frombuffer(dialect.delimiter.encode(), np.uint8),
        quote_byte=ord(dialect.quote_char) if dialect.quote_char else -1,
        allow_quoted_newlines=allow_quoted_newlines,
        allow_unmatched_quotes=dialect.format == "tsv" or not allow_quoted_newlines,
        skip_initial_space=dialect.skip_initial_space,
    )


def _allocate_field_spans(field_capacity: int, record_capacity: int) -> FieldSpans:
    """Return uninitialized arrays for `field_capacity` fields and `record_capacity` records."""
    return FieldSpans(
        starts=np.empty(field_capacity, np.int64),
        ends=np.empty(field_capacity, np.int64),
        field_offsets=np.empty(record_capacity, np.int64),
        line_numbers=np.empty(record_capacity, np.int64),
        trimmed_field_counts=np.empty(record_capacity, np.int64),
    )


def _is_number(cell: str) -> bool:
    """Return True if `cell` is a formatted number with either decimal separator, "." or ","."""
    return bool(numbers.find_decimal_separators(cell))


def _has_matching_column(
    rows: list[list[str]], predicates: dict[int, Callable[[str], bool]]
) -> bool:
    """Return True if most cells in some column of `rows` satisfy that column's predicate."""
    for column_index, cells in enumerate(zip(*rows, strict=False)):
        if column_index in predicates:
            match_count = sum(predicates[column_index](cell.strip('" \r')) for cell in cells)
            if match_count > len(rows) / 2:
                return True
    return False


def _check_enclosed_rows(records: DelimitedRecords, dialect: Dialect) -> None:
    """Raise `ParseError` if a quoted field in `records` appears to contain whole rows."""
    enclosed = next(records.find_enclosed_rows(dialect), None)
    if enclosed is None:
        return
    record_index, row_count = enclosed
    raise ParseError(
        f"{dialect.format_location(records.line_numbers[record_index])}: quotes enclose what look "
        f"like {row_count:,} rows; pass `--quote none` if they are rows, or "
        f"`--quote {quote_argument(str(dialect.quote_char))}` if they are one field"
    )


def _describe_bad_record(records: DelimitedRecords, record_index: int, dialect: Dialect) -> str:
    """Return the cause and remedy for a record with an unclosed quote or a wrong field count."""
    if records.trimmed_field_counts[record_index] < 0:
        return (
            "a quote is never closed; close it, or pass `--quote none` if quotes are ordinary "
            "characters"
        )
    raw_record = records.get_raw_record(record_index)
    if b'\\"' in raw_record:
        remedy = 'a quote within quotes must be doubled (""), not escaped (\\"); correct the row'
    elif _has_other_opening_quote(raw_record, dialect):
        remedy = "correct the row, or specify the quote character with --quote"
    else:
        remedy = "correct the row, or quote each field that contains the delimiter"
    field_count = records.field_offsets[record_index + 1] - records.field_offsets[record_index]
    return (
        f"expected {pluralize(len(dialect.fields), 'field')}, "
        f"got {pluralize(int(field_count), 'field')}; {remedy}"
    )


def _has_other_opening_quote(raw_record: bytes, dialect: Dialect) -> bool:
    """Return True if a field starts with a quote character other than `dialect.quote_char`."""
    return any(
        raw_record.startswith(quote.encode())
        or f"{dialect.delimiter}{quote}".encode() in raw_record
        for quote in "'\""
        if quote != dialect.quote_char
    )
