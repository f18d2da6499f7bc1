"""The `featsel train` command."""

from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.options import keywords
from featsel_cli.workflows.settings import validate_selection_source
from featsel_cli.writers.formats import MODEL_FORMATS, infer_output_format


@define_command(
    keywords.TrainKeywords,
    keywords.VocabKeywords,
    keywords.OutputFormatKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    output_formats=MODEL_FORMATS,
    epilog=SELECTION_EPILOG,
)
def train(
    inputs: tuple[str, ...],
    vocab: str | None,
    output: str | None,
    to: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Train a linear classifier on the selected terms or columns.

    The model is the linear SVM that evaluate uses, saved as a ranking with weights. The features
    come from --vocab, or are selected from the input by --method and --top. The selected features
    of every row are held in memory; the text is not. Requires the extra "learn".

    \b
    Examples:
      featsel train train.tsv --vocab vocab.tsv -o model.tsv
      featsel train train.tsv --strategy forward --top 200 -o model.tsv
    """
    validate_selection_source(bool(vocab), options)
    format_name = to or infer_output_format(output, MODEL_FORMATS) or "tsv"
    with open_job(inputs, options, output, quiet=quiet, extra_input=vocab) as job:
        from featsel_cli.workflows.train import save_model, train_classifier

        model, summary = train_classifier(job, vocab)
    save_model(model, output, format_name)
    terminal.print_message(summary, quiet)
