"""The columns of a filtered dataset, for the formats that have columns."""

from collections.abc import Collection, Container
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.schema import Field, Layout
from featsel_cli.core.strings import make_unique_name, normalize_name
from featsel_cli.errors import DataError, format_list, truncate_text
from featsel_cli.features.encoding import FeatureEncoder
from featsel_cli.readers import durations
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.batch import Batch, build_projection
from featsel_cli.readers.formats import ALL_INPUT_FORMATS
from featsel_cli.readers.labels import RawLabels

if TYPE_CHECKING:
    from featsel_cli.features.tabular.evidence import WeightOfEvidence

NO_INPUT_COLUMN = -1
"""The `input_index` of a label that does not come from a single column of the input."""


class OutputColumn(NamedTuple):
    """A column of the output, and the input field that it comes from."""

    name: str
    role: str
    """`label`, `text`, `other`, or a feature's type."""
    input_index: int
    field: Field = Field()
    feature_index: int | None = None
    """The index in the schema's `feature_columns`, or None if the column is not a feature."""
    is_evidence: bool = False
    """The cells are replaced by weights of evidence, so the input's type does not apply."""
    is_pooled: bool = False


class OutputSchema:
    """The output columns, which `first_layout` determines, and their values for each batch.

    A corpus keeps all its columns. Other data keeps its label, text, features and --keep columns.
    """

    def __init__(
        self,
        first_layout: Layout,
        encoder: FeatureEncoder,
        is_binarized: bool,
        evidence: "WeightOfEvidence | None" = None,
    ) -> None:
        """Derive the output columns from `first_layout`, the layout of the first input.

        `encoder` filters text columns. `is_binarized` means that labels are written as 1 and -1.
        `evidence` replaces the feature columns.
        """
        self._first_layout = first_layout
        self._is_binarized = is_binarized
        self._evidence = evidence
        self.has_evidence = evidence is not None
        self._filter_texts = encoder.create_text_filter()
        self.keeps_all_columns = not first_layout.schema.is_table
        self.columns = self._build_columns(first_layout)

    def build_projection(self, layout: Layout) -> ColumnProjection:
        """Return the columns to read from an input with `layout`, including all written ones.

        Raise DataError if its output columns differ from the first input's.
        """
        projection = build_projection(layout)
        columns = self._align_columns(layout)
        if _has_indexed_features(layout):
            return projection
        field_indices = {column.input_index for column in columns} - {NO_INPUT_COLUMN}
        return projection.include_columns(field_indices)

    def build_arrays(self, batch: Batch, parsed_types: Collection[str] = ()) -> list[arrow.Array]:
        """Return the values of each output column in `batch`, with `parsed_types` as floats.

        `parsed_types` are feature types. Raise DataError if the columns of `batch` differ from the
        first input's.
        """
        if self.keeps_all_columns:
            _check_no_extra_columns(batch)
        replacements = self.build_replacement_arrays(batch, parsed_types)
        indices = [column.input_index for column in self._align_columns(batch.layout)]
        return [
            replacements[index] if index in replacements else batch.rows.columns[index]
            for index in indices
        ]

    def build_replacement_arrays(
        self, batch: Batch, parsed_types: Collection[str] = ()
    ) -> dict[int, arrow.Array]:
        """Return, by input index, the columns of `batch` that are not written as they were read.

        These are filtered text, rebuilt labels, and features as weights of evidence or parsed as
        floats: the numeric ones of sparse input or, if `parsed_types` is given, the numeric ones
        and those of its types.
        """
        layout = batch.layout
        replacements = {}
        if self._filter_texts is not None:
            text_indices = [column.field_index for column in layout.schema.text_columns]
            replacements = dict(zip(text_indices, self._filter_texts(batch), strict=True))
        if self._evidence:
            indices = [column.field_index for column in layout.schema.feature_columns]
            arrays = map(arrow.from_numpy, self._evidence.transform(batch))
            replacements |= zip(indices, arrays, strict=True)
        elif layout.schema.numeric_features and (parsed_types or layout.dialect.is_sparse):
            replacements |= _build_numeric_arrays(batch, {"numeric", *parsed_types})
        label_array = self._build_label_array(batch)
        if label_array is not None:
            replacements[_get_label_index(layout)] = label_array
        return replacements

    def _build_label_array(self, batch: Batch) -> arrow.Array | None:
        """Return the label column of `batch`, or None if it is written as it was read."""
        layout = batch.layout
        labels = batch.labels
        if self._is_binarized or layout.class_name is not None:
            return _format_single_labels(labels)
        if _get_label_index(layout) == NO_INPUT_COLUMN:
            is_multilabel = labels.labels_per_row.max(initial=0) > 1
            return labels.to_list_array() if is_multilabel else _format_single_labels(labels)
        if ALL_INPUT_FORMATS[layout.dialect.format].has_label_lists:
            return labels.to_list_array()
        return None

    def _build_columns(self, layout: Layout) -> list[OutputColumn]:
        """Return the output columns of an input with `layout`, in that input's order."""
        schema = layout.schema
        if _has_indexed_features(layout):
            columns = [
                OutputColumn(column.name, column.type, column.field_index, feature_index=index)
                for index, column in enumerate(schema.feature_columns)
            ]
        else:
            columns = self._build_field_columns(layout)
        if self._evidence:
            columns = [
                column
                if column.feature_index is None
                else column._replace(role="numeric", is_evidence=True)
                for column in columns
            ]
        if not layout.dialect.has_column_names and len(schema.text_columns) == 1:
            columns = [
                column._replace(name=column.role) if column.role in ("label", "text") else column
                for column in columns
            ]
        has_single_label = (
            len(schema.label_columns) == 1
            or layout.class_name is not None
            or (len(schema.label_columns) > 1 and self._is_binarized)
        )
        if has_single_label and _get_label_index(layout) == NO_INPUT_COLUMN:
            columns.insert(0, create_label_column("label", columns))
        return columns

    def _build_field_columns(self, layout: Layout) -> list[OutputColumn]:
        """Return an output column for each field of `layout` that is kept, in field order."""
        schema = layout.schema
        dialect = layout.dialect
        if self.keeps_all_columns:
            roles = dict.fromkeys(range(len(dialect.fields)), "other")
        else:
            roles = {column.field_index: "other" for column in schema.passthrough_columns}
        for column in schema.label_columns:
            roles[column.field_index] = "other"
        for column in schema.feature_columns + schema.text_columns:
            roles[column.field_index] = column.type or "text"
        label_index = _get_label_index(layout)
        if label_index != NO_INPUT_COLUMN:
            roles[label_index] = "label"
        feature_indices = {
            column.field_index: index for index, column in enumerate(schema.feature_columns)
        }
        pooled_indices = {
            column.field_index for column in schema.feature_columns if column.is_pooled
        }
        return [
            OutputColumn(
                name=dialect.column_names[field_index],
                role=role,
                input_index=field_index,
                field=dialect.fields[field_index],
                feature_index=feature_indices.get(field_index),
                is_pooled=field_index in pooled_indices,
            )
            for field_index, role in sorted(roles.items())
        ]

    def _align_columns(self, layout: Layout) -> list[OutputColumn]:
        """Return the output columns of `layout` in the first input's order.

        Raise DataError if the two inputs do not have the same columns.
        """
        if layout is self._first_layout:
            return self.columns
        columns = self._build_columns(layout)
        expected_keys = [self._compute_match_key(column) for column in self.columns]
        actual_keys = [self._compute_match_key(column) for column in columns]
        if actual_keys == expected_keys:
            return columns
        if sorted(actual_keys) != sorted(expected_keys):
            raise DataError(
                f"{layout.dialect.source_name} has the columns "
                f"{format_list(column.name for column in columns)}, but "
                f"{self._first_layout.dialect.source_name} has "
                f"{format_list(column.name for column in self.columns)}; filter them separately"
            )
        columns_by_key = dict(zip(actual_keys, columns, strict=True))
        return [columns_by_key[key] for key in expected_keys]

    def _compute_match_key(self, column: OutputColumn) -> tuple[str, str]:
        """Return the key that identifies `column` across inputs.

        The label, and the text column if there is only one, may be named differently in each.
        """
        if column.feature_index is not None:
            return "feature", str(column.feature_index)
        is_only_text = column.role == "text" and len(self._first_layout.schema.text_columns) == 1
        if column.role == "label" or is_only_text:
            return column.role, ""
        return column.role, normalize_name(column.name)


