"""The options that measure the stability and the drift of features, and filter by them."""

from dataclasses import dataclass

from featsel_cli.errors import UsageError


@dataclass(frozen=True)
class AuditOptions:
    """The parsed `AuditKeywords`, which `options.keywords` describes."""

    resamples: int | None = None
    seed: int | None = None
    min_stability: float | None = None
    drift: object = None
    """A path or, in Python, any data. The front end opens it as `Job.drift_job`."""
    max_psi: float | None = None

    def __post_init__(self) -> None:
        """Raise UsageError if a value is out of range, or lacks the option that it depends on."""
        if self.min_stability is not None and not 0 <= self.min_stability <= 1:
            raise UsageError(f"--min-stability must be between 0 and 1, got {self.min_stability}")
        if self.max_psi is not None and not self.max_psi >= 0:
            raise UsageError(f"--max-psi must be at least 0, got {self.max_psi}")
        if self.resamples is None:
            for flag, value in (("--min-stability", self.min_stability), ("--seed", self.seed)):
                if value is not None:
                    raise UsageError(f"{flag} applies only to resampling; add `--resamples 50`")
        if self.drift is None and self.max_psi is not None:
            raise UsageError("--max-psi needs data to compare with the input; add `--drift FILE`")

    @property
    def has_measures(self) -> bool:
        """Whether stability or drift is to be measured."""
        return self.resamples is not None or self.drift is not None

    def require_filters(self) -> None:
        """Raise UsageError for a measure without its filter, which only a ranking would show."""
        if self.resamples is not None and self.min_stability is None:
            raise UsageError(
                "--resamples alone does not change the selection; add `--min-stability 0.6`"
            )
        if self.drift is not None and self.max_psi is None:
            raise UsageError("--drift alone does not change the selection; add `--max-psi 0.25`")
