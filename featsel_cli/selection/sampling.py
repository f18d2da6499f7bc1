"""The bounded, class-balanced sample of the second pass, shared by the greedy strategies."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
from featsel_cli.features.protocols import FeatureLabelMatrices, IndicatorMetadata

CANDIDATE_POOL_SIZE = 8000
"""The number of candidates. It is independent of k, so a longer selection extends a shorter one."""

MAX_BALANCED_SAMPLE_NNZ = 4_000_000
"""The sample's limit on nonzero entries. Smaller data is used in full, and gives exact results."""


class GreedySelection(NamedTuple):
    """The selected features, in order of selection."""

    pool_indices: IntArray
    gains: FloatArray
    """Each feature's gain at the step that selected it."""


class BalancedSample(NamedTuple):
    """Sampled documents, in input order."""

    features: sparse.csr_array
    label_indicator: sparse.csr_array
    weights: FloatArray
    """The number of input documents that each sampled one represents."""


class _KeyedRows(NamedTuple):
    """Documents with their random keys. Those with the lowest keys form the sample."""

    features: sparse.csr_array
    label_indicator: sparse.csr_array
    sampling_keys: FloatArray

    def count_row_entries(self) -> IntArray:
        """Return each row's stored entries plus 1, so that empty rows count toward the limit."""
        return np.asarray(np.diff(self.features.indptr + self.label_indicator.indptr) + 1, np.int64)

    def filter_below_cutoff(self, cutoff: float) -> "_KeyedRows":
        """Return the rows whose key is less than `cutoff`."""
        rows = np.flatnonzero(self.sampling_keys < cutoff)
        return _KeyedRows(self.features[rows], self.label_indicator[rows], self.sampling_keys[rows])


def draw_balanced_sample(
    batches: Iterable[FeatureLabelMatrices],
    class_sizes: IntArray,
    max_nnz: int = MAX_BALANCED_SAMPLE_NNZ,
) -> BalancedSample:
    """Consume `batches`, and return a weighted sample of at most `max_nnz` stored entries.

    It has about equally many documents per class, and all of a small class. A document's key is a
    seeded uniform draw times the size of its smallest class, and the lowest keys are kept. Draws
    depend only on position, so batch boundaries do not affect the result. Raise ValueError if there
    are no batches.
    """
    rng = np.random.default_rng(0)
    chunks: list[_KeyedRows] = []
    buffered_nnz = 0
    cutoff = np.inf
    for features, label_indicator in batches:
        min_class_sizes = compute_min_class_sizes(label_indicator, class_sizes)
        keys = min_class_sizes * rng.random(len(min_class_sizes))
        chunk = _KeyedRows(features, label_indicator, keys).filter_below_cutoff(cutoff)
        if len(chunk.sampling_keys) or not chunks:
            chunks.append(chunk)
        buffered_nnz += chunk.count_row_entries().sum()
        # Buffering twice the limit keeps trimming rare.
        if buffered_nnz > 2 * max_nnz:
            chunk, cutoff = _concatenate_and_trim(chunks, max_nnz, cutoff)
            chunks = [chunk]
            buffered_nnz = chunk.count_row_entries().sum()
    if not chunks:
        raise ValueError("the second pass found no documents")
    rows, cutoff = _concatenate_and_trim(chunks, max_nnz, cutoff)
    weights = np.maximum(compute_min_class_sizes(rows.label_indicator, class_sizes) / cutoff, 1)
    return BalancedSample(rows.features, rows.label_indicator, weights)


def _concatenate_and_trim(
    chunks: list[_KeyedRows], max_nnz: int, cutoff: float
) -> tuple[_KeyedRows, float]:
    """Return the rows of `chunks` with the lowest keys that fit `max_nnz`, and the new `cutoff`."""
    rows = _KeyedRows(
        features=_stack_rows([chunk.features for chunk in chunks]),
        label_indicator=_stack_rows([chunk.label_indicator for chunk in chunks]),
        sampling_keys=np.concatenate([chunk.sampling_keys for chunk in chunks]),
    )
    order = np.argsort(rows.sampling_keys)
    excess_rows = order[np.cumsum(rows.count_row_entries()[order]) > max_nnz]
    if len(excess_rows):
        cutoff = float(rows.sampling_keys[excess_rows[0]])
        rows = rows.filter_below_cutoff(cutoff)
    rows.features.eliminate_zeros()
    rows.features.sum_duplicates()
    return rows, cutoff


def _stack_rows(matrices: list[sparse.csr_array]) -> sparse.csr_array:
    """Return `matrices` stacked vertically, as one float64 CSR matrix."""
    return sparse.csr_array(sparse.vstack(matrices), dtype=np.float64)


def compute_min_class_sizes(label_indicator: sparse.csr_array, class_sizes: IntArray) -> FloatArray:
    """Return the size of each document's smallest class, or of the largest class if it has none."""
    min_sizes = np.full(label_indicator.shape[0], float(class_sizes.max()))
    document_indices, class_indices = label_indicator.nonzero()
    np.minimum.at(min_sizes, document_indices, class_sizes[class_indices].astype(np.float64))
    return min_sizes


def find_duplicate_columns(features: sparse.csr_array, indicators: IndicatorMetadata) -> BoolArray:
    """Return a mask of the table columns that partition the rows exactly as an earlier one does.

    `features` has shape (rows, indicators). A term is never a duplicate.
    """
    is_term = indicators.is_term
    compared_indices = np.flatnonzero(~is_term[indicators.column_indices])
    column_indices = indicators.column_indices[compared_indices]
    rows_by_indicator = features[:, compared_indices].T.tocsr()
    partitions: list[set[bytes]] = [set() for _ in is_term]
    row_ranges = pairwise(rows_by_indicator.indptr)
    for column_index, (start, stop) in zip(column_indices, row_ranges, strict=True):
        if 0 < stop - start < features.shape[0]:
            partitions[column_index].add(rows_by_indicator.indices[start:stop].tobytes())

    is_duplicate = np.zeros(len(partitions), bool)
    seen_partitions: set[frozenset[bytes]] = set()
    for column_index, partition in enumerate(map(frozenset, partitions)):
        # Columns that separate no rows, such as numbers in a single bin, need not be duplicates.
        if partition:
            is_duplicate[column_index] = partition in seen_partitions
            seen_partitions.add(partition)
    return is_duplicate
