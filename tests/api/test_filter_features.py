"""`filter_features` returns a DataFrame, or writes the file that `featsel filter` writes."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featsel_cli import DataError, UsageError, filter_features, rank_features
from helpers.api_data import DOCUMENTS, FRAME, LABELS, assert_call_raises


def test_filter_features_corpus_keeps_only_selected_terms(corpus_path):
    ranking = rank_features(corpus_path, top=5)
    selected_terms = set(ranking["term"])
    expected = [
        [label, " ".join(word for word in text.split() if word in selected_terms)]
        for label, text in DOCUMENTS
    ]
    for data in corpus_path, FRAME, pl.DataFrame(FRAME), DOCUMENTS:
        assert filter_features(data, ranking).to_numpy().tolist() == expected
    for stream in iter(DOCUMENTS), pa.table(FRAME).to_reader(max_chunksize=9):
        assert filter_features(stream, top=5).to_numpy().tolist() == expected


def test_filter_features_accepts_vocab_with_only_term_column():
    vocab = pd.DataFrame({"term": ["null", "w1"]})
    assert filter_features([("a", "term null w1 w2")], vocab)["text"].tolist() == ["null w1"]


def test_filter_features_frame_preserves_index_and_dtypes(sample_directory):
    loans_path = sample_directory / "loans.csv"
    loans = pd.read_csv(loans_path).astype({"repaid": "category", "amount": "Int32"})
    loans.index = [7] * len(loans)
    ranking = rank_features(loans, label="repaid", top=2)
    expected = loans[[name for name in loans if name in {*ranking["column"], "repaid"}]]
    pd.testing.assert_frame_equal(filter_features(loans, label="repaid", top=2), expected)
    unlabeled = filter_features(loans.drop(columns="repaid"), ranking)
    pd.testing.assert_frame_equal(unlabeled, expected.drop(columns="repaid"))
    assert filter_features(loans_path, ranking).to_numpy().tolist() == expected.to_numpy().tolist()


def test_filter_features_output_matches_filter_command(featsel, corpus_path, tmp_path):
    options = ["-k", 5, "--to", "svmlight", "--weight", "tfidf", "--positive", LABELS[0]]
    result = featsel("filter", corpus_path, *options)
    assert result.exit_status == 0, result.stderr
    output_path = tmp_path / "matrix.svm"
    filter_features(FRAME, top=5, output=output_path, weight="tfidf", positive=LABELS[0])
    assert output_path.read_text() == result.stdout


def test_filter_features_output_equal_to_input_raises(corpus_path):
    with pytest.raises(UsageError, match=r"corpus\.tsv.*input"):
        filter_features(corpus_path, top=5, output=corpus_path)


def test_filter_features_empty_data_raises():
    with pytest.raises(DataError, match="empty"):
        filter_features([], rank_features(FRAME))


@pytest.mark.parametrize(
    ("options", "fragments"),
    [
        pytest.param({}, ["`vocab=FILE`", "`top`"], id="no_selection"),
        pytest.param({"vocab": "v.tsv", "top": 3}, ["`vocab`", "`top`"], id="two_selections"),
        pytest.param({"vocab": FRAME}, ["'term'", "'column'"], id="vocab_without_names"),
        pytest.param({"vocab": 3}, ["`vocab`"], id="vocab_type"),
        pytest.param({"top": 3, "weight": "tfidf"}, ["output="], id="weight_without_output"),
        pytest.param({"top": 3, "output": 3}, ["`output`"], id="output_type"),
        pytest.param({"top": 3, "output": "x", "to": 3}, ["`to`"], id="to_type"),
        pytest.param({"top": 3, "output": "x", "classes": 3}, ["`classes`"], id="classes_type"),
    ],
)
def test_filter_features_invalid_option_raises(monkeypatch, tmp_path, options, fragments):
    monkeypatch.chdir(tmp_path)
    assert_call_raises(lambda: filter_features(FRAME, **options), UsageError, fragments)
