"""The `evaluate` workflow: samples the inputs of a job, and compares selections on them."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from featsel_cli.core.progress import track_progress
from featsel_cli.core.schema import ReferenceSchema
from featsel_cli.core.warning_filters import suppress_library_warnings
from featsel_cli.errors import UsageError, format_list, pluralize
from featsel_cli.evaluation.data import EvaluationOptions
from featsel_cli.evaluation.evaluator import Evaluator
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.evaluation.input_rows import read_input_rows
from featsel_cli.evaluation.predictions import (
    PREDICTION_COLUMNS,
    iter_record_batches,
    predict_out_of_fold,
)
from featsel_cli.evaluation.results import EvaluationResult
from featsel_cli.evaluation.sampling import EvaluationSample, sample_dataset
from featsel_cli.features.protocols import FeatureCounts
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.passthrough import build_output_names
from featsel_cli.workflows.count import CountResult, create_source
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings
from featsel_cli.workflows.vocabulary import align_job, replace_read_options
from featsel_cli.writers.formats import PREDICTION_FORMATS, infer_output_format
from featsel_cli.writers.output import open_output
from featsel_cli.writers.tabular import write_record_batches


def evaluate_selections(
    job: Job,
    grid: ParameterGrid,
    test_job: Job | None = None,
    predictions_path: str | None = None,
) -> EvaluationResult:
    """Train and score a classifier for each selection in `grid`, and return the results.

    It trains on a sample of the input of `job`, and tests on that of `test_job` or, if that is
    None, by cross-validation. The recommended selection's out-of-fold prediction for each row of
    `job` is written to `predictions_path`, if that is given.
    """
    if job.settings.read_options.keep and predictions_path is None:
        raise UsageError("--keep applies only to the predictions; add `--predictions FILE`")
    if predictions_path is not None and job.settings.read_options.sample_weight is not None:
        raise UsageError(
            "--predictions has one row for each input row, so it cannot be combined with "
            "--sample-weight, whose copies of a row may be in several folds; remove one of them"
        )
    with ExitStack() as cleanup:
        if grid.vocab:
            job, vocab = align_job(job.make_rereadable(cleanup), grid.vocab)
            grid = replace(grid, vocab=vocab)
        dataset = job.open_dataset(keep_empty_records=predictions_path is not None)
        create_source(dataset, job.settings)  # Raises if an option does not apply to the input.
        options = _create_options(job.settings)

        def evaluate_sample(labeled_batches: list[Batch] | None) -> EvaluationResult:
            """Evaluate `grid` on a sample of `labeled_batches`, or if None of `dataset`."""
            training_sample = sample_dataset(dataset, "the input", grid.seed, labeled_batches)
            test_sample = _read_test_sample(test_job, dataset, training_sample, grid.seed)
            with suppress_library_warnings():
                evaluator = Evaluator(training_sample, test_sample, options, grid)
                with track_progress("models") as progress:
                    return evaluator.run_evaluation(partial(_format_summary, dataset), progress)

        if predictions_path is None:
            return evaluate_sample(None)
        return _evaluate_and_predict(dataset, options, grid, evaluate_sample, predictions_path)


def _evaluate_and_predict(
    dataset: Dataset,
    options: EvaluationOptions,
    grid: ParameterGrid,
    evaluate_sample: Callable[[list[Batch]], EvaluationResult],
    path: str,
) -> EvaluationResult:
    """Read all of `dataset`, and return the result of `evaluate_sample` on its labeled rows.

    Write the recommended selection's prediction for each row to `path`.
    """
    format_name = _infer_predictions_format(path)
    column_names = build_output_names(dataset.schema, PREDICTION_COLUMNS)
    rows = read_input_rows(dataset)
    # Opened first, so that an unwritable path is reported before the models are fitted.
    with open_output(path) as output:
        evaluation = evaluate_sample(rows.take(rows.is_labeled))
        with suppress_library_warnings():
            predictions = predict_out_of_fold(rows, options, grid, evaluation.recommended)
        write_record_batches(
            iter_record_batches(rows, predictions, column_names), output, format_name
        )
    row_count = pluralize(len(predictions.is_labeled), dataset.schema.row_noun)
    note = f"out-of-fold predictions written for the input's {row_count}"
    return replace(evaluation, summary=f"{evaluation.summary}; {note}")


def _infer_predictions_format(path: str) -> str:
    """Return the format for the extension of `path`, or tsv. Raise UsageError for another one's."""
    try:
        return infer_output_format(path, PREDICTION_FORMATS) or "tsv"
    except UsageError:
        # That message suggests --to, which applies only to the results.
        raise UsageError(
            f"--predictions cannot write the format of {path}; use the extension of one of "
            f"{format_list(PREDICTION_FORMATS)}"
        ) from None


def _read_test_sample(
    test_job: Job | None, dataset: Dataset, training_sample: EvaluationSample, seed: int
) -> EvaluationSample | None:
    """Return a row sample of the input of `test_job`, drawn with `seed`, or None without one.

    Its columns are matched to those of `dataset`, from which `training_sample` was drawn.
    """
    if test_job is None:
        return None
    labels = {label for batch in training_sample.batches for label in batch.labels.raw_values}
    training_schema = ReferenceSchema(
        dataset.layout.dialect.source_name, dataset.schema, tuple(sorted(labels - {""}))
    )
    # The --keep columns are copied from the training input only.
    test_job = replace_read_options(test_job, replace(test_job.settings.read_options, keep=()))
    test_dataset = test_job.open_dataset(reference_schema=training_schema)
    test_name = test_job.inputs[0].name if test_job.inputs else "the test data"
    return sample_dataset(test_dataset, test_name, seed)


def _create_options(settings: Settings) -> EvaluationOptions:
    """Return the `EvaluationOptions` that correspond to `settings`."""
    return EvaluationOptions(
        analyzer_options=settings.resolve_analyzer_options(),
        has_explicit_analyzer=bool(settings.explicit_analyzer_options),
        selection_options=settings.selection_options,
        bins=settings.bins,
        group_column=settings.read_options.group,
        jobs=settings.jobs,
    )


def _format_summary(dataset: Dataset, counts: FeatureCounts, notes: list[str]) -> str:
    """Return the numbers of rows, classes and features in `counts`, then `notes` on `dataset`."""
    return CountResult(counts, notes, dataset.layout.column_hint).format_summary()
