"""Counts a fixed list of terms in texts."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import IntArray
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.kernels import term_counting_kernels
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.text.normalizer import TermNormalizer
from featsel_cli.text.term_sequences import TermSequences

_MIN_CACHE_BYTES = 16 << 20
_CACHE_BYTES_PER_TEXT_BYTE = 32
"""Large batches come from a corpus, which gains from a larger cache than single documents do."""


class _Vocabulary(NamedTuple):
    """An analyzer, and the features of its term ids. It also caches the other tokens it meets."""

    analyzer: TextAnalyzer
    feature_by_id: IntArray
    """-1 for an id that is no feature. The last entry applies to every higher id."""
    initial_bytes: int
    """The analyzer's `interned_bytes` before it has seen any text."""


class _CountingScratch(threading.local):
    """One thread's arrays for `count_terms_sorted`, which leaves them zeroed for its next call."""

    def __init__(self, feature_count: int) -> None:
        self.arrays = (
            np.zeros(feature_count, np.int32),
            np.zeros(feature_count // 64 + 1, np.int64),
            np.zeros(feature_count // 64**2 + 1, np.int64),
        )


class FixedVocabularyVectorizer:
    """Maps texts to features, where feature i is `terms[i]`. Threads may share one.

    Its memory is bounded, however many distinct tokens it meets.
    """

    def __init__(self, options: AnalyzerOptions, terms: Sequence[str]) -> None:
        self._options = options
        self._terms = terms
        # A term of an older ranking also matches its current spelling, unless that is listed too.
        migrate_term = TermNormalizer(options).migrate_v1_term
        self._feature_by_alias = {
            alias: index
            for index, term in enumerate(terms)
            if not term.isascii() and (alias := migrate_term(term)) != term
        }
        self._vocabulary = self._create_vocabulary()
        self._scratch = _CountingScratch(len(terms))

    def count_features(self, columns: Sequence[arrow.StringArray]) -> CsrMatrix:
        """Return the documents-by-features counts over all text `columns`, with sorted indices."""
        sequences = [self.extract_feature_sequences(texts) for texts in columns]
        indices, offsets = TermSequences.concatenate_columns(sequences)
        counts = np.empty(len(indices), np.int64)
        term_counting_kernels.count_terms_sorted(indices, offsets, *self._scratch.arrays, counts)
        return CsrMatrix(counts[: offsets[-1]], indices[: offsets[-1]], offsets)

    def extract_feature_sequences(self, texts: arrow.StringArray) -> TermSequences:
        """Return each text's feature indices, ordered by start position and then by n-gram length.

        Terms outside the vocabulary are dropped.
        """
        analyzer, feature_by_id, initial_bytes = self._vocabulary
        ids, offsets = analyzer.extract_terms(texts, insert_missing=False)
        term_counting_kernels.map_terms_to_features(feature_by_id, ids, offsets)
        cache_bytes = analyzer.interned_bytes - initial_bytes
        if (
            cache_bytes > max(_MIN_CACHE_BYTES, initial_bytes // 4)
            and cache_bytes > _CACHE_BYTES_PER_TEXT_BYTE * texts.nbytes
            and analyzer is self._vocabulary.analyzer
        ):
            # Other threads finish with the old vocabulary, whose ids only they use.
            self._vocabulary = self._create_vocabulary()
        return TermSequences(ids[: offsets[-1]], offsets)

    def _create_vocabulary(self) -> _Vocabulary:
        """Create an analyzer that knows only the terms and their aliases."""
        analyzer = TextAnalyzer(self._options)
        alias_ids = analyzer.intern_terms(list(self._feature_by_alias))
        ids = analyzer.intern_terms(self._terms)
        max_id = max(ids.max(initial=0), alias_ids.max(initial=0))
        feature_by_id = np.full(max_id + 2, -1, np.int32)
        feature_by_id[alias_ids] = list(self._feature_by_alias.values())
        feature_by_id[ids] = np.arange(len(ids))
        return _Vocabulary(analyzer, feature_by_id, analyzer.interned_bytes)
