"""The code point flags that let text skip normalization or segmentation, over all characters."""

import unicodedata
from itertools import compress

import pytest
import regex

from featsel_cli.core import arrow
from featsel_cli.kernels.codepoints_kernels import CONTEXT_SENSITIVE, NON_ASCII_SPACE
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text import unicode_flags
from featsel_cli.text.normalizer import TermNormalizer
from reference.tokenizer import HAN, KANA, SOUTHEAST_ASIAN, normalize_nfkc

pytestmark = pytest.mark.usefixtures("bounds_checks")

CHARACTERS = [chr(codepoint) for codepoint in range(0x40000) if not 0xD800 <= codepoint <= 0xDFFF]
NON_ASCII_CHARACTERS = CHARACTERS[128:]
HANGUL_VOWELS_AND_FINALS = [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]


def find_composing_characters():
    """Return the characters that NFKC can compose with a preceding character."""
    characters = {chr(codepoint) for codepoint in HANGUL_VOWELS_AND_FINALS}
    for character in CHARACTERS:
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and "<" not in parts[0] and normalize_nfkc(character) == character:
            characters.add(chr(int(parts[1], 16)))
    return characters


def test_context_sensitive_flag_covers_all_combining_characters():
    # The lowercase form of sigma depends on its position in the word.
    context_sensitive = find_composing_characters() | {"Σ"}
    characters = []
    for character in CHARACTERS:
        first = unicodedata.normalize("NFKD", character)[0]
        if first in context_sensitive or unicodedata.combining(first):
            characters.append(character)
    assert len(characters) > 1000
    flags = unicode_flags.compute_text_flags(arrow.from_strings(characters))
    assert (flags & CONTEXT_SENSITIVE).all()
    ordinary_flags = unicode_flags.compute_text_flags(arrow.from_strings(["篮球，Très"]))
    assert not ordinary_flags & CONTEXT_SENSITIVE


@pytest.mark.parametrize("template", ["{0}", "a{0}", "1{0}é", "क{0}{0}", "\u1100{0}\u0e32"])
def test_normalizer_fast_path_matches_full_normalization(template):
    tokens = [template.format(character) for character in NON_ASCII_CHARACTERS]
    is_normalized = unicode_flags.is_normalized_word(arrow.from_strings(tokens))
    text = "\n".join(compress(tokens, is_normalized))
    assert text.count("\n") > 100_000
    for tokenizer in ("words", "whitespace"):
        actual = TermNormalizer(AnalyzerOptions(tokenizer)).split_raw_tokens(text)
        assert actual.split() == text.split()


def test_unspaced_script_flag_covers_all_han_kana_and_southeast_asian():
    pattern = regex.compile(f"{HAN}|[{KANA}]|{SOUTHEAST_ASIAN}")
    unspaced = [character for character in CHARACTERS if pattern.search(normalize_nfkc(character))]
    assert len(unspaced) > 90_000
    assert unicode_flags.has_unspaced_script(arrow.from_strings(unspaced)).all()


def test_non_ascii_space_flag_covers_all_spaces():
    spaces = [character for character in NON_ASCII_CHARACTERS if character.isspace()]
    flags = unicode_flags.compute_text_flags(arrow.from_strings(spaces), include_alphabets=False)
    assert (flags & NON_ASCII_SPACE).all()
