"""Kernels over sequences of term ids. Text i has the ids `ids[offsets[i] : offsets[i + 1]]`."""

import numpy as np

from featsel_cli.kernels.intrinsics import clear_lowest_bit, count_trailing_zeros, multiply_folded
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt16Vector, kernel


@kernel
def lookup_cached_terms(cache: Int32Vector, token_indices: Int32Vector, ids: Int32Vector) -> int:
    """Replace the raw token ids at `token_indices` by their nonzero entries in `cache`.

    The indices of the cache misses move to the front of `token_indices`. Return their count.
    """
    miss_count = 0
    for index in token_indices:
        entry = cache[ids[index]]
        ids[index] = entry or ids[index]
        token_indices[miss_count] = index
        miss_count += entry == 0
    return miss_count


@kernel
def expand_term_lists(
    ids: Int32Vector, token_indices: Int32Vector, term_lists: Int32Vector, output: Int32Vector
) -> None:
    """Copy `ids` to `output`, expanding each id at `token_indices` to a list of term ids.

    Such an id is -k, where `term_lists[k]` is the list's length, and its items follow.
    """
    count = start = 0
    for index in token_indices:
        list_start = 1 - ids[index]
        count = append_ids(output, count, ids[start:index])
        count = append_ids(
            output, count, term_lists[list_start : list_start + term_lists[list_start - 1]]
        )
        start = index + 1
    append_ids(output, count, ids[start:])


def append_ids(target: Int32Vector, count: int, items: Int32Vector) -> int:
    """Append `items` to the first `count` items of `target`, and return the new count."""
    for index in range(len(items)):
        target[count + index] = items[index]
    return count + len(items)


@kernel
def deduplicate_terms(ids: Int32Vector, offsets: Int64Vector, epochs: UInt16Vector) -> None:
    """Remove repeated ids from each text, compacting `ids` and `offsets` in place.

    `epochs` is zeroed scratch space with an item for each id.
    """
    size = start = epoch = 0
    for text_index in range(1, len(offsets)):
        if epoch == 0xFFFF:
            epochs[:] = epoch = 0
        epoch += 1
        for term in ids[start : offsets[text_index]]:
            ids[size] = term
            size += epochs[term] != epoch
            epochs[term] = epoch
        start = offsets[text_index]
        offsets[text_index] = size


@kernel
def count_terms_unsorted(
    ids: Int32Vector,
    offsets: Int64Vector,
    slots: Int64Vector,
    seed: int,
    slot_counts: Int32Vector,
    counts: Int32Vector,
) -> None:
    """Reduce each text to its distinct ids, in place, and write their `counts`.

    `slots` is a hash table of ids, each tagged with its text so that it never needs clearing.
    `slot_counts` has a count for each slot. Both must start as zeros.
    """
    size = start = 0
    mask = len(slots) - 1
    for text_index in range(1, len(offsets)):
        row_start = size
        for index in range(start, offsets[text_index]):
            term = ids[index]
            slot = term & mask
            key = text_index << 32 | term
            # One unsigned comparison tests whether the slot holds another term of this text.
            while np.uint64((slots[slot] ^ key) - 1) < np.uint64(0xFFFFFFFF):
                slot = slot + (multiply_folded(key, seed) >> 32 | 1) & mask
            is_new = slots[slot] != key
            slots[slot] = key
            ids[size] = term
            slot_counts[slot] += 1
            counts[size] = slot
            size += is_new
        for index in range(row_start, size):
            slot = counts[index]
            counts[index] = slot_counts[slot]
            slot_counts[slot] = 0
        start = offsets[text_index]
        offsets[text_index] = size


@kernel
def map_terms_to_features(
    feature_by_id: Int32Vector, ids: Int32Vector, offsets: Int64Vector
) -> None:
    """Replace each id by its entry in `feature_by_id`, in place, dropping negative entries.

    The last entry applies to every id beyond the array.
    """
    count = start = 0
    for text_index in range(len(offsets) - 1):
        for index in range(start, offsets[text_index + 1]):
            feature = ids[count] = feature_by_id[min(ids[index], len(feature_by_id) - 1)]
            count += feature >= 0
        start = offsets[text_index + 1]
        offsets[text_index + 1] = count


@kernel
def count_terms_sorted(
    ids: Int32Vector,
    offsets: Int64Vector,
    id_counts: Int32Vector,
    id_bitmap: Int64Vector,
    word_bitmap: Int64Vector,
    counts: Int64Vector,
) -> None:
    """Reduce each text to its distinct ids in ascending order, in place, and write their `counts`.

    The scratch arrays start as zeros: `id_counts` has an item for each id, `id_bitmap` a bit for
    each id, and `word_bitmap` a bit for each word of `id_bitmap`.
    """
    size = start = 0
    for text_index in range(len(offsets) - 1):
        for index in range(start, offsets[text_index + 1]):
            term = ids[index]
            id_counts[term] += 1
            id_bitmap[term >> 6] |= 1 << (term & 63)
            word_bitmap[term >> 12] |= 1 << (term >> 6 & 63)
        for group in range(len(word_bitmap)):
            while word_bitmap[group]:
                word = group << 6 | count_trailing_zeros(word_bitmap[group])
                term = word << 6 | count_trailing_zeros(id_bitmap[word])
                ids[size] = term
                counts[size] = id_counts[term]
                id_counts[term] = 0
                size += 1
                id_bitmap[word] = clear_lowest_bit(id_bitmap[word])
                word_bitmap[group] ^= (id_bitmap[word] == 0) << (word & 63)
        start = offsets[text_index + 1]
        offsets[text_index + 1] = size
