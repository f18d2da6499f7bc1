"""The --stopwords filter."""

import pytest

from helpers.serialization import format_tsv


@pytest.mark.parametrize(
    ("language", "text", "kept_terms", "removed_terms"),
    [
        (
            "en",
            "The call is free and not of no use, never",
            {"call", "free", "not", "no", "use", "never"},
            ["the", "is", "and", "of"],
        ),
        ("zh", "我们，的，好，不，了，没有", {"好", "不", "没有"}, ["我们", "的", "了"]),
    ],
    ids=["en", "zh"],
)
def test_built_in_stop_list_keeps_negations(featsel, language, text, kept_terms, removed_terms):
    corpus = format_tsv([("a", text), ("b", "other words")] * 3)
    result = featsel("score", "--text", "text", "--stopwords", language, stdin=corpus)
    assert set(result.names) == kept_terms | {"other", "words"}
    result.assert_stderr_contains(*(repr(term) for term in removed_terms))


def test_stop_list_is_normalized_and_stemmed_like_documents(featsel, write_file):
    write_file("stop.txt", "\ufeffＴＨＥ\r\n\r\nRunning\r\nof\r\n")
    corpus = format_tsv([("a", "runs of the mill"), ("b", "the mill")] * 3)
    options = ["--text", "text", "--stopwords", "stop.txt", "--stem", "english", "--ngrams", "1-2"]
    result = featsel("score", *options, stdin=corpus)
    assert set(result.names) == {"mill", "the mill"}
    result.assert_stderr_contains("'run'")


def test_stop_word_matches_literally_before_segmentation(featsel, write_file):
    write_file("stop.txt", "太差\n")
    corpus = format_tsv([("a", "服务太差了"), ("b", "服务不错")] * 3)
    result = featsel("score", "--text", "text", "--stopwords", "stop.txt", stdin=corpus)
    assert set(result.names) == {"服务", "了", "不错"}


def test_stop_list_from_pipe_applies_to_every_fold(featsel, sample_directory, write_file):
    arguments = ["evaluate", sample_directory / "news.tsv", "-m", "frequency", "-k", "1"]
    expected = featsel(*arguments, "--stopwords", write_file("stop.txt", "the\n")).rows
    actual = featsel(*arguments, "--stopwords", "/dev/stdin", stdin="the\n").rows
    assert actual == expected
