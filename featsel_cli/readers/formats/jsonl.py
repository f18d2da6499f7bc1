"""The reader for JSON Lines and JSON documents.

Arrow parses the blocks that match the sample's types, and the `json` module parses the others.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import iter_slices
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.core.strings import normalize_name
from featsel_cli.readers import blocks
from featsel_cli.readers.base import (
    MAX_SAMPLE_ROW_COUNT,
    ColumnProjection,
    EmptyInputError,
    JsonFloatLiteral,
    ParsedBlock,
    check_column_limit,
    compute_sample_row_count,
    format_sample_cells,
)
from featsel_cli.readers.blocks import LineBlock, LineFormatReader
from featsel_cli.readers.column_conversion import build_string_column
from featsel_cli.readers.formats import json_document
from featsel_cli.readers.formats.json_block_parser import parse_block_with_arrow
from featsel_cli.readers.formats.json_rows import JsonObject
from featsel_cli.readers.stream import validate_utf8

ValuesByRow = dict[int, Any]
"""The non-null values of one field, by row index."""

_STORAGE_TYPES = {
    frozenset(): "null",
    frozenset([str]): "string",
    frozenset([bool]): "boolean",
    frozenset([int]): "integer",
    frozenset([float]): "number",
    frozenset([int, float]): "number",
}
"""The `Field.storage_type` for each set of Python types that a field's values may have."""
_COLUMN_LIMIT_REMEDY = "each key is a column, so store data such as ids in values"
_MAX_CELLS_PER_BLOCK = 1 << 22
_MAX_EXTRA_COLUMNS = 256
"""Keys may be data, such as ids, so only this many of those that the sample lacks are checked."""


