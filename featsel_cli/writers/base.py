"""The base class and the options of the writers of filtered datasets."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import IO, Generic, TypeVar

import pyarrow as pa

from featsel_cli.core.schema import Layout
from featsel_cli.features.encoding import FeatureEncoder
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.batch import Batch, build_projection
from featsel_cli.readers.dataset import Dataset
from featsel_cli.writers.formats import OutputFormat
from featsel_cli.writers.labels import OutputLabelMapper
from featsel_cli.writers.output import write_with_header
from featsel_cli.writers.output_schema import OutputSchema

ChunkT = TypeVar("ChunkT")


@dataclass(frozen=True, kw_only=True)
class WriteOptions:
    """Everything that a `DatasetWriter` needs before the first row."""

    format_name: str
    output_format: OutputFormat
    """The row of `DATA_FORMATS`, with the input's delimiter if the output keeps it."""
    encoder: FeatureEncoder
    label_mapper: OutputLabelMapper
    output_schema: OutputSchema
    is_matrix: bool
    """Features are written in ranking order. Otherwise the columns keep the input's order."""
    is_sparse: bool
    """Every feature is numeric, and most values are 0."""
    has_input_types: bool
    """The input's columns have types that the output can hold."""
    header_names: list[str] | None
    """The column names for a header line, or None if the output has no header."""
    label_separator: str | None
    has_label_lists: bool
    """Every row's labels are a list, even if there is only one."""
    declared_classes: tuple[str, ...]
    """The classes in the order that the input declares, or empty if it declares none."""
    arrow_schema: pa.Schema | None
    """The first input's schema, if it has one and the output keeps its types."""


class DatasetWriter(ABC, Generic[ChunkT]):
    """Writes the selected features of a dataset: batches are encoded on threads, then written."""

    def __init__(self, options: WriteOptions) -> None:
        self.options = options
        self.format_name = options.format_name
        self.encoder = options.encoder
        self.label_mapper = options.label_mapper

    def write_dataset(self, dataset: Dataset, output: IO[bytes]) -> None:
        """Write every row of `dataset` once, labeled or not, in input order."""
        chunks = dataset.map_batches(
            self._binarize_and_encode,
            keep_unlabeled=True,
            weight_mode="ignore",
            projection_factory=self.build_projection,
        )
        self.write_chunks(chunks, output)

    def format_label_notes(self, has_labeled_rows: bool) -> list[str]:
        """Return the summary notes on how the labels were written."""
        is_renumbered = (
            self.options.output_format.has_numeric_labels or self.label_mapper.is_binarized
        )
        notes = []
        if has_labeled_rows and is_renumbered:
            notes.append(self.label_mapper.describe_mapping())
        return notes + self.label_mapper.format_placeholder_notes()

    def build_projection(self, layout: Layout) -> ColumnProjection:
        """Return the columns to read from an input with `layout`."""
        return build_projection(layout)

    @abstractmethod
    def encode_batch(self, batch: Batch) -> ChunkT:
        """Return the rows of `batch` as a chunk for `write_chunks`. May run on any thread."""

    @abstractmethod
    def write_chunks(self, chunks: Iterable[ChunkT], output: IO[bytes]) -> None:
        """Write the whole file from `chunks`, which are in input order."""

    def _binarize_and_encode(self, batch: Batch) -> ChunkT:
        """Return the output chunk of `batch`, with its labels as 1 and -1 if --positive is set."""
        if self.label_mapper.is_binarized:
            batch = replace(batch, labels=self.label_mapper.binarize_labels(batch.labels))
        return self.encode_batch(batch)


class LineWriter(DatasetWriter[memoryview]):
    """A writer whose chunks are lines of text, which follow an optional header."""

    def encode_header(self) -> bytes:
        """Return the text that precedes the first row."""
        return b""

    def write_chunks(self, chunks: Iterable[memoryview], output: IO[bytes]) -> None:
        """Write the header and then `chunks` to `output`, or nothing if there is no chunk."""
        write_with_header(self.encode_header(), chunks, output)
