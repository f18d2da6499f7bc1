"""The registry of scoring methods.

To add one, write a function in `formulas`, its steps in `workflows.explain.derivations`, and a row
here.
"""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from featsel_cli.errors import UsageError
from featsel_cli.options.choices import validate_choice

if TYPE_CHECKING:
    from featsel_cli.core.arrays import FloatArray

ScoresT = TypeVar("ScoresT", float, "FloatArray")


class ScoringMethod(NamedTuple):
    """A value of --method: its formula, and the properties that determine how it is applied."""

    name: str
    summary: str
    """The description in --help."""
    formula_name: str
    """A key of `formulas.FORMULAS`, or "df" or "total" if `class_mode` is "ignored"."""
    class_mode: Literal["joint", "averaged", "one-against-rest", "ignored"] = "joint"
    """How the formula treats classes. An "averaged" one scores each, to be weighted by P(c)."""
    value_mode: Literal["all", "mean", "best"] = "all"
    """Whether a column's values are scored together, or each as a term and then combined."""
    needs_moments: bool = False
    """The formula needs sums and sums of squares, not only document frequencies."""
    needs_numeric_values: bool = False
    """The method scores numeric columns unbinned, and cannot score categorical ones."""
    is_absence_negative: bool = False
    """A class that lacks a term never scores above 0, so it can usually be skipped."""
    is_convex: bool = False
    """For a given df, the score is highest when all those documents are in the smallest class."""
    is_token_based: bool = False
    """The score and the `class` and `p_value` columns treat a class as a bag of tokens."""
    asymptotic_test: Literal["chi2", "f"] | None = None
    """The test that replaces the G-test where the expected counts are large enough."""
    is_ranked_by_magnitude: bool = False

    def to_ranking_scores(self, scores: ScoresT) -> ScoresT:
        """Return the values that features are ranked by: `scores` or their magnitudes."""
        return abs(scores) if self.is_ranked_by_magnitude else scores

    def resolve_combine(self, combine: str | None, is_multilabel: bool) -> str:
        """Return the --combine mode: `combine`, or by default "max" or "joint".

        One-vs-rest methods and multilabel data default to "max", and raise UsageError for "joint".
        """
        is_one_vs_rest = self.class_mode == "one-against-rest"
        if not combine:
            return "max" if is_multilabel or is_one_vs_rest else "joint"
        if combine == "joint" and is_one_vs_rest:
            raise UsageError(
                f"method {self.name!r} scores one class at a time, so `--combine joint` does not "
                "apply; pass `--combine max` or `--combine mean`"
            )
        if combine == "joint" and is_multilabel:
            raise UsageError(
                "`--combine joint` requires one label per document, but the data is multilabel; "
                "pass `--combine max` or `--combine mean`"
            )
        return combine


_ALL_METHODS = [
    ScoringMethod(
        name="ig",
        summary="information gain; the safest first choice",
        formula_name="ig",
        is_convex=True,
    ),
    ScoringMethod(
        name="chi2",
        summary="Pearson's chi-squared over the whole table",
        formula_name="chi2",
        is_convex=True,
        asymptotic_test="chi2",
    ),
    ScoringMethod(
        name="mi",
        summary="mean absolute pointwise MI; favors rare terms, unlike ig",
        formula_name="pmi_size",
        class_mode="averaged",
        value_mode="mean",
    ),
    ScoringMethod(
        name="mi-signed",
        summary="mean signed pointwise MI; classes can cancel, unlike in ig",
        formula_name="pmi",
        class_mode="averaged",
        value_mode="mean",
        is_ranked_by_magnitude=True,
    ),
    ScoringMethod(
        name="ece",
        summary="expected cross entropy",
        formula_name="ece",
        value_mode="best",
        is_convex=True,
    ),
    ScoringMethod(
        name="frequency",
        summary="documents that contain the term; also called df",
        formula_name="df",
        class_mode="ignored",
    ),
    ScoringMethod(
        name="tf",
        summary="total occurrences",
        formula_name="total",
        class_mode="ignored",
        needs_moments=True,
        is_token_based=True,
    ),
    ScoringMethod(
        name="f",
        summary="ANOVA F of counts, or of a numeric column",
        formula_name="f",
        needs_moments=True,
        needs_numeric_values=True,
        asymptotic_test="f",
    ),
    ScoringMethod(name="g2", summary="log-likelihood ratio", formula_name="g2", is_convex=True),
    ScoringMethod(
        name="gain-ratio", summary="ig divided by the feature's entropy", formula_name="gain_ratio"
    ),
    ScoringMethod(name="su", summary="symmetric uncertainty", formula_name="su"),
    ScoringMethod(
        name="iv",
        summary="information value, as in credit scoring",
        formula_name="iv",
        class_mode="one-against-rest",
    ),
    ScoringMethod(
        name="bns",
        summary="bi-normal separation",
        formula_name="bns",
        class_mode="one-against-rest",
        value_mode="best",
    ),
    ScoringMethod(
        name="log-odds",
        summary="log odds ratio with a Dirichlet prior, as a z-score",
        formula_name="log_odds",
        class_mode="one-against-rest",
        value_mode="best",
        needs_moments=True,
        is_token_based=True,
        is_absence_negative=True,
    ),
    ScoringMethod(
        name="keyness",
        summary="log-likelihood over tokens, to compare two corpora",
        formula_name="keyness",
        class_mode="one-against-rest",
        value_mode="best",
        needs_moments=True,
        is_token_based=True,
        is_absence_negative=True,
    ),
]
METHODS = {method.name: method for method in _ALL_METHODS}
METHOD_ALIASES = {"df": "frequency"}


def get_method(name: str) -> ScoringMethod:
    """Return the method with this `name` or alias. Raise `UsageError` if there is none."""
    return METHODS[validate_choice("--method", METHOD_ALIASES.get(name.lower(), name), METHODS)]
