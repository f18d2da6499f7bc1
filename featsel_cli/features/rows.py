"""Row operations on data in memory: taking a subset, and hashing to find duplicates."""

from collections.abc import Sequence

import numpy as np

from featsel_cli.core.arrays import IntArray, lengths_to_offsets
from featsel_cli.readers.batch import Batch


def take_rows(batches: Sequence[Batch], row_indices: IntArray) -> list[Batch]:
    """Return the rows at the sorted `row_indices`, numbered across `batches`, as new batches."""
    batch_offsets = lengths_to_offsets(np.array([len(batch) for batch in batches]))
    splits = np.searchsorted(row_indices, batch_offsets)
    return [
        batches[index].take(row_indices[splits[index] : splits[index + 1]] - batch_offsets[index])
        for index in np.flatnonzero(np.diff(splits)).tolist()
    ]


def hash_rows(codes: IntArray, indptr: IntArray, multiplicities: IntArray | int = 1) -> IntArray:
    """Return a 64-bit hash of the multiset of `codes` in each CSR row, shape (n_rows,)."""
    code_hashes = np.random.default_rng(0).integers(-(2**63), 2**63, codes.max(initial=0) + 1)
    cumulative_sums = np.append(0, np.cumsum(code_hashes[codes] * multiplicities))
    return np.diff(cumulative_sums[indptr])
