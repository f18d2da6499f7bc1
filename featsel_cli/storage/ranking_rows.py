"""Parses a ranking, a model or a bare list into rows of named cells."""

import json
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from featsel_cli.core import arrow
from featsel_cli.core.formula_escaping import unescape_formulas
from featsel_cli.core.schema import Dialect
from featsel_cli.errors import DataError
from featsel_cli.features.union.names import TERM_TYPE
from featsel_cli.inference.column_types import FEATURE_TYPES
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.formats.delimited import DelimitedRecords
from featsel_cli.readers.formats.text_lines import read_utf8_text
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import BARE_LIST_NOUN, MIXED_NOUN
from featsel_cli.storage.checksums import compute_name_checksum
from featsel_cli.storage.training_metadata import iter_training_field_names

NAME_FIELDS = ("term", "column", MIXED_NOUN)
"""The possible fields of a ranking's names, by precedence: a table's model has a `feature` too."""
_TERM_FIELDS = ["term", "score", "p_value", "class", "df", "class_df", "analysis", "training"]
_COLUMN_FIELDS = ["column", "score", "p_value", "type", "missing", "training"]
_MIXED_FIELDS = [
    *(MIXED_NOUN, "source", "type", "score", "p_value", "class", "df", "class_df", "missing"),
    *("analysis", "training"),
]
_AUDIT_FIELDS = ["stability", "psi"]
"""Optional columns of numbers, which precede `training`."""
_HEADER_SIGNATURES = (
    {"term", "analysis", "training"},
    {"column", "type", "training"},
    {MIXED_NOUN, "type", "training"},
)
_DELIMITERS = "\t,;|"
"""featsel writes the first two. Spreadsheets and pandas may save a ranking with the others."""


class RankingRow(NamedTuple):
    """One row of a ranking. A bare list's rows have the one field `BARE_LIST_NOUN`."""

    line_number: int
    cells: dict[str, str]
    """The cells by field name."""


def read_ranking_rows(source: InputPath) -> list[RankingRow]:
    """Return the rows of `source`, in JSON Lines, a delimited format or a bare list.

    The format is detected, and formula escapes are removed. Raise `DataError` if the file is empty
    or malformed.
    """
    text = read_utf8_text(source)
    rows = None
    is_csv = False
    if source.uncompressed_path.suffix != ".terms":
        rows = _parse_json_rows(text, source.name)
        if rows is None:
            rows, is_csv = _parse_delimited_rows(text, source.name)
    if rows is None:
        rows = _parse_bare_list(text)
    return _finalize_rows(rows, source.name, is_csv)


def build_ranking_rows(
    header: Sequence[str], columns: Sequence[Sequence[str]], source_name: str
) -> list[RankingRow]:
    """Return the rows of the in-memory `columns`, as if read from a TSV file with `header`.

    Raise `DataError`, naming `source_name`, if there are none.
    """
    fields = _normalize_field_names(header)
    rows = [
        RankingRow(line_number, dict(zip(fields, cells, strict=True)))
        for line_number, cells in enumerate(zip(*columns, strict=True), 2)
    ]
    return _finalize_rows(rows, source_name, is_csv=False)


def find_name_field(fields: Container[str]) -> str:
    """Return the first of `NAME_FIELDS` and `BARE_LIST_NOUN` that is in `fields`."""
    return next(field for field in (*NAME_FIELDS, BARE_LIST_NOUN) if field in fields)


def join_training_cells(rows: list[RankingRow]) -> str:
    """Return the JSON in the training cells of the first row that has one, or an empty string."""
    cells = next((row.cells for row in rows if row.cells.get("training", "").strip()), {})
    return "".join(takewhile(bool, (cells.get(field, "") for field in iter_training_field_names())))


def _finalize_rows(rows: list[RankingRow], source_name: str, is_csv: bool) -> list[RankingRow]:
    """Return `rows`, without spreadsheet formula escapes if `is_csv`. Raise `DataError` if empty.

    pandas converts between formats without adding or removing escapes, so for a model, whichever
    form matches its name checksum is returned regardless of `is_csv`.
    """
    if not rows:
        raise DataError(f"{source_name} is an empty vocabulary; list at least one term or column")
    if not is_csv and '"name_checksum"' not in join_training_cells(rows):
        return rows
    unescaped_rows = _unescape_rows(rows)
    candidates = [unescaped_rows, rows] if is_csv else [rows, unescaped_rows]
    return next(filter(_has_matching_name_checksum, candidates), candidates[0])


def _has_matching_name_checksum(rows: list[RankingRow]) -> bool:
    """Return True if the training cells of `rows` contain the checksum of their names."""
    name_field = find_name_field(rows[0].cells)
    checksum = compute_name_checksum(row.cells.get(name_field, "").strip() for row in rows)
    return f'"{checksum}"' in join_training_cells(rows)


def _unescape_rows(rows: list[RankingRow]) -> list[RankingRow]:
    """Return a copy of `rows` without the formula escapes of its names and training cells."""
    copies = [RankingRow(row.line_number, dict(row.cells)) for row in rows]
    all_fields = {field for row in rows for field in row.cells}
    training_fields = takewhile(all_fields.__contains__, iter_training_field_names())
    for field in (find_name_field(rows[0].cells), *training_fields):
        column = unescape_formulas(arrow.from_strings([row.cells.get(field, "") for row in rows]))
        for row, cell in zip(copies, column.to_pylist(), strict=True):
            row.cells[field] = cell
    return copies


