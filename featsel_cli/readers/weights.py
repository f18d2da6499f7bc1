"""Frequency weights: a row of weight N counts as N copies of that row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from threading import Lock

import numpy as np

from featsel_cli.core import limits
from featsel_cli.core.arrays import iter_slices, lengths_to_offsets
from featsel_cli.errors import DataError, ParseError, truncate_text
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.readers.numeric import NumericBlock
from featsel_cli.readers.passthrough import get_column

_REPEATED_BATCH_BYTES = 1 << 22
_BYTES_PER_CELL = 16


def attach_weights(batch: Batch) -> Batch:
    """Return `batch` with the weights of its weight column, without the rows of weight 0.

    Raise ParseError unless each weight is a whole number from 0 to MAX_TOTAL_WEIGHT.
    """
    column = batch.layout.schema.weight_column
    assert column
    cells = get_column(batch, column.field_index)
    weights = NumericBlock.from_columns({column.field_index: cells}, [column], len(batch)).values[0]
    is_valid = (weights >= 0) & (weights <= limits.MAX_TOTAL_WEIGHT) & (weights == weights.round())
    if not is_valid.all():
        row_index = int(is_valid.argmin())
        cell = cast_to_strings(cells)[row_index].as_py()
        raise ParseError(
            f"{batch.rows.format_row_location(row_index)}: --sample-weight is the number of times "
            f"that a row counts, so column {column.name!r} must hold a whole number from 0 to "
            f"{limits.MAX_TOTAL_WEIGHT:,}; got {truncate_text(cell)!r}"
        )
    batch = replace(batch, labels=batch.labels._replace(weights=weights.astype(np.int64)))
    return batch if weights.all() else batch.take(np.flatnonzero(weights))


class WeightLimiter:
    """Sums the weights of one pass, and checks them against the limits. Thread-safe."""

    def __init__(self, is_repeated: bool) -> None:
        """Start a pass. If `is_repeated`, its consumer needs a copy of a row per unit of weight."""
        self._is_repeated = is_repeated
        self._total_weight = 0
        self._row_count = 0
        self._lock = Lock()

    def admit_batch(self, batch: Batch) -> Iterable[Batch]:
        """Return `batch`, or batches of its repeated rows. Raise DataError over a limit."""
        if batch.labels.weights is None:
            return [batch]
        with self._lock:
            self._total_weight += int(batch.labels.weights.sum())
            self._row_count += len(batch)
            added_row_count = self._total_weight - self._row_count
        if self._total_weight > limits.MAX_TOTAL_WEIGHT:
            raise DataError(
                "the weights of --sample-weight sum to more than the limit of "
                f"{limits.MAX_TOTAL_WEIGHT:,}; divide them by a common factor"
            )
        if not self._is_repeated:
            return [batch]
        if added_row_count > limits.MAX_REPEATED_ROWS:
            raise DataError(
                "this operation repeats each row by its --sample-weight, which would add more than "
                f"the limit of {limits.MAX_REPEATED_ROWS:,} rows; divide the weights by a common "
                "factor, or only rank the features, which repeats no row"
            )
        return _iter_repeated_batches(batch)


def _iter_repeated_batches(batch: Batch) -> Iterator[Batch]:
    """Yield each row of the weighted `batch` as often as its weight, in unweighted batches."""
    assert batch.labels.weights is not None
    offsets = lengths_to_offsets(batch.labels.weights)
    batch = replace(batch, labels=batch.labels._replace(weights=None))
    row_bytes = _BYTES_PER_CELL * len(batch.layout.dialect.fields)
    row_bytes += sum(column.nbytes for column in batch.get_text_columns()) // len(batch)
    for copies in iter_slices(int(offsets[-1]), _REPEATED_BATCH_BYTES // row_bytes):
        yield batch.take(
            np.searchsorted(offsets, np.arange(copies.start, copies.stop), "right") - 1
        )
