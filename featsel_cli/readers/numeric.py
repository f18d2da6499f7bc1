"""Parse the numeric, date and duration columns of a block into one matrix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import (
    BoolArray,
    CsrArray,
    FloatArray,
    IntArray,
    offsets_to_row_indices,
)
from featsel_cli.core.parallel import unlocked_cached_property
from featsel_cli.core.schema import AMBIGUOUS, ColumnSpec
from featsel_cli.kernels import number_parsing_kernels
from featsel_cli.kernels.float32_conversion_kernels import round_to_shortest_decimal
from featsel_cli.options.serialization import ACCOUNTING_ZERO
from featsel_cli.readers import dates, durations, numbers, units
from featsel_cli.readers.column_conversion import StringViewColumns, cast_to_strings


@dataclass(eq=False, repr=False)
class NumericBlock:
    """The parsed numeric columns of a block, and the positions of their invalid cells."""

    values: "FloatArray | CsrArray"
    """Dense or CSR, with shape (n_columns, n_rows). A missing, invalid or infinite value is NaN."""
    first_text_rows: dict[int, int] = field(default_factory=dict)
    """The index of the first row that has non-numeric text, by column index."""
    first_format_error_rows: dict[int, int] = field(default_factory=dict)
    """The same for a number or date that the column's type and parse format do not allow."""
    seen_na_values: set[str] = field(default_factory=set)
    """The `NUMERIC_NA_VALUES` that occur."""
    has_accounting_zero: bool = False
    """True if a padded dash was parsed as zero, as in Excel's comma style."""

    @classmethod
    def from_columns(
        cls,
        cells: Mapping[int, arrow.Array],
        columns: Sequence[ColumnSpec],
        row_count: int,
        na_values: frozenset[str] = frozenset(),
    ) -> Self:
        """Return a dense block of `columns` parsed from `cells`, which is keyed by field index.

        Missing values, `na_values` and invalid cells become NaN. The first invalid row of each
        column is recorded, and no error is raised for it.
        """
        block = cls(np.empty((len(columns), row_count)))
        if isinstance(cells, StringViewColumns):
            block._parse_text_columns(
                views=cells,
                view_indices=np.array([column.field_index for column in columns], int),
                columns=columns,
                column_indices=np.arange(len(columns)),
                na_values=na_values,
            )
        else:
            block._convert_arrow_columns(cells, columns, na_values)
        replace_missing_with_nan(block.values, na_values)
        return block

    @unlocked_cached_property
    def sums_and_counts(self) -> FloatArray:
        """The sum and the count of each column's non-missing values, with shape (2, n_columns)."""
        column_count, row_count = self.values.shape
        if not isinstance(self.values, np.ndarray):
            data = self.values.data
            column_indices = offsets_to_row_indices(self.values.indptr)
            sums = np.bincount(column_indices, np.nan_to_num(data), column_count)
            missing_counts = np.bincount(column_indices, np.isnan(data), column_count)
            return np.stack([sums, row_count - missing_counts])
        with np.errstate(over="ignore", invalid="ignore"):
            sums = self.values.sum(axis=1)
            counts = np.full(column_count, row_count)
            has_missing = np.isnan(sums)
            incomplete_columns = self.values[has_missing]
            sums[has_missing] = np.nansum(incomplete_columns, axis=1)
            counts[has_missing] -= np.isnan(incomplete_columns).sum(axis=1)
        return np.stack([sums, counts])

    def compute_sums_and_counts(self, weights: IntArray | None) -> FloatArray:
        """Return `sums_and_counts` with each row counted `weights` times, or once if it is None."""
        if weights is None:
            return self.sums_and_counts
        is_missing = self.values != self.values
        with np.errstate(over="ignore", invalid="ignore"):
            sums = NumericBlock(_scale_rows(self.values, weights)).sums_and_counts[0]
        return np.stack([sums, weights.sum() - is_missing @ weights])

    def _convert_arrow_columns(
        self,
        cells: Mapping[int, arrow.Array],
        columns: Sequence[ColumnSpec],
        na_values: frozenset[str],
    ) -> None:
        """Fill `values` with `columns` from the Arrow arrays `cells`, parsing text cells."""
        text_indices = []
        for column_index, column in enumerate(columns):
            array = cells[column.field_index]
            if _has_numeric_storage(array, column):
                _convert_numbers(array, column, out=self.values[column_index])
            else:
                text_indices.append(column_index)
        if not text_indices:
            return
        text_columns = [columns[column_index] for column_index in text_indices]
        texts = [cast_to_strings(cells[column.field_index]) for column in text_columns]
        self._parse_text_columns(
            views=StringViewColumns.from_arrays(texts),
            view_indices=np.arange(len(text_columns)),
            columns=text_columns,
            column_indices=np.array(text_indices),
            na_values=na_values,
        )

    def _parse_text_columns(
        self,
        views: StringViewColumns,
        view_indices: IntArray,
        columns: Sequence[ColumnSpec],
        column_indices: IntArray,
        na_values: frozenset[str],
    ) -> None:
        """Parse each `views[view_indices[i]]` as `columns[i]`, into `values[column_indices[i]]`.

        A kernel parses plain numbers, Arrow those with many digits, and Python the other cells.
        """
        is_whole_block = len(columns) == len(self.values)
        values = self.values if is_whole_block else np.empty((len(columns), self.values.shape[1]))
        # The state of a parsed cell is zero.
        states = np.empty(values.shape, np.uint8)
        number_parsing_kernels.parse_numeric_columns(
            views.data,
            views.starts.ravel(),
            views.ends.ravel(),
            max(len(views), 1),
            view_indices,
            np.array([_choose_kernel_mode(column) for column in columns], np.uint8),
            values.ravel(),
            states.ravel(),
        )
        if states.any():
            indices, row_indices = np.nonzero(states == number_parsing_kernels.STATE_LONG_NUMBER)
            with suppress(pa.ArrowInvalid):
                cells = views.copy_strings(row_indices, view_indices[indices])
                values[indices, row_indices] = arrow.to_numpy(cells, np.float64)
                states[indices, row_indices] = number_parsing_kernels.STATE_PARSED
            unparsed_indices = np.flatnonzero(states.any(axis=1))
            for group_indices in _group_by_format(columns, unparsed_indices):
                indices_in_group, row_indices = np.nonzero(states[group_indices])
                indices = np.take(group_indices, indices_in_group)
                values[indices, row_indices] = self._parse_formatted_cells(
                    cells=views.copy_strings(row_indices, view_indices[indices]),
                    column=columns[group_indices[0]],
                    column_indices=column_indices[indices],
                    row_indices=row_indices,
                    na_values=na_values,
                )
        if not is_whole_block:
            self.values[column_indices] = values

    def _parse_formatted_cells(
        self,
        cells: arrow.StringArray,
        column: ColumnSpec,
        column_indices: IntArray,
        row_indices: IntArray,
        na_values: frozenset[str],
    ) -> FloatArray:
        """Return the values of `cells` in the format of `column`, and record the invalid cells.

        `column_indices` and `row_indices` locate each cell in `values`, ascending by row within
        a column. Each distinct cell is parsed once.
        """
        distinct_cells, codes = arrow.dictionary_encode(cells)
        if column.type == "date":
            with suppress(pa.ArrowInvalid):
                return _parse_iso_dates(distinct_cells)[codes]
        values = np.full(len(distinct_cells), np.nan)
        is_text = np.zeros(len(distinct_cells), bool)
        is_format_error = np.zeros(len(distinct_cells), bool)
        for code, cell in enumerate(distinct_cells.to_pylist()):
            token = cell.strip().lower()
            if token in na_values or _is_missing_number(cell, na_values):
                if token in numbers.NUMERIC_NA_VALUES:
                    self.seen_na_values.add(token)
                continue
            value = _parse_cell(cell, column)
            if value is not None:
                values[code] = value
                if token == "-":
                    self.has_accounting_zero = True
            elif _is_valid_in_other_format(cell, column):
                is_format_error[code] = True
            else:
                is_text[code] = True
        self.first_text_rows |= _find_first_rows(is_text[codes], column_indices, row_indices)
        self.first_format_error_rows |= _find_first_rows(
            is_format_error[codes], column_indices, row_indices
        )
        return values[codes]


