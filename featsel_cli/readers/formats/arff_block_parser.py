"""A vectorized parser for regular blocks of ARFF rows.

A block is regular if commas separate its cells, and it has one quote character, only one-character
escapes and no comment after a row. Its cells then equal those that `arff_line_parser` returns.
"""

from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import ByteArray, IntArray, find_run_offsets, lengths_to_offsets
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.column_conversion import StringViewColumns
from featsel_cli.readers.formats.arff_line_parser import ESCAPE_SEQUENCES

_COMMA = ord(",")
_SPACE = ord(" ")
_BACKSLASH = ord("\\")
_COMMENT_START = ord("%")
_MISSING_VALUE = ord("?")
_SINGLE_QUOTE = ord("'")
_DOUBLE_QUOTE = ord('"')
_OPENING_BRACE = ord("{")
_CLOSING_BRACE = ord("}")

_UNESCAPED_BYTES = np.array(
    [ord(ESCAPE_SEQUENCES.get(chr(byte), "\0")) for byte in range(256)], np.uint8
)
"""For each byte that follows a backslash, the byte that the pair stands for; 0 if there is none."""
_IRREGULAR_UNQUOTED_PATTERN = (
    r"""['"{}"""  # A reserved character,
    r"\x1c-\x1f\x85]|[^\P{Z} ]"  # whitespace that Python recognizes but Arrow's trimming does not,
    r"|[^,\s\v][\s\v]+[^,\s\v]"  # whitespace within a cell,
    r"|[,\s\v]%"  # or a comment.
)
_IS_VALUE_START = ~np.isin(range(256), list(b", \t\n\v\f\r\x1c\x1d\x1e\x1f"))
_MAX_INDEX_DIGITS = 9


class IrregularBlockError(Exception):
    """The block is not regular, so only the line parser can tell whether it is valid."""


class ArffEntries(NamedTuple):
    """The cells of a block in CSR layout, by ascending attribute index within each row."""

    line_numbers: IntArray
    """Shape (n_rows,)."""
    row_offsets: IntArray
    """Shape (n_rows + 1,): the offsets of the rows in `attribute_indices` and `cells`."""
    attribute_indices: IntArray
    cells: arrow.StringArray


def parse_dense_block(block: LineBlock, attribute_count: int) -> tuple[IntArray, StringViewColumns]:
    """Return the line numbers and columns of the dense rows in `block`. A missing value is empty.

    Raise `IrregularBlockError` if `block` needs the line parser.
    """
    line_numbers, rows = _extract_rows(block)
    data, row_offsets = arrow.get_string_buffers(arrow.append_suffix(rows, ","))
    escapes = _find_escapes(data)
    quotes, commas = _find_quotes_and_commas(data, escapes)
    _require_regular(len(commas) == attribute_count * len(rows))
    last_commas = commas[attribute_count - 1 :: attribute_count]
    _require_regular((last_commas + 1 == row_offsets[1:]).all())
    data, starts, ends = _extract_cells(data, commas, quotes, escapes)
    shape = len(rows), attribute_count
    return line_numbers, StringViewColumns(data, starts.reshape(shape), ends.reshape(shape))


