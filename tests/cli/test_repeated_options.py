"""An option that names one input file cannot be repeated."""

import pytest


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("train", "--vocab"),
        ("predict", "--model"),
        ("score", "--dictionary"),
        ("evaluate", "--test"),
    ],
)
def test_repeated_file_option_is_usage_error(featsel, command, option):
    result = featsel(command, option, "first.tsv", option, "second.tsv")
    result.assert_error(option, "one file", "first.tsv", "second.tsv", exit_status=2)
