"""The `featsel inspect` command."""

from typing import TYPE_CHECKING, Any

from featsel_cli.cli import terminal
from featsel_cli.cli.job import open_job
from featsel_cli.cli.options import define_command
from featsel_cli.core.shell import join_arguments
from featsel_cli.errors import format_list, pluralize, truncate_text
from featsel_cli.options import keywords
from featsel_cli.writers.output import escape_line, is_terminal_output, open_output

if TYPE_CHECKING:
    from rich.table import Table

    from featsel_cli.workflows.inspect import InspectionResult

_MAX_DISPLAYED_COLUMNS = 200
_MAX_DISPLAYED_VALUES = 3
_MAX_DISPLAYED_CLASSES = 20
_VALUE_WIDTH = 24
_CLASS_NAME_WIDTH = 28


@define_command(keywords.InspectKeywords)
def inspect(inputs: tuple[str, ...], **options: Any) -> None:
    """Show the format and column roles inferred for an input.

    Reads the first rows of the first input, even if other commands reject it, and gives the reason
    for each decision. The last line lists the options that make these decisions explicit.

    \b
    Examples:
      featsel inspect loans.csv
      featsel inspect export.csv --delimiter ';' --label status
    """
    with open_job(inputs, options, output=None, quiet=True) as job:
        from featsel_cli.workflows.inspect import inspect_input

        inspection = inspect_input(job)
    with open_output(None, allow_control_characters=True) as file:
        file.write(_render_inspection(inspection).encode(errors="replace"))


def _render_inspection(inspection: "InspectionResult") -> str:
    """Return the columns, classes, decisions, error and options of `inspection` as text."""
    console = terminal.create_console(plain=not is_terminal_output(None))

    def print_line(text: str, style: str = "") -> None:
        """Print `text` to the console in `style`, unwrapped, with control characters escaped."""
        console.print(escape_line(text), style=style, soft_wrap=True)

    def print_section(title: str, lines: list[str], style: str = "bold") -> None:
        """Print a blank line, `title` in `style`, and the indented `lines` to the console."""
        console.print()
        print_line(title, style)
        for line in lines:
            print_line(f"  {line}")

    with console.capture() as capture:
        print_line(f"{inspection.source_name}: {inspection.summary}", "bold")
        console.print()
        console.print(_build_column_table(inspection))
        omitted_count = len(inspection.columns) - _MAX_DISPLAYED_COLUMNS
        if omitted_count > 0:
            print_line(f"… and {pluralize(omitted_count, 'more column')}")
        if inspection.class_sizes:
            title = f"Classes in the first {pluralize(inspection.row_count, 'row')}"
            print_section(title, [_format_class_sizes(inspection.class_sizes)])
        decisions = [f"{decision.outcome}: {decision.reason}" for decision in inspection.decisions]
        print_section("Decisions", decisions)
        if inspection.error_message:
            print_section("Unresolved", [inspection.error_message], "bold red")
        print_section("Equivalent options", [join_arguments(inspection.cli_arguments)])
    return "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())


def _build_column_table(inspection: "InspectionResult") -> "Table":
    """Return a table of the role, type, first values and reason of the first inspected columns."""
    header = ["#", "column", "role", "type", "first values", "reason"]
    rows = []
    for number, column in enumerate(inspection.columns[:_MAX_DISPLAYED_COLUMNS], 1):
        values = [truncate_text(value, _VALUE_WIDTH) for value in column.sample_values]
        value_list = format_list(values, _MAX_DISPLAYED_VALUES)
        rows.append([str(number), column.name, column.role, column.type, value_list, column.reason])
    return terminal.build_table(header, rows, text_columns=range(1, len(header)))


def _format_class_sizes(class_sizes: list[tuple[str, int]]) -> str:
    """Return the (name, row count) pairs `class_sizes` as a truncated list: `ham (4,827), …`."""
    entries = [f"{truncate_text(name, _CLASS_NAME_WIDTH)} ({size:,})" for name, size in class_sizes]
    return format_list(entries, _MAX_DISPLAYED_CLASSES)
