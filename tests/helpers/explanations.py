"""Runs `explain` in this process, and provides the data that its tests share."""

import json

from featsel_cli.api.data import create_job
from featsel_cli.workflows.explain.explanation import explain_feature
from featsel_cli.workflows.settings import Settings
from helpers.documents import generate_documents
from helpers.serialization import format_csv

DOCUMENTS = generate_documents(2)


def build_sections(query, data, examples=None, **options):
    """Return the sections that explain `query`, keyed by the first word of their titles."""
    job = create_job(data, Settings.from_options(**options))
    sections, _ = explain_feature(query, job, examples)
    return {section.title.split()[0]: section for section in sections}


def write_table(directory):
    """Write a CSV with a numeric `size` that has missing cells and a `color`; return its path."""
    rows = [("size", "color", "label")]
    for row_index, (label, text) in enumerate(DOCUMENTS):
        class_index = int(label[1])
        size = "" if row_index % 10 == 0 else len(text) + 15 * class_index
        color_index = class_index + 1 if row_index % 4 == 0 else class_index
        rows.append((size, ["red", "green", "blue"][color_index % 3], label))
    path = directory / "table.csv"
    path.write_text(format_csv(rows))
    return path


def generate_multilabel_rows():
    """Return rows in which every third `color` is green, and every sixth has the label `also`."""
    return [
        {
            "size": len(text) + 15 * int(label[1]),
            "color": "green" if row_index % 3 == 0 else "red",
            "labels": [label, "also"] if row_index % 6 == 0 else [label],
        }
        for row_index, (label, text) in enumerate(DOCUMENTS)
    ]


def write_multilabel_table(directory):
    """Write `generate_multilabel_rows()` as JSON Lines, and return the file's path."""
    path = directory / "multilabel.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in generate_multilabel_rows()))
    return path
