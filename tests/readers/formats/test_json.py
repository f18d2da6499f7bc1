"""JSON documents of each supported shape, and JSON Lines with nested or absent keys."""

import json
import random
import re
import shlex
import shutil
import subprocess
import tracemalloc

import pandas as pd
import pytest

from featsel_cli import DataError
from helpers.format_data import (
    CORPUS_COLUMNS,
    CORPUS_LABELS,
    CORPUS_SCORES,
    CORPUS_TEXTS,
    DOCUMENTS,
    TABLE_ROWS,
    TABLE_WITH_HEADER,
    assert_matches_corpus,
)
from helpers.scores import approx_printed, compute_api_scores
from helpers.serialization import format_jsonl

EXPECTED_SCORES = approx_printed(CORPUS_SCORES)
TABLE = pd.DataFrame(TABLE_ROWS, columns=TABLE_WITH_HEADER[0])
RECORDS = [{"label": label, "text": text} for label, text in DOCUMENTS]
DOCUMENT_SHAPES = {
    "columns": CORPUS_COLUMNS,
    "columns with objects": CORPUS_COLUMNS | {"more": [{}] * len(RECORDS)},
    "texts by class": {
        class_name: [text for label, text in DOCUMENTS if label == class_name]
        for class_name in dict.fromkeys(CORPUS_LABELS)
    },
    "wrapped": {"count": 60, "next": None, "errors": [], "tags": ["a"], "results": RECORDS},
    "only rows": {"data": RECORDS},
    "wrapped twice": {"data": {"count": 60, "items": RECORDS}},
}


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_json(path, document, indent):
    path.write_text(json.dumps(document, indent=indent))
    return path


def assert_matches_table(path):
    expected = compute_api_scores(TABLE, method="f")
    assert compute_api_scores(path, method="f") == approx_printed(expected)


def run_suggested_commands(path, error_pattern):
    """Assert that reading `path` fails, and return the rows of each jq command in the error."""
    with pytest.raises(DataError, match=error_pattern) as error:
        compute_api_scores(path)
    if not shutil.which("jq"):
        pytest.skip("jq is not on PATH")
    commands = re.findall(r"jq -c (?:'.*?'|\.)", str(error.value))
    outputs = [subprocess.check_output([*shlex.split(command), path]) for command in commands]
    return [[json.loads(line) for line in output.splitlines()] for output in outputs]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_json_any_pandas_orient_matches_reference(tmp_path, orient, indent):
    path = tmp_path / "a.json"
    for index in (None, [f"row{row_index}" for row_index in range(60)]):
        pd.DataFrame(CORPUS_COLUMNS, index).to_json(path, orient=orient, indent=indent)
        assert compute_api_scores(path) == EXPECTED_SCORES
    TABLE.to_json(path, orient=orient, indent=indent)
    assert_matches_table(path)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENT_SHAPES)
def test_json_object_containing_rows_matches_reference(tmp_path, shape, indent):
    path = write_json(tmp_path / "a.json", DOCUMENT_SHAPES[shape], indent)
    assert compute_api_scores(path) == EXPECTED_SCORES


@pytest.mark.parametrize("file_name", ["a.json", "a.jsonl"])
def test_json_numeric_lists_are_columns(tmp_path, file_name):
    assert_matches_table(write_jsonl(tmp_path / file_name, [TABLE.to_dict("list")]))


@pytest.mark.parametrize("key", ["train", "训练 集"])
def test_json_multiple_row_lists_suggest_extraction_command(tmp_path, key):
    path = write_jsonl(tmp_path / "a.json", [{key: RECORDS[:30], "test": RECORDS[30:]}])
    assert run_suggested_commands(path, f"{key}.*test") == [RECORDS[:30]]


def test_json_ambiguous_text_lists_suggest_both_conversions(tmp_path):
    a_texts = ["the first text", "the second text"]
    b_texts = ["the third text", "the fourth text"]
    path = write_jsonl(tmp_path / "a.json", [{"b": b_texts, "a": a_texts}])
    expected_classes = [
        {"label": label, "text": text}
        for label, text in zip("bbaa", b_texts + a_texts, strict=True)
    ]
    expected_columns = [{"b": b_texts[0], "a": a_texts[0]}, {"b": b_texts[1], "a": a_texts[1]}]
    actual = run_suggested_commands(path, "may be classes or columns")
    assert actual == [expected_classes, expected_columns]


