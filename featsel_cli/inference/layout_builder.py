"""Combine the inferred roles, types and label form of a sample into a `Layout`."""

from dataclasses import replace

from featsel_cli.core.schema import ColumnSpec, Layout, ReferenceSchema, Schema
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference.assumptions import collect_assumptions
from featsel_cli.inference.column_types import (
    IDENTIFIER_TYPE,
    infer_column_types,
    resolve_explicit_types,
)
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InferenceLog, InputSample
from featsel_cli.inference.label_forms import infer_label_form
from featsel_cli.inference.roles import ColumnRoles, infer_roles
from featsel_cli.inference.schema_matching import match_schema
from featsel_cli.inference.value_formats import infer_value_formats


def infer_layout(sample: InputSample, reference: ReferenceSchema | None = None) -> Layout:
    """Return the `Layout` of `sample`: its dialect, column roles, types and assumptions.

    Columns are matched to `reference` if given. Decisions are appended to `sample.log`. Raise
    `ParseError` if the roles are ambiguous or the columns do not match.
    """
    roles = _resolve_roles(sample, reference)
    _log_roles(sample, roles)
    schema = _build_schema(sample, roles, reference)
    summary = _format_summary(sample, schema, reference)
    dialect = sample.dialect
    if reference and reference.keep_empty_records:
        dialect = replace(dialect, keep_empty_records=True)
    has_totals_row = bool(sample.read_options.totals) and sample.format_spec.is_spreadsheet_export
    return Layout(
        dialect=dialect,
        schema=schema,
        assumptions=collect_assumptions(sample, schema, reference),
        class_name=sample.class_name,
        has_explicit_totals_row=has_totals_row,
        summary=summary,
        column_hint="" if reference else _format_column_hint(sample, schema),
        decisions=tuple(sample.log.decisions),
    )


def _resolve_roles(sample: InputSample, reference: ReferenceSchema | None) -> ColumnRoles:
    """Return the label, text and other columns, from the options, `reference` or inference.

    Raise `ParseError` if --label and --text share a column, or the roles cannot be determined.
    """
    options = sample.read_options
    label_indices = None
    if options.label or options.no_label or sample.class_name is not None:
        label_indices = sample.resolve_columns(options.label, "--label")
    text_indices = sample.resolve_columns(options.text, "--text")
    if conflicting_indices := set(label_indices or ()) & set(text_indices):
        raise ParseError(
            f"{sample.dialect.source_name}: {sample.format_column_names(conflicting_indices)} "
            "cannot be both label and text; change --label or --text"
        )
    if reference:
        return match_schema(sample, reference, label_indices, text_indices)
    return infer_roles(sample, label_indices, text_indices)


def _log_roles(sample: InputSample, roles: ColumnRoles) -> None:
    """Record which columns are the label and the text, and why, in the inference log."""

    def log_role(role: str, indices: list[int], reason: str) -> None:
        """Log that the columns at `indices` have `role` ("label" or "text"), and the `reason`."""
        outcome = f"{role} {sample.format_column_names(indices)}"
        sample.log.add_to_summary(outcome, reason, f"--{role}", sample.format_option_value(indices))

    if sample.class_name is not None:
        sample.log.add_to_summary(
            "label from the file's name", "the file holds no labels", "--from", "class-files"
        )
    if not sample.format_spec.has_columns:
        return
    if roles.label_indices:
        log_role("label", roles.label_indices, roles.label_reason)
    if roles.text_indices:
        log_role("text", roles.text_indices, roles.text_reason)
    else:
        sample.log.add("a table", roles.text_reason, "--table")
    if roles.text_indices and sample.read_options.table:
        sample.log.add("the other columns are features too", REASON_EXPLICIT, "--table")


def _create_column_specs(sample: InputSample, indices: list[int]) -> tuple[ColumnSpec, ...]:
    """Return an untyped `ColumnSpec`, a name and a field index, for each column in `indices`."""
    return tuple(ColumnSpec(sample.dialect.column_names[index], index) for index in indices)


