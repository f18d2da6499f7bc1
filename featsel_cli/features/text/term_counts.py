"""The `FeatureCounts` of text: a sparse table of terms by classes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.core.parallel import parallel_map, split_into_chunks
from featsel_cli.core.schema import Schema
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import (
    BatchMapper,
    FeatureLabelMatrices,
    FeatureStatistics,
    StatisticsNeeds,
)
from featsel_cli.features.text.analyzer_versions import find_installed_versions
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch

if TYPE_CHECKING:
    from featsel_cli.features.row_store import RowStore
    from featsel_cli.readers.dataset import Dataset

STATISTIC_COUNT = 3
DF_ROW, SUM_ROW, SQUARES_ROW = range(STATISTIC_COUNT)
"""The rows of `term_totals` and `entries`: documents, occurrences, squared per-document counts."""


@dataclass(frozen=True, eq=False, repr=False)
class TermCounts:
    """Counts by term and class in CSR layout, with terms in no particular order.

    Counts made without moments have only the row DF_ROW. The arrays may be as narrow as 32 bits.
    """

    row_noun: ClassVar[str] = "document"
    feature_noun: ClassVar[str] = "term"

    analyzer_options: AnalyzerOptions
    class_counts: ClassCounts
    get_strings: Callable[[IntArray], arrow.StringArray]
    """Maps term indices to terms, so that strings are built only on demand."""
    term_totals: IntArray
    """The sums over all documents, shape (n_statistics, n_terms)."""
    indptr: IntArray
    """Term t has the entries `indptr[t] : indptr[t + 1]`, one for each class that contains it."""
    entry_classes: IntArray
    """The class index of each entry, shape (n_entries,)."""
    entries: IntArray
    """The sums over one class's documents, shape (n_statistics, n_entries)."""
    analyzer_versions: frozenset[tuple[str, str] | None] = frozenset([None])
    """The (name, version) of each component that analyzed the text; None means those installed."""
    documents: FeatureLabelMatrices | None = None
    """The counted rows by terms and by classes, if `StatisticsNeeds.documents` was set."""

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def get_strings_parallel(self, term_indices: IntArray, jobs: int | None) -> arrow.StringArray:
        """Return the terms at `term_indices`, built in chunks on up to `jobs` threads."""
        chunks = parallel_map(self.get_strings, split_into_chunks(term_indices), jobs)
        return pa.concat_arrays(list(chunks))

    def replace_class_counts(self, class_counts: ClassCounts) -> Self:
        """Return a shallow copy that has `class_counts`."""
        return replace(self, class_counts=class_counts)

    def format_notes(self) -> list[str]:
        """Return [], since term counts have no summary notes."""
        return []

    def build_training_schema(self, feature_indices: IntArray) -> Schema | None:
        """Return the input's schema unchanged, since any selection needs all text columns."""
        return self.class_counts.schema

    def create_statistics(
        self, jobs: int | None, map_batches: BatchMapper | None = None
    ) -> FeatureStatistics:
        """Return `TextStatistics` that score these counts on up to `jobs` threads.

        `map_batches` rereads the documents, and is required only for a second pass.
        """
        from featsel_cli.features.text.statistics import TextStatistics

        if map_batches is None:
            return TextStatistics(self, jobs)
        return TextStatistics(self, jobs, partial(self.scan_term_matrix, map_batches))

    def load_rows(
        self, open_dataset: Callable[[], "Dataset"], needs: StatisticsNeeds, bins: BinsOption
    ) -> "RowStore":
        """Return `documents`, indexed for the sums in `needs`. Nothing is read again."""
        from featsel_cli.features.text.row_store import TextRowStore

        return TextRowStore(self, needs)

    def compute_psi(
        self,
        feature_indices: IntArray,
        map_drift_batches: BatchMapper,
        open_dataset: Callable[[], "Dataset"],
        bins: BinsOption,
    ) -> FloatArray:
        """Return each term's PSI between these counts and the drift data."""
        from featsel_cli.features.text.drift import compute_term_psi

        return compute_term_psi(self, feature_indices, map_drift_batches)

    def scan_term_matrix(
        self, map_batches: BatchMapper, term_indices: IntArray
    ) -> Iterable[FeatureLabelMatrices]:
        """Read the documents again; return each batch's counts of `term_indices`, and labels."""
        from featsel_cli.features.label_indicator import create_label_binarizer
        from featsel_cli.features.text.encoder import TextEncoder

        binarize_labels = create_label_binarizer(self.class_counts)
        terms = self.get_strings(term_indices).to_pylist()
        encoder = TextEncoder(self.analyzer_options, terms)

        def build_matrices(batch: Batch) -> FeatureLabelMatrices:
            """Return the document-term counts and the 0/1 label matrix of `batch`."""
            return encoder.transform(batch).to_scipy(len(terms)), binarize_labels(batch)

        return map_batches(build_matrices)

    def collect_analyzer_versions(self) -> dict[str, list[str]]:
        """Return the sorted versions of each analyzer component, by component name.

        Several versions of one component mean that merged shards may be tokenized differently.
        """
        pairs = {pair for pair in self.analyzer_versions if pair}
        if None in self.analyzer_versions:
            pairs.update(find_installed_versions(self.analyzer_options).items())
        versions: dict[str, list[str]] = {}
        for name, version in sorted(pairs):
            versions.setdefault(name, []).append(version)
        return versions

    def make_portable(self) -> Self:
        """Return a picklable copy that depends neither on the analyzer nor on what is installed."""
        pairs = frozenset(
            (name, version)
            for name, versions in self.collect_analyzer_versions().items()
            for version in versions
        )
        terms = self.get_strings(np.arange(len(self)))
        return replace(self, get_strings=partial(arrow.take, terms), analyzer_versions=pairs)
