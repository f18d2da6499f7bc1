"""The results of an evaluation, its recommendation, and its output rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, NamedTuple

from featsel_cli.evaluation.grid import VOCAB_SELECTOR, SelectorSpec

if TYPE_CHECKING:
    from featsel_cli.models.metrics import ClassMetrics, ConfusionEntry
    from featsel_cli.selection.ranking import Ranking

_DECIMAL_PLACES = 4


class CrossValidationResult(NamedTuple):
    """The metrics of one selector and size over all splits. The baseline's strategy is `all`."""

    method: str
    strategy: str
    top: str
    features: int
    """The mean number of selected features."""
    macro_f1: float
    macro_f1_sd: float
    accuracy: float
    accuracy_sd: float
    analysis: str = ""
    """The analyzer spec, as in a ranking's `analysis` column. Empty for a table."""
    roc_auc: float | None = None
    """None unless there are exactly two mutually exclusive classes."""

    @property
    def selector(self) -> SelectorSpec:
        """The method and the strategy."""
        return SelectorSpec(self.method, self.strategy)

    @property
    def selector_name(self) -> str:
        """The method, the strategy and any non-default analysis, which label a chart's curve."""
        analysis = "" if self.analysis in ("", "words") else f"({self.analysis})"
        return f"{self.method} {self.strategy} {analysis}".strip()

    def compute_standard_error(self, fold_count: int) -> float:
        """Return the standard deviation of the macro-F1 divided by sqrt(fold_count)."""
        return float(self.macro_f1_sd / fold_count**0.5)


class DuplicateCounts(NamedTuple):
    """The numbers of rows whose features equal those of an earlier row."""

    duplicate_count: int = 0
    """Training rows that duplicate an earlier training row."""
    label_conflict_count: int = 0
    """Those duplicates whose labels differ from the labels of the first occurrence."""
    test_overlap_count: int = 0
    """Test rows that duplicate a training row."""


class MajorityBaseline(NamedTuple):
    """The held-out metrics of always guessing the most frequent class of the training rows."""

    class_name: str
    macro_f1: float
    accuracy: float


class Leak(NamedTuple):
    """A feature that alone predicts held-out labels almost perfectly."""

    name: str
    feature_noun: str
    class_name: str | None
    """The class that the feature tells from the rest, or None if it predicts all classes."""
    accuracy: float
    majority_accuracy: float
    """The accuracy of always guessing the most frequent outcome of the same task."""


@dataclass(frozen=True)
class EvaluationResult:
    """The metrics of the baseline and of each selection, and details of the recommended one."""

    baseline: CrossValidationResult
    selections: list[CrossValidationResult]
    fold_count: int
    """The number of independent splits that the standard deviations are computed over."""
    feature_noun: str
    summary: str
    majority_baseline: MajorityBaseline
    select_recommended: Callable[[], "Ranking"] = field(compare=False)
    """Makes the recommended selection on all the training rows that were evaluated."""
    leaks: Sequence[Leak] = ()
    duplicates: DuplicateCounts = field(default_factory=DuplicateCounts)
    beats_chance: bool = True
    """Whether any selection scores significantly higher than its shuffled predictions would."""
    class_metrics: Sequence["ClassMetrics"] = ()
    """The recommended selection's metrics by class, over all held-out rows."""
    confusions: Sequence["ConfusionEntry"] = ()
    """The recommended selection's most frequent misclassifications, in descending order."""
    analyzer_options_by_spec: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The non-default option values of each analyzer that the evaluation proposed itself."""

    @property
    def is_vocab(self) -> bool:
        """Whether the only selection is that of --vocab, which no `score` command reproduces."""
        return self.selections[0].selector == VOCAB_SELECTOR

    @property
    def best(self) -> CrossValidationResult:
        """The selection with the highest macro-F1."""
        return max(self.selections, key=lambda result: result.macro_f1)

    @property
    def recommended(self) -> CrossValidationResult:
        """The smallest selection within one standard error of the best."""
        return choose_recommended(self.selections, self.fold_count)

    @property
    def standard_error(self) -> float:
        """The standard error of the best selection's macro-F1."""
        return self.best.compute_standard_error(self.fold_count)

    @property
    def recommended_cli_arguments(self) -> list[str]:
        """The additional arguments with which `featsel score` makes the recommended selection."""
        recommended = self.recommended
        arguments = []
        for name, value in self.analyzer_options_by_spec.get(recommended.analysis, {}).items():
            arguments += [f"--{name}", value]
        if recommended.method:
            arguments += ["--method", recommended.method]
        if recommended.strategy != "rank":
            arguments += ["--strategy", recommended.strategy]
        return [*arguments, "--top", recommended.top]

    def is_within_standard_error(
        self, result: CrossValidationResult, reference: CrossValidationResult
    ) -> bool:
        """Return True unless `result` is more than one standard error below `reference`."""
        return result.macro_f1 >= reference.macro_f1 - reference.compute_standard_error(
            self.fold_count
        )


def choose_recommended(
    selections: Sequence[CrossValidationResult], fold_count: int
) -> CrossValidationResult:
    """Return the smallest of `selections` within one standard error of the best macro-F1."""
    best = max(selections, key=lambda result: result.macro_f1)
    min_macro_f1 = best.macro_f1 - best.compute_standard_error(fold_count)
    candidates = [result for result in selections if result.macro_f1 >= min_macro_f1]
    return min(candidates, key=lambda result: (result.features, -result.macro_f1))


def serialize_results(evaluation: EvaluationResult) -> list[dict[str, str | float | None]]:
    """Return a list of dicts of parameters and metrics: the baseline's, then each selection's.

    The keys are the output's column names, in order.
    """
    return [
        {
            "method": result.method,
            "strategy": result.strategy,
            "top": result.top,
            "features": result.features,
            "macro_f1": result.macro_f1,
            "macro_f1_sd": result.macro_f1_sd,
            "accuracy": result.accuracy,
            "accuracy_sd": result.accuracy_sd,
            "analysis": result.analysis,
            "roc_auc": result.roc_auc,
        }
        for result in (evaluation.baseline, *evaluation.selections)
    ]


def write_evaluation(evaluation: EvaluationResult, output: IO[bytes], format_name: str) -> None:
    """Write a row of rounded metrics for the baseline and each selection to `output`.

    `format_name` is one of `EVALUATION_FORMATS`.
    """
    # `--help` imports this module, and the writer imports NumPy and Arrow.
    from featsel_cli.writers.results import write_results

    rows = [
        {
            name: round(value, _DECIMAL_PLACES) if isinstance(value, float) else value
            for name, value in row.items()
        }
        for row in serialize_results(evaluation)
    ]
    write_results(rows, output, format_name)
