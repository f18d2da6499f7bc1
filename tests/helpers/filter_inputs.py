"""A small corpus and handwritten rankings for the tests of `filter`."""

import json

from helpers.serialization import format_tsv

DOCUMENTS = [
    ("sport", "The goal, the GOAL and a red card"),
    ("money", "A red figure for the bank"),
    ("art", "Nothing of note here at all"),
]
TERMS = ["bank", "goal", "red"]


def format_term_ranking(terms=TERMS, classes=("art", "money", "sport"), analysis="words"):
    """Return a version 1 ranking of `terms` as TSV."""
    return _format_ranking(("term", "analysis"), [(term, analysis) for term in terms], classes)


def format_column_ranking(**column_types):
    """Return a version 1 ranking of the columns as TSV, with the classes `no` and `yes`."""
    return _format_ranking(("column", "type"), list(column_types.items()), ["no", "yes"])


def _format_ranking(header, rows, classes):
    metadata = json.dumps({"version": 1, "n": 3, "label": "label", "classes": classes})
    first_row, *other_rows = rows
    rows = [(*first_row, metadata), *((*row, "") for row in other_rows)]
    return format_tsv(rows, (*header, "training"))
