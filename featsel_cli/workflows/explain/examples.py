"""Finds documents that contain a term, drawn from each class in proportion."""

from itertools import chain

import numpy as np

from featsel_cli.core.arrays import FloatArray, offsets_to_row_indices, safe_divide
from featsel_cli.features.label_indicator import create_label_indexer
from featsel_cli.features.text.term_counts import TermCounts
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.text.vectorizer import FixedVocabularyVectorizer
from featsel_cli.workflows.explain.snippets import extract_snippet


def find_examples(
    term: str, counts: TermCounts, class_df: FloatArray, dataset: Dataset, example_count: int
) -> list[str]:
    """Return "labels: snippet" for up to `example_count` documents of `dataset` that have `term`.

    Each class supplies its first documents, in proportion to `class_df`, shape (n_classes,). The
    class with the most comes first, and reading stops once every class has its quota.
    """
    vectorizer = FixedVocabularyVectorizer(counts.analyzer_options, [term])
    index_labels = create_label_indexer(counts.class_counts)

    def find_matches(batch: Batch) -> tuple[Batch, LabelIndices]:
        """Return the documents of `batch` that contain the term, and their classes."""
        term_counts = vectorizer.count_features(batch.get_text_columns())
        matches = batch.take(np.flatnonzero(np.diff(term_counts.indptr)))
        return matches, index_labels(matches)

    def format_examples(batch: Batch) -> list[str]:
        """Return "labels: snippet" for each document of `batch`."""
        text_columns = [column.to_pylist() for column in batch.get_text_columns()]
        label_lists = batch.labels.to_list_array().to_pylist()
        return [
            f"{', '.join(labels)}: {extract_snippet(' '.join(texts), vectorizer)}"
            for labels, *texts in zip(label_lists, *text_columns, strict=True)
        ]

    quotas = _compute_quotas(example_count, class_df)
    examples_by_class: dict[int, list[str]] = {class_index: [] for class_index in quotas}
    # These replace the documents that a class lacks: those that are in a count file, and those
    # that were drawn for another of their labels.
    substitutes: list[str] = []
    for matches, labels in dataset.map_weighted_batches(find_matches):
        label_rows = offsets_to_row_indices(labels.offsets)
        is_unused = np.ones(len(matches), bool)
        for class_index, examples in examples_by_class.items():
            row_indices = label_rows[(labels.class_indices == class_index) & is_unused[label_rows]]
            row_indices = row_indices[: quotas[class_index] - len(examples)]
            is_unused[row_indices] = False
            examples += format_examples(matches.take(row_indices))
        if sum(map(len, examples_by_class.values())) == example_count:
            break
        row_indices = np.flatnonzero(is_unused)[: example_count - len(substitutes)]
        substitutes += format_examples(matches.take(row_indices))
    return list(chain(*examples_by_class.values(), substitutes))[:example_count]


def _compute_quotas(total: int, weights: FloatArray) -> dict[int, int]:
    """Split `total` in proportion to `weights`, by the method of largest remainders.

    Return the nonzero shares by index in `weights`, in descending order of weight.
    """
    indices = np.argsort(-weights, kind="stable")
    exact_shares = safe_divide(total * weights[indices], weights.sum())
    shares = exact_shares.astype(np.int64)
    shares[np.argsort(shares - exact_shares, kind="stable")[: total - shares.sum()]] += 1
    return {int(index): int(share) for index, share in zip(indices, shares, strict=True) if share}
