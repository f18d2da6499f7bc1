"""Forward selection: each step adds the feature that best explains the current residuals.

The model is a ridge regression on all one-vs-rest targets at once. Its loss is quadratic, so one
incremental Cholesky factor gives every candidate's gain with all weights refitted (orthogonal
least squares). A hinge or softmax loss costs more and is no better on held-out data.

Squared error favors a feature that identifies one class over a feature that divides many classes
into groups, although few features can separate many classes only in combination. Until there are
enough features for the classes, the gains are therefore damped to approximate a log-likelihood.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, offsets_to_row_indices
from featsel_cli.core.progress import track_progress
from featsel_cli.features.protocols import FeatureLabelMatrices, IndicatorMetadata
from featsel_cli.selection.ridge import IncrementalRidge, argsort_descending
from featsel_cli.selection.sampling import (
    BalancedSample,
    GreedySelection,
    compute_min_class_sizes,
    draw_balanced_sample,
    find_duplicate_columns,
)

TERM_RIDGE_PENALTY = 5.0
"""In documents: the effect of a term in fewer documents is mostly attributed to chance."""

TERM_SHRINKAGE = 0.5
"""An additional penalty, as a fraction of a term's variance.

It leaves some gain for a second, similar term, which new documents may have without the first.
"""

COLUMN_RIDGE_PENALTY = 1.0
"""In rows: enough to keep the system solvable although a column's indicators sum to 1."""

DAMPED_STEPS_PER_CLASS = 3
"""The damping of the gains falls linearly to 0 over this many steps for each class."""

MIN_STEP_LIMIT = 500
"""Beyond this many features, once the damping is 0, one ranking is as accurate as further steps."""

CANDIDATE_BLOCK_SIZE = 128
"""The number of terms that compete between two updates of the whole pool."""

MAX_TOTAL_CATEGORIES = 2048
"""The budget of indicators that the high-cardinality columns share."""

MIN_CATEGORIES_PER_COLUMN = 64
"""The number of indicators that a column may have regardless of that budget."""


def select_by_regression(
    batches: Iterable[FeatureLabelMatrices],
    class_sizes: IntArray,
    k: int,
    indicators: IndicatorMetadata | None = None,
) -> GreedySelection:
    """Greedily select up to `k` features by ridge regression on a sample of `batches`.

    They are terms, or the features that `indicators` describes. Return their indices and gains: the
    fraction of the targets' variance that each removes from the penalized loss. Ties go to the
    earlier candidate. A table column enters with all its indicators. Duplicate columns are omitted,
    and those that add no more than chance come last, with gain 0. So do the features beyond the
    step limit, in the order of their scores at that step.
    """
    sample = draw_balanced_sample(batches, class_sizes)
    indicators = indicators or IndicatorMetadata.from_term_count(sample.features.shape[1])
    is_available = ~find_duplicate_columns(sample.features, indicators)
    sample, indicators = _keep_frequent_indicators(sample, indicators)
    regression = _create_regression(
        sample, class_sizes, indicators.is_term[indicators.column_indices]
    )
    dampings = _compute_dampings(sample.label_indicator, class_sizes)
    k = min(k, int(is_available.sum()))
    selected: list[int] = []
    gains: list[float] = []
    with track_progress("features", k) as progress:
        while len(selected) < k:
            added, added_gains = _add_best_candidates(
                regression, indicators, np.flatnonzero(is_available), dampings[len(selected) :]
            )
            progress.advance(min(len(added), k - len(selected)))
            selected.extend(added)
            gains.extend(added_gains)
            is_available[added] = False
    return GreedySelection(np.array(selected[:k], np.int64), np.array(gains[:k]))


def _add_best_candidates(
    regression: IncrementalRidge,
    indicators: IndicatorMetadata,
    candidates: IntArray,
    dampings: FloatArray,
) -> GreedySelection:
    """Add the best column, or a run of the best terms, of `candidates` to `regression`.

    `dampings` has an entry for each remaining step. If the search has ended, return all
    `candidates` by descending score, with gain 0, and add none.
    """
    is_term = indicators.is_term
    indicator_offsets = np.searchsorted(indicators.column_indices, np.arange(len(is_term) + 1))
    scores = _score_candidates(regression, indicators, dampings[0] if len(dampings) else 0)
    ranked = candidates[argsort_descending(scores[candidates])]
    best = ranked[0]
    best_indicators = np.arange(*indicator_offsets[best : best + 2])
    is_chance = scores[best] <= 0 and not is_term[ranked].any()
    if is_chance or not len(dampings) or len(best_indicators) > regression.remaining_capacity:
        return GreedySelection(ranked, np.zeros(len(ranked)))
    if not is_term[best]:
        gain = regression.add_features(best_indicators).sum(keepdims=True)
        return GreedySelection(ranked[:1], gain)
    # The block is the terms that rank above every column.
    max_size = min(CANDIDATE_BLOCK_SIZE, regression.remaining_capacity)
    size = int(np.cumprod(is_term[ranked[:max_size]]).sum())
    best_excluded_gain = scores[ranked[size]] if size < len(ranked) else -np.inf
    block = indicator_offsets[ranked[:size]]
    added = regression.select_within_block(block, best_excluded_gain, dampings)
    return GreedySelection(indicators.column_indices[added], regression.add_features(added))


