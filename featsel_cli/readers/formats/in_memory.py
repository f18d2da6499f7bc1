"""Readers for Python objects: DataFrames, Arrow streams, Hugging Face data sets and pairs."""

import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray, find_unique_indices
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.core.temporary_files import wrap_temporary_file_errors
from featsel_cli.errors import DataError, format_list, truncate_text
from featsel_cli.readers import blocks
from featsel_cli.readers.arrow_schema import LeafColumn
from featsel_cli.readers.base import (
    LABEL_AND_TEXT_FIELDS,
    MAX_SAMPLE_ROW_COUNT,
    ColumnProjection,
    EmptyInputError,
    FormatReader,
)
from featsel_cli.readers.column_conversion import (
    build_string_column,
    cast_to_strings,
    is_list_column,
)
from featsel_cli.readers.formats.arrow_batches import limit_rows
from featsel_cli.readers.formats.columnar import ArrowBatchReader, ColumnarReader, NumberedBatch

if TYPE_CHECKING:
    import pandas as pd

ItemT = TypeVar("ItemT")

WEIGHT_NAME = "sample_weight"

_COLLECTION_TYPES = (list, tuple, set, frozenset, np.ndarray)
_MISSING_VALUE_TEXTS = ("None", "nan", "<NA>", "NaT")
_HUGGING_FACE_BATCH_ROWS = 1000
_consumed_streams: weakref.WeakSet[object] = weakref.WeakSet()
"""The single-pass streams that have been read from, and so cannot be read again."""


class _OpenedStream(NamedTuple):
    """The batches that contain the sample, and an iterator over the batches after them."""

    sample_batches: list[pa.RecordBatch]
    remaining_batches: Iterator[pa.RecordBatch]


