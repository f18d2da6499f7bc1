"""Fixtures that read an input given as its content."""

import pytest

from featsel_cli import rank_features
from helpers.scores import compute_api_scores


@pytest.fixture
def rank_content(tmp_path, write_file):
    """Return a function that saves `content` as `name`, and returns its `rank_features`."""

    def rank_file(content, name="in.csv", **options):
        return rank_features(tmp_path / write_file(name, content), **options)

    return rank_file


@pytest.fixture
def score_content(tmp_path, write_file):
    """Return a function that saves `content` as `name`, and returns its scores by feature name."""

    def score_file(content, name="in.csv", **options):
        return compute_api_scores(tmp_path / write_file(name, content), **options)

    return score_file


@pytest.fixture
def diagnose_content(diagnose, write_file):
    """Return a function that saves `content` as `name`, and returns its Diagnostics."""

    def collect_diagnostics(content, *options, name="in.csv"):
        return diagnose(write_file(name, content), *options)

    return collect_diagnostics
