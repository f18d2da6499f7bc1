"""The `featsel evaluate` command."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from featsel_cli.cli import terminal
from featsel_cli.cli.chart import render_curves
from featsel_cli.cli.command_line import format_score_command
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.errors import UsageError, pluralize
from featsel_cli.evaluation import grid
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.evaluation.results import EvaluationResult, write_evaluation
from featsel_cli.options import keywords
from featsel_cli.workflows.grid_options import extract_parameter_grid, validate_vocab_options
from featsel_cli.writers.formats import EVALUATION_FORMATS, infer_output_format
from featsel_cli.writers.output import (
    check_output_is_not_input,
    escape_line,
    is_terminal_output,
    open_output,
)

if TYPE_CHECKING:
    from rich.table import Table

    from featsel_cli.workflows.job import Job


@define_command(
    keywords.EvaluateKeywords,
    keywords.VocabKeywords,
    keywords.HoldoutKeywords,
    keywords.PredictionsKeywords,
    keywords.OutputFormatKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    output_formats=EVALUATION_FORMATS,
    default_texts={
        "method": ",".join(grid.DEFAULT_METHODS),
        "strategy": f"{','.join(grid.DEFAULT_STRATEGIES)}; rank if --method is given",
    },
    epilog=SELECTION_EPILOG,
)
def evaluate(
    inputs: tuple[str, ...],
    vocab: str | None,
    test: str | None,
    predictions: str | None,
    output: str | None,
    to: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Compare methods and selection sizes by cross-validation.

    Features are selected within each training fold, and a linear SVM is scored on the held-out
    rows. Unless a text analysis option such as --tokenizer is given, analyses that suit the text
    are compared too. The data is held in memory, and sampled if it is large. A feature that alone
    predicts the label is reported as possible leakage. Requires the extra "learn".

    \b
    Examples:
      featsel evaluate corpus.tsv
      featsel evaluate train.tsv --test test.tsv -m ig,chi2,bns --top 100,1000
      featsel evaluate train.tsv --test test.tsv --vocab edited.tsv
      featsel evaluate corpus.tsv --predictions predictions.tsv --keep id
    """
    format_name = to or infer_output_format(output, EVALUATION_FORMATS) or "tsv"
    if vocab:
        validate_vocab_options(options)
    parameter_grid, options = extract_parameter_grid(options)
    with open_job(inputs, options, output, quiet=quiet, extra_input=test, vocab=vocab) as job:
        if predictions is not None:
            other_inputs = [test, vocab, options["dictionary"]]
            if options["stopwords"]:
                other_inputs += options["stopwords"].sources
            read_paths = [*(inputs or ["-"]), *filter(None, other_inputs)]
            check_output_is_not_input(predictions, read_paths, "--predictions")
            _check_distinct_outputs(predictions, output)
        if vocab:
            from featsel_cli.readers.inputs import InputPath
            from featsel_cli.storage.ranking_file import read_ranking

            parameter_grid = replace(parameter_grid, vocab=read_ranking(InputPath(vocab)))
        evaluation = run_evaluation(job, parameter_grid, test, predictions)
    if to is None and is_terminal_output(output):
        _print_evaluation(evaluation)
    else:
        with open_output(output) as file:
            write_evaluation(evaluation, file, format_name)
        for line in _format_class_metrics(evaluation):
            terminal.print_message(line, quiet)
    if evaluation.leaks:
        from featsel_cli.evaluation.leakage import format_leak_warning

        terminal.print_message(f"warning: {format_leak_warning(evaluation.leaks)}")
    if not quiet:
        _print_summary(evaluation, inputs, options)


def run_evaluation(
    job: "Job",
    parameter_grid: ParameterGrid,
    test_path: str | None,
    predictions_path: str | None = None,
) -> EvaluationResult:
    """Return the results of `parameter_grid`, cross-validated on `job` or tested on `test_path`.

    `predictions_path` is the value of --predictions.
    """
    from featsel_cli.readers.inputs import InputPath
    from featsel_cli.workflows.evaluate import evaluate_selections

    test_job = replace(job, inputs=[InputPath(test_path)]) if test_path else None
    return evaluate_selections(job, parameter_grid, test_job, predictions_path)


def _check_distinct_outputs(predictions: str, output: str | None) -> None:
    """Raise UsageError if the paths `predictions` and `output` are one file, or both stdout."""
    # /dev/stdout resolves to the file, if any, to which stdout is redirected.
    paths = ["/dev/stdout" if path in (None, "-") else str(path) for path in (predictions, output)]
    if len({os.path.normcase(os.path.realpath(path)) for path in paths}) == 1:
        destination = "stdout" if predictions == "-" else predictions
        raise UsageError(
            f"the predictions and the results would both be written to {destination}; pass "
            "different paths to --predictions and -o"
        )


