"""The measures of how far each feature can be trusted, which a ranking shows and filters by."""

from collections.abc import Sequence
from typing import NamedTuple

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.options.audit import AuditOptions


class FeatureAudit(NamedTuple):
    """The measures that `options` request. Each has shape (n_features,), or is None."""

    options: AuditOptions = AuditOptions()
    stability: FloatArray | None = None
    psi: FloatArray | None = None
    notes: Sequence[str] = ()
    """Notes for the summary line."""

    def describe_features(self, feature_indices: IntArray) -> dict[str, FloatArray]:
        """Return the ranking columns `stability` and `psi`, if measured, of `feature_indices`."""
        measures = {"stability": self.stability, "psi": self.psi}
        return {
            name: values[feature_indices] for name, values in measures.items() if values is not None
        }


NO_AUDIT = FeatureAudit()
