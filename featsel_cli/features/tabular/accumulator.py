"""Counts a table in one pass. Moments are streamed; values to bin or count are spilled to disk."""

from collections.abc import Container, Iterable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import IntArray, ensure_capacity
from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.schema import Layout, Schema
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import StatisticsNeeds
from featsel_cli.features.tabular import moments
from featsel_cli.features.tabular.categories import count_categories
from featsel_cli.features.tabular.column_counts import (
    ColumnCounts,
    ColumnSummary,
    NumericEntries,
    check_cell_limit,
)
from featsel_cli.features.tabular.label_sets import LabelSet, LabelSetCounter, factorize_label_sets
from featsel_cli.features.tabular.numeric_columns import assign_moments, bin_numeric_columns
from featsel_cli.features.tabular.schema_resolver import SchemaResolver
from featsel_cli.features.tabular.spill import ColumnSpillStore
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.formats import ALL_INPUT_FORMATS
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.readers.numeric import NumericBlock

_PARALLEL_ROW_THRESHOLD = 20_000
"""On categorical columns of up to this many rows, threads would only contend for the GIL."""


class PartialAggregate(NamedTuple):
    """The result of `TabularAccumulator.aggregate_batch` for one batch."""

    label_sets: list[LabelSet]
    label_set_indices: IntArray
    """Each row's index in `label_sets`."""
    weights: IntArray | None
    numeric_block: NumericBlock
    categorical_columns: list[arrow.StringArray]
    batch_moments: moments.BatchMoments | None
    nonzero_counts: IntArray
    """With moments, the number of each numeric column's cells that are missing or not zero."""