def _build_schema(
    sample: InputSample, roles: ColumnRoles, reference: ReferenceSchema | None
) -> Schema:
    """Return the schema for `roles`, with the feature types and the label form inferred."""
    fields = sample.dialect.fields
    reference_schema = reference.schema if reference else Schema()
    label_columns = tuple(
        column._replace(categories=fields[column.field_index].categories or None)
        for column in _create_column_specs(sample, roles.label_indices)
    )
    group_columns = _create_column_specs(sample, sample.resolve_group_columns())
    passthrough_indices = sample.resolve_columns(sample.read_options.keep, "--keep")
    needs_columns = (
        reference.schema.is_table if reference else sample.read_options.is_table_requested
    )
    schema = Schema(
        is_table=needs_columns or not roles.text_indices,
        label_columns=label_columns,
        text_columns=_create_column_specs(sample, roles.text_indices),
        passthrough_columns=_create_column_specs(sample, passthrough_indices),
        group_column=group_columns[0] if group_columns else None,
        weight_column=_resolve_weight_column(sample, roles, reference),
        field_count=sample.column_count,
        has_column_names=sample.dialect.has_column_names,
        explicit_na_values=sample.missing_tokens or reference_schema.explicit_na_values,
        inferred_na_values=reference_schema.inferred_na_values,
    )
    feature_indices = _select_feature_indices(sample, schema, roles, reference)
    unscored_indices = [
        index
        for index in sorted(set(roles.other_indices).difference(feature_indices))
        if fields[index].name or sample.profiles[index].non_empty_count
    ]
    schema = replace(schema, unscored_columns=_create_column_specs(sample, unscored_indices))
    if schema.is_table:
        schema = _add_feature_columns(sample, schema, feature_indices, reference)
    return infer_label_form(sample, schema, reference_schema)


def _resolve_weight_column(
    sample: InputSample, roles: ColumnRoles, reference: ReferenceSchema | None
) -> ColumnSpec | None:
    """Return the --sample-weight column, or None if it is unset or new data lacks it.

    Raise `ParseError` if training data lacks it, or if it has another role.
    """
    name = sample.read_options.sample_weight
    index = sample.weight_index
    is_optional = reference and reference.schema.weight_column and not reference.is_shard
    if name is None or (index is None and is_optional):
        return None
    if index is None:
        raise sample.create_unknown_column_error(name, "--sample-weight")
    if index in (*roles.label_indices, *roles.text_indices, *roles.other_indices):
        raise ParseError(
            f"{sample.dialect.source_name}: {sample.format_column_names([index])} is the label, "
            "the text or a feature, so it cannot also be the weight; change --sample-weight"
        )
    outcome = f"weight {sample.format_column_names([index])}"
    option_value = sample.format_option_value([index])
    sample.log.add_to_summary(outcome, REASON_EXPLICIT, "--sample-weight", option_value)
    column = ColumnSpec(sample.dialect.column_names[index], index, "numeric")
    return infer_value_formats(replace(sample, log=InferenceLog()), [column], {})[0]


def _select_feature_indices(
    sample: InputSample, schema: Schema, roles: ColumnRoles, reference: ReferenceSchema | None
) -> list[int]:
    """Return those of `roles.other_indices` that are features: none, all or the named ones.

    Raise `ParseError` if a column that is named as a feature beside the text has another role.
    """
    options = sample.read_options
    if reference or not options.is_mixed_requested:
        return roles.other_indices if schema.is_table else []
    if sample.format_spec.has_indexed_features or not sample.format_spec.has_columns:
        raise ParseError(
            f"{sample.dialect.source_name}: {sample.dialect.format} input cannot have both text "
            "and other columns; remove --text, or --table, --numeric, --date and --categorical"
        )
    explicit_types = resolve_explicit_types(sample)
    named_indices = [index for index in roles.other_indices if index in explicit_types]
    for index, column_type in explicit_types.items():
        if index in roles.text_indices or not (named_indices or options.table):
            raise ParseError(
                f"{sample.dialect.source_name}: {sample.format_column_names([index])} is the text "
                f"or the label, or is excluded, so --{column_type} cannot make it a feature; name "
                "another column"
            )
    return roles.other_indices if options.table else named_indices


