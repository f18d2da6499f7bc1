"""Resolution of the properties of numeric columns that depend on all rows, not only on a sample."""

import math
from collections.abc import Container
from dataclasses import replace

import numpy as np

from featsel_cli.core.arrays import IntArray
from featsel_cli.core.schema import CARDINALITY_THRESHOLD, ColumnSpec, Schema
from featsel_cli.core.shell import quote_argument
from featsel_cli.errors import DataError
from featsel_cli.inference.column_types import IDENTIFIER_TYPE
from featsel_cli.readers.dates import is_unix_time_range
from featsel_cli.readers.numeric import NumericBlock

MAX_SERIAL_RANGE_RATIO = 2
"""Row numbers span less than this many times their count, even after a train/test split."""
MIN_CODE_DIGITS = 9
MAX_CODE_RELATIVE_RANGE = 1e-3
"""Distinct integers of MIN_CODE_DIGITS digits are codes if their range is under this fraction.

Codes share their leading digits, whereas amounts vary in them.
"""


class SchemaResolver:
    """Collects statistics of all numeric blocks, and completes an inferred schema from them."""

    def __init__(self, schema: Schema, selected_names: Container[str] = ()) -> None:
        """Prepare to resolve `schema`. The columns `selected_names` are never identifiers."""
        self._schema = schema
        self._sums_and_counts = np.zeros((2, len(schema.numeric_features)))
        self._indices_with_text: set[int] = set()
        self._na_values = set(schema.inferred_na_values)
        self._has_accounting_zero = False
        self._serial_candidates = [
            index
            for index, column in enumerate(schema.numeric_features)
            if column.is_serial_candidate and column.name not in selected_names
        ]
        self._serial_minima = np.full(len(self._serial_candidates), np.nan)
        self._serial_maxima = np.full(len(self._serial_candidates), np.nan)

    def add_numeric_block(self, block: NumericBlock, weights: IntArray | None) -> None:
        """Add the sums, ranges, text cells and missing-value tokens of `block` to the totals."""
        self._indices_with_text.update(block.first_text_rows)
        self._na_values |= block.seen_na_values
        self._has_accounting_zero |= block.has_accounting_zero
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums_and_counts += block.compute_sums_and_counts(weights)
        if self._serial_candidates:
            values = block.values[self._serial_candidates]
            self._serial_minima = np.fmin(self._serial_minima, np.fmin.reduce(values, axis=1))
            self._serial_maxima = np.fmax(self._serial_maxima, np.fmax.reduce(values, axis=1))

    def resolve_schema(self) -> Schema:
        """Return the schema with final types and means, and with identifier columns unscored.

        Raise DataError if a column with an explicit type has text but no value of that type.
        """
        schema = self._schema
        numeric_columns = schema.numeric_features
        sums, counts = self._sums_and_counts.tolist()
        columns_by_field = {
            column.field_index: _resolve_column(
                column, sums[index], counts[index], has_text=index in self._indices_with_text
            )
            for index, column in enumerate(numeric_columns)
        }
        for index, minimum, maximum in zip(
            self._serial_candidates, self._serial_minima, self._serial_maxima, strict=True
        ):
            if _is_identifier_range(minimum, maximum, counts[index]):
                column = numeric_columns[index]
                columns_by_field[column.field_index] = column._replace(type=IDENTIFIER_TYPE)
        columns = [
            columns_by_field.get(column.field_index, column) for column in schema.feature_columns
        ]
        identifiers = [column for column in columns if column.type == IDENTIFIER_TYPE]
        # A later pass would read every dash as missing, including those that mean zero.
        na_values = self._na_values - {"-"} if self._has_accounting_zero else self._na_values
        return replace(
            schema,
            feature_columns=tuple(column for column in columns if column.type != IDENTIFIER_TYPE),
            unscored_columns=(*schema.unscored_columns, *identifiers),
            inferred_na_values=frozenset(na_values),
        )


def _resolve_column(column: ColumnSpec, total: float, count: float, has_text: bool) -> ColumnSpec:
    """Return `column` with its final type and mean, from the `total` and `count` of its numbers.

    Raise DataError if its type is explicit, and it has text but no value of that type.
    """
    if column.has_explicit_type and has_text and not count:
        value_noun = "number" if column.type == "numeric" else column.type
        raise DataError(
            f"no cell of column {column.name!r} is a {value_noun}, so `--{column.type} "
            f"{quote_argument(column.name)}` would make every cell missing; remove the option"
        )
    if column.type == "open":
        column = column._replace(type="categorical" if has_text else "numeric")
    if column.type == "categorical":
        return column._replace(is_empty=False)
    mean = compute_stored_mean(total, count)
    return column._replace(mean=column.mean if mean is None else mean, is_empty=not count)


def compute_stored_mean(total: float, count: float) -> float | None:
    """Return `total / count` to 8 significant digits, or None if it is undefined or infinite."""
    mean = total / count if count else math.nan
    # Further digits would depend on the order of the rows.
    return float(f"{mean:.8g}") if math.isfinite(mean) else None


def _is_identifier_range(minimum: float, maximum: float, count: float) -> bool:
    """Return True if `count` distinct integers in this range are row numbers or long codes."""
    if count <= CARDINALITY_THRESHOLD or minimum < 0:
        return False
    span = maximum - minimum
    if span < MAX_SERIAL_RANGE_RATIO * count:
        return True
    is_code = minimum >= 10 ** (MIN_CODE_DIGITS - 1) and span < MAX_CODE_RELATIVE_RANGE * minimum
    return is_code and not is_unix_time_range(minimum, maximum)
