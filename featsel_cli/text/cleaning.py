"""The steps of `--clean`. The normalizer runs the context-free ones, once per distinct token."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.kernels import placeholder_replacement_kernels as kernels
from featsel_cli.kernels.token_scan_kernels import PADDING_BYTES
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.cleaning_hints import EMAIL_HEADER_PATTERN
from featsel_cli.text.regex_cache import compile_regex

WORD_PLACEHOLDERS = ("_url_", "_mention_", "_number_")
_CHARACTER_PLACEHOLDERS = ("🔗", "@", "0")

# Marks are accents only on these alphabets. In Cyrillic they make letters of their own, such as й,
# apart from marks of stress and the optional dots of ё. Hebrew and Arabic vowels are optional too.
_ACCENT_PATTERN = (
    r"(?<=[\p{Latin}\p{Greek}])[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff]+"
    r"|(?<=(?i:[аеёиоуыэюяіє]))[\u0300\u0301]+|(?<=[еЕ])\u0308[\u0300\u0301]*"
    r"|(?=\p{Mn})[\u0591-\u05c7\u064b-\u0652\u0670]"
)
_STROKE_TRANSLATION = str.maketrans("ØøŁłĐđĦħŦŧ", "OoLlDdHhTt")


def clean_texts(texts: arrow.StringArray, options: AnalyzerOptions) -> arrow.StringArray:
    """Return `texts` cleaned by each step in `options.clean` except the per-token `accents`."""
    steps = options.clean
    if "email" in steps or "html" in steps:
        texts = _extract_text(texts, steps)
    if "urls" in steps or "mentions" in steps:
        flags = "urls" in steps, "mentions" in steps
        texts = _insert_placeholders(texts, options, kernels.replace_urls_and_mentions, *flags)
    if "numbers" in steps:
        texts = _insert_placeholders(texts, options, kernels.replace_numbers)
    if "traditional" in steps:
        texts = arrow.vectorize_string_function(to_simplified_chinese)(texts)
    return texts


def _extract_text(texts: arrow.StringArray, steps: tuple[str, ...]) -> arrow.StringArray:
    """Return the plain text of the mail messages or HTML in `texts`, as `steps` request.

    The `html` step skips the parts of a message that declare another type.
    """
    from featsel_cli.text.html_extraction import extract_html_text

    if "email" not in steps:
        return extract_html_text(texts)
    from featsel_cli.text.email_extraction import extract_message_text

    is_message = arrow.match_pattern(texts, EMAIL_HEADER_PATTERN)
    extract = partial(extract_message_text, is_html_default="html" in steps)
    texts = arrow.replace_with_mask(texts, is_message, arrow.vectorize_string_function(extract))
    if "html" in steps:
        texts = arrow.replace_with_mask(texts, ~is_message, extract_html_text)
    return texts


def replace_number_tokens(words: str) -> str:
    """Replace each whitespace-delimited number by its placeholder, for non-ASCII digits too."""
    return re.sub(r"(?<!\S)\d+(?!\S)", WORD_PLACEHOLDERS[kernels.NUMBER_PLACEHOLDER_INDEX], words)


def strip_accents(text: str) -> str:
    """Return `text` in NFC without its accents, strokes and optional vowel marks."""
    decomposed = unicodedata.normalize("NFD", text)
    unaccented = compile_regex(_ACCENT_PATTERN).sub("", decomposed, concurrent=False)
    return unicodedata.normalize("NFC", unaccented.translate(_STROKE_TRANSLATION))


def to_simplified_chinese(text: str) -> str:
    """Convert the traditional Chinese characters in `text` to simplified ones."""
    # OpenCC takes a NUL for the end of the text.
    return text if text.isascii() else "\0".join(map(_load_opencc(), text.split("\0")))


@cache
def _load_opencc() -> Callable[[str], str]:
    """Return OpenCC's traditional-to-simplified conversion function."""
    from opencc import OpenCC

    return OpenCC("t2s").convert


def _insert_placeholders(
    texts: arrow.StringArray, options: AnalyzerOptions, kernel: Callable[..., None], *flags: bool
) -> arrow.StringArray:
    """Return `texts` with placeholders for the URLs, mentions or numbers that `kernel` finds.

    `flags` are passed to `kernel` after the input arrays.
    """
    names = _CHARACTER_PLACEHOLDERS if options.tokenizer == "chars" else WORD_PLACEHOLDERS
    placeholders = arrow.from_strings([f" {name} " for name in names])
    placeholder_data, placeholder_offsets = arrow.get_string_buffers(placeholders)
    data, offsets = arrow.get_string_buffers(texts)
    # At worst, each byte becomes a placeholder. Memory that is never written costs nothing.
    output = np.empty(len(data) * np.diff(placeholder_offsets).max() + PADDING_BYTES, np.uint8)
    output_offsets = np.zeros_like(offsets)
    data = np.concatenate([data, np.zeros(PADDING_BYTES + 1, np.uint8)])
    kernel(data, offsets, *flags, placeholder_data, placeholder_offsets, output, output_offsets)
    return arrow.from_string_buffers(output[: output_offsets[-1]], output_offsets)
