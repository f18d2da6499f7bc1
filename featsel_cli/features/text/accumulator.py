"""Counts a corpus's terms by class, in one pass that many threads share."""

from dataclasses import replace

from featsel_cli.core.arrays import IntArray
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.counting import count_batches
from featsel_cli.features.protocols import StatisticsNeeds
from featsel_cli.features.text.term_counter import TermCounter
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.text.analyzer import TextAnalyzer

LabeledDocuments = tuple[CsrMatrix, LabelIndices]
"""A batch's counts by document and term id, and its class ids."""


class TextAccumulator:
    """The `Accumulator` for text: extracts each batch's terms and adds them to shared counters."""

    def __init__(
        self, analyzer_options: AnalyzerOptions, needs: StatisticsNeeds, jobs: int | None
    ) -> None:
        """Collect the sums in `needs` on up to `jobs` threads."""
        self._analyzer = TextAnalyzer(analyzer_options)
        self._needs = needs
        self._counter = TermCounter(needs.term_moments, jobs)
        self._documents: list[LabeledDocuments] = []

    def aggregate_batch(self, batch: Batch, labels: LabelIndices) -> LabeledDocuments | None:
        """Add the terms of `batch` to the shared counters; return its documents if they are needed.

        Integer sums need no ordered merge.
        """
        is_binary = not (self._needs.term_moments or self._needs.documents)
        matrix = self._analyzer.count_terms(batch.get_text_columns(), binary=is_binary)
        self._counter.add_documents(matrix, labels)
        if not self._needs.documents:
            return None
        # The arrays are views of buffers as long as the text.
        return CsrMatrix._make(array.copy() for array in matrix), labels

    def merge_partial(self, partial: LabeledDocuments | None) -> None:
        """Keep the documents of `partial`, if any."""
        if partial:
            self._documents.append(partial)

    def finalize(self, class_counts: ClassCounts, class_permutation: IntArray) -> TermCounts:
        """Return the term counts by class, emptying the counters and the analyzer's hash table.

        `class_permutation` maps each class id to its index in `class_counts`.
        """
        self._analyzer.release_hash_table()
        term_counts, term_ids = self._counter.finalize(
            self._analyzer.options, self._analyzer.get_strings, class_counts, class_permutation
        )
        if not self._documents:
            return term_counts
        from featsel_cli.features.text.row_store import stack_documents

        documents = stack_documents(self._documents, term_ids, class_permutation)
        return replace(term_counts, documents=documents)


def count_corpus_terms(
    dataset: Dataset, analyzer_options: AnalyzerOptions, with_moments: bool
) -> TermCounts:
    """Count the terms of `dataset` by class. `with_moments` adds occurrences and their squares."""
    needs = StatisticsNeeds(term_moments=with_moments)
    accumulator = TextAccumulator(analyzer_options, needs, dataset.jobs)
    return count_batches(accumulator, dataset.map_weighted_batches, dataset.schema)
