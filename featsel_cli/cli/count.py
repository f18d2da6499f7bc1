"""The `featsel count` command."""

from typing import Any

from featsel_cli.cli import terminal
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.errors import UsageError
from featsel_cli.options import keywords
from featsel_cli.writers.output import is_terminal_output, open_output


@define_command(keywords.CountKeywords, keywords.OutputKeywords, keywords.QuietKeywords)
def count(inputs: tuple[str, ...], output: str | None, quiet: bool | None, **options: Any) -> None:
    """Save term-by-class counts, to merge and score later.

    Each INPUT is a corpus or another count file. Memory use grows with the vocabulary, not with
    the number of documents. An empty input produces a count file with zero documents.

    \b
    Examples:
      featsel count part1.tsv -o part1.counts
      featsel count part*.counts -o all.counts
      featsel score part*.counts --method ece --top 5000
    """
    if is_terminal_output(output):
        raise UsageError(
            "cannot write a binary count file to a terminal; pass `-o FILE`, or redirect stdout"
        )
    with open_job(inputs, options, output, quiet=quiet) as job:
        from featsel_cli.storage.count_file import write_count_file
        from featsel_cli.workflows.count import count_corpus

        counts = count_corpus(job)
        with open_output(output) as file:
            write_count_file(counts.feature_counts, file, job.settings.jobs)
    terminal.print_message(counts.format_summary(), quiet)
