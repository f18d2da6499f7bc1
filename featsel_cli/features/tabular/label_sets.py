"""Grouping of a table's rows by their sets of labels, so that each row is counted exactly once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, count_indices, ensure_capacity
from featsel_cli.readers.labels import LabelIndices

LabelSet = tuple[int, ...]
"""The class ids of one row."""


class SortedLabelSets(NamedTuple):
    """The distinct label sets, sorted by their classes."""

    sizes: IntArray
    """The number of rows with each set."""
    permutation: IntArray
    """For each set id, the set's index in the sorted order."""
    indicator: FloatArray | None
    """A 0/1 matrix of shape (classes, sets), or None if each set is a single class."""


def factorize_label_sets(labels: LabelIndices) -> tuple[list[LabelSet], IntArray]:
    """Return the distinct label sets of the rows, and each row's index among them."""
    if not labels.is_multilabel:
        is_used = np.bincount(labels.class_indices) > 0
        singletons: list[LabelSet] = [(class_id,) for class_id in np.flatnonzero(is_used).tolist()]
        return singletons, (is_used.cumsum() - 1).take(labels.class_indices)
    class_ids = labels.class_indices.tolist()
    indices_by_set: dict[LabelSet, int] = {}
    set_indices = [
        indices_by_set.setdefault(tuple(class_ids[start:stop]), len(indices_by_set))
        for start, stop in pairwise(labels.offsets.tolist())
    ]
    return list(indices_by_set), np.array(set_indices, np.int64)


class LabelSetCounter:
    """Counts the rows of each label set, and assigns set ids in order of first appearance."""

    def __init__(self) -> None:
        self._ids: dict[LabelSet, int] = {}
        self._sizes = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._ids)

    def add_label_sets(
        self, label_sets: list[LabelSet], set_indices: IntArray, weights: IntArray | None = None
    ) -> IntArray:
        """Count the rows of `set_indices` and `weights`; return the id of each of `label_sets`."""
        set_ids = np.array(
            [self._ids.setdefault(label_set, len(self._ids)) for label_set in label_sets], np.int64
        )
        self._sizes = ensure_capacity(self._sizes, len(self))
        self._sizes[set_ids] += count_indices(set_indices, weights, len(set_ids))
        return set_ids

    def finalize(self, class_permutation: IntArray) -> SortedLabelSets:
        """Return the sorted label sets' sizes, id-to-index permutation and class indicator.

        `class_permutation` gives each class id's final index.
        """
        label_sets = [sorted(class_permutation[list(ids)].tolist()) for ids in self._ids]
        order = np.array(sorted(range(len(label_sets)), key=label_sets.__getitem__), np.int64)
        indicator = None
        if any(len(label_set) != 1 for label_set in label_sets):
            indicator = np.zeros((len(class_permutation), len(label_sets)))
            for set_index, set_id in enumerate(order.tolist()):
                indicator[label_sets[set_id], set_index] = 1
        return SortedLabelSets(self._sizes[order], np.argsort(order), indicator)
