"""Parquet, Arrow IPC and in-memory Arrow streams, as real libraries produce them."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from featsel_cli import DataError, count_terms
from featsel_cli.core.schema import Dialect
from featsel_cli.readers import blocks
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.readers.formats.arrow_ipc import ArrowIpcReader
from featsel_cli.readers.formats.in_memory import create_in_memory_reader
from featsel_cli.readers.formats.parquet import ParquetReader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream
from helpers.dependencies import require_module
from helpers.format_data import (
    CORPUS_COLUMNS,
    CORPUS_LABELS,
    CORPUS_SCORES,
    CORPUS_TEXTS,
    DOCUMENTS,
    assert_matches_corpus,
)
from helpers.scores import approx_printed, compute_api_scores
from reference.corpus import ReferenceCorpus

TOKEN_LISTS = [text.split() for text in CORPUS_TEXTS]
CLASS_NAMES = ["c2", "c0", "c1"]
CLASS_CODES = [CLASS_NAMES.index(label) for label in CORPUS_LABELS]
CLASS_LABEL_FEATURE = {"names": CLASS_NAMES, "_type": "ClassLabel"}
EXPECTED_SCORES = approx_printed(CORPUS_SCORES)


def write_ipc(table, path, create_writer=pa.ipc.new_stream):
    with create_writer(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=25)
    return path


def write_parquet(table, path):
    pq.write_table(table, path)
    return path


def write_dask_partition(path):
    import dask.dataframe

    directory = path.with_name("parts")
    dask.dataframe.from_pandas(pd.DataFrame(CORPUS_COLUMNS), 1).to_parquet(directory)
    (directory / "part.0.parquet").rename(path)


def add_hugging_face_features(table, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return table.replace_schema_metadata(metadata)


def create_polars_frame():
    return pl.DataFrame(CORPUS_COLUMNS).with_columns(pl.col("label").cast(pl.Categorical))


def read_string_blocks(reader):
    """Return, for each block of `reader`, its first two columns as string arrays."""
    dialect = reader.resolve_dialect(Dialect("", ""))
    projection = ColumnProjection((0, 1))
    string_blocks = []
    for block in reader.iter_blocks(dialect, projection):
        columns = reader.parse_block(block, dialect, projection).columns
        string_blocks.append([cast_to_strings(columns[0]), cast_to_strings(columns[1])])
    return string_blocks


WRITERS = {
    "pandas Feather": lambda path: pd.DataFrame(CORPUS_COLUMNS).astype("category").to_feather(path),
    "pandas index": lambda path: pd.DataFrame(CORPUS_COLUMNS, index=CORPUS_TEXTS).to_parquet(path),
    "Polars file": lambda path: create_polars_frame().write_ipc(path, compression="zstd"),
    "Polars stream": lambda path: create_polars_frame().write_ipc_stream(path),
    "Polars tokens": lambda path: pl.DataFrame(CORPUS_COLUMNS | {"text": TOKEN_LISTS}).write_ipc(
        path
    ),
    "Polars Parquet": lambda path: create_polars_frame().write_parquet(path),
    "DuckDB": lambda path: duckdb.from_df(pd.DataFrame(CORPUS_COLUMNS)).to_parquet(str(path)),
    "Dask": write_dask_partition,
}
TEXT_COLUMNS = {
    "string_view": pa.array(CORPUS_TEXTS, pa.string_view()),
    "binary": pa.array(CORPUS_TEXTS, pa.binary()),
    "dictionary": pa.array(CORPUS_TEXTS).dictionary_encode(),
    "run_end_encoded": pc.run_end_encode(pa.array(CORPUS_TEXTS)),
    "extension": pa.array(CORPUS_TEXTS, pa.json_()),
    "list with nulls": pa.array([[None, *tokens, None] for tokens in TOKEN_LISTS]),
    "list_view": pa.array(TOKEN_LISTS, pa.list_view(pa.string_view())),
    "list of lists": pa.array([[tokens[:1], None, tokens[1:]] for tokens in TOKEN_LISTS]),
    "list of structs": pa.array(
        [[{"a": first, "b": "\n".join(rest), "c": None}] for first, *rest in TOKEN_LISTS]
    ),
    "map": pa.array(
        [[(first, " ".join(rest))] for first, *rest in TOKEN_LISTS], pa.map_("string", "string")
    ),
}


@pytest.mark.parametrize("writer_name", WRITERS)
def test_columnar_file_from_library_matches_reference(tmp_path, writer_name):
    WRITERS[writer_name](tmp_path / "data")
    assert compute_api_scores(tmp_path / "data") == EXPECTED_SCORES


@pytest.mark.parametrize("type_name", TEXT_COLUMNS)
def test_text_column_any_arrow_type_matches_reference(tmp_path, type_name):
    table = pa.table({"label": CORPUS_LABELS, "text": TEXT_COLUMNS[type_name]})
    assert compute_api_scores(write_ipc(table, tmp_path / "a.arrow")) == EXPECTED_SCORES


@pytest.mark.parametrize("write_table", [write_ipc, write_parquet])
def test_columnar_file_flattens_structs_and_ignores_binary_columns(tmp_path, write_table):
    posts = [{"body": {"text": text}, "image": b"\xff\xd8"} for text in CORPUS_TEXTS]
    keys = pa.array([b"\xff" * 16] * 60, pa.uuid())
    table = pa.table({"key": keys, "raw": [b"\xff"] * 60, "post": posts, "label": CORPUS_LABELS})
    path = write_table(table, tmp_path / "data")
    actual = compute_api_scores(path)
    assert actual == EXPECTED_SCORES
    assert compute_api_scores(path, text="post.body.text") == actual
    with pytest.raises(DataError, match=r"binary.* as text"):
        compute_api_scores(path, text="raw")


def test_ipc_stream_on_stdin_is_read_unless_truncated(featsel, tmp_path):
    content = write_ipc(pa.table(CORPUS_COLUMNS), tmp_path / "a").read_bytes()
    assert_matches_corpus(featsel("score", stdin=content))
    featsel("score", stdin=content[:-200]).assert_error("truncated")


def test_ipc_file_is_distinguished_from_count_file_by_metadata(tmp_path):
    path = tmp_path / "a.arrow"
    count_terms(DOCUMENTS).save(path)
    assert compute_api_scores(path) == EXPECTED_SCORES
    path.write_bytes(path.read_bytes().replace(b"featsel", b"featseL"))
    with pytest.raises(DataError, match="count file"):
        compute_api_scores(path)
    write_ipc(pa.table(CORPUS_COLUMNS), path, pa.ipc.new_file)
    assert compute_api_scores(path) == EXPECTED_SCORES


@pytest.mark.parametrize(
    "list_feature",
    [
        [CLASS_LABEL_FEATURE],
        {"feature": CLASS_LABEL_FEATURE, "length": -1, "id": None, "_type": "Sequence"},
        {"feature": CLASS_LABEL_FEATURE, "_type": "List"},
    ],
    ids=["JSON list", "Sequence", "List"],
)
def test_class_label_lists_are_decoded(tmp_path, list_feature):
    code_lists = [[code, 0] if index % 3 else [] for index, code in enumerate(CLASS_CODES)]
    table = pa.table({"labels": [*code_lists, [-1], None], "text": [*CORPUS_TEXTS, "x", "y"]})
    table = add_hugging_face_features(table, labels=list_feature)
    path = write_parquet(table, tmp_path / "a.parquet")
    documents = [
        (list({CLASS_NAMES[code] for code in codes}), text)
        for codes, text in zip(code_lists, CORPUS_TEXTS, strict=True)
    ]
    expected = ReferenceCorpus(documents).compute_scores("ig", "max")
    assert count_terms(path).classes.keys() == set(CLASS_NAMES)
    assert compute_api_scores(path) == approx_printed(expected)


def test_class_label_code_out_of_range_reports_row(tmp_path):
    table = pa.table({"label": [*CLASS_CODES[:-1], 3], "text": CORPUS_TEXTS})
    table = add_hugging_face_features(table, label=CLASS_LABEL_FEATURE)
    with pytest.raises(DataError, match=r"row 60: .*code 3 .*c2, c0, c1"):
        compute_api_scores(write_parquet(table, tmp_path / "a.parquet"))


@pytest.fixture
def hugging_face_dataset():
    """Return the corpus and two unlabeled rows, with `ClassLabel`s at the top and in a struct."""
    datasets = require_module("datasets")
    columns = {
        "text": [*CORPUS_TEXTS, "x", "y"],
        "label": [*CLASS_CODES, -1, None],
        "notes": [{"tags": [1, 0], "seen": True}] * 62,
    }
    dataset = datasets.Dataset.from_dict(columns)
    label = datasets.ClassLabel(names=CLASS_NAMES)
    notes = {"tags": datasets.List(label), "seen": datasets.Value("bool")}
    return dataset.cast(datasets.Features(dataset.features | {"label": label, "notes": notes}))


@pytest.fixture
def hugging_face_path(hugging_face_dataset, tmp_path):
    """Return the Arrow file that `save_to_disk` writes for `hugging_face_dataset`."""
    hugging_face_dataset.save_to_disk(tmp_path / "saved")
    [path] = (tmp_path / "saved").glob("*.arrow")
    return path


def test_hugging_face_files_match_reference(hugging_face_dataset, hugging_face_path, tmp_path):
    hugging_face_dataset.to_parquet(tmp_path / "in.parquet")
    actual = compute_api_scores(hugging_face_path)
    assert actual == EXPECTED_SCORES
    assert compute_api_scores(tmp_path / "in.parquet") == actual


def test_filter_to_parquet_preserves_hugging_face_features(
    featsel, hugging_face_dataset, hugging_face_path, tmp_path
):
    result = featsel("filter", hugging_face_path, "-k", 5, "-o", "out.parquet")
    result.assert_stderr_contains("62 documents")
    table = pq.read_table(tmp_path / "out.parquet")
    actual_features = require_module("datasets").Features.from_arrow_schema(table.schema)
    assert actual_features == hugging_face_dataset.features
    assert table["label"].to_pylist() == [*CLASS_CODES, -1, None]
    assert table["notes"].to_pylist() == [{"tags": [1, 0], "seen": True}] * 62


def test_filter_to_jsonl_decodes_class_labels(featsel, hugging_face_path):
    result = featsel("filter", hugging_face_path, "-k", 5, "--to", "jsonl")
    first_row = json.loads(result.stdout.split("\n")[0])
    assert first_row["label"] == CORPUS_LABELS[0]
    assert first_row["notes"] == {"tags": ["c0", "c2"], "seen": True}


def test_hugging_face_reader_applies_selection(hugging_face_dataset):
    selection = hugging_face_dataset.select([5, 2])
    for dataset in (selection, selection.to_iterable_dataset()):
        [[texts, labels]] = read_string_blocks(create_in_memory_reader(dataset))
        assert texts.to_pylist() == [CORPUS_TEXTS[5], CORPUS_TEXTS[2]]
        assert labels.to_pylist() == [CORPUS_LABELS[5], CORPUS_LABELS[2]]


def test_in_memory_reader_dataset_dict_lists_splits(hugging_face_dataset):
    splits = require_module("datasets").DatasetDict(train=hugging_face_dataset)
    with pytest.raises(DataError, match="splits train"):
        create_in_memory_reader(splits)


def test_filter_to_parquet_preserves_pandas_index_and_categories(featsel, tmp_path):
    label_dtype = pd.CategoricalDtype([*CLASS_NAMES, "unused"], ordered=True)
    index = pd.Index(range(0, 600, 10), name="key")
    frame = pd.DataFrame(CORPUS_COLUMNS, index).astype({"label": label_dtype})
    frame.iloc[[*range(59, 1, -1), 0, 1]].to_parquet(tmp_path / "in.parquet")
    result = featsel("filter", "in.parquet", "-k", 5, "-o", "out.parquet")
    result.assert_stderr_contains("60 documents")
    expected = pd.read_parquet(tmp_path / "in.parquet")["label"]
    actual = pd.read_parquet(tmp_path / "out.parquet")["label"]
    pd.testing.assert_series_equal(actual, expected)


@pytest.mark.parametrize(
    ("write_table", "reader_class"), [(write_ipc, ArrowIpcReader), (write_parquet, ParquetReader)]
)
@pytest.mark.parametrize("encoding", ["plain", "dictionary", "string_view"])
def test_blocks_uneven_rows_are_bounded_by_decoded_size(
    tmp_path, write_table, reader_class, encoding
):
    texts = pa.array(
        [f"{index} " + "word " * (1000 if index >= 2000 else 1) for index in range(4000)]
    )
    columns_by_encoding = {
        "plain": texts,
        "dictionary": texts.dictionary_encode(),
        "string_view": texts.cast(pa.string_view()),
    }
    table = pa.table({"label": np.arange(4000) % 2, "text": columns_by_encoding[encoding]})
    stream = InputStream(InputPath(str(write_table(table, tmp_path / "data"))))
    text_blocks = [block_texts for _, block_texts in read_string_blocks(reader_class(stream))]
    stream.close()
    assert pa.concat_arrays(text_blocks).to_pylist() == texts.to_pylist()
    assert len(text_blocks) < 12
    assert max(block_texts.nbytes for block_texts in text_blocks) < 3 * blocks.BLOCK_BYTES


@pytest.mark.parametrize(
    "create_data",
    [
        create_polars_frame,
        lambda: pa.table(CORPUS_COLUMNS),
        lambda: duckdb.from_arrow(pa.table(CORPUS_COLUMNS)),
    ],
    ids=["Polars", "pyarrow", "DuckDB"],
)
def test_in_memory_reader_restartable_stream_is_read_twice(create_data):
    data = create_data()
    for _ in range(2):
        [[labels, texts]] = read_string_blocks(create_in_memory_reader(data))
        assert labels.to_pylist() == CORPUS_LABELS
        assert texts.to_pylist() == CORPUS_TEXTS


def test_in_memory_reader_pairs_return_none():
    assert create_in_memory_reader(DOCUMENTS) is None


def test_in_memory_reader_consumed_stream_raises():
    stream = pa.table(CORPUS_COLUMNS).to_reader(max_chunksize=7)
    # Creating a reader does not consume the stream.
    assert create_in_memory_reader(stream) is not None
    [[_, texts]] = read_string_blocks(create_in_memory_reader(stream))
    assert texts.to_pylist() == CORPUS_TEXTS
    with pytest.raises(DataError, match="only once"):
        read_string_blocks(create_in_memory_reader(stream))
