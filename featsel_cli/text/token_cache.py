"""Caches the terms of each raw token, so that it is normalized only once."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from featsel_cli.core.arrays import IntArray, ensure_capacity, lengths_to_offsets, unique_sorted
from featsel_cli.kernels import term_counting_kernels
from featsel_cli.text.term_sequences import TermSequences


class TokenCache:
    """Maps raw token ids to term ids. Threads may share one.

    A raw token's entry is 0 until it is analyzed. It is then the id of its only term, or minus the
    offset of a list in `_term_lists`. A list is its length, followed by its term ids.
    """

    def __init__(self) -> None:
        self._entries = np.zeros(1, np.int32)
        self._term_lists = np.zeros(1, np.int32)
        self._term_lists_size = 1
        self._lock = Lock()

    def map_to_terms(
        self,
        tokens: TermSequences,
        token_indices: IntArray,
        analyze: Callable[[IntArray], TermSequences],
    ) -> TermSequences:
        """Return `tokens`, with those at the ascending `token_indices` replaced by their terms.

        `analyze` returns the terms of uncached ids. This overwrites `tokens` and `token_indices`.
        """
        ids = tokens.ids
        replaced_indices = token_indices.copy()
        id_count = int(ids[token_indices].max(initial=0)) + 1
        with self._lock:
            entries = self._entries = ensure_capacity(self._entries, id_count)
        miss_count = term_counting_kernels.lookup_cached_terms(entries, token_indices, ids)
        if miss_count:
            miss_indices = token_indices[:miss_count]
            uncached_ids = unique_sorted(ids[miss_indices])
            self._store_terms(uncached_ids, analyze(uncached_ids))
            term_counting_kernels.lookup_cached_terms(self._entries, miss_indices, ids)
        with self._lock:
            term_lists = self._term_lists
        list_indices = replaced_indices[ids[replaced_indices] < 0]
        if not len(list_indices):
            return tokens
        shifts = lengths_to_offsets(term_lists[-ids[list_indices]] - 1)
        term_ids = np.empty(len(ids) + shifts[-1], np.int32)
        term_counting_kernels.expand_term_lists(ids, list_indices, term_lists, term_ids)
        offsets = tokens.offsets + shifts[np.searchsorted(list_indices, tokens.offsets)]
        return TermSequences(term_ids, offsets)

    def _store_terms(self, raw_ids: IntArray, terms: TermSequences) -> None:
        """Cache sequence i of `terms` as the entry of `raw_ids[i]`."""
        term_counts = np.diff(terms.offsets)
        is_list = term_counts != 1
        list_lengths = term_counts[is_list]
        item_starts = list_lengths.cumsum() - list_lengths
        new_lists = np.insert(terms.ids[is_list.repeat(term_counts)], item_starts, list_lengths)
        list_starts = item_starts + np.arange(len(item_starts))
        with self._lock:
            start = self._term_lists_size
            self._term_lists_size += len(new_lists)
            self._term_lists = ensure_capacity(self._term_lists, self._term_lists_size)
            self._term_lists[start : self._term_lists_size] = new_lists
            self._entries[raw_ids[is_list]] = -(start + list_starts)
            self._entries[raw_ids[~is_list]] = terms.ids[terms.offsets[:-1][~is_list]]
