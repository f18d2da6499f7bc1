"""Exact, streaming feature selection for text classification. docs/python.md has examples."""

from typing import TYPE_CHECKING

from featsel_cli.core import registry
from featsel_cli.errors import DataError, FeatselError, UsageError

if TYPE_CHECKING:
    from featsel_cli.api.column_selector import ColumnSelector
    from featsel_cli.api.estimators import TermSelector
    from featsel_cli.api.evaluation import evaluate_features
    from featsel_cli.api.filtering import filter_features
    from featsel_cli.api.functions import Counts, count_terms, rank_features
    from featsel_cli.api.models import Model, train_model
    from featsel_cli.api.predictions import Prediction
    from featsel_cli.api.score_function import ScoreFunction

__all__ = [
    "ColumnSelector",
    "Counts",
    "DataError",
    "FeatselError",
    "Model",
    "Prediction",
    "ScoreFunction",
    "TermSelector",
    "UsageError",
    "count_terms",
    "evaluate_features",
    "filter_features",
    "rank_features",
    "train_model",
]

# These are imported on first use, so that `featsel --help` imports no numeric library.
_MODULE_BY_NAME = {
    "Counts": "api.functions",
    "count_terms": "api.functions",
    "rank_features": "api.functions",
    "Model": "api.models",
    "train_model": "api.models",
    "Prediction": "api.predictions",
    "evaluate_features": "api.evaluation",
    "filter_features": "api.filtering",
    "ScoreFunction": "api.score_function",
    "TermSelector": "api.estimators",
    "ColumnSelector": "api.column_selector",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import and return the public object `name` on first use, or raise AttributeError."""
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return registry.import_object(f"{_MODULE_BY_NAME[name]}:{name}")
