"""With a model, the schema decides the label, and each input record gives one output row."""

import json
from functools import partial

import pandas as pd
import pytest

from featsel_cli import train_model
from helpers.serialization import format_csv

CLASS_BY_WORD = {"who": "person", "where": "location", "when": "time"}
DOCUMENTS = [
    (label, f"{word} is item w{index}")
    for index in range(20)
    for word, label in CLASS_BY_WORD.items()
]
LABELS = [label for label, _ in DOCUMENTS]
TEXTS = [text for _, text in DOCUMENTS]


@pytest.fixture
def predict(featsel, tmp_path):
    """Return a function that runs `predict` with the model m.tsv of DOCUMENTS."""
    train_model(pd.DataFrame(DOCUMENTS, columns=["label", "text"]), top=3).save(tmp_path / "m.tsv")
    return partial(featsel, "predict", "--model", "m.tsv")


@pytest.fixture
def table_model_name(tmp_path):
    """Save a model of the numeric columns `x` and `z`, and return its file name."""
    rows = [(index % 2 * 3 + index / 100, index % 5 / 4, "ab"[index % 2]) for index in range(40)]
    train_model(pd.DataFrame(rows, columns=["x", "z", "label"]), top=2).save(tmp_path / "t.tsv")
    return "t.tsv"


def get_predictions(result):
    return [row["predicted"] for row in result.rows]


def join_lines(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize(
    "lines",
    [
        [f"tell {text}" for text in TEXTS],
        [f"well, {text}" for text in TEXTS],
        [f"{text}; time, person" if index == 4 else text for index, text in enumerate(TEXTS)],
        ['"who is it', "where is it", 'when is it"'],
        ["#tag who", "so\twhere", "when|now"],
        ["so,who"],
        [f"{text} for 1,200 dollars" for text in TEXTS],
        [f"第{index}个问题,请问{text}" for index, text in enumerate(TEXTS)],
        [f"well,{text}" for text in TEXTS],
        ["who sent it, message", "where is it, again", "when is it, please"],
        ["who has the name, time, and date"],
    ],
    ids=[
        "first word",
        "commas",
        "class in a line",
        "quotes",
        "delimiters",
        "one line",
        "thousands",
        "Chinese clauses",
        "no space",
        "name in a sentence",
        "class between commas",
    ],
)
def test_predict_reads_each_plain_line_whole(predict, write_file, lines):
    result = predict(write_file("new.txt", join_lines(lines)), "--keep", "1", "--to", "jsonl")
    assert result.exit_status == 0, result.stderr

    assert [json.loads(row)["1"] for row in result.stdout.splitlines()] == lines
    assert "accuracy" not in result.stderr


@pytest.mark.parametrize("template", ["{label} {text}", "{label}\t{text}", "{text},{label}"])
def test_predict_uses_field_of_training_classes_as_label(predict, template):
    lines = [template.format(label=label, text=text) for label, text in DOCUMENTS]
    result = predict(stdin=join_lines(lines))
    assert get_predictions(result) == LABELS
    result.assert_stderr_contains("accuracy 1.000")


def test_predict_with_some_lines_starting_with_classes_is_rejected(predict):
    lines = [f"time {text}" if index % 3 else text for index, text in enumerate(TEXTS)]
    predict(stdin=join_lines(lines)).assert_error("--from label-text", "--no-label")


def test_predict_reads_headerless_numbers_and_text_as_unlabeled(predict):
    lines = [f"{100 + index * index % 47}.5\t{text}" for index, text in enumerate(TEXTS)]
    assert get_predictions(predict(stdin=join_lines(lines))) == LABELS


def test_predict_uses_file_names_as_labels_only_if_training_classes(predict, write_file):
    result = predict(
        write_file("person.txt", "who is it\n"), write_file("time.txt", "when is it\n")
    )
    result.assert_stderr_contains("accuracy 1.000")
    result = predict(
        write_file("monday.txt", "who is it\n"), write_file("friday.txt", "when is it\n")
    )
    assert get_predictions(result) == ["person", "time"]
    assert "accuracy" not in result.stderr


def test_predict_treats_null_token_outside_classes_as_no_label(predict):
    result = predict(stdin=format_csv([("label", "text"), *DOCUMENTS, ("NA", "who is it")]))
    assert get_predictions(result) == [*LABELS, "person"]
    result.assert_stderr_contains("61 documents", "accuracy 1.000", "1 row without a label")


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_predict_keeps_records_of_empty_cells(featsel, tmp_path, table_model_name, extension):
    frame = pd.DataFrame({"x": [None, 0.1, None, 3.2], "z": [None, 0.3, None, 0.1]})
    frame.to_parquet(tmp_path / "new.parquet")
    save = frame.to_csv if extension == "csv" else frame.to_excel
    save(tmp_path / f"new.{extension}", index=False)
    expected = featsel("predict", "new.parquet", "--model", table_model_name).rows
    assert featsel("predict", f"new.{extension}", "--model", table_model_name).rows == expected
    assert len(expected) == 4


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,z,label\n1,2,a\n,,\n3,4,b\n", "x,z,label\n1,2,a\n,,\n3,4,b\n"),
        ("x,z,label\n,,\n", "x,z,label\n,,\n"),
        ("x,z,label\n1,2,a\n3,4,b\n4,6,Total\n,,\n", "x,z,label\n1,2,a\n3,4,b\n,,\n"),
    ],
    ids=["between rows", "alone", "below totals"],
)
def test_filter_keeps_records_of_empty_cells(featsel, table_model_name, content, expected):
    assert featsel("filter", "--vocab", table_model_name, stdin=content).stdout == expected


