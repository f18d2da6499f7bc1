"""Conversion of a filtered dataset to record batches for the tabular writers."""

from collections.abc import Iterable
from functools import cache
from typing import IO

import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.schema import Layout
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import cast_to_strings, is_list_column
from featsel_cli.writers.arrow_schema import ArrowSchemaRestorer
from featsel_cli.writers.base import ChunkT, DatasetWriter, WriteOptions
from featsel_cli.writers.json_values import format_json_values, format_parsed_json
from featsel_cli.writers.output_schema import NO_INPUT_COLUMN
from featsel_cli.writers.tabular import (
    DelimitedWriter,
    JsonLinesWriter,
    ParquetWriter,
    TabularWriter,
    create_record_batch,
)

_JsonObject = dict[str, object]


class _RowWriter(DatasetWriter[ChunkT]):
    """Writes the columns of the output schema through `tabular_writer`."""

    def __init__(self, options: WriteOptions, tabular_writer: TabularWriter[ChunkT]) -> None:
        super().__init__(options)
        self._tabular_writer = tabular_writer
        self._output_schema = options.output_schema

    def build_projection(self, layout: Layout) -> ColumnProjection:
        """Return the columns to read from an input with `layout`, including all written ones."""
        return self._output_schema.build_projection(layout)

    def write_chunks(self, chunks: Iterable[ChunkT], output: IO[bytes]) -> None:
        """Write `chunks` to `output` through the tabular writer, with a header line if required."""
        self._tabular_writer.write_chunks(chunks, output, self.options.header_names)

    def _build_typed_arrays(self, batch: Batch) -> list[arrow.Array]:
        """Return the output columns, with numeric features parsed if the input has no types."""
        parsed_types = () if self.options.has_input_types else ("numeric",)
        return self._output_schema.build_arrays(batch, parsed_types)


