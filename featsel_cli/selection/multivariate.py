"""The greedy strategies, which read the rows again to measure redundancy within a pool."""

from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection import forward, mutual_information
from featsel_cli.selection.candidates import SelectedFeatures, SelectionCandidates
from featsel_cli.selection.sampling import CANDIDATE_POOL_SIZE, GreedySelection
from featsel_cli.selection.top_k import select_top_k


class _CandidatePool(NamedTuple):
    """The candidates that a greedy search considers, and those that only fill the ranking."""

    feature_indices: IntArray
    prefilter_scores: FloatArray
    remaining_indices: IntArray
    """The best features outside the pool, best first."""

    def complete_selection(self, selection: GreedySelection, top_k: int) -> SelectedFeatures:
        """Return `selection` as feature indices and gains, padded up to `top_k` features.

        The padding is the best features outside the pool, each with gain 0.
        """
        selected = self.feature_indices[selection.pool_indices]
        feature_indices = np.append(selected, self.remaining_indices)[:top_k]
        gains = np.pad(selection.gains, (0, len(feature_indices) - len(selection.gains)))
        return SelectedFeatures(feature_indices, gains)


def select_forward(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select `top_k` features, each of which most reduces the error of a ridge regression."""
    statistics = candidates.statistics
    prefilter_scores = statistics.compute_prefilter_scores(candidates.feature_indices)
    pool = _build_pool(statistics, candidates.feature_indices, prefilter_scores, top_k)
    selection = forward.select_by_regression(
        statistics.scan_feature_matrix(pool.feature_indices),
        statistics.class_counts.class_sizes,
        top_k,
        statistics.describe_indicators(pool.feature_indices),
    )
    return pool.complete_selection(selection, top_k)


def select_by_mrmr(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select `top_k` features by minimum redundancy and maximum relevance."""
    return _select_by_information(
        mutual_information.update_mrmr_scores, candidates, top_k, uses_interactions=False
    )


def select_by_jmi(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select `top_k` features by joint mutual information."""
    return _select_by_information(
        mutual_information.update_jmi_scores, candidates, top_k, uses_interactions=True
    )


def select_by_cmim(candidates: SelectionCandidates, top_k: int) -> SelectedFeatures:
    """Select `top_k` features by conditional mutual information maximization."""
    return _select_by_information(
        mutual_information.update_cmim_scores, candidates, top_k, uses_interactions=True
    )


def _select_by_information(
    criterion: mutual_information.ScoreUpdate,
    candidates: SelectionCandidates,
    top_k: int,
    uses_interactions: bool,
) -> SelectedFeatures:
    """Greedily select `top_k` features by the score update `criterion`, rereading the rows.

    `uses_interactions` is True if `criterion` needs the conditional information I(X;Y|W). Relevance
    is information gain whatever the method, since redundancy is in bits too.
    """
    statistics = candidates.statistics
    if uses_interactions:
        statistics = statistics.create_interaction_statistics()
    relevance = statistics.compute_relevance(candidates.feature_indices)
    pool = _build_pool(statistics, candidates.feature_indices, relevance, top_k)
    # For multilabel data, `relevance` is about one class, but I(X;Y|W) is about them all.
    is_comparable = not (uses_interactions and statistics.class_counts.is_multilabel)
    selection = mutual_information.select_by_mutual_information(
        criterion,
        statistics.scan_feature_matrix(pool.feature_indices),
        statistics.class_counts.class_sizes,
        pool.prefilter_scores if is_comparable else None,
        top_k,
        statistics.describe_indicators(pool.feature_indices),
    )
    return pool.complete_selection(selection, top_k)


def _build_pool(
    statistics: FeatureStatistics,
    feature_indices: IntArray,
    prefilter_scores: FloatArray,
    top_k: int,
) -> _CandidatePool:
    """Return the pool of up to CANDIDATE_POOL_SIZE features with the best `prefilter_scores`.

    High-cardinality features without a positive score are excluded. The best features outside the
    pool are listed separately, to pad a selection to `top_k`.
    """
    order = select_top_k(
        prefilter_scores,
        statistics.create_name_lookup(feature_indices),
        max(CANDIDATE_POOL_SIZE, top_k),
        statistics.create_tie_break_lookup(get_method("ig"), feature_indices),
    )
    ranked = feature_indices[order]
    ranked_scores = prefilter_scores[order]
    # A high-cardinality feature that scores no better than chance could be selected only by
    # chance. The best feature is exempt, so that the pool is never empty.
    is_eligible = (ranked_scores > 0) | ~statistics.is_high_cardinality[ranked]
    is_eligible[:1] = True
    is_pooled = is_eligible & (np.arange(len(ranked)) < CANDIDATE_POOL_SIZE)
    return _CandidatePool(
        feature_indices=ranked[is_pooled],
        prefilter_scores=ranked_scores[is_pooled],
        remaining_indices=ranked[~is_pooled],
    )
