"""Kernels that copy rows of a CSR array into a padded dense array (ELLPACK layout)."""

from featsel_cli.kernels.intrinsics import prefetch
from featsel_cli.kernels.loader import Int32Vector, Int64Vector, kernel


def fill_padded_columns(
    entries: Int32Vector | Int64Vector,
    indptr: Int64Vector,
    term_indices: Int64Vector,
    padding: int,
    output: Int64Vector,
) -> None:
    """Copy each term's `entries`, then `padding`, into a column of `output` (height, n_terms)."""
    height = len(output) // len(term_indices)
    for index in range(len(term_indices)):
        prefetch(entries, indptr[term_indices[min(index + 8, len(term_indices) - 1)]])
        start, end = indptr[term_indices[index]], indptr[term_indices[index] + 1]
        for row in range(height):
            output[row * len(term_indices) + index] = (
                entries[start + row] if start + row < end else padding
            )


@kernel
def gather_padded_int32(
    entries: Int32Vector,
    indptr: Int64Vector,
    term_indices: Int64Vector,
    padding: int,
    output: Int64Vector,
) -> None:
    """Call `fill_padded_columns` for 32-bit `entries`."""
    fill_padded_columns(entries, indptr, term_indices, padding, output)


@kernel
def gather_padded_int64(
    entries: Int64Vector,
    indptr: Int64Vector,
    term_indices: Int64Vector,
    padding: int,
    output: Int64Vector,
) -> None:
    """Call `fill_padded_columns` for 64-bit `entries`."""
    fill_padded_columns(entries, indptr, term_indices, padding, output)
