"""Quoting of the arguments in the commands that messages suggest."""

import re
import shlex
import sys
from collections.abc import Iterable


def quote_argument(argument: str) -> str:
    """Return `argument` quoted, if necessary, for a POSIX shell, or on Windows for cmd."""
    if sys.platform != "win32":
        return shlex.quote(argument)
    if re.fullmatch(r"[\w+=:./-]+", argument):
        return argument
    # Backslashes are escapes only before a quote. cmd would take `\"` for the end of the quoting.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""')
    return f'"{escaped}"'


def join_arguments(arguments: Iterable[str]) -> str:
    """Return `arguments` as one command line, each quoted by `quote_argument`."""
    return " ".join(map(quote_argument, arguments))
