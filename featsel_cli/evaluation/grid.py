"""The selectors, selection sizes and folds that an evaluation covers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from featsel_cli.errors import UsageError
from featsel_cli.options.selection import CountOrPercent, SelectionOptions
from featsel_cli.scoring.methods import get_method
from featsel_cli.selection.strategies import get_strategy

if TYPE_CHECKING:
    from featsel_cli.selection.ranking import Ranking

DEFAULT_METHODS = ("ig", "chi2")
DEFAULT_STRATEGIES = ("rank", "round-robin", "forward")
DEFAULT_SELECTION_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
DEFAULT_FOLD_COUNT = 5


class SelectorSpec(NamedTuple):
    """The names of a scoring method and a selection strategy."""

    method: str
    """Empty if the method does not affect the selection."""
    strategy: str

    def __str__(self) -> str:
        return f"{self.method} {self.strategy}".strip()

    @property
    def effective_method(self) -> str:
        """The method to select with: `method`, or the default if it is empty."""
        return self.method or "ig"

    @property
    def needs_moments(self) -> bool:
        """Whether the method needs sums and sums of squares."""
        return get_method(self.effective_method).needs_moments

    def build_options(self, filters: SelectionOptions, size: CountOrPercent) -> SelectionOptions:
        """Return `filters` with this method and strategy, and `size` as --top."""
        return replace(filters, method=self.effective_method, strategy=self.strategy, top=size)


BASELINE_SELECTOR = SelectorSpec(method="", strategy="all")
"""Keeps every feature."""
VOCAB_SELECTOR = SelectorSpec(method="", strategy="vocab")
"""Keeps the features of --vocab."""


@dataclass(frozen=True)
class ParameterGrid:
    """The parameters of an evaluation. An empty sequence or None stands for the default."""

    methods: Sequence[str] = ()
    strategies: Sequence[str] = ()
    selection_sizes: Sequence[CountOrPercent] = ()
    folds: int | None = None
    seed: int = 0
    vocab: "Ranking | None" = None
    """A fixed selection, to evaluate instead of methods, strategies and sizes."""

    def __post_init__(self) -> None:
        """Raise UsageError if one of `selection_sizes` is 0."""
        if any(size.value == 0 for size in self.selection_sizes):
            raise UsageError("--top must be greater than 0, got 0")

    @property
    def has_explicit_selectors(self) -> bool:
        """Whether the user chose the selectors. Those are never pruned to save time."""
        return bool(self.methods or self.strategies or self.vocab)

    def list_selectors(self, *, has_method_filters: bool) -> list[SelectorSpec]:
        """Return the distinct combinations of a strategy and a method.

        A second-pass strategy has its own criterion, so it ignores the method, unless methods
        were named and a filter such as --min-score uses them (`has_method_filters`).
        """
        if self.vocab:
            return [VOCAB_SELECTOR]
        # A user who names only methods wants to compare methods, not strategies.
        default_strategies = ("rank",) if self.methods else DEFAULT_STRATEGIES
        is_filtered_by_method = has_method_filters and bool(self.methods)
        selectors: list[SelectorSpec] = []
        for strategy in self.strategies or default_strategies:
            if is_filtered_by_method or not get_strategy(strategy).needs_second_pass:
                methods = self.methods or DEFAULT_METHODS
                selectors.extend(SelectorSpec(method, strategy) for method in methods)
            else:
                selectors.append(SelectorSpec(method="", strategy=strategy))
        return list(dict.fromkeys(selectors))
