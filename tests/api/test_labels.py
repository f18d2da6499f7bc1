"""The forms of labels that the functions, TermSelector and ScoreFunction accept."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import MultiLabelBinarizer

from featsel_cli import ScoreFunction, TermSelector, count_terms
from helpers.api_data import COUNT_MATRIX, DOCUMENTS, LABEL_LISTS, LABELS, TERMS, TEXTS
from helpers.scores import approx_printed, compute_api_scores, get_ranking_scores
from reference.corpus import ReferenceCorpus


def test_rank_features_label_lists_match_reference():
    pairs = list(zip(LABEL_LISTS, TEXTS, strict=True))
    expected = approx_printed(ReferenceCorpus(pairs).compute_scores())
    assert compute_api_scores(pairs) == expected
    assert compute_api_scores(pd.DataFrame(pairs, columns=["label", "text"])) == expected


def test_count_terms_accepts_numeric_labels_and_skips_missing():
    counts = count_terms([(1, "a"), (np.int64(1), "b"), (2, "c"), (None, "d"), (math.nan, "e")])
    assert counts.classes == {"1": 2, "2": 1}
    assert len(counts) == 3


def test_indicator_zero_row_is_negative_for_every_class():
    indicator = MultiLabelBinarizer().fit_transform(LABEL_LISTS)
    indicator[:10] = 0
    label_lists = [[]] * 10 + LABEL_LISTS[10:]
    class_scores = [
        mutual_info_classif(COUNT_MATRIX.sign(), column) / math.log(2) for column in indicator.T
    ]
    expected = dict(zip(TERMS, np.max(class_scores, axis=0), strict=True))
    for y in (
        indicator,
        indicator.tolist(),
        indicator.astype(bool),
        indicator.astype(float),
        2 * indicator - 1,
        indicator + 1,
        sparse.csr_matrix(indicator),
        sparse.coo_array(indicator),
        pd.DataFrame(indicator, dtype="Int8"),
        pl.DataFrame(indicator),
        label_lists,
        pl.Series(label_lists, dtype=pl.List(pl.String)),
    ):
        selector = TermSelector(combine="max")
        assert selector.fit_transform(TEXTS, y).shape == (150, len(expected))
        assert get_ranking_scores(selector.ranking_) == approx_printed(expected)
        scores, _ = ScoreFunction(combine="max")(COUNT_MATRIX, y)
        assert scores == approx_printed(list(expected.values()))


def test_indicator_frame_column_names_become_class_names():
    selector = TermSelector().fit(TEXTS, pd.get_dummies(LABELS))
    assert set(selector.ranking_["class"]) == set(LABELS)


@pytest.mark.parametrize("labels", [LABELS, LABEL_LISTS], ids=["single_label", "multilabel"])
def test_none_label_excludes_row_from_counts(labels):
    y = [None] * 10 + labels[10:]
    expected = ReferenceCorpus(list(zip(labels, TEXTS, strict=True))[10:]).compute_scores()
    selector = TermSelector()
    assert selector.fit_transform(TEXTS, iter(y)).shape == (150, len(expected))
    assert get_ranking_scores(selector.ranking_) == approx_printed(expected)
    scores, _ = ScoreFunction()(COUNT_MATRIX, y)
    assert scores == approx_printed([expected.get(term, 0) for term in TERMS])


@pytest.mark.parametrize(
    "class_names",
    [["Yes", "yes", "No", "no"], ["1", "1.0", "0", "0.0"], ["NA", "null", "?", "[1]"]],
    ids=["case_variants", "number_variants", "missing_and_list_syntax"],
)
def test_python_label_variants_remain_distinct_classes(class_names):
    new_name_by_label = dict(zip(sorted(set(LABELS)), class_names, strict=True))
    y = [new_name_by_label[label] for label in LABELS]
    expected = ReferenceCorpus(DOCUMENTS).compute_scores()
    assert get_ranking_scores(TermSelector().fit(TEXTS, y).ranking_) == approx_printed(expected)
    assert compute_api_scores(zip(y, TEXTS, strict=True)) == approx_printed(expected)
    frame = pl.DataFrame({"label": y, "text": TEXTS})
    assert compute_api_scores(frame, label_form="one") == approx_printed(expected)
    scores, _ = ScoreFunction()(COUNT_MATRIX, y)
    assert scores == approx_printed([expected[term] for term in TERMS])
