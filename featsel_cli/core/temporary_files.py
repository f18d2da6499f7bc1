"""Temporary files, whose I/O errors name the temporary directory."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from featsel_cli.errors import DataError


@contextmanager
def wrap_temporary_file_errors() -> Iterator[None]:
    """Convert an OSError in the block to a DataError that names the temporary directory."""
    import tempfile

    try:
        yield
    except OSError as error:
        # `tempdir` is None if no candidate directory was writable; `strerror` then lists them.
        directory = tempfile.tempdir or "any directory"
        raise DataError(
            f"cannot write a temporary file in {directory}: {error.strerror or error}; set TMPDIR "
            "to a writable directory with enough free space"
        ) from error


def write_temporary_file(chunks: Iterable[bytes]) -> IO[bytes]:
    """Write `chunks` to an unnamed temporary file, and return it open, positioned at its start.

    Any OSError becomes a DataError about the temporary file, so `chunks` must not raise one.
    """
    import tempfile

    with wrap_temporary_file_errors(), ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile())
        file.writelines(chunks)
        file.seek(0)
        cleanup.pop_all()
    return file
