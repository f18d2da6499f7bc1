"""TSV, CSV, JSON Lines and Parquet, written from Arrow record batches.

Rankings, models, predictions, filtered rows and evaluation results all use these writers.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Generic, TypeVar

import pyarrow as pa

from featsel_cli.core import arrow, registry
from featsel_cli.core.formula_escaping import escape_data_formulas
from featsel_cli.core.parallel import parallel_map
from featsel_cli.errors import DataError
from featsel_cli.readers.column_conversion import cast_to_strings, is_list_column
from featsel_cli.writers import cells
from featsel_cli.writers.formats import TABULAR_FORMATS, OutputFormat
from featsel_cli.writers.json_values import (
    COMPACT_SEPARATORS,
    format_json_objects,
    format_json_values,
)
from featsel_cli.writers.output import write_with_header

ChunkT = TypeVar("ChunkT")

_ROW_GROUP_BYTES = 32 << 20


class CellFormatter:
    """Converts columns to text for the text formats. The defaults suit the user's own data."""

    json_separators = COMPACT_SEPARATORS

    def format_delimited(self, column: arrow.Array) -> arrow.StringArray:
        """Return the unquoted TSV or CSV cells of `column`, with lists as JSON and nulls empty."""
        if is_list_column(column):
            return format_json_values(column, null_text="")
        return cast_to_strings(column)

    def format_json(self, column: arrow.Array) -> arrow.StringArray:
        """Return the JSON text of each value of `column`."""
        return format_json_values(column)

    def escape_formulas(self, texts: arrow.StringArray) -> arrow.StringArray:
        """Return `texts` with those that a spreadsheet would evaluate as formulas escaped."""
        return escape_data_formulas(texts)

    def needs_escaping(self, column: arrow.Array) -> bool:
        """Return False if the cells of `column` need neither quotes nor formula escapes."""
        return True


DEFAULT_CELL_FORMATTER = CellFormatter()


class TabularWriter(ABC, Generic[ChunkT]):
    """Encodes record batches as chunks on any thread, and writes the chunks in order."""

    def __init__(
        self, output_format: OutputFormat, formatter: CellFormatter = DEFAULT_CELL_FORMATTER
    ) -> None:
        self.output_format = output_format
        self.formatter = formatter

    @abstractmethod
    def encode_batch(self, batch: pa.RecordBatch) -> ChunkT:
        """Return the rows of `batch` as a chunk for `write_chunks`. May run on any thread."""

    @abstractmethod
    def write_chunks(
        self, chunks: Iterable[ChunkT], output: IO[bytes], header: Sequence[str] | None = None
    ) -> None:
        """Write `chunks`, after the column names `header` if the format has a header line."""


class DelimitedWriter(TabularWriter[memoryview]):
    """Writes TSV and CSV."""

    def encode_batch(self, batch: pa.RecordBatch) -> memoryview:
        """Return the rows of `batch` as UTF-8 lines of TSV or CSV, with cells quoted as needed."""
        # An unquoted empty cell in the only column would be a blank line, which readers skip.
        quote_empty = batch.num_columns == 1
        columns = [self._format_column(column, quote_empty) for column in batch.columns]
        return cells.format_delimited_lines(columns, self.output_format.delimiter)

    def write_chunks(
        self, chunks: Iterable[memoryview], output: IO[bytes], header: Sequence[str] | None = None
    ) -> None:
        """Write a line of the names in `header`, if any, then `chunks`; nothing without a chunk."""
        header_line = ""
        if header is not None:
            names = self._escape_cells(arrow.from_strings(header), quote_empty=False)
            header_line = self.output_format.delimiter.join(names.to_pylist()) + "\n"
        write_with_header(header_line.encode(), chunks, output)

    def _format_column(self, column: arrow.Array, quote_empty: bool) -> arrow.StringArray:
        """Return the quoted and escaped cells of `column`. `quote_empty` quotes empty ones too."""
        texts = self.formatter.format_delimited(column)
        if not self.formatter.needs_escaping(column):
            return texts
        return self._escape_cells(texts, quote_empty)

    def _escape_cells(self, texts: arrow.StringArray, quote_empty: bool) -> arrow.StringArray:
        """Escape formulas if the format requires it, then quote the `texts` that need it."""
        if self.output_format.escapes_formulas:
            texts = self.formatter.escape_formulas(texts)
        return cells.quote_cells(texts, self.output_format.delimiter, quote_empty)


