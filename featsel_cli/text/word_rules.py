"""Defines the words of `--tokenizer words` by Unicode properties."""

import re
import unicodedata

from featsel_cli.core.unicode_normalization import normalize_unicode
from featsel_cli.text.regex_cache import compile_regex

WORD_RULES_VERSION = 2
"""Count files record this. Increment it with any change to the terms of any text."""

# Nearly every Chinese sentence has one of these. With them gone, NFKC's quick check passes.
_COMMON_PUNCTUATION = [
    (form, unicodedata.normalize("NFKC", form)) for form in "，！？：；（）～…\u3000"
]
_JAMO_TO_LETTER = {ord(unicodedata.normalize("NFKC", chr(c))): c for c in range(0x3131, 0x3164)}
_JOINERS = "\u200c\u200d"
_TAGS = "\U000e0020-\U000e007f"
_PICTOGRAPH = r"[\p{Emoji}--\p{ASCII}]"
_MODIFIED_EMOJI = rf"{_PICTOGRAPH}\p{{Emoji_Modifier}}?"
_EMOJI = (
    rf"\p{{Regional_Indicator}}{{2}}|[#*0-9]\u20e3|🏴[{_TAGS}]+"
    rf"|{_MODIFIED_EMOJI}(?:\u200d{_MODIFIED_EMOJI})*"
)
_LETTER = r"[[\p{L}\p{N}_]--[\p{Emoji}--\p{ASCII}]]"
# A digit before U+20E3 belongs to a keycap.
_WORD = rf"{_LETTER}(?:[{_LETTER}\p{{M}}{_JOINERS}]*(?!(?<=[0-9])\u20e3)(?<![{_JOINERS}]))"

_INVISIBLE = r"[[\p{Default_Ignorable_Code_Point}[\p{Extender}&&\p{Joining_Type=C}]]--\u200b]"
"""These characters affect only display, as do the elongation strokes of Arabic and related
scripts. A zero-width space is kept, since it separates words."""

_PATTERNS = {
    "invisible": rf"[{_INVISIBLE}--[{_JOINERS}{_TAGS}]]|[{_TAGS}](?<!🏴[{_TAGS}]{{1,8}})",
    # A joiner changes the spelling only in a cursive script, beside a virama, or within an emoji.
    "redundant joiner": (
        rf"[{_JOINERS}](?<![\p{{Arabic}}\p{{jt=D}}\p{{jt=R}}]\p{{M}}{{0,3}}.|\p{{ccc=Virama}}.)"
        rf"(?!\p{{ccc=Virama}}|(?<={_PICTOGRAPH}\u200d){_PICTOGRAPH})"
    ),
    # Numbers such as ½, ² and ①, and the Arabic ligatures of whole phrases.
    "standalone": r"([[\p{No}&&\p{NFKC_QC=No}]\ufdfa\ufdfb])",
    # NFKC would spell out symbols such as ™ and ㎏, lower the raised letter of nº, and build
    # syllables from Korean letters such as ㅋㅠ. Radicals stand for ideographs in text from PDFs.
    "preserved": (
        r"([\p{NFKC_QC=No}&&[[[\p{S}\p{P}]--[\p{Alphabetic}\p{Radical}\p{dt=Wide}\p{dt=Narrow}"
        r"\p{dt=Canonical}]]\p{Emoji}[\p{L}&&[\p{dt=Super}\p{dt=Sub}]][\p{L}&&\p{Hangul}]]]+)"
    ),
    "term": rf"\n|{_EMOJI}|{_WORD}",
    "composing": r"\p{NFKC_QC=Maybe}",
    "any invisible": _INVISIBLE,
    "invisible or unnormalized": rf"[{_INVISIBLE}\p{{NFKC_QC=No}}]",
}


def normalize_nfkc(text: str) -> str:
    """Return `text` in NFKC, with the Thai and Lao vowel AM recomposed."""
    if not unicodedata.is_normalized("NFKC", text):
        text = normalize_unicode("NFKC", _normalize_punctuation(text))
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def normalize_words(text: str) -> str:
    """Remove the invisible characters of `text`, and apply NFKC where it preserves words."""
    text = _normalize_punctuation(text)
    if not compile_regex(_PATTERNS["invisible or unnormalized"]).search(text, concurrent=False):
        return normalize_nfkc(text)
    text = _remove_matches("redundant joiner", _remove_matches("invisible", text))
    text = " ".join(compile_regex(_PATTERNS["standalone"]).split(text, concurrent=False))
    parts = compile_regex(_PATTERNS["preserved"]).split(text, concurrent=False)
    parts[::2] = map(normalize_nfkc, parts[::2])
    # Some Arabic presentation forms decompose to an elongation stroke (tatweel).
    text = "".join(parts)
    return normalize_words(text.replace("\u0640", "")) if "\u0640" in text else text


def lowercase_words(text: str) -> str:
    """Return `text` in lower case, with İ as a plain i, and the emoji Ⓜ unchanged."""
    return text.lower().replace("i\u0307", "i").replace("ⓜ", "Ⓜ")


def separate_words(lines: str) -> str:
    """Return the words, emoji and line breaks of the normalized `lines`, joined by spaces."""
    return " ".join(compile_regex(_PATTERNS["term"]).findall(lines, concurrent=False))


def migrate_v1_term(term: str) -> str:
    """Return the current spelling of a `term` that version 1 of these rules produced.

    Version 1 kept invisible characters and the dot of İ, and converted Korean letters to jamo.
    """
    visible = _remove_matches("redundant joiner", _remove_matches("invisible", term)).replace(
        "i\u0307", "i"
    )
    return " ".join(word.rstrip(_JOINERS) for word in visible.translate(_JAMO_TO_LETTER).split(" "))


def is_valid_term(token: str) -> bool:
    """Return True if `token` is a word or emoji. A segmenter may leave a leading mark."""
    return is_word_or_emoji(token) or is_word_or_emoji(f"_{token}")


def is_word_or_emoji(token: str) -> bool:
    return bool(compile_regex(_PATTERNS["term"]).fullmatch(token))


def is_stable_word_character(character: str) -> bool:
    """Return True if `character` can continue a word, and NFKC and lower-casing preserve it."""
    is_stable = normalize_nfkc(character) == character == lowercase_words(character)
    return (
        is_stable
        and is_word_or_emoji(f"_{character}")
        and not compile_regex(_PATTERNS["composing"]).match(character)
    )


def is_invisible(character: str) -> bool:
    """Return True if `character` affects only display, as a soft hyphen or a joiner does."""
    return bool(compile_regex(_PATTERNS["any invisible"]).match(character))


def to_full_width_keycaps(text: str) -> str:
    """Convert the # and * of keycap emoji to full width, so that the kernels do not split there.

    `normalize_words` converts them back.
    """
    return re.sub("[#*](?=\ufe0f?\u20e3)", lambda match: chr(ord(match[0]) + 0xFEE0), text)


def _normalize_punctuation(text: str) -> str:
    """Replace the common full-width punctuation in `text` by its NFKC form."""
    for form, replacement in _COMMON_PUNCTUATION:
        text = text.replace(form, replacement)
    return text


def _remove_matches(pattern_name: str, text: str) -> str:
    """Return `text` without the matches of the regular expression `_PATTERNS[pattern_name]`."""
    return compile_regex(_PATTERNS[pattern_name]).sub("", text, concurrent=False)
