"""Holds every row of an input in memory, for an output that has one row for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import BoolArray
from featsel_cli.errors import DataError
from featsel_cli.evaluation.sampling import count_bytes
from featsel_cli.features.rows import take_rows
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.passthrough import build_passthrough_projection, get_passthrough_columns

MAX_PREDICTED_ROWS = 2_000_000
MAX_PREDICTED_BYTES = 256 << 20
MAX_DECISION_VALUES = 100_000_000
"""The limit on rows times labels."""


class InputRows(NamedTuple):
    """The labeled and unlabeled rows of an input, in order."""

    batches: Sequence[Batch]
    passthrough_columns: Sequence[list[arrow.Array]]
    """The --keep columns of each batch."""

    @property
    def is_labeled(self) -> BoolArray:
        """Shape (n_rows,)."""
        masks = [batch.labels.is_labeled for batch in self.batches]
        return np.concatenate([np.zeros(0, bool), *masks])

    def take(self, mask: BoolArray) -> list[Batch]:
        """Return the rows that `mask`, of shape (n_rows,), selects, as non-empty batches."""
        return take_rows(self.batches, np.flatnonzero(mask))


def read_input_rows(dataset: Dataset) -> InputRows:
    """Read and return all rows of `dataset`. Raise DataError as soon as they exceed a limit."""
    batches = []
    passthrough_columns = []
    row_count = 0
    byte_count = 0
    labels: set[str] = set()
    for batch, columns in dataset.map_batches(
        lambda batch: (batch.detach_from_block(), get_passthrough_columns(batch)),
        keep_unlabeled=True,
        projection_factory=build_passthrough_projection,
    ):
        batches.append(batch)
        passthrough_columns.append(columns)
        row_count += len(batch)
        byte_count += count_bytes(batch)
        labels.update(batch.labels.raw_values)
        _check_limit(row_count, MAX_PREDICTED_ROWS, "rows")
        _check_limit(byte_count, MAX_PREDICTED_BYTES, "bytes of parsed cells")
        _check_limit(row_count * len(labels), MAX_DECISION_VALUES, "pairs of a row and a label")
    return InputRows(batches, passthrough_columns)


def _check_limit(count: int, limit: int, unit: str) -> None:
    """Raise DataError if the input's `count` of `unit` exceeds `limit`."""
    if count > limit:
        raise DataError(
            f"--predictions holds the input in memory and is limited to {limit:,} {unit}, but the "
            f"input has at least {count:,}; split it into parts, and evaluate each"
        )
