"""The prefix-based string sort."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsel_cli.core import arrow
from helpers.unicode_texts import DETERMINISTIC_SETTINGS, TEXTS


@pytest.mark.usefixtures("bounds_checks")
@DETERMINISTIC_SETTINGS
@given(st.lists(TEXTS, max_size=30))
def test_argsort_strings_matches_code_point_order(strings):
    order = arrow.argsort_strings(arrow.from_strings(strings))
    assert [strings[index] for index in order] == sorted(strings)
