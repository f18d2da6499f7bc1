"""Validates option values against their declarations, and converts them to their parsed form."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from types import NoneType, UnionType
from typing import Any, TypeGuard, Union, get_args, get_origin

from featsel_cli.errors import UsageError, format_list, truncate_text
from featsel_cli.options.choices import validate_choice
from featsel_cli.options.declaration import Option
from featsel_cli.options.reading import to_tuple


def parse_options(options: Mapping[str, Option], values: Mapping[str, object]) -> dict[str, Any]:
    """Return the parsed `values` by name, omitting those that are None (not given).

    Raises UsageError for an invalid value, or for a name that is not in `options`.
    """
    unknown_names = sorted(values.keys() - options.keys())
    if unknown_names:
        raise UsageError(f"unknown option {format_list(repr(name) for name in unknown_names)}")
    return {
        name: parse_option(options[name], value)
        for name, value in values.items()
        if value is not None
    }


def parse_option(option: Option, value: object) -> Any:
    """Return `value` parsed for `option`, as a list if `option.is_list`, or raise UsageError."""
    builtin_value = _to_builtin(value)
    if not _matches_type(builtin_value, option.value_type):
        # Click yields only valid types, so this message is for Python and names the keyword.
        syntax = f" ({option.metavar})" if "|" in option.metavar else ""
        raise UsageError(
            f"invalid type for `{option.name}`: expected {_describe_type(option.value_type)}"
            f"{syntax}, got {describe_value(value)}"
        )
    if option.is_list:
        return [_parse_item(option, item) for item in _split_items(builtin_value)]
    return _parse_item(option, builtin_value)


def parse_path(name: str, path: object) -> str:
    """Return `path` as a str. Raise UsageError, naming the parameter `name`, if it is no path."""
    if isinstance(path, str | os.PathLike) and isinstance(os.fspath(path), str):
        return str(os.fspath(path))
    raise UsageError(f"invalid type for `{name}`: expected a path, got {describe_value(path)}")


def describe_value(value: object) -> str:
    """Return the type and the truncated repr of `value`, for an error message."""
    return f"{type(value).__name__} {truncate_text(repr(value))}"


def is_non_string_iterable(value: object) -> TypeGuard[Iterable[Any]]:
    """Return True if `value` is iterable, and is neither a str nor bytes."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _parse_item(option: Option, value: Any) -> object:
    """Return `value` parsed for `option`. Raise UsageError if it violates choices or minimum."""
    if option.choices:
        choice = option.aliases.get(value.lower(), value)
        value = validate_choice(option.flag, choice, option.choices)
    if option.parse:
        value = option.parse(value)
    if option.minimum is not None and value < option.minimum:
        raise UsageError(f"{option.flag} must be at least {option.minimum}, got {value}")
    return value


def _split_items(value: Any) -> list[str]:
    """Return the items of one or several comma-separated lists."""
    return [item.strip() for entry in to_tuple(value) for item in str(entry).split(",")]


def _to_builtin(value: Any) -> object:
    """Convert NumPy and pandas values to Python's, and ordered iterables to tuples."""
    value = _unwrap_array(value)
    if is_non_string_iterable(value) and not isinstance(value, Set | os.PathLike):
        return tuple(_unwrap_array(item) for item in value)
    return value


def _unwrap_array(value: Any) -> object:
    """Convert a NumPy or pandas array or scalar to Python's types. Return others as is."""
    return value.tolist() if hasattr(type(value), "tolist") else value


def _matches_type(value: Any, annotation: Any) -> bool:
    """Return True if `value` has the type `annotation`. A bool is no int, and a str no Iterable."""
    origin = get_origin(annotation) or annotation
    arguments = get_args(annotation)
    if origin in (UnionType, Union):
        return any(_matches_type(value, member) for member in arguments)
    if isinstance(value, bool):
        return origin is bool
    if origin is float:
        return isinstance(value, int | float)
    if not isinstance(value, origin):
        return False
    if origin is os.PathLike:
        return isinstance(os.fspath(value), str)
    if origin is tuple:
        return len(value) == len(arguments) and all(map(_matches_type, value, arguments))
    if origin in (Iterable, Sequence):
        return is_non_string_iterable(value) and all(
            _matches_type(item, arguments[0]) for item in value
        )
    return True


def _describe_type(annotation: Any) -> str:
    """Return `annotation` as source code, without module names or None."""
    origin = get_origin(annotation)
    members = [_describe_type(member) for member in get_args(annotation) if member is not NoneType]
    if origin in (UnionType, Union):
        return " | ".join(members)
    if origin:
        return f"{origin.__name__}[{', '.join(members)}]"
    return str(annotation.__name__)
