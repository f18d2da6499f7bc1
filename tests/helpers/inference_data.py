"""Generates small deterministic inputs for the tests of inference."""

import json

from featsel_cli.readers.base import MAX_SAMPLE_ROW_COUNT
from helpers.serialization import format_csv

ROW_COUNT_OVER_SAMPLE = MAX_SAMPLE_ROW_COUNT + 100


def expand_template(template, row_count=40, labels="ab"):
    """Return `row_count` lines from `template`, cycling through `labels`.

    The fields are `index`, `label`, `fraction`, and a `number` and a `text` that both depend on
    the parity of `index`, and so predict two alternating labels.
    """
    return "".join(
        template.format(
            index=index,
            label=labels[index % len(labels)],
            fraction=index % 7 + 0.5,
            number=index % 2 + index % 7 / 8,
            text=f"{('tea', 'ale')[index % 2]} is drink w{index}",
        )
        + "\n"
        for index in range(row_count)
    )


def encode_as_letters(number):
    """Return `number` with a letter for each digit, as a unique word that is not numeric."""
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


def make_sentence(index):
    """Return a sentence that is unique to `index`. Its first word has period 3."""
    return f"{('tea', 'ale', 'gin')[index % 3]} is the drink of table w{index}"


def make_labeled_csv(labels, row_count=60):
    """Return a CSV corpus with a header, whose rows cycle through `labels`."""
    rows = [(labels[index % len(labels)], make_sentence(index)) for index in range(row_count)]
    return format_csv([("label", "text"), *rows])


def make_jsonl_corpus(make_fields, row_count=60):
    """Return JSON Lines whose records have a `text` and the fields of `make_fields(index)`."""
    records = ({"text": make_sentence(index), **make_fields(index)} for index in range(row_count))
    return "".join(f"{json.dumps(record)}\n" for record in records)
