"""Locate the columns of a reference schema in a new input, or raise an error for the mismatch.

The reference comes from a ranking, a model or the first shard. Columns match by name if both
inputs have names, and otherwise by position. A label that is not matched by name must hold the
reference's classes, because unlabeled data may have IDs or text in its position.
"""

from contextlib import suppress

from featsel_cli.core.schema import ColumnSpec, ReferenceSchema, Schema
from featsel_cli.errors import ParseError, format_list, pluralize
from featsel_cli.inference.column_names import LABEL_NAMES
from featsel_cli.inference.input_sample import InputSample
from featsel_cli.inference.roles import (
    ColumnRoles,
    LabelInferenceError,
    find_label_candidates,
    find_unassigned_columns,
    infer_roles,
)
from featsel_cli.readers.labels import split_label_cell
from featsel_cli.readers.variants import CategoryMatcher

MIN_KNOWN_CLASS_FRACTION = 0.5
"""A column is the label if this fraction of its non-empty cells are training classes."""
MAX_LISTED_CLASSES = 5


def match_schema(
    sample: InputSample,
    reference: ReferenceSchema,
    label_indices: list[int] | None,
    text_indices: list[int],
) -> ColumnRoles:
    """Return the label, text and other columns of `sample` that correspond to those of `reference`.

    Explicit `label_indices` and `text_indices` are kept. For a table or mixed input,
    `other_indices` corresponds one to one to the reference's feature columns. Raise `ParseError`
    on a mismatch.
    """
    schema = reference.schema
    if label_indices is None:
        label_indices = _locate_labels(sample, reference)
    if not schema.is_table:
        return _match_corpus(sample, reference, label_indices, text_indices)

    is_positional = bool(schema.field_count) and not _is_matched_by_name(sample, schema)
    feature_indices = _locate_features(sample, reference, is_positional)
    # Beside text, a label is inferred as in a corpus, unless a feature could be mistaken for it.
    may_infer_label = schema.has_terms and not (feature_indices and schema.label_columns)
    if label_indices is None and not may_infer_label:
        label_indices = _resolve_unmatched_label(sample, reference, is_positional)
    if schema.has_terms:
        roles = _match_corpus(sample, reference, label_indices, text_indices)
    else:
        reason = f"as in {reference.source_name}"
        roles = ColumnRoles(
            label_indices=label_indices or [],
            text_indices=[],
            other_indices=[],
            label_reason=reason,
            text_reason=reason,
        )
    roles.other_indices = feature_indices
    _check_feature_roles(sample, reference, roles)
    return roles


def _is_matched_by_name(sample: InputSample, schema: Schema) -> bool:
    """Return True if both `sample` and `schema` have column names, so positions are not used."""
    return schema.has_column_names and sample.dialect.has_column_names


def _has_unlabeled_column_count(sample: InputSample, schema: Schema) -> bool:
    """Return True if `sample` has as many columns as `schema` has without its labels."""
    return sample.column_count == schema.field_count - len(schema.label_columns)


def _locate_labels(sample: InputSample, reference: ReferenceSchema) -> list[int] | None:
    """Return the indices of the reference's label columns in `sample`, or None."""
    if not sample.format_spec.has_columns and sample.dialect.label_index is not None:
        return [sample.dialect.label_index]
    schema = reference.schema
    indices = _locate_columns(sample, schema, schema.label_columns)
    if not indices:
        return None
    if _is_matched_by_name(sample, schema) or _is_label_column(sample, indices[0], reference):
        return indices
    return None


def _locate_columns(
    sample: InputSample, schema: Schema, columns: tuple[ColumnSpec, ...]
) -> list[int]:
    """Return the indices in `sample` of the `columns` of `schema`, or [] if one is missing.

    A missing unnamed column, other than the first, is skipped instead.
    """
    indices = [_locate_column(sample, schema, column) for column in columns]
    for column, index in zip(columns, indices, strict=True):
        # An unnamed column after the text held its overflow, which a well-formed file lacks.
        is_optional = column.name.isdecimal() and column is not columns[0]
        if index is None and not is_optional:
            return []
    return [index for index in indices if index is not None]


def _locate_column(sample: InputSample, schema: Schema, column: ColumnSpec) -> int | None:
    """Return the index in `sample` of the `column` of `schema`, or None.

    Matching by position requires equal column counts, apart from the labels under --no-label.
    """
    fields = sample.dialect.fields
    if sample.format_spec.has_indexed_features:
        return int(column.name) if column.name.isdecimal() else None
    if sample.dialect.has_column_names:
        index = sample.find_column_by_name(column.name)
        if index is not None:
            return index
    if not schema.field_count:
        index = sample.find_column(column.name) if column.name.isdecimal() else None
        return index if index is not None and not fields[index].name else None

    index = column.field_index
    if _is_matched_by_name(sample, schema):
        is_unnamed = index < len(fields) and not fields[index].name
        return index if is_unnamed and column.name == str(index + 1) else None
    if sample.column_count == schema.field_count:
        return index if index < len(fields) else None
    if sample.read_options.no_label and _has_unlabeled_column_count(sample, schema):
        return index - sum(label.field_index < index for label in schema.label_columns)
    return None


