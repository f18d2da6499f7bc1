"""Restoration of an Arrow input's storage: struct nesting, ClassLabel codes and metadata."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.errors import DataError, format_list
from featsel_cli.readers.arrow_schema import LeafColumn, filter_schema_metadata, flatten_schema
from featsel_cli.readers.column_conversion import (
    cast_to_strings,
    is_list_column,
    replace_list_items,
)
from featsel_cli.writers.base import WriteOptions
from featsel_cli.writers.output_schema import OutputColumn
from featsel_cli.writers.tabular import create_record_batch

_ArrayTree: TypeAlias = dict[str, "arrow.Array | _ArrayTree"]
_NO_LABEL_CODE = -1


class ArrowSchemaRestorer:
    """Converts output columns to the first input's Arrow schema. Without one, they are unchanged.

    The methods take one array for each column of the output schema.
    """

    def __init__(self, options: WriteOptions) -> None:
        self._schema = options.arrow_schema or pa.schema([])
        self._columns = options.output_schema.columns
        self._is_binarized = options.label_mapper.is_binarized
        leaves_by_name = {leaf.name: leaf for leaf in flatten_schema(self._schema)}
        self._leaves = [leaves_by_name.get(column.field.name) for column in self._columns]

    def nest_struct_fields(self, arrays: Sequence[arrow.Array]) -> dict[str, arrow.Array]:
        """Return the top-level arrays by name, with flattened fields reassembled into structs."""
        tree: _ArrayTree = {}
        for column, leaf, array in zip(self._columns, self._leaves, arrays, strict=True):
            *parent_names, name = leaf.path if leaf and len(leaf.path) > 1 else [column.name]
            node = tree
            for parent_name in parent_names:
                node = node.setdefault(parent_name, {})
            node[name] = array
        return _build_struct_fields(tree)

    def build_record_batch(self, arrays: Sequence[arrow.Array]) -> pa.RecordBatch:
        """Return `arrays` as a record batch with the input's structs and ClassLabel codes.

        The input's schema metadata is kept only for columns whose type is unchanged.
        """
        restored_arrays = [
            self._restore_type(array, column, leaf) if leaf else array
            for column, leaf, array in zip(self._columns, self._leaves, arrays, strict=True)
        ]
        arrays_by_name = self.nest_struct_fields(restored_arrays)
        unchanged_names = {
            field.name
            for field in self._schema
            if field.name in arrays_by_name and arrays_by_name[field.name].type == field.type
        }
        metadata = filter_schema_metadata(self._schema, unchanged_names)
        batch = create_record_batch(list(arrays_by_name.values()), arrays_by_name)
        return batch.replace_schema_metadata(metadata or None)

    def _restore_type(
        self, array: arrow.Array, column: OutputColumn, leaf: LeafColumn
    ) -> arrow.Array:
        """Return `array` in the input type of `leaf` if it holds text or ClassLabel names.

        Any other array, such as a binarized label or weights of evidence, is returned unchanged.
        """
        if column.role == "text":
            return array.cast(leaf.type) if pa.types.is_string(leaf.type) else array
        has_new_classes = column.role == "label" and self._is_binarized
        if leaf.class_names and not has_new_classes and not column.is_evidence:
            return _encode_class_labels(array, leaf).cast(leaf.type)
        return array


def _build_struct_fields(tree: _ArrayTree) -> dict[str, arrow.Array]:
    """Return `tree` with each subtree converted to a struct array."""
    arrays = dict(tree)
    for name, node in tree.items():
        if isinstance(node, dict):
            fields = _build_struct_fields(node)
            arrays[name] = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return arrays


def _encode_class_labels(array: arrow.Array, leaf: LeafColumn) -> arrow.Array:
    """Return the ClassLabel codes of the names in `array` as floats. An empty name gives -1.

    Raise DataError for a name that `leaf` does not declare.
    """
    if is_list_column(array):
        return replace_list_items(array, _encode_class_labels(array.flatten(), leaf))
    dictionary, inverse_indices = arrow.dictionary_encode(cast_to_strings(array))
    names = dictionary.to_pylist()
    codes_by_name = {"": _NO_LABEL_CODE}
    codes_by_name |= {name: code for code, name in enumerate(leaf.class_names)}
    unknown_names = [name for name in names if name not in codes_by_name]
    if unknown_names:
        raise DataError(
            f"ClassLabel column {leaf.name!r} of the first input has no code for "
            f"{format_list(map(repr, unknown_names))}; filter the inputs separately"
        )
    codes = np.array([codes_by_name[name] for name in names], float)[inverse_indices]
    is_valid = arrow.to_numpy(array.is_valid(), bool)
    return arrow.from_nullable_floats(np.where(is_valid, codes, np.nan))
