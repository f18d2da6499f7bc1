"""The output of `filter` for text data, in each format."""

import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from helpers.documents import generate_documents
from helpers.filter_inputs import DOCUMENTS, TERMS, format_term_ranking
from helpers.serialization import format_csv, format_tsv

FILTERED_DOCUMENTS = [("sport", "goal goal red"), ("money", "red bank"), ("art", "")]


def format_records(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def format_semicolon_csv(documents):
    rows = [(f"00{index}", text, label) for index, (label, text) in enumerate(documents)]
    return format_csv([("id", "Text", "label"), *rows], delimiter=";")


def format_nested_jsonl(documents):
    return format_records(
        {"m": {"a": [1, None]}, "text": text, "label": label} for label, text in documents
    )


def format_fasttext(documents):
    return "".join(f"__label__{label} {text}".strip() + "\n" for label, text in documents)


def format_arff(documents):
    header = (
        "@relation featsel\n\n@attribute 'text' string\n@attribute 'y' {'sport','money','art'}\n"
        "\n@data\n"
    )
    return header + "".join(f"'{text}','{label}'\n" for label, text in documents)


FORMATTERS_BY_FILE_NAME = {
    "in.tsv": format_tsv,
    "headerless.tsv": lambda documents: format_tsv(documents, header=None),
    "in.csv": format_semicolon_csv,
    "in.jsonl": format_nested_jsonl,
    "in.ft": format_fasttext,
    "in.arff": format_arff,
}


@pytest.mark.parametrize("file_name", FORMATTERS_BY_FILE_NAME)
def test_filter_default_format_changes_only_text(filter_file, file_name):
    format_documents = FORMATTERS_BY_FILE_NAME[file_name]
    result = filter_file(file_name, format_documents(DOCUMENTS))
    assert result.stdout == format_documents(FILTERED_DOCUMENTS)
    result.assert_stderr_contains("3 documents", "3 terms", "1 (33.3%)")


def test_filter_unwritable_input_format_defaults_to_tsv(featsel, write_file, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("label", "text"), *sorted(DOCUMENTS)]:
        workbook.active.append(row)
    workbook.save(tmp_path / "in.xlsx")
    for label, text in DOCUMENTS:
        write_file(f"directories/{label}/1.txt", text)
        write_file(f"files/{label}.txt", text)
    ranking_path = write_file("vocab.tsv", format_term_ranking())
    for path in ("in.xlsx", "directories", "files"):
        result = featsel("filter", path, "--vocab", ranking_path)
        assert result.stdout == format_tsv(sorted(FILTERED_DOCUMENTS))


def test_jsonl_label_from_file_name_is_added_to_objects(featsel, write_file):
    write_file("files/sport.jsonl", format_records([{"text": DOCUMENTS[0][1]}]))
    result = featsel("filter", "files", "--vocab", write_file("vocab.tsv", format_term_ranking()))
    assert result.stdout == format_records([{"label": "sport", "text": "goal goal red"}])


def test_csv_from_label_text_has_named_columns(filter_file):
    result = filter_file("in.txt", "sport  a goal\nart\n", "--from", "label-text", "--to", "csv")
    assert result.stdout == "label,text\nsport,goal\nart,\n"


def test_jsonl_number_literals_are_preserved(filter_file):
    template = '{"label":"art","text":"%s","price":1.10,"more":[1e3,{"x":1e999}]}\n'
    assert filter_file("in.jsonl", template % "a red hat").stdout == template % "red"


def test_filter_ngram_is_written_as_one_token(filter_file):
    ranking = format_term_ranking(["red card", "red"], analysis="words,ngrams=1-2")
    rows = filter_file("in.tsv", format_tsv(DOCUMENTS), ranking=ranking).rows
    assert [row["text"] for row in rows] == ["red red_card", "red", ""]


def test_filter_multiple_inputs_use_columns_of_first(featsel, write_file):
    first = write_file("a.tsv", format_tsv(DOCUMENTS[:1]))
    reordered = write_file("b.csv", format_csv([("text", "label"), DOCUMENTS[1][::-1]]))
    wider = write_file("c.csv", format_csv([("id", "label", "text"), (1, *DOCUMENTS[1])]))
    ranking_path = write_file("vocab.tsv", format_term_ranking())
    result = featsel("filter", first, reordered, "--vocab", ranking_path)
    assert result.stdout == format_tsv(FILTERED_DOCUMENTS[:2])
    result = featsel("filter", first, wider, "--vocab", ranking_path, "-o", "out")
    result.assert_error("c.csv", "id")


def test_filter_selecting_from_stdin_matches_score_then_filter(featsel, write_file):
    text = format_tsv(generate_documents(1))
    ranking = featsel("score", write_file("in.tsv", text), "-m", "chi2", "-k", "25%").stdout
    options = "--to", "svmlight", "--weight", "tfidf"
    expected = featsel("filter", "in.tsv", "--vocab", "-", *options, stdin=ranking).stdout
    assert expected.count("\n") == 150
    actual = featsel("filter", "-m", "chi2", "-k", "25%", *options, stdin=text).stdout
    assert actual == expected


def test_filter_multiple_blocks_and_threads_preserve_row_order(filter_file):
    labels = range(90_000)
    rows = [(label, f"{'goal ' * (label % 3)}and some padding to fill it") for label in labels]
    options = "--to", "svmlight", "-j", "3"
    result = filter_file("in.tsv", format_tsv(rows), *options, ranking="goal\n")
    expected = [f"{label} 1:{label % 3}" if label % 3 else str(label) for label in labels]
    assert result.stdout.splitlines() == expected


EXPECTED_ROWS_BY_FORMAT = {
    "svmlight": "3 2:2 3:1\n2 1:1 3:1\n1\n0 3:1\n",
    "vw": "3 | goal:2 red:1\n2 | bank:1 red:1\n1 |\n | red:1\n",
    "fasttext": "__label__sport goal goal red\n__label__money red bank\n__label__art\nred\n",
    "label-text": "sport goal goal red\nmoney red bank\nart\n? red\n",
    "csv": "label,text\nsport,goal goal red\nmoney,red bank\nart,\n,red\n",
    "arff": "{1 2,2 1,3 'sport'}\n{0 1,2 1,3 'money'}\n{3 'art'}\n{2 1,3 ?}\n",
}


@pytest.mark.parametrize("format_name", EXPECTED_ROWS_BY_FORMAT)
def test_filter_empty_and_unlabeled_rows_are_kept(filter_file, format_name):
    text = format_tsv([*DOCUMENTS, ("", "seeing red")])
    result = filter_file("in.tsv", text, "--to", format_name)
    assert result.stdout.split("@data\n")[-1] == EXPECTED_ROWS_BY_FORMAT[format_name]
    result.assert_stderr_contains("1 row", "kept")


def test_npz_multilabel_input_stores_labels_and_terms(filter_file, tmp_path):
    text = "__label__sport __label__art goal goal\nred\n__label__money bank\n"
    filter_file("in.ft", text, "-o", "out.npz")
    matrix = sparse.load_npz(tmp_path / "out.npz")
    assert matrix.toarray().tolist() == [[0, 2, 0], [0, 0, 1], [1, 0, 0]]
    with np.load(tmp_path / "out.npz") as archive:
        assert archive["terms"].tolist() == TERMS
        assert archive["classes"].tolist() == ["art", "money", "sport"]
        assert archive["labels"].tolist() == [1, 3, 0, 2]
        assert archive["label_indptr"].tolist() == [0, 2, 3, 4]


def test_parquet_from_parquet_keeps_column_types(filter_file, tmp_path):
    labels = [label for label, _ in DOCUMENTS]
    texts = [text for _, text in DOCUMENTS]
    columns = {"id": pa.array([7, None, 9], pa.int16()), "label": labels, "text": texts}
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    filter_file("in.parquet", buffer.getvalue(), "-o", "out")
    actual = pq.read_table(tmp_path / "out")
    filtered_texts = [text for _, text in FILTERED_DOCUMENTS]
    assert actual.to_pydict() == {"id": [7, None, 9], "label": labels, "text": filtered_texts}
    assert actual["id"].type == pa.int16()


def test_typed_formats_multilabel_input_gives_label_lists(filter_file, tmp_path):
    text = "__label__sport __label__art a goal\n__label__art red\n"
    expected = [{"label": ["sport", "art"], "text": "goal"}, {"label": ["art"], "text": "red"}]
    assert filter_file("in.ft", text, "--to", "jsonl").stdout == format_records(expected)
    filter_file("in.ft", text, "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected


def test_svmlight_no_label_option_writes_placeholder(filter_file):
    content = "".join(f"{text}\n" for _, text in DOCUMENTS)
    result = filter_file("in.txt", content, "--no-label", "--to", "svmlight")
    assert result.stdout == "0 2:2 3:1\n0 1:1 3:1\n0\n"


def test_filter_without_label_column_ignores_id_and_keeps_empty_rows(filter_file):
    text = "id,title,text\n1,red,a goal for us all\n2,,\n,,\n3,bank,more of the same\n"
    result = filter_file("in.csv", text, "--text", "title,text", "--to", "svmlight")
    assert result.stdout == "0 2:1 3:1\n0\n0\n0 1:1\n"
