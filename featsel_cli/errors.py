"""The exceptions and warnings of featsel, and functions that format values for messages."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

warning_translator: ContextVar[Callable[[str], str]] = ContextVar("warning_translator", default=str)
"""Rewrites the messages of `emit_warning`. Unlike `warnings.catch_warnings`, it is thread-safe."""


class FeatselError(Exception):
    """An error that the user can correct. Its message gives the cause and the remedy."""


class DataError(FeatselError, ValueError):
    """An input cannot be read, or does not support the requested operation."""


class ParseError(DataError):
    """An input cannot be parsed, possibly because its layout was inferred incorrectly."""

    def __str__(self) -> str:
        """Return the message, followed by a hint to run `featsel inspect`."""
        return f"{super().__str__()} (featsel inspect shows how the file is read)"


class UsageError(FeatselError, ValueError):
    """An option is invalid, or conflicts with another option."""


def emit_warning(message: str) -> None:
    """Issue a UserWarning with `message`, as rewritten by the current `warning_translator`."""
    warnings.warn(warning_translator.get()(message), stacklevel=2)


def format_list(items: Iterable[object], max_items: int = 12) -> str:
    """Return the first `max_items` of `items`, truncated and comma-separated, then `and N more`."""
    texts = [_quote_if_flag_like(truncate_text(str(item))) for item in items]
    joined = ", ".join(texts[:max_items])
    if len(texts) > max_items:
        return f"{joined} and {len(texts) - max_items:,} more"
    return joined


def _quote_if_flag_like(text: str) -> str:
    """Return `text`, quoted if it has a word that the Python API could translate as a flag."""
    is_quoted = text.startswith(("'", '"'))
    has_flag = re.search(r"(?:^|[\s(])(?:--[a-z]|-o\b)", text)
    return repr(text) if has_flag and not is_quoted else text


def truncate_text(text: str, width: int = 40) -> str:
    """Return `text`, shortened to `width` characters with an ellipsis if it is longer."""
    return text if len(text) <= width else text[: width - 1] + "…"


def pluralize(count: int, noun: str) -> str:
    """Return `count` and the matching form of `noun`: `1 class`, `5,574 documents`."""
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a ModuleNotFoundError in the block to a FeatselError on how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = _format_install_command(extra)
        raise FeatselError(f"{error.name} is not installed; run: {command}") from error


def _format_install_command(extra: str) -> str:
    """Return the pip command for the libraries in `extra`, as featsel is in no package index."""
    from importlib.metadata import requires
    from shlex import quote

    requirements = (line.partition(";") for line in requires("featsel-cli") or ())
    # Double quotes work in Windows shells too.
    arguments = [f'"{name.strip()}"' for name, _, marker in requirements if extra in marker]
    python = sys.executable if sys.platform == "win32" else quote(sys.executable)
    return " ".join([python, "-m pip install", *arguments])
