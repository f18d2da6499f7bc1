"""Builds, edits and loads the text of saved rankings and models."""

import io
import random
from pathlib import Path

import pandas as pd

from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage.ranking_file import read_ranking

RANKING_FILE_NAME = "saved"
"""It has no extension, so that the content determines the format."""


def parse_frame(text, sep="\t", keep_default_na=False):
    """Return the delimited `text` as a DataFrame. By default, a term like `null` stays a string."""
    return pd.read_csv(io.StringIO(text), sep=sep, keep_default_na=keep_default_na)


def take_lines(text, line_count):
    """Return the first `line_count` lines of `text`, as `head` does."""
    return "".join(text.splitlines(keepends=True)[:line_count])


def read_feature_names(text):
    """Write `text` in the working directory, and return the features that `read_ranking` finds."""
    Path(RANKING_FILE_NAME).write_bytes(text.encode())
    return read_ranking(InputPath(RANKING_FILE_NAME)).unique_names


def generate_fragile_documents():
    """Return (label, text) pairs whose best terms spreadsheets convert: true, 007 and null."""
    rng = random.Random(0)
    return [
        (label, " ".join([term, *(f"w{rng.randrange(200)}" for _ in range(9))]))
        for label, term in [("a", "true"), ("b", "007"), ("c", "null")] * 50
    ]
