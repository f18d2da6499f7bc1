"""Reads a data set as a ranking's training data was read, but with all its features.

`evaluate` and `report` compare a user's selection with the features that it leaves out.
"""

from collections.abc import Sequence
from dataclasses import fields, replace

from featsel_cli.core.schema import ColumnSpec, Schema
from featsel_cli.errors import DataError, UsageError
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.formats import ALL_INPUT_FORMATS
from featsel_cli.selection.ranking import BARE_LIST_NOUN, MIXED_NOUN, Ranking, TrainingMetadata
from featsel_cli.workflows.count import create_source
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset, resolve_bare_list


def align_job(job: Job, ranking: Ranking) -> tuple[Job, Ranking]:
    """Return `job` with the analysis and schema of `ranking`, and `ranking`, never a bare list.

    `job` must be rereadable. Raise UsageError if an option conflicts with `ranking`, and DataError
    if it lists a column that the input lacks, or a term that the analysis cannot produce.
    """
    if ranking.training_metadata:
        aligned = AlignedDataset.from_job(job, ranking)
    else:
        aligned = _align_by_inference(job, ranking)
    layout = aligned.dataset.layout
    # A format with indexed features has no roles to match, and declares no columns to add.
    if not ALL_INPUT_FORMATS[layout.dialect.format].has_indexed_features:
        reference = aligned.reference_schema
        if layout.schema.is_table:
            reference = reference._replace(schema=_add_other_columns(job, layout.schema))
        job = replace(job, reference_schema=reference)
    resolved_ranking = replace(aligned.ranking, training_metadata=ranking.training_metadata)
    return _apply_analysis(job, aligned), resolved_ranking


def replace_read_options(job: Job, read_options: ReadOptions) -> Job:
    """Return a copy of `job` that has `read_options`."""
    return replace(job, settings=replace(job.settings, read_options=read_options))


def _align_by_inference(job: Job, ranking: Ranking) -> AlignedDataset:
    """Return the data of `job` for a `ranking` that records no schema, such as a bare list.

    The label is inferred as by `score`.
    """
    options = job.settings.read_options
    if ranking.feature_noun == MIXED_NOUN:
        # The ranking's `source` names the text columns.
        unlabeled_job = replace_read_options(job, replace(options, label=(), no_label=True))
        text_columns = AlignedDataset.from_job(unlabeled_job, ranking).dataset.schema.text_columns
        options = replace(options, text=_list_column_numbers(text_columns))
    if ranking.is_table:
        options = replace(options, table=True)
    layout = replace_read_options(job, options).open_dataset().layout
    if ranking.feature_noun == BARE_LIST_NOUN:
        ranking = resolve_bare_list(ranking, layout.schema)
    if not ranking.is_table and not layout.schema.text_columns:
        raise DataError(
            f"{ranking.source_name} ranks terms, but {layout.dialect.source_name} was read as a "
            "table; name the text column with `--text NAME`"
        )
    metadata = TrainingMetadata(n_samples=0, label_name=None, classes=[], schema=layout.schema)
    return AlignedDataset.from_job(job, replace(ranking, training_metadata=metadata))


def _add_other_columns(job: Job, schema: Schema) -> Schema:
    """Return the `schema` of the input of `job` with every column that `score` would use.

    Raise UsageError if an option excludes a feature column of `schema`.
    """
    options = job.settings.read_options
    options = replace(
        options,
        # With --text and typed columns but no --table, the other columns are not features.
        table=options.table or not options.is_mixed_requested,
        label=_list_column_numbers(schema.label_columns),
        text=_list_column_numbers(schema.text_columns),
    )
    inferred = replace_read_options(job, options).open_dataset().schema
    available_indices = {
        column.field_index for column in inferred.feature_columns + inferred.unscored_columns
    }
    for column in schema.feature_columns:
        is_group = inferred.group_column and inferred.group_column.name == column.name
        if is_group or (options.ignore and column.field_index not in available_indices):
            raise UsageError(
                f"--vocab lists the column {column.name!r}, which "
                f"{'--group' if is_group else '--ignore'} excludes; remove it from one of them"
            )
    columns = {
        column.field_index: column for column in inferred.feature_columns + schema.feature_columns
    }
    return replace(schema, feature_columns=tuple(columns[index] for index in sorted(columns)))


def _list_column_numbers(columns: Sequence[ColumnSpec]) -> tuple[int, ...]:
    """Return the 1-based number of each of `columns`, as an option refers to it."""
    return tuple(column.field_index + 1 for column in columns)


def _apply_analysis(job: Job, aligned: AlignedDataset) -> Job:
    """Return `job` with every analyzer option set as for `aligned.ranking`, if there is text."""
    ranking = aligned.ranking
    requested = job.settings.resolve_analyzer_options(ranking.analyzer_options, ranking.source_name)
    if create_source(aligned.dataset, job.settings, requested).analyzer_options is None:
        return job
    if ranking.analyzer_options is None:
        ranking.term_part.validate_terms(requested)
    values = {field.name: getattr(requested, field.name) for field in fields(requested)}
    return replace(job, settings=replace(job.settings, explicit_analyzer_options=values))
