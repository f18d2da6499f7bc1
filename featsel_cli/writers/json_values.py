"""Serialization of Arrow columns and of parsed JSON records as JSON text."""

import json
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.readers.base import JsonFloatLiteral
from featsel_cli.readers.column_conversion import (
    cast_map_to_list,
    cast_to_strings,
    compute_list_offsets,
    is_list_column,
)
from featsel_cli.writers import cells

COMPACT_SEPARATORS = (",", ":")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def format_json_values(column: arrow.Array, null_text: str = "null") -> arrow.StringArray:
    """Return the JSON text of each value of `column`.

    Nulls and non-finite floats become `null_text`, except inside a list or a struct.
    """
    if pa.types.is_floating(column.type):
        is_valid = arrow.from_numpy(np.isfinite(arrow.to_numpy(column, np.float64)))
        return pc.if_else(is_valid, cast_to_strings(column), arrow.create_string_scalar(null_text))
    texts = _format_non_null_values(cast_map_to_list(column))
    if not column.null_count:
        return texts
    return pc.if_else(column.is_valid(), texts, arrow.create_string_scalar(null_text))


def format_json_strings(texts: arrow.StringArray) -> arrow.StringArray:
    """Return each of `texts` as a JSON string literal."""
    needs_escaping = cells.match_any_character(texts, '"\\', include_controls=True)
    escape_texts = arrow.vectorize_string_function(lambda text: _encode_json(text)[1:-1])
    escaped_texts = arrow.replace_with_mask(texts, needs_escaping, escape_texts)
    return cells.concat_elementwise('"', escaped_texts, '"')


def format_json_objects(
    keys: Iterable[str],
    value_columns: Iterable[arrow.StringArray],
    separators: tuple[str, str] = COMPACT_SEPARATORS,
    suffix: str = "",
) -> arrow.StringArray:
    """Return a JSON object and then `suffix` for each row of `value_columns`, which hold JSON text.

    `separators` is as in `json.dumps`.
    """
    item_separator, key_separator = separators
    parts: list[arrow.StringArray | str] = []
    for key, values in zip(keys, value_columns, strict=True):
        prefix = item_separator if parts else "{"
        parts += [prefix + _encode_json(key) + key_separator, values]
    return cells.concat_elementwise(*parts, "}" + suffix)


def format_parsed_json(value: object) -> str:
    """Return a parsed JSON `value` as compact JSON, keeping float literals such as 1.10 and 1e3."""
    if isinstance(value, dict):
        members = [f"{_encode_json(key)}:{format_parsed_json(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(format_parsed_json, value)) + "]"
    return value if isinstance(value, JsonFloatLiteral) else _encode_json(value)


def _format_non_null_values(column: arrow.Array) -> arrow.StringArray:
    """Return the JSON text of each value of `column`, and arbitrary text for a null."""
    arrow_type = column.type
    if (
        pa.types.is_integer(arrow_type)
        or pa.types.is_boolean(arrow_type)
        or isinstance(arrow_type, pa.JsonType)
    ):
        return cast_to_strings(column)
    if is_list_column(column):
        items = format_json_values(column.flatten())
        joined_items = arrow.join_segments(items, compute_list_offsets(column), ",")
        return cells.concat_elementwise("[", joined_items, "]")
    if pa.types.is_struct(arrow_type) and arrow_type.num_fields:
        keys = [field.name for field in arrow_type]
        return format_json_objects(keys, map(format_json_values, column.flatten()))
    return format_json_strings(cast_to_strings(column))
