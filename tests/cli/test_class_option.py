"""--class, which ranks the features of one class against the rest."""

import pandas as pd
import pytest

from featsel_cli import DataError, UsageError, rank_features
from helpers.documents import generate_documents
from helpers.serialization import format_tsv

DOCUMENTS = generate_documents(0)


def test_class_scores_equal_those_of_binary_labels(featsel):
    binary_documents = [("c1" if label == "c1" else "rest", text) for label, text in DOCUMENTS]
    binary = rank_features(binary_documents, method="chi2")
    expected = binary[binary["class"] == "c1"][:5]
    result = featsel("score", "--class", "c1", "-m", "chi2", "-k", 5, stdin=format_tsv(DOCUMENTS))
    assert result.names == list(expected["term"])
    assert list(result.scores.values()) == pytest.approx(list(expected["score"]))


def test_class_rows_equal_those_of_per_class_under_fdr():
    per_class = rank_features(DOCUMENTS, strategy="per-class", fdr=0.2).drop(columns="training")
    expected = per_class[per_class["class"] == "c2"].reset_index(drop=True)
    actual = rank_features(DOCUMENTS, class_name="c2", fdr=0.2).drop(columns="training")
    assert actual.equals(expected)


@pytest.mark.parametrize("labels", [(0, 1), (True, False), (1.0, 2.0), ("aa", "AA")])
def test_class_name_matches_a_label_of_any_type(labels):
    documents = [(labels[0], "x"), (labels[1], "y")] * 2
    class_name = 1 if isinstance(labels[0], float) else labels[0]
    for data in documents, pd.DataFrame(documents, columns=["label", "text"]):
        ranking = rank_features(data, class_name=class_name, spellings="exact")
        assert list(ranking["term"]) == ["x"]


def test_class_unknown_name_lists_the_classes():
    with pytest.raises(DataError, match="no class 'cc2'; pass `class_name` with one of 'c2', 'c0'"):
        rank_features(DOCUMENTS, class_name="cc2")


@pytest.mark.parametrize("options", [{"strategy": "forward"}, {"combine": "max"}])
def test_class_with_an_option_for_all_classes_is_a_usage_error(options):
    with pytest.raises(UsageError, match="does not apply; remove one of them"):
        rank_features(DOCUMENTS, class_name="c1", **options)
