"""The `InMemoryDataset` for tables: a list of parsed batches."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, CsrArray, IntArray, offsets_to_row_indices
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.counting import count_batches
from featsel_cli.features.label_indicator import finalize_label_indicator
from featsel_cli.features.protocols import Fold, StatisticsNeeds
from featsel_cli.features.rows import hash_rows, take_rows
from featsel_cli.features.tabular.accumulator import TabularAccumulator
from featsel_cli.features.tabular.bin_selection import apply_fallback_bins
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.features.tabular.encoder_fitting import fit_tabular_encoder
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch

_MAX_COINCIDENCE_PROBABILITY = 0.01
"""Equal rows are duplicates only if another row would match by chance less often than this."""


class InMemoryTabularDataset:
    """Parsed rows, of which the first `training_row_count` are for training."""

    def __init__(self, batches: Sequence[Batch], training_row_count: int, bins: BinsOption) -> None:
        """Hold `batches` and index their labels.

        The first `training_row_count` rows are for training. `bins` is the value of --bins.
        """
        self._batches = batches
        self._training_row_count = training_row_count
        self._bins = bins
        class_counter = ClassCounter(batches[0].layout.schema)
        batch_labels = [class_counter.add_labels(batch.labels) for batch in batches]
        self.class_counts, self.label_indicator = finalize_label_indicator(
            class_counter, batch_labels
        )

    @cached_property
    def training_counts(self) -> ColumnCounts:
        """The training rows' counts by column and class, without identifiers; computed once."""
        batches = take_rows(self._batches, np.arange(self._training_row_count))
        return self._count_columns(batches, StatisticsNeeds())

    @property
    def training_nnz(self) -> int:
        """The number of scored cells in the training rows that are neither missing nor zero."""
        return sum(column.df for column in self.training_counts.columns)

    def filter_selection_sizes(self, sizes: Sequence[int]) -> list[int]:
        """Return those of `sizes` that are less than the number of scored columns."""
        return [size for size in sizes if size < len(self.training_counts)]

    def compute_duplicate_keys(self) -> tuple[IntArray, BoolArray]:
        """Return a hash of each row's values, and a mask of the rows too rare to match by chance.

        In a table of a few categories, equal rows are different cases, as they are in new data.
        """
        encoder = fit_tabular_encoder(self.training_counts, self._batches, is_lossless=True)
        matrix = encoder.transform_batches(self._batches)
        matrix.eliminate_zeros()
        row_count, column_count = matrix.shape
        _, value_codes = np.unique(matrix.data, return_inverse=True)
        _, pair_codes, pair_counts = np.unique(
            value_codes * column_count + matrix.indices, return_inverse=True, return_counts=True
        )
        log_frequencies = np.log(pair_counts[pair_codes] / row_count)
        entry_rows = offsets_to_row_indices(matrix.indptr)
        log_probabilities = np.bincount(entry_rows, log_frequencies, row_count)
        is_rare = log_probabilities < np.log(_MAX_COINCIDENCE_PROBABILITY / row_count)
        return hash_rows(pair_codes, matrix.indptr), is_rare

    def build_fold(
        self, train_indices: IntArray, test_indices: IntArray, with_moments: bool
    ) -> Fold:
        """Return the column statistics of `train_indices`, and a builder of both encoded matrices.

        Scales, bins and pools are fitted to the training rows. `with_moments` adds moments.
        """
        train_batches = take_rows(self._batches, train_indices)
        test_batches = take_rows(self._batches, test_indices)
        counts = self._count_subset(train_batches, with_moments)
        encoder = fit_tabular_encoder(apply_fallback_bins(counts), train_batches)
        csc_matrices = [
            sparse.csc_array(encoder.transform_batches(batches))
            for batches in (train_batches, test_batches)
        ]
        input_columns = encoder.column_indices

        def build_matrices(feature_indices: IntArray) -> list[CsrArray]:
            """Return the encoded train and test matrices of the columns at `feature_indices`."""
            output_columns = np.flatnonzero(np.isin(input_columns, feature_indices))
            return [matrix[:, output_columns].tocsr() for matrix in csc_matrices]

        statistics = counts.create_statistics(1, lambda function: map(function, train_batches))
        return Fold(statistics, build_matrices)

    def _count_subset(self, batches: list[Batch], with_moments: bool) -> ColumnCounts:
        """Return the counts by class in `batches` of the columns that `training_counts` has.

        Identifier detection is turned off, since fewer rows must not change its result.
        """
        reference = self.training_counts
        scored_names = {column.name for column in reference.columns}
        needs = StatisticsNeeds(numeric_moments=with_moments)
        counts = self._count_columns(batches, needs, scored_names)
        return replace(
            counts,
            columns=[column for column in counts.columns if column.name in scored_names],
            identifier_names=reference.identifier_names,
        )

    def _count_columns(
        self, batches: list[Batch], needs: StatisticsNeeds, selected_names: Container[str] = ()
    ) -> ColumnCounts:
        """Return the sums in `needs` by column and class for `batches`, using one thread.

        The columns `selected_names` are never identifiers.
        """
        layout = batches[0].layout
        accumulator = TabularAccumulator(layout, needs, self._bins, 1, selected_names)
        return count_batches(accumulator, lambda function: map(function, batches), layout.schema)
