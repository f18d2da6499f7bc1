"""Kernels that accumulate sparse (term, class) entries.

An entry's key is `term_id << COLUMN_BITS | column`. Class c has column c + 1, and column 0 corrects
the term totals for documents that do not have exactly one class. An entry has `n_statistics`
consecutive sums: its documents, and optionally its occurrences and squared counts.
"""

from typing import NamedTuple

from featsel_cli.kernels.intrinsics import prefetch
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, UInt8Vector, kernel

COLUMN_BITS = 17
COLUMN_MASK = (1 << COLUMN_BITS) - 1


class SparseEntries(NamedTuple):
    """Entry i has the key `keys[i]`, and row i of `sums`, flattened from (n, n_statistics)."""

    keys: Int64Vector
    sums: Int64Vector


class DenseCounters(NamedTuple):
    """The low byte of each sum, for the term ids below `n_terms`.

    `low_bytes` is flattened from (n_columns, n_terms, n_statistics), so that the common terms of a
    document share a few cache lines.
    """

    low_bytes: UInt8Vector
    n_terms: int
    n_columns: int
    n_statistics: int


def iter_statistic_indices(n_statistics: int) -> range:
    """Return `range(n_statistics)` as `range(1)` or `range(3)`, which the compiler can unroll."""
    return range(3 if n_statistics > 1 else 1)


def compute_counter_offset(counters: DenseCounters, term: int, column: int) -> int:
    """Return the offset in `counters.low_bytes` of the first sum of (`term`, `column`)."""
    return (column * counters.n_terms + term) * counters.n_statistics


def add_with_carry(sums: UInt8Vector, index: int, value: int) -> int:
    """Add `value` to the byte `sums[index]`, and return the carry, a multiple of 256."""
    total = sums[index] + value
    sums[index] = total & 0xFF
    return int(total & ~0xFF)


def accumulate_document(
    terms: Int32Vector,
    counts: Int32Vector,
    column: int,
    weight: int,
    counters: DenseCounters,
    overflow: SparseEntries,
    overflow_count: int,
) -> int:
    """Add one document's `terms`, times `weight`, to `column` of `counters`.

    Carries, and terms that have no counter, are appended to `overflow`. Return its new length.
    """
    n_statistics = counters.n_statistics
    for index in range(len(terms)):
        term = terms[index]
        documents = weight
        total = squares = 0
        if n_statistics > 1:
            total = weight * counts[index]
            squares = weight * counts[index] * counts[index]
        if term < counters.n_terms:
            offset = compute_counter_offset(counters, term, column)
            documents = add_with_carry(counters.low_bytes, offset, documents)
            if n_statistics > 1:
                total = add_with_carry(counters.low_bytes, offset + 1, total)
                squares = add_with_carry(counters.low_bytes, offset + 2, squares)
        if documents | total | squares:
            overflow.keys[overflow_count] = term << COLUMN_BITS | column
            overflow.sums[overflow_count * n_statistics] = documents
            if n_statistics > 1:
                overflow.sums[overflow_count * n_statistics + 1] = total
                overflow.sums[overflow_count * n_statistics + 2] = squares
            overflow_count += 1
    return overflow_count


@kernel
def accumulate_documents(
    counts: Int32Vector,
    terms: Int32Vector,
    indptr: Int64Vector,
    classes: Int64Vector,
    class_offsets: Int64Vector,
    weights: Int64Vector,
    counters: DenseCounters,
    use_prefetch: int,
    overflow: SparseEntries,
) -> int:
    """Add the documents of the CSR matrix (`counts`, `terms`, `indptr`) to `counters`.

    Document i has the classes `classes[class_offsets[i] : class_offsets[i + 1]]`, and counts
    `weights[i]` times. Carries, and terms that have no counter, are written to `overflow`. Return
    its length.
    """
    overflow_count = 0
    for document in range(len(indptr) - 1):
        start, end = indptr[document], indptr[document + 1]
        label_start, label_end = class_offsets[document], class_offsets[document + 1]
        # Prefetch the next document's counters while this document's are updated.
        column = classes[label_end] + 1 if label_end < len(classes) else 0
        for index in range(end, indptr[min(document + 1 + use_prefetch, len(indptr) - 1)]):
            prefetch(
                counters.low_bytes,
                compute_counter_offset(counters, min(terms[index], counters.n_terms), column),
            )
        # A document without exactly one class takes an extra iteration, for column 0.
        for label in range(label_start, label_end + (label_end - label_start != 1)):
            column, factor = (
                (classes[label] + 1, 1) if label < label_end else (0, 1 - (label_end - label_start))
            )
            weight = factor * weights[document]
            row_terms, row_counts = terms[start:end], counts[start:end]
            overflow_count = accumulate_document(
                row_terms, row_counts, column, weight, counters, overflow, overflow_count
            )
    return overflow_count


