"""Grouping of a categorical column's raw values into categories, and their encoding as integers."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from decimal import Decimal
from functools import cache, partial

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import IntArray, count_indices
from featsel_cli.core.schema import AMBIGUOUS, CARDINALITY_THRESHOLD, ColumnSpec
from featsel_cli.features.tabular.column_counts import (
    ColumnSummary,
    check_cell_limit,
    count_code_class_pairs,
)
from featsel_cli.readers import dates, durations, numbers
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.variants import (
    CategoryMatcher,
    find_ambiguous_variants,
    normalize_label,
    normalize_whitespace,
    sort_variants_by_frequency,
)

MISSING_CODE = -1
"""The code of a missing value."""
UNSEEN_CODE = -2
"""The code of a value that matches no known category."""

_NULL_TOKENS = frozenset(["NA", "NaN", "nan", "NULL", "null"])
"""What R, NumPy and SQL clients write for a missing value, where pandas writes an empty cell."""
_REGION_CODE_PATTERN = re.compile(r"(?!NA|NO)[A-Z]{2}|EMEA|APAC|LATAM")
"""In a column with such a value, `NA` may mean Namibia or North America."""
_BINARY_DIGITS = {"0": "0", "1": "1"} | {
    word: str(value) for word, value in numbers.BOOLEAN_VALUES.items()
}
"""The digit for each way to write a boolean."""
_DECIMAL_PATTERN = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?")


def count_raw_values(
    cells: arrow.StringArray, weights: IntArray | None = None
) -> tuple[dict[str, int], IntArray]:
    """Return the weighted count of each distinct string in `cells`, and each cell's index."""
    raw_values, indices = arrow.dictionary_encode(cells)
    counts = count_indices(indices, weights).tolist()
    return dict(zip(raw_values.to_pylist(), counts, strict=True)), indices


def build_categories(
    raw_value_counts: Mapping[str, int], spec: ColumnSpec, na_values: frozenset[str]
) -> tuple[list[str], dict[str, int]]:
    """Group raw values into categories, and return the category names and each raw value's code.

    A category is named after its most frequent variant. Ambiguous variants are not merged, and
    missing values get MISSING_CODE.
    """
    declared_values = set(spec.categories or ())
    is_exact = spec.variant_policy == "exact"
    null_tokens = frozenset() if is_exact else _find_null_tokens(raw_value_counts)
    variants_by_raw_value = {
        raw_value: normalize_whitespace(raw_value)
        for raw_value in raw_value_counts
        if raw_value in declared_values
        or not (_is_missing(raw_value, na_values) or raw_value.strip() in null_tokens)
    }
    variant_counts = Counter[str]()
    for raw_value, variant in variants_by_raw_value.items():
        variant_counts[variant] += raw_value_counts[raw_value]

    keys_by_variant = _compute_category_keys(variant_counts, spec.variant_policy)
    names_by_key: dict[tuple[str, str], str] = {}
    for variant in sort_variants_by_frequency(variant_counts):
        names_by_key.setdefault(keys_by_variant[variant], variant)
    codes_by_key = {key: code for code, key in enumerate(sorted(names_by_key))}
    codes_by_raw_value = dict.fromkeys(raw_value_counts, MISSING_CODE)
    for raw_value, variant in variants_by_raw_value.items():
        codes_by_raw_value[raw_value] = codes_by_key[keys_by_variant[variant]]
    return [names_by_key[key] for key in codes_by_key], codes_by_raw_value


def _find_null_tokens(raw_values: Collection[str]) -> frozenset[str]:
    """Return the tokens that mean a missing value in a column with these `raw_values`."""
    has_regions = "NA" in raw_values and any(map(_REGION_CODE_PATTERN.fullmatch, raw_values))
    return _NULL_TOKENS - {"NA"} if has_regions else _NULL_TOKENS


def _compute_category_keys(
    variant_counts: Mapping[str, int], variant_policy: str
) -> dict[str, tuple[str, str]]:
    """Return a sort key for each variant. The variants of one category get the same key."""
    normalized = {variant: normalize_label(variant) for variant in variant_counts}
    if variant_policy == "exact":
        return {variant: (key, variant) for variant, key in normalized.items()}
    if all(key in _BINARY_DIGITS for key in normalized.values()):
        return {variant: (_BINARY_DIGITS[key], "") for variant, key in normalized.items()}
    ambiguous_keys: Collection[str] = ()
    if variant_policy == "auto" and len(set(normalized.values())) < len(normalized):
        ambiguous_keys = find_ambiguous_variants(variant_counts)
    return {
        variant: (key, variant if key in ambiguous_keys else "")
        for variant, key in normalized.items()
    }


