"""Infer the type of each feature column of a table: numeric, date, categorical or identifier.

An option takes precedence, then the reference schema, the file's declared type and the cells.
"""

import re
from collections.abc import Iterable, Mapping

from featsel_cli.core.schema import ColumnSpec, Field
from featsel_cli.errors import DataError
from featsel_cli.inference.column_names import CODE_NAME_PATTERN, ID_NAME_PATTERN
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.column_units import infer_unit, is_suffix_unit, strip_unit_suffixes
from featsel_cli.inference.input_sample import REASON_DECLARED, REASON_EXPLICIT, InputSample
from featsel_cli.inference.value_formats import find_date_orders, infer_value_formats
from featsel_cli.readers import durations, numbers
from featsel_cli.readers.variants import normalize_label

FEATURE_TYPES = ("numeric", "date", "categorical")
"""Each is also the name of the option, and of the `ReadOptions` field, that forces it."""
IDENTIFIER_TYPE = "identifier"
MIN_CODE_VALUE = 10**7
"""Unique integers this large are identifiers if the column is named like `phone` or `code`."""


def infer_column_types(
    sample: InputSample, indices: Iterable[int], reference_columns: Mapping[int, ColumnSpec]
) -> list[ColumnSpec]:
    """Return a `ColumnSpec` with the type, unit and parse format of each column in `indices`.

    Some may have `IDENTIFIER_TYPE`. Decisions are appended to `sample.log`. `reference_columns`
    maps field indices to the matching columns of the reference schema.
    """
    explicit_types = resolve_explicit_types(sample)
    unit_by_index = {
        index: infer_unit(sample, index, explicit_types.get(index), reference_columns.get(index))
        for index in indices
    }
    sample = strip_unit_suffixes(sample, unit_by_index)
    columns = []
    for index, unit in unit_by_index.items():
        column, reason = _create_column_spec(
            sample, index, explicit_types.get(index), reference_columns.get(index), unit
        )
        sample.log.add(column.type, reason, column_index=index)
        columns.append(_apply_category_settings(sample, column))
    return infer_value_formats(sample, columns, reference_columns)


def resolve_explicit_types(sample: InputSample) -> dict[int, str]:
    """Return the types that --numeric, --date and --categorical assign, by field index.

    Raise if they name an unknown column, or assign two types to one column.
    """
    explicit_types: dict[int, str] = {}
    for column_type in FEATURE_TYPES:
        references = getattr(sample.read_options, column_type)
        for index in sample.resolve_columns(references, f"--{column_type}"):
            if index in explicit_types:
                raise DataError(
                    f"column {sample.dialect.column_names[index]!r} cannot be both "
                    f"--{explicit_types[index]} and --{column_type}; remove it from one of them"
                )
            explicit_types[index] = column_type
    return explicit_types


def _create_column_spec(
    sample: InputSample,
    index: int,
    explicit_type: str | None,
    reference_column: ColumnSpec | None,
    unit: str,
) -> tuple[ColumnSpec, str]:
    """Return the `ColumnSpec` of column `index`, and the reason for its type.

    `explicit_type` takes precedence, then the type of `reference_column`, then inference.
    """
    if (
        reference_column
        and reference_column.type
        and explicit_type in (None, reference_column.type)
    ):
        has_explicit_type = reference_column.has_explicit_type or bool(explicit_type)
        column = reference_column._replace(
            field_index=index, has_explicit_type=has_explicit_type, unit=unit
        )
        return column, "as in the training data"

    if explicit_type:
        column_type, reason = explicit_type, REASON_EXPLICIT
    elif unit == durations.DURATION_UNIT:
        column_type, reason = "numeric", "the cells are durations, read as days"
    else:
        column_type, reason = _infer_type(sample, index)
        if is_suffix_unit(unit):
            reason += f", followed by {unit}"
    if column_type == IDENTIFIER_TYPE and reference_column:
        column_type = "numeric"

    profile = sample.profiles[index]
    variant_policy = "auto"
    if column_type == "categorical":
        variant_policy = _choose_variant_policy(profile, sample.dialect.fields[index])
    is_inferred_numeric = column_type == "numeric" and not (explicit_type or reference_column)
    column = ColumnSpec(
        name=reference_column.name if reference_column else sample.dialect.column_names[index],
        field_index=index,
        type=column_type,
        has_explicit_type=bool(explicit_type),
        variant_policy=variant_policy,
        is_serial_candidate=is_inferred_numeric and profile.has_unique_integers,
        unit=unit,
    )
    return column, reason


