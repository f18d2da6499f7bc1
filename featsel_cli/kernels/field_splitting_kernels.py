"""Kernels that split delimited text into records and fields."""

from typing import NamedTuple

from featsel_cli.kernels.intrinsics import (
    clear_lowest_bit,
    copy_bytes,
    count_set_bits,
    count_trailing_zeros,
    mask_bytes_equal,
)
from featsel_cli.kernels.loader import Int64Vector, UInt8Vector, kernel

LF, CR, SPACE = 10, 13, 32
QUOTE_LITERAL, QUOTE_UNCLOSED, QUOTE_MALFORMED = -1, -2, -3
"""What `find_closing_quote` returns for a quote that does not open a quoted field."""


class DelimitedSyntax(NamedTuple):
    """The delimiter and quoting rules. The last three fields are booleans."""

    delimiter: UInt8Vector
    quote_byte: int
    """The quote character, or -1 if quoting is disabled."""
    allow_quoted_newlines: int
    allow_unmatched_quotes: int
    """An unmatched quote is literal text, as in TSV, and not an error."""
    skip_initial_space: int


class FieldSpans(NamedTuple):
    """Field i is `data[starts[i] : ends[i]]`.

    Record r has the fields `field_offsets[r] : field_offsets[r + 1]`, and `line_numbers[r]` lines
    precede it.
    """

    starts: Int64Vector
    ends: Int64Vector
    field_offsets: Int64Vector
    line_numbers: Int64Vector
    trimmed_field_counts: Int64Vector
    """For each record, its field count without trailing blanks, or -1 for an unclosed quote."""


def find_either_byte(data: UInt8Vector, offset: int, end: int, byte_a: int, byte_b: int) -> int:
    """Return the offset of the first `byte_a` or `byte_b` in `data[offset:end]`, or `end`."""
    while offset < end and offset + 64 <= len(data):
        matches = mask_bytes_equal(data, offset, byte_a) | mask_bytes_equal(data, offset, byte_b)
        if matches:
            return min(offset + count_trailing_zeros(matches), end)
        offset += 64
    while offset < end and data[offset] != byte_a and data[offset] != byte_b:
        offset += 1
    return min(offset, end)


def count_byte_in_range(data: UInt8Vector, start: int, end: int, byte: int) -> int:
    """Count the occurrences of `byte` in `data[start:end]`."""
    count = 0
    while start + 64 <= end:
        count += count_set_bits(mask_bytes_equal(data, start, byte))
        start += 64
    for offset in range(start, end):
        count += data[offset] == byte
    return count


def is_delimiter(data: UInt8Vector, offset: int, delimiter: UInt8Vector) -> bool:
    """Return True if `delimiter` starts at `offset`, which may be out of bounds."""
    if offset < 0 or offset + len(delimiter) > len(data):
        return False
    matched = 0
    while matched < len(delimiter) and data[offset + matched] == delimiter[matched]:
        matched += 1
    return matched == len(delimiter)


def find_field_end(data: UInt8Vector, offset: int, delimiter: UInt8Vector) -> int:
    """Return the offset of the next delimiter or line feed from `offset`, or `len(data)`."""
    while True:
        offset = find_either_byte(data, offset, len(data), delimiter[0], LF)
        if offset == len(data) or len(delimiter) == 1 or data[offset] == LF:
            return offset
        if is_delimiter(data, offset, delimiter):
            return offset
        offset += 1


def is_closing_quote(data: UInt8Vector, quote_offset: int, delimiter: UInt8Vector) -> bool:
    """Return True if only spaces and CRs lie between `quote_offset` and the end of its field."""
    offset = quote_offset + 1
    while offset < len(data) and data[offset] != LF and not is_delimiter(data, offset, delimiter):
        if data[offset] != CR and data[offset] != SPACE:
            return False
        offset += 1
    return True


