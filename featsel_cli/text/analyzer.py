"""Converts columns of text to term ids. One analyzer serves all threads.

Each text is first preprocessed as a whole. Kernels then split it into raw tokens by ASCII rules,
and intern those. The Unicode rules convert each distinct raw token to terms, once.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, pairwise, product

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import ByteArray, IntArray, lengths_to_offsets
from featsel_cli.core.parallel import split_into_chunks
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.core.token_spans import find_token_spans, pad_buffer
from featsel_cli.kernels import codepoints_kernels, tokenization_kernels
from featsel_cli.kernels.codepoints_kernels import (
    CONTEXT_SENSITIVE,
    HAN,
    KANA,
    KEYCAP,
    NON_ASCII,
    NON_ASCII_SPACE,
)
from featsel_cli.kernels.token_scan_kernels import PADDING_BYTES
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.text import cleaning, unicode_flags, word_rules
from featsel_cli.text.normalizer import TermNormalizer
from featsel_cli.text.segmenter import WordSegmenter, is_japanese_word
from featsel_cli.text.string_interner import StringInterner
from featsel_cli.text.term_sequences import TermSequences
from featsel_cli.text.token_cache import TokenCache

_MAX_CACHED_MEAN_TOKEN_BYTES = 32
"""Raw tokens longer than this on average are sentences or blobs, which seldom recur."""
_SEGMENTATION_CONTEXTS = ("", "的", "很香", "超快", "这款", "犇")
"""Nothing, a one-character word, two-character words that jieba guesses, and a rare character."""


class TextAnalyzer:
    """Extracts term ids from texts. The ids vary from run to run, so never order by them."""

    def __init__(self, options: AnalyzerOptions) -> None:
        self.options = options
        self._normalizer = TermNormalizer(options)
        self._interner = StringInterner()
        self._segmenter = _create_segmenter(options)
        self._token_cache = TokenCache()
        self._stem_cache = TokenCache()

    @property
    def interned_bytes(self) -> int:
        """The approximate memory of the tokens and terms that have an id."""
        return self._interner.used_bytes

    def count_terms(
        self, columns: Sequence[arrow.StringArray], *, binary: bool = False
    ) -> CsrMatrix:
        """Return the documents-by-term-id counts over all text `columns`; all 1 if `binary`."""
        sequences = [self.extract_terms(texts) for texts in columns]
        return TermSequences.concatenate_columns(sequences).to_count_matrix(binary=binary)

    def extract_terms(
        self, texts: arrow.StringArray, *, insert_missing: bool = True
    ) -> TermSequences:
        """Return each text's term ids, ordered by start position and then by n-gram length.

        Without `insert_missing`, an unknown n-gram gets the id 0 and takes no memory.
        """
        tokens = self._extract_tokens(texts)
        min_n, max_n = self.options.ngrams
        if max_n == 1:
            return tokens
        separator = self.options.ngram_separator
        data, token_starts = self._interner.concatenate_strings(tokens.ids, separator)
        spans = np.empty(2 * len(tokens.ids) * (max_n - min_n + 1), np.int32)
        offsets = np.zeros_like(tokens.offsets)
        tokenization_kernels.find_ngram_spans(
            token_starts, len(separator), tokens.offsets, min_n, max_n, spans, offsets
        )
        spans = spans[: 2 * offsets[-1]]
        ids = self._interner.intern_spans(data, spans, insert_missing=insert_missing)
        return TermSequences(ids, offsets)

    def get_strings(self, ids: IntArray) -> arrow.StringArray:
        """Return the term that each of `ids` stands for."""
        return self._interner.get_strings(ids)

    def release_hash_table(self) -> None:
        """Free the term-to-id hash table. Only `get_strings` works afterwards."""
        self._interner.release_hash_table()

    def intern_terms(self, terms: Sequence[str]) -> IntArray:
        """Return the ids of `terms`, assigning new ids to unknown ones. They are not analyzed."""
        self._interner.reserve(len(terms))
        chunks = map(arrow.from_strings, split_into_chunks(terms))
        return np.concatenate([self._interner.intern_strings(chunk) for chunk in chunks])

    def tokenize(self, texts: Sequence[str]) -> list[list[str]]:
        """Return each text's unigrams as strings. This suits a few short texts, not a corpus."""
        ids, offsets = self._extract_tokens(arrow.from_strings(texts))
        tokens = self.get_strings(ids).to_pylist()
        return [tokens[start:end] for start, end in pairwise(offsets)]

    def _extract_tokens(self, texts: arrow.StringArray) -> TermSequences:
        """Clean, split and normalize `texts`, and return the ids of their unigrams."""
        texts = cleaning.clean_texts(texts, self.options)
        text_flags = unicode_flags.compute_text_flags(
            texts, include_alphabets=self.options.tokenizer == "chars"
        )
        texts = self._preprocess_texts(texts, text_flags)
        has_pattern = self.options.pattern is not None
        if has_pattern and (self._normalizer.needs_whole_document or _has_long_raw_tokens(texts)):
            return self._extract_pattern_tokens(texts)
        source, text_offsets = arrow.get_string_buffers(texts)
        data = pad_buffer(source) if self.options.keep_case else _lowercase_and_pad(source)
        spans, offsets = self._find_spans(
            data, text_offsets, words_only=self.options.is_word_tokenizer
        )
        tokens = TermSequences(self._interner.intern_spans(data, spans), offsets)
        if self.options.stem or has_pattern:
            pending_indices = np.arange(len(tokens.ids), dtype=np.int32)
        elif not np.count_nonzero(text_flags):
            return tokens
        else:
            # An ASCII token is already its own term.
            pending_indices = np.empty_like(tokens.ids)
            pending_count = codepoints_kernels.find_non_ascii_tokens(
                source, spans, offsets, text_flags.nonzero()[0], pending_indices
            )
            pending_indices = pending_indices[:pending_count]
        if not len(pending_indices):
            return tokens
        return self._token_cache.map_to_terms(tokens, pending_indices, self._analyze_raw_tokens)

    def _preprocess_texts(
        self, texts: arrow.StringArray, text_flags: IntArray
    ) -> arrow.StringArray:
        """Return `texts` after the steps that `text_flags` shows each text to need.

        Non-ASCII spaces become ASCII. The word tokenizer also segments unspaced scripts and widens
        keycaps; `chars` normalizes context-sensitive characters. Nothing is done for a pattern that
        runs on whole documents.
        """
        if not np.count_nonzero(text_flags & ~NON_ASCII) or self._normalizer.needs_whole_document:
            return texts
        if (text_flags & NON_ASCII_SPACE).any():
            texts = unicode_flags.replace_non_ascii_spaces(texts)
        if self.options.is_word_tokenizer:
            is_unspaced = text_flags & unicode_flags.UNSPACED_SCRIPT_FLAGS != 0
            texts = arrow.replace_with_mask(texts, is_unspaced, self._segmenter.segment_texts)
            widen_keycaps = arrow.vectorize_string_function(word_rules.to_full_width_keycaps)
            return arrow.replace_with_mask(texts, text_flags & KEYCAP != 0, widen_keycaps)
        if self.options.tokenizer == "chars":
            normalize = arrow.vectorize_string_function(self._normalizer.normalize_text)
            return arrow.replace_with_mask(texts, text_flags & CONTEXT_SENSITIVE != 0, normalize)
        return texts

    def _find_spans(
        self, data: ByteArray, text_offsets: IntArray, *, words_only: bool
    ) -> tuple[IntArray, IntArray]:
        """Return the token spans in the padded `data`, and each text's offset among the tokens."""
        if self.options.tokenizer != "chars":
            return find_token_spans(data, text_offsets, words_only=words_only)
        spans = np.empty(2 * len(data), np.int32)
        token_offsets = np.zeros_like(text_offsets)
        tokenization_kernels.find_character_spans(data, text_offsets, spans, token_offsets)
        return spans[: 2 * token_offsets[-1]], token_offsets

    def _analyze_raw_tokens(self, raw_ids: IntArray) -> TermSequences:
        """Return the term ids of each raw token in `raw_ids`; a normalized word is its own term."""
        if not self._normalizer.has_fast_path:
            return self._normalize_raw_tokens(raw_ids)
        needs_normalizer = ~unicode_flags.is_normalized_word(self.get_strings(raw_ids))
        term_counts = np.ones_like(raw_ids)
        if not needs_normalizer.any():
            return TermSequences(raw_ids, lengths_to_offsets(term_counts))
        normalized = self._normalize_raw_tokens(raw_ids[needs_normalizer])
        term_counts[needs_normalizer] = np.diff(normalized.offsets)
        ids = raw_ids.repeat(term_counts)
        ids[needs_normalizer.repeat(term_counts)] = normalized.ids
        return TermSequences(ids, lengths_to_offsets(term_counts))

    def _normalize_raw_tokens(self, raw_ids: IntArray) -> TermSequences:
        """Normalize, split and stem the raw tokens `raw_ids`, and return each one's term ids."""
        lines, line_offsets = self._interner.concatenate_strings(raw_ids, "\n")
        raw_text = str(lines[: line_offsets[-1] - 1].data, "utf-8")
        separated = self._normalizer.split_raw_tokens(raw_text)
        data = np.frombuffer(f"\n{separated}\n".encode(), np.uint8)
        newline_offsets = np.flatnonzero(data == ord("\n"))
        data = pad_buffer(data)
        spans, offsets = self._find_spans(data, newline_offsets, words_only=False)
        if self.options.stem:
            return TermSequences(self._intern_stems(separated.split()), offsets)
        return TermSequences(self._interner.intern_spans(data, spans), offsets)

    def _extract_pattern_tokens(self, texts: arrow.StringArray) -> TermSequences:
        """Return the ids of the matches of `--pattern` in whole texts, stemmed if requested."""
        matches, offsets = self._normalizer.find_pattern_tokens(texts.to_pylist())
        tokens = TermSequences(self._interner.intern_strings(matches), offsets)
        if not self.options.stem:
            return tokens

        def stem_ids(ids: IntArray) -> TermSequences:
            """Return the id of the stem of each token in `ids`, as sequences of length 1."""
            stems = self._intern_stems(self.get_strings(ids).to_pylist())
            return TermSequences(stems, np.arange(len(ids) + 1))

        all_indices = np.arange(len(matches), dtype=np.int32)
        return self._stem_cache.map_to_terms(tokens, all_indices, stem_ids)

    def _intern_stems(self, tokens: list[str]) -> IntArray:
        """Stem `tokens`, and return the stems' ids, assigning new ids to unknown ones."""
        stems = self._normalizer.stem_tokens(tokens)
        return self._interner.intern_strings(arrow.from_strings(stems))


