"""Repeats the selection of weak terms in each calibration fold.

A term that only just made the selection may owe that to the labels of a fold's held-out rows, and
would then predict those rows better than new ones. Dropping such terms is not enough, as the fold
would still lack the terms that its held-out rows contradict. So a fold keeps the significant terms,
and replaces the weak ones with as many as its own training rows choose from the whole vocabulary.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri, xlogy

from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray
from featsel_cli.features.text.encoder import compute_tfidf_matrix
from featsel_cli.features.text.sample_counts import SampleTermCounts

_SIGNIFICANCE_LEVEL = 2e-5
"""A term is weak unless a G-test reaches this p-value, divided by the class count."""
_MIN_SCORE_RATIO = 0.5
"""Weak terms whose scores sum to less than this fraction of the best possible sum were not selected
on these labels, so the folds keep them."""


class TermReselector(NamedTuple):
    """Encodes the rows of a sample with the terms that one fold selects. Threads may share one."""

    counts: CsrArray
    """The occurrences of every term, shape (n_rows, n_terms)."""
    label_indicator: CsrArray
    kept_indices: IntArray
    """The selected terms that are significant."""
    candidate_indices: IntArray
    """All the weak terms, selected or not."""
    weak_count: int
    """The number of selected terms that are weak."""

    @classmethod
    def create_if_needed(
        cls,
        selected_terms: CsrArray,
        label_indicator: CsrArray,
        count_all_terms: Callable[[], SampleTermCounts],
    ) -> Self | None:
        """Return a reselector, or None if no weak term was selected for its fit to these labels.

        `selected_terms` has shape (n_rows, n_selected), and `label_indicator` (n_rows, n_classes).
        `count_all_terms` reads those rows again, and is called only if a selected term is weak.
        """
        critical_value = chdtri(1, _SIGNIFICANCE_LEVEL / label_indicator.shape[1])
        selected_scores = _compute_g_statistics(selected_terms, label_indicator)
        is_weak = selected_scores < critical_value
        if not is_weak.any():
            return None
        counts, selected_indices = count_all_terms()
        scores = _compute_g_statistics(counts, label_indicator)
        candidate_indices = np.flatnonzero(scores < critical_value)
        weak_count = int(is_weak.sum())
        best_sum = np.sort(scores[candidate_indices])[-weak_count:].sum()
        if selected_scores[is_weak].sum() < _MIN_SCORE_RATIO * best_sum:
            return None
        kept_indices = selected_indices[~is_weak]
        return cls(counts, label_indicator, kept_indices, candidate_indices, weak_count)

    def encode_fold(self, train_indices: IntArray) -> CsrArray:
        """Return the tf-idf of all rows, with the terms and idf of the rows at `train_indices`."""
        scores = _compute_g_statistics(
            self.counts[train_indices], self.label_indicator[train_indices]
        )
        order = np.argsort(-scores[self.candidate_indices], kind="stable")
        chosen_indices = self.candidate_indices[order[: self.weak_count]]
        counts = self.counts[:, np.union1d(self.kept_indices, chosen_indices)]
        return compute_tfidf_matrix(counts, counts[train_indices])


def _compute_g_statistics(matrix: CsrArray, label_indicator: CsrArray) -> FloatArray:
    """Return each term's highest one-vs-rest G statistic, among the classes that it occurs in.

    A term is in a row if `matrix`, of shape (n_rows, n_terms), stores a value for it.
    """
    row_count, term_count = matrix.shape
    class_df = (matrix.sign().T @ label_indicator).tocoo()
    df = np.bincount(matrix.indices, minlength=term_count)[class_df.row]
    sizes = label_indicator.sum(axis=0)[class_df.col]
    both = class_df.data
    cells = both, df - both, sizes - both, row_count - df - sizes + both, row_count
    margins = df, row_count - df, sizes, row_count - sizes
    entry_scores = sum(xlogy(count, count) for count in cells)
    entry_scores -= sum(xlogy(count, count) for count in margins)
    scores = np.zeros(term_count)
    np.maximum.at(scores, class_df.row, 2 * entry_scores)
    return scores
