"""Converts the `data` and `vocab` arguments of the public functions to a `Job`."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard, TypeVar

import pyarrow as pa

from featsel_cli.api.rankings import frame_to_ranking, names_to_ranking
from featsel_cli.core.arrays import FloatArray
from featsel_cli.core.warning_filters import suppress_library_warnings
from featsel_cli.errors import UsageError
from featsel_cli.inference.file_opening import OpenedInput
from featsel_cli.options.keywords import FilePath
from featsel_cli.options.parsing import parse_path
from featsel_cli.readers.formats.in_memory import (
    WEIGHT_NAME,
    LabelTextPairReader,
    create_in_memory_reader,
)
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import Ranking
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings, validate_selection_source

if TYPE_CHECKING:
    import pandas as pd

ItemT = TypeVar("ItemT")


class ArrowStream(Protocol):
    """An object that implements the Arrow PyCapsule stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = "FilePath | Iterable[object] | pd.DataFrame | ArrowStream"
"""A file or directory, several of them, (label, text) pairs, a DataFrame or an Arrow stream."""
Vocab: TypeAlias = "FilePath | pd.DataFrame | list[str] | None"


def is_pandas_frame(data: object) -> "TypeGuard[pd.DataFrame]":
    """Return True if `data` is a pandas DataFrame, without importing pandas."""
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def create_job(data: object, settings: Settings, needs_second_pass: bool = False) -> Job:
    """Return a Job that reads `data`. Raise UsageError if it is not of a `Data` type.

    An iterator of pairs is copied to a list if the caller or `settings` needs a second pass.
    """
    job = _create_input_job("data", data, settings, needs_second_pass)
    return replace(job, drift_job=create_drift_job(settings))


def create_drift_job(settings: Settings) -> Job | None:
    """Return a Job that reads the `drift` option of `settings`, or None if it is not given."""
    drift = settings.audit_options.drift
    if drift is None:
        return None
    if is_column(drift) and isinstance(texts := to_python_list(drift), list):
        # Unlike a list of strings, which holds paths, a column holds unlabeled texts.
        drift = [(None, text) for text in texts]
    return _create_input_job("drift", drift, settings, needs_second_pass=True)


def _create_input_job(name: str, data: object, settings: Settings, needs_second_pass: bool) -> Job:
    """Return a Job that reads only `data`, the value of the parameter `name`."""
    if hasattr(data, "to_arrow_reader") and not hasattr(data, "__arrow_c_stream__"):
        # A DuckDB connection holds the result of its last query, and warns that this copies it.
        with suppress_library_warnings():
            data = data.to_arrow_reader()
    if create_in_memory_reader(data):
        return Job([], settings, memory_input_factory=lambda: _open_frame(data))
    if isinstance(data, str | os.PathLike):
        data = [data]
    if not isinstance(data, Iterable) or isinstance(data, bytes | dict):
        raise UsageError(
            f"`{name}` must be a path, paths, (label, text) pairs, a DataFrame or an Arrow stream, "
            f"not {type(data).__name__}"
        )
    first_item, items = peek_first(data)
    if isinstance(first_item, str | os.PathLike):
        return Job([InputPath(parse_path(name, path)) for path in items], settings)
    must_copy = needs_second_pass or isinstance(data, Sized)
    return create_pair_job(list(items) if must_copy else items, settings)


def create_pair_job(
    pairs: Iterable[Any], settings: Settings, weights: FloatArray | None = None
) -> Job:
    """Return a Job that reads (label, text) `pairs`, each of which counts `weights` times or once.

    An iterator is copied to a list if `settings` needs a second pass.
    """
    if settings.needs_second_pass and isinstance(pairs, Iterator):
        pairs = list(pairs)
    if weights is not None:
        read_options = replace(settings.read_options, sample_weight=WEIGHT_NAME)
        settings = replace(settings, read_options=read_options)

    def open_pairs() -> OpenedInput:
        """Return a new reader of the pairs."""
        return OpenedInput(LabelTextPairReader(pairs, weights), "Python")

    return Job([], settings, memory_input_factory=open_pairs)


def _open_frame(data: object) -> OpenedInput:
    """Return an OpenedInput that reads the DataFrame or Arrow stream `data`."""
    reader = create_in_memory_reader(data)
    assert reader is not None
    return OpenedInput(reader, "DataFrame")


def is_column(data: object) -> bool:
    """Return True if `data` is a one-dimensional NumPy, pandas, Polars or Arrow array."""
    return len(getattr(data, "shape", ())) == 1 or isinstance(data, pa.Array | pa.ChunkedArray)


def to_python_list(values: object) -> object:
    """Convert a NumPy, pandas, Polars or Arrow column to a list. Return other `values` as is."""
    for method_name in ("tolist", "to_list", "to_pylist"):
        if hasattr(values, method_name):
            return getattr(values, method_name)()
    return values


def peek_first(values: Iterable[ItemT]) -> tuple[ItemT | None, Iterator[ItemT]]:
    """Return the first of `values`, or None if it is empty, and an iterator over all of them."""
    iterator = iter(values)
    head = list(islice(iterator, 1))
    return head[0] if head else None, chain(head, iterator)


def create_job_with_vocab(
    data: Data, vocab: Vocab, options: Mapping[str, object], needs_second_pass: bool = False
) -> tuple[Job, str | Ranking | None]:
    """Return a Job that reads `data` with `options`, and `vocab` as a path, a Ranking or None.

    Raise UsageError unless exactly one of `vocab` and the selection options is given.
    """
    settings = Settings.from_options(**options)
    validate_selection_source(vocab is not None, options)
    job = create_job(data, settings, needs_second_pass or vocab is None)
    return job, parse_vocab(vocab)


def parse_vocab(vocab: Vocab) -> str | Ranking | None:
    """Return the Ranking in a DataFrame or a list of names, or else the path `vocab`, or None."""
    if is_pandas_frame(vocab):
        return frame_to_ranking(vocab)
    if isinstance(vocab, list):
        return names_to_ranking(vocab)
    return None if vocab is None else parse_path("vocab", vocab)
