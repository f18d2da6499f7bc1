"""Streams a data set through a model, which gives one row of predictions for each input row."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import lengths_to_offsets
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import format_list, pluralize
from featsel_cli.features.protocols import ResultT
from featsel_cli.models.metrics import ClassificationCounts
from featsel_cli.models.model import TrainedModel
from featsel_cli.models.predictor import DecisionCounts, Predictions, Predictor
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices, RawLabels
from featsel_cli.readers.passthrough import (
    build_output_names,
    build_passthrough_projection,
    get_passthrough_columns,
)
from featsel_cli.readers.variants import CategoryMatcher, normalize_label
from featsel_cli.workflows.count import create_source
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset
from featsel_cli.writers.output import check_binary_output, open_output
from featsel_cli.writers.predictions import PredictionBatchBuilder
from featsel_cli.writers.tabular import write_record_batches

_MAX_UNKNOWN_CLASSES_LISTED = 5
_UNLABELED_ACTION = "excluded from the metrics"


class EncodedDataset:
    """The data of a job, encoded as a model's training data was. It can be mapped once."""

    def __init__(self, job: Job, model: TrainedModel) -> None:
        """Open the inputs of `job` for `model`, or raise EmptyInputError if there is no data."""
        self.dataset = AlignedDataset.from_job(job, model.ranking, keep_empty_records=True).dataset
        if not self.dataset.has_data_inputs:
            raise EmptyInputError("the input")
        source = create_source(self.dataset, job.settings, model.ranking.analyzer_options)
        self.encoder = source.create_encoder(model.build_encoder_options())

    def map_matrices(self, function: Callable[[CsrMatrix, Batch], ResultT]) -> Iterator[ResultT]:
        """Yield `function(matrix, batch)` for each batch, in input order, computed in parallel.

        Raise EmptyInputError at the end if the input had neither rows nor a header.
        """
        yield from self.dataset.map_batches(
            lambda batch: function(self.encoder.transform(batch), batch),
            keep_unlabeled=True,
            projection_factory=build_passthrough_projection,
        )
        self.dataset.check_not_empty()


class PredictedBatch(NamedTuple):
    """The --keep columns of a batch, and its predictions."""

    kept_columns: list[arrow.Array]
    predictions: Predictions


class PredictionStream:
    """The predictions for a job's data, batch by batch. It can be iterated once.

    The counts and `format_summary` cover the batches iterated so far.
    """

    def __init__(self, job: Job, predictor: Predictor) -> None:
        """Open the inputs of `job` for `predictor`, or raise EmptyInputError if there are none."""
        self._predictor = predictor
        self._classes = predictor.model.classes
        self._encoded = EncodedDataset(job, predictor.model)
        schema = self._encoded.dataset.schema
        self._has_exact_labels = schema.has_exact_labels
        self._class_matcher = CategoryMatcher(self._classes, is_exact=self._has_exact_labels)
        self.column_names = build_output_names(schema, predictor.column_names)
        self.decision_counts = DecisionCounts()
        self.classification_counts = ClassificationCounts()
        """The outcomes of the labeled rows that have a prediction."""

    def __iter__(self) -> Iterator[PredictedBatch]:
        """Consume the input, yielding each batch's predictions and updating the counts."""
        for predicted, counts in self._encoded.map_matrices(self._predict_batch):
            self.decision_counts.merge_counts(predicted.predictions.counts)
            self.classification_counts.merge_counts(counts)
            yield predicted

    def iter_record_batches(self) -> Iterator[arrow.RecordBatch]:
        """Return an iterator that consumes the input, and yields the output rows."""
        builder = PredictionBatchBuilder(self._predictor, self.column_names)
        return (builder.build_batch(*predicted) for predicted in self)

    def format_summary(self) -> str:
        """Return the summary line, with the metrics if any row had a label."""
        dataset = self._encoded.dataset
        counts = self.classification_counts
        notes = []
        if counts.labeled_row_count:
            notes.append(f"accuracy {counts.accuracy:.3f}, macro-F1 {counts.macro_f1:.3f}")
        unknown_classes = sorted(counts.support.keys() - set(self._classes))
        if unknown_classes:
            listed = format_list(unknown_classes, _MAX_UNKNOWN_CLASSES_LISTED)
            notes.append(f"classes not in the training data: {listed}")
        notes += self._encoded.encoder.format_prediction_notes()
        for note in dataset.format_summary_notes(_UNLABELED_ACTION):
            if counts.labeled_row_count or _UNLABELED_ACTION not in note:
                notes.append(note)
        return format_prediction_summary(self._predictor, self.decision_counts, notes)

    def _predict_batch(
        self, matrix: CsrMatrix, batch: Batch
    ) -> tuple[PredictedBatch, ClassificationCounts]:
        """Return the predictions for `batch`, encoded as `matrix`, and their outcome counts."""
        predictions = self._predictor.predict(matrix, batch)
        counts = self._compare_with_labels(batch.labels, predictions)
        return PredictedBatch(get_passthrough_columns(batch), predictions), counts

    def _compare_with_labels(
        self, labels: RawLabels, predictions: Predictions
    ) -> ClassificationCounts:
        """Return the outcome counts of `predictions` against the true `labels`.

        Unlabeled rows and abstentions are excluded. A label that the model lacks is another class.
        """
        indices_by_name = {name: index for index, name in enumerate(self._classes)}
        class_indices = []
        for label in labels.raw_values:
            class_index = self._class_matcher.find_index(label)
            if class_index is None:
                name = label if self._has_exact_labels else normalize_label(label)
                class_index = indices_by_name.setdefault(name, len(indices_by_name))
            class_indices.append(class_index)
        y_true = LabelIndices.from_raw_labels(labels, np.array(class_indices, np.int64))
        is_counted = labels.is_labeled & ~predictions.is_abstained
        if predictions.counts.abstained_count:
            label_counts = np.diff(y_true.offsets)
            y_true = LabelIndices(
                y_true.class_indices[is_counted.repeat(label_counts)],
                lengths_to_offsets(label_counts * is_counted),
            )
        return ClassificationCounts.from_labels(
            y_true, predictions.labels, is_counted, list(indices_by_name)
        )


def write_predictions(job: Job, predictor: Predictor, path: str | None, format_name: str) -> str:
    """Write the predictions for `job` to `path` or stdout, and return the summary line.

    Raise UsageError if `format_name` is binary and the output is a terminal.
    """
    check_binary_output(format_name, path)
    stream = PredictionStream(job, predictor)
    with open_output(path) as output:
        write_record_batches(stream.iter_record_batches(), output, format_name)
    return stream.format_summary()


def format_prediction_summary(
    predictor: Predictor, counts: DecisionCounts, notes: list[str]
) -> str:
    """Return the summary line: the row count, the notes of `predictor` on `counts`, and `notes`."""
    rows = pluralize(counts.row_count, predictor.model.schema.row_noun)
    return "; ".join([f"{rows} predicted", *predictor.format_notes(counts), *notes])
