"""A parser for single lines of ARFF, which tokenizes them as Weka's ArffLoader does.

It also accepts two things that Weka rejects: an empty cell, and % or ' within an unquoted value.
"""

import re
from itertools import pairwise

from featsel_cli.core.schema import Field
from featsel_cli.errors import pluralize

ESCAPE_SEQUENCES = dict(zip("abfnrtv\\'\"%", "\a\b\f\n\r\t\v\\'\"%", strict=True))
"""For each character that follows a backslash, the character that the pair stands for."""

_QUOTED_PATTERN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+["]""")
_TOKEN_PATTERN = re.compile(
    _QUOTED_PATTERN.pattern
    + r"""|['"%].*"""  # An unclosed quote or a comment, to the end of the line.
    + r"|[,{}]"
    + r"""|\S(?:[^\t-\r ,"{}]*[^\s,"{}])?"""  # An unquoted value.
)
_ESCAPE_PATTERN = re.compile(r"((?:\\u[0-9a-fA-F]{4})+)|\\([0-3][0-7]{2}|[0-7]{1,2})|\\(.)")
_QUOTE_CHARACTERS = "'\""
_UNCLOSED_QUOTE_TOKEN = "'"
_MISSING_VALUE_TOKEN = "?"
_NUMERIC_TYPES = ("numeric", "real", "integer")


class InstanceWeightError(Exception):
    """The row is valid, but has an instance weight other than 1."""


def tokenize_line(line: str) -> list[str]:
    """Return the tokens of `line`: commas, braces and values with their quotes. Drop any comment.

    An unclosed quote and the text after it become `_UNCLOSED_QUOTE_TOKEN`.
    """
    tokens = _TOKEN_PATTERN.findall(line)
    if not tokens:
        return tokens
    last_token = tokens[-1]
    if last_token.startswith("%"):
        tokens.pop()
    elif last_token[0] in _QUOTE_CHARACTERS and not _QUOTED_PATTERN.fullmatch(last_token):
        tokens[-1] = _UNCLOSED_QUOTE_TOKEN
    return tokens


def parse_attribute(tokens: list[str]) -> Field:
    """Return the field that the `tokens` after `@attribute` declare, or raise `ValueError`."""
    name_token, type_token, *arguments = (token for token in tokens if token != ",")
    name = _unquote_token(name_token)
    type_name = type_token.lower()
    if type_name == "{" and len(arguments) > 1 and arguments[-1] == "}":
        categories = tuple(_unquote_token(token) for token in arguments[:-1])
        return Field(name, "categorical", categories=categories, storage_type="nominal")
    # Weka ignores what follows a string or numeric type, which in old files is a range.
    if type_name == "string":
        return Field(name, "text", storage_type="string")
    if type_name in _NUMERIC_TYPES:
        return Field(name, "numeric", storage_type="numeric")
    if type_name == "date" and len(arguments) <= 1:
        return Field(name, "date", storage_type=" ".join([type_name, *arguments]))
    raise ValueError(f"expected numeric, string, date or {{a,b}}, got {type_token!r}")


def parse_row(tokens: list[str], attribute_count: int) -> dict[int, str]:
    """Return {attribute index: cell} for a dense or sparse ARFF row, in index order.

    A missing value is "". Raise ValueError for an invalid row, and InstanceWeightError for an
    instance weight other than 1.
    """
    if tokens[-1] == _UNCLOSED_QUOTE_TOKEN:
        raise ValueError("a quote is never closed")
    tokens = _remove_instance_weight(tokens)
    values = [token for token in tokens if token != ","]
    if values and values[0] == "{" and values[-1] == "}":
        return _parse_sparse_row(values[1:-1], attribute_count)
    values = _list_dense_values(tokens)
    if len(values) == attribute_count + 1 and tokens[-1] == ",":
        values.pop()
    if len(values) != attribute_count:
        raise ValueError(f"expected {pluralize(attribute_count, 'value')}, got {len(values):,}")
    return dict(enumerate(map(_parse_cell, values)))


def _remove_instance_weight(tokens: list[str]) -> list[str]:
    """Return `tokens` without a trailing `{1}` or `,{1}`. Raise for any other weight."""
    if len(tokens) <= 3 or tokens[-3] != "{" or tokens[-1] != "}":
        return tokens
    *row_tokens, _, weight, _ = tokens
    if float(weight) != 1:
        raise InstanceWeightError
    return row_tokens[:-1] if row_tokens[-1] == "," else row_tokens


def _parse_sparse_row(tokens: list[str], attribute_count: int) -> dict[int, str]:
    """Return the cells by ascending index, from `tokens` that alternate indices and values.

    Raise `ValueError` if an index is invalid, unpaired, repeated, or not below `attribute_count`.
    """
    index_tokens = tokens[::2]
    value_tokens = tokens[1::2]
    if len(index_tokens) != len(value_tokens) or not all(map(str.isdecimal, index_tokens)):
        raise ValueError("expected pairs of an index and a value")
    cells = dict(sorted(zip(map(int, index_tokens), map(_parse_cell, value_tokens), strict=True)))
    if len(cells) < len(index_tokens):
        raise ValueError("an index occurs twice")
    max_index = max(cells, default=0)
    if max_index >= attribute_count:
        raise ValueError(
            f"index {max_index} is out of range for {pluralize(attribute_count, 'attribute')}, "
            "numbered from 0"
        )
    return cells


def _list_dense_values(tokens: list[str]) -> list[str]:
    """Return `tokens` without commas, and with `?` for each empty cell."""
    return [
        _MISSING_VALUE_TOKEN if token == "," else token
        for previous_token, token in pairwise([",", *tokens, ","])
        if token != "," or previous_token == ","
    ]


def _parse_cell(token: str) -> str:
    """Return `token` unquoted and unescaped, or "" for the missing value `?`."""
    return "" if token == _MISSING_VALUE_TOKEN else _unquote_token(token)


def _unquote_token(token: str) -> str:
    """Return `token` unquoted and unescaped. Raise `ValueError` for a brace or unclosed quote."""
    if token in ("{", "}", _UNCLOSED_QUOTE_TOKEN):
        raise ValueError(f"unexpected {token!r}")
    if token[0] in _QUOTE_CHARACTERS:
        return _ESCAPE_PATTERN.sub(_decode_escape, token[1:-1])
    return token


def _decode_escape(match: re.Match[str]) -> str:
    """Return the text that a match of `_ESCAPE_PATTERN` stands for."""
    utf16_escapes, octal_digits, character = match.groups()
    if utf16_escapes:
        return bytes.fromhex(utf16_escapes.replace("\\u", "")).decode("utf-16-be", "replace")
    if octal_digits:
        return chr(int(octal_digits, 8))
    return ESCAPE_SEQUENCES.get(character, character)
