"""Computes and compares scores."""

import pytest

from featsel_cli import rank_features


def approx_printed(expected):
    """Return a value that equals `expected` to the ten significant digits that are printed."""
    return pytest.approx(expected, rel=2e-9, abs=1e-11)


def compute_api_scores(data, **options):
    """Return the scores that `rank_features(data, **options)` gives, by feature name."""
    return get_ranking_scores(rank_features(data, **options))


def get_ranking_scores(ranking):
    """Return the scores in the DataFrame `ranking`, by feature name."""
    return dict(zip(ranking.iloc[:, 0], ranking["score"], strict=True))
