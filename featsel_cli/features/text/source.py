"""The `FeatureSource` for text. Each stage is imported on use, as no command needs them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.schema import Schema
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.protocols import InMemoryDataset, StatisticsNeeds
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.text.cleaning_hints import CLEAN_STEP_DESCRIPTIONS, detect_clean_steps

if TYPE_CHECKING:
    from featsel_cli.features.encoding import EncoderOptions, FeatureEncoder
    from featsel_cli.features.text.accumulator import TextAccumulator


@dataclass(eq=False, repr=False)
class TextSource:
    """The terms that `analyzer_options` extract from the text columns of `schema`."""

    schema: Schema
    analyzer_options: AnalyzerOptions

    row_noun = TermCounts.row_noun
    feature_noun = TermCounts.feature_noun

    def check_text_options(self, option_names: Sequence[str]) -> None:
        """Do nothing, since every text-only option is valid for text."""

    def suggest_options(self, sample: Batch) -> list[str]:
        """Return a note that recommends `--clean` steps for the text of `sample`, or [].

        Return [] if `clean` or `pattern` is set, since the user has then looked at the text.
        """
        if self.analyzer_options.clean or self.analyzer_options.pattern is not None:
            return []
        columns = [column.to_pylist() for column in sample.get_text_columns()]
        steps = detect_clean_steps(["\n".join(row) for row in zip(*columns, strict=True)])
        if not steps:
            return []
        contents = ", ".join(CLEAN_STEP_DESCRIPTIONS[step] for step in steps)
        return [f"the text contains {contents}: try `--clean {','.join(steps)}`"]

    def resolve_schema(
        self, batches: Iterable[tuple[Batch, LabelIndices]], class_counter: ClassCounter
    ) -> Schema:
        """Consume `batches`, and return the schema unchanged: text has no types to resolve."""
        for _ in batches:
            pass
        return self.schema

    def create_accumulator(self, needs: StatisticsNeeds, jobs: int | None) -> "TextAccumulator":
        """Create an empty accumulator of the sums in `needs`, by term and class."""
        from featsel_cli.features.text.accumulator import TextAccumulator

        return TextAccumulator(self.analyzer_options, needs, jobs)

    def create_encoder(self, options: "EncoderOptions") -> "FeatureEncoder":
        """Create an encoder from documents to a matrix of the terms that `options` lists."""
        from featsel_cli.features.text.encoder import TextEncoder

        return TextEncoder.from_options(self.schema, options)

    def materialize(
        self, batches: Sequence[Batch], training_row_count: int, jobs: int | None
    ) -> InMemoryDataset:
        """Tokenize `batches` on up to `jobs` threads, and return them as an in-memory dataset.

        Rows from `training_row_count` on are test rows.
        """
        from featsel_cli.features.text.in_memory import materialize_corpus

        # A rare class may have one row in a fold, which must not be taken for a caption.
        schema = replace(self.schema, label_form=self.schema.label_form or "one")
        return materialize_corpus(
            lambda function: parallel_map(function, batches, jobs),
            self.analyzer_options,
            schema,
            training_row_count=training_row_count,
        )
