"""Model files: damage is rejected, and conversions that keep the content are accepted."""

import csv
import io
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from featsel_cli import Model, train_model
from featsel_cli.errors import DataError
from featsel_cli.readers.inputs import InputPath
from featsel_cli.storage import model_file
from featsel_cli.storage.checksums import round_weights
from featsel_cli.storage.model_file import read_model
from featsel_cli.workflows.predict import write_predictions
from helpers.classification import (
    create_job,
    create_predictor,
    predict_file,
    train_from_file,
    write_corpus,
    write_table,
)
from helpers.paths import FIXTURES_DIRECTORY
from helpers.saved_rankings import (
    generate_fragile_documents,
    parse_frame,
    read_feature_names,
    take_lines,
)
from helpers.serialization import encode_content

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DOCUMENTS = generate_fragile_documents()


@pytest.fixture(scope="module")
def model_tsv(tmp_path_factory):
    """Return the text of a model of DOCUMENTS."""
    path = tmp_path_factory.mktemp("models") / "model.tsv"
    train_model(DOCUMENTS, top=200).save(path)
    return path.read_text()


def load_model(content):
    """Write the text or bytes `content` to a file without an extension, and load it as a Model."""
    Path("saved").write_bytes(encode_content(content))
    return Model.load("saved")


def swap_first_terms(text):
    frame = parse_frame(text)
    frame.loc[[0, 1], "term"] = frame["term"][[1, 0]].to_numpy()
    return frame.to_csv()


def sort_lines(text):
    """Return `text` as `sort` does, which moves the header too."""
    return "".join(sorted(text.splitlines(keepends=True)))


CELL_EDITS = {
    "uppercase_term": lambda text: text.replace("\ntrue\t", "\nTRUE\t"),
    "lost_leading_zeros": lambda text: text.replace("\n007\t", "\n7\t"),
    "changed_df": lambda text: text.replace("\t50\twords", "\t5\twords", 1),
    "truncated": lambda text: text.rstrip()[:-1],
    "rounded": lambda text: parse_frame(text).round(6).to_csv(),
    "swapped_classes": lambda text: text.replace("weight:a\tweight:b", "weight:b\tweight:a"),
    "swapped_terms": swap_first_terms,
}
LOSSLESS_CONVERSIONS = {
    "tsv": lambda text: parse_frame(text).to_csv(sep="\t", index=False),
    "sorted_csv": lambda text: parse_frame(text).sort_values("weight:b").to_csv(),
    "float_df": lambda text: parse_frame(text).astype({"df": float}).to_csv(sep=";"),
    "jsonl": lambda text: parse_frame(text).to_json(orient="records", lines=True),
    "windows": lambda text: "\ufeff" + text.replace("\t\n", "\n").replace("\n", "\r\n"),
    "shell_sort": sort_lines,
    "shell_sort_csv": lambda text: sort_lines(parse_frame(text).to_csv(index=False)),
}


@pytest.mark.parametrize("edit_name", CELL_EDITS)
def test_model_with_changed_cell_is_rejected(model_tsv, edit_name):
    with pytest.raises(DataError, match=r"saved.*checksum.*featsel train"):
        load_model(CELL_EDITS[edit_name](model_tsv))


@pytest.mark.parametrize(
    ("fixture_name", "old", "new"),
    [
        ("news", '"intercepts":[-', '"intercepts":['),
        ("news", '"n":120', '"n":220'),
        ("news", '"labelling":"one"', '"labelling":"any"'),
        ("news", "\twords\t", "\twhitespace\t"),
        ("news", "sports", "sport"),
        ("table", '"scale":9.', '"scale":1.'),
        ("table", '"centre":43.', '"centre":4.'),
        ("table", "age\tnumeric", "age\tdate"),
    ],
)
def test_model_with_changed_metadata_is_rejected(fixture_name, old, new):
    text = (FIXTURES_DIRECTORY / f"{fixture_name}-v2.model.tsv").read_text()
    with pytest.raises(DataError, match=r"were edited.*checksum"):
        load_model(text.replace(old, new))