def replace_missing_with_nan(values: FloatArray, na_values: frozenset[str]) -> None:
    """Replace infinities, and numbers in `na_values` such as -999, with NaN in place."""
    values[np.isinf(values)] = np.nan
    sentinels = [number for number in map(numbers.parse_number, na_values) if number is not None]
    if sentinels:
        values[np.isin(values, sentinels)] = np.nan


def _group_by_format(columns: Sequence[ColumnSpec], indices: IntArray) -> list[list[int]]:
    """Return `indices` in lists whose `columns` share a type, parse format and unit."""
    indices_by_format = defaultdict(list)
    for index in indices.tolist():
        column = columns[index]
        indices_by_format[column.type, column.parse_format, column.unit].append(index)
    return list(indices_by_format.values())


def _find_first_rows(
    mask: BoolArray, column_indices: IntArray, row_indices: IntArray
) -> dict[int, int]:
    """Return the row index of each column's first cell in `mask`, by column index."""
    # A dict keeps the last value of a repeated key, so the cells are visited in reverse.
    selected = np.flatnonzero(mask)[::-1]
    return dict(zip(column_indices[selected].tolist(), row_indices[selected].tolist(), strict=True))


def _is_missing_number(cell: str, na_values: frozenset[str]) -> bool:
    """Return True if `cell` is a missing or infinite value in a numeric column.

    Excel's dash for zero is missing only if `ACCOUNTING_ZERO` is in `na_values`.
    """
    if numbers.is_accounting_zero(cell):
        return ACCOUNTING_ZERO in na_values
    return numbers.is_missing_number(cell)


