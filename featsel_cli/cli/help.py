"""The layout of a command's `--help`: options under headings, and the list of methods."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from featsel_cli.options.declaration import HelpGroup
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.selection.strategies import STRATEGIES, SelectionStrategy


class GroupedOption(click.Option):
    """An option that `--help` lists under the heading `group`."""

    def __init__(self, declarations: Sequence[str], group: HelpGroup, **attributes: Any) -> None:
        """Create a Click option from its flag `declarations`, under the help heading `group`."""
        super().__init__(declarations, **attributes)
        self.group = group


class GroupedCommand(click.Command):
    """A command whose help lists the options by `HelpGroup`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options' help to `formatter`, in one section per non-empty `HelpGroup`."""
        records_by_group: dict[HelpGroup, list[tuple[str, str]]] = {
            group: [] for group in HelpGroup
        }
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record and isinstance(parameter, click.Option):
                # Only Click's own --help has no group.
                group = getattr(parameter, "group", HelpGroup.EXECUTION)
                records_by_group[group].append(record)
        for group, records in records_by_group.items():
            if records:
                with formatter.section(group.value):
                    formatter.write_dl(records)


def _format_summaries(title: str, rows: Mapping[str, ScoringMethod | SelectionStrategy]) -> str:
    """Return a help paragraph headed `title`, with the name and summary of each of `rows`.

    It starts with `\\b`, which stops Click from wrapping it.
    """
    lines = [f"  {name:<12} {row.summary}" for name, row in rows.items()]
    return "\n".join(["\b", f"{title}:", *lines])


SELECTION_EPILOG = "\n\n".join(
    [_format_summaries("Methods", METHODS), _format_summaries("Strategies", STRATEGIES)]
)
