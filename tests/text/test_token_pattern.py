"""`--pattern`: whitespace in matches, and letter case."""

import re

import pytest


@pytest.mark.parametrize("pattern", [r"[^,]+", r"[^\\s,]+", r"[^\S,]\w", r"[^\w,]\w", r"[\W]\w"])
def test_pattern_that_can_match_whitespace_applies_to_whole_documents(score_texts, pattern):
    text = "big cat,red dog"
    expected = {" ".join(match.split()) for match in re.findall(pattern, text)}
    actual = set(score_texts([text] * 4, "--pattern", pattern).names)
    assert actual == expected


@pytest.mark.parametrize("other_text", ["a b c", "x" * 5000], ids=["spaced", "unspaced"])
def test_pattern_terms_are_independent_of_whitespace_in_other_documents(score_texts, other_text):
    result = score_texts(["one\x1ftwo\u2028three", other_text] * 2, "--pattern", r"(?a)\S+")
    assert set(result.names) == {"one", "two", "three", *other_text.split()}


def test_pattern_requiring_uppercase_without_keep_case_is_rejected(score_texts):
    score_texts(["Paris and Rome"] * 4, "--pattern", r"[A-Z]\w+").assert_error("--keep-case")
