"""Writing of a small table of Python values, such as the results of an evaluation."""

import json
from collections.abc import Mapping, Sequence
from typing import IO

from featsel_cli.core import arrow
from featsel_cli.writers.tabular import CellFormatter, create_record_batch, write_record_batches


def write_results(
    rows: Sequence[Mapping[str, object]], output: IO[bytes], format_name: str
) -> None:
    """Write the non-empty `rows`, which all have the same keys, as TSV, CSV or JSON Lines."""
    names = list(rows[0])
    columns = [arrow.from_strings([json.dumps(row[name]) for row in rows]) for name in names]
    batch = create_record_batch(columns, names)
    write_record_batches([batch], output, format_name, _PythonValueFormatter())


class _PythonValueFormatter(CellFormatter):
    """Formats columns of JSON-encoded values as the `csv` and `json` modules would."""

    json_separators = (", ", ": ")

    def format_delimited(self, column: arrow.Array) -> arrow.StringArray:
        """Decode each JSON text of `column`, and return its `str`, or an empty string for null."""
        values = map(json.loads, column.to_pylist())
        return arrow.from_strings(["" if value is None else str(value) for value in values])

    def format_json(self, column: arrow.Array) -> arrow.StringArray:
        """Return `column` unchanged, since it already holds JSON text."""
        return column
