"""Fixtures for the tests of the writers."""

import pytest

from helpers.filter_inputs import format_term_ranking


@pytest.fixture
def filter_file(featsel, write_file):
    """Return a function that writes one input and filters it, by default with a term ranking."""

    def run_filter(name, content, *options, ranking=None):
        ranking_path = write_file("vocab.tsv", ranking or format_term_ranking())
        return featsel("filter", write_file(name, content), "--vocab", ranking_path, *options)

    return run_filter
