"""Choose the reader for new text data: delimited columns, `label-text` or plain lines.

Data to filter or predict is often unlabeled, so that format detection can mistake commas for
delimiters, and first words or file names for labels. The training classes and column names decide.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import Dialect, ReferenceSchema
from featsel_cli.core.strings import MAX_INSPECTED_CHARACTERS, split_leading_words
from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference import dialect_sniffing
from featsel_cli.inference.column_names import (
    ID_NAME_PATTERN,
    LABEL_NAMES,
    SECONDARY_TEXT_NAMES,
    TEXT_NAMES,
    to_snake_case,
)
from featsel_cli.inference.file_opening import OpenedInput, has_data_extension
from featsel_cli.inference.header import MAX_COLUMN_NAME_WORDS, MAX_TITLE_ROWS
from featsel_cli.inference.schema_matching import MAX_LISTED_CLASSES
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.blocks import LineFormatReader
from featsel_cli.readers.formats.delimited import DelimitedReader
from featsel_cli.readers.formats.text_lines import LabelTextReader, TextLinesReader
from featsel_cli.readers.label_checks import NULL_TOKENS
from featsel_cli.readers.stream import InputStream
from featsel_cli.readers.variants import CategoryMatcher, normalize_label

MIN_LEADING_CLASS_FRACTION = 0.9
"""First words are labels if this fraction of the lines start with a training class."""
MIN_LEADING_CLASS_LINES = 20
"""Fewer lines may start with a class name by chance."""
MIN_DELIMITED_LINES = 5
"""Fewer sentences may have a class or a number between commas by chance."""
MAX_LINE_SPLITS = 50
"""The number of delimiters at which each line is split to look for names, classes and IDs."""

_DELIMITER_PATTERN = compile_lazily(f"[{dialect_sniffing.CANDIDATE_DELIMITERS}]")
_ID_VALUE_PATTERN = compile_lazily(r"(?=\D*\d)[\w.:/-]+", re.ASCII)
_ALL_TEXT_NAMES = TEXT_NAMES | SECONDARY_TEXT_NAMES


def match_text_input(
    opened: OpenedInput, options: ReadOptions, reference: ReferenceSchema
) -> tuple[OpenedInput, ReadOptions]:
    """Return `opened` and `options`, with the reader and label corrected to fit `reference`.

    Inferred columns or labels that the training classes and names contradict become unlabeled text.
    Raise `ParseError` if the first words of the lines may or may not be labels.
    """
    is_explicit = options.format or options.delimiter or options.label or options.header
    if is_explicit or reference.is_shard or not (reference.classes or options.no_label):
        return opened, options
    if opened.all_class_names:
        return _match_class_names(opened, options, reference)
    has_inferred_fields = (
        isinstance(opened.reader, DelimitedReader) or opened.format_name == "label-text"
    )
    needs_columns = reference.schema.feature_columns or not reference.schema.has_terms
    if not has_inferred_fields or needs_columns or options.text:
        return opened, options
    assert isinstance(opened.reader, LineFormatReader)
    return _match_lines(opened, opened.reader.stream, options, reference)


def _match_class_names(
    opened: OpenedInput, options: ReadOptions, reference: ReferenceSchema
) -> tuple[OpenedInput, ReadOptions]:
    """Return `opened` and `options`, unlabeled if no file or directory name is a training class."""
    matcher = CategoryMatcher(reference.classes, is_exact=False)
    if any(matcher.find_index(name) is not None for name in opened.all_class_names):
        return opened, options
    note = "no label, since the file or directory names are not training classes"
    opened = opened._replace(class_name=None, summary_notes=(*opened.summary_notes, note))
    return opened, replace(options, no_label=True)


def _match_lines(
    opened: OpenedInput, stream: InputStream, options: ReadOptions, reference: ReferenceSchema
) -> tuple[OpenedInput, ReadOptions]:
    """Return `opened` and `options`, set to read columns, `label-text` or unlabeled lines.

    The first lines of `stream` are compared with the classes and column names of `reference`. Raise
    `ParseError` if their first words may or may not be labels.
    """
    head = dialect_sniffing.extract_sample_lines(stream.peek_head(), options.skip_rows)
    lines = [line.strip() for line in head.decode().split("\n") if line.strip()]
    if not lines:
        return opened, options
    is_data_file = has_data_extension(stream.input)
    expected_names = {*reference.schema.column_names, *options.referenced_column_names}
    header_width = _find_header_width(lines, expected_names)
    if opened.format_name != "label-text" and (
        header_width > 1
        or _has_class_field(lines, reference.classes)
        or _has_delimiter(head, options, is_data_file or _has_id_or_quoted_field(lines))
    ):
        return opened, options
    if not options.no_label and _has_leading_classes(lines, opened, reference):
        return opened._replace(reader=LabelTextReader(stream), format_name="label-text"), options

    options = replace(options, no_label=True)
    is_quoted = options.quote or (is_data_file and any(line.startswith('"') for line in lines))
    if header_width == 1 or is_quoted:
        format_name = "tsv" if opened.format_name == "label-text" else opened.format_name
        return opened._replace(reader=DelimitedReader(stream), format_name=format_name), options
    opened = opened._replace(reader=TextLinesReader(stream), format_name="plain-text")
    return opened, replace(options, text=(1,))


def _split_fields(line: str) -> list[str]:
    """Split `line` at every candidate delimiter, ignoring quotes."""
    return _DELIMITER_PATTERN.split(line, MAX_LINE_SPLITS)


def _trim_field(field: str) -> str:
    """Return `field` truncated to `MAX_INSPECTED_CHARACTERS`, without outer quotes and spaces."""
    return field[:MAX_INSPECTED_CHARACTERS].strip('" ')


def _find_header_width(lines: list[str], expected_names: Collection[str]) -> int:
    """Return the number of fields in the header, or 0 if no line holds a known column name."""
    known_names = {to_snake_case(name) for name in expected_names}
    for line_index, line in enumerate(lines[:MAX_TITLE_ROWS]):
        # R separates quoted names with spaces.
        fields = _split_fields(line.replace('" "', "\t"))
        names = {to_snake_case(_trim_field(field)) for field in fields}
        if line_index == 0:
            is_header = bool(names & known_names) or _is_conventional_header(fields, names)
        else:
            is_header = len(names & known_names) > 1
        if is_header:
            return len(fields)
    return 0


def _is_conventional_header(fields: list[str], names: set[str]) -> bool:
    """Return True if `fields` are short and `names`, their snake-case forms, are conventional."""
    if len(fields) == 1:
        return bool(names & _ALL_TEXT_NAMES)
    if any(len(split_leading_words(field)) > MAX_COLUMN_NAME_WORDS for field in fields):
        return False
    conventional_count = sum(
        name in _ALL_TEXT_NAMES or name in LABEL_NAMES or bool(ID_NAME_PATTERN.fullmatch(name))
        for name in names
    )
    # If a space follows the delimiter, one such word may be part of a sentence.
    min_count = 2 if fields[1].startswith(" ") else 1
    return conventional_count >= min_count


def _has_class_field(lines: list[str], classes: Collection[str]) -> bool:
    """Return True if most `lines` have one of `classes` as one of several fields."""
    normalized_classes = {normalize_label(name) for name in classes}
    rows = [fields for fields in map(_split_fields, lines) if len(fields) > 1]
    if len(lines) < MIN_DELIMITED_LINES:
        rows = [[fields[0], fields[-1]] for fields in rows]
    match_count = sum(
        any(normalize_label(_trim_field(field)) in normalized_classes for field in fields)
        for fields in rows
    )
    return match_count > len(lines) / 2


def _has_id_or_quoted_field(lines: list[str]) -> bool:
    """Return True if the first or last field is an ID or quoted in all `lines`, unlike a clause."""
    if len(lines) < MIN_DELIMITED_LINES:
        return False
    rows = [_split_fields(line) for line in lines]
    return any(
        all(_ID_VALUE_PATTERN.fullmatch(fields[index]) or '"' in fields[index] for fields in rows)
        for index in (0, -1)
    )


def _has_delimiter(head: bytes, options: ReadOptions, accepts_punctuation: bool) -> bool:
    """Return True if a delimiter gives the lines of `head` a consistent field count.

    One other than a tab requires `accepts_punctuation`, and must not usually precede a space.
    """
    consistency, dialect = dialect_sniffing.sniff_dialect(head, Dialect("", "csv"), options)
    if dialect.delimiter == "\t":
        return consistency >= dialect_sniffing.MEDIUM_CONSISTENCY
    return (
        accepts_punctuation
        and consistency >= dialect_sniffing.HIGH_CONSISTENCY
        and not dialect_sniffing.is_sentence_punctuation(head, dialect)
    )


def _has_leading_classes(lines: list[str], opened: OpenedInput, reference: ReferenceSchema) -> bool:
    """Return True if nearly all `lines` start with a class of `reference`, False if under half do.

    Raise `ParseError` in between, or if there are too few lines to decide.
    """
    normalized_classes = {normalize_label(name) for name in reference.classes}
    first_words = []
    for line in lines:
        first_word, *remainder = line.split(None, 1)
        if remainder:
            first_label = first_word.split(reference.schema.label_separator)[0]
            first_words.append(normalize_label(first_label.rstrip(",;|")))
    matches = [word for word in first_words if word in normalized_classes]
    if len(matches) < len(lines) / 2:
        return False
    has_recurring_labels = opened.format_name == "label-text" and len(set(matches)) > 1
    has_enough_evidence = has_recurring_labels or len(lines) >= MIN_LEADING_CLASS_LINES
    label_count = sum(word in normalized_classes or word in NULL_TOKENS for word in first_words)
    if has_enough_evidence and label_count >= MIN_LEADING_CLASS_FRACTION * len(lines):
        return True
    raise ParseError(
        f"{opened.reader.name}: lines start with classes of {reference.source_name} "
        f"({format_list(sorted(set(matches)), MAX_LISTED_CLASSES)}); pass `--from label-text` if "
        "each first word is a label, or --no-label if it is part of the text"
    )
