"""Merges proportional matrix columns, such as those of the terms that only one document has.

An L2-regularized model gives them proportional weights, so one column can stand for them all.
"""

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import CsrArray, safe_divide


def build_merging_basis(matrix: CsrArray) -> CsrArray:
    """Return an orthonormal basis with one vector for each group of proportional columns.

    Its shape is (n_columns, n_groups). The rows of `matrix @ basis` have the same inner products as
    those of `matrix`, and `basis @ weights` converts weights that were fitted to them.
    """
    row_count, column_count = matrix.shape
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2, column_count))
    # Two random projections identify a column's direction. float32 hides their rounding errors.
    projections = matrix.T @ np.random.default_rng(0).standard_normal((row_count, 2))
    directions = safe_divide(projections, norms[:, np.newaxis]).astype(np.float32, order="C")
    _, groups = np.unique(directions.view(np.int64).ravel(), return_inverse=True)
    # The solver is faster if the weights of the densest groups are adjacent.
    group_nnz = np.bincount(groups[matrix.indices], minlength=groups.max() + 1)
    groups = np.argsort(np.argsort(-group_nnz, kind="stable"))[groups]
    coordinates = safe_divide(norms, np.sqrt(np.bincount(groups, norms**2))[groups])
    return sparse.csr_array((coordinates, groups, np.arange(column_count + 1)))
