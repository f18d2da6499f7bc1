"""ScoreFunction agrees with the reference implementation, scikit-learn and SciPy."""

import math
import pickle

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_classif, mutual_info_classif

from featsel_cli import DataError, ScoreFunction, UsageError
from helpers.api_data import COUNT_MATRIX, DOCUMENTS, LABELS, TERMS, TEXTS
from helpers.scores import approx_printed
from reference.corpus import ReferenceCorpus
from reference.formulas import METHOD_NAMES


@pytest.mark.parametrize("combine", [None, "mean"])
@pytest.mark.parametrize("method", METHOD_NAMES)
def test_score_function_count_matrix_matches_reference(method, combine):
    reference_scores = ReferenceCorpus(DOCUMENTS).compute_scores(method, combine)
    expected = [reference_scores[term] for term in TERMS]
    if method == "mi-signed":
        expected = [abs(score) for score in expected]
    zero_column = np.zeros((150, 1))
    matrix = sparse.hstack([zero_column, COUNT_MATRIX])
    scores, p_values = ScoreFunction(method, combine)(matrix, LABELS)
    assert scores == approx_printed([0, *expected])
    assert p_values[0] == 1


def test_score_function_ig_matches_sklearn_mutual_information_in_bits():
    expected = mutual_info_classif(COUNT_MATRIX.sign(), LABELS) / math.log(2)
    selector = SelectKBest(ScoreFunction("ig"), k=5).fit(COUNT_MATRIX.tocsc(), LABELS)
    assert selector.scores_ == approx_printed(expected)


def test_score_function_clone_and_pickle_preserve_equality():
    selector = SelectKBest(ScoreFunction("ig"), k=5)
    assert pickle.loads(pickle.dumps(clone(selector))).score_func == ScoreFunction("ig")


def test_score_function_f_matches_sklearn_on_signed_values():
    matrix = np.random.default_rng(0).normal(size=(150, 6))
    assert np.allclose(ScoreFunction("f")(matrix, LABELS), f_classif(matrix, LABELS))


def test_score_function_tf_sums_fractional_weights():
    weights = TfidfVectorizer().fit_transform(TEXTS)
    scores, _ = ScoreFunction("tf")(weights, LABELS)
    assert scores == approx_printed(weights.toarray().sum(axis=0))


@pytest.mark.parametrize(("method", "power"), [("chi2", 1), ("g2", 0)])
def test_score_function_contingency_statistic_matches_scipy(method, power):
    corpus = ReferenceCorpus(DOCUMENTS)
    tables = [corpus.build_contingency_table(term) for term in TERMS]
    expected = [
        stats.chi2_contingency(table, correction=False, lambda_=power).statistic for table in tables
    ]
    scores, _ = ScoreFunction(method)(COUNT_MATRIX.toarray(), LABELS)
    assert scores == approx_printed(expected)


def test_score_function_unknown_method_raises():
    with pytest.raises(UsageError, match="chi2"):
        ScoreFunction("nope")


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        pytest.param(-COUNT_MATRIX, LABELS, "negative", id="negative_values"),
        pytest.param(COUNT_MATRIX * math.nan, LABELS, "NaN", id="nan_values"),
        pytest.param(COUNT_MATRIX, LABELS[1:], "149 labels", id="length_mismatch"),
        pytest.param(COUNT_MATRIX, [None] * 150, "class", id="no_labels"),
    ],
)
def test_score_function_invalid_data_raises(X, y, expected):
    with pytest.raises(DataError, match=expected):
        ScoreFunction()(X, y)
