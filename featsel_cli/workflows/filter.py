"""Streams a data set through the encoder of its selected features and into a writer."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

from featsel_cli.core.schema import ReferenceSchema
from featsel_cli.errors import pluralize
from featsel_cli.features.tabular.categories import build_categories, count_raw_values
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.selection.ranking import Ranking
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset
from featsel_cli.workflows.score import load_or_select_ranking
from featsel_cli.writers.base import DatasetWriter
from featsel_cli.writers.factory import create_dataset_writer
from featsel_cli.writers.options import FilterOutputOptions
from featsel_cli.writers.output import open_output


def write_filtered_data(job: Job, vocab: str | Ranking | None, target: FilterOutputOptions) -> str:
    """Write the data of `job` to `target` with only the selected features; return the summary.

    `vocab` is a ranking, the path of one, or None to select from the same data.
    """
    with ExitStack() as cleanup:
        job, ranking = load_or_select_ranking(job, vocab, cleanup, target.has_evidence)
        reference_schema = None
        if target.needs_categories and _may_lack_categories(ranking):
            job = job.make_rereadable(cleanup)
            reference_schema = _collect_categories(AlignedDataset.from_job(job, ranking))
        aligned = AlignedDataset.from_job(job, ranking, reference_schema, keep_empty_records=True)
        dataset = aligned.dataset
        writer = create_dataset_writer(
            dataset, aligned.reference_schema, target, aligned.create_encoder
        )
        with open_output(target.output) as output:
            writer.write_dataset(dataset, output)
            dataset.check_not_empty()
            # Closing raises if an input changed between the passes, which discards the output.
            cleanup.close()
    return _format_summary(dataset, aligned.ranking, writer)


def _may_lack_categories(ranking: Ranking) -> bool:
    """Return True if `ranking` may list columns, but has no schema that holds their categories."""
    has_schema = ranking.training_metadata and ranking.training_metadata.schema
    return ranking.feature_noun != "term" and not has_schema


def _collect_categories(aligned: AlignedDataset) -> ReferenceSchema:
    """Read the data once, and return its reference schema with the categories that it lacked."""
    schema = aligned.dataset.schema
    value_counts = {column.name: Counter[str]() for column in schema.categorical_features}
    if value_counts:
        batches = aligned.dataset.map_batches(
            Batch.get_categorical_columns, keep_unlabeled=True, weight_mode="ignore"
        )
        for columns in batches:
            for counter, cells in zip(value_counts.values(), columns, strict=True):
                counter.update(count_raw_values(cells)[0])
    feature_columns = list(schema.feature_columns)
    for index, column in enumerate(schema.feature_columns):
        if column.name in value_counts and column.categories is None:
            categories, _ = build_categories(value_counts[column.name], column, schema.na_values)
            feature_columns[index] = column._replace(
                type="categorical", categories=tuple(sorted(categories))
            )
    reference_schema = aligned.reference_schema
    return reference_schema._replace(
        schema=replace(reference_schema.schema, feature_columns=tuple(feature_columns))
    )


def _format_summary(dataset: Dataset, ranking: Ranking, writer: DatasetWriter[object]) -> str:
    """Return the summary line of `filter`: the row and feature counts, the format and any notes."""
    row_count = dataset.scan_statistics.row_count
    schema = dataset.schema
    features = pluralize(len(ranking.unique_names), schema.feature_noun)
    rows = pluralize(row_count, schema.row_noun)
    parts = [f"{rows}, {features} kept, as {writer.format_name}"]
    if row_count:
        parts += writer.encoder.format_notes(row_count)
    parts += dataset.format_summary_notes("kept")
    parts += ranking.notes
    parts += writer.format_label_notes(dataset.labeled_row_count > 0)
    return "; ".join(parts)
