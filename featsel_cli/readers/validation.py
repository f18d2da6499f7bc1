"""Validate the assumptions made from the sample against all rows, regardless of their order."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.schema import Layout
from featsel_cli.core.shell import quote_argument
from featsel_cli.core.strings import normalize_name, split_leading_words
from featsel_cli.errors import ParseError, truncate_text
from featsel_cli.readers import numbers
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import cast_to_strings, compute_byte_lengths
from featsel_cli.readers.label_checks import validate_class_labels
from featsel_cli.readers.variants import FALSE_VALUES, TRUE_VALUES, normalize_label

MIN_LONG_TEXT_WORDS = 6
"""A column whose cells average this many words is text, regardless of the other columns."""
_MAX_MEASURED_CELLS_PER_BATCH = 50


@dataclass(eq=False, repr=False)
class ScanStatistics:
    """Row counts, and evidence about the sample's assumptions, for consecutive rows."""

    row_count: int = 0
    unlabeled_count: int = 0
    bad_row_count: int = 0
    totals_row_count: int = 0
    blank_line_count: int = 0
    distinct_labels: set[str] = field(default_factory=set)
    """The distinct labels, if each was assumed to be a class."""
    first_na_label: str | None = None
    """The first label, such as NA, that was treated as missing because the labels are numeric."""
    first_non_numeric_label: str | None = None
    """The location and value of the first label that contradicts that, formatted for a message."""
    long_text_locations: dict[str, str] = field(default_factory=dict)
    """The location of the first long cell of each unscored column, by column name."""
    non_empty_counts: Counter[str] = field(default_factory=Counter)
    """The number of non-empty cells of each unscored column, by column name."""
    word_counts: Counter[str] = field(default_factory=Counter)
    """The estimated number of words in each unscored column, by column name."""

    @classmethod
    def from_batch(cls, batch: Batch) -> Self:
        """Return the row counts, labels and word counts of `batch`.

        Raise ParseError if a label equals the inferred header, or if a row has a field that the
        sample lacks and that would have had a role.
        """
        _check_header_assumption(batch)
        _check_unsampled_fields(batch)
        statistics = cls(
            row_count=len(batch),
            unlabeled_count=len(batch) - int(batch.labels.is_labeled.sum()),
            bad_row_count=batch.rows.bad_row_count,
            blank_line_count=batch.rows.blank_line_count,
        )
        assumptions = batch.layout.assumptions
        if assumptions.has_inferred_classes:
            if batch.layout.schema.label_form != "one":
                statistics.distinct_labels = batch.labels.find_used_values()
            if assumptions.label_na_values:
                statistics._record_first_labels(batch)
        if "text" in assumptions.inferred_roles:
            unscored_columns = {
                column.name: batch.rows.columns[column.field_index]
                for column in assumptions.short_text_columns
            }
            unscored_columns.update(batch.rows.extra_columns)
            for name, cells in unscored_columns.items():
                statistics._record_word_counts(name, cast_to_strings(cells), batch)
        return statistics

    def merge(self, other: "ScanStatistics") -> None:
        """Add `other`, the statistics of the rows that follow, in place."""
        self.row_count += other.row_count
        self.unlabeled_count += other.unlabeled_count
        self.bad_row_count += other.bad_row_count
        self.totals_row_count += other.totals_row_count
        self.blank_line_count += other.blank_line_count
        self.distinct_labels |= other.distinct_labels
        if self.first_na_label is None:
            self.first_na_label = other.first_na_label
        if self.first_non_numeric_label is None:
            self.first_non_numeric_label = other.first_non_numeric_label
        self.long_text_locations = other.long_text_locations | self.long_text_locations
        self.non_empty_counts += other.non_empty_counts
        self.word_counts += other.word_counts

    def validate_assumptions(self, layout: Layout) -> None:
        """Raise ParseError if the rows as a whole contradict an assumption of `layout`."""
        if self.first_na_label is not None and self.first_non_numeric_label is not None:
            raise ParseError(
                f"{self.first_non_numeric_label} is not a number, so {self.first_na_label!r} may "
                "be a class too; pass `--spellings exact` if it is, or name it with --missing if "
                "it is not"
            )
        if self.distinct_labels:
            validate_class_labels(self.distinct_labels, layout)
        text_names = ",".join(column.name for column in layout.schema.text_columns)
        for name, location in self.long_text_locations.items():
            if self.word_counts[name] >= MIN_LONG_TEXT_WORDS * self.non_empty_counts[name]:
                extended_names = f"{text_names},{name}"
                raise ParseError(
                    f"{location}: column {name!r} contains text, but not in the sampled rows; "
                    f"pass `--text {quote_argument(extended_names)}` to score it, or "
                    f"`--text {quote_argument(text_names)}` to exclude it"
                )

    def _record_first_labels(self, batch: Batch) -> None:
        """Set `first_na_label` and `first_non_numeric_label` from the labels of `batch`."""
        for code, label in enumerate(batch.labels.raw_values):
            if label.lower() in batch.layout.assumptions.label_na_values:
                if self.first_na_label is None:
                    self.first_na_label = label
            elif self.first_non_numeric_label is None and not is_numeric_or_boolean(label):
                row_index = batch.labels.find_first_row(code)
                if row_index is not None:
                    location = batch.rows.format_row_location(row_index)
                    self.first_non_numeric_label = f"{location}: label {truncate_text(label)!r}"

    def _record_word_counts(self, name: str, cells: arrow.StringArray, batch: Batch) -> None:
        """Record the non-empty count, estimated word count and first long cell of column `name`.

        The words are counted in an evenly spaced sample of `cells`, that column's values in
        `batch`.
        """
        non_empty_rows = np.flatnonzero(compute_byte_lengths(cells))
        if not len(non_empty_rows):
            return
        sampled_rows = non_empty_rows[:: len(non_empty_rows) // _MAX_MEASURED_CELLS_PER_BATCH + 1]
        sampled_cells = arrow.take(cells, sampled_rows).to_pylist()
        word_counts = np.array([len(split_leading_words(cell)) for cell in sampled_cells])
        self.non_empty_counts[name] = len(non_empty_rows)
        self.word_counts[name] = int(word_counts.mean() * len(non_empty_rows))
        long_rows = sampled_rows[word_counts >= MIN_LONG_TEXT_WORDS]
        if len(long_rows):
            self.long_text_locations[name] = batch.rows.format_row_location(int(long_rows[0]))


def is_numeric_or_boolean(label: str) -> bool:
    """Return True if `label` is a number or a boolean. Among such labels, NA is not a class."""
    if numbers.find_decimal_separators(label):
        return True
    key = normalize_label(label)
    return key in TRUE_VALUES or key in FALSE_VALUES


def _check_header_assumption(batch: Batch) -> None:
    """Raise ParseError if the label column's name in an inferred header is also a label."""
    label_columns = batch.layout.schema.label_columns
    if "header" not in batch.layout.assumptions.inferred_roles or len(label_columns) != 1:
        return
    name = label_columns[0].name
    if name not in batch.labels.raw_values:
        return
    row_index = batch.labels.find_first_row(batch.labels.raw_values.index(name))
    if row_index is not None:
        raise ParseError(
            f"{batch.rows.format_row_location(row_index)}: {truncate_text(name)!r} is a label "
            "here, but was read as a column name in the first row; pass --no-header if the first "
            "row is data, or --header if it is not"
        )


def _check_unsampled_fields(batch: Batch) -> None:
    """Raise ParseError if `batch` has a field that the sample lacks and that would have been used.

    In a table that is any field, and in a corpus one with a reserved name. Fields that the user
    named are skipped.
    """
    assumptions = batch.layout.assumptions
    for name, cells in batch.rows.extra_columns.items():
        normalized_name = normalize_name(name)
        if normalized_name in assumptions.user_column_names:
            continue
        is_reserved = normalized_name in assumptions.reserved_names
        if is_reserved or "features" in assumptions.inferred_roles:
            row_index = int(np.argmax(compute_byte_lengths(cells) > 0))
            raise ParseError(
                f"{batch.rows.format_row_location(row_index)}: field {truncate_text(name)!r} does "
                "not occur in the sampled rows; name it with --label, --text, --numeric, "
                "--categorical or --ignore"
            )
