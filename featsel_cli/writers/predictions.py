"""Converts predictions to record batches for the tabular writers, or one row to its line."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.models.predictor import PredictionColumn, Predictions, Predictor
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.writers.formats import TABULAR_FORMATS
from featsel_cli.writers.tabular import DelimitedWriter

_MAX_FIXED_POINT_NUMBER = 1e9
"""Below this, six decimal places are the shortest notation of a rounded float, as Arrow's is."""
_MAX_CACHED_CELLS = 4096
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class PredictionBatchBuilder:
    """Builds the output rows of one predictor. Threads may share a builder."""

    def __init__(self, predictor: Predictor, column_names: Sequence[str]) -> None:
        """`column_names` lists the --keep columns, and then those of `predictor`."""
        model = predictor.model
        self.column_names = column_names
        self._names_by_kind = {
            "class": arrow.from_strings(model.classes),
            "feature": arrow.from_strings(model.feature_names if predictor.options.why else []),
        }

    def build_batch(
        self, kept_columns: Sequence[arrow.Array], predictions: Predictions
    ) -> arrow.RecordBatch:
        """Return a record batch of `kept_columns`, followed by the columns of `predictions`."""
        columns = [*kept_columns, *map(self._convert_column, predictions.columns.values())]
        return pa.RecordBatch.from_arrays(columns, self.column_names)

    def build_null_row(self) -> arrow.RecordBatch:
        """Return a record batch of one row in which every column is null."""
        nulls = [pa.nulls(1, pa.large_string())] * len(self.column_names)
        return pa.RecordBatch.from_arrays(nulls, self.column_names)

    def _convert_column(self, column: PredictionColumn) -> arrow.Array:
        """Return `column` as numbers or names, or as lists of those."""
        if column.kind == "number":
            values = arrow.from_numpy(column.values)
        else:
            values = arrow.take(self._names_by_kind[column.kind], column.values)
        if column.is_null is not None and np.count_nonzero(column.is_null):
            nulls = pa.nulls(len(values), values.type)
            values = pc.if_else(arrow.from_numpy(column.is_null), nulls, values)
        if column.offsets is None:
            return values
        return pa.LargeListArray.from_arrays(arrow.from_numpy(column.offsets), values)


def encode_row(cells: Mapping[str, object], format_name: str) -> bytes:
    """Return the line that the writer of the text format `format_name` gives for one row.

    That writer's fixed cost for a batch is several times that of predicting one document.
    """
    if format_name == "jsonl":
        members = [f'"{name}":{_format_json(cell)}' for name, cell in cells.items()]
        return ("{" + ",".join(members) + "}\n").encode()
    delimiter = TABULAR_FORMATS[format_name].delimiter
    texts = []
    for cell in cells.values():
        if isinstance(cell, float):
            texts.append(_format_number(cell))
        elif isinstance(cell, str):
            texts.append(_escape_cell(cell, format_name))
        elif isinstance(cell, list) and format_name == "csv":
            texts.append(_escape_cell(_format_json(cell), format_name))
        else:
            texts.append("" if cell is None else _format_json(cell))
    return (delimiter.join(texts) + "\n").encode()


def _format_json(cell: object) -> str:
    """Return the compact JSON of a name, a rounded float, None or a list of those."""
    if isinstance(cell, list):
        return "[" + ",".join(map(_format_json, cell)) + "]"
    if isinstance(cell, float):
        return _format_number(cell) if math.isfinite(cell) else "null"
    return _encode_json(cell)


def _format_number(number: float) -> str:
    """Return a non-negative `number` that is rounded to six places, as Arrow writes it."""
    if number < _MAX_FIXED_POINT_NUMBER:
        return f"{number:.6f}".rstrip("0").rstrip(".")
    return str(cast_to_strings(arrow.from_numpy(np.array([number])))[0])


@lru_cache(_MAX_CACHED_CELLS)
def _escape_cell(text: str, format_name: str) -> str:
    """Return the non-empty `text` as a cell of the delimited format `format_name`."""
    writer = DelimitedWriter(TABULAR_FORMATS[format_name])
    line = writer.encode_batch(pa.record_batch([arrow.from_strings([text])], ["cell"]))
    return str(line[:-1], "utf-8")
