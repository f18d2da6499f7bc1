"""Checks that a public function is given only the options that apply to it."""

from collections.abc import Mapping

from featsel_cli.errors import UsageError
from featsel_cli.options import keywords

KEYWORDS_BY_FUNCTION: dict[str, type] = {
    "rank_features": keywords.RankKeywords,
    "count_terms": keywords.CountKeywords,
    "filter_features": keywords.FilterKeywords,
    "evaluate_features": keywords.EvaluateKeywords,
    "train_model": keywords.TrainKeywords,
    "Model.predict": keywords.PredictKeywords,
    "Model.predict_proba": keywords.ModelInputKeywords,
    "Model.decision_function": keywords.ModelInputKeywords,
}
_ROW_READING_KEYWORDS = {
    *keywords.InputKeywords.__annotations__,
    *keywords.ColumnTypeKeywords.__annotations__,
    *keywords.ClusterKeywords.__annotations__,
}


def validate_keywords(function_name: str, options: Mapping[str, object]) -> dict[str, object]:
    """Return the `options` that are not None; raise UsageError for one that `function_name` lacks.

    Another function's option is accepted if it is None, so that one dict can serve several calls.
    """
    for name, value in options.items():
        accepting_functions = [
            candidate
            for candidate, keyword_type in KEYWORDS_BY_FUNCTION.items()
            if name in keyword_type.__annotations__
        ]
        if not accepting_functions:
            raise UsageError(f"{function_name}() has no option {name!r}")
        if value is not None and function_name not in accepting_functions:
            raise UsageError(
                f"`{name}` does not apply to {function_name}(); it is an option of "
                f"{', '.join(accepting_functions)}"
            )
    return {name: value for name, value in options.items() if value is not None}


def reject_reading_keywords(options: Mapping[str, object]) -> None:
    """Raise UsageError if one of `options` controls how rows are read, as Counts has no rows."""
    for name in options:
        if name in _ROW_READING_KEYWORDS:
            is_count_option = name in keywords.CountKeywords.__annotations__
            remedy = "pass it to count_terms() instead" if is_count_option else "remove it"
            raise UsageError(
                f"`{name}` does not apply to Counts, whose documents are already counted; {remedy}"
            )
