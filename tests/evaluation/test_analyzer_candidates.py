"""The analyzers that are proposed for a text."""

import pytest

from featsel_cli.evaluation.analyzer_candidates import propose_analyzer_options


@pytest.mark.parametrize(
    ("text", "expected_extra_specs"),
    [
        ("What is the capital of Peru", ["words,stem=english", "words,ngrams=1-2,stem=english"]),
        ("Das ist nicht der Zug", ["words,stem=german", "words,ngrams=1-2,stem=german"]),
        ("这家酒店的早餐很好吃 wifi", ["chars,ngrams=1-2", "chars,ngrams=1-3"]),
        ("อาหารอร่อยมาก", ["chars,ngrams=1-2", "chars,ngrams=1-3"]),
        ("the end of it, und das ist alles", []),
        ("", []),
    ],
    ids=["english", "german", "chinese", "thai", "mixed", "empty"],
)
def test_propose_analyzer_options_matches_language(text, expected_extra_specs):
    actual = [str(options) for options in propose_analyzer_options([text])]
    assert actual == ["words", "words,ngrams=1-2", *expected_extra_specs]
