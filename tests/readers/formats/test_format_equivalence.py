"""One corpus and one table give the same ranking in every input format."""

import bz2
import fcntl
import gzip
import io
import lzma
import termios

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.format_data import (
    CORPUS_LABELS,
    CORPUS_TEXTS,
    DOCUMENTS,
    TABLE_ROWS,
    TABLE_WITH_HEADER,
    assert_matches_corpus,
)
from helpers.runner import Result
from helpers.scores import approx_printed
from helpers.serialization import convert_to_records, format_csv, format_jsonl, format_tsv
from reference.columns import compute_column_score
from reference.corpus import ReferenceCorpus

CLASS_NAMES = ("c0", "c1", "c2")
CORPUS_HEADER = ("label", "text")
CORPUS_WITH_HEADER = [CORPUS_HEADER, *DOCUMENTS]
TEXT_LABEL_PAIRS = [(text, label) for label, text in DOCUMENTS]
NUMBERED_DOCUMENTS = [(index, label, text) for index, (label, text) in enumerate(DOCUMENTS)]
TABLE_HEADER = TABLE_WITH_HEADER[0]
*TABLE_COLUMNS, TABLE_LABELS = zip(*TABLE_ROWS, strict=True)
F_SCORES = [compute_column_score(column, TABLE_LABELS, "f") for column in TABLE_COLUMNS]
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
CORPUS_ARFF_HEADER = "@relation r\n@attribute text string\n@attribute topic {c0,c1,c2}\n@data\n"
TABLE_ARFF_HEADER = (
    "% A comment\n@RELATION r\n@attribute x numeric\n@attribute y real\n@attribute z numeric\n"
    "@attribute outcome {0,1}\n\n@data\n"
)


def encode_parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(convert_to_records(rows)), buffer, row_group_size=16)
    return buffer.getvalue()


def encode_typed_parquet():
    """Return the corpus with the column types that pandas and Polars write."""
    labels = pa.array(CORPUS_LABELS).dictionary_encode()
    texts = pa.array(CORPUS_TEXTS, pa.large_string())
    buffer = io.BytesIO()
    pq.write_table(pa.table({"label": labels, "text": texts}), buffer)
    return buffer.getvalue()


def encode_xlsx(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def format_documents(template, documents=DOCUMENTS):
    """Return one line per document: `template` with its `{label}` and `{text}`."""
    return "".join(template.format(label=label, text=text) + "\n" for label, text in documents)


def format_sparse_arff_row(row):
    entries = [f"{index} {value}" for index, value in enumerate(row) if value]
    return "{" + ", ".join(entries) + "}\n"


def format_svmlight_row(row):
    *values, label = row
    entries = [f"{index}:{value}" for index, value in enumerate(values, 1) if value]
    return " ".join([str(label), *entries]) + " # note\n"


def select_documents(class_name):
    return [(label, text) for label, text in DOCUMENTS if label == class_name]


def collect_output_classes(result):
    return {row["class"] for row in result.rows} - {""}


# For each file name, the content and the options that it needs.
CORPUS_FILES = {
    "header.tsv": (format_tsv(DOCUMENTS), ""),
    "no_header.tsv": (format_tsv(DOCUMENTS, header=None), ""),
    "label_last.txt": (format_tsv(TEXT_LABEL_PAIRS, header=None), ""),
    "label_last.csv": (format_csv([("review", "stars"), *TEXT_LABEL_PAIRS]), ""),
    "no_header.csv": (format_csv(DOCUMENTS), ""),
    "with_ids.csv": (format_csv([("id", *CORPUS_HEADER), *NUMBERED_DOCUMENTS]), ""),
    "numbered.tsv": (format_tsv(TEXT_LABEL_PAIRS, header=None), "--no-header --label 2 --text 1"),
    "odd_header.tsv": (format_tsv(DOCUMENTS, header=("c0", "w0 w1 w2")), "--header"),
    "carets.txt": (format_documents("{label}^'{text}^'"), "--from csv --delimiter ^ --quote '"),
    "corpus.jsonl": (format_jsonl(CORPUS_WITH_HEADER), ""),
    "corpus.parquet": (encode_parquet(CORPUS_WITH_HEADER), ""),
    "typed.parquet": (encode_typed_parquet(), ""),
    "corpus.xlsx": (encode_xlsx(CORPUS_WITH_HEADER), ""),
    "fasttext.txt": (format_documents("__label__{label} {text}"), ""),
    "fasttext_last.txt": (format_documents("{text} __label__{label}"), "--from fasttext"),
    "spaced.txt": (format_documents("{label} {text}"), "--from label-text"),
    "corpus.arff": (CORPUS_ARFF_HEADER + format_documents("'{text}',{label}"), ""),
    "corpus.jsonl.gz": (gzip.compress(format_jsonl(CORPUS_WITH_HEADER).encode()), ""),
}
TABLE_FILES = {
    "table.tsv": (format_tsv(TABLE_ROWS, header=TABLE_HEADER), ""),
    "no_header.csv": (format_csv(TABLE_ROWS), "--label 4"),
    "table.jsonl": (format_jsonl(TABLE_WITH_HEADER), ""),
    "table.parquet": (encode_parquet(TABLE_WITH_HEADER), ""),
    "table.xlsx": (encode_xlsx(TABLE_WITH_HEADER), ""),
    "dense.arff": (TABLE_ARFF_HEADER + format_csv(TABLE_ROWS), ""),
    "sparse.arff": (TABLE_ARFF_HEADER + "".join(map(format_sparse_arff_row, TABLE_ROWS)), ""),
    "table.svm": ("".join(map(format_svmlight_row, TABLE_ROWS)), ""),
}


@pytest.mark.parametrize("file_name", CORPUS_FILES)
def test_corpus_any_format_matches_reference(featsel, write_file, file_name):
    content, options = CORPUS_FILES[file_name]
    assert_matches_corpus(featsel("score", write_file(file_name, content), *options.split()))


@pytest.mark.parametrize(
    "file_name", ["no_header.csv", "corpus.jsonl", "corpus.parquet", "fasttext.txt"]
)
def test_stdin_format_is_detected_from_content(featsel, file_name):
    content, _ = CORPUS_FILES[file_name]
    assert_matches_corpus(featsel("score", stdin=content))


@pytest.mark.parametrize("file_name", TABLE_FILES)
def test_table_any_format_matches_reference(featsel, write_file, file_name):
    content, options = TABLE_FILES[file_name]
    result = featsel("score", write_file(file_name, content), "-m", "f", *options.split())
    result.assert_read(40, 2, "rows")
    assert [score for _, score in sorted(result.scores.items())] == approx_printed(F_SCORES)


@pytest.mark.parametrize("extension", COMPRESSORS)
def test_compressed_input_two_members_matches_reference(featsel, write_file, extension):
    data = format_tsv(DOCUMENTS).encode()
    compress = COMPRESSORS[extension]
    compressed = compress(data[:500]) + compress(data[500:])
    assert_matches_corpus(featsel("score", write_file(f"in.tsv.{extension}", compressed)))
    assert_matches_corpus(featsel("score", stdin=compressed))


def test_compressed_stdin_split_magic_bytes_matches_reference(featsel):
    compressed = gzip.compress(format_tsv(DOCUMENTS).encode())
    with featsel.start("score") as process:
        process.stdin.write(compressed[:1])
        process.stdin.flush()
        # Wait until the process has read that byte, so that the pipe is empty.
        while fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4)) != bytes(4):
            assert process.poll() is None
        stdout, stderr = process.communicate(compressed[1:])
    assert_matches_corpus(Result(process.returncode, stdout.decode(), stderr.decode()))


