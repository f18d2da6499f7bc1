"""The drift of terms. A term has two bins: the documents that contain it, and the others."""

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.features.protocols import BatchMapper
from featsel_cli.features.text.encoder import TextEncoder
from featsel_cli.features.text.term_counts import DF_ROW, TermCounts
from featsel_cli.readers.batch import Batch
from featsel_cli.scoring.psi import compute_psi


def compute_term_psi(
    counts: TermCounts, term_indices: IntArray, map_drift_batches: BatchMapper
) -> FloatArray:
    """Read the drift data, and return the PSI of each of `term_indices` between it and `counts`."""
    encoder = TextEncoder(counts.analyzer_options, counts.get_strings(term_indices).to_pylist())

    def find_terms(batch: Batch) -> tuple[int, IntArray]:
        """Return the number of documents in `batch`, and the distinct terms of each, joined."""
        return len(batch), encoder.transform(batch).indices

    drift_size = 0
    drift_df = np.zeros(len(term_indices), np.int64)
    for document_count, term_positions in map_drift_batches(find_terms):
        drift_size += document_count
        np.add.at(drift_df, term_positions, 1)
    input_df = counts.term_totals[DF_ROW, term_indices].astype(np.int64)
    return compute_psi(
        np.array([input_df, counts.class_counts.n_samples - input_df]),
        np.array([drift_df, drift_size - drift_df]),
    )