def find_words_split_by_segmenter(terms: Sequence[str], options: AnalyzerOptions) -> set[str]:
    """Return the Chinese words in `terms` that the segmenter splits in every trial context.

    jieba guesses the words that it does not know from the characters before and after them.
    """
    if not options.is_word_tokenizer:
        return set()
    tokens = sorted({token for term in terms for token in term.split()})
    token_flags = unicode_flags.compute_text_flags(arrow.from_strings(tokens))
    han_words = list(compress(tokens, token_flags & (HAN | KANA) == HAN))
    if not han_words:
        return set()
    has_kana = bool((token_flags & KANA).any())
    split_words = [word for word in han_words if not is_japanese_word(word, has_kana)]
    clean_steps = tuple(step for step in options.clean if step == "traditional")
    analyzer = TextAnalyzer(replace(options, clean=clean_steps))
    for prefix, suffix in product(_SEGMENTATION_CONTEXTS, repeat=2):
        segmentations = analyzer.tokenize([prefix + word + suffix for word in split_words])
        pairs = zip(split_words, segmentations, strict=True)
        split_words = [word for word, segments in pairs if word not in segments]
    return set(split_words)


def _create_segmenter(options: AnalyzerOptions) -> WordSegmenter:
    """Return a segmenter that knows the words of `options.dictionary`, if there is one.

    Raise `DataError` if only the dictionary's digest is known.
    """
    if not options.dictionary:
        return WordSegmenter({})
    options.dictionary.require_entries()
    return _create_dictionary_segmenter(options.dictionary, "traditional" in options.clean)


