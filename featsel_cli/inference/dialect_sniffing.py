"""Infer the delimiter and quote character of delimited text.

Each candidate dialect parses the first lines, and the one with the highest consistency wins.
Consistency is the fraction of rows that have the most common field count above 1.
"""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import Dialect
from featsel_cli.inference.column_names import LABEL_NAMES, TEXT_NAMES
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InferenceLog
from featsel_cli.inference.quote_detection import (
    compute_quoted_mask,
    has_unmatched_quotes,
    infer_quoting,
)
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers import numbers
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats import FASTTEXT_LABEL_PREFIX
from featsel_cli.readers.formats.delimited import DelimitedReader, DelimitedRecords
from featsel_cli.readers.formats.text_lines import FastTextReader

CANDIDATE_DELIMITERS = "\t;|,"
"""In order of preference on a tie: the rarest in free text comes first."""
TAB_SCORE_WEIGHT = 1.5
"""The factor on the consistency of tabs when delimiters are compared, as text seldom has tabs."""
HIGH_CONSISTENCY = 0.9
"""The consistency that a delimiter needs if the lines may also be plain or label-prefixed text."""
MEDIUM_CONSISTENCY = 0.5
"""Below this consistency, the header's names or aligning spaces determine the delimiter."""
LOW_CONSISTENCY = 0.2
"""Below this consistency, the file has a single column."""
MAX_SNIFFED_LINES = 200
"""The largest number of lines on which delimiters are compared."""
MAX_SNIFFED_BYTES = 1 << 16
"""No further line is added to those once they reach this size."""
MIN_SNIFFED_LINES = 9
"""The number of lines that are compared regardless of their size."""
MIN_PADDED_DELIMITER_FRACTION = 0.8
"""Spaces after delimiters are preferably padding if they follow more than this fraction."""
MAX_SPACE_DELIMITED_ROWS = 20
"""The number of rows searched for numbers to detect space-delimited data."""
MAX_SPACE_DELIMITED_COLUMNS = 50
"""The number of columns searched in those rows."""

_WHITESPACE_DELIMITER_NAMES = {"\t": "tab", " ": "space"}
_EXCEL_SEP_LINE_PATTERN = compile_lazily(rb'"?sep=(.)"?\r?\n', re.IGNORECASE)
_R_HEADER_PATTERN = compile_lazily(rb'"[^"\n]*"(?: "[^"\n]*")+\r?\n')
_QUOTED_FIELD_PATTERN = compile_lazily(rb'"(?<![^\n\t,;|]")(?:[^"]++|"")*+"(?![^\r\n\t,;|])')
_RECORD_REMAINDER_PATTERN = compile_lazily(
    rb'(?:[^"]++|"")*+"(?= *(?:[\r\n\t,;|]|$))(?:[^"\n]++|"[^"]*+")*+(?:\n|$)'
)
"""Matches from inside a quoted field to the end of its record."""


class ScoredDialect(NamedTuple):
    """A candidate dialect, and its consistency on the sampled lines."""

    consistency: float
    dialect: Dialect


def extract_sample_lines(head: bytes, skip_rows: int | None) -> bytes:
    """Return the first lines of `head` after `skip_rows`, ending outside quotes if possible."""
    head = LineBlock(head, 1).slice_from_line((skip_rows or 0) + 1).data.lstrip(b"\r\n")
    lines = head.split(b"\n", MAX_SNIFFED_LINES)[:MAX_SNIFFED_LINES]
    line_ends = np.cumsum([len(line) + 1 for line in lines])
    line_count = max(int(np.searchsorted(line_ends, MAX_SNIFFED_BYTES)) + 1, MIN_SNIFFED_LINES)
    end = int(line_ends[min(line_count, len(lines)) - 1])
    is_inside_quotes = head.count(b'"', 0, end) % 2 == 1
    if is_inside_quotes and (remainder := _RECORD_REMAINDER_PATTERN.match(head, end)):
        end = remainder.end()
    return head[:end]


def find_header_delimiter(head: bytes) -> str | None:
    """Return the delimiter that splits line 1 of `head` into conventional column names, or None.

    The line must have both a label name and a text name, as in `label,text`.
    """
    first_line = head.partition(b"\n")[0].decode()
    for delimiter in CANDIDATE_DELIMITERS:
        names = {cell.strip('" \r').lower() for cell in first_line.split(delimiter)}
        if names & LABEL_NAMES and names & TEXT_NAMES:
            return delimiter
    return None


def has_tab_columns(head: bytes) -> bool:
    """Return True if every one of the first lines has the same, non-zero number of inner tabs."""
    tab_counts = {line.strip().count("\t") for line in _decode_sample_lines(head)}
    return len(tab_counts) == 1 and tab_counts != {0}


