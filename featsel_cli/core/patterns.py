"""Regular expressions that are compiled on first use, since a run needs few of them."""

import re
from typing import AnyStr, Generic, cast


class _LazyPattern(Generic[AnyStr]):
    """Stands in for an `re.Pattern`, and caches each of its attributes when first read."""

    def __init__(self, source: AnyStr, flags: int) -> None:
        """Store the regular expression `source` and its `re` `flags`, without compiling it."""
        self._source: AnyStr = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        """Compile the pattern, and return its attribute `name`, caching it on this object."""
        value = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, value)
        return value


def compile_lazily(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a proxy for `re.compile(source, flags)` that compiles on first use.

    Call its methods; the functions of `re` do not accept it.
    """
    return cast(re.Pattern[AnyStr], _LazyPattern(source, flags))
