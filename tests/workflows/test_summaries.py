"""Every command's summary names the input columns that it did not use."""

import pandas as pd
import pytest

from helpers.serialization import format_csv

COMMANDS = ["score", "filter -k 1", "train -k 1", "report", "evaluate -k 1 -m ig"]
CORPUS = [
    ("label", "text", "channel"),
    *(
        ("ab"[index % 2], f"{['good', 'poor'][index % 2]} day {index}", "mail")
        for index in range(60)
    ),
]
TABLE = [
    ("label", "good", "customer_id", "code"),
    *(("ab"[index % 2], index % 2 + index / 100, index * 7, f"c{index}") for index in range(60)),
]


@pytest.mark.parametrize("command", [*COMMANDS, "explain good", "count"])
def test_summary_corpus_names_unused_column(featsel, write_file, command):
    result = featsel(*command.split(), write_file("in.csv", format_csv(CORPUS)), "-o", "out")
    assert result.exit_status == 0, result.stderr
    result.assert_stderr_contains("channel")


@pytest.mark.parametrize("command", [*COMMANDS, "explain good"])
def test_summary_table_names_identifiers(featsel, write_file, command):
    result = featsel(*command.split(), write_file("in.csv", format_csv(TABLE)), "-o", "out")
    assert result.exit_status == 0, result.stderr
    result.assert_stderr_contains("customer_id, code")


@pytest.mark.parametrize("command", ["predict --model", "filter --vocab", "train --vocab"])
@pytest.mark.parametrize(("rows", "expected"), [(CORPUS, "channel"), (TABLE, "customer_id, code")])
def test_summary_with_saved_schema_names_unused_columns(
    featsel, write_file, command, rows, expected
):
    name = write_file("in.csv", format_csv(rows))
    featsel("train", name, "-k", 1, "-o", "model.tsv")
    featsel(*command.split(), "model.tsv", name).assert_stderr_contains(
        f"columns not used: {expected}"
    )


def test_summary_names_pandas_index_but_not_ignored_column(featsel, tmp_path):
    frame = pd.DataFrame(TABLE[1:], columns=TABLE[0]).set_index("code")
    frame.to_parquet(tmp_path / "in.parquet")
    result = featsel("score", "in.parquet", "--ignore", "customer_id")
    result.assert_stderr_contains("columns not scored: code")
    assert "customer_id" not in result.stderr
