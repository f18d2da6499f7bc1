"""The `FeatureSource` and the `Accumulator` of mixed input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from featsel_cli.core.arrays import IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.errors import UsageError
from featsel_cli.features.class_counts import ClassCounter, ClassCounts
from featsel_cli.features.protocols import InMemoryDataset, StatisticsNeeds
from featsel_cli.features.tabular.source import TabularSource
from featsel_cli.features.text.source import TextSource
from featsel_cli.features.union.counts import UnionCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices

if TYPE_CHECKING:
    from featsel_cli.features.encoding import EncoderOptions, FeatureEncoder
    from featsel_cli.features.tabular.accumulator import PartialAggregate, TabularAccumulator
    from featsel_cli.features.text.accumulator import LabeledDocuments, TextAccumulator

UnionPartial = tuple["LabeledDocuments | None", "PartialAggregate"]
"""A batch's partial results for the terms and for the columns."""


@dataclass(eq=False, repr=False)
class UnionSource:
    """The terms of `text` and the columns of `tabular`, which read the same rows."""

    text: TextSource
    tabular: TabularSource

    row_noun = UnionCounts.row_noun
    feature_noun = UnionCounts.feature_noun

    @property
    def analyzer_options(self) -> AnalyzerOptions:
        """The options that turn the text into terms."""
        return self.text.analyzer_options

    def check_text_options(self, option_names: Sequence[str]) -> None:
        """Raise UsageError if `option_names` has `cluster`, which counts nothing but terms."""
        if "cluster" in option_names:
            raise UsageError(
                "--cluster counts only terms, so it cannot score text together with other columns; "
                "remove it, or remove --table, --numeric, --date and --categorical"
            )

    def suggest_options(self, sample: Batch) -> list[str]:
        """Return the notes of both parts that recommend options for data like `sample`."""
        return self.text.suggest_options(sample) + self.tabular.suggest_options(sample)

    def resolve_schema(
        self, batches: Iterable[tuple[Batch, LabelIndices]], class_counter: ClassCounter
    ) -> Schema:
        """Consume `batches`, and return the schema with the final types of the feature columns."""
        return self.tabular.resolve_schema(batches, class_counter)

    def create_accumulator(self, needs: StatisticsNeeds, jobs: int | None) -> "UnionAccumulator":
        """Create an empty accumulator of the sums in `needs`, for both terms and columns."""
        return UnionAccumulator(
            self.text.create_accumulator(needs, jobs), self.tabular.create_accumulator(needs, jobs)
        )

    def create_encoder(self, options: "EncoderOptions") -> "FeatureEncoder":
        """Create an encoder from rows to a matrix of the terms and columns that `options` lists."""
        from featsel_cli.features.union.encoder import UnionEncoder

        return UnionEncoder.from_options(self.text.schema, options)

    def materialize(
        self, batches: Sequence[Batch], training_row_count: int, jobs: int | None
    ) -> InMemoryDataset:
        """Return `batches` as an in-memory dataset; test rows start at `training_row_count`."""
        from featsel_cli.features.union.in_memory import InMemoryUnionDataset

        text = self.text.materialize(batches, training_row_count, jobs)
        tabular = self.tabular.materialize(batches, training_row_count, jobs)
        return InMemoryUnionDataset(text, tabular, batches)


@dataclass(eq=False, repr=False)
class UnionAccumulator:
    """Passes each batch to both `text` and `tabular`, so that the input is read once."""

    text: "TextAccumulator"
    tabular: "TabularAccumulator"

    def aggregate_batch(self, batch: Batch, labels: LabelIndices) -> UnionPartial:
        """Return the partial results of both parts for `batch` and its `labels`."""
        return self.text.aggregate_batch(batch, labels), self.tabular.aggregate_batch(batch, labels)

    def merge_partial(self, partial: UnionPartial) -> None:
        """Add each part's result in `partial` to that part."""
        text_partial, tabular_partial = partial
        self.text.merge_partial(text_partial)
        self.tabular.merge_partial(tabular_partial)

    def finalize(self, class_counts: ClassCounts, class_permutation: IntArray) -> UnionCounts:
        """Return the counts of both parts; `class_permutation` maps ids to `class_counts`."""
        return UnionCounts(
            self.text.finalize(class_counts, class_permutation),
            self.tabular.finalize(class_counts, class_permutation),
        )
