"""Holm's step-down procedure."""

import numpy as np
import pandas as pd
import pytest

from featsel_cli.scoring.multiple_testing import reject_by_holm
from helpers.documents import generate_documents
from helpers.serialization import format_tsv


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([0.04, 0.01, 0.024], [True, True, True]),
        ([0.04, 0.01, 0.03], [False, True, False]),
        ([0.02, 0.02, 0.02], [False, False, False]),
    ],
)
def test_holm_steps_down_until_first_failure(p_values, expected):
    assert reject_by_holm(np.array(p_values), 3, 0.05).tolist() == expected


def test_fwer_option_matches_holm_adjusted_p_values(featsel):
    text = format_tsv(generate_documents(1))
    p_values = pd.Series(featsel("score", stdin=text).parse_numbers("p_value")).sort_values()
    adjusted = (p_values * np.arange(len(p_values), 0, -1)).cummax()
    expected = set(adjusted.index[adjusted <= 0.05])
    assert 0 < len(expected) < (p_values <= 0.05).sum()
    assert set(featsel("score", "--fwer", "0.05", stdin=text).names) == expected


def test_fwer_option_above_one_is_rejected(featsel):
    result = featsel("score", "--fwer", "2", stdin=format_tsv(generate_documents(1)))
    result.assert_error("--fwer", exit_status=2)
