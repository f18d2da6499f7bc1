"""The `featsel predict` command."""

from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.options import keywords
from featsel_cli.workflows.settings import extract_options
from featsel_cli.writers.formats import PREDICTION_FORMATS, infer_output_format
from featsel_cli.writers.output import is_terminal_output


@define_command(
    keywords.PredictKeywords,
    keywords.ModelFileKeywords,
    keywords.LinesKeywords,
    keywords.OutputFormatKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    output_formats=PREDICTION_FORMATS,
)
def predict(
    inputs: tuple[str, ...],
    model: str,
    output: str | None,
    to: str | None,
    lines: bool | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Predict the class of each row with a trained model.

    Writes one row per input row, in order: the --keep columns, "predicted" and "margin". If the
    input has labels, the summary reports accuracy and macro-F1. Memory use does not grow with the
    number of rows.

    \b
    Examples:
      featsel predict new.tsv --model model.tsv --keep id
      featsel predict test.csv --model model.tsv --why -o predictions.csv
      featsel predict new.tsv --model model.tsv --probability --min-probability 0.9
      tail -f messages.log | featsel predict --model model.tsv --lines --to jsonl
    """
    format_name = to or infer_output_format(output, PREDICTION_FORMATS) or "tsv"
    prediction_options, options = extract_options(
        options, keywords.WhyKeywords, keywords.ProbabilityKeywords
    )
    if lines:
        # Lines may also be typed at a terminal.
        inputs = inputs or ("-",)
    # A progress bar would interleave with rows that are written to the same terminal.
    hide_progress = quiet or lines or is_terminal_output(output)
    with open_job(inputs, options, output, quiet=hide_progress, extra_input=model) as job:
        from featsel_cli.models.predictor import PredictionOptions, Predictor
        from featsel_cli.readers.inputs import InputPath
        from featsel_cli.storage.model_file import read_model

        trained_model = read_model(InputPath(model), job.settings.jobs)
        predictor = Predictor(trained_model, PredictionOptions(**prediction_options))
        if lines:
            from featsel_cli.workflows.predict_lines import write_line_predictions

            summary = write_line_predictions(job, predictor, output, format_name)
        else:
            from featsel_cli.workflows.predict import write_predictions

            summary = write_predictions(job, predictor, output, format_name)
    terminal.print_message(summary, quiet)
