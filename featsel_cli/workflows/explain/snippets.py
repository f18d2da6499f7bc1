"""Extracts the part of a document that surrounds a term."""

import re
from itertools import pairwise

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.text.vectorizer import FixedVocabularyVectorizer

_SNIPPET_LENGTH = 160
_LEADING_CONTEXT_LENGTH = 60
_CHUNK_PATTERN = r".{1,40}(?: |$)|.{40}"
"""Up to 40 characters, which end with a word if the text has spaces."""


def extract_snippet(text: str, vectorizer: FixedVocabularyVectorizer) -> str:
    """Return the part of `text` around the first term of `vectorizer` in it, or else its start."""
    text = " ".join(text.split())
    start = _locate_term(text, vectorizer) - _LEADING_CONTEXT_LENGTH
    start = max(min(start, len(text) - _SNIPPET_LENGTH), 0)
    end = start + _SNIPPET_LENGTH
    prefix = "…" if start > 0 else ""
    suffix = "…" if end < len(text) else ""
    return prefix + text[start:end] + suffix


def _locate_term(text: str, vectorizer: FixedVocabularyVectorizer) -> int:
    """Return the offset of the chunk of `text` in which a term of `vectorizer` first ends, or 0.

    Each chunk is analyzed together with the previous one. A literal search would miss a stem, and
    a term whose accents or script the analysis changed.
    """
    chunks = list(re.finditer(_CHUNK_PATTERN, text))
    windows = [
        text[first.start() : second.end()] for first, second in pairwise(chunks[:1] + chunks)
    ]
    term_counts = vectorizer.count_features([arrow.from_strings(windows)])
    matching_indices = np.flatnonzero(np.diff(term_counts.indptr)).tolist()
    return chunks[matching_indices[0]].start() if matching_indices else 0