def create_label_column(name: str, other_columns: list[OutputColumn]) -> OutputColumn:
    """Return a label column with no input field, with `name` made unique among `other_columns`."""
    unique_name = make_unique_name(name, {column.name for column in other_columns})
    return OutputColumn(unique_name, role="label", input_index=NO_INPUT_COLUMN)


def _has_indexed_features(layout: Layout) -> bool:
    """Return True if the format of `layout` identifies features by index, as svmlight does."""
    return ALL_INPUT_FORMATS[layout.dialect.format].has_indexed_features


def _get_label_index(layout: Layout) -> int:
    """Return the field index of the only label column, or else `NO_INPUT_COLUMN`."""
    label_columns = layout.schema.label_columns
    # Feature indices may start at 0, where they would collide with the label's field index.
    if len(label_columns) != 1 or _has_indexed_features(layout):
        return NO_INPUT_COLUMN
    return label_columns[0].field_index


def _format_single_labels(labels: RawLabels) -> arrow.StringArray:
    """Return each row's only label, or an empty string if it has none."""
    names = arrow.take(arrow.from_strings(labels.raw_values), labels.codes)
    return arrow.join_segments(names, labels.offsets, "")


def _build_numeric_arrays(batch: Batch, types: Container[str]) -> dict[int, arrow.Array]:
    """Return, by field index, the features of `batch` that have one of `types`, as floats."""
    values = batch.validate_numeric_block().values
    dense_values = values if isinstance(values, np.ndarray) else values.toarray()
    arrays = {}
    for column, numbers in zip(batch.layout.schema.numeric_features, dense_values, strict=True):
        # As a number, a duration loses its unit, so it is converted only if dates are.
        column_type = "date" if column.unit == durations.DURATION_UNIT else column.type
        if column_type in types:
            arrays[column.field_index] = arrow.from_nullable_floats(numbers)
    return arrays


def _check_no_extra_columns(batch: Batch) -> None:
    """Raise DataError if `batch` has a field that the sample lacked, and so would be dropped."""
    for name in batch.rows.extra_columns:
        if normalize_name(name) not in batch.layout.assumptions.user_column_names:
            raise DataError(
                f"{batch.layout.dialect.source_name}: field {truncate_text(name)!r} is missing "
                "from the first rows, which determine the output columns; name it with --keep"
            )