def count_categories(
    column: ColumnSummary,
    cells: arrow.StringArray,
    class_indices: IntArray,
    weights: IntArray | None,
    class_count: int,
    spec: ColumnSpec,
    na_values: frozenset[str],
) -> bool:
    """Store the categories of `cells` and their counts by class in `column`, and return True.

    Return False, leaving `column` unchanged, if it is an identifier or free text: it has no
    explicit type, and most of its values are distinct. Raise DataError if the counts would exceed
    the cell limit.
    """
    raw_value_counts, raw_value_indices = count_raw_values(cells, weights)
    names, codes_by_raw_value = build_categories(raw_value_counts, spec, na_values)
    codes = np.array(list(codes_by_raw_value.values()), np.int64)[raw_value_indices]
    valid_rows = np.flatnonzero(codes >= 0)
    valid_weights = None if weights is None else weights[valid_rows]
    valid_count = len(valid_rows) if valid_weights is None else int(valid_weights.sum())
    if len(names) > max(CARDINALITY_THRESHOLD, valid_count / 2) and not spec.has_explicit_type:
        return False
    value_count = max(len(names), 1)
    check_cell_limit(value_count * class_count, f"the number of values in column {column.name!r}")
    column.codes_by_raw_value = codes_by_raw_value
    column.category_names = names
    column.counts = count_code_class_pairs(
        codes[valid_rows], class_indices[valid_rows], (value_count, class_count), valid_weights
    )
    column.missing_count = sum(raw_value_counts.values()) - valid_count
    column.df = valid_count
    column.total = valid_count
    return True


def list_merged_variants(column: ColumnSummary) -> list[str]:
    """Return the variants in `column` that were merged into a category of another name, sorted.

    Those of rare values are omitted.
    """
    is_rare = column.find_rare_values()
    variants = {
        normalize_whitespace(raw_value)
        for raw_value, code in column.codes_by_raw_value.items()
        if code != MISSING_CODE and not is_rare[code]
    }
    return sorted(variants.difference(column.category_names))


def create_category_encoder(
    category_names: Sequence[str], variant_policy: str, na_values: frozenset[str]
) -> Callable[[arrow.StringArray], IntArray]:
    """Return a function that maps cells to `category_names` indices, MISSING_CODE or UNSEEN_CODE.

    A cell that matches no name may match by its parsed value, as "1.0" matches "1".
    """
    matcher = CategoryMatcher(category_names, is_exact=variant_policy == "exact")

    @cache
    def build_codes_by_scalar() -> dict[Hashable, int]:
        """Map each parsed value that belongs to exactly one category to that category's code."""
        scalars = [_parse_scalar(name) for name in category_names]
        scalar_counts = Counter(scalars)
        return {
            scalar: code
            for code, scalar in enumerate(scalars)
            if scalar is not None and scalar_counts[scalar] == 1
        }

    def find_code(cell: str) -> int:
        """Return the index of the category that `cell` matches, MISSING_CODE or UNSEEN_CODE."""
        code = matcher.find_index(cell)
        if code is not None:
            return code
        if _is_missing(cell, na_values) or cell.strip().lower() in numbers.NUMERIC_NA_VALUES:
            return MISSING_CODE
        codes_by_scalar = build_codes_by_scalar()
        if not codes_by_scalar:
            return UNSEEN_CODE
        return codes_by_scalar.get(_parse_scalar(cell), UNSEEN_CODE)

    return partial(_map_to_codes, find_code=find_code)


def _parse_scalar(cell: str) -> Hashable:
    """Return the number, boolean, duration or date that `cell` holds in any notation, or None."""
    text = cell.strip()
    if _DECIMAL_PATTERN.fullmatch(text):
        return Decimal(text)
    if text.lower() in numbers.BOOLEAN_VALUES:
        return numbers.BOOLEAN_VALUES[text.lower()]
    if (days := durations.parse_duration(text)) is not None:
        return "duration", days
    if (days := dates.parse_date(text, AMBIGUOUS)) is not None:
        return "date", days
    return None


def find_null_category(category_names: Sequence[str]) -> int:
    """Return the code of a category such as `NA` or `None`, or MISSING_CODE if there is none.

    pandas saves such a category as an empty cell.
    """
    for code, name in enumerate(category_names):
        if name.lower() in numbers.NUMERIC_NA_VALUES:
            return code
    return MISSING_CODE


def encode_category_cells(
    column: ColumnSummary, cells: arrow.StringArray, batch: Batch
) -> IntArray:
    """Return each cell's row index in `column.counts`, MISSING_CODE or UNSEEN_CODE.

    Raw values that were not counted are matched according to the schema of `batch`.
    """
    codes = _map_to_codes(cells, lambda cell: column.codes_by_raw_value.get(cell, UNSEEN_CODE))
    unseen_rows = np.flatnonzero(codes == UNSEEN_CODE)
    if len(unseen_rows):
        schema = batch.layout.schema
        variant_policy = schema.categorical_features[column.index_in_type].variant_policy
        encode = create_category_encoder(column.category_names, variant_policy, schema.na_values)
        codes[unseen_rows] = encode(arrow.take(cells, unseen_rows))
    return codes


def _map_to_codes(cells: arrow.StringArray, find_code: Callable[[str], int]) -> IntArray:
    """Return `find_code` of each cell, calling it once for each distinct string."""
    raw_values, indices = arrow.dictionary_encode(cells)
    codes = [find_code(raw_value) for raw_value in raw_values.to_pylist()]
    return np.array(codes, np.int64)[indices]


def _is_missing(cell: str, na_values: frozenset[str]) -> bool:
    """Return True if `cell`, stripped and lowercased, is a default token or in `na_values`."""
    text = cell.strip().lower()
    return text in numbers.DEFAULT_NA_VALUES or text in na_values
