"""Infer how a cell encodes its labels: one label, separated labels, a list or a 0/1 vector.

An option takes precedence, then a declared categorical type, the reference schema and the cells.
"""

from collections.abc import Collection
from dataclasses import replace

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import ColumnSpec, Schema
from featsel_cli.errors import ParseError
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InputSample
from featsel_cli.readers import numbers
from featsel_cli.readers.label_checks import (
    NULL_TOKENS,
    find_label_separator,
    find_list_separator,
    find_null_tokens,
    is_plausible_class,
)
from featsel_cli.readers.validation import is_numeric_or_boolean
from featsel_cli.readers.variants import normalize_label

MISSING_LABEL_TOKENS = (numbers.DEFAULT_NA_VALUES | numbers.NUMERIC_NA_VALUES) - {""}
_STRUCT_LIST_PATTERN = compile_lazily(r"list<\w+: struct<[^>]*,")
"""The Arrow type of lists of objects with several fields."""


def infer_label_form(sample: InputSample, schema: Schema, reference_schema: Schema) -> Schema:
    """Return `schema` with how a cell encodes labels: one, separated, a list or a 0/1 vector.

    Also set the variant policy, and append to `sample.log`. `reference_schema` is the training
    data's schema, or an empty one. Raise `ParseError` if the labels are lists of objects.
    """
    options = sample.read_options
    is_declared = sample.format_spec.has_columns and any(
        sample.dialect.fields[column.field_index].type == "categorical"
        for column in schema.label_columns
    )
    is_exact = is_declared or sample.format_spec.is_in_memory
    default_policy = "exact" if is_exact else reference_schema.label_variant_policy
    schema = replace(schema, label_variant_policy=options.spellings or default_policy)
    if len(schema.label_columns) != 1:
        return schema

    column = schema.label_columns[0]
    profile = sample.profiles[column.field_index]
    _check_no_object_lists(sample, column)
    form = _resolve_explicit_form(sample, column, is_declared)
    separator = options.label_separator
    if not form:
        form = _infer_form(profile, reference_schema)
        separator = separator or reference_schema.label_separator
    if form == "vector":
        column = column._replace(categories=_derive_vector_classes(profile, reference_schema))

    is_explicit = options.label_form or options.label_separator
    reason = REASON_EXPLICIT if is_explicit else "detected from the cells"
    if not (form or reference_schema.label_columns):
        list_separator = find_list_separator(profile.raw_value_counts, separator)
        if list_separator:
            form = "list"
            separator = None if list_separator == "," else list_separator
    if not (form or separator or profile.is_numeric):
        match = find_label_separator(profile.raw_value_counts)
        separator = match.separator if match and match.is_certain else None
        reason = "a few labels recur in many combinations"

    if not reference_schema.label_columns:
        _log_null_token_classes(sample, profile)
    if form in ("list", "vector"):
        sample.log.add_to_summary(f"labels in {form}s", reason, "--label-form", form)
    if separator:
        outcome = f"labels separated by {separator!r}"
        sample.log.add_to_summary(outcome, reason, "--label-separator", separator)
    return replace(schema, label_columns=(column,), label_form=form, label_separator=separator)


def infer_missing_label_tokens(
    sample: InputSample, schema: Schema, known_classes: Collection[str]
) -> frozenset[str]:
    """Return the lowercase tokens, such as `na`, that mean that a row has no label.

    They do among numeric or boolean labels, and if they are not among the training `known_classes`.
    """
    is_explicitly_exact = schema.has_exact_labels and sample.read_options.spellings
    if len(schema.label_columns) != 1 or is_explicitly_exact:
        return frozenset()
    if known_classes:
        if all(map(is_numeric_or_boolean, known_classes)):
            return MISSING_LABEL_TOKENS
        return NULL_TOKENS - {name.lower() for name in known_classes}
    labels = sample.profiles[schema.label_columns[0].field_index].raw_value_counts
    are_codes = all(
        is_numeric_or_boolean(label) or label.lower() in MISSING_LABEL_TOKENS for label in labels
    )
    if are_codes and any(map(is_numeric_or_boolean, labels)):
        return MISSING_LABEL_TOKENS
    return frozenset()


def _check_no_object_lists(sample: InputSample, column: ColumnSpec) -> None:
    """Raise if the label `column` holds lists of objects, unless `--label-form list` is set."""
    storage_type = sample.dialect.fields[column.field_index].storage_type
    if _STRUCT_LIST_PATTERN.search(storage_type) and sample.read_options.label_form != "list":
        raise ParseError(
            f"{sample.dialect.source_name}: the values of label column {column.name!r} are lists "
            "of objects; copy the field that holds the class to a separate column, or pass "
            "`--label-form list` if each object is a class"
        )


def _resolve_explicit_form(sample: InputSample, column: ColumnSpec, is_declared: bool) -> str:
    """Return the label form (`one`, `list`, `vector`) that an option or the format fixes, or "".

    `is_declared` means that the file declares the label `column` as categorical.
    """
    options = sample.read_options
    categorical_indices = sample.resolve_columns(options.categorical, "--categorical")
    if options.label_form:
        return options.label_form
    is_categorical = is_declared or column.field_index in categorical_indices
    return "one" if is_categorical or sample.format_spec.has_literal_labels else ""


def _infer_form(profile: ColumnProfile, reference_schema: Schema) -> str:
    """Return how the label column `profile` encodes labels: `one`, `list`, `vector` or "".

    The form of `reference_schema` takes precedence, but `vector` requires list literals.
    """
    reference_form = reference_schema.label_form
    if reference_form in ("one", "list"):
        return reference_form
    if not profile.parsed_lists:
        return ""
    return reference_form or ("vector" if _are_vectors(profile.parsed_lists) else "list")


def _are_vectors(item_lists: list[list[str]]) -> bool:
    """Return True if `item_lists` are equally long lists of several 0/1 or boolean items.

    Lists of the classes 0 and 1 would differ in length.
    """
    distinct_items = {normalize_label(item) for items in item_lists for item in items}
    lengths = {len(items) for items in item_lists}
    return distinct_items <= {"0", "1", "true", "false"} and len(lengths) == 1 and max(lengths) > 1


def _derive_vector_classes(profile: ColumnProfile, reference_schema: Schema) -> tuple[str, ...]:
    """Return the class names "0", "1", ..., one per position of the label vectors."""
    class_count = 0
    if reference_schema.label_columns:
        class_count = len(reference_schema.label_columns[0].categories or ())
    class_count = class_count or max(map(len, profile.parsed_lists), default=0)
    return tuple(str(position) for position in range(class_count))


def _log_null_token_classes(sample: InputSample, profile: ColumnProfile) -> None:
    """Log each token such as `NA` that is read as a class instead of a missing label."""
    for token in find_null_tokens(profile.raw_value_counts):
        if is_plausible_class(token, profile.raw_value_counts):
            sample.log.add_to_summary(
                f"{token!r} is a class (see --missing)", "it resembles the other labels"
            )
