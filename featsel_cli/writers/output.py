"""Opening of output files and stdout: atomic replacement, compression and terminal safety."""

import errno
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.signals import register_cleanup
from featsel_cli.errors import DataError, UsageError
from featsel_cli.readers.formats import COMPRESSION_EXTENSIONS
from featsel_cli.writers.formats import DATA_FORMATS

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_CONTROL_CHARACTERS = compile_lazily(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DESCRIPTOR_PATH_PREFIXES = ("/dev/stdout", "/dev/stderr", "/dev/fd/")
_STDIN_DESCRIPTOR = 0
_MAX_TEMPORARY_STEM_LENGTH = 40
"""Keeps a temporary file's name within the file system's length limit."""


def escape_control_characters(text: str) -> str:
    """Return `text` with terminal and bidirectional control characters as backslash escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_line(text: str) -> str:
    """Return `text` as one line, with tabs, line breaks and other control characters escaped."""
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", "\\t")


def is_terminal_output(path: str | None) -> bool:
    """Return True if `path` means stdout, and stdout is a terminal."""
    if path not in (None, "-"):
        return False
    # `isatty` is also True for NUL on Windows.
    try:
        os.get_terminal_size(sys.stdout.fileno())
    except (OSError, ValueError):
        return False
    return True


def check_binary_output(format_name: str, path: str | None) -> None:
    """Raise UsageError if the format `format_name` is binary and `path` means a terminal."""
    if DATA_FORMATS[format_name].is_binary and is_terminal_output(path):
        raise UsageError(
            f"{format_name} is not text, and stdout is a terminal; pass `-o FILE`, or pipe it"
        )


def check_output_is_not_input(path: str | None, inputs: Iterable[str], flag: str = "-o") -> None:
    """Raise UsageError if the existing file `path`, set by `flag`, is or is in one of `inputs`."""
    if path is None or path == "-" or not os.path.isfile(path):
        return
    output_path = Path(os.path.realpath(path))
    for input_path in inputs:
        with suppress(OSError):
            if _is_part_of_input(output_path, input_path):
                raise UsageError(f"output {path} is also an input; pass another path to {flag}")


def _is_part_of_input(output_path: Path, input_path: str) -> bool:
    """Return True if `output_path` is the input file, its archive or a file in its directory."""
    if input_path == "-":
        input_status = os.fstat(_STDIN_DESCRIPTOR)
    else:
        # The path of an archive member starts with the path of the archive.
        archive_paths = filter(os.path.isfile, Path(input_path).parents)
        input_status = os.stat(next(archive_paths, input_path))
    # Names are not compared, because a file system may ignore their case.
    enclosing_paths = [output_path, *output_path.parents]
    return any(os.path.samestat(input_status, path.stat()) for path in enclosing_paths)


@contextmanager
def open_output(path: str | None, allow_control_characters: bool = False) -> Iterator[IO[bytes]]:
    """Open stdout, or a file that replaces `path` on success and is compressed by its extension.

    A context manager; None and `-` mean stdout. Control characters sent to a terminal are escaped,
    unless the caller has escaped them and sets `allow_control_characters`. An OS error other than a
    broken pipe is raised as DataError.
    """
    try:
        if path is None or path == "-":
            # sys.stdout.buffer is unbuffered under PYTHONUNBUFFERED, and may write partially.
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                if file.isatty() and not allow_control_characters:
                    yield _EscapingStream(file)  # type: ignore[misc]
                else:
                    yield file
        else:
            with _open_atomically(path) as target, _open_compressor(target, path) as compressed:
                yield compressed
    except OSError as error:
        if not error.errno or is_closed_pipe_error(error):
            raise
        raise DataError(f"cannot write {path or 'stdout'}: {os.strerror(error.errno)}") from error


def is_closed_pipe_error(error: OSError) -> bool:
    """Return True if `error`, from writing, means that the reader of a pipe has closed it."""
    if error.errno == errno.EINVAL and not error.filename:
        # Windows has no SIGPIPE, and usually reports a closed pipe in this way.
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def write_with_header(
    header: bytes, chunks: Iterable[bytes | memoryview], output: IO[bytes]
) -> None:
    """Write `header` and then `chunks`, or nothing if there is no chunk.

    The header is deferred until the first chunk, so an error in the first rows leaves no output.
    """
    for index, chunk in enumerate(chunks):
        if index == 0:
            output.write(header)
        output.write(chunk)


@contextmanager
def _open_atomically(path: str) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` on success, keeping its permissions.

    Descriptors, devices and pipes cannot be replaced, so they are opened for appending.
    """
    is_descriptor = os.path.abspath(path).startswith(_DESCRIPTOR_PATH_PREFIXES)
    if is_descriptor or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as file:
            yield file
        return
    target_path = os.path.realpath(path)
    directory, file_name = os.path.split(target_path)
    temporary_name = f".{file_name[:_MAX_TEMPORARY_STEM_LENGTH]}.{os.urandom(4).hex()}.tmp"
    temporary_path = os.path.join(directory, temporary_name)
    # Windows removes only a closed file, so a signal closes it first.
    with register_cleanup(lambda: _remove_file(temporary_path)):
        with open(temporary_path, "xb") as file, register_cleanup(file.close):
            with suppress(FileNotFoundError):
                os.chmod(temporary_path, stat.S_IMODE(os.stat(target_path).st_mode))
            yield file
        try:
            os.replace(temporary_path, target_path)
        except PermissionError as error:
            raise DataError(
                f"cannot replace {path}: {os.strerror(errno.EACCES)}; close any program that has "
                "it open, check that it is writable, or choose another path"
            ) from error


def _remove_file(path: str) -> None:
    """Remove the file `path` if it exists, even if it is read-only, which Windows would refuse."""
    try:
        Path(path).unlink(missing_ok=True)
    except PermissionError:
        os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


@contextmanager
def _open_compressor(file: IO[bytes], path: str) -> Iterator[IO[bytes]]:
    """Yield `file` wrapped in the compressor that the extension of `path` names, if any."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in COMPRESSION_EXTENSIONS:
        yield file
        return
    from xopen import xopen

    # xopen declares its format as a Literal, which a slice of a string is not.
    compression: Any = extension[1:]
    with xopen(file, "wb", format=compression, threads=0) as compressed:
        yield compressed


class _EscapingStream(io.RawIOBase):
    """A stream that escapes control characters before it writes to `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, data: "ReadableBuffer") -> int:
        """Write `data` with its control characters escaped, and return its original byte count."""
        content = bytes(data)
        self._file.write(escape_control_characters(content.decode(errors="replace")).encode())
        return len(content)

    def flush(self) -> None:
        """Flush the underlying file, unless it is closed, as it is when this object is deleted."""
        if not self._file.closed:
            self._file.flush()
