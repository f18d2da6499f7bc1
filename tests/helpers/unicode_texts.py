"""Hypothesis strategies and analyzer options for tests on arbitrary Unicode text."""

import regex
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from reference.tokenizer import normalize_words

DETERMINISTIC_SETTINGS = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
SPECIAL_FRAGMENTS = [
    *"\u00ad\u2060\ufe0f\u200b\u200c\u0640\u20e3\u094d\U000e0067#½²™㎏ºⓂㅋㅠب❤🏽🇫🏴ノ",
    *" \t\n\r,\"'.-_\x00\x0b\x1c\x85\xa0\u2028\u200d\u0301\u030c\u0338’，。😀ＡﬁİΣςJ<①㈱ｶﾞ〨",
    *["a", "B", "12345678", "Running", "é" * 5, "x" * 31, "длинноеслово", "हिन्दी"],
    *["篮球", "太差", "の", "ラーメン", "แนะนำ", "ร้าน"],
    *["น\u0e4d\u0e32", "ผ\u0e49\u0e39", "か\u3099", "⼈"],
    *["\u1100", "\u1161", "\u11a8", "가", "ㅏ", "\u09c7", "\u09be", "𝚺", "\u0e4d", "\u0e32"],
]
"""Strings that exercise normalization, case folding, segmentation and CSV quoting."""


def _has_digit_keycap_after_word(text):
    """Return True if a digit keycap in `text` directly follows a word.

    The `words` tokenizer joins the two and the reference does not: see test_word_rules.py.
    """
    pattern = r"[\p{L}\p{N}_][\p{M}\u200c\u200d]*[0-9]\u20e3"
    return bool(regex.search(pattern, normalize_words(text)))


TEXTS = (
    st.lists(st.sampled_from(SPECIAL_FRAGMENTS) | st.characters(codec="utf-8"), max_size=25)
    .map("".join)
    .filter(lambda text: not _has_digit_keycap_after_word(text))
)
ANALYZER_KEYWORDS = [
    {},
    {"keep_case": True},
    {"ngrams": (1, 3)},
    {"stem": "english", "ngrams": (2, 2)},
    {"tokenizer": "whitespace"},
    {"tokenizer": "chars", "ngrams": (1, 2)},
    {"tokenizer": "chars", "keep_case": True},
    {"pattern": r"\b\w\w+\b"},
    {"pattern": r"[^\W\d_]{2,}"},
    {"pattern": r"(?<![a-z])[^\W\d]+"},
]
