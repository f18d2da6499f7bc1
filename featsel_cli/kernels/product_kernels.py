"""Kernel for a sparse-dense matrix product. Importing SciPy for it would slow every `predict`."""

from featsel_cli.kernels.loader import Float64Vector, Int64Vector, kernel


@kernel
def add_sparse_dense_product(
    data: Float64Vector,
    indices: Int64Vector,
    indptr: Int64Vector,
    weights: Float64Vector,
    n_outputs: int,
    sums: Float64Vector,
) -> None:
    """Add the product of the CSR matrix (`data`, `indices`, `indptr`) and `weights` to `sums`.

    `weights` is flattened from (n_columns, n_outputs), and `sums` from (n_rows, n_outputs).
    """
    for row in range(len(indptr) - 1):
        row_sums = sums[row * n_outputs : (row + 1) * n_outputs]
        for entry in range(indptr[row], indptr[row + 1]):
            value = data[entry]
            start = indices[entry] * n_outputs
            factors = weights[start : start + n_outputs]
            for column in range(n_outputs):
                row_sums[column] += value * factors[column]
