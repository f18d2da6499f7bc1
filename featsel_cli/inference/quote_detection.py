"""Infer how delimited text uses quotes, once the delimiter is known."""

from dataclasses import replace

import numpy as np

from featsel_cli.core.arrays import BoolArray
from featsel_cli.core.schema import Dialect
from featsel_cli.inference.input_sample import InferenceLog
from featsel_cli.readers.formats.delimited import DelimitedReader, DelimitedRecords


def infer_quoting(reader: DelimitedReader, dialect: Dialect, log: InferenceLog) -> Dialect:
    """Return `dialect` with `quoting` inferred from the first rows, and record it in `log`.

    It is `within-lines` for TSV whose quotes appear to be literal text, and otherwise `inferred`.
    """
    if dialect.format == "tsv" and _has_literal_quotes(reader.parse_head(dialect), dialect):
        log.add_to_summary(
            "unmatched quotes are text", "some quotes are unmatched or enclose whole rows"
        )
        return replace(dialect, quoting="within-lines")
    log.add(f"quote {dialect.quote_char}", "consistent with the first rows")
    return replace(dialect, quoting="inferred")


def compute_quoted_mask(records: DelimitedRecords) -> BoolArray:
    """Return whether each field of `records` was parsed as quoted; shape (n_fields,)."""
    cells = records.cells
    starts = cells.starts[0]
    is_quoted: BoolArray = (starts > 0) & (cells.data[starts - 1] == cells.quote_byte)
    return is_quoted


def has_unmatched_quotes(records: DelimitedRecords) -> bool:
    """Return True if a field starts with a quote but could not be parsed as quoted."""
    cells = records.cells
    starts = cells.starts[0]
    is_unquoted_text = (starts < cells.ends[0]) & ~compute_quoted_mask(records)
    return bool((cells.data[starts[is_unquoted_text]] == cells.quote_byte).any())


def _has_literal_quotes(records: DelimitedRecords, dialect: Dialect) -> bool:
    """Return True if a quote is unmatched, or quotes enclose rows and no other field needs any."""
    if has_unmatched_quotes(records):
        return True
    enclosing_indices = [record_index for record_index, _ in records.find_enclosed_rows(dialect)]
    if not enclosing_indices:
        return False
    is_quoted = compute_quoted_mask(records)
    offsets = records.field_offsets
    for record_index in enclosing_indices:
        is_quoted[offsets[record_index] : offsets[record_index + 1]] = False
    quoted_text = "".join(records.cells.copy_strings(0, np.flatnonzero(is_quoted)).to_pylist())
    special_strings = (dialect.delimiter, str(dialect.quote_char), "\n")
    return not any(special in quoted_text for special in special_strings)
