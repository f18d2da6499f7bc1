"""Messages, progress bars and tables for the terminal. rich is imported only when it is used."""

import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from featsel_cli.core.progress import use_progress_listener
from featsel_cli.core.signals import register_cleanup
from featsel_cli.writers.output import escape_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_PLAIN_CONSOLE_WIDTH = 120


def print_message(message: str, quiet: bool | None = False) -> None:
    """Print `message` to stderr as one line with the prefix `featsel: `, unless `quiet`."""
    if not quiet:
        line = f"featsel: {escape_line(message)}\n"
        click.echo(line.encode(errors="replace"), err=True, nl=False)


def create_console(stderr: bool = False, plain: bool = False) -> "Console":
    """Return a console that prints text verbatim: no markup, emoji codes or highlighting.

    A `plain` console has a fixed width and no color, for output that is not a terminal.
    """
    from rich.console import Console

    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=_PLAIN_CONSOLE_WIDTH if plain else None,
        color_system=None if plain else "auto",
        legacy_windows=False if plain else None,
    )


def build_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: Container[int]
) -> "Table":
    """Return a rich Table of `header` and `rows`, with control characters escaped.

    The columns whose indices are in `text_columns` are left-aligned, and the others right-aligned.
    """
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        table.add_column(
            escape_line(name),
            justify="left" if index in text_columns else "right",
            style="bold cyan" if index == 0 else "",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(escape_line(cell) for cell in row))
    return table


@contextmanager
def show_progress(quiet: bool | None) -> Iterator[None]:
    """Show the block's latest progress report as a transient bar.

    Nothing is shown if `quiet` is set or stderr is not a terminal.
    """
    if quiet or not sys.stderr.isatty():
        yield
        return
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    progress = Progress(
        BarColumn(),
        "{task.description}",
        TimeElapsedColumn(),
        console=create_console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.add_task("0 rows", total=None)
    [task] = progress.tasks

    def update_bar(unit: str, completed_count: int, total_count: int | None) -> None:
        """Display `completed_count` `unit`, and `total_count` if it is known."""
        # `progress.update` cannot clear a total, and would stop the clock when one is reached.
        task.total = total_count
        task.completed = completed_count
        total_text = f" of {total_count:,}" if total_count else ""
        task.description = f"{completed_count:,}{total_text} {unit}"

    with register_cleanup(progress.stop), use_progress_listener(update_bar):
        progress.start()
        yield
