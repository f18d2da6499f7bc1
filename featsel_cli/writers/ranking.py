"""Writing of a ranking or a model as a table, or as a bare list of feature names."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.formula_escaping import escape_formulas
from featsel_cli.core.parallel import split_into_chunks
from featsel_cli.errors import UsageError, format_list
from featsel_cli.selection.ranking import Ranking
from featsel_cli.storage.training_metadata import format_training_cells
from featsel_cli.writers import cells
from featsel_cli.writers.formats import RANKING_FORMATS
from featsel_cli.writers.json_values import format_json_strings
from featsel_cli.writers.number_format import format_numbers
from featsel_cli.writers.tabular import CellFormatter, create_record_batch, write_record_batches

_OPTIONS_BY_FIELD = {"stability": "--resamples", "psi": "--drift"}
_DELIMITED_NON_FINITE = {"nan": ""}
_JSON_NON_FINITE = {"nan": "null", "inf": "1e308", "-inf": "-1e308"}
"""JSON has no infinity, and pyarrow and Polars reject a number that overflows."""


def write_ranking(
    ranking: Ranking,
    output: IO[bytes],
    format_name: str,
    jobs: int | None = None,
    fields: Sequence[str] | None = None,
) -> None:
    """Write `ranking` in a format of `RANKING_FORMATS`, encoding it on `jobs` threads.

    `fields`, a result of `resolve_fields`, names the columns to write. The default is all.
    """
    if RANKING_FORMATS[format_name].has_columns:
        batches = _iter_record_batches(ranking, fields)
        write_record_batches(batches, output, format_name, _RankingCellFormatter(), jobs)
    else:
        output.write(cells.format_delimited_lines([ranking.format_bare_list()]))


def resolve_fields(ranking: Ranking, requested_fields: Sequence[str]) -> list[str]:
    """Return the columns of `ranking` that --fields names; `training` includes its continuations.

    Raise UsageError, listing the valid names, if one is unknown or repeated, or if there are none.
    """
    columns_by_field = {name: [name] for name in ranking.columns}
    columns_by_field["training"] = list(format_training_cells(ranking.training_metadata))
    fields = [field.lower() for field in requested_fields] or [""]
    for field in fields:
        if field not in columns_by_field:
            option = _OPTIONS_BY_FIELD.get(field)
            raise UsageError(
                f"this ranking has no column {field!r}{f' without {option}' if option else ''}; "
                f"--fields accepts {format_list(columns_by_field, len(columns_by_field))}"
            )
        if fields.count(field) > 1:
            raise UsageError(f"--fields lists {field!r} more than once; remove the repetition")
    return [name for field in fields for name in columns_by_field[field]]


class _RankingCellFormatter(CellFormatter):
    """Formats numbers with ten significant digits, and escapes even terms that are numbers."""

    def format_delimited(self, column: arrow.Array) -> arrow.StringArray:
        """Return the unquoted cells of `column`: floats with ten significant digits, NaN empty."""
        if _is_string_column(column):
            return column
        return format_numbers(column, _DELIMITED_NON_FINITE)

    def format_json(self, column: arrow.Array) -> arrow.StringArray:
        """Return the JSON text of each value of `column`, with NaN as null and infinity as ±1e308.

        An integral first float gets `.0`, so that readers infer a float column.
        """
        if _is_string_column(column):
            return format_json_strings(column)
        texts = format_numbers(column, _JSON_NON_FINITE)
        if pa.types.is_floating(column.type):
            first_text = texts[0].as_py()
            if first_text.lstrip("-").isdecimal():
                # Polars infers a column's type from its first rows, where every p-value may be 0.
                return pa.concat_arrays([arrow.from_strings([f"{first_text}.0"]), texts[1:]])
        return texts

    def escape_formulas(self, texts: arrow.StringArray) -> arrow.StringArray:
        """Return `texts` with those that start like a spreadsheet formula escaped, even numbers."""
        return escape_formulas(texts)

    def needs_escaping(self, column: arrow.Array) -> bool:
        """Return True if `column` holds strings, since numbers need no quotes or escapes."""
        return _is_string_column(column)


def _is_string_column(column: arrow.Array) -> bool:
    """Return True if `column` has the type `large_string`."""
    return bool(pa.types.is_large_string(column.type))


def _iter_record_batches(
    ranking: Ranking, fields: Sequence[str] | None
) -> Iterator[pa.RecordBatch]:
    """Yield the `fields` of `ranking` in at least one batch, with its metadata in the first row."""
    columns = {
        name: arrow.from_numpy(column) if isinstance(column, np.ndarray) else column
        for name, column in ranking.columns.items()
    }
    zero_then_ones = np.sign(np.arange(len(ranking)))
    for name, first_cell in format_training_cells(ranking.training_metadata).items():
        columns[name] = arrow.take(arrow.from_strings([first_cell, ""]), zero_then_ones)
    names = fields or list(columns)
    yield from split_into_chunks(create_record_batch([columns[name] for name in names], names))
