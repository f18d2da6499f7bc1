"""Counts, scores and selects: the path that every selection takes."""

from contextlib import ExitStack
from dataclasses import replace

from featsel_cli.features.protocols import FeatureCounts
from featsel_cli.readers.inputs import InputPath
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.audit import NO_AUDIT
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector
from featsel_cli.workflows.count import CountResult, count_features
from featsel_cli.workflows.job import Job


def create_job_selector(job: Job, counts: CountResult[FeatureCounts]) -> FeatureSelector:
    """Create the selector of `job` over `counts`, measuring stability and drift if requested.

    It reopens the inputs only if `job.settings.needs_second_pass`.
    """
    statistics = counts.feature_counts.create_statistics(
        job.settings.jobs, lambda function: job.open_dataset().map_batches(function)
    )
    audit = NO_AUDIT
    if job.settings.audit_options.has_measures:
        # A plain `score` needs none of the modules that read and encode new data.
        from featsel_cli.workflows.audit import compute_feature_audit

        audit = compute_feature_audit(job, statistics)
    return FeatureSelector(statistics, job.settings.selection_options, audit)


def compute_ranking(
    job: Job, counts: CountResult[FeatureCounts] | None = None
) -> tuple[Ranking, CountResult[FeatureCounts]]:
    """Score and select the features of `job`, and return the ranking and the feature counts.

    If `counts` is None, read the inputs to compute them.
    """
    with ExitStack() as cleanup:
        if job.settings.needs_second_pass:
            job = job.make_rereadable(cleanup)
        counts = counts or count_features(job, job.settings.required_methods)
        selector = create_job_selector(job, counts)
        selector.prune_to_top_k()
        return selector.build_ranking(), counts


def load_or_select_ranking(
    job: Job, vocab: str | Ranking | None, cleanup: ExitStack, needs_value_counts: bool = False
) -> tuple[Job, Ranking]:
    """Return the job to continue with, and a ranking: `vocab` itself, or the file at that path.

    If `vocab` is None, select from the data of `job`, which stays rereadable until `cleanup`
    closes. With `needs_value_counts`, columns are then binned even if the method needs no bins.
    """
    if isinstance(vocab, Ranking):
        return job, vocab
    if vocab is not None:
        from featsel_cli.storage.ranking_file import read_ranking

        return job, read_ranking(InputPath(vocab))
    job = job.make_rereadable(cleanup)
    methods = job.settings.required_methods
    if needs_value_counts:
        methods.append(get_method("iv"))
    ranking, counts = compute_ranking(job, count_features(job, methods))
    if counts.column_hint:
        ranking = replace(ranking, notes=[counts.column_hint, *ranking.notes])
    # Free the counts of all features before the next pass over the data.
    return job, ranking.detach_from_counts()
