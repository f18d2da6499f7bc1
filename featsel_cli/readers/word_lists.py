"""Read the word lists of --stopwords and --dictionary."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable

import regex

from featsel_cli.core import limits
from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.shell import quote_argument
from featsel_cli.core.unicode_normalization import normalize_unicode
from featsel_cli.errors import DataError, emit_warning, format_list, pluralize, truncate_text
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.readers.inputs import InputPath, translate_read_errors

_ENTRY_REGEX = compile_lazily(
    r"(?P<word>.+?)(?: (?P<frequency>[0-9]{1,12})(?: [a-zA-Z]+)?| [a-z]+)?"
)
"""As in jieba, a part of speech is lowercase, but after a frequency it may have capitals."""
_HAN_REGEX = regex.compile(r"\p{Han}")
_EXTRA_FIELD_REGEX = regex.compile(r"\p{Han}(?:\s[\p{Han}\d.-]|,\d)")
_SEGMENTABLE_WORD_REGEX = regex.compile(
    r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ebef]+"
    r"|(?=.*[0-9A-Za-z])[\p{L}\p{N}\p{M}_]+"
)
"""The words that the segmenter can keep whole: jieba's ideographs, or with ASCII alphanumerics."""
_MAX_EXAMPLE_WORDS = 5


def read_word_list(path: str) -> list[str]:
    """Return the stripped, non-blank lines of the file at `path`.

    Raise DataError if it exceeds the size limit, or is neither UTF-8 nor UTF-16 with a BOM.
    """
    source = InputPath(path)
    with source.open() as file, translate_read_errors(source.name):
        data = file.read(limits.MAX_WORD_LIST_BYTES + 1)
    if len(data) > limits.MAX_WORD_LIST_BYTES:
        raise DataError(
            f"{source.name} exceeds the limit of {limits.MAX_WORD_LIST_BYTES >> 20} MiB for "
            "--stopwords and --dictionary; check the path, or shorten the list"
        )
    text = _decode_word_list(data)
    if text is None:
        raise DataError(
            f"{source.name} is not UTF-8, which a word list must be; convert it from its "
            f"encoding, as in: iconv -f gb18030 -t utf-8 {quote_argument(path)} > utf8.txt"
        )
    return [line for line in map(str.strip, text.splitlines()) if line]


def _decode_word_list(data: bytes) -> str | None:
    """Return `data` decoded as UTF-8, or as UTF-16 after a BOM. Return None if it is not text."""
    encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeError:
        return None
    return None if "\0" in text else text


def read_user_dictionary(
    source: UserDictionary | str | os.PathLike[str] | Iterable[str],
) -> UserDictionary:
    """Return the dictionary in `source`, which is a dictionary, a path or an iterable of lines."""
    if isinstance(source, UserDictionary):
        return source
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        return _parse_user_dictionary(read_word_list(path), source_name=path)
    return _parse_user_dictionary(source, source_name="the dictionary")


def _parse_user_dictionary(lines: Iterable[str], source_name: str) -> UserDictionary:
    """Return the dictionary in jieba's `lines`: a word, an optional frequency and part of speech.

    Skip lines without Chinese, which the segmenter never receives, and warn of words that it cannot
    keep whole. Raise DataError for an invalid line, or if no entry remains.
    """
    entries = []
    unsupported_words = []
    for raw_line in lines:
        line = " ".join(raw_line.split())
        if not _HAN_REGEX.search(line):
            continue
        match = _ENTRY_REGEX.fullmatch(line)
        assert match, "the pattern matches any non-empty line"
        word, frequency = match.group("word", "frequency")
        if _EXTRA_FIELD_REGEX.search(word):
            raise DataError(
                f"{source_name}: invalid --dictionary line {truncate_text(line)!r}; expected one "
                "word, then an optional integer frequency and part of speech, separated by spaces"
            )
        if " " not in word:
            entries.append(f"{word} {frequency}" if frequency else word)
        if not _SEGMENTABLE_WORD_REGEX.fullmatch(normalize_unicode("NFKC", word)):
            unsupported_words.append(word)
    if unsupported_words:
        emit_warning(
            f"{source_name}: {pluralize(len(unsupported_words), '--dictionary word')} cannot "
            f"become a term ({format_list(map(repr, unsupported_words), _MAX_EXAMPLE_WORDS)}); "
            "spaces, punctuation, 々, 〇 and other scripts end a word, so split each entry "
            "at those characters"
        )
    if not entries:
        raise DataError(
            f"{source_name} contains no Chinese word, and --dictionary adds only Chinese words"
        )
    return UserDictionary.from_entries(entries)
