"""Saves a DataFrame in each input format and container, with common third-party writers.

A format's saver takes the frame and a path without an extension, and returns the file's path.
"""

import bz2
import gzip
import lzma
import math
import tarfile
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
from xopen import xopen


def format_durations(frame):
    """Return `frame` with its durations as text, for a format that has no such type."""
    names = frame.select_dtypes("timedelta").columns
    return frame.assign(**{name: frame[name].map(str, "ignore") for name in names})


def make_text_saver(extension, **options):
    """Return a saver that calls `DataFrame.to_csv` with `options`."""

    def save_text(frame, stem):
        path = stem.with_suffix(extension)
        frame.to_csv(path, **{"index": False} | options)
        return path

    return save_text


def make_json_saver(extension, **options):
    """Return a saver that calls `DataFrame.to_json` with `options`."""

    def save_json(frame, stem):
        path = stem.with_suffix(extension)
        frame.to_json(path, date_format="iso", **options)
        return path

    return save_json


def save_duckdb_csv(frame, stem):
    with duckdb.connect() as connection:
        path = stem.with_suffix(".csv")
        connection.from_df(frame).write_csv(str(path))
    return path


def save_polars_jsonl(frame, stem):
    path = stem.with_suffix(".jsonl")
    pl.from_pandas(frame).write_ndjson(path)
    return path


def save_parquet(frame, stem):
    path = stem.with_suffix(".parquet")
    frame.to_parquet(path, index=False)
    return path


def save_recast_parquet(frame, stem):
    """Save `frame` as Parquet, with each column cast to a different Arrow type."""
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    types = {
        pa.float64(): pa.float32(),
        pa.int64(): pa.decimal128(24, 3),
        pa.duration("us"): pa.duration("s"),
        pa.timestamp("us"): pa.timestamp("ns", "Asia/Tokyo"),
        pa.large_string(): pa.string(),
    }
    schema = pa.schema(field.with_type(types.get(field.type, field.type)) for field in table.schema)
    path = stem.with_suffix(".parquet")
    pyarrow.parquet.write_table(table.cast(schema), path)
    return path


def save_feather(frame, stem):
    path = stem.with_suffix(".feather")
    pyarrow.feather.write_feather(frame.reset_index(drop=True), path)
    return path


def save_arrow_stream(frame, stem):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    path = stem.with_suffix(".arrows")
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=17)
    return path


def save_xlsx(frame, stem):
    path = stem.with_suffix(".xlsx")
    format_durations(frame).to_excel(path, index=False)
    return path


def save_ods(frame, stem):
    def format_cell(value):
        if pd.isna(value):
            return "<table:table-cell/>"
        if type(value) in (int, float):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        paragraph = f"<text:p>{escape(str(value))}</text:p>"
        return f'<table:table-cell office:value-type="string">{paragraph}</table:table-cell>'

    rows = "".join(
        f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>"
        for row in [frame.columns, *frame.astype(object).to_numpy()]
    )
    path = stem.with_suffix(".ods")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    return path


def save_arff(frame, stem):
    def format_cell(value):
        if pd.isna(value):
            return "?"
        return str(value) if type(value) in (int, float) else repr(str(value))

    lines = ["@relation data"]
    for name, column in frame.items():
        if name == "text":
            declaration = "string"
        elif column.dtype.kind in "if":
            declaration = "numeric"
        elif column.dtype.kind == "M":
            declaration = "date 'yyyy-MM-dd HH:mm:ss'"
        else:
            declaration = "{" + ",".join(map(format_cell, sorted(set(column.dropna())))) + "}"
        lines.append(f"@attribute {name} {declaration}")
    lines += [
        "@data",
        *(",".join(map(format_cell, row)) for row in frame.astype(object).to_numpy()),
    ]
    return write_lines(stem.with_suffix(".arff"), lines)


def save_svmlight(frame, stem):
    """Save `frame`, whose feature columns are named by their svmlight indices."""
    lines = (
        " ".join(
            [row.pop("label", ""), *(f"{name}:{value}" for name, value in row.items() if value)]
        ).strip()
        for row in frame.to_dict("records")
    )
    return write_lines(stem.with_suffix(".svm"), lines)


def make_line_saver(prefix):
    """Return a saver that writes one document per line, after `prefix` and its label."""

    def save_lines(frame, stem):
        lines = prefix + frame["label"] + " " + frame["text"] if "label" in frame else frame["text"]
        return write_lines(stem.with_suffix(".txt"), lines)

    return save_lines


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


