"""Converts the options of `evaluate` to its parameter grid, for both front ends."""

from collections.abc import Mapping
from typing import Any

from featsel_cli.evaluation.grid import ParameterGrid
from featsel_cli.options.keywords import CrossValidationKeywords, GridKeywords
from featsel_cli.workflows.settings import extract_options, validate_selection_source


def validate_vocab_options(options: Mapping[str, object]) -> None:
    """Raise UsageError if one of `options`, which accompany --vocab, also selects features."""
    # Click gives () for a repeatable option that is absent.
    explicit_options = {name: value for name, value in options.items() if value != ()}
    validate_selection_source(has_vocab=True, options=explicit_options)


def extract_parameter_grid(options: Mapping[str, object]) -> tuple[ParameterGrid, dict[str, Any]]:
    """Return the grid that the `EvaluateKeywords` in `options` define, and the other options."""
    values, other_options = extract_options(options, GridKeywords, CrossValidationKeywords)
    grid = ParameterGrid(
        methods=values.get("method", []),
        strategies=values.get("strategy", []),
        selection_sizes=values.get("top", []),
        folds=values.get("folds"),
        seed=values.get("seed", 0),
    )
    return grid, other_options
