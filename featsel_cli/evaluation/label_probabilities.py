"""Estimates the probability of each row's own label from its out-of-fold decision values."""

from collections.abc import Callable, Iterator

import numpy as np

from featsel_cli.core.arrays import CsrArray, FloatArray, iter_slices, safe_divide
from featsel_cli.evaluation.sampling import sample_row_indices
from featsel_cli.models.calibration import fit_calibration
from featsel_cli.models.linear import TargetType

_MAX_VALUES_PER_CHUNK = 1 << 20
"""The number of decision values to which the calibration is fitted, or applied at once."""
_CONFUSION_WEIGHTS = (0, 0.05, 0.1, 0.2, 0.3)

_ChunkIterator = Callable[[], Iterator[tuple[FloatArray, CsrArray]]]
"""Yields the class probabilities and the label indicator of consecutive rows."""


def compute_label_probabilities(
    decision_values: FloatArray, y_true: CsrArray, target_type: TargetType, seed: int
) -> FloatArray:
    """Return the calibrated probability of each row's label, shape (n_rows,).

    The arguments have shape (n_rows, n_classes). In multilabel data, the result is the lowest
    probability of any class being present or absent as the row's labels say.
    """
    row_count, class_count = y_true.shape
    rows_per_chunk = _MAX_VALUES_PER_CHUNK // class_count
    sample = sample_row_indices(row_count, min(row_count, rows_per_chunk), seed)
    priors = y_true.sum(axis=0) / row_count
    calibration = fit_calibration(decision_values[sample], y_true[sample], target_type, priors)

    def iter_chunks() -> Iterator[tuple[FloatArray, CsrArray]]:
        """Yield the class probabilities and the label indicator of each chunk of rows."""
        for rows in iter_slices(row_count, rows_per_chunk):
            yield (
                calibration.compute_probabilities(decision_values[rows], target_type),
                y_true[rows],
            )

    if target_type is TargetType.MULTICLASS:
        return _compute_blended_probabilities(iter_chunks)
    return np.concatenate(
        [
            np.where(labels.toarray(), probabilities, 1 - probabilities).min(axis=1)
            for probabilities, labels in iter_chunks()
        ]
    )


def _compute_blended_probabilities(iter_chunks: _ChunkIterator) -> FloatArray:
    """Return each row's probability of its label, blended with that among similar predictions.

    The SVM is overconfident between classes that it often confuses, so a hard row would resemble a
    mislabeled one. The second estimate is the label's frequency among the other rows that are
    predicted alike. It gets the one of `_CONFUSION_WEIGHTS` with the highest likelihood.
    """
    # Shape (n_labels, n_classes): the probability of each class, summed over each label's rows.
    confusions = np.asarray(
        sum(labels.T @ probabilities for probabilities, labels in iter_chunks())
    )
    class_totals = confusions.sum(axis=0)
    direct_parts = []
    confusion_parts = []
    for probabilities, labels in iter_chunks():
        label_rates = safe_divide(
            confusions[labels.indices] - probabilities, class_totals - probabilities
        )
        direct_parts.append(probabilities[np.arange(len(probabilities)), labels.indices])
        confusion_parts.append((probabilities * label_rates.clip(0, 1)).sum(axis=1))
    direct = np.concatenate(direct_parts)
    from_confusions = np.concatenate(confusion_parts)
    blends: list[FloatArray] = [
        (1 - weight) * direct + weight * from_confusions for weight in _CONFUSION_WEIGHTS
    ]
    return max(blends, key=lambda blend: float(np.log(blend[direct > 0]).sum()))
