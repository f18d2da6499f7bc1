"""Detect labels that are not single classes: combinations, null tokens and serialized objects."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import CARDINALITY_THRESHOLD, Layout
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import ParseError, format_list, truncate_text
from featsel_cli.readers import numbers
from featsel_cli.readers.labels import strip_brackets

NULL_TOKENS = frozenset(
    ["na", "n/a", "n.a.", "#na", "nan", "null", "(null)", "[null]", "<null>"]
) | frozenset(["?", "-", "--", "–", "—", "."])
"""Lowercase labels that may mean no label. `none` and `missing` often name classes instead."""

_LIST_SEPARATORS = "|;,，、；"
"""These seldom occur within one name, so they need less evidence than other punctuation."""
_WORD_JOINERS = ("-", "_", " ", ".")
"""These form compounds such as `olive-oil`, so they need more evidence."""
_PUNCTUATION_REGEX = compile_lazily(r"[^\w\s]+|_+| ")
_SERIALIZED_OBJECT_REGEX = compile_lazily(r"""(?:\[\s*"?)?\{\s*\\?(["']).+?\1\s*:""")
_MAX_CANDIDATE_SEPARATORS = 10
_SUFFICIENT_COMBINATION_COUNT = 3
_MAX_EXAMPLE_LABELS = 4


class SeparatorMatch(NamedTuple):
    """A label separator, and whether the evidence suffices to apply it without asking."""

    separator: str
    is_certain: bool


def find_label_separator(labels: Collection[str]) -> SeparatorMatch | None:
    """Return the punctuation that may join several classes in the distinct `labels`, or None."""
    label_counts = Counter(
        separator for label in labels for separator in set(_PUNCTUATION_REGEX.findall(label))
    )
    candidates = sorted(
        label_counts,
        key=lambda separator: (
            not _is_list_separator(separator),
            separator == " ",
            -label_counts[separator],
            separator,
        ),
    )
    for separator in candidates[:_MAX_CANDIDATE_SEPARATORS]:
        if match := _match_separator(labels, separator):
            return match
    return None


def _is_list_separator(separator: str) -> bool:
    """Return True if `separator` has only characters of `_LIST_SEPARATORS`, such as `|` or `;`."""
    return not separator.strip(_LIST_SEPARATORS)


def _match_separator(labels: Collection[str], separator: str) -> SeparatorMatch | None:
    """Return a match if `separator` seems to join several classes in `labels`, or else None."""
    label_sets = [
        frozenset(part.strip() for part in label.split(separator)) - {""} for label in labels
    ]
    if len({len(parts) for parts in label_sets}) < 2:
        return _match_equal_size_sets(label_sets, separator)
    return _match_mixed_size_sets(label_sets, separator)


def _match_equal_size_sets(
    label_sets: list[frozenset[str]], separator: str
) -> SeparatorMatch | None:
    """Return a match for `separator` if two of the equally large `label_sets` are equal, or None.

    The sets are distinct labels split at `separator`, such as `a|b` and `b|a`, or `a` and `a,`.
    Without such duplicates, the labels may be names such as "Paris, Texas" and "Paris, France".
    """
    if len(set(label_sets)) == len(label_sets):
        return None
    has_combinations = len(label_sets[0]) > 1
    if _is_list_separator(separator):
        return SeparatorMatch(separator, is_certain=not has_combinations)
    if has_combinations and separator not in _WORD_JOINERS:
        return SeparatorMatch(separator, is_certain=False)
    return None


def _match_mixed_size_sets(
    label_sets: list[frozenset[str]], separator: str
) -> SeparatorMatch | None:
    """Return a match for `separator` if enough multi-part `label_sets` share parts, or else None.

    The sets are distinct labels split at `separator`, and differ in size.
    """
    combinations = [parts for parts in label_sets if len(parts) > 1]
    if not combinations:
        return None
    part_counts = Counter(part for parts in label_sets for part in parts)
    shared_count = sum(all(part_counts[part] > 1 for part in parts) for parts in combinations)
    if _is_list_separator(separator) and 2 * shared_count >= len(combinations):
        return SeparatorMatch(separator, is_certain=len(part_counts) < len(label_sets))

    single_labels = {part for parts in label_sets if len(parts) == 1 for part in parts}
    combined_count = sum(len(parts & single_labels) > 1 for parts in combinations)
    min_combined_count = len(combinations) / 2
    if separator not in _WORD_JOINERS:
        min_combined_count = min(min_combined_count, _SUFFICIENT_COMBINATION_COUNT)
    has_few_parts = len(label_sets) > max(CARDINALITY_THRESHOLD, 2 * len(part_counts))
    if combined_count >= min_combined_count or (shared_count > 0 and has_few_parts):
        return SeparatorMatch(separator, is_certain=False)
    return None


def find_list_separator(labels: Collection[str], user_separator: str | None) -> str | None:
    """Return the separator of the items if `labels` are unquoted lists such as `[a, b]`, or None.

    Either every label has brackets, or the items of some list are labels too.
    """
    enclosed_texts = [text for text in map(strip_brackets, labels) if text is not None]
    are_all_enclosed = len(enclosed_texts) + len(find_null_tokens(labels)) == len(labels)
    candidates = [user_separator] if user_separator else _LIST_SEPARATORS
    for separator in candidates:
        item_lists = [text.split(separator) for text in enclosed_texts if separator in text]
        if any(
            are_all_enclosed or all(item.strip() in labels for item in items)
            for items in item_lists
        ):
            return None if any(map(is_serialized_object, labels)) else separator
    return None


def find_null_tokens(labels: Collection[str]) -> list[str]:
    """Return the `labels` that are `NULL_TOKENS` in any letter case, sorted."""
    return sorted(label for label in labels if label.lower() in NULL_TOKENS)


def is_plausible_class(token: str, labels: Collection[str]) -> bool:
    """Return True if the null-like `token` is probably a class, given the other `labels`.

    For example, `NA` is one alongside `EU` and `US`, and `-` alongside `+`.
    """
    other_labels = [label for label in labels if label != token]
    if all(label.lower() in numbers.NUMERIC_NA_VALUES for label in other_labels):
        return len(other_labels) > 1
    if token == "NA":
        are_codes = all(re.fullmatch("[A-Z]{2}", label) for label in other_labels)
        return are_codes and len(other_labels) > 1
    return token in ("-", "--") and token.replace("-", "+") in other_labels


def is_serialized_object(label: str) -> bool:
    """Return True if `label` is a JSON or Python object, or a list of them."""
    return bool(_SERIALIZED_OBJECT_REGEX.match(label))


def validate_class_labels(labels: Collection[str], layout: Layout) -> None:
    """Raise ParseError if the distinct `labels` look like objects, nulls or joined classes."""
    schema = layout.schema
    subject = f"{layout.dialect.source_name}: the values of column {schema.label_columns[0].name!r}"
    if example := min(filter(is_serialized_object, labels), default=None):
        raise ParseError(
            f"{subject} are objects, such as {truncate_text(example)}; copy the field that "
            "contains the class to a separate column, or pass `--label-form one` if each object "
            "is a class"
        )
    tokens = [token for token in find_null_tokens(labels) if not is_plausible_class(token, labels)]
    if tokens and schema.label_variant_policy != "exact":
        raise ParseError(
            f"{subject} include {format_list(map(repr, tokens))}; pass "
            f"`--missing={quote_argument(','.join(tokens))}` if such rows have no label, or "
            "`--spellings exact` if each such value is a class"
        )
    if schema.label_form or schema.label_separator:
        return
    examples = format_list(map(repr, sorted(labels)), _MAX_EXAMPLE_LABELS)
    if find_list_separator(labels, user_separator=None) == ",":
        raise ParseError(
            f"{subject} ({examples}) may be lists of labels; pass `--label-form list` if they "
            "are, or `--label-form one` if each value is one class"
        )
    match = None if _are_numbers(labels) else find_label_separator(labels)
    if match:
        raise ParseError(
            f"{subject} ({examples}) may be several labels joined by {match.separator!r}; pass "
            f"`--label-separator {quote_argument(match.separator)}` if they are, or "
            "`--label-form one` if each value is one class"
        )


def _are_numbers(labels: Collection[str]) -> bool:
    """Return True if all `labels` are numbers. Only a half, such as `4,5`, may have a comma."""
    return all(
        numbers.parse_number(label) is not None and (label.endswith(",5") or "," not in label)
        for label in labels
    )
