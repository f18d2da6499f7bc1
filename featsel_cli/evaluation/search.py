"""Chooses the analyzers, selectors and folds to evaluate, within a limit on the cost."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from featsel_cli.errors import format_list
from featsel_cli.evaluation.analyzer_candidates import propose_analyzer_options
from featsel_cli.evaluation.cross_validation import TrialGroup
from featsel_cli.evaluation.data import EvaluationData
from featsel_cli.evaluation.grid import BASELINE_SELECTOR, ParameterGrid, SelectorSpec
from featsel_cli.evaluation.pruning import CandidatePruner
from featsel_cli.evaluation.splits import TrainTestSplit
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.cleaning_hints import detect_clean_steps

MAX_EXHAUSTIVE_SEARCH_COST = 1_000_000
"""Up to this cost per model, every selector and every analyzer is evaluated in full."""
MAX_TOTAL_COST = 200_000_000
"""Above this cost per model times the number of folds, only some folds are evaluated."""

_MIN_EVALUATED_FOLDS = 2


class SearchPlan(NamedTuple):
    """The trials to run, and summary notes on what was compared or skipped."""

    groups: list[TrialGroup]
    """The first group has the best analyzer, and its first selector is the baseline."""
    splits: Sequence[TrainTestSplit]
    notes: list[str]

    def count_models(self, size_count: int) -> int:
        """Return the number of classifiers to fit for `size_count` selection sizes."""
        # The baseline has one model per split, whatever the sizes.
        sized_selector_count = sum(len(group.selectors) for group in self.groups) - 1
        return len(self.splits) * (1 + sized_selector_count * size_count)


def rank_analyzers(
    data: EvaluationData, grid: ParameterGrid, pruner: CandidatePruner
) -> list[AnalyzerOptions]:
    """Return candidate analyzer options for `data`, best first as `pruner` measures them.

    Return [] if there is no text, the user set an analyzer, or all candidates fail. Cleaning is
    tried only with the best analyzer, since trying it with all would double the cost.
    """
    texts = data.sample_texts_for_analyzer_search()
    if not texts:
        return []
    selector = _choose_comparison_selector(_list_selectors(data, grid))
    analyzers = pruner.rank_analyzer_options(propose_analyzer_options(texts), selector)
    if not analyzers:
        return []
    clean_steps = detect_clean_steps(texts)
    if not clean_steps:
        return analyzers
    best_variants = [analyzers[0], replace(analyzers[0], clean=clean_steps)]
    return pruner.rank_analyzer_options(best_variants, selector) + analyzers[1:]


def plan_search(
    data: EvaluationData,
    grid: ParameterGrid,
    analyzers: Sequence[AnalyzerOptions],
    splits: Sequence[TrainTestSplit],
    pruner: CandidatePruner,
) -> SearchPlan:
    """Return a plan that evaluates the selectors of `grid` under the first of `analyzers`.

    On small data, each other analyzer is evaluated with one selector. On large data, default
    selectors are pruned and default folds are skipped.
    """
    notes = []
    if len(analyzers) > 1:
        notes.append(f"analyses compared, best first: {' / '.join(map(str, analyzers))}")
    best_analyzer = analyzers[0] if analyzers else None
    best_data = data.apply_analyzer(best_analyzer)
    model_cost = _estimate_model_cost(best_data)

    selectors = _list_selectors(data, grid)
    other_groups = []
    if model_cost <= MAX_EXHAUSTIVE_SEARCH_COST:
        other_groups = [
            TrialGroup(data.apply_analyzer(analyzer), [_choose_comparison_selector(selectors)])
            for analyzer in analyzers[1:]
        ]
    elif not grid.has_explicit_selectors:
        survivors = pruner.prune_selectors(selectors, best_analyzer)
        pruned_selectors = [selector for selector in selectors if selector not in survivors]
        if pruned_selectors:
            notes.append(f"pruned for low scores on a sample: {format_list(pruned_selectors)}")
        selectors = survivors

    max_fold_count = max(MAX_TOTAL_COST // model_cost, _MIN_EVALUATED_FOLDS)
    if len(splits) > max_fold_count and not (grid.folds or grid.has_explicit_selectors):
        notes.append(f"only {max_fold_count} folds evaluated, to save time (see --folds)")
        splits = splits[:max_fold_count]
    best_group = TrialGroup(best_data, [BASELINE_SELECTOR, *selectors])
    return SearchPlan(groups=[best_group, *other_groups], splits=splits, notes=notes)


def _list_selectors(data: EvaluationData, grid: ParameterGrid) -> list[SelectorSpec]:
    """Return the (method, strategy) pairs of `grid`, given the filter options of `data`."""
    return grid.list_selectors(has_method_filters=data.options.selection_options.has_method_filters)


def _choose_comparison_selector(selectors: Sequence[SelectorSpec]) -> SelectorSpec:
    """Return the selector with which to compare analyzers: a `forward` one, or else the first.

    `forward` is preferred because n-grams overlap.
    """
    for selector in selectors:
        if selector.strategy == "forward":
            return selector
    return selectors[0]


def _estimate_model_cost(data: EvaluationData) -> int:
    """Return non-zero values times classes, which is roughly proportional to fitting time."""
    return max(data.training_nnz, 1) * len(data.class_counts.class_names)
