"""--strategy: the univariate strategies against naive ones, and what all strategies share."""

import itertools
import random
from typing import NamedTuple

import pytest

from helpers.documents import generate_documents
from helpers.scores import approx_printed
from helpers.serialization import format_csv, format_tsv
from reference.corpus import ReferenceCorpus
from reference.ranking import sort_by_printed_score

CLASS_STRATEGIES = ["per-class", "round-robin"]
SECOND_PASS_STRATEGIES = ["forward", "mrmr", "jmi", "cmim"]
NON_DEFAULT_STRATEGIES = [*CLASS_STRATEGIES, *SECOND_PASS_STRATEGIES]
ALL_STRATEGIES = ["rank", *NON_DEFAULT_STRATEGIES]
DOCUMENTS = generate_documents(3)
MULTILABEL_DOCUMENTS = [
    ([label, "also"] if "w5" in text.split() else [label], text) for label, text in DOCUMENTS
]


class ClassTerm(NamedTuple):
    """A term with its one-vs-rest score for one class."""

    term: str
    class_name: str
    score: float


@pytest.fixture
def corpus_path(write_file):
    return write_file("corpus.tsv", format_tsv(DOCUMENTS))


@pytest.fixture
def multilabel_arguments(write_file):
    """Return the path and the options that read MULTILABEL_DOCUMENTS."""
    rows = [("|".join(labels), text) for labels, text in MULTILABEL_DOCUMENTS]
    return [write_file("multilabel.tsv", format_tsv(rows)), "--label-separator", "|"]


@pytest.fixture
def table_path(write_file):
    """Write a table where `copy` repeats `strong`, `weak` predicts less, and `noise` not at all."""
    rng = random.Random(0)
    rows = [("strong", "copy", "weak", "noise", "label")]
    for label in "ab" * 150:
        strong = label if rng.random() < 0.7 else rng.choice("ab")
        weak = label if rng.random() < 0.5 else rng.choice("ab")
        rows.append((f"s{strong}", f"c{strong}", f"w{weak}", round(rng.random(), 2), label))
    return write_file("table.csv", format_csv(rows))


def rank_class_terms(corpus, class_name, method):
    """Return a ClassTerm for each term that is overrepresented in `class_name`, best first."""
    scores = {}
    for term in corpus.df:
        (a, b), (c, d) = corpus.build_contingency_table(term, class_name)
        if a * d > b * c:
            scores[term] = corpus.compute_statistic(term, method, class_name)
    return [ClassTerm(term, class_name, scores[term]) for term in sort_by_printed_score(scores)]


def select_per_class(class_rankings, top):
    """Return the first `top` entries of each of `class_rankings`, interleaved."""
    entries_by_rank = itertools.zip_longest(*(ranking[:top] for ranking in class_rankings))
    return [entry for entries in entries_by_rank for entry in entries if entry]


def select_round_robin(class_rankings, top):
    """Return `top` entries, as each of `class_rankings` in turn adds its best unselected term."""
    entries_by_term = {}
    for ranking in class_rankings * top:
        entry = next((entry for entry in ranking if entry.term not in entries_by_term), None)
        if entry:
            entries_by_term[entry.term] = entry
    return list(entries_by_term.values())[:top]


def assert_matches_reference(result, documents, strategy, method, top):
    """Assert that `result` has the terms, classes and scores of the naive class `strategy`."""
    corpus = ReferenceCorpus(documents)
    class_rankings = [rank_class_terms(corpus, name, method) for name in corpus.classes]
    select_entries = {"per-class": select_per_class, "round-robin": select_round_robin}[strategy]
    expected = [
        entry._replace(score=approx_printed(entry.score))
        for entry in select_entries(class_rankings, top)
    ]
    actual = [ClassTerm(row["term"], row["class"], float(row["score"])) for row in result.rows]
    assert actual == expected


def test_rank_strategy_selects_highest_scores(featsel, corpus_path):
    expected = sort_by_printed_score(ReferenceCorpus(DOCUMENTS).compute_scores())[:8]
    assert featsel("score", corpus_path, "--strategy", "rank", "-k", 8).names == expected


@pytest.mark.parametrize("method", ["ig", "chi2", "f"])
@pytest.mark.parametrize("strategy", CLASS_STRATEGIES)
def test_class_strategy_matches_reference(featsel, corpus_path, strategy, method):
    result = featsel("score", corpus_path, "--strategy", strategy, "-m", method, "-k", 10)
    assert_matches_reference(result, DOCUMENTS, strategy, method, top=10)


