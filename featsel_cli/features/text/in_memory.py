"""The `InMemoryDataset` for text: a document-term matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, CsrArray, IntArray, offsets_to_row_indices
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.class_counts import ClassCounter, ClassCounts
from featsel_cli.features.label_indicator import finalize_label_indicator
from featsel_cli.features.protocols import BatchMapper, FeatureLabelMatrices, Fold
from featsel_cli.features.rows import hash_rows
from featsel_cli.features.text.encoder import compute_tfidf_matrix
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.features.text.term_counter import TermCounter
from featsel_cli.features.text.term_counts import DF_ROW, TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.text.analyzer import TextAnalyzer

_MAX_DEFAULT_SIZE_COUNT = 6
_MAX_INTEGER_COUNT = np.iinfo(np.int32).max


class CorpusSubset(NamedTuple):
    """The statistics of some documents of an `InMemoryTextDataset`."""

    statistics: TextStatistics
    term_ids: IntArray
    """Each counted term's column in the dataset's `document_term_matrix`."""


@dataclass(eq=False)
class InMemoryTextDataset:
    """Analyzed documents, of which the first `training_row_count` are for training."""

    class_counts: ClassCounts
    label_indicator: CsrArray
    document_term_matrix: CsrArray
    """Occurrence counts, shape (n_documents, n_term_ids)."""
    analyzer: TextAnalyzer
    training_row_count: int

    @cached_property
    def training_counts(self) -> TermCounts:
        """The document frequencies by term and class of the training rows, computed once."""
        row_indices = np.arange(self.training_row_count)
        return self.count_subset(row_indices, with_moments=False).statistics.feature_counts

    @property
    def training_nnz(self) -> int:
        """The number of non-zero (document, term) counts in the training rows."""
        return int(self.document_term_matrix.indptr[self.training_row_count])

    def filter_selection_sizes(self, sizes: Sequence[int]) -> list[int]:
        """Return the largest few of the ascending `sizes` that are at most half the vocabulary.

        The other half typically occurs only once.
        """
        max_size = len(self.training_counts) / 2
        return [size for size in sizes if size <= max_size][-_MAX_DEFAULT_SIZE_COUNT:]

    def compute_duplicate_keys(self) -> tuple[IntArray, BoolArray]:
        """Return a hash of each document's term counts, and a mask of the non-empty documents.

        A document without terms leaks nothing, so its copies do not count as duplicates.
        """
        matrix = self.document_term_matrix
        return hash_rows(matrix.indices, matrix.indptr, matrix.data), np.diff(matrix.indptr) > 0

    def build_fold(
        self, train_indices: IntArray, test_indices: IntArray, with_moments: bool
    ) -> Fold:
        """Return the term statistics of `train_indices`, and a builder of both tf-idf matrices.

        `with_moments` adds occurrences and their squares to the statistics.
        """
        subset = self.count_subset(train_indices, with_moments)
        csc_matrices = [
            self.document_term_matrix[row_indices].astype(float).tocsc()
            for row_indices in (train_indices, test_indices)
        ]

        def build_matrices(term_indices: IntArray) -> list[CsrArray]:
            """Return the train and test tf-idf matrices of `term_indices`, with the train idf."""
            term_ids = subset.term_ids[term_indices]
            train, test = (matrix[:, term_ids].tocsr() for matrix in csc_matrices)
            return [compute_tfidf_matrix(train, train), compute_tfidf_matrix(test, train)]

        return Fold(subset.statistics, build_matrices)

    def count_subset(
        self, row_indices: IntArray | None, with_moments: bool, jobs: int | None = 1
    ) -> CorpusSubset:
        """Return the term statistics of the documents at `row_indices`, and each term's column.

        None selects all documents. `jobs` is the thread count for scoring.
        """
        matrix = self.document_term_matrix
        label_indicator = self.label_indicator
        if row_indices is not None:
            matrix = matrix[row_indices]
            label_indicator = label_indicator[row_indices]
        term_counts, term_ids = count_terms_in_matrix(
            matrix, label_indicator, self.class_counts, with_moments, self.analyzer
        )

        def scan_matrix(term_indices: IntArray) -> list[FeatureLabelMatrices]:
            """Return the subset's counts of `term_indices` and its labels, as a single batch."""
            return [(matrix[:, term_ids[term_indices]], label_indicator)]

        return CorpusSubset(TextStatistics(term_counts, jobs, scan_matrix), term_ids)


