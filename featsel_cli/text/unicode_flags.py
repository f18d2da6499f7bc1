"""Flags the texts whose characters need segmentation, normalization or special splitting."""

import unicodedata

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray, IntArray, unique_sorted
from featsel_cli.kernels import codepoints_kernels as kernels
from featsel_cli.text import word_rules
from featsel_cli.text.regex_cache import compile_regex

UNSPACED_SCRIPT_FLAGS = (
    kernels.HAN | kernels.KANA | kernels.KANA_SIGN | kernels.SOUTHEAST_ASIAN | kernels.NFKC_UNSTABLE
)
CODEPOINT_FLAGS = np.zeros(0x110000, np.int32)
"""The flags of each code point that `compute_text_flags` has seen, and 0 for the others."""
# The CJK Unified Ideographs are all alike, and too many to examine one by one.
CODEPOINT_FLAGS[0x4E00:0xA000] = kernels.FLAGS_COMPUTED | kernels.HAN

_SCRIPT_PATTERNS = {
    # Han has numerals too, such as U+3028, which no dictionary knows.
    kernels.HAN: r"[\p{Han}--\p{N}]",
    kernels.KANA: r"[\p{Hiragana}\p{Katakana}]",
    kernels.KANA_SIGN: r"[\u30fc\u3099\u309a]",
    kernels.SOUTHEAST_ASIAN: r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]",
}
_COMPOSES_BACKWARDS = "\u0e4d\u0ecd\u102e\u3099\u309a"
_CONTEXT_SENSITIVE_PATTERN = r"[\P{ccc=0}\p{NFKC_QC=Maybe}Σ\u0e4d\u0ecd]"


def compute_text_flags(texts: arrow.StringArray, *, include_alphabets: bool = True) -> IntArray:
    """Return a bit mask per text: the union of its characters' script and normalization flags.

    New code points are cached in `CODEPOINT_FLAGS`. Only ASCII text can have no flags. Without
    `include_alphabets` it is faster, but only NON_ASCII_SPACE, KEYCAP and UNSPACED_SCRIPT_FLAGS are
    reliable.
    """
    data, offsets = arrow.get_string_buffers(texts)
    text_flags = np.empty(len(texts), np.int32)
    unknown_codepoints = np.empty(len(data) // 2 + 1, np.int32)
    while count := kernels.combine_codepoint_flags(
        data, offsets, include_alphabets, CODEPOINT_FLAGS, text_flags, unknown_codepoints
    ):
        for codepoint in unique_sorted(unknown_codepoints[:count]).tolist():
            if not CODEPOINT_FLAGS[codepoint]:
                CODEPOINT_FLAGS[codepoint] = _compute_codepoint_flags(chr(codepoint))
    return text_flags


def has_unspaced_script(texts: arrow.StringArray) -> BoolArray:
    """Return True for each text that has a script without spaces, before or after NFKC."""
    return np.asarray(
        compute_text_flags(texts, include_alphabets=False) & UNSPACED_SCRIPT_FLAGS != 0
    )


def is_normalized_word(tokens: arrow.StringArray) -> BoolArray:
    """Return True for each token that normalization, splitting and lower-casing cannot change."""
    unstable_flags = (
        kernels.NEEDS_NORMALIZATION | kernels.INVISIBLE | kernels.KEYCAP | kernels.NFKC_UNSTABLE
    )
    return np.asarray(compute_text_flags(tokens) & (unstable_flags | kernels.STACKED_MARKS) == 0)


def replace_non_ascii_spaces(texts: arrow.StringArray) -> arrow.StringArray:
    """Return `texts` with only ASCII spaces. `compute_text_flags` must have seen them."""
    data, offsets = arrow.get_string_buffers(texts)
    data = data.copy()
    kernels.overwrite_non_ascii_spaces(data, CODEPOINT_FLAGS)
    return arrow.from_string_buffers(data, offsets)


def _compute_codepoint_flags(character: str) -> int:
    """Return the script and normalization bit flags of `character`.

    Its canonical combining class is stored from bit `COMBINING_CLASS_SHIFT` upward.
    """
    normalized = word_rules.normalize_nfkc(character)
    changes_unspaced_script = normalized != character and _find_scripts(character + normalized)
    conditions = {
        kernels.NFKC_UNSTABLE: character in _COMPOSES_BACKWARDS or changes_unspaced_script,
        kernels.COMBINING_MARK: any(map(unicodedata.combining, (character, normalized[0]))),
        kernels.CONTEXT_SENSITIVE: compile_regex(_CONTEXT_SENSITIVE_PATTERN).search(normalized),
        kernels.NON_ASCII_SPACE: character.isspace(),
        kernels.INVISIBLE: word_rules.is_invisible(character),
        kernels.NEEDS_NORMALIZATION: not word_rules.is_stable_word_character(character),
        kernels.NON_WORD_START: not word_rules.is_word_or_emoji(character),
        kernels.KEYCAP: character == "\u20e3",
    }
    flags = sum(flag for flag, condition in conditions.items() if condition)
    combining_class = unicodedata.combining(character) << kernels.COMBINING_CLASS_SHIFT
    return combining_class | kernels.FLAGS_COMPUTED | _find_scripts(character) | flags


def _find_scripts(text: str) -> int:
    """Return the union of the flags of the unspaced scripts in `text`."""
    return sum(
        flag for flag, pattern in _SCRIPT_PATTERNS.items() if compile_regex(pattern).search(text)
    )
