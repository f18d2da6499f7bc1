"""Decide whether the names of files and directories are classes.

A set of files has one of three layouts:

- Shards: each file holds rows with their own labels.
- Class files: each file holds unlabeled rows. Its name, or its top directory's, is their class.
- Class directories: each file is one document. Its directory's name is its class.

The principles:

1. The name of a split (`train`) or a shard (`part-0`) is not a class.
2. Files that declare their labels are shards, as are files whose labels repeat their names.
3. If a field in the files is as likely to be the label as the names are, an error asks for the
   option that decides.
4. Files of different kinds, or copies in several formats, are never combined.
"""

import re
from collections.abc import Collection, Sequence
from itertools import islice

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError, format_list
from featsel_cli.inference.directory_listing import get_base_name, walk_data_files
from featsel_cli.inference.file_opening import derive_class_names, has_data_extension
from featsel_cli.inference.file_profiles import (
    FileKind,
    FileProfile,
    find_label_option,
    has_labels_matching_names,
    profile_files,
)
from featsel_cli.inference.split_checks import (
    check_single_split,
    create_split_error,
    get_relative_path,
)
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.splits import find_split_names, is_split_name_set

MAX_PROFILED_DOCUMENTS = 3
"""The number of files that are sampled to decide whether subdirectories hold documents."""
MIN_DOCUMENTS_PER_CLASS = 5
"""With fewer files per directory on average, files whose lines look labeled are not documents."""

_SHARD_NAME_PATTERN = compile_lazily(
    r"(?<![a-z])(part|shard|chunk|batch)[-_ .]?\d|\d-of-\d|^x[a-z]{2}$", re.IGNORECASE
)
_NUMBERED_NAME_PATTERN = compile_lazily(r"\d(\d|$)")
_YEAR_PATTERN = compile_lazily(r"(?<!\d)(19|20)\d\d")


def infer_argument_classes(arguments: Sequence[InputPath], options: ReadOptions) -> dict[str, str]:
    """Return the class name by path if each of the files `arguments` is one class, or else {}.

    Raise `DataError` if that is ambiguous.
    """
    if options.format == "class-files":
        return derive_class_names(arguments)
    if len(arguments) <= 1 or _has_label_option(options) or options.delimiter:
        return {}
    if _are_expanded_class_directories(arguments, options):
        raise DataError(
            f"{arguments[0].name} may be a class directory with one document per file; if so, pass "
            "its parent directory; if each file is a class, pass `--from class-files`"
        )
    return derive_class_names(arguments) if _are_class_file_arguments(arguments, options) else {}


def _has_label_option(options: ReadOptions) -> bool:
    """Return True if --from, --label or --no-label determines where the labels are."""
    return bool(options.format or options.label or options.no_label)


def _are_expanded_class_directories(arguments: Sequence[InputPath], options: ReadOptions) -> bool:
    """Return True for flat directories of numbered documents, as the shell expands `corpus/*`."""
    if not all(argument.is_directory for argument in arguments):
        return False
    entries = [entry for argument in arguments for entry in argument.list_entries()]
    are_numbered_files = all(
        re.search(r"\d", get_base_name(entry).partition(".")[0]) and not entry.is_directory
        for entry in entries
    )
    return are_numbered_files and are_document_directories(arguments, options)


def _are_class_file_arguments(files: Sequence[InputPath], options: ReadOptions) -> bool:
    """Return True if `files` are unlabeled plain text, one class each. Raise if it is ambiguous."""
    if not all(file.is_regular_file and not has_data_extension(file) for file in files):
        return False
    if _have_split_or_shard_names(files):
        return False
    profiles = profile_files(files, options)
    kinds = _collect_kinds(profiles)
    if FileKind.BINARY in kinds or _are_shards(kinds, _have_numbered_names(files)):
        return False
    if find_label_option(profiles, derive_class_names(files)):
        return False
    if profiles and all(profile.label_candidates for profile in profiles):
        subject = f"each of {format_list(file.name for file in files)}"
        label_option = profiles[0].label_candidates[0].label_option
        raise DataError(_format_ambiguity_message(subject, label_option))
    return True


