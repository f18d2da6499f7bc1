"""Stratified group folds."""

import numpy as np
from scipy import sparse

from featsel_cli.evaluation.splits import merge_groupings, split_stratified_group_folds


def test_split_folds_unequal_classes_are_balanced():
    label_indicator = sparse.csr_array(np.eye(4)[np.repeat(range(4), [50, 23, 3, 1])])
    splits = split_stratified_group_folds(label_indicator, np.arange(77), 5, seed=0)
    assert sorted(np.concatenate([split.test_indices for split in splits])) == list(range(77))
    for split in splits:
        assert sorted([*split.train_indices, *split.test_indices]) == list(range(77))
    class_sizes_by_fold = [label_indicator[split.test_indices].sum(axis=0) for split in splits]
    assert np.ptp(class_sizes_by_fold, axis=0).max() == 1


def test_split_folds_merged_groupings_are_never_divided():
    rng = np.random.default_rng(0)
    author_ids = rng.integers(60, size=120)
    duplicate_ids = np.arange(120) % 110
    label_indicator = sparse.csr_array(rng.random((120, 3)) < 0.3, dtype=float)
    group_ids = merge_groupings(author_ids, duplicate_ids)
    splits = split_stratified_group_folds(label_indicator, group_ids, 4, seed=0)
    assert sorted(np.concatenate([split.test_indices for split in splits])) == list(range(120))
    for train_indices, test_indices in splits:
        assert len(test_indices) > 15
        for ids in (author_ids, duplicate_ids):
            assert set(ids[train_indices]).isdisjoint(ids[test_indices])
