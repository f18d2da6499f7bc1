"""Kernels for a hash table from strings to ids, with linear probing.

A slot is two integers, a head and a tail. The head is a string's first eight bytes, and the tail
has its next four bytes and then its id. The strings are UTF-8, which never contains the bytes FE
and FF. So FF pads a short string, and FE marks the tail of a long one. A long string has its hash
as its head, and is compared in full, so no two strings ever share an id.
"""

from typing import NamedTuple

import numpy as np

from featsel_cli.kernels.intrinsics import (
    load_int64,
    multiply_folded,
    prefetch,
    shift_right_logical,
)
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt8Vector, kernel
from featsel_cli.kernels.string_copy_kernels import append_bytes

PREFETCH_GROUP_SIZE = 256
"""The number of slots that are prefetched together. `keys` has three integers for each."""
_MAX_INLINE_BYTES = 12
_LONG_TAIL = 0xFEFEFEFE
_ID_SHIFT = 32
_KEY_BITS = (1 << _ID_SHIFT) - 1
_HEAD_PADDING = np.array(
    [-1 << 8 * size if size < 8 else 0 for size in range(_MAX_INLINE_BYTES + 1)]
)
_TAIL_PADDING = np.array([-1 << 8 * max(size - 8, 0) for size in range(_MAX_INLINE_BYTES + 1)])


class StringHashTable(NamedTuple):
    """The string with id i is `data[offsets[i] : offsets[i + 1]]`, for 0 < i < next_id.

    Lookups ignore later ids, so one thread may insert while others look up. The seeds are random,
    so that no input can be built to collide.
    """

    slots: Int64Vector
    data: UInt8Vector
    offsets: Int64Vector
    next_id: int
    head_seed: int
    tail_seed: int


def hash_key(table: StringHashTable, head: int, tail: int) -> int:
    """Return the seeded 64-bit hash of the key (`head`, `tail`)."""
    return multiply_folded(head ^ table.head_seed, tail ^ table.tail_seed)


def compute_home_slot(table: StringHashTable, head: int, tail: int) -> int:
    """Return the index in `table.slots` at which probing for a key starts."""
    return hash_key(table, head, tail) & len(table.slots) - 2


def compute_next_slot(table: StringHashTable, slot: int) -> int:
    """Return the index of the slot after `slot`, wrapping around."""
    return slot + 2 & len(table.slots) - 2


def compute_key(table: StringHashTable, data: UInt8Vector, start: int, end: int) -> tuple[int, int]:
    """Return the key (head, tail) of the string `data[start:end]`."""
    size = end - start
    if size <= _MAX_INLINE_BYTES:
        tail = (load_int64(data, start + 8) | _TAIL_PADDING[size]) & _KEY_BITS
        return load_int64(data, start) | _HEAD_PADDING[size], tail
    head = hash_key(table, load_int64(data, start), size)
    # Up to 24 bytes take exactly one iteration, which makes the loop branch predictable.
    for offset in range(min(start + 8, end - 9), end - 8, 8):
        head = hash_key(table, load_int64(data, offset), head)
    return hash_key(table, load_int64(data, end - 8), head), _LONG_TAIL


def is_equal_string(
    table: StringHashTable, string_id: int, data: UInt8Vector, start: int, end: int
) -> bool:
    """Return True if the long string `data[start:end]` equals the one with `string_id`."""
    shift = table.offsets[string_id] - start
    if table.offsets[string_id + 1] != end + shift:
        return False
    for offset in range(min(start + 8, end - 9), end - 8, 8):
        if load_int64(data, offset) != load_int64(table.data, offset + shift):
            return False
    is_head_equal = load_int64(data, start) == load_int64(table.data, start + shift)
    return is_head_equal and load_int64(data, end - 8) == load_int64(table.data, end - 8 + shift)


def prefetch_group(
    table: StringHashTable, data: UInt8Vector, spans: Int32Vector, keys: Int64Vector
) -> None:
    """Write each string's head, tail and home slot to `keys`, and prefetch that slot."""
    for index in range(len(spans) >> 1):
        head, tail = compute_key(table, data, spans[2 * index], spans[2 * index + 1])
        slot = compute_home_slot(table, head, tail)
        keys[index] = head
        keys[PREFETCH_GROUP_SIZE + index] = tail
        keys[2 * PREFETCH_GROUP_SIZE + index] = slot
        prefetch(table.slots, slot)


def get_prefetched_key(keys: Int64Vector, index: int) -> tuple[int, int, int]:
    """Return the (head, tail, home slot) that `prefetch_group` wrote for string `index`."""
    return keys[index], keys[PREFETCH_GROUP_SIZE + index], keys[2 * PREFETCH_GROUP_SIZE + index]


def is_valid_id(string_id: int, next_id: int) -> bool:
    """Return True if `0 < string_id < next_id`, in one unsigned comparison."""
    return bool(np.uint64(string_id - 1) < np.uint64(next_id - 1))


def probe_slots(
    table: StringHashTable, next_id: int, head: int, tail: int, slot: int
) -> tuple[int, int]:
    """Probe from `slot` for a key. Return its (slot, id), or else (first free slot, 0)."""
    while True:
        stored_tail = table.slots[slot + 1]
        # Any bit in which the tails differ makes this too large for an id.
        string_id = (
            shift_right_logical(stored_tail ^ tail, _ID_SHIFT) | (stored_tail ^ tail) << _ID_SHIFT
        )
        if is_valid_id(string_id, next_id) and table.slots[slot] == head:
            return slot, string_id
        if not is_valid_id(stored_tail >> _ID_SHIFT, next_id):
            return slot, 0
        slot = compute_next_slot(table, slot)


