"""`TermSelector.save` and `from_ranking` exchange ranking files with the commands."""

import pickle

import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from featsel_cli import DataError, TermSelector, UsageError
from helpers.api_data import LABELS, TEXTS, assert_matrices_close


def fit_selector(weight):
    return TermSelector(strategy="per-class", top=9, ngrams="1-2", weight=weight).fit(TEXTS, LABELS)


def save_command_ranking(featsel, corpus_path, output_path):
    """Run `featsel score` with the options of `fit_selector`, writing to `output_path`."""
    options = ["--strategy", "per-class", "-k", 9, "--ngrams", "1-2"]
    result = featsel("score", corpus_path, *options, "-o", output_path)
    assert result.exit_status == 0, result.stderr


@pytest.fixture
def ranking_path(tmp_path):
    """Return the path of a TSV ranking that `fit_selector("tfidf")` saved."""
    path = tmp_path / "python.tsv"
    fit_selector("tfidf").save(path)
    return path


@pytest.mark.parametrize(
    ("extension", "weight", "load_options"),
    [
        ("tsv", "tfidf", {}),
        ("csv.gz", "tfidf", {}),
        ("jsonl", "tfidf", {}),
        # A term list holds neither the analysis nor the document frequencies.
        ("terms", "count", {"ngrams": "1-2"}),
    ],
)
def test_from_ranking_restores_python_and_command_files(
    featsel, corpus_path, tmp_path, extension, weight, load_options
):
    python_path = tmp_path / f"python.{extension}"
    command_path = tmp_path / f"command.{extension}"
    selector = fit_selector(weight)
    expected = selector.fit_transform(TEXTS, LABELS)
    selector.save(python_path)
    save_command_ranking(featsel, corpus_path, command_path)
    for path in python_path, command_path:
        loaded = TermSelector.from_ranking(path, weight=weight, **load_options)
        assert_matrices_close(loaded.transform(TEXTS), expected)
        assert_matrices_close(clone(loaded).fit_transform(TEXTS[:3]), expected[:3])


def test_saved_ranking_matches_score_command(featsel, corpus_path, ranking_path, tmp_path):
    save_command_ranking(featsel, corpus_path, "command.tsv")
    expected = pd.read_table(tmp_path / "command.tsv").drop(columns="training")
    actual = pd.read_table(ranking_path).drop(columns="training")
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_loaded_selector_saves_equivalent_ranking(featsel, corpus_path, tmp_path):
    save_command_ranking(featsel, corpus_path, "command.tsv")
    TermSelector.from_ranking(tmp_path / "command.tsv", weight="tfidf").save(tmp_path / "copy.csv")
    actual = TermSelector.from_ranking(tmp_path / "copy.csv", weight="tfidf").transform(TEXTS)
    assert_matrices_close(actual, fit_selector("tfidf").transform(TEXTS))


def test_filter_command_with_saved_ranking_matches_transform(
    featsel, corpus_path, ranking_path, tmp_path
):
    options = ["--vocab", ranking_path, "--weight", "tfidf", "-o", "matrix.npz"]
    assert featsel("filter", corpus_path, *options).exit_status == 0
    actual = sparse.load_npz(tmp_path / "matrix.npz")
    assert_matrices_close(actual, fit_selector("tfidf").transform(TEXTS))


def test_clean_and_dictionary_persist_in_pickle_and_ranking(tmp_path):
    texts = ["<b>蓝瘦香菇</b>好吃", "<b>好吃</b>"]
    selector = TermSelector(clean=["html"], dictionary=["蓝瘦香菇"])
    expected = selector.fit_transform(texts, [0, 1])
    assert set(selector.vocabulary_) == {"蓝瘦香菇", "好吃"}
    path = tmp_path / "ranking.tsv"
    selector.save(path)
    for copy in pickle.loads(pickle.dumps(selector)), TermSelector.from_ranking(path):
        assert_matrices_close(copy.transform(texts), expected)


@pytest.mark.parametrize(
    ("options", "expected"), [({"top": 3}, "`vocab`"), ({"tokenizer": "chars"}, "`tokenizer`")]
)
def test_from_ranking_conflicting_parameter_raises(ranking_path, options, expected):
    with pytest.raises(UsageError, match=expected):
        TermSelector.from_ranking(ranking_path, **options)


@pytest.mark.parametrize(
    ("path", "error_type", "expected"),
    [("missing.tsv", DataError, "missing.tsv"), (None, UsageError, "`vocab`")],
)
def test_from_ranking_invalid_path_raises(path, error_type, expected):
    with pytest.raises(error_type, match=expected):
        TermSelector.from_ranking(path)
