"""Sums document-term matrices into counts by term and class."""

import math
from collections.abc import Callable
from itertools import pairwise
from queue import LifoQueue

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import ByteArray, IntArray, lengths_to_offsets
from featsel_cli.core.parallel import parallel_map, resolve_thread_count
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.text.sparse_accumulator import (
    PARTITION_BOUNDARIES,
    SparseAccumulator,
    allocate_entries,
    copy_entry_range,
    split_entries_by_term,
    sum_duplicates,
    truncate_entries,
)
from featsel_cli.features.text.term_counts import STATISTIC_COUNT, TermCounts
from featsel_cli.kernels import count_kernels
from featsel_cli.kernels.count_kernels import COLUMN_MASK, DenseCounters, SparseEntries
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.labels import LabelIndices

_DENSE_COUNTER_BYTES = 1 << 24
_PREFETCH_THRESHOLD_BYTES = 1 << 22
"""With fewer counters in use, the frequent ones stay in the cache and prefetching does not pay."""
_THREADS_PER_DENSE_COUNTERS = 4


class TermCounter:
    """Counts low term ids in dense arrays, and the rest in a sparse accumulator. Thread-safe.

    Ids are assigned in order of first occurrence, so low ids get most increments. A dense counter
    is one byte, to stay in the CPU cache, and its overflow carries into the sparse accumulator.
    A thread holds a dense array only briefly, so several threads share each.

    Column c + 1 counts class c. Column 0 holds what a term's total has beyond the sum of its
    classes, which is non-zero only if some document has several classes or none.
    """

    def __init__(self, with_moments: bool, jobs: int | None = 1) -> None:
        """Create a counter for `jobs` threads. `with_moments` adds occurrences and squares."""
        self._n_statistics = STATISTIC_COUNT if with_moments else 1
        self._jobs = jobs
        self._sparse = SparseAccumulator(self._n_statistics)
        self._max_weighted_counts = {0}
        """The highest count of a term in a document, for each weighted batch."""
        self._dense_pool: LifoQueue[tuple[DenseCounters, int]] = LifoQueue()
        """The dense counters that no thread holds, each with the highest term id that it saw."""
        for _ in range(0, resolve_thread_count(jobs), _THREADS_PER_DENSE_COUNTERS):
            unallocated = DenseCounters(
                low_bytes=np.zeros(0, np.uint8),
                n_terms=0,
                n_columns=0,
                n_statistics=self._n_statistics,
            )
            self._dense_pool.put((unallocated, 0))

    def add_documents(self, matrix: CsrMatrix, labels: LabelIndices) -> None:
        """Add the document-term `matrix` to the term counts of each document's `labels`."""
        term_ids = matrix.indices.astype(np.int32, copy=False)
        # Without moments the kernel does not read the counts, so any int32 array will do.
        counts = matrix.data.astype(np.int32, copy=False) if self._n_statistics > 1 else term_ids
        indptr = matrix.indptr.astype(np.int64)
        class_ids = labels.class_indices.astype(np.int64)
        label_offsets = labels.offsets.astype(np.int64)
        labels_per_row = np.diff(label_offsets)
        weights = np.ones_like(labels_per_row) if labels.weights is None else labels.weights
        if labels.weights is not None and self._n_statistics > 1:
            self._max_weighted_counts.add(int(counts.max(initial=0)))
        columns_per_row = labels_per_row + (labels_per_row != 1)
        overflow = allocate_entries(np.diff(indptr) @ columns_per_row, self._n_statistics)
        batch_max_term_id = int(term_ids.max(initial=0))
        column_count = int(class_ids.max(initial=0)) + 2

        dense, max_term_id = self._dense_pool.get()
        try:
            dense = self._ensure_columns(dense, max_term_id, column_count)
            used_bytes = max_term_id * dense.n_columns * self._n_statistics
            use_prefetch = used_bytes > _PREFETCH_THRESHOLD_BYTES
            overflow_count = count_kernels.accumulate_documents(
                counts,
                term_ids,
                indptr,
                class_ids,
                label_offsets,
                weights,
                dense,
                use_prefetch,
                overflow,
            )
        finally:
            self._dense_pool.put((dense, max(max_term_id, batch_max_term_id)))
        self._sparse.add_entries(copy_entry_range(overflow, self._n_statistics, 0, overflow_count))

    def finalize(
        self,
        analyzer_options: AnalyzerOptions,
        get_strings: Callable[[IntArray], arrow.StringArray],
        class_counts: ClassCounts,
        class_permutation: IntArray,
    ) -> tuple[TermCounts, IntArray]:
        """Empty the counter, and return the counts and the term id of each of their terms.

        `get_strings` maps term ids to terms, and `class_permutation` class ids to class indices.
        Raise DataError if weights may have made a sum of squared counts overflow.
        """
        max_count = max(self._max_weighted_counts)
        if class_counts.n_samples * max_count**2 > np.iinfo(np.int64).max:
            raise DataError(
                f"a term occurs {max_count:,} times in one document, and that count squared, times "
                "the sum of --sample-weight, exceeds 64 bits; divide the weights by a common factor"
            )
        while not self._dense_pool.empty():
            dense, max_term_id = self._dense_pool.get()
            self._flush_terms(dense, 0, max_term_id, self._jobs)
        column_shifts = np.append(0, class_permutation - np.arange(len(class_permutation)))

        def split_partition(entries: SparseEntries) -> tuple[IntArray, ...]:
            """Return `entries` grouped by term, with class ids mapped to final class indices."""
            # Float sums depend on their order, so entries must be in the final class order.
            if column_shifts.any():
                keys = entries.keys + column_shifts.take(entries.keys & COLUMN_MASK)
                entries = sum_duplicates(SparseEntries(keys, entries.sums), self._n_statistics)
            return split_entries_by_term(entries, self._n_statistics)

        # The empty first partition gives the arrays their shapes if nothing was counted.
        partitions = [
            split_partition(allocate_entries(0, self._n_statistics)),
            *self._sparse.drain_partitions(split_partition, self._jobs),
        ]
        term_ids, classes_per_term, term_totals, entry_classes, entry_sums = (
            np.hstack(arrays) for arrays in zip(*partitions, strict=True)
        )
        term_counts = TermCounts(
            analyzer_options=analyzer_options,
            class_counts=class_counts,
            get_strings=lambda term_indices: get_strings(term_ids[term_indices]),
            term_totals=term_totals,
            indptr=lengths_to_offsets(classes_per_term),
            entry_classes=entry_classes,
            entries=entry_sums,
        )
        return term_counts, term_ids

    def _ensure_columns(
        self, dense: DenseCounters, max_term_id: int, column_count: int
    ) -> DenseCounters:
        """Return `dense`, rearranged in its own buffer to have at least `column_count` columns.

        The terms that no longer fit move to the sparse accumulator.
        """
        if column_count <= dense.n_columns:
            return dense
        buffer = dense.low_bytes if dense.n_columns else np.zeros(_DENSE_COUNTER_BYTES, np.uint8)
        column_count = max(column_count, 2 * dense.n_columns)
        widened = DenseCounters(
            low_bytes=buffer,
            n_terms=len(buffer) // (column_count * self._n_statistics),
            n_columns=column_count,
            n_statistics=self._n_statistics,
        )
        self._flush_terms(dense, widened.n_terms, max_term_id, jobs=1)
        retained = _view_as_3d(dense)[:, : min(widened.n_terms, max_term_id + 1)].copy()
        _view_as_3d(dense)[:, : max_term_id + 1] = 0
        _view_as_3d(widened)[: dense.n_columns, : retained.shape[1]] = retained
        return widened

    def _flush_terms(
        self, dense: DenseCounters, min_term_id: int, max_term_id: int, jobs: int | None
    ) -> None:
        """Add the dense counts of ids `min_term_id` to `max_term_id` to the sparse accumulator."""

        def flush_range(term_range: tuple[int, int]) -> None:
            """Copy the non-zero dense counts of ids [start, stop) to the sparse accumulator."""
            start, stop = term_range
            entries = allocate_entries((stop - start) * dense.n_columns, self._n_statistics)
            entry_count = count_kernels.extract_nonzero_entries(dense, start, stop, entries)
            self._sparse.add_sorted_entries(
                truncate_entries(entries, self._n_statistics, entry_count)
            )

        stop_id = min(dense.n_terms, max_term_id + 1)
        boundaries = [min_term_id, *PARTITION_BOUNDARIES.tolist()]
        starts = [start for start in boundaries if min_term_id <= start < stop_id]
        for _ in parallel_map(flush_range, list(pairwise([*starts, stop_id])), jobs):
            pass


def _view_as_3d(dense: DenseCounters) -> ByteArray:
    """Return a writable view of `dense.low_bytes`, shape (n_columns, n_terms, n_statistics)."""
    shape = dense.n_columns, dense.n_terms, dense.n_statistics
    return dense.low_bytes[: math.prod(shape)].reshape(shape)
