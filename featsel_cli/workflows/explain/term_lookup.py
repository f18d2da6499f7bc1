"""Finds the counted term that a user's query refers to."""

import difflib

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import BoolArray, IntArray
from featsel_cli.errors import DataError, format_list, truncate_text
from featsel_cli.features.text.term_counts import DF_ROW, TermCounts
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.text.normalizer import TermNormalizer

_MAX_TOKEN_MATCHES = 5
_MAX_SPELLING_MATCHES = 5
_MAX_SUBSTRING_MATCHES = 3
# difflib is slow, so it compares only the most frequent terms of a similar length in bytes.
_MAX_SPELLING_CANDIDATES = 20_000
_MAX_LENGTH_DIFFERENCE = 3


def find_term_index(query: str, counts: TermCounts) -> int:
    """Return the index of the term that equals `query` as typed, normalized, or else tokenized.

    The literal form comes first because a segmenter may split an isolated word that it keeps whole
    in a sentence. Raise DataError, listing near matches, if no form is a term.
    """
    options = counts.analyzer_options
    terms = counts.get_strings(np.arange(len(counts)))
    normalized_query = TermNormalizer(options).normalize_user_term(query.strip())
    tokens = TextAnalyzer(options).tokenize([query])[0]
    for form in (query, normalized_query, options.ngram_separator.join(tokens)):
        is_equal = arrow.to_numpy(pc.equal(terms, arrow.create_string_scalar(form)), bool)
        if is_equal.any():
            return int(is_equal.argmax())

    message = f"{truncate_text(query)!r} is not among the {len(counts):,} terms"
    near_matches = _find_near_matches(normalized_query, tokens, terms, counts.term_totals[DF_ROW])
    if near_matches:
        message += f"; near matches: {format_list(map(repr, near_matches))}"
    _, max_ngram_length = options.ngrams
    if len(tokens) > max_ngram_length:
        message += f"; it has {len(tokens)} tokens, so pass `--ngrams 1-{len(tokens)}`"
    raise DataError(message)


def _find_near_matches(
    query: str, query_tokens: list[str], terms: arrow.StringArray, df: IntArray
) -> list[str]:
    """Return `terms` that are in `query_tokens`, are spelled like `query`, or contain it."""

    def select_most_frequent(mask: BoolArray, max_count: int) -> list[str]:
        """Return up to `max_count` of the terms in `mask`, by descending `df` and then by name."""
        indices = np.flatnonzero(mask)
        indices = indices[arrow.argsort_strings(arrow.take(terms, indices))]
        order = np.argsort(-df[indices], kind="stable")[:max_count]
        return list(arrow.take(terms, indices[order]).to_pylist())

    query_bytes = query.encode(errors="replace")
    _, offsets = arrow.get_string_buffers(terms)
    has_similar_length = np.abs(np.diff(offsets) - len(query_bytes)) <= _MAX_LENGTH_DIFFERENCE
    spelling_candidates = select_most_frequent(has_similar_length, _MAX_SPELLING_CANDIDATES)
    is_query_token = arrow.to_numpy(pc.is_in(terms, arrow.from_strings(query_tokens)), bool)
    contains_query = arrow.to_numpy(pc.match_substring(terms, query_bytes), bool)
    matches = [
        *select_most_frequent(is_query_token, _MAX_TOKEN_MATCHES),
        *difflib.get_close_matches(query, spelling_candidates, _MAX_SPELLING_MATCHES),
        *select_most_frequent(contains_query, _MAX_SUBSTRING_MATCHES),
    ]
    return list(dict.fromkeys(matches))
