"""The `featsel report` command."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from os.path import abspath, basename, dirname
from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.command_line import format_score_command
from featsel_cli.cli.evaluate import run_evaluation
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.errors import DataError, UsageError
from featsel_cli.evaluation import grid
from featsel_cli.options import keywords
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.workflows.settings import SETTINGS_OPTIONS, validate_selection_source
from featsel_cli.writers.output import is_terminal_output, open_output


@define_command(
    keywords.ReportKeywords,
    keywords.VocabKeywords,
    keywords.HoldoutKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    epilog=SELECTION_EPILOG,
)
def report(
    inputs: tuple[str, ...],
    evaluate: bool | None,
    vocab: str | None,
    test: str | None,
    folds: int | None,
    seed: int | None,
    output: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Write an HTML report with charts of a selection.

    The page is self-contained. An INPUT may be a count file, but the number of documents that the
    selection leaves empty is then not shown. Memory use grows with the vocabulary. Requires the
    extra "report".

    \b
    Examples:
      featsel report corpus.tsv --top 1000 -o report.html
      featsel report train.tsv --evaluate --test test.tsv -o report.html
      featsel report train.tsv -k 100 --resamples 50 --drift new.tsv -o report.html
      featsel report train.tsv --vocab edited.tsv -o report.html
      featsel report loans.csv --label repaid --method f -o report.html
    """
    if is_terminal_output(output):
        raise UsageError("cannot write an HTML report to a terminal; pass `-o report.html`")
    for flag, value in (("--test", test), ("--folds", folds)):
        if value is not None and not evaluate:
            raise UsageError(f"{flag} applies only to an evaluation; add --evaluate")
    if options["resamples"]:
        options["seed"] = seed
    elif seed is not None and not evaluate:
        raise UsageError("--seed applies only to sampling; add --evaluate or `--resamples 50`")
    _validate_options(options, has_vocab=bool(vocab), has_evaluation=bool(evaluate))
    with (
        open_job(inputs, options, output, quiet=quiet, extra_input=test, vocab=vocab) as job,
        ExitStack() as cleanup,
    ):
        # Import before reading any input, so that a missing extra is reported immediately.
        from featsel_cli.readers.inputs import InputPath
        from featsel_cli.storage.ranking_file import read_ranking
        from featsel_cli.workflows.report.data import collect_report_data
        from featsel_cli.workflows.report.page import Recommendation, render_report

        if evaluate:
            import_module("featsel_cli.models.training")
        vocab_ranking = read_ranking(InputPath(vocab)) if vocab else None
        job = job.make_rereadable(cleanup)
        report_data = collect_report_data(job, vocab_ranking)
        recommendation = None
        if evaluate:
            if not report_data.can_reread_rows:
                raise DataError(
                    "--evaluate needs the documents, which count files do not contain; "
                    "remove the option, or pass the corpus instead"
                )
            parameter_grid = grid.ParameterGrid(folds=folds, seed=seed or 0, vocab=vocab_ranking)
            parameter_grid = _add_selector(parameter_grid, job.settings.selection_options)
            evaluation = run_evaluation(job, parameter_grid, test)
            fixed_options = options | {"method": None, "strategy": None, "top": None}
            command = _format_command(inputs, fixed_options, evaluation.recommended_cli_arguments)
            recommendation = Recommendation(evaluation, evaluation.select_recommended(), command)
        input_names = [_strip_directory(input_path.name) for input_path in job.inputs]
        other_paths = filter(None, (test, vocab, options["drift"]))
        names_by_path = {path: _strip_directory(path) for path in other_paths if dirname(path)}
        command = _format_command(inputs, options)
        page = render_report(report_data, input_names, command, recommendation, names_by_path)
    with open_output(output) as file:
        file.write(page.encode(errors="replace"))
    terminal.print_message(report_data.format_summary_with_leaks(), quiet)


def _validate_options(
    options: Mapping[str, object], *, has_vocab: bool, has_evaluation: bool
) -> None:
    """Raise UsageError if one of `options` contradicts --vocab or --evaluate."""
    if has_vocab:
        # These describe the listed features without selecting any.
        descriptive_options = dict.fromkeys(("method", "combine", "bins", "drift"))
        validate_selection_source(has_vocab, {**options, **descriptive_options})
    for name in ("class_name", "min_stability", "max_psi"):
        if has_evaluation and options[name] is not None:
            raise UsageError(
                f"--evaluate cannot apply {SETTINGS_OPTIONS[name].flag} within each fold; save the "
                "selection with featsel score, and pass it with `--vocab FILE`"
            )


def _strip_directory(path: str) -> str:
    """Return the last component of `path`, so that a shared report reveals no directory names."""
    return basename(abspath(path))


def _format_command(
    inputs: Sequence[str], options: Mapping[str, Any], extra_arguments: Sequence[str] = ()
) -> str:
    """Return the `featsel score` command for the report, with file names in place of paths."""
    values = dict(options)
    if options["stopwords"]:
        values["stopwords"] = tuple(_strip_directory(path) for path in options["stopwords"].sources)
    for name in ("dictionary", "drift"):
        if options[name]:
            values[name] = _strip_directory(options[name])
    input_names = [_strip_directory(path) for path in inputs]
    return format_score_command(input_names, values, extra_arguments)


def _add_selector(
    default_grid: grid.ParameterGrid, selection: SelectionOptions
) -> grid.ParameterGrid:
    """Return `default_grid`, extended by the method and strategy of `selection` if necessary."""
    if selection.method in grid.DEFAULT_METHODS and selection.strategy in grid.DEFAULT_STRATEGIES:
        # Only the default grid may prune poor selectors early; explicit ones are all evaluated.
        return default_grid
    return replace(
        default_grid,
        methods=[selection.method, *grid.DEFAULT_METHODS],
        strategies=[selection.strategy, *grid.DEFAULT_STRATEGIES],
    )
