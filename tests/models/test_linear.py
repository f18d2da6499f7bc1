"""The decision rule of the linear model."""

import itertools

import numpy as np
import pytest

from featsel_cli.models.linear import TargetType, compute_decision_margin, predict_label_indicator


@pytest.mark.parametrize("target_type", TargetType, ids=lambda target_type: target_type.name)
def test_decision_margin_is_smallest_score_shift_that_changes_prediction(target_type):
    scores = np.random.default_rng(0).normal(size=(300, 3))
    margins = compute_decision_margin(scores, target_type)[:, None]
    unshifted = predict_label_indicator(scores, target_type)

    def find_changeable_rows(shifts):
        """Return a mask of the rows whose prediction changes with some signs of their `shifts`."""
        is_changed = np.zeros(len(scores), bool)
        for signs in itertools.product([-1, 1], repeat=3):
            shifted = predict_label_indicator(scores + shifts * signs, target_type)
            is_changed |= (shifted != unshifted).any(axis=1)
        return is_changed

    assert find_changeable_rows(1.001 * margins).all()
    assert not find_changeable_rows(0.999 * margins).any()
