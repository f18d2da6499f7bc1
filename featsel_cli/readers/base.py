"""The interface of a format's reader: a declared dialect, a sample, and blocks to parse."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Generic, NamedTuple, Self, TypeVar

import pyarrow as pa

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import CsrArray, IntArray
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.errors import DataError
from featsel_cli.readers.column_conversion import (
    StringViewColumns,
    cast_to_strings,
    flatten_list_column,
    is_list_column,
)
from featsel_cli.readers.inputs import InputPath

RawBlockT = TypeVar("RawBlockT")
_KeyT = TypeVar("_KeyT")
NumberedRecord = tuple[int, list[str]]
"""The number of a row's first line, and the row's cells."""

SAMPLE_BYTES = 1 << 20
MIN_SAMPLE_ROW_COUNT = 12
MAX_SAMPLE_ROW_COUNT = 10_000
MAX_SAMPLE_CELL_COUNT = 100_000
LABEL_AND_TEXT_FIELDS = (Field("label", "categorical"), Field("text", "text"))


class JsonFloatLiteral(str):
    """The source text of a non-integer JSON number."""


class ColumnProjection(NamedTuple):
    """The columns to parse. A reader may return other columns too."""

    column_indices: tuple[int, ...]
    numeric_indices: frozenset[int] = frozenset()
    """The columns that a sparse format returns in `ParsedBlock.sparse_matrix`."""
    include_json_records: bool = False

    def include_columns(self, field_indices: Iterable[int]) -> "ColumnProjection":
        """Return a copy that also has the columns at `field_indices`."""
        return self._replace(column_indices=tuple(sorted({*self.column_indices, *field_indices})))


@dataclass(frozen=True, eq=False, repr=False)
class ParsedBlock:
    """The rows of one block, as Arrow columns keyed by field index."""

    row_count: int
    columns: Mapping[int, arrow.Array]
    format_row_location: Callable[[int], str]
    """Maps a row index to its location for an error message, such as "a.csv, line 7"."""
    bad_row_count: int = 0
    sparse_matrix: CsrArray = None
    """The numeric columns of a sparse format, with shape (row_count, n_fields)."""
    json_records: list[Any] | None = None
    """The decoded JSON value of each row, if `ColumnProjection.include_json_records` is set."""
    extra_columns: Mapping[str, arrow.StringArray] = field(default_factory=dict)
    """The columns that are not among the dialect's fields, by name."""
    blank_line_count: int = 0

    def take(self, row_indices: IntArray) -> Self:
        """Return a block of the rows at `row_indices`, with the same counts of skipped lines."""
        if isinstance(self.columns, StringViewColumns):
            columns: Mapping[int, arrow.Array] = self.columns.take(row_indices)
        else:
            columns = _take_rows(self.columns, row_indices)
        json_records = self.json_records
        if json_records:
            json_records = [json_records[row_index] for row_index in row_indices.tolist()]
        return replace(
            self,
            row_count=len(row_indices),
            columns=columns,
            format_row_location=lambda index: self.format_row_location(int(row_indices[index])),
            sparse_matrix=None if self.sparse_matrix is None else self.sparse_matrix[row_indices],
            json_records=json_records,
            extra_columns=_take_rows(self.extra_columns, row_indices),
        )


def _take_rows(
    columns: Mapping[_KeyT, arrow.Array], row_indices: IntArray
) -> dict[_KeyT, arrow.Array]:
    """Return a dict of each of `columns` restricted to the rows at `row_indices`."""
    return {key: arrow.take(column, row_indices) for key, column in columns.items()}


class FormatReader(ABC, Generic[RawBlockT]):
    """An open input of one format. It infers nothing: a `Dialect` says how to parse it."""

    name: str
    input: InputPath | None = None
    has_unsampled_fields = False
    """True if rows after the sample may have fields that the sample lacks."""
    summary_notes: Sequence[str] = ()
    """Notes for the summary line about how the input was opened."""

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return `dialect` updated with what the format or the file declares."""
        return dialect

    def get_arrow_schema(self) -> "pa.Schema | None":
        """Return the input's Arrow schema, or None if the format has none."""
        return None

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return the first cells of each field of `dialect`, with lists formatted as JSON.

        By default the columns are empty, for formats whose declared fields leave nothing to infer.
        """
        return [()] * len(dialect.fields)

    def create_empty_block(self, dialect: Dialect) -> ParsedBlock:
        """Return a block that has the columns of `dialect` and no rows."""
        return ParsedBlock(
            row_count=0,
            columns=dict.fromkeys(range(len(dialect.fields)), arrow.from_strings([])),
            format_row_location=dialect.format_location,
        )

    @abstractmethod
    def iter_blocks(self, dialect: Dialect, projection: ColumnProjection) -> Iterator[RawBlockT]:
        """Yield the input as unparsed blocks. This runs on one thread, so it must be cheap."""

    @classmethod
    @abstractmethod
    def parse_block(
        cls, block: RawBlockT, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Parse the columns in `projection` from the raw `block`, which `iter_blocks` yielded.

        This runs on many threads, so it uses only its arguments.
        """


class UntypedTableReader(FormatReader[RawBlockT]):
    """A reader of rows of cells whose format declares neither types nor a header."""

    @abstractmethod
    def read_sample_records(self, dialect: Dialect) -> list[NumberedRecord]:
        """Return the line number and cells of each non-blank sampled row. Lengths may differ."""


class EmptyInputError(DataError):
    """An input has no rows."""

    def __init__(self, source_name: str) -> None:
        super().__init__(f"{source_name} is empty: it contains no documents or rows")


def compute_sample_row_count(column_count: int) -> int:
    """Return the number of rows to sample from a table of `column_count` columns."""
    row_count = min(MAX_SAMPLE_ROW_COUNT, MAX_SAMPLE_CELL_COUNT // max(column_count, 1))
    return max(MIN_SAMPLE_ROW_COUNT, row_count)


def format_sample_cells(column: arrow.Array) -> list[str]:
    """Return the cells of `column` as strings: JSON for a list, and empty for a null or `[""]`."""
    if not is_list_column(column):
        return list(cast_to_strings(column).to_pylist())
    items, offsets = flatten_list_column(column)
    item_texts = items.to_pylist()
    item_lists = (item_texts[start:end] for start, end in pairwise(offsets.tolist()))
    encoder = json.JSONEncoder(ensure_ascii=False)
    return [
        encoder.encode(item_list) if is_valid and item_list != [""] else ""
        for item_list, is_valid in zip(item_lists, column.is_valid().to_pylist(), strict=True)
    ]


def check_column_limit(
    source_name: str, column_count: int, remedy: str = "check the delimiter"
) -> None:
    """Raise DataError, suggesting `remedy`, if `column_count` exceeds the limit."""
    if column_count > limits.MAX_COLUMNS:
        raise DataError(
            f"{source_name} has {column_count:,} columns and the limit is {limits.MAX_COLUMNS:,}; "
            f"{remedy}, or save the table in svmlight format"
        )
