"""Builds label indicator matrices: CSR arrays of shape (n_rows, n_classes) that hold 0 or 1."""

from collections.abc import Callable, Sequence

import numpy as np

from featsel_cli.core.arrays import CsrArray, lengths_to_offsets
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.class_counts import ClassCounter, ClassCounts
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelEncoder, LabelIndices


def build_label_indicator(labels: LabelIndices, class_count: int) -> CsrArray:
    """Return a 0/1 CSR matrix of each row's classes in `labels`, shape (n_rows, class_count)."""
    ones = np.ones(len(labels.class_indices))
    return CsrMatrix(ones, labels.class_indices, labels.offsets).to_scipy(class_count)


def finalize_label_indicator(
    class_counter: ClassCounter, batch_labels: Sequence[LabelIndices]
) -> tuple[ClassCounts, CsrArray]:
    """Return the class counts, and the indicator matrix of all rows in their class order.

    `batch_labels` holds the results of `class_counter.add_labels`, in row order.
    """
    class_counts, class_permutation = class_counter.finalize()
    empty = np.zeros(0, np.int64)
    class_ids = np.concatenate([empty, *(labels.class_indices for labels in batch_labels)])
    labels_per_row = np.concatenate([empty, *(np.diff(labels.offsets) for labels in batch_labels)])
    all_labels = LabelIndices(class_permutation[class_ids], lengths_to_offsets(labels_per_row))
    label_indicator = build_label_indicator(all_labels, len(class_permutation))
    label_indicator.sort_indices()
    return class_counts, label_indicator


def create_label_indexer(class_counts: ClassCounts) -> Callable[[Batch], LabelIndices]:
    """Return a function from a batch to its rows' indices among the classes of `class_counts`."""
    last_index = len(class_counts.class_names) - 1
    label_encoder = LabelEncoder(is_exact=class_counts.has_exact_labels)
    label_encoder.intern_labels(class_counts.class_names)

    def index_labels(batch: Batch) -> LabelIndices:
        """Return the class indices of each row of `batch`."""
        # A batch may list raw values that none of its rows has. Those were never counted.
        class_ids = label_encoder.intern_labels(batch.labels.raw_values)
        return LabelIndices.from_raw_labels(batch.labels, np.minimum(class_ids, last_index))

    return index_labels


def create_label_binarizer(class_counts: ClassCounts) -> Callable[[Batch], CsrArray]:
    """Return a function from a batch to its indicator matrix over the classes of `class_counts`."""
    index_labels = create_label_indexer(class_counts)
    return lambda batch: build_label_indicator(index_labels(batch), len(class_counts.class_names))
