"""Writes synthetic corpora and tables. The same arguments always give the same bytes."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

# Each alphabet is in descending order of letter frequency.
LATIN = "etaoinshrdlcumwfgypbvkjxqz"
CYRILLIC = "оеаинтсрвлкмдпуяыьгзбчйхжш"
DEVANAGARI = "कारे्नसिीतहमंपोलयवदुजगबशटू"

MAX_WORD_LENGTH = 22
MIN_ACCENTED_RANK = 300
FORM_PROBABILITIES = [0.8, 0.1, 0.05, 0.05]
"""The probability of each form of a word: plain, capitalized, with a comma, with a period."""
MANDELBROT_OFFSET = 2.7
MAX_CLASS_INDEPENDENT_RANK = 200
CLASS_DEPENDENT_FRACTION = 0.15

DEFAULT_LOG_LENGTH = 4.2
LOG_LENGTH_SIGMA = 0.8
MIN_DOCUMENT_LENGTH = 3
DEFAULT_MAX_DOCUMENT_LENGTH = 3000
DEFAULT_BATCH_DOCUMENT_COUNT = 5000
BATCH_TOKEN_COUNT = 450_000

TABLE_CLASS_COUNT = 5


def write_zipf_corpus(
    path,
    *,
    megabytes,
    seed,
    vocabulary_size=10**6,
    class_count=20,
    alphabet=LATIN,
    log_length=DEFAULT_LOG_LENGTH,
    exponent=1.15,
):
    """Write at least `megabytes` of labels and texts as TSV without a header.

    Word frequencies follow Zipf's law with `exponent`. `log_length` is the natural logarithm of
    the median number of tokens in a document.
    """
    rng = np.random.default_rng(seed)
    word_forms = _generate_word_forms(rng, vocabulary_size, alphabet)
    rank_cdf = np.cumsum(1 / (np.arange(vocabulary_size) + MANDELBROT_OFFSET) ** exponent)
    rank_cdf /= rank_cdf[-1]
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            lengths = _sample_document_lengths(rng, log_length)
            labels = rng.integers(0, class_count, len(lengths))
            ranks = _sample_word_ranks(rng, rank_cdf, np.repeat(labels, lengths), class_count)
            form_indices = rng.choice(len(word_forms), len(ranks), p=FORM_PROBABILITIES)
            tokens = word_forms[form_indices, ranks].tolist()
            spans = pairwise([0, *lengths.cumsum().tolist()])
            for label, (start, end) in zip(labels, spans, strict=True):
                file.write(f"class{label}\t{' '.join(tokens[start:end])}\n".encode())


def _generate_word_forms(rng, vocabulary_size, alphabet):
    """Return random words by form and frequency rank, with shape (4, vocabulary_size).

    Rarer words are longer. In 1% of the words, each "e" has an accent.
    """
    mean_lengths = 1.5 + 0.62 * np.log(np.arange(1, vocabulary_size + 1))
    lengths = (mean_lengths + rng.normal(0, 1.6, vocabulary_size)).round()
    word_ends = np.clip(lengths, 1, MAX_WORD_LENGTH).astype(int).cumsum()
    codepoints = np.array([ord(letter) for letter in alphabet], "<u4")
    letter_weights = 1 / (np.arange(len(alphabet)) + 3)
    sampled_codepoints = rng.choice(
        codepoints, word_ends[-1], p=letter_weights / letter_weights.sum()
    )
    letters = sampled_codepoints.tobytes().decode("utf-32-le")
    words = [letters[start:end] for start, end in pairwise([0, *word_ends.tolist()])]
    if alphabet == DEVANAGARI:
        # A vowel sign cannot start a word.
        words = ["क" + word[1:] for word in words]
    eligible_ranks = np.arange(MIN_ACCENTED_RANK, vocabulary_size)
    for rank in rng.choice(eligible_ranks, vocabulary_size // 100, replace=False):
        words[rank] = words[rank].replace("e", "é")
    forms = [
        words,
        [word.capitalize() for word in words],
        [word + "," for word in words],
        [word + "." for word in words],
    ]
    return np.array(forms, dtype=object)


def _sample_document_lengths(rng, log_length):
    """Return log-normal token counts for one batch of documents."""
    if log_length == DEFAULT_LOG_LENGTH:
        document_count = DEFAULT_BATCH_DOCUMENT_COUNT
    else:
        mean_length = np.exp(log_length + LOG_LENGTH_SIGMA**2 / 2)
        document_count = max(1, int(BATCH_TOKEN_COUNT / mean_length))
    lengths = rng.lognormal(log_length, LOG_LENGTH_SIGMA, document_count)
    max_length = DEFAULT_MAX_DOCUMENT_LENGTH * np.exp(log_length - DEFAULT_LOG_LENGTH)
    return np.clip(lengths, MIN_DOCUMENT_LENGTH, max_length).astype(int)


def _sample_word_ranks(rng, rank_cdf, token_labels, class_count):
    """Return a word rank, drawn from `rank_cdf`, for each of `token_labels`.

    Some of the less frequent tokens move to a nearby rank that equals their label modulo
    `class_count`, so that words depend on classes.
    """
    token_count = len(token_labels)
    ranks = np.searchsorted(rank_cdf, rng.random(token_count))
    is_class_dependent = rng.random(token_count) < CLASS_DEPENDENT_FRACTION
    is_class_dependent &= ranks > MAX_CLASS_INDEPENDENT_RANK
    class_ranks = np.minimum(ranks // class_count * class_count + token_labels, len(rank_cdf) - 1)
    return np.where(is_class_dependent, class_ranks, ranks)


def write_numeric_table(path, *, row_count, column_count):
    """Write a CSV of a label and `column_count` normal variables whose means depend on it."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, TABLE_CLASS_COUNT, row_count)
    columns = {"label": labels}
    for index in range(column_count):
        columns[f"x{index}"] = (rng.normal(0, 10, row_count) + labels * rng.random()).round(4)
    pyarrow.csv.write_csv(pa.table(columns), path)
