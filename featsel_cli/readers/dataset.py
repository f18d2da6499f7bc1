"""Read any number of inputs as one sequence of batches, which are parsed in parallel."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.progress import report_progress
from featsel_cli.core.schema import Layout, Schema
from featsel_cli.errors import DataError, pluralize
from featsel_cli.readers.base import ColumnProjection, EmptyInputError, FormatReader, ParsedBlock
from featsel_cli.readers.batch import Batch, build_projection
from featsel_cli.readers.stream import InputStream
from featsel_cli.readers.totals import TotalsEvidence, TotalsRowFilter, split_totals_candidate
from featsel_cli.readers.validation import ScanStatistics
from featsel_cli.readers.weights import WeightLimiter, attach_weights

ResultT = TypeVar("ResultT")
WeightMode = Literal["repeat", "attach", "ignore"]
"""Whether a weighted row is passed once per unit of weight, once with its weight, or only once."""

_MAX_SAMPLE_BATCH_ROWS = 100
_MAX_LISTED_LAYOUTS = 3


class Fragment(NamedTuple):
    """One open input and its layout. The type of its raw blocks is private to `reader`."""

    reader: FormatReader[Any]
    layout: Layout
    has_rows: bool = True
    """False if the input is only a header."""

    def iter_blocks(self, projection: ColumnProjection) -> Iterator[object]:
        """Return an iterator of the input's unparsed blocks, which is empty if it has no rows."""
        if not self.has_rows:
            return iter(())
        dialect = self.layout.dialect.physical_dialect
        return self.reader.iter_blocks(dialect, self._drop_partition_columns(projection))

    def parse_batch(self, block: object, projection: ColumnProjection) -> Batch:
        """Return a `Batch` of the columns in `projection`, parsed from `block`. Thread-safe."""
        dialect = self.layout.dialect.physical_dialect
        rows = self.reader.parse_block(block, dialect, self._drop_partition_columns(projection))
        return self._create_batch(rows)

    def create_empty_batch(self) -> Batch:
        """Return a batch that has the input's columns and no rows."""
        dialect = self.layout.dialect.physical_dialect
        return self._create_batch(self.reader.create_empty_block(dialect))

    def _create_batch(self, rows: ParsedBlock) -> Batch:
        """Return a batch of `rows`, with a constant column appended for each partition value."""
        dialect = self.layout.dialect
        if dialect.partition_values:
            first_index = len(dialect.physical_dialect.fields)
            partition_columns = {
                field_index: pa.repeat(arrow.create_string_scalar(value), rows.row_count)
                for field_index, value in enumerate(dialect.partition_values, first_index)
            }
            rows = replace(rows, columns={**rows.columns, **partition_columns})
        return Batch.from_rows(rows, self.layout)

    def _drop_partition_columns(self, projection: ColumnProjection) -> ColumnProjection:
        """Return `projection` restricted to the columns that the file stores: at least one."""
        if not self.layout.dialect.partition_values:
            return projection
        field_count = len(self.layout.dialect.physical_dialect.fields)
        column_indices = tuple(index for index in projection.column_indices if index < field_count)
        return ColumnProjection(column_indices or (0,), projection.numeric_indices)


class _BlockTask(NamedTuple):
    """A raw block for a worker thread to parse."""

    fragment_index: int
    block_index: int
    fragment: Fragment
    projection: ColumnProjection
    block: object


@dataclass(eq=False, repr=False)
class _BatchOutput(Generic[ResultT]):
    """The statistics of a batch, and the mapped function's result for it."""

    statistics: ScanStatistics
    results: list[ResultT]
    """Empty if no row was left for the function. Repeated rows may give several results."""


@dataclass(eq=False, repr=False)
class _BlockOutput(Generic[ResultT]):
    """What a worker thread returns for a `_BlockTask`."""

    fragment_index: int
    batch_output: _BatchOutput[ResultT]
    totals_evidence: TotalsEvidence | None


