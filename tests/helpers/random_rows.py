"""Generates random rows whose first rows do not show everything that the later ones contain."""

import json

ROW_COUNT = 150
WORDS = ["tea", "ale", "gin", "rum", '"hi"', "a,b", "x;y", "茶", "Total", "NA"]


def generate_corpus_rows(rng):
    """Return dicts of strings, with some empty labels and a `note` that only late rows have."""
    rows = []
    for index in range(ROW_COUNT):
        text = " ".join(rng.choices(WORDS, k=rng.randint(3, 9)))
        note = " ".join(rng.choices(WORDS, k=8))
        has_note = index > 100 and rng.random() < 0.5
        label = rng.choice(["a", "b", "c", "c", ""])
        rows.append({"label": label, "text": text, "note": note if has_note else ""})
    return rows


def generate_table_rows(rng):
    """Return dicts of strings. Cells that may change a column's type are only in late rows."""
    rare_cell = rng.choice(["NA", "", "n/a", "1.125", "7"])
    rows = []
    for index in range(ROW_COUNT):
        number = rare_cell if index > 140 else str(rng.randrange(50) / 4)
        digit = str(rng.randrange(9))
        rows.append(
            {
                "x": number,
                "late": digit if index > 100 else "",
                "v": rng.choice(["red", "blue", "Total", "NA", ""]),
                "label": rng.choice(["a", "b", "Total"]),
            }
        )
    return rows


def format_sparse_jsonl(rows):
    """Return the dicts in `rows` as JSON Lines, without the keys whose values are falsy."""
    records = ({key: value for key, value in row.items() if value} for row in rows)
    return "".join(json.dumps(record) + "\n" for record in records)
