"""Normalizes raw tokens to terms. This runs once per distinct token, not per occurrence."""

import re
import unicodedata
from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from featsel_cli.core import arrow, limits
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import IntArray
from featsel_cli.core.patterns import compile_lazily
from featsel_cli.errors import DataError, UsageError, format_list
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text import cleaning, word_rules

if TYPE_CHECKING:
    from regex import Pattern

_OTHER_WHITESPACE = compile_lazily(r"[^\S\n ]")
_ASCII_TERM = compile_lazily(r"[a-z0-9_]+(?: [a-z0-9_]+)*")

# Patterns built only from these pieces can neither match white space nor see past it.
_ESCAPE = r"\\[wdS] | \\[!-/:-@\[-`{-~] | \\p\{(?:[LMN][a-z]?|Han|Latin)\}"
_MEMBER = rf"(?: {_ESCAPE} | \[:(?:alnum|alpha|digit|lower|upper):\] | [^\\\[\]\x00-\x20] )"
_WITHIN_WORD_SYNTAX = rf"""(?x)
        (?: \(\?[aiu]+\) | \(\?: | \((?![?*]) | [)|*+?] | \{{\d*,?\d*\}} | \\b | {_ESCAPE}
           | \[ (?!\^) {_MEMBER}+ \]
           | \[\^ {_MEMBER}* \\[Ws] {_MEMBER}* \]
           | [^\\\[\](){{}}.^$\x00-\x20]
         )*+"""


