"""Assembles a CSR matrix from the entries that groups of table columns produce."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, stable_argsort
from featsel_cli.core.sparse import CsrMatrix


class CoordinateEntries(NamedTuple):
    """Matrix entries in coordinate form. A matrix's only group is sorted by row, then column."""

    row_indices: IntArray
    output_indices: IntArray
    """The matrix column of each entry."""
    values: FloatArray | None = None
    """None if every value is 1."""


class DenseEntries(NamedTuple):
    """Exactly one matrix entry for each cell of some table columns."""

    entry_indices: IntArray
    """The index of each column's entry among the entries of a matrix row, ascending."""
    output_indices: IntArray
    """The matrix column of each entry, of shape (n_columns, n_rows)."""
    values: FloatArray
    """Shape (n_columns, n_rows)."""

    def to_sparse(self) -> CoordinateEntries:
        """Return the same entries in coordinate form, in row-major order, including zeros."""
        column_count, row_count = self.values.shape
        row_indices = np.repeat(np.arange(row_count), column_count)
        return CoordinateEntries(row_indices, self.output_indices.T.ravel(), self.values.T.ravel())


Entries = CoordinateEntries | DenseEntries


def assemble_matrix(groups: Sequence[Entries], row_count: int, output_count: int) -> CsrMatrix:
    """Return the (row_count, output_count) matrix of all `groups`, with sorted indices."""
    dense_groups = [group for group in groups if isinstance(group, DenseEntries)]
    if len(dense_groups) == len(groups):
        return _interleave_entries(dense_groups, row_count)
    sparse_groups = [
        group.to_sparse() if isinstance(group, DenseEntries) else group for group in groups
    ]
    return _merge_entries(sparse_groups, row_count, output_count)


def _interleave_entries(groups: Sequence[DenseEntries], row_count: int) -> CsrMatrix:
    """Return the CSR matrix of `groups` without sorting, as all rows have equally many entries."""
    entry_count = sum(len(group.entry_indices) for group in groups)
    output_indices = np.empty((row_count, entry_count), np.int64)
    values = np.empty((row_count, entry_count))
    for group in groups:
        output_indices.T[group.entry_indices] = group.output_indices
        values.T[group.entry_indices] = group.values
    indptr = np.arange(row_count + 1) * entry_count
    return CsrMatrix(values.ravel(), output_indices.ravel(), indptr)


def _merge_entries(
    groups: Sequence[CoordinateEntries], row_count: int, output_count: int
) -> CsrMatrix:
    """Return the CSR matrix of `groups`, by sorting keys that pack each entry's row and column."""
    shift = output_count.bit_length()
    keys = np.concatenate(
        [group.row_indices.astype(np.int64) << shift | group.output_indices for group in groups]
    )
    if all(group.values is None for group in groups):
        keys.sort()
        values = np.ones(len(keys))
    else:
        values = np.concatenate(
            [
                np.ones(len(group.row_indices)) if group.values is None else group.values
                for group in groups
            ]
        )
        if len(groups) > 1:
            order = stable_argsort(keys)
            keys = keys[order]
            values = values[order]
    indptr = np.searchsorted(keys, np.arange(row_count + 1) << shift)
    return CsrMatrix(values, keys & ((1 << shift) - 1), indptr)
