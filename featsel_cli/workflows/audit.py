"""Measures the drift and the stability of a job's features, as its options request."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from featsel_cli.errors import ParseError, pluralize
from featsel_cli.features.protocols import FeatureStatistics, ResultT, StatisticsNeeds
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.selection.audit import FeatureAudit
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector, find_scorable_features
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset


def compute_feature_audit(job: Job, statistics: FeatureStatistics) -> FeatureAudit:
    """Return the measures that the rereadable `job` requests for the features of `statistics`."""
    settings = job.settings
    find_scorable_features(statistics, settings.method)  # Raises if nothing can be scored.
    audit = FeatureAudit(settings.audit_options)
    if settings.audit_options.drift is not None:
        audit = _measure_drift(job, statistics, audit)
    if settings.audit_options.resamples:
        from featsel_cli.selection.stability import measure_stability

        needs = StatisticsNeeds.from_methods(settings.required_methods)
        rows = statistics.feature_counts.load_rows(job.open_dataset, needs, settings.bins)
        audit = measure_stability(
            statistics, rows, settings.selection_options, audit, settings.jobs
        )
    return audit


def _measure_drift(job: Job, statistics: FeatureStatistics, audit: FeatureAudit) -> FeatureAudit:
    """Return `audit` with the PSI of each scorable feature. Raise DataError if no row is compared.

    The other features have NaN, and the drift data need not have them.
    """
    assert job.drift_job
    method_name = job.settings.selection_options.method
    ranking = FeatureSelector(statistics, SelectionOptions(method_name)).build_ranking()
    ranking = replace(ranking, source_name="the ranking")
    counts = statistics.feature_counts
    psi = np.full(len(counts), np.nan)
    note = ""
    with ExitStack() as cleanup:
        drift_job = job.drift_job.make_rereadable(cleanup)

        def map_drift_batches(function: Callable[[Batch], ResultT]) -> Iterator[ResultT]:
            """Yield `function(batch)` for all rows, labeled or not, and describe them in `note`."""
            nonlocal note
            dataset = _open_drift_data(drift_job, ranking)
            yield from dataset.map_batches(function, keep_unlabeled=True)
            input_names = ", ".join(path.name for path in drift_job.inputs)
            source_name = input_names or dataset.layout.dialect.source_name
            row_count = dataset.scan_statistics.row_count
            if not row_count:
                raise EmptyInputError(source_name)
            note = f"psi against {pluralize(row_count, counts.row_noun)} of {source_name}"

        psi[ranking.feature_indices] = counts.compute_psi(
            ranking.feature_indices, map_drift_batches, job.open_dataset, job.settings.bins
        )
    return audit._replace(psi=psi, notes=[*audit.notes, note])


def _open_drift_data(job: Job, ranking: Ranking) -> Dataset:
    """Open the inputs of the rereadable `job`, with columns matched to those of `ranking`.

    A file without a header may fit only if it is known to have no labels, and no option says so.
    """
    # `ranking` records what these options did. The drift data may lack or reorder their columns.
    options = replace(
        job.settings.read_options,
        label=(),
        text=(),
        ignore=(),
        keep=(),
        numeric=(),
        date=(),
        categorical=(),
        table=False,
    )

    def open_dataset(no_label: bool) -> Dataset:
        """Open the inputs with or without --no-label."""
        settings = replace(job.settings, read_options=replace(options, no_label=no_label))
        return AlignedDataset.from_job(replace(job, settings=settings), ranking).dataset

    try:
        return open_dataset(no_label=False)
    except ParseError:
        return open_dataset(no_label=True)
