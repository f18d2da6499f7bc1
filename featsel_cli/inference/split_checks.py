"""Reject a directory that holds several splits, so that test data never joins training data.

The error suggests the path or glob pattern that selects the training split.
"""

import os
from collections.abc import Sequence

from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError, format_list
from featsel_cli.inference.file_opening import has_known_extension
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.splits import DatasetSplit, identify_splits

_MAX_LISTED_ENTRIES = 12

_EntriesBySplit = dict[DatasetSplit, list[InputPath]]


def get_relative_path(directory: InputPath, entry: InputPath) -> str:
    return entry.posix_path.relative_to(directory.posix_path).as_posix()


def check_single_split(directory: InputPath, files: Sequence[InputPath], remedy: str = "") -> None:
    """Raise if `files` belong to several splits. `remedy` is appended to the message."""
    if len(_group_by_split(directory, files)) > 1:
        raise create_split_error(directory, files, remedy)


def create_split_error(
    directory: InputPath, entries: Sequence[InputPath], remedy: str = ""
) -> DataError:
    """Return an error that lists the splits among `entries`, and shows how to select one."""
    entries_by_split = _group_by_split(directory, entries)
    example = _format_example(directory, entries, entries_by_split)
    if len(entries) > _MAX_LISTED_ENTRIES and len(entries_by_split) > 1:
        entries = [split_entries[0] for split_entries in entries_by_split.values()]
    names = format_list(get_relative_path(directory, entry) for entry in entries)
    return DataError(
        f"{directory.name} holds several splits ({names}); pass the one to read, as in "
        f"{example}{remedy}"
    )


def _format_example(
    directory: InputPath, entries: Sequence[InputPath], entries_by_split: _EntriesBySplit
) -> str:
    """Return the shell-quoted path or glob that selects the training split among `entries`.

    If all splits are variants of one, append a clause with the glob that selects them all.
    """
    training_split = min(entries_by_split, key=_compute_training_sort_key)
    has_only_variants = len({split.names for split in entries_by_split}) == 1
    training_entries = entries_by_split[training_split]
    if training_split.variant and not has_only_variants:
        # With `train_pos` and `train_neg` beside `test`, no single variant is the whole split.
        training_entries = [
            entry
            for split, split_entries in entries_by_split.items()
            if split.names == training_split.names
            for entry in split_entries
        ]
    prefix = _find_common_prefix(training_entries)
    match_count = sum(entry.path.startswith(prefix) for entry in entries)
    if len(training_entries) > 1 and match_count == len(training_entries):
        example = _format_glob(directory, prefix)
    else:
        example = quote_argument(training_entries[0].path)
    if len(entries_by_split) > 1 and has_only_variants:
        example += (
            f", or all of them, as in {_format_glob(directory, _find_common_prefix(entries))}"
        )
    return example


def _find_common_prefix(entries: Sequence[InputPath]) -> str:
    """Return the common prefix of the paths, which may end within a file name."""
    return os.path.commonprefix([entry.path for entry in entries])  # noqa: RUF071


def _group_by_split(directory: InputPath, entries: Sequence[InputPath]) -> _EntriesBySplit:
    """Return `entries` grouped by the dataset split, such as `train`, that their paths name."""
    paths = [_remove_extension(directory, entry) for entry in entries]
    split_by_path = identify_splits(paths)
    entries_by_split: _EntriesBySplit = {}
    for path, entry in zip(paths, entries, strict=True):
        entries_by_split.setdefault(split_by_path[path], []).append(entry)
    return entries_by_split


def _remove_extension(directory: InputPath, entry: InputPath) -> str:
    """Return the relative path of `entry` without a known extension. `adult.test` is unchanged."""
    path = entry.uncompressed_path.relative_to(directory.posix_path)
    return (path.with_suffix("") if has_known_extension(entry) else path).as_posix()


def _compute_training_sort_key(split: DatasetSplit) -> tuple[bool, int, int]:
    """Return a key that sorts `train`, its variants, `trainval`, no split, and then the rest."""
    return "train" not in split.names, len(split.names), len(split.variant)


def _format_glob(directory: InputPath, prefix: str) -> str:
    """Return `prefix*`, quoted so that the shell expands it unless `directory` is in an archive."""
    return quote_argument(f"{prefix}*") if directory.archive else f"{quote_argument(prefix)}*"
