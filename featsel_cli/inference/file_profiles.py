"""Profile files one at a time, to find out whether they carry their own labels.

A file that does is a shard of a dataset. A file that does not may be a class or a document.
`directory_classification` combines the profiles.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError
from featsel_cli.inference.column_names import LABEL_NAMES
from featsel_cli.inference.file_opening import has_data_extension, open_file, open_stream
from featsel_cli.inference.input_sample import InputSample
from featsel_cli.inference.roles import find_label_candidates
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream

MAX_PROFILED_FILES = 50
"""The largest number of files that are sampled to classify a directory or an argument list."""
MAX_PROFILED_FILES_PER_SERIES = 3
"""The largest number of those whose paths differ only in digits."""
MIN_COLUMN_FILL_FRACTION = 0.9
"""A file has label candidates only if two of its columns have this fraction of non-empty cells."""
MIN_METADATA_FILE_COLUMNS = 3
"""With this many named non-ID columns, a label candidate may be metadata instead of the label."""

_ORDINARY_WORD_PATTERN = compile_lazily(r"(?:[^\W\d_]|['’])+")


class FileKind(Enum):
    """The strength of the evidence that a file carries its own labels."""

    LABELED = auto()
    """The format or a column's name declares the label, or a row is only a label and a text."""
    AMBIGUOUS = auto()
    """A column, or the first word of each line, has values that repeat as classes do."""
    UNLABELED = auto()
    BINARY = auto()
    """The file is in an unsupported binary format."""


class LabelCandidate(NamedTuple):
    """A field that may hold a file's labels."""

    label_option: str
    """The option that reads the field as the label. It identifies the field across files."""
    value_counts: Counter[str]
    may_be_content: bool = False
    """The field may be an ordinary first word, or one of several columns of metadata."""


class FileProfile(NamedTuple):
    """What the sample of one file shows about its labels and columns."""

    file: InputPath
    kind: FileKind
    column_names: frozenset[str] | None = None
    """None for lines of text, and empty for columns without a header."""
    label_candidates: Sequence[LabelCandidate] = ()
    may_be_document: bool = False
    """Only the form of its lines suggests labels, as it does in a dialogue or a log."""

    @property
    def has_rows(self) -> bool:
        """Whether the file appears to have labels or columns, unlike a single document."""
        return self.kind in (FileKind.LABELED, FileKind.AMBIGUOUS) or self.column_names is not None


def profile_files(files: Sequence[InputPath], options: ReadOptions) -> list[FileProfile]:
    """Sample the first non-empty `files`, and return each one's evidence of labels and columns.

    Of files whose paths differ only in digits, all but the first few are skipped.
    """
    profiles = []
    series_counts = Counter[str]()
    for file in files:
        series = re.sub(r"\d+", "", file.path)
        if series_counts[series] >= MAX_PROFILED_FILES_PER_SERIES:
            continue
        if profile := _profile_file(file, options):
            series_counts[series] += 1
            profiles.append(profile)
            if len(profiles) == MAX_PROFILED_FILES:
                break
    return profiles


def find_label_option(
    profiles: Sequence[FileProfile], class_names: Mapping[str, str]
) -> str | None:
    """Return the option, such as `--label x`, that selects a likely label field, or None.

    At least half of `profiles` must have such a field. `class_names` maps each path to the class
    that the file's or its directory's name would give.
    """
    candidates_by_option = defaultdict[str, list[tuple[str, LabelCandidate]]](list)
    for profile in profiles:
        class_name = class_names[profile.file.path]
        for candidate in reversed(profile.label_candidates):
            candidates_by_option[candidate.label_option].append((class_name, candidate))
    label_options = [
        option
        for option, candidates in candidates_by_option.items()
        if not _is_class_content(candidates)
    ]
    file_count = sum(
        any(candidate.label_option in label_options for candidate in profile.label_candidates)
        for profile in profiles
    )
    return label_options[0] if label_options and file_count >= len(profiles) / 2 else None


def _is_class_content(candidates: Sequence[tuple[str, LabelCandidate]]) -> bool:
    """Return True if a field's values are specific to each class, whereas shards share labels.

    `candidates` pairs each file's class name with the field in that file. A field that is constant
    in every file restates the class name, and so is a label.
    """
    value_counts_by_class = defaultdict[str, Counter[str]](Counter)
    for class_name, candidate in candidates:
        if not candidate.may_be_content:
            return False
        value_counts_by_class[class_name] += candidate.value_counts
    counters = value_counts_by_class.values()
    if all(len(counter) == 1 for counter in counters):
        return False
    class_count_by_value = Counter(value for counter in counters for value in counter)
    row_count_by_value = sum(counters, Counter[str]())
    shared_row_count = sum(
        row_count
        for value, row_count in row_count_by_value.items()
        if class_count_by_value[value] > len(counters) / 2
    )
    return shared_row_count < row_count_by_value.total() / 2