def _parse_cell(cell: str, column: ColumnSpec) -> float | None:
    """Return the non-missing `cell` as a float, or None if it is invalid in `column`.

    Dates and durations are in days.
    """
    if column.type == "date":
        return dates.parse_date(cell, column.parse_format)
    if column.unit == durations.DURATION_UNIT:
        return durations.parse_duration(cell)
    value = numbers.parse_number(units.strip_unit_suffix(column.unit, cell), column.parse_format)
    if value is None and column.unit == "days":
        return durations.parse_duration(cell)
    if value is None and column.type == "numeric":
        return numbers.BOOLEAN_VALUES.get(cell.strip().lower())
    return value


def _is_valid_in_other_format(cell: str, column: ColumnSpec) -> bool:
    """Return True if some decimal separator or date order makes `cell` valid for `column.type`."""
    if column.type != "date":
        number_text = units.strip_unit_suffix(column.unit, cell)
        if numbers.find_decimal_separators(number_text):
            return True
    return column.type != "numeric" and bool(dates.parse_date_by_order(cell))


def _has_numeric_storage(cells: arrow.Array, column: ColumnSpec) -> bool:
    """Return True if the Arrow type of `cells` gives the values of `column` without parsing."""
    if pa.types.is_duration(cells.type):
        has_duration_unit = column.unit in (durations.DURATION_UNIT, durations.TICKS_UNIT)
        return column.type == "date" or has_duration_unit
    is_number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
    return is_number and column.type != "date" and column.unit != durations.DURATION_UNIT


def _convert_numbers(cells: arrow.Array, column: ColumnSpec, out: FloatArray) -> None:
    """Write the Arrow numbers or durations `cells` to `out` as float64.

    Durations become days unless the unit of `column` is ticks. A float32 is rounded to its shortest
    decimal, so that values do not depend on the stored precision.
    """
    if column.unit == durations.TICKS_UNIT and pa.types.is_duration(cells.type):
        out[:] = arrow.to_numpy(durations.get_ticks(cells), np.float64)
    elif pa.types.is_duration(cells.type):
        out[:] = durations.convert_to_days(cells)
    elif pa.types.is_float32(cells.type):
        float32_values = arrow.to_numpy(cells, np.float32)
        out[:] = float32_values
        round_to_shortest_decimal(float32_values.view(np.int32), out)
    else:
        out[:] = arrow.to_numpy(cells, np.float64)


def _choose_kernel_mode(column: ColumnSpec) -> int:
    """Return the parsing kernel's mode for `column`: usually the byte of its decimal separator.

    It is `SKIP_PARSING` for dates and durations, and `INTEGERS_ONLY` for an ambiguous separator.
    """
    if column.type == "date" or column.unit == durations.DURATION_UNIT:
        return number_parsing_kernels.SKIP_PARSING
    if column.parse_format == AMBIGUOUS:
        return number_parsing_kernels.INTEGERS_ONLY
    return ord(column.parse_format[0])


def _parse_iso_dates(cells: arrow.StringArray) -> FloatArray:
    """Return ISO 8601 `cells` as days since 1970, or raise ArrowInvalid.

    The arithmetic rounds as `dates.parse_date` does, so no value depends on its block.
    """
    timestamps = arrow.to_numpy(cells.cast(pa.timestamp("s")))
    days, seconds = np.divmod(timestamps, durations.SECONDS_PER_DAY)
    hours = seconds // 3600 + seconds // 60 % 60 / 60 + seconds % 60 / 3600
    return np.asarray(days + hours / 24)


def _scale_rows(values: "FloatArray | CsrArray", weights: IntArray) -> "FloatArray | CsrArray":
    """Return `values`, of shape (n_columns, n_rows), times each row's weight, in its own format."""
    product = values * weights
    return product if isinstance(product, np.ndarray) else product.tocsr()