def parse_sparse_block(block: LineBlock, attribute_count: int) -> ArffEntries:
    """Return the cells of the `{index value, ...}` rows in `block`, in CSR layout.

    Raise `IrregularBlockError` if `block` needs the line parser. The braces are removed and a comma
    is put after each index, so that indices and values are parsed as alternating dense cells.
    """
    line_numbers, rows = _extract_rows(block)
    data, offsets = arrow.get_string_buffers(rows)
    _require_regular((data[offsets[:-1]] == _OPENING_BRACE).all())
    _require_regular((data[offsets[1:] - 1] == _CLOSING_BRACE).all())
    has_entries = np.diff(offsets) > len("{}")
    _require_regular(has_entries.any())

    # Each non-empty row loses its opening brace, and its closing brace becomes a comma.
    bodies = arrow.extract_substrings(data, offsets[:-1][has_entries] + 1, offsets[1:][has_entries])
    data, body_offsets = arrow.get_string_buffers(bodies)
    data = data.copy()
    last_commas = body_offsets[1:] - 1
    data[last_commas] = _COMMA
    escapes = _find_escapes(data)
    quotes, commas = _find_quotes_and_commas(data, escapes)
    entry_counts = np.zeros(len(rows), int)
    entry_counts[has_entries] = np.diff(np.searchsorted(commas, body_offsets))
    row_offsets = lengths_to_offsets(entry_counts)
    _require_regular(entry_counts[has_entries].all())
    _require_regular(np.array_equal(commas[row_offsets[1:][has_entries] - 1], last_commas))

    attribute_indices, spaces = _parse_attribute_indices(data, np.append(0, commas[:-1] + 1))
    _require_regular(attribute_indices.max() < attribute_count)
    # Only the first index of a row may fail to exceed the previous index.
    is_next_greater = np.diff(attribute_indices, append=attribute_count) > 0
    _require_regular(np.isin(np.flatnonzero(~is_next_greater) + 1, row_offsets).all())
    data[spaces] = _COMMA
    separators = np.column_stack([spaces, commas]).ravel()
    data, starts, ends = _extract_cells(data, separators, quotes, escapes)
    return ArffEntries(
        line_numbers=line_numbers,
        row_offsets=row_offsets,
        attribute_indices=attribute_indices,
        cells=arrow.extract_substrings(data, starts[1::2], ends[1::2]),
    )


def _require_regular(condition: object) -> None:
    """Raise `IrregularBlockError` if `condition` is false."""
    if not condition:
        raise IrregularBlockError


def _extract_rows(block: LineBlock) -> tuple[IntArray, arrow.StringArray]:
    """Return the line numbers and trimmed text of the lines that are not blank or comments.

    Raise `IrregularBlockError` if `block` has no such line.
    """
    lines = pc.ascii_trim_whitespace(block.to_line_array())
    data, offsets = arrow.get_string_buffers(lines)
    line_indices = np.flatnonzero(np.diff(offsets))
    line_indices = line_indices[data[offsets[line_indices]] != _COMMENT_START]
    _require_regular(len(line_indices) > 0)
    if len(line_indices) < len(lines):
        lines = arrow.take(lines, line_indices)
    return block.first_line_number + line_indices, lines


def _find_escapes(data: ByteArray) -> IntArray:
    """Return the offsets of the backslashes that start an escape: every other one in a run."""
    backslashes = np.flatnonzero(data == _BACKSLASH)
    run_offsets = find_run_offsets(backslashes - np.arange(len(backslashes)))
    run_starts = np.repeat(backslashes[run_offsets[:-1]], np.diff(run_offsets))
    return backslashes.compress((backslashes - run_starts) & 1 == 0)


