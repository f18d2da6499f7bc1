"""Predicts every input row with a model that was selected and trained without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, CsrArray, FloatArray, IntArray
from featsel_cli.evaluation.cross_validation import TrialGroup, TrialRunner
from featsel_cli.evaluation.data import EvaluationData, EvaluationOptions
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.evaluation.input_rows import InputRows
from featsel_cli.evaluation.label_probabilities import compute_label_probabilities
from featsel_cli.evaluation.partitioning import RowGroups, partition_into_folds
from featsel_cli.evaluation.results import CrossValidationResult
from featsel_cli.evaluation.splits import TrainTestSplit, find_first_occurrences
from featsel_cli.models.linear import TargetType, infer_target_type, predict_label_indicator
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import CountOrPercent
from featsel_cli.readers.labels import RawLabels
from featsel_cli.writers.tabular import create_record_batch

PREDICTION_COLUMNS = ("label", "predicted", "label_probability", "duplicate_of")

_PROBABILITY_FORMAT = ".6g"
"""Significant digits, not decimals: the smallest probabilities are the ones to rank."""


class RowPredictions(NamedTuple):
    """The out-of-fold results of all rows of an input, in its order."""

    class_names: Sequence[str]
    target_type: TargetType
    is_labeled: BoolArray
    y_true: CsrArray
    """The label indicator, shape (n_rows, n_classes). An unlabeled row's entries are arbitrary."""
    y_pred: CsrArray
    label_probabilities: FloatArray
    """NaN for an unlabeled row."""
    first_occurrences: IntArray
    """The index of the first row that each row duplicates, or its own."""


def predict_out_of_fold(
    rows: InputRows,
    options: EvaluationOptions,
    grid: ParameterGrid,
    selection: CrossValidationResult,
) -> RowPredictions:
    """Cross-validate `selection` on all `rows`, in the folds of `grid`; return each row's result.

    A row without a label is predicted by the first fold's model.
    """
    is_labeled = rows.is_labeled
    data = _create_data(rows, options)
    row_groups = RowGroups.from_data(data)
    first_split, *other_splits = partition_into_folds(data, row_groups, grid).splits
    unlabeled_indices = np.arange(data.training_row_count, data.row_count)
    first_split = first_split._replace(
        test_indices=np.append(first_split.test_indices, unlabeled_indices)
    )
    decision_values = _compute_decision_values(data, [first_split, *other_splits], grid, selection)
    target_type = infer_target_type(np.diff(data.label_indicator.indptr))
    y_pred = sparse.csr_array(predict_label_indicator(decision_values, target_type))
    labeled = slice(data.training_row_count)
    label_probabilities = np.full(data.row_count, np.nan)
    label_probabilities[is_labeled] = compute_label_probabilities(
        decision_values[labeled], data.label_indicator[labeled], target_type, grid.seed
    )

    # `data` has the labeled rows first. This is each input row's index in it.
    order = np.argsort(np.argsort(~is_labeled, kind="stable"))
    return RowPredictions(
        class_names=data.class_counts.class_names,
        target_type=target_type,
        is_labeled=is_labeled,
        y_true=data.label_indicator[order],
        y_pred=y_pred[order],
        label_probabilities=label_probabilities,
        first_occurrences=find_first_occurrences(row_groups.duplicate_group_ids[order]),
    )


def iter_record_batches(
    rows: InputRows, predictions: RowPredictions, column_names: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """Yield the --keep columns and the PREDICTION_COLUMNS of each batch of `rows`."""
    start = 0
    for batch, passthrough_columns in zip(rows.batches, rows.passthrough_columns, strict=True):
        row_indices = np.arange(start, start + len(batch))
        start += len(batch)
        columns = [*passthrough_columns, *_build_columns(predictions, row_indices)]
        yield create_record_batch(columns, column_names)


def _create_data(rows: InputRows, options: EvaluationOptions) -> EvaluationData:
    """Return the labeled `rows` as training rows, followed by the others as test rows."""
    is_labeled = rows.is_labeled
    labeled_batches = rows.take(is_labeled)
    # A row without a class would make the data multilabel, so it gets a label that is never used.
    placeholder = next(
        label for batch in labeled_batches for label in sorted(batch.labels.find_used_values())
    )
    unlabeled_batches = [
        replace(batch, labels=RawLabels.from_constant(placeholder, len(batch)))
        for batch in rows.take(~is_labeled)
    ]
    return EvaluationData(labeled_batches + unlabeled_batches, int(is_labeled.sum()), options)


def _compute_decision_values(
    data: EvaluationData,
    splits: Sequence[TrainTestSplit],
    grid: ParameterGrid,
    selection: CrossValidationResult,
) -> FloatArray:
    """Return each row's decision values in the split that tests it, shape (n_rows, n_classes)."""
    if selection.analysis != data.analyzer_spec:
        # The search chose the analysis, so it has no user dictionary.
        data = data.apply_analyzer(AnalyzerOptions.from_spec(selection.analysis, None))
    runner = TrialRunner(
        label_indicator=data.label_indicator,
        selection_sizes=[CountOrPercent.parse(selection.top)],
        vocab=grid.vocab,
        jobs=data.options.jobs,
    )
    values_by_split = runner.iter_decision_values(TrialGroup(data, [selection.selector]), splits)
    decision_values = np.empty(data.label_indicator.shape)
    for split, split_values in zip(splits, values_by_split, strict=True):
        decision_values[split.test_indices] = split_values
    return decision_values


def _build_columns(predictions: RowPredictions, row_indices: IntArray) -> list[arrow.Array]:
    """Return the PREDICTION_COLUMNS of the rows at `row_indices`, with nulls for empty cells."""
    is_labeled = predictions.is_labeled[row_indices]
    probabilities = [
        float(format(probability, _PROBABILITY_FORMAT))
        for probability in predictions.label_probabilities[row_indices].tolist()
    ]
    first_occurrences = predictions.first_occurrences[row_indices]
    return [
        _mask_column(_format_classes(predictions, predictions.y_true[row_indices]), is_labeled),
        _format_classes(predictions, predictions.y_pred[row_indices]),
        arrow.from_nullable_floats(np.array(probabilities, float)),
        _mask_column(arrow.from_numpy(first_occurrences + 1), first_occurrences != row_indices),
    ]


def _format_classes(predictions: RowPredictions, indicator: CsrArray) -> arrow.Array:
    """Return the class name of each row of `indicator`, or for multilabel data a list of them."""
    names = arrow.take(arrow.from_strings(predictions.class_names), indicator.indices)
    if predictions.target_type is TargetType.MULTICLASS:
        return names
    return pa.LargeListArray.from_arrays(arrow.from_numpy(indicator.indptr.astype(np.int64)), names)


def _mask_column(column: arrow.Array, is_valid: BoolArray) -> arrow.Array:
    """Return `column` with a null wherever `is_valid` is False."""
    return column.take(pa.array(np.arange(len(column)), mask=~is_valid))
