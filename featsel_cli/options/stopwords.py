"""The parsed value of --stopwords."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, eq=False)
class StopWordSpec:
    """The stop lists to load, or the stop words themselves."""

    sources: tuple[str, ...] = ()
    """Language codes and file paths."""
    words: tuple[str, ...] = ()

    @classmethod
    def from_sources(cls, sources: Iterable[str]) -> "StopWordSpec":
        """Create a spec from paths and language codes, splitting lists such as `en,de`."""
        split_sources = []
        for source in sources:
            is_language_list = re.fullmatch("[a-z]{2}(,[a-z]{2})+", source)
            split_sources += source.split(",") if is_language_list else [source]
        return cls(sources=tuple(split_sources))

    @classmethod
    def parse(cls, value: Self | str | os.PathLike[str] | Iterable[str]) -> "StopWordSpec":
        """Create a spec from a str or path, which is a source, or from an iterable of words."""
        if isinstance(value, StopWordSpec):
            return value
        if isinstance(value, str | os.PathLike):
            return cls.from_sources([os.fspath(value)])
        return cls(words=tuple(value))