@pytest.mark.parametrize(
    ("edit", "expected_pattern"),
    [
        pytest.param(
            lambda text: take_lines(text, -1),
            "invalid model file saved: expected 9 .* got 8",
            id="missing_row",
        ),
        pytest.param(
            lambda text: text.replace("weight:b", "weight:z"),
            "invalid model file saved.*'weight:b'",
            id="missing_column",
        ),
        pytest.param(
            lambda text: text.replace('"model":{"version":2', '"model":{"version":3'),
            "saved.*newer.*version 3",
            id="newer_version",
        ),
        pytest.param(
            lambda text: text.replace('"model":', '"other":'),
            "saved.*featsel train",
            id="missing_model_metadata",
        ),
    ],
)
def test_model_with_invalid_structure_is_rejected(edit, expected_pattern):
    write_corpus("train.csv", row_count=60, seed=0)
    train_from_file("train.csv", top="9")
    with pytest.raises(DataError, match=expected_pattern):
        load_model(edit(Path("model.tsv").read_text()))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_model_in_utf16_is_rejected_with_conversion_command(model_tsv, encoding):
    with pytest.raises(DataError, match=r"saved.*UTF-8.*iconv"):
        load_model(model_tsv.encode(encoding))


def test_version_1_model_with_impossible_term_is_rejected():
    header, rows = (FIXTURES_DIRECTORY / "news-v1.model.tsv").read_text().split("\n", 1)
    with pytest.raises(DataError, match=r"line 2.*'The'.*upper-case"):
        load_model(f"{header}\n{rows[0].upper()}{rows[1:]}")


@pytest.mark.parametrize("conversion_name", LOSSLESS_CONVERSIONS)
def test_model_after_lossless_conversion_gives_same_predictions(model_tsv, conversion_name):
    expected = load_model(model_tsv).predict(DOCUMENTS)
    actual = load_model(LOSSLESS_CONVERSIONS[conversion_name](model_tsv)).predict(DOCUMENTS)
    pd.testing.assert_frame_equal(actual, expected)


def test_table_model_with_sorted_rows_gives_same_predictions():
    write_table("train.csv", row_count=100, seed=0)
    expected = predict_file("train.csv", train_from_file("train.csv", top="3")).frame
    pd.read_csv("model.tsv", sep="\t").sort_values("weight:low").to_csv("sorted.csv")
    actual = predict_file("train.csv", read_model(InputPath("sorted.csv"))).frame
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(("path", "delimiter"), [("model.csv", ","), ("model.tsv", "\t")])
@pytest.mark.parametrize("terms", [["@bob", "'=a"], ["'@bob", "plain"]], ids=" ".join)
def test_model_with_formula_terms_survives_conversion(path, delimiter, terms):
    documents = [("a", terms[0]), ("b", terms[1])] * 10
    train_model(documents, top=2, tokenizer="whitespace").save(path)
    frame = pd.read_csv(path, sep=delimiter, keep_default_na=False)
    conversions = [
        frame.to_csv(),
        frame.to_csv(sep="\t"),
        frame.to_json(orient="records", lines=True),
    ]
    for text in conversions:
        assert load_model(text).predict(terms)["predicted"].tolist() == ["a", "b"]


@pytest.mark.parametrize("extension", ["tsv", "csv", "jsonl", "tsv.gz"])
def test_model_read_by_column_equals_model_read_by_row(monkeypatch, extension):
    documents = [*DOCUMENTS, ("a", '"quoted" =1+1 café'), ("b", "a,b '@x")]
    path = f"model.{extension}"
    train_model(documents, top=200, tokenizer="whitespace").save(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "_read_term_model", Mock(side_effect=ValueError))
        expected = read_model(InputPath(path))
    monkeypatch.setattr(model_file, "read_ranking_rows", Mock(side_effect=AssertionError))
    actual = read_model(InputPath(path))
    assert actual.feature_names == expected.feature_names
    assert actual.training_metadata == expected.training_metadata
    np.testing.assert_array_equal(actual.ranking.compute_idf(), expected.ranking.compute_idf())
    np.testing.assert_array_equal(actual.linear_model.weights, expected.linear_model.weights)


