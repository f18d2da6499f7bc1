"""Separate the first records of a table into titles, header, units row and data.

Titles are comments or mostly empty rows at the top. The next row is a header if it holds expected
or conventional names, and data if it holds a known class. Otherwise `header_voting` decides.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from featsel_cli.core.schema import Dialect, Field
from featsel_cli.core.strings import normalize_name, split_leading_words
from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference.column_names import LABEL_NAMES, TEXT_NAMES, to_snake_case
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.header_voting import (
    MAX_VOTING_COLUMNS,
    CellRow,
    transpose_rows,
    vote_on_header,
)
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InferenceLog, InputSample
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers import dates, numbers
from featsel_cli.readers.base import EmptyInputError, NumberedRecord, check_column_limit
from featsel_cli.readers.totals import is_totals_caption

MAX_TITLE_ROWS = 20
"""The largest number of title rows above a header."""
MAX_FULL_WIDTH_TITLE_ROWS = 3
"""The largest number of those that are as wide as the table."""
MAX_TITLE_FILL_FRACTION = 0.5
"""A title has at most this fraction of a typical row's non-empty cells."""
MIN_TYPICAL_WIDTH_ROWS = 5
"""With fewer rows, the typical row is the fullest one instead of the median."""
MIN_HEADERLESS_TITLE_BODY_ROWS = 5
"""The data rows needed to detect a title in a file without a header."""
MIN_CONVENTIONAL_NAMES = 2
"""This many conventional or expected names make a row a header regardless of its other cells."""
MAX_COLUMN_NAME_WORDS = 4
"""The largest word count of any cell in a header that has only one conventional name."""
NAME_LENGTH_LIMIT = 100
"""Only shorter cells are compared with conventional or expected names."""
MAX_NAME_RECURRENCE_ROWS = 50
"""The number of data rows that are searched for a recurrence of a supposed name."""
MAX_UNIT_WORDS = 2
"""The largest word count of a units row's cell above a text column."""

_MAX_LISTED_CELLS = 6
_REASON_VOTED = "the row differs from the rows below it"


def build_sample_from_records(
    records: list[NumberedRecord],
    dialect: Dialect,
    options: ReadOptions,
    log: InferenceLog,
    expected_names: Collection[str] = (),
    known_classes: Collection[str] = (),
) -> InputSample:
    """Return an `InputSample` of the data rows in `records`, without titles, header or units row.

    Its dialect has the fields and `skip_rows` set, and decisions go to `log`. A row with any of
    `expected_names` is a header; otherwise one with `known_classes` is data. Raise if `records` is
    empty or too wide, or the header is ambiguous.
    """
    if not records:
        raise EmptyInputError(dialect.source_name)
    line_numbers, rows = zip(*records, strict=True)
    check_column_limit(dialect.source_name, len(rows[0]))
    header_index, reason = _find_header(records, dialect, options, expected_names, known_classes)
    data_start = 0 if header_index is None else header_index + 1
    modal_width = Counter(map(len, rows[data_start:] or rows)).most_common(1)[0][0]

    if header_index is None:
        names = [""] * modal_width
        log.add_to_summary("no header", reason, "--no-header")
        if options.skip_rows is None and _is_headerless_title(rows[0], rows[1:]):
            data_start = 1
            title_reason = "the row has a single cell, which differs from its column"
            log.add_to_summary(
                "title row skipped", title_reason, "--skip-rows", str(line_numbers[0])
            )
    else:
        names = [" ".join(cell.split()) for cell in rows[header_index]]
        if len(names) + 1 == modal_width and _has_row_numbers(rows[data_start:]):
            names.insert(0, "")
        _log_header(log, header_index, line_numbers[header_index], reason)
        if _has_units_row(rows[data_start:], options):
            data_start += 1
            units_reason = REASON_EXPLICIT if options.units else "it has short words above numbers"
            log.add_to_summary("units row skipped", units_reason, "--units")
    check_column_limit(dialect.source_name, len(names))

    columns = transpose_rows(_remove_totals_row(rows[data_start:], options), len(names))
    non_empty_numbers = (number for number, cells in enumerate(columns, 1) if any(cells))
    if data_start:
        dialect = replace(dialect, skip_rows=_find_last_line(records[data_start - 1], dialect))
    dialect = replace(
        dialect,
        fields=tuple(Field(name) for name in names),
        has_header=header_index is not None,
        min_field_count=_compute_trimmed_width(names)
        or max(non_empty_numbers, default=modal_width),
    )
    return InputSample(dialect, columns, options, log, is_header_inferred=reason == _REASON_VOTED)


