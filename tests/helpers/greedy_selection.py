"""Builds small dense inputs for the greedy strategies, and runs their algorithms on them."""

from collections import Counter
from math import log2

import numpy as np
from scipy import sparse

from featsel_cli.features.protocols import IndicatorMetadata
from featsel_cli.selection.forward import select_by_regression
from featsel_cli.selection.mutual_information import (
    select_by_mutual_information,
    update_cmim_scores,
    update_jmi_scores,
    update_mrmr_scores,
)

SCORE_UPDATES = {"mrmr": update_mrmr_scores, "jmi": update_jmi_scores, "cmim": update_cmim_scores}
DOCUMENT_COUNT = 300
DEFAULT_BATCH_SIZE = 64
CARDINALITY_THRESHOLD = 20


def generate_term_counts(term_count=30, class_count=4, is_multilabel=False):
    """Return Poisson counts (n_documents, n_terms) and labels (n_documents, n_classes).

    The class sizes follow Zipf's law.
    """
    rng = np.random.default_rng(1)
    class_weights = 1 / np.arange(1, class_count + 1)
    class_indices = rng.choice(class_count, DOCUMENT_COUNT, p=class_weights / class_weights.sum())
    label_indicator = np.eye(class_count, dtype=int)[class_indices]
    if is_multilabel:
        label_indicator |= rng.random(label_indicator.shape) < 0.2
    term_rates = rng.gamma(0.4, 0.8, (class_count, term_count))
    return rng.poisson(label_indicator @ term_rates), label_indicator


def iter_batches(features, label_indicator, batch_size=DEFAULT_BATCH_SIZE):
    """Yield consecutive rows of both dense arrays as pairs of CSR matrices."""
    for start in range(0, len(label_indicator), batch_size):
        rows = slice(start, start + batch_size)
        yield sparse.csr_array(features[rows]), sparse.csr_array(label_indicator[rows])


def encode_one_hot(column):
    """Return a boolean array of shape (n_rows, n_values). A negative value has no indicator."""
    return column[:, None] == np.unique(column[column >= 0])


def select_terms(strategy, counts, label_indicator, k, batch_size=DEFAULT_BATCH_SIZE):
    """Return the GreedySelection of `k` columns of `counts` by `strategy`."""
    batches = iter_batches(counts, label_indicator, batch_size)
    class_sizes = label_indicator.sum(axis=0)
    if strategy == "forward":
        return select_by_regression(batches, class_sizes, k)
    return select_by_mutual_information(SCORE_UPDATES[strategy], batches, class_sizes, None, k)


def select_columns(strategy, columns, class_indices):
    """Return the GreedySelection of all `columns`, arrays of category codes, by `strategy`."""
    blocks = [encode_one_hot(column) for column in columns]
    value_counts = np.array([block.shape[1] for block in blocks])
    metadata = IndicatorMetadata(
        column_indices=np.repeat(range(len(columns)), value_counts),
        is_inverted=np.zeros(value_counts.sum(), bool),
        is_high_cardinality=value_counts > CARDINALITY_THRESHOLD,
    )
    label_indicator = encode_one_hot(class_indices)
    batches = iter_batches(np.hstack(blocks), label_indicator)
    class_sizes = label_indicator.sum(axis=0)
    k = len(columns) + 1
    if strategy == "forward":
        return select_by_regression(batches, class_sizes, k, metadata)
    relevance = np.array([compute_mutual_information(column, class_indices) for column in columns])
    return select_by_mutual_information(
        SCORE_UPDATES[strategy], batches, class_sizes, relevance, k, metadata
    )


def compute_mutual_information(first, second):
    """Return the mutual information in bits of two discrete arrays of shape (n_rows,)."""
    row_count = len(first)
    first_counts = Counter(first.tolist())
    second_counts = Counter(second.tolist())
    joint_counts = Counter(zip(first.tolist(), second.tolist(), strict=True))
    return sum(
        count / row_count * log2(count * row_count / (first_counts[x] * second_counts[y]))
        for (x, y), count in joint_counts.items()
    )
