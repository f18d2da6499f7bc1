"""The `InMemoryDataset` for mixed input."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, CsrArray, IntArray
from featsel_cli.features.protocols import Fold, InMemoryDataset
from featsel_cli.features.rows import take_rows
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.features.union.counts import UnionCounts
from featsel_cli.features.union.feature_split import FeatureSplit
from featsel_cli.features.union.statistics import UnionStatistics
from featsel_cli.readers.batch import Batch

_MAX_TEXT_COPIES = 10
_MAX_TEXT_COPY_FRACTION = 0.01
"""A text in more rows than both limits is a template, whose rows are different cases."""


class InMemoryUnionDataset:
    """The same rows as analyzed documents and as a table."""

    def __init__(
        self, text: InMemoryDataset, tabular: InMemoryDataset, batches: Sequence[Batch]
    ) -> None:
        """Join `text` and `tabular`, which were both materialized from `batches`."""
        self._text = text
        self._tabular = tabular
        self._batches = batches
        self.class_counts = text.class_counts
        self.label_indicator = text.label_indicator

    @property
    def training_counts(self) -> UnionCounts:
        """The counts by class of the terms and columns of all training rows."""
        term_counts = self._text.training_counts
        column_counts = self._tabular.training_counts
        assert isinstance(term_counts, TermCounts) and isinstance(column_counts, ColumnCounts)
        return UnionCounts(term_counts, column_counts)

    @property
    def training_nnz(self) -> int:
        """The number of non-zero term counts and cells in the training rows."""
        return self._text.training_nnz + self._tabular.training_nnz

    def filter_selection_sizes(self, sizes: Sequence[int]) -> list[int]:
        """Return those of `sizes` that suit the terms or, if there are none, the columns."""
        term_sizes = self._text.filter_selection_sizes(sizes)
        return term_sizes or self._tabular.filter_selection_sizes(sizes)

    def compute_duplicate_keys(self) -> tuple[IntArray, BoolArray]:
        """Return a hash of each row, and a mask of the rows whose copies count as duplicates.

        A copied text leaks its label whatever the other cells are, so it alone is the key. A row
        whose text is empty or a template must match in the columns too.
        """
        text_keys, has_terms = self._text.compute_duplicate_keys()
        column_keys, has_rare_cells = self._tabular.compute_duplicate_keys()
        _, inverse_indices, copy_counts = np.unique(
            text_keys, return_inverse=True, return_counts=True
        )
        max_copies = max(_MAX_TEXT_COPIES, _MAX_TEXT_COPY_FRACTION * len(text_keys))
        has_rare_text = has_terms & (copy_counts[inverse_indices] <= max_copies)
        # The factor keeps equal codes of the two parts, which hash alike, from canceling.
        keys = np.where(has_rare_text, text_keys, 3 * text_keys + column_keys)
        return keys, has_rare_text | has_rare_cells

    def build_fold(
        self, train_indices: IntArray, test_indices: IntArray, with_moments: bool
    ) -> Fold:
        """Return the statistics of `train_indices`, and a builder of the train and test matrices.

        `with_moments` also collects sums and sums of squares.
        """
        text = self._text.build_fold(train_indices, test_indices, with_moments)
        tabular = self._tabular.build_fold(train_indices, test_indices, with_moments)
        statistics = UnionStatistics(
            text.statistics,
            tabular.statistics,
            lambda function: map(function, take_rows(self._batches, train_indices)),
        )

        def build_matrices(feature_indices: IntArray) -> list[CsrArray]:
            """Return the train and test matrices of `feature_indices`, with the terms first."""
            split = FeatureSplit(feature_indices, statistics.term_count)
            terms = text.build_matrices(split.terms)
            columns = tabular.build_matrices(split.columns)
            return [sparse.hstack(parts, "csr") for parts in zip(terms, columns, strict=True)]

        return Fold(statistics, build_matrices)
