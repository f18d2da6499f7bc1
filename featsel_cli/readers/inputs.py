"""Open and list inputs: files, directories, archive members and stdin."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, Any, Self

import pyarrow as pa

from featsel_cli.core.temporary_files import write_temporary_file
from featsel_cli.errors import DataError
from featsel_cli.readers.compression import open_decompressed
from featsel_cli.readers.formats import COMPRESSION_EXTENSIONS

if TYPE_CHECKING:
    from featsel_cli.readers.archives import Archive

_SYSTEM_FILE_NAMES = frozenset(["thumbs.db", "desktop.ini", "__macosx", "_success"])
_SPOOL_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class InputPath:
    """The location of an input: a path on disk or in an archive, or `-` for stdin."""

    path: str
    spooled_copy: IO[bytes] | None = None
    """A temporary file that is read instead of a pipe, which can be read only once."""
    byte_range: tuple[int, int] | None = None
    """The start and end offsets to read from an uncompressed file, or None to read all of it."""
    archive: "Archive | None" = None
    member_path: str = ""
    """The path within `archive`."""

    @property
    def name(self) -> str:
        """The name of the input in messages."""
        return "stdin" if self.path == "-" else self.path

    @property
    def posix_path(self) -> PurePosixPath:
        """The path with `/` as its separator. A backslash in `member_path` is part of a name."""
        disk_path = self.path.removesuffix(self.member_path)
        return PurePosixPath(disk_path.replace(os.sep, "/") + self.member_path)

    @property
    def uncompressed_path(self) -> PurePosixPath:
        """The `posix_path` without its compression suffix."""
        path = self.posix_path
        return path.with_suffix("") if path.suffix.lower() in COMPRESSION_EXTENSIONS else path

    @property
    def is_directory(self) -> bool:
        """True for a directory, either on disk or within an archive."""
        if self.archive:
            return self.member_path in self.archive.directories
        return self.path != "-" and os.path.isdir(self.path)

    @property
    def is_regular_file(self) -> bool:
        """True for a regular file on disk, and False for an archive member or a pipe."""
        return self.path != "-" and not self.archive and os.path.isfile(self.path)

    def list_entries(self) -> list[Self]:
        """Return this directory's entries, except hidden and system files.

        They are in name order, or in stored order within a tar archive.
        """
        if not self.archive:
            return [type(self)(entry.path) for entry in list_directory(self.path)]
        names = (path.rpartition("/")[2] for path in self.archive.directories[self.member_path])
        return [self.join_member(name) for name in names if not is_hidden_or_system_file(name)]

    def join_member(self, relative_path: str) -> Self:
        """Return the input at `relative_path` below this directory of an archive."""
        return type(self)(
            f"{self.name}/{relative_path}",
            archive=self.archive,
            member_path=f"{self.member_path}/{relative_path}".strip("/"),
        )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Return a context manager for a binary file of the input, decompressed if necessary."""
        with ExitStack() as cleanup:
            with translate_read_errors(self.name):
                file = self._open_raw(cleanup)
                if not self.byte_range:
                    # With a second buffer, `peek` waits until a slow pipe has sent enough bytes.
                    buffered_file = io.BufferedReader(file)
                    # After an error, a spooled copy may be closed before this context exits.
                    cleanup.callback(lambda: buffered_file.closed or buffered_file.detach())
                    file = open_decompressed(buffered_file)
            yield file

    def make_rereadable(self, cleanup: ExitStack) -> Self:
        """Return this input, or for a pipe, a copy that reads from a temporary file.

        The pipe is consumed, and `cleanup` closes the temporary file.
        """
        is_pipe = self.path == "-" or (os.path.exists(self.path) and not self.is_regular_file)
        if self.spooled_copy or self.is_directory or not is_pipe:
            return self
        with self.open() as file, translate_read_errors(self.name):
            spooled_copy = cleanup.enter_context(spool_to_temporary_file(file, self.name))
        return replace(self, spooled_copy=spooled_copy)

    def _open_raw(self, cleanup: ExitStack) -> Any:
        """Return a binary file of the stored bytes. `cleanup` closes any file that this opens.

        The result is untyped because `IO[bytes]` omits `readinto`, which `BufferedReader` needs.
        """
        if self.archive:
            return cleanup.enter_context(self.archive.open_member(self.member_path))
        if self.byte_range:
            start, end = self.byte_range
            return cleanup.enter_context(pa.OSFile(self.path)).get_stream(start, end - start)
        if self.spooled_copy:
            self.spooled_copy.seek(0)
            return self.spooled_copy
        if self.path == "-":
            return sys.stdin.buffer
        return cleanup.enter_context(open(self.path, "rb"))


def is_hidden_or_system_file(name: str) -> bool:
    """Return True for a dot file, an Office lock file, or a system file such as `Thumbs.db`."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILE_NAMES


def list_directory(path: str) -> list[os.DirEntry[str]]:
    """Return the entries of the directory `path` in name order, except hidden and system files."""
    with translate_read_errors(path), os.scandir(path) as entries:
        visible_entries = [entry for entry in entries if not is_hidden_or_system_file(entry.name)]
    return sorted(visible_entries, key=lambda entry: entry.name)


@contextmanager
def translate_read_errors(source_name: str) -> Iterator[None]:
    """Re-raise any exception but MemoryError as a DataError that names `source_name`.

    The exceptions of the decompressors and file readers have no narrower common base class.
    """
    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            # On Windows, a wildcard that matched no file is an invalid name.
            is_invalid_name = error.errno == errno.EINVAL and error.filename
            reason = os.strerror(errno.ENOENT if is_invalid_name else error.errno)
            raise DataError(f"{source_name}: {reason}") from error
        raise DataError(
            f"{source_name} is truncated or corrupt ({str(error).strip()}); "
            "replace it with an intact copy"
        ) from error


def spool_to_temporary_file(file: IO[bytes], source_name: str, prefix: bytes = b"") -> IO[bytes]:
    """Return a temporary file of `prefix` and the rest of `file`. Errors name `source_name`."""

    def read_chunks() -> Iterator[bytes]:
        """Yield `prefix`, and then the rest of `file` in chunks. A read error raises DataError."""
        yield prefix
        with translate_read_errors(source_name):
            while chunk := file.read(_SPOOL_CHUNK_BYTES):
                yield chunk

    return write_temporary_file(read_chunks())
