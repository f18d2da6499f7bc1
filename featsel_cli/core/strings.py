"""Name normalization and word splitting for any script."""

import re
from collections.abc import Container

from featsel_cli.core.unicode_normalization import normalize_unicode

MAX_INSPECTED_CHARACTERS = 300
_WORD_PATTERN = re.compile(
    r"[\u2e80-\u9fff]{1,2}"  # Chinese and Japanese
    r"|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{1,4}"  # Thai, Lao, Myanmar and Khmer
    r"|\S+"
)


def normalize_name(name: str) -> str:
    """Return a key that is equal for names that differ only in case, Unicode form or spacing."""
    return " ".join(normalize_unicode("NFKC", name).casefold().split())


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name` with as many underscores appended as it needs not to be in `used_names`."""
    while name in used_names:
        name += "_"
    return name


def split_leading_words(cell: str) -> list[str]:
    """Return the words in the first `MAX_INSPECTED_CHARACTERS` characters of `cell`.

    In a script without spaces, a few characters count as one word.
    """
    return _WORD_PATTERN.findall(cell[:MAX_INSPECTED_CHARACTERS])
