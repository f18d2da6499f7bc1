"""The columns, formats and determinism of the output of `featsel score`."""

import csv
import io
import json
import re

import pytest

from helpers.cli_data import RANKING_COLUMNS, RANKING_HEADER
from helpers.documents import generate_documents
from helpers.runner import SummaryCounts
from helpers.scores import approx_printed
from helpers.serialization import format_tsv


def test_score_tsv_has_header_analysis_and_lf_line_endings(featsel, corpus_name):
    result = featsel("score", corpus_name)
    assert result.stdout.startswith(RANKING_HEADER)
    assert "\r" not in result.stdout
    assert {row["analysis"] for row in result.rows} == {"words"}


def test_score_training_metadata_is_compact_json_in_first_row(featsel, corpus_name):
    first_cell, *other_cells = (row["training"] for row in featsel("score", corpus_name).rows)
    assert set(other_cells) == {""}
    assert 12 in json.loads(first_cell).values()
    for name in "category", "spam", "ham":
        assert f'"{name}"' in first_cell
    assert " " not in first_cell


def test_score_summary_is_one_line_of_counts_and_layout(featsel, corpus_name):
    result = featsel("score", corpus_name)
    expected = SummaryCounts(row_count=12, class_count=2, feature_count=10, unit="documents")
    assert result.summary_counts == expected
    result.assert_stderr_contains("header", "label", "text", "corpus")
    assert "no header" not in result.stderr
    assert re.fullmatch(r"featsel: [^\n\r\x1b]*\n", result.stderr)


def test_score_terms_format_lists_ranked_names(featsel, corpus_name):
    expected = featsel("score", corpus_name).names
    assert featsel("score", corpus_name, "--to", "terms").stdout.split("\n") == [*expected, ""]


def test_score_csv_extension_writes_same_rows_as_tsv(featsel, corpus_name, tmp_path):
    result = featsel("score", corpus_name, "-o", "out.csv")
    assert (result.exit_status, result.stdout) == (0, "")
    content = (tmp_path / "out.csv").read_bytes().decode()
    assert "\r" not in content
    assert list(csv.DictReader(io.StringIO(content))) == featsel("score", corpus_name).rows


def test_score_jsonl_overrides_extension_and_matches_tsv(featsel, corpus_name, tmp_path):
    assert featsel("score", corpus_name, "-o", "out.csv", "--to", "jsonl").exit_status == 0
    records = [json.loads(line) for line in (tmp_path / "out.csv").read_bytes().splitlines()]
    assert all(list(record) == RANKING_COLUMNS for record in records)
    actual = {record["term"]: record["score"] for record in records}
    assert actual == approx_printed(featsel("score", corpus_name).scores)


def test_score_jsonl_infinite_score_is_valid_json(featsel, corpus_name):
    line = featsel("score", corpus_name, "-m", "f", "-k", "1", "--to", "jsonl").stdout
    record = json.loads(line, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    assert float(record["score"]) > 1e300


def test_score_output_is_independent_of_jobs_and_hash_seed(featsel, write_file):
    documents = generate_documents(6, class_sizes=(900, 600, 500), vocabulary_size=900) * 50
    arguments = ["score", write_file("in.tsv", format_tsv(documents)), "-m", "f", "--ngrams", "1-2"]
    outputs = set()
    for jobs in 1, 2, 5:
        result = featsel(*arguments, "-j", jobs, env={"PYTHONHASHSEED": str(jobs)})
        result.assert_read(100_000, 3)
        outputs.add(result.stdout)
    assert len(outputs) == 1
