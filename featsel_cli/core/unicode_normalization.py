"""Unicode normalization in O(n log n) time."""

import unicodedata
from itertools import groupby
from typing import Literal

_MIN_PRESORTED_LENGTH = 1000
# U+0F73, U+0F75, U+0F81, U+FF9E and U+FF9F have combining class 0, but decompose into marks.
_LONG_MARK_RUN = r"[\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]{32,}"


def normalize_unicode(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return `unicodedata.normalize(form, text)`.

    That function orders combining marks by insertion sort, which is quadratic in the length of a
    run of marks, so long runs are sorted first.
    """
    if unicodedata.is_normalized(form, text):
        return text
    if len(text) >= _MIN_PRESORTED_LENGTH:
        import regex

        text = regex.sub(_LONG_MARK_RUN, lambda run: _sort_marks(form, run[0]), text)
    return unicodedata.normalize(form, text)


def _sort_marks(form: Literal["NFC", "NFKC"], marks: str) -> str:
    """Return the combining `marks`, decomposed for `form` and sorted by combining class.

    No mark moves across a character of class 0.
    """
    decomposition: Literal["NFD", "NFKD"] = "NFD" if form == "NFC" else "NFKD"
    decomposed = "".join(unicodedata.normalize(decomposition, mark) for mark in marks)
    runs = groupby(decomposed, key=lambda mark: unicodedata.combining(mark) == 0)
    return "".join(mark for _, run in runs for mark in sorted(run, key=unicodedata.combining))
