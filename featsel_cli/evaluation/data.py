"""The rows of an evaluation, held in memory together with the options that apply to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import IntArray
from featsel_cli.evaluation.grid import DEFAULT_SELECTION_SIZES
from featsel_cli.evaluation.splits import TrainTestSplit, find_first_occurrences
from featsel_cli.features.factory import create_feature_source
from featsel_cli.features.protocols import FeatureCounts, Fold
from featsel_cli.features.rows import take_rows
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import BinsOption, CountOrPercent, SelectionOptions
from featsel_cli.readers.batch import Batch

_MAX_SAMPLED_TEXTS = 1000


@dataclass(frozen=True)
class EvaluationOptions:
    """The options with which an evaluation counts, selects and groups its rows."""

    analyzer_options: AnalyzerOptions
    has_explicit_analyzer: bool
    """Whether the user set an analyzer option. If not, the evaluation compares several."""
    selection_options: SelectionOptions
    bins: BinsOption
    group_column: str | int | None
    jobs: int | None

    def scale_df_limits(self, row_fraction: Fraction) -> Self:
        """Return a copy with absolute `min_df` and `max_df` scaled by `row_fraction`."""
        selection_options = replace(
            self.selection_options,
            min_df=_scale_df_limit(self.selection_options.min_df, row_fraction),
            max_df=_scale_df_limit(self.selection_options.max_df, row_fraction),
        )
        return replace(self, selection_options=selection_options)


def _scale_df_limit(limit: CountOrPercent | None, row_fraction: Fraction) -> CountOrPercent | None:
    """Return `limit` times `row_fraction`, rounded to at least 1. None or a percentage is kept."""
    if limit is None or limit.is_percent or row_fraction == 1:
        return limit
    return replace(limit, value=Fraction(max(round(limit.value * row_fraction), 1)))


class EvaluationData:
    """The rows of `batches`: first `training_row_count` from the input, then the test file's."""

    def __init__(
        self, batches: Sequence[Batch], training_row_count: int, options: EvaluationOptions
    ) -> None:
        """Extract the features and labels of `batches` into memory, as `options` specify.

        The first `training_row_count` rows are training rows, and the rest are test rows.
        """
        source = create_feature_source(batches[0].layout, options.analyzer_options, options.bins)
        self._batches = batches
        self._dataset = source.materialize(batches, training_row_count, options.jobs)
        self.options = options
        self.training_row_count = training_row_count
        self.row_noun = source.row_noun
        self.feature_noun = source.feature_noun
        self.class_counts = self._dataset.class_counts
        """The classes of the training and test rows together."""
        self.label_indicator = self._dataset.label_indicator
        """1 where a row has a class, shape (n_rows, n_classes)."""
        self.analyzer_spec = str(source.analyzer_options or "")
        """The value of a ranking's `analysis` column; empty if there is no text to analyze."""

    @property
    def row_count(self) -> int:
        """The number of training and test rows."""
        return int(self.label_indicator.shape[0])

    @property
    def training_counts(self) -> FeatureCounts:
        """The feature and class counts accumulated over all training rows."""
        return self._dataset.training_counts

    @property
    def training_class_sizes(self) -> IntArray:
        """The number of training rows in each class of `class_counts`."""
        return np.asarray(self.label_indicator[: self.training_row_count].sum(axis=0))

    @property
    def training_nnz(self) -> int:
        """The number of non-zero feature values in the training rows."""
        return self._dataset.training_nnz

    def compute_default_sizes(self) -> list[CountOrPercent]:
        """Return the selection sizes to evaluate if the user gives none. There is at least one."""
        sizes = self._dataset.filter_selection_sizes(DEFAULT_SELECTION_SIZES) or [1]
        return [CountOrPercent.parse(size) for size in sizes]

    def compute_duplicate_group_ids(self) -> IntArray:
        """Return, for each row, the index of the first row that it duplicates, or its own."""
        keys, is_eligible = self._dataset.compute_duplicate_keys()
        return np.where(is_eligible, find_first_occurrences(keys), np.arange(len(keys)))

    def compute_group_ids(self) -> IntArray:
        """Return, for each row, the index of the first row of its --group, or its own if blank."""
        row_indices = np.arange(self.row_count)
        if self.options.group_column is None:
            return row_indices
        cells = pa.concat_arrays([batch.get_group_column() for batch in self._batches])
        cells = pc.utf8_trim_whitespace(cells)
        _, offsets = arrow.get_string_buffers(cells)
        _, codes = arrow.dictionary_encode(cells)
        return np.where(np.diff(offsets) > 0, find_first_occurrences(codes), row_indices)

    def build_fold(self, split: TrainTestSplit, with_moments: bool) -> Fold:
        """Return a `Fold` with the feature statistics of the training rows of `split`.

        It also builds the train and test matrices of a selection. With `with_moments`, the
        statistics include sums and sums of squares.
        """
        return self._dataset.build_fold(split.train_indices, split.test_indices, with_moments)

    def sample_texts_for_analyzer_search(self) -> list[str]:
        """Return evenly spaced training texts on which to compare analyzers.

        Return [] if there is no text to analyze, or if the user set an analyzer option.
        """
        if not self.analyzer_spec or self.options.has_explicit_analyzer:
            return []
        step = math.ceil(self.training_row_count / _MAX_SAMPLED_TEXTS)
        return [
            text or ""
            for batch in take_rows(self._batches, np.arange(0, self.training_row_count, step))
            for column in batch.get_text_columns()
            for text in column.to_pylist()
        ]

    def apply_analyzer(self, analyzer: AnalyzerOptions | None) -> "EvaluationData":
        """Return the data rebuilt under `analyzer`, or itself if that is None or already in use."""
        if analyzer is None or str(analyzer) == self.analyzer_spec:
            return self
        return self.rebuild_with_options(replace(self.options, analyzer_options=analyzer))

    def rebuild_with_options(
        self, options: EvaluationOptions, row_indices: IntArray | None = None
    ) -> "EvaluationData":
        """Return a new `EvaluationData` with the features extracted again under `options`.

        If the sorted `row_indices` are given, it has only those rows.
        """
        if row_indices is None:
            return EvaluationData(self._batches, self.training_row_count, options)
        training_row_count = int(np.searchsorted(row_indices, self.training_row_count))
        return EvaluationData(take_rows(self._batches, row_indices), training_row_count, options)
