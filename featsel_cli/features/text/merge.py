"""Merging of the term counts of separate inputs."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import IntArray, lengths_to_offsets
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.text.sparse_accumulator import split_entries_by_term, sum_duplicates
from featsel_cli.features.text.term_counts import STATISTIC_COUNT, TermCounts
from featsel_cli.kernels.count_kernels import COLUMN_BITS, SparseEntries
from featsel_cli.options.analysis import AnalyzerOptions

_MIN_ENTRIES_PER_MERGE = 1 << 22


class _InferredChoice(NamedTuple):
    """The columns that were inferred for an option, and the input that they were inferred for."""

    columns: str
    input_name: str


class TermCountsMerger:
    """Collects compatible counts one input at a time, in little more memory than their sum."""

    def __init__(self) -> None:
        self.partial_counts: list[TermCounts] = []
        """The counts whose sum, by `merge_term_counts`, is that of all the inputs so far."""
        self._first_input_name = ""
        self._choices_by_header_and_option: dict[tuple[str, str], _InferredChoice] = {}

    def add_counts(self, counts: TermCounts, input_name: str) -> None:
        """Append `counts` to `partial_counts`, and merge those once enough entries are pending.

        Raise `DataError`, citing `input_name`, if the analyzer options or inferred columns differ
        from those of an earlier input.
        """
        if self.partial_counts:
            first_options = self.partial_counts[0].analyzer_options
            check_same_analyzer_options(
                first_options, self._first_input_name, counts.analyzer_options, input_name
            )
        else:
            self._first_input_name = input_name
        self._check_same_inferred_columns(counts, input_name)
        self.partial_counts.append(counts)
        merged_size, *pending_sizes = (part.entries.shape[1] for part in self.partial_counts)
        if sum(pending_sizes) > max(merged_size, _MIN_ENTRIES_PER_MERGE):
            self.partial_counts = [merge_term_counts(self.partial_counts)]

    def _check_same_inferred_columns(self, counts: TermCounts, input_name: str) -> None:
        """Raise `DataError` if another input with the same header had different inferred columns.

        A single pass would have read both inputs the same way.
        """
        for header, option, columns in sorted(counts.class_counts.inferred_columns):
            earlier = self._choices_by_header_and_option.setdefault(
                (header, option), _InferredChoice(columns, input_name)
            )
            if earlier.columns != columns and earlier.input_name != input_name:
                raise DataError(
                    f"cannot merge {earlier.input_name} and {input_name}: they have the same "
                    f"columns, but the {option} was inferred as {earlier.columns!r} in the first "
                    f"and as {columns!r} in the second; count them again with --{option}"
                )


def merge_term_counts(parts: Sequence[TermCounts]) -> TermCounts:
    """Return the counts that a single pass over the documents of all `parts` would give.

    Raise `DataError` if their analyzer options differ.
    """
    if len(parts) == 1:
        return parts[0]
    analyzer_options = parts[0].analyzer_options
    for part in parts:
        check_same_analyzer_options(analyzer_options, "one input", part.analyzer_options, "another")

    class_counter = ClassCounter.create_for_merge([part.class_counts for part in parts])
    class_ids_by_part = [class_counter.merge_counts(part.class_counts) for part in parts]
    class_counts, class_permutation = class_counter.finalize()

    terms_by_part = [part.get_strings(np.arange(len(part))) for part in parts]
    terms, term_ids = arrow.dictionary_encode(pa.concat_arrays(terms_by_part))
    term_ids_by_part = np.split(term_ids, np.cumsum([len(part) for part in parts])[:-1])

    n_statistics = min(len(part.entries) for part in parts)
    class_indices_by_part = [class_permutation[class_ids] for class_ids in class_ids_by_part]
    entries = _concatenate_entries(parts, term_ids_by_part, class_indices_by_part, n_statistics)
    merged = split_entries_by_term(sum_duplicates(entries, n_statistics), n_statistics)
    return TermCounts(
        analyzer_options=analyzer_options,
        class_counts=class_counts,
        get_strings=partial(arrow.take, terms),
        term_totals=merged.term_totals,
        indptr=lengths_to_offsets(merged.entry_counts),
        entry_classes=merged.entry_classes,
        entries=merged.entries,
        analyzer_versions=frozenset().union(*(part.analyzer_versions for part in parts)),
    )


def _concatenate_entries(
    parts: Sequence[TermCounts],
    term_ids_by_part: list[IntArray],
    class_indices_by_part: list[IntArray],
    n_statistics: int,
) -> SparseEntries:
    """Return the entries of all `parts`, keyed by their merged term ids and class indices."""
    keys = []
    sums = []
    for part, term_ids, class_indices in zip(
        parts, term_ids_by_part, class_indices_by_part, strict=True
    ):
        entries = part.entries[:n_statistics]
        # Column 0 holds the difference between a term's totals and the sum over its classes.
        cumulative_sums = np.array([lengths_to_offsets(row)[part.indptr] for row in entries])
        keys.append(term_ids << COLUMN_BITS)
        sums.append(part.term_totals[:n_statistics] - np.diff(cumulative_sums))

        columns = class_indices[part.entry_classes] + 1
        keys.append(np.repeat(term_ids, np.diff(part.indptr)) << COLUMN_BITS | columns)
        sums.append(entries)
    return SparseEntries(np.concatenate(keys), np.hstack(sums, dtype=np.int64).T.ravel())


def create_empty_counts(analyzer_options: AnalyzerOptions) -> TermCounts:
    """Return the counts of no documents, with no label name or versions: neutral in a merge."""
    class_counts, _ = ClassCounter().finalize()
    no_statistics = np.zeros((STATISTIC_COUNT, 0), np.int64)
    return TermCounts(
        analyzer_options=analyzer_options,
        class_counts=class_counts,
        get_strings=partial(arrow.take, arrow.from_strings([])),
        term_totals=no_statistics,
        indptr=np.zeros(1, np.int64),
        entry_classes=np.zeros(0, np.int64),
        entries=no_statistics,
        analyzer_versions=frozenset(),
    )


def check_same_analyzer_options(
    first_options: AnalyzerOptions, first_name: str, other_options: AnalyzerOptions, other_name: str
) -> None:
    """Raise `DataError` if the two named inputs were counted with different analyzer options."""
    if first_options != other_options:
        raise DataError(
            f"cannot merge counts with different analysis options: {first_name} has "
            f"{first_options} and {other_name} has {other_options}; count them again with the "
            "same options"
        )
