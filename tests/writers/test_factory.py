"""The validation of the options of `filter` against the input and the output format."""

import pytest

from helpers.filter_inputs import DOCUMENTS
from helpers.serialization import format_tsv


@pytest.mark.parametrize(
    ("options", "expected_fragment"),
    [
        (["--top", "5"], "--top"),
        (["--weight", "tfidf"], "--weight"),
        (["--keep", "label", "--to", "svmlight"], "--keep"),
        (["--positive", "food"], "money"),
        (["--classes", "a,A"], "--classes"),
        (["--table"], "--table"),
    ],
)
def test_filter_inapplicable_option_is_usage_error(filter_file, options, expected_fragment):
    result = filter_file("in.tsv", format_tsv(DOCUMENTS), *options)
    result.assert_error(expected_fragment, exit_status=2)
