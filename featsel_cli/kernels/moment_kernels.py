"""Kernels that compute and merge the moments of numbers, grouped by column and class."""

from typing import NamedTuple

from featsel_cli.kernels.loader import Float64Vector, Int64Vector, kernel

COUNT, SHIFT, MEAN, M2 = range(4)
"""The indices of a group's four moments. MEAN is relative to SHIFT, the group's first value, and
M2 is the sum of squared deviations from the mean."""


class BatchMoments(NamedTuple):
    """The missing count and four moments of each (column, class) group in a batch."""

    column_indices: Int64Vector
    class_indices: Int64Vector
    missing_counts: Int64Vector
    moments: Float64Vector


@kernel
def accumulate_moments(
    values: Float64Vector,
    offsets: Int64Vector,
    classes: Int64Vector,
    weights: Int64Vector,
    group_by_class: Int64Vector,
    groups: BatchMoments,
) -> int:
    """Write each (column, class) group's moments to the zeroed `groups`. Return the group count.

    Column i is `values[offsets[i] : offsets[i + 1]]`, and NaN is a missing value. `classes` and
    `weights` have an item for each value, or for each row if the columns are dense.
    `group_by_class` is scratch space that starts as -1.
    """
    group_count = 0
    moments = groups.moments
    for column in range(len(offsets) - 1):
        start, stop = offsets[column], offsets[column + 1]
        first_group = group_count
        class_shift = start if len(classes) < len(values) else 0
        for index in range(start, stop):
            class_index = classes[index - class_shift]
            weight = weights[index - class_shift]
            value = values[index]
            if group_by_class[class_index] < first_group:
                group_by_class[class_index] = group_count
                groups.column_indices[group_count] = column
                groups.class_indices[group_count] = class_index
                group_count += 1
            base = 4 * group_by_class[class_index]
            if value != value:
                groups.missing_counts[group_by_class[class_index]] += weight
                continue
            if moments[base + COUNT] == 0:
                moments[base + SHIFT] = value
            moments[base + COUNT] += weight
            moments[base + MEAN] += weight * (value - moments[base + SHIFT])
        for base in range(4 * first_group, 4 * group_count, 4):
            moments[base + MEAN] /= max(moments[base + COUNT], 1)
        for index in range(start, stop):
            base = 4 * group_by_class[classes[index - class_shift]]
            value = values[index]
            if value == value:
                deviation = (value - moments[base + SHIFT]) - moments[base + MEAN]
                moments[base + M2] += weights[index - class_shift] * deviation * deviation
    return group_count


@kernel
def merge_moments(
    table: Float64Vector, target_indices: Int64Vector, moments: Float64Vector
) -> None:
    """Merge group i of `moments` into group `target_indices[i]` of `table`.

    Both are flattened from (n_groups, 4). The update is that of Chan, Golub and LeVeque.
    """
    for group in range(len(target_indices)):
        target, source = 4 * target_indices[group], 4 * group
        count = table[target + COUNT]
        if moments[source + COUNT] == 0:
            continue
        if count == 0:
            table[target + SHIFT] = moments[source + SHIFT]
        fraction = moments[source + COUNT] / (count + moments[source + COUNT])
        shift_delta = moments[source + SHIFT] - table[target + SHIFT]
        delta = shift_delta + (moments[source + MEAN] - table[target + MEAN])
        table[target + COUNT] += moments[source + COUNT]
        table[target + MEAN] += delta * fraction
        table[target + M2] += moments[source + M2] + count * fraction * delta * delta
