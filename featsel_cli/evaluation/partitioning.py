"""Decides which rows are held out, such that no duplicate or group leaks from training to test."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.errors import DataError, pluralize
from featsel_cli.evaluation.data import EvaluationData
from featsel_cli.evaluation.grid import DEFAULT_FOLD_COUNT, ParameterGrid
from featsel_cli.evaluation.results import DuplicateCounts
from featsel_cli.evaluation.splits import (
    TrainTestSplit,
    merge_groupings,
    split_stratified_group_folds,
)

_MIN_FOLD_COUNT = 2


class RowGroups(NamedTuple):
    """The two relations that tie rows together. An id is the index of the group's first row."""

    duplicate_group_ids: IntArray
    """Equal for rows with equal features, shape (n_rows,)."""
    group_ids: IntArray
    """Equal for rows with the same --group value, shape (n_rows,)."""

    @classmethod
    def from_data(cls, data: EvaluationData) -> Self:
        """Find the duplicates and the --group members among the rows of `data`."""
        return cls(data.compute_duplicate_group_ids(), data.compute_group_ids())

    def compute_merged_ids(self) -> IntArray:
        """Return an id per row, equal for rows linked transitively as duplicates or by --group."""
        return merge_groupings(self.duplicate_group_ids, self.group_ids)


class Partition(NamedTuple):
    """The splits of an evaluation, and the summary notes that describe them."""

    splits: Sequence[TrainTestSplit]
    notes: list[str]


def count_duplicates(data: EvaluationData, duplicate_group_ids: IntArray) -> DuplicateCounts:
    """Return the numbers of duplicate training rows, label conflicts and overlapping test rows.

    `duplicate_group_ids` gives the index of each row's first occurrence in `data`.
    """
    training_row_count = data.training_row_count
    is_duplicate = duplicate_group_ids[:training_row_count] != np.arange(training_row_count)
    duplicate_indices = np.flatnonzero(is_duplicate)
    duplicate_labels = data.label_indicator[duplicate_indices]
    original_labels = data.label_indicator[duplicate_group_ids[duplicate_indices]]
    differing_label_counts = (duplicate_labels != original_labels).sum(axis=1)
    is_in_training = duplicate_group_ids[training_row_count:] < training_row_count
    return DuplicateCounts(
        duplicate_count=len(duplicate_indices),
        label_conflict_count=int(np.count_nonzero(differing_label_counts)),
        test_overlap_count=int(np.count_nonzero(is_in_training)),
    )


def partition_into_folds(
    data: EvaluationData, row_groups: RowGroups, grid: ParameterGrid
) -> Partition:
    """Return stratified folds of the training rows that never divide `row_groups`, and notes.

    Raise DataError if there are fewer groups than folds.
    """
    group_ids = row_groups.compute_merged_ids()[: data.training_row_count]
    group_count = len(np.unique(group_ids))
    fold_count = grid.folds or max(min(DEFAULT_FOLD_COUNT, group_count), _MIN_FOLD_COUNT)
    group_column = data.options.group_column
    group_noun = f"distinct {data.row_noun}" if group_column is None else "group"
    groups_text = pluralize(group_count, group_noun)
    if group_count < fold_count:
        raise DataError(
            f"cannot split {groups_text} into {fold_count} folds; lower --folds or add data"
        )
    label_indicator = data.label_indicator[: data.training_row_count]
    splits = split_stratified_group_folds(label_indicator, group_ids, fold_count, grid.seed)

    notes = [f"{fold_count} stratified folds, seed {grid.seed}"]
    if group_column is not None:
        notes.append(f"{groups_text} by column {group_column!r}, none split across folds")
    class_sizes_by_fold = [label_indicator[split.test_indices].sum(axis=0) for split in splits]
    small_class_count = int(np.sum(~np.all(class_sizes_by_fold, axis=0)))
    if small_class_count:
        notes.append(f"{pluralize(small_class_count, 'class')} too small to appear in every fold")
    return Partition(splits, notes)


def partition_by_test_data(
    data: EvaluationData, row_groups: RowGroups, test_name: str
) -> Partition:
    """Return one split that holds out the test rows, and a summary note that names `test_name`.

    Test rows that duplicate a training row or share its group are excluded, unless all of them do.
    """
    test_indices = np.arange(data.training_row_count, data.row_count)
    first_related_indices = np.minimum(row_groups.duplicate_group_ids, row_groups.group_ids)
    is_overlapping = first_related_indices[test_indices] < data.training_row_count
    overlap_text = "also in the training data"
    if data.options.group_column is not None:
        overlap_text += " or in one of its groups"

    overlap_note = ""
    if is_overlapping.all():
        overlap_note = f", all of which are {overlap_text}, so the scores do not apply to new data"
    elif is_overlapping.any():
        overlap_note = f", excluding {np.count_nonzero(is_overlapping):,} {overlap_text}"
        test_indices = test_indices[~is_overlapping]
    note = f"tested on {pluralize(len(test_indices), data.row_noun)} of {test_name}{overlap_note}"
    return Partition([TrainTestSplit(np.arange(data.training_row_count), test_indices)], [note])