def has_labels_matching_names(
    profiles: Sequence[FileProfile], class_names: Mapping[str, str]
) -> bool:
    """Return True if each file has a field whose only value is its entry in `class_names`."""
    return bool(profiles) and all(
        any(
            candidate.value_counts.keys() == {class_names[profile.file.path].casefold()}
            for candidate in profile.label_candidates
        )
        for profile in profiles
    )


def _profile_file(file: InputPath, options: ReadOptions) -> FileProfile | None:
    """Sample `file`, and return its evidence of labels and columns, or None if it has no rows.

    A `DataError` is suppressed, and gives the kind `BINARY` or `UNLABELED`.
    """
    options = replace(options, encoding_errors="replace", skip_bad_rows=True)
    with open_stream(file, options) as stream:
        try:
            opened = open_file(stream, options)
            if isinstance(opened, InputStream):
                return FileProfile(file, FileKind.LABELED)
            sample = opened.read_sample(options)
            if opened.is_header_only(sample):
                return None
            return _profile_sample(file, sample)
        except EmptyInputError:
            return None
        except DataError:
            kind = FileKind.BINARY if stream.binary_format else FileKind.UNLABELED
            return FileProfile(file, kind)


def _profile_sample(file: InputPath, sample: InputSample) -> FileProfile:
    """Return the `FileProfile` that says whether `file` carries labels, judging by its `sample`.

    The format decides, then the column names, and then the values.
    """
    dialect = sample.dialect
    if dialect.format == "label-text":
        are_words = all(map(_ORDINARY_WORD_PATTERN.fullmatch, sample.profiles[0].value_counts))
        candidates = _create_candidates(sample, [0], may_be_content=are_words)
        return FileProfile(
            file, FileKind.AMBIGUOUS, label_candidates=candidates, may_be_document=True
        )
    if dialect.label_index is not None:
        candidates = _create_candidates(sample, [dialect.label_index])
        return FileProfile(file, FileKind.LABELED, label_candidates=candidates)
    names = [profile.normalized_name for profile in sample.profiles]
    column_names = frozenset(names) - {""}
    label_indices = [index for index, name in enumerate(names) if name in LABEL_NAMES]
    if sample.column_count > 1 and label_indices:
        candidates = _create_candidates(sample, label_indices)
        return FileProfile(file, FileKind.LABELED, column_names, label_candidates=candidates)
    return _profile_values(file, sample, column_names)


def _profile_values(
    file: InputPath, sample: InputSample, column_names: frozenset[str]
) -> FileProfile:
    """Return the `FileProfile` that says whether `file` carries labels, judging by values alone.

    A column of `sample` is a label candidate if its values repeat as classes do.
    """
    is_data_file = has_data_extension(file)
    row_count = max(map(len, sample.columns))
    # The commas in free text also produce columns, but leave most of their cells empty.
    full_column_count = sum(
        profile.non_empty_count >= MIN_COLUMN_FILL_FRACTION * row_count
        for profile in sample.profiles
    )
    indices = find_label_candidates(sample) if full_column_count > 1 else []
    indices = [index for index in indices if not sample.profiles[index].parsed_dates]
    if not indices:
        is_json_document = sample.dialect.format == "jsonl" and row_count == 1
        has_columns = is_data_file and not is_json_document
        return FileProfile(file, FileKind.UNLABELED, column_names if has_columns else None)
    is_label_text_pair = (
        sample.column_count == 2
        and not column_names
        and (is_data_file or sample.dialect.delimiter == "\t")
    )
    non_id_count = sum(not profile.has_id_name for profile in sample.profiles)
    has_metadata = is_data_file and bool(column_names) and non_id_count >= MIN_METADATA_FILE_COLUMNS
    return FileProfile(
        file=file,
        kind=FileKind.LABELED if is_label_text_pair else FileKind.AMBIGUOUS,
        column_names=column_names,
        label_candidates=_create_candidates(sample, indices, may_be_content=has_metadata),
        may_be_document=not is_data_file,
    )


def _create_candidates(
    sample: InputSample, indices: list[int], *, may_be_content: bool = False
) -> list[LabelCandidate]:
    """Return a label candidate for each column in `indices`."""
    candidates = []
    for index in indices:
        if sample.format_spec.has_columns:
            option = f"--label {quote_argument(sample.format_option_value([index]))}"
        else:
            option = f"--from {sample.dialect.format}"
        candidates.append(
            LabelCandidate(option, sample.profiles[index].value_counts, may_be_content)
        )
    return candidates
