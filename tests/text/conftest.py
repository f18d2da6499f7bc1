"""Fixtures for the tests of text analysis."""

import json
from itertools import cycle

import pytest


@pytest.fixture
def score_texts(featsel, write_file):
    """Return a function that runs `featsel score -m tf` on `texts`, with alternating labels.

    A term's score is then its number of occurrences.
    """

    def run_score(texts, *options):
        lines = [
            json.dumps({"label": label, "text": text}, ensure_ascii=False) + "\n"
            for label, text in zip(cycle("ab"), texts)
        ]
        path = write_file("in.jsonl", "".join(lines))
        return featsel("score", path, "--text", "text", "-m", "tf", *options)

    return run_score
