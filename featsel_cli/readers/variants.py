"""Decide which variants of a label or category, such as `Spam` and `spam.`, are one value."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.strings import normalize_name
from featsel_cli.core.unicode_normalization import normalize_unicode
from featsel_cli.errors import UsageError, format_list

MAX_TYPO_VARIANT_FRACTION = 0.05
"""A variant in at most this fraction of a value's rows is a typo."""
MIN_STYLE_EVIDENCE_ROWS = 10
"""A value with fewer rows may have only one variant by chance, even if the style changes."""

TRUE_VALUES = frozenset(["1", "yes", "y", "true", "t", "是"])
FALSE_VALUES = frozenset(["0", "no", "n", "false", "f", "否"])
_INTEGER_REGEX = compile_lazily(r"\+?(-?(?:0|[1-9][0-9]*))(?:[.,]0{1,2})?")
_LETTER_CODE_REGEX = compile_lazily(r"([a-z])\1*[-+]?")
_CASE_INSENSITIVE_CODES = TRUE_VALUES | FALSE_VALUES | {"m"}
"""Booleans and the initials M and F, whose letter case has no meaning."""


def normalize_label(variant: str) -> str:
    """Return a key that is equal for variants of one value: `Spam` and `spam.`; `+1` and `1.0`."""
    key = normalize_name(variant)
    if key.endswith((".", "。")) and key[-2:-1].isalnum():
        key = key[:-1]
    integer_match = _INTEGER_REGEX.fullmatch(key)
    return integer_match[1] if integer_match else key


def normalize_whitespace(variant: str) -> str:
    """Return `variant` in NFC with collapsed whitespace, which removes invisible differences."""
    return " ".join(normalize_unicode("NFC", variant).split())


def find_ambiguous_variants(row_counts: Mapping[str, int]) -> dict[str, list[str]]:
    """Return the sorted variants that may be distinct values, by their `normalize_label` key.

    `row_counts` has the number of rows of each variant. Variants are one value if all but one are
    typos, or if every value has variants. Only letter case may distinguish codes such as the
    genotypes AA and Aa, so a code's variant is a typo only if it has a single row.
    """
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for variant, row_count in row_counts.items():
        counts_by_key[normalize_label(variant)][normalize_whitespace(variant)] += row_count
    varying_keys = [key for key, counts in counts_by_key.items() if len(counts) > 1]
    is_style_change = len(varying_keys) > 1 and all(
        len(counts) > 1 or counts.total() < MIN_STYLE_EVIDENCE_ROWS
        for counts in counts_by_key.values()
    )
    may_have_codes = not counts_by_key.keys() <= _CASE_INSENSITIVE_CODES

    def is_ambiguous(key: str) -> bool:
        """Return True if the variants of `key` may be distinct values, not typos or a restyling."""
        counts = counts_by_key[key]
        _, second_count = counts.most_common(2)[1]
        if may_have_codes and _LETTER_CODE_REGEX.fullmatch(key):
            return second_count > 1
        max_typo_count = max(1, MAX_TYPO_VARIANT_FRACTION * counts.total())
        return second_count > max_typo_count and not is_style_change

    return {key: sorted(counts_by_key[key]) for key in varying_keys if is_ambiguous(key)}


def sort_variants_by_frequency(row_counts: Mapping[str, int]) -> list[str]:
    """Return the variants in `row_counts` by descending count, and then by code point."""
    return sorted(row_counts, key=lambda variant: (-row_counts[variant], variant))


def _normalize_boolean(variant: str) -> str:
    """Return "1" or "0" if `variant` is a boolean, and otherwise its `normalize_label` key."""
    key = normalize_label(variant)
    if key in TRUE_VALUES:
        return "1"
    if key in FALSE_VALUES:
        return "0"
    return key


def _strip_leading_zeros(variant: str) -> str:
    """Return the `normalize_label` key of `variant` without leading zeros. "00" gives "0"."""
    key = normalize_label(variant)
    return key[:-1].lstrip("0") + key[-1:]


class CategoryMatcher:
    """Looks up variants in new data among the training `values`, with ever looser normalization.

    Programs that save a column again may write True as 1, and 01 as 1. If `is_exact`, only
    whitespace and Unicode form may differ.
    """

    def __init__(self, values: Iterable[str], *, is_exact: bool) -> None:
        """Index `values` for lookup. If `is_exact`, only whitespace and Unicode form may differ."""
        values = list(values)
        normalizers: list[Callable[[str], str]] = [str, normalize_whitespace]
        if not is_exact:
            normalizers.append(normalize_label)
        # A single value, such as that of --positive, does not show the format of its column.
        if not is_exact and len(values) > 1:
            if {_normalize_boolean(value) for value in values} == {"0", "1"}:
                normalizers.append(_normalize_boolean)
            if all(value.isdecimal() for value in values):
                normalizers.append(_strip_leading_zeros)
        self._lookup_tables = [
            (normalize, _index_unique_keys([normalize(value) for value in values]))
            for normalize in normalizers
        ]

    def find_index(self, variant: str) -> int | None:
        """Return the index of the only training value that matches `variant`, or None."""
        for normalize, index_by_key in self._lookup_tables:
            index = index_by_key.get(normalize(variant))
            if index is not None:
                return index
        return None


def find_positive_class(name: str, class_names: Sequence[str]) -> int:
    """Return the index in `class_names` of `name`, the value of --positive, or raise UsageError."""
    # An exact match has precedence. Python's True must also match a boolean column's `true`.
    index = CategoryMatcher(class_names, is_exact=False).find_index(name)
    if index is None:
        raise UsageError(
            f"--positive must be one of the classes {format_list(map(repr, class_names))}; "
            f"got {name!r}"
        )
    return index


def _index_unique_keys(keys: list[str]) -> dict[str, int]:
    """Return the index of each key that occurs exactly once in `keys`."""
    key_counts = Counter(keys)
    return {key: index for index, key in enumerate(keys) if key_counts[key] == 1}
