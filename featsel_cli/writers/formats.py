"""The registries of output formats. `--help` imports this module, so it imports no writer.

To add a format for filtered data, subclass `DatasetWriter` and add a row to `DATA_FORMATS`.
"""

from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple

from featsel_cli.errors import UsageError, format_list
from featsel_cli.readers.formats import COMPRESSION_EXTENSIONS


class OutputFormat(NamedTuple):
    """The writer, file extensions and capabilities of a format."""

    writer_path: str = ""
    """`module:name` of a `TabularWriter` or, in `DATA_FORMATS`, of a `DatasetWriter` factory."""
    extensions: tuple[str, ...] = ()
    is_binary: bool = False
    has_columns: bool = False
    """The format holds arbitrary named columns."""
    has_nested_types: bool = False
    """Columns are typed, and may be lists or structs."""
    delimiter: str = ""
    keeps_input_delimiter: bool = False
    """If the input has the same format, its delimiter replaces `delimiter`."""
    escapes_formulas: bool = False
    """Spreadsheets open the format, so cells that start like a formula are escaped."""
    is_matrix: bool = False
    """The format holds a feature matrix."""
    declares_attributes: bool = False
    """A header declares each column's type and categories."""
    has_numeric_labels: bool = False
    """Labels are written as class numbers instead of names."""
    label_bits: int = 64
    """The width of the signed integer in which consumers of the format store a label."""


TABULAR_FORMATS = {
    "tsv": OutputFormat(
        "writers.tabular:DelimitedWriter", (".tsv", ".tab"), has_columns=True, delimiter="\t"
    ),
    "csv": OutputFormat(
        "writers.tabular:DelimitedWriter",
        (".csv",),
        has_columns=True,
        delimiter=",",
        keeps_input_delimiter=True,
        escapes_formulas=True,
    ),
    "jsonl": OutputFormat(
        "writers.tabular:JsonLinesWriter",
        (".jsonl", ".ndjson", ".json"),
        has_columns=True,
        has_nested_types=True,
    ),
    "parquet": OutputFormat(
        "writers.tabular:ParquetWriter",
        (".parquet", ".pq"),
        is_binary=True,
        has_columns=True,
        has_nested_types=True,
    ),
}

_TEXT_TABULAR_FORMATS = {
    name: output_format
    for name, output_format in TABULAR_FORMATS.items()
    if not output_format.is_binary
}
RANKING_FORMATS = _TEXT_TABULAR_FORMATS | {"terms": OutputFormat(extensions=(".terms",))}
"""A format without columns is a bare list of feature names."""
MODEL_FORMATS = _TEXT_TABULAR_FORMATS
EVALUATION_FORMATS = _TEXT_TABULAR_FORMATS
PREDICTION_FORMATS = TABULAR_FORMATS

DATA_FORMATS = {
    "tsv": TABULAR_FORMATS["tsv"]._replace(writer_path="writers.rows:DelimitedRowWriter"),
    "csv": TABULAR_FORMATS["csv"]._replace(writer_path="writers.rows:DelimitedRowWriter"),
    "jsonl": TABULAR_FORMATS["jsonl"]._replace(writer_path="writers.rows:JsonRowWriter"),
    "parquet": TABULAR_FORMATS["parquet"]._replace(writer_path="writers.rows:ParquetRowWriter"),
    "fasttext": OutputFormat("writers.text_lines:FastTextWriter", (".ft", ".fasttext")),
    "label-text": OutputFormat("writers.text_lines:LabelTextWriter"),
    "svmlight": OutputFormat(
        "writers.sparse_text:SvmlightWriter",
        (".svm", ".svmlight", ".libsvm"),
        is_matrix=True,
        has_numeric_labels=True,
        label_bits=32,
    ),
    "npz": OutputFormat(
        "writers.npz:NpzWriter", (".npz",), is_binary=True, is_matrix=True, has_numeric_labels=True
    ),
    "vw": OutputFormat(
        "writers.sparse_text:VowpalWabbitWriter",
        (".vw",),
        is_matrix=True,
        has_numeric_labels=True,
        label_bits=32,
    ),
    "arff": OutputFormat(
        "writers.arff:create_arff_writer", (".arff",), is_matrix=True, declares_attributes=True
    ),
}

_DEFAULT_FORMAT_BY_INPUT = {name: name for name in DATA_FORMATS} | {"arrow": "parquet"}
_RESERVED_EXTENSIONS = frozenset(
    {".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".feather", ".npz", ".arff", ".svm", ".counts"}
)
"""Other programs could not open a file with one of these extensions that held another format."""


def get_default_data_format(input_format: str) -> str:
    """Return the format in which data read as `input_format` is written by default."""
    return _DEFAULT_FORMAT_BY_INPUT.get(input_format, "tsv")


def infer_output_format(path: str | None, formats: Mapping[str, OutputFormat]) -> str | None:
    """Return the key of `formats` that matches the extension of `path`, or None.

    Compression extensions are ignored. Raise UsageError for a reserved extension with no match.
    """
    suffixes = PurePath((path or "").lower()).suffixes
    extensions = [suffix for suffix in suffixes if suffix not in COMPRESSION_EXTENSIONS]
    if not extensions:
        return None
    extension = extensions[-1]
    for name, output_format in formats.items():
        if extension in output_format.extensions:
            return name
    if extension in _RESERVED_EXTENSIONS:
        raise UsageError(
            f"this command cannot write {extension} files; use another extension, or set --to "
            f"to one of {format_list(formats)}"
        )
    return None
