"""The `FeatureSource` for tables. Each stage is imported on use, as no command needs them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from featsel_cli.core.schema import Layout, Schema
from featsel_cli.errors import UsageError
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.protocols import InMemoryDataset, StatisticsNeeds
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.inference.column_types import IDENTIFIER_TYPE
from featsel_cli.options.declaration import format_flag
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices

if TYPE_CHECKING:
    from featsel_cli.features.encoding import EncoderOptions, FeatureEncoder
    from featsel_cli.features.tabular.accumulator import TabularAccumulator

_CHEAPEST_BIN_COUNT = 2


@dataclass(eq=False, repr=False)
class TabularSource:
    """The feature columns of `layout`, with numeric ones discretized as `bins` says."""

    layout: Layout
    bins: BinsOption

    row_noun = ColumnCounts.row_noun
    feature_noun = ColumnCounts.feature_noun
    analyzer_options = None

    def check_text_options(self, option_names: Sequence[str]) -> None:
        """Raise UsageError if there are any text-only `option_names`, since this is a table."""
        if option_names:
            flag = format_flag(option_names[0])
            raise UsageError(
                f"{flag} applies only to text, but {self.layout.dialect.source_name} was read as a "
                "table; remove the option, or name the text column with `--text NAME`"
            )

    def suggest_options(self, sample: Batch) -> list[str]:
        """Return [], since there are no option suggestions for a table."""
        return []

    def resolve_schema(
        self, batches: Iterable[tuple[Batch, LabelIndices]], class_counter: ClassCounter
    ) -> Schema:
        """Consume `batches`; return the schema with final column types and identifiers unscored.

        Return the schema unchanged if `class_counter` has seen no class.
        """
        from featsel_cli.features.tabular.accumulator import TabularAccumulator

        accumulator = TabularAccumulator(self.layout, StatisticsNeeds(), _CHEAPEST_BIN_COUNT, 1)
        for batch, labels in batches:
            accumulator.merge_partial(accumulator.aggregate_batch(batch, labels))
        if not class_counter.label_encoder:
            return self.layout.schema
        counts = accumulator.finalize(*class_counter.finalize())
        schema = counts.class_counts.schema or self.layout.schema
        feature_columns = []
        unscored_columns = list(schema.unscored_columns)
        for column in schema.feature_columns:
            if column.name in counts.identifier_names:
                unscored_columns.append(column._replace(type=IDENTIFIER_TYPE))
            else:
                feature_columns.append(column)
        return replace(
            schema, feature_columns=tuple(feature_columns), unscored_columns=tuple(unscored_columns)
        )

    def create_accumulator(self, needs: StatisticsNeeds, jobs: int | None) -> "TabularAccumulator":
        """Create an empty accumulator of the sums in `needs`, by column and class."""
        from featsel_cli.features.tabular.accumulator import TabularAccumulator

        return TabularAccumulator(self.layout, needs, self.bins, jobs)

    def create_encoder(self, options: "EncoderOptions") -> "FeatureEncoder":
        """Create an encoder from rows to a matrix of the schema's feature columns."""
        from featsel_cli.features.tabular.encoder import TabularEncoder

        return TabularEncoder.from_options(self.layout.schema, options)

    def materialize(
        self, batches: Sequence[Batch], training_row_count: int, jobs: int | None
    ) -> InMemoryDataset:
        """Return `batches` as an in-memory dataset; test rows start at `training_row_count`.

        `jobs` is ignored.
        """
        from featsel_cli.features.tabular.in_memory import InMemoryTabularDataset

        return InMemoryTabularDataset(batches, training_row_count, self.bins)
