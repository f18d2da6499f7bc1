"""The one-standard-error rule, the recommended selection and the majority baseline."""

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, f1_score

from featsel_cli import evaluate_features, rank_features
from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.evaluation.results import CrossValidationResult, choose_recommended
from featsel_cli.options.selection import CountOrPercent
from helpers.evaluation_data import DOCUMENTS, TEST_DOCUMENTS, TRAIN_DOCUMENTS, evaluate_documents


@pytest.mark.parametrize(("fold_count", "expected"), [(1, 10), (4, 100), (100, 1000)])
def test_recommended_is_smallest_within_standard_error(fold_count, expected):
    selections = [
        CrossValidationResult(
            method="ig",
            strategy="rank",
            top=str(size),
            features=size,
            macro_f1=macro_f1,
            macro_f1_sd=0.1,
            accuracy=0,
            accuracy_sd=0,
        )
        for size, macro_f1 in [(10, 0.82), (100, 0.86), (1000, 0.9)]
    ]
    assert choose_recommended(selections, fold_count).features == expected


def test_select_recommended_equals_ranking_of_all_rows():
    sizes = [CountOrPercent.parse(8)]
    grid = ParameterGrid(strategies=["forward"], selection_sizes=sizes, folds=2)
    evaluation = evaluate_documents(DOCUMENTS, grid, ngrams="1-2")
    expected = rank_features(DOCUMENTS, strategy="forward", top=8, ngrams="1-2")["term"].tolist()
    assert evaluation.select_recommended().unique_names == expected


def test_majority_baseline_matches_dummy_classifier():
    results = evaluate_features(TRAIN_DOCUMENTS, test=TEST_DOCUMENTS, method="ig", top=2, ngrams=1)
    y_train, y_true = ([label for label, _ in part] for part in (TRAIN_DOCUMENTS, TEST_DOCUMENTS))
    y_pred = DummyClassifier().fit(y_train, y_train).predict(y_true)
    assert results.attrs["majority_baseline"] == {
        "class": y_pred[0],
        "macro_f1": pytest.approx(f1_score(y_true, y_pred, average="macro")),
        "accuracy": pytest.approx(accuracy_score(y_true, y_pred)),
    }
