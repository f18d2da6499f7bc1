"""Term weighting of a document-term matrix: counts, binary or tf-idf."""

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, offsets_to_row_indices
from featsel_cli.core.sparse import CsrMatrix


def compute_idf(df: IntArray, document_count: int) -> FloatArray:
    """Return each term's inverse document frequency, smoothed as in scikit-learn."""
    return np.asarray(np.log((1 + document_count) / (1 + df)) + 1)


def apply_weighting(counts: CsrMatrix, weighting: str, idf: FloatArray | None) -> CsrMatrix:
    """Return `counts` under `weighting`: "count", "binary", or "tfidf" with unit-length rows.

    If `idf` is None, "tfidf" returns `counts` unchanged.
    """
    if weighting == "binary":
        return counts._replace(data=np.ones_like(counts.data))
    if weighting == "count" or idf is None:
        return counts
    weights = counts.data * idf[counts.indices]
    row_indices = offsets_to_row_indices(counts.indptr)
    row_norms = np.sqrt(np.bincount(row_indices, weights**2))
    return CsrMatrix(weights / row_norms[row_indices], counts.indices, counts.indptr)
