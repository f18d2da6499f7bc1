"""Vectorized quoting and joining of string columns, with no Python work per cell."""

from collections.abc import Sequence

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import BoolArray, mask_segments_containing

_FIRST_PRINTABLE_BYTE = 0x20


def concat_elementwise(*parts: arrow.StringArray | str) -> arrow.StringArray:
    """Concatenate `parts` row by row. A `str` is repeated in every row."""
    columns = [
        arrow.create_string_scalar(part) if isinstance(part, str) else part for part in parts
    ]
    return pc.binary_join_element_wise(*columns, arrow.create_string_scalar(""))


def get_bytes(texts: arrow.StringArray) -> memoryview:
    """Return the concatenated UTF-8 bytes of `texts`, without copying them."""
    data, _ = arrow.get_string_buffers(texts)
    return data.data


def format_delimited_lines(columns: Sequence[arrow.StringArray], delimiter: str = "") -> memoryview:
    """Return one line per row, with the cells of `columns` joined by `delimiter`, unquoted."""
    last_column = arrow.append_suffix(columns[-1], "\n")
    if len(columns) == 1:
        return get_bytes(last_column)
    separator = arrow.create_string_scalar(delimiter)
    return get_bytes(pc.binary_join_element_wise(*columns[:-1], last_column, separator))


def match_any_character(
    texts: arrow.StringArray, characters: str, include_controls: bool = False
) -> BoolArray:
    """Return a mask of the `texts` that contain any of the ASCII `characters`.

    With `include_controls`, the control characters below U+0020 match too.
    """
    data, offsets = arrow.get_string_buffers(texts)
    first_byte, *other_bytes = characters.encode()
    is_match = data == first_byte
    for byte in other_bytes:
        is_match |= data == byte
    if include_controls:
        is_match |= data < _FIRST_PRINTABLE_BYTE
    return mask_segments_containing(np.flatnonzero(is_match), offsets)


def quote_cells(
    texts: arrow.StringArray, delimiter: str, quote_empty: bool = False
) -> arrow.StringArray:
    """Enclose in double quotes the `texts` that contain `delimiter`, a line break or a quote.

    With a tab as `delimiter`, a quote is literal except at the start of a cell.
    """
    if delimiter == "\t":
        needs_quotes = match_any_character(texts, "\t\r\n")
        needs_quotes |= arrow.match_first_character(texts, '"')
    else:
        needs_quotes = match_any_character(texts, delimiter + '\r\n"')
    if quote_empty:
        needs_quotes |= _match_empty(texts)
    return arrow.replace_with_mask(texts, needs_quotes, _enclose_in_quotes)


def repeat_string(text: str, count: int) -> arrow.StringArray:
    """Return a string array of `count` copies of `text`."""
    return arrow.take(arrow.from_strings([text]), np.zeros(count, np.int64))


def fill_empty(texts: arrow.StringArray, placeholder: str) -> arrow.StringArray:
    """Return `texts` with `placeholder` instead of each empty string."""
    return arrow.replace_with_mask(
        texts, _match_empty(texts), lambda subset: repeat_string(placeholder, len(subset))
    )


def _match_empty(texts: arrow.StringArray) -> BoolArray:
    """Return a mask of the `texts` that are empty strings."""
    _, offsets = arrow.get_string_buffers(texts)
    is_empty: BoolArray = np.diff(offsets) == 0
    return is_empty


def _enclose_in_quotes(texts: arrow.StringArray) -> arrow.StringArray:
    """Return each of `texts` in double quotes, with its own double quotes doubled."""
    return concat_elementwise('"', pc.replace_substring(texts, '"', '""'), '"')