def _log_header(log: InferenceLog, row_index: int, line_number: int, reason: str) -> None:
    """Record in `log` that the header is record `row_index`, on line `line_number` of the file."""
    if row_index == 0:
        log.add_to_summary("header row", reason, "--header")
    else:
        cli_arguments = ("--header", "--skip-rows", str(line_number - 1))
        log.add_to_summary(f"header on line {line_number}", reason, *cli_arguments)


def _remove_totals_row(rows: Sequence[CellRow], options: ReadOptions) -> Sequence[CellRow]:
    """Return `rows` without a last row that may hold totals, which would distort the profiles."""
    has_totals = len(rows) > 1 and (
        options.totals or any(map(is_totals_caption, rows[-1][:MAX_VOTING_COLUMNS]))
    )
    return rows[:-1] if has_totals else rows


def _find_last_line(record: NumberedRecord, dialect: Dialect) -> int:
    """Return the number of the last line of `record`. Only quoted cells span lines."""
    first_line, cells = record
    return first_line + "".join(cells).count("\n") if dialect.delimiter else first_line


def _compute_trimmed_width(row: CellRow) -> int:
    """Return the length of `row` without its trailing blank cells."""
    return max((number for number, cell in enumerate(row, 1) if cell.strip()), default=0)


def _find_header(
    records: list[NumberedRecord],
    dialect: Dialect,
    options: ReadOptions,
    expected_names: Collection[str],
    known_classes: Collection[str],
) -> tuple[int | None, str]:
    """Return the header's index in `records` or None, and the reason. Raise if it is ambiguous."""
    if options.header is False:
        return None, REASON_EXPLICIT
    rows = [cells for _, cells in records]
    known_names = {
        normalize_name(name) for name in (*expected_names, *options.referenced_column_names)
    }
    max_index = min(len(rows) - 1, MAX_TITLE_ROWS) if options.skip_rows is None else 0
    first_index = _count_title_rows(rows, max_index, known_names)
    # A title as wide as the table is detectable only by the known names in a row below it.
    for index in range(first_index, min(first_index + MAX_FULL_WIDTH_TITLE_ROWS, max_index) + 1):
        is_below_title = index > first_index
        if _has_known_names(rows[index], rows[index + 1 :], known_names, is_below_title):
            reason = "the row holds conventional or expected column names"
            return index, REASON_EXPLICIT if options.header else reason
    if options.header:
        return first_index, REASON_EXPLICIT

    line_number, row = records[first_index]
    if {cell.strip() for cell in row}.isdisjoint(known_classes):
        is_header = vote_on_header(row, rows[first_index + 1 :])
        if is_header is None:
            raise ParseError(
                f"{dialect.format_location(line_number)}: {format_list(row, _MAX_LISTED_CELLS)} "
                "may be column names or data; pass --header or --no-header"
            )
        if is_header:
            return first_index, _REASON_VOTED
    return None, "the first row resembles the rows below it"