COLUMN_FORMATS = {
    "csv": make_text_saver(".csv"),
    "csv with an index": make_text_saver(".csv", index=True),
    "csv from Excel": make_text_saver(".csv", encoding="utf-8-sig", lineterminator="\r\n"),
    "csv with decimal commas": make_text_saver(".csv", sep=";", decimal=","),
    "csv with NA": make_text_saver(".csv", na_rep="NA"),
    "csv from DuckDB": save_duckdb_csv,
    "tsv": make_text_saver(".tsv", sep="\t", na_rep="\\N"),
    "txt": make_text_saver(".txt", sep="|", na_rep="NULL"),
    "jsonl": make_json_saver(".jsonl", orient="records", lines=True),
    "jsonl from Polars": save_polars_jsonl,
    **{
        f"json {orient}": make_json_saver(".json", orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "parquet": save_parquet,
    "parquet recast": save_recast_parquet,
    "feather": save_feather,
    "arrow stream": save_arrow_stream,
    "xlsx": save_xlsx,
    "ods": save_ods,
}
LINE_FORMATS = {"fasttext": make_line_saver("__label__"), "label-text": make_line_saver("")}


def save_shards(savers, frame, directory):
    """Save consecutive parts of `frame`, one with each of `savers`, and return their paths."""
    directory.mkdir()
    shard_size = math.ceil(len(frame) / len(savers))
    return [
        saver(frame[index * shard_size : (index + 1) * shard_size], directory / f"part-{index:05}")
        for index, saver in enumerate(savers)
    ]


def make_compressor(extension, open_file):
    """Return a container function that compresses one file with `open_file`."""

    def save_compressed(saver, frame, directory):
        [path] = save_shards([saver], frame, directory)
        compressed_path = Path(f"{path}{extension}")
        with open_file(compressed_path, "wb") as file:
            file.write(path.read_bytes())
        return compressed_path

    return save_compressed


def make_archiver(archive_format, shard_count):
    """Return a container function that archives `shard_count` files."""

    def save_archive(saver, frame, directory):
        save_shards([saver] * shard_count, frame, directory)
        return create_archive(directory, archive_format)

    return save_archive


def create_archive(directory, archive_format):
    """Store the files of `directory` in a `tar.gz`, or in reverse name order in a `zip`."""
    is_zip = archive_format == "zip"
    files = sorted((path for path in directory.rglob("*") if path.is_file()), reverse=is_zip)
    path = Path(f"{directory}.{archive_format}")
    with zipfile.ZipFile(path, "w") if is_zip else tarfile.open(path, "w:gz") as archive:
        add_member = archive.write if is_zip else archive.add
        for file in files:
            add_member(file, file.relative_to(directory.parent))
    return path


def save_directory(saver, frame, directory):
    """Save `frame` as three shards in `directory`."""
    save_shards([saver] * 3, frame, directory)
    return directory


CONTAINERS = {
    "file": lambda saver, frame, directory: save_shards([saver], frame, directory),
    "files": lambda saver, frame, directory: save_shards([saver] * 2, frame, directory),
    "directory": save_directory,
    "gz": make_compressor(".gz", gzip.open),
    "bz2": make_compressor(".bz2", bz2.open),
    "xz": make_compressor(".xz", lzma.open),
    "zst": make_compressor(".zst", xopen),
    "zip": make_archiver("zip", 1),
    "zip of shards": make_archiver("zip", 3),
    "tar.gz of shards": make_archiver("tar.gz", 2),
}
"""Each takes a format's saver, a frame and a new directory, and returns the input to read."""


def save_class_files(frame, directory):
    """Save one text file per class, with one document per line."""
    for label, texts in frame.groupby("label")["text"]:
        write_lines(directory / f"{label}.txt", texts)
    return directory


def save_class_directories(frame, directory):
    """Save one subdirectory per class, with one file per document."""
    for index, row in enumerate(frame.itertuples()):
        write_lines(directory / row.label / f"{index:04}.txt", [row.text])
    return directory


def save_partitions(frame, directory):
    """Save a Parquet dataset with Hive partitions by label."""
    frame.to_parquet(directory, partition_cols=["label"], index=False)
    return directory


def save_hugging_face(frame, directory):
    import datasets

    dataset = datasets.Dataset.from_pandas(frame, preserve_index=False)
    if "label" in frame:
        dataset = dataset.class_encode_column("label")
    dataset.save_to_disk(directory, num_shards=2)
    return directory
