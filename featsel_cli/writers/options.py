"""The user's output options for `filter`."""

from dataclasses import dataclass

from featsel_cli.options.analysis import WEIGHT_OF_EVIDENCE
from featsel_cli.writers.formats import DATA_FORMATS


@dataclass(frozen=True)
class FilterOutputOptions:
    """The destination, format, term weighting and label encoding of a filtered dataset."""

    output: str | None = None
    """The output path. None and `-` mean stdout."""
    format: str | None = None
    """A key of `DATA_FORMATS`. None means the default for the input's format."""
    weight: str | None = None
    classes: tuple[str, ...] = ()
    """The class names, in the order in which they are numbered."""
    positive: str | None = None
    """The class that is written as 1, while all others are written as -1."""

    @property
    def has_evidence(self) -> bool:
        """Whether the columns are written as weights of evidence."""
        return self.weight == WEIGHT_OF_EVIDENCE

    @property
    def needs_categories(self) -> bool:
        """Whether the requested format must know every category before the first row."""
        return self.format is not None and DATA_FORMATS[self.format].declares_attributes
