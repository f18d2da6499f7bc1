"""The strategies that need only the counts."""

from collections import deque

import numpy as np

from featsel_cli.core.arrays import IntArray, group_indices_by_key
from featsel_cli.features.protocols import ClassScores
from featsel_cli.selection.candidates import SelectedFeatures, SelectionCandidates
from featsel_cli.selection.top_k import select_top_k_with_ties


def select_by_rank(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select the `top_k` features with the highest scores."""
    order = candidates.rank_by_score(candidates.feature_indices, candidates.scores, top_k)
    return SelectedFeatures(candidates.feature_indices[order], candidates.scores[order])


def select_per_class(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select the `top_k` features of each class: every class's best, then every second best.

    A feature may be selected for several classes.
    """
    class_rankings = _rank_within_classes(candidates, top_k)
    pair_indices = _concatenate_indices(class_rankings)
    ranks = _concatenate_indices([np.arange(len(ranking)) for ranking in class_rankings])
    return _take_pairs(candidates.class_scores, pair_indices[np.argsort(ranks, kind="stable")])


def select_round_robin(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select `top_k` features; each class in turn takes its best remaining one (Forman, 2004)."""
    pairs = candidates.class_scores
    class_queues = deque(
        zip(ranking.tolist(), pairs.feature_indices[ranking].tolist(), strict=True)
        for ranking in _rank_within_classes(candidates, top_k)
    )
    pairs_by_feature: dict[int, int] = {}
    while class_queues and len(pairs_by_feature) < top_k:
        queue = class_queues.popleft()
        for pair_index, feature_index in queue:
            if feature_index not in pairs_by_feature:
                pairs_by_feature[feature_index] = pair_index
                class_queues.append(queue)
                break
    return _take_pairs(pairs, np.array(list(pairs_by_feature.values()), np.int64))


def _rank_within_classes(candidates: SelectionCandidates, top_k: int) -> list[IntArray]:
    """Return each class's `top_k` best pairs, best first, as indices into `class_scores`."""
    pairs = candidates.class_scores
    sort_keys = candidates.statistics.compute_sort_keys(
        candidates.method, "max", pairs.feature_indices, pairs.scores
    )
    pair_indices = _concatenate_indices(
        [
            group[select_top_k_with_ties(sort_keys[group], top_k)]
            for group in group_indices_by_key(pairs.class_indices)
        ]
    )
    # One sort serves all classes, since there may be thousands.
    shortlist = pairs.feature_indices[pair_indices]
    order = candidates.rank_by_key(shortlist, sort_keys[pair_indices], None)
    ranked = pair_indices[order]
    return [ranked[group[:top_k]] for group in group_indices_by_key(pairs.class_indices[ranked])]


def _concatenate_indices(arrays: list[IntArray]) -> IntArray:
    """Return `arrays` joined into one, which is empty if there are none."""
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _take_pairs(pairs: ClassScores, pair_indices: IntArray) -> SelectedFeatures:
    """Return the (feature, class) `pairs` at `pair_indices` as a selection."""
    selected = pairs.take(pair_indices)
    return SelectedFeatures(
        feature_indices=selected.feature_indices,
        scores=selected.scores,
        class_indices=selected.class_indices.astype(int),
    )
