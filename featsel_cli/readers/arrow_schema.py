"""Describe the columns of an Arrow schema, using its pandas and Hugging Face metadata."""

import json
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple, TypedDict

import pyarrow as pa

from featsel_cli.core.schema import Field

_PANDAS_KEY = b"pandas"
_HUGGING_FACE_KEY = b"huggingface"
_NUMERIC_TYPE_PREDICATES = (
    pa.types.is_floating,
    pa.types.is_integer,
    pa.types.is_decimal,
    pa.types.is_duration,
)
_NON_TEXT_TYPE_PREDICATES = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_fixed_size_binary,
    pa.types.is_interval,
    pa.types.is_union,
)


class _PandasMetadata(TypedDict, total=False):
    index_columns: list[object]
    columns: list[dict[str, str]]


class LeafColumn(NamedTuple):
    """A column that is not a struct. The fields of a struct are columns named `outer.inner`."""

    path: tuple[str, ...]
    type: pa.DataType
    duplicate_index: int
    """The number of earlier top-level columns that have the name `path[0]`."""
    class_names: tuple[str, ...]
    """The names that a Hugging Face `ClassLabel` gives to the codes 0, 1, ..."""
    is_index: bool

    @property
    def name(self) -> str:
        """The components of `path`, joined by dots."""
        return ".".join(self.path)

    @property
    def field(self) -> Field:
        """The column as a `Field`: its name, declared type, class names and Arrow type."""
        return Field(
            name=self.name,
            type=self._declared_type,
            categories=self.class_names,
            storage_type=str(self.type),
        )

    @property
    def _declared_type(self) -> str:
        """The `Field.type` that the Arrow type and the metadata imply, or "" if they imply none."""
        arrow_type = self.type
        if self.is_index or isinstance(arrow_type, pa.UuidType):
            return "index"
        if self.class_names or pa.types.is_dictionary(arrow_type):
            return "categorical"
        if any(predicate(arrow_type) for predicate in _NUMERIC_TYPE_PREDICATES):
            return "numeric"
        if (
            pa.types.is_timestamp(arrow_type)
            or pa.types.is_date(arrow_type)
            or pa.types.is_time(arrow_type)
        ):
            return "date"
        return ""


def flatten_schema(schema: pa.Schema) -> list[LeafColumn]:
    """Return the columns of `schema` in order, with each struct replaced by its fields."""
    features = _parse_hugging_face_features(schema)
    index_names = set(_list_index_names(_parse_pandas_metadata(schema)))
    leaf_columns = []
    name_counts = Counter[str]()
    for field in schema:
        is_index = field.name in index_names or field.name.startswith("__index_level_")
        for path, arrow_type, feature in _iter_leaf_fields(field, features):
            has_codes = pa.types.is_integer(get_innermost_type(arrow_type))
            leaf_columns.append(
                LeafColumn(
                    path=path,
                    type=arrow_type,
                    duplicate_index=name_counts[field.name],
                    class_names=_find_class_names(feature) if has_codes else (),
                    is_index=is_index,
                )
            )
        name_counts[field.name] += 1
    return leaf_columns


def filter_schema_metadata(schema: pa.Schema, column_names: Container[str]) -> dict[bytes, str]:
    """Return the pandas and Hugging Face metadata of `schema`, restricted to `column_names`."""
    metadata = {}
    if features := _parse_hugging_face_features(schema):
        kept_features = {name: features[name] for name in features if name in column_names}
        metadata[_HUGGING_FACE_KEY] = json.dumps({"info": {"features": kept_features}})
    if pandas_metadata := _parse_pandas_metadata(schema):
        pandas_metadata["index_columns"] = [
            name for name in _list_index_names(pandas_metadata) if name in column_names
        ]
        pandas_metadata["columns"] = [
            column
            for column in pandas_metadata.get("columns", ())
            if column.get("field_name") in column_names
        ]
        metadata[_PANDAS_KEY] = json.dumps(pandas_metadata)
    return metadata


def get_innermost_type(arrow_type: pa.DataType) -> pa.DataType:
    """Return the item type of `arrow_type`, through any nesting of lists and dictionaries."""
    while hasattr(arrow_type, "value_type"):
        arrow_type = arrow_type.value_type
    return arrow_type


def has_non_text_type(arrow_type: pa.DataType) -> bool:
    """Return True if `arrow_type` contains bytes or another type that has no text form."""
    item_type = get_innermost_type(getattr(arrow_type, "storage_type", arrow_type))
    if any(predicate(item_type) for predicate in _NON_TEXT_TYPE_PREDICATES):
        return True
    return any(
        has_non_text_type(item_type.field(index).type) for index in range(item_type.num_fields)
    )


def _iter_leaf_fields(
    field: pa.Field, features: object
) -> Iterator[tuple[tuple[str, ...], pa.DataType, object]]:
    """Yield the path, type and Hugging Face feature of each non-struct field within `field`."""
    feature = _get_json_member(features, field.name)
    if not (pa.types.is_struct(field.type) and field.type.num_fields):
        yield (field.name,), field.type, feature
        return
    # A Sequence of a dict is stored as a struct of lists.
    if _get_json_member(feature, "_type") == "Sequence":
        feature = _get_json_member(feature, "feature")
    for child_field in field.type:
        for path, arrow_type, child_feature in _iter_leaf_fields(child_field, feature):
            yield (field.name, *path), arrow_type, child_feature


def _find_class_names(feature: object) -> tuple[str, ...]:
    """Return the names of a Hugging Face `ClassLabel` feature, which may be nested in lists.

    Versions of `datasets` write a list as `[item]`, `Sequence`, `List` or `LargeList`.
    """
    if isinstance(feature, list) and feature:
        return _find_class_names(feature[0])
    if not isinstance(feature, dict):
        return ()
    feature_type = feature.get("_type")
    if feature_type == "ClassLabel":
        return tuple(str(name) for name in feature.get("names") or ())
    if feature_type and isinstance(feature_type, str):
        return _find_class_names(feature.get("feature"))
    return ()


def _get_json_member(value: object, key: str) -> object:
    """Return `value[key]`, or None if `value` is not a JSON object that has `key`."""
    return value.get(key) if isinstance(value, dict) else None


def _get_metadata_json(schema: pa.Schema, key: bytes) -> bytes:
    """Return the JSON document under `key` in the metadata of `schema`, or an empty object."""
    metadata: dict[bytes, bytes] = schema.metadata or {}
    return metadata.get(key, b"{}")


def _parse_hugging_face_features(schema: pa.Schema) -> dict[str, object]:
    """Return the Hugging Face feature description of each column that has one, by name."""
    metadata = dict(json.loads(_get_metadata_json(schema, _HUGGING_FACE_KEY)))
    features = _get_json_member(metadata.get("info"), "features")
    return features if isinstance(features, dict) else {}


def _parse_pandas_metadata(schema: pa.Schema) -> _PandasMetadata:
    """Return the decoded `pandas` entry in the metadata of `schema`, or {} if it has none."""
    metadata: _PandasMetadata = json.loads(_get_metadata_json(schema, _PANDAS_KEY))
    return metadata


def _list_index_names(metadata: _PandasMetadata) -> list[str]:
    """Return the names of the index columns in pandas `metadata`, skipping any RangeIndex."""
    return [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]
