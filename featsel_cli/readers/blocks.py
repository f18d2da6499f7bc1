"""Split line-based input into blocks of complete records, and track their line numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import find_nonzero_indices
from featsel_cli.core.schema import Dialect
from featsel_cli.errors import DataError
from featsel_cli.kernels.field_splitting_kernels import LF, count_byte
from featsel_cli.readers.base import ColumnProjection, FormatReader
from featsel_cli.readers.stream import InputStream, create_record_size_error

BLOCK_BYTES = 7 << 19
"""3.5 MiB: scratch arrays are up to 8 times a block's size, and glibc reuses none over 32 MiB."""
_COLUMNS_PER_BLOCK_MULTIPLE = 8000
"""Each column of each block has a fixed cost, so a block has `BLOCK_BYTES` per so many columns."""


class LineBlock(NamedTuple):
    """Complete records as UTF-8 bytes, starting on line `first_line_number` of their input."""

    data: bytes
    first_line_number: int
    newline_count: int | None = None
    """The number of line feeds in `data`, if it is known."""

    def iter_non_blank_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the line number and the text of each non-blank line."""
        numbered_lines = enumerate(self.data.decode().split("\n"), self.first_line_number)
        return ((line_number, line) for line_number, line in numbered_lines if line.strip())

    @property
    def line_count(self) -> int:
        """The number of lines, including a last one that has no line feed."""
        newline_count = self.newline_count
        if newline_count is None:
            newline_count = count_newlines(self.data)
        return newline_count if self.data.endswith(b"\n") else newline_count + 1

    def slice_from_line(self, line_number: int) -> "LineBlock":
        """Return the lines from `line_number` on, which may be none."""
        skip_count = line_number - self.first_line_number
        if skip_count <= 0:
            return self
        parts = self.data.split(b"\n", skip_count)
        return LineBlock(parts[-1] if len(parts) > skip_count else b"", line_number)

    def to_line_array(self) -> arrow.StringArray:
        """Return the lines, including their terminators, without copying `data`."""
        line_ends = find_nonzero_indices(np.frombuffer(self.data, np.uint8) == LF) + 1
        unterminated_end = [] if self.data.endswith(b"\n") else [len(self.data)]
        offsets = np.concatenate([[0], line_ends, unterminated_end])
        return arrow.from_string_buffers(self.data, offsets)


class LineFormatReader(FormatReader[LineBlock]):
    """A reader of a format in which every record ends at the end of a line."""

    def __init__(self, stream: InputStream) -> None:
        self.name = stream.name
        self.input = stream.input
        self.stream = stream

    def iter_blocks(self, dialect: Dialect, projection: ColumnProjection) -> Iterator[LineBlock]:
        """Consume the stream, and yield blocks of complete records.

        The first `dialect.skip_rows` lines are skipped.
        """
        block_bytes = BLOCK_BYTES * max(1, len(dialect.fields) // _COLUMNS_PER_BLOCK_MULTIPLE)
        for block in split_into_blocks(
            self.stream, lambda lines: self.find_complete_records_end(lines, dialect), block_bytes
        ):
            block = block.slice_from_line(dialect.skip_rows + 1)
            if block.data:
                yield block

    @staticmethod
    def find_complete_records_end(lines: bytes, dialect: Dialect) -> int:
        """Return the byte length of the complete records in `lines`: by default, all of `lines`."""
        return len(lines)


def count_newlines(data: bytes) -> int:
    return count_byte(np.frombuffer(data, np.uint8), LF)


def split_into_blocks(
    stream: InputStream,
    find_records_end: Callable[[bytes], int] = len,
    block_bytes: int = BLOCK_BYTES,
) -> Iterator[LineBlock]:
    """Yield all of `stream` in blocks of about `block_bytes`. Raise if a record is too long.

    `find_records_end` maps complete lines to the length of the complete records among them.
    """
    # Reading the head validates the input, strips its BOM and detects its line terminator.
    stream.peek_head()
    max_bytes = limits.MAX_RECORD_BYTES
    pending = b""
    line_number = 1
    is_eof = False
    while not is_eof:
        # Doubling `pending` keeps the total copying of a very long record linear.
        doubling_bytes = min(len(pending), max_bytes + 1 - len(pending))
        chunk = stream.read_lines(max(block_bytes, doubling_bytes))
        is_eof = not chunk
        lines, pending = _split_complete_lines(pending, chunk)

        end = find_records_end(lines)
        if is_eof and end < len(lines) and stream.input.byte_range:
            raise DataError(f"{stream.name}: the byte range ends inside a quoted field")
        # If no quote closes within the limit, the parser gets the record now and reports it.
        if is_eof or len(lines) - end > max_bytes:
            end = len(lines)
        if end > max_bytes and lines.find(b"\n", 0, max_bytes + 1) < 0:
            raise create_record_size_error(f"{stream.name}, line {line_number}")
        if end:
            data = lines[:end]
            newline_count = count_newlines(data)
            yield LineBlock(data, line_number, newline_count)
            line_number += newline_count

        pending = lines[end:] + pending
        unterminated_bytes = len(pending) - pending.rfind(b"\n") - 1
        if unterminated_bytes > max_bytes:
            raise create_record_size_error(f"{stream.name}, line {line_number}")


def _split_complete_lines(pending: bytes, chunk: bytes) -> tuple[bytes, bytes]:
    """Split `pending + chunk` after the last line feed of `chunk`, with minimal copying.

    An empty `chunk` is the end of the input, which completes all of `pending`.
    """
    lines_end = chunk.rfind(b"\n") + 1
    if lines_end == len(chunk) and not pending:
        return chunk, b""
    if lines_end or not chunk:
        return pending + memoryview(chunk)[:lines_end], chunk[lines_end:]
    return b"", pending + chunk
