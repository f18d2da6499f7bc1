"""What all the greedy algorithms do with degenerate and duplicate features."""

import numpy as np
import pytest

from featsel_cli.features.protocols import IndicatorMetadata
from featsel_cli.selection.forward import select_by_regression
from helpers.greedy_selection import SCORE_UPDATES, iter_batches, select_columns, select_terms

UNINFORMATIVE_INPUTS = {
    "absent_terms": (np.zeros((4, 3)), np.eye(2, dtype=int)[[0, 0, 1, 1]]),
    "constant_terms_and_empty_class": (np.ones((4, 3)), np.eye(3, dtype=int)[[0, 0, 1, 1]]),
    "one_class": (np.eye(3), np.ones((3, 1), int)),
    "no_terms": (np.zeros((2, 0)), np.eye(2, dtype=int)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", UNINFORMATIVE_INPUTS)
def test_forward_uninformative_features_are_selected_with_zero_gain(case):
    counts, label_indicator = UNINFORMATIVE_INPUTS[case]
    feature_count = counts.shape[1]
    metadata = IndicatorMetadata(
        column_indices=np.arange(feature_count),
        is_inverted=np.zeros(feature_count, bool),
        is_high_cardinality=np.zeros(feature_count, bool),
    )
    term_selection = select_terms("forward", counts, label_indicator, 9)
    column_selection = select_by_regression(
        iter_batches(counts, label_indicator), label_indicator.sum(axis=0), 9, metadata
    )
    for actual in (term_selection, column_selection):
        assert sorted(actual.pool_indices) == list(range(feature_count))
        assert actual.gains == pytest.approx(np.zeros(feature_count))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("strategy", SCORE_UPDATES)
@pytest.mark.parametrize("case", UNINFORMATIVE_INPUTS)
def test_mutual_information_uninformative_terms_are_all_selected(case, strategy):
    counts, label_indicator = UNINFORMATIVE_INPUTS[case]
    actual = select_terms(strategy, counts, label_indicator, 9)
    assert sorted(actual.pool_indices) == list(range(counts.shape[1]))


@pytest.mark.parametrize("strategy", ["forward", *SCORE_UPDATES])
def test_greedy_selection_omits_copied_and_recoded_columns(strategy):
    strong, weak, noise = np.random.default_rng(3).integers(0, 3, (3, 500))
    recoded = 2 - strong
    constant = np.zeros_like(strong)
    columns = [noise, strong, strong, recoded, weak, constant, constant]
    actual = select_columns(strategy, columns, (2 * strong + weak) // 3)
    assert actual.pool_indices[:2].tolist() == [1, 4]
    assert sorted(actual.pool_indices) == [0, 1, 4, 5, 6]
