"""Accumulation of sums by (term, class) key, in memory proportional to the distinct keys.

Each entry has `n_statistics` sums. See `count_kernels` for the layout of `SparseEntries`.
"""

from collections.abc import Callable, Iterator
from threading import Lock
from typing import NamedTuple, TypeVar

import numpy as np

from featsel_cli.core.arrays import IntArray, downcast_counts, stable_argsort
from featsel_cli.core.parallel import parallel_map
from featsel_cli.kernels import count_kernels
from featsel_cli.kernels.count_kernels import COLUMN_BITS, SparseEntries

ResultT = TypeVar("ResultT")

_MAX_BUFFERED_ENTRIES = 1 << 19
_MIN_RUN_LENGTH_RATIO = 3
PARTITION_BOUNDARIES = np.concatenate(
    [np.geomspace(1 << 8, 3 << 17, 22).astype(int), np.arange(1 << 19, 1 << 27, 1 << 18)]
)
"""The term ids that start partitions. Low ids have the most entries, so their ranges are narrow."""


class TermEntries(NamedTuple):
    """Entries grouped by term, in the layout of `TermCounts`."""

    term_ids: IntArray
    entry_counts: IntArray
    """The number of classes in which each term occurs."""
    term_totals: IntArray
    """Shape (statistics, terms)."""
    entry_classes: IntArray
    entries: IntArray
    """Shape (statistics, entries)."""


class SparseAccumulator:
    """Sorted runs of entries, partitioned by term so that threads can merge them concurrently.

    A partition's runs are merged until each is _MIN_RUN_LENGTH_RATIO times as long as the next.
    That bounds both the cost of merging and the number of keys that are stored more than once.
    """

    def __init__(self, n_statistics: int) -> None:
        """Create an empty accumulator that stores `n_statistics` sums for each key."""
        self._n_statistics = n_statistics
        self._buffer: list[SparseEntries] = []
        self._buffered_count = 0
        self._buffer_lock = Lock()
        partition_count = len(PARTITION_BOUNDARIES) + 1
        self._runs_by_partition: list[list[SparseEntries]] = [[] for _ in range(partition_count)]
        self._partition_locks = [Lock() for _ in range(partition_count)]

    def add_entries(self, entries: SparseEntries) -> None:
        """Buffer `entries`, in any order; if the buffer is full, first sort and merge it."""
        with self._buffer_lock:
            is_full = self._buffered_count + len(entries.keys) >= _MAX_BUFFERED_ENTRIES
            batches = self._drain_buffer() if is_full else []
            self._buffer.append(entries)
            self._buffered_count += len(entries.keys)
        self._add_unsorted_batches(batches)

    def add_sorted_entries(self, entries: SparseEntries) -> None:
        """Add `entries`, whose keys are ascending and distinct, to their terms' partitions."""
        inner_offsets = np.searchsorted(entries.keys, PARTITION_BOUNDARIES << COLUMN_BITS)
        offsets = np.concatenate([[0], inner_offsets, [len(entries.keys)]])
        partitions = np.flatnonzero(np.diff(offsets)).tolist()
        if len(partitions) == 1:
            self._add_run(partitions[0], entries)
            return
        for partition in partitions:
            start, stop = offsets[partition : partition + 2]
            self._add_run(partition, copy_entry_range(entries, self._n_statistics, start, stop))

    def drain_partitions(
        self, function: Callable[[SparseEntries], ResultT], jobs: int | None
    ) -> Iterator[ResultT]:
        """Empty the accumulator, yielding `function` of each partition's entries in term order."""
        self._add_unsorted_batches(self._drain_buffer())

        def drain_partition(runs: list[SparseEntries]) -> ResultT:
            """Empty `runs` by merging them into one, and return `function` of the merged run."""
            merged = runs.pop()
            while runs:
                merged = _merge_runs(merged, runs.pop(), self._n_statistics)
            return function(merged)

        non_empty_partitions = [runs for runs in self._runs_by_partition if runs]
        return parallel_map(drain_partition, non_empty_partitions, jobs)

    def _add_run(self, partition: int, run: SparseEntries) -> None:
        """Append `run` to `partition`, after merging it with previous runs that are too short."""
        with self._partition_locks[partition]:
            runs = self._runs_by_partition[partition]
            while runs and len(runs[-1].keys) < _MIN_RUN_LENGTH_RATIO * len(run.keys):
                run = _merge_runs(runs.pop(), run, self._n_statistics)
            runs.append(run)

    def _drain_buffer(self) -> list[SparseEntries]:
        """Empty the buffer, and return the batches of entries that it held."""
        batches = self._buffer
        self._buffer = []
        self._buffered_count = 0
        return batches

    def _add_unsorted_batches(self, batches: list[SparseEntries]) -> None:
        """Sort and sum the entries of `batches`, and add them to their partitions."""
        if batches:
            entries = SparseEntries(
                keys=np.concatenate([batch.keys for batch in batches]),
                sums=np.concatenate([batch.sums for batch in batches]),
            )
            self.add_sorted_entries(sum_duplicates(entries, self._n_statistics))


