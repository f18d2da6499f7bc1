"""Fixtures for the tests of the command line."""

import pytest

from helpers.cli_data import CORPUS_TSV


@pytest.fixture
def corpus_name(write_file):
    """Return the name of a file in the working directory that holds CORPUS_TSV."""
    return write_file("in.tsv", CORPUS_TSV)