def find_closing_quote(data: UInt8Vector, opening_offset: int, syntax: DelimitedSyntax) -> int:
    """Return the offset of the quote that closes the field at `opening_offset`.

    If there is none, return QUOTE_LITERAL, QUOTE_UNCLOSED or QUOTE_MALFORMED.
    """
    stop_byte = syntax.quote_byte if syntax.allow_quoted_newlines else LF
    offset = find_either_byte(data, opening_offset + 1, len(data), syntax.quote_byte, stop_byte)
    while (
        offset + 1 < len(data)
        and data[offset] == syntax.quote_byte
        and data[offset + 1] == syntax.quote_byte
    ):
        offset = find_either_byte(data, offset + 2, len(data), syntax.quote_byte, stop_byte)
    if offset == len(data) or data[offset] == LF:
        return QUOTE_UNCLOSED if syntax.allow_quoted_newlines else QUOTE_LITERAL
    if is_closing_quote(data, offset, syntax.delimiter):
        return offset
    if syntax.allow_unmatched_quotes:
        return QUOTE_LITERAL
    # A multi-line field with text after its closing quote has consumed the following records.
    return QUOTE_MALFORMED if count_byte_in_range(data, opening_offset, offset, LF) else offset


def is_field_start(data: UInt8Vector, offset: int, syntax: DelimitedSyntax) -> bool:
    """Return True if `offset` follows a delimiter or a line feed, skipped spaces aside."""
    while offset and data[offset - 1] != LF:
        if is_delimiter(data, offset - len(syntax.delimiter), syntax.delimiter):
            return True
        if not syntax.skip_initial_space or data[offset - 1] != SPACE:
            return False
        offset -= 1
    return True


def is_blank(data: UInt8Vector, start: int, end: int) -> bool:
    """Return True if `data[start:end]` holds only spaces and control characters."""
    while start < end and data[start] <= SPACE:
        start += 1
    return start == end


def scan_unquoted_fields(
    data: UInt8Vector, offset: int, syntax: DelimitedSyntax, spans: FieldSpans, field_count: int
) -> tuple[int, int]:
    """Append to `spans` the fields from `offset` that end before any quote or line feed.

    This is the fast path for one-byte delimiters. Return the new `offset` and `field_count`.
    """
    window = offset
    unquoted_length = 64 if len(syntax.delimiter) == 1 and not syntax.skip_initial_space else 0
    while unquoted_length == 64 and window + 64 <= len(data):
        stop_mask = mask_bytes_equal(data, window, LF)
        stop_mask |= mask_bytes_equal(data, window, syntax.quote_byte)
        delimiter_mask = mask_bytes_equal(data, window, syntax.delimiter[0])
        unquoted_length = count_trailing_zeros(stop_mask)
        while count_trailing_zeros(delimiter_mask) < unquoted_length and field_count < len(
            spans.starts
        ):
            end = window + count_trailing_zeros(delimiter_mask)
            spans.starts[field_count], spans.ends[field_count] = offset, end
            offset = end + 1
            field_count += 1
            delimiter_mask = clear_lowest_bit(delimiter_mask)
        # Stop after a window without a delimiter: `find_field_end` is faster on long fields.
        unquoted_length = unquoted_length if offset > window else 0
        window += 64
    return offset, field_count


@kernel
def count_byte(data: UInt8Vector, byte: int) -> int:
    """Count the occurrences of `byte` in `data`."""
    return count_byte_in_range(data, 0, len(data), byte)


@kernel
def scan_complete_records(data: UInt8Vector, syntax: DelimitedSyntax) -> int:
    """Return the offset of the first record with a quote that is still open, or `len(data)`.

    `data` must consist of whole lines.
    """
    offset = record_start = quoted_end = 0
    while True:
        quote_offset = find_either_byte(
            data, offset, len(data), syntax.quote_byte, syntax.quote_byte
        )
        if quote_offset == len(data):
            return len(data)
        offset = quote_offset + 1
        if is_field_start(data, quote_offset, syntax):
            # Line breaks after the previous quoted field are outside quotes.
            line_start = quote_offset
            while line_start > quoted_end and data[line_start - 1] != LF:
                line_start -= 1
            record_start = line_start if line_start > quoted_end else record_start
            closing_offset = find_closing_quote(data, quote_offset, syntax)
            if closing_offset == QUOTE_UNCLOSED:
                return record_start
            offset = quoted_end = max(closing_offset + 1, offset)


