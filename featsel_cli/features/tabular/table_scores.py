"""Builds and scores the contingency tables of columns, with the same formulas as for terms.

`label_set_indicator` is that of `ColumnCounts`: if it is given, tables have one column for each
label set rather than for each class.
"""

import numpy as np

from featsel_cli.core.arrays import AnyArray, BoolArray, FloatArray, IntArray, safe_divide
from featsel_cli.features.tabular.column_counts import ColumnSummary
from featsel_cli.features.tabular.moments import COUNT, M2, MEAN, SHIFT
from featsel_cli.scoring import formulas, one_vs_rest
from featsel_cli.scoring.contingency import AnovaGroups, ContingencyTable
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.scoring.permutation import estimate_null_distribution
from featsel_cli.scoring.reductions import (
    compute_masked_max,
    compute_weighted_mean,
    create_score_function,
)

_RELATIVE_ROUNDING_ERROR = 1e-13


def get_column_sums(column: ColumnSummary, method: ScoringMethod, for_test: bool) -> AnyArray:
    """Return the moments or counts of `column` that `method` reads, with classes along axis 1.

    `for_test` selects unsupervised bins, since bins fitted to the classes bias any p-value.
    """
    if method.needs_numeric_values:
        return column.moments
    if for_test and column.p_value_bins:
        return column.p_value_bins.counts
    return column.counts


def build_contingency_tables(sums: FloatArray, method: ScoringMethod) -> ContingencyTable:
    """Return the tables of `sums`: results of `get_column_sums`, stacked along a last axis."""
    if not method.needs_numeric_values:
        return ContingencyTable(sums)
    sizes = sums[COUNT]
    # Means are taken relative to the largest class's shift, to keep their precision.
    origin = np.take_along_axis(sums[SHIFT], sizes.argmax(axis=0)[None], axis=0)
    means = np.where(sizes > 0, (sums[SHIFT] - origin) + sums[MEAN], 0)
    groups = AnovaGroups(
        sizes=sizes,
        centered_means=means - compute_weighted_mean(means, sizes),
        ss_within=sums[M2].sum(axis=0),
    )
    return ContingencyTable(sizes[None], numeric_groups=groups)


def build_column_contingency_table(
    column: ColumnSummary, method: ScoringMethod
) -> ContingencyTable:
    """Return the table by which `method` scores `column`."""
    sums = get_column_sums(column, method, for_test=False)
    return build_contingency_tables(sums[..., None].astype(float), method)


def split_one_vs_rest(
    tables: ContingencyTable, label_set_indicator: FloatArray | None = None
) -> ContingencyTable:
    """Return a two-class table for each class and each of `tables`, in class-major order."""
    in_class_counts = sum_by_class(tables.counts, label_set_indicator)
    rest_counts = tables.value_totals[:, None] - in_class_counts
    value_count, class_count = in_class_counts.shape[:2]
    split = ContingencyTable(
        np.stack([in_class_counts, rest_counts], axis=1).reshape(value_count, 2, -1)
    )
    if tables.numeric_groups is not None:
        split.numeric_groups = _split_anova_groups(
            tables.numeric_groups, split.class_totals, class_count, label_set_indicator
        )
    return split


def _split_anova_groups(
    groups: AnovaGroups,
    split_sizes: FloatArray,
    class_count: int,
    label_set_indicator: FloatArray | None,
) -> AnovaGroups:
    """Return the one-vs-rest form of `groups`; `split_sizes` is (2, n_classes * n_features)."""
    class_sizes, rest_sizes = split_sizes
    class_means = groups.centered_means.ravel()
    if label_set_indicator is not None:
        class_sums = label_set_indicator @ (groups.sizes * groups.centered_means)
        class_means = safe_divide(class_sums.ravel(), class_sizes)
    rest_means = safe_divide(-class_means * class_sizes, rest_sizes)
    split = AnovaGroups(
        sizes=split_sizes, centered_means=np.stack([class_means, rest_means]), ss_within=np.zeros(0)
    )
    # The differences among the other classes now count as variation within the rest.
    ss_between = np.tile(groups.ss_between, class_count)
    ss_among_rest = ss_between - split.ss_between
    ss_among_rest *= ss_among_rest > _RELATIVE_ROUNDING_ERROR * ss_between
    return split._replace(ss_within=np.tile(groups.ss_within, class_count) + ss_among_rest)


