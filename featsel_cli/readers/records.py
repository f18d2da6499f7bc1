"""Parses JSON objects under a model's schema, which leaves nothing to infer from a sample."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.schema import AMBIGUOUS, ColumnSpec, Dialect, Field, Layout, Schema
from featsel_cli.errors import DataError, ParseError
from featsel_cli.readers.base import ColumnProjection, ParsedBlock
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats import jsonl
from featsel_cli.readers.formats.json_block_parser import parse_block_with_arrow
from featsel_cli.readers.formats.json_rows import JsonObject

_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_SAMPLE_LINE_COUNT = 200
"""Arrow parses a block of more lines, with the types that this many of them show."""
_EXACT_STORAGE_TYPES = ("string", "integer")
"""The types of a --keep column that Arrow's parser and the `json` module write back alike."""


class RecordParser:
    """Builds a batch with one row for each object. An absent key is a missing value."""

    def __init__(
        self, schema: Schema, source_name: str, kept_keys: Sequence[str] = (), as_json: bool = False
    ) -> None:
        """Read the text and feature columns of `schema`, and `kept_keys` as passthrough columns.

        Those are JSON values if `as_json`, and otherwise text. Messages name `source_name`.
        """
        columns = [*schema.text_columns, *schema.feature_columns]
        self._keys = [*(column.name for column in columns), *kept_keys]
        self.unseen_keys = set(self._keys)
        """The keys that no object has had so far."""
        self._as_json = as_json
        columns += [ColumnSpec(key, 0) for key in kept_keys]
        specs = (_relocate_column(column, index) for index, column in enumerate(columns))
        record_schema = Schema(
            is_table=True,
            text_columns=tuple(islice(specs, len(schema.text_columns))),
            feature_columns=tuple(islice(specs, len(schema.feature_columns))),
            passthrough_columns=tuple(specs),
            explicit_na_values=schema.explicit_na_values,
            inferred_na_values=schema.inferred_na_values,
        )
        fields = tuple(Field(key) for key in self._keys)
        self.layout = Layout(Dialect(source_name, "jsonl", fields=fields), record_schema)

    def parse_block(self, block: LineBlock) -> Batch:
        """Return a row for each line of `block`; a blank line is an empty object.

        Raise ParseError if another line is not a JSON object.
        """
        if block.line_count > _SAMPLE_LINE_COUNT and (batch := self._parse_with_arrow(block)):
            return batch
        records = self._parse_lines(block, block.line_count)
        return self.build_batch(records, block.first_line_number)

    def build_batch(self, records: Sequence[JsonObject], first_line_number: int = 1) -> Batch:
        """Return a row for each of `records`. Keys are matched as column names are."""
        dialect = self.layout.dialect
        schema = self.layout.schema
        rows = [jsonl.flatten_object(record) for record in records]
        values_by_field, _ = jsonl.group_values_by_field(rows, dialect, range(len(self._keys)))
        columns = {}
        for column in (*schema.text_columns, *schema.feature_columns, *schema.passthrough_columns):
            # A key with two roles has its values under its first field.
            values = values_by_field[dialect.find_field_index(column.name) or 0]
            if values:
                self.unseen_keys.discard(column.name)
            if column.type == "numeric" and column.parse_format.startswith(","):
                values = {row: _use_decimal_comma(value) for row, value in values.items()}
            if self._as_json and column in schema.passthrough_columns:
                columns[column.field_index] = _build_json_column(values, len(rows))
            else:
                columns[column.field_index] = jsonl.build_column(values, len(rows))
        return self._create_batch(columns, len(rows), first_line_number)

    def _parse_lines(self, block: LineBlock, line_count: int) -> list[JsonObject]:
        """Return the objects on the first `line_count` lines of `block`, or raise ParseError."""
        lines = block.data.split(b"\n", line_count)[:line_count]
        return [
            jsonl.parse_line(number, line.decode().strip() or "{}", self.layout.dialect) or {}
            for number, line in enumerate(lines, block.first_line_number)
        ]

    def _parse_with_arrow(self, block: LineBlock) -> Batch | None:
        """Return the rows of `block`, or None if they do not all have the types of the first."""
        sample = list(map(jsonl.flatten_object, self._parse_lines(block, _SAMPLE_LINE_COUNT)))
        dialect = replace(self.layout.dialect, fields=jsonl.infer_fields(sample))
        absent_keys = dict.fromkeys(
            key for key in self._keys if dialect.find_field_index(key) is None
        )
        absent_fields = tuple(Field(key, storage_type="null") for key in absent_keys)
        dialect = replace(dialect, fields=dialect.fields + absent_fields)
        indices = [dialect.find_field_index(key) or 0 for key in self._keys]
        for column in self.layout.schema.passthrough_columns:
            if dialect.fields[indices[column.field_index]].storage_type not in _EXACT_STORAGE_TYPES:
                return None
        rows = parse_block_with_arrow(block, dialect, ColumnProjection(tuple(set(indices))))
        if rows is None or rows.row_count != block.line_count:
            return None
        self.unseen_keys.intersection_update(absent_keys)
        columns = {position: rows.columns[index] for position, index in enumerate(indices)}
        return self._create_batch(columns, rows.row_count, block.first_line_number)

    def _create_batch(
        self, columns: Mapping[int, arrow.Array], row_count: int, first_line_number: int
    ) -> Batch:
        """Return a batch of `columns`, whose rows are the lines from `first_line_number` on."""
        format_location = self.layout.dialect.format_location
        rows = ParsedBlock(row_count, columns, lambda row: format_location(first_line_number + row))
        return Batch.from_rows(rows, self.layout)


def replace_remedy(error: ParseError, remedy: str) -> DataError:
    """Return `error` with `remedy` instead of its own, which may name an option for files."""
    cause, *_ = str(error.args[0]).rsplit("; ", 1)
    return DataError(f"{cause}; {remedy}")


def _relocate_column(column: ColumnSpec, field_index: int) -> ColumnSpec:
    """Return `column` at `field_index`, with a decimal point unless training showed a comma."""
    if column.type == "numeric" and column.parse_format == AMBIGUOUS:
        column = column._replace(parse_format=".")
    return column._replace(field_index=field_index)


def _use_decimal_comma(value: object) -> object:
    """Return a finite float as text with a decimal comma, and any other `value` unchanged."""
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    return str(value).replace(".", ",") if is_finite_float else value


def _build_json_column(values: jsonl.ValuesByRow, row_count: int) -> arrow.Array:
    """Return `values` as a column of JSON texts, with null for the other rows and for NaN."""
    texts = []
    for row_index in range(row_count):
        value = values.get(row_index)
        try:
            texts.append(_encode_json(value))
        except ValueError:
            texts.append("null")
    return pa.ExtensionArray.from_storage(pa.json_(pa.large_string()), arrow.from_strings(texts))
