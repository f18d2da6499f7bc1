"""`predict --lines`: one output row for each input line, however the input is split into reads."""

import codecs
import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from featsel_cli import DataError, Model, UsageError, train_model
from featsel_cli.core import limits
from featsel_cli.readers import lines
from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage.model_file import read_model
from featsel_cli.workflows.predict_lines import write_line_predictions
from featsel_cli.writers.predictions import encode_row
from featsel_cli.writers.tabular import create_tabular_writer
from helpers.classification import create_job, create_predictor, generate_text, write_table

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RESPONSE_TIMEOUT_SECONDS = 60


@pytest.fixture
def text_model(in_tmp_path):
    train_model([("en", "cheese"), ("fr", "café"), ("de", "käse")] * 9, top=3).save("model.tsv")
    return Model.load("model.tsv")


@pytest.fixture
def table_model(in_tmp_path):
    model = train_model(write_table("train.csv", row_count=200, seed=0), top=3)
    model.save("model.tsv")
    return model


def predict_lines(content, path="input", **options):
    """Write the bytes `content` to `path`; return the records that model.tsv gives for them."""
    Path(path).write_bytes(content)
    predictor = create_predictor(read_model(InputPath("model.tsv")), probability=True)
    write_line_predictions(create_job(path, **options), predictor, "out.jsonl", "jsonl")
    return [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("read_bytes", [1, 5, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_lines_any_read_size_gives_row_per_line(text_model, monkeypatch, read_bytes, encoding):
    monkeypatch.setattr(lines, "BLOCK_BYTES", read_bytes)
    texts = ["café", "", "text", '"käse\tb', "__label__a\rcheese", "\u2028", "käse"]
    content = "\ufeff" + "\r\n".join(texts)
    actual = predict_lines(content.encode(encoding), encoding=encoding, keep="text")
    expected = text_model.predict(texts, probability=True).assign(text=texts)
    assert actual == expected.to_dict("records")


def test_lines_compressed_or_empty_file_is_read(text_model):
    actual = predict_lines(gzip.compress("café\n".encode()), "input.gz")
    assert [record["predicted"] for record in actual] == ["fr"]
    assert predict_lines(b"") == predict_lines(codecs.BOM_UTF8) == []


@pytest.mark.parametrize("format_name", ["tsv", "jsonl"])
def test_lines_coprocess_answers_before_next_line(featsel, text_model, format_name):
    options = ["--model", "model.tsv", "--lines", "--to", format_name, "--jobs", 2]
    with ThreadPoolExecutor(1) as pool, featsel.start("predict", *options, bufsize=0) as process:
        try:
            for index, (text, expected) in enumerate([("käse", b"de"), ("café", b"fr")]):
                process.stdin.write(f"{text}\n".encode())
                for _ in range(2 if format_name == "tsv" and index == 0 else 1):
                    line = pool.submit(process.stdout.readline).result(RESPONSE_TIMEOUT_SECONDS)
                assert line.removeprefix(b'{"predicted":"').startswith(expected)
            process.stdin.close()
            assert process.wait(RESPONSE_TIMEOUT_SECONDS) == 0
        finally:
            process.kill()


def test_lines_invalid_utf8_fails_after_earlier_answers(featsel, text_model):
    content = b"cheese\ncheese\ncheese \xff\ncheese\n"
    result = featsel("predict", "--model", "model.tsv", "--lines", stdin=content)
    assert (result.exit_status, result.stdout.count("en\t")) == (1, 2)
    result.assert_stderr_contains("stdin, line 3", "--encoding-errors replace")
    replaced = predict_lines(content, encoding_errors="replace")
    assert [record["predicted"] for record in replaced] == ["en"] * 4


def test_lines_overlong_line_raises(text_model, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 5000)
    with pytest.raises(DataError, match="line 2: a record exceeds"):
        predict_lines(b"cheese\n" + b"x" * 6000)


@pytest.mark.parametrize("row_count", [20, 400])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_lines_json_objects_match_batch_prediction(is_mixed, row_count):
    rng = random.Random(0)
    frame = write_table("train.csv", row_count=400, seed=0)
    frame["note"] = [generate_text([label[0]], rng) for label in frame["label"]]
    options = {"text": "note"} if is_mixed else {"ignore": "note"}
    model = train_model(frame, top=12, table=True, label="label", **options)
    model.save("model.tsv")
    frame = frame[:row_count].assign(id=range(row_count))
    expected = model.predict(frame, keep="id", probability=True)
    content = frame.rename(columns={"age": "AGE"}).to_json(orient="records", lines=True)
    actual = pd.DataFrame(predict_lines(content.encode(), keep="id"))
    pd.testing.assert_frame_equal(actual, expected, atol=1e-5)
    record = frame.iloc[3].to_dict()
    assert model.predict_one(record)[:3] == tuple(expected.iloc[3])[1:]


@pytest.mark.parametrize("bad_line", [b"{", b"[1]", b'{"age": "old"}', b'{"color": "\xff"}'])
def test_lines_bad_object_raises_or_gives_empty_row(table_model, bad_line):
    content = b'{"age": 30}\n' * 300 + bad_line + b"\n\n{}\n"
    with pytest.raises(DataError, match=r"input, line 301.*(--skip-bad-rows|--encoding)"):
        predict_lines(content)
    actual = predict_lines(content, skip_bad_rows=True)
    assert [record["predicted"] is None for record in actual] == [False] * 300 + [
        True,
        False,
        False,
    ]
    assert actual[-1] == actual[-2]


def test_lines_json_number_ignores_decimal_comma_of_training_data():
    rows = [f"{'ab'[index > 20]};{index / 10 + 0.05:.2f}" for index in range(40)]
    Path("train.csv").write_text("\n".join(["label;x", *rows]).replace(".", ","))
    train_model("train.csv", top=1, label="label").save("model.tsv")
    actual = predict_lines(b'{"x": 1.234}\n{"x": "1,234"}\n')
    assert actual[0] == actual[1]
    assert actual[0]["predicted"] == "a"


@pytest.mark.parametrize(
    ("options", "pattern"),
    [({"delimiter": ","}, "--delimiter does not apply"), ({"keep": "id"}, "--keep text")],
)
def test_lines_inapplicable_option_raises(text_model, options, pattern):
    with pytest.raises(UsageError, match=pattern):
        predict_lines(b"cheese\n", **options)


@pytest.mark.parametrize("format_name", ["tsv", "csv", "jsonl"])
@pytest.mark.parametrize("is_multilabel", [False, True])
def test_lines_single_row_has_bytes_of_batch_row(monkeypatch, format_name, is_multilabel):
    classes = ["=1+1", '"a", b', "体\\育", "null"]
    labels = [classes[index % 4] for index in range(40)]
    if is_multilabel:
        labels = [[label] * (index % 5 > 0) for index, label in enumerate(labels)]
    pairs = [(label, f"w{index % 4} x{index % 7}") for index, label in enumerate(labels)]
    train_model(pairs, top=11, label_form="list" if is_multilabel else "one").save("model.tsv")
    Path("input").write_text("w0\nw1 x1\n\nw2 w3 x2\nw3\nw2\n")
    model = read_model(InputPath("model.tsv"))
    for options in ({"probability": True}, {"top_classes": 3, "min_probability": 0.6, "why": True}):
        for block_bytes in (1, 1000):
            monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
            predictor = create_predictor(model, **options)
            write_line_predictions(create_job("input"), predictor, str(block_bytes), format_name)
        assert Path("1").read_bytes() == Path("1000").read_bytes()


@pytest.mark.parametrize("margin", [0.0, 1e-6, 10.0, 999999999.999999, 1e9, 1.5e21, float("inf")])
@pytest.mark.parametrize("format_name", ["csv", "jsonl"])
def test_encode_row_number_matches_batch_writer(margin, format_name):
    cells = {"predicted": "a", "margin": margin}
    expected = create_tabular_writer(format_name).encode_batch(pa.RecordBatch.from_pylist([cells]))
    assert encode_row(cells, format_name) == bytes(expected)


@pytest.mark.parametrize("line_count", [1, 300])
def test_write_line_predictions_misspelled_key_is_named_in_summary(table_model, line_count):
    model = read_model(InputPath("model.tsv"))
    absent_key, *other_keys = (column.name for column in model.schema.feature_columns)
    line = json.dumps(dict.fromkeys([f"{absent_key}x", *other_keys], 1))
    Path("input").write_text(f"{line}\n" * line_count)
    summary = write_line_predictions(create_job("input"), create_predictor(model), "out", "tsv")
    assert summary.endswith(f"keys in no line: {absent_key!r}")


def test_predict_proba_list_of_dicts_matches_predict_one(table_model):
    records = write_table("new.csv", row_count=20, seed=1).to_dict("records")
    expected = [table_model.predict_one(record, top_classes=1).probability for record in records]
    assert table_model.predict_proba(records).max(axis=1) == pytest.approx(expected, abs=1e-6)


def test_predict_one_text_in_numeric_column_suggests_no_reading_option():
    model = train_model(pd.DataFrame({"age": [1.5, 9.5] * 20, "label": ["a", "b"] * 20}), top=1)
    with pytest.raises(DataError, match=r"'old' in column 'age'.*, or pass None for it$"):
        model.predict_one({"age": "old"})


@pytest.mark.parametrize("texts", [[None, "cheese"], ["cheese", None], [float("nan")]], ids=str)
def test_predict_proba_missing_text_gives_same_error_at_any_position(text_model, texts):
    with pytest.raises(DataError, match="a text must be a str"):
        text_model.predict_proba(texts)
