"""Detect a spreadsheet's last row of column sums, which is dropped only if the sums match.

Blocks are parsed in parallel, and any may be the last. So each worker defers its block's last row
with `split_totals_candidate`, and one `TotalsRowFilter` per input decides, in input order.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
from featsel_cli.core.strings import normalize_name
from featsel_cli.errors import ParseError
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import compute_byte_lengths
from featsel_cli.readers.numeric import NumericBlock

SUM_RELATIVE_TOLERANCE = 1e-3
"""A spreadsheet exports rounded cells, but sums the unrounded values."""
_TOTALS_CAPTIONS = frozenset(
    ["total", "totals", "grand total", "sum", "gesamt", "summe", "合计", "总计", "合計", "總計"]
)
_MAX_CAPTION_LENGTH = 40
_MAX_CAPTION_COLUMNS = 20


class TotalsEvidence(NamedTuple):
    """The column sums and distinct labels of a block, excluding its deferred rows."""

    column_sums: FloatArray
    labels: set[str]
    deferred_rows: Batch | None
    """The last non-empty row, if it may be a totals row, and any empty rows below it."""


class TotalsRowFilter:
    """Accumulates the `TotalsEvidence` of one input's blocks, and tests the input's last row."""

    def __init__(self) -> None:
        # A scalar zero broadcasts to the number of columns.
        self._column_sums: FloatArray = np.zeros(())
        self._labels: set[str] = set()
        self._deferred_rows: Batch | None = None

    def add_block(self, evidence: TotalsEvidence) -> Batch | None:
        """Accumulate the sums and labels in `evidence`, and retain its deferred rows.

        Return the previous block's deferred rows, now known not to be totals, or None if it had
        none.
        """
        released_rows = self._deferred_rows
        if released_rows is not None:
            self._column_sums = self._column_sums + _compute_column_sums(released_rows)
            self._labels |= released_rows.labels.find_used_values()
        self._column_sums = self._column_sums + evidence.column_sums
        self._labels |= evidence.labels
        self._deferred_rows = evidence.deferred_rows
        return released_rows

    def finalize(self) -> tuple[bool, Batch | None]:
        """Return whether the input ends with a totals row, and the other deferred rows or None.

        Raise ParseError if the last row is labeled as a totals row, but does not have the sums.
        """
        rows = self._deferred_rows
        if rows is None:
            return False, None
        if _is_totals_row(rows.take(np.array([0])), self._column_sums, self._labels):
            return True, rows.take(np.arange(1, len(rows)))
        return False, rows


def is_totals_caption(cell: str) -> bool:
    """Return True if `cell` is a caption such as "Total:"."""
    return normalize_name(cell[:_MAX_CAPTION_LENGTH]).rstrip(":") in _TOTALS_CAPTIONS


def split_totals_candidate(batch: Batch) -> tuple[Batch, TotalsEvidence | None]:
    """Return `batch` without a last row that may be a totals row, and the evidence to test it.

    The evidence is None if `batch` is empty, or if its layout allows no totals row.
    """
    layout = batch.layout
    if not len(batch) or not (layout.assumptions.totals_columns or layout.has_explicit_totals_row):
        return batch, None
    deferred_rows = None
    last_index = _find_last_non_empty_row(batch)
    if _is_totals_candidate(batch.take(np.array([last_index]))):
        tail = batch.take(np.arange(last_index, len(batch)))
        # The block's skipped lines are counted once, with `batch`.
        deferred_rows = replace(tail, rows=replace(tail.rows, bad_row_count=0, blank_line_count=0))
        batch = batch.take(np.arange(last_index))
    return batch, TotalsEvidence(
        column_sums=_compute_column_sums(batch),
        labels=batch.labels.find_used_values(),
        deferred_rows=deferred_rows,
    )


def _find_last_non_empty_row(batch: Batch) -> int:
    """Return the index of the last row that has a non-empty cell, or 0 if none has."""
    last_index = len(batch) - 1
    if not batch.layout.dialect.keep_empty_records:
        return last_index
    if _match_non_empty_rows(batch, np.array([last_index]))[0]:
        return last_index
    is_non_empty = _match_non_empty_rows(batch, np.arange(len(batch)))
    return int(np.flatnonzero(is_non_empty).max(initial=0))


def _match_non_empty_rows(batch: Batch, row_indices: IntArray) -> BoolArray:
    """Return a mask of the `row_indices` at which a column stored in the file is non-empty."""
    columns = batch.rows.take(row_indices).columns
    is_non_empty = np.zeros(len(row_indices), bool)
    for field_index in range(len(batch.layout.dialect.physical_dialect.fields)):
        is_non_empty |= compute_byte_lengths(columns[field_index]) > 0
    return is_non_empty


def _is_totals_candidate(row: Batch) -> bool:
    """Return True if the single `row` has an empty label or a caption such as "Total".

    With --totals, this is always True.
    """
    has_empty_label = bool(row.layout.schema.label_columns) and not row.labels.is_labeled[0]
    return row.layout.has_explicit_totals_row or has_empty_label or _has_totals_caption(row)


def _compute_column_sums(batch: Batch) -> FloatArray:
    """Return the sum of each of the layout's `totals_columns`, ignoring missing values."""
    columns = batch.layout.assumptions.totals_columns
    schema = batch.layout.schema
    if list(columns) == schema.numeric_features:
        block = batch.numeric_block
    else:
        block = NumericBlock.from_columns(batch.rows.columns, columns, len(batch), schema.na_values)
    return np.asarray(block.sums_and_counts[0])


def _is_totals_row(row: Batch, preceding_sums: FloatArray, preceding_labels: set[str]) -> bool:
    """Return True if --totals is set, or if the single `row` has the sums of the preceding rows.

    Raise ParseError if its label is a totals caption, but its numbers are not the sums.
    """
    if row.layout.has_explicit_totals_row:
        return True
    row_labels = row.labels.find_used_values()
    if row_labels & preceding_labels:
        return False
    assumptions = row.layout.assumptions
    block = NumericBlock.from_columns(
        row.rows.columns,
        assumptions.totals_columns,
        row_count=1,
        na_values=row.layout.schema.na_values,
    )
    is_present = ~np.isnan(block.values[:, 0])
    values = block.values[is_present, 0]
    # Without a caption, one number may equal its column's sum by chance.
    min_nonzero_count = 1 if _has_totals_caption(row) else 2
    are_sums = np.allclose(values, preceding_sums[is_present], rtol=SUM_RELATIVE_TOLERANCE, atol=0)
    if are_sums and np.count_nonzero(values) >= min_nonzero_count:
        return True
    if any(map(is_totals_caption, row_labels)) and "features" in assumptions.inferred_roles:
        raise ParseError(
            f"{row.rows.format_row_location(0)}: the last row is labeled as a totals row, but its "
            "values are not the column sums; pass --totals to drop it, or --no-totals if its "
            "label is a class"
        )
    return False


def _has_totals_caption(row: Batch) -> bool:
    """Return True if the single `row` has a cell such as "Total" in a leading or label column."""
    columns = row.rows.columns
    field_indices = set(range(min(len(columns), _MAX_CAPTION_COLUMNS)))
    field_indices.update(column.field_index for column in row.layout.schema.label_columns)
    return any(is_totals_caption(columns[index][0].as_py()) for index in field_indices)
