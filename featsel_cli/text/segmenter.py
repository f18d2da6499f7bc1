"""Inserts separators between the words of scripts that are written without spaces."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from itertools import pairwise
from threading import Lock
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, IntArray, find_run_offsets, lengths_to_offsets
from featsel_cli.core.patterns import compile_lazily
from featsel_cli.kernels import codepoints_kernels
from featsel_cli.kernels.codepoints_kernels import (
    HAN,
    INVISIBLE,
    KANA,
    KANA_SIGN,
    NFKC_UNSTABLE,
    SOUTHEAST_ASIAN,
    STACKED_MARKS,
)
from featsel_cli.text.unicode_flags import CODEPOINT_FLAGS, compute_text_flags
from featsel_cli.text.word_rules import normalize_words

if TYPE_CHECKING:
    import rjieba

Segment = Callable[[str], Iterable[str]]
"""A function that splits a text into words."""

_SEGMENT_CHUNK_BYTES = 1 << 16
_JIS_LEVEL_1_KANJI_COUNT = 2965
_ALPHANUMERIC = compile_lazily("[0-9A-Za-z]+")
_TWO_CHARACTERS = compile_lazily("..")


class WordSegmenter:
    """Segments Chinese with jieba, and Japanese and Southeast Asian scripts with ICU.

    `user_words` maps each dictionary word to its frequency or None. Threads may share a segmenter.
    """

    def __init__(self, user_words: Mapping[str, int | None]) -> None:
        self._user_words = user_words
        self._lock = Lock()
        # jieba gets only runs of Han, so a word such as T恤 is found by its Latin part. This maps
        # that part to its offset in each such word, and the word, longest first.
        self._mixed_script_words: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for word in sorted(user_words, key=len, reverse=True):
            if latin := _ALPHANUMERIC.search(word):
                self._mixed_script_words[latin[0].lower()].append((latin.start(), word.lower()))

    def segment_texts(self, texts: arrow.StringArray) -> arrow.StringArray:
        """Return `texts` with whitespace between the words of each unspaced script."""
        text_flags = compute_text_flags(texts)
        # Normalization is slow, and changes the segmentation only of these texts.
        needs_normalization = text_flags & (NFKC_UNSTABLE | STACKED_MARKS | INVISIBLE) != 0
        needs_normalization |= bool(self._mixed_script_words)
        if needs_normalization.any():
            normalize = arrow.vectorize_string_function(normalize_words)
            texts = arrow.replace_with_mask(texts, needs_normalization, normalize)
            text_flags = compute_text_flags(texts)
        is_japanese = text_flags & KANA != 0
        if is_japanese.any():
            kana_indices = np.flatnonzero(is_japanese)
            is_japanese[kana_indices] = _detect_japanese(arrow.take(texts, kana_indices))
        if not self._mixed_script_words:
            return self._segment_by_script(texts, text_flags, is_japanese)
        pieces, offsets = arrow.flatten_string_lists(
            [self._split_mixed_script_words(text) for text in texts.to_pylist()]
        )
        piece_counts = np.diff(offsets)
        is_user_word = (np.arange(len(pieces)) - offsets[:-1].repeat(piece_counts)) % 2
        piece_flags = np.where(is_user_word, 0, text_flags.repeat(piece_counts))
        pieces = self._segment_by_script(pieces, piece_flags, is_japanese.repeat(piece_counts))
        return arrow.join_segments(pieces, offsets, " ")

    def _segment_by_script(
        self, texts: arrow.StringArray, text_flags: IntArray, is_japanese: BoolArray
    ) -> arrow.StringArray:
        """Return `texts` with spaces between the words of the unspaced scripts in `text_flags`.

        Han goes to jieba, or to ICU where `is_japanese`. The other scripts go to ICU.
        """
        chinese_masks = text_flags & np.where(is_japanese, 0, HAN)
        japanese_masks = text_flags & (np.where(is_japanese, HAN, 0) | KANA | KANA_SIGN)
        for script_masks, segment in (
            (chinese_masks, self._segment_chinese),
            (japanese_masks, _segment_with_icu),
            (text_flags & SOUTHEAST_ASIAN, _segment_with_icu),
        ):
            if script_masks.any():
                texts = _segment_script_runs(texts, script_masks.astype(np.int32), segment)
        return texts

    def _split_mixed_script_words(self, text: str) -> list[str]:
        """Split `text` around dictionary words such as `T恤`; they are the odd-indexed pieces."""
        boundaries = [0]
        for latin in _ALPHANUMERIC.finditer(text):
            for offset, word in self._mixed_script_words.get(latin[0].lower(), ()):
                start = latin.start() - offset
                end = start + len(word)
                if start >= boundaries[-1] and text[start:end].lower() == word:
                    boundaries += [start, end]
                    break
        return [text[start:end] for start, end in pairwise([*boundaries, len(text)])]

    def _segment_chinese(self, text: str) -> Iterable[str]:
        """Split lines of Han characters into words, with jieba."""
        # Loading jieba takes 0.1 s, which isolated Han characters in other text should not cost.
        if not _TWO_CHARACTERS.search(text):
            return text
        with self._lock:
            jieba = self._jieba
        words: list[str] = jieba.cut(text, True)
        return words

    @cached_property
    def _jieba(self) -> "ModuleType | rjieba.Jieba":
        """The jieba segmenter, loaded on first use: a private instance if there are user words."""
        import rjieba

        if not self._user_words:
            return rjieba
        jieba = rjieba.Jieba()
        # Shorter words go first, since a word must outweigh the words within it.
        for word in sorted(self._user_words, key=len):
            frequency = self._user_words[word]
            if frequency != 0:
                frequency = max(frequency or 0, jieba.suggest_freq(word))
            jieba.add_word(word, frequency, None)
        return jieba


def _detect_japanese(texts: arrow.StringArray) -> BoolArray:
    """Return a mask of the `texts` that are Japanese, as opposed to Chinese.

    Such a text has more kana within words than Han characters that are rare in Japanese. A kana is
    within a word if it is next to Han or between kana, as one in an emoticon is not.
    """
    lines = texts.to_pylist()
    codepoints = np.frombuffer("\n".join(["", *lines, "", ""]).encode("utf-32-le"), np.uint32)
    all_flags = CODEPOINT_FLAGS[codepoints]
    previous_flags, flags, next_flags = all_flags[:-2], all_flags[1:-1], all_flags[2:]
    any_kana = KANA | KANA_SIGN
    is_between_kana = (previous_flags & any_kana != 0) & (next_flags & any_kana != 0)
    is_beside_han = (previous_flags | next_flags) & HAN != 0
    is_kana_in_word = (flags & KANA != 0) & (is_between_kana | is_beside_han)
    is_rare_han = (flags & HAN != 0) & ~_build_common_kanji_mask()[codepoints[1:-1]]
    votes = is_kana_in_word.astype(np.int32) - is_rare_han
    offsets = lengths_to_offsets(np.fromiter(map(len, lines), np.int64) + 1)
    return np.asarray(np.add.reduceat(votes, offsets[:-1]) > 0)


def is_japanese_word(han_run: str, is_among_kana: bool) -> bool:
    """Return True if `han_run` may come from Japanese text, and ICU keeps it as one word."""
    codepoints = [ord(character) for character in han_run]
    may_be_japanese = is_among_kana or bool(_build_common_kanji_mask()[codepoints].all())
    return may_be_japanese and list(_segment_with_icu(han_run)) == [han_run]


@cache
def _build_common_kanji_mask() -> BoolArray:
    """Return a mask over all code points of 々 and the level 1 kanji of JIS X 0208."""
    euc_codes = (bytes([row, cell]) for row in range(0xB0, 0xD0) for cell in range(0xA1, 0xFF))
    kanji = b"".join(euc_codes)[: 2 * _JIS_LEVEL_1_KANJI_COUNT].decode("euc_jp")
    is_common = np.zeros(len(CODEPOINT_FLAGS), bool)
    is_common[[ord(character) for character in "々" + kanji]] = True
    return is_common


def _segment_script_runs(
    texts: arrow.StringArray, script_masks: IntArray, segment: Segment
) -> arrow.StringArray:
    """Return `texts` with spaces between the words that `segment` finds in each run of a script.

    A run is consecutive characters whose flags match their text's entry in `script_masks`. One call
    of `segment` takes many runs, one per line: no segmenter looks across a line break.
    """
    data, offsets = arrow.get_string_buffers(texts)
    spans = np.empty(len(data), np.int64)
    lines = np.empty(2 * len(data), np.uint8)
    run_count = codepoints_kernels.extract_script_runs(
        data, offsets, CODEPOINT_FLAGS, script_masks, spans, lines
    )
    spans = spans[: 2 * run_count]
    line_offsets = lengths_to_offsets(spans[1::2] - spans[::2] + 1)
    chunk_offsets = line_offsets[find_run_offsets(line_offsets[:-1] // _SEGMENT_CHUNK_BYTES)]
    chunks = (str(lines[start:end].data, "utf-8") for start, end in pairwise(chunk_offsets))
    segmented = b"".join(" ".join(segment(chunk)).encode() for chunk in chunks)
    output = np.empty(len(data) + len(segmented) + run_count, np.uint8)
    output_offsets = np.zeros_like(offsets)
    codepoints_kernels.replace_script_runs(
        data, offsets, spans, np.frombuffer(segmented, np.uint8), output, output_offsets
    )
    return arrow.from_string_buffers(output, output_offsets)


def _segment_with_icu(text: str) -> Iterable[str]:
    """Return an iterable of the pieces of `text` between ICU's word boundaries."""
    from icu4py.breakers import WordBreaker

    return WordBreaker(text, "und")
