"""Arrow's parser for the blocks of JSON Lines whose fields have the types found in the sample."""

import json
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.json

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import find_nonzero_indices
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.readers import blocks
from featsel_cli.readers.base import ColumnProjection, ParsedBlock
from featsel_cli.readers.blocks import LineBlock

_TypeTree: TypeAlias = "dict[str, pa.DataType | _TypeTree]"

_SCALAR_TYPES = {
    "string": pa.large_string(),
    "null": pa.large_string(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
}
_ARROW_TYPES = _SCALAR_TYPES | {
    f"array of {name}s": pa.list_(item_type) for name, item_type in _SCALAR_TYPES.items()
}
"""The Arrow type for each `Field.storage_type`."""
_NULL_STRING = pa.nulls(1, pa.large_string())[0]
_IS_STRUCTURAL_BYTE = np.isin(np.arange(256), list(b'"{}[],:'))
_DEPTH_CHANGE_BY_BYTE = np.zeros(256, np.int8)
_DEPTH_CHANGE_BY_BYTE[list(b"{[")] = 1
_DEPTH_CHANGE_BY_BYTE[list(b"}]")] = -1


def parse_block_with_arrow(
    block: LineBlock, dialect: Dialect, projection: ColumnProjection
) -> ParsedBlock | None:
    """Return the JSON Lines in `block` as columns, or None if they need the Python parser.

    They do if, for example, a line is invalid, a field's type differs from the sample, or a field
    is new.
    """
    projected_fields = {index: dialect.fields[index] for index in projection.column_indices}
    if not all(_is_supported_field(field, projection) for field in projected_fields.values()):
        return None
    table = _read_table(block, dialect.fields)
    if table is None:
        return None
    names = set(table.column_names)
    projected_names = {field.name for field in projected_fields.values()}
    sampled_names = {field.name for field in dialect.fields}
    if len(names) < table.num_columns or not projected_names <= names <= sampled_names:
        return None
    columns = {
        index: arrow.combine_chunks(table.column(field.name))
        for index, field in projected_fields.items()
    }
    if projection.include_json_records:
        has_nulls = any(column.null_count for column in columns.values())
        if has_nulls and not projection.numeric_indices:
            return None
        if has_nulls or any(field.storage_type == "number" for field in projected_fields.values()):
            literals = _extract_literals(block.data, projected_names)
            # A column cannot distinguish an absent key from a null.
            if any(len(literals.get(name, ())) != len(table) for name in projected_names):
                return None
            for index, field in projected_fields.items():
                if field.storage_type == "number":
                    columns[index] = _create_literal_column(columns[index], literals[field.name])

    def format_row_location(row_index: int) -> str:
        """Return the source name and line number of row `row_index`, by rescanning `block`."""
        line_numbers = (line_number for line_number, _ in block.iter_non_blank_lines())
        line_number = next(islice(line_numbers, row_index, None), block.first_line_number)
        return dialect.format_location(line_number)

    return ParsedBlock(len(table), columns, format_row_location)


def _is_supported_field(field: Field, projection: ColumnProjection) -> bool:
    """Return True if Arrow's JSON parser supports the storage type of `field`.

    If `projection` includes JSON records, `field` must be a top-level scalar.
    """
    if projection.include_json_records:
        # Only flat objects can be reconstructed from columns.
        return field.storage_type in _SCALAR_TYPES and "." not in field.name
    return field.storage_type in _ARROW_TYPES


def _read_table(block: LineBlock, fields: tuple[Field, ...]) -> "pa.Table | None":
    """Return one row per line of `block`, with nested objects flattened, or None on failure.

    Arrow infers the types of the `fields` that the sample did not determine.
    """
    data = block.data
    newline_count = blocks.count_newlines(data)
    # Arrow allocates every field in every row, however few of them a row has.
    if len(fields) * newline_count > len(data) or not data.lstrip().startswith(b"{"):
        return None
    has_all_types = all(field.storage_type in _ARROW_TYPES for field in fields)
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(
                _build_schema(fields),
                unexpected_field_behavior="error" if has_all_types else "infer",
            ),
        )
    except pa.ArrowInvalid:
        return None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    if not len(table):
        return None
    # Arrow lets objects share a line or span several lines, which is invalid in JSON Lines.
    if len(table) != newline_count and len(table) != len(list(block.iter_non_blank_lines())):
        return None
    return table


def _build_schema(fields: tuple[Field, ...]) -> pa.Schema:
    """Return the schema of the `fields` that have a type, with `outer.inner` nested in a struct."""
    root: _TypeTree = {}
    for field in fields:
        if field.storage_type not in _ARROW_TYPES:
            continue
        *parent_keys, leaf_key = field.name.split(".")
        node = root
        for key in parent_keys:
            if not isinstance(node.get(key), dict):
                node[key] = {}
            node = node[key]
        node.setdefault(leaf_key, _ARROW_TYPES[field.storage_type])
    return pa.schema(_build_struct_type(root))


def _build_struct_type(tree: _TypeTree) -> pa.StructType:
    """Return the Arrow struct type of `tree`, which maps names to types or to nested trees."""
    return pa.struct(
        [
            (key, _build_struct_type(child) if isinstance(child, dict) else child)
            for key, child in tree.items()
        ]
    )


def _create_literal_column(numbers: arrow.Array, literals: arrow.StringArray) -> arrow.Array:
    """Return `literals` as an array of the JSON extension type, null where `numbers` is null."""
    cells = pc.if_else(numbers.is_valid(), literals, _NULL_STRING)
    return pa.ExtensionArray.from_storage(pa.json_(pa.large_string()), cells)


def _extract_literals(data: bytes, names: set[str]) -> dict[str, arrow.StringArray]:
    """Return, for each top-level key in `names`, its scalar values as they are written in `data`.

    `data` must be valid JSON Lines.
    """
    original = np.frombuffer(data, np.uint8)
    # Escaped backslashes and quotes are masked, so that every remaining quote delimits a string.
    masked = np.frombuffer(data.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    token_offsets = find_nonzero_indices(_IS_STRUCTURAL_BYTE.take(masked))
    is_quote = masked.take(token_offsets) == ord('"')
    token_offsets = token_offsets.compress(~(is_quote | np.logical_xor.accumulate(is_quote)))
    tokens = masked.take(token_offsets)
    is_top_level = _DEPTH_CHANGE_BY_BYTE.take(tokens).cumsum() == 1
    colon_indices = find_nonzero_indices((tokens == ord(":")) & is_top_level)

    # A key is between a colon and the previous token, and a scalar between it and the next.
    key_starts = token_offsets[colon_indices - 1] + 1
    raw_keys, raw_key_indices = arrow.dictionary_encode(
        arrow.extract_substrings(original, key_starts, token_offsets[colon_indices])
    )
    keys = [json.loads(raw_key, strict=False) for raw_key in raw_keys.to_pylist()]
    id_by_name = {key: key_id for key_id, key in enumerate(keys) if key in names}
    key_ids = np.array([id_by_name.get(key, -1) for key in keys], np.int32).take(raw_key_indices)
    is_requested = key_ids >= 0
    colon_indices = colon_indices[is_requested]
    key_ids = key_ids[is_requested]

    order = np.argsort(key_ids, kind="stable")
    values = arrow.extract_substrings(
        original, token_offsets[colon_indices] + 1, token_offsets[colon_indices + 1], order
    )
    values = pc.ascii_trim_whitespace(values)
    offsets = np.searchsorted(key_ids[order], np.arange(len(keys) + 1)).tolist()
    return {
        name: values[offsets[key_id] : offsets[key_id + 1]] for name, key_id in id_by_name.items()
    }