@kernel
def find_field_spans(data: UInt8Vector, syntax: DelimitedSyntax, spans: FieldSpans) -> int:
    """Write the span of each field, without its quotes, to `spans`.

    Return the number of records, or -1 if `spans` has too little capacity for the fields.
    """
    offset = field_count = record = line = 0
    while offset < len(data):
        first_field = field_count
        closing_offset = QUOTE_LITERAL
        has_unclosed_quote = is_record_end = False
        spans.field_offsets[record] = first_field
        spans.line_numbers[record] = line
        while not is_record_end:
            offset, field_count = scan_unquoted_fields(data, offset, syntax, spans, field_count)
            while syntax.skip_initial_space and offset < len(data) and data[offset] == SPACE:
                offset += 1
            start = offset
            closing_offset = QUOTE_LITERAL
            if offset < len(data) and data[offset] == syntax.quote_byte:
                closing_offset = find_closing_quote(data, offset, syntax)
                has_unclosed_quote = has_unclosed_quote or (
                    closing_offset < QUOTE_LITERAL and not syntax.allow_unmatched_quotes
                )
            end = offset = find_field_end(data, max(offset, closing_offset), syntax.delimiter)
            is_record_end = offset == len(data) or data[offset] == LF
            offset += 1 if is_record_end else len(syntax.delimiter)
            while is_record_end and end > start and data[end - 1] == CR:
                end -= 1
            if closing_offset >= 0 and is_closing_quote(data, closing_offset, syntax.delimiter):
                line += count_byte_in_range(data, start, closing_offset, LF)
                start, end = start + 1, closing_offset
            elif (
                start == end
                and field_count > first_field
                and syntax.skip_initial_space
                and syntax.delimiter[0] == SPACE
            ):
                continue
            if field_count == len(spans.starts):
                return -1
            spans.starts[field_count], spans.ends[field_count] = start, end
            field_count += 1
        last_field = field_count - 1
        # A line that is one quoted empty field is a record, and not a blank line.
        if last_field > first_field or closing_offset < 0:
            while last_field >= first_field and is_blank(
                data, spans.starts[last_field], spans.ends[last_field]
            ):
                last_field -= 1
        spans.trimmed_field_counts[record] = (
            -1 if has_unclosed_quote else last_field + 1 - first_field
        )
        record += 1
        line += 1
    spans.field_offsets[record] = field_count
    spans.line_numbers[record] = line
    return record


@kernel
def mask_spans_with_full_rows(
    data: UInt8Vector,
    delimiter: UInt8Vector,
    starts: Int64Vector,
    ends: Int64Vector,
    widths: Int64Vector,
    results: UInt8Vector,
) -> None:
    """Set `results[i]` to whether each non-blank line of span i has `widths[i]` unquoted fields."""
    for span in range(len(starts)):
        offset, is_full = starts[span], True
        while is_full and offset <= ends[span]:
            line_start, field_count = offset, 1
            offset = find_field_end(data, offset, delimiter)
            while offset < ends[span] and data[offset] != LF:
                offset = find_field_end(data, offset + len(delimiter), delimiter)
                field_count += 1
            is_full = field_count == widths[span] or is_blank(data, line_start, offset)
            offset += 1
        results[span] = is_full


@kernel
def copy_cells(
    data: UInt8Vector,
    quote: int,
    starts: Int64Vector,
    ends: Int64Vector,
    output: UInt8Vector,
    output_offsets: Int64Vector,
) -> None:
    """Concatenate the cells `starts[i]:ends[i]` into `output`, unescaping doubled quotes."""
    size = output_offsets[0] = 0
    for cell in range(len(starts)):
        offset, end = starts[cell], ends[cell]
        is_quoted = offset > 0 and data[offset - 1] == quote
        while offset < end:
            stop = (
                min(find_either_byte(data, offset, end, quote, quote) + 1, end)
                if is_quoted
                else end
            )
            copy_bytes(output, size, data, offset, stop - offset)
            size = size + stop - offset
            offset = stop + 1
        output_offsets[cell + 1] = size
