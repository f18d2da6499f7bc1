"""Reads stop lists, and finds the terms that consist only of stop words."""

from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import BoolArray, IntArray, lengths_to_offsets
from featsel_cli.errors import UsageError, format_list
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.readers.word_lists import read_word_list
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.text.normalizer import TermNormalizer
from featsel_cli.text.unicode_flags import has_unspaced_script

_LIST_DIRECTORY = Path(__file__).with_name("stoplists")
_BUNDLED_LANGUAGES = ("en", "zh")
_ISO_LANGUAGES = ("ar", "ca", "da", "el", "he", "hu", "id", "ja", "ro", "sk", "tr")
"""These lists come from `stopwordsiso`: in `stop-words` they are mis-decoded or incomplete."""
_CEDILLA_TO_COMMA = str.maketrans("şţ", "șț")

_entries_by_spec: WeakKeyDictionary[StopWordSpec, list[str]] = WeakKeyDictionary()


def read_stopwords(stoplist: StopWordSpec) -> list[str]:
    """Return the words of the files and languages in `stoplist`, followed by its literal words.

    They are cached, since a file may be a pipe. Raise `UsageError` for an unknown source.
    """
    if stoplist not in _entries_by_spec:
        source_words = [word for source in stoplist.sources for word in _read_source(source)]
        _entries_by_spec[stoplist] = [*source_words, *stoplist.words]
    return _entries_by_spec[stoplist]


def _read_source(source: str) -> list[str]:
    """Return the stop words of `source`, a language code or a path; `UsageError` if it is neither.

    A bundled list takes precedence, then a file, and then a library's list.
    """
    code = source.lower()
    if code in _BUNDLED_LANGUAGES:
        return read_word_list(str(_LIST_DIRECTORY / f"{code}.txt"))
    if Path(source).exists() and not Path(source).is_dir():
        return read_word_list(source)
    from stop_words import LANGUAGE_MAPPING, get_stop_words

    if code not in LANGUAGE_MAPPING:
        raise UsageError(
            f"--stopwords: {source!r} is neither a file nor a language code; the codes are "
            f"{format_list(sorted(LANGUAGE_MAPPING), 99)}"
        )
    return _read_iso_list(code) if code in _ISO_LANGUAGES else list(get_stop_words(code))


def _read_iso_list(code: str) -> list[str]:
    """Return the `stopwordsiso` words for the language `code`, plus standard spellings it lacks."""
    from stopwordsiso import stopwords

    words = sorted(stopwords(code))
    if code == "ro":
        words += [word.translate(_CEDILLA_TO_COMMA) for word in words]
    if code == "el":
        words += read_word_list(str(_LIST_DIRECTORY / "el-accented.txt"))
    return words


def compute_stopword_mask(
    terms: arrow.StringArray, entries: list[str], options: AnalyzerOptions
) -> BoolArray:
    """Return True for each of `terms` that is in `entries`, or is an n-gram of only stop words."""
    stop_terms = arrow.from_strings(_analyze_entries(entries, options))
    is_listed = arrow.to_numpy(pc.is_in(terms, stop_terms), bool)
    if options.ngrams[1] == 1:
        return is_listed
    tokens, token_offsets = _split_ngrams(terms, options.ngram_separator)
    content_token_totals = lengths_to_offsets(~arrow.to_numpy(pc.is_in(tokens, stop_terms), bool))
    return np.asarray(is_listed | (np.diff(content_token_totals[token_offsets]) == 0))


def _analyze_entries(entries: list[str], options: AnalyzerOptions) -> list[str]:
    """Return the terms that the stop list `entries` stand for under `options`.

    An entry of several words is one n-gram. A single word, such as `isn't`, may still be several
    tokens, and then each is a stop word.
    """
    clean_steps = tuple(step for step in options.clean if step in ("accents", "traditional"))
    normalizer = TermNormalizer(options)
    analyzer = TextAnalyzer(replace(options, clean=clean_steps))
    separator = options.ngram_separator
    words = [entry for entry in entries if len(entry.split()) == 1]
    phrases = [entry for entry in entries if len(entry.split()) > 1]
    terms = normalizer.stem_tokens([normalizer.normalize_user_term(word) for word in words])
    if separator:
        # In isolation, a Chinese word may be segmented differently than in a sentence.
        is_unspaced = has_unspaced_script(arrow.from_strings(words))
        terms += chain.from_iterable(analyzer.tokenize(list(compress(words, ~is_unspaced))))
    for phrase in phrases:
        literal_tokens = normalizer.normalize_user_term(phrase).split()
        terms.append(separator.join(normalizer.stem_tokens(literal_tokens)))
    terms += [separator.join(tokens) for tokens in analyzer.tokenize(phrases) if len(tokens) > 1]
    return terms


def _split_ngrams(terms: arrow.StringArray, separator: str) -> tuple[arrow.StringArray, IntArray]:
    """Return the tokens of all `terms` and each term's offset. No `separator` means characters."""
    if separator:
        token_lists = pc.split_pattern(terms, separator)
        return token_lists.values, arrow.to_numpy(token_lists.offsets)
    data, term_offsets = arrow.get_string_buffers(terms)
    character_starts = np.flatnonzero(data & 0xC0 != 0x80)
    characters = arrow.from_string_buffers(data, np.append(character_starts, len(data)))
    return characters, np.searchsorted(character_starts, term_offsets)
