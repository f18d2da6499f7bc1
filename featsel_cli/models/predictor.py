"""Converts encoded rows to the columns of `predict`: classes, margins and probabilities.

The decision values choose the classes, and the probabilities describe that choice. Only
--threshold and --top-classes, which order or cut the probabilities, let those choose instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import (
    AnyArray,
    BoolArray,
    FloatArray,
    IntArray,
    iter_slices,
    lengths_to_offsets,
)
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.errors import DataError, UsageError
from featsel_cli.models.contributions import ContributionFinder
from featsel_cli.models.linear import TargetType, compute_decision_margin, predict_label_indicator
from featsel_cli.models.model import TrainedModel
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.readers.variants import find_positive_class

_DECIMALS = 6
_DECISION_VALUE_CHUNK_SIZE = 1 << 16


class PredictionOptions(NamedTuple):
    """The parsed `WhyKeywords` and `ProbabilityKeywords`."""

    why: bool = False
    probability: bool = False
    top_classes: int | None = None
    min_probability: float | None = None
    threshold: float | None = None
    positive: str | None = None

    @property
    def decides_by_probability(self) -> bool:
        """True if the probabilities choose the classes, and not the decision values."""
        return self.top_classes is not None or self.threshold is not None

    @property
    def needs_probabilities(self) -> bool:
        """True if any option requires a calibrated model."""
        return self.probability or self.min_probability is not None or self.decides_by_probability


_SCALAR_OPTIONS = PredictionOptions(), PredictionOptions(probability=True)


class PredictionColumn(NamedTuple):
    """An output column, with one value for each row, or with a list if there are `offsets`."""

    kind: Literal["number", "class", "feature"]
    """For a class or a feature, `values` holds indices."""
    values: AnyArray
    offsets: IntArray | None = None
    is_null: BoolArray | None = None


@dataclass(eq=False, repr=False)
class DecisionCounts:
    """Row counts for the summary line, which accumulate over batches."""

    row_count: int = 0
    abstained_count: int = 0
    changed_count: int = 0
    """The rows whose probabilities chose other classes than their decision values."""

    def merge_counts(self, other: Self) -> None:
        """Add the counts of `other` to these, in place."""
        self.row_count += other.row_count
        self.abstained_count += other.abstained_count
        self.changed_count += other.changed_count

    @property
    def coverage(self) -> float:
        """The fraction of the rows that have a prediction, or 1 if there are no rows."""
        return 1 - self.abstained_count / max(self.row_count, 1)


class Predictions(NamedTuple):
    """The results for one batch."""

    columns: dict[str, PredictionColumn]
    labels: LabelIndices
    """The predicted classes. They do not count in a row that `is_abstained`."""
    is_abstained: BoolArray
    counts: DecisionCounts


class _Decisions(NamedTuple):
    """The results for consecutive rows, as arrays that concatenate. Unrequested ones are empty."""

    class_indices: IntArray
    """The predicted classes of all the rows, in turn."""
    label_counts: IntArray
    margins: FloatArray
    is_abstained: BoolArray
    is_changed: BoolArray = np.zeros(0, bool)
    probabilities: FloatArray = np.zeros(0)
    """One for each of `class_indices`."""
    top_class_indices: IntArray = np.zeros((0, 0), np.int64)
    """Shape (n_rows, top_classes), like `top_probabilities`."""
    top_probabilities: FloatArray = np.zeros((0, 0))


class Predictor:
    """Applies a model under fixed options. Threads may share one."""

    def __init__(self, model: TrainedModel, options: PredictionOptions) -> None:
        """Raise UsageError if `options` do not suit `model`, or DataError if it is uncalibrated."""
        _validate_options(model, options)
        self.model = model
        self.options = options
        self._is_multiclass = model.target_type is TargetType.MULTICLASS
        self._positive_index = 1
        if options.positive is not None:
            self._positive_index = find_positive_class(options.positive, model.classes)

    @cached_property
    def _contribution_finder(self) -> ContributionFinder:
        return ContributionFinder(self.model)

    @cached_property
    def column_names(self) -> list[str]:
        """The names of the output columns, in order."""
        no_rows = CsrMatrix(np.zeros(0), np.zeros(0, np.int64), np.zeros(1, np.int64))
        return list(self.predict(no_rows).columns)

    def predict(self, matrix: CsrMatrix, batch: Batch | None = None) -> Predictions:
        """Return the predictions for `matrix`, the encoding of `batch`. Text needs no `batch`.

        Rows are processed in chunks, which bounds the memory used when there are many classes.
        """
        row_count = len(matrix.indptr) - 1
        # Converted once here, or else `decision_function` would do it for every chunk.
        matrix = CsrMatrix(matrix.data, matrix.indices.astype(np.int64), matrix.indptr)
        is_known = None
        if self.options.needs_probabilities:
            is_known = self.model.find_rows_with_known_feature(matrix, batch)
        chunks = []
        rows_per_chunk = _DECISION_VALUE_CHUNK_SIZE // len(self.model.linear_model.intercepts)
        for rows in iter_slices(max(row_count, 1), rows_per_chunk):
            chunk = CsrMatrix(*matrix[:2], matrix.indptr[rows.start : rows.stop + 1])
            chunks.append(self._decide_chunk(chunk, None if is_known is None else is_known[rows]))
        decisions = chunks[0]
        if len(chunks) > 1:
            decisions = _Decisions(*map(np.concatenate, zip(*chunks, strict=True)))
        labels = LabelIndices(decisions.class_indices, lengths_to_offsets(decisions.label_counts))
        counts = DecisionCounts(
            row_count=row_count,
            abstained_count=int(np.count_nonzero(decisions.is_abstained)),
            changed_count=int(np.count_nonzero(decisions.is_changed)),
        )
        columns = self._build_columns(decisions, labels, matrix)
        return Predictions(columns, labels, decisions.is_abstained, counts)

    def predict_row(
        self, matrix: CsrMatrix, batch: Batch | None, class_values: Sequence[object]
    ) -> tuple[dict[str, Any], DecisionCounts]:
        """Return `predict` for a `matrix` of one row: its cells by column name, and its counts.

        For one class per row, scalars take a third of the time of `predict`'s masks and offsets.
        """
        if not self._is_multiclass or self.options not in _SCALAR_OPTIONS:
            predictions = self.predict(matrix, batch)
            columns = predictions.columns.items()
            cells = {name: self.list_cells(column, class_values)[0] for name, column in columns}
            return cells, predictions.counts
        decision_values = self.model.linear_model.decision_function(matrix)
        class_index = int(decision_values.argmax())
        second_best, best = sorted(decision_values[0].tolist())[-2:]
        cells = {"predicted": class_values[class_index], "margin": _round((best - second_best) / 2)}
        if self.options.probability:
            probabilities = self._calibrate(decision_values, matrix, batch)
            cells["probability"] = _round(probabilities.item(class_index))
        return cells, DecisionCounts(row_count=1)

    def list_cells(self, column: PredictionColumn, class_values: Sequence[object]) -> list[Any]:
        """Return each row's cell of `column` as Python values, with `class_values` for classes."""
        values: list[Any] = column.values.tolist()
        if column.kind != "number":
            names = class_values if column.kind == "class" else self.model.feature_names
            values = [names[index] for index in values]
        if column.is_null is not None:
            pairs = zip(values, column.is_null.tolist(), strict=True)
            return [None if is_null else value for value, is_null in pairs]
        if column.offsets is None:
            return values
        return [values[start:end] for start, end in pairwise(column.offsets.tolist())]

    def compute_probabilities(self, matrix: CsrMatrix, batch: Batch | None = None) -> FloatArray:
        """Return the (n_rows, n_classes) probabilities of `matrix`, the encoding of `batch`."""
        return self._calibrate(self.model.linear_model.decision_function(matrix), matrix, batch)

    def format_notes(self, counts: DecisionCounts) -> list[str]:
        """Return the summary notes on the coverage and the decision rule; [] by default."""
        options = self.options
        notes = []
        if options.threshold is not None:
            subject = "a label"
            if self._is_multiclass:
                subject = repr(self.model.classes[self._positive_index])
            notes.append(f"{subject} is predicted from a probability of {options.threshold:g}")
        if counts.changed_count:
            flag = "--top-classes" if options.threshold is None else "--threshold"
            notes.append(f"{counts.changed_count:,} changed by {flag}")
        if options.min_probability is not None:
            notes.append(f"{counts.abstained_count:,} left empty, coverage {counts.coverage:.3f}")
        return notes

    def _calibrate(
        self, decision_values: FloatArray, matrix: CsrMatrix, batch: Batch | None
    ) -> FloatArray:
        """Return the probabilities of `decision_values`, those of `batch` encoded as `matrix`."""
        model = self.model
        assert model.calibration
        is_known = model.find_rows_with_known_feature(matrix, batch)
        return model.calibration.compute_probabilities(decision_values, model.target_type, is_known)

    def _decide_chunk(self, matrix: CsrMatrix, is_known: BoolArray | None) -> _Decisions:
        """Return the decisions for `matrix`, with probabilities if the mask `is_known` is given."""
        model = self.model
        options = self.options
        decision_values = model.linear_model.decision_function(matrix)
        is_predicted = predict_label_indicator(decision_values, model.target_type)
        margins = compute_decision_margin(decision_values, model.target_type)
        is_abstained: BoolArray = np.zeros(len(margins), bool)
        if is_known is None or not model.calibration:
            return _Decisions(*_list_classes(is_predicted), margins, is_abstained)

        probabilities = model.calibration.compute_probabilities(
            decision_values, model.target_type, is_known
        )
        order = np.zeros((len(margins), 0), np.int64)
        if options.top_classes:
            # Equal probabilities, such as equal priors, keep the order of the decision values.
            order = np.lexsort([-decision_values, -probabilities])
        is_changed: BoolArray = np.zeros(len(margins), bool)
        if options.decides_by_probability:
            default_prediction = is_predicted
            is_predicted = self._predict_from_probabilities(probabilities, order)
            is_changed = np.asarray((is_predicted != default_prediction).any(axis=1))
        if options.top_classes and options.threshold is not None and self._is_multiclass:
            order = np.argsort(~is_predicted, axis=1)
        if options.min_probability is not None:
            is_confident = is_predicted & (probabilities >= options.min_probability)
            is_abstained = np.asarray(is_predicted.any(axis=1) & ~is_confident.any(axis=1))
            if not self._is_multiclass:
                is_predicted = is_confident
        top_class_indices = order[:, : options.top_classes].copy()
        return _Decisions(
            *_list_classes(is_predicted),
            margins=margins,
            is_abstained=is_abstained,
            is_changed=is_changed,
            probabilities=probabilities[is_predicted],
            top_class_indices=top_class_indices,
            top_probabilities=probabilities[np.arange(len(order))[:, None], top_class_indices],
        )

    def _predict_from_probabilities(self, probabilities: FloatArray, order: IntArray) -> BoolArray:
        """Return the mask of the classes that reach --threshold, or without it the most probable.

        All have shape (n_rows, n_classes). Only the second rule reads `order`, the sorted classes.
        """
        threshold = self.options.threshold
        if threshold is not None:
            is_predicted = probabilities >= threshold
            if self._is_multiclass:
                is_predicted[:, 1 - self._positive_index] = ~is_predicted[:, self._positive_index]
            return is_predicted
        is_predicted = probabilities > (1 if self._is_multiclass else 0.5)
        if self.model.target_type is not TargetType.MULTILABEL:
            is_predicted[np.arange(len(order)), order[:, 0]] = True
        return is_predicted

    def _build_columns(
        self, decisions: _Decisions, labels: LabelIndices, matrix: CsrMatrix
    ) -> dict[str, PredictionColumn]:
        """Return the output columns that the options request, by name and in order."""
        options = self.options
        label_offsets = None if self._is_multiclass else labels.offsets
        has_nulls = self._is_multiclass and options.min_probability is not None
        columns = {
            "predicted": PredictionColumn(
                "class",
                labels.class_indices,
                label_offsets,
                is_null=decisions.is_abstained if has_nulls else None,
            ),
            "margin": PredictionColumn("number", decisions.margins.round(_DECIMALS)),
        }
        if options.probability:
            probabilities = decisions.probabilities.round(_DECIMALS)
            columns["probability"] = PredictionColumn("number", probabilities, label_offsets)
        if options.top_classes:
            top_indices = decisions.top_class_indices
            offsets = np.arange(len(top_indices) + 1) * top_indices.shape[1]
            probabilities = decisions.top_probabilities.ravel().round(_DECIMALS)
            columns["classes"] = PredictionColumn("class", top_indices.ravel(), offsets)
            columns["probabilities"] = PredictionColumn("number", probabilities, offsets)
        if options.why:
            contributors = self._contribution_finder.find_top_features(matrix, labels)
            columns["why"] = PredictionColumn("feature", *contributors)
        return columns


