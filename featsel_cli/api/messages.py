"""Rewrites the command-line flags in messages as Python keywords, at the API's boundary.

Messages write an option with a value in backticks, and a lone option bare.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import ParamSpec, TypeVar, get_args

from featsel_cli.errors import FeatselError, warning_translator
from featsel_cli.options import keywords
from featsel_cli.options.declaration import Option, collect_options

ParametersT = ParamSpec("ParametersT")
ResultT = TypeVar("ResultT")

_OPTIONS = collect_options(
    keywords.SettingsKeywords,
    keywords.FilterOutputKeywords,
    keywords.CrossValidationKeywords,
    keywords.PredictKeywords,
    keywords.VocabKeywords,
    keywords.FieldsKeywords,
    keywords.HoldoutKeywords,
    keywords.PredictionsKeywords,
    keywords.OutputKeywords,
).values()
_OPTION_BY_FLAG = {
    **{option.flag: option for option in _OPTIONS},
    **{option.short_flag: option for option in _OPTIONS if option.short_flag},
    **{option.negative_flag: option for option in _OPTIONS if option.is_negatable},
}
_PLACEHOLDERS = {"COLUMN", *(option.metavar for option in _OPTIONS if option.metavar)}
"""Values that stand for the user's own, and are therefore not quoted."""

_QUOTED_VALUE = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_CODE_SPAN = r"`(?P<code>[^`]+)`"
# A flag that adjoins path characters is part of a path. Bare short flags other than -o belong to
# other programs, as in "python -m pip".
_LONE_FLAG = r"(?<![^\s(])(?P<flag>--[a-z]+(?:-[a-z]+)*|-o)(?![\w/\\=-]|\.\w)"


def translate_message(message: str, paths: Iterable[str] = ()) -> str:
    """Return `message` with Python keywords in place of command-line flags.

    Quoted values and `paths` are unchanged.
    """
    path_patterns = [re.escape(path) for path in sorted(paths, key=len, reverse=True)]
    pattern = "|".join([*path_patterns, _QUOTED_VALUE, _CODE_SPAN, _LONE_FLAG])
    return re.sub(pattern, _translate_match, message)


def translate_errors(function: Callable[ParametersT, ResultT]) -> Callable[ParametersT, ResultT]:
    """Decorate a public `function`, so that its errors and warnings name keywords, not flags."""

    @wraps(function)
    def call_function(*args: ParametersT.args, **kwargs: ParametersT.kwargs) -> ResultT:
        """Return `function(*args, **kwargs)`, with flags in its errors and warnings as keywords."""

        def translate_call_message(message: str) -> str:
            """Return `message` with keywords in place of flags, except in this call's paths."""
            paths = _find_flag_like_paths([*args, *kwargs.values()], message)
            return translate_message(message, paths)

        reset_token = warning_translator.set(translate_call_message)
        try:
            return function(*args, **kwargs)
        except FeatselError as error:
            if error.args and isinstance(error.args[0], str):
                error.args = (translate_call_message(error.args[0]), *error.args[1:])
            raise
        finally:
            warning_translator.reset(reset_token)

    return call_function


def _find_flag_like_paths(arguments: Iterable[object], message: str) -> Iterator[str]:
    """Yield the paths among `arguments` that occur in `message` and have a flag as a word."""
    for argument in arguments:
        for item in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(item, str | os.PathLike):
                path = os.fsdecode(item)
                if path in message and re.search(_LONE_FLAG, path):
                    yield path


def _translate_match(match: re.Match[str]) -> str:
    """Return a matched flag or code span in Python keyword syntax, and other matches unchanged."""
    if match["flag"] in _OPTION_BY_FLAG:
        return f"`{_format_keyword(match['flag'], '')}`"
    if match["code"]:
        return f"`{_translate_arguments(match['code'])}`"
    return match[0]


def _translate_arguments(code: str) -> str:
    """Return the options in `code` as keyword arguments, or `code` if it starts with no flag."""
    try:
        words = shlex.split(code)
    except ValueError:
        words = code.split()
    values_by_flag: list[tuple[str, list[str]]] = []
    for word in words:
        flag, _, attached_value = word.partition("=")
        if flag in _OPTION_BY_FLAG:
            values_by_flag.append((flag, [attached_value] if attached_value else []))
        elif values_by_flag:
            values_by_flag[-1][1].append(word)
        else:
            return code
    return ", ".join(_format_keyword(flag, " ".join(values)) for flag, values in values_by_flag)


def _format_keyword(flag: str, value: str) -> str:
    """Return `flag` and `value` as a Python keyword argument: `--top`, `5` gives `top=5`.

    A boolean flag gives `name=True` or `name=False`; another without `value` gives only `name`.
    """
    option = _OPTION_BY_FLAG[flag]
    if option.is_boolean:
        return f"{option.name}={flag != option.negative_flag}"
    return f"{option.name}={_format_literal(option, value)}" if value else option.name


def _format_literal(option: Option, value: str) -> str:
    """Return the Python literal that is equivalent to the command-line `value` of `option`."""
    if option.name == "classes":
        return f"[{value}]" if value in _PLACEHOLDERS else _to_literal(value.split(","))
    accepted_types = get_args(option.value_type)
    is_integer = int in accepted_types and re.fullmatch("0|[1-9][0-9]*", value)
    is_float = option.value_type == float | None
    if value in _PLACEHOLDERS or is_integer or is_float:
        return value
    return _to_literal(value)


def _to_literal(value: str | list[str]) -> str:
    """Return `value` as Python source code, with double-quoted strings."""
    return json.dumps(value, ensure_ascii=False)
