"""Converts between a model's class names, which are strings, and their Python values."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress

from featsel_cli.core.schema import Schema
from featsel_cli.readers.formats.in_memory import ArrowStreamReader, LabelTextPairReader
from featsel_cli.readers.variants import CategoryMatcher
from featsel_cli.workflows.job import Job


def read_class_values(job: Job, schema: Schema, classes: Sequence[str]) -> list[object]:
    """Return the Python value that each of `classes` has in the in-memory data of `job`.

    Classes from a file, a label vector or several label columns are parsed from their names.
    """
    if (
        not job.memory_input_factory
        or len(schema.label_columns) != 1
        or schema.label_form == "vector"
    ):
        return parse_class_values(classes)
    reader = job.memory_input_factory().reader
    assert isinstance(reader, ArrowStreamReader | LabelTextPairReader)
    matcher = CategoryMatcher(classes, is_exact=schema.has_exact_labels)
    values: list[object] = list(classes)
    for label, value in reader.read_label_values(schema.label_columns[0].field_index).items():
        class_index = matcher.find_index(label)
        if class_index is not None:
            values[class_index] = value
    return values


def parse_class_values(classes: Sequence[str]) -> list[object]:
    """Return the class names `classes` as numbers or booleans if all round-trip, or as strings."""
    with suppress(ValueError, RecursionError):
        values = [json.loads(name.lower()) for name in classes]
        if all(isinstance(value, int | float) for value in values):
            canonical_names = [json.dumps(value) for value in dict.fromkeys(values)]
            if canonical_names == [name.lower() for name in classes]:
                return values
    return list(classes)


def encode_class_values(values: Sequence[object], classes: Sequence[str]) -> dict[str, object]:
    """Return the model metadata that stores `values`, the Python values of the names `classes`.

    It is empty if parsing `classes` gives `values`, or if JSON cannot hold one, such as a date.
    """
    are_scalars = all(type(value) in (str, int, float, bool) for value in values)
    if not are_scalars or repr(list(values)) == repr(parse_class_values(classes)):
        return {}
    return {"class_values": list(values)}


def decode_class_values(metadata: Mapping[str, object], classes: Sequence[str]) -> list[object]:
    """Return the Python values of `classes` from a model's `metadata`, or parsed from the names."""
    values = metadata.get("class_values")
    if isinstance(values, list) and len(values) == len(classes):
        return values
    return parse_class_values(classes)
