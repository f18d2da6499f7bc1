"""Collect what was inferred from the sample alone, so that readers can validate it on every row."""

from dataclasses import replace

from featsel_cli.core.schema import ColumnSpec, ReferenceSchema, SampleAssumptions, Schema
from featsel_cli.core.strings import normalize_name
from featsel_cli.inference.column_names import LABEL_NAMES, TEXT_NAMES
from featsel_cli.inference.input_sample import InferenceLog, InputSample
from featsel_cli.inference.label_forms import infer_missing_label_tokens
from featsel_cli.inference.roles import find_unassigned_columns
from featsel_cli.inference.value_formats import infer_value_formats
from featsel_cli.readers.validation import MIN_LONG_TEXT_WORDS

MAX_EXTRA_TOTALS_COLUMNS = 32
"""The number of unselected columns that are examined, and summed if numeric, to detect totals."""


def collect_assumptions(
    sample: InputSample, schema: Schema, reference: ReferenceSchema | None
) -> SampleAssumptions:
    """Return what `schema` infers from `sample` alone, for readers to validate on every row."""
    options = sample.read_options
    is_training_data = not reference or reference.is_shard
    inferred_roles = set()
    if sample.is_header_inferred:
        inferred_roles.add("header")
    if is_training_data and not (options.label or options.no_label):
        inferred_roles.add("label")
    if is_training_data and schema.is_table and not options.has_only_named_features:
        inferred_roles.add("features")
    short_text_columns: tuple[ColumnSpec, ...] = ()
    if not (reference or options.text or schema.is_table):
        inferred_roles.add("text")
        short_text_columns = tuple(
            column for column in schema.unscored_columns if _is_short_text(sample, column)
        )
    known_classes = reference.classes if reference else ()
    return SampleAssumptions(
        inferred_roles=frozenset(inferred_roles),
        label_na_values=infer_missing_label_tokens(sample, schema, known_classes),
        short_text_columns=short_text_columns,
        reserved_names=_collect_reserved_names(
            sample, schema, reference, "label" in inferred_roles
        ),
        user_column_names=frozenset(map(normalize_name, options.referenced_column_names)),
        totals_columns=_select_totals_columns(sample, schema, is_training_data),
        has_inferred_classes=is_training_data and len(schema.label_columns) == 1,
    )


def _is_short_text(sample: InputSample, column: ColumnSpec) -> bool:
    """Return True if `column` holds untyped strings, not JSON, of too few words for long text."""
    profile = sample.profiles[column.field_index]
    if sample.dialect.fields[column.field_index].type or profile.is_numeric:
        return False
    cells = profile.representative_cells
    is_serialized = bool(cells) and cells[-1].startswith(("[", "{"))
    return not is_serialized and profile.mean_word_count < MIN_LONG_TEXT_WORDS


def _collect_reserved_names(
    sample: InputSample, schema: Schema, reference: ReferenceSchema | None, is_label_inferred: bool
) -> frozenset[str]:
    """Return the label and text field names that would change `schema` if a later row had them."""
    options = sample.read_options
    if options.no_label and schema.is_table:
        return frozenset()
    names: set[str] = set()
    if reference:
        names.update(normalize_name(column.name) for column in reference.schema.label_columns)
    if is_label_inferred:
        names.update(LABEL_NAMES)
    if not (options.text or schema.is_table):
        names.update(TEXT_NAMES)
    return frozenset(names)


def _select_totals_columns(
    sample: InputSample, schema: Schema, is_training_data: bool
) -> tuple[ColumnSpec, ...]:
    """Return the columns whose sums identify a totals row.

    These are the numeric features and the weights, plus some unselected numeric columns when a
    training schema is applied, because the selection may keep no column that the totals row fills.
    """
    weight_columns = (schema.weight_column,) if schema.weight_column else ()
    may_have_totals = (
        schema.is_table or weight_columns
    ) and sample.format_spec.is_spreadsheet_export
    if not may_have_totals or sample.read_options.totals is False:
        return ()
    if is_training_data:
        return (*schema.numeric_features, *weight_columns)
    assigned_indices = [
        column.field_index for column in (*schema.label_columns, *schema.feature_columns)
    ]
    extra_columns = [
        ColumnSpec(name="", field_index=index, type="numeric")
        for index in find_unassigned_columns(sample, assigned_indices)[:MAX_EXTRA_TOTALS_COLUMNS]
        if sample.profiles[index].is_numeric
    ]
    # A separate log keeps the formats of unused columns out of the summary.
    extra_columns = infer_value_formats(replace(sample, log=InferenceLog()), extra_columns, {})
    return (*schema.numeric_features, *weight_columns, *extra_columns)
