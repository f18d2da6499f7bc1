"""Detect input files that change while a command reads them more than once."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from featsel_cli.errors import DataError
from featsel_cli.readers.inputs import list_directory, translate_read_errors


class _FileVersion(NamedTuple):
    """The file status fields that change when a file is modified or replaced."""

    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


@contextmanager
def require_unchanged(paths: Sequence[str]) -> Iterator[None]:
    """Return a context that raises `DataError` on exit if the files at or under `paths` changed.

    Adding or removing a file is a change. This error replaces one raised in the block, which may be
    only a consequence of the change.
    """
    expected = _take_snapshot(paths)
    try:
        yield
    except Exception:
        _verify_snapshot(paths, expected)
        raise
    _verify_snapshot(paths, expected)


def _verify_snapshot(paths: Sequence[str], expected: dict[str, _FileVersion]) -> None:
    """Raise `DataError` if a new snapshot of `paths` differs from `expected`."""
    differences = expected.items() ^ _take_snapshot(paths).items()
    if differences:
        changed_path = min(path for path, _ in differences)
        raise DataError(
            f"{changed_path} changed while featsel was reading the input, and this command "
            "reads it more than once; run it again when no program is writing to the input"
        )


def _take_snapshot(paths: Iterable[str]) -> dict[str, _FileVersion]:
    """Return the inode, size and timestamps of each regular file at or under `paths`, by path."""
    snapshot = {}
    for path in paths:
        # An archive's member is addressed by a path below the archive file.
        archive_path = next(filter(Path.is_file, Path(path).parents), None)
        for file_path in _walk_files(str(archive_path or path), visited_directories=set()):
            with translate_read_errors(file_path):
                status = os.stat(file_path)
            snapshot[file_path] = _FileVersion(
                inode=status.st_ino,
                size=status.st_size,
                mtime_ns=status.st_mtime_ns,
                ctime_ns=status.st_ctime_ns,
            )
    return snapshot


def _walk_files(path: str, visited_directories: set[str]) -> Iterator[str]:
    """Yield the regular files at or under `path`, skipping hidden and system files.

    Symbolic links are followed. Directories in `visited_directories` are skipped, and the real
    paths of the others are added to it.
    """
    if os.path.isfile(path):
        yield path
        return
    real_path = os.path.realpath(path)
    if not os.path.isdir(path) or real_path in visited_directories:
        return
    visited_directories.add(real_path)
    for entry in list_directory(path):
        if entry.is_file():
            yield entry.path
        else:
            yield from _walk_files(entry.path, visited_directories)
