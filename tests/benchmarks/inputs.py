"""The inputs of the speed benchmarks, each created on first use and kept in a cache directory."""

import os
import random
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import corpora
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from synthetic import CYRILLIC, DEVANAGARI, write_numeric_table, write_zipf_corpus
from xopen import xopen

CACHE_DIRECTORY = Path(os.environ.get("FEATSEL_BENCH_CACHE", "build/bench")).resolve()
DOCUMENT_FILE_COUNT = 100_000
ARFF_CLASSES = ",".join(f"class{index}" for index in range(20))
ARFF_HEADER = f"@relation r\n@attribute text string\n@attribute label {{{ARFF_CLASSES}}}\n@data\n"


class CachedInput:
    """A file or directory in the cache, which `write(path, **write_options)` creates."""

    def __init__(self, file_name, write, **write_options):
        self._path = CACHE_DIRECTORY / file_name
        self._write = partial(write, **write_options)

    def ensure_exists(self):
        """Create the input unless it is cached, and return its path."""
        if not self._path.exists():
            CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
            partial_path = self._path.with_name(f"partial.{self._path.name}")
            shutil.rmtree(partial_path, ignore_errors=True)
            self._write(partial_path)
            partial_path.rename(self._path)
        return self._path


def prepare_input(input_name):
    """Return the path of `input_name`, a key of PUBLIC_INPUTS or of CACHED_INPUTS."""
    if input_name in PUBLIC_INPUTS:
        return corpora.get_data_path(PUBLIC_INPUTS[input_name])
    return CACHED_INPUTS[input_name].ensure_exists()


class _InputPaths:
    """A mapping for `str.format_map` that prepares only the inputs that are looked up."""

    def __getitem__(self, input_name):
        return prepare_input(input_name)


def expand_input_paths(template):
    """Return `template` with each `{input_name}` replaced by the path of that input."""
    return template.format_map(_InputPaths())


def _read_table(input_name):
    """Return the TSV corpus `input_name` as an Arrow table with the columns label and text."""
    return pyarrow.csv.read_csv(
        prepare_input(input_name),
        pyarrow.csv.ReadOptions(column_names=["label", "text"], block_size=1 << 24),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
    )


def _iterate_documents(input_name):
    """Return an iterator over the (label, text) pairs of the TSV corpus `input_name`."""
    columns = _read_table(input_name).to_pydict()
    return zip(columns["label"], columns["text"], strict=True)


def _write_public_corpus(path, read_corpus, megabytes=0):
    """Write the documents of `read_corpus()` as TSV, repeated to about `megabytes`, or once."""
    lines = [f"{label}\t{' '.join(text.split())}\n" for label, text in read_corpus()]
    content = "".join(lines).encode()
    copy_count = max(1, round(megabytes * 1e6 / len(content)))
    path.write_bytes(content * copy_count)


def _sample_newsgroups():
    """Return three quarters of the training set of 20 Newsgroups, about 16 MB, shuffled."""
    documents = corpora.read_newsgroups("train")
    return random.Random(0).sample(documents, len(documents) * 3 // 4)


def _write_headline_copies(path, copy_count):
    content = prepare_input("headline").read_bytes()
    with path.open("wb") as file:
        file.writelines([content] * copy_count)


def _write_with_no_break_spaces(path):
    path.write_bytes(prepare_input("plain").read_bytes().replace(b" ", "\xa0".encode()))


def _write_csv(path):
    pyarrow.csv.write_csv(_read_table("plain"), path)


def _write_jsonl(path):
    frame = _read_table("plain").to_pandas()
    frame.to_json(path, orient="records", lines=True, force_ascii=False)


def _write_jsonl_table(path):
    frame = pyarrow.csv.read_csv(prepare_input("small_table")).to_pandas()
    frame.to_json(path, orient="records", lines=True)


def _write_pandas_json(path):
    _read_table("small").to_pandas().to_json(path)


def _write_parquet(path):
    pyarrow.parquet.write_table(_read_table("plain"), path, row_group_size=50_000)


def _write_dictionary_parquet(path):
    """Write Parquet whose columns have Arrow's dictionary type."""
    table = _read_table("plain").combine_chunks()
    columns = [pa.concat_arrays(column.chunks).dictionary_encode() for column in table.columns]
    pyarrow.parquet.write_table(pa.table(columns, table.column_names), path)


def _write_partitioned_parquet(path):
    pyarrow.parquet.write_to_dataset(_read_table("plain"), path, partition_cols=["label"])


def _write_arrow_stream(path):
    """Write an Arrow IPC stream with 1,000 rows per batch, as Hugging Face does."""
    table = _read_table("plain")
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)