@kernel
def lookup_strings(
    table: StringHashTable,
    data: UInt8Vector,
    spans: Int32Vector,
    keys: Int64Vector,
    ids: Int32Vector,
    unverified: Int32Vector,
) -> int:
    """Write the id that matches each string's key to `ids`, or 0 if there is none.

    The indices of long and unknown strings are written to `unverified`. Return their count.
    """
    count = 0
    for group_start in range(0, len(ids), PREFETCH_GROUP_SIZE):
        group = ids[group_start : group_start + PREFETCH_GROUP_SIZE]
        prefetch_group(
            table, data, spans[2 * group_start : 2 * (group_start + PREFETCH_GROUP_SIZE)], keys
        )
        for index in range(len(group)):
            head, tail, slot = get_prefetched_key(keys, index)
            string_id = group[index] = probe_slots(table, table.next_id, head, tail, slot)[1]
            if string_id == 0 or tail == _LONG_TAIL:
                unverified[count] = group_start + index
                count += 1
    return count


@kernel
def verify_matches(
    table: StringHashTable,
    data: UInt8Vector,
    spans: Int32Vector,
    ids: Int32Vector,
    unverified: Int32Vector,
) -> int:
    """Compare each string in `unverified` in full with the stored string of its id.

    The indices of mismatches move to the front of `unverified`. Return their count.
    """
    count = 0
    last = len(unverified) - 1
    for position in range(len(unverified)):
        # Each prefetch depends on the data of the previous one, so they are staggered.
        far_index, near_index = (
            unverified[min(position + 24, last)],
            unverified[min(position + 16, last)],
        )
        prefetch(ids, far_index)
        prefetch(spans, 2 * far_index)
        prefetch(table.offsets, ids[near_index])
        prefetch(data, spans[2 * near_index])
        prefetch(table.data, table.offsets[ids[unverified[min(position + 8, last)]]])
        index = unverified[position]
        if not (
            ids[index]
            and is_equal_string(table, ids[index], data, spans[2 * index], spans[2 * index + 1])
        ):
            unverified[count] = index
            count += 1
    return count


@kernel
def get_or_insert(
    table: StringHashTable,
    data: UInt8Vector,
    spans: Int32Vector,
    insert_missing: int,
    keys: Int64Vector,
    ids: Int32Vector,
) -> int:
    """Write each string's exact id to `ids`, and return the table's new `next_id`.

    An unknown string is inserted if `insert_missing` is set, and gets the id 0 otherwise.
    """
    next_id = table.next_id
    for group_start in range(0, len(ids), PREFETCH_GROUP_SIZE):
        prefetch_group(
            table, data, spans[2 * group_start : 2 * (group_start + PREFETCH_GROUP_SIZE)], keys
        )
        for index in range(group_start, min(group_start + PREFETCH_GROUP_SIZE, len(ids))):
            head, tail, slot = get_prefetched_key(keys, index - group_start)
            start, end = spans[2 * index], spans[2 * index + 1]
            slot, string_id = probe_slots(table, next_id, head, tail, slot)
            while (
                string_id
                and tail == _LONG_TAIL
                and not is_equal_string(table, string_id, data, start, end)
            ):
                slot, string_id = probe_slots(
                    table, next_id, head, tail, compute_next_slot(table, slot)
                )
            if insert_missing and not string_id:
                string_id = next_id
                next_id += 1
                table.offsets[next_id] = append_bytes(
                    table.data, table.offsets[string_id], data, start, end
                )
                table.slots[slot], table.slots[slot + 1] = head, tail | string_id << _ID_SHIFT
            ids[index] = string_id
    return next_id


@kernel
def rehash(old_slots: Int64Vector, table: StringHashTable) -> None:
    """Insert `old_slots` into the larger `table`. Low ids are frequent, so they win collisions."""
    for index in range(0, len(old_slots), 2):
        head, tail = old_slots[index], old_slots[index + 1]
        slot = compute_home_slot(table, head, tail & _KEY_BITS)
        while tail:
            if not 0 < table.slots[slot + 1] < tail:
                head, table.slots[slot] = table.slots[slot], head
                tail, table.slots[slot + 1] = table.slots[slot + 1], tail
            slot = compute_next_slot(table, slot)


@kernel
def compute_joined_offsets(
    table: StringHashTable, ids: Int32Vector, separator_length: int, offsets: Int64Vector
) -> None:
    """Write to `offsets` where each of `ids` starts in the output of `join_strings`."""
    end = offsets[0] = 0
    for index in range(len(ids)):
        end += table.offsets[ids[index] + 1] - table.offsets[ids[index]] + separator_length
        offsets[index + 1] = end


@kernel
def join_strings(
    table: StringHashTable, ids: Int32Vector, separator: UInt8Vector, output: UInt8Vector
) -> None:
    """Concatenate the strings of `ids` into `output`, each followed by `separator`."""
    end = 0
    for string_id in ids:
        end = append_bytes(
            output, end, table.data, table.offsets[string_id], table.offsets[string_id + 1]
        )
        for byte in separator:
            output[end] = byte
            end += 1
