"""Term counting against a naive counter, for arbitrary text, block sizes and thread counts."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsel_cli.core import arrow
from featsel_cli.core.arrays import lengths_to_offsets
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.text import sparse_accumulator, term_counter
from featsel_cli.features.text.merge import merge_term_counts
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers import blocks
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.scoring.methods import METHODS
from featsel_cli.text import string_interner
from featsel_cli.text.analyzer import TextAnalyzer
from featsel_cli.workflows.count import count_features
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings
from helpers.unicode_texts import ANALYZER_KEYWORDS, DETERMINISTIC_SETTINGS, TEXTS
from reference.tokenizer import extract_terms

pytestmark = pytest.mark.usefixtures("bounds_checks")

CORPORA = st.lists(st.tuples(st.sampled_from("abcde"), TEXTS), min_size=1, max_size=20)
MULTILABEL_CORPORA = st.lists(
    st.tuples(st.sets(st.integers(0, 3)), st.text("abcdefg", max_size=9)), min_size=1
)


def write_corpus(directory, documents):
    """Write (label, text) pairs as a CSV file with quoted texts, and return its path."""
    path = directory / "corpus.csv"
    lines = ['{},"{}"\n'.format(label, text.replace('"', '""')) for label, text in documents]
    path.write_bytes("".join(lines).encode())
    return path


def list_terms(counts):
    return counts.get_strings(np.arange(len(counts))).to_pylist()


def get_class_statistics(counts, term_index):
    """Return the (df, sum, sum of squares) of a term, by class index."""
    return {
        counts.entry_classes[index]: tuple(counts.entries[:, index])
        for index in range(counts.indptr[term_index], counts.indptr[term_index + 1])
    }


def count_file(path, **options):
    """Count the CSV file at `path`, and return (df, sum, sum of squares) by (term, class name)."""
    settings = Settings.from_options(label=1, text=2, header=False, **options)
    counts = count_features(Job([InputPath(str(path))], settings)).feature_counts
    terms = list_terms(counts)
    assert len(set(terms)) == len(terms)
    return {
        (term, counts.class_counts.class_names[class_index]): statistics
        for term_index, term in enumerate(terms)
        for class_index, statistics in get_class_statistics(counts, term_index).items()
    }


def count_naively(documents, **analyzer_keywords):
    """Return the expected result of `count_file`, using the reference tokenizer."""
    statistics = {}
    for label, text in documents:
        for term, count in Counter(extract_terms(text, **analyzer_keywords)).items():
            df, total, squares = statistics.get((term, label), (0, 0, 0))
            statistics[term, label] = (df + 1, total + count, squares + count * count)
    return statistics


@pytest.mark.parametrize("analyzer_keywords", ANALYZER_KEYWORDS, ids=str)
@DETERMINISTIC_SETTINGS
@given(documents=CORPORA, block_bytes=st.integers(1, 300), jobs=st.integers(1, 4))
def test_counts_for_any_text_block_size_and_jobs_match_reference(
    tmp_path, analyzer_keywords, documents, block_bytes, jobs
):
    documents = [("a", "plain text to begin with " * 9), *documents]
    path = write_corpus(tmp_path, documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        actual = count_file(path, delimiter=",", jobs=jobs, **analyzer_keywords)
    assert actual == count_naively(documents, **analyzer_keywords)


def test_counts_with_small_buffers_and_many_threads_match_reference(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(term_counter, "_DENSE_COUNTER_BYTES", 1 << 12)
    monkeypatch.setattr(sparse_accumulator, "_MAX_BUFFERED_ENTRIES", 3000)
    monkeypatch.setattr(string_interner, "_INSERT_CHUNK_SIZE", 100)
    rng = random.Random(0)

    def generate_word():
        number = int(rng.paretovariate(0.1)) % 10**7
        prefix = "É" if number % 5 == 0 else "w"
        return f"{prefix}{number}" * (1 + number % 6)

    # New classes appear throughout the file, in an order that is not their sorted one.
    documents = [
        (f"c{rng.randrange(1 + row // 100)}", " ".join(generate_word() for _ in range(40)))
        for row in range(4000)
    ]
    expected = count_naively(documents)
    assert len({term for term, _ in expected}) > 1 << 16
    assert count_file(write_corpus(tmp_path, documents), jobs=8) == expected


def test_counts_of_words_differing_in_one_byte_stay_separate(tmp_path):
    lengths = list(range(1, 70))
    lengths += [2**exponent + offset for exponent in range(7, 19) for offset in (-1, 0, 1)]
    words = [
        word
        for length in lengths
        for word in ("x" * length, "x" * (length - 1) + "y", "y" + "x" * (length - 1), "é" * length)
    ]
    documents = [("a", " ".join(words)), ("b", " ".join(words[::-3]))]
    assert count_file(write_corpus(tmp_path, documents), delimiter=",") == count_naively(documents)


@pytest.mark.parametrize("dense_counter_bytes", [1, 40, 1000])
@DETERMINISTIC_SETTINGS
@given(MULTILABEL_CORPORA)
def test_totals_with_any_number_of_labels_count_each_document_once(
    monkeypatch, dense_counter_bytes, documents
):
    monkeypatch.setattr(term_counter, "_DENSE_COUNTER_BYTES", dense_counter_bytes)
    analyzer = TextAnalyzer(AnalyzerOptions("chars"))
    counter = term_counter.TermCounter(with_moments=True)
    for labels, text in documents:
        label_indices = LabelIndices(np.array(list(labels), int), lengths_to_offsets([len(labels)]))
        counter.add_documents(analyzer.count_terms([arrow.from_strings([text])]), label_indices)
    class_counts = ClassCounts(len(documents), list("0123"), np.ones(4, int), Counter("0123"))
    single = counter.finalize(analyzer.options, analyzer.get_strings, class_counts, np.arange(4))[0]
    doubled = merge_term_counts([single, single])

    def compute_expected(term, copy_count, label=None):
        """Return the (df, sum, sum of squares) in the documents with `label`, or in all."""
        occurrences = [
            text.count(term)
            for labels, text in documents
            if term in text and (label is None or label in labels)
        ]
        return tuple(copy_count * sum(count**power for count in occurrences) for power in range(3))

    for copy_count, counts in [(1, single), (2, doubled)]:
        terms = list_terms(counts)
        assert sorted(terms) == sorted({character for _, text in documents for character in text})
        for term_index, term in enumerate(terms):
            assert tuple(counts.term_totals[:, term_index]) == compute_expected(term, copy_count)
            by_class = {label: compute_expected(term, copy_count, label) for label in range(4)}
            expected = {label: sums for label, sums in by_class.items() if any(sums)}
            assert get_class_statistics(counts, term_index) == expected


@pytest.mark.parametrize("labeled_text", ["a", ""])
def test_term_only_in_unlabeled_documents_is_scored(labeled_text):
    analyzer = TextAnalyzer(AnalyzerOptions())
    counter = term_counter.TermCounter(with_moments=False)
    texts = arrow.from_strings(["z", "z", labeled_text, "", ""])
    label_indices = LabelIndices(np.array([0, 1, 1]), lengths_to_offsets([0, 0, 1, 1, 1]))
    counter.add_documents(analyzer.count_terms([texts]), label_indices)
    class_counts = ClassCounts(5, ["x", "y"], np.array([1, 2]), Counter("xyy"))
    counts = counter.finalize(analyzer.options, analyzer.get_strings, class_counts, np.arange(2))[0]
    scores = TextStatistics(counts).compute_scores(METHODS["chi2"], "max", np.arange(len(counts)))
    # For class y against the rest, the term z has the table [[0, 2], [2, 1]].
    assert scores[0] == pytest.approx(5 * (0 * 1 - 2 * 2) ** 2 / (2 * 3 * 2 * 3))