def _is_label_column(sample: InputSample, column_index: int, reference: ReferenceSchema) -> bool:
    """Return True if column `column_index` holds labels, as opposed to IDs or text.

    At least half of its cells must be in `reference.classes`, or some must and its values repeat.
    If the cells cannot or need not be compared with the classes, it must only not be free text.
    """
    profile = sample.profiles[column_index]
    schema = reference.schema
    are_indicators = schema.label_form == "vector" or len(schema.label_columns) > 1
    if (
        not reference.classes
        or are_indicators
        or profile.normalized_name in LABEL_NAMES
        or not profile.non_empty_count
    ):
        if not profile.is_free_text:
            return True
        return len(profile.parsed_lists) > len(profile.raw_value_counts) / 2
    matcher = CategoryMatcher(reference.classes, is_exact=False)
    match_count = 0
    for cell, row_count in profile.raw_value_counts.items():
        labels = [cell, *split_label_cell(cell, schema)]
        if any(matcher.find_index(label) is not None for label in labels):
            match_count += row_count
    if match_count >= MIN_KNOWN_CLASS_FRACTION * profile.non_empty_count:
        return True
    return match_count > 0 and profile.has_repeated_values


def _match_corpus(
    sample: InputSample,
    reference: ReferenceSchema,
    label_indices: list[int] | None,
    text_indices: list[int],
) -> ColumnRoles:
    """Return the label and text columns of `sample`, located as in `reference` or else inferred.

    Raise `ParseError` if the inferred columns are ambiguous or contradict `reference`.
    """
    schema = reference.schema
    text_indices = text_indices or _locate_columns(sample, schema, schema.text_columns)
    if label_indices is None and not _is_matched_by_name(sample, schema):
        # The label is not in its reference position, so the text's position is unreliable too.
        text_indices = sample.resolve_columns(sample.read_options.text, "--text")
    roles = _infer_corpus_roles(sample, reference, label_indices, text_indices)
    if not (roles.text_indices or reference.is_shard or sample.dialect.has_column_names):
        # The reference shows that this is a corpus, however many numeric columns it has.
        candidates = [index for index in roles.other_indices if sample.profiles[index].is_free_text]
        if len(candidates) == 1:
            roles = infer_roles(sample, roles.label_indices, candidates)
            roles.text_reason = "it is the only column of free text"
    if text_indices:
        if not sample.read_options.text:
            roles.text_reason = f"as in {reference.source_name}"
    elif sample.format_spec.has_columns:
        _check_inferred_texts(sample, reference, roles)
    return roles


def _infer_corpus_roles(
    sample: InputSample,
    reference: ReferenceSchema,
    label_indices: list[int] | None,
    text_indices: list[int],
) -> ColumnRoles:
    """Return the column roles, inferring a label only if it holds the classes of `reference`.

    Raise `LabelInferenceError` if a headerless input has label candidates but none is accepted.
    """
    if label_indices is not None or not reference.classes:
        return infer_roles(sample, label_indices, text_indices)
    with suppress(LabelInferenceError):
        roles = infer_roles(sample, None, text_indices)
        if _is_label_column(sample, roles.label_indices[0], reference):
            return roles
    roles = infer_roles(sample, [], text_indices)
    candidates = [
        index for index in find_label_candidates(sample) if index not in roles.text_indices
    ]
    if candidates and not sample.dialect.has_column_names:
        raise LabelInferenceError(
            f"{sample.dialect.source_name}: the values in {sample.format_column_names(candidates)} "
            f"are not the classes of {reference.source_name} "
            f"({format_list(reference.classes, MAX_LISTED_CLASSES)}); pass --no-label if the file "
            "has no labels, or select the label column with --label"
        )
    return roles


