"""Formats option values as the `featsel score` command that reproduces a selection."""

from collections.abc import Mapping, Sequence

from featsel_cli.core.shell import join_arguments
from featsel_cli.options.declaration import Option, collect_options
from featsel_cli.options.keywords import ScoreKeywords
from featsel_cli.options.stopwords import StopWordSpec


def format_score_command(
    inputs: Sequence[str], values: Mapping[str, object], extra_arguments: Sequence[str] = ()
) -> str:
    """Return the shell-quoted `featsel score` command for `inputs`, `values`, `extra_arguments`.

    `values` are the options as Click parsed them. Those that `score` does not accept are omitted,
    as are --jobs and --cluster, which change no result.
    """
    arguments = ["featsel", "score"]
    for path in inputs:
        resembles_flag = path.startswith("-") and path != "-"
        arguments.append(f"./{path}" if resembles_flag else path)
    for name, option in collect_options(ScoreKeywords).items():
        if name not in ("jobs", "cluster") and values.get(name) is not None:
            arguments += _format_arguments(option, values[name])
    return join_arguments([*arguments, *extra_arguments])


def _format_arguments(option: Option, value: object) -> list[str]:
    """Return the arguments that set `option` to `value`, repeating the flag for a tuple."""
    if isinstance(value, bool):
        return [option.flag if value else option.negative_flag]
    if isinstance(value, StopWordSpec):
        value = value.sources
    items = value if isinstance(value, tuple) else [value]
    return [argument for item in items for argument in (option.flag, str(item))]