def has_tab_delimited_labels(reader: FastTextReader, options: ReadOptions) -> bool:
    """Return True if the fastText labels of `reader` contain spaces and end at a tab.

    `options.delimiter` decides if it is set. Otherwise the first lines do, without being consumed.
    """
    if options.delimiter:
        return options.delimiter == "\t"
    lines = _decode_sample_lines(reader.stream.peek_head())
    if not all(line.startswith(FASTTEXT_LABEL_PREFIX) and "\t" in line for line in lines):
        return False
    prefixes = "".join(line.partition("\t")[0] for line in lines)
    labels = [label.strip() for label in prefixes.split(FASTTEXT_LABEL_PREFIX)[1:]]
    return any(" " in label for label in labels) and len(set(labels)) <= len(labels) / 2


def _decode_sample_lines(head: bytes) -> list[str]:
    """Return the first non-blank lines of the bytes `head` as strings."""
    block = LineBlock(extract_sample_lines(head, None), 1)
    return [line for _, line in block.iter_non_blank_lines()]


def infer_dialect(
    reader: DelimitedReader, dialect: Dialect, options: ReadOptions, log: InferenceLog
) -> Dialect:
    """Return `dialect` with the delimiter and quoting of `reader`, and record both in `log`.

    If no delimiter fits, each line is one field.
    """
    dialect, reason = _infer_delimiter(reader, dialect, options)
    name = _WHITESPACE_DELIMITER_NAMES.get(dialect.delimiter, dialect.delimiter)
    add_decision = log.add if dialect.delimiter in ("\t", ",") else log.add_to_summary
    add_decision(f"delimiter {name!r}", reason, "--delimiter", name)
    if dialect.quote_char and not options.quote:
        return infer_quoting(reader, dialect, log)
    quote_reason = REASON_EXPLICIT if options.quote else "the fields are not quoted"
    log.add(f"quote {dialect.quote_char or 'none'}", quote_reason)
    return dialect


def _infer_delimiter(
    reader: DelimitedReader, dialect: Dialect, options: ReadOptions
) -> tuple[Dialect, str]:
    """Return `dialect` with its delimiter and quote character, and the reason for the delimiter."""
    head = extract_sample_lines(reader.stream.peek_head(), options.skip_rows)
    if options.delimiter:
        return _score_delimiter(head, dialect, options.delimiter, options).dialect, REASON_EXPLICIT
    if sep_line := _EXCEL_SEP_LINE_PATTERN.match(head):
        options = replace(options, delimiter=sep_line[1].decode())
        dialect = replace(dialect, skip_rows=dialect.skip_rows + 1)
        best = sniff_dialect(head[sep_line.end() :], dialect, options)
        return best.dialect, "declared by Excel's sep= line"

    preferred_delimiter = "\t" if dialect.format == "tsv" else ""
    consistency, best_dialect = sniff_dialect(head, dialect, options, preferred_delimiter)
    if consistency < MEDIUM_CONSISTENCY:
        if header_delimiter := find_header_delimiter(head):
            best = sniff_dialect(head, dialect, replace(options, delimiter=header_delimiter))
            return best.dialect, "it separates the column names in the header"
        if is_space_delimited(head):
            best = _score_delimiter(head, dialect, " ", options)
            return best.dialect, "spaces separate the fields"

    has_csv_extension = reader.stream.input.uncompressed_path.suffix.lower() == ".csv"
    may_be_plain_text = options.no_label and (
        consistency < HIGH_CONSISTENCY
        or (is_sentence_punctuation(head, best_dialect) and not has_csv_extension)
    )
    if consistency < LOW_CONSISTENCY or may_be_plain_text:
        delimiter = preferred_delimiter or _find_unused_delimiter(head)
        best = _score_delimiter(head, dialect, delimiter, options)
        return best.dialect, "no delimiter gives a consistent field count"
    return best_dialect, f"it gives {consistency:.0%} of the first rows the same field count"


def sniff_dialect(
    head: bytes, dialect: Dialect, options: ReadOptions, preferred_delimiter: str = ""
) -> ScoredDialect:
    """Return `(consistency, dialect)` for the delimiter and quoting that parse `head` best.

    Consistency is the fraction of rows that have the most common field count above 1.
    `preferred_delimiter` wins ties. A delimiter that occurs only inside quotes scores 0.
    """
    if options.delimiter:
        return _score_delimiter(head, dialect, options.delimiter, options)
    unquoted = head if options.quote == "none" else _remove_quoted_fields(head)
    candidates = []
    for delimiter in preferred_delimiter + CANDIDATE_DELIMITERS:
        lines = head if delimiter.encode() in unquoted else b""
        candidates.append(_score_delimiter(lines, dialect, delimiter, options))
    return max(candidates, key=_compute_weighted_consistency)