def _check_inferred_texts(
    sample: InputSample, reference: ReferenceSchema, roles: ColumnRoles
) -> None:
    """Raise unless the inferred text columns in `roles` unambiguously replace the reference's."""
    schema = reference.schema
    dialect = sample.dialect
    profiles = sample.profiles
    if not roles.text_indices and not schema.is_mixed:
        remedy = ", or pass --table if both are tables" if reference.is_shard else ""
        raise ParseError(
            f"{dialect.source_name}: expected a text column, as in {reference.source_name}, but "
            f"the input was read as a table; select the text column with --text{remedy}"
        )
    if schema.text_columns:
        unscored_indices = _locate_unscored_columns(sample, schema)
        text_count = sum(
            bool(profiles[index].non_empty_count or dialect.fields[index].name)
            for index in roles.text_indices
        )
        is_one_to_one = roles.text_indices and text_count <= 1 and len(schema.text_columns) == 1
        if not is_one_to_one or roles.text_indices[0] in unscored_indices:
            expected_names = format_list(column.name for column in schema.text_columns)
            raise ParseError(
                f"{dialect.source_name} lacks the text columns of {reference.source_name} "
                f"({expected_names}); {sample.format_available_columns()}; select the text "
                "columns with --text"
            )
    elif not reference.classes:
        candidates = [
            index
            for index in roles.text_indices
            if dialect.fields[index].name or profiles[index].is_free_text
        ]
        candidates += [index for index in roles.other_indices if profiles[index].is_free_text]
        if len(candidates) > 1:
            raise ParseError(
                f"{reference.source_name} does not record the text columns (a ranking records "
                "them in its first row); pass --text with any of: "
                f"{format_list(dialect.column_names[index] for index in candidates)}"
            )


def _locate_unscored_columns(sample: InputSample, schema: Schema) -> set[int | None]:
    """Return the indices in `sample` of the unscored columns of `schema`; None if missing."""
    return {sample.find_column_by_name(column.name) for column in schema.unscored_columns}


def _check_feature_roles(
    sample: InputSample, reference: ReferenceSchema, roles: ColumnRoles
) -> None:
    """Raise `ParseError` if a feature of `roles` has another role, or a shard has extra columns."""
    indices_by_role = {"label": roles.label_indices, "text": roles.text_indices}
    for role, indices in indices_by_role.items():
        conflicting_indices = set(indices) & set(roles.other_indices)
        if conflicting_indices and not sample.format_spec.has_indexed_features:
            name = sample.dialect.column_names[min(conflicting_indices)]
            raise ParseError(
                f"{reference.source_name} lists the {role} column {name!r} as a feature; remove it"
            )
    if reference.is_shard and not sample.read_options.has_only_named_features:
        matched_indices = [*roles.label_indices, *roles.text_indices, *roles.other_indices]
        _check_no_extra_columns(sample, reference, matched_indices)


def _locate_features(
    sample: InputSample, reference: ReferenceSchema, is_positional: bool
) -> list[int]:
    """Return the index in `sample` of each feature of `reference`. Raise if one is missing."""
    schema = reference.schema
    index_by_name = {
        column.name: _locate_column(sample, schema, column) for column in schema.feature_columns
    }
    missing_names = [name for name, index in index_by_name.items() if index is None]
    if missing_names and is_positional:
        if _has_unlabeled_column_count(sample, schema):
            remedy = "pass --no-label if only the label is absent"
        else:
            remedy = "give both files a header, or the same columns"
        raise ParseError(
            f"{sample.dialect.source_name} has {pluralize(sample.column_count, 'column')} but "
            f"{reference.source_name} had {schema.field_count}, and there is no header to match "
            f"them by name; {remedy}"
        )
    if missing_names:
        raise ParseError(
            f"{sample.dialect.source_name} lacks {pluralize(len(missing_names), 'column')} that "
            f"{reference.source_name} requires ({format_list(map(repr, missing_names))}); "
            f"{sample.format_available_columns()}"
        )
    return [index for index in index_by_name.values() if index is not None]


def _resolve_unmatched_label(
    sample: InputSample, reference: ReferenceSchema, is_positional: bool
) -> list[int]:
    """Return the label indices of a table in which the label of `reference` was not located.

    That is [] for new data matched by name, or the format's label position if `reference` records
    no label column. Otherwise raise `ParseError`: a table's label is never inferred again.
    """
    if reference.classes and not is_positional:
        return []
    if reference.schema.label_columns:
        raise ParseError(
            f"{sample.dialect.source_name} lacks the label column "
            f"{reference.schema.label_columns[0].name!r} of {reference.source_name}; select the "
            "label with --label, or pass --no-label"
        )
    if sample.dialect.label_index is None:
        raise ParseError(
            f"{reference.source_name} does not record the label column (a ranking records it in "
            "its first row); pass `--label NAME` or --no-label"
        )
    return [sample.dialect.label_index]


def _check_no_extra_columns(
    sample: InputSample, reference: ReferenceSchema, matched_indices: list[int]
) -> None:
    """Raise if a shard has named columns that `reference` lacks, or differs in sparsity."""
    unscored_indices = _locate_unscored_columns(sample, reference.schema)
    fields = sample.dialect.fields
    extra_names = [
        fields[index].name
        for index in find_unassigned_columns(sample, matched_indices)
        if index not in unscored_indices and fields[index].name
    ]
    if extra_names or sample.dialect.is_sparse != reference.is_sparse:
        raise ParseError(
            f"{sample.dialect.source_name} and {reference.source_name} are incompatible tables: "
            f"they differ in {format_list(extra_names) or 'format'}; pass inputs that have the "
            "same columns"
        )
