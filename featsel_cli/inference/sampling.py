"""Read the `InputSample` of an opened input, inferring its dialect and header where necessary."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from featsel_cli.core.schema import Dialect, Field, ReferenceSchema
from featsel_cli.inference.dialect_sniffing import has_tab_delimited_labels, infer_dialect
from featsel_cli.inference.header import build_sample_from_records
from featsel_cli.inference.input_sample import InferenceLog, InputSample
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers import numbers
from featsel_cli.readers.base import FormatReader, NumberedRecord, UntypedTableReader
from featsel_cli.readers.formats.delimited import DelimitedReader
from featsel_cli.readers.formats.text_lines import FastTextReader

_RawBlockT = TypeVar("_RawBlockT")


def read_input_sample(
    reader: FormatReader[_RawBlockT],
    format_name: str,
    options: ReadOptions,
    log: InferenceLog,
    reference: ReferenceSchema | None,
    partition_keys: Collection[str],
) -> InputSample:
    """Return the first rows of `reader` as an `InputSample`, inferring its dialect and header.

    Decisions are appended to `log`. `partition_keys` name the columns that the path supplies.
    """
    dialect = reader.resolve_dialect(
        Dialect(
            source_name=reader.name,
            format=format_name,
            encoding=options.encoding,
            encoding_errors=options.encoding_errors,
            skip_bad_rows=options.skip_bad_rows,
            skip_rows=options.skip_rows or 0,
            sheet=None if options.sheet is None else str(options.sheet),
        )
    )
    log.summary_notes += reader.summary_notes
    if isinstance(reader, UntypedTableReader):
        return _read_untyped_sample(reader, dialect, options, log, reference)
    if reader.has_unsampled_fields:
        dialect = _add_referenced_fields(dialect, options, partition_keys)
    if isinstance(reader, FastTextReader) and has_tab_delimited_labels(reader, options):
        reason = "labels that contain spaces recur before a tab"
        log.add_to_summary("labels end at a tab", reason, "--delimiter", "tab")
        dialect = replace(dialect, delimiter="\t")
    return InputSample(dialect, reader.read_sample_columns(dialect), options, log)


def _add_referenced_fields(
    dialect: Dialect, options: ReadOptions, partition_keys: Collection[str]
) -> Dialect:
    """Return `dialect` plus the fields that `options` name but the sampled rows lack.

    They may first occur in a later row. `partition_keys` and names with commas are skipped.
    """
    new_fields = [
        Field(name)
        for name in dict.fromkeys(options.referenced_column_names)
        if "," not in name and name not in partition_keys and dialect.find_field_index(name) is None
    ]
    return replace(dialect, fields=(*dialect.fields, *new_fields))


def _read_untyped_sample(
    reader: UntypedTableReader[_RawBlockT],
    dialect: Dialect,
    options: ReadOptions,
    log: InferenceLog,
    reference: ReferenceSchema | None,
) -> InputSample:
    """Return the `InputSample` of delimited text or a worksheet, inferring delimiter and header.

    Decisions are appended to `log`. The names and classes of `reference` help to find the header.
    """
    if isinstance(reader, DelimitedReader):
        if reference:
            dialect = replace(dialect, literal_prefixes=reference.literal_prefixes)
        dialect = infer_dialect(reader, dialect, options, log)
    records = reader.read_sample_records(dialect)
    if not reference:
        return build_sample_from_records(records, dialect, options, log)
    if options.header is None and _is_header_required(records, reference):
        options = replace(options, header=True)
    return build_sample_from_records(
        records, dialect, options, log, reference.schema.column_names, reference.classes
    )


def _is_header_required(records: list[NumberedRecord], reference: ReferenceSchema) -> bool:
    """Return True if new data must match named table columns and its first row has no number.

    This detects the header of a file that has too few rows for a vote.
    """
    schema = reference.schema
    if not records or reference.is_shard or not (schema.feature_columns and schema.column_names):
        return False
    _, first_row = records[0]
    return not any(map(numbers.find_decimal_separators, first_row))
