"""Finds the highest-scoring features of each class."""

from typing import NamedTuple

from featsel_cli.core.arrays import BoolArray, group_indices_by_key
from featsel_cli.selection.candidates import SelectionCandidates
from featsel_cli.selection.univariate import select_per_class

_FEATURES_PER_CLASS = 10


class ScoredFeature(NamedTuple):
    """A candidate feature's name and score, and whether the selection includes it."""

    name: str
    score: float
    is_selected: bool


def find_top_features_by_class(
    candidates: SelectionCandidates, is_selected: BoolArray
) -> dict[int, list[ScoredFeature]]:
    """Return the best `candidates` with a non-zero one-vs-rest score, by class index.

    `is_selected` has shape (n_features,). A class without such features is absent or has [].
    """
    feature_indices, scores, class_indices = select_per_class(candidates, _FEATURES_PER_CLASS)
    assert class_indices is not None
    names = candidates.statistics.get_qualified_names(feature_indices)
    features = [
        ScoredFeature(name, score, bool(is_selected[feature_index]))
        for name, score, feature_index in zip(names, scores.tolist(), feature_indices, strict=True)
    ]
    return {
        int(class_indices[group[0]]): [features[index] for index in group if scores[index]]
        for group in group_indices_by_key(class_indices)
    }
