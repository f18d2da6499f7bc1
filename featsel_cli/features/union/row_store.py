"""The `RowStore` of mixed input."""

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, IntArray
from featsel_cli.features.protocols import FeatureLabelMatrices, FeatureStatistics
from featsel_cli.features.row_store import RowStore
from featsel_cli.features.union.statistics import UnionStatistics


class UnionRowStore:
    """Joins the subsets that the stores of the terms and of the columns count."""

    def __init__(self, text: RowStore, tabular: RowStore) -> None:
        self.label_indicator = text.label_indicator
        self._text = text
        self._tabular = tabular

    def count_halves(self, row_mask: BoolArray) -> list[FeatureStatistics]:
        """Return the statistics of the rows in `row_mask`, then those of the other rows."""
        pairs = zip(
            self._text.count_halves(row_mask), self._tabular.count_halves(row_mask), strict=True
        )
        return [_SubsetStatistics(text, tabular, None) for text, tabular in pairs]


class _SubsetStatistics(UnionStatistics):
    """Statistics whose second pass joins those of the parts, so that no text is tokenized again."""

    def scan_feature_matrix(self, feature_indices: IntArray) -> list[FeatureLabelMatrices]:
        """Return the term counts and indicators of `feature_indices` and the labels, as a batch."""
        split = self._split_features(feature_indices)
        [(term_matrix, label_indicator)] = self.text.scan_feature_matrix(split.terms)
        indicators = self.describe_indicators(feature_indices)
        if indicators is None:
            return [(term_matrix, label_indicator)]
        column_batches = [matrix for matrix, _ in self.tabular.scan_feature_matrix(split.columns)]
        matrix = sparse.hstack([term_matrix, sparse.vstack(column_batches)], "csr")
        is_column = ~split.is_term[indicators.column_indices]
        return [(matrix[:, np.argsort(np.argsort(is_column, kind="stable"))], label_indicator)]

    def create_interaction_statistics(self) -> UnionStatistics:
        """Return new statistics in which the columns have the bins that suit interactions."""
        return _SubsetStatistics(self.text, self.tabular.create_interaction_statistics(), None)