def select_files(
    directory: InputPath, entries: list[InputPath], options: ReadOptions
) -> tuple[list[InputPath], dict[str, str]]:
    """Return the files to read among and below `entries`, and their class names by path.

    The names are {} for shards, which carry their own labels. Raise `DataError` if the files are
    ambiguous, or mix splits, kinds or copies in several formats.
    """
    files = list(walk_data_files(entries))
    are_class_files = options.format == "class-files" or (
        not _has_label_option(options) and _are_class_files(directory, files, options)
    )
    if not are_class_files:
        check_single_split(directory, files, _format_split_remedy(files, options))
        _check_no_duplicate_formats(directory, files)
        return files, {}
    if top_level_files := [entry for entry in entries if not entry.is_directory]:
        return top_level_files, derive_class_names(top_level_files)
    return files, _derive_nested_class_names(directory, files)


def _derive_nested_class_names(directory: InputPath, files: list[InputPath]) -> dict[str, str]:
    """Return the class of each file by path: the name of its top subdirectory, or else its own."""
    class_names = derive_class_names(files)
    for file in files:
        subdirectory, separator, _ = get_relative_path(directory, file).partition("/")
        if separator:
            class_names[file.path] = subdirectory
    return class_names


def _are_class_files(directory: InputPath, files: list[InputPath], options: ReadOptions) -> bool:
    """Return True if the paths of `files` name their classes, and False if they are shards.

    Raise `DataError` if `files` are ambiguous, of mixed kinds, or from several splits.
    """
    if not files or _have_split_or_shard_names(files):
        return False
    profiles = profile_files(files, options)
    kinds = _collect_kinds(profiles)
    if FileKind.BINARY in kinds and len(kinds) > 1:
        raise _create_mixed_files_error(directory, files)
    class_names = _derive_nested_class_names(directory, files)
    if has_labels_matching_names(profiles, class_names):
        return False
    if len(files) == 1 and kinds != {FileKind.UNLABELED}:
        return False

    relative_paths = [get_relative_path(directory, file) for file in files]
    nested_count = sum("/" in path for path in relative_paths)
    # Numbers indicate shards only at the top level: documents in class directories have them too.
    are_numbered = not nested_count and _have_numbered_names(files)
    are_shards = _are_shards(kinds, are_numbered)
    if are_shards and FileKind.UNLABELED in kinds and not are_numbered:
        raise _create_mixed_files_error(directory, files)
    distinct_names = set(class_names.values())
    may_be_grouped = nested_count > len(distinct_names) and _may_be_class_names(distinct_names)
    if are_shards and not may_be_grouped:
        return False

    # From here on the names may be classes, unless they are splits or a field competes with them.
    inner_paths = {path.partition("/")[2] for path in relative_paths}
    if is_split_name_set(distinct_names) or is_split_name_set(inner_paths):
        check_single_split(directory, files)
    if label_option := find_label_option(profiles, class_names):
        raise _create_ambiguous_directory_error(directory, label_option, nested_count > 0)
    if are_shards:
        return False
    have_different_columns = len({profile.column_names for profile in profiles}) > 1
    if have_different_columns or 0 < nested_count < len(files):
        raise _create_mixed_files_error(directory, files)
    return True


def _collect_kinds(profiles: Sequence[FileProfile]) -> set[FileKind]:
    """Return the set of `FileKind` values among `profiles`."""
    return {profile.kind for profile in profiles}


def _are_shards(kinds: set[FileKind], are_numbered: bool) -> bool:
    """Return True if files of these `kinds` carry their own labels, as shards of a dataset do.

    That takes `LABELED`, or `AMBIGUOUS` if the file names `are_numbered`.
    """
    return FileKind.LABELED in kinds or (FileKind.AMBIGUOUS in kinds and are_numbered)


def _have_numbered_names(files: Sequence[InputPath]) -> bool:
    """Return True if the stem of each of `files` ends in a digit or has two adjacent digits."""
    return all(_NUMBERED_NAME_PATTERN.search(file.uncompressed_path.stem) for file in files)


def _have_split_or_shard_names(files: Sequence[InputPath]) -> bool:
    """Return True if `files` are named as splits (`train`, `test`) or as shards (`part-0`)."""
    names = [get_base_name(file) for file in files]
    if len(names) == 1 and find_split_names(names[0]):
        return True
    return is_split_name_set(set(names)) or all(map(_SHARD_NAME_PATTERN.search, names))


def _may_be_class_names(names: Collection[str]) -> bool:
    """Return True for several directory `names` that are not splits, shards or dates."""
    is_series = all(
        _SHARD_NAME_PATTERN.search(name) or _YEAR_PATTERN.search(name) for name in names
    )
    return len(names) > 1 and not is_series and not is_split_name_set(names)


