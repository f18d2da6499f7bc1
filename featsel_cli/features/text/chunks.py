"""Conversion of sparse term counts to small padded arrays (the ELLPACK layout).

A chunk holds terms that occur in about the same number of classes, so that it needs little padding.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import (
    AnyArray,
    FloatArray,
    IntArray,
    group_indices_by_key,
    iter_slices,
    unique_columns,
)
from featsel_cli.features.text.term_counts import DF_ROW, TermCounts
from featsel_cli.kernels import chunk_kernels

_PADDING_CLASS = -1
_ENTRIES_PER_CHUNK = 1 << 18
_TERMS_PER_BLOCK = 1 << 18
_MAX_SMALL_WORKLOAD_CELLS = 1 << 20
_HEIGHT_SIGNIFICANT_BITS = 4
_MAX_DEDUPLICATED_HEIGHT = 3


class PaddedChunk(NamedTuple):
    """One column per term: its entries, followed by padding with class -1 and counts of 0."""

    term_indices: IntArray
    """Shape (terms,)."""
    entry_classes: IntArray
    """Shape (height, terms)."""
    entries: IntArray
    """Shape (statistics, height, terms)."""
    term_totals: IntArray
    """Shape (statistics, terms)."""

    def take_class_and_df(self, rows: IntArray) -> IntArray:
        """Return the class and df at each term's index in `rows`, shape (2, terms).

        Row -1 gives class -1 and df 0.
        """
        columns = np.arange(len(rows))
        class_and_df = [self.entry_classes[rows, columns], self.entries[DF_ROW, rows, columns]]
        return np.where(rows < 0, [[_PADDING_CLASS], [0]], class_and_df)


def is_small_workload(counts: TermCounts, term_indices: IntArray) -> bool:
    """Return True if the terms are so few that NumPy's call overhead and the GIL dominate."""
    return len(term_indices) * len(counts.class_counts.class_names) < _MAX_SMALL_WORKLOAD_CELLS


def plan_chunks(
    counts: TermCounts, term_indices: IntArray, extra_rows: int = 1
) -> Iterator[tuple[IntArray, int]]:
    """Yield the positions in `term_indices` of each chunk's terms, and the chunk's height.

    `extra_rows` is the caller's working memory per term, which counts toward a chunk's size.
    """
    significant_bits = 1 if is_small_workload(counts, term_indices) else _HEIGHT_SIGNIFICANT_BITS
    heights, height_ids_by_length = np.unique(
        _compute_padded_heights(len(counts.class_counts.class_names), significant_bits),
        return_inverse=True,
    )
    for block in iter_slices(len(term_indices), _TERMS_PER_BLOCK):
        block_terms = term_indices[block]
        lengths = counts.indptr[1:].take(block_terms) - counts.indptr.take(block_terms)
        height_ids = height_ids_by_length.take(lengths)
        for group in group_indices_by_key(height_ids):
            height = int(heights[height_ids[group[0]]])
            terms_per_chunk = max(2, _ENTRIES_PER_CHUNK // (height + extra_rows))
            for span in iter_slices(len(group), terms_per_chunk):
                yield _repeat_if_single(group[span] + block.start), height


def _compute_padded_heights(class_count: int, significant_bits: int) -> IntArray:
    """Return the chunk height for each number of entries from 0 to `class_count`.

    Heights are rounded up to `significant_bits`, or thousands of classes would give thousands of
    tiny chunks. A term found only in unlabeled documents has no entries, and gets a row of padding.
    """
    lengths = np.arange(class_count + 1).clip(min=1)
    bit_lengths = np.frexp(lengths)[1]
    steps = 1 << np.maximum(bit_lengths - significant_bits, 0)
    return np.asarray(np.minimum((lengths + steps - 1) // steps * steps, lengths[-1]))


def build_padded_chunk(
    counts: TermCounts, term_indices: IntArray, height: int, n_statistics: int
) -> PaddedChunk:
    """Return the first `n_statistics` statistics of the terms, padded to `height` entries each."""
    indptr = counts.indptr.astype(np.int64, copy=False)
    term_indices = term_indices.astype(np.int64, copy=False)
    entry_classes = np.empty((height, len(term_indices)), np.int64)
    entry_dtype = np.promote_types(counts.entries.dtype, np.int64)
    entries = np.empty((n_statistics, *entry_classes.shape), entry_dtype)
    _gather_padded(counts.entry_classes, indptr, term_indices, _PADDING_CLASS, entry_classes)
    for statistic in range(n_statistics):
        _gather_padded(counts.entries[statistic], indptr, term_indices, 0, entries[statistic])
    return PaddedChunk(
        term_indices=term_indices,
        entry_classes=entry_classes,
        entries=entries,
        term_totals=counts.term_totals[:n_statistics].take(term_indices, axis=1),
    )


def _gather_padded(
    values: AnyArray, indptr: IntArray, term_indices: IntArray, padding: int, output: AnyArray
) -> None:
    """Fill each column of `output`, (height, terms), with one term's `values` and then `padding`.

    `values` are 32-bit or 64-bit integers, or 64-bit floats, which are copied bitwise.
    """
    output_bits = output.ravel().view(np.int64)
    if values.itemsize == 8:
        chunk_kernels.gather_padded_int64(
            values.view(np.int64), indptr, term_indices, padding, output_bits
        )
    else:
        chunk_kernels.gather_padded_int32(
            values.view(np.int32), indptr, term_indices, padding, output_bits
        )


def wrap_with_deduplication(
    function: Callable[[PaddedChunk], FloatArray],
) -> Callable[[PaddedChunk], FloatArray]:
    """Wrap `function`, whose result's last axis runs over terms, to evaluate equal terms once.

    Most terms are rare, and have the same counts as many others.
    """

    def evaluate_distinct_terms(chunk: PaddedChunk) -> FloatArray:
        """Return `function(chunk)`, evaluating equal terms once if the chunk's height is small."""
        if len(chunk.entry_classes) > _MAX_DEDUPLICATED_HEIGHT:
            return function(chunk)
        distinct_indices, inverse_indices = unique_columns(
            np.vstack([chunk.entry_classes, *chunk.entries, chunk.term_totals])
        )
        distinct_indices = _repeat_if_single(distinct_indices)
        distinct_chunk = PaddedChunk._make(array.take(distinct_indices, axis=-1) for array in chunk)
        return function(distinct_chunk).take(inverse_indices, axis=-1)

    return evaluate_distinct_terms


def _repeat_if_single(indices: IntArray) -> IntArray:
    """Return `indices`, with a single index repeated so that a chunk has at least two columns.

    NumPy sums a single column in a different order, which could change the last digit.
    """
    return indices if len(indices) > 1 else indices[[0, 0]]
