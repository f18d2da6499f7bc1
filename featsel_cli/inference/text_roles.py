"""Select the text columns of an input. An input that has none is a table.

A column is text if it has a conventional name, or holds free text. Free text without such a name
makes the input a corpus only if treating it so discards few possible features.
"""

import re

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.inference.column_names import SECONDARY_TEXT_NAMES, TEXT_NAMES
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.input_sample import REASON_DECLARED, InputSample
from featsel_cli.readers.label_checks import is_serialized_object
from featsel_cli.readers.validation import MIN_LONG_TEXT_WORDS

MIN_TEXT_WORDS_WITH_NUMERIC = 20
"""The mean word count that text without a conventional name needs beside numeric features."""
MAX_NON_TEXT_FEATURES = 3
"""Long text without a conventional name makes a corpus beside at most this many features."""
MIN_ARRAY_FRACTION = 0.9
"""A column is not text if more than this fraction of its cells are numeric arrays."""
MAX_TIED_LABEL_VALUES = 3
"""Of two columns, the one with fewer values is the label, but counts up to this are tied."""
MAX_OVERFLOW_FILL_FRACTION = 0.5
"""An unnamed column after the text continues it if at most this fraction of it is non-empty."""

_NUMERIC_ARRAY_PATTERN = compile_lazily(
    r"""[\[({] (?: [-+.\d\s,;"()\[\]{}] | (?<=\d)[eE] | null | None | nan | NaN )*+ [a-zA-Z]{0,3}
      | (?: -?\d+\.\d+ (?:[eE][-+]?\d+)? [\s,;]+ ){2,}+ [-+.\deE]*""",
    re.VERBOSE,
)
"""Numbers in brackets, or several fractions without. The cell may be truncated anywhere."""


def infer_text_columns(
    sample: InputSample, unassigned_indices: list[int], includes_label: bool
) -> tuple[list[int], str]:
    """Return the text columns among `unassigned_indices` ([] for a table), and the reason.

    `includes_label` is True if the label is among `unassigned_indices`, yet to be identified.
    """
    if sample.format_spec.has_declared_text_columns or not sample.format_spec.has_columns:
        fields = sample.dialect.fields
        declared = [index for index in unassigned_indices if fields[index].type == "text"]
        return declared, REASON_DECLARED

    profiles = sample.profiles
    indices = _select_content_columns(sample, unassigned_indices, includes_label)
    string_indices = [index for index in indices if _is_string_column(sample, index)]
    has_numeric_features = any(_is_numeric_feature(profiles[index]) for index in indices)
    named_indices = [
        index
        for index in string_indices
        if profiles[index].normalized_name in TEXT_NAMES
        and not (has_numeric_features and profiles[index].is_short_categorical)
    ]
    if named_indices:
        other_indices = [
            index for index in string_indices if _is_text(profiles[index], must_be_long=True)
        ]
        return sorted({*named_indices, *other_indices}), "a conventional name, or long cells"

    if includes_label and len(indices) == 2:
        indices.remove(min(indices, key=lambda index: _compute_label_sort_key(profiles[index])))
        string_indices = [index for index in string_indices if index in indices]
        includes_label = False
    text_indices = [index for index in string_indices if _is_text(profiles[index])]
    if not text_indices:
        if len(indices) == 1 and string_indices and _may_hold_documents(sample, indices[0]):
            return indices, "it is the only column besides the label"
        return [], "no column holds free text"

    feature_count = sum(
        not profiles[index].is_identifier and len(profiles[index].value_counts) > 1
        for index in indices
        if index not in text_indices
    )
    has_no_features = feature_count <= (1 if includes_label else 0)
    min_word_count = MIN_TEXT_WORDS_WITH_NUMERIC if has_numeric_features else MIN_LONG_TEXT_WORDS
    is_long = any(profiles[index].mean_word_count >= min_word_count for index in text_indices)
    if has_no_features or (is_long and feature_count <= MAX_NON_TEXT_FEATURES):
        return text_indices, "the cells are varied and have several words"
    return [], "the text is short, or there are many other columns"


