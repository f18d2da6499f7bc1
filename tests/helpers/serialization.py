"""Serializes rows as test input."""

import csv
import io
import json


def format_tsv(rows, header=("label", "text")):
    """Return `rows` as tab-separated lines without quoting, after `header` unless it is None."""
    if header:
        rows = [header, *rows]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def format_csv(rows, **dialect):
    """Return `rows` as `csv.writer` writes them with the options in `dialect`."""
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def convert_to_records(rows):
    """Return a dict for each of `rows` after the first, which holds the keys."""
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def format_jsonl(rows):
    """Return `rows` as JSON Lines. The first row holds the keys."""
    return "".join(json.dumps(record) + "\n" for record in convert_to_records(rows))


def encode_content(content):
    """Return `content` as bytes, encoding a string as UTF-8."""
    return content.encode() if isinstance(content, str) else content
