"""The Unicode rules of `--tokenizer words`."""

import sys

import pytest
import regex

from featsel_cli.core import arrow
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text import word_rules
from featsel_cli.text.vectorizer import FixedVocabularyVectorizer
from helpers.text_analysis import tokenize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            "\ufeffre\u00adfu\u200fnd\u200d İade جمـــيل a\u200bb",
            "refund iade جميل a b",
            id="invisible-characters",
        ),
        pytest.param("می\u200cخواهم\u200c 服\u00ad务", "می\u200cخواهم 服务", id="joiners"),
        pytest.param(
            "1½ 10² Brand™ 25℃ nº ㅋㅠ Ⓗⓘ",
            "1 1 2 10 2 brand ™ 25 nº ㅋㅠ hi",
            id="compatibility-characters",
        ),
        pytest.param(
            "a😍😍好👩🏽\u200d🚀🇫🇷🇯🇵❤\ufe0f #\ufe0f\u20e3",
            "a 😍 😍 好 👩🏽\u200d🚀 🇫🇷 🇯🇵 ❤ #\u20e3",
            id="emoji",
        ),
        pytest.param("性价比很高 (^o^)ノ", "性价比 很 高 o ノ", id="kana-in-emoticon"),
    ],
)
def test_word_tokenizer_special_characters_yield_expected_tokens(text, expected):
    assert tokenize_text(text) == expected.split()


@pytest.mark.xfail(strict=True, reason="U+20E3 is a mark, so the word pattern consumes the keycap")
def test_word_tokenizer_digit_keycap_after_word_is_separate_token():
    assert tokenize_text("ab3\u20e3") == ["ab", "3\u20e3"]


def test_separate_words_splits_at_only_letter_with_emoji_property():
    non_ascii_characters = map(chr, range(0x80, sys.maxunicode + 1))
    letters = [character for character in non_ascii_characters if character.isalpha()]
    separators = [letter for letter in letters if regex.match(r"\P{L}|\p{Emoji}", letter)]
    assert separators == ["ℹ"]
    assert word_rules.separate_words("aℹb\nслово").split() == ["a", "ℹ", "b", "слово"]


def test_vectorizer_v1_vocabulary_matches_current_tokens():
    v1_terms = ["i\u0307ade", "\u110f\u110f", "ok\u200d"]
    vectorizer = FixedVocabularyVectorizer(AnalyzerOptions(), v1_terms)
    sequences = vectorizer.extract_feature_sequences(arrow.from_strings(["İade ㅋㅋ ok\u200d"]))
    assert sequences.ids.tolist() == [0, 1, 2]
