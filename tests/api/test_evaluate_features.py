"""`evaluate_features` gives the results of `featsel evaluate`."""

import pytest

from featsel_cli import UsageError, evaluate_features, rank_features
from helpers.api_data import DOCUMENTS, FRAME, parse_output_frame
from helpers.serialization import format_tsv


def test_evaluate_features_matches_evaluate_command(featsel, corpus_path):
    arguments = ["-m", "ig,chi2", "-k", "3,10", "--folds", 3, "--ngrams", 1]
    result = featsel("evaluate", corpus_path, *arguments)
    expected = parse_output_frame(result)
    actual = evaluate_features(
        iter(DOCUMENTS), method=["ig", "chi2"], top=[3, 10], folds=3, ngrams=1
    )
    assert actual.columns.tolist() == expected.columns.tolist()
    assert actual["macro_f1"].tolist() == pytest.approx(expected["macro_f1"].tolist(), abs=1e-4)
    recommended = actual.attrs["recommended"]
    result.assert_stderr_contains(f"--method {recommended['method']} --top {recommended['top']}")
    assert len(rank_features(corpus_path, **recommended)) == recommended["top"]


def test_evaluate_features_measures_accuracy_on_test_data(write_file, tmp_path):
    training_pairs = [("a", "x x"), ("b", "y y")] * 9
    swapped_pairs = [("b", "x"), ("a", "y")] * 3
    swapped_path = tmp_path / write_file("swapped.tsv", format_tsv(swapped_pairs))
    for test_data, expected in (training_pairs[:4], 1), (swapped_pairs, 0), (swapped_path, 0):
        actual = evaluate_features(training_pairs, test=test_data, method="ig", top=2, ngrams=1)
        assert actual["accuracy"].tolist() == [expected] * 2


@pytest.mark.parametrize(
    ("name", "value"), [("top", [1.5]), ("method", 3), ("folds", 1), ("seed", "1")]
)
def test_evaluate_features_invalid_option_raises(name, value):
    with pytest.raises(UsageError, match=f"`{name}`"):
        evaluate_features(FRAME, **{name: value})
