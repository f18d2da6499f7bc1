"""`normalize_unicode` against `unicodedata.normalize`."""

import random
import unicodedata

import pytest

from featsel_cli.core.unicode_normalization import normalize_unicode

MARKS = [
    character
    for character in map(chr, range(0x20000))
    if unicodedata.combining(unicodedata.normalize("NFKD", character)[0])
]


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_normalize_unicode_long_mark_runs_match_unicodedata(form):
    generator = random.Random(0)
    for base in "aếカ한ﬁ\u034f":
        text = "".join(
            base + "".join(generator.choices(MARKS, k=length)) for length in (1, 40, 700, 700)
        )
        assert normalize_unicode(form, text) == unicodedata.normalize(form, text)


def test_normalize_unicode_passes_sorted_marks_to_unicodedata(monkeypatch):
    """Insertion sort is linear on sorted input."""
    arguments = []
    normalize = unicodedata.normalize

    def record_argument(form, text):
        arguments.append(text)
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", record_argument)
    normalize_unicode("NFKC", "a" + "".join(MARKS) * 3)
    assert unicodedata.is_normalized("NFKD", max(arguments, key=len))
