"""The incremental ridge regression that gives forward selection the gain of every candidate."""

import numpy as np
from scipy import sparse

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.selection.sampling import CANDIDATE_POOL_SIZE, BalancedSample

MAX_TARGETS = 1024
"""The limit on regression targets, which bounds the memory for thousands of classes."""

_PRIOR_TOLERANCE = 1e-12


class IncrementalRidge:
    """A ridge regression that grows by features, and tracks the residuals of all the others.

    A feature's penalty is `ridge` plus `shrinkage` times its variance. Variances and covariances
    are weighted sums, not divided by the total weight.
    """

    def __init__(self, sample: BalancedSample, ridge: FloatArray, shrinkage: FloatArray) -> None:
        """Start a regression of the labels of `sample` with no features added.

        A feature's penalty is its `ridge` plus its `shrinkage` times its variance.
        """
        features, label_indicator, weights = sample
        self._features = features
        self._weighted_transpose = (sparse.diags_array(weights) @ features).T.tocsr()
        self._total_weight = weights.sum()
        self._sample_size = len(weights)
        self.means = self._weighted_transpose.sum(axis=1) / self._total_weight

        sums = self._total_weight * self.means
        squared_sums = weights @ features.power(2)
        # Each feature's typical nonzero value, which is 1 for an indicator.
        self._typical_values = np.divide(squared_sums, sums, out=np.ones(len(sums)), where=sums > 0)
        variances = np.maximum(squared_sums - self._total_weight * self.means**2, 0)
        self._penalties = ridge + shrinkage * variances
        self._residual_variances = variances + self._penalties
        targets, target_scales = _build_targets(label_indicator, weights)
        self._inverse_target_scales = 1 / np.where(target_scales > 0, target_scales, np.inf)
        # Shape (features, targets).
        self._residual_covariances = (self._weighted_transpose @ targets).toarray()
        self._residual_covariances -= np.outer(self.means, weights @ targets)
        self._loss = 1.0

        feature_count = len(self.means)
        max_rank = min(feature_count, CANDIDATE_POOL_SIZE**2 // max(feature_count, 1))
        # Pages are committed only as rows are written, so a small k takes little memory.
        self._cholesky_factor = np.empty((max_rank, feature_count))
        self._rank = 0

    @property
    def remaining_capacity(self) -> int:
        """The number of features that can still be added."""
        return len(self._cholesky_factor) - self._rank

    def compute_gains(self, damping: float) -> FloatArray:
        """Return the loss that each feature would remove next, reduced according to `damping`."""
        return self._compute_damped_gains(
            self._residual_covariances, self._residual_variances, self._typical_values, damping
        )

    def compute_null_gains(self) -> FloatArray:
        """Return each feature's expected gain if it were independent of the classes."""
        dof = max(self._sample_size - self._rank - 1, 1)
        return np.asarray(self._loss / dof * (1 - self._penalties / self._residual_variances))

    def select_within_block(
        self, block: IntArray, best_excluded_gain: float, dampings: FloatArray
    ) -> IntArray:
        """Select greedily among the features `block` until the gain is below `best_excluded_gain`.

        Return at least one feature, and at most one for each of `dampings`. Leave the regression
        unchanged: updating the whole pool for many features at once is a matrix product, which is
        much faster than one update for each.
        """
        products = self._weighted_transpose[block] @ self._features[:, block]
        gram = self._compute_residual_gram(block, block, products)
        variances = self._residual_variances[block]
        covariances = self._residual_covariances[block]
        typical_values = self._typical_values[block]
        is_available = np.ones(len(block), bool)
        positions: list[int] = []
        for damping in dampings[: len(block)]:
            gains = self._compute_damped_gains(covariances, variances, typical_values, damping)
            best = int(argsort_descending(np.where(is_available, gains, -np.inf))[0])
            if positions and gains[best] < best_excluded_gain:
                break
            positions.append(best)
            is_available[best] = False
            slopes = np.where(is_available, gram[best] / variances[best], 0)
            variances -= slopes * gram[best]
            gram -= np.outer(slopes, gram[best])
            covariances -= np.outer(slopes, covariances[best])
        return block[positions]

    def add_features(self, indices: IntArray) -> FloatArray:
        """Add the features at `indices` in order, and return the loss that each removes."""
        products = self._weighted_transpose[indices] @ self._features
        gram = self._compute_residual_gram(indices, slice(None), products)
        pivot = gram[:, indices] + np.diag(self._penalties[indices])
        whitening = np.linalg.inv(np.linalg.cholesky(pivot))
        factor_rows = whitening @ gram
        explained = whitening @ self._residual_covariances[indices]
        # The residuals of the added features are never needed again.
        factor_rows[:, indices] = 0
        self._cholesky_factor[self._rank : self._rank + len(indices)] = factor_rows
        self._rank += len(indices)
        self._residual_variances -= np.einsum("ij,ij->j", factor_rows, factor_rows)
        self._residual_covariances -= factor_rows.T @ explained
        gains: FloatArray = np.einsum("ij,ij->i", explained, explained)
        self._loss -= gains.sum()
        return gains

    def _compute_damped_gains(
        self,
        covariances: FloatArray,
        variances: FloatArray,
        typical_values: FloatArray,
        damping: float,
    ) -> FloatArray:
        """Return the gain of each row of `covariances`, with each target's part divided by 1 + t/3.

        t is `damping` times the feature's effect on the class's probability, so it is the relative
        change from a uniform prior. t² / (1 + t/3) approximates the Poisson deviance of that
        change, 2·((1 + t)·log(1 + t) − t), where least squares has t².
        """
        damped_covariances = covariances
        if damping:
            divisors = np.abs(covariances)
            divisors *= self._inverse_target_scales * damping / 3
            divisors *= (typical_values / variances)[:, np.newaxis]
            divisors += 1
            damped_covariances = np.divide(covariances, divisors, out=divisors)
        return np.asarray(np.einsum("ij,ij->i", covariances, damped_covariances) / variances)

    def _compute_residual_gram(
        self, row_features: IntArray, column_features: IntArray | slice, products: sparse.csr_array
    ) -> FloatArray:
        """Return the residual covariances of `row_features` with `column_features`.

        `products` holds their weighted inner products. The means and the part that the added
        features explain are subtracted.
        """
        factor = self._cholesky_factor[: self._rank]
        gram: FloatArray = products.toarray()
        gram -= np.outer(self._total_weight * self.means[row_features], self.means[column_features])
        gram -= factor[:, row_features].T @ factor[:, column_features]
        return gram


def _build_targets(
    label_indicator: sparse.csr_array, weights: FloatArray
) -> tuple[sparse.csr_array, FloatArray]:
    """Return `label_indicator` scaled so that its weighted squared deviations sum to 1.

    The second result is the scale of each target, shape (n_targets,). A class contributes in
    proportion to its standard deviation. Using its variance would neglect the small classes, and
    equal contributions would select features for the noise in tiny ones.
    """
    priors = weights @ label_indicator / weights.sum()
    stds = np.sqrt(np.maximum(priors * (1 - priors), 0))
    stds[priors > 1 - _PRIOR_TOLERANCE] = 0
    scales = np.zeros(len(priors))
    scales[stds > 0] = (stds[stds > 0] * stds.sum() * weights.sum()) ** -0.5
    # Beyond MAX_TARGETS, classes share a target with random signs, which keeps the gains unbiased.
    classes = np.arange(len(priors))
    scales[MAX_TARGETS:] *= np.random.default_rng(0).choice([-1, 1], len(scales[MAX_TARGETS:]))
    targets = label_indicator @ sparse.csr_array((scales, (classes, classes % MAX_TARGETS)))
    return targets, scales[:MAX_TARGETS]


def argsort_descending(scores: FloatArray) -> IntArray:
    """Return a stable descending order, in float32 so that rounding differences become ties."""
    return np.argsort(-scores.astype(np.float32), kind="stable")
