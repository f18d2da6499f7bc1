"""The association between a table's columns, from 0 to 1, for --max-corr.

It is the magnitude of Pearson's r for two numeric columns, Cramér's V for two categorical ones,
and the correlation ratio for one of each. The last two are corrected for the number of categories
(Bergsma 2013; Kelley 1935), or a high-cardinality column would seem associated with every other.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, iter_slices, safe_divide

MAX_KEPT_COLUMNS = 10_000
_COLUMNS_PER_BLOCK = 2000
_SAMPLE_CELLS_PER_BLOCK = 4_000_000
_ROUNDING_TOLERANCE = 1e-9

SampleReader = Callable[[IntArray, float], FloatArray]
"""Takes column indices and a row count, and returns cells of shape (columns, sampled rows).

The cells are numbers or category codes, and equal row counts give the same rows.
"""


class RedundantColumn(NamedTuple):
    """A column to drop, and the higher-ranked column that it is most associated with."""

    dropped_index: int
    kept_index: int
    association: float


def select_unassociated_columns(
    read_sample: SampleReader, is_numeric: BoolArray, max_association: float, min_kept_count: int
) -> tuple[IntArray, list[RedundantColumn]]:
    """Keep each column in order, unless its association with a kept one exceeds `max_association`.

    Return the indices of the kept columns, and a `RedundantColumn` for each dropped one. Columns
    are read with `read_sample` a block at a time, until at least `min_kept_count` are kept or none
    is left; unread columns are in neither result.
    """
    row_count = _SAMPLE_CELLS_PER_BLOCK / min(len(is_numeric), _COLUMNS_PER_BLOCK)
    kept_indices = np.zeros(0, np.int64)
    redundant_columns = []
    for block in iter_slices(len(is_numeric), _COLUMNS_PER_BLOCK):
        indices = np.append(kept_indices, np.arange(block.start, block.stop))
        first_candidate = len(kept_indices)
        sample = _ColumnSample(
            read_sample(indices, row_count), is_numeric[indices], first_candidate
        )
        is_kept = np.arange(len(indices)) < first_candidate
        for position in range(first_candidate, len(indices)):
            kept_positions = np.flatnonzero(is_kept)
            associations = sample.compute_associations(position, kept_positions)
            if associations.max(initial=0) > max_association + _ROUNDING_TOLERANCE:
                redundant_column = RedundantColumn(
                    dropped_index=indices[position],
                    kept_index=indices[kept_positions[associations.argmax()]],
                    association=associations.max(),
                )
                redundant_columns.append(redundant_column)
            else:
                is_kept[position] = True
        kept_indices = indices[is_kept]
        if len(kept_indices) >= min_kept_count:
            break
    return kept_indices, redundant_columns


class _ColumnSample:
    """Sampled columns, of which those from `first_candidate` on can be compared with any other."""

    def __init__(self, cells: FloatArray, is_numeric: BoolArray, first_candidate: int) -> None:
        """Precompute the associations that involve numeric columns of `cells`, (columns, rows).

        `cells` holds numbers where `is_numeric`, and category codes elsewhere. Only the columns
        from index `first_candidate` on can be compared with the others.
        """
        self._is_numeric = is_numeric
        self._numeric_indices = is_numeric.cumsum() - 1
        self._first_numeric_candidate = int(is_numeric[:first_candidate].sum())
        self._category_codes = {
            index: np.unique(cells[index], return_inverse=True)[1]
            for index in np.flatnonzero(~is_numeric).tolist()
        }

        values = cells[is_numeric]
        self._valid_indicator = np.isfinite(values).astype(float)
        values[self._valid_indicator == 0] = 0
        # Scaling first keeps the squares of huge numbers finite.
        values = safe_divide(values, np.abs(values).max(axis=1, keepdims=True, initial=0))
        means = safe_divide(values.sum(axis=1), self._valid_indicator.sum(axis=1))
        self._centered_values = (values - means[:, None]) * self._valid_indicator

        self._pearson_r = np.vstack([np.zeros((0, len(values))), *self._iter_pearson_rows()])
        self._correlation_ratios = {
            index: self._compute_correlation_ratios(codes)
            for index, codes in self._category_codes.items()
        }

    def compute_associations(self, index: int, other_indices: IntArray) -> FloatArray:
        """Return the association of the candidate column `index` with each of `other_indices`."""
        associations = np.zeros(len(other_indices))
        is_numeric = self._is_numeric[other_indices]
        numeric_others = self._numeric_indices[other_indices[is_numeric]]
        categorical_others = other_indices[~is_numeric].tolist()
        if self._is_numeric[index]:
            numeric_index = self._numeric_indices[index]
            pearson_row = numeric_index - self._first_numeric_candidate
            associations[is_numeric] = self._pearson_r[pearson_row, numeric_others]
            associations[~is_numeric] = [
                self._correlation_ratios[other][numeric_index] for other in categorical_others
            ]
        else:
            associations[is_numeric] = self._correlation_ratios[index][numeric_others]
            associations[~is_numeric] = [
                _compute_cramers_v(self._category_codes[index], self._category_codes[other])
                for other in categorical_others
            ]
        return associations

    def _compute_correlation_ratios(self, codes: IntArray) -> FloatArray:
        """Return Kelley's correlation ratio of each numeric column with the categories `codes`.

        It is the square root of the fraction of the variance that the categories explain.
        """
        values = self._centered_values
        one_hot = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        category_sizes = self._valid_indicator @ one_hot
        category_sums = values @ one_hot
        row_counts = category_sizes.sum(axis=1)
        ss_total = np.einsum("ij,ij->i", values, values)
        ss_within = ss_total - safe_divide(category_sums**2, category_sizes).sum(axis=1)
        within_dof = row_counts - (category_sizes > 0).sum(axis=1)
        unexplained = safe_divide(ss_within * (row_counts - 1), ss_total * within_dof)
        return np.where(ss_total * within_dof > 0, np.sqrt(np.clip(1 - unexplained, 0, 1)), 0)

    def _iter_pearson_rows(self) -> Iterator[FloatArray]:
        """Yield |r| of the numeric candidates with every numeric column, in chunks of candidates.

        It is computed over the rows that have both values. It is 0 unless those are at least half
        of the candidate's rows, since otherwise the other column could not replace the candidate.
        """
        values = self._centered_values
        valid = self._valid_indicator
        squares = values**2
        candidates = np.arange(self._first_numeric_candidate, len(values))
        for span in iter_slices(len(candidates), _SAMPLE_CELLS_PER_BLOCK // max(len(values), 1)):
            chunk = candidates[span]
            pair_counts = valid[chunk] @ valid.T
            sums = values[chunk] @ valid.T
            other_sums = valid[chunk] @ values.T
            m2_products = _compute_m2(squares[chunk] @ valid.T, sums, pair_counts)
            m2_products *= _compute_m2(valid[chunk] @ squares.T, other_sums, pair_counts)
            comoments = values[chunk] @ values.T - safe_divide(sums * other_sums, pair_counts)
            is_covered = 2 * pair_counts >= valid[chunk].sum(axis=1, keepdims=True)
            yield np.abs(safe_divide(comoments, np.sqrt(m2_products))).clip(max=1) * is_covered


def _compute_m2(square_sums: FloatArray, sums: FloatArray, counts: FloatArray) -> FloatArray:
    """Return the sums of squared deviations from the mean, or 0 where that is rounding error."""
    m2 = square_sums - safe_divide(sums**2, counts)
    return np.where(m2 > _ROUNDING_TOLERANCE * square_sums, m2, 0)


def _compute_cramers_v(first_codes: IntArray, second_codes: IntArray) -> float:
    """Return Cramér's V of two columns of consecutive category codes, with Bergsma's correction."""
    row_count = len(first_codes)
    first_totals = np.bincount(first_codes)
    second_totals = np.bincount(second_codes)
    width = len(second_totals)
    cell_keys, cell_counts = np.unique(first_codes * width + second_codes, return_counts=True)
    marginal_products = first_totals[cell_keys // width] * second_totals[cell_keys % width]
    phi2 = (cell_counts**2 / marginal_products).sum() - 1
    dofs = np.array([len(first_totals), len(second_totals)]) - 1
    corrected_phi2 = phi2 - safe_divide(dofs.prod(), row_count - 1)
    max_phi2 = (dofs - safe_divide(dofs**2, row_count - 1)).min()
    return float(np.sqrt(safe_divide(corrected_phi2, max_phi2).clip(0, 1)))