def find_overflow_columns(
    sample: InputSample, text_indices: list[int], unassigned_indices: list[int]
) -> list[int]:
    """Return the unnamed, mostly empty columns directly after the last of `text_indices`.

    They hold the remainder of any text that contains an unquoted delimiter.
    """
    if not text_indices or (sample.read_options.text and not sample.dialect.has_column_names):
        return []
    overflow_indices = []
    for index in range(max(text_indices) + 1, len(sample.dialect.fields)):
        if index not in unassigned_indices or sample.dialect.fields[index].name:
            break
        profile = sample.profiles[index]
        if profile.non_empty_count > MAX_OVERFLOW_FILL_FRACTION * len(profile.cells):
            break
        overflow_indices.append(index)
    return overflow_indices


def _select_content_columns(
    sample: InputSample, unassigned_indices: list[int], includes_label: bool
) -> list[int]:
    """Return `unassigned_indices` without the empty columns, unless they have a text name.

    In a headerless (ID, text) pair, the ID is dropped too, unless `includes_label`.
    """
    profiles = sample.profiles
    indices = [
        index
        for index in unassigned_indices
        if profiles[index].non_empty_count or profiles[index].normalized_name in TEXT_NAMES
    ]
    if len(indices) == 2 and not (includes_label or sample.dialect.has_column_names):
        first, second = (profiles[index] for index in indices)
        if first.has_unique_integers and not (second.is_numeric or second.is_short_categorical):
            return indices[1:]
    return indices


def _is_string_column(sample: InputSample, index: int) -> bool:
    """Return True unless column `index` holds numbers, arrays of them, units or declared dates."""
    profile = sample.profiles[index]
    return not (
        profile.is_numeric
        or sample.dialect.fields[index].type == "date"
        or profile.has_quantities_with_units
        or _has_numeric_arrays(profile)
    )


def _has_numeric_arrays(profile: ColumnProfile) -> bool:
    """Return True if nearly all cells are arrays of numbers, such as offsets or embeddings."""
    cells = profile.representative_cells
    array_count = sum(bool(_NUMERIC_ARRAY_PATTERN.fullmatch(cell)) for cell in cells)
    return array_count > MIN_ARRAY_FRACTION * len(cells)


def _is_numeric_feature(profile: ColumnProfile) -> bool:
    """Return True if `profile` is numeric, and is neither a label candidate nor an identifier."""
    return profile.is_numeric and not (profile.is_label_candidate or profile.is_identifier)


def _is_text(profile: ColumnProfile, *, must_be_long: bool = False) -> bool:
    """Return True for free text, or for mostly distinct values under a name such as `title`.

    With `must_be_long`, free text without such a name needs `MIN_LONG_TEXT_WORDS` words on average.
    """
    if profile.is_free_text and (not must_be_long or _is_long_text(profile)):
        return True
    return profile.normalized_name in SECONDARY_TEXT_NAMES and not profile.has_repeated_values


def _is_long_text(profile: ColumnProfile) -> bool:
    """Return True if the cells average `MIN_LONG_TEXT_WORDS` words and are not serialized data."""
    if profile.mean_word_count < MIN_LONG_TEXT_WORDS:
        return False
    return not is_serialized_object(profile.representative_cells[-1])


def _may_hold_documents(sample: InputSample, index: int) -> bool:
    """Return True unless column `index` holds dates, or short categories under a header."""
    profile = sample.profiles[index]
    if profile.parsed_dates:
        return False
    return not (sample.dialect.has_column_names and profile.is_short_categorical)


def _compute_label_sort_key(profile: ColumnProfile) -> tuple[float, ...]:
    """Return a key that is lower for a more label-like column. On a tie, the first is the label."""
    return (
        profile.is_free_text,
        not profile.has_repeated_values,
        max(len(profile.value_counts), MAX_TIED_LABEL_VALUES),
        profile.mean_word_count,
        -profile.non_empty_count,
        not profile.is_numeric,
    )
