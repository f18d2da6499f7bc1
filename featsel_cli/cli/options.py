"""Builds Click commands from the declarations in `options.keywords`."""

import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence

import click

from featsel_cli.cli.help import GroupedCommand, GroupedOption
from featsel_cli.errors import UsageError, format_list
from featsel_cli.options.declaration import Option
from featsel_cli.workflows.settings import resolve_options

# The readers report an unreadable input, so Click does not check it.
_INPUT_PATH = click.Path(allow_dash=True, readable=False)
_OUTPUT_PATH = click.Path(readable=False)


def define_command(
    *keyword_types: type,
    leading_arguments: Sequence[str] = (),
    output_formats: Collection[str] = (),
    default_texts: Mapping[str, str] | None = None,
    epilog: str | None = None,
) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator that makes a command with `[INPUT]...` and the `keyword_types` options.

    `leading_arguments` are positional arguments before the inputs. `output_formats` are the
    choices of --to. `default_texts` replaces the help's description of defaults, by option name.
    """
    options = resolve_options(*keyword_types)
    if output_formats:
        options["to"] = options["to"]._replace(choices=output_formats)
    for name, default_text in (default_texts or {}).items():
        options[name] = options[name]._replace(default_text=default_text)
    parameters = [
        *(click.Argument([name]) for name in leading_arguments),
        click.Argument(
            ["inputs"], metavar="[INPUT]...", nargs=-1, type=_INPUT_PATH, callback=_expand_paths
        ),
        *(_create_click_option(option) for option in options.values()),
    ]
    return click.command(cls=GroupedCommand, params=parameters, epilog=epilog)


def _create_click_option(option: Option) -> click.Option:
    """Return the Click option for `option`. Its value is None, or (), if it is not given."""
    long_flag = f"{option.flag}/{option.negative_flag}" if option.is_negatable else option.flag
    flags = [option.short_flag, long_flag] if option.short_flag else [long_flag]
    help_text = option.help.replace("{choices}", ", ".join(option.choices))
    if option.default_text:
        help_text += f"  [default: {option.default_text}]"
    if option.is_boolean:
        return GroupedOption(
            [*flags, option.name], option.group, help=help_text, is_flag=True, default=None
        )
    return GroupedOption(
        [*flags, option.name],
        option.group,
        help=help_text,
        metavar=option.metavar or "|".join(option.choices),
        type=_create_click_type(option),
        required=option.is_required,
        # Click would silently keep the last of several input files, so all are collected.
        multiple=option.is_repeatable or option.path_mode == "read",
        callback=lambda _context, _parameter, value: _merge_repeated_values(option, value),
    )


def _create_click_type(option: Option) -> "click.ParamType[object]":
    """Return the Click type that parses the value of `option`: path, choice, number or string."""
    if option.path_mode:
        return _INPUT_PATH if option.path_mode == "read" else _OUTPUT_PATH
    if option.choices and not option.is_list:
        return click.Choice([*option.choices, *option.aliases], case_sensitive=False)
    if option.value_type == int | None:
        return click.IntRange(option.minimum)
    if option.value_type == float | None:
        return click.FLOAT
    return click.STRING


def _merge_repeated_values(option: Option, values: Sequence[str]) -> object:
    """Return the value of `option`, given the `values` of all occurrences of its flag.

    An input path gives its one value, and raises UsageError if repeated. Other `values` are merged
    by `option.merge_repeats` if it is set, or else returned unchanged.
    """
    if option.path_mode == "read":
        if len(values) > 1:
            raise UsageError(
                f"{option.flag} takes one file, got {len(values)}: {format_list(values)}"
            )
        return values[0] if values else None
    if option.merge_repeats:
        merged_value = option.merge_repeats(values) if values else None
        return merged_value or None
    return values


def _expand_paths(
    _context: click.Context, _parameter: click.Parameter, paths: Sequence[str]
) -> tuple[str, ...]:
    """Return `paths`, with `~`, `*` and `?` expanded on Windows, whose shells do not do so.

    Click's own expansion is disabled, because it would also expand option values.
    """
    if sys.platform != "win32":
        return tuple(paths)
    from glob import glob

    expanded_paths = []
    for path in paths:
        pattern = os.path.expanduser(path)
        # Brackets are literal, because quotes cannot make them so.
        expanded_paths += sorted(glob(pattern.replace("[", "[[]"), recursive=True)) or [pattern]
    return tuple(expanded_paths)
