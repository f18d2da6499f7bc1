"""Open one file with the reader for its format."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

from featsel_cli.core import registry
from featsel_cli.core.schema import Field, ReferenceSchema
from featsel_cli.errors import DataError
from featsel_cli.inference.dialect_sniffing import has_tab_columns
from featsel_cli.inference.format_detection import detect_format
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InferenceLog, InputSample
from featsel_cli.inference.sampling import read_input_sample
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers import archives
from featsel_cli.readers.base import FormatReader, UntypedTableReader
from featsel_cli.readers.formats import INPUT_FORMAT_BY_EXTENSION, INPUT_FORMATS
from featsel_cli.readers.formats.columnar import ColumnarReader
from featsel_cli.readers.formats.text_lines import TextLinesReader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream


class OpenedInput(NamedTuple):
    """An input whose format is known, with what its path implies about its rows."""

    reader: FormatReader[Any]
    format_name: str
    format_reason: str = REASON_EXPLICIT
    class_name: str | None = None
    """The label of every row, if the input is a class file."""
    summary_notes: tuple[str, ...] = ()
    partition_values: Mapping[str, Sequence[str]] = {}
    """For each partition key: this file's value, followed by the values of all files."""
    all_class_names: Collection[str] = ()
    """The classes that the names of files or directories give, in the whole dataset."""

    def is_header_only(self, sample: InputSample) -> bool:
        """Return True if `sample` shows that the input has columns but no rows."""
        is_table_reader = isinstance(self.reader, UntypedTableReader | ColumnarReader)
        return is_table_reader and not any(sample.columns)

    def read_sample(
        self, options: ReadOptions, reference: ReferenceSchema | None = None
    ) -> InputSample:
        """Return the first rows as an `InputSample`, with a new log and any partition columns.

        This infers the dialect and header, using the names and classes of `reference` if given.
        """
        log = InferenceLog(summary_notes=list(self.summary_notes))
        log.add(f"format {self.format_name}", self.format_reason)
        sample = read_input_sample(
            self.reader, self.format_name, options, log, reference, self.partition_values
        )
        return replace(self._append_partition_columns(sample), class_name=self.class_name)

    def _append_partition_columns(self, sample: InputSample) -> InputSample:
        """Return `sample` with a column for each partition key that is not already a field.

        The sampled cells cycle through the values of all files, so that inference sees them all.
        """
        values_by_key = {
            key: values
            for key, values in self.partition_values.items()
            if sample.dialect.find_field_index(key) is None
        }
        if not values_by_key:
            return sample
        row_count = max(map(len, sample.columns))
        columns = [list(islice(cycle(values), row_count)) for values in values_by_key.values()]
        dialect = replace(
            sample.dialect,
            fields=(*sample.dialect.fields, *(Field(key) for key in values_by_key)),
            partition_values=tuple(values[0] for values in values_by_key.values()),
        )
        return replace(sample, dialect=dialect, columns=[*sample.columns, *columns])


def has_data_extension(file: InputPath) -> bool:
    """Return True if the extension of `file`, ignoring compression, names an input format."""
    return file.uncompressed_path.suffix.lower() in INPUT_FORMAT_BY_EXTENSION


def has_known_extension(file: InputPath) -> bool:
    """Return True if `file` has a data extension or `.txt`. Other suffixes may be in a name."""
    return has_data_extension(file) or file.uncompressed_path.suffix.lower() == ".txt"


def is_archive(stream: InputStream) -> bool:
    """Return True for a tar file, or a ZIP file that is not named as a workbook or other format."""
    if archives.is_tar(stream.leading_bytes):
        return True
    return archives.is_zip(stream.leading_bytes) and not has_data_extension(stream.input)


def open_stream(file: InputPath, options: ReadOptions) -> closing[InputStream]:
    """Open `file` with `options.encoding`, and return a context manager for its `InputStream`."""
    return closing(InputStream(file, options.encoding, options.encoding_errors))


def open_file(stream: InputStream, options: ReadOptions) -> OpenedInput | InputStream:
    """Detect the format of `stream`, and return an `OpenedInput` with that format's reader.

    A file of saved counts is returned as `stream` itself. Raise `EmptyInputError` if it is empty.
    """
    format_name, reason = detect_format(stream, options)
    reader_class_path = INPUT_FORMATS[format_name].reader_class_path
    if not reader_class_path:
        return stream
    reader_class = registry.import_object(reader_class_path)
    return OpenedInput(reader_class(stream), format_name, reason)


def derive_class_names(files: Sequence[InputPath]) -> dict[str, str]:
    """Return a mapping from the path of each of `files` to its class: its name without extension.

    A suffix is part of the name, as in `sci.med`, unless it is known or all files share it.
    """
    is_suffix_shared = len({file.uncompressed_path.suffix for file in files}) == 1
    class_names = {}
    for file in files:
        path = file.uncompressed_path
        has_extension = is_suffix_shared or has_known_extension(file)
        class_names[file.path] = path.stem if has_extension else path.name
    return class_names


def open_class_file(
    stream: InputStream, options: ReadOptions, class_names: Mapping[str, str]
) -> OpenedInput:
    """Return `stream` as an input whose rows all have the class that `class_names` gives its path.

    Raise `DataError` if it is a file of saved counts.
    """
    has_column_option = options.text or options.delimiter or options.table
    if has_data_extension(stream.input) or has_column_option or has_tab_columns(stream.peek_head()):
        opened = open_file(stream, options)
    else:
        opened = OpenedInput(TextLinesReader(stream), "class-files", "the lines hold no labels")
    if isinstance(opened, InputStream):
        raise DataError(
            f"{stream.name} is a count file, which has its own classes; it cannot be a class file"
        )
    class_name = class_names.get(stream.input.path, stream.input.uncompressed_path.stem)
    return opened._replace(class_name=class_name, all_class_names=class_names.values())
