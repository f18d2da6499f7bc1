"""The tabular writers, on record batches and on rows of Python values."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsel_cli.errors import DataError
from featsel_cli.writers.formats import TABULAR_FORMATS
from featsel_cli.writers.results import write_results
from featsel_cli.writers.tabular import create_record_batch, write_record_batches
from helpers.serialization import format_csv

TABLE = pa.table({"=name": ["=a", 'b,"c"'], "items": [["x", "y"], None], "value": [-1.5, None]})
RESULT_ROWS = [
    {"analysis": "words,stem=é", "count": 3, "mean": 1.0, "auc": None},
    {"analysis": "", "count": 20, "mean": 1e-05, "auc": 0.25},
]


def encode_batches(batches, format_name):
    output = io.BytesIO()
    write_record_batches(batches, output, format_name)
    return output.getvalue()


def format_results(format_name):
    output = io.BytesIO()
    write_results(RESULT_ROWS, output, format_name)
    return output.getvalue().decode()


@pytest.mark.parametrize(
    ("format_name", "expected"),
    [
        ("tsv", '=name\titems\tvalue\n=a\t["x","y"]\t-1.5\nb,"c"\t\t\n'),
        ("csv", '\'=name,items,value\n\'=a,"[""x"",""y""]",-1.5\n"b,""c""",,\n'),
    ],
)
def test_delimited_writer_multiple_batches_share_one_header(format_name, expected):
    assert encode_batches(TABLE.to_batches(max_chunksize=1), format_name).decode() == expected


def test_jsonl_writer_multiple_batches_round_trip():
    lines = encode_batches(TABLE.to_batches(max_chunksize=1), "jsonl").splitlines()
    assert [json.loads(line) for line in lines] == TABLE.to_pylist()


def test_parquet_writer_multiple_batches_round_trip():
    content = encode_batches(TABLE.to_batches(max_chunksize=1), "parquet")
    assert pq.read_table(io.BytesIO(content)) == TABLE


def test_parquet_writer_incompatible_batch_types_are_rejected():
    batches = [pa.record_batch({"id": [1]}), pa.record_batch({"id": ["a"]})]
    with pytest.raises(DataError, match="differ in type"):
        encode_batches(batches, "parquet")


@pytest.mark.parametrize("format_name", TABULAR_FORMATS)
def test_write_record_batches_no_batches_gives_no_output(format_name):
    assert encode_batches([], format_name) == b""


def test_create_record_batch_lone_surrogate_in_name_is_replaced():
    assert create_record_batch([pa.array([1])], ["a\udc80"]).schema.names == ["a?"]


@pytest.mark.parametrize(("format_name", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_write_results_delimited_matches_csv_module(format_name, delimiter):
    rows = [RESULT_ROWS[0].keys(), *(row.values() for row in RESULT_ROWS)]
    assert format_results(format_name) == format_csv(rows, delimiter=delimiter)


def test_write_results_jsonl_matches_json_module():
    assert format_results("jsonl") == "".join(json.dumps(row) + "\n" for row in RESULT_ROWS)
