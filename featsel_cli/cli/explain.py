"""The `featsel explain` command."""

import re
from typing import TYPE_CHECKING, Any

from featsel_cli.cli import terminal
from featsel_cli.cli.help import SELECTION_EPILOG
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.options import keywords
from featsel_cli.writers.output import escape_line, is_terminal_output, open_output

if TYPE_CHECKING:
    from featsel_cli.workflows.explain.explainer import ExplanationSection

_LINE_INDENT = " " * 2
_CONTINUATION_INDENT = " " * 6
_MIN_WRAP_WIDTH = 10


@define_command(
    keywords.ExplainKeywords,
    keywords.ExamplesKeywords,
    keywords.OutputKeywords,
    keywords.QuietKeywords,
    leading_arguments=["term"],
    epilog=SELECTION_EPILOG,
)
def explain(
    term: str,
    inputs: tuple[str, ...],
    examples: int | None,
    output: str | None,
    quiet: bool | None,
    **options: Any,
) -> None:
    """Show how the score of one term or column is computed.

    TERM is matched literally first, and then after text analysis. An INPUT may be a count file.

    \b
    Examples:
      featsel explain 篮球 corpus.tsv
      featsel explain refund reviews.csv --examples 10
      featsel explain amount loans.csv --label repaid --method f
    """
    with open_job(inputs, options, output, quiet=quiet) as job:
        from featsel_cli.workflows.explain import explanation

        sections, summary = explanation.explain_feature(term, job, examples)
    page = _render_sections(sections, is_terminal_output(output))
    with open_output(output, allow_control_characters=True) as file:
        file.write(page.encode(errors="replace"))
    terminal.print_message(summary, quiet)


def _render_sections(sections: "list[ExplanationSection]", is_terminal: bool) -> str:
    """Return `sections` as text. Long lines are wrapped only for a terminal, so that grep works."""
    from rich.text import Text

    console = terminal.create_console(plain=not is_terminal)
    wrap_width = max(console.width - len(_CONTINUATION_INDENT), _MIN_WRAP_WIDTH)
    with console.capture() as capture:
        for section in sections:
            console.print(escape_line(section.title), style="bold", soft_wrap=True)
            if section.header:
                console.print(terminal.build_table(section.header, section.rows, {0}))
            for line in section.lines:
                text = Text(escape_line(line))
                parts = text.wrap(console, wrap_width) if is_terminal else [text]
                wrapped = f"\n{_CONTINUATION_INDENT}".join(str(part) for part in parts)
                console.print(_LINE_INDENT + wrapped, soft_wrap=True)
            console.print()
    return re.sub(r" +\n", "\n", capture.get()).removesuffix("\n")
