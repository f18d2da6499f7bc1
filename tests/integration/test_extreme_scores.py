"""Subnormal and infinite numbers in scores, p-values and input data."""

import io
import json
import random
import sys

import duckdb
import pandas as pd
import polars
import pyarrow.json
import pytest

from featsel_cli import rank_features
from helpers.serialization import format_csv, format_tsv


@pytest.mark.parametrize("output_format", ["tsv", "jsonl"])
def test_printed_ranking_flushes_subnormal_p_values(featsel, output_format):
    documents = [
        ("a", " ".join(f"w{df}" for df in range(780, 1000) if row < df)) for row in range(1000)
    ]
    text = format_tsv(documents + [("b", "other")] * 700)
    result = featsel("score", "--to", output_format, stdin=text)
    rows = result.rows if output_format == "tsv" else map(json.loads, result.stdout.splitlines())
    p_values = [float(row["p_value"]) for row in rows]
    assert min(p_values) == 0
    assert sys.float_info.min <= min(filter(None, p_values)) < 1e-300


def test_python_ranking_flushes_subnormal_p_values():
    documents = [
        ("a", " ".join(f"w{df}" for df in range(max(row, 780), 1000))) for row in range(999)
    ]
    p_values = rank_features(documents + [("b", "other")] * 700)["p_value"]
    assert sys.float_info.min <= p_values[p_values > 0].min() < 1e-300


def test_ranking_with_underflowing_p_values_is_ordered_by_score(featsel):
    documents = [("a", "zbest second")] * 4000 + [("b", "second x")] * 50 + [("b", "x y")] * 3950
    result = featsel("score", "--text", "text", "-m", "chi2", stdin=format_tsv(documents))
    assert result.names == ["x", "zbest", "second", "y"]
    assert max(result.parse_numbers("p_value").values()) < 1e-300


def test_jsonl_with_infinite_scores_loads_in_dataframe_libraries(featsel, tmp_path):
    rng = random.Random(0)
    header = [*(f"x{index}" for index in range(150)), "noise", "label"]
    rows = [[*[row % 2] * 150, rng.random(), "ab"[row % 2]] for row in range(20)]
    text = format_csv([header, *rows])
    assert featsel("score", "-m", "f", "-o", "ranking.jsonl", stdin=text).exit_status == 0
    path = tmp_path / "ranking.jsonl"
    frames = [
        pyarrow.json.read_json(path).to_pandas(),
        polars.read_ndjson(path).to_pandas(),
        pd.read_json(io.StringIO(path.read_text()), lines=True),
        duckdb.read_json(str(path)).df(),
    ]
    for frame in frames:
        assert frame["score"].iloc[0] == pytest.approx(1e308)
        assert 0 < frame["p_value"].iloc[-1] < 1


def test_evaluate_scales_sparse_subnormal_column(featsel, write_file):
    lines = [f"{row % 2} 1:{row} 2:{row % 2 * 5e-324}\n" for row in range(12)]
    path = write_file("in.svm", "".join(lines))
    result = featsel("evaluate", path, "--folds", "2", "--top", "1", "-m", "ig")
    assert max(float(row["accuracy"]) for row in result.rows) == 1
