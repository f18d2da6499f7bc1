"""Reads the lines of an input as soon as they are complete, without sampling it first."""

import codecs
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from featsel_cli.core import arrow, limits
from featsel_cli.readers.blocks import BLOCK_BYTES, LineBlock, count_newlines
from featsel_cli.readers.inputs import InputPath, translate_read_errors
from featsel_cli.readers.stream import create_encoding_error, create_record_size_error

_PIPE_READ_BYTES = 1 << 20


def is_stored_input(source: InputPath) -> bool:
    """Return True if `source` is a regular file, so that reading ahead delays no answer."""
    if source.path == "-":
        return stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
    return source.is_regular_file


def iter_available_lines(source: InputPath, encoding: str, errors: str) -> Iterator[LineBlock]:
    """Yield the lines of `source` that each read completes, without waiting for more of them.

    Every line ends in a line feed, without a carriage return, and the first has no BOM. Strict
    UTF-8 is not validated, and any other `encoding` is converted to it under the handler `errors`.
    """
    chunks = _iter_chunks(source)
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig") or errors != "strict":
        chunks = _transcode_chunks(chunks, source.name, encoding, errors)
    pending = bytearray()
    line_number = 1
    for chunk in chunks:
        lines_end = chunk.rfind(b"\n") + 1
        first_line_bytes = len(pending) + (chunk.find(b"\n") if lines_end else len(chunk))
        if first_line_bytes > limits.MAX_RECORD_BYTES:
            raise create_record_size_error(f"{source.name}, line {line_number}")
        if lines_end:
            block = _create_block(b"".join([pending, memoryview(chunk)[:lines_end]]), line_number)
            pending.clear()
            line_number += block.line_count
            yield block
        pending += chunk[lines_end:]
    if pending and (line_number > 1 or pending != codecs.BOM_UTF8):
        yield _create_block(bytes(pending) + b"\n", line_number)


def split_lines(block: LineBlock) -> arrow.StringArray:
    """Return the lines of a `block` from `iter_available_lines`, without their line feeds."""
    if block.line_count == 1:
        return arrow.from_bytes([block.data[:-1]])
    data, offsets = arrow.get_string_buffers(block.to_line_array())
    return arrow.extract_substrings(data, offsets[:-1], offsets[1:] - 1)


def bisect_block(block: LineBlock) -> tuple[LineBlock, LineBlock]:
    """Return the two halves of a `block` of at least two lines."""
    first_count = block.line_count // 2
    _, offsets = arrow.get_string_buffers(block.to_line_array())
    middle = offsets[first_count]
    return (
        LineBlock(block.data[:middle], block.first_line_number, first_count),
        LineBlock(
            block.data[middle:],
            block.first_line_number + first_count,
            block.line_count - first_count,
        ),
    )


def _iter_chunks(source: InputPath) -> Iterator[bytes]:
    """Yield the bytes of `source`: a file's in blocks and decompressed, a pipe's as they arrive."""
    with translate_read_errors(source.name):
        if is_stored_input(source):
            with source.open() as file:
                yield from iter(lambda: file.read(BLOCK_BYTES), b"")
            return
        is_stdin = source.path == "-"
        # An unbuffered read returns what is available, on Windows too.
        with open(
            sys.stdin.fileno() if is_stdin else source.path, "rb", 0, closefd=not is_stdin
        ) as pipe:
            _enlarge_pipe(pipe.fileno())
            yield from iter(lambda: pipe.read(_PIPE_READ_BYTES), b"")


def _enlarge_pipe(descriptor: int) -> None:
    """Let a fast writer get `_PIPE_READ_BYTES` ahead on Linux, as each block has a fixed cost."""
    if sys.platform == "linux":
        import fcntl

        # This fails for a terminal or a socket, and beyond the user's quota.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_READ_BYTES)


def _transcode_chunks(
    chunks: Iterable[bytes], source_name: str, encoding: str, errors: str
) -> Iterator[bytes]:
    """Yield `chunks` converted from `encoding` to UTF-8, or raise EncodingError with the line."""
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    line_number = 1
    for chunk in chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            raise create_encoding_error(error, source_name, line_number, encoding) from None
        line_number += text.count("\n")
        yield text.encode(errors="replace")


def _create_block(data: bytes, first_line_number: int) -> LineBlock:
    """Return a block of the complete lines in `data`, with LF for CRLF and no leading BOM."""
    if first_line_number == 1:
        data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    return LineBlock(data, first_line_number, count_newlines(data))