class JsonLinesWriter(TabularWriter[memoryview]):
    """Writes one JSON object per row."""

    def encode_batch(self, batch: pa.RecordBatch) -> memoryview:
        """Return each row of `batch` as a UTF-8 line with a JSON object, keyed by column name."""
        value_columns = map(self.formatter.format_json, batch.columns)
        lines = format_json_objects(
            batch.schema.names, value_columns, self.formatter.json_separators, suffix="\n"
        )
        return cells.get_bytes(lines)

    def write_chunks(
        self, chunks: Iterable[memoryview], output: IO[bytes], header: Sequence[str] | None = None
    ) -> None:
        """Write each of `chunks` to `output`, ignoring `header`."""
        for chunk in chunks:
            output.write(chunk)


class ParquetWriter(TabularWriter[pa.RecordBatch]):
    """Writes Parquet with the schema of the first batch."""

    def __init__(
        self,
        output_format: OutputFormat,
        formatter: CellFormatter = DEFAULT_CELL_FORMATTER,
        use_dictionary: bool | list[str] = True,
    ) -> None:
        """Dictionary-encode all columns, or only those that `use_dictionary` names."""
        super().__init__(output_format, formatter)
        self._use_dictionary = use_dictionary

    def encode_batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Return `batch` unchanged, since `write_chunks` does the Parquet encoding."""
        return batch

    def write_chunks(
        self,
        chunks: Iterable[pa.RecordBatch],
        output: IO[bytes],
        header: Sequence[str] | None = None,
    ) -> None:
        """Write `chunks`, if any, as a Parquet file with the first one's schema. Ignore `header`.

        Raise DataError if a column's type is unsupported, or a chunk cannot be cast to that schema.
        """
        import pyarrow.parquet

        batches = iter(chunks)
        first_batch = next(batches, None)
        if first_batch is None:
            return
        schema = first_batch.schema
        try:
            file = pyarrow.parquet.ParquetWriter(
                output, schema, use_dictionary=self._use_dictionary
            )
        except pa.ArrowNotImplementedError as error:
            raise DataError(
                f"Parquet does not support the type of a column ({error}); drop that column from "
                "the input"
            ) from None
        with file:
            for row_group in _iter_row_groups(chain([first_batch], batches)):
                cast_batches = [_cast_batch(batch, schema) for batch in row_group]
                file.write_table(pa.Table.from_batches(cast_batches))


def create_record_batch(columns: Sequence[arrow.Array], names: Iterable[str]) -> pa.RecordBatch:
    """Return a record batch of `columns`, with `?` for each lone surrogate in `names`.

    JSON keys and file names can hold lone surrogates, which UTF-8 cannot encode.
    """
    valid_names = [name.encode(errors="replace").decode() for name in names]
    return pa.RecordBatch.from_arrays(columns, valid_names)


def create_tabular_writer(
    format_name: str, formatter: CellFormatter = DEFAULT_CELL_FORMATTER
) -> TabularWriter[object]:
    """Create the writer of `format_name`, a key of `TABULAR_FORMATS`."""
    output_format = TABULAR_FORMATS[format_name]
    writer_class = registry.import_object(output_format.writer_path)
    writer: TabularWriter[object] = writer_class(output_format, formatter)
    return writer


def write_record_batches(
    batches: Iterable[pa.RecordBatch],
    output: IO[bytes],
    format_name: str,
    formatter: CellFormatter = DEFAULT_CELL_FORMATTER,
    jobs: int | None = 1,
) -> None:
    """Write `batches` to `output` as `format_name`, encoding them on `jobs` threads.

    `format_name` is a key of `TABULAR_FORMATS`. Write nothing if there is no batch.
    """
    writer = create_tabular_writer(format_name, formatter)
    batches = iter(batches)
    first_batch = next(batches, None)
    if first_batch is None:
        return
    chunks = parallel_map(writer.encode_batch, chain([first_batch], batches), jobs)
    writer.write_chunks(chunks, output, header=first_batch.schema.names)


def _iter_row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Yield consecutive `batches` in groups of at least `_ROW_GROUP_BYTES`, except the last."""
    row_group = []
    byte_count = 0
    for batch in batches:
        row_group.append(batch)
        byte_count += batch.nbytes
        if byte_count >= _ROW_GROUP_BYTES:
            yield row_group
            row_group = []
            byte_count = 0
    if row_group:
        yield row_group


def _cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return `batch` cast to `schema`, or raise DataError if the types are incompatible."""
    try:
        return batch if batch.schema == schema else batch.cast(schema)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise DataError(
            f"the inputs' columns differ in type ({error}); filter the inputs separately"
        ) from None
