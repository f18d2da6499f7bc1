"""Reference scores and MDL bins of table columns. A missing value is None."""

import math
from collections import Counter, defaultdict

from reference.formulas import (
    FORMULAS,
    ONE_VS_REST_METHODS,
    compute_anova_f,
    compute_entropy,
    sum_columns,
)


def group_by_class(values, labels):
    """Return one list of the non-missing `values` for each label."""
    groups = defaultdict(list)
    for value, label in zip(values, labels, strict=True):
        if value is not None:
            groups[label].append(value)
    return list(groups.values())


def cross_tabulate(values, labels):
    """Return the contingency table of shape (n_values, n_classes). None counts as a value."""
    counts = Counter(zip(values, labels, strict=True))
    classes = sorted(set(labels))
    return [[counts[value, label] for label in classes] for value in dict.fromkeys(values)]


def split_one_vs_rest(table):
    """Return, for each class of `table`, the two-column table of that class against the rest."""
    return [
        [[row[class_index], sum(row) - row[class_index]] for row in table]
        for class_index in range(len(table[0]))
    ]


def compute_column_score(values, labels, method):
    """Return the score of a categorical or binned column, or the F statistic of a numeric one."""
    if method == "f":
        return compute_anova_f(group_by_class(values, labels))
    if method == "frequency":
        return sum(value not in (None, 0) for value in values)
    formula = FORMULAS[method]
    table = cross_tabulate(values, labels)
    class_sizes = sum_columns(table)
    # Each value as a term: its rows against all other rows.
    value_tables = [
        [row, [size - count for count, size in zip(row, class_sizes, strict=True)]] for row in table
    ]
    if method in ("mi", "mi-signed"):
        return sum(
            sum(value_table[0]) / sum(class_sizes) * formula(value_table)
            for value_table in value_tables
        )
    if method == "ece":
        return max(formula(value_table) for value_table in value_tables)
    if method == "iv":
        return max(formula(class_table) for class_table in split_one_vs_rest(table))
    if method in ONE_VS_REST_METHODS:
        return max(
            formula(class_table)
            for value_table in value_tables
            for class_table in split_one_vs_rest(value_table)
        )
    return formula(table)


def compute_label_entropy(pairs):
    return compute_entropy(Counter(label for _, label in pairs).values())


def count_classes(pairs):
    return len({label for _, label in pairs})


def find_mdl_cuts(pairs):
    """Return Fayyad and Irani's cut points for the sorted (value, label) `pairs`."""
    row_count = len(pairs)

    def compute_split_entropy(index):
        left_entropy = index * compute_label_entropy(pairs[:index])
        right_entropy = (row_count - index) * compute_label_entropy(pairs[index:])
        return (left_entropy + right_entropy) / row_count

    candidates = [index for index in range(1, row_count) if pairs[index - 1][0] != pairs[index][0]]
    if not candidates:
        return []
    split_index = min(candidates, key=compute_split_entropy)
    left = pairs[:split_index]
    right = pairs[split_index:]
    entropy = compute_label_entropy(pairs)
    delta = math.log2(3 ** count_classes(pairs) - 2) - count_classes(pairs) * entropy
    delta += sum(count_classes(side) * compute_label_entropy(side) for side in (left, right))
    gain = entropy - compute_split_entropy(split_index)
    if gain <= (math.log2(row_count - 1) + delta) / row_count:
        return []
    return [*find_mdl_cuts(left), (left[-1][0] + right[0][0]) / 2, *find_mdl_cuts(right)]


def assign_mdl_bins(values, labels):
    """Return the index of the MDL bin of each of `values`, or None where it is missing."""
    pairs = sorted(pair for pair in zip(values, labels, strict=True) if None not in pair)
    cuts = find_mdl_cuts(pairs)
    return [None if value is None else sum(value > cut for cut in cuts) for value in values]