def _write_xlsx(path):
    _read_table("small").to_pandas().to_excel(path, index=False)


def _convert_xlsx(path):
    """Convert the input `xlsx` with LibreOffice to the format of the suffix of `path`."""
    xlsx_path = prepare_input("xlsx")
    with tempfile.TemporaryDirectory() as output_directory:
        command = ["soffice", "--headless", "--convert-to", path.suffix.removeprefix(".")]
        command += ["--outdir", output_directory, xlsx_path]
        subprocess.run(command, check=True, capture_output=True)
        shutil.move(Path(output_directory, xlsx_path.stem + path.suffix), path)


def _write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(prepare_input("plain"), "train.tsv")


def _write_tar(path):
    with tarfile.open(path, "w") as archive:
        archive.add(prepare_input("plain"), "train.tsv")


def _write_compressed(path):
    """Compress the input `plain` with the codec of the suffix of `path`."""
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        file.write(prepare_input("plain").read_bytes())


def _write_lines(path, template, header=""):
    """Write `header`, then each document as a `template` with the fields `label` and `text`."""
    lines = [template.format(label=label, text=text) for label, text in _iterate_documents("plain")]
    path.write_text(header + "".join(lines))


def _write_class_directories(path):
    """Write a directory per class. Each file has two consecutive texts, and the first's label."""
    documents = _iterate_documents("headline")
    files = zip(range(DOCUMENT_FILE_COUNT), documents, documents, strict=False)
    for file_index, (label, first_text), (_, second_text) in files:
        (path / label).mkdir(parents=True, exist_ok=True)
        (path / label / f"{file_index}.txt").write_text(f"{first_text}\n{second_text}\n")


def _write_class_files(path):
    """Write a directory that has a file per class, with one text per line."""
    path.mkdir()
    table = _read_table("plain")
    for label in pc.unique(table["label"]).to_pylist():
        texts = table.filter(pc.field("label") == label)["text"].to_pylist()
        (path / f"{label}.txt").write_text("\n".join(texts) + "\n")


def _write_featsel_output(path, arguments):
    """Run featsel with the space-separated `arguments`, which may name inputs, and `-o path`."""
    expanded_arguments = [expand_input_paths(argument) for argument in arguments.split()]
    subprocess.run(["featsel", *expanded_arguments, "-q", "-o", path], check=True)


def _define_zipf_input(file_name, **corpus_options):
    return CachedInput(file_name, write_zipf_corpus, **corpus_options)


def _define_public_input(file_name, read_corpus, megabytes=0):
    return CachedInput(
        file_name, _write_public_corpus, read_corpus=read_corpus, megabytes=megabytes
    )


def _define_featsel_input(file_name, arguments):
    return CachedInput(file_name, _write_featsel_output, arguments=arguments)


PUBLIC_INPUTS = {"sms": "sms/SMSSpamCollection", "r8": "r8/r8-train-all-terms.txt"}
"""The inputs that are read directly, as paths relative to FEATSEL_DATA."""