class TermNormalizer:
    """Applies Unicode normalization, case folding, `--pattern` and stemming to tokens."""

    def __init__(self, options: AnalyzerOptions) -> None:
        self._options = options
        self._normalize_unicode: Callable[[str], str] = word_rules.normalize_nfkc
        self._lowercase: Callable[[str], str] = str.lower
        if options.is_word_tokenizer:
            self._normalize_unicode = word_rules.normalize_words
            self._lowercase = word_rules.lowercase_words
        self._stem = _create_stemmer(options.stem) if options.stem else None
        self._stemmer_lock = Lock()
        self._pattern = None if options.pattern is None else _compile_pattern(options.pattern)
        self.needs_whole_document = False
        """The pattern may match whitespace or look across it, so it cannot run on raw tokens."""
        if options.pattern:
            self.needs_whole_document = not re.fullmatch(_WITHIN_WORD_SYNTAX, options.pattern)
        self._line_pattern: Pattern[str] | None = None
        """For raw tokens on separate lines: the pattern, or a line break."""
        if self._pattern and not self.needs_whole_document:
            self._line_pattern = _compile_pattern(f"\n|{options.pattern}")
        has_token_cleaning = "accents" in options.clean or "numbers" in options.clean
        self.has_fast_path = not (self._pattern or self._stem or has_token_cleaning)
        """A word that is already in normal form and lower case is its own term."""

    def normalize_user_term(self, text: str) -> str:
        """Return a term that a user typed as the analyzer would spell it, without splitting it."""
        if "traditional" in self._options.clean:
            text = cleaning.to_simplified_chinese(text)
        return self.normalize_text(text)

    def migrate_v1_term(self, term: str) -> str:
        """Return the current spelling of a `term` that version 1 of the word rules produced."""
        if self._options.is_word_tokenizer and not term.isascii():
            return word_rules.migrate_v1_term(term)
        return term

    def normalize_text(self, text: str) -> str:
        """Return `text` in normal form, with the case and accent options applied."""
        return self._fold_text(self._normalize_unicode(text))

    def split_raw_tokens(self, raw_tokens: str) -> str:
        """Return `raw_tokens` with each line replaced by its normalized tokens, space-separated."""
        if self._line_pattern:
            return " ".join(self._find_matches(self._line_pattern, raw_tokens))
        if not self._options.is_word_tokenizer:
            return _OTHER_WHITESPACE.sub(" ", self.normalize_text(raw_tokens))
        # Words are separated first, since a final sigma depends on what follows it.
        text = self._fold_text(word_rules.separate_words(word_rules.normalize_words(raw_tokens)))
        return cleaning.replace_number_tokens(text) if "numbers" in self._options.clean else text

    def find_pattern_tokens(self, texts: list[str]) -> tuple[arrow.StringArray, IntArray]:
        """Return the `--pattern` matches in the normalized `texts`, and each text's offset in them.

        Blank matches are dropped. Raise `DataError` if the pattern times out.
        """
        assert self._pattern
        # NFKC leaves no no-break space in the text, so one can separate the matches.
        joined = ["\xa0".join(self._find_matches(self._pattern, text)) for text in texts]
        lists = pc.split_pattern(arrow.from_strings(joined), "\xa0")
        matches, offsets = lists.values, arrow.to_numpy(lists.offsets)
        # A space inside a token must not look like the space inside an n-gram.
        space = arrow.create_string_scalar(" " if self._options.ngrams[1] == 1 else "_")
        tokens = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(matches)), space)
        non_empty = np.flatnonzero(np.diff(arrow.get_string_buffers(tokens)[1]))
        return arrow.take(tokens, non_empty), np.searchsorted(non_empty, offsets)

    def validate_term(self, term: str) -> str | None:
        """Return why the analyzer cannot produce `term`, or None.

        Stemming, segmentation and the pattern are not checked.
        """
        options = self._options
        min_n, max_n = options.ngrams
        is_ascii_term = options.ngram_separator and _ASCII_TERM.fullmatch(term)
        if is_ascii_term and min_n <= term.count(" ") + 1 <= max_n:
            return None
        tokens = term.split(" ") if options.ngram_separator else list(term)
        if options.pattern is not None and max_n == 1:
            tokens = [term]
        elif any(token.split() != [token] for token in tokens):
            return "it contains extra whitespace; remove it"
        if not min_n <= len(tokens) <= max_n:
            low, high = min(min_n, len(tokens)), max(max_n, len(tokens))
            return f"it is a {len(tokens)}-gram; pass `--ngrams {low}-{high}`"
        if not options.keep_case and term != self._lowercase(term):
            return "it has upper-case letters; convert it to lower case, or pass --keep-case"
        if not options.stem and any(self._normalize_unicode(token) != token for token in tokens):
            return f"text is normalized to NFKC; write it as {self._normalize_unicode(term)!r}"
        if "accents" in options.clean and not options.stem:
            unaccented = [cleaning.strip_accents(token) for token in tokens]
            if unaccented != tokens:
                expected = options.ngram_separator.join(unaccented)
                return f"accents are stripped from the text; write it as {expected!r}"
        if options.is_word_tokenizer and not all(map(word_rules.is_valid_term, tokens)):
            return "a word cannot contain punctuation; split it, or pass `--tokenizer whitespace`"
        return None

    def stem_tokens(self, tokens: list[str]) -> list[str]:
        """Return the stem of each of `tokens`, or the token if its stem is empty."""
        if not self._stem:
            return tokens
        with self._stemmer_lock:
            stems = self._stem(tokens)
        if "" not in stems:
            return stems
        return [stem or token for stem, token in zip(stems, tokens, strict=True)]

    def _fold_text(self, text: str) -> str:
        """Convert `text` to lower case and strip its accents, as far as the options ask."""
        lowered = text if self._options.keep_case else self._lowercase(text)
        # Some letters compose with their marks only in lower case.
        text = text if lowered == text else unicodedata.normalize("NFC", lowered)
        return cleaning.strip_accents(text) if "accents" in self._options.clean else text

    def _find_matches(self, pattern: "Pattern[str]", text: str) -> list[str]:
        """Return the matches of `pattern` in the normalized `text`, or raise on a timeout."""
        text = self.normalize_text(text)
        if self._line_pattern:
            # Words end where `str.split` ends them, on every code path.
            text = _OTHER_WHITESPACE.sub(" ", text)
        timeout = limits.PATTERN_TIMEOUT_SECONDS * (1 + len(text) / 1e6)
        try:
            if pattern.groups:
                matches = pattern.finditer(text, concurrent=False, timeout=timeout)
                return [match[0] for match in matches]
            return pattern.findall(text, concurrent=False, timeout=timeout)
        except TimeoutError:
            raise DataError(
                f"--pattern '{self._options.pattern}' timed out after {timeout:.0f} s on "
                f"{len(text):,} characters; it backtracks, so remove nested or overlapping repeats"
            ) from None


def _compile_pattern(pattern: str) -> "Pattern[str]":
    """Compile the user's `pattern`, or raise UsageError."""
    import regex

    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise UsageError(
            f"--pattern '{pattern}' is not a valid regular expression: {error}"
        ) from None


def _create_stemmer(language: str) -> Callable[[list[str]], list[str]]:
    """Return the Snowball stemming function for `language`, or raise UsageError."""
    import Stemmer

    try:
        stem: Callable[[list[str]], list[str]] = Stemmer.Stemmer(language, 0).stemWords
    except (KeyError, UnicodeError):
        languages = format_list(Stemmer.algorithms(), 99)
        raise UsageError(f"--stem must be one of {languages}, got {language!r}") from None
    return stem
