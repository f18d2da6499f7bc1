"""Texts as sequences of term ids, and their conversion to count matrices."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import (
    IntArray,
    concatenate_ranges,
    lengths_to_offsets,
)
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.kernels import term_counting_kernels

_HASH_SEED = int.from_bytes(os.urandom(8), signed=True) | 1
_MIN_HASH_TABLE_BITS = 14


class TermSequences(NamedTuple):
    """Text i has the term ids `ids[offsets[i] : offsets[i + 1]]`, in order."""

    ids: IntArray
    offsets: IntArray

    @classmethod
    def concatenate_columns(cls, columns: Sequence[Self]) -> Self:
        """Return one sequence for each row: its terms in each of `columns`, in turn."""
        if len(columns) == 1:
            return columns[0]
        lengths = np.array([np.diff(column.offsets) for column in columns])
        starts = lengths_to_offsets(lengths.ravel())[:-1].reshape(lengths.shape)
        ids = np.concatenate([column.ids for column in columns])
        row_major_order = concatenate_ranges(starts.T.ravel(), lengths.T.ravel())
        return cls(ids[row_major_order], lengths_to_offsets(lengths.sum(axis=0)))

    def to_count_matrix(self, *, binary: bool = False) -> CsrMatrix:
        """Return the counts as a matrix of texts by term ids, with unsorted indices.

        This overwrites `self.ids` and `self.offsets`. With `binary`, every count is 1.
        """
        ids, offsets = self
        if binary:
            epochs = np.zeros(ids.max(initial=0) + 1, np.uint16)
            term_counting_kernels.deduplicate_terms(ids, offsets, epochs)
            ones = np.broadcast_to(np.int32(1), offsets[-1])
            return CsrMatrix(ones, ids[: offsets[-1]], offsets)
        max_length = int(np.diff(offsets).max(initial=0))
        slot_count = 2 << max(max_length.bit_length(), _MIN_HASH_TABLE_BITS)
        slots = np.zeros(slot_count, np.int64)
        slot_counts = np.zeros(slot_count, np.int32)
        counts = np.empty(len(ids), np.int32)
        term_counting_kernels.count_terms_unsorted(
            ids, offsets, slots, _HASH_SEED, slot_counts, counts
        )
        return CsrMatrix(counts[: offsets[-1]], ids[: offsets[-1]], offsets)
