"""The interface to the parts of a report that differ between terms and columns."""

from typing import ClassVar, NamedTuple, Protocol

from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.scoring.methods import ScoringMethod


class SourceSelection(NamedTuple):
    """The selected features of one source, in ranking order, and how they were scored."""

    feature_indices: IntArray
    """Distinct indices into the statistics of that source."""
    p_values: FloatArray
    method: ScoringMethod
    combine: str


class ReportDetails(Protocol):
    """The data that one kind of feature source adds to a report."""

    template_name: ClassVar[str]
    """The template whose macros page.html renders. Only it reads any other attributes."""

    @property
    def can_reread_rows(self) -> bool:
        """False if any input is a count file, whose rows cannot be read again."""

    def compute_class_fractions(self, class_sizes: IntArray) -> dict[str, FloatArray]:
        """Return extra columns for the table of classes by name, each of shape (n_classes,)."""