def _check_no_duplicate_formats(directory: InputPath, files: list[InputPath]) -> None:
    """Raise if two `files` differ only in extension, as copies in several formats do."""
    stems = [file.uncompressed_path.with_suffix("") for file in files if has_data_extension(file)]
    if len(set(stems)) < len(stems):
        raise _create_mixed_files_error(directory, files)


def are_document_directories(directories: Sequence[InputPath], options: ReadOptions) -> bool:
    """Return True if each file in `directories` is one document, judging by the first few."""
    if not directories:
        return False
    min_file_count = MIN_DOCUMENTS_PER_CLASS * len(directories)
    files_with_classes = (
        (file, get_base_name(directory))
        for directory in directories
        for file in walk_data_files([directory])
    )
    first_files = list(islice(files_with_classes, min_file_count))
    sampled_files = [file for file, _ in first_files[:MAX_PROFILED_DOCUMENTS]]
    distinct_splits = {find_split_names(get_base_name(file)) for file in sampled_files} - {()}
    if len(distinct_splits) > 1:
        return False
    profiles = profile_files(sampled_files, options)
    if not profiles or not all(profile.has_rows for profile in profiles):
        return True
    # Every sampled file appears to have rows, but so do dialogues and logs.
    class_names = {file.path: class_name for file, class_name in first_files}
    return (
        len(first_files) == min_file_count
        and _may_be_class_names([get_base_name(directory) for directory in directories])
        and not _have_split_or_shard_names(sampled_files)
        and all(profile.may_be_document for profile in profiles)
        and not has_labels_matching_names(profiles, class_names)
    )


def check_class_directories(
    directory: InputPath, entries: list[InputPath], options: ReadOptions
) -> None:
    """Raise if the directories among `entries` may be something other than classes."""
    remedy = ", or pass `--from class-folders` if each directory is a class"
    subdirectories = [entry for entry in entries if entry.is_directory]
    names = [get_base_name(subdirectory) for subdirectory in subdirectories]
    if len(names) > 1 and is_split_name_set(names):
        raise create_split_error(directory, subdirectories, remedy)
    for entry in entries:
        is_data_file = has_data_extension(entry) and not entry.is_directory
        if is_data_file and FileKind.LABELED in _collect_kinds(profile_files([entry], options)):
            raise DataError(
                f"{directory.name} holds both subdirectories and a labeled file; pass the file to "
                f"read, as in {quote_argument(entry.path)}{remedy}"
            )
    for subdirectory in subdirectories:
        children = subdirectory.list_entries()
        if len(children) > 1 and all(child.is_directory for child in children):
            raise DataError(
                f"{subdirectory.path} holds only directories, which may be the classes; pass that "
                f"directory{remedy}"
            )


def _format_split_remedy(files: list[InputPath], options: ReadOptions) -> str:
    """Return the options to suggest at the end of the error for several splits."""
    if _has_label_option(options):
        return ""
    remedy = ", with --label if necessary"
    if not any(has_data_extension(file) for file in files):
        remedy += ", or pass `--from class-files` if each file is a class"
    return remedy


def _format_ambiguity_message(subject: str, label_option: str) -> str:
    """Return the error text that asks whether `subject` is one class or holds its own labels."""
    return (
        f"cannot infer whether {subject} is one class or holds its own labels; pass "
        f"`--from class-files` or `{label_option}` respectively"
    )


def _create_ambiguous_directory_error(
    directory: InputPath, label_option: str, is_nested: bool
) -> DataError:
    """Return an error that asks whether the entries of `directory` are classes or hold labels.

    The entries are subdirectories if `is_nested`. `label_option` is suggested for reading labels.
    """
    noun = "subdirectory" if is_nested else "file"
    message = _format_ambiguity_message(f"each {noun} in {directory.name}", label_option)
    if is_nested:
        message += ", or `--from class-folders` if each file is one document"
    return DataError(message)


def _create_mixed_files_error(directory: InputPath, files: list[InputPath]) -> DataError:
    """Return an error that `files` are not one dataset, which suggests the file to pass instead."""
    data_files = [file for file in files if has_data_extension(file)] or files
    training_files = (
        file for file in data_files if "train" in find_split_names(get_base_name(file))
    )
    example = next(training_files, data_files[0])
    names = format_list(get_relative_path(directory, file) for file in files)
    return DataError(
        f"{directory.name} holds files that are not shards of one dataset ({names}); pass the one "
        f"to read, as in {quote_argument(example.path)}, or pass `--from class-files` if each "
        "file is a class"
    )