def create_in_memory_reader(data: Any) -> FormatReader[Any] | None:
    """Return a reader for a DataFrame, Arrow stream or Hugging Face data set, or else None.

    Raise `DataError` for a dict of splits. Nothing is read yet: each reader starts at the first
    row, or raises if `data` cannot restart.
    """
    if _is_library_instance(data, "pandas", "DataFrame"):
        return PandasReader(data)
    if _is_library_instance(data, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise DataError(f"the data set has the splits {format_list(data)}; pass one of them")
    if _is_library_instance(data, "datasets", "Dataset", "IterableDataset"):
        return HuggingFaceReader(data)
    if hasattr(data, "__arrow_c_stream__") and not _is_library_instance(data, "pandas", "Series"):
        return ArrowStreamReader(data)
    return None


def _is_library_instance(data: object, module_name: str, *class_names: str) -> bool:
    """Return True if `data` is an instance of one of `class_names` in module `module_name`.

    The module is not imported: unless it already has been, no such instance exists.
    """
    module = sys.modules.get(module_name)
    return any(isinstance(data, getattr(module, name, ())) for name in class_names)


class ArrowStreamReader(ColumnarReader):
    """Reads an object with the Arrow stream interface once, retaining only the sampled batches."""

    name = "the DataFrame"

    def __init__(self, data: Any) -> None:
        self._data = data

    @cached_property
    def schema(self) -> pa.Schema:
        """The first batch's schema. First access reads the sample, and raises if it is empty."""
        return self._sampled_stream.sample_batches[0].schema

    @property
    def is_materialized(self) -> bool:
        """True if the rows are stored, and not produced by a query or generator."""
        return (
            isinstance(self._data, pa.Table | pa.RecordBatch)
            or _is_library_instance(self._data, "pandas", "DataFrame")
            or _is_library_instance(self._data, "polars", "DataFrame")
            or _is_library_instance(self._data, "datasets", "Dataset")
        )

    def read_batches(
        self, leaves: Sequence[LeafColumn], sample_row_count: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Return the cached sample batches, then the rest of the stream unless `sample_row_count`.

        The rest can be iterated only once. All columns are returned, regardless of `leaves`.
        """
        sample_batches, remaining_batches = self._sampled_stream
        if sample_row_count:
            return iter(sample_batches)
        return chain(sample_batches, remaining_batches)

    def wrap_read_errors(self) -> AbstractContextManager[object]:
        """Return a no-op context, so that errors of the caller's query or generator propagate."""
        return nullcontext()

    def read_label_values(self, index: int) -> dict[str, Any]:
        """Consume the stream, and return each label's Python value in column `index`, by its text.

        The result is empty if the column has a nested type other than a list.
        """
        dialect = self.resolve_dialect(Dialect(self.name, "DataFrame"))
        projection = ColumnProjection((index,))
        values: dict[str, Any] = {}
        for block in self.iter_blocks(dialect, projection):
            column = self.parse_block(block, dialect, projection).columns[index]
            if pa.types.is_nested(column.type) and not is_list_column(column):
                return {}
            labels = column.flatten() if is_list_column(column) else column
            texts, codes = arrow.dictionary_encode(cast_to_strings(labels))
            unique_labels = arrow.take(labels, find_unique_indices(codes))
            values.update(zip(texts.to_pylist(), unique_labels.to_pylist(), strict=True))
        return values

    def open_batches(self) -> Iterable[pa.RecordBatch]:
        """Start a new pass over the data, and return its batches with all columns.

        Raise `DataError` if the data is not a table, or is a single-pass stream already opened.
        """
        if isinstance(self._data, pa.RecordBatchReader | Iterator):
            if self._data in _consumed_streams:
                raise DataError(
                    "the Arrow reader can be read only once, but its rows are needed again; pass a "
                    "table, such as reader.read_all(), or a file"
                )
            _consumed_streams.add(self._data)
        try:
            batches: Iterable[pa.RecordBatch] = pa.RecordBatchReader.from_stream(self._data)
        except pa.ArrowInvalid as error:
            raise DataError(
                f"the {type(self._data).__name__} is not a table ({error}); pass the labels and "
                "texts as the columns of a table"
            ) from None
        return batches

    @cached_property
    def _sampled_stream(self) -> _OpenedStream:
        """The first non-empty batches, and an iterator over the remaining ones.

        First access opens the stream and consumes `MAX_SAMPLE_ROW_COUNT` rows, in whole batches. It
        raises `EmptyInputError` if there are no rows or no columns.
        """
        batches = (batch for batch in self.open_batches() if batch.num_rows)
        sample_batches = list(limit_rows(batches, MAX_SAMPLE_ROW_COUNT))
        if not sample_batches or not sample_batches[0].num_columns:
            raise EmptyInputError(self.name)
        return _OpenedStream(sample_batches, batches)


class HuggingFaceReader(ArrowStreamReader):
    """Reads a Hugging Face `Dataset` or `IterableDataset`, with its features as metadata."""

    name = "the data set"

    def open_batches(self) -> Iterable[pa.RecordBatch]:
        """Yield the data set as record batches from row 0, with its features as metadata."""
        features = self._data.features
        metadata = features.arrow_schema.metadata if features else None
        # `iter` applies any shuffle or selection, which the underlying table does not reflect.
        for table in self._data.with_format("arrow").iter(_HUGGING_FACE_BATCH_ROWS):
            yield from table.combine_chunks().replace_schema_metadata(metadata).to_batches()


class PandasReader(ArrowStreamReader):
    """Reads a pandas DataFrame column by column.

    The DataFrame's own Arrow stream rejects a column of mixed types, and includes the index.
    """

    def open_batches(self) -> Iterable[pa.RecordBatch]:
        """Return the DataFrame as record batches, without its index. Mixed types become strings."""
        columns = [_convert_series(series) for _, series in self._data.items()]
        return list(pa.table(columns, [str(name) for name in self._data.columns]).to_batches())

    def read_label_values(self, index: int) -> dict[str, Any]:
        """Return the Python value of each label in column `index`, keyed by its text.

        A column of dtype `object` gives its original objects, even if it was converted to strings.
        """
        values = super().read_label_values(index)
        for name, series in self._data.items():
            if (str(name),) == self.leaf_columns[index].path and series.dtype == object:
                values |= _map_labels_by_text(series)
        return values


class SpooledStreamReader(ArrowStreamReader):
    """Reads a copy on disk: one Arrow IPC stream for each run of batches that share a schema."""

    def __init__(self, name: str, paths: Sequence[str]) -> None:
        """Read the Arrow IPC stream files at `paths` as one input, called `name` in messages."""
        self.name = name
        self._paths = paths

    def open_batches(self) -> Iterable[pa.RecordBatch]:
        """Yield the record batches of each spooled Arrow IPC file, in order."""
        for path in self._paths:
            with pa.OSFile(path) as file:
                yield from pa.ipc.open_stream(file)


def create_reader_factory(
    reader: FormatReader[Any], cleanup: ExitStack
) -> Callable[[], FormatReader[Any]]:
    """Return a factory of readers that all yield the rows of `reader`, which must be unread.

    A query or generator may give other rows each time it runs, so it is run once and spooled to a
    temporary directory, which `cleanup` removes.
    """
    if not isinstance(reader, ArrowStreamReader) or reader.is_materialized:
        return lambda: copy(reader)
    with wrap_temporary_file_errors():
        directory = cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
    paths: list[str] = []
    for schema, batches in groupby(reader.open_batches(), attrgetter("schema")):
        path = os.path.join(directory, f"{len(paths)}.arrows")
        paths.append(path)
        with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                with wrap_temporary_file_errors():
                    writer.write_batch(batch)
    return lambda: SpooledStreamReader(reader.name, paths)


class LabelTextPairReader(ArrowBatchReader):
    """Reads `(label, text)` pairs lazily. A label is one value, or a list, tuple or set of them."""

    name = "the collection"

    def __init__(
        self, pairs: Iterable[tuple[object, str]], weights: FloatArray | None = None
    ) -> None:
        """Read `pairs`. Any `weights`, one for each pair, are a third column, `WEIGHT_NAME`."""
        self._pairs = pairs
        self._weights = weights
        self._fields: tuple[Field, ...] = LABEL_AND_TEXT_FIELDS
        if weights is not None:
            self._fields += (Field(WEIGHT_NAME, "numeric"),)

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with label and text fields, and row numbers as locations."""
        return replace(dialect, fields=self._fields, label_index=0, location_unit="row")

    def read_sample_columns(self, dialect: Dialect) -> list[Sequence[str]]:
        """Return an empty column for each field, without consuming any pair."""
        return [()] * len(self._fields)

    def get_labels(self) -> list[Any]:
        """Return the original label of each pair. An iterator of pairs is consumed."""
        return [label for label, _ in self._pairs]

    def read_label_values(self, index: int) -> dict[str, Any]:
        """Return the Python value of each label, keyed by its text. `index` is ignored."""
        return _map_labels_by_text(self.get_labels())

    def iter_blocks(
        self, dialect: Dialect, projection: ColumnProjection
    ) -> Iterator[NumberedBatch]:
        """Yield the pairs as numbered record batches of the columns in `projection`.

        Raise `DataError` for an item that is not a `(label, str)` pair.
        """
        row_number = 1
        for pairs in _group_into_blocks(self._pairs, _measure_pair):
            labels = build_label_column([label for label, _ in pairs])
            texts = arrow.from_strings([text for _, text in pairs])
            batch = pa.record_batch([labels, texts], ["label", "text"])
            if self._weights is not None:
                weights = self._weights[row_number - 1 :][: len(pairs)]
                batch = batch.append_column(WEIGHT_NAME, arrow.from_numpy(weights))
            yield NumberedBatch(row_number, batch.select(projection.column_indices))
            row_number += len(pairs)


def iter_text_blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield `texts` in lists of about one block each. Raise `DataError` if one is not a str."""
    return _group_into_blocks(texts, _measure_text)


def _group_into_blocks(
    items: Iterable[ItemT], measure_item: Callable[[ItemT], int]
) -> Iterator[list[ItemT]]:
    """Yield `items` in lists whose `measure_item` total reaches `BLOCK_BYTES`.

    The last list is smaller, and may be empty.
    """
    block = []
    block_size = 0
    for item in items:
        block.append(item)
        block_size += measure_item(item)
        if block_size >= blocks.BLOCK_BYTES:
            yield block
            block = []
            block_size = 0
    yield block


def _measure_text(text: object) -> int:
    """Return `len(text) + 1`, its size in a block. Raise `DataError` if it is not a str."""
    if not isinstance(text, str):
        raise DataError(
            f"a text must be a str, got {truncate_text(repr(text))}; replace it with a string"
        )
    return len(text) + 1


def _measure_pair(pair: Any) -> int:
    """Return the text length of `pair` plus 1. Raise `DataError` unless it is `(label, str)`."""
    if isinstance(pair, str | dict | set) or not hasattr(pair, "__len__") or len(pair) != 2:
        raise DataError(f"a document must be a (label, text) pair, got {truncate_text(repr(pair))}")
    _, text = pair
    return _measure_text(text)


def _convert_series(series: "pd.Series[Any]") -> arrow.Array:
    """Return `series` as an Arrow array, of strings if no Arrow type fits its values."""
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, UnicodeError, OverflowError):
        return build_label_column(series.astype(object).where(series.notna(), None).tolist())


def build_label_column(cells: Sequence[object]) -> arrow.Array:
    """Return `cells` as strings, or as lists of strings if any cell is a collection."""
    return build_string_column(cells, _format_cell, _COLLECTION_TYPES)


def _map_labels_by_text(cells: Iterable[object]) -> dict[str, Any]:
    """Return the labels in `cells`, keyed by their text. NumPy scalars become Python's."""
    labels = chain.from_iterable(
        cell if isinstance(cell, _COLLECTION_TYPES) else [cell] for cell in cells
    )
    labels_by_text = {_format_cell(label): label for label in labels}
    return {
        text: label.item() if isinstance(label, np.generic) else label
        for text, label in labels_by_text.items()
    }


def _format_cell(cell: object) -> str:
    """Return `cell` as text: empty if it is missing, and space-separated if it is a collection."""
    if isinstance(cell, dict):
        return " ".join(map(_format_cell, cell.values()))
    if isinstance(cell, _COLLECTION_TYPES):
        return " ".join(map(_format_cell, cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    text = str(cell)
    if isinstance(cell, float | np.floating):
        # In Python, 1 and 1.0 are equal, so they are one label.
        text = text.removesuffix(".0")
    is_missing = not isinstance(cell, str) and text in _MISSING_VALUE_TEXTS
    return "" if is_missing else text
