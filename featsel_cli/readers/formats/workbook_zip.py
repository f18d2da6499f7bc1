"""A scan of a zipped workbook's XML for its size, and for the merged cells of ODS.

It precedes calamine, which loads a whole sheet and allocates every cell in its bounding box.
"""

import re
import zipfile
from collections import defaultdict
from typing import IO
from xml.parsers import expat

from featsel_cli.core import limits
from featsel_cli.errors import DataError

MergedRange = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell of a merged range, each as a 0-based `(row, column)`."""

_XLSX_WORKBOOK_MEMBER = "xl/workbook.xml"
_ODS_CONTENT_MEMBER = "content.xml"
# The column letters and row number of an xlsx cell that is not empty.
_XLSX_CELL_PATTERN = re.compile(rb"<(?:\w+:)?c r=\"([A-Z]{1,3})([0-9]{1,7})\"[^>/]*>(?!</)")
_ODS_CHUNK_BYTES = 1 << 20
_XLSX_CHUNK_BYTES = 1 << 22
_XLSX_OVERLAP_BYTES = 200
"""The end of a chunk is scanned again with the next, in case a cell's tag spans both."""


def scan_workbook(file: IO[bytes], input_name: str) -> dict[str, list[MergedRange]] | None:
    """Return the merged ranges by sheet name if the zip `file` is ODS, or None if it is xlsx.

    Raise `DataError` if it is neither, or exceeds the size limits. Calamine does not report the
    merged ranges of ODS.
    """
    archive = zipfile.ZipFile(file)
    members = archive.namelist()
    is_xlsx = _XLSX_WORKBOOK_MEMBER in members
    if not is_xlsx and _ODS_CONTENT_MEMBER not in members:
        raise DataError(f"{input_name} is not an xlsx or ods workbook; save it as one, or as CSV")
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
        raise DataError(
            f"{input_name} exceeds the limit of {limits.MAX_WORKBOOK_BYTES >> 30} GiB for an "
            "uncompressed workbook; save the sheet as CSV"
        )
    if not is_xlsx:
        with archive.open(_ODS_CONTENT_MEMBER) as xml_file:
            return _OdsScanner(input_name).scan_content(xml_file)
    for member in members:
        if member.startswith("xl/worksheets/"):
            with archive.open(member) as xml_file:
                _check_cell_limit(_count_spanned_cells(xml_file), input_name)
    return None


class _OdsScanner:
    """Tracks the position in ODS content, whose rows and cells may repeat and have no addresses."""

    def __init__(self, input_name: str) -> None:
        self._input_name = input_name
        self._merged_ranges: dict[str, list[MergedRange]] = defaultdict(list)
        self._sheet_name = ""
        self._sheet_width = 0
        self._row_index = 0
        self._next_row_index = 0
        self._next_column_index = 0

    def scan_content(self, xml_file: IO[bytes]) -> dict[str, list[MergedRange]]:
        """Return the merged ranges by sheet name. Raise if a sheet exceeds the cell limit."""
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._handle_start_tag
        while chunk := xml_file.read(_ODS_CHUNK_BYTES):
            parser.Parse(chunk)
        return self._merged_ranges

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        """Advance to the cell, row or sheet that `tag` starts, and record a non-empty merged cell.

        Raise `DataError` if the sheet exceeds the cell limit.
        """
        if tag in ("table:table-cell", "table:covered-table-cell"):
            column_index = self._next_column_index
            self._next_column_index += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" not in attributes:
                return
            self._sheet_width = max(self._sheet_width, self._next_column_index)
            _check_cell_limit(self._sheet_width * self._next_row_index, self._input_name)
            row_span = int(attributes.get("table:number-rows-spanned", 1))
            column_span = int(attributes.get("table:number-columns-spanned", 1))
            if row_span * column_span > 1:
                first_cell = self._row_index, column_index
                last_cell = self._row_index + row_span - 1, column_index + column_span - 1
                self._merged_ranges[self._sheet_name].append((first_cell, last_cell))
        elif tag == "table:table-row":
            self._row_index = self._next_row_index
            self._next_row_index += int(attributes.get("table:number-rows-repeated", 1))
            self._next_column_index = 0
        elif tag == "table:table":
            self._sheet_name = attributes.get("table:name", "")
            self._sheet_width = 0
            self._next_row_index = 0


def _check_cell_limit(cell_count: int, input_name: str) -> None:
    """Raise `DataError`, naming `input_name`, if `cell_count` exceeds `MAX_WORKBOOK_CELLS`."""
    if cell_count > limits.MAX_WORKBOOK_CELLS:
        raise DataError(
            f"{input_name} has a sheet that spans more than the limit of "
            f"{limits.MAX_WORKBOOK_CELLS:,} cells; clear any cells far from the data, or save the "
            "sheet as CSV"
        )


def _count_spanned_cells(xml_file: IO[bytes]) -> int:
    """Return the number of cells from A1 to the last used row and column of an xlsx sheet."""
    width = 0
    height = 0
    overlap = b""
    while chunk := xml_file.read(_XLSX_CHUNK_BYTES):
        addresses = _XLSX_CELL_PATTERN.findall(overlap + chunk)
        overlap = chunk[-_XLSX_OVERLAP_BYTES:]
        for column_letters in {letters for letters, _ in addresses}:
            width = max(width, _parse_column_number(column_letters))
        if addresses:
            _, last_row_number = addresses[-1]
            height = max(height, int(last_row_number))
    return width * height


def _parse_column_number(letters: bytes) -> int:
    """Return the 1-based number of the column `letters`: 1 for `A`, 27 for `AA`."""
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