def _count_title_rows(rows: Sequence[CellRow], max_count: int, known_names: set[str]) -> int:
    """Return the number of leading comments and mostly empty `rows`, up to `max_count`.

    A row that consists of `known_names` ends the count.
    """
    cell_counts = [sum(bool(cell.strip()) for cell in row) for row in rows[: 2 * MAX_TITLE_ROWS]]
    if len(cell_counts) >= MIN_TYPICAL_WIDTH_ROWS:
        typical_count = sorted(cell_counts)[len(cell_counts) // 2]
    else:
        typical_count = max(cell_counts)
    for index, row in enumerate(rows[:max_count]):
        if not _is_title(row, cell_counts[index], typical_count):
            return index
        # A row of expected names is not a title, however few of its cells are non-empty.
        if known_names.issuperset(normalize_name(cell) for cell in row if cell.strip()):
            return index
    return max_count


def _is_title(row: CellRow, non_empty_count: int, typical_count: int) -> bool:
    """Return True if `row` is a comment, or has far fewer non-empty cells than `typical_count`.

    A header that lacks only the name of its index column is not a title.
    """
    is_comment = row[0].startswith("#") and row[0].strip() != "#"
    if is_comment and non_empty_count != typical_count:
        return True
    lacks_only_index_name = non_empty_count == typical_count - 1 and not row[0].strip()
    return non_empty_count <= MAX_TITLE_FILL_FRACTION * typical_count and not lacks_only_index_name


def _is_headerless_title(row: CellRow, body: Sequence[CellRow]) -> bool:
    """Return True if `row` has only a first cell, with more words than any cell below it."""
    if len(body) < MIN_HEADERLESS_TITLE_BODY_ROWS:
        return False
    if not 1 < len(row) == len(body[0]) or _compute_trimmed_width(row) != 1:
        return False
    profile = ColumnProfile("", [body_row[0] for body_row in body])
    if profile.is_free_text or row[0].strip().casefold() in profile.value_counts:
        return False
    max_word_count = max(len(split_leading_words(value)) for value in profile.value_counts)
    return len(split_leading_words(row[0])) > max_word_count


def _has_units_row(rows: Sequence[CellRow], options: ReadOptions) -> bool:
    """Return True if the first of `rows`, which follow the header, holds units."""
    if not rows:
        return False
    return _is_units_row(rows[0], rows[1:]) if options.units is None else options.units


def _is_units_row(row: CellRow, body: Sequence[CellRow]) -> bool:
    """Return True if `row` has words above numbers, and no number, ID or value of `body`."""
    if any(
        numbers.find_decimal_separators(cell) or dates.parse_date_by_order(cell) for cell in row
    ):
        return False
    has_unit = False
    for cell, column in zip(map(str.strip, row), transpose_rows(body, len(row)), strict=True):
        profile = ColumnProfile("", column)
        if numbers.is_missing_number(cell) and not profile.is_free_text:
            continue
        if cell.casefold() in profile.value_counts:
            return False
        if profile.is_free_text and len(split_leading_words(cell)) > MAX_UNIT_WORDS:
            return False
        if not profile.is_numeric and any(character.isdigit() for character in cell):
            return False
        if profile.is_numeric and cell.casefold() not in numbers.CANDIDATE_NA_VALUES:
            has_unit = True
    # With two columns, a label beside a typo would look the same, so the other cell must be empty.
    has_one_value = sum(map(numbers.is_missing_number, row)) == len(row) - 1
    return has_unit and (len(row) > 2 or has_one_value)


def _has_row_numbers(body: Sequence[CellRow]) -> bool:
    """Return True if the first column of `body` holds unique integers, like R's row names."""
    first_cells = {row[0].strip() for row in body}
    return (
        any(row[-1].strip() for row in body)
        and len(first_cells) == len(body)
        and all(cell.isdecimal() for cell in first_cells)
    )


def _has_known_names(
    row: CellRow, body: Sequence[CellRow], known_names: set[str], is_below_title: bool
) -> bool:
    """Return True if `row` holds `known_names`, or conventional names that `body` does not.

    If `is_below_title`, accepting `row` discards a full-width row, so several names are required.
    """
    body = body[:MAX_NAME_RECURRENCE_ROWS]
    name_by_index = {
        index: normalize_name(cell)
        for index, cell in enumerate(row)
        if 0 < len(cell) < NAME_LENGTH_LIMIT
    }
    other_rows = [body_row for body_row in body if body_row != row]
    recurring_names = {
        name
        for index, name in name_by_index.items()
        if index < MAX_VOTING_COLUMNS and _is_in_column(name, other_rows, index)
    }
    conventional_names = LABEL_NAMES | TEXT_NAMES
    match_count = sum(
        (name in known_names or to_snake_case(name) in conventional_names)
        and name not in recurring_names
        for name in name_by_index.values()
    )
    if match_count >= MIN_CONVENTIONAL_NAMES:
        return True
    if is_below_title:
        return False
    if not known_names.isdisjoint(name_by_index.values()):
        return True
    if not match_count or any(
        len(split_leading_words(cell)) > MAX_COLUMN_NAME_WORDS for cell in row
    ):
        return False
    return not recurring_names or any(
        to_snake_case(name) in TEXT_NAMES
        and ColumnProfile("", transpose_rows(body, index + 1)[index]).is_free_text
        for index, name in name_by_index.items()
    )


def _is_in_column(name: str, rows: Sequence[CellRow], column_index: int) -> bool:
    """Return True if a cell of `rows` in `column_index` normalizes to `name`."""
    return any(
        normalize_name(row[column_index][:NAME_LENGTH_LIMIT]) == name
        for row in rows
        if column_index < len(row)
    )
