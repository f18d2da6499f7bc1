"""Conversion of an input that is one JSON document into JSON Lines."""

import json
import re

from featsel_cli.core import limits
from featsel_cli.core.arrays import iter_slices
from featsel_cli.errors import DataError
from featsel_cli.readers import blocks
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats import json_rows
from featsel_cli.readers.formats.json_rows import JsonArray, JsonObject
from featsel_cli.readers.stream import InputStream, decode_bytes

# An array that is empty or holds objects or arrays, or an object that continues on the next line.
_DOCUMENT_START_PATTERN = re.compile(rb"\s*(\[\s*([{[\]]|$)|\{[ \t\r]*\n)")
_SINGLE_LINE_OBJECT_PATTERN = re.compile(rb"\s*\{[^\n]*+\s*")
_JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")


def convert_to_jsonl_blocks(stream: InputStream) -> list[LineBlock] | None:
    """Consume the JSON document in `stream`, and return its rows as blocks of JSON Lines.

    Return None, consuming nothing, if `stream` is JSON Lines already. Raise `DataError` if the
    document is invalid, has no recognizable rows, or exceeds the size limit of one record.
    """
    head = stream.peek_head()
    document: JsonObject | JsonArray | None = _parse_single_line_document(head, stream)
    if document is None and not _DOCUMENT_START_PATTERN.match(head):
        return None
    data = _read_document_bytes(stream)
    try:
        if document is None or data != head:
            document = _parse_document(decode_bytes(data, stream.name, 1), stream.name)
        rows = json_rows.extract_rows(document, stream.name)
        lines = [f"{json.dumps(row)}\n" for row in rows] or ["\n"]
    except RecursionError:
        raise DataError(
            f"{stream.name}: JSON nesting exceeds the limit of {limits.MAX_JSON_DEPTH} levels; "
            "flatten the document"
        ) from None
    lines_per_block = len(lines) * blocks.BLOCK_BYTES // len(data)
    return [
        LineBlock("".join(lines[line_slice]).encode(), line_slice.start + 1)
        for line_slice in iter_slices(len(lines), lines_per_block)
    ]


def _parse_single_line_document(head: bytes, stream: InputStream) -> JsonObject | None:
    """Return the JSON object in `head` if it is the only line and contains rows, else None."""
    if not _SINGLE_LINE_OBJECT_PATTERN.fullmatch(head):
        return None
    has_jsonl_extension = stream.input.uncompressed_path.suffix.lower() in _JSON_LINES_EXTENSIONS
    try:
        document: JsonObject = json.loads(head, strict=False)
        return None if json_rows.is_single_row(document, has_jsonl_extension) else document
    except (ValueError, RecursionError):
        return None


def _parse_document(text: str, input_name: str) -> JsonObject | JsonArray:
    """Return the JSON object or array in `text`. Raise `DataError` if it is not valid JSON."""
    try:
        document: JsonObject | JsonArray = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON ({error.msg})"
        if error.msg == "Extra data" and text[error.pos] in "{[":
            program = "." if text[error.pos] == "{" else "'.[]'"
            cause = f"a second JSON document starts; convert to JSON Lines with: jq -c {program}"
        raise DataError(f"{input_name}, line {error.lineno}: {cause}") from None
    except ValueError:
        raise DataError(f"{input_name}: not valid JSON (a number is too long)") from None
    return document


def _read_document_bytes(stream: InputStream) -> bytes:
    """Return all of `stream`. Raise `DataError` if it exceeds the size limit of a record."""
    data = b""
    while chunk := stream.read(limits.MAX_RECORD_BYTES):
        data += chunk
        if len(data) > limits.MAX_RECORD_BYTES:
            raise DataError(
                f"{stream.name} is one JSON document that exceeds the limit of "
                f"{limits.MAX_RECORD_BYTES >> 20} MiB; write one object per line, with "
                "jq -c '.[]' or pandas' lines=True"
            )
    return data
