"""Stability selection: how often random halves of the rows select each feature.

The halves come in complementary pairs, and each has half of the rows of every class.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from featsel_cli.core.arrays import BoolArray, CsrArray, FloatArray, IntArray, stable_argsort
from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.progress import track_progress
from featsel_cli.errors import pluralize
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.features.row_store import RowStore
from featsel_cli.options.selection import CountOrPercent, SelectionOptions
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.audit import FeatureAudit
from featsel_cli.selection.filters import EmptySelectionError, find_drifted_features
from featsel_cli.selection.selector import FeatureSelector
from featsel_cli.selection.strategies import get_strategy

_DEFAULT_SQUARED_TOP_PER_FEATURE = 0.8
"""If nothing limits the selection, a half-sample selects √(0.8 · p) of the p features."""


def measure_stability(
    statistics: FeatureStatistics,
    rows: RowStore,
    options: SelectionOptions,
    audit: FeatureAudit,
    jobs: int | None,
) -> FeatureAudit:
    """Return `audit` with the fraction of half-samples of `rows` that select each feature.

    `statistics` are those of all `rows`. The halves are selected from on up to `jobs` threads.
    """
    resample_count = audit.options.resamples
    assert resample_count
    is_eligible = _find_eligible_features(statistics, options, audit)
    half_options = _build_half_sample_options(options, statistics.class_counts.n_samples)
    note = f"stability over {pluralize(resample_count, 'half-sample')}"
    if not options.top and not options.has_method_filters:
        # Every half would select every feature that it has.
        top_k = math.ceil(math.sqrt(_DEFAULT_SQUARED_TOP_PER_FEATURE * max(is_eligible.sum(), 1)))
        half_options = replace(half_options, top=CountOrPercent.parse(top_k))
        note += f", each with `--top {top_k}`"
    strata = _find_strata(rows.label_indicator)

    def select_from_pair(first_index: int) -> list[IntArray]:
        """Return the selections of half-sample `first_index` and, unless it is last, the next."""
        generator = np.random.default_rng([audit.options.seed or 0, first_index])
        halves = rows.count_halves(draw_half_sample(strata, generator))
        return [
            _select_features(half, half_options, is_eligible)
            for half in halves[: resample_count - first_index]
        ]

    # A greedy strategy holds large matrices, and multiplies them on all cores.
    thread_count = 1 if get_strategy(options.strategy).needs_second_pass else jobs
    selection_counts: FloatArray = np.zeros(len(is_eligible))
    with track_progress("resamples", resample_count) as progress:
        for pair in parallel_map(select_from_pair, range(0, resample_count, 2), thread_count):
            for feature_indices in pair:
                # A feature that is selected for several classes is incremented once.
                selection_counts[feature_indices] += 1
            progress.advance(len(pair))
    return audit._replace(stability=selection_counts / resample_count, notes=[*audit.notes, note])


def draw_half_sample(strata: IntArray, generator: np.random.Generator) -> BoolArray:
    """Return a mask of a random half of the rows of each stratum, rounded up or down.

    `strata` holds each row's non-negative stratum.
    """
    shuffled = generator.permutation(len(strata))
    rows_by_stratum = shuffled[stable_argsort(strata[shuffled])]
    row_mask = np.zeros(len(strata), bool)
    row_mask[rows_by_stratum[generator.integers(2) :: 2]] = True
    return row_mask


def _find_strata(label_indicator: CsrArray) -> IntArray:
    """Return the size rank of each row's smallest class, or n_classes for a row without one."""
    row_count, class_count = label_indicator.shape
    size_ranks = np.argsort(np.argsort(label_indicator.sum(axis=0), kind="stable"))
    row_indices, class_indices = label_indicator.nonzero()
    strata = np.full(row_count, class_count)
    np.minimum.at(strata, row_indices, size_ranks[class_indices])
    return strata


def _find_eligible_features(
    statistics: FeatureStatistics, options: SelectionOptions, audit: FeatureAudit
) -> BoolArray:
    """Return a mask of the scorable features that pass --stopwords and --max-psi.

    Those filters give the same result for every half-sample.
    """
    feature_indices, _ = statistics.find_scorable_features(get_method(options.method))
    is_excluded = find_drifted_features(audit, feature_indices)
    if options.stopwords:
        is_excluded |= statistics.compute_stopword_mask(feature_indices, options.stopwords)
    is_eligible = np.zeros(len(statistics.feature_counts), bool)
    is_eligible[feature_indices[~is_excluded]] = True
    return is_eligible


def _build_half_sample_options(options: SelectionOptions, row_count: int) -> SelectionOptions:
    """Return `options` without stop words, and with row counts as percentages of `row_count`."""

    def convert_to_percent(limit: CountOrPercent | None) -> CountOrPercent | None:
        """Return `limit` as a percentage of `row_count`, or None if it is None."""
        if limit is None or limit.is_percent:
            return limit
        return CountOrPercent(limit.value * Fraction(100, row_count), is_percent=True)

    return replace(
        options,
        stopwords=None,
        min_df=convert_to_percent(options.min_df),
        max_df=convert_to_percent(options.max_df),
        max_missing=convert_to_percent(options.max_missing),
    )


def _select_features(
    statistics: FeatureStatistics, options: SelectionOptions, is_eligible: BoolArray
) -> IntArray:
    """Return the indices of the eligible features that a half-sample selects, which may be none."""
    no_features = np.zeros(0, np.int64)
    feature_indices, _ = statistics.find_scorable_features(get_method(options.method))
    feature_indices = feature_indices[is_eligible[feature_indices]]
    if not len(feature_indices) or len(statistics.class_counts.class_names) < 2:
        return no_features
    try:
        selector = FeatureSelector(statistics, options, feature_indices=feature_indices)
        selector.prune_to_top_k()
        return selector.select_features(selector.top_k).feature_indices
    except EmptySelectionError:
        return no_features