def _add_feature_columns(
    sample: InputSample, schema: Schema, indices: list[int], reference: ReferenceSchema | None
) -> Schema:
    """Return `schema` with the columns at `indices` as typed features or unscored identifiers.

    Raise `ParseError` if a dense table has neither such columns nor text.
    """
    reference_columns = {}
    if reference:
        reference_columns = dict(zip(indices, reference.schema.feature_columns, strict=True))
    if sample.format_spec.has_indexed_features:
        feature_columns = [
            column._replace(field_index=index, type="numeric")
            for index, column in reference_columns.items()
        ]
        unscored_columns = [
            ColumnSpec(name, int(name))
            for entry in sample.read_options.ignore
            for name in str(entry).split(",")
            if name.isdecimal()
        ]
    elif indices or sample.dialect.is_sparse or schema.text_columns:
        columns = infer_column_types(sample, indices, reference_columns)
        feature_columns = [column for column in columns if column.type != IDENTIFIER_TYPE]
        unscored_columns = [column for column in columns if column.type == IDENTIFIER_TYPE]
    else:
        raise ParseError(
            f"{sample.dialect.source_name} has no columns besides the label; check --delimiter "
            "and --ignore"
        )
    return replace(
        schema,
        feature_columns=tuple(feature_columns),
        unscored_columns=(*schema.unscored_columns, *unscored_columns),
    )


def _format_summary(sample: InputSample, schema: Schema, reference: ReferenceSchema | None) -> str:
    """Return a summary such as "read as a csv table", with the log's notes and unused columns."""
    format_name = sample.dialect.format
    article = "an" if format_name.startswith(("a", "o", "x")) else "a"
    noun = "table" if schema.is_table else "corpus"
    if schema.is_mixed:
        noun += " with text"
    summary = ", ".join([f"read as {article} {format_name} {noun}", *sample.log.summary_notes])
    if unused_names := _find_unused_columns(sample, schema):
        participle = "used" if reference and not reference.is_shard else "scored"
        summary += f"; columns not {participle}: {format_list(unused_names)}"
    return summary


def _format_column_hint(sample: InputSample, schema: Schema) -> str:
    """Return a note on the options that add a corpus's other columns; empty if none is usable."""
    profiles = (sample.profiles[column.field_index] for column in schema.unscored_columns)
    if schema.is_table or not any(
        len(profile.raw_value_counts) > 1 and not profile.is_identifier for profile in profiles
    ):
        return ""
    text_names = sample.format_option_value(column.field_index for column in schema.text_columns)
    return f"to add the other columns, pass `--text {quote_argument(text_names)} --table`"


def _find_unused_columns(sample: InputSample, schema: Schema) -> list[str]:
    """Return the names of the columns that have no role and that no option excludes.

    A table's identifiers are omitted: the command lists them once it has read every row.
    """
    if not sample.format_spec.has_columns:
        return []
    columns = [
        *schema.label_columns,
        *schema.text_columns,
        *schema.feature_columns,
        *schema.passthrough_columns,
    ]
    columns += [column for column in (schema.group_column, schema.weight_column) if column]
    columns += [column for column in schema.unscored_columns if column.type == IDENTIFIER_TYPE]
    omitted_indices = {column.field_index for column in columns}
    omitted_indices.update(sample.resolve_columns(sample.read_options.ignore, "--ignore"))
    return [
        sample.dialect.column_names[index]
        for index, field in enumerate(sample.dialect.fields)
        if index not in omitted_indices
        and ((field.name and field.type != "index") or any(sample.columns[index]))
    ]