def test_class_directories_with_hidden_files_match_reference(featsel, write_file):
    for index, label, text in NUMBERED_DOCUMENTS:
        write_file(f"corpus/{label}/{index}.txt", text.replace(" ", "\n", 2))
    write_file("corpus/.DS_Store", b"\x00\xff")
    write_file("corpus/c0/.DS_Store", b"\x00\xff")
    result = featsel("score", "corpus")
    assert_matches_corpus(result)
    assert collect_output_classes(result) == set(CLASS_NAMES)


def test_class_files_match_reference(featsel, write_file):
    paths = [
        write_file(f"corpus/{name}.txt", format_documents("{text}", select_documents(name)))
        for name in CLASS_NAMES
    ]
    assert_matches_corpus(featsel("score", "corpus"))
    result = featsel("score", *paths, "--from", "class-files")
    assert_matches_corpus(result)
    assert collect_output_classes(result) == set(CLASS_NAMES)


def test_multiple_inputs_different_headers_and_formats_match_reference(featsel, write_file):
    tsv_path = write_file("a.tsv", format_tsv(DOCUMENTS[:20]).removesuffix("\n"))
    csv_path = write_file("b.csv", format_csv([("text", "label"), *TEXT_LABEL_PAIRS[20:40]]))
    result = featsel("score", tsv_path, csv_path, "-", stdin=format_tsv(DOCUMENTS[40:]))
    assert_matches_corpus(result)


def test_multiple_inputs_one_class_each_match_reference(featsel, write_file):
    paths = [write_file(f"{name}.tsv", format_tsv(select_documents(name))) for name in CLASS_NAMES]
    assert_matches_corpus(featsel("score", *paths))


def test_multiple_tables_reordered_columns_are_matched_by_name(featsel, write_file):
    first_path = write_file("a.csv", format_csv([TABLE_HEADER, *TABLE_ROWS[:20]]))
    reversed_rows = [row[::-1] for row in [TABLE_HEADER, *TABLE_ROWS[20:]]]
    second_path = write_file("b.csv", format_csv(reversed_rows))
    result = featsel("score", first_path, second_path, "-m", "f")
    assert result.scores == approx_printed(dict(zip("xyz", F_SCORES, strict=True)))


def test_multiple_text_columns_form_one_document(featsel):
    rows = [(label, *text.split(" ", 1), "not selected here") for label, text in DOCUMENTS]
    content = format_csv([("label", "title", "body", "note"), *rows])
    assert_matches_corpus(featsel("score", "--text", "Title,3", stdin=content))


@pytest.mark.parametrize("file_name", ["in.txt", "in.jsonl", "in.parquet"])
def test_multilabel_corpus_any_format_matches_reference(featsel, write_file, file_name):
    documents = [
        ([label, "extra"] if index % 3 else [label], text)
        for index, label, text in NUMBERED_DOCUMENTS
    ]
    fasttext_lines = [
        "".join(f"__label__{label} " for label in labels) + f"{text}\n"
        for labels, text in documents
    ]
    contents = {
        "in.txt": "".join(fasttext_lines),
        "in.jsonl": format_jsonl([CORPUS_HEADER, *documents]),
        "in.parquet": encode_parquet([CORPUS_HEADER, *documents]),
    }
    result = featsel("score", write_file(file_name, contents[file_name]))
    result.assert_read(60, 4)
    assert result.scores == approx_printed(ReferenceCorpus(documents).compute_scores("ig", "max"))


def test_csv_quote_none_reads_quotes_as_text(featsel):
    content = format_documents('{label},"{text}')
    assert_matches_corpus(featsel("score", "--from", "csv", "--quote", "none", stdin=content))
