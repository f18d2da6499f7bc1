"""The registry of selection strategies. To add one, write its function and add a row here."""

from typing import NamedTuple

from featsel_cli.options.choices import validate_choice


class SelectionStrategy(NamedTuple):
    """A value of --strategy."""

    summary: str
    """The description in --help."""
    function_path: str
    """The path of a function from `(SelectionCandidates, top_k)` to `SelectedFeatures`."""
    needs_second_pass: bool = False
    """True if the strategy reads the rows again, and uses its own criterion instead of --method."""
    is_class_specific: bool = False
    """True if each ranking row is a feature and a class, with its one-vs-rest score."""
    is_top_k_per_class: bool = False
    """True if --top limits each class's features rather than the total."""


STRATEGIES = {
    "rank": SelectionStrategy("the highest scores", "selection.univariate:select_by_rank"),
    "per-class": SelectionStrategy(
        "the top k of each class",
        "selection.univariate:select_per_class",
        is_class_specific=True,
        is_top_k_per_class=True,
    ),
    "round-robin": SelectionStrategy(
        "each class in turn selects its best remaining feature",
        "selection.univariate:select_round_robin",
        is_class_specific=True,
    ),
    "forward": SelectionStrategy(
        "greedy forward selection; for small selections of terms",
        "selection.multivariate:select_forward",
        needs_second_pass=True,
    ),
    "mrmr": SelectionStrategy(
        "relevance minus mean redundancy",
        "selection.multivariate:select_by_mrmr",
        needs_second_pass=True,
    ),
    "jmi": SelectionStrategy(
        "joint mutual information with each selected feature",
        "selection.multivariate:select_by_jmi",
        needs_second_pass=True,
    ),
    "cmim": SelectionStrategy(
        "conditional mutual information, given each selected feature",
        "selection.multivariate:select_by_cmim",
        needs_second_pass=True,
    ),
}


def get_strategy(name: str) -> SelectionStrategy:
    """Return the strategy called `name`. Raise UsageError if there is none."""
    return STRATEGIES[validate_choice("--strategy", name, STRATEGIES)]
