"""The `training` cells of a ranking or model: `TrainingMetadata` as versioned JSON."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from featsel_cli.core.schema import Schema
from featsel_cli.errors import DataError
from featsel_cli.options import serialization
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.selection.ranking import TrainingMetadata

RANKING_FORMAT_VERSION = 3
"""Version 3 added mixed input and pooled categories."""
_MAX_CELL_LENGTH = 131_000
"""Python's `csv` module rejects a field of over 131,072 characters."""


def iter_training_field_names() -> Iterator[str]:
    """Yield `training`, `training_2`, `training_3` and so on, without end."""
    yield "training"
    for number in count(2):
        yield f"training_{number}"


def format_training_cells(metadata: TrainingMetadata | None) -> dict[str, str]:
    """Return `metadata` as JSON, split into cells keyed `training`, `training_2` and so on.

    None gives one empty `training` cell.
    """
    if metadata is None:
        return {"training": ""}
    text = serialize_training_metadata(metadata)
    starts = range(0, len(text), _MAX_CELL_LENGTH)
    cells = [text[start : start + _MAX_CELL_LENGTH] for start in starts]
    return dict(zip(iter_training_field_names(), cells, strict=False))


def serialize_training_metadata(metadata: TrainingMetadata) -> str:
    """Return `metadata` as JSON, in the oldest format version that can hold it."""
    record: dict[str, object] = {
        "version": _choose_format_version(metadata.schema),
        "n": metadata.n_samples,
        "label": metadata.label_name,
        "classes": metadata.classes,
    }
    if metadata.schema:
        record["schema"] = serialization.serialize_schema(metadata.schema)
        # Readers of version 2 reject an unknown key in the schema, but ignore one here.
        if value_counts := serialization.serialize_value_counts(metadata.schema):
            record["value_counts"] = value_counts
    if metadata.model_metadata:
        record["model"] = metadata.model_metadata
    if metadata.dictionary:
        record["dictionary"] = metadata.dictionary.entries
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def parse_training_metadata(text: str, location: str) -> TrainingMetadata:
    """Return the `TrainingMetadata` in the JSON `text`, omitting a truncated user dictionary.

    Raise `DataError`, naming `location`, if it is invalid or has a newer format version.
    """
    try:
        record = json.loads(_drop_truncated_dictionary(text))
        if record["version"] <= RANKING_FORMAT_VERSION:
            return _deserialize_record(record)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise DataError(
            f"{location}: the training cell is corrupt; run featsel score again"
        ) from None
    raise DataError(
        f"{location}: this ranking is from a newer featsel (format version {record['version']}, "
        f"expected at most {RANKING_FORMAT_VERSION}); upgrade featsel"
    )


def _choose_format_version(schema: Schema | None) -> int:
    """Return the oldest format version whose readers can apply `schema`; 1 if it is None."""
    if schema is None:
        return 1
    has_pool = any(column.is_pooled for column in schema.feature_columns)
    return RANKING_FORMAT_VERSION if schema.is_mixed or has_pool else 2


def _deserialize_record(record: dict[str, Any]) -> TrainingMetadata:
    """Return the `TrainingMetadata` in the JSON `record`. Version 1 has no schema.

    Raise `TypeError` if the label is not a column name, a number or null.
    """
    if not isinstance(record["label"], str | int | None):
        raise TypeError(f"expected a column name or number as the label, got {record['label']!r}")
    schema = None
    if record["version"] > 1:
        schema = serialization.deserialize_schema(record["schema"])
        schema = serialization.restore_value_counts(schema, record.get("value_counts", {}))
    return TrainingMetadata(
        n_samples=int(record["n"]),
        label_name=record["label"],
        classes=[str(name) for name in record["classes"]],
        schema=schema,
        model_metadata=record.get("model") or {},
        dictionary=UserDictionary.from_metadata(record),
    )


def _drop_truncated_dictionary(text: str) -> str:
    """Return the JSON `text`, without its dictionary if the end of `text` is missing.

    The dictionary is the last key, so the other keys survive the loss of the later cells.
    """
    if text.rstrip().endswith("}"):
        return text
    return text.partition(',"dictionary":[')[0] + "}"
