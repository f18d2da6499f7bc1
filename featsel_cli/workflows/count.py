"""Reads a job's inputs and counts their features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic

from featsel_cli.errors import DataError, UsageError, format_list, pluralize
from featsel_cli.features.counting import count_batches
from featsel_cli.features.factory import create_feature_source
from featsel_cli.features.protocols import CountsT_co, FeatureCounts, FeatureSource, StatisticsNeeds
from featsel_cli.features.text.merge import create_empty_counts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.dataset import Dataset
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.workflows.count_files import CountFileMerger
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings
from featsel_cli.workflows.summary import format_dataset_summary, format_multilabel_notes

_MAX_LISTED_LABELS = 5


@dataclass(frozen=True, eq=False, repr=False)
class CountResult(Generic[CountsT_co]):
    """Counts, and summary notes on how their inputs were read."""

    feature_counts: CountsT_co
    notes: list[str]
    column_hint: str = ""
    """As in `Layout`."""

    def format_summary(self, *extra_notes: str) -> str:
        """Return the numbers of rows, classes and features, with all notes; `extra_notes` last."""
        counts = self.feature_counts
        class_counts = counts.class_counts
        notes = list(self.notes)
        if self.column_hint:
            notes.append(self.column_hint)
        notes += format_multilabel_notes(class_counts, counts.row_noun)
        singletons = class_counts.singleton_classes
        if singletons:
            names = format_list(map(repr, singletons), _MAX_LISTED_LABELS)
            classes = pluralize(len(singletons), "class")
            notes.append(f"{classes} with only one {counts.row_noun}: {names}")
        merged_labels = class_counts.merged_labels
        if merged_labels:
            names = format_list(map(repr, merged_labels), _MAX_LISTED_LABELS)
            notes.append(f"merged labels that differ only in case or formatting: {names}")
        return format_dataset_summary(
            class_counts,
            row_noun=counts.row_noun,
            feature_noun=counts.feature_noun,
            feature_count=len(counts),
            notes=[*notes, *counts.format_notes(), *extra_notes],
        )


def create_source(
    dataset: Dataset, settings: Settings, analyzer_options: AnalyzerOptions | None = None
) -> FeatureSource:
    """Return the feature source of `dataset`. Raise UsageError if `settings` do not apply to it.

    `analyzer_options` default to those in `settings`.
    """
    analyzer_options = analyzer_options or settings.resolve_analyzer_options()
    source = create_feature_source(dataset.layout, analyzer_options, settings.bins)
    text_options = list(settings.explicit_analyzer_options)
    if settings.cluster:
        text_options.append("cluster")
    source.check_text_options(text_options)
    return source


def count_features(
    job: Job, methods: Iterable[ScoringMethod] = METHODS.values()
) -> CountResult[FeatureCounts]:
    """Read the inputs of `job`, and return the feature counts that `methods` need, with notes.

    Count files among the inputs are merged in. Raise DataError if no row is labeled.
    """
    needs = StatisticsNeeds.from_methods(list(methods))
    needs = needs._replace(documents=job.settings.audit_options.resamples is not None)
    merger = CountFileMerger(job.settings, needs.term_moments)
    dataset = _open_labeled_dataset(job, merger)
    result = _count_rows(dataset, job.settings, needs, merger)
    if merger.file_names and job.settings.read_options.is_mixed_requested:
        raise _create_mixed_counts_error(merger.file_names[0])
    if result is None or merger.file_names or job.settings.cluster:
        result = _merge_counts(result, dataset, merger)
    if not result.feature_counts.class_counts.n_samples:
        raise DataError(f"there is nothing to score: {_explain_no_rows(dataset, result.notes)}")
    return result


def count_corpus(job: Job) -> CountResult[TermCounts]:
    """Read the inputs of `job`, and return the term counts to save in a count file, with notes.

    Input with no labeled row gives empty counts. Raise DataError if columns are features.
    """
    settings = job.settings
    needs = StatisticsNeeds(term_moments=True)
    merger = CountFileMerger(settings, needs.term_moments)
    try:
        dataset = _open_labeled_dataset(job, merger)
    except EmptyInputError as error:
        return CountResult(create_empty_counts(settings.resolve_analyzer_options()), [str(error)])
    if dataset.schema.is_mixed:
        raise _create_mixed_counts_error("the output")
    if dataset.schema.is_table:
        raise DataError(
            f"{dataset.layout.dialect.source_name} is a table, but count files hold only terms; "
            "pass it directly to featsel score, or name its text column with `--text NAME`"
        )
    result = _merge_counts(_count_rows(dataset, settings, needs, merger), dataset, merger)
    counts = result.feature_counts
    if not counts.class_counts.n_samples:
        empty_counts = create_empty_counts(counts.analyzer_options)
        return CountResult(empty_counts, [_explain_no_rows(dataset, result.notes)])
    return result


def _open_labeled_dataset(job: Job, merger: CountFileMerger) -> Dataset:
    """Return the dataset of `job`, which passes the count files among its inputs to `merger`.

    Raise UsageError if --no-label is set.
    """
    if job.settings.read_options.no_label:
        raise UsageError(
            "counting needs labels; --no-label applies only to featsel filter with --vocab"
        )
    return job.open_dataset(merger.add_file)


def _count_rows(
    dataset: Dataset, settings: Settings, needs: StatisticsNeeds, merger: CountFileMerger
) -> CountResult[FeatureCounts] | None:
    """Read `dataset`, and return the feature counts that `needs` specifies, with notes.

    Return None if all inputs are count files. Those in `merger` supply the analyzer options.
    """
    if not dataset.has_data_inputs:
        return None
    analyzer_options = settings.resolve_analyzer_options(merger.analyzer_options)
    source = create_source(dataset, settings, analyzer_options)
    counts: FeatureCounts
    if settings.cluster:
        from featsel_cli.features.text.cluster import count_on_cluster

        counts = count_on_cluster(dataset, analyzer_options, needs.term_moments, settings.cluster)
    else:
        accumulator = source.create_accumulator(needs, dataset.jobs)
        # Documents that are kept for resampling have no weights.
        map_batches = dataset.map_batches if needs.documents else dataset.map_weighted_batches
        counts = count_batches(accumulator, map_batches, dataset.schema)
    notes = dataset.format_summary_notes()
    if dataset.sample_batch and not merger.file_names:
        notes += source.suggest_options(dataset.sample_batch)
    return CountResult(counts, notes, dataset.layout.column_hint)


def _merge_counts(
    row_result: CountResult[FeatureCounts] | None, dataset: Dataset, merger: CountFileMerger
) -> CountResult[TermCounts]:
    """Add `row_result`, the counts of `dataset`, if any, to `merger`, and return its total."""
    notes = []
    if row_result:
        merger.add_dataset_counts(row_result.feature_counts, dataset)
        notes = row_result.notes
    counts = merger.finalize()
    return CountResult(counts, notes + merger.format_notes(counts))


def _create_mixed_counts_error(file_name: str) -> DataError:
    """Return the error for options that add columns to the terms of the count file `file_name`."""
    return DataError(
        f"{file_name} is a count file, and count files hold only terms, not other columns; pass "
        "the data directly to featsel score, or remove --table, --numeric, --date and --categorical"
    )


def _explain_no_rows(dataset: Dataset, notes: list[str]) -> str:
    """Return the reason why `dataset` gave no row to count, followed by `notes`."""
    if dataset.labeled_row_count:
        reason = "the weight of every labeled row is zero"
    elif dataset.scan_statistics.unlabeled_count:
        reason = "no row has a label"
    else:
        reason = "the input is empty"
    return f"{reason} ({'; '.join(notes)})"
