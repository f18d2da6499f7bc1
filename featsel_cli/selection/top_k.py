"""Ordering of features by descending score.

Scores that print the same are tied. Ties at a score of 0 are broken by p-value, and all remaining
ties by name.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray, IntArray, lengths_to_offsets, stable_argsort

ResultT = TypeVar("ResultT")

SCORE_FORMAT = ".10g"
_TIE_TOLERANCE = 2e-9
"""Scores whose relative difference exceeds this cannot print the same under SCORE_FORMAT."""
_MIN_LONG_INTEGER = 1e10
_MAX_LONG_INTEGER = 1e15
"""Integers in this range are printed in full, since SCORE_FORMAT would round a large count."""

NameLookup = Callable[[IntArray], arrow.StringArray]
"""Returns the names of the features at the given indices."""
PValueLookup = Callable[[IntArray], FloatArray]
"""Returns the p-values of the features at the given indices."""


def flush_subnormals(numbers: FloatArray) -> FloatArray:
    """Return `numbers` with 0 for each subnormal value, which mawk would read as a string."""
    return np.where(np.abs(numbers) < np.finfo(float).smallest_normal, 0.0, numbers)


def format_unique_scores(scores: FloatArray) -> tuple[list[str], IntArray]:
    """Return the distinct `scores` as ascending strings, and each score's index among them."""
    values, inverse_indices = np.unique(flush_subnormals(scores), return_inverse=True)
    template = f"%{SCORE_FORMAT}"
    texts = [template % value for value in values.tolist()]
    is_long = (values >= _MIN_LONG_INTEGER) & (values < _MAX_LONG_INTEGER)
    for index in np.flatnonzero(is_long & (values == values.round(0))):
        texts[index] = f"{values[index]:.0f}"
    return texts, inverse_indices


def select_top_k(
    scores: FloatArray,
    get_names: NameLookup,
    k: int | None = None,
    get_p_values: PValueLookup | None = None,
) -> IntArray:
    """Return the indices of the `k` highest `scores`, or of all if `k` is None, in rank order.

    `get_names` and `get_p_values` break ties, and are called only for candidates for the top k.
    """
    indices = select_top_k_with_ties(scores, k)
    indices = indices[arrow.argsort_strings(get_names(indices))]
    if get_p_values is not None:
        zero_positions = np.flatnonzero(scores[indices] == 0)
        if len(zero_positions) > 1:
            zero_indices = indices[zero_positions]
            p_value_ranks = _compute_dense_ranks(-get_p_values(zero_indices))
            indices[zero_positions] = zero_indices[stable_argsort(p_value_ranks)]
    return indices[stable_argsort(_compute_dense_ranks(scores[indices]))[:k]]


def select_top_k_with_ties(scores: FloatArray, k: int | None) -> IntArray:
    """Return the ascending indices of the `k` highest `scores` and of their possible ties."""
    if k is None or k >= len(scores):
        return np.arange(len(scores))
    lower_bound, _ = _compute_tie_interval(np.partition(scores, -k)[-k])
    return np.flatnonzero(scores >= lower_bound)


def compute_rank(
    index: int, scores: FloatArray, get_names: NameLookup, get_p_values: PValueLookup | None
) -> int:
    """Return the 1-based position that `select_top_k` would give the feature at `index`."""
    lower_bound, upper_bound = _compute_tie_interval(scores[index])
    neighbors = np.flatnonzero((scores >= lower_bound) & (scores <= upper_bound))
    order = select_top_k(
        scores[neighbors],
        _restrict_lookup(get_names, neighbors),
        get_p_values=_restrict_lookup(get_p_values, neighbors) if get_p_values else None,
    )
    return int(np.sum(scores > upper_bound) + np.argmax(neighbors[order] == index)) + 1


def _restrict_lookup(
    lookup: Callable[[IntArray], ResultT], indices: IntArray
) -> Callable[[IntArray], ResultT]:
    """Return a version of `lookup` that takes positions in `indices`."""
    return lambda positions: lookup(indices[positions])


def _compute_dense_ranks(scores: FloatArray) -> IntArray:
    """Return 0 for the `scores` that print the same as the highest, 1 for the next, and so on."""
    values, inverse_indices = np.unique(scores, return_inverse=True)
    # The difference between huge values of opposite signs overflows, and still compares as large.
    with np.errstate(over="ignore"):
        differs_from_next = ~np.isclose(values[:-1], values[1:], rtol=_TIE_TOLERANCE, atol=0)
    close_indices = np.flatnonzero(~differs_from_next)
    texts, text_indices = format_unique_scores(values[[close_indices, close_indices + 1]].ravel())
    printed_lower, printed_upper = np.array(texts, float)[text_indices].reshape(2, -1)
    differs_from_next[close_indices] = printed_lower != printed_upper
    ranks = lengths_to_offsets(differs_from_next[::-1])[::-1]
    return ranks.take(inverse_indices)


def _compute_tie_interval(score: float) -> tuple[float, float]:
    """Return the bounds of an interval that contains every value that prints like `score`."""
    lower_bound, upper_bound = sorted([score * (1 - _TIE_TOLERANCE), score * (1 + _TIE_TOLERANCE)])
    return lower_bound, upper_bound
