"""`compile_lazily` against `re.compile`."""

import re

import pytest

from featsel_cli.core.patterns import compile_lazily


@pytest.mark.parametrize(("source", "text"), [(r"a\w+", "Ab ac b"), (rb"a\w+", b"Ab ac b")])
def test_lazy_pattern_matches_like_compiled_pattern(source, text):
    expected = re.compile(source, re.IGNORECASE).findall(text)
    assert len(expected) == 2
    assert compile_lazily(source, re.IGNORECASE).findall(text) == expected


def test_lazy_pattern_is_compiled_on_first_use():
    pattern = compile_lazily("(")
    with pytest.raises(re.error):
        pattern.match("a")
