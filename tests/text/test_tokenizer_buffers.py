"""The compiled tokenizer and document vectorizers at the limits of their buffers."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from featsel_cli.core import arrow
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.text.normalizer import TermNormalizer
from featsel_cli.text.vectorizer import FixedVocabularyVectorizer
from helpers.unicode_texts import ANALYZER_KEYWORDS, DETERMINISTIC_SETTINGS, TEXTS
from reference.tokenizer import extract_terms

pytestmark = pytest.mark.usefixtures("bounds_checks")


def test_binary_counts_survive_uint16_epoch_wraparound():
    texts = ["a b a" if number % 65_535 == 0 else "b" for number in range(140_000)]
    matrix = TextAnalyzer(AnalyzerOptions()).count_terms([arrow.from_strings(texts)], binary=True)
    assert np.diff(matrix.indptr).tolist() == [len(set(text.split())) for text in texts]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "chars"])
def test_tokenizer_with_token_ending_at_any_offset_matches_reference(tokenizer):
    analyzer = TextAnalyzer(AnalyzerOptions(tokenizer))
    for length in range(140):
        for suffix in ("", "x", "é", "篮", "😀", "\xa0"):
            for text in ("a" * length + suffix, ("a " * length)[:length] + suffix):
                assert analyzer.tokenize([text]) == [extract_terms(text, tokenizer=tokenizer)]


@pytest.mark.parametrize("analyzer_keywords", ANALYZER_KEYWORDS, ids=str)
@settings(DETERMINISTIC_SETTINGS, max_examples=20)
@given(rows=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=8), gap=st.integers(1, 900))
@example(rows=[("_", "\u1161"), ("", "a²ㅏ")], gap=1)
def test_fixed_vocabulary_over_two_columns_matches_reference(analyzer_keywords, rows, gap):
    row_counts = [
        Counter(term for text in row for term in extract_terms(text, **analyzer_keywords))
        for row in rows
    ]
    vocabulary = []
    for term in sorted(set().union(*row_counts))[:18:2]:
        vocabulary += [term, *(f"absent_{len(vocabulary) + number}" for number in range(gap))]
    # A term also matches its migrated spelling, unless the vocabulary lists that too.
    options = AnalyzerOptions(**analyzer_keywords)
    migrated_terms = set(map(TermNormalizer(options).migrate_v1_term, vocabulary))
    vocabulary += sorted(migrated_terms.difference(vocabulary))
    columns = [arrow.from_strings(column) for column in zip(*rows, strict=True)]
    vectorizer = FixedVocabularyVectorizer(options, vocabulary)
    actual = vectorizer.count_features(columns).to_scipy(len(vocabulary))
    expected = [[counts[term] for term in vocabulary] for counts in row_counts]
    assert actual.has_canonical_format
    assert actual.toarray().tolist() == expected