def test_json_concatenated_documents_suggest_conversion(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("\n".join(json.dumps(record, indent=2) for record in RECORDS))
    assert run_suggested_commands(path, "line 5: a second JSON document") == [RECORDS]


@pytest.mark.parametrize(
    "document",
    [
        {"text": CORPUS_TEXTS, "label": ["a", "b"] * 29},
        {"name": "reviews", **CORPUS_COLUMNS},
        {"first": CORPUS_COLUMNS, "second": CORPUS_COLUMNS},
        {"data": [[1, 2]] * 60, "target": [0, 1] * 30, "target_names": ["a", "b"]},
    ],
    ids=["unequal lengths", "columns and scalar", "nested columns", "scikit-learn Bunch"],
)
def test_json_unsupported_lists_report_lengths(tmp_path, document):
    with pytest.raises(DataError, match=r"one JSON object.* has 60"):
        compute_api_scores(write_jsonl(tmp_path / "a.json", [document]))


def test_json_object_without_rows_raises(tmp_path):
    path = write_json(tmp_path / "a.json", {"version": 1, "rows": []}, indent=1)
    with pytest.raises(DataError, match="one JSON object"):
        compute_api_scores(path)


@pytest.mark.parametrize(
    ("file_name", "list_fields"),
    [
        ("b.json", {"vector": [0.5] * 200}),
        ("b.json", {"spans": [{"at": 1}]}),
        ("b.jsonl", {"spans": [{"at": 1}] * 200}),
        ("b.jsonl", {"ids": [1] * 200, "mask": [1] * 200}),
    ],
)
def test_json_single_object_shard_with_lists_is_one_row(tmp_path, file_name, list_fields):
    records = [record | list_fields for record in RECORDS]
    paths = [
        write_jsonl(tmp_path / "a.jsonl", records[1:]),
        write_jsonl(tmp_path / file_name, records[:1]),
    ]
    assert compute_api_scores(paths, label="label", text="text") == EXPECTED_SCORES


@pytest.mark.parametrize("sibling", [None, [0.5, 1], [{"a": 1}], {}, {"x.y": 1}])
def test_jsonl_nested_text_with_any_sibling_matches_reference(tmp_path, sibling):
    records = [
        {"label": label, "post": {"text": text, "more": sibling}} for label, text in DOCUMENTS
    ]
    path = write_jsonl(tmp_path / "a.jsonl", records)
    assert compute_api_scores(path, text="post.text") == EXPECTED_SCORES


def test_jsonl_labels_of_varying_type_match_reference(featsel, write_file):
    variants = {"c0": [1, "1", [1]], "c1": ["a", ["a"], "a"], "c2": [True, True, [True]]}
    rows = [(variants[label][index % 3], text) for index, (label, text) in enumerate(DOCUMENTS)]
    path = write_file("in.jsonl", format_jsonl([("label", "text"), *rows]))
    assert_matches_corpus(featsel("score", path))


def test_jsonl_two_objects_on_one_line_reports_line(featsel):
    row = '{"label": "a", "text": "b c"}'
    featsel("score", stdin=f"{row}\n" * 600 + row * 2 + "\n").assert_error("line 601")


def test_jsonl_new_key_in_each_row_uses_subquadratic_memory(tmp_path):
    row_count = 8000
    records = (
        {"label": index % 2, "text": CORPUS_TEXTS[index % 60], f"k{index}": 1}
        for index in range(row_count)
    )
    path = write_jsonl(tmp_path / "a.jsonl", records)
    tracemalloc.start()
    try:
        compute_api_scores(path, label="label", text="text")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < row_count**2 / 2


@pytest.mark.parametrize("has_absent_key", [False, True])
def test_filter_jsonl_preserves_number_literals(featsel, write_file, has_absent_key):
    rng = random.Random(0)
    lines = []
    for index in range(600):
        literals = {
            "label": str(index % 2),
            "x": rng.choice(["1.10", "1e3", "-0.0", "7", "null", "0.1234567890123456789"]),
            "n": rng.choice(["1", "2", "null"]),
            "note": json.dumps(rng.choice(['"x": 9,', "\\", "{[", "中"])),
            "inner": '{"x": 5.50, "list": [1, 2]}',
        }
        if has_absent_key and index == 550:
            del literals["x"]
        keys = rng.sample(list(literals), len(literals))
        lines.append("{" + ", ".join(f'"{key}" : {literals[key]} ' for key in keys) + "}")
    write_file("in.jsonl", "\n".join(lines))
    result = featsel("filter", "in.jsonl", "--ignore", "inner.x,inner.list", "-k", 3)
    actual = [json.loads(line, parse_float=str) for line in result.stdout.splitlines()]
    expected = [json.loads(line, parse_float=str) for line in lines]
    for row in expected:
        del row["inner"]
    assert actual == expected
    assert '"x":"' not in result.stdout
