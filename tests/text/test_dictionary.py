"""`--dictionary`: segmentation with user words, their storage, and their validation."""

import csv
import re

import pandas as pd
import pytest

from featsel_cli import Counts, count_terms, rank_features
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage.ranking_file import read_ranking
from featsel_cli.text.analyzer import find_words_split_by_segmenter
from helpers.serialization import format_csv, format_tsv
from helpers.text_analysis import CHINESE_ENGLISH_TSV, CHINESE_REVIEWS, tokenize_text

FIRST_IDEOGRAPH = 0x4E00
SHORT_DOCUMENTS = [("a", "云台相机"), ("b", "天气")]


def generate_chinese_words(word_count):
    """Return `word_count` distinct words of three ideographs."""
    return [
        f"犇{chr(FIRST_IDEOGRAPH + index // 400)}{chr(FIRST_IDEOGRAPH + index % 400)}"
        for index in range(word_count)
    ]


def test_dictionary_words_become_single_tokens():
    actual = tokenize_text("买T恤吃宫保鸡丁", dictionary=["宫保鸡丁 1 n", "t恤"])
    assert actual == ["买", "t恤", "吃", "宫保鸡丁"]


def test_dictionary_does_not_affect_later_analyzers():
    assert "宫保鸡丁" in tokenize_text("吃宫保鸡丁", dictionary=["宫保鸡丁 1 n"])
    assert "宫保鸡丁" not in tokenize_text("吃宫保鸡丁")
    assert "宫保鸡丁" not in tokenize_text("吃宫保鸡丁", dictionary=["鱼香肉丝"])


def test_find_words_split_by_segmenter_omits_words_that_some_context_preserves():
    terms = ["宫保鸡丁", "太差", "再沽", "米饭", "tea"]
    assert find_words_split_by_segmenter(terms, AnalyzerOptions()) == {"宫保鸡丁"}


def test_dictionary_survives_count_file_round_trip(tmp_path):
    path = tmp_path / "a.counts"
    count_terms(CHINESE_REVIEWS, dictionary=["宫保鸡丁"]).save(path)
    ranking = rank_features(Counts.load(path))
    assert "宫保鸡丁" in ranking["training"][0]


@pytest.mark.parametrize(("file_name", "delimiter"), [("v.tsv", "\t"), ("v.csv", ",")])
def test_large_dictionary_is_stored_in_ranking_and_required_if_removed(
    featsel, write_file, tmp_path, file_name, delimiter
):
    words = [*generate_chinese_words(100_000), "宫保鸡丁"]
    write_file("words.txt", "\n".join(words))
    write_file("a.tsv", format_tsv(CHINESE_REVIEWS))
    assert featsel("score", "a.tsv", "--dictionary", "words.txt", "-o", file_name).exit_status == 0

    # No cell may exceed the field size limit of the `csv` module.
    ranking_path = tmp_path / file_name
    with ranking_path.open(newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert len(pd.read_csv(ranking_path, sep=delimiter)) == len(rows) - 1
    ranking = read_ranking(InputPath(str(ranking_path)))
    assert len(ranking.analyzer_options.dictionary.entries) == len(words)

    rows_without_dictionary = [row[:8] for row in rows]
    write_file(
        file_name, format_csv(rows_without_dictionary, delimiter=delimiter, lineterminator="\r\n")
    )
    featsel("filter", "a.tsv", "--vocab", file_name).assert_error("--dictionary")
    result = featsel("filter", "a.tsv", "--vocab", file_name, "--dictionary", "words.txt")
    assert result.exit_status == 0, result.stderr
    assert result.stdout.count("宫保鸡丁") == 2


@pytest.mark.parametrize(
    "word", ["维生素B6-12", "约翰·史密斯", "Open Badge认证", "γ射线", "C++语言"]
)
def test_dictionary_unsupported_word_is_reported(featsel, write_file, word):
    path = write_file("words.txt", f"云台相机\n{word} 2000 n\n")
    result = featsel("score", "--dictionary", path, stdin=CHINESE_ENGLISH_TSV)
    assert "云台相机" in result.names
    result.assert_stderr_contains("warning", "1 --dictionary word", word)
    with pytest.warns(UserWarning, match=re.escape(word)):
        rank_features(SHORT_DOCUMENTS, dictionary=["云台相机", word])


@pytest.mark.parametrize("word", ["卡拉 OK", "维生素 C", "佐々木", "二〇二四"])
def test_dictionary_unsupported_word_without_frequency_is_reported(word):
    with pytest.warns(UserWarning, match=re.escape(word)):
        rank_features(SHORT_DOCUMENTS, dictionary=["云台相机", word])


def test_dictionary_supported_words_are_not_reported(featsel, write_file):
    path = write_file(
        "words.txt", "云台相机 3 n\nT恤\n卡拉ＯＫ\n3D打印 5\nhello\n天气 n\n讨论 5 VN\n"
    )
    result = featsel("score", "--dictionary", path, "-q", stdin=CHINESE_ENGLISH_TSV)
    assert (result.exit_status, result.stderr) == (0, "")
