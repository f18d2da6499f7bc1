"""Converts a schema to and from the JSON object that rankings and count files store.

The keys and their order are the file format. They do not depend on Python field names.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from featsel_cli.core.schema import ColumnSpec, Schema, TrainingValueCounts

ACCOUNTING_ZERO = "$-"
"""Among the missing values, this stands for every accounting format of zero."""

_SCHEMA_DEFAULTS: dict[str, object] = {
    "is_table": False,
    "labels": [],
    "texts": [],
    "features": [],
    "unscored": [],
    "width": 0,
    "has_names": True,
    "label_form": "",
    "label_separator": None,
    "label_spellings": "auto",
    "declared_missing": [],
    "missing_words": [],
    "reads_accounting_zero": False,
}
_COLUMN_DEFAULTS: dict[str, object] = {
    "name": None,
    "at": None,
    "type": "",
    "style": ".",
    "is_forced": False,
    "spellings": "auto",
    "categories": None,
    "mean": None,
    "unit": "",
    "is_pooled": False,
}


def serialize_schema(schema: Schema) -> dict[str, object]:
    """Return `schema` as a JSON-compatible dict, without the keys that have default values."""
    record = {
        "is_table": schema.is_table,
        "labels": [_serialize_column(column) for column in schema.label_columns],
        "texts": [_serialize_column(column) for column in schema.text_columns],
        "features": [_serialize_column(column) for column in schema.feature_columns],
        "unscored": [_serialize_column(column) for column in schema.unscored_columns],
        "width": schema.field_count,
        "has_names": schema.has_column_names,
        "label_form": schema.label_form,
        "label_separator": schema.label_separator,
        "label_spellings": schema.label_variant_policy,
        "declared_missing": sorted(schema.explicit_na_values),
        "missing_words": sorted(schema.inferred_na_values),
        "reads_accounting_zero": _has_explicit_numeric_feature(schema),
    }
    return _omit_defaults(record, _SCHEMA_DEFAULTS)


def deserialize_schema(record: Mapping[str, Any]) -> Schema:
    """Return the Schema that `serialize_schema` stored as `record`.

    Raise ValueError, TypeError or AttributeError if `record` is malformed.
    """
    values = _apply_defaults(record, _SCHEMA_DEFAULTS)
    schema = Schema(
        is_table=bool(values["is_table"]),
        label_columns=tuple(map(_deserialize_column, values["labels"])),
        text_columns=tuple(map(_deserialize_column, values["texts"])),
        feature_columns=tuple(map(_deserialize_column, values["features"])),
        unscored_columns=tuple(map(_deserialize_column, values["unscored"])),
        field_count=int(values["width"]),
        has_column_names=bool(values["has_names"]),
        label_form=str(values["label_form"]),
        label_separator=str(record["label_separator"]) if "label_separator" in record else None,
        label_variant_policy=str(values["label_spellings"]),
        explicit_na_values=frozenset(map(str, values["declared_missing"])),
        inferred_na_values=frozenset(map(str, values["missing_words"])),
    )
    if _has_explicit_numeric_feature(schema) and "reads_accounting_zero" not in record:
        # The version that saved this schema parsed accounting zeros as text, hence as missing.
        schema = replace(schema, inferred_na_values=schema.inferred_na_values | {ACCOUNTING_ZERO})
    features = (
        column._replace(is_empty=column.type in ("numeric", "date") and column.mean is None)
        for column in schema.feature_columns
    )
    return replace(schema, feature_columns=tuple(features))


def serialize_value_counts(schema: Schema) -> dict[str, object]:
    """Return a JSON object for each feature column of `schema` that has value counts, by name."""
    return {
        column.name: {
            "edges": counts.bin_edges,
            "rows": counts.row_counts,
            "class_rows": counts.class_row_counts,
        }
        for column in schema.feature_columns
        if (counts := column.value_counts)
    }


def restore_value_counts(schema: Schema, records: Mapping[str, Any]) -> Schema:
    """Return `schema` with the value counts that `serialize_value_counts` stored as `records`."""
    feature_columns = list(schema.feature_columns)
    for index, column in enumerate(schema.feature_columns):
        if record := records.get(column.name):
            counts = TrainingValueCounts(
                bin_edges=tuple(map(float, record["edges"])),
                row_counts=tuple(map(int, record["rows"])),
                class_row_counts=tuple(tuple(map(int, row)) for row in record["class_rows"]),
            )
            feature_columns[index] = column._replace(value_counts=counts)
    return replace(schema, feature_columns=tuple(feature_columns))


def _serialize_column(column: ColumnSpec) -> dict[str, object]:
    """Return `column` as a JSON-compatible dict, without the keys that have default values."""
    record = {
        "name": column.name,
        "at": column.field_index,
        "type": column.type,
        "style": column.parse_format,
        "is_forced": column.has_explicit_type,
        "spellings": column.variant_policy,
        "categories": column.categories,
        "mean": column.mean,
        "unit": column.unit,
        "is_pooled": column.is_pooled,
    }
    return _omit_defaults(record, _COLUMN_DEFAULTS)


def _deserialize_column(record: Mapping[str, Any]) -> ColumnSpec:
    """Return the column that `_serialize_column` stored as `record`. Raise if it is invalid."""
    values = _apply_defaults(record, _COLUMN_DEFAULTS)
    if "name" not in record or "at" not in record:
        raise TypeError("a stored column lacks the key 'name' or 'at'")
    column = ColumnSpec(
        name=str(values["name"]),
        field_index=int(values["at"]),
        type=str(values["type"]),
        parse_format=str(values["style"]),
        has_explicit_type=bool(values["is_forced"]),
        variant_policy=str(values["spellings"]),
        categories=tuple(map(str, record["categories"])) if "categories" in record else None,
        mean=float(record["mean"]) if "mean" in record else None,
        unit=str(values["unit"]),
        is_pooled=bool(values["is_pooled"]),
    )
    if column.field_index < 0 or not column.parse_format:
        raise ValueError(f"stored column {column.name!r} has a negative 'at' or an empty 'style'")
    return column


def _has_explicit_numeric_feature(schema: Schema) -> bool:
    """Return True if an option, not inference, made any feature column of `schema` numeric."""
    return any(
        column.type == "numeric" and column.has_explicit_type for column in schema.feature_columns
    )


def _omit_defaults(record: Mapping[str, object], defaults: dict[str, object]) -> dict[str, object]:
    """Return a copy of `record` without the items whose values equal those in `defaults`."""
    return {key: value for key, value in record.items() if value != defaults[key]}


def _apply_defaults(record: Mapping[str, Any], defaults: dict[str, object]) -> dict[str, Any]:
    """Return `record` completed from `defaults`. Raise `TypeError` for an unknown key."""
    unknown_keys = record.keys() - defaults.keys()
    if unknown_keys:
        raise TypeError(f"unknown schema key {min(unknown_keys)!r}")
    return {**defaults, **record}
