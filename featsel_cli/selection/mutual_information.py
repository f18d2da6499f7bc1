"""Greedy selection by mutual information: mRMR, JMI and CMIM.

Brown, Pocock, Zhao and Luján (2012) show that they are one procedure. Each step selects the
candidate X with the highest score, and they differ in how each selected feature W changes that
score. Y is the class.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import (
    FloatArray,
    IntArray,
    find_run_offsets,
    offsets_to_row_indices,
    stable_argsort,
)
from featsel_cli.core.progress import track_progress
from featsel_cli.features.protocols import FeatureLabelMatrices, IndicatorMetadata
from featsel_cli.kernels.entropy_kernels import (
    EntropyWorkspace,
    IndicatorRows,
    RowGroups,
    StratumDistribution,
    add_conditional_entropies,
)
from featsel_cli.scoring.permutation import NullDistribution
from featsel_cli.selection import sampling
from featsel_cli.selection.sampling import BalancedSample, GreedySelection

ENTROPY_TOLERANCE = 1e-9
"""In bits: the precision of an entropy that is summed over millions of rows."""

_TIE_TOLERANCE = ENTROPY_TOLERANCE / 1000
_N_PERMUTATIONS = 10

ScoreUpdate = Callable[["PairwiseInformation", FloatArray, int, int], FloatArray]
"""Returns new scores from the old ones, the latest selected index and the number selected."""


def update_mrmr_scores(
    information: "PairwiseInformation", scores: FloatArray, latest_index: int, selected_count: int
) -> FloatArray:
    """Return new mRMR `scores` after selecting `latest_index` as feature number `selected_count`.

    A candidate X scores I(X;class) minus the mean of I(X;W) over the selected W, which can be
    negative (Peng, Long and Ding 2005).
    """
    redundancy = information.compute_redundancy(latest_index)
    return scores + (information.relevance - redundancy - scores) / selected_count


def update_jmi_scores(
    information: "PairwiseInformation", scores: FloatArray, latest_index: int, selected_count: int
) -> FloatArray:
    """Return new JMI `scores` after selecting `latest_index` as feature number `selected_count`.

    A candidate X scores the sum of I(X,W;class) over the selected W (Yang and Moody 1999).
    """
    conditional_relevance = information.compute_conditional_relevance(latest_index)
    joint_relevance: FloatArray = information.relevance[latest_index] + conditional_relevance
    return joint_relevance if selected_count == 1 else scores + joint_relevance


def update_cmim_scores(
    information: "PairwiseInformation", scores: FloatArray, latest_index: int, selected_count: int
) -> FloatArray:
    """Return new CMIM `scores` after selecting the feature `latest_index`.

    A candidate X scores the minimum of I(X;class) and of I(X;class|W) over the selected W (Fleuret
    2004).
    """
    return np.minimum(scores, information.compute_conditional_relevance(latest_index))


def select_by_mutual_information(
    update_scores: ScoreUpdate,
    batches: Iterable[FeatureLabelMatrices],
    class_sizes: IntArray,
    relevance: FloatArray | None,
    k: int,
    indicators: IndicatorMetadata | None = None,
) -> GreedySelection:
    """Greedily select up to `k` features on a sample of `batches`; return their indices and gains.

    `update_scores` rescores the candidates after each step. They are terms, by their presence, or
    the features that `indicators` describes. `relevance` is each one's information gain in bits, or
    None to measure it on the sample. Ties go to the earlier candidate. Duplicate table columns are
    omitted.
    """
    sample = sampling.draw_balanced_sample(batches, class_sizes)
    indicators = indicators or IndicatorMetadata.from_term_count(sample.features.shape[1])
    is_available = ~sampling.find_duplicate_columns(sample.features, indicators)
    information = PairwiseInformation(sample, indicators, relevance)
    scores = information.relevance
    k = min(k, int(is_available.sum()))
    selected = np.zeros(k, np.int64)
    gains = np.zeros(k)
    with track_progress("features", k) as progress:
        for step in range(k):
            if step > 0:
                scores = update_scores(information, scores, int(selected[step - 1]), step)
            denoised_scores = scores * (np.abs(scores) >= ENTROPY_TOLERANCE)
            best_index = _find_first_maximum(np.where(is_available, denoised_scores, -np.inf))
            selected[step] = best_index
            gains[step] = denoised_scores[best_index]
            is_available[best_index] = False
            progress.advance()
    return GreedySelection(selected, gains)


def _find_first_maximum(scores: FloatArray) -> int:
    """Return the first index whose score equals the maximum, up to rounding error."""
    maximum = scores.max()
    return int(np.argmax(scores >= maximum - _TIE_TOLERANCE * (1 + abs(maximum))))


class PairwiseInformation:
    """The mutual information of every candidate X with a selected feature W, in bits."""

    def __init__(
        self, sample: BalancedSample, indicators: IndicatorMetadata, relevance: FloatArray | None
    ) -> None:
        """Compute the entropies of the features in `sample`, whose columns are `indicators`.

        `relevance` is each feature's information gain in bits, or None to measure it on `sample`.
        """
        document_indices, self._row_classes, self._row_probabilities = _expand_labels(sample)
        presence = sample.features.sign()[document_indices]
        presence.data[indicators.is_inverted[presence.indices]] = 0
        presence.eliminate_zeros()
        self._presence = presence
        self._rows_by_indicator = presence.T.tocsr()
        self._feature_indices = indicators.column_indices
        self._is_high_cardinality = indicators.is_high_cardinality
        self._marginal = self._create_entropies(presence, np.zeros_like(self._row_classes))
        if relevance is None:
            relevance = self._marginal.entropies - self._class_conditional.entropies
        self.relevance = relevance
        """I(X;Y) for each candidate."""

    def compute_redundancy(self, selected_index: int) -> FloatArray:
        """Return each candidate's mutual information with the feature `selected_index`, in bits.

        It is corrected for chance, by permutation, if either feature is high-cardinality.
        """
        rows, values = self._find_value_rows(selected_index)
        redundancy = self._marginal.compute_entropy_reductions(rows, values)
        if not self._is_high_cardinality.any():
            return redundancy

        is_selected_high_cardinality = self._is_high_cardinality[selected_index]
        entropies = self._marginal if is_selected_high_cardinality else self._high_cardinality_only
        rng = np.random.default_rng(0)
        null_samples = []
        for _ in range(_N_PERMUTATIONS):
            random_rows = rng.choice(len(self._row_probabilities), len(rows), replace=False)
            null_samples.append(entropies.compute_entropy_reductions(random_rows, values))
        null_distribution = NullDistribution.from_samples(np.transpose(null_samples))
        needs_correction = self._is_high_cardinality | is_selected_high_cardinality
        return np.where(needs_correction, null_distribution.adjust_scores(redundancy), redundancy)

    def compute_conditional_relevance(self, selected_index: int) -> FloatArray:
        """Return I(X;Y|W) for each candidate X, the class Y and the feature W at `selected_index`.

        If X or W is high-cardinality, the three-way table is too sparse to measure it, so its lower
        bound is returned: I(X;Y) - min(I(X;W), I(X;Y), I(W;Y)).
        """
        rows, values = self._find_value_rows(selected_index)
        conditional_entropies = self._marginal.compute_conditional_entropies(rows, values)
        class_conditional_entropies = self._class_conditional.compute_conditional_entropies(
            rows, values
        )
        measured = conditional_entropies - class_conditional_entropies
        if not self._is_high_cardinality.any():
            return measured
        max_overlap = np.minimum(
            self.compute_redundancy(selected_index),
            self.relevance.clip(max=self.relevance[selected_index]),
        )
        needs_bound = self._is_high_cardinality | self._is_high_cardinality[selected_index]
        return np.where(needs_bound, self.relevance - max_overlap, measured)

    def _find_value_rows(self, feature_index: int) -> tuple[IntArray, IntArray]:
        """Return the rows where `feature_index` has a non-default value, and the value indices."""
        start, stop = np.searchsorted(self._feature_indices, [feature_index, feature_index + 1])
        offsets = self._rows_by_indicator.indptr[start : stop + 1]
        rows = self._rows_by_indicator.indices[offsets[0] : offsets[-1]]
        return rows, offsets_to_row_indices(offsets - offsets[0])

    def _create_entropies(
        self, presence: sparse.csr_array, strata: IntArray
    ) -> "_StratifiedEntropies":
        """Return the entropies of the features in `presence`, conditioned on `strata`."""
        return _StratifiedEntropies(
            presence, self._row_probabilities, self._feature_indices, strata
        )

    @cached_property
    def _class_conditional(self) -> "_StratifiedEntropies":
        """The entropies conditioned on the class, H(X|Y)."""
        return self._create_entropies(self._presence, self._row_classes)

    @cached_property
    def _high_cardinality_only(self) -> "_StratifiedEntropies":
        """The marginal entropies of the high-cardinality features, and 0 for the others."""
        indicator_mask = self._is_high_cardinality[self._feature_indices].astype(float)
        presence = self._presence @ sparse.diags_array(indicator_mask)
        return self._create_entropies(presence, np.zeros_like(self._row_classes))


class _StratifiedEntropies:
    """The entropy of every feature, conditioned on the stratum of the row.

    `presence` has shape (rows, indicators), and `feature_indices` gives each indicator's feature.
    A feature's states are its indicators and a default state: a term's absence, or a column's
    majority value. The default state is derived by subtraction, which keeps the work sparse.
    """

    def __init__(
        self,
        presence: sparse.csr_array,
        row_probabilities: FloatArray,
        feature_indices: IntArray,
        strata: IntArray,
    ) -> None:
        """Compute each feature's entropy given `strata`, the stratum index of each row.

        `presence` is a 0/1 matrix of shape (rows, indicators), `row_probabilities` weights its
        rows, and `feature_indices` gives each indicator's feature.
        """
        row_count, indicator_count = presence.shape
        membership = sparse.csr_array((row_probabilities, (strata, np.arange(row_count))))
        joint = membership @ presence
        self._strata = strata
        self._rows = IndicatorRows(
            indices=presence.indices.astype(np.int32, copy=False),
            indptr=presence.indptr.astype(np.int64),
            row_probabilities=row_probabilities,
            feature_indices=feature_indices.astype(np.int64),
            is_binary=np.array_equal(feature_indices, np.arange(indicator_count)),
        )
        self._distribution = StratumDistribution(
            joint_probabilities=joint.data,
            indices=joint.indices.astype(np.int32),
            indptr=joint.indptr.astype(np.int64),
            stratum_probabilities=membership.sum(axis=1),
        )
        self._workspace = EntropyWorkspace(
            group_probabilities=np.zeros(indicator_count),
            remainder_probabilities=np.zeros(indicator_count),
            feature_probabilities=np.zeros(feature_indices.max(initial=-1) + 1),
            group_indicators=np.zeros(indicator_count + 1, np.int32),
        )
        no_rows = np.zeros(0, np.int64)
        self.entropies = self.compute_conditional_entropies(no_rows, no_rows)

    def compute_entropy_reductions(self, rows: IntArray, values: IntArray) -> FloatArray:
        """Return each feature's mutual information with another variable, given the stratum.

        The variable has `values` in `rows`, and a default value in all other rows.
        """
        return self.entropies - self.compute_conditional_entropies(rows, values)

    def compute_conditional_entropies(self, rows: IntArray, values: IntArray) -> FloatArray:
        """Return each feature's entropy given the stratum and another variable.

        The variable has `values` in `rows`, and a default value in all other rows.
        """
        stratum_count = len(self._distribution.stratum_probabilities)
        value_count = values.max(initial=0) + 1
        keys = self._strata[rows] * value_count + values
        order = stable_argsort(keys)
        row_offsets = find_run_offsets(keys[order])
        group_strata = keys[order[row_offsets[:-1]]] // value_count
        groups = RowGroups(
            row_indices=rows[order].astype(np.int64),
            row_offsets=row_offsets,
            group_offsets=np.searchsorted(group_strata, np.arange(stratum_count + 1)),
        )
        entropies = np.zeros_like(self._workspace.feature_probabilities)
        add_conditional_entropies(
            self._rows, self._distribution, groups, self._workspace, entropies
        )
        return entropies


def _expand_labels(sample: BalancedSample) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the document index, class index and probability of each (document, label) pair.

    A document's weight is divided evenly among its labels. Unlabeled documents form an extra class.
    """
    is_unlabeled = np.diff(sample.label_indicator.indptr) == 0
    labels = sparse.hstack([sample.label_indicator, sparse.csr_array(is_unlabeled[:, None])], "csr")
    document_indices = offsets_to_row_indices(labels.indptr)
    probabilities = sample.weights / np.diff(labels.indptr) / sample.weights.sum()
    return document_indices, labels.indices.astype(np.int64), probabilities[document_indices]