class Dataset:
    """A single pass over `fragments`, on up to `jobs` threads.

    An `InputStream` among `fragments` is a count file. It has no rows, and is passed to
    `on_count_file`. The assumptions made from the sample are validated after the last batch,
    unless `is_complete` is False because the fragments are only a part of the data.
    """

    def __init__(
        self,
        fragments: Iterable[Fragment | InputStream],
        jobs: int | None = None,
        on_count_file: Callable[[InputStream], object] | None = None,
        *,
        is_complete: bool = True,
    ) -> None:
        """Prepare one pass over `fragments`, consuming them up to the first that is a `Fragment`.

        `jobs` limits the threads, and `on_count_file` gets each count file. Unless `is_complete`,
        the sample's assumptions are not validated.
        """
        self.jobs = jobs
        self.scan_statistics = ScanStatistics()
        self.labeled_row_count = 0
        self.layouts: list[Layout] = []
        """The layouts of the fragments opened so far, without consecutive equal summaries."""
        self.sample_batch: Batch | None = None
        """Up to 100 rows that have text, evenly spaced over the first block that was mapped."""
        self._on_count_file = on_count_file
        self._is_complete = is_complete
        self._remaining_fragments = self._register_fragments(fragments)
        self._first_fragment = next(self._remaining_fragments, None)

    @property
    def has_data_inputs(self) -> bool:
        """True if any input is a corpus or table, even an empty one, and not a count file."""
        return self._first_fragment is not None

    @property
    def is_header_only(self) -> bool:
        """True if the first input that is not a count file has a header but no rows."""
        return self._first_fragment is not None and not self._first_fragment.has_rows

    @property
    def layout(self) -> Layout:
        """The layout of the first input, which the other inputs follow."""
        return self.layouts[0]

    @property
    def schema(self) -> Schema:
        """The first input's schema, or an empty one if all inputs are count files."""
        return self.layout.schema if self.has_data_inputs else Schema()

    def check_not_empty(self) -> None:
        """Raise EmptyInputError if the pass read no rows, unless the input is only a header."""
        if not self.scan_statistics.row_count and not self.is_header_only:
            raise EmptyInputError(self.layout.dialect.source_name)

    def iter_fragments(self) -> Iterator[Fragment]:
        """Return a single-pass iterator of the fragments. Advancing it closes the previous one."""
        if self._first_fragment is None:
            return iter(())
        return chain([self._first_fragment], self._remaining_fragments)

    def record_statistics(self, statistics: ScanStatistics) -> None:
        """Add `statistics` to those of the pass, and report its rows as progress."""
        self.scan_statistics.merge(statistics)
        self.labeled_row_count += statistics.row_count - statistics.unlabeled_count
        report_progress("rows", self.scan_statistics.row_count)

    def map_batches(
        self,
        function: Callable[[Batch], ResultT],
        *,
        keep_unlabeled: bool = False,
        projection_factory: Callable[[Layout], ColumnProjection] = build_projection,
        weight_mode: WeightMode = "repeat",
    ) -> Iterator[ResultT]:
        """Yield `function(batch)` for each non-empty batch, in input order, computed in parallel.

        This consumes the inputs, updates `scan_statistics`, and raises ParseError if the rows
        contradict the sample. `projection_factory` selects the columns to parse. Totals rows are
        dropped, and so are unlabeled rows unless `keep_unlabeled`. With `keep_empty_records`, a
        header-only input yields the result for one empty batch, which has its columns.
        """

        def process_batch(batch: Batch) -> _BatchOutput[ResultT]:
            """Return the statistics of `batch`, and the result of `function` unless no row is left.

            Unlabeled rows are dropped before the call, unless `keep_unlabeled` is set.
            """
            statistics = ScanStatistics.from_batch(batch)
            if statistics.unlabeled_count and not keep_unlabeled:
                batch = batch.take(np.flatnonzero(batch.labels.is_labeled))
            if batch.layout.schema.weight_column and weight_mode != "ignore" and len(batch):
                batch = attach_weights(batch)
            if not len(batch):
                return _BatchOutput(statistics, [])
            batches = weight_limiter.admit_batch(batch)
            return _BatchOutput(statistics, list(map(function, batches)))

        def process_block(task: _BlockTask) -> _BlockOutput[ResultT]:
            """Parse and process the block of `task`, deferring a possible totals row at its end."""
            batch, totals_evidence = split_totals_candidate(self._parse_block(task))
            return _BlockOutput(task.fragment_index, process_batch(batch), totals_evidence)

        weight_limiter = WeightLimiter(is_repeated=weight_mode == "repeat")
        tasks = self._iter_block_tasks(projection_factory)
        block_outputs = parallel_map(process_block, tasks, self.jobs)
        for _, fragment_outputs in groupby(block_outputs, lambda output: output.fragment_index):
            for batch_output in _drop_totals_row(fragment_outputs, process_batch):
                self.record_statistics(batch_output.statistics)
                yield from batch_output.results

        if self._first_fragment and self.is_header_only and self.layout.dialect.keep_empty_records:
            yield function(self._first_fragment.create_empty_batch())
        if self._is_complete and self.has_data_inputs:
            self.scan_statistics.validate_assumptions(self.layout)

    def map_weighted_batches(self, function: Callable[[Batch], ResultT]) -> Iterator[ResultT]:
        """Yield as `map_batches` does, for a `function` that itself applies the rows' weights."""
        return self.map_batches(function, weight_mode="attach")

    def format_summary_notes(self, unlabeled_action: str = "skipped") -> list[str]:
        """Return notes for the summary line: the inferred layouts, and counts of unused rows.

        `unlabeled_action` completes the note "N rows without a label ...".
        """
        notes = list(dict.fromkeys(layout.summary for layout in self.layouts))
        unlisted_count = len(notes) - _MAX_LISTED_LAYOUTS
        if unlisted_count > 0:
            notes[_MAX_LISTED_LAYOUTS:] = [f"and {pluralize(unlisted_count, 'other layout')}"]
        statistics = self.scan_statistics
        if statistics.unlabeled_count:
            unlabeled_rows = pluralize(statistics.unlabeled_count, "row")
            notes.append(f"{unlabeled_rows} without a label {unlabeled_action}")
        if statistics.totals_row_count:
            notes.append(f"{pluralize(statistics.totals_row_count, 'totals row')} skipped")
        if statistics.blank_line_count and self.layout.dialect.keep_empty_records:
            notes.append(f"{pluralize(statistics.blank_line_count, 'blank line')} skipped")
        if statistics.bad_row_count:
            notes.append(f"{pluralize(statistics.bad_row_count, 'bad row')} skipped")
        return notes

    def _register_fragments(self, inputs: Iterable[Fragment | InputStream]) -> Iterator[Fragment]:
        """Yield each `Fragment` in `inputs`, appending its layout to `layouts` if it changed.

        Pass each count file to `on_count_file`, or raise DataError if that is not set.
        """
        for opened_input in inputs:
            if isinstance(opened_input, Fragment):
                if not self.layouts or opened_input.layout.summary != self.layouts[-1].summary:
                    self.layouts.append(opened_input.layout)
                yield opened_input
            elif self._on_count_file:
                self._on_count_file(opened_input)
            else:
                raise DataError(
                    f"{opened_input.name} contains only counts, but this operation needs the "
                    "documents; pass the corpus instead"
                )

    def _iter_block_tasks(
        self, projection_factory: Callable[[Layout], ColumnProjection]
    ) -> Iterator[_BlockTask]:
        """Yield a task for each raw block of each fragment, in input order."""
        for fragment_index, fragment in enumerate(self.iter_fragments()):
            projection = projection_factory(fragment.layout)
            for block_index, block in enumerate(fragment.iter_blocks(projection)):
                yield _BlockTask(
                    fragment_index=fragment_index,
                    block_index=block_index,
                    fragment=fragment,
                    projection=projection,
                    block=block,
                )

    def _parse_block(self, task: _BlockTask) -> Batch:
        """Return the parsed block of `task`. The first block with text sets `sample_batch`."""
        batch = task.fragment.parse_batch(task.block, task.projection)
        is_first_block = task.fragment_index == 0 and task.block_index == 0
        if is_first_block and batch.layout.schema.has_terms:
            step = len(batch) // _MAX_SAMPLE_BATCH_ROWS + 1
            self.sample_batch = batch.take(np.arange(0, len(batch), step))
        return batch


def _drop_totals_row(
    block_outputs: Iterable[_BlockOutput[ResultT]],
    process_batch: Callable[[Batch], _BatchOutput[ResultT]],
) -> Iterator[_BatchOutput[ResultT]]:
    """Yield the batch outputs of one input in row order, without its totals row if it has one.

    The workers defer each block's last row if it may be a totals row. Those that are not are
    passed to `process_batch` here.
    """
    totals_filter = TotalsRowFilter()
    for block_output in block_outputs:
        if block_output.totals_evidence is not None:
            released_rows = totals_filter.add_block(block_output.totals_evidence)
            if released_rows is not None:
                yield process_batch(released_rows)
        yield block_output.batch_output
    has_totals_row, remaining_rows = totals_filter.finalize()
    if has_totals_row:
        yield _BatchOutput(ScanStatistics(totals_row_count=1), results=[])
    if remaining_rows is not None:
        yield process_batch(remaining_rows)