def _compute_weighted_consistency(candidate: ScoredDialect) -> float:
    """Return the consistency of `candidate`, times `TAB_SCORE_WEIGHT` if its delimiter is a tab."""
    weight = TAB_SCORE_WEIGHT if candidate.dialect.delimiter == "\t" else 1
    return weight * candidate.consistency


def _remove_quoted_fields(head: bytes) -> bytes:
    return _QUOTED_FIELD_PATTERN.sub(b"", head)


def _find_unused_delimiter(head: bytes) -> str:
    """Return the delimiter for a one-column file: `;` if only commas occur unquoted, else `,`."""
    unquoted = _remove_quoted_fields(head)
    return ";" if b"," in unquoted and b";" not in unquoted else ","


def is_sentence_punctuation(head: bytes, dialect: Dialect) -> bool:
    """Return True if a space follows most unquoted delimiters, as it does in sentences."""
    if dialect.delimiter == "\t" or dialect.skip_initial_space:
        return False
    unquoted = _remove_quoted_fields(head)
    delimiter = dialect.delimiter.encode()
    return unquoted.count(delimiter + b" ") > unquoted.count(delimiter) / 2


def is_space_delimited(head: bytes) -> bool:
    """Return True if `head` has R's `write.table` header, or equal-width rows of mostly numbers."""
    if _R_HEADER_PATTERN.match(head):
        return True
    rows = [line.split() for line in head.decode().split("\n")[1:] if line.strip()]
    if len({len(row) for row in rows}) != 1 or len(rows[0]) <= 1:
        return False
    cells = [
        cell
        for row in rows[:MAX_SPACE_DELIMITED_ROWS]
        for cell in row[:MAX_SPACE_DELIMITED_COLUMNS]
    ]
    return sum(numbers.parse_number(cell) is not None for cell in cells) > len(cells) / 2


def _score_delimiter(
    head: bytes, dialect: Dialect, delimiter: str, options: ReadOptions
) -> ScoredDialect:
    """Return `(consistency, dialect)` for the quoting and padding that parse `head` best.

    The result is `dialect` with `delimiter`. Consistency measures how uniform the field counts are.
    """
    is_unquoted = options.quote == "none" or (
        delimiter == " " and not head.startswith(b'"') and not options.quote
    )
    default = replace(
        dialect,
        format="tsv" if delimiter in _WHITESPACE_DELIMITER_NAMES else "csv",
        delimiter=delimiter,
        quote_char=None if is_unquoted else options.quote or '"',
        skip_initial_space=delimiter == " ",
    )
    candidates = [
        ScoredDialect(_compute_consistency(head, variant), variant)
        for variant in _list_variants(head, default, options)
    ]
    if delimiter == "\t":
        # Literal quotes must not lower the score of tabs. `infer_quoting` sets the quoting later.
        consistency = _compute_consistency(head, replace(default, quoting="within-lines"))
        candidates.append(ScoredDialect(consistency, default))
    return max(candidates, key=lambda candidate: candidate.consistency)


def _list_variants(head: bytes, default: Dialect, options: ReadOptions) -> list[Dialect]:
    """Return `default` and its plausible padded and single-quoted variants, most likely first."""
    variants = [default]
    if not default.quote_char:
        return variants
    delimiter = default.delimiter.encode()
    has_padded_quote = delimiter + b" " + default.quote_char.encode() in head
    if has_padded_quote and default.delimiter not in _WHITESPACE_DELIMITER_NAMES:
        padded_count = head.count(delimiter + b" ")
        is_usually_padded = padded_count > MIN_PADDED_DELIMITER_FRACTION * head.count(delimiter)
        variants.insert(0 if is_usually_padded else 1, replace(default, skip_initial_space=True))
    if options.quote:
        return variants
    single_quoted = replace(default, quote_char="'")
    records = _parse_records(head, single_quoted)
    quoted_count = compute_quoted_mask(records).sum()
    if (
        quoted_count
        and not has_unmatched_quotes(records)
        and not compute_quoted_mask(_parse_records(head, default)).any()
    ):
        is_usually_quoted = quoted_count > len(records.trimmed_field_counts) / 2
        variants.insert(0 if is_usually_quoted else len(variants), single_quoted)
    return variants


def _parse_records(head: bytes, dialect: Dialect) -> DelimitedRecords:
    """Split the bytes `head` into delimited records under `dialect`, and return them."""
    return DelimitedRecords.from_block(LineBlock(head, 1), dialect)


def _compute_consistency(head: bytes, dialect: Dialect) -> float:
    """Return the fraction of non-empty rows that have the most common field count above 1."""
    records = _parse_records(head, dialect)
    row_counts = Counter(records.field_counts[records.trimmed_field_counts != 0].tolist())
    modal_row_count = max(
        (row_count for field_count, row_count in row_counts.items() if field_count > 1), default=0
    )
    return modal_row_count / max(row_counts.total(), 1)
