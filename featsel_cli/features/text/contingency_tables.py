"""Construction of the contingency tables of terms from sparse term counts."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, offsets_to_row_indices, unique_columns
from featsel_cli.features.text.chunks import PaddedChunk
from featsel_cli.features.text.term_counts import (
    DF_ROW,
    SQUARES_ROW,
    STATISTIC_COUNT,
    SUM_ROW,
    TermCounts,
)
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.scoring.reductions import StatisticFunction


class EquivalentClassGroups(NamedTuple):
    """Groups of classes that have the same one-vs-rest table for any term that they lack."""

    representative_classes: IntArray
    """One class index for each group."""
    group_indices: IntArray
    """The group of each class."""


class TermContingencyBuilder:
    """Builds contingency tables from `counts`, with the statistics that `method` needs."""

    def __init__(self, counts: TermCounts, method: ScoringMethod) -> None:
        self._counts = counts
        self._is_token_based = method.is_token_based
        self.n_statistics = STATISTIC_COUNT if method.needs_moments else 1
        """How many of the rows DF_ROW, SUM_ROW and SQUARES_ROW the method needs."""
        self.class_sizes = np.append(counts.class_counts.class_sizes, 0.0)
        """The size of each class, followed by 0 for the padding class, -1."""

    def build_full_table(self, term_index: int) -> ContingencyTable:
        """Return one term's present/absent contingency table, with a column for every class."""
        entries = self._build_dense_entries(term_index)
        return build_presence_tables(entries[..., None], self.class_sizes[:-1, None])

    def build_all_one_vs_rest(self, term_index: int) -> ContingencyTable:
        """Return one term's one-vs-rest table for every class."""
        entries = self._build_dense_entries(term_index)[: self.n_statistics]
        totals = self._counts.term_totals[: self.n_statistics, [term_index]]
        return self._build_one_vs_rest(entries, totals, np.arange(entries.shape[1]))

    def build_joint_tables(self, chunk: PaddedChunk) -> ContingencyTable:
        """Return each term's table, with the classes that lack the term pooled in the last column.

        Pooling them changes no joint formula.
        """
        n_statistics, height, term_count = chunk.entries.shape
        entries = np.zeros((n_statistics, height + 1, term_count))
        entries[:, :-1] = chunk.entries
        sizes = np.empty((height + 1, term_count))
        sizes[:-1] = self.class_sizes.take(chunk.entry_classes)
        sizes[-1] = self._counts.class_counts.n_samples - sizes[:-1].sum(axis=0)
        tables = build_presence_tables(entries, sizes)
        tables.unpooled_class_sizes = self.class_sizes[:, None]
        return tables

    def find_max_absent_sizes(self, chunk: PaddedChunk) -> FloatArray:
        """Return, for each term, the size of the largest class that lacks it, or 0."""
        height, term_count = chunk.entry_classes.shape
        classes_by_size = np.argsort(-self.class_sizes, kind="stable")
        size_ranks = np.minimum(np.argsort(classes_by_size), height)
        is_present = np.zeros((height + 1, term_count), bool)
        is_present[size_ranks.take(chunk.entry_classes), np.arange(term_count)] = True
        # A term is in at most `height` classes, so one of the first `height + 1` ranks lacks it.
        is_present[height] = False
        return np.asarray(self.class_sizes[classes_by_size[is_present.argmin(axis=0)]])

    def build_present_one_vs_rest(self, chunk: PaddedChunk) -> ContingencyTable:
        """Return the one-vs-rest table of each entry of `chunk`, in row-major order."""
        totals = np.tile(chunk.term_totals, len(chunk.entry_classes))
        return self._build_one_vs_rest(
            chunk.entries.reshape(totals.shape), totals, chunk.entry_classes.ravel()
        )

    def build_selected_one_vs_rest(
        self, chunk: PaddedChunk, rows: IntArray
    ) -> tuple[ContingencyTable, IntArray]:
        """Return one one-vs-rest table for each term, and the index of its class.

        `rows` gives each term's row in the result of `evaluate_all_classes`.
        """
        height = len(chunk.entry_classes)
        columns = np.arange(len(rows))
        is_present = rows < height
        present_rows = np.minimum(rows, height - 1)
        class_indices = np.where(
            is_present,
            chunk.entry_classes[present_rows, columns],
            self.class_groups.representative_classes.take(np.maximum(rows - height, 0)),
        )
        entries = np.where(is_present, chunk.entries[:, present_rows, columns], 0)
        return self._build_one_vs_rest(entries, chunk.term_totals, class_indices), class_indices

    def build_class_one_vs_rest(
        self, term_indices: IntArray, class_indices: IntArray
    ) -> ContingencyTable:
        """Return the one-vs-rest table of each (term, class). The term must occur in the class."""
        keys = term_indices * np.int64(len(self.class_sizes)) + class_indices
        entry_indices = self._entry_keys.searchsorted(keys)
        entries = self._counts.entries[: self.n_statistics].take(entry_indices, axis=1)
        totals = self._counts.term_totals[: self.n_statistics, term_indices]
        return self._build_one_vs_rest(entries, totals, class_indices)

    def evaluate_present_classes(
        self, chunk: PaddedChunk, statistic: StatisticFunction
    ) -> tuple[FloatArray, FloatArray]:
        """Return each entry's one-vs-rest `statistic` and class size, shape (height, terms)."""
        values = statistic(self.build_present_one_vs_rest(chunk)).reshape(chunk.entry_classes.shape)
        return values, self.class_sizes.take(chunk.entry_classes)

    def evaluate_all_classes(
        self, chunk: PaddedChunk, statistic: StatisticFunction
    ) -> tuple[FloatArray, FloatArray]:
        """Return the one-vs-rest `statistic` and weight of every class, for each term of `chunk`.

        The rows of `evaluate_present_classes` are followed by one for each of `class_groups`. That
        row stands for the group's classes that lack the term, and its weight is their total size.
        `statistic` is computed once for each group and distinct set of term totals.
        """
        present_values, present_weights = self.evaluate_present_classes(chunk, statistic)
        representatives, group_indices = self.class_groups
        distinct_indices, inverse_indices = unique_columns(chunk.term_totals)
        totals = np.tile(chunk.term_totals[:, distinct_indices], len(representatives))
        class_indices = np.repeat(representatives, len(distinct_indices))
        # A class too large to lack the term has an impossible table, and a weight of 0.
        with np.errstate(all="ignore"):
            absent_tables = self._build_one_vs_rest(np.zeros_like(totals), totals, class_indices)
            distinct_values = statistic(absent_tables).reshape(len(representatives), -1)
        absent_values = distinct_values.take(inverse_indices, axis=1)

        term_count = len(chunk.term_indices)
        keys = group_indices.take(chunk.entry_classes) * term_count + np.arange(term_count)
        present_sizes = np.bincount(keys.ravel(), present_weights.ravel(), absent_values.size)
        group_sizes = np.bincount(group_indices, self.class_sizes)[:, None]
        absent_weights = group_sizes - present_sizes.reshape(absent_values.shape)
        return (
            np.vstack([present_values, absent_values]),
            np.vstack([present_weights, absent_weights]),
        )

    @cached_property
    def class_groups(self) -> EquivalentClassGroups:
        """The classes grouped by size, and also by token count for a token-based method."""
        keys = [self.class_sizes]
        if self._is_token_based:
            keys.append(self._class_token_counts)
        return EquivalentClassGroups(*unique_columns(np.array(keys)))

    def _build_one_vs_rest(
        self, entries: IntArray, totals: IntArray, class_indices: IntArray
    ) -> ContingencyTable:
        """Return a table of each of `class_indices` against the other classes.

        `entries` has the term's statistics in that class, and `totals` those in all documents.
        Both have shape (statistics, tables).
        """
        sizes = self.class_sizes.take(class_indices)
        tables = build_presence_tables(
            np.stack([entries, totals - entries], axis=1, dtype=float),
            np.stack([sizes, self._counts.class_counts.n_samples - sizes]),
        )
        if len(entries) > SUM_ROW:
            token_counts = self._class_token_counts.take(class_indices)
            tables.token_totals = np.stack([token_counts, self._total_token_count - token_counts])
        return tables

    def _build_dense_entries(self, term_index: int) -> FloatArray:
        """Return one term's statistics in every class, shape (statistics, classes)."""
        counts = self._counts
        span = slice(counts.indptr[term_index], counts.indptr[term_index + 1])
        entries = np.zeros((len(counts.entries), len(counts.class_counts.class_names)))
        entries[:, counts.entry_classes[span]] = counts.entries[:, span]
        return entries

    @cached_property
    def _entry_keys(self) -> IntArray:
        """A (term, class) key for each entry. They ascend, as each term's classes are sorted."""
        term_indices = offsets_to_row_indices(self._counts.indptr)
        return np.asarray(term_indices * len(self.class_sizes) + self._counts.entry_classes)

    @cached_property
    def _class_token_counts(self) -> FloatArray:
        """The number of tokens in each class, followed by 0 for the padding class."""
        occurrences = self._counts.entries[SUM_ROW]
        sums = np.bincount(self._counts.entry_classes, occurrences, len(self.class_sizes))
        return sums.astype(float)

    @cached_property
    def _total_token_count(self) -> float:
        """The number of occurrences of all terms in all documents."""
        return float(self._counts.term_totals[SUM_ROW].sum())


def build_presence_tables(entries: FloatArray, class_sizes: FloatArray) -> ContingencyTable:
    """Return present/absent tables from `entries` of shape (statistics, classes, terms)."""
    tables = ContingencyTable(np.stack([entries[DF_ROW], class_sizes - entries[DF_ROW]]))
    if len(entries) > SUM_ROW:
        tables.occurrence_sums = entries[SUM_ROW]
        tables.occurrence_squares = entries[SQUARES_ROW]
    return tables