class JsonLinesReader(LineFormatReader):
    """Reads one row per object. The fields of a nested object are columns named `outer.inner`."""

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with a typed field for each key in the sampled objects.

        Raise `DataError` if the sample is invalid, has no rows, or has too many keys.
        """
        location_unit = "line" if self._document_blocks is None else "item"
        dialect = replace(dialect, location_unit=location_unit)
        rows = self._read_sample_rows(dialect)
        if not rows:
            raise EmptyInputError(self.name)
        check_column_limit(self.name, max(map(len, rows)), _COLUMN_LIMIT_REMEDY)
        fields = infer_fields(rows)
        check_column_limit(self.name, len(fields), _COLUMN_LIMIT_REMEDY)
        return replace(dialect, fields=fields)

    @property
    def has_unsampled_fields(self) -> bool:  # type: ignore[override]
        """True if the input extends beyond the sample, so later rows may have other keys."""
        return (
            not self.stream.is_head_entire_input
            or blocks.count_newlines(self.stream.peek_head()) > MAX_SAMPLE_ROW_COUNT
        )

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return each field's values in the first objects as strings, with lists as JSON."""
        rows = self._read_sample_rows(dialect)[: compute_sample_row_count(len(dialect.fields))]
        columns, _ = _build_columns(rows, dialect, range(len(dialect.fields)))
        return [format_sample_cells(column) for column in columns.values()]

    def iter_blocks(self, dialect: Dialect, projection: ColumnProjection) -> Iterator[LineBlock]:
        """Consume the input, and yield unparsed blocks of JSON Lines, limited in bytes and cells.

        The cell limit is needed because short lines may expand to wide rows.
        """
        max_lines = max(1, _MAX_CELLS_PER_BLOCK // max(len(projection.column_indices), 1))
        line_blocks: Iterable[LineBlock] | None = self._document_blocks
        if line_blocks is None:
            line_blocks = super().iter_blocks(dialect, projection)
        for block in line_blocks:
            if len(block.data) <= max_lines or blocks.count_newlines(block.data) <= max_lines:
                yield block
                continue
            _, line_offsets = arrow.get_string_buffers(block.to_line_array())
            for line_slice in iter_slices(len(line_offsets) - 1, max_lines):
                data = block.data[line_offsets[line_slice.start] : line_offsets[line_slice.stop]]
                yield LineBlock(data, block.first_line_number + line_slice.start)

    @classmethod
    def parse_block(
        cls, block: LineBlock, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the JSON Lines in `block` as columns, parsed by Arrow or else the `json` module.

        Blank lines are skipped. An invalid line raises `ParseError`, or is skipped with
        --skip-bad-rows.
        """
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        parsed = parse_block_with_arrow(block, dialect, projection)
        if parsed is None:
            parsed = parse_block_with_python(block, dialect, projection)
        blank_line_count = block.line_count - parsed.row_count - parsed.bad_row_count
        return replace(parsed, blank_line_count=blank_line_count)

    def _read_sample_rows(self, dialect: Dialect) -> list[JsonObject]:
        """Return the first objects of the input, flattened. They remain available to `iter_blocks`.

        An invalid line raises `ParseError`, or is skipped with --skip-bad-rows.
        """
        if self._document_blocks is None:
            block = LineBlock(self.stream.peek_head(), 1)
        else:
            block = self._document_blocks[0]
        lines = islice(block.iter_non_blank_lines(), MAX_SAMPLE_ROW_COUNT)
        records = (parse_line(line_number, line, dialect) for line_number, line in lines)
        return [flatten_object(record) for record in records if record is not None]

    @cached_property
    def _document_blocks(self) -> list[LineBlock] | None:
        """The input as blocks of JSON Lines if it is one JSON document, or else None.

        For a document, first access consumes the stream, and raises `DataError` if it is invalid.
        """
        return json_document.convert_to_jsonl_blocks(self.stream)


def infer_fields(rows: list[JsonObject]) -> tuple[Field, ...]:
    """Return a typed field for each key in the flattened `rows`.

    Keys that differ only in case are one field, unless a single object has both.
    """
    fields = []
    first_keys: dict[str, str] = {}
    for key, values in _group_values_by_key(rows).items():
        first_key = first_keys.setdefault(normalize_name(key), key)
        if first_key == key or any(first_key in row and key in row for row in rows):
            storage_type = _infer_storage_type(values.values())
            field_type = "numeric" if storage_type in ("integer", "number") else ""
            fields.append(Field(_replace_surrogates(key), field_type, storage_type=storage_type))
    return tuple(fields)


def parse_block_with_python(
    block: LineBlock, dialect: Dialect, projection: ColumnProjection
) -> ParsedBlock:
    """Return `block` as columns, parsed by the `json` module, which accepts any fields and types.

    An invalid line raises `ParseError`, or is skipped with --skip-bad-rows.
    """
    float_type = JsonFloatLiteral if projection.include_json_records else float
    records = []
    line_numbers = []
    bad_row_count = 0
    for line_number, line in block.iter_non_blank_lines():
        record = parse_line(line_number, line, dialect, float_type)
        if record is None:
            bad_row_count += 1
        else:
            records.append(record)
            line_numbers.append(line_number)
    rows = [flatten_object(record) for record in records]
    columns, extra_columns = _build_columns(rows, dialect, projection.column_indices)
    return ParsedBlock(
        row_count=len(rows),
        columns=columns,
        format_row_location=lambda row_index: dialect.format_location(line_numbers[row_index]),
        bad_row_count=bad_row_count,
        json_records=records if projection.include_json_records else None,
        extra_columns=extra_columns,
    )


def parse_line(
    line_number: int, line: str, dialect: Dialect, float_type: type = float
) -> JsonObject | None:
    """Return the object on `line`. For a bad row, raise, or return None with --skip-bad-rows."""
    try:
        value = _get_decoder(float_type)(line.lstrip("\ufeff").rstrip().removesuffix(","))
        bracket_count = line.count("{") + line.count("[")
        is_too_deep = bracket_count > limits.MAX_JSON_DEPTH and _is_nested_too_deeply(value)
    except RecursionError:
        is_too_deep = True
    except ValueError as error:
        detail = error.msg if isinstance(error, json.JSONDecodeError) else "a number is too long"
        cause = f"not valid JSON ({detail}); write one complete object per line"
        dialect.handle_bad_row(line_number, cause)
        return None
    if is_too_deep:
        cause = f"JSON nesting exceeds the limit of {limits.MAX_JSON_DEPTH} levels; flatten the row"
    elif isinstance(value, dict):
        return value
    else:
        cause = "not a JSON object; write one object per line"
    dialect.handle_bad_row(line_number, cause)
    return None


@cache
def _get_decoder(float_type: type) -> Callable[[str], object]:
    """Return a cached JSON decoding function that parses floats with `float_type`."""
    return json.JSONDecoder(strict=False, parse_float=float_type).decode


def _is_nested_too_deeply(value: Any) -> bool:
    """Return True if the object or array `value` has more than `MAX_JSON_DEPTH` levels."""
    containers = [value]
    for _ in range(limits.MAX_JSON_DEPTH):
        children = chain.from_iterable(
            container.values() if isinstance(container, dict) else container
            for container in containers
        )
        containers = [child for child in children if isinstance(child, dict | list)]
    return bool(containers)


def flatten_object(record: JsonObject) -> JsonObject:
    """Return `record` with each nested object replaced by keys of the form `outer.inner`."""
    if dict not in map(type, record.values()):
        return record
    flattened: JsonObject = {}
    for key, value in record.items():
        if isinstance(value, dict):
            for inner_key, inner_value in flatten_object(value).items():
                flattened[f"{key}.{inner_key}"] = inner_value
        else:
            flattened[key] = value
    return flattened


def _group_values_by_key(rows: list[JsonObject]) -> dict[str, ValuesByRow]:
    """Return the non-null values of each key in `rows`. A key that is always null has none."""
    values_by_key: dict[str, ValuesByRow] = defaultdict(dict)
    for row_index, row in enumerate(rows):
        for key, value in row.items():
            values = values_by_key[key]
            if value is not None:
                values[row_index] = value
    return values_by_key


def _infer_storage_type(values: Collection[Any]) -> str:
    """Return the common type of `values`, such as `array of strings`, or "" if there is none."""
    value_types = frozenset(map(type, values))
    if value_types != {list}:
        return _STORAGE_TYPES.get(value_types, "")
    item_types = frozenset(map(type, chain.from_iterable(values))) - {type(None)}
    item_storage_type = _STORAGE_TYPES.get(item_types)
    return f"array of {item_storage_type}s" if item_storage_type else ""


def group_values_by_field(
    rows: list[JsonObject], dialect: Dialect, column_indices: Iterable[int]
) -> tuple[dict[int, ValuesByRow], dict[str, ValuesByRow]]:
    """Return the values in `rows` of the fields at `column_indices`, and of keys with no field."""
    projected: dict[int, ValuesByRow] = {index: {} for index in column_indices}
    unmatched: dict[str, ValuesByRow] = {}
    for key, values in _group_values_by_key(rows).items():
        index = dialect.find_field_index(_replace_surrogates(key))
        if index is None:
            unmatched[key] = values
        elif index in projected:
            # If a row has several spellings of a key, the one that was seen first is used.
            projected[index] = values | projected[index] if projected[index] else values
    return projected, unmatched


def _build_columns(
    rows: list[JsonObject], dialect: Dialect, column_indices: Iterable[int]
) -> tuple[dict[int, arrow.Array], dict[str, arrow.StringArray]]:
    """Return two dicts of the columns of `rows`: those at `column_indices`, and extra ones by key.

    The extra columns are the keys that `dialect` lacks, up to `_MAX_EXTRA_COLUMNS`.
    """
    projected, unmatched = group_values_by_field(rows, dialect, column_indices)
    extras = {
        key: {row: _format_value(value) for row, value in values.items()}
        for key, values in unmatched.items()
        if values
    }
    if len(extras) > _MAX_EXTRA_COLUMNS:
        # Top-level keys take precedence, and then those with the most text.
        keys = sorted(extras, key=lambda key: ("." in key, -sum(map(len, extras[key].values()))))
        extras = {key: extras[key] for key in keys[:_MAX_EXTRA_COLUMNS]}
    return (
        {index: build_column(values, len(rows)) for index, values in projected.items()},
        {key: build_column(values, len(rows)) for key, values in extras.items()},
    )


def build_column(values: ValuesByRow, row_count: int) -> arrow.Array:
    """Return `values` as `row_count` strings or lists of strings, blank in the other rows."""
    cells = build_string_column([None, *values.values()], _format_value, (list,))
    cell_indices = np.zeros(row_count, np.int64)
    cell_indices[np.fromiter(values, np.int64)] = np.arange(1, len(values) + 1)
    return arrow.take(cells, cell_indices)


def _replace_surrogates(key: str) -> str:
    """Return `key` with `?` for each lone surrogate, which UTF-8 cannot encode."""
    return key.encode(errors="replace").decode()


def _format_value(value: object) -> str:
    """Return a JSON value as cell text: empty for null and NaN, and comma-separated for a list."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ",".join(map(_format_value, value))
    is_nan = value != value
    return "" if value is None or is_nan else json.dumps(value, ensure_ascii=False)
