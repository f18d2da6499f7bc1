"""The reader for one sheet of an xlsx, xls or ods workbook."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from featsel_cli.core import arrow
from featsel_cli.core.schema import Dialect
from featsel_cli.core.strings import normalize_name
from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.readers import blocks
from featsel_cli.readers.base import (
    ColumnProjection,
    EmptyInputError,
    NumberedRecord,
    ParsedBlock,
    UntypedTableReader,
    compute_sample_row_count,
)
from featsel_cli.readers.formats import workbook_zip
from featsel_cli.readers.inputs import translate_read_errors
from featsel_cli.readers.stream import InputStream
from featsel_cli.readers.totals import is_totals_caption

_CELL_OVERHEAD_BYTES = 50
_MIN_BLOCK_ROWS = 100
_MIN_DATA_SHEET_ROWS = 50
"""A sheet of this many rows could be the data, however much larger another sheet is."""
_HEADER_SEARCH_ROWS = 5
_MAX_LISTED_SHEETS = 30
_CONVERSION_ERROR = "a cell formatted as a date or time is out of range; format it as a number"


class _MergedCell(NamedTuple):
    """The extent of a merged cell from its first row on. Columns are indices in a row's cells."""

    last_row: int
    start_column: int
    stop_column: int


class WorkbookReader(UntypedTableReader[list[NumberedRecord]]):
    """Reads one sheet. In a block, a row without cells is one that calamine could not convert."""

    def __init__(self, stream: InputStream) -> None:
        """Load the workbook in `stream`. Raise `DataError` if it is unreadable or too large."""
        self.name = stream.name
        self.input = stream.input
        self._sheet_cache: dict[str | None, CalamineSheet] = {}
        is_zip = stream.leading_bytes.startswith(b"PK")
        with stream.open_seekable() as file, translate_read_errors(self.name):
            self._ods_merged_ranges = (
                workbook_zip.scan_workbook(file, self.name) if is_zip else None
            )
            file.seek(0)
            try:
                self._workbook = CalamineWorkbook.from_filelike(file)
            except CalamineError as error:
                raise DataError(
                    f"{self.name} is encrypted, corrupt or not a workbook ({error}); "
                    "save it again without a password, or as CSV"
                ) from None

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Load the selected sheet, and return a copy of `dialect` with row numbers as locations.

        If there are other sheets, set `summary_notes`. Raise `DataError` if the sheet is missing,
        empty or ambiguous.
        """
        sheet = self._select_sheet(dialect)
        sheet_count = len(self._workbook.sheet_names)
        if sheet_count > 1:
            self.summary_notes = [f"only sheet {sheet.name!r} of {sheet_count} was read"]
        return replace(dialect, location_unit="row")

    def read_sample_records(self, dialect: Dialect) -> list[NumberedRecord]:
        """Return the row number and cells of the sheet's first rows, including any header.

        Merged cells fill only down, so that a title is never a header. A row that cannot be
        converted raises `ParseError`, or is skipped with --skip-bad-rows.
        """
        max_rows = compute_sample_row_count(self._select_sheet(dialect).width) + 1
        records = []
        for row_number, cells in islice(self._iter_records(dialect), max_rows):
            if cells:
                records.append((row_number, cells))
            else:
                dialect.handle_bad_row(row_number, _CONVERSION_ERROR)
        return records

    def iter_blocks(
        self, dialect: Dialect, projection: ColumnProjection
    ) -> Iterator[list[NumberedRecord]]:
        """Yield the sheet's rows as lists of `(row_number, cells)`, of about `BLOCK_BYTES` each.

        A merged cell's text is copied into the rows and named columns that it spans.
        """
        # An unnamed column only widens its neighbor, whose text must not be counted twice.
        named_columns = {index for index, field in enumerate(dialect.fields) if field.name}
        fillable_columns = named_columns or range(dialect.min_field_count)
        block = []
        block_bytes = 0
        for row_number, cells in self._iter_records(dialect, fillable_columns):
            block.append((row_number, cells))
            block_bytes += sum(map(len, cells)) + _CELL_OVERHEAD_BYTES * len(cells)
            if block_bytes >= blocks.BLOCK_BYTES and len(block) >= _MIN_BLOCK_ROWS:
                yield block
                block = []
                block_bytes = 0
        if block:
            yield block

    @classmethod
    def parse_block(
        cls, block: list[NumberedRecord], dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the rows of `block` as string columns, skipping blank rows of a single cell.

        A row that could not be converted raises `ParseError`, or is skipped with --skip-bad-rows.
        """
        rows = []
        row_numbers = []
        bad_row_count = 0
        for row_number, cells in block:
            if not cells:
                bad_row_count += dialect.handle_bad_row(row_number, _CONVERSION_ERROR)
            # As in CSV, an empty row of a single column is a blank line.
            elif len(cells) > 1 or cells[0].strip():
                rows.append(cells)
                row_numbers.append(row_number)
        columns = list(zip(*rows, strict=True)) or [()] * len(dialect.fields)
        return ParsedBlock(
            row_count=len(rows),
            columns={index: arrow.from_strings(column) for index, column in enumerate(columns)},
            format_row_location=lambda row_index: dialect.format_location(row_numbers[row_index]),
            bad_row_count=bad_row_count,
            blank_line_count=len(block) - len(rows) - bad_row_count,
        )

    def _iter_records(
        self, dialect: Dialect, fillable_columns: Container[int] = ()
    ) -> Iterator[NumberedRecord]:
        """Yield the 1-based number and text cells of each row after `dialect.skip_rows`.

        Blank rows are skipped unless `dialect.keep_empty_records`, and an unconvertible row is
        `[]`. A merged cell's text is copied down its first column, and across its
        `fillable_columns`.
        """
        sheet = self._select_sheet(dialect)
        merges_by_first_row = self._find_merged_cells(sheet)
        active_merges: list[tuple[_MergedCell, str]] = []
        for row_index, cells in enumerate(_iter_text_rows(sheet)):
            has_text = any(map(str.strip, cells))
            if cells and (active_merges or row_index in merges_by_first_row):
                active_merges = [
                    (merge, text) for merge, text in active_merges if merge.last_row >= row_index
                ]
                for merge in merges_by_first_row.get(row_index, ()):
                    active_merges.append((merge, cells[merge.start_column]))
                _fill_merged_cells(cells, active_merges, fillable_columns)
            is_record = has_text or not cells or dialect.keep_empty_records
            if is_record and row_index >= dialect.skip_rows:
                yield row_index + 1, cells

    def _find_merged_cells(self, sheet: CalamineSheet) -> dict[int, list[_MergedCell]]:
        """Return the merged cells that start within the used columns of `sheet`, by first row."""
        if self._ods_merged_ranges is None:
            merged_ranges = sheet.merged_cell_ranges or []
        else:
            merged_ranges = self._ods_merged_ranges[sheet.name]
        _, column_offset = sheet.start or (0, 0)
        merges_by_first_row = defaultdict(list)
        for (first_row, first_column), (last_row, last_column) in merged_ranges:
            start_column = first_column - column_offset
            stop_column = min(last_column - column_offset + 1, sheet.width)
            if 0 <= start_column < sheet.width:
                merge = _MergedCell(last_row, start_column, stop_column)
                merges_by_first_row[first_row].append(merge)
        return merges_by_first_row

    def _select_sheet(self, dialect: Dialect) -> CalamineSheet:
        """Return the sheet that `dialect.sheet` identifies, or the inferred one, and cache it.

        Raise `DataError` if the sheet is missing, empty or ambiguous.
        """
        if dialect.sheet not in self._sheet_cache:
            if dialect.sheet is None:
                sheet = self._infer_data_sheet()
            else:
                sheet = self._load_sheet(self._resolve_sheet_name(dialect.sheet))
            if not sheet.height:
                raise EmptyInputError(f"sheet {sheet.name!r} of {self.name}")
            self._sheet_cache[dialect.sheet] = sheet
        return self._sheet_cache[dialect.sheet]

    def _resolve_sheet_name(self, reference: str) -> str:
        """Return the name of the sheet that `reference` identifies, or raise `DataError`.

        `reference` is a name in any letter case, or else the 1-based number of a visible sheet.
        """
        all_names = self._workbook.sheet_names
        if reference in all_names:
            return reference
        visible_names = self._list_visible_sheets()
        names_by_key = {str(number): name for number, name in enumerate(visible_names, 1)}
        names_by_key |= {normalize_name(name): name for name in all_names}
        name = names_by_key.get(normalize_name(reference))
        if name is None:
            raise DataError(
                f"{self.name} has no sheet {reference!r}; its sheets are "
                + format_list(visible_names, _MAX_LISTED_SHEETS)
            )
        return name

    def _infer_data_sheet(self) -> CalamineSheet:
        """Return the largest visible sheet, preferring those with several columns.

        Raise `DataError` if all are empty, or if another sheet could be the data too.
        """
        sheets = [
            sheet for sheet in map(self._load_sheet, self._list_visible_sheets()) if sheet.height
        ]
        if not sheets:
            raise EmptyInputError(self.name)
        largest = max(sheets, key=lambda sheet: (sheet.width > 1, sheet.height * sheet.width))
        candidates = [
            sheet for sheet in sheets if sheet is largest or _is_data_candidate(sheet, largest)
        ]
        if len(candidates) > 1:
            sizes = (f"{sheet.name} ({pluralize(sheet.height, 'row')})" for sheet in candidates)
            raise DataError(
                f"{self.name}: cannot infer which sheet contains the data; pass --sheet with one "
                f"of: {format_list(sizes, _MAX_LISTED_SHEETS)}"
            )
        return largest

    def _list_visible_sheets(self) -> list[str]:
        """Return the names of the visible worksheets."""
        return [
            sheet.name
            for sheet in self._workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def _load_sheet(self, name: str) -> CalamineSheet:
        """Parse and return the sheet `name`, uncached. Raise `DataError` if it is corrupt."""
        with translate_read_errors(self.name):
            return self._workbook.get_sheet_by_name(
                name, load_merged_cells=self._ods_merged_ranges is None
            )


def _fill_merged_cells(
    cells: list[str], merges: list[tuple[_MergedCell, str]], fillable_columns: Container[int]
) -> None:
    """Copy the text of each of `merges` into the row `cells`, in place.

    A heading that is alone in its row, or the caption of a totals row, fills only its first column.
    """
    has_single_value = sum(map(bool, cells)) == 1
    for merge, text in merges:
        is_heading = has_single_value and bool(cells[merge.start_column])
        cells[merge.start_column] = text
        if is_heading or is_totals_caption(text):
            continue
        for column_index in range(merge.start_column + 1, merge.stop_column):
            if column_index in fillable_columns:
                cells[column_index] = text


def _is_data_candidate(sheet: CalamineSheet, largest: CalamineSheet) -> bool:
    """Return True if `sheet` has many rows of several cells, or shares the header of `largest`.

    A sheet of notes has neither.
    """
    is_wide = sheet.width >= min(2, largest.width)
    is_long = sheet.height >= min(_MIN_DATA_SHEET_ROWS, largest.height / 2)
    if is_wide and is_long:
        return True
    names = _find_header_names(sheet)
    shared_names = names & _find_header_names(largest)
    min_shared_count = 2 if len(names) > 1 else 1
    return sheet.height > 1 and len(shared_names) >= min_shared_count


def _find_header_names(sheet: CalamineSheet) -> set[str]:
    """Return the normalized cells of the row near the top of `sheet` that has the most values."""
    non_empty_rows = (cells for cells in _iter_text_rows(sheet) if any(cells))
    name_sets = (
        {normalize_name(cell) for cell in cells} - {""}
        for cells in islice(non_empty_rows, _HEADER_SEARCH_ROWS)
    )
    return max(name_sets, key=len, default=set())


def _iter_text_rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Yield every row of `sheet` as text. A row in which a cell cannot be converted is `[]`."""
    rows = sheet.iter_rows()
    while True:
        try:
            row = next(rows)
        except StopIteration:
            return
        except BaseException as error:
            if not isinstance(error, OverflowError | ValueError) and not _is_rust_panic(error):
                raise
            row = []
        yield [cell if isinstance(cell, str) else _format_cell(cell) for cell in row]


def _is_rust_panic(error: BaseException) -> bool:
    """Return True if `error` is a Rust `PanicException`, a class that cannot be imported."""
    return type(error).__name__ == "PanicException"


def _format_cell(cell: object) -> str:
    """Return `cell` as text: a boolean in uppercase, and a whole number without `.0`.

    A sheet stores every number as a float, labels too.
    """
    return str(cell).upper() if isinstance(cell, bool) else str(cell).removesuffix(".0")
