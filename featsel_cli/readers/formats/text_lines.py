"""Readers for the formats that have one document per line: plain text, label-text and fastText."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import find_nonzero_indices
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError
from featsel_cli.readers import blocks
from featsel_cli.readers.base import (
    LABEL_AND_TEXT_FIELDS,
    MAX_SAMPLE_ROW_COUNT,
    ColumnProjection,
    ParsedBlock,
)
from featsel_cli.readers.blocks import LineBlock, LineFormatReader
from featsel_cli.readers.column_conversion import is_list_column
from featsel_cli.readers.formats import FASTTEXT_LABEL_PREFIX
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import EncodingError, InputStream, decode_bytes, validate_utf8

_FASTTEXT_LABEL_PATTERN = re.compile(rf"(?<!\S){FASTTEXT_LABEL_PREFIX}(\S*)")
# Arrow's \s is ASCII only, and word processors insert other spaces.
_SPACE = r"[\s\v\p{Z}]"
_NON_SPACE = r"[^\s\v\p{Z}]"


def read_utf8_text(input_path: InputPath) -> str:
    """Return the whole text at `input_path`. Raise `DataError` if it is not valid UTF-8."""
    try:
        with closing(InputStream(input_path)) as stream:
            return "".join(
                decode_bytes(block.data, stream.name, block.first_line_number)
                for block in blocks.split_into_blocks(stream)
            )
    except EncodingError as error:
        raise DataError(
            f"{input_path.name} is not valid UTF-8, which a vocabulary or model must be; convert "
            f"it, for example with: iconv -f utf-16 -t utf-8 {quote_argument(input_path.path)}"
        ) from error


class TextLinesReader(LineFormatReader):
    """Reads each line that is not blank as an unlabeled text."""

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with a single, unnamed text field."""
        return replace(dialect, fields=(Field("", "text"),))

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return a column per field: the first labels for a label field, and none for the text."""
        sample = super().read_sample_columns(dialect)
        if dialect.label_index is not None:
            head = LineBlock(self.stream.peek_head(), 1)
            parsed = self.parse_block(head, dialect, ColumnProjection(()))
            labels = parsed.columns[0][:MAX_SAMPLE_ROW_COUNT]
            sample[0] = (labels.flatten() if is_list_column(labels) else labels).to_pylist()
        return sample

    @classmethod
    def parse_block(
        cls, block: LineBlock, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return one row per trimmed, non-blank line of `block`, split into the format's fields.

        Raise `EncodingError` if `block` is not valid UTF-8.
        """
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        lines = pc.ascii_trim_whitespace(block.to_line_array())
        _, line_offsets = arrow.get_string_buffers(lines)
        line_indices = np.flatnonzero(np.diff(line_offsets))
        blank_line_count = len(lines) - len(line_indices)
        if blank_line_count:
            lines = arrow.take(lines, line_indices)
        line_numbers = block.first_line_number + line_indices
        return ParsedBlock(
            row_count=len(lines),
            columns=dict(enumerate(cls._split_lines(lines, block, dialect))),
            format_row_location=lambda row_index: dialect.format_location(line_numbers[row_index]),
            blank_line_count=blank_line_count,
        )

    @staticmethod
    def _split_lines(
        lines: arrow.StringArray, block: LineBlock, dialect: Dialect
    ) -> tuple[arrow.Array, ...]:
        """Return `lines`, the trimmed non-blank lines of `block`, as the only column.

        A subclass returns one column per field.
        """
        return (lines,)


class LabelTextReader(TextLinesReader):
    """Reads the first word of each line as its label, and the rest as its text."""

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with two fields: the label and the text."""
        return replace(dialect, fields=LABEL_AND_TEXT_FIELDS, label_index=0)

    @staticmethod
    def _split_lines(
        lines: arrow.StringArray, block: LineBlock, dialect: Dialect
    ) -> tuple[arrow.Array, ...]:
        """Return two columns: the first word of each of `lines`, and the rest of each line."""
        labels, texts = _split_after_prefix(lines, f"{_NON_SPACE}+{_SPACE}*")
        return pc.utf8_rtrim_whitespace(labels), texts


class FastTextReader(LabelTextReader):
    """Reads each word that starts with `__label__` as a label, anywhere in the line.

    Each list of labels starts with a blank one, so that a line with none is unlabeled. If the
    dialect's delimiter is a tab, the labels start the line and may contain spaces.
    """

    @staticmethod
    def _split_lines(
        lines: arrow.StringArray, block: LineBlock, dialect: Dialect
    ) -> tuple[arrow.Array, ...]:
        """Return two columns: the list of `__label__` names in each of `lines`, and the other text.

        Each list starts with a blank label, so that a line with no other is unlabeled.
        """
        is_tab_delimited = dialect.delimiter == "\t"
        name_pattern = r"[^\t]*" if is_tab_delimited else f"{_NON_SPACE}*"
        prefixes, texts = _split_after_prefix(
            lines, f"(?:{FASTTEXT_LABEL_PREFIX}{name_pattern}{_SPACE}*)*"
        )
        labels = pc.split_pattern(prefixes, FASTTEXT_LABEL_PREFIX)
        leading_label_count = len(labels.values) - len(labels)
        if is_tab_delimited or leading_label_count == _count_label_prefixes(block.data):
            return labels, texts
        # Some labels follow text. The parts of each line alternate between text and label.
        split_lines = [_FASTTEXT_LABEL_PATTERN.split(line) for line in lines.to_pylist()]
        labels = arrow.from_string_lists([["", *parts[1::2]] for parts in split_lines])
        texts = arrow.from_strings(["".join(parts[::2]).strip() for parts in split_lines])
        return labels, texts


def _split_after_prefix(
    lines: arrow.StringArray, prefix_pattern: str
) -> tuple[arrow.StringArray, arrow.StringArray]:
    """Return the match of the RE2 `prefix_pattern` at the start of each line, and the rest."""
    prefixes = pc.extract_regex(lines, f"^(?P<prefix>{prefix_pattern})").field(0)
    _, prefix_offsets = arrow.get_string_buffers(prefixes)
    data, line_offsets = arrow.get_string_buffers(lines)
    remainder_starts = line_offsets[:-1] + np.diff(prefix_offsets)
    return prefixes, arrow.extract_substrings(data, remainder_starts, line_offsets[1:])


def _count_label_prefixes(data: bytes) -> int:
    """Return the number of occurrences of `__label__` in `data`, faster than `bytes.count`."""
    prefix = FASTTEXT_LABEL_PREFIX.encode()
    byte_array = np.frombuffer(data, np.uint8)
    starts = find_nonzero_indices(byte_array[: -len(prefix) + 1] == prefix[0])
    for offset, byte in enumerate(prefix):
        starts = starts.compress(byte_array.take(starts + offset) == byte)
    return len(starts)
