"""Compiles patterns over Unicode properties on first use, since ASCII text needs none of them."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern


@cache
def compile_regex(pattern: str) -> "Pattern[str]":
    """Compile `pattern` with the `regex` module, in its version 1 syntax."""
    import regex

    return regex.compile(pattern, regex.V1)
