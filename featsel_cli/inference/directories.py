"""Expand the input arguments (files, directories and archives) into opened inputs.

An archive is treated as a directory. A directory holds partitions, class directories, class files
or shards, tested in that order; `directory_classification` states the principles. Files that the
user lists explicitly are one dataset, even if they are named like different splits.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from featsel_cli.errors import DataError, UsageError, format_list, pluralize
from featsel_cli.inference.archive_members import open_archive, resolve_archive_members
from featsel_cli.inference.directory_classification import (
    are_document_directories,
    check_class_directories,
    infer_argument_classes,
    select_files,
)
from featsel_cli.inference.directory_listing import (
    DirectoryListing,
    get_base_name,
    is_metadata,
    list_directory,
)
from featsel_cli.inference.file_opening import (
    OpenedInput,
    is_archive,
    open_class_file,
    open_file,
    open_stream,
)
from featsel_cli.inference.partitions import PartitionFile, find_partition_files
from featsel_cli.inference.split_checks import check_single_split
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.formats.class_directories import ClassDirectoryReader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream

_OpenResult = OpenedInput | InputStream | EmptyInputError
"""An `EmptyInputError` is yielded instead of raised, so that the remaining inputs are opened."""


def open_inputs(
    arguments: Sequence[InputPath], options: ReadOptions
) -> Iterator[OpenedInput | InputStream]:
    """Open and yield each input in the files, directories and archives `arguments`.

    Each stays open until the next is requested. A file of saved counts is yielded as a raw
    `InputStream`. Empty inputs are skipped; raise `EmptyInputError` if there are no others.
    """
    first_empty_error = None
    has_yielded = False
    for result in _open_arguments(arguments, options):
        if isinstance(result, EmptyInputError):
            first_empty_error = first_empty_error or result
        else:
            has_yielded = True
            yield result
    if first_empty_error and not has_yielded:
        raise first_empty_error


def _open_arguments(arguments: Sequence[InputPath], options: ReadOptions) -> Iterator[_OpenResult]:
    """Open and yield each input in the paths `arguments`; an `EmptyInputError` for an empty one."""
    class_names = infer_argument_classes(arguments, options)
    for argument in arguments:
        with ExitStack() as exit_stack:
            for entry in resolve_archive_members(argument, options, exit_stack):
                if entry.is_directory:
                    yield from _open_directory(entry, options)
                else:
                    yield from _open_file_or_archive(entry, options, class_names)


def _open_file_or_archive(
    file: InputPath, options: ReadOptions, class_names: Mapping[str, str]
) -> Iterator[_OpenResult]:
    """Open and yield `file`, or each input in it if it is an archive. Raise for a nested archive.

    An empty file yields an `EmptyInputError`. If `class_names` (path to class) is not empty, `file`
    is opened as a class file.
    """
    with open_stream(file, options) as stream, ExitStack() as exit_stack:
        if is_archive(stream):
            if file.archive:
                raise DataError(
                    f"{file.name} is an archive within an archive; unpack the outer one"
                )
            yield from _open_directory(open_archive(stream, options, exit_stack), options)
            return
        if options.format == "class-folders":
            raise UsageError(
                f"`--from class-folders` requires a directory, but {file.name} is not one"
            )
        result: _OpenResult
        try:
            if class_names:
                result = open_class_file(stream, options, class_names)
            else:
                result = open_file(stream, options)
        except EmptyInputError as error:
            result = error
        yield result


def _open_directory(directory: InputPath, options: ReadOptions) -> Iterator[_OpenResult]:
    """Open and yield the inputs in `directory`: partitions, class directories or plain files.

    Raise `DataError` if its layout is ambiguous or it holds several splits.
    """
    listing = list_directory(directory)
    entries = [entry for entry in listing.data_entries if not is_metadata(entry)]
    subdirectories = [entry for entry in entries if entry.is_directory]
    if options.format == "class-folders":
        yield _open_class_directories(directory)
    elif directory.archive and len(entries) == len(subdirectories) == 1:
        # Archives usually wrap their contents in one top-level directory.
        yield from _open_directory(subdirectories[0], options)
    elif partitions := find_partition_files(entries):
        check_single_split(directory, [partition.file for partition in partitions])
        yield from _open_partitions(partitions, options)
    elif not (options.format or options.label) and are_document_directories(
        subdirectories, options
    ):
        check_class_directories(directory, entries, options)
        yield _open_class_directories(directory)
    else:
        yield from _open_listed_files(directory, listing, options)


def _open_listed_files(
    directory: InputPath, listing: DirectoryListing, options: ReadOptions
) -> Iterator[_OpenResult]:
    """Open and yield the shards or class files in `listing`, noting the skipped documentation.

    Yield an `EmptyInputError` if there are none.
    """
    files, class_names = select_files(directory, listing.data_entries, options)
    if not files:
        yield EmptyInputError(directory.name)
    skipped_names = [get_base_name(file) for file in listing.documentation_files]
    notes = (f"{format_list(skipped_names)} skipped",) if skipped_names else ()
    for file in files:
        for result in _open_file_or_archive(file, options, class_names):
            if isinstance(result, OpenedInput):
                result = result._replace(summary_notes=notes)
            yield result


def _open_class_directories(root: InputPath) -> OpenedInput:
    """Return one input in which each subdirectory of `root` is a class of documents.

    Files directly in `root` are skipped, with a summary note.
    """
    entries = root.list_entries()
    class_names = [get_base_name(entry) for entry in entries if entry.is_directory]
    skipped_count = len(entries) - len(class_names)
    note = f"{pluralize(skipped_count, 'file')} outside the class directories skipped"
    return OpenedInput(
        reader=ClassDirectoryReader(root),
        format_name="class-folders",
        format_reason="the directory holds subdirectories of documents",
        summary_notes=(note,) if skipped_count else (),
        all_class_names=class_names,
    )


def _open_partitions(
    partitions: list[PartitionFile], options: ReadOptions
) -> Iterator[_OpenResult]:
    """Open and yield each file of the Hive-style `partitions`, with its `partition_values` set.

    The first file's path defines the partition keys.
    """
    all_values_by_key = {
        key: sorted({partition.value_by_key.get(key, "") for partition in partitions})
        for key in partitions[0].value_by_key
    }
    notes = (f"partitioned by {format_list(all_values_by_key)}",)
    for file, value_by_key in partitions:
        partition_values = {
            key: [value_by_key.get(key, ""), *all_values]
            for key, all_values in all_values_by_key.items()
        }
        for result in _open_file_or_archive(file, options, {}):
            if isinstance(result, OpenedInput):
                result = result._replace(partition_values=partition_values, summary_notes=notes)
            yield result
