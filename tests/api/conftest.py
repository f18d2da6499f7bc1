"""Fixtures for the tests of the Python API."""

import pytest

from helpers.api_data import DOCUMENTS
from helpers.serialization import format_tsv


@pytest.fixture(autouse=True)
def assert_no_output(capfd):
    """Fail any test that writes to stdout or stderr, because the API must print nothing."""
    yield
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def corpus_path(write_file, tmp_path):
    """Return the absolute path of a TSV file that holds DOCUMENTS."""
    return tmp_path / write_file("corpus.tsv", format_tsv(DOCUMENTS))