def sum_by_class(counts: AnyArray, label_set_indicator: FloatArray | None) -> FloatArray:
    """Return `counts`, shape (..., n_label_sets, n_features), summed over each class's sets."""
    return counts if label_set_indicator is None else label_set_indicator @ counts


def split_presence_tables(tables: ContingencyTable) -> ContingencyTable:
    """Return a present/absent table for each value and each of `tables`, in value-major order."""
    present = np.moveaxis(tables.counts, 0, 1).reshape(len(tables.class_totals), -1)
    class_sizes = np.tile(tables.class_totals, len(tables.counts))
    return ContingencyTable(
        np.stack([present, class_sizes - present]),
        occurrence_sums=present,
        token_totals=class_sizes,
    )


def compute_combined_scores(
    method: ScoringMethod,
    combine: str,
    tables: ContingencyTable,
    label_set_indicator: FloatArray | None = None,
) -> FloatArray:
    """Return the score of each of `tables` under `combine`, without the correction for chance."""
    if combine == "joint":
        return compute_table_scores(tables, method)
    if combine == "mean":
        scores = compute_one_vs_rest_scores(method, tables, label_set_indicator)
        class_sizes = sum_by_class(tables.class_totals, label_set_indicator)
        return compute_weighted_mean(scores, class_sizes)
    scores, is_estimable = score_estimable_classes(method, tables, label_set_indicator)
    return compute_masked_max(scores, is_estimable, method.is_ranked_by_magnitude)


def score_estimable_classes(
    method: ScoringMethod, tables: ContingencyTable, label_set_indicator: FloatArray | None
) -> tuple[FloatArray, BoolArray]:
    """Return the one-vs-rest scores, and a mask of those that may decide a maximum.

    Both have shape (n_classes, n_features).
    """
    split = split_one_vs_rest(tables, label_set_indicator)
    class_sizes = sum_by_class(tables.class_totals, label_set_indicator)
    min_group_sizes = one_vs_rest.compute_min_group_size(class_sizes, tables.n_samples)
    is_estimable = one_vs_rest.compute_estimable_mask(
        split, np.tile(min_group_sizes, len(class_sizes))
    )
    scores = compute_table_scores(split, method)
    return scores.reshape(class_sizes.shape), is_estimable.reshape(class_sizes.shape)


def compute_one_vs_rest_scores(
    method: ScoringMethod, tables: ContingencyTable, label_set_indicator: FloatArray | None = None
) -> FloatArray:
    """Return each class's score against the rest, shape (n_classes, n_features)."""
    scores = compute_table_scores(split_one_vs_rest(tables, label_set_indicator), method)
    return scores.reshape(-1, len(tables.n_samples))


def compute_table_scores(tables: ContingencyTable, method: ScoringMethod) -> FloatArray:
    """Return the score of each of `tables`, with its values combined by `method.value_mode`."""
    statistic = create_score_function(method)
    if method.value_mode == "all":
        return statistic(tables)
    value_scores = statistic(split_presence_tables(tables)).reshape(tables.value_totals.shape)
    if method.value_mode == "mean":
        return compute_weighted_mean(value_scores, tables.value_totals)
    return compute_masked_max(value_scores, tables.value_totals)


def is_predictive(counts: IntArray) -> bool:
    """Return True if G² of `counts`, shape (n_values, n_classes), exceeds its chance level."""
    g2 = formulas.compute_g2(ContingencyTable(counts[..., np.newaxis].astype(float)))
    return bool(estimate_null_distribution(counts, formulas.compute_g2).adjust_scores(g2)[0] > 0)