@pytest.mark.parametrize("strategy", CLASS_STRATEGIES)
def test_class_strategy_multilabel_matches_reference(featsel, multilabel_arguments, strategy):
    result = featsel("score", *multilabel_arguments, "--strategy", strategy, "-k", 7)
    assert_matches_reference(result, MULTILABEL_DOCUMENTS, strategy, "ig", top=7)


def test_per_class_strategy_two_classes_get_disjoint_terms(featsel, sample_directory):
    path = sample_directory / "reviews_zh.csv"
    rows = featsel("score", path, "--strategy", "per-class", "-k", 5).rows
    assert [row["class"] for row in rows] == ["好评", "差评"] * 5
    assert len({row["term"] for row in rows}) == 10


def test_count_file_supports_only_single_pass_strategies(featsel, corpus_path):
    featsel("count", corpus_path, "-o", "saved.counts")
    for strategy in CLASS_STRATEGIES:
        result = featsel("score", "saved.counts", "--strategy", strategy, "-k", 6)
        assert_matches_reference(result, DOCUMENTS, strategy, "ig", top=6)
    for strategy in SECOND_PASS_STRATEGIES:
        result = featsel("score", "saved.counts", "--strategy", strategy)
        result.assert_error("counts", "documents")


@pytest.mark.parametrize("strategy", ["rank", *CLASS_STRATEGIES])
def test_univariate_strategy_selects_copied_column(featsel, table_path, strategy):
    rows = featsel("score", table_path, "--label", "label", "--strategy", strategy, "-k", 2).rows
    assert {row["column"] for row in rows} == {"strong", "copy"}


@pytest.mark.parametrize("strategy", SECOND_PASS_STRATEGIES)
def test_second_pass_strategy_skips_copied_column(featsel, table_path, strategy):
    result = featsel("score", table_path, "--label", "label", "--strategy", strategy, "-k", 2)
    assert set(result.names) in ({"strong", "weak"}, {"copy", "weak"})


@pytest.mark.parametrize("strategy", SECOND_PASS_STRATEGIES)
def test_second_pass_strategy_multilabel_applies_min_df(featsel, multilabel_arguments, strategy):
    options = ["--strategy", strategy, "-k", 6, "--min-df", 10]
    result = featsel("score", *multilabel_arguments, *options)
    assert len(result.names) == 6
    assert "w5" in result.names
    assert min(result.parse_numbers("df").values()) >= 10


@pytest.mark.parametrize("strategy", ALL_STRATEGIES)
def test_strategy_smaller_top_from_file_is_prefix_of_larger_from_stdin(
    featsel, corpus_path, strategy
):
    smaller = featsel("score", corpus_path, "--strategy", strategy, "-k", 4)
    larger = featsel("score", "--strategy", strategy, "-k", 12, stdin=format_tsv(DOCUMENTS))
    assert 4 <= len(smaller.rows) < len(larger.rows)
    assert larger.stdout.startswith(smaller.stdout)


@pytest.mark.parametrize("strategy", NON_DEFAULT_STRATEGIES)
def test_strategy_output_is_independent_of_jobs(featsel, write_file, strategy):
    path = write_file("large.tsv", format_tsv(generate_documents(1, vocabulary_size=300) * 300))
    expected = featsel("score", path, "--strategy", strategy, "-k30", "-j", 1)
    actual = featsel("score", path, "--strategy", strategy, "-k30", "-j", 3)
    assert len(expected.rows) >= 30
    assert actual.stdout == expected.stdout


@pytest.mark.parametrize("strategy", NON_DEFAULT_STRATEGIES)
def test_filter_with_strategy_matches_saved_ranking(featsel, corpus_path, write_file, strategy):
    options = ["--strategy", strategy, "-k", 9]
    ranking = featsel("score", corpus_path, *options)
    ranking_path = write_file("ranking.tsv", ranking.stdout)
    expected = featsel("filter", corpus_path, "--vocab", ranking_path, "--to", "svmlight")
    actual = featsel("filter", *options, "--to", "svmlight", stdin=format_tsv(DOCUMENTS))
    assert actual.exit_status == 0, actual.stderr
    assert actual.stdout == expected.stdout
    feature_indices = {entry.split(":")[0] for entry in actual.stdout.split() if ":" in entry}
    assert len(feature_indices) == len({row["term"] for row in ranking.rows})
