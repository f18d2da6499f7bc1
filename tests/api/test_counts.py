"""`count_terms`, and adding, saving and ranking its `Counts`."""

import pickle

import pytest

from featsel_cli import Counts, DataError, UsageError, count_terms, rank_features
from helpers.api_data import DOCUMENTS, LABELS, TERMS, assert_call_raises
from helpers.scores import approx_printed, compute_api_scores
from reference.corpus import ReferenceCorpus


@pytest.fixture
def counts():
    """Return the Counts of DOCUMENTS, as the sum of one Counts per class."""
    return sum(
        count_terms((label, text) for label, text in DOCUMENTS if label == class_name)
        for class_name in sorted(set(LABELS))
    )


def test_counts_sum_covers_all_documents(counts):
    assert (counts.documents, counts.analysis, len(counts)) == (150, "words", len(TERMS))
    assert "150 documents, 4 classes" in repr(counts)


def test_counts_addition_leaves_operands_unchanged(counts):
    assert (counts + counts).documents == 300
    assert counts.documents == 150


def test_counts_save_and_pickle_preserve_scores(featsel, tmp_path, counts):
    path = tmp_path / "saved.counts"
    counts.save(path)
    expected = approx_printed(ReferenceCorpus(DOCUMENTS).compute_scores("f"))
    for copy in counts, Counts.load(path), pickle.loads(pickle.dumps(counts)):
        assert compute_api_scores(copy, method="f") == expected
    assert featsel("score", path, "-m", "f").scores == expected


def test_counts_addition_with_different_analysis_raises(counts):
    with pytest.raises(DataError, match="ngrams"):
        counts + count_terms(DOCUMENTS, ngrams=2)


def test_count_terms_selection_option_raises():
    with pytest.raises(UsageError, match="rank_features"):
        count_terms(DOCUMENTS, top=3)


def test_rank_features_empty_counts_raises():
    with pytest.raises(DataError, match="empty"):
        rank_features(count_terms([]))


def test_rank_features_counts_with_second_pass_strategy_raises(counts):
    with pytest.raises(DataError, match=r"mrmr.*documents"):
        rank_features(counts, strategy="mrmr")


def test_rank_features_counts_with_conflicting_analysis_raises(counts):
    with pytest.raises(UsageError, match="`ngrams`"):
        rank_features(counts, ngrams=2)


@pytest.mark.parametrize(
    ("name", "value", "expected_remedy"),
    [
        ("label", "topic", "count_terms"),
        ("text", "body", "count_terms"),
        ("format", "csv", "count_terms"),
        ("encoding", "utf-8", "count_terms"),
        ("header", False, "count_terms"),
        ("skip_rows", 0, "count_terms"),
        ("spellings", "merge", "count_terms"),
        ("cluster", "", "count_terms"),
        ("numeric", "amount", "remove"),
        ("decimal", ",", "remove"),
    ],
)
def test_rank_features_counts_with_reading_option_raises(counts, name, value, expected_remedy):
    fragments = [f"`{name}`", "Counts", expected_remedy]
    assert_call_raises(lambda: rank_features(counts, **{name: value}), UsageError, fragments)


def test_rank_features_counts_accepts_applicable_and_unset_options(counts):
    options = {"method": "chi2", "top": 5, "min_df": 2, "ngrams": 1, "jobs": 1, "label": None}
    expected = compute_api_scores(DOCUMENTS, **options)
    assert compute_api_scores(counts, **options) == approx_printed(expected)
