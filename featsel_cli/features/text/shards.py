"""Division of inputs into shards that another machine can count, given the same paths."""

import codecs
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

from featsel_cli.core import limits, registry
from featsel_cli.core.schema import Dialect, Layout
from featsel_cli.errors import UsageError
from featsel_cli.features.text.accumulator import count_corpus_terms
from featsel_cli.features.text.merge import merge_term_counts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.base import FormatReader
from featsel_cli.readers.dataset import Dataset, Fragment
from featsel_cli.readers.formats import INPUT_FORMATS
from featsel_cli.readers.formats.class_directories import ClassDirectoryReader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream
from featsel_cli.readers.validation import ScanStatistics

_MIN_SHARD_BYTES = 8 << 20
_MAX_SHARD_BYTES = 256 << 20
_COMPRESSION_PROBE_BYTES = 64
_PROCESS_LOCAL_PREFIXES = ("/dev/stdin", "/dev/fd/", "/proc/self/")


@dataclass(frozen=True)
class Shard:
    """A whole input or a byte range of its lines, with the layout to read it by."""

    input: InputPath
    layout: Layout

    @classmethod
    def from_fragment(cls, fragment: Fragment) -> Self:
        """Return a shard of the whole `fragment`. Raise `UsageError` if workers cannot open it."""
        source = fragment.reader.input
        if source and not source.archive:
            absolute = InputPath(os.path.abspath(source.path))
            is_process_local = absolute.path.startswith(_PROCESS_LOCAL_PREFIXES)
            if (absolute.is_regular_file or absolute.is_directory) and not is_process_local:
                return cls(absolute, fragment.layout)
        raise UsageError(
            f"the workers of --cluster cannot read {fragment.reader.name}; pass regular files or "
            "directories, not pipes or archives"
        )

    def split_byte_ranges(self, target_count: int) -> list[Self]:
        """Return about `target_count` shards split at line ends, or `[self]` if not splittable.

        A small or compressed input is not split. If a boundary falls inside a quoted field,
        counting the shard before it fails.
        """
        if not _is_splittable(self.layout.dialect) or _is_compressed(self.input):
            return [self]
        offsets = _find_shard_offsets(self.input.path, target_count)
        if len(offsets) <= 2:
            return [self]
        later_layout = replace(self.layout, dialect=replace(self.layout.dialect, skip_rows=0))
        return [
            replace(
                self,
                input=replace(self.input, byte_range=(start, stop)),
                layout=later_layout if start else self.layout,
            )
            for start, stop in pairwise(offsets)
        ]

    def open_reader(self, exit_stack: ExitStack) -> FormatReader[Any]:
        """Return a reader of the shard, whose stream `exit_stack` will close."""
        dialect = self.layout.dialect
        reader_class_path = INPUT_FORMATS[dialect.format].reader_class_path
        if not reader_class_path:
            return ClassDirectoryReader(self.input)
        stream = InputStream(self.input, dialect.encoding, dialect.encoding_errors)
        exit_stack.enter_context(closing(stream))
        reader: FormatReader[Any] = registry.import_object(reader_class_path)(stream)
        return reader


class ShardCounts(NamedTuple):
    """The result of counting one or more shards."""

    term_counts: TermCounts
    scan_statistics: ScanStatistics


def count_shard(shard: Shard, analyzer_options: AnalyzerOptions, with_moments: bool) -> ShardCounts:
    """Read `shard` on one thread, and return its picklable term counts and scan statistics."""
    with ExitStack() as exit_stack:
        fragment = Fragment(shard.open_reader(exit_stack), shard.layout)
        dataset = Dataset([fragment], jobs=1, is_complete=False)
        counts = count_corpus_terms(dataset, analyzer_options, with_moments)
        return ShardCounts(counts.make_portable(), dataset.scan_statistics)


def merge_shard_counts(*parts: ShardCounts) -> ShardCounts:
    """Return the sum of the term counts and scan statistics of `parts`."""
    scan_statistics = ScanStatistics()
    for part in parts:
        scan_statistics.merge(part.scan_statistics)
    return ShardCounts(merge_term_counts([part.term_counts for part in parts]), scan_statistics)


def _find_shard_offsets(path: str, target_count: int) -> list[int]:
    """Return the byte offsets of about `target_count` evenly spaced line starts, and of the end."""
    file_size = os.path.getsize(path)
    shard_bytes = min(max(file_size // target_count, _MIN_SHARD_BYTES), _MAX_SHARD_BYTES)
    offsets = {0, file_size}
    with open(path, "rb") as file:
        for offset in range(shard_bytes, file_size - shard_bytes // 2, shard_bytes):
            file.seek(offset)
            if file.readline(limits.MAX_RECORD_BYTES).endswith(b"\n"):
                offsets.add(file.tell())
    return sorted(offsets)


def _is_splittable(dialect: Dialect) -> bool:
    """Return True if a file in `dialect` can be read from the start of any line."""
    is_utf8 = codecs.lookup(dialect.encoding).name.startswith("utf-8")
    return (
        is_utf8
        and INPUT_FORMATS[dialect.format].is_line_splittable
        and dialect.location_unit == "line"
    )


def _is_compressed(source: InputPath) -> bool:
    """Return True if reading `source` gives other leading bytes than its file holds."""
    with open(source.path, "rb") as raw, source.open() as decompressed:
        return raw.read(_COMPRESSION_PROBE_BYTES) != decompressed.read(_COMPRESSION_PROBE_BYTES)
