"""The `ReportDetails` of text: the documents that contain no selected term."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.readers.stream import InputStream
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.report.details import SourceSelection


class EmptyDocumentCounts(NamedTuple):
    """The number of documents that contain no selected term."""

    total: int
    by_class: IntArray


@dataclass(frozen=True)
class TextReportDetails:
    """The data for text.html."""

    template_name: ClassVar[str] = "text.html"

    empty_documents: EmptyDocumentCounts | None
    """None if any input is a count file."""

    @property
    def can_reread_rows(self) -> bool:
        """False if any input is a count file, whose documents cannot be read again."""
        return self.empty_documents is not None

    def compute_class_fractions(self, class_sizes: IntArray) -> dict[str, FloatArray]:
        """Return a named column of the fraction of documents with no selected term, by class.

        Return {} if any input is a count file.
        """
        if self.empty_documents is None:
            return {}
        return {"no selected term": self.empty_documents.by_class / class_sizes}


def collect_text_details(
    job: Job, statistics: TextStatistics, selection: SourceSelection
) -> TextReportDetails:
    """Reread the inputs of `job`, and return the counts of documents with no selected term."""
    counts = statistics.feature_counts
    return TextReportDetails(_count_empty_documents(job, counts, selection.feature_indices))


def _count_empty_documents(
    job: Job, counts: TermCounts, term_indices: IntArray
) -> EmptyDocumentCounts | None:
    """Reread `job`, and count the documents with none of `term_indices`, in total and by class.

    Return None if an input is a count file.
    """
    count_files: list[InputStream] = []
    dataset = job.open_dataset(on_count_file=count_files.append)
    if count_files:
        return None
    total = 0
    by_class = np.zeros(len(counts.class_counts.class_names), np.int64)
    for term_matrix, label_indicator in counts.scan_term_matrix(dataset.map_batches, term_indices):
        empty_indices = np.flatnonzero(np.diff(term_matrix.indptr) == 0)
        total += len(empty_indices)
        by_class += np.bincount(label_indicator[empty_indices].indices, minlength=len(by_class))
    # Inputs are opened lazily, so the scan may have found a count file after the first input.
    return None if count_files else EmptyDocumentCounts(total, by_class)
