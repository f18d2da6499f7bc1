"""Looks up a method's formula, and reduces its scores over classes or values."""

from collections.abc import Callable

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, safe_divide
from featsel_cli.scoring import formulas
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import ScoringMethod

StatisticFunction = Callable[[ContingencyTable], FloatArray]


def get_formula(method: ScoringMethod) -> StatisticFunction:
    """Return the function that computes `method` from contingency tables, with no averaging."""
    return formulas.FORMULAS[method.formula_name]


def create_score_function(method: ScoringMethod) -> StatisticFunction:
    """Return a function from contingency tables of all classes to their scores under `method`.

    It weights the per-class scores of an `averaged` formula by class size.
    """
    formula = get_formula(method)
    if method.class_mode != "averaged":
        return formula
    return lambda table: compute_weighted_mean(formula(table), table.class_totals)


def compute_weighted_mean(scores: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted mean of `scores` along axis 0. A score of weight 0 may be infinite."""
    weighted_sums = (np.where(weights > 0, scores, 0) * weights).sum(axis=0)
    return safe_divide(weighted_sums, weights.sum(axis=0))


def compute_masked_max(
    scores: FloatArray, weights: FloatArray | BoolArray, by_magnitude: bool = False
) -> FloatArray:
    """Return the maximum along axis 0 of the `scores` with positive `weights`, or 0 if none has.

    With `by_magnitude`, return the signed score of the largest absolute value.
    """
    maxima = np.where(weights > 0, scores, -np.inf).max(axis=0)
    if by_magnitude:
        minima = np.where(weights > 0, scores, np.inf).min(axis=0)
        maxima = np.where(-minima > maxima, minima, maxima)
    return np.where(weights.any(axis=0), maxima, 0)
