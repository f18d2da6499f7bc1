"""Assign each column a role: label, text or other.

The label is the column that the format designates, or else the one with a conventional name, or
else the only one whose values repeat as classes do. Several candidates raise an error that lists
them. `text_roles` selects the text columns.
"""

import re
from dataclasses import dataclass

from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference.column_names import (
    AMBIGUOUS_LABEL_NAMES,
    LABEL_NAMES,
    OUTCOME_NAME_PATTERN,
)
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.input_sample import MAX_LISTED_COLUMNS, REASON_EXPLICIT, InputSample
from featsel_cli.inference.text_roles import find_overflow_columns, infer_text_columns
from featsel_cli.readers.splits import find_split_names, is_split_name_set
from featsel_cli.readers.variants import FALSE_VALUES, TRUE_VALUES, normalize_label

_REASON_CONVENTIONAL_NAME = "it has a conventional name"


@dataclass(eq=False, repr=False, kw_only=True)
class ColumnRoles:
    """Field indices by role. In a table or mixed input, `other_indices` may be features."""

    label_indices: list[int]
    text_indices: list[int]
    other_indices: list[int]
    label_reason: str
    text_reason: str


class LabelInferenceError(ParseError):
    """No column, or more than one, may be the label."""


def infer_roles(
    sample: InputSample, label_indices: list[int] | None, text_indices: list[int]
) -> ColumnRoles:
    """Return the label, text and other columns of `sample`, with the reasons.

    `label_indices` is inferred if None, and `text_indices` if empty. Raise `LabelInferenceError` if
    no column, or more than one, may be the label.
    """
    label_reason = text_reason = REASON_EXPLICIT
    unassigned = find_unassigned_columns(sample, [*(label_indices or ()), *text_indices])
    if label_indices is None and (match := _find_conventional_label(sample, unassigned)):
        label_index, label_reason = match
        label_indices = [label_index]
        unassigned.remove(label_index)
    elif not sample.format_spec.has_columns:
        unassigned = [index for index in unassigned if index != sample.dialect.label_index]

    if not text_indices and not sample.read_options.is_table_requested:
        text_indices, text_reason = infer_text_columns(
            sample, unassigned, includes_label=label_indices is None
        )
    text_indices = text_indices + find_overflow_columns(sample, text_indices, unassigned)
    unassigned = [index for index in unassigned if index not in text_indices]

    if label_indices is None:
        label_index = _infer_label_by_elimination(sample, unassigned, is_corpus=bool(text_indices))
        label_indices = [label_index]
        label_reason = "no other column could be the label"
        unassigned.remove(label_index)
    elif label_reason == _REASON_CONVENTIONAL_NAME and not text_indices:
        _check_no_competing_outcome(sample, label_indices[0], unassigned)
    return ColumnRoles(
        label_indices=label_indices,
        text_indices=text_indices,
        other_indices=unassigned,
        label_reason=label_reason,
        text_reason=text_reason,
    )


def find_unassigned_columns(sample: InputSample, assigned_indices: list[int]) -> list[int]:
    """Return the columns other than `assigned_indices`, a row index, and those of options.

    The options are --ignore, --group and --sample-weight.
    """
    excluded_indices = {*assigned_indices, sample.weight_index}
    if not sample.format_spec.has_indexed_features:
        excluded_indices.update(sample.resolve_columns(sample.read_options.ignore, "--ignore"))
    excluded_indices.update(sample.resolve_group_columns())
    if _has_row_index_column(sample):
        excluded_indices.add(0)
    return [
        index
        for index, field in enumerate(sample.dialect.fields)
        if index not in excluded_indices and field.type != "index"
    ]


def find_label_candidates(sample: InputSample) -> list[int]:
    """Return the columns, other than text, whose values repeat as classes do."""
    text_indices = sample.resolve_columns(sample.read_options.text, "--text")
    profiles = sample.profiles
    return [
        index
        for index in find_unassigned_columns(sample, text_indices)
        if _may_be_label(profiles[index]) and not profiles[index].is_free_text
    ]


def _may_be_label(profile: ColumnProfile) -> bool:
    """Return True if the values of `profile` repeat as classes do, and are not split names."""
    return profile.is_label_candidate and not _is_split_column(profile)


def _is_split_column(profile: ColumnProfile) -> bool:
    """Return True for a column that assigns each row to a split, such as `train` or `test`."""
    values = profile.value_counts
    return all(map(find_split_names, values)) and is_split_name_set(values)


def _has_row_index_column(sample: InputSample) -> bool:
    """Return True if the first column is the unnamed row index that pandas and R write."""
    profile = sample.profiles[0]
    return (
        sample.dialect.has_column_names
        and profile.normalized_name in ("", "unnamed:_0")
        and not profile.is_label_candidate
    )