def test_round_weights_is_stable_through_text():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=20_000) * 10.0 ** rng.integers(-13, 5, 20_000)
    expected = round_weights(np.append(weights, [0.99999999996, 9.9999999996, -1e-12, 1]))
    text = "\n".join(f"{weight:.10g}" for weight in expected)
    actual = round_weights(pd.read_csv(io.StringIO(text), header=None)[0].to_numpy())
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("fixture_name", ["news", "table"])
def test_model_fixture_of_each_version_gives_stored_predictions(fixture_name, version):
    model = read_model(InputPath(str(FIXTURES_DIRECTORY / f"{fixture_name}-v{version}.model.tsv")))
    path = FIXTURES_DIRECTORY / f"{fixture_name}-v1.predicted.tsv"
    expected = pd.read_csv(path, sep="\t")[["predicted", "margin"]]
    pd.testing.assert_frame_equal(predict_file(path, model).frame, expected)


@pytest.mark.parametrize("delimiter", [";", "|"])
def test_csv_model_with_other_delimiter_in_class_loads(delimiter):
    documents = [(f"x{delimiter}y", "good"), ("z", "bad")] * 10
    train_model(documents, top=1, label_form="one").save("model.csv")
    assert Model.load("model.csv").classes == [f"x{delimiter}y", "z"]


@pytest.mark.parametrize(("format_name", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_model_with_hundreds_of_classes_and_special_names_is_readable(format_name, delimiter):
    classes = ["=1+1", "@sum", "-1", 'a "b", c', "体育", "Aa", "aa"]
    classes += [f"class {index}" for index in range(300)]
    texts = [f"w{index} x" for index in range(len(classes))]
    pd.DataFrame({"label": classes * 3, "text": texts * 3}).to_csv("train.csv", index=False)
    options = {"label": ("label",), "text": ("text",), "spellings": "exact", "label_form": "one"}
    model = train_from_file("train.csv", format_name=format_name, top="400", **options)

    model_path = f"model.{format_name}"
    with open(model_path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header[3:-1] == [f"weight:{name}" for name in sorted(classes)]
    assert pd.read_csv(model_path, sep=delimiter).shape == (len(rows), len(header))

    output_path = f"out.{format_name}"
    write_predictions(create_job("train.csv"), create_predictor(model), output_path, format_name)
    expected = ["'=1+1", "'@sum", *classes[2:]] if format_name == "csv" else classes
    assert pd.read_csv(output_path, sep=delimiter)["predicted"].tolist() == expected * 3


def test_model_with_thousands_of_categories_fits_csv_field_size_limit():
    categories = [f"a category with a rather long name {index}" for index in range(3000)]
    frame = pd.DataFrame({"c": categories * 6, "label": ["a", "b"] * 9000})
    frame.to_csv("train.csv", index=False)
    model = train_from_file("train.csv", method="ig", top="1", categorical=("c",), table=True)
    with open("model.tsv", newline="") as file:
        assert len(list(csv.DictReader(file, delimiter="\t"))) == 3000
    assert predict_file("train.csv", model).counts.accuracy == 1


def test_model_as_vocabulary_is_verified_unless_rows_were_removed(model_tsv):
    with pytest.raises(DataError, match="checksum"):
        read_feature_names(CELL_EDITS["lost_leading_zeros"](model_tsv))
    assert set(read_feature_names(take_lines(model_tsv, 4))) == {"true", "007", "null"}


@pytest.mark.parametrize(
    ("write_input", "options"),
    [
        pytest.param(write_corpus, ["--weight", "tfidf"], id="corpus"),
        pytest.param(write_table, [], id="table"),
    ],
)
def test_model_as_vocabulary_filters_like_its_ranking(featsel, write_input, options):
    write_input("train.csv", row_count=100, seed=0)
    featsel("score", "train.csv", "--top", "3", "-o", "ranking.tsv")
    train_from_file("train.csv", vocab="ranking.tsv")
    arguments = ["filter", "train.csv", "--to", "svmlight", *options]
    expected = featsel(*arguments, "--vocab", "ranking.tsv").stdout
    actual = featsel(*arguments, "--vocab", "model.tsv").stdout
    assert expected.count("\n") == 100
    assert actual == expected
