"""Draws seeded uniform samples of rows, to bound the memory and time of an evaluation."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.errors import DataError
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset

MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_BYTES = 64 << 20

_UTILIZATION_AFTER_TRIM = 0.8
_BYTES_PER_SPARSE_ENTRY = 12


class EvaluationSample(NamedTuple):
    """The sampled rows of one dataset, and summary notes on how they were read."""

    source_name: str
    batches: list[Batch]
    row_count: int
    total_row_count: int
    """The number of labeled rows that the sample was drawn from."""
    notes: list[str]


class _KeyedBatch(NamedTuple):
    """A batch, and a uniform random key in [0, 1) for each of its rows."""

    batch: Batch
    sampling_keys: FloatArray

    def filter_below_cutoff(self, cutoff: float) -> "_KeyedBatch":
        """Return the rows whose key is less than `cutoff`."""
        row_indices = np.flatnonzero(self.sampling_keys < cutoff)
        if len(row_indices) == len(self.batch):
            return self
        return _KeyedBatch(self.batch.take(row_indices), self.sampling_keys[row_indices])

    def compute_utilization(self) -> tuple[float, float]:
        """Return the fractions of MAX_SAMPLE_ROWS and MAX_SAMPLE_BYTES that the batch uses."""
        return len(self.batch) / MAX_SAMPLE_ROWS, count_bytes(self.batch) / MAX_SAMPLE_BYTES


def count_bytes(batch: Batch) -> int:
    """Return the memory that the parsed cells of `batch` take."""
    rows = batch.rows
    byte_count: int = sum(column.nbytes for column in rows.columns.values())
    if rows.sparse_matrix is not None:
        byte_count += _BYTES_PER_SPARSE_ENTRY * rows.sparse_matrix.nnz
    return byte_count


def sample_row_indices(row_count: int, sample_size: int, seed: int) -> IntArray:
    """Return `sample_size` distinct random indices in `range(row_count)`, sorted."""
    return np.sort(np.random.default_rng(seed).choice(row_count, sample_size, replace=False))


def sample_dataset(
    dataset: Dataset, source_name: str, seed: int, labeled_batches: Iterable[Batch] | None = None
) -> EvaluationSample:
    """Return the labeled rows of `dataset`, or a sample of them that fits the size limits.

    This reads `dataset`, unless its `labeled_batches` are given. Raises DataError, naming
    `source_name`, if there are no such rows.
    """
    if labeled_batches is None:
        labeled_batches = dataset.map_batches(Batch.detach_from_block)
    batches = _sample_batches(labeled_batches, seed)
    notes = dataset.format_summary_notes()
    if not batches:
        raise DataError(f"{source_name} has no labeled rows to evaluate ({'; '.join(notes)})")
    row_count = sum(map(len, batches))
    total_row_count = dataset.labeled_row_count
    if row_count < total_row_count:
        notes.append(f"a random sample of the {total_row_count:,} rows read, to fit in memory")
    return EvaluationSample(
        source_name=source_name,
        batches=batches,
        row_count=row_count,
        total_row_count=total_row_count,
        notes=notes,
    )


def _sample_batches(batches: Iterable[Batch], seed: int) -> list[Batch]:
    """Consume `batches`, and return a uniform sample of their rows as non-empty batches.

    A row is kept if its random key is below a cutoff, which starts at 1 and is lowered whenever the
    retained rows exceed MAX_SAMPLE_ROWS or MAX_SAMPLE_BYTES.
    """
    rng = np.random.default_rng(seed)
    cutoff = 1.0
    chunks: list[_KeyedBatch] = []
    utilization = np.zeros(2)
    for batch in batches:
        chunks.append(_KeyedBatch(batch, rng.random(len(batch))).filter_below_cutoff(cutoff))
        utilization += chunks[-1].compute_utilization()
        if utilization.max() > 1:
            cutoff *= _UTILIZATION_AFTER_TRIM / utilization.max()
            chunks = [chunk.filter_below_cutoff(cutoff) for chunk in chunks]
            utilization = np.sum([chunk.compute_utilization() for chunk in chunks], axis=0)
    return [chunk.batch for chunk in chunks if len(chunk.batch)]
