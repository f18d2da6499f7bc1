"""The registry of input formats.

To add a format, implement a `FormatReader` in a module of this package, and add an entry to
`INPUT_FORMATS`. Other packages test the entry's capabilities, not the format's name.
"""

from typing import NamedTuple


class InputFormat(NamedTuple):
    """How an input format is detected and read, and what its data can contain."""

    reader_class_path: str | None = None
    """The `FormatReader` for a stream. None for directories, count files and in-memory data."""
    extensions: tuple[str, ...] = ()
    magic_bytes: bytes | tuple[bytes, ...] | None = None
    """The prefix, or the alternative prefixes, of every file in this format."""
    has_columns: bool = True
    """The input defines its own columns, and not just a label and a text."""
    is_spreadsheet_export: bool = False
    """A spreadsheet may have saved the input, with titles, repeated headers or a totals row."""
    is_line_splittable: bool = False
    """Any range of whole lines can be parsed independently."""
    has_indexed_features: bool = False
    """Features are identified by index, and are discovered as the rows are read."""
    has_declared_text_columns: bool = False
    """The input's header declares which columns are text, so they are not inferred."""
    has_arrow_types: bool = False
    """Columns have Arrow types, which an output format can preserve."""
    has_label_lists: bool = False
    """The label field is always a list."""
    has_literal_labels: bool = False
    """A label that is a string is one label by default, and is not parsed as a list."""
    is_in_memory: bool = False
    """The input is a Python object: labels are exact values, and column names may be integers."""


_DELIMITED_READER = "readers.formats.delimited:DelimitedReader"
_WORKBOOK_READER = "readers.formats.workbook:WorkbookReader"

INPUT_FORMATS = {
    "tsv": InputFormat(
        _DELIMITED_READER,
        extensions=(".tsv", ".tab"),
        is_spreadsheet_export=True,
        is_line_splittable=True,
    ),
    "csv": InputFormat(
        _DELIMITED_READER,
        extensions=(".csv",),
        is_spreadsheet_export=True,
        is_line_splittable=True,
    ),
    "jsonl": InputFormat(
        "readers.formats.jsonl:JsonLinesReader",
        extensions=(".jsonl", ".ndjson", ".json"),
        is_line_splittable=True,
    ),
    "parquet": InputFormat(
        "readers.formats.parquet:ParquetReader",
        extensions=(".parquet", ".pq"),
        magic_bytes=b"PAR1",
        has_arrow_types=True,
    ),
    "arrow": InputFormat(
        "readers.formats.arrow_ipc:ArrowIpcReader",
        extensions=(".arrow", ".arrows", ".feather", ".ipc"),
        magic_bytes=(b"ARROW1", b"\xff\xff\xff\xff"),
        has_arrow_types=True,
    ),
    "xlsx": InputFormat(
        _WORKBOOK_READER,
        extensions=(".xlsx", ".xlsm"),
        magic_bytes=b"PK\x03\x04",
        is_spreadsheet_export=True,
    ),
    "xls": InputFormat(
        _WORKBOOK_READER,
        extensions=(".xls",),
        magic_bytes=b"\xd0\xcf\x11\xe0",
        is_spreadsheet_export=True,
    ),
    "ods": InputFormat(_WORKBOOK_READER, extensions=(".ods",), is_spreadsheet_export=True),
    "fasttext": InputFormat(
        "readers.formats.text_lines:FastTextReader",
        extensions=(".ft", ".fasttext"),
        has_columns=False,
        is_line_splittable=True,
        has_label_lists=True,
    ),
    "label-text": InputFormat(
        "readers.formats.text_lines:LabelTextReader", has_columns=False, is_line_splittable=True
    ),
    "class-folders": InputFormat(has_columns=False),
    "class-files": InputFormat(
        "readers.formats.text_lines:TextLinesReader", has_columns=False, is_line_splittable=True
    ),
    "arff": InputFormat(
        "readers.formats.arff:ArffReader", extensions=(".arff",), has_declared_text_columns=True
    ),
    "svmlight": InputFormat(
        "readers.formats.svmlight:SvmlightReader",
        extensions=(".svm", ".svmlight", ".libsvm"),
        has_columns=False,
        has_indexed_features=True,
    ),
    "counts": InputFormat(extensions=(".counts",), magic_bytes=b"ARROW1"),
}
"""The formats that `--from` accepts, by name."""
ALL_INPUT_FORMATS = INPUT_FORMATS | {
    "plain-text": InputFormat(),
    "DataFrame": InputFormat(has_arrow_types=True, is_in_memory=True),
    "Python": InputFormat(has_columns=False, has_literal_labels=True, is_in_memory=True),
}
"""`INPUT_FORMATS`, plus unlabeled lines and in-memory data, which `--from` does not accept."""
INPUT_FORMAT_BY_EXTENSION = {
    extension: name
    for name, input_format in INPUT_FORMATS.items()
    for extension in input_format.extensions
}

FASTTEXT_LABEL_PREFIX = "__label__"
COMPRESSION_EXTENSIONS = (".gz", ".bz2", ".xz", ".zst")
