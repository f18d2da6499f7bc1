"""The `FeatureCounts` of mixed input."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.core.schema import ColumnSpec, Schema
from featsel_cli.errors import pluralize
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import BatchMapper, FeatureStatistics, StatisticsNeeds
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.features.union.feature_split import FeatureSplit
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import BinsOption

if TYPE_CHECKING:
    from featsel_cli.features.row_store import RowStore
    from featsel_cli.readers.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class UnionCounts:
    """The counts of the terms, followed by those of the columns of the same rows."""

    row_noun: ClassVar[str] = "row"
    feature_noun: ClassVar[str] = "feature"

    term_counts: TermCounts
    column_counts: ColumnCounts

    @property
    def class_counts(self) -> ClassCounts:
        """The names and sizes of the classes of the counted rows."""
        return self.term_counts.class_counts

    @property
    def analyzer_options(self) -> AnalyzerOptions:
        """The options that produced the terms."""
        return self.term_counts.analyzer_options

    def __len__(self) -> int:
        return len(self.term_counts) + len(self.column_counts)

    def replace_class_counts(self, class_counts: ClassCounts) -> Self:
        """Return a shallow copy in which both parts have `class_counts`."""
        return replace(
            self,
            term_counts=self.term_counts.replace_class_counts(class_counts),
            column_counts=self.column_counts.replace_class_counts(class_counts),
        )

    def format_notes(self) -> list[str]:
        """Return a note with the numbers of terms and of columns, then the notes of both parts."""
        terms = pluralize(len(self.term_counts), "term")
        columns = pluralize(len(self.column_counts), "column")
        notes = self.term_counts.format_notes() + self.column_counts.format_notes()
        return [f"the features are {terms} and {columns}", *notes]

    def build_training_schema(self, feature_indices: IntArray) -> Schema:
        """Return the schema with the text columns, and the columns among `feature_indices`.

        The other columns are listed as unscored, so that a term can be told from each of them.
        """
        split = FeatureSplit(feature_indices, len(self.term_counts))
        schema = self.column_counts.build_training_schema(split.columns)
        input_schema = self.class_counts.schema
        assert schema and input_schema
        selected_fields = {column.field_index for column in schema.feature_columns}
        unscored_columns = tuple(
            ColumnSpec(column.name, column.field_index)
            for column in (*input_schema.feature_columns, *input_schema.unscored_columns)
            if column.field_index not in selected_fields
        )
        return replace(schema, unscored_columns=unscored_columns)

    def load_rows(
        self, open_dataset: Callable[[], "Dataset"], needs: StatisticsNeeds, bins: BinsOption
    ) -> "RowStore":
        """Return the rows of both parts, indexed for the sums in `needs`."""
        from featsel_cli.features.union.row_store import UnionRowStore

        return UnionRowStore(
            self.term_counts.load_rows(open_dataset, needs, bins),
            self.column_counts.load_rows(open_dataset, needs, bins),
        )

    def compute_psi(
        self,
        feature_indices: IntArray,
        map_drift_batches: BatchMapper,
        open_dataset: Callable[[], "Dataset"],
        bins: BinsOption,
    ) -> FloatArray:
        """Return each feature's PSI, as its own part measures it."""
        split = FeatureSplit(feature_indices, len(self.term_counts))
        return split.merge_values(
            self.term_counts.compute_psi(split.terms, map_drift_batches, open_dataset, bins),
            self.column_counts.compute_psi(split.columns, map_drift_batches, open_dataset, bins),
        )

    def create_statistics(
        self, jobs: int | None, map_batches: BatchMapper | None = None
    ) -> FeatureStatistics:
        """Return `UnionStatistics` that score these counts on up to `jobs` threads.

        `map_batches` rereads the rows, and is required only for a second pass.
        """
        from featsel_cli.features.union.statistics import UnionStatistics

        return UnionStatistics(
            self.term_counts.create_statistics(jobs, map_batches),
            self.column_counts.create_statistics(jobs, map_batches),
            map_batches,
        )
