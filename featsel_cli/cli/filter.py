"""The `featsel filter` command."""

from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.options import keywords
from featsel_cli.workflows.settings import validate_selection_source
from featsel_cli.writers.formats import DATA_FORMATS, infer_output_format
from featsel_cli.writers.options import FilterOutputOptions
from featsel_cli.writers.output import is_terminal_output


@define_command(
    keywords.FilterKeywords,
    keywords.VocabKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    output_formats=DATA_FORMATS,
    default_texts={"to": "from the extension of -o, else the input's format"},
    epilog=SELECTION_EPILOG,
)
def filter(
    inputs: tuple[str, ...],
    vocab: str | None,
    output: str | None,
    to: str | None,
    weight: str | None,
    classes: tuple[str, ...] | None,
    positive: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Reduce a data set to the selected terms or columns.

    The features come from --vocab, or are selected from the input by --method and --top. Writes
    one row per input row, in order. Memory use does not grow with the number of rows, except for
    npz.

    \b
    Examples:
      featsel filter test.tsv --vocab vocab.tsv --to svmlight -o test.svm
      featsel filter corpus.tsv --method ig --top 5% -o small.tsv
      featsel score train.tsv --top 5000 | featsel filter test.tsv --vocab - -o test.npz
    """
    validate_selection_source(bool(vocab), options)
    format_name = to or infer_output_format(output, DATA_FORMATS)
    # A progress bar would interleave with rows that are written to the same terminal.
    hide_progress = quiet or is_terminal_output(output)
    with open_job(inputs, options, output, quiet=hide_progress, extra_input=vocab) as job:
        from featsel_cli.workflows.filter import write_filtered_data

        output_options = FilterOutputOptions(
            output=output,
            format=format_name,
            weight=weight,
            classes=classes or (),
            positive=positive,
        )
        summary = write_filtered_data(job, vocab, output_options)
    terminal.print_message(summary, quiet)
