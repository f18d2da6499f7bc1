"""Uniform access to the numeric columns of dense and sparse tables."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray


def iter_stored_values(numbers: "FloatArray | CsrArray") -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield the row indices and values of each column of `numbers`, shape (n_columns, n_rows).

    The rows that a sparse column omits hold zero.
    """
    if isinstance(numbers, np.ndarray):
        row_indices = np.arange(numbers.shape[1])
        for values in numbers:
            yield row_indices, values
    else:
        for start, stop in pairwise(numbers.indptr.tolist()):
            yield numbers.indices[start:stop], numbers.data[start:stop]
