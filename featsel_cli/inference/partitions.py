"""Find Hive-style partitions: directories named `key=value`, whose keys become columns."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from featsel_cli.inference.directory_listing import get_base_name, is_metadata
from featsel_cli.inference.file_opening import has_data_extension
from featsel_cli.readers.inputs import InputPath

_NULL_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


class PartitionFile(NamedTuple):
    """A file, and the value that its path gives to each partition key."""

    file: InputPath
    value_by_key: dict[str, str]


def find_partition_files(entries: list[InputPath]) -> list[PartitionFile]:
    """Return the files below the `key=value` directories `entries`, with their partition values.

    Return [] if any entry is not such a directory, or no file has a data extension.
    """
    if not all(entry.is_directory and "=" in get_base_name(entry) for entry in entries):
        return []
    partitions = [partition for entry in entries for partition in _walk_partition(entry, {})]
    has_data = any(has_data_extension(partition.file) for partition in partitions)
    return partitions if has_data else []


def _walk_partition(entry: InputPath, value_by_key: dict[str, str]) -> Iterator[PartitionFile]:
    """Yield each non-metadata file at or below `entry`, with the `key=value` pairs in its path.

    `value_by_key` holds the pairs of the directories above `entry`.
    """
    if not entry.is_directory:
        yield PartitionFile(entry, value_by_key)
        return
    key, _, value = get_base_name(entry).partition("=")
    value_by_key = value_by_key | {unquote(key): unquote(value.replace(_NULL_PARTITION_VALUE, ""))}
    for child in entry.list_entries():
        if not is_metadata(child):
            yield from _walk_partition(child, value_by_key)
