"""Assigns exact integer ids to strings of any length."""

import os
from threading import Lock

import numpy as np

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import ByteArray, IntArray, ensure_capacity, iter_slices
from featsel_cli.core.token_spans import pad_buffer
from featsel_cli.errors import DataError
from featsel_cli.kernels import string_table_kernels as kernels
from featsel_cli.kernels.string_table_kernels import StringHashTable
from featsel_cli.kernels.token_scan_kernels import PADDING_BYTES

_INSERT_CHUNK_SIZE = 1 << 16
_LOOKUPS_PER_KNOWN_STRING = 12
"""A chunk of lookups grows with the table: while it is small, inserting early saves misses."""
_MAX_LOAD_FACTOR = 0.65
_MAX_SPAN_OFFSET = np.iinfo(np.int32).max
_OVERHEAD_BYTES_PER_STRING = 48
_SMALL_TABLE_SIZE = 1 << 20


class StringInterner:
    """Numbers strings from 1 in order of arrival. Threads may share one; only insertion locks."""

    def __init__(self) -> None:
        head_seed, tail_seed = np.frombuffer(os.urandom(16), np.int64).tolist()
        self._table = StringHashTable(
            slots=np.zeros(2, np.int64),
            data=np.zeros(PADDING_BYTES, np.uint8),
            offsets=np.zeros(2, np.int64),
            next_id=1,
            head_seed=head_seed,
            tail_seed=tail_seed,
        )
        self._lock = Lock()

    @property
    def next_id(self) -> int:
        """One more than the highest id."""
        return self._table.next_id

    @property
    def used_bytes(self) -> int:
        """The approximate memory of the strings, with their offsets and hash table slots."""
        table = self._table
        return int(table.offsets[table.next_id]) + _OVERHEAD_BYTES_PER_STRING * table.next_id

    def intern_spans(
        self, data: ByteArray, spans: IntArray, *, insert_missing: bool = True
    ) -> IntArray:
        """Return the id of each string `data[spans[2 * i] : spans[2 * i + 1]]`.

        `data` must be padded. An unknown string is inserted if `insert_missing`, and otherwise gets
        the id 0. Raise `DataError` beyond 2 GiB of `data` or `limits.MAX_INTERNED_STRINGS` strings.
        """
        if len(data) > _MAX_SPAN_OFFSET:
            raise DataError(
                "one document or vocabulary exceeds the limit of 2 GiB of text; split it"
            )
        ids = np.empty(len(spans) // 2, np.int32)
        start = 0
        while start < len(ids):
            end = start + _INSERT_CHUNK_SIZE + _LOOKUPS_PER_KNOWN_STRING * self.next_id
            self._intern_chunk(data, spans[2 * start : 2 * end], insert_missing, ids[start:end])
            start = end
        return ids

    def reserve(self, string_count: int) -> None:
        """Make room for `string_count` more strings at once, in less memory than gradual growth."""
        with self._lock:
            self._table = _reserve_capacity(self._table, string_count, byte_count=0)

    def intern_strings(self, strings: arrow.StringArray) -> IntArray:
        """Return the id of each of `strings`, inserting the unknown ones."""
        data, offsets = arrow.get_string_buffers(strings)
        spans = offsets.astype(np.int32).repeat(2)[1:-1]
        return self.intern_spans(pad_buffer(data), spans)

    def concatenate_strings(self, ids: IntArray, suffix: str = "") -> tuple[ByteArray, IntArray]:
        """Return the padded bytes of the strings of `ids`, each with `suffix`, and the offsets."""
        table = self._table
        ids = np.ascontiguousarray(ids, np.int32)
        offsets = np.empty(len(ids) + 1, np.int64)
        kernels.compute_joined_offsets(table, ids, len(suffix), offsets)
        data = np.empty(offsets[-1] + PADDING_BYTES, np.uint8)
        kernels.join_strings(table, ids, np.frombuffer(suffix.encode(), np.uint8), data)
        return data, offsets

    def get_strings(self, ids: IntArray) -> arrow.StringArray:
        """Return the string of each of `ids`."""
        return arrow.from_string_buffers(*self.concatenate_strings(ids))

    def release_hash_table(self) -> None:
        """Free the hash table's slots. Ids still convert to strings, but not the reverse."""
        del self._lock
        self._table = self._table._replace(slots=np.zeros(2, np.int64))

    def _intern_chunk(
        self, data: ByteArray, spans: IntArray, insert_missing: bool, ids: IntArray
    ) -> None:
        """Write the id of each of the `spans` in `data` to `ids`, locking only on a lookup miss.

        An unknown string is inserted if `insert_missing`, and otherwise gets the id 0.
        """
        table = self._table
        keys = np.empty(3 * kernels.PREFETCH_GROUP_SIZE, np.int64)
        pending = np.empty_like(ids)
        pending = pending[: kernels.lookup_strings(table, data, spans, keys, ids, pending)]
        if not len(pending):
            return
        pending = pending[: kernels.verify_matches(table, data, spans, ids, pending)]
        if not insert_missing:
            # Only a hash collision can hide a string that is in the table.
            pending = pending[ids[pending] > 0]
        for chunk in iter_slices(len(pending), _INSERT_CHUNK_SIZE):
            indices = pending[chunk]
            pending_spans = spans.reshape(-1, 2).take(indices, axis=0).ravel()
            ids[indices] = self._get_or_insert(data, pending_spans, insert_missing, keys)

    def _get_or_insert(
        self, data: ByteArray, spans: IntArray, insert_missing: bool, keys: IntArray
    ) -> IntArray:
        """Return the id of each of the `spans` in `data`, inserting it if `insert_missing`.

        This takes the lock. `keys` is scratch space. Raise `DataError` if the table then exceeds
        `limits.MAX_INTERNED_STRINGS`.
        """
        ids = np.empty(len(spans) // 2, np.int32)
        byte_count = int((spans[1::2] - spans[::2]).sum())
        with self._lock:
            table = _reserve_capacity(self._table, len(ids), byte_count)
            next_id = kernels.get_or_insert(table, data, spans, insert_missing, keys, ids)
            self._table = table._replace(next_id=next_id)
        if self.next_id > limits.MAX_INTERNED_STRINGS:
            raise DataError(
                f"the input exceeds the limit of {limits.MAX_INTERNED_STRINGS:,} distinct terms; "
                "use shorter --ngrams"
            )
        return ids


def _reserve_capacity(
    table: StringHashTable, string_count: int, byte_count: int
) -> StringHashTable:
    """Return `table` with capacity for `string_count` more strings of `byte_count` bytes in all.

    The arrays that it replaces stay valid for concurrent readers.
    """
    id_count = table.next_id + string_count
    data = ensure_capacity(table.data, table.offsets[table.next_id] + byte_count + PADDING_BYTES)
    table = table._replace(data=data, offsets=ensure_capacity(table.offsets, id_count + 1))
    if id_count <= _MAX_LOAD_FACTOR * len(table.slots) / 2:
        return table
    slot_bits = int(id_count / _MAX_LOAD_FACTOR).bit_length()
    if id_count < _SMALL_TABLE_SIZE:
        # Rehashing is costly, so a small table skips every other power of two.
        slot_bits |= 1
    larger_table = table._replace(slots=np.zeros(2 << slot_bits, np.int64))
    kernels.rehash(table.slots, larger_table)
    return larger_table
