"""The `featsel score` command."""

from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.errors import UsageError
from featsel_cli.options import keywords
from featsel_cli.workflows.settings import extract_options
from featsel_cli.writers.formats import RANKING_FORMATS, infer_output_format
from featsel_cli.writers.output import is_terminal_output, open_output


@define_command(
    keywords.RankKeywords,
    keywords.OutputFormatKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    output_formats=RANKING_FORMATS,
    epilog=SELECTION_EPILOG,
)
def score(
    inputs: tuple[str, ...],
    fields: tuple[str, ...],
    output: str | None,
    to: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Rank the terms of a corpus or the columns of a table.

    Each INPUT is a file, a directory or a count file; - or no INPUT reads stdin. Memory use grows
    with the vocabulary, not with the number of documents.

    \b
    Examples:
      featsel score corpus.tsv --method chi2 --top 5000 > vocab.tsv
      featsel score reviews.csv --tokenizer chars --ngrams 2 --top 5%
      featsel score corpus.tsv --strategy forward --top 500
      featsel score loans.csv --label repaid --method f
      featsel score loans.csv --top 10 --resamples 50 --drift next_year.csv
    """
    format_name = to or infer_output_format(output, RANKING_FORMATS) or "tsv"
    output_options, _ = extract_options({"fields": fields or None}, keywords.FieldsKeywords)
    if fields and not RANKING_FORMATS[format_name].has_columns:
        raise UsageError(
            f"the format {format_name} has no columns, so --fields does not apply; pass `--to tsv`"
        )
    with open_job(inputs, options, output, quiet=quiet) as job:
        from featsel_cli.workflows.score import compute_ranking
        from featsel_cli.writers.ranking import resolve_fields, write_ranking

        ranking, counts = compute_ranking(job)
    column_names = resolve_fields(ranking, output_options["fields"]) if fields else None
    summary = counts.format_summary(*ranking.notes)
    if to is None and is_terminal_output(output):
        from featsel_cli.cli.ranking_view import print_ranking

        is_complete = job.settings.selection_options.top is not None
        print_ranking(ranking, column_names, "" if quiet else summary, is_complete=is_complete)
    else:
        with open_output(output) as file:
            write_ranking(ranking, file, format_name, job.settings.jobs, column_names)
    terminal.print_message(summary, quiet)
