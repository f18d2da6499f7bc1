"""Fits the classifier to a data set's selected features, and saves it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, IntArray
from featsel_cli.core.heap import trim_heap
from featsel_cli.core.warning_filters import suppress_library_warnings
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounter, ClassCounts
from featsel_cli.features.encoding import TrainingMatrix, TrainingRows
from featsel_cli.features.label_indicator import finalize_label_indicator
from featsel_cli.features.protocols import ResultT
from featsel_cli.features.text.sample_counts import SampleTermCounts, count_sample_terms
from featsel_cli.features.union.names import (
    TERM_TYPE,
    expand_term_mask,
    format_text_source,
    interleave_items,
)
from featsel_cli.models.calibration import Calibration
from featsel_cli.models.linear import LinearModel, TargetType, infer_target_type
from featsel_cli.models.model import TrainedModel
from featsel_cli.models.out_of_fold import fit_out_of_fold_calibration
from featsel_cli.models.training import fit_linear_model
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.selection.ranking import Ranking, RankingColumn, TrainingMetadata
from featsel_cli.selection.selector import validate_class_counts
from featsel_cli.storage.model_file import serialize_model
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset
from featsel_cli.workflows.score import load_or_select_ranking
from featsel_cli.workflows.summary import format_dataset_summary, format_multilabel_notes
from featsel_cli.writers.output import open_output
from featsel_cli.writers.ranking import write_ranking


class TrainingResult(NamedTuple):
    """A trained model and its summary line."""

    model: TrainedModel
    summary: str


def train_classifier(job: Job, vocab: str | Ranking | None) -> TrainingResult:
    """Fit a linear model to the labeled rows of `job`, and return it with the summary line.

    `vocab` gives the features: a ranking, the path of one, or None to select from the same data.
    Raise DataError if no row is labeled, the classes are invalid or no feature varies.
    """
    with ExitStack() as cleanup:
        job, ranking = load_or_select_ranking(job, vocab, cleanup)
        if any(ranking.is_term):
            # Calibration may need the terms that were not selected.
            job = job.make_rereadable(cleanup)
        return _train_on_ranking(job, ranking)


def save_model(model: TrainedModel, path: str | None, format_name: str = "tsv") -> None:
    """Write `model` to `path`, or to stdout if that is None."""
    with open_output(path) as output:
        write_ranking(serialize_model(model), output, format_name, jobs=1)


def _train_on_ranking(job: Job, ranking: Ranking) -> TrainingResult:
    """Return the result of `train_classifier` for the features of `ranking`."""
    aligned = AlignedDataset.from_job(job, ranking)
    ranking = aligned.ranking
    dataset = aligned.dataset
    class_counter = ClassCounter(dataset.schema)
    training_rows, batch_labels = _load_labeled_rows(aligned, class_counter)
    if not batch_labels:
        notes = "; ".join(dataset.format_summary_notes())
        raise DataError(
            f"the input has no labeled rows to learn from ({notes}); select the label column "
            "with `--label NAME`"
        )
    class_counts, label_indicator = finalize_label_indicator(class_counter, batch_labels)
    class_counts.validate_labels()
    validate_class_counts(class_counts)
    target_type = infer_target_type(np.diff(label_indicator.indptr))
    with suppress_library_warnings():
        encoded = training_rows.fit_transform()
        # Free the raw rows before the solver allocates its own copy of the matrix.
        del training_rows
        trim_heap()
        if not encoded.matrix.count_nonzero():
            raise DataError(
                f"every feature in {ranking.source_name} is absent or constant in the input, so "
                "there is nothing to learn from; select from this data with featsel score"
            )
        linear_model, calibration = _fit_calibrated_model(
            job, ranking, encoded, label_indicator, target_type
        )
    model = TrainedModel(
        ranking=_build_model_ranking(ranking, encoded, class_counts),
        target_type=target_type,
        linear_model=linear_model,
        column_encodings=encoded.column_encodings,
        calibration=calibration,
    )
    return TrainingResult(model, _format_summary(dataset, ranking, class_counts))


def _fit_calibrated_model(
    job: Job,
    ranking: Ranking,
    encoded: TrainingMatrix,
    label_indicator: CsrArray,
    target_type: TargetType,
) -> tuple[LinearModel, Calibration]:
    """Fit the classifier and its calibration to `encoded`, the rows of `job`."""

    def count_all_terms(row_indices: IntArray) -> SampleTermCounts:
        """Read `job` again, and return every term of its labeled rows at `row_indices`."""
        assert encoded.analyzer_options
        dataset = AlignedDataset.from_job(job, ranking).dataset
        terms = ranking.term_part.unique_names
        return count_sample_terms(dataset.map_batches, encoded.analyzer_options, terms, row_indices)

    jobs = job.settings.jobs
    output_counts = [encoding.output_count for encoding in encoded.column_encodings]
    is_term = expand_term_mask(ranking.is_term, output_counts)
    arguments = encoded.matrix, label_indicator, target_type
    linear_model = fit_linear_model(*arguments, jobs)
    return linear_model, fit_out_of_fold_calibration(*arguments, is_term, count_all_terms, jobs)


def _load_labeled_rows(
    aligned: AlignedDataset, class_counter: ClassCounter
) -> tuple[TrainingRows, list[LabelIndices]]:
    """Read the labeled rows of `aligned`; return their selected features and labels by batch.

    The labels are also added to `class_counter`.
    """
    batch_labels = []

    def map_batches(function: Callable[[Batch], ResultT]) -> Iterator[ResultT]:
        """Yield `function(batch)` for each batch, and append its labels to `batch_labels`."""

        def process_batch(batch: Batch) -> tuple[LabelIndices, ResultT]:
            """Count the labels of `batch`; return their indices and `function(batch)`."""
            return class_counter.add_labels(batch.labels), function(batch)

        for labels, result in aligned.dataset.map_batches(process_batch):
            batch_labels.append(labels)
            yield result

    training_rows = aligned.create_encoder().load_training_rows(map_batches)
    return training_rows, batch_labels


def _build_model_ranking(
    ranking: Ranking, encoded: TrainingMatrix, class_counts: ClassCounts
) -> Ranking:
    """Return the features of `ranking`, with the statistics and metadata of the training rows."""
    names = ranking.unique_names
    column_names = ranking.column_part.unique_names
    feature_columns = tuple(
        column._replace(name=name)
        for name, column in zip(column_names, encoded.schema.feature_columns, strict=True)
    )
    schema = replace(encoded.schema, feature_columns=feature_columns)
    columns: dict[str, RankingColumn] = {}
    if schema.is_mixed:
        sources = interleave_items(
            ranking.is_term, repeat(format_text_source(schema)), column_names
        )
        columns["source"] = arrow.from_strings(sources)
    if schema.is_table:
        column_types = [column.type for column in feature_columns]
        types = interleave_items(ranking.is_term, repeat(TERM_TYPE), column_types)
        columns["type"] = arrow.from_strings(types)
    if encoded.df is not None:
        columns["df"] = np.array(interleave_items(ranking.is_term, encoded.df, repeat(0)))
    if encoded.analyzer_options:
        columns["analysis"] = arrow.from_strings([str(encoded.analyzer_options)] * len(names))
    metadata = TrainingMetadata(
        n_samples=class_counts.n_samples,
        label_name=schema.label_reference,
        classes=class_counts.class_names,
        schema=schema,
        dictionary=encoded.analyzer_options.dictionary if encoded.analyzer_options else None,
    )
    return replace(
        Ranking.from_names(schema.feature_noun, names, columns, metadata),
        source_name="the model",
        has_legacy_escaping=ranking.has_legacy_escaping,
    )


def _format_summary(dataset: Dataset, ranking: Ranking, class_counts: ClassCounts) -> str:
    """Return the summary line of `train`: the numbers of rows, classes and features, then notes."""
    schema = dataset.schema
    notes = format_multilabel_notes(class_counts, schema.row_noun)
    notes += dataset.format_summary_notes()
    notes += ranking.notes
    summary = format_dataset_summary(
        class_counts,
        row_noun=schema.row_noun,
        feature_noun=schema.feature_noun,
        feature_count=len(ranking.unique_names),
        notes=notes,
    )
    return f"trained on {summary}"
