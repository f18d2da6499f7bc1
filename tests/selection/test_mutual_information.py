"""mRMR, JMI and CMIM, against their definitions and against praznik."""

import math

import numpy as np
import pytest

from helpers.column_ranking import generate_applicants_csv
from helpers.documents import generate_documents
from helpers.greedy_selection import (
    SCORE_UPDATES,
    compute_mutual_information,
    generate_term_counts,
    select_columns,
    select_terms,
)
from helpers.scores import approx_printed
from helpers.serialization import format_tsv
from reference.corpus import ReferenceCorpus
from reference.formulas import compute_information_gain

# From praznik 11.0.0, in nats and in order of selection, with missing values as one factor level.
PRAZNIK_SCORES = {
    "mrmr": {
        "incomplete": 0.0374397073834,
        "a": 0.0222934940797,
        "b": 0.0144475859854,
        "d": 0.000131728181302,
        "c": -0.00535087139769,
        "a_copy": -0.0573767545572,
    },
    "jmi": {
        "incomplete": 0.0374397073834,
        "a": 0.0640635417153,
        "b": 0.106103821484,
        "a_copy": 0.130027519915,
        "c": 0.124180720527,
        "d": 0.20694450518,
    },
    "cmim": {
        "incomplete": 0.0374397073834,
        "a": 0.0266238343319,
        "b": 0.0167014189473,
        "a_copy": 0.00171809852175,
        "d": 0.000563750995428,
        "c": 7.53774378246e-05,
    },
}


def compute_joint_information(first, second, class_indices):
    """Return I(first, second; class) in bits. The codes of `second` must span less than 100."""
    return compute_mutual_information(100 * first + second, class_indices)


def compute_criterion(strategy, candidate, class_indices, selected_columns):
    """Return the score of the column `candidate`, given the `selected_columns`."""
    relevance = compute_mutual_information(candidate, class_indices)
    if not selected_columns:
        return relevance
    if strategy == "mrmr":
        redundancies = [compute_mutual_information(candidate, other) for other in selected_columns]
        return relevance - np.mean(redundancies)
    if strategy == "jmi":
        return sum(
            compute_joint_information(candidate, other, class_indices) for other in selected_columns
        )
    conditional_informations = [
        compute_joint_information(candidate, other, class_indices)
        - compute_mutual_information(other, class_indices)
        for other in selected_columns
    ]
    return min(relevance, *conditional_informations)


def assert_greedy_order(selection, strategy, columns, class_indices):
    """Assert that `selection` has all `columns`, each with the best criterion at its step."""
    remaining_columns = dict(enumerate(columns))
    selected_columns = []
    for selected_index, gain in zip(selection.pool_indices, selection.gains, strict=True):
        expected_scores = {
            index: compute_criterion(strategy, column, class_indices, selected_columns)
            for index, column in remaining_columns.items()
        }
        assert gain == pytest.approx(expected_scores[selected_index])
        assert expected_scores[selected_index] == pytest.approx(max(expected_scores.values()))
        selected_columns.append(remaining_columns.pop(selected_index))
    assert not remaining_columns


@pytest.mark.parametrize("strategy", SCORE_UPDATES)
def test_term_criterion_matches_definition(strategy):
    counts, label_indicator = generate_term_counts(term_count=12)
    actual = select_terms(strategy, counts, label_indicator, 99)
    assert_greedy_order(actual, strategy, (counts > 0).T, label_indicator.argmax(axis=1))


@pytest.mark.parametrize("strategy", SCORE_UPDATES)
def test_column_criterion_matches_definition(strategy):
    counts, label_indicator = generate_term_counts(term_count=12)
    class_indices = label_indicator.argmax(axis=1)
    # A count of 2 represents the column's default value, which has no indicator.
    columns = np.where(counts == 2, -1, counts).T
    actual = select_columns(strategy, columns, class_indices)
    assert_greedy_order(actual, strategy, columns, class_indices)


@pytest.mark.parametrize("strategy", PRAZNIK_SCORES)
def test_column_selection_matches_praznik(featsel, strategy):
    scores = featsel("score", "--strategy", strategy, stdin=generate_applicants_csv()).scores
    actual = {name: bits * math.log(2) for name, bits in scores.items()}
    expected = PRAZNIK_SCORES[strategy]
    assert list(actual) == list(expected)
    assert actual == approx_printed(expected)


def test_jmi_multilabel_document_is_divided_among_its_labels():
    counts, label_indicator = generate_term_counts(term_count=6, class_count=3, is_multilabel=True)
    label_indicator[::7] = 0
    # Six copies of a document divide evenly among one, two or three labels. Class 0 is "no label".
    class_indices = np.concatenate(
        [np.resize(np.flatnonzero(row) + 1, 6) for row in label_indicator]
    )
    columns = np.repeat(counts > 0, 6, axis=0).T
    actual = select_terms("jmi", counts, label_indicator, 2)
    expected_gains = [
        max(compute_mutual_information(column, class_indices) for column in columns),
        compute_joint_information(*columns[actual.pool_indices], class_indices),
    ]
    assert actual.gains == pytest.approx(expected_gains)
    assert len(select_terms("forward", counts, label_indicator, 6).pool_indices) == 6


def test_mrmr_gains_within_rounding_error_tie_at_zero():
    first, second = np.random.default_rng(5).integers(0, 3, (2, 891))
    constant = np.zeros_like(first)
    actual = select_columns("mrmr", [first, second, constant, constant, constant], first + second)
    assert actual.pool_indices[2:].tolist() == [2, 3, 4]
    assert actual.gains[2:].tolist() == [0, 0, 0]


def test_mrmr_strategy_scores_relevance_minus_mean_redundancy(featsel, write_file):
    documents = generate_documents(3)
    corpus = ReferenceCorpus(documents)
    expected = {}

    def compute_redundancy(term, other_term):
        pairs = [(term in counts, other_term in counts) for counts in corpus.term_counts]
        return compute_information_gain([[pairs.count((x, y)) for y in (0, 1)] for x in (0, 1)])

    def compute_gain(term):
        redundancy = sum(compute_redundancy(term, selected_term) for selected_term in expected)
        return corpus.compute_score(term) - redundancy / max(len(expected), 1)

    for _ in range(8):
        best_term = max(corpus.df.keys() - expected.keys(), key=compute_gain)
        expected[best_term] = compute_gain(best_term)
    path = write_file("corpus.tsv", format_tsv(documents))
    result = featsel("score", path, "--strategy", "mrmr", "-k", 8, "-m", "chi2")
    assert result.names == list(expected)
    assert result.scores == pytest.approx(expected, abs=1e-6)