def allocate_entries(size: int, n_statistics: int) -> SparseEntries:
    """Return `size` uninitialized entries."""
    return SparseEntries(np.empty(size, np.int64), np.empty(size * n_statistics, np.int64))


def copy_entry_range(
    entries: SparseEntries, n_statistics: int, start: int, stop: int
) -> SparseEntries:
    """Return a copy of the entries from index `start` up to `stop`."""
    return SparseEntries(
        keys=entries.keys[start:stop].copy(),
        sums=entries.sums[start * n_statistics : stop * n_statistics].copy(),
    )


def truncate_entries(entries: SparseEntries, n_statistics: int, size: int) -> SparseEntries:
    """Shrink `entries` to the first `size` in place, and return them. No view may exist."""
    entries.keys.resize(size, refcheck=False)
    entries.sums.resize(size * n_statistics, refcheck=False)
    return entries


def sum_duplicates(entries: SparseEntries, n_statistics: int) -> SparseEntries:
    """Return `entries` sorted by key, with the sums of equal keys added."""
    result = allocate_entries(len(entries.keys), n_statistics)
    order = stable_argsort(entries.keys)
    size = count_kernels.sum_duplicate_keys(entries, order, n_statistics, result)
    return truncate_entries(result, n_statistics, size)


def split_entries_by_term(entries: SparseEntries, n_statistics: int) -> TermEntries:
    """Return the sorted, distinct `entries` grouped by term. This overwrites `entries.sums`."""
    max_term_count = 0
    if len(entries.keys):
        first_id, last_id = entries.keys[[0, -1]] >> COLUMN_BITS
        max_term_count = last_id - first_id + 1
    term_ids = np.zeros(max_term_count, np.int32)
    entry_counts = np.zeros(max_term_count, np.int32)
    totals = np.zeros(max_term_count * n_statistics, np.int64)
    entry_classes = np.empty(len(entries.keys), np.int32)
    term_count = count_kernels.group_entries_by_term(
        entries, n_statistics, term_ids, entry_counts, totals, entry_classes
    )
    entry_count = entry_counts[:term_count].sum()
    return TermEntries(
        term_ids=term_ids[:term_count],
        entry_counts=entry_counts[:term_count],
        term_totals=_to_statistic_rows(totals, term_count, n_statistics),
        entry_classes=entry_classes[:entry_count],
        entries=_to_statistic_rows(entries.sums, entry_count, n_statistics),
    )


def _to_statistic_rows(sums: IntArray, size: int, n_statistics: int) -> IntArray:
    """Return the first `size` groups of interleaved `sums`, with shape (n_statistics, size)."""
    narrow_sums = downcast_counts(sums[: size * n_statistics])
    return np.ascontiguousarray(narrow_sums.reshape(size, n_statistics).T)


def _merge_runs(left: SparseEntries, right: SparseEntries, n_statistics: int) -> SparseEntries:
    """Return the sum of two sorted runs, as one sorted run."""
    result = allocate_entries(len(left.keys) + len(right.keys), n_statistics)
    size = count_kernels.merge_sorted_entries(left, right, n_statistics, result)
    return truncate_entries(result, n_statistics, size)
