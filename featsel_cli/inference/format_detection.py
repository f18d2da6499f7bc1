"""Detect the format of an input.

--from takes precedence, then magic bytes, then the extension. The syntax of the first lines
overrides a missing, unknown, CSV or TSV extension. The fallback is delimited text.
"""

import re
from itertools import islice

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.errors import DataError
from featsel_cli.inference.input_sample import REASON_EXPLICIT
from featsel_cli.inference.label_text_detection import is_label_text
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats import (
    FASTTEXT_LABEL_PREFIX,
    INPUT_FORMAT_BY_EXTENSION,
    INPUT_FORMATS,
)
from featsel_cli.readers.stream import InputStream

MAX_DETECTION_LINES = 500
"""The number of non-blank lines from which a text format is detected."""
MAX_DETECTION_BYTES = 1 << 17
"""The size limit of those lines in a file that has a CSV or TSV extension."""
MAX_SVMLIGHT_LINES = 50
"""The number of lines that are matched against the svmlight syntax."""

_JSON_START_PATTERN = compile_lazily(r'\{\s*("|\}|$)|\[\s*(\{|\[\s*["\d]|$)')
_SVMLIGHT_LINE_PATTERN = compile_lazily(
    r"\s*(?:[^\s:]+\s+)?(?:qid:\S+\s+)?[0-9]+:[-+.0-9eE]+(?:\s+[0-9]+:\S+)*\s*(?:#.*)?"
)
_COUNT_METADATA_PATTERN = compile_lazily(
    rb'\x07\0\0\0featsel\0|\0\{"version": [0-9]+, "analysis": '
)
"""The key or the start of a count file's metadata, which identify even a damaged file."""
_NON_BLANK_LINE_PATTERN = compile_lazily(rb"\S[^\n]*")
_ODS_MIME_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_ODS_MIME_TYPE_RANGE = slice(0, 200)
_TAR_MAGIC_RANGE = slice(257, 262)


def detect_format(stream: InputStream, options: ReadOptions) -> tuple[str, str]:
    """Return the format name of `stream`, and the reason for it.

    Raise `EmptyInputError` if it is empty, and `DataError` for a tar file or HTML named `.xls`.
    """
    extension_format = INPUT_FORMAT_BY_EXTENSION.get(stream.input.uncompressed_path.suffix.lower())
    # An empty shard is skipped, but an empty count file is damaged, which its reader reports.
    if not stream.leading_bytes and "counts" not in (extension_format, options.format):
        raise EmptyInputError(stream.name)
    if options.format and options.format != "class-files":
        return options.format, REASON_EXPLICIT
    if binary_format := _detect_binary_format(stream.leading_bytes, extension_format):
        return binary_format, "detected from the file signature"
    if stream.leading_bytes[_TAR_MAGIC_RANGE] == b"ustar":
        raise DataError(f"{stream.name} is a tar archive; unpack it and pass the directory")
    if extension_format == "xls":
        # Many programs export text with this extension, so that Excel opens it.
        if stream.peek_head().lstrip().startswith(b"<"):
            raise DataError(
                f"{stream.name} is HTML or XML, not a workbook; open it and save it as xlsx or CSV"
            )
        extension_format = "tsv"
    if extension_format in (None, "tsv", "csv") and not options.delimiter:
        text_format = _detect_text_format(stream, options, bool(extension_format))
        if text_format:
            return text_format, "detected from the first lines"
    if extension_format:
        return extension_format, "detected from the file extension"
    return "tsv", "the first lines match no other format"


def _detect_binary_format(leading_bytes: bytes, extension_format: str | None) -> str | None:
    """Return the format that the magic bytes identify, or None."""
    if leading_bytes.startswith(b"ARROW1") and (
        extension_format == "counts" or _COUNT_METADATA_PATTERN.search(leading_bytes)
    ):
        return "counts"
    if leading_bytes.startswith(b"PK") and (
        extension_format == "ods" or _ODS_MIME_TYPE in leading_bytes[_ODS_MIME_TYPE_RANGE]
    ):
        return "ods"
    for format_name, format_spec in INPUT_FORMATS.items():
        if format_spec.magic_bytes and leading_bytes.startswith(format_spec.magic_bytes):
            return format_name
    return None


def _detect_text_format(
    stream: InputStream, options: ReadOptions, has_known_extension: bool
) -> str | None:
    """Return the format whose syntax the first lines of `stream` have, or None for delimited text.

    Raise `EmptyInputError` if all are blank. `has_known_extension` excludes `label-text`.
    """
    lines = _peek_non_blank_lines(stream, options.skip_rows or 0, has_known_extension)
    if not lines:
        stream.check_no_rows_after_head()
        raise EmptyInputError(stream.name)
    uncommented_lines = [line for line in lines if not line.startswith(("%", "#"))]
    if _JSON_START_PATTERN.match(lines[0]):
        return "jsonl"
    if _is_arff(stream, uncommented_lines):
        return "arff"
    if sum(FASTTEXT_LABEL_PREFIX in line for line in lines) > len(lines) / 2:
        return "fasttext"
    if _is_svmlight(uncommented_lines[:MAX_SVMLIGHT_LINES]):
        return "svmlight"
    if not (has_known_extension or options.no_label) and is_label_text(stream, lines, options):
        return "label-text"
    return None


def _peek_non_blank_lines(
    stream: InputStream, skip_rows: int, has_known_extension: bool
) -> list[str]:
    """Return the first non-blank lines of `stream` after `skip_rows`, stripped."""
    head = stream.peek_head()
    if has_known_extension and not skip_rows:
        # Only `label-text` takes many lines to detect, and a known extension excludes it.
        head = head.lstrip()[:MAX_DETECTION_BYTES]
    data = LineBlock(head, 1).slice_from_line(skip_rows + 1).data
    matches = islice(_NON_BLANK_LINE_PATTERN.finditer(data), MAX_DETECTION_LINES)
    lines = (match[0].decode(errors="ignore").strip() for match in matches)
    return [line for line in lines if line]


def _is_arff(stream: InputStream, uncommented_lines: list[str]) -> bool:
    """Return True if `@relation` follows the leading comments, however many there are."""
    if uncommented_lines:
        return uncommented_lines[0].lower().startswith("@relation")
    return bool(re.search(rb"(?im)^@relation\s", stream.peek_head()))


def _is_svmlight(lines: list[str]) -> bool:
    """Return True if most of the `lines` that have several tokens are valid svmlight."""
    candidates = [line for line in lines if len(line.split(None, 1)) > 1]
    match_count = sum(bool(_SVMLIGHT_LINE_PATTERN.fullmatch(line)) for line in candidates)
    return match_count > len(candidates) / 2
