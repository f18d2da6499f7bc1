"""Kernels for Fayyad and Irani's (1993) MDL discretization, and for counting bins."""

from typing import NamedTuple

from featsel_cli.kernels.loader import Float64Vector, Int64Vector, UInt8Vector, kernel

BISECTION_DEPTH = 32
BISECTION_SIZE_THRESHOLD = 4096
"""A range this deep in the recursion, and of more entries than this, is also cut near its middle.

Where labels come in runs, each cut takes just one run off an end, which would be quadratic.
"""
_TOLERANCE_PER_ROW = 1e-11
"""Entropies that differ by less are tied, and the first cut wins."""
_LOG2_E = 1.4426950408889634


class MdlEntries(NamedTuple):
    """Entries sorted by value. `is_cut_candidate` marks those that may start a bin."""

    class_indices: Int64Vector
    weights: Int64Vector
    is_cut_candidate: UInt8Vector
    is_cut: UInt8Vector


class MdlWorkspace(NamedTuple):
    """Lookup tables and scratch arrays for `mark_mdl_cuts`."""

    x_log_x: Float64Vector
    """x log2(x), for x from 0 to the number of rows, or to at least 2²⁰."""
    coding_costs: Float64Vector
    """log2(3ᵏ - 2), for every number of classes k."""
    left_counts: Int64Vector
    right_counts: Int64Vector
    """Rows by class on each side of the cut. Both are all zeros between ranges."""


@kernel
def mark_mdl_cuts(
    entries: MdlEntries, offsets: Int64Vector, workspace: MdlWorkspace, stack: Int64Vector
) -> None:
    """Set `entries.is_cut` at the start of each bin, by recursive minimum-entropy cuts.

    Column i has the entries `offsets[i] : offsets[i + 1]`. `stack` is scratch space, with three
    integers for each pending range.
    """
    for column in range(len(offsets) - 1):
        top = _push(stack, 0, offsets[column], offsets[column + 1], 0)
        while top:
            top -= 3
            start, stop, depth = stack[top], stack[top + 1], stack[top + 2]
            cut = _find_accepted_cut(entries, start, stop, workspace)
            if cut == start:
                continue
            middle = cut
            if depth >= BISECTION_DEPTH and stop - start > BISECTION_SIZE_THRESHOLD:
                middle = _find_class_boundary(entries, (start + stop) // 2, stop, cut)
            entries.is_cut[cut] = entries.is_cut[middle] = 1
            first, second = min(cut, middle), max(cut, middle)
            top = _push(stack, top, start, first, depth + 1)
            top = _push(stack, top, first, second, depth + 1)
            top = _push(stack, top, second, stop, depth + 1)


def _push(stack: Int64Vector, top: int, start: int, stop: int, depth: int) -> int:
    """Push the range `start:stop` if it has two entries or more, and return the new `top`."""
    if stop - start < 2:
        return top
    stack[top], stack[top + 1], stack[top + 2] = start, stop, depth
    return top + 3


def _find_class_boundary(entries: MdlEntries, search_start: int, stop: int, default: int) -> int:
    """Return the first cut candidate from `search_start` after a class change, or `default`."""
    has_changed = False
    for index in range(search_start, stop):
        has_changed |= entries.class_indices[index] != entries.class_indices[index - 1]
        if has_changed and entries.is_cut_candidate[index]:
            return index
    return default


def _compute_x_log_x(table: Float64Vector, x: int) -> float:
    """Return x log2(x), from `table` if it is long enough.

    Otherwise x is 2ᵏ · h · (1 + r), where h is in the upper half of `table`, and r is so small that
    a short series gives ln(1 + r).
    """
    if x < len(table):
        return float(table[x])
    k = 1
    while x >> k >= len(table):
        k += 1
    h = x >> k
    r = (x - (h << k)) / (h << k)
    return float(x * (k + table[h] / h + r * (1 - r / 2) * _LOG2_E))


def _find_accepted_cut(entries: MdlEntries, start: int, stop: int, workspace: MdlWorkspace) -> int:
    """Return the first minimum-entropy cut in `start:stop`, or `start` if MDL rejects it.

    A side with n rows, of which nᵢ are in class i, holds n log n - Σ nᵢ log nᵢ bits. Moving an
    entry across the cut changes one term of each side's sum, for any number of classes.
    """
    class_indices, weights, is_cut_candidate, _ = entries
    x_log_x, coding_costs, left_counts, right_counts = workspace
    row_count = class_count = 0
    for index in range(start, stop):
        class_count += right_counts[class_indices[index]] == 0
        right_counts[class_indices[index]] += weights[index]
        row_count += weights[index]
    right_sum = 0.0
    for class_index in range(len(right_counts)):
        right_sum += _compute_x_log_x(x_log_x, right_counts[class_index])
    unsplit_bits = _compute_x_log_x(x_log_x, row_count) - right_sum
    left_sum = 0.0
    left_row_count = left_class_count = 0
    right_class_count = class_count
    best_cut = start
    min_bits = unsplit_bits
    best_split = (0.0, 0, 0, 0)
    for index in range(start, stop):
        left_bits = _compute_x_log_x(x_log_x, left_row_count) - left_sum
        bits = left_bits + (_compute_x_log_x(x_log_x, row_count - left_row_count) - right_sum)
        if bits < min_bits - _TOLERANCE_PER_ROW * row_count and is_cut_candidate[index]:
            best_cut = index
            min_bits = bits
            best_split = (left_bits, left_row_count, left_class_count, right_class_count)
        class_index = class_indices[index]
        weight = weights[index]
        left_count, right_count = left_counts[class_index], right_counts[class_index]
        left_counts[class_index], right_counts[class_index] = (
            left_count + weight,
            right_count - weight,
        )
        left_sum += _compute_x_log_x(x_log_x, left_count + weight) - _compute_x_log_x(
            x_log_x, left_count
        )
        right_sum += _compute_x_log_x(x_log_x, right_count - weight) - _compute_x_log_x(
            x_log_x, right_count
        )
        left_row_count += weight
        left_class_count += left_count == 0
        right_class_count -= right_count == weight
    for class_index in range(len(left_counts)):
        left_counts[class_index] = 0
    if best_cut == start:
        return start
    left_bits, left_row_count, left_class_count, right_class_count = best_split
    cost = (
        _compute_x_log_x(x_log_x, row_count - 1) / (row_count - 1)
        + coding_costs[class_count]
        - class_count * unsplit_bits / row_count
    )
    left_cost = left_class_count * left_bits / left_row_count
    right_cost = right_class_count * (min_bits - left_bits) / (row_count - left_row_count)
    cost += left_cost + right_cost
    return best_cut if unsplit_bits - min_bits > cost else start


@kernel
def accumulate_bin_counts(
    class_indices: Int64Vector,
    weights: Int64Vector,
    offsets: Int64Vector,
    n_classes: int,
    counts: Int64Vector,
) -> None:
    """Add the `weights` of each bin's entries to `counts`, flattened from (n_bins, n_classes)."""
    for bin_index in range(len(offsets) - 1):
        for index in range(offsets[bin_index], offsets[bin_index + 1]):
            counts[bin_index * n_classes + class_indices[index]] += weights[index]