class DelimitedRowWriter(_RowWriter[memoryview]):
    """Writes TSV or CSV, keeping the text of each cell."""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options, DelimitedWriter(options.output_format))

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return the output columns of `batch` as TSV or CSV lines, with each list in one cell."""
        columns = self._output_schema.columns
        texts = []
        for column, array in zip(columns, self._output_schema.build_arrays(batch), strict=True):
            if column.role == "label" and is_list_column(array):
                texts.append(self._format_label_lists(batch))
            else:
                texts.append(cast_to_strings(array, ","))
        record_batch = create_record_batch(texts, [column.name for column in columns])
        return self._tabular_writer.encode_batch(record_batch)

    def _format_label_lists(self, batch: Batch) -> arrow.StringArray:
        """Return each row's labels as one cell.

        Without a label separator, any number of labels but one is a JSON list, because a label
        may contain commas.
        """
        schema = batch.layout.schema
        if schema.label_form == "vector":
            vectors = batch.rows.columns[schema.label_columns[0].field_index]
            return format_json_values(vectors, null_text="")
        labels = batch.labels
        label_lists = labels.to_list_array()
        if self.options.label_separator:
            texts = cast_to_strings(label_lists, self.options.label_separator)
            is_labeled = arrow.from_numpy(labels.is_labeled)
            return pc.if_else(is_labeled, texts, arrow.create_string_scalar("null"))
        is_scalar = arrow.from_numpy((labels.labels_per_row == 1) | ~labels.is_labeled)
        return pc.if_else(is_scalar, cast_to_strings(label_lists), format_json_values(label_lists))


class JsonRowWriter(_RowWriter[memoryview]):
    """Writes JSON Lines. The objects of JSON input keep their structure and their literals."""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options, JsonLinesWriter(options.output_format))
        self._restorer = ArrowSchemaRestorer(options)

    def build_projection(self, layout: Layout) -> ColumnProjection:
        """Return the columns to read for `layout`, plus the parsed records if the input is JSON."""
        is_json_input = layout.dialect.format == self.format_name
        return super().build_projection(layout)._replace(include_json_records=is_json_input)

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a JSON line for each row of `batch`, from its original record if it has one."""
        if batch.rows.json_records is not None:
            return self._encode_records(batch, batch.rows.json_records)
        arrays = self._restorer.nest_struct_fields(self._build_typed_arrays(batch))
        return self._tabular_writer.encode_batch(create_record_batch(list(arrays.values()), arrays))

    def _encode_records(self, batch: Batch, records: list[_JsonObject]) -> memoryview:
        """Return the `records` of `batch` as JSON lines, without the fields that are not kept.

        Filtered text, rebuilt labels and weights of evidence replace the original values.
        """
        schema = batch.layout.schema
        replacements = {
            field_index: array.to_pylist()
            for field_index, array in self._output_schema.build_replacement_arrays(batch).items()
        }
        find_field_index = cache(batch.layout.dialect.find_field_index)
        keeps_all_fields = self._output_schema.keeps_all_columns
        kept_columns = schema.label_columns + schema.text_columns
        kept_columns += schema.feature_columns + schema.passthrough_columns
        kept_indices = {column.field_index for column in kept_columns}

        # A null or absent cell has a weight of evidence too.
        evidence_names = {
            column.field_index: column.name
            for column in schema.feature_columns
            if self._output_schema.has_evidence
        }
        absent_names: dict[int, str] = {}

        def filter_record(record: _JsonObject, row_index: int, prefix: str = "") -> _JsonObject:
            """Return a copy of `record` with only kept fields, and the new values of `row_index`.

            `prefix` is the dotted path of a nested `record`.
            """
            filtered: _JsonObject = {}
            for key, value in record.items():
                field_index = find_field_index(prefix + key)
                if isinstance(value, dict):
                    nested = filter_record(value, row_index, f"{prefix}{key}.")
                    if nested or keeps_all_fields:
                        filtered[key] = nested
                elif field_index in absent_names:
                    filtered[key] = replacements[field_index][row_index]
                    del absent_names[field_index]
                elif field_index is not None and field_index in replacements and value is not None:
                    filtered[key] = replacements[field_index][row_index]
                elif keeps_all_fields or field_index in kept_indices:
                    filtered[key] = value
            return filtered

        first_column = self._output_schema.columns[0]
        lines = []
        for row_index, record in enumerate(records):
            absent_names.update(evidence_names)
            filtered = filter_record(record, row_index)
            for field_index, name in absent_names.items():
                filtered[name] = replacements[field_index][row_index]
            if first_column.input_index == NO_INPUT_COLUMN:
                filtered = {first_column.name: replacements[NO_INPUT_COLUMN][row_index]} | filtered
            lines.append(f"{format_parsed_json(filtered)}\n")
        return memoryview("".join(lines).encode(errors="backslashreplace"))


class ParquetRowWriter(_RowWriter[pa.RecordBatch]):
    """Writes Parquet. Arrow input keeps its types; otherwise all but numeric features are text."""

    def __init__(self, options: WriteOptions) -> None:
        columns = options.output_schema.columns
        non_text_names = [column.name for column in columns if column.role != "text"]
        tabular_writer = ParquetWriter(options.output_format, use_dictionary=non_text_names)
        super().__init__(options, tabular_writer)
        self._restorer = ArrowSchemaRestorer(options)

    def encode_batch(self, batch: Batch) -> pa.RecordBatch:
        """Return the output columns of `batch` as a record batch, in the input's types if any.

        For untyped input, numeric features become floats, and the rest strings or label lists.
        """
        arrays = self._build_typed_arrays(batch)
        if not self.options.has_input_types:
            for index, column in enumerate(self._output_schema.columns):
                if column.role == "label" and self.options.has_label_lists:
                    arrays[index] = batch.labels.to_list_array()
                elif column.role != "numeric":
                    arrays[index] = cast_to_strings(arrays[index], ",")
        return self._tabular_writer.encode_batch(self._restorer.build_record_batch(arrays))
