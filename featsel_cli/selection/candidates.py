"""The features that a selection chooses from, and the result of choosing."""

from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
from featsel_cli.features.protocols import ClassScores, FeatureStatistics
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.selection.top_k import select_top_k


class SelectedFeatures(NamedTuple):
    """The result of a strategy, in ranking order."""

    feature_indices: IntArray
    scores: FloatArray
    class_indices: IntArray | None = None
    """The class for which each feature was selected, if the strategy selects by class."""


class SelectionCandidates:
    """A shrinking set of features. Scores are computed on first use, after any earlier filters."""

    def __init__(
        self,
        statistics: FeatureStatistics,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
    ) -> None:
        """Start with `feature_indices`, to be scored by `method` with --combine mode `combine`."""
        self.statistics = statistics
        self.method = method
        self.combine = combine
        self.feature_indices = feature_indices
        self._scores: FloatArray | None = None
        self._class_scores: ClassScores | None = None

    def __len__(self) -> int:
        return len(self.feature_indices)

    @property
    def scores(self) -> FloatArray:
        """The score of each of `feature_indices`, computed on first access and cached."""
        if self._scores is None:
            self._scores = self.statistics.compute_scores(
                self.method, self.combine, self.feature_indices
            )
        return self._scores

    @property
    def class_scores(self) -> ClassScores:
        """The one-vs-rest scores of the remaining (feature, class) pairs, cached on first use."""
        if self._class_scores is None:
            self._class_scores = self.statistics.compute_class_scores(
                self.method, self.feature_indices
            )
        return self._class_scores

    def keep_features(self, mask: BoolArray) -> None:
        """Remove the features where `mask` is False, together with their cached scores."""
        self.feature_indices = self.feature_indices[mask]
        if self._scores is not None:
            self._scores = self._scores[mask]
        if self._class_scores is not None:
            self.keep_class_pairs(np.isin(self._class_scores.feature_indices, self.feature_indices))

    def keep_class_pairs(self, mask: BoolArray) -> None:
        """Remove the (feature, class) pairs where `mask` is False from `class_scores`, in place."""
        self._class_scores = self.class_scores.take(mask)

    def prune_to_top_k(self, top_k: int) -> None:
        """Remove features that cannot be among the `top_k` best; compute and cache the scores.

        Do nothing if the scores are already cached. Pruning only saves scoring time, so more than
        `top_k` features, or all, may remain.
        """
        if self._scores is None:
            self.feature_indices, self._scores = self.statistics.score_top_k_candidates(
                self.method, self.combine, self.feature_indices, top_k
            )

    def rank_by_score(
        self, feature_indices: IntArray, scores: FloatArray, top_k: int | None
    ) -> IntArray:
        """Return the positions of the `top_k` best `scores` (None for all), best first.

        `feature_indices` gives each score's feature.
        """
        keys = self.statistics.compute_sort_keys(self.method, self.combine, feature_indices, scores)
        return self.rank_by_key(feature_indices, keys, top_k)

    def rank_by_key(
        self, feature_indices: IntArray, sort_keys: FloatArray, top_k: int | None
    ) -> IntArray:
        """Return the positions of the `top_k` highest `sort_keys` (None for all), best first.

        `feature_indices` gives each key's feature, whose p-value (at 0) or name breaks ties.
        """
        return select_top_k(
            sort_keys,
            self.statistics.create_name_lookup(feature_indices),
            top_k,
            self.statistics.create_tie_break_lookup(self.method, feature_indices),
        )
