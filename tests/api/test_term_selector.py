"""Fitting and transforming with TermSelector, and its conformance to scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

from featsel_cli import DataError, TermSelector, UsageError, rank_features
from helpers.api_data import (
    COUNT_MATRIX,
    DOCUMENTS,
    LABELS,
    TERMS,
    TEXTS,
    assert_call_raises,
    assert_matrices_close,
)
from reference.formulas import METHOD_NAMES

STRATEGY_NAMES = ["rank", "per-class", "round-robin", "forward", "mrmr"]
COMMA_SEPARATED_TEXTS = [
    "New York,good-ish,c++",
    "san jose,bad,,c++",
    "new york,bad,new york",
    "san jose,a.b",
] * 3


def split_on_commas(text):
    return [token for token in text.split(",") if token]


@pytest.mark.parametrize("strategy", STRATEGY_NAMES)
@pytest.mark.parametrize("method", METHOD_NAMES)
def test_fit_transform_counts_ranked_terms(method, strategy):
    options = {"method": method, "strategy": strategy, "top": 8}
    expected_terms = list(dict.fromkeys(rank_features(DOCUMENTS, **options)["term"]))
    selector = TermSelector(**options)
    matrix = selector.fit_transform(TEXTS, LABELS)
    assert selector.get_feature_names_out().tolist() == expected_terms
    assert_matrices_close(matrix, CountVectorizer(vocabulary=expected_terms).transform(TEXTS))
    streaming_selector = clone(selector).fit(iter(TEXTS), iter(LABELS))
    assert_matrices_close(streaming_selector.transform(iter(TEXTS)), matrix)


@pytest.mark.parametrize(
    ("weight", "vectorizer"),
    [("tfidf", TfidfVectorizer()), ("binary", CountVectorizer(binary=True))],
    ids=["tfidf", "binary"],
)
def test_weighting_matches_sklearn_before_and_after_pickling(weight, vectorizer):
    selector = TermSelector(top=30, weight=weight, ngrams="1-2")
    matrix = selector.fit_transform(pd.Series(TEXTS), np.array(LABELS))
    vectorizer.set_params(vocabulary=selector.vocabulary_, ngram_range=(1, 2))
    assert_matrices_close(matrix, vectorizer.fit_transform(TEXTS))
    unpickled = pickle.loads(pickle.dumps(selector))
    new_texts = ["", "unknown", "W1 w2 w2 w0", *TEXTS[:5]]
    assert_matrices_close(unpickled.transform(new_texts), vectorizer.transform(new_texts))
    assert unpickled.transform([]).shape == (0, 30)


@pytest.mark.parametrize("create_collection", [list, frozenset, np.array, pd.Series, dict.fromkeys])
def test_stopwords_accepts_any_collection(create_collection):
    selector = TermSelector(stopwords=create_collection(["W1", "w2", "en"])).fit(TEXTS, LABELS)
    assert set(selector.vocabulary_) == set(TERMS) - {"w1", "w2"}


@pytest.mark.parametrize("keep_case", [False, True])
@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({"tokenizer": split_on_commas}, COMMA_SEPARATED_TEXTS),
        ({}, [split_on_commas(text) for text in COMMA_SEPARATED_TEXTS]),
    ],
    ids=["tokenizer", "token_lists"],
)
def test_custom_tokens_match_count_vectorizer(tmp_path, options, X, keep_case):
    y = [0, 1] * 6
    vectorizer = CountVectorizer(
        tokenizer=split_on_commas, token_pattern=None, lowercase=not keep_case
    )
    expected = vectorizer.fit_transform(COMMA_SEPARATED_TEXTS)
    selector = TermSelector(keep_case=keep_case, **options)
    matrix = selector.fit_transform(X, y)
    column_indices = [selector.vocabulary_[term] for term in vectorizer.get_feature_names_out()]
    assert matrix.shape == expected.shape
    assert_matrices_close(matrix[:, column_indices], expected)
    assert_matrices_close(clone(selector).fit(iter(X), y).transform(pd.Series(X)), matrix)

    path = tmp_path / "ranking.tsv"
    selector.save(path)
    assert_matrices_close(TermSelector.from_ranking(path, **options).transform(X), matrix)
    with pytest.raises(DataError, match="tokenizer"):
        TermSelector.from_ranking(path).transform(COMMA_SEPARATED_TEXTS)


def test_transform_does_not_enlarge_pickle():
    selector = TermSelector(ngrams="1-2").fit(TEXTS, LABELS)
    initial_size = len(pickle.dumps(selector))
    selector.transform(TEXTS)
    assert len(pickle.dumps(selector)) < initial_size + 100


def test_transform_is_independent_of_block_size_and_earlier_calls(monkeypatch):
    selector = TermSelector(ngrams="1-2").fit(TEXTS, LABELS)
    expected = selector.transform(TEXTS)
    monkeypatch.setattr("featsel_cli.readers.blocks.BLOCK_BYTES", 200)
    assert_matrices_close(selector.transform(TEXTS), expected)
    assert_matrices_close(sparse.vstack([selector.transform([text]) for text in TEXTS]), expected)
    assert selector.fit(["a b", "a c"], [0, 1]).transform(["a b"]).sum() == 3


def test_refit_replaces_vocabulary_and_preserves_parameters():
    selector = TermSelector("CHI2", "50%", ngrams=(1, 1))
    expected_parameters = selector.get_params()
    assert selector.fit(["old news", "old"], [0, 1]).fit(TEXTS, LABELS) is selector
    assert selector.get_params() == expected_parameters
    assert not hasattr(clone(selector), "vocabulary_")
    assert selector.vocabulary_ == clone(selector).fit(TEXTS, LABELS).vocabulary_


def test_grid_search_fits_every_method_and_strategy():
    pipeline = Pipeline([("terms", TermSelector(top=15)), ("svm", LinearSVC())])
    grid = [{"terms__method": METHOD_NAMES}, {"terms__strategy": STRATEGY_NAMES}]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_score_ > 0.6
    assert len(set(search.cv_results_["mean_test_score"])) > 5
    assert len(search.best_estimator_[:-1].get_feature_names_out()) >= 15


def test_pipeline_with_pandas_output_gives_equal_predictions():
    pipeline = Pipeline([("terms", TermSelector(jobs=-1)), ("svm", LinearSVC())])
    expected = clone(pipeline).fit(TEXTS, LABELS).predict(TEXTS).tolist()
    with config_context(transform_output="pandas"):
        assert pipeline.fit(TEXTS, LABELS).predict(TEXTS).tolist() == expected
    assert pipeline.set_output(transform="pandas").predict(TEXTS).tolist() == expected


@pytest.mark.parametrize(
    "check_name",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
        "check_estimator_tags_renamed",
        "check_transformers_unfitted",
    ],
)
def test_sklearn_check_without_numeric_input_passes(check_name):
    assert getattr(estimator_checks, check_name)("TermSelector", TermSelector()) is None


@pytest.mark.parametrize(
    ("X", "y", "error_type", "fragments"),
    [
        pytest.param(TEXTS, None, UsageError, ["requires y"], id="no_labels"),
        pytest.param(TEXTS, LABELS[1:], DataError, ["149 labels"], id="length_mismatch"),
        pytest.param("one text", ["a"], UsageError, ["`X`", "got str"], id="single_text"),
        pytest.param(None, LABELS, UsageError, ["`X`", "NoneType"], id="no_texts"),
        pytest.param(TEXTS, 3, DataError, ["`y`"], id="scalar_y"),
        pytest.param(TEXTS, COUNT_MATRIX.toarray(), DataError, ["two values"], id="dense_count_y"),
        pytest.param(TEXTS, COUNT_MATRIX, DataError, ["two values"], id="sparse_count_y"),
        pytest.param([["a"], "b"], [0, 1], DataError, ["list of str", "'b'"], id="mixed_documents"),
        pytest.param([["a"], [1]], [0, 1], DataError, ["list of str", "[1]"], id="integer_token"),
    ],
)
def test_fit_invalid_data_raises(X, y, error_type, fragments):
    assert_call_raises(lambda: TermSelector().fit(X, y), error_type, fragments)


def test_fit_invalid_weight_raises():
    with pytest.raises(UsageError, match="tfidf"):
        TermSelector(weight="nope").fit(TEXTS, LABELS)


def test_fit_tokenizer_returning_str_raises():
    with pytest.raises(DataError, match="list of str"):
        TermSelector(tokenizer=str.upper).fit(TEXTS, LABELS)


def test_fit_tokenizer_with_none_text_raises():
    with pytest.raises(DataError, match=r"str.*NoneType"):
        TermSelector(tokenizer=str.split).fit([None], [1])


def test_fit_transform_empty_data_raises():
    with pytest.raises(DataError, match="empty"):
        TermSelector().fit_transform([], [])


def test_transform_before_fit_raises():
    with pytest.raises(NotFittedError, match="not fitted"):
        TermSelector().transform(TEXTS)
