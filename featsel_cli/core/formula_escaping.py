"""Reversible escaping of the CSV cells that a spreadsheet would evaluate as formulas."""

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import BoolArray, mask_segments_containing

_FORMULA_START = r"[=+\-@\t\r]"
# A cell with apostrophes before such a start gets one more, so removing one is always correct.
_FORMULA = f"('*{_FORMULA_START})"
_IS_FORMULA_FIRST_BYTE = np.array([byte in b"'=+-@\t\r" for byte in range(256)])
# Signed numbers in any locale: -1.5e3, -1.234,5, -$5, +3 %, -inf, and a sign on its own. They are
# never escaped in data, so apostrophes before one are data too.
_SIGNED_NUMBER = r"(?i)^'*[-+](?:[\p{Sc}\p{Zs}0-9.,'’%]*(?:[0-9]e[-+]?[0-9]+)?|inf|infinity)$"


def escape_formulas(texts: arrow.StringArray) -> arrow.StringArray:
    """Return `texts` with an apostrophe before each that starts like a spreadsheet formula."""
    return pc.replace_substring_regex(texts, f"^{_FORMULA}", r"'\1")


def escape_data_formulas(texts: arrow.StringArray) -> arrow.StringArray:
    """Return `texts` with an apostrophe before each that starts like a spreadsheet formula.

    Signed numbers are not escaped, because other programs must still parse them.
    """
    return arrow.replace_with_mask(texts, _find_possible_formulas(texts), _escape_except_numbers)


def find_escaped_formulas(texts: arrow.StringArray) -> BoolArray:
    """Return a mask of the texts that `escape_data_formulas` produces by adding an apostrophe."""
    return arrow.match_pattern(texts, f"^'{_FORMULA}") & ~arrow.match_pattern(texts, _SIGNED_NUMBER)


def unescape_formulas(texts: arrow.StringArray) -> arrow.StringArray:
    """Return `texts` without the leading apostrophes that `escape_formulas` added.

    If any text is an unescaped formula, `texts` was never escaped and is returned unchanged.
    """
    if arrow.match_pattern(texts, f"^{_FORMULA_START}").any():
        return texts
    return pc.replace_substring_regex(texts, f"^'{_FORMULA}", r"\1")


def _find_possible_formulas(texts: arrow.StringArray) -> BoolArray:
    """Return a mask of the `texts` that may be spreadsheet formulas, with a few false positives.

    Plain negative numbers are excluded. Testing only bytes is faster than a regular expression.
    """
    data, offsets = arrow.get_string_buffers(texts)
    if not len(data):
        return np.zeros(len(texts), bool)
    first_bytes = data.take(offsets[:-1], mode="clip")
    is_possible = _IS_FORMULA_FIRST_BYTE.take(first_bytes)
    is_negative = first_bytes == ord("-")
    if is_negative.any():
        is_other_byte = ((data < ord("0")) | (data > ord("9"))) & (data != ord("."))
        is_other_byte[offsets[:-1][offsets[:-1] < len(data)]] = False
        has_other_byte = mask_segments_containing(np.flatnonzero(is_other_byte), offsets)
        is_possible &= ~is_negative | has_other_byte
    return is_possible


def _escape_except_numbers(texts: arrow.StringArray) -> arrow.StringArray:
    """Return `texts` with an apostrophe before each formula that is not a signed number."""
    return arrow.replace_with_mask(
        texts, ~arrow.match_pattern(texts, _SIGNED_NUMBER), escape_formulas
    )
