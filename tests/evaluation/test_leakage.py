"""Features that alone predict the label."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli import evaluate_features
from featsel_cli.api.data import create_job
from featsel_cli.evaluation import leakage
from featsel_cli.scoring.methods import get_method
from featsel_cli.workflows.count import count_features
from featsel_cli.workflows.settings import Settings
from helpers.evaluation_data import DOCUMENTS
from helpers.serialization import format_tsv

ROW_COUNT = 2000
CLASS_FRACTIONS = {
    "balanced": [0.5, 0.5],
    "imbalanced": [0.99, 0.01],
    "many": np.arange(1, 41) / 820,
}
LEAKING_DOCUMENTS = [
    (label, f"{text} flagged" if label == DOCUMENTS[0][0] else text) for label, text in DOCUMENTS
]


def find_leaks(data, **options):
    """Return the (feature name, class name) of each leak in `data`."""
    counts = count_features(create_job(data, Settings.from_options(**options))).feature_counts
    statistics = counts.create_statistics(jobs=1)
    feature_indices, _ = statistics.find_scorable_features(get_method("ig"))
    leaks = leakage.find_leaks(statistics, feature_indices)
    return [(leak.name, leak.class_name) for leak in leaks]


def generate_table(class_fractions):
    """Return a table without a leak, and each row's class index."""
    rng = np.random.default_rng(0)
    classes = rng.choice(len(class_fractions), ROW_COUNT, p=class_fractions)
    table = pd.DataFrame(
        {
            "label": [f"c{index}" for index in classes],
            "signal": rng.normal(classes, classes.max()),
            "zip": [f"z{index}" for index in rng.integers(600, size=ROW_COUNT)],
            "constant": 1,
        }
    )
    return table, classes


@pytest.mark.parametrize("distribution", CLASS_FRACTIONS)
def test_find_leaks_names_numeric_and_categorical_leaks_only(distribution):
    table, classes = generate_table(CLASS_FRACTIONS[distribution])
    table["amount"] = classes + np.random.default_rng(1).random(ROW_COUNT)
    table["status"] = [f"s{index}" for index in classes]
    assert sorted(find_leaks(table)) == [("amount", None), ("status", None)]


@pytest.mark.parametrize(
    ("distribution", "class_index", "expected"),
    [("balanced", 1, None), ("imbalanced", 1, None), ("many", 30, "c30")],
)
def test_find_leaks_names_missingness_leak(distribution, class_index, expected):
    table, classes = generate_table(CLASS_FRACTIONS[distribution])
    noise = np.random.default_rng(1).random(ROW_COUNT)
    table["recovered"] = np.where(classes == class_index, noise, np.nan)
    assert find_leaks(table) == [("recovered", expected)]


@pytest.mark.parametrize(("error_count", "expected"), [(40, [("status", None)]), (100, [])])
def test_find_leaks_tolerates_few_errors(error_count, expected):
    table, classes = generate_table(CLASS_FRACTIONS["balanced"])
    table["status"] = np.where(np.arange(ROW_COUNT) < error_count, 1 - classes, classes)
    assert find_leaks(table) == expected


def test_find_leaks_names_term_of_one_class():
    assert find_leaks(LEAKING_DOCUMENTS) == [("flagged", DOCUMENTS[0][0])]


def test_find_leaks_in_multilabel_data_names_the_label():
    documents = [
        (["a", "b"] if index % 3 else ["a"], f"w{index % 7} " + ("marker" if index % 3 else "x y"))
        for index in range(90)
    ]
    assert ("marker", "b") in find_leaks(documents)


def test_find_leaks_ignores_perfect_feature_of_few_rows():
    assert find_leaks([("a", "good"), ("b", "bad")] * 5) == []


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("arff/iris.arff", {}),
        ("arff/vote.arff", {}),
        ("arff/ReutersCorn-test.arff", {}),
        ("banking77/train.csv", {}),
        ("cooking/cooking.stackexchange.txt", {}),
        ("r8/r8-train-all-terms.txt", {}),
        ("tables/titanic.csv", {"label": "Survived"}),
    ],
)
def test_find_leaks_on_clean_data_finds_none(data_directory, path, options):
    assert find_leaks(data_directory / path, **options) == []


def test_count_errors_matches_naive_leave_one_out():
    rng = np.random.default_rng(0)
    for _ in range(50):
        counts = rng.poisson(0.8, size=(8, 3))
        expected = 0
        for (value, true_class), count in np.ndenumerate(counts):
            others = counts[value] - (np.arange(3) == true_class)
            if others.any():
                is_correct = np.flatnonzero(others == others.max()).tolist() == [true_class]
            else:
                is_correct = true_class == counts.sum(axis=0).argmax()
            expected += 0 if is_correct else count
        assert leakage._count_errors(counts[:, :, np.newaxis])[0].tolist() == [expected]


def test_evaluate_names_unstemmed_leak_whatever_the_sizes(featsel, write_file):
    path = write_file("a.tsv", format_tsv(LEAKING_DOCUMENTS))
    result = featsel("evaluate", path, "-m", "df", "--top", 3, "--folds", 2, "--quiet")
    result.assert_stderr_contains("possible label leakage: term 'flagged' alone")


def test_evaluate_features_with_coarse_bins_warns_of_leak():
    table, classes = generate_table([0.9, 0.1])
    table["amount"] = classes + np.random.default_rng(1).random(ROW_COUNT)
    with pytest.warns(UserWarning, match="possible label leakage: column 'amount'"):
        results = evaluate_features(table, method="ig", top=2, bins=2, folds=2)
    expected = {"name": "amount", "type": "column", "class": None, "accuracy": 1}
    assert results.attrs["leaks"] == [expected]


def test_evaluate_features_does_not_report_stop_word():
    results = evaluate_features(
        LEAKING_DOCUMENTS, method="ig", top=2, folds=2, ngrams=1, stopwords=["flagged"]
    )
    assert results.attrs["leaks"] == []
