"""The `RowStore` of text: counting a subset of the documents is a sparse matrix-vector product."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import (
    BoolArray,
    CsrArray,
    IntArray,
    count_nonzero_before,
    downcast_counts,
    lengths_to_offsets,
)
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.label_indicator import build_label_indicator
from featsel_cli.features.protocols import FeatureLabelMatrices, FeatureStatistics, StatisticsNeeds
from featsel_cli.features.row_store import count_subset_classes
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.features.text.term_counts import DF_ROW, STATISTIC_COUNT, TermCounts
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.scoring.methods import ScoringMethod


class TextRowStore:
    """Recounts the (term, class) entries of `TermCounts`."""

    def __init__(self, counts: TermCounts, needs: StatisticsNeeds) -> None:
        """Index `counts.documents` for the sums in `needs`."""
        assert counts.documents, "resampling needs counts that were made with `needs.documents`"
        self._matrix, self.label_indicator = counts.documents
        statistic_count = STATISTIC_COUNT if needs.term_moments else 1
        self._counts = replace(
            counts,
            term_totals=counts.term_totals[:statistic_count],
            entries=counts.entries[:statistic_count],
        )
        entry_matrix = _build_entry_matrix(self._matrix, self.label_indicator, counts)
        self._entry_matrices = _compute_powers(entry_matrix, statistic_count)
        self._term_matrices = []
        if counts.class_counts.is_multilabel:
            self._term_matrices = _compute_powers(self._matrix.T.tocsr(), statistic_count)

    def count_halves(self, row_mask: BoolArray) -> list[FeatureStatistics]:
        """Return the statistics of the documents in `row_mask`, then those of the others."""
        counts = self._counts
        entries = np.array([matrix @ row_mask for matrix in self._entry_matrices])
        if counts.class_counts.is_multilabel:
            totals = np.array([matrix @ row_mask for matrix in self._term_matrices])
        else:
            totals = np.add.reduceat(entries, counts.indptr[:-1], axis=1, dtype=entries.dtype)
        return [
            self._create_statistics(row_mask, totals, entries),
            self._create_statistics(
                ~row_mask, counts.term_totals - totals, counts.entries - entries
            ),
        ]

    def _create_statistics(
        self, row_mask: BoolArray, term_totals: IntArray, entries: IntArray
    ) -> TextStatistics:
        """Return the statistics of the documents in `row_mask`, which have these sums."""
        class_counts, has_class = count_subset_classes(
            self._counts.class_counts, self.label_indicator, row_mask
        )
        # Scoring the entries that are now 0 takes less time than removing them.
        counts = replace(
            self._counts, class_counts=class_counts, term_totals=term_totals, entries=entries
        )
        if not has_class.all():
            counts = _keep_class_entries(counts, has_class)

        def scan_matrix(term_indices: IntArray) -> list[FeatureLabelMatrices]:
            """Return the subset's counts of `term_indices` and its labels, as a single batch."""
            matrix = self._matrix[row_mask][:, term_indices]
            return [(matrix, self.label_indicator[row_mask][:, has_class])]

        return _SubsetStatistics(counts, 1, scan_matrix)


class _SubsetStatistics(TextStatistics):
    """Statistics whose counts also list the terms that only other documents contain."""

    def find_scorable_features(self, method: ScoringMethod) -> tuple[IntArray, list[str]]:
        """Return the indices of the terms that occur in the subset, and no notes."""
        return np.flatnonzero(self.df > 0), []


def _keep_class_entries(counts: TermCounts, has_class: BoolArray) -> TermCounts:
    """Return `counts` with only the entries of the classes in `has_class`, renumbered from 0."""
    is_kept = has_class.take(counts.entry_classes)
    return replace(
        counts,
        indptr=count_nonzero_before(is_kept, counts.indptr),
        entry_classes=(has_class.cumsum() - 1).take(counts.entry_classes[is_kept]),
        entries=counts.entries.compress(is_kept, axis=1),
    )


def stack_documents(
    batches: list[tuple[CsrMatrix, LabelIndices]], term_ids: IntArray, class_permutation: IntArray
) -> FeatureLabelMatrices:
    """Return the rows of `batches` by term index and by class index, as two matrices.

    `term_ids` gives each term's id in `batches`, and `class_permutation` each class id's index.
    """
    term_index_by_id = np.zeros(term_ids.max(initial=0) + 1, np.int32)
    term_index_by_id[term_ids] = np.arange(len(term_ids))
    matrices = []
    label_indicators = []
    for matrix, labels in batches:
        term_indices = term_index_by_id.take(matrix.indices)
        matrices.append(matrix._replace(indices=term_indices).to_scipy(len(term_ids)))
        class_indices = class_permutation[labels.class_indices]
        label_indicators.append(
            build_label_indicator(
                LabelIndices(class_indices, labels.offsets), len(class_permutation)
            )
        )
    return sparse.vstack(matrices, "csr"), sparse.vstack(label_indicators, "csr")


def _build_entry_matrix(
    matrix: CsrArray, label_indicator: CsrArray, counts: TermCounts
) -> CsrArray:
    """Return each document's occurrences in each entry of `counts`, shape (n_entries, n_documents).

    `matrix` has shape (n_documents, n_terms). Entries are ordered by term and then by class, and so
    are the stored values of its transpose once the documents are sorted by class.
    """
    documents_by_class = label_indicator.tocsc().indices
    transposed = matrix[documents_by_class].tocsc()
    offsets = downcast_counts(lengths_to_offsets(counts.entries[DF_ROW]))
    return sparse.csr_array(
        (transposed.data, documents_by_class[transposed.indices], offsets),
        shape=(len(offsets) - 1, matrix.shape[0]),
    )


def _compute_powers(matrix: CsrArray, count: int) -> list[CsrArray]:
    """Return `matrix` with its stored values raised to each power below `count`.

    These are the summands of DF_ROW, SUM_ROW and SQUARES_ROW. The results share their indices.
    """
    powers = [np.ones_like(matrix.data)]
    powers += [matrix.data.astype(np.int64) ** exponent for exponent in range(1, count)]
    return [
        sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape) for values in powers
    ]