def materialize_corpus(
    map_batches: BatchMapper,
    analyzer_options: AnalyzerOptions,
    schema: Schema | None = None,
    training_row_count: int | None = None,
) -> InMemoryTextDataset:
    """Tokenize every batch, and return an in-memory dataset of the term counts and labels.

    The first `training_row_count` documents, by default all, are for training.
    """
    analyzer = TextAnalyzer(analyzer_options)
    class_counter = ClassCounter(schema)

    def analyze_batch(batch: Batch) -> tuple[LabelIndices, CsrArray]:
        """Add `batch` to the class sizes; return its class ids and document-term matrix."""
        counts = analyzer.count_terms(batch.get_text_columns())
        counts = counts._replace(data=counts.data.astype(np.int64))
        matrix = counts.to_scipy(counts.indices.max(initial=0) + 1)
        matrix.sort_indices()
        return class_counter.add_labels(batch.labels), matrix

    results = list(map_batches(analyze_batch))
    batch_labels = [labels for labels, _ in results]
    matrices = [matrix for _, matrix in results] or [sparse.csr_array((0, 1))]
    term_id_count = max(matrix.shape[1] for matrix in matrices)
    for matrix in matrices:
        matrix.resize(matrix.shape[0], term_id_count)
    class_counts, label_indicator = finalize_label_indicator(class_counter, batch_labels)
    if training_row_count is None:
        training_row_count = class_counts.n_samples
    return InMemoryTextDataset(
        class_counts=class_counts,
        label_indicator=label_indicator,
        document_term_matrix=sparse.vstack(matrices, "csr"),
        analyzer=analyzer,
        training_row_count=training_row_count,
    )


def count_terms_in_matrix(
    matrix: CsrArray,
    label_indicator: CsrArray,
    class_counts: ClassCounts,
    with_moments: bool,
    analyzer: TextAnalyzer,
) -> tuple[TermCounts, IntArray]:
    """Return the term counts by class of the document-term `matrix`, and each term's column.

    Terms that never occur are omitted. `class_counts` names the columns of `label_indicator`; its
    sizes are recomputed.
    """
    class_count = label_indicator.shape[1]
    class_counts = replace(
        class_counts,
        n_samples=matrix.shape[0],
        class_sizes=np.bincount(label_indicator.indices, minlength=class_count),
    )
    is_integer = matrix.dtype.kind in "iub" and matrix.data.max(initial=0) <= _MAX_INTEGER_COUNT
    values = matrix.data if is_integer else np.ones(len(matrix.data), np.int32)
    counter = TermCounter(with_moments)
    counter.add_documents(
        CsrMatrix(values, matrix.indices, matrix.indptr),
        LabelIndices(label_indicator.indices, label_indicator.indptr),
    )
    term_counts, term_ids = counter.finalize(
        analyzer.options, analyzer.get_strings, class_counts, np.arange(class_count)
    )
    if with_moments and not is_integer:
        term_counts = _compute_float_moments(term_counts, matrix[:, term_ids], label_indicator)
    return term_counts, term_ids


def _compute_float_moments(
    term_counts: TermCounts, weights: CsrArray, label_indicator: CsrArray
) -> TermCounts:
    """Return `term_counts` with the sums and squares of `weights`, shape (n_documents, n_terms).

    `TermCounter` adds only 32-bit integers, so it cannot sum weights such as tf-idf.
    """
    entry_positions = offsets_to_row_indices(term_counts.indptr), term_counts.entry_classes
    term_totals = [term_counts.term_totals[DF_ROW]]
    entries = [term_counts.entries[DF_ROW]]
    for exponent in (1, 2):
        powers = weights.astype(float).power(exponent)
        term_totals.append(powers.sum(axis=0))
        class_sums = (powers.T @ label_indicator).tocsr()
        entries.append(class_sums[entry_positions] if len(term_counts) else np.zeros(0, np.int32))
    return replace(term_counts, term_totals=np.vstack(term_totals), entries=np.vstack(entries))