def _find_quotes_and_commas(data: ByteArray, escapes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the offsets of the unescaped quotes, and of the commas outside quotes.

    The quote character is whichever of `'` and `"` occurs first.
    """
    is_any_quote = (data == _SINGLE_QUOTE) | (data == _DOUBLE_QUOTE)
    first_quote = is_any_quote.argmax()
    if not is_any_quote[first_quote]:
        return np.zeros(0, int), np.flatnonzero(data == _COMMA)
    is_delimiter = (data == data[first_quote]) | (data == _COMMA)
    is_delimiter[escapes + 1] = False
    delimiters = np.flatnonzero(is_delimiter)
    is_quote = data.take(delimiters) != _COMMA
    is_quoted = np.logical_xor.accumulate(is_quote)
    return delimiters.compress(is_quote), delimiters.compress(~(is_quote | is_quoted))


def _parse_attribute_indices(data: ByteArray, entry_starts: IntArray) -> tuple[IntArray, IntArray]:
    """Return the integer at each of `entry_starts` in `data`, and the offset of the space after it.

    Raise `IrregularBlockError` unless each entry is an index, one space and a value.
    """
    cursors = entry_starts + (data.take(entry_starts) == _SPACE)
    attribute_indices = np.zeros(len(cursors), np.int64)
    # The subtraction wraps around, so any byte other than a digit gives at least 10.
    digits = data.take(cursors) - np.uint8(ord("0"))
    _require_regular((digits < 10).all())
    for _ in range(_MAX_INDEX_DIGITS):
        is_digit = digits < 10
        if not is_digit.any():
            break
        attribute_indices = np.where(is_digit, attribute_indices * 10 + digits, attribute_indices)
        cursors += is_digit
        digits = data.take(cursors) - np.uint8(ord("0"))
    _require_regular((data.take(cursors) == _SPACE).all())
    _require_regular(_IS_VALUE_START.take(data.take(cursors + 1)).all())
    return attribute_indices, cursors


def _extract_cells(
    data: ByteArray, commas: IntArray, quotes: IntArray, escapes: IntArray
) -> tuple[ByteArray, IntArray, IntArray]:
    """Return `data` unescaped, and the start and end in it of the value before each of `commas`.

    `commas`, `quotes` and `escapes` are offsets in `data`. Raise `IrregularBlockError` if a cell
    needs the line parser.
    """
    # An escape must be within quotes, that is, after an odd number of them.
    _require_regular((np.searchsorted(quotes, escapes) & 1).all())
    starts, ends = _find_value_spans(data, commas, quotes)
    if not len(escapes):
        return data, starts, ends
    starts = starts - np.searchsorted(escapes, starts)
    ends = ends - np.searchsorted(escapes, ends)
    return _unescape_bytes(data, escapes), starts, ends


def _find_value_spans(
    data: ByteArray, commas: IntArray, quotes: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the start and end in `data` of each cell's value, without padding or quotes.

    `commas` and `quotes` are offsets, and `?` gets an empty span. Raise `IrregularBlockError` if a
    cell needs the line parser.
    """
    opening_quotes = quotes[::2]
    closing_quotes = quotes[1::2]
    unquoted_parts = arrow.extract_substrings(
        data, np.append(0, closing_quotes + 1), np.append(opening_quotes, len(data))
    )
    unquoted_data, _ = arrow.get_string_buffers(unquoted_parts)
    # No byte between these two is reserved or whitespace, and most tables have no other bytes.
    if unquoted_data.min() > _SINGLE_QUOTE and unquoted_data.max() < _OPENING_BRACE:
        starts = np.append(0, commas[:-1] + 1)
        ends = commas
    else:
        unquoted_text = arrow.from_string_buffers(unquoted_data, np.array([0, len(unquoted_data)]))
        _require_regular(not arrow.match_pattern(unquoted_text, _IRREGULAR_UNQUOTED_PATTERN)[0])
        starts, ends = _find_trimmed_spans(data, commas)
    first_bytes = data.take(starts)
    is_quoted = (first_bytes == _SINGLE_QUOTE) | (first_bytes == _DOUBLE_QUOTE)
    is_missing = (first_bytes == _MISSING_VALUE) & (ends - starts == 1)
    _require_regular(np.array_equal(starts.compress(is_quoted), opening_quotes))
    _require_regular(np.array_equal(ends.compress(is_quoted), closing_quotes + 1))
    return starts + (is_quoted | is_missing), ends - is_quoted


def _find_trimmed_spans(data: ByteArray, commas: IntArray) -> tuple[IntArray, IntArray]:
    """Return the start and end of each cell without its surrounding whitespace.

    Each side is trimmed with the comma on the opposite side attached, so that no copy is needed to
    form the strings. The remaining lengths give the offsets.
    """
    offsets_before_commas = np.append(0, commas)
    offsets_after_commas = np.append(0, commas + 1)
    left_trimmed = pc.ascii_ltrim_whitespace(arrow.from_string_buffers(data, offsets_after_commas))
    right_trimmed = pc.ascii_rtrim_whitespace(
        arrow.from_string_buffers(data, offsets_before_commas)
    )
    starts = offsets_after_commas[1:] - np.diff(arrow.get_string_buffers(left_trimmed)[1])
    ends = offsets_before_commas[:-1] + np.diff(arrow.get_string_buffers(right_trimmed)[1])
    return starts, np.maximum(starts, ends)


def _unescape_bytes(data: ByteArray, escapes: IntArray) -> ByteArray:
    """Return a copy of `data` with the escape sequences at the offsets `escapes` decoded.

    Raise `IrregularBlockError` for a sequence that is not in `ESCAPE_SEQUENCES`.
    """
    replacements = _UNESCAPED_BYTES.take(data.take(escapes + 1))
    _require_regular(replacements.all())
    parts = arrow.extract_substrings(data, np.append(0, escapes + 1), np.append(escapes, len(data)))
    unescaped = arrow.get_string_buffers(parts)[0].copy()
    unescaped[escapes - np.arange(len(escapes))] = replacements
    return unescaped
