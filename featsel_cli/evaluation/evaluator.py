"""Runs an evaluation: chooses an analyzer, splits the rows, runs the trials and aggregates them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import compress

import numpy as np
from scipy import sparse

from featsel_cli.core.progress import ProgressCounter
from featsel_cli.errors import format_list, pluralize
from featsel_cli.evaluation.aggregation import (
    aggregate_fold_results,
    is_better_than_chance,
    score_majority_baseline,
)
from featsel_cli.evaluation.analyzer_candidates import format_nondefault_options
from featsel_cli.evaluation.cross_validation import FoldResult, TrialRunner, TrialSpec
from featsel_cli.evaluation.data import EvaluationData, EvaluationOptions
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.evaluation.leakage import find_leaks
from featsel_cli.evaluation.partitioning import (
    RowGroups,
    count_duplicates,
    partition_by_test_data,
    partition_into_folds,
)
from featsel_cli.evaluation.pruning import CandidatePruner
from featsel_cli.evaluation.results import (
    CrossValidationResult,
    DuplicateCounts,
    EvaluationResult,
    Leak,
    choose_recommended,
)
from featsel_cli.evaluation.sampling import EvaluationSample, sample_row_indices
from featsel_cli.evaluation.search import SearchPlan, plan_search, rank_analyzers
from featsel_cli.evaluation.splits import TrainTestSplit, find_first_occurrences
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import FeatureCounts
from featsel_cli.models import metrics
from featsel_cli.options.selection import CountOrPercent
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector, validate_class_counts
from featsel_cli.selection.vocabulary import describe_vocabulary_match, match_vocabulary

MAX_SAMPLE_NNZ = 12_000_000
"""About the size of the largest sample as single words. Its n-grams would take gigabytes."""

_MAX_LISTED_CLASSES = 5

SummaryFormatter = Callable[[FeatureCounts, list[str]], str]
"""Takes the counts of the training rows and the notes; returns the summary line."""


class Evaluator:
    """One evaluation of `grid`, on `test_sample` if there is one, or else by cross-validation."""

    def __init__(
        self,
        training_sample: EvaluationSample,
        test_sample: EvaluationSample | None,
        options: EvaluationOptions,
        grid: ParameterGrid,
    ) -> None:
        """Extract the features of both samples, and group the duplicate and --group rows.

        Without `test_sample`, `grid` is cross-validated. Raise DataError if the training rows have
        fewer than two classes, or nearly as many classes as rows.
        """
        sampled_fraction = Fraction(training_sample.row_count, training_sample.total_row_count)
        test_batches = test_sample.batches if test_sample else []
        self._data = EvaluationData(
            training_sample.batches + test_batches,
            training_sample.row_count,
            options.scale_df_limits(sampled_fraction),
        )
        validate_class_counts(self._compute_training_classes())
        self._row_groups = RowGroups.from_data(self._data)
        self._test_sample = test_sample
        self._grid = grid
        self._notes = list(training_sample.notes)

    def run_evaluation(
        self, format_summary: SummaryFormatter, progress: ProgressCounter
    ) -> EvaluationResult:
        """Choose an analyzer, test a classifier per selection, and return an `EvaluationResult`.

        `format_summary` builds its summary line, and `progress` counts the tested models. Call this
        only once: it appends notes, and may replace the data with a sample.
        """
        if self._grid.vocab:
            self._add_vocab_notes(self._grid.vocab)
        leaks = self._find_leaks()
        sizes = self._list_sizes()
        runner = TrialRunner(
            label_indicator=self._data.label_indicator,
            selection_sizes=sizes,
            vocab=self._grid.vocab,
            jobs=self._data.options.jobs,
            on_result=progress.advance,
        )
        training_group_ids = self._row_groups.compute_merged_ids()[: self._data.training_row_count]
        pruner = CandidatePruner(self._data, training_group_ids, runner, self._grid.seed)
        analyzers = rank_analyzers(self._data, self._grid, pruner)
        if analyzers:
            self._subsample_to_nnz_limit(pruner.estimate_nnz_per_row(analyzers[0]))
            runner = replace(runner, label_indicator=self._data.label_indicator)

        duplicates = count_duplicates(self._data, self._row_groups.duplicate_group_ids)
        self._add_duplicate_note(duplicates)
        plan = plan_search(self._data, self._grid, analyzers, self._create_splits(), pruner)
        self._notes += plan.notes
        progress.total_count = progress.completed_count + plan.count_models(len(sizes))
        results_by_spec = runner.run_trials(plan.groups, plan.splits)
        self._add_empty_selector_note(plan, results_by_spec)

        summary = self._build_summary(plan.groups[0].data.training_counts, format_summary)
        return replace(
            self._aggregate_results(results_by_spec, plan, summary),
            leaks=leaks,
            duplicates=duplicates,
            analyzer_options_by_spec={
                str(analyzer): format_nondefault_options(analyzer) for analyzer in analyzers
            },
        )

    def _list_sizes(self) -> list[CountOrPercent]:
        """Return the distinct selection sizes to evaluate."""
        if self._grid.vocab:
            return [CountOrPercent.parse(len(self._grid.vocab.unique_names))]
        return list(dict.fromkeys(self._grid.selection_sizes or self._data.compute_default_sizes()))

    def _add_vocab_notes(self, vocab: Ranking) -> None:
        """Add summary notes on the features of `vocab` that the data lacks, and on optimism.

        Raise DataError if it lacks all of them.
        """
        statistics = self._data.training_counts.create_statistics(jobs=1)
        match = match_vocabulary(statistics, vocab)
        self._notes += describe_vocabulary_match(match, vocab, self._data.feature_noun)
        if self._test_sample is None:
            self._notes.append(
                f"if {vocab.source_name} was selected on these rows, its scores are optimistic, "
                "since the selection has seen the held-out labels: pass `--test FILE` with new rows"
            )

    def _find_leaks(self) -> list[Leak]:
        """Return the leaks among the features of --vocab, or else all but the --stopwords."""
        data = self._data
        if data.options.bins is not None:
            # The threshold of a numeric leak may lie within one of the user's bins.
            data = data.rebuild_with_options(replace(data.options, bins=None))
        statistics = data.training_counts.create_statistics(data.options.jobs)
        if self._grid.vocab:
            match = match_vocabulary(statistics, self._grid.vocab)
            return find_leaks(statistics, match.feature_indices)
        feature_indices, _ = statistics.find_scorable_features(get_method("ig"))
        if stopwords := data.options.selection_options.stopwords:
            is_stopword = statistics.compute_stopword_mask(feature_indices, stopwords)
            feature_indices = feature_indices[~is_stopword]
        return find_leaks(statistics, feature_indices)

    def _compute_training_classes(self) -> ClassCounts:
        """Return the training rows' class counts, without the classes that only test rows have."""
        class_counts = self._data.training_counts.class_counts
        is_present = class_counts.class_sizes > 0
        raw_label_counts = class_counts.raw_label_counts.copy()
        for class_name in compress(class_counts.class_names, ~is_present):
            del raw_label_counts[class_name]
        return replace(
            class_counts,
            class_names=list(compress(class_counts.class_names, is_present)),
            class_sizes=class_counts.class_sizes[is_present],
            raw_label_counts=raw_label_counts,
        )

    def _subsample_to_nnz_limit(self, nnz_per_row: float) -> None:
        """Replace the data with a random sample if rows * `nnz_per_row` exceeds MAX_SAMPLE_NNZ.

        The df limits and the row groups are updated to match, and a summary note is added.
        """
        row_count = self._data.row_count
        if nnz_per_row * row_count <= MAX_SAMPLE_NNZ:
            return
        sample_size = int(MAX_SAMPLE_NNZ / nnz_per_row)
        row_indices = sample_row_indices(row_count, sample_size, self._grid.seed)
        options = self._data.options.scale_df_limits(Fraction(sample_size, row_count))
        self._data = self._data.rebuild_with_options(options, row_indices)
        duplicate_group_ids = self._row_groups.duplicate_group_ids[row_indices]
        self._row_groups = RowGroups(
            duplicate_group_ids=find_first_occurrences(duplicate_group_ids),
            group_ids=self._data.compute_group_ids(),
        )
        self._notes.append("rows sampled to fit the terms of the chosen analysis in memory")

    def _add_duplicate_note(self, duplicates: DuplicateCounts) -> None:
        """Add a summary note with the numbers of duplicates and label conflicts, if any."""
        if not duplicates.duplicate_count:
            return
        note = (
            f"{pluralize(duplicates.duplicate_count, f'duplicate {self._data.row_noun}')} "
            f"({duplicates.label_conflict_count:,} labeled differently from the first occurrence)"
        )
        if self._test_sample is None:
            note += ", each assigned to the same fold as its first occurrence"
        self._notes.append(note)

    def _create_splits(self) -> Sequence[TrainTestSplit]:
        """Return the cross-validation folds, or the one test split, and add summary notes."""
        if self._test_sample is None:
            splits, notes = partition_into_folds(self._data, self._row_groups, self._grid)
            self._notes += notes
            return splits
        test_name = self._test_sample.source_name
        splits, notes = partition_by_test_data(self._data, self._row_groups, test_name)
        # The first note describes the input's layout, which the test data usually shares.
        layout_notes = self._notes[:1]
        notes += [
            f"in the test data, {note}"
            for note in self._test_sample.notes
            if note not in layout_notes
        ]
        training_classes = set(self._compute_training_classes().class_names)
        unseen_classes = sorted(set(self._data.class_counts.class_names) - training_classes)
        if unseen_classes:
            class_list = format_list(map(repr, unseen_classes), _MAX_LISTED_CLASSES)
            notes.append(f"classes that occur only in the test data: {class_list}")
        self._notes += notes
        return splits

    def _add_empty_selector_note(
        self, plan: SearchPlan, results_by_spec: Mapping[TrialSpec, list[FoldResult]]
    ) -> None:
        """Add a note on the planned selectors that have no results, if there are any."""
        evaluated_selectors = {spec.selector for spec in results_by_spec}
        empty_selectors = [
            selector for selector in plan.groups[0].selectors if selector not in evaluated_selectors
        ]
        if empty_selectors:
            self._notes.append(f"omitted for selecting no features: {format_list(empty_selectors)}")

    def _build_summary(self, counts: FeatureCounts, format_summary: SummaryFormatter) -> str:
        """Return the summary line for `counts`, with all notes and those on unscorable features."""
        _, feature_notes = counts.create_statistics(jobs=1).find_scorable_features(get_method("ig"))
        counts = counts.replace_class_counts(self._compute_training_classes())
        return format_summary(counts, self._notes + feature_notes)

    def _aggregate_results(
        self,
        results_by_spec: Mapping[TrialSpec, list[FoldResult]],
        plan: SearchPlan,
        summary: str,
    ) -> EvaluationResult:
        """Return an `EvaluationResult` with the mean metrics of each selection over the splits.

        It includes the test against chance, and the recommended selection's per-class metrics and
        confusions. The first item of `results_by_spec` must be the baseline.
        """
        fold_results_by_selection = {
            aggregate_fold_results(spec, fold_results, self._grid.seed): fold_results
            for spec, fold_results in results_by_spec.items()
        }
        baseline, *selections = fold_results_by_selection
        test_indices = np.concatenate([split.test_indices for split in plan.splits])
        duplicate_group_ids = self._row_groups.duplicate_group_ids[test_indices]
        group_ids = self._row_groups.group_ids[test_indices]
        beats_chance = any(
            is_better_than_chance(
                fold_results_by_selection[selection], duplicate_group_ids, group_ids
            )
            for selection in selections
        )
        recommended = choose_recommended(selections, len(plan.splits))
        recommended_results = fold_results_by_selection[recommended]
        y_true = sparse.vstack([result.y_true for result in recommended_results], "csr")
        y_pred = sparse.vstack([result.y_pred for result in recommended_results], "csr")
        class_names = self._data.class_counts.class_names
        data_by_analysis = {data.analyzer_spec: data for data, _ in plan.groups}
        return EvaluationResult(
            baseline=baseline,
            selections=selections,
            fold_count=len(plan.splits),
            feature_noun=self._data.feature_noun,
            summary=summary,
            majority_baseline=score_majority_baseline(recommended_results, self._data),
            select_recommended=partial(
                self._select_features, data_by_analysis[recommended.analysis], recommended
            ),
            beats_chance=beats_chance,
            class_metrics=metrics.compute_class_metrics(y_true, y_pred, class_names),
            confusions=metrics.find_top_confusions(y_true, y_pred, class_names),
        )

    def _select_features(self, data: EvaluationData, result: CrossValidationResult) -> Ranking:
        """Return the selection that `result` describes, made on all training rows of `data`."""
        if self._grid.vocab:
            return self._grid.vocab
        row_indices = np.arange(data.training_row_count)
        # Only the statistics are used, but a fold must have a test row.
        split = TrainTestSplit(train_indices=row_indices, test_indices=row_indices[:1])
        statistics = data.build_fold(split, result.selector.needs_moments).statistics
        size = CountOrPercent.parse(result.top)
        options = result.selector.build_options(data.options.selection_options, size)
        return FeatureSelector(statistics, options).build_ranking()