def _compute_dampings(label_indicator: sparse.csr_array, class_sizes: IntArray) -> FloatArray:
    """Return the damping for each step up to the limit: the number of classes left to separate.

    It starts at the effective number of classes (the inverse Simpson index), less the two that a
    single feature can separate. Multilabel data is not damped, since each label is predicted alone.
    """
    if label_indicator.sum(axis=1).max() > 1:
        return np.zeros(MIN_STEP_LIMIT)
    priors = class_sizes / class_sizes.sum()
    initial_damping = 1 / (priors @ priors) - 2
    step_limit = max(MIN_STEP_LIMIT, round(initial_damping * DAMPED_STEPS_PER_CLASS))
    dampings = initial_damping - np.arange(step_limit) / DAMPED_STEPS_PER_CLASS
    return np.asarray(np.maximum(dampings, 0))


def _create_regression(
    sample: BalancedSample, class_sizes: IntArray, is_term: BoolArray
) -> IncrementalRidge:
    """Return an empty regression on `sample`, whose matrix has term counts where `is_term`.

    If there are any, they and the weights of `sample` are rescaled in place.
    """
    if is_term.any():
        _normalize_term_counts(sample.features, is_term)
        _upweight_small_classes(sample, class_sizes)
    ridge = np.where(is_term, TERM_RIDGE_PENALTY, COLUMN_RIDGE_PENALTY)
    return IncrementalRidge(sample, ridge, np.where(is_term, TERM_SHRINKAGE, 0.0))


def _score_candidates(
    regression: IncrementalRidge, indicators: IndicatorMetadata, damping: float
) -> FloatArray:
    """Return each term's damped gain, and the part of each table column's that exceeds chance."""
    is_term = indicators.is_term
    all_gains = (
        regression.compute_gains(damping),
        regression.compute_gains(0),
        regression.compute_null_gains(),
    )
    # A column's indicators are correlated only through their means, which `absence_rates`
    # corrects for, as in Pearson's statistic. Subtracting the null gains removes the advantage
    # of having many categories.
    absence_rates = np.where(indicators.is_inverted, regression.means, 1 - regression.means)
    weights = np.where(is_term[indicators.column_indices], 1, absence_rates)
    damped_sums, gain_sums, null_sums = (
        np.bincount(indicators.column_indices, weights * gains, len(is_term)) for gains in all_gains
    )
    # The null gains are damped in the same ratio, so that damping cannot change a score's sign.
    ratios = np.divide(damped_sums, gain_sums, out=np.ones(len(is_term)), where=gain_sums > 0)
    return np.where(is_term, damped_sums, damped_sums - ratios * null_sums)


def _normalize_term_counts(features: sparse.csr_array, is_term: BoolArray) -> None:
    """Apply the classifier's sublinear scaling and L2 row norm to the columns where `is_term`.

    `features` is changed in place.
    """
    is_count = is_term[features.indices]
    if is_count.any():
        row_indices = offsets_to_row_indices(features.indptr)[is_count]
        values = 1 + np.log(features.data[is_count])
        values /= np.sqrt(np.bincount(row_indices, values**2))[row_indices]
        # A typical entry is then 1, so that the ridge penalty is measured in documents.
        features.data[is_count] = values / np.sqrt(np.mean(values**2))


def _upweight_small_classes(sample: BalancedSample, class_sizes: IntArray) -> None:
    """Divide `sample.weights` by the square root of the class size, in place, keeping their sum.

    This is halfway to the balanced weights that the classifier uses.
    """
    min_class_sizes = compute_min_class_sizes(sample.label_indicator, class_sizes)
    weights = sample.weights / np.sqrt(min_class_sizes)
    sample.weights[:] = weights * (sample.weights.sum() / weights.sum())


def _keep_frequent_indicators(
    sample: BalancedSample, indicators: IndicatorMetadata
) -> tuple[BalancedSample, IndicatorMetadata]:
    """Return both arguments with only each column's most frequent indicators, within its budget.

    The omitted categories of a column act as one.
    """
    high_cardinality_count = max(int(indicators.is_high_cardinality.sum()), 1)
    max_per_column = max(MAX_TOTAL_CATEGORIES // high_cardinality_count, MIN_CATEGORIES_PER_COLUMN)
    frequencies = sample.weights @ sample.features
    order = np.lexsort((-frequencies, indicators.column_indices))
    sorted_columns = indicators.column_indices[order]
    ranks_in_column = np.arange(len(order)) - np.searchsorted(sorted_columns, sorted_columns)
    kept = np.sort(order[ranks_in_column < max_per_column])
    if len(kept) == len(order):
        return sample, indicators
    return sample._replace(features=sample.features[:, kept]), indicators._replace(
        column_indices=indicators.column_indices[kept], is_inverted=indicators.is_inverted[kept]
    )