def _find_conventional_label(
    sample: InputSample, unassigned_indices: list[int]
) -> tuple[int, str] | None:
    """Return the label index that the format or a conventional name gives, and the reason.

    Return None if there is none, and raise if there are several.
    """
    profiles = sample.profiles
    named_indices = [
        index for index in unassigned_indices if profiles[index].normalized_name in LABEL_NAMES
    ]
    default_index = sample.dialect.label_index
    if default_index is not None and default_index in unassigned_indices:
        if len(named_indices) != 1 or default_index in named_indices:
            return default_index, "the format's label position"
        if _may_be_term_column(sample, named_indices[0], default_index):
            # Weka's and featsel's own filters name it @@class@@, class-att, class_ or the like.
            if sample.dialect.is_sparse and "class" in profiles[default_index].normalized_name:
                return default_index, "it is named as Weka's filters name the class"
            raise _create_ambiguous_label_error(sample, [*named_indices, default_index])
    if len(named_indices) > 1 or sample.find_column_by_name("z") is not None:
        # Beside z or another label name, y is probably a coordinate.
        named_indices = [index for index in named_indices if profiles[index].normalized_name != "y"]
    named_indices = [index for index in named_indices if not _is_continuous(profiles[index])]
    if len(named_indices) > 1:
        raise _create_ambiguous_label_error(sample, named_indices)
    return (named_indices[0], _REASON_CONVENTIONAL_NAME) if named_indices else None


def _is_continuous(profile: ColumnProfile) -> bool:
    """Return True for non-integer numbers that have many distinct values or seldom repeat."""
    return profile.has_fractions and (
        profile.is_high_cardinality or not profile.has_repeated_values
    )


def _may_be_term_column(sample: InputSample, index: int, label_index: int) -> bool:
    """Return True if column `index` may count a term, such as `topic`, in a bag of words.

    In a bag of words every column but `label_index` is numeric.
    """
    fields = sample.dialect.fields
    non_numeric_indices = [
        field_index for field_index, field in enumerate(fields) if field.type != "numeric"
    ]
    return non_numeric_indices == [label_index] and index < len(fields) - 1


def _check_no_competing_outcome(
    sample: InputSample, label_index: int, other_indices: list[int]
) -> None:
    """Raise if the label, such as a passenger's `class`, may be a feature of another outcome.

    An outcome has a name such as `survived`, or is the last column. A label in the first column
    is equally conventional, so the last column then competes only if it alone has two values.
    """
    profiles = sample.profiles
    if profiles[label_index].normalized_name not in AMBIGUOUS_LABEL_NAMES or not other_indices:
        return
    candidates = [index for index in other_indices if _may_be_label(profiles[index])]
    outcome_indices = [
        index
        for index in candidates
        if re.fullmatch(OUTCOME_NAME_PATTERN, profiles[index].normalized_name)
    ]
    last_index = max(other_indices)
    if last_index in candidates and last_index > label_index:
        binary_indices = [index for index in candidates if len(profiles[index].value_counts) == 2]
        is_label_first = all(
            profiles[index].is_identifier for index in other_indices if index < label_index
        )
        if not is_label_first or binary_indices == [last_index]:
            outcome_indices.append(last_index)
    if outcome_indices:
        raise _create_ambiguous_label_error(sample, sorted({label_index, *outcome_indices}))


def _infer_label_by_elimination(
    sample: InputSample, unassigned_indices: list[int], is_corpus: bool
) -> int:
    """Return the only one of `unassigned_indices` that may be the label, or raise."""
    profiles = sample.profiles
    fields = sample.dialect.fields
    indices = [
        index
        for index in unassigned_indices
        if (profiles[index].non_empty_count or fields[index].type)
        and not _is_split_column(profiles[index])
    ]
    if is_corpus and len(indices) == 1 and not profiles[indices[0]].has_id_name:
        return indices[0]
    candidates = [index for index in indices if profiles[index].is_label_candidate]
    if len(candidates) == 1:
        return candidates[0]
    if not candidates and is_corpus:
        candidates = [index for index in indices if profiles[index].parsed_lists]
    elif not candidates and len(fields) > 1:
        candidates = indices
    if candidates:
        raise _create_ambiguous_label_error(sample, candidates)
    raise _create_missing_label_error(sample)


def _create_missing_label_error(sample: InputSample) -> LabelInferenceError:
    """Return the error for an input with no label candidate, with the remedies that apply."""
    dialect = sample.dialect
    remedies = []
    if len(dialect.fields) > 1:
        remedies.append("select it with --label")
    if dialect.delimiter and not sample.read_options.delimiter:
        remedies.append("set the delimiter with --delimiter")
    if dialect.delimiter and not sample.read_options.format:
        remedies.append("set the format with `--from label-text` or `--from class-files`")
    remedies.append("to filter unlabeled text, pass --vocab and --no-label")
    return LabelInferenceError(
        f"{dialect.source_name} has no column that could be the label; {'; or '.join(remedies)}"
    )


def _create_ambiguous_label_error(
    sample: InputSample, candidate_indices: list[int]
) -> LabelInferenceError:
    """Return an error that asks for --label with one of the columns at `candidate_indices`."""
    dialect = sample.dialect
    candidate_names = [dialect.column_names[index] for index in candidate_indices]
    message = (
        f"{dialect.source_name}: cannot infer the label column; pass --label with one of: "
        f"{format_list(candidate_names, MAX_LISTED_COLUMNS)}"
    )
    boolean_values = TRUE_VALUES | FALSE_VALUES
    are_indicators = len(candidate_indices) > 1 and all(
        normalize_label(value) in boolean_values
        for index in candidate_indices
        for value in sample.profiles[index].value_counts
    )
    if are_indicators:
        message += "; or with several, if each indicates one class"
    has_duplicate_names = len({field.name for field in dialect.fields}) < len(dialect.fields)
    is_header_uncertain = has_duplicate_names or sample.is_header_inferred
    if dialect.has_column_names and is_header_uncertain and sample.read_options.skip_rows is None:
        message += "; if the header is on a later line, pass --skip-rows"
    return LabelInferenceError(message)
