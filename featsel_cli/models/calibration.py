"""Converts decision values to probabilities, with a slope and an offset for each class.

Mutually exclusive classes share a softmax, and several labels each have a sigmoid. The parameters
of a class are shrunk toward those of all classes, so a rare class needs few rows of its own.
"""

from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import BoolArray, CsrArray, FloatArray
from featsel_cli.models.linear import TargetType

_DEFAULT_SLOPE = 3.0
"""The slope without any out-of-fold row. The SVM's decision values are mostly within -1 to 1."""
_SHARED_PENALTY = 0.25
"""The precision of the normal prior on each parameter that the classes share."""
_CLASS_SLOPE_PENALTY = 3.0
"""That of the logarithm of a class's slope, relative to the shared one."""
_CLASS_OFFSET_PENALTY = 1.0
_SHARED_PARAMETER_COUNT = 5
_MAX_FITTED_DECISION_VALUE = 10
"""Larger values are clipped in fitting, so that a table's outlier does not set the slope."""
_MAX_DECISION_VALUE = 1e100
_SOLVER_TOLERANCE = 1e-6


class Calibration(NamedTuple):
    """The logit of a class is slope * decision value + offset. Arrays have shape (n_classes,)."""

    slopes: FloatArray
    offsets: FloatArray
    priors: FloatArray
    """The fraction of the training rows that have each class."""
    positive_scale: float
    """Positive decision values are first multiplied by this. For rare labels it is below 1, since
    a steep slope among the many negative rows would make their few positive ones too certain."""

    def compute_probabilities(
        self,
        decision_values: FloatArray,
        target_type: TargetType,
        has_known_feature: BoolArray | None = None,
    ) -> FloatArray:
        """Return the probabilities of `decision_values`, both of shape (n_rows, n_classes).

        A row gets `priors` if `has_known_feature`, of shape (n_rows,), is False for it.
        """
        values = np.minimum(decision_values, _MAX_DECISION_VALUE)
        values += np.maximum(values, 0) * (self.positive_scale - 1)
        logits = values * self.slopes + self.offsets
        probabilities = np.exp(_compute_log_probabilities(logits, target_type))
        if has_known_feature is not None:
            probabilities[~has_known_feature] = self.priors
        return probabilities


def fit_calibration(
    decision_values: FloatArray,
    y_true: CsrArray,
    target_type: TargetType,
    priors: FloatArray | None = None,
) -> Calibration:
    """Return the calibration with the least penalized log loss on out-of-fold `decision_values`.

    They and the label indicator `y_true` have shape (n_rows, n_classes). A value is infinite if the
    class was in no training row of its fold, or in all. `priors` default to those of `y_true`; with
    them, there may be no rows.
    """
    from scipy.optimize import minimize

    targets = y_true.toarray().astype(float)
    if priors is None:
        priors = targets.mean(axis=0)
    if target_type is TargetType.MULTICLASS:
        # A fold that could not learn a row's class says nothing about a model that did.
        is_usable = ~(np.isinf(decision_values) & (targets > 0)).any(axis=1)
        decision_values = decision_values[is_usable]
        targets = targets[is_usable]
    loss = _PenalizedLogLoss(decision_values, targets, priors, target_type)
    result = minimize(
        loss.compute_loss_and_gradient,
        np.zeros(loss.parameter_count),
        jac=True,
        method="L-BFGS-B",
        options={"ftol": _SOLVER_TOLERANCE},
    )
    return loss.build_calibration(result.x)


class _PenalizedLogLoss:
    """The objective of `fit_calibration`.

    Its parameters are the shared log slope and offset, the trend of each with a class's log prior,
    and the log of `positive_scale`. Each class's deviations in log slope and in offset follow.
    """

    def __init__(
        self,
        decision_values: FloatArray,
        targets: FloatArray,
        priors: FloatArray,
        target_type: TargetType,
    ) -> None:
        """Store `decision_values` and the 0/1 `targets`, both of shape (n_rows, n_classes)."""
        row_count, class_count = targets.shape
        self._is_finite = np.isfinite(decision_values)
        limit = _MAX_FITTED_DECISION_VALUE
        self._decision_values = decision_values.clip(-limit, limit)
        self._positive_values = self._decision_values.clip(0)
        # One row's worth of the priors keeps separable classes from getting a probability of 1.
        self._targets = (row_count * targets + priors) / (row_count + 1)
        self._priors = priors
        log_priors = np.log(priors.clip(priors[priors > 0].min(initial=1)))
        self._log_priors = log_priors - log_priors.mean()
        self._target_type = target_type
        self._penalties = np.repeat(
            [_SHARED_PENALTY, _CLASS_SLOPE_PENALTY, _CLASS_OFFSET_PENALTY],
            [_SHARED_PARAMETER_COUNT, class_count, class_count],
        )
        self.parameter_count = len(self._penalties)
        # In units of about one standard error, the solver needs far fewer iterations.
        class_sizes = (targets * self._is_finite).sum(axis=0)
        sizes = np.r_[[class_sizes.sum()] * _SHARED_PARAMETER_COUNT, class_sizes, class_sizes]
        self._units = (self._penalties + sizes / 4) ** -0.5

    def build_calibration(self, parameters: FloatArray) -> Calibration:
        """Return the calibration that `parameters` describe."""
        parameters = parameters * self._units
        log_slope, offset, slope_trend, offset_trend, log_scale = parameters[
            :_SHARED_PARAMETER_COUNT
        ]
        class_log_slopes, class_offsets = parameters[_SHARED_PARAMETER_COUNT:].reshape(2, -1)
        return Calibration(
            slopes=_DEFAULT_SLOPE
            * np.exp(log_slope + slope_trend * self._log_priors + class_log_slopes),
            offsets=offset + offset_trend * self._log_priors + class_offsets,
            priors=self._priors,
            positive_scale=float(np.exp(log_scale)),
        )

    def compute_loss_and_gradient(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the objective at `parameters`, summed over the rows, and its gradient."""
        slopes, offsets, _, positive_scale = self.build_calibration(parameters)
        values = self._decision_values + self._positive_values * (positive_scale - 1)
        logits = values * slopes + offsets
        log_probabilities = _compute_log_probabilities(logits, self._target_type)
        residuals = np.exp(log_probabilities) - self._targets
        if self._target_type is TargetType.MULTICLASS:
            loss = -(self._targets * log_probabilities).sum()
        else:
            loss = ((1 - self._targets) * logits - log_probabilities).sum(where=self._is_finite)
            residuals *= self._is_finite
        slope_gradient = (residuals * values).sum(axis=0) * slopes
        offset_gradient = residuals.sum(axis=0)
        shared_gradient = [
            slope_gradient.sum(),
            offset_gradient.sum(),
            (slope_gradient * self._log_priors).sum(),
            (offset_gradient * self._log_priors).sum(),
            ((residuals * self._positive_values).sum(axis=0) * slopes).sum() * positive_scale,
        ]
        gradient = np.concatenate([shared_gradient, slope_gradient, offset_gradient])
        penalty_gradient = self._penalties * self._units**2 * parameters
        penalty = (penalty_gradient * parameters).sum() / 2
        return float(loss + penalty), gradient * self._units + penalty_gradient


def _compute_log_probabilities(logits: FloatArray, target_type: TargetType) -> FloatArray:
    """Return the log softmax of each row of `logits`, or for several labels the log sigmoid."""
    if target_type is not TargetType.MULTICLASS:
        return np.asarray(np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits))))
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
