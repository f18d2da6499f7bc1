"""Counts every term in a sample of the documents, in memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, IntArray
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.protocols import BatchMapper
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.text.analyzer import TextAnalyzer


class SampleTermCounts(NamedTuple):
    """The terms of some documents, and which of them are selected."""

    counts: CsrArray
    """Occurrences, shape (n_documents, n_terms), with the terms in sorted order."""
    selected_indices: IntArray
    """The column of each selected term."""


def count_sample_terms(
    map_batches: BatchMapper,
    analyzer_options: AnalyzerOptions,
    selected_terms: Sequence[str],
    row_indices: IntArray,
) -> SampleTermCounts:
    """Read every batch, and return the counts of the documents at `row_indices`, in that order."""
    analyzer = TextAnalyzer(analyzer_options)
    selected_ids = analyzer.intern_terms(selected_terms)
    sorted_rows = np.sort(row_indices)
    id_limit = np.iinfo(np.int32).max
    matrices = []
    start = 0
    for batch_counts in map_batches(lambda batch: analyzer.count_terms(batch.get_text_columns())):
        matrix = batch_counts.to_scipy(id_limit)
        first, last = np.searchsorted(sorted_rows, [start, start + matrix.shape[0]])
        matrices.append(matrix[sorted_rows[first:last] - start].astype(np.int32))
        start += matrix.shape[0]
    by_id = sparse.vstack(matrices, "csr")[np.searchsorted(sorted_rows, row_indices)]

    # Term ids depend on thread timing, so the columns are ordered by name.
    ids = np.flatnonzero(np.bincount(np.concatenate([selected_ids, by_id.indices])))
    column_by_id = np.zeros(ids[-1] + 1, np.int32)
    column_by_id[ids[arrow.argsort_strings(analyzer.get_strings(ids))]] = np.arange(len(ids))
    counts = CsrMatrix(by_id.data, column_by_id[by_id.indices], by_id.indptr).to_scipy(len(ids))
    counts.sort_indices()
    return SampleTermCounts(counts, column_by_id[selected_ids])
