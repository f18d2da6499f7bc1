"""`--stopwords`: the lists by language, phrases, and word list files."""

import gzip

import pytest
from stop_words import LANGUAGE_MAPPING

from featsel_cli import DataError, rank_features
from featsel_cli.core import limits
from helpers.text_analysis import CHINESE_ENGLISH_TSV, CHINESE_REVIEWS, COMMON_WORDS_BY_LANGUAGE

ENGLISH_GERMAN_DOCUMENTS = [("a", "new york isn't"), ("b", "der hund")]


@pytest.mark.parametrize("language", LANGUAGE_MAPPING)
def test_stopwords_language_code_removes_common_words(language):
    documents = [("a", f"{COMMON_WORDS_BY_LANGUAGE[language]} xylophone"), ("b", "zucchini")]
    ranking = rank_features(documents, stopwords=language, tokenizer="whitespace")
    assert set(ranking["term"]) == {"xylophone", "zucchini"}


def test_stopwords_language_code_applies_to_word_tokenizer():
    ranking = rank_features(ENGLISH_GERMAN_DOCUMENTS, stopwords="de")
    assert "der" not in set(ranking["term"])


def test_stopwords_phrase_removes_ngram_and_contraction_removes_its_tokens():
    ranking = rank_features(ENGLISH_GERMAN_DOCUMENTS, ngrams="1-2", stopwords=["New York", "isn't"])
    assert set(ranking["term"]) == {"new", "york", "york isn", "der", "hund", "der hund"}


def test_word_list_with_invalid_utf8_is_rejected(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_bytes("米饭".encode("gb18030"))
    with pytest.raises(DataError, match="iconv"):
        rank_features(CHINESE_REVIEWS, stopwords=path)


@pytest.mark.parametrize("option", ["--stopwords", "--dictionary"])
def test_word_list_over_size_limit_is_rejected(featsel, write_file, option):
    path = write_file("words.gz", gzip.compress(b"\n" * (limits.MAX_WORD_LIST_BYTES + 1), 1))
    featsel("score", option, path, stdin=CHINESE_ENGLISH_TSV).assert_error("words.gz", "64 MiB")