@kernel
def extract_nonzero_entries(
    counters: DenseCounters, start: int, stop: int, entries: SparseEntries
) -> int:
    """Copy the nonzero counters of the terms `start:stop` to `entries`. Return their count."""
    size = 0
    n_statistics = counters.n_statistics
    for term in range(start, stop):
        for column in range(counters.n_columns):
            offset = compute_counter_offset(counters, term, column)
            entries.keys[size] = term << COLUMN_BITS | column
            any_bits = entries.sums[size * n_statistics] = counters.low_bytes[offset]
            if n_statistics > 1:
                entries.sums[size * n_statistics + 1] = counters.low_bytes[offset + 1]
                entries.sums[size * n_statistics + 2] = counters.low_bytes[offset + 2]
                any_bits |= counters.low_bytes[offset + 1] | counters.low_bytes[offset + 2]
            size += any_bits != 0
    return size


@kernel
def sum_duplicate_keys(
    entries: SparseEntries, order: Int64Vector, n_statistics: int, output: SparseEntries
) -> int:
    """Write `entries` to `output` sorted by key, summing equal keys. Return the output's length.

    `order` is the permutation that sorts `entries.keys`.
    """
    last_index, previous_key = -1, -1
    for index in order:
        key = entries.keys[index]
        is_new = key != previous_key
        previous_key = key
        last_index += is_new
        output.keys[last_index] = key
        for statistic in iter_statistic_indices(n_statistics):
            partial_sum = output.sums[last_index * n_statistics + statistic] * (1 - is_new)
            output.sums[last_index * n_statistics + statistic] = (
                partial_sum + entries.sums[index * n_statistics + statistic]
            )
    return last_index + 1


def copy_entry(
    source: SparseEntries,
    source_index: int,
    target: SparseEntries,
    target_index: int,
    n_statistics: int,
) -> None:
    """Copy one entry's key and sums from `source` to `target`."""
    target.keys[target_index] = source.keys[source_index]
    for statistic in iter_statistic_indices(n_statistics):
        target.sums[target_index * n_statistics + statistic] = source.sums[
            source_index * n_statistics + statistic
        ]


@kernel
def merge_sorted_entries(
    left: SparseEntries, right: SparseEntries, n_statistics: int, merged: SparseEntries
) -> int:
    """Merge two sorted lists of entries into `merged`, summing equal keys. Return its length."""
    i = size = 0
    for j in range(len(right.keys)):
        while i < len(left.keys) and left.keys[i] < right.keys[j]:
            copy_entry(left, i, merged, size, n_statistics)
            i, size = i + 1, size + 1
        copy_entry(right, j, merged, size, n_statistics)
        if i < len(left.keys) and left.keys[i] == right.keys[j]:
            for statistic in iter_statistic_indices(n_statistics):
                merged.sums[size * n_statistics + statistic] += left.sums[
                    i * n_statistics + statistic
                ]
            i += 1
        size += 1
    for index in range(i, len(left.keys)):
        copy_entry(left, index, merged, size, n_statistics)
        size += 1
    return size


@kernel
def group_entries_by_term(
    entries: SparseEntries,
    n_statistics: int,
    term_ids: Int32Vector,
    row_lengths: Int32Vector,
    totals: Int64Vector,
    classes: Int32Vector,
) -> int:
    """Convert sorted `entries` to CSR rows by term, and return the number of terms.

    For each term, write its id to `term_ids`, its number of classes to `row_lengths` and its sums
    to `totals`; the last two must start as zeros. The entries of column 0 are dropped: the others
    move to the front of `entries.sums`, and their classes are written to `classes`.
    """
    term_index = previous_id = -1
    kept_count = 0
    for index in range(len(entries.keys)):
        term_id, column = entries.keys[index] >> COLUMN_BITS, entries.keys[index] & COLUMN_MASK
        term_index += term_id != previous_id
        previous_id = term_id
        term_ids[term_index] = term_id
        classes[kept_count] = column - 1
        for statistic in iter_statistic_indices(n_statistics):
            value = entries.sums[kept_count * n_statistics + statistic] = entries.sums[
                index * n_statistics + statistic
            ]
            totals[term_index * n_statistics + statistic] += value
        row_lengths[term_index] += column > 0
        kept_count += column > 0
    return term_index + 1
