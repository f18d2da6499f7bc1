"""The options that control how features are scored and selected."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

from featsel_cli.errors import UsageError
from featsel_cli.options.stopwords import StopWordSpec

COMBINE_MODES = ("joint", "max", "mean")

BinsOption = int | str | None
"""A number of equal-frequency bins, "mdl", or None for the default."""


def parse_bins(value: str | int) -> BinsOption:
    """Parse --bins as a count of at least 2, "mdl", or None for "auto"; or raise UsageError."""
    text = str(value).lower()
    if text == "auto":
        return None
    if text == "mdl":
        return text
    if not text.isdecimal() or int(text) < 2:
        raise UsageError(f"--bins must be 'auto', 'mdl' or an integer of at least 2; got {value!r}")
    return int(text)


@dataclass(frozen=True)
class CountOrPercent:
    """A count such as `5000`, or a percentage such as `5%`."""

    value: Fraction
    is_percent: bool

    @classmethod
    def parse(cls, value: str | int, flag: str = "--top") -> Self:
        """Parse `N` or `P%`. Raise UsageError, naming `flag`, for anything else."""
        match = re.fullmatch(r"([0-9]+)|([0-9]*\.?[0-9]+)\s*%", str(value).strip())
        if not match or (match[2] and Fraction(match[2]) > 100):
            raise UsageError(
                f"{flag} must be a non-negative integer or a percentage such as '5%'; got {value!r}"
            )
        return cls(Fraction(match[1] or match[2]), is_percent=bool(match[2]))

    def resolve_count(self, total: int, rounding: Callable[[Fraction], int] = math.ceil) -> int:
        """Return the count, or the percentage of `total` rounded with `rounding`."""
        return rounding(self.value * total / 100 if self.is_percent else self.value)

    def __str__(self) -> str:
        """Return the value in its command-line form: `5000` or `5%`."""
        return f"{float(self.value):g}%" if self.is_percent else str(self.value)


@dataclass(frozen=True)
class SelectionOptions:
    """The parsed scoring and selection options, which `options.keywords` describes."""

    method: str = "ig"
    combine: str | None = None
    strategy: str = "rank"
    top: CountOrPercent | None = None
    min_df: CountOrPercent | None = None
    max_df: CountOrPercent | None = None
    stopwords: StopWordSpec | None = None
    min_score: float | None = None
    max_p: float | None = None
    fdr: float | None = None
    fwer: float | None = None
    max_missing: CountOrPercent | None = None
    max_corr: float | None = None
    class_name: str | None = None
    """Restricts `--strategy per-class` to one class."""

    def __post_init__(self) -> None:
        """Raise UsageError if a value is out of range."""
        if self.top and not self.top.value:
            raise UsageError("--top must be greater than 0")
        unit_interval_values = {
            "--max-p": self.max_p,
            "--fdr": self.fdr,
            "--fwer": self.fwer,
            "--max-corr": self.max_corr,
        }
        for flag, value in unit_interval_values.items():
            if value is not None and not 0 <= value <= 1:
                raise UsageError(f"{flag} must be between 0 and 1, got {value}")
        if self.min_score is not None and math.isnan(self.min_score):
            raise UsageError("--min-score must be a number, got nan")

    @property
    def has_method_filters(self) -> bool:
        """Whether any filter depends on the method's scores or p-values."""
        return self != self.drop_method_filters()

    def drop_method_filters(self) -> Self:
        """Return a copy without the filters that depend on the method's scores or p-values."""
        return replace(self, min_score=None, max_p=None, fdr=None, fwer=None, max_corr=None)
