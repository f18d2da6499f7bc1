"""On seeded random files, no result depends on block size, threads, row order or command."""

import random
from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy import sparse

from featsel_cli import DataError, rank_features
from featsel_cli.readers import base, blocks, stream
from featsel_cli.readers.formats import jsonl
from helpers.random_rows import (
    ROW_COUNT,
    format_sparse_jsonl,
    generate_corpus_rows,
    generate_table_rows,
)
from helpers.serialization import format_csv

SEEDS = range(6)
ARFF_TYPES = {
    "label": "{a,b,c,Total}",
    "text": "string",
    "note": "string",
    "v": "{red,blue,Total,NA}",
}


def format_delimited(rows, delimiter):
    return format_csv([rows[0].keys(), *(row.values() for row in rows)], delimiter=delimiter)


def format_arff(rows):
    lines = ["@relation r"]
    lines += [f"@attribute {name} {ARFF_TYPES.get(name, 'real')}" for name in rows[0]]
    lines.append("@data")
    lines += [",".join(f"'{cell}'" if cell else "?" for cell in row.values()) for row in rows]
    return "\n".join(lines) + "\n"


def format_fasttext(rows):
    return "".join(f"__label__{row['label']} {row['text']}\n" for row in rows)


def format_label_text(rows):
    return "".join(f"{row['label'] or 'd'} {row['text']}\n" for row in rows)


def format_svmlight(rows):
    return "".join(f"{len(row['label'])} 1:{len(row['x'])} 4:{row['late'] or 0}\n" for row in rows)


FORMATTERS = {
    "tsv": partial(format_delimited, delimiter="\t"),
    "csv": partial(format_delimited, delimiter=";"),
    "jsonl": format_sparse_jsonl,
    "arff": format_arff,
    "ft": format_fasttext,
    "txt": format_label_text,
    "svm": format_svmlight,
}
CORPUS_EXTENSIONS = ("tsv", "csv", "jsonl", "arff", "ft", "txt")
TABLE_EXTENSIONS = ("tsv", "csv", "jsonl", "arff", "svm")
pytestmark = pytest.mark.parametrize(
    ("generate_rows", "extension"),
    [(generate_corpus_rows, extension) for extension in CORPUS_EXTENSIONS]
    + [(generate_table_rows, extension) for extension in TABLE_EXTENSIONS],
)


@pytest.fixture
def write_rows(tmp_path, write_file, extension):
    """Return a function that saves rows in the format of `extension`, and returns the path."""
    return lambda rows: tmp_path / write_file(f"in.{extension}", FORMATTERS[extension](rows))


def compute_statistics(path, **options):
    """Return the rounded score and the counts of each feature of `path`, by feature name."""
    ranking = rank_features(path, **options)
    return {row[0]: (f"{row[1]:.9g}", *row[3:-1]) for row in ranking.itertuples(index=False)}


def test_ranking_is_independent_of_block_size_and_jobs(write_rows, monkeypatch, generate_rows):
    bins = 3 if generate_rows is generate_table_rows else None
    for seed in SEEDS[:3]:
        path = write_rows(generate_rows(random.Random(seed)))
        expected = compute_statistics(path, bins=bins)
        assert expected
        for block_bytes, jobs in ((1, 1), (97, 3), (1500, 2)):
            with monkeypatch.context() as patch:
                patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
                assert compute_statistics(path, bins=bins, jobs=jobs) == expected


def test_ranking_of_reordered_rows_is_equal_or_rejected(write_rows, monkeypatch, generate_rows):
    for module in (base, jsonl):
        monkeypatch.setattr(module, "MAX_SAMPLE_ROW_COUNT", 40)
    monkeypatch.setattr(stream, "SAMPLE_BYTES", 3000)
    success_count = 0
    for seed in SEEDS:
        rng = random.Random(seed)
        rows = generate_rows(rng)
        results = []
        for reordered_rows in (rows, rows[::-1], rng.sample(rows, len(rows))):
            try:
                results.append(compute_statistics(write_rows(reordered_rows), method="chi2"))
            except DataError:
                continue
        assert all(result and result == results[0] for result in results), f"seed {seed}"
        success_count += len(results)
    assert success_count >= len(SEEDS)


def test_filter_column_sums_match_tf_scores(featsel, tmp_path, write_rows, generate_rows):
    for seed in SEEDS[:3]:
        path = write_rows(generate_rows(random.Random(seed)))
        ranking = rank_features(path, method="tf")
        ranking.to_csv(tmp_path / "ranking.csv", index=False)
        result = featsel("filter", path, "--vocab", "ranking.csv", "-o", "out.npz")
        assert result.exit_status == 0, result.stderr

        with np.load(tmp_path / "out.npz") as arrays:
            labels = arrays["labels"]
            feature_names = arrays["terms"]
        labeled_rows = sparse.load_npz(tmp_path / "out.npz").toarray()[labels != 0]
        actual = Counter()
        for name, column_sum in zip(feature_names, np.nansum(labeled_rows, axis=0), strict=True):
            actual[name.partition("=")[0]] += column_sum
        expected = dict(zip(ranking.iloc[:, 0], ranking["score"], strict=True))
        assert actual == pytest.approx(expected)
        assert len(labels) == ROW_COUNT
