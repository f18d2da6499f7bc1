"""The `FeatureCounts` of a table: one summary of each column's values by class."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self

import numpy as np

from featsel_cli.core import limits
from featsel_cli.core.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    count_indices,
    find_unique_indices,
)
from featsel_cli.core.schema import CARDINALITY_THRESHOLD, Schema
from featsel_cli.errors import DataError, format_list
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import BatchMapper, FeatureStatistics, StatisticsNeeds
from featsel_cli.features.tabular.bin_names import format_bin_names
from featsel_cli.options.selection import BinsOption

if TYPE_CHECKING:
    from featsel_cli.features.row_store import RowStore
    from featsel_cli.readers.dataset import Dataset

MAX_RARE_VALUE_ROWS = 5
"""A high-cardinality column's value on at most this many rows is pooled, and is never stored."""
_MAX_LISTED_COLUMNS = 5
_MAX_LISTED_VARIANTS = 3

# Shared defaults, since a table may have millions of columns.
_NO_COUNTS = np.zeros((0, 0))
_NO_EDGES = np.zeros(0)
_NO_MOMENTS = np.zeros((4, 0))


class BinCounts(NamedTuple):
    """One discretization of a numeric column."""

    bin_edges: FloatArray
    counts: IntArray
    """Rows by bin and class, as in `ColumnSummary.counts`."""


@dataclass(slots=True, eq=False, repr=False)
class ColumnSummary:
    """The counts and moments of one column. The accumulator fills them in."""

    name: str
    base_type: str
    """`numeric` or `categorical`."""
    index_in_type: int
    """The index among the schema's `numeric_features` or `categorical_features`."""
    missing_count: int = 0
    df: int = 0
    """The number of rows whose value is neither missing nor zero."""
    total: float = 0
    counts: IntArray = field(default_factory=lambda: _NO_COUNTS)
    """Row counts, shape (n_values, n_classes). The values are the categories or the bins, followed
    by "missing" if any cell is missing."""
    codes_by_raw_value: dict[str, int] = field(default_factory=dict)
    """The row in `counts` of each category, as it is spelled in the input."""
    category_names: list[str] = field(default_factory=list)
    bin_edges: FloatArray = field(default_factory=lambda: _NO_EDGES)
    """The inner edges. A bin includes its upper edge and excludes its lower one."""
    moments: FloatArray = field(default_factory=lambda: _NO_MOMENTS)
    """Shape (4, n_classes), with the rows that the module `moments` names."""
    is_date: bool = False
    """True for a numeric column whose values are days since 1970-01-01."""
    is_integer: bool = False
    """True for a numeric column whose values are all whole numbers."""
    is_binary: bool = False
    """True for a numeric column whose values are all 0 or 1."""
    binning_method: Literal["equal frequency", "MDL", "distinct value"] = "equal frequency"
    """The method that chose `bin_edges`."""
    p_value_bins: BinCounts | None = None
    """Up to 10 equal-frequency bins, for the p-value of a column that MDL binned."""
    quartile_bins: BinCounts | None = None
    """Up to 4 equal-frequency bins, only where MDL's are the default and so may be replaced."""

    @property
    def column_type(self) -> str:
        """The type as a ranking reports it: `numeric`, `date` or `categorical`."""
        return "date" if self.is_date else self.base_type

    @property
    def is_high_cardinality(self) -> bool:
        """True if there are more than CARDINALITY_THRESHOLD values, not counting "missing"."""
        return len(self.counts) - bool(self.missing_count) > CARDINALITY_THRESHOLD

    def append_missing_row(self, class_sizes: IntArray) -> None:
        """Append a row of missing-cell counts by class to `counts` and the alternative bins.

        Do nothing if no cell is missing.
        """
        if not self.missing_count:
            return

        def append_row(counts: IntArray) -> IntArray:
            """Return `counts` with one more row: each class's size minus its counted rows."""
            return np.vstack([counts, class_sizes - counts.sum(axis=0)])

        self.counts = append_row(self.counts)
        if bins := self.p_value_bins:
            self.p_value_bins = BinCounts(bins.bin_edges, append_row(bins.counts))
        if bins := self.quartile_bins:
            self.quartile_bins = BinCounts(bins.bin_edges, append_row(bins.counts))

    def replace_bins(self, bins: BinCounts) -> Self:
        """Return a copy of the column that has the equal-frequency `bins`."""
        return replace(
            self, bin_edges=bins.bin_edges, counts=bins.counts, binning_method="equal frequency"
        )

    def find_majority_value(self) -> int | None:
        """Return the index in `counts` of the value in more than half of the rows, or None."""
        row_counts = self.counts.sum(axis=1)
        return int(row_counts.argmax()) if 2 * row_counts.max() > row_counts.sum() else None

    def find_rare_values(self) -> BoolArray:
        """Return a mask of the rows of `counts` that are a high-cardinality column's rare values.

        They may identify people, as surnames do. Bins and "missing" are never rare.
        """
        is_rare = np.zeros(len(self.counts), bool)
        if self.is_high_cardinality:
            categories = slice(len(self.category_names))
            is_rare[categories] = self.counts[categories].sum(axis=1) <= MAX_RARE_VALUE_ROWS
        return is_rare

    def format_value_names(self) -> list[str]:
        """Return a display name for each row of `counts`."""
        if self.is_binary and len(self.bin_edges) and not self.is_date:
            names = ["0", "1"]
        elif self.base_type == "numeric":
            names = format_bin_names(self.bin_edges, self.is_date, self.is_integer)
        else:
            names = list(self.category_names) or ["none"]
        if self.missing_count:
            names.append("missing")
        return names


