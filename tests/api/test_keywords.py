"""The public functions accept only the options that apply to them."""

import pytest

from featsel_cli import (
    UsageError,
    count_terms,
    evaluate_features,
    filter_features,
    rank_features,
    train_model,
)

PAIRS = [("spam", "win a prize"), ("ham", "see you at lunch")] * 5


@pytest.mark.parametrize(
    ("function", "name", "value", "expected_alternative"),
    [
        (count_terms, "bins", 4, "rank_features"),
        (count_terms, "method", "ig", "rank_features"),
        (rank_features, "keep", "id", "filter_features"),
        (rank_features, "group", "id", "evaluate_features"),
        (rank_features, "weight", "tfidf", "filter_features"),
        (filter_features, "folds", 3, "evaluate_features"),
        (evaluate_features, "weight", "tfidf", "filter_features"),
        (train_model, "why", True, "Model.predict"),
    ],
)
def test_function_rejects_inapplicable_option(function, name, value, expected_alternative):
    with pytest.raises(UsageError) as caught:
        function(PAIRS, **{name: value})
    for expected in (f"`{name}`", f"{function.__name__}()", expected_alternative):
        assert expected in str(caught.value)


@pytest.mark.parametrize("options", [{"ngrams": 2}, {"bins": 4}, {"method": "ig"}])
def test_predict_rejects_training_option(options):
    model = train_model(PAIRS, top=2)
    with pytest.raises(UsageError, match=f"`{next(iter(options))}`"):
        model.predict(["a prize"], **options)


@pytest.mark.parametrize("value", [3, None])
def test_function_rejects_unknown_option(value):
    with pytest.raises(UsageError, match="'topp'"):
        rank_features(PAIRS, topp=value)


def test_function_treats_none_as_not_given():
    actual = count_terms(PAIRS, bins=None, top=None, ngrams=None, weight=None)
    assert (actual.analysis, len(actual)) == ("words", 7)
