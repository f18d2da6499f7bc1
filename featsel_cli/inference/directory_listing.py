"""List the data files of a directory or archive, without its documentation and metadata."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.errors import DataError, format_list
from featsel_cli.inference.split_checks import create_split_error
from featsel_cli.readers.inputs import InputPath, translate_read_errors

_DOCUMENTATION_NAME_PATTERN = compile_lazily(
    r"(readme|licen[cs]e|copying|changelog|dataset_infos)([._ -].*)?|.*\.(md|pdf|names)",
    re.IGNORECASE,
)


class DirectoryListing(NamedTuple):
    """The direct children of a directory, by purpose."""

    data_entries: list[InputPath]
    documentation_files: Sequence[InputPath] = ()


def get_base_name(entry: InputPath) -> str:
    return entry.posix_path.name


def is_metadata(entry: InputPath) -> bool:
    """Return True for a name with a leading underscore, such as Spark's `_SUCCESS`."""
    return get_base_name(entry).startswith("_")


def list_directory(directory: InputPath) -> DirectoryListing:
    """Return the children of `directory`, separated into data and documentation such as READMEs.

    If there is only documentation, it counts as data. Hugging Face's `save_to_disk` layout gives
    only its shards or its single split, and raises if it has several splits.
    """
    entry_by_name = {get_base_name(entry): entry for entry in directory.list_entries()}
    if "state.json" in entry_by_name and "dataset_info.json" in entry_by_name:
        return DirectoryListing(_list_saved_shards(entry_by_name))
    if "dataset_dict.json" in entry_by_name:
        splits = [entry for entry in entry_by_name.values() if entry.is_directory]
        if len(splits) > 1:
            raise create_split_error(directory, splits)
        return DirectoryListing(splits)
    data_entries = []
    documentation_files = []
    for name, entry in entry_by_name.items():
        if _DOCUMENTATION_NAME_PATTERN.fullmatch(name) and not entry.is_directory:
            documentation_files.append(entry)
        else:
            data_entries.append(entry)
    if not data_entries:
        return DirectoryListing(data_entries=documentation_files)
    return DirectoryListing(data_entries, documentation_files)


def walk_data_files(entries: Sequence[InputPath]) -> Iterator[InputPath]:
    """Yield the files among and below `entries`, except for metadata and documentation."""
    for entry in entries:
        if is_metadata(entry):
            continue
        if entry.is_directory:
            yield from walk_data_files(list_directory(entry).data_entries)
        else:
            yield entry


def _list_saved_shards(entry_by_name: Mapping[str, InputPath]) -> list[InputPath]:
    """Return the entries that Hugging Face's `state.json` lists as shards. Raise for a missing one.

    Any other files are stale or are caches.
    """
    state_file = entry_by_name["state.json"]
    with state_file.open() as file, translate_read_errors(state_file.name):
        names = [str(shard["filename"]) for shard in json.load(file)["_data_files"]]
    if missing_names := [name for name in names if name not in entry_by_name]:
        raise DataError(
            f"{state_file.name} lists {format_list(missing_names)}, which the directory lacks; "
            "save or copy the dataset again"
        )
    return [entry_by_name[name] for name in names]