@lru_cache(2)
def _create_dictionary_segmenter(dictionary: UserDictionary, simplify: bool) -> WordSegmenter:
    """Return a segmenter with the normalized words of `dictionary`.

    `simplify` converts them to simplified Chinese. The result is cached because loading jieba takes
    0.1 s, and `evaluate` creates many analyzers.
    """
    frequency_by_word = {}
    for entry, frequency in dictionary.parse_entries():
        word = cleaning.to_simplified_chinese(entry) if simplify else entry
        frequency_by_word[word_rules.normalize_words(word)] = frequency
    return WordSegmenter(frequency_by_word)


def _lowercase_and_pad(source: ByteArray) -> ByteArray:
    """Return a padded copy of `source`, with its ASCII letters in lower case."""
    data = np.empty(len(source) + PADDING_BYTES, np.uint8)
    tokenization_kernels.lowercase_ascii(source, data)
    return data


def _has_long_raw_tokens(texts: arrow.StringArray) -> bool:
    """Return True if the space-delimited tokens of `texts` are on average too long to cache."""
    data, _ = arrow.get_string_buffers(texts)
    token_count = int(np.count_nonzero(data <= ord(" "))) + len(texts)
    return len(data) > _MAX_CACHED_MEAN_TOKEN_BYTES * token_count