class TabularAccumulator:
    """The `Accumulator` for tables. It groups rows by label set, which is usually one class."""

    def __init__(
        self,
        layout: Layout,
        needs: StatisticsNeeds,
        bins: BinsOption,
        jobs: int | None,
        selected_names: Container[str] = (),
    ) -> None:
        """Collect the sums in `needs` for the columns of `layout`; `bins` is the --bins value.

        The columns `selected_names` are counted even if they look like identifiers or are empty.
        If `needs.value_counts` is set, this opens temporary files, which `finalize` closes.
        """
        self._dialect = layout.dialect
        self._schema = layout.schema
        self._bins = bins
        self._jobs = jobs
        self._selected_names = selected_names
        self._schema_resolver = SchemaResolver(layout.schema, selected_names)
        self._moments = moments.MomentAccumulator() if needs.numeric_moments else None
        self._spill = ColumnSpillStore(layout.dialect.is_sparse) if needs.value_counts else None
        self._label_sets = LabelSetCounter()
        self._class_count = 0
        """The number of classes seen so far. It serves only the size limits, so it has no lock."""
        self._is_column_used = np.ones(len(layout.schema.numeric_features), bool)
        self._nonzero_counts = np.zeros(len(layout.schema.numeric_features), np.int64)

    def aggregate_batch(self, batch: Batch, labels: LabelIndices) -> PartialAggregate:
        """Return the parsed cells and label sets of `batch`, with its moments if they are needed.

        Raise DataError if the number of columns times that of classes exceeds the cell limit.
        """
        label_sets, set_indices = factorize_label_sets(labels)
        weights = labels.weights
        block = batch.validate_numeric_block()
        class_count = max(int(labels.class_indices.max(initial=-1)) + 1, self._class_count)
        self._class_count = class_count
        check_cell_limit(block.values.shape[0] * class_count, "the number of columns")
        categorical_columns = batch.get_categorical_columns() if self._spill else []
        batch_moments = None
        nonzero_counts = np.zeros(0, np.int64)
        if self._moments:
            batch_moments = moments.compute_batch_moments(block.values, set_indices, weights)
            is_nonzero = block.values != 0
            nonzero_counts = is_nonzero.sum(axis=1) if weights is None else is_nonzero @ weights
        return PartialAggregate(
            label_sets=label_sets,
            label_set_indices=set_indices,
            weights=weights,
            numeric_block=block,
            categorical_columns=categorical_columns,
            batch_moments=batch_moments,
            nonzero_counts=nonzero_counts,
        )

    def merge_partial(self, partial: PartialAggregate) -> None:
        """Add the label sets and moments of `partial`, and spill its values to disk, as needed.

        Raise DataError if there are too many distinct label sets.
        """
        values = partial.numeric_block.values
        weights = partial.weights
        set_ids = self._label_sets.add_label_sets(
            partial.label_sets, partial.label_set_indices, weights
        )
        self._check_label_set_limits(column_count=values.shape[0])
        if self._dialect.is_sparse:
            assert not isinstance(values, np.ndarray)
            self._is_column_used = ensure_capacity(self._is_column_used, values.shape[0])
            self._is_column_used[np.flatnonzero(np.diff(values.indptr))] = True
        if self._schema.feature_columns:
            self._schema_resolver.add_numeric_block(partial.numeric_block, weights)
        if self._moments and partial.batch_moments:
            group_ids = set_ids[partial.batch_moments.class_indices]
            self._moments.merge_partial(partial.batch_moments._replace(class_indices=group_ids))
            self._nonzero_counts = ensure_capacity(self._nonzero_counts, values.shape[0])
            self._nonzero_counts[: values.shape[0]] += partial.nonzero_counts
        if self._spill:
            row_set_ids = set_ids[partial.label_set_indices]
            self._spill.append_batch(row_set_ids, weights, values, partial.categorical_columns)

    def finalize(self, class_counts: ClassCounts, class_permutation: IntArray) -> ColumnCounts:
        """Resolve the column types, bin the spilled values, and return the columns' counts.

        Identifier columns are excluded, and the temporary files are closed.
        """
        set_sizes, set_permutation, set_indicator = self._label_sets.finalize(class_permutation)
        schema = self._schema_resolver.resolve_schema()
        row_count = class_counts.n_samples
        numeric, categorical = self._create_column_summaries(schema)
        identifier_names = [column.name for column in schema.unscored_columns if column.type]
        if self._moments:
            width = max((column.index_in_type for column in numeric), default=-1) + 1
            all_moments = self._moments.finalize(width, set_sizes, set_permutation)
            indices = [column.index_in_type for column in numeric]
            assign_moments(numeric, indices, all_moments, self._nonzero_counts, row_count)
        if self._spill:
            with closing(self._spill) as spill:
                row_sets = spill.build_class_indices(set_permutation)
                entries = spill.iter_numeric_entries(numeric, row_sets, len(set_sizes))
                self._bin_numeric_columns(entries, set_sizes, set_indicator is not None)
                identifier_names += self._count_categorical_columns(
                    spill, categorical, row_sets, len(set_sizes), schema.na_values
                )
        columns = self._filter_scored_columns(numeric + categorical, identifier_names, row_count)
        if self._spill:
            for column in columns:
                column.append_missing_row(set_sizes)
        return ColumnCounts(
            class_counts=replace(class_counts, schema=schema),
            columns=columns,
            identifier_names=identifier_names,
            label_set_indicator=set_indicator,
        )

    def _check_label_set_limits(self, column_count: int) -> None:
        """Raise DataError if counting by label set, rather than by class, needs too many cells."""
        set_count = len(self._label_sets)
        class_count = self._class_count
        if set_count > class_count:
            check_cell_limit(column_count * set_count, "the number of columns", "sets of labels")
            check_cell_limit(class_count * set_count, "the number of classes", "sets of labels")

    def _create_column_summaries(
        self, resolved: Schema
    ) -> tuple[list[ColumnSummary], list[ColumnSummary]]:
        """Return empty summaries of the numeric and of the categorical features of `resolved`."""
        has_indexed_features = ALL_INPUT_FORMATS[self._dialect.format].has_indexed_features
        if has_indexed_features and not self._schema.feature_columns:
            used = set(np.flatnonzero(self._is_column_used).tolist())
            used -= {column.field_index for column in resolved.unscored_columns}
            return [ColumnSummary(str(index), "numeric", index) for index in sorted(used)], []
        types = {column.field_index: column.type for column in resolved.feature_columns}
        numeric = [
            ColumnSummary(column.name, "numeric", index, is_date=column.type == "date")
            for index, column in enumerate(self._schema.numeric_features)
            if types.get(column.field_index) in ("numeric", "date")
        ]
        categorical = [
            ColumnSummary(column.name, "categorical", index)
            for index, column in enumerate(self._schema.categorical_features)
            if types.get(column.field_index) == "categorical"
        ]
        return numeric, categorical

    def _bin_numeric_columns(
        self, chunks: Iterable[NumericEntries], set_sizes: IntArray, is_multilabel: bool
    ) -> None:
        """Fill in the bins and counts of each chunk's columns, in place."""

        def bin_chunk(entries: NumericEntries) -> None:
            """Store the bins and counts of each of `entries.columns` in that column."""
            bin_numeric_columns(entries, set_sizes, self._bins, is_multilabel)

        for _ in parallel_map(bin_chunk, chunks, self._jobs):
            pass

    def _count_categorical_columns(
        self,
        spill: ColumnSpillStore,
        columns: list[ColumnSummary],
        row_sets: IntArray,
        set_count: int,
        na_values: frozenset[str],
    ) -> list[str]:
        """Count each category of `columns` by label set, and return the names of identifiers.

        Identifier columns get no counts. `row_sets` has each row's label set, from 0 to `set_count`
        - 1.
        """
        weights = spill.build_weights()

        def count_column(column: ColumnSummary) -> bool:
            """Store the category counts in `column`; return False instead for an identifier."""
            spec = self._schema.categorical_features[column.index_in_type]
            if column.name in self._selected_names:
                spec = spec._replace(has_explicit_type=True)
            cells = spill.read_categorical_column(column)
            return count_categories(column, cells, row_sets, weights, set_count, spec, na_values)

        jobs = self._jobs if len(row_sets) > _PARALLEL_ROW_THRESHOLD else 1
        results = zip(columns, parallel_map(count_column, columns, jobs), strict=True)
        return [column.name for column, is_counted in results if not is_counted]

    def _filter_scored_columns(
        self, columns: list[ColumnSummary], identifier_names: list[str], row_count: int
    ) -> list[ColumnSummary]:
        """Return `columns` without identifiers and without those that have no name and no value."""
        unnamed = {
            str(number) for number, field in enumerate(self._dialect.fields, 1) if not field.name
        }
        return [
            column
            for column in columns
            if column.name in self._selected_names
            or not (
                column.name in identifier_names
                or (column.name in unnamed and column.missing_count == row_count)
            )
        ]
