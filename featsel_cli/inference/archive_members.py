"""Open ZIP and tar archives as directories, and resolve paths that point inside them."""

from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path

from featsel_cli.errors import DataError, format_list
from featsel_cli.inference.file_opening import is_archive, open_stream
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers import archives
from featsel_cli.readers.inputs import InputPath, translate_read_errors
from featsel_cli.readers.stream import InputStream


def open_archive(stream: InputStream, options: ReadOptions, exit_stack: ExitStack) -> InputPath:
    """Return the root directory of the archive in `stream`, readable until `exit_stack` closes."""
    is_zip = archives.is_zip(stream.leading_bytes)
    with translate_read_errors(stream.name):
        if is_zip:
            file = exit_stack.enter_context(stream.open_seekable())
        else:
            file = stream.rewind_or_spool()
        archive = archives.Archive(file, is_zipped=is_zip, encoding=options.encoding)
    return InputPath(stream.name, archive=archive)


def resolve_archive_members(
    argument: InputPath, options: ReadOptions, exit_stack: ExitStack
) -> list[InputPath]:
    """Return the archive members that a path such as `a.zip/train-*` names.

    Return `[argument]` if it is not inside an archive. Raise `DataError` if no member matches. The
    members are readable until `exit_stack` closes.
    """
    path = Path(argument.path)
    archive_path = next((parent for parent in path.parents if parent.is_file()), None)
    if archive_path is None:
        return [argument]
    stream = exit_stack.enter_context(open_stream(InputPath(str(archive_path)), options))
    if not is_archive(stream):
        return [argument]
    root = open_archive(stream, options, exit_stack)
    assert root.archive
    pattern = path.relative_to(archive_path).as_posix()
    if pattern in root.archive.directories or pattern in root.archive.members:
        return [root.join_member(pattern)]
    names = [name for name in root.archive.members if fnmatchcase(name, pattern)]
    if not names:
        raise DataError(
            f"{archive_path} has no member matching {pattern!r}; its members are "
            f"{format_list(root.archive.members)}"
        )
    return [root.join_member(name) for name in names]