def _apply_category_settings(sample: InputSample, column: ColumnSpec) -> ColumnSpec:
    """Return `column` with the file's declared categories and the policy of --spellings.

    A declared categorical column whose policy is `exact` keeps it.
    """
    field = sample.dialect.fields[column.field_index]
    declared_categories = tuple(
        category for category in field.categories if category.lower() not in sample.missing_tokens
    )
    variant_policy = column.variant_policy
    if not (field.type == "categorical" and variant_policy == "exact"):
        variant_policy = sample.read_options.spellings or variant_policy
    if not column.categories and not column.is_pooled:
        column = column._replace(categories=declared_categories or None)
    return column._replace(variant_policy=variant_policy)


def _choose_variant_policy(profile: ColumnProfile, field: Field) -> str:
    """Return how a categorical column treats spellings of one value: `merge`, `exact` or `auto`.

    Each format has its own spelling of numbers and booleans, so those merge unless the sample has
    two spellings of one value, which may be distinct codes.
    """
    values = [
        value
        for value in field.categories or profile.raw_value_counts
        if not numbers.is_missing_number(value)
    ]
    are_scalars = all(
        value.lower() in numbers.BOOLEAN_VALUES or numbers.find_decimal_separators(value)
        for value in values
    )
    if values and are_scalars and len({normalize_label(value) for value in values}) == len(values):
        return "merge"
    return "exact" if field.type == "categorical" else "auto"


def _infer_type(sample: InputSample, index: int) -> tuple[str, str]:
    """Return the type of column `index` from its declared type and cells, and the reason."""
    profile = sample.profiles[index]
    declared_type = sample.dialect.fields[index].type
    is_numeric = declared_type == "numeric" or (not declared_type and profile.is_numeric)
    if is_numeric and _is_numeric_identifier(profile):
        return IDENTIFIER_TYPE, "an identifier's name, and many distinct integers"
    if declared_type == "categorical":
        return declared_type, REASON_DECLARED
    if profile.is_blank and (profile.cells or not declared_type):
        if declared_type == "date":
            return declared_type, REASON_DECLARED
        # pandas declares an empty column as numeric, whatever its other shards hold.
        return "open", "empty in the sample"
    if is_numeric and not profile.has_long_digit_codes:
        return "numeric", REASON_DECLARED if declared_type else "the cells are numbers"
    orders = find_date_orders(profile)
    # A few dates are exact as categories, which avoids asking for --date-order.
    are_few_ambiguous_dates = len(orders) == 2 and not (
        profile.is_high_cardinality or sample.read_options.date_order
    )
    if orders and not are_few_ambiguous_dates:
        return "date", REASON_DECLARED if declared_type else "the cells are dates"
    return "categorical", "the cells are not numbers or dates"


def _is_numeric_identifier(profile: ColumnProfile) -> bool:
    """Return True if a numeric column has many distinct integers and an identifier's name."""
    if not profile.is_high_cardinality or profile.has_fractions:
        return False
    if ID_NAME_PATTERN.fullmatch(profile.normalized_name):
        return True
    is_large = min(profile.parsed_numbers.values(), default=0) >= MIN_CODE_VALUE
    is_code = is_large and bool(re.fullmatch(CODE_NAME_PATTERN, profile.normalized_name))
    return (profile.has_id_name or is_code) and profile.has_unique_integers
