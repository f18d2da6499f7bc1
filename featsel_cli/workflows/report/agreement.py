"""Measures the overlap between the top features of each pair of scoring methods."""

from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.selection.top_k import select_top_k, select_top_k_with_ties

_FALLBACK_TOP_K = 100
_MIN_POOL_SIZE = 10_000
_POOL_SIZE_PER_TOP_K = 4


class MethodAgreement(NamedTuple):
    """The overlap between the methods' `top_k` features, out of the `pool_size` most frequent."""

    method_names: list[str]
    """The selection's method, then the others by descending overlap with it."""
    overlaps: FloatArray
    """The fraction of `top_k` that two methods have in common, shape (n_methods, n_methods)."""
    top_k: int
    pool_size: int


def compute_method_agreement(
    statistics: FeatureStatistics,
    options: SelectionOptions,
    candidate_indices: IntArray,
    selected_count: int,
) -> MethodAgreement:
    """Return the overlap between the top `selected_count` features of each pair of methods.

    Only the most frequent `candidate_indices` are ranked, and a method that cannot score them all
    is skipped. The count is reduced if it exceeds half of the candidates.
    """
    # Lists that hold most of the candidates would overlap regardless of the methods.
    max_top_k = max(len(candidate_indices) // 2, 1)
    top_k = selected_count if selected_count <= max_top_k else min(max_top_k, _FALLBACK_TOP_K)
    # Scoring a large vocabulary by every method would cost far more than counting it.
    min_pool_size = max(_MIN_POOL_SIZE, _POOL_SIZE_PER_TOP_K * top_k)
    df = statistics.df[candidate_indices].astype(float)
    df[statistics.compute_df_exempt_mask(candidate_indices)] = np.inf
    pool_indices = candidate_indices[select_top_k_with_ties(df, min_pool_size)]
    # `joint` is the default wherever it applies, and an error for the other methods.
    requested_combine = None if options.combine == "joint" else options.combine

    def select_top_positions(method: ScoringMethod) -> IntArray:
        """Return the positions in `pool_indices` of the `top_k` features under `method`."""
        combine = method.resolve_combine(requested_combine, statistics.class_counts.is_multilabel)
        scores = statistics.compute_scores(method, combine, pool_indices)
        return select_top_k(
            statistics.compute_sort_keys(method, combine, pool_indices, scores),
            statistics.create_name_lookup(pool_indices),
            top_k,
            statistics.create_tie_break_lookup(method, pool_indices),
        )

    top_positions = {
        name: select_top_positions(method)
        for name, method in METHODS.items()
        if np.isin(pool_indices, statistics.find_scorable_features(method)[0]).all()
    }

    def compute_overlap(first_name: str, second_name: str) -> float:
        """Return the fraction of the top features that the two named methods have in common."""
        return float(np.isin(top_positions[first_name], top_positions[second_name]).mean())

    names = sorted(
        top_positions,
        key=lambda name: (name != options.method, -compute_overlap(options.method, name)),
    )
    overlaps = np.array([[compute_overlap(first, second) for second in names] for first in names])
    return MethodAgreement(
        method_names=names, overlaps=overlaps, top_k=top_k, pool_size=len(pool_indices)
    )
