"""A sparse matrix type that needs only NumPy."""

from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core.arrays import AnyArray, CsrArray, IntArray


class CsrMatrix(NamedTuple):
    """A matrix in compressed sparse row format, without the cost of importing SciPy."""

    data: AnyArray
    indices: IntArray
    indptr: IntArray

    @classmethod
    def from_scipy(cls, matrix: CsrArray) -> Self:
        """Return a view of `matrix`, whose indices are first sorted in place."""
        matrix.sort_indices()
        return cls(matrix.data, matrix.indices, matrix.indptr)

    def to_scipy(self, column_count: int) -> CsrArray:
        """Return this matrix as a SciPy `csr_array` with `column_count` columns.

        Its indices have 32 bits if they fit, as scikit-learn's solvers require.
        """
        from scipy import sparse

        index_dtype = np.int32 if len(self.data) < 1 << 31 else np.int64
        arrays = self.data, self.indices.astype(index_dtype), self.indptr.astype(index_dtype)
        return sparse.csr_array(arrays, (len(self.indptr) - 1, column_count))
