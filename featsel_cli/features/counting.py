"""The counting pass, which is the same for every feature source."""

from featsel_cli.core.schema import Schema
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.protocols import Accumulator, BatchMapper, CountsT_co, PartialT
from featsel_cli.readers.batch import Batch


def count_batches(
    accumulator: Accumulator[PartialT, CountsT_co], map_batches: BatchMapper, schema: Schema
) -> CountsT_co:
    """Run every batch through `accumulator`, with labels read by `schema`; return the counts."""
    class_counter = ClassCounter(schema)

    def aggregate_batch(batch: Batch) -> PartialT:
        """Add the labels of `batch` to the class sizes, and return its partial result."""
        return accumulator.aggregate_batch(batch, class_counter.add_labels(batch.labels))

    for partial in map_batches(aggregate_batch):
        accumulator.merge_partial(partial)
    return accumulator.finalize(*class_counter.finalize())