@dataclass(frozen=True, eq=False, repr=False)
class ColumnCounts:
    """The summaries of a table's scored columns."""

    row_noun: ClassVar[str] = "row"
    feature_noun: ClassVar[str] = "column"
    analyzer_options: ClassVar[None] = None

    class_counts: ClassCounts
    columns: list[ColumnSummary]
    identifier_names: list[str]
    """The columns that are excluded because most of their values are distinct."""
    label_set_indicator: FloatArray | None = None
    """For multilabel data, whose columns are counted by label set rather than by class: 1 where a
    set has a class, shape (n_classes, n_label_sets). None if each row has one label."""

    def __len__(self) -> int:
        return len(self.columns)

    def replace_class_counts(self, class_counts: ClassCounts) -> Self:
        """Return a shallow copy that has `class_counts`."""
        return replace(self, class_counts=class_counts)

    def format_notes(self) -> list[str]:
        """Return a note on the category spellings that were merged, if there are any."""
        from featsel_cli.features.tabular.categories import list_merged_variants

        descriptions = []
        for column in self.columns:
            variants = list_merged_variants(column) if column.codes_by_raw_value else []
            if variants:
                names = format_list(map(repr, variants), _MAX_LISTED_VARIANTS)
                descriptions.append(f"{names} in column {column.name!r}")
        if not descriptions:
            return []
        listed = "; ".join(descriptions[:_MAX_LISTED_COLUMNS])
        return [f"merged categories that differ only in case or formatting: {listed}"]

    def build_training_schema(self, feature_indices: IntArray) -> Schema | None:
        """Return the schema of the columns at `feature_indices`, with categories and value counts.

        Return None if the counts have no schema.
        """
        from featsel_cli.features.tabular.training_schema import describe_columns

        schema = self.class_counts.schema
        if schema is None:
            return None
        unique_indices = feature_indices[find_unique_indices(feature_indices)].tolist()
        selected = replace(self, columns=[self.columns[index] for index in unique_indices])
        feature_columns = describe_columns(selected, schema)
        return replace(schema, feature_columns=feature_columns, unscored_columns=())

    def create_statistics(
        self, jobs: int | None, map_batches: BatchMapper | None = None
    ) -> FeatureStatistics:
        """Return `TabularStatistics` of these counts, with fallback bins where MDL made no cut.

        `map_batches` rereads the rows for a second pass. `jobs` is ignored.
        """
        from featsel_cli.features.tabular.bin_selection import apply_fallback_bins
        from featsel_cli.features.tabular.statistics import TabularStatistics

        return TabularStatistics(apply_fallback_bins(self), map_batches)

    def load_rows(
        self, open_dataset: Callable[[], "Dataset"], needs: StatisticsNeeds, bins: BinsOption
    ) -> "RowStore":
        """Read the rows again, and return them indexed for the sums in `needs` and for `bins`."""
        from featsel_cli.features.tabular.row_store import TabularRowStore

        return TabularRowStore(self, open_dataset, needs, bins)

    def compute_psi(
        self,
        feature_indices: IntArray,
        map_drift_batches: BatchMapper,
        open_dataset: Callable[[], "Dataset"],
        bins: BinsOption,
    ) -> FloatArray:
        """Read the rows again, and return each column's PSI between them and the drift data."""
        from featsel_cli.features.tabular.drift import compute_column_psi

        names = [self.columns[index].name for index in feature_indices.tolist()]
        return compute_column_psi(names, open_dataset(), bins, map_drift_batches)


class NumericEntries(NamedTuple):
    """The stored values of some numeric columns. A row without an entry in a column holds zero."""

    columns: list[ColumnSummary]
    column_indices: IntArray
    """Each entry's index in `columns`."""
    values: FloatArray
    class_indices: IntArray
    weights: IntArray | None = None
    """The positive number of rows that each entry represents. None means one row each."""


def check_cell_limit(cell_count: int, factor: str, group_noun: str = "classes") -> None:
    """Raise DataError if `cell_count`, `factor` times the number of `group_noun`, is too large."""
    if cell_count > limits.MAX_CONTINGENCY_CELLS:
        raise DataError(
            f"{factor} times the number of {group_noun} is {cell_count:,}, over the limit of "
            f"{limits.MAX_CONTINGENCY_CELLS:,}; check --label, or exclude columns with --ignore"
        )


def count_code_class_pairs(
    codes: IntArray,
    class_indices: IntArray,
    shape: tuple[int, int],
    weights: IntArray | None = None,
) -> IntArray:
    """Return the count of each (code, class) pair, in an array of `shape` (n_codes, n_classes).

    With `weights`, each pair counts that many times.
    """
    code_count, class_count = shape
    pair_indices = codes * np.int64(class_count) + class_indices
    return count_indices(pair_indices, weights, code_count * class_count).reshape(shape)
