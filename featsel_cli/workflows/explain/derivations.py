"""The steps from a contingency table to a score, for each formula in `scoring.formulas`.

Each `_derive_` function yields lines of text. Its last line is an expression for the score, to
which `format_derivation` appends the value.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import safe_divide
from featsel_cli.scoring import formulas
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.scoring.reductions import create_score_function
from featsel_cli.workflows.explain.formatting import (
    MAX_SUMMANDS,
    find_largest_indices,
    format_entropy,
    format_number,
    format_number_sum,
    format_sum,
    format_weighted_mean,
)


class TableLabels(NamedTuple):
    """The text that a derivation uses for the parts of a contingency table."""

    class_labels: Sequence[str]
    value_labels: Sequence[str] = ("present", "absent")
    feature_symbol: str = "w"
    """The feature's symbol in formulas, as in H(C|w). The defaults are those of a term."""


def format_derivation(
    method: ScoringMethod, table: ContingencyTable, labels: TableLabels
) -> list[str]:
    """Return the lines that derive the score of `method` from `table`, which holds one feature."""
    *steps, expression = DERIVATIONS[method.formula_name](table, labels)
    score = create_score_function(method)(table)
    return [*steps, f"{expression} = {format_number(score)}"]


def _derive_chi2(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive chi-squared from `table`, without the final value."""
    contributions = safe_divide(
        formulas.compute_scaled_chi2_contributions(table), table.n_samples
    ).ravel()
    summands = []
    for observed, expected in zip(table.counts.ravel(), table.expected_counts.ravel(), strict=True):
        residual = f"{format_number(observed)} − {format_number(expected)}"
        summands.append(f"({residual})²/{format_number(expected)}" if expected else "")
    yield "chi2 = Σ (observed − expected)² / expected, over all cells"
    yield f"     = {format_sum(summands, contributions)}"
    yield f"     = {format_number_sum(contributions)}"


def _derive_information_gain(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the information gain of `table`, without the final value."""
    class_entropy = format_number(formulas.compute_entropy(table.class_totals))
    yield f"H(C) = {format_entropy(table.class_totals)} = {class_entropy}"

    value_fractions = safe_divide(table.value_totals, table.n_samples).ravel()
    value_entropies = formulas.compute_entropy(np.moveaxis(table.counts, 0, 1)).ravel()
    for index in find_largest_indices(value_fractions, MAX_SUMMANDS):
        yield (
            f"H(C|{labels.value_labels[index]}) = {format_entropy(table.counts[index])} = "
            f"{format_number(value_entropies[index])}"
        )

    symbol = labels.feature_symbol
    weighted_mean = format_weighted_mean(value_fractions, value_entropies)
    conditional_entropy = format_number(value_fractions @ value_entropies)
    yield f"H(C|{symbol}) = {weighted_mean} = {conditional_entropy}"
    yield f"IG = H(C) − H(C|{symbol}) = {class_entropy} − {conditional_entropy}"


def _derive_g2(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive G² from the information gain, without the final value."""
    steps, gain = _format_information_gain(table, labels)
    yield from steps
    yield f"G² = 2 · N · ln 2 · IG = 2 × {format_number(table.n_samples)} × 0.6931 × {gain}"


def _derive_gain_ratio(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the gain ratio of `table`, without the final value."""
    gain_steps, gain = _format_information_gain(table, labels)
    entropy_step, feature_entropy = _format_feature_entropy(table, labels)
    yield from gain_steps
    yield entropy_step
    yield f"gain ratio = IG / H({labels.feature_symbol}) = {gain} / {feature_entropy}"


def _derive_symmetric_uncertainty(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the symmetric uncertainty of `table`, without the final value."""
    gain_steps, gain = _format_information_gain(table, labels)
    entropy_step, feature_entropy = _format_feature_entropy(table, labels)
    class_entropy = format_number(formulas.compute_entropy(table.class_totals))
    yield from gain_steps
    yield entropy_step
    yield (
        f"SU = 2 · IG / (H({labels.feature_symbol}) + H(C)) = "
        f"2 × {gain} / ({feature_entropy} + {class_entropy})"
    )


def _format_information_gain(table: ContingencyTable, labels: TableLabels) -> tuple[list[str], str]:
    """Return the complete derivation of the information gain, and its formatted value."""
    gain = format_number(formulas.compute_information_gain(table))
    *steps, expression = _derive_information_gain(table, labels)
    return [*steps, f"{expression} = {gain}"], gain


def _format_feature_entropy(table: ContingencyTable, labels: TableLabels) -> tuple[str, str]:
    """Return the line that derives the entropy of the feature's values, and its formatted value."""
    entropy = format_number(formulas.compute_entropy(table.value_totals))
    step = f"H({labels.feature_symbol}) = {format_entropy(table.value_totals)} = {entropy}"
    return step, entropy


def _derive_expected_cross_entropy(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the expected cross entropy, without the final value."""
    posteriors = safe_divide(table.counts[0], table.value_totals[0]).ravel()
    priors = safe_divide(table.class_totals, table.n_samples).ravel()
    summands = []
    for posterior, prior in zip(posteriors, priors, strict=True):
        ratio = f"{format_number(posterior)}/{format_number(prior)}"
        summands.append(f"{format_number(posterior)} × log2({ratio})" if posterior else "")
    presence_probability = safe_divide(table.value_totals[0], table.n_samples)
    yield "ECE = P(w) · Σ P(c|w) · log2(P(c|w) / P(c))"
    yield f"    = {format_number(presence_probability)} × ({format_sum(summands, posteriors)})"


def _derive_mean_pmi(
    table: ContingencyTable, labels: TableLabels, *, absolute: bool
) -> Iterator[str]:
    """Yield the lines that derive the class-weighted mean PMI, without the final value.

    With `absolute`, it is the mean of the magnitudes.
    """
    pmi = formulas.compute_pmi(table)
    for index in find_largest_indices(table.class_totals * pmi, MAX_SUMMANDS):
        observed = table.counts[0, index]
        expected = format_number(table.expected_counts[0, index])
        if observed.any():
            ratio = f"{format_number(observed)} / {expected}"
        else:
            ratio = f"0.5 / ({expected} + 0.5)"
        yield f"PMI({labels.class_labels[index]}) = log2({ratio}) = {format_number(pmi[index])}"
    operand = "|PMI(c)|" if absolute else "PMI(c)"
    weighted_mean = format_weighted_mean(table.class_totals, pmi, absolute=absolute)
    yield f"MI = Σ P(c) · {operand} = {weighted_mean}"


def _derive_anova_f(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the ANOVA F statistic of `table`, without the final value."""
    if table.occurrence_sums is not None:
        for index in find_largest_indices(table.occurrence_sums, MAX_SUMMANDS):
            occurrences = table.occurrence_sums[index]
            class_size = table.class_totals[index]
            yield (
                f"Mean count in {labels.class_labels[index]} = {format_number(occurrences)} / "
                f"{format_number(class_size)} = "
                f"{format_number(safe_divide(occurrences, class_size))}"
            )
    groups = table.anova_groups
    ss_between = format_number(groups.ss_between)
    ss_within = format_number(groups.ss_within)
    dof_between = format_number(table.n_classes - 1)
    dof_within = format_number(table.n_samples - table.n_classes)
    yield f"Sum of squares between classes = Σ n · (class mean − grand mean)² = {ss_between}"
    yield f"Sum of squares within classes = Σ (value − class mean)² = {ss_within}"
    yield f"Degrees of freedom: classes − 1 = {dof_between}, and N − classes = {dof_within}"
    yield f"F = ({ss_between} / {dof_between}) / ({ss_within} / {dof_within})"


def _derive_information_value(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the IV of the two-class `table`, without the final value."""
    is_smoothed = (table.counts == 0) & (table.value_totals[:, None] > 0)
    if is_smoothed.any():
        yield (
            f"Smoothing: 1/{format_number(table.n_samples)} is added to both p and q of a value "
            "that has a zero count"
        )
    summands = []
    for likelihoods in formulas.compute_value_likelihoods(table)[..., 0]:
        p, q = (format_number(likelihood) for likelihood in likelihoods)
        summands.append(f"({p} − {q}) × ln({p}/{q})")
    contributions = formulas.compute_iv_contributions(table).ravel()
    positive_label, negative_label = labels.class_labels
    yield (
        "IV = Σ (p − q) · ln(p/q), where p and q are a value's relative frequencies in "
        f"{positive_label} and in {negative_label}"
    )
    yield f"   = {format_sum(summands, contributions)}"
    yield f"   = {format_number_sum(contributions)}"


def _derive_binormal_separation(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the BNS of the two-class `table`, without the final value."""
    rates = formulas.compute_clipped_rates(table)
    for rate_name, present_count, class_size, rate in zip(
        ("tpr", "fpr"), table.counts[0], table.class_totals, rates, strict=True
    ):
        fraction = f"{format_number(present_count)} / {format_number(class_size)}"
        relation = " =" if rate == safe_divide(present_count, class_size) else ", clipped to"
        yield f"{rate_name} = {fraction}{relation} {format_number(rate)}"
    yield f"BNS = |Φ⁻¹({format_number(rates[0])}) − Φ⁻¹({format_number(rates[1])})|"


def _derive_log_odds_z(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the z-score of the smoothed log odds, without the final value."""
    term_counts, other_counts = formulas.compute_smoothed_counts(table)
    odds = [
        f"{format_number(term_count)} / {format_number(other_count)}"
        for term_count, other_count in zip(term_counts, other_counts, strict=True)
    ]
    yield f"With a prior of {formulas.PRIOR_TOKEN_COUNT:,} tokens, distributed as in all the data:"
    for class_label, class_odds in zip(labels.class_labels, odds, strict=True):
        yield f"odds in {class_label} = {class_odds}"
    variance = f"1/{format_number(term_counts[0])} + 1/{format_number(term_counts[1])}"
    yield f"z = ln(({odds[0]}) / ({odds[1]})) / √({variance})"


def _derive_keyness(table: ContingencyTable, labels: TableLabels) -> Iterator[str]:
    """Yield the lines that derive the signed G² of the token counts, without the final value."""
    assert table.occurrence_sums is not None and table.token_totals is not None
    observed_counts = table.occurrence_sums.ravel()
    token_totals = table.token_totals.ravel()
    expected_counts = safe_divide(token_totals * observed_counts.sum(), token_totals.sum())
    summands = []
    for index, class_label in enumerate(labels.class_labels):
        observed = format_number(observed_counts[index])
        expected = format_number(expected_counts[index])
        token_total = format_number(token_totals[index])
        yield f"In {class_label}: {observed} of {token_total} tokens observed, {expected} expected"
        if observed_counts[index]:
            summands.append(f"{observed} × ln({observed} / {expected})")
    sign = "−" if observed_counts[0] < expected_counts[0] else ""
    yield f"keyness = {sign}2 × ({' + '.join(summands) or 0})"


DERIVATIONS: dict[str, Callable[[ContingencyTable, TableLabels], Iterator[str]]] = {
    "chi2": _derive_chi2,
    "ig": _derive_information_gain,
    "ece": _derive_expected_cross_entropy,
    "g2": _derive_g2,
    "gain_ratio": _derive_gain_ratio,
    "su": _derive_symmetric_uncertainty,
    "pmi": partial(_derive_mean_pmi, absolute=False),
    "pmi_size": partial(_derive_mean_pmi, absolute=True),
    "f": _derive_anova_f,
    "iv": _derive_information_value,
    "bns": _derive_binormal_separation,
    "log_odds": _derive_log_odds_z,
    "keyness": _derive_keyness,
}
"""The derivation of each formula. Every key of `formulas.FORMULAS` needs one."""