def _print_summary(
    evaluation: EvaluationResult, inputs: tuple[str, ...], options: dict[str, Any]
) -> None:
    """Print the summary, the findings, the recommendation and its command to stderr."""
    terminal.print_message(evaluation.summary)
    if evaluation.confusions:
        confusions = ", ".join(
            f"{confusion.actual!r} predicted as {confusion.predicted!r} ({confusion.rows:,})"
            for confusion in evaluation.confusions
        )
        terminal.print_message(f"most frequent errors: {confusions}")
    majority = evaluation.majority_baseline
    terminal.print_message(
        f"always guessing the most frequent class, {majority.class_name!r}, gives macro-F1 "
        f"{majority.macro_f1:.3f} and accuracy {majority.accuracy:.3f}"
    )
    if evaluation.is_vocab:
        terminal.print_message(_format_vocab_result(evaluation))
        return
    terminal.print_message(_format_recommendation(evaluation))
    if options["group"]:
        # The group column was not a feature in the evaluation, so `score` must ignore it.
        options = options | {"ignore": (*options["ignore"], options["group"])}
    command = format_score_command(inputs, options, evaluation.recommended_cli_arguments)
    click.echo(escape_line(command), err=True)


def _format_vocab_result(evaluation: EvaluationResult) -> str:
    """Return a sentence that compares the selection of --vocab with all features."""
    selection = evaluation.recommended
    noun = evaluation.feature_noun
    verdict = "" if evaluation.beats_chance else ", which does not beat chance"
    return (
        f"the selection of {pluralize(selection.features, noun)} gives macro-F1 "
        f"{selection.macro_f1:.3f}{verdict}; all {noun}s give {evaluation.baseline.macro_f1:.3f}"
    )


def _format_recommendation(evaluation: EvaluationResult) -> str:
    """Return the sentence that introduces the recommended `featsel score` command."""
    recommended = evaluation.recommended
    best = evaluation.best
    baseline = evaluation.baseline
    if not evaluation.beats_chance:
        return (
            f"no selection beats chance (the best has macro-F1 {best.macro_f1:.3f}); check the "
            "labels or add data before relying on this selection:"
        )
    auc = "" if recommended.roc_auc is None else f", ROC AUC {recommended.roc_auc:.3f}"
    matches_baseline = evaluation.is_within_standard_error(best, baseline)
    hint = "" if matches_baseline else ", so a larger --top may do better"
    noun = evaluation.feature_noun
    return (
        "the smallest selection within one standard error of the best "
        f"(macro-F1 {best.macro_f1:.3f}) has {pluralize(recommended.features, noun)} "
        f"({recommended.macro_f1:.3f}{auc}); all {noun}s give {baseline.macro_f1:.3f}{hint}. "
        "To create it, run:"
    )


def _format_class_metrics(evaluation: EvaluationResult) -> list[str]:
    """Return a line for each class, with the metrics of the recommended selection."""
    return [
        f"class {metrics.name}: precision {metrics.precision:.3f}, recall {metrics.recall:.3f}, "
        f"F1 {metrics.f1:.3f} ({metrics.rows:,} held out)"
        for metrics in evaluation.class_metrics
    ]


def _print_evaluation(evaluation: EvaluationResult) -> None:
    """Print the class table, the result table and the chart to stdout.

    The classes come first, so that hundreds of them do not scroll the rest off the screen.
    """
    console = terminal.create_console()
    console.print(_build_class_table(evaluation), "")
    console.print(_build_result_table(evaluation))
    console.print("\n", render_curves(evaluation, console.width), sep="")


def _build_class_table(evaluation: EvaluationResult) -> "Table":
    """Return a table of each class's precision, recall and F1 under the recommended selection."""
    header = ["class (recommended selection)", "held out", "precision", "recall", "F1"]
    rows = [
        [
            metrics.name,
            f"{metrics.rows:,}",
            f"{metrics.precision:.3f}",
            f"{metrics.recall:.3f}",
            f"{metrics.f1:.3f}",
        ]
        for metrics in evaluation.class_metrics
    ]
    return terminal.build_table(header, rows, text_columns={0})


def _build_result_table(evaluation: EvaluationResult) -> "Table":
    """Return a table of the baseline and the selections, in which ◀ marks the recommended one."""
    results = [evaluation.baseline, *evaluation.selections]
    has_auc = all(result.roc_auc is not None for result in results)
    header = ["selector", f"{evaluation.feature_noun}s", "macro-F1", "accuracy"]
    if has_auc:
        header.append("AUC")
    rows = []
    for result in results:
        row = [
            result.selector_name,
            f"{result.features:,}",
            f"{result.macro_f1:.3f} ± {result.macro_f1_sd:.3f}",
            f"{result.accuracy:.3f} ± {result.accuracy_sd:.3f}",
        ]
        if has_auc:
            row.append(f"{result.roc_auc:.3f}")
        row.append("◀" if result == evaluation.recommended else "")
        rows.append(row)
    return terminal.build_table([*header, ""], rows, text_columns={0})
