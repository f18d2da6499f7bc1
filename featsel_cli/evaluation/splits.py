"""Splits rows into stratified folds that keep each group of rows in one fold."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featsel_cli.core.arrays import CsrArray, IntArray, offsets_to_row_indices


class TrainTestSplit(NamedTuple):
    """The sorted indices of the training rows and of the held-out rows."""

    train_indices: IntArray
    test_indices: IntArray


def find_first_occurrences(keys: IntArray) -> IntArray:
    """Return, for each element of `keys`, the index of the first element that equals it."""
    _, first_indices, inverse_indices = np.unique(keys, return_index=True, return_inverse=True)
    return first_indices[inverse_indices]


def merge_groupings(*groupings: IntArray) -> IntArray:
    """Return a group id for each row, joining the rows that share an id in any of `groupings`."""
    row_count = len(groupings[0])
    edge_sources = np.tile(np.arange(row_count), len(groupings))
    edge_targets = np.concatenate([find_first_occurrences(grouping) for grouping in groupings])
    graph = sparse.coo_array(
        (np.ones(len(edge_sources)), (edge_sources, edge_targets)), shape=(row_count, row_count)
    )
    _, component_ids = connected_components(graph, directed=False)
    return find_first_occurrences(component_ids)


def split_stratified_group_folds(
    label_indicator: CsrArray, group_ids: IntArray, fold_count: int, seed: int
) -> list[TrainTestSplit]:
    """Return `fold_count` splits that balance the classes and never divide a group.

    `label_indicator` has shape (n_rows, n_classes), and `group_ids` (n_rows,). Groups are assigned
    stratum by stratum, largest first, each to the fold that has the fewest rows of its stratum.
    Classes may be smaller than `fold_count`.
    """
    _, group_index_by_row, group_sizes = np.unique(
        find_first_occurrences(group_ids), return_inverse=True, return_counts=True
    )
    group_count = len(group_sizes)
    strata = _compute_group_strata(label_indicator, group_index_by_row, group_count)
    tie_breakers = np.random.default_rng(seed).random(group_count)
    order = np.lexsort([tie_breakers, -group_sizes, strata])

    stratum_count = label_indicator.shape[1] + 1
    fold_sizes_by_stratum = [[0] * fold_count for _ in range(stratum_count)]
    fold_sizes = [0] * fold_count
    fold_index_by_group = np.empty(group_count, np.int64)
    for group_index, stratum, group_size in zip(
        order.tolist(), strata[order].tolist(), group_sizes[order].tolist(), strict=True
    ):
        stratum_fold_sizes = fold_sizes_by_stratum[stratum]
        # A tie goes to the smaller fold, and then to the earlier one.
        _, _, fold_index = min(zip(stratum_fold_sizes, fold_sizes, range(fold_count), strict=True))
        fold_index_by_group[group_index] = fold_index
        stratum_fold_sizes[fold_index] += group_size
        fold_sizes[fold_index] += group_size

    fold_index_by_row = fold_index_by_group[group_index_by_row]
    return [
        TrainTestSplit(
            train_indices=np.flatnonzero(fold_index_by_row != fold_index),
            test_indices=np.flatnonzero(fold_index_by_row == fold_index),
        )
        for fold_index in range(fold_count)
    ]


def _compute_group_strata(
    label_indicator: CsrArray, group_index_by_row: IntArray, group_count: int
) -> IntArray:
    """Return each group's stratum: the size rank of its smallest class, or n_classes if none."""
    class_size_ranks = np.argsort(np.argsort(label_indicator.sum(axis=0), kind="stable"))
    group_index_by_entry = group_index_by_row[offsets_to_row_indices(label_indicator.indptr)]
    strata = np.full(group_count, label_indicator.shape[1])
    np.minimum.at(strata, group_index_by_entry, class_size_ranks[label_indicator.indices])
    return strata