CACHED_INPUTS = {
    # Synthetic corpora
    "headline": _define_zipf_input("zipf200.tsv", megabytes=200, seed=1),
    "headline_1gb": CachedInput("zipf1000.tsv", _write_headline_copies, copy_count=5),
    "headline_2gb": CachedInput("zipf2000.tsv", _write_headline_copies, copy_count=10),
    "plain": _define_zipf_input("zipf100.tsv", megabytes=100, seed=2),
    "medium": _define_zipf_input("zipf15.tsv", megabytes=15, seed=12),
    "small": _define_zipf_input("zipf10.tsv", megabytes=10, seed=3),
    "tiny": _define_zipf_input("zipf1.tsv", megabytes=1, seed=4, vocabulary_size=10**5),
    "tweets": _define_zipf_input("tweets.tsv", megabytes=100, seed=5, log_length=2.3),
    "books": _define_zipf_input("books.tsv", megabytes=100, seed=6, log_length=11),
    "russian": _define_zipf_input("russian.tsv", megabytes=100, seed=7, alphabet=CYRILLIC),
    "hindi": _define_zipf_input("hindi.tsv", megabytes=100, seed=8, alphabet=DEVANAGARI),
    "two_classes": _define_zipf_input("two.tsv", megabytes=100, seed=9, class_count=2),
    "many_classes": _define_zipf_input("many.tsv", megabytes=100, seed=10, class_count=5000),
    "small_many_classes": _define_zipf_input(
        "zipf5-many.tsv", megabytes=5, seed=13, class_count=52, vocabulary_size=30_000
    ),
    "large_vocabulary": _define_zipf_input(
        "vocabulary.tsv", megabytes=300, seed=11, vocabulary_size=13 * 10**6, exponent=0.5
    ),
    "no_break_spaces": CachedInput("no-break.tsv", _write_with_no_break_spaces),
    # Public corpora
    "news": _define_public_input("news200.tsv", corpora.read_newsgroups, megabytes=200),
    "news_train": _define_public_input("news-train.tsv", partial(corpora.read_newsgroups, "train")),
    "news_sample": _define_public_input("news16.tsv", _sample_newsgroups),
    "ag_news": _define_public_input("ag200.tsv", corpora.read_ag_news, megabytes=200),
    "chinese": _define_public_input("chinese10.tsv", corpora.read_chinese_corpora, megabytes=10),
    "chinese_large": _define_public_input(
        "chinese100.tsv", corpora.read_chinese_corpora, megabytes=100
    ),
    "thai": _define_public_input("thai100.tsv", corpora.read_wisesight, megabytes=100),
    # Synthetic corpora in other formats
    "csv": CachedInput("zipf100.csv", _write_csv),
    "jsonl": CachedInput("zipf100.jsonl", _write_jsonl),
    "pandas_json": CachedInput("zipf10.json", _write_pandas_json),
    "parquet": CachedInput("zipf100.parquet", _write_parquet),
    "dictionary_parquet": CachedInput("zipf100-dictionary.parquet", _write_dictionary_parquet),
    "partitioned_parquet": CachedInput("partitioned", _write_partitioned_parquet),
    "arrow": CachedInput("zipf100.arrow", _write_arrow_stream),
    "xlsx": CachedInput("zipf10.xlsx", _write_xlsx),
    "xls": CachedInput("zipf10.xls", _convert_xlsx),
    "ods": CachedInput("zipf10.ods", _convert_xlsx),
    "zip": CachedInput("zipf100.zip", _write_zip),
    "tar": CachedInput("zipf100.tar", _write_tar),
    "gzip": CachedInput("zipf100.tsv.gz", _write_compressed),
    "zstd": CachedInput("zipf100.tsv.zst", _write_compressed),
    "xz": CachedInput("zipf100.tsv.xz", _write_compressed),
    "bzip2": CachedInput("zipf100.tsv.bz2", _write_compressed),
    "fasttext": CachedInput("zipf100.ft", _write_lines, template="__label__{label} {text}\n"),
    "label_text": CachedInput("zipf100.txt", _write_lines, template="{label} {text}\n"),
    "arff": CachedInput(
        "zipf100.arff", _write_lines, template="'{text}',{label}\n", header=ARFF_HEADER
    ),
    "class_directories": CachedInput("folders", _write_class_directories),
    "class_files": CachedInput("class-files", _write_class_files),
    # Synthetic tables
    "table": CachedInput("table.csv", write_numeric_table, row_count=520_000, column_count=50),
    "small_table": CachedInput(
        "table-small.csv", write_numeric_table, row_count=52_000, column_count=50
    ),
    "wide_table": CachedInput("wide.csv", write_numeric_table, row_count=650, column_count=20_000),
    "jsonl_table": CachedInput("table-small.jsonl", _write_jsonl_table),
    # Outputs of featsel
    "ranking": _define_featsel_input("ranking.tsv", "score {headline} -m chi2 -k 5000"),
    "terms": _define_featsel_input("ranking.terms", "score {headline} -m chi2 -k 5000"),
    "counts": _define_featsel_input("zipf200.counts", "count {headline}"),
    "svmlight": _define_featsel_input("zipf200.svm", "filter {headline} -m frequency -k 5000"),
    "wide_svmlight": _define_featsel_input("zipf10.svm", "filter {small} -m frequency -k 100%"),
    "sparse_arff": _define_featsel_input("zipf200.arff", "filter {headline} -m frequency -k 5000"),
}