def _parse_bare_list(text: str) -> list[RankingRow]:
    """Return a row for each line of `text` that is not blank."""
    return [
        RankingRow(line_number, {BARE_LIST_NOUN: line.strip()})
        for line_number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    ]


def _parse_json_rows(text: str, source_name: str) -> list[RankingRow] | None:
    """Return the rows of a ranking in JSON Lines, or None if `text` does not start with one.

    Raise `DataError` if a later non-blank line is not an object with one of `NAME_FIELDS`.
    """
    rows: list[RankingRow] = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        record = None
        with suppress(ValueError, RecursionError):
            record = json.loads(line)
        if not isinstance(record, dict) or record.keys().isdisjoint(NAME_FIELDS):
            if not rows:
                return None
            raise DataError(
                f"{source_name}, line {line_number}: expected a JSON object with the key 'term', "
                "'column' or 'feature'; remove the line"
            )
        cells = {field: _format_json_cell(value) for field, value in record.items()}
        rows.append(RankingRow(line_number, cells))
    return rows or None


def _format_json_cell(value: object) -> str:
    """Return the text that a delimited file would hold for the JSON `value`."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _parse_delimited_rows(text: str, source_name: str) -> tuple[list[RankingRow] | None, bool]:
    """Return the data rows of the TSV or CSV `text` (None for a bare list), and whether it is CSV.

    The delimiter is the first that gives a ranking's header, or a first row of a ranking's shape.
    Raise `DataError` for an unmatched quote.
    """
    block = LineBlock(text.encode(), 1)
    for delimiter in _DELIMITERS:
        format_name = "tsv" if delimiter == "\t" else "csv"
        dialect = Dialect(source_name, format_name, delimiter=delimiter, quote_char='"')
        records = DelimitedRecords.from_block(block, dialect)
        first_rows = records.decode_rows(1)
        if not first_rows:
            break
        _, first_cells = first_rows[0]
        header = first_cells if _parse_header(first_cells) else _find_moved_header(records)
        fields = _parse_header(header) or _match_row_fields(first_cells, delimiter)
        if not fields:
            continue
        if (records.trimmed_field_counts < 0).any():
            raise DataError(
                f"{source_name} is truncated or has an unmatched quote; run featsel score again"
            )
        rows = [
            RankingRow(line_number, dict(zip(fields, cells, strict=False)))
            for line_number, cells in records.decode_rows()
            if cells != (header or fields)
        ]
        return rows, format_name == "csv"
    return None, False


def _find_moved_header(records: DelimitedRecords) -> list[str]:
    """Return the cells of a header that `sort` moved below the first row, or an empty list."""
    if records.field_counts.max() == 1:
        return []
    for _, cells in records.decode_rows():
        if any(fields.issubset(cells) for fields in _HEADER_SIGNATURES):
            return cells
    return []


def _normalize_field_names(header: Sequence[str]) -> list[str]:
    """Return the names in `header` stripped and lowercased, except those that contain a colon.

    Those are `weight:CLASS`, and classes may differ only in case.
    """
    return [name if ":" in name else name.strip().lower() for name in header]


def _parse_header(cells: list[str]) -> list[str] | None:
    """Return the normalized field names if `cells` is a ranking's header, or else None.

    The header may start with the unnamed index column that pandas adds.
    """
    fields = _normalize_field_names(cells)
    known_fields = {*_TERM_FIELDS, *_COLUMN_FIELDS, *_MIXED_FIELDS, *_AUDIT_FIELDS}.intersection(
        fields
    )
    if known_fields.intersection(NAME_FIELDS) and (len(known_fields) > 1 or fields[0] == ""):
        return fields
    return None


def _match_row_fields(cells: list[str], delimiter: str) -> list[str] | None:
    """Infer the field names of a headerless ranking, as after `grep`, from the row `cells`.

    If no ranking layout fits, return [BARE_LIST_NOUN] for several tab-separated cells, or else
    None.
    """
    row = _match_fields(cells, _COLUMN_FIELDS)
    if row and row["type"] in FEATURE_TYPES:
        return list(row)
    row = _match_fields(cells, _MIXED_FIELDS)
    if row and row["type"] in (TERM_TYPE, *FEATURE_TYPES):
        return list(row)
    row = _match_fields(cells, _TERM_FIELDS)
    if row and row["df"].isdecimal() and row["analysis"][:1].isalpha():
        return list(row)
    return [BARE_LIST_NOUN] if delimiter == "\t" and len(cells) > 1 else None


def _match_fields(cells: list[str], fields: list[str]) -> dict[str, str] | None:
    """Return `cells` by field name if they fit `fields`, which end with `training`, or else None.

    The training cell may be absent, or may continue in further cells. Numbers before it are named
    by `_AUDIT_FIELDS`, whose values are not read.
    """
    numbers = list(takewhile(lambda cell: cell[:1].isdecimal(), cells[len(fields) - 1 :]))
    fields = [*fields[:-1], *_AUDIT_FIELDS[: len(numbers)], fields[-1]]
    training_index = len(fields) - 1
    overflow_count = max(len(cells) - len(fields), 0)
    if len(cells) < training_index:
        return None
    if overflow_count and cells[training_index][:1] not in ("", "{"):
        return None
    overflow_fields = islice(iter_training_field_names(), 1, 1 + overflow_count)
    return dict(zip([*fields, *overflow_fields], [*cells, ""], strict=False))
