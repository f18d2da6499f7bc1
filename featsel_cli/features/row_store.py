"""The interface by which --resamples counts half of the rows without reading them again."""

from dataclasses import replace
from itertools import compress
from typing import Protocol

import numpy as np

from featsel_cli.core.arrays import BoolArray, CsrArray
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import FeatureStatistics


class RowStore(Protocol):
    """The rows of some `FeatureCounts` in memory, indexed for fast recounting. Thread-safe."""

    label_indicator: CsrArray
    """1 where a row has a class, shape (n_rows, n_classes)."""

    def count_halves(self, row_mask: BoolArray) -> list[FeatureStatistics]:
        """Return the statistics of the rows in `row_mask`, then those of the other rows.

        Features have the same indices as in the counts of all rows. Absent classes are omitted.
        """


def count_subset_classes(
    class_counts: ClassCounts, label_indicator: CsrArray, row_mask: BoolArray
) -> tuple[ClassCounts, BoolArray]:
    """Return the classes of the rows in `row_mask`, and their mask among `class_counts`."""
    class_sizes = (label_indicator.T @ row_mask).astype(np.int64)
    is_present = class_sizes > 0
    schema = class_counts.schema
    if schema:
        # A rare class may have one row in the subset, which must not be taken for a caption.
        schema = replace(schema, label_form=schema.label_form or "one")
    subset_counts = replace(
        class_counts,
        n_samples=int(row_mask.sum()),
        class_names=list(compress(class_counts.class_names, is_present.tolist())),
        class_sizes=class_sizes[is_present],
        schema=schema,
    )
    return subset_counts, is_present