def _round(value: float) -> float:
    """Return `value` rounded to `_DECIMALS` places as NumPy rounds arrays, unlike `round`."""
    scale: int = 10**_DECIMALS
    return round(value * scale, 0) / scale


def _list_classes(is_predicted: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the classes in the (n_rows, n_classes) mask, row by row, and each row's count."""
    row_count, class_count = is_predicted.shape
    row_indices, class_indices = np.divmod(is_predicted.ravel().nonzero()[0], class_count)
    return class_indices, np.bincount(row_indices, minlength=row_count)


def _validate_options(model: TrainedModel, options: PredictionOptions) -> None:
    """Raise UsageError if `options` are invalid for `model`, or DataError if it is uncalibrated."""
    bounds = {"--min-probability": options.min_probability, "--threshold": options.threshold}
    for flag, value in bounds.items():
        if value is not None and not 0 <= value <= 1:
            raise UsageError(f"{flag} must be between 0 and 1, got {value}")
    is_multiclass = model.target_type is TargetType.MULTICLASS
    if options.positive is not None and (options.threshold is None or not is_multiclass):
        raise UsageError(
            "--positive applies only with --threshold, to a model of two classes; remove it"
        )
    if options.threshold is not None and is_multiclass and len(model.classes) != 2:
        raise UsageError(
            f"--threshold requires two classes or several labels per row, but the model has "
            f"{len(model.classes):,} mutually exclusive classes; pass `--min-probability P` instead"
        )
    if options.needs_probabilities and not model.calibration:
        raise DataError(
            f"{model.ranking.source_name} is from an earlier featsel and has no probabilities; "
            "train again with featsel train"
        )
