"""Detect the `label-text` format, in which the first word of each line is its label.

Labels recur at the start of lines and seldom occur elsewhere. The first words of ordinary
sentences are often unique, or are common words. A file that has columns is never `label-text`.
"""

import re
from collections import Counter

from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import CARDINALITY_THRESHOLD, Dialect
from featsel_cli.core.strings import MAX_INSPECTED_CHARACTERS
from featsel_cli.inference import dialect_sniffing
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.stream import InputStream

MAX_LABEL_LENGTH = 100
"""A longer first word is not a label."""
MAX_SENTENCE_START_FRACTION = 0.2
"""The largest fraction of lines that may start with a word such as `the` or `what`."""
MAX_SINGLETON_LABEL_FRACTION = 0.1
"""The largest fraction of lines whose first word occurs only once."""
MAX_SMALL_FILE_SINGLETONS = 2
"""A small file may have this many such lines, if they are at most a third of its lines."""
MAX_INNER_LABEL_FRACTION = 0.15
"""The largest fraction of the remaining words that may equal another line's first word."""
LINES_PER_INNER_TRAILING_LABEL = 10
"""Last words are the labels only if they occur mid-line less than once per this many lines."""

_WORD_PATTERN = compile_lazily(r"\w+")
_LABEL_PATTERN = compile_lazily(f"[^，。！？]{{1,{MAX_LABEL_LENGTH}}}")
"""In a script without spaces, whole sentences may precede the first space."""
_SENTENCE_START_PATTERN = compile_lazily(
    "the|this|that|there|i|it|we|you|he|she|they|my|please"
    "|what|how|who|where|when|why|which|is|are|do|does|can|could|would",
    re.IGNORECASE,
)


def is_label_text(stream: InputStream, lines: list[str], options: ReadOptions) -> bool:
    """Return True if each first word of `lines` appears to be a label, and `stream` has no columns.

    `lines` are the first non-blank lines of `stream`.
    """
    return _has_leading_labels(lines) and not _has_columns(stream, lines, options)


def _has_leading_labels(lines: list[str]) -> bool:
    """Return True if the first words of `lines` recur as labels do, and are not ordinary words."""
    first_words = (line.split(None, 1)[0] for line in lines if " " in line)
    label_counts = Counter(word for word in first_words if _LABEL_PATTERN.fullmatch(word))
    sentence_start_count = sum(
        count for word, count in label_counts.items() if _SENTENCE_START_PATTERN.fullmatch(word)
    )
    singleton_count = sum(count == 1 for count in label_counts.values())
    max_singleton_count = max(
        MAX_SINGLETON_LABEL_FRACTION * len(lines), min(MAX_SMALL_FILE_SINGLETONS, len(lines) // 3)
    )
    return (
        label_counts.total() > len(lines) / 2
        and sentence_start_count / len(lines) <= MAX_SENTENCE_START_FRACTION
        and singleton_count <= max_singleton_count
        and not _are_common_words(lines, label_counts)
        and not _has_trailing_labels(lines, len(label_counts))
    )


def _are_common_words(lines: list[str], first_words: Counter[str]) -> bool:
    """Return True if `first_words` are frequent within lines that start with another word."""
    vocabulary = {word.casefold() for word in first_words}
    word_count = match_count = 0
    for line in lines:
        first_word, *words = line[:MAX_INSPECTED_CHARACTERS].casefold().split()
        word_count += len(words)
        match_count += sum(word in vocabulary and word != first_word for word in words)
    return match_count > MAX_INNER_LABEL_FRACTION * word_count


def _has_trailing_labels(lines: list[str], distinct_first_word_count: int) -> bool:
    """Return True if `lines` end in a few words that seldom occur mid-line, as labels would."""
    word_lists = [_WORD_PATTERN.findall(line[-MAX_INSPECTED_CHARACTERS:]) or [""] for line in lines]
    last_words = {words[-1] for words in word_lists}
    inner_count = sum(word in last_words for words in word_lists for word in words[1:-1])
    are_few = 1 < len(last_words) < min(distinct_first_word_count / 2, CARDINALITY_THRESHOLD)
    return are_few and inner_count < len(lines) / LINES_PER_INNER_TRAILING_LABEL


def _has_columns(stream: InputStream, lines: list[str], options: ReadOptions) -> bool:
    """Return True if `stream` is delimited. A tab or a delimiter in the first word is evidence."""
    head = dialect_sniffing.extract_sample_lines(stream.peek_head(), options.skip_rows)
    consistency, dialect = dialect_sniffing.sniff_dialect(
        head, Dialect(stream.name, "csv"), options
    )
    split_word_count = sum(dialect.delimiter in line.split(None, 1)[0] for line in lines)
    splits_first_word = split_word_count > len(lines) / 2 and not options.label_separator
    if dialect.delimiter == "\t" or splits_first_word:
        min_consistency = dialect_sniffing.MEDIUM_CONSISTENCY
    else:
        min_consistency = dialect_sniffing.HIGH_CONSISTENCY
    return (
        consistency >= min_consistency
        or dialect_sniffing.find_header_delimiter(head) is not None
        or dialect_sniffing.is_space_delimited(head)
    )