@pytest.mark.parametrize(
    "content",
    [
        "who is it\n\n \nwhen\n",
        "id,text\n\n1,who\n\n2,when\n",
        '{"text": "who"}\n\n\n{"text": "when"}',
    ],
)
def test_predict_summary_counts_blank_lines(predict, content):
    result = predict(stdin=content)
    assert get_predictions(result) == ["person", "time"]
    result.assert_stderr_contains("2 blank lines skipped")


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_header_only_input_gives_header(featsel, predict, tmp_path, name):
    frame = pd.DataFrame({"id": [1], "text": ["who"]})[:0]
    save = frame.to_csv if name.endswith("csv") else frame.to_parquet
    save(tmp_path / name, index=False)
    assert predict(name, "--keep", "id").stdout == "id\tpredicted\tmargin\n"
    result = featsel("filter", name, "--vocab", "m.tsv", "--to", "csv")
    assert (result.exit_status, result.stdout) == (0, "id,text\n")


def test_header_only_shard_among_others_adds_no_rows(predict, write_file):
    empty_shard = write_file("a.csv", "id,text\n")
    shard = write_file("b.csv", "id,text\n1,who is it\n")
    assert get_predictions(predict(empty_shard, shard, empty_shard)) == ["person"]


def test_predict_rejects_quotes_across_lines_of_single_tsv_column(predict, write_file):
    name = write_file("new.tsv", 'text\n"who is it\nwhen is it"\n')
    predict(name).assert_error("line 2", "--quote none")
    assert get_predictions(predict(name, "--quote", "none")) == ["person", "time"]
    assert len(predict(write_file("new.csv", 'text\n"who is it\nwhen is it"\n')).rows) == 1


def test_predict_ignores_directory_names_that_are_not_classes(predict, write_file):
    write_file("new/inbox/1", "who is it")
    write_file("new/spam/1", "when is it")
    result = predict("new")
    assert get_predictions(result) == ["person", "time"]
    assert "accuracy" not in result.stderr


@pytest.mark.parametrize(
    "content", ['text\nwho, then\n"when; now"\n', 'text\n"who, then"\nwhen; now\n']
)
def test_predict_reads_single_csv_column_with_either_delimiter(predict, write_file, content):
    assert get_predictions(predict(write_file("new.csv", content))) == ["person", "time"]


def test_predict_invalid_number_error_omits_categorical_option(featsel, table_model_name):
    arguments = ["predict", "--model", table_model_name]
    content = "x,z\n1,2\nlate,3\n"
    result = featsel(*arguments, stdin=content)
    result.assert_error("--numeric x")
    assert "--categorical" not in result.stderr
    assert len(featsel(*arguments, "--numeric", "x", stdin=content).rows) == 2
