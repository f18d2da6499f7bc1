"""A scikit-learn transformer that selects the columns of a table."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from featsel_cli.api import samples
from featsel_cli.api.data import create_job
from featsel_cli.api.filtering import filter_features
from featsel_cli.api.messages import translate_errors
from featsel_cli.api.rankings import ranking_to_frame, save_ranking
from featsel_cli.core.arrays import AnyArray, BoolArray
from featsel_cli.core.schema import Dialect, Field
from featsel_cli.core.strings import make_unique_name
from featsel_cli.errors import DataError, UsageError, format_list, require_extra
from featsel_cli.options.analysis import WEIGHT_OF_EVIDENCE
from featsel_cli.options.choices import validate_choice
from featsel_cli.options.keywords import FilePath
from featsel_cli.options.parsing import is_non_string_iterable, parse_path
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.readers.formats.in_memory import WEIGHT_NAME
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import BARE_LIST_NOUN, Ranking
from featsel_cli.storage.ranking_file import read_ranking
from featsel_cli.workflows.score import load_or_select_ranking
from featsel_cli.workflows.settings import Settings
from featsel_cli.writers.formats import RANKING_FORMATS

with require_extra("learn"):
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import _safe_indexing, check_array
    from sklearn.utils._set_output import _get_output_config
    from sklearn.utils.validation import check_is_fitted, validate_data

if TYPE_CHECKING:
    from sklearn.utils import Tags

_TRANSFORM_PARAMETERS = ("weight", "positive", "vocab")


class ColumnSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the selected columns of a DataFrame or an array, in input order, like SelectKBest.

    The parameters are the options of `featsel score`; `weight`, `positive` and `vocab` are those
    of `filter`. Columns may hold numbers, categories, dates and missing values. `y` is as for
    `TermSelector`. Once fitted, `ranking_` is the ranking as a DataFrame.
    """

    def __init__(
        self,
        method: str = "ig",
        top: int | str | None = None,
        *,
        strategy: str = "rank",
        combine: str | None = None,
        min_df: int | str | None = None,
        max_df: int | str | None = None,
        max_missing: int | str | None = None,
        max_corr: float | None = None,
        min_score: float | None = None,
        max_p: float | None = None,
        fdr: float | None = None,
        fwer: float | None = None,
        bins: int | str | None = None,
        numeric: str | Collection[str] | None = None,
        categorical: str | Collection[str] | None = None,
        date: str | Collection[str] | None = None,
        missing: str | Collection[str] | None = None,
        weight: str | None = None,
        positive: str | int | None = None,
        vocab: FilePath | None = None,
        jobs: int | None = None,
    ) -> None:
        """Store the parameters; `fit` validates them."""
        self.method = method
        self.top = top
        self.strategy = strategy
        self.combine = combine
        self.min_df = min_df
        self.max_df = max_df
        self.max_missing = max_missing
        self.max_corr = max_corr
        self.min_score = min_score
        self.max_p = max_p
        self.fdr = fdr
        self.fwer = fwer
        self.bins = bins
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.missing = missing
        self.weight = weight
        self.positive = positive
        self.vocab = vocab
        self.jobs = jobs

    @translate_errors
    def fit(self, X: object, y: object = None, sample_weight: object = None) -> Self:
        """Select columns of `X` by the labels `y`, or load them from `vocab`; return self.

        Each row counts `sample_weight` times, a whole number.
        """
        has_evidence = self._validate_weight()
        frame = self._to_named_frame(self._validate_table(X, reset=True))
        if self.vocab is None:
            ranking = self._select_columns(frame, y, sample_weight, has_evidence)
        else:
            ranking = self._read_vocab()
        self.support_ = _find_columns(ranking, list(frame.columns))
        self.ranking_ = ranking_to_frame(ranking)
        self._ranking = ranking
        return self

    @translate_errors
    def transform(self, X: object) -> object:
        """Return the selected columns of `X`, or with `weight="woe"` their weights of evidence.

        The result is an array, unless `set_output` requests a DataFrame, which keeps the dtypes.
        """
        check_is_fitted(self)
        table = self._validate_table(X, reset=False)
        if self._validate_weight():
            return self._compute_evidence(self._to_named_frame(table).loc[:, self.support_])
        selected = _safe_indexing(table, self.get_support(indices=True), axis=1)
        is_array_output = _get_output_config("transform", self)["dense"] == "default"
        return np.asarray(selected) if is_array_output else selected

    @translate_errors
    def save(self, path: FilePath) -> None:
        """Write the ranking as `featsel score -o` would, for `vocab` or `--vocab`."""
        check_is_fitted(self)
        save_ranking(self._ranking, path, RANKING_FORMATS)

    def __sklearn_tags__(self) -> "Tags":
        """Return tags that allow text and missing values, and require `y` without `vocab`."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = self.vocab is None
        return tags

    def _get_support_mask(self) -> BoolArray:
        """Return a mask of the selected input columns, as `SelectorMixin` requires."""
        check_is_fitted(self)
        return self.support_

    def _validate_weight(self) -> bool:
        """Return True if `weight` is `woe`. Raise UsageError if it or `positive` is invalid."""
        if self.weight is not None:
            validate_choice("--weight", self.weight, [WEIGHT_OF_EVIDENCE])
        elif self.positive is not None:
            raise UsageError("--positive applies only with `--weight woe`; remove it")
        return self.weight is not None

    def _validate_table(self, X: object, reset: bool) -> object:
        """Return the DataFrame `X`, or else `X` as a 2-D array; store or check its column names.

        A DataFrame is not converted, since its columns may have no common dtype.
        """
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _to_named_frame(self, table: object) -> pd.DataFrame:
        """Return `table` as a pandas DataFrame with the fitted names, or else x0, x1 and so on."""
        if hasattr(table, "to_pandas"):
            table = table.to_pandas()
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(np.asarray(table))
        default_names = [f"x{index}" for index in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", default_names), axis=1)

    def _create_settings(self, **read_options: object) -> Settings:
        """Return the parameters and `read_options` as Settings, or raise UsageError."""
        options = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in _TRANSFORM_PARAMETERS
        }
        return Settings.from_options(**options, **read_options)

    def _select_columns(
        self, frame: pd.DataFrame, y: object, sample_weight: object, has_evidence: bool
    ) -> Ranking:
        """Return the ranking of the columns of `frame` for the labels `y`."""
        if y is None:
            raise UsageError("ColumnSelector requires y to be passed, but the target y is None")
        labels = samples.parse_targets(y if isinstance(y, Iterable) else np.asarray(y))
        if len(labels) != len(frame):
            raise DataError(
                f"`X` and `y` must have the same length: `y` has {len(labels):,} labels, and `X` "
                f"has {len(frame):,} rows"
            )
        y_name = getattr(y, "name", None)
        label_name = y_name if isinstance(y_name, str) and y_name.strip() else "label"
        label_name = make_unique_name(label_name, frame.columns)
        weight_name = None
        if sample_weight is not None:
            weight_name = make_unique_name(WEIGHT_NAME, [*frame.columns, label_name])
            frame = frame.assign(**{weight_name: samples.parse_weights(sample_weight, len(frame))})
        settings = self._create_settings(
            table=True,
            sample_weight=weight_name,
            label=[label_name],
            label_form="list" if any(map(is_non_string_iterable, labels)) else "one",
        )
        frame = frame.assign(**{label_name: pd.Series(labels, frame.index, object)})
        with ExitStack() as cleanup:
            job = create_job(frame, settings)
            _, ranking = load_or_select_ranking(job, None, cleanup, has_evidence)
        return ranking

    def _read_vocab(self) -> Ranking:
        """Return the ranking or list of columns in the file `vocab`.

        Raise UsageError if selection parameters are set, and DataError if the ranking has terms.
        """
        settings = self._create_settings()
        if settings.selection_options != SelectionOptions() or settings.bins:
            raise UsageError(
                "scoring and selection parameters do not apply with `vocab`, which already "
                "selects the columns; leave them at their defaults"
            )
        ranking = read_ranking(InputPath(parse_path("vocab", self.vocab)))
        if ranking.feature_noun == BARE_LIST_NOUN:
            ranking = replace(ranking, feature_noun="column")
        if ranking.feature_noun != "column":
            raise DataError(
                f"{ranking.source_name} ranks terms, but ColumnSelector selects only columns; use "
                "filter_features, or TermSelector if the ranking has no columns"
            )
        return ranking.detach_from_counts()

    def _compute_evidence(self, frame: pd.DataFrame) -> AnyArray:
        """Return the weights of evidence of `frame`, which has exactly the selected columns."""
        weights = filter_features(
            frame,
            self.ranking_,
            weight=WEIGHT_OF_EVIDENCE,
            positive=self.positive,
            no_label=True,
            jobs=self.jobs,
        )
        return weights.to_numpy(float)


def _find_columns(ranking: Ranking, column_names: list[str]) -> BoolArray:
    """Return a mask of the `column_names` in `ranking`. Raise DataError if it lists another."""
    dialect = Dialect("X", "DataFrame", fields=tuple(map(Field, column_names)))
    # A ranking gives an empty or repeated name the number of its column.
    unique_indices = {name: index for index, name in enumerate(dialect.column_names)}
    indices = {
        name: unique_indices.get(name, dialect.find_field_index(name))
        for name in ranking.unique_names
    }
    absent_names = [name for name, index in indices.items() if index is None]
    if absent_names:
        raise DataError(
            f"`X` lacks the columns {format_list(map(repr, absent_names))} of "
            f"{ranking.source_name}; it has {format_list(map(repr, column_names))}"
        )
    return np.isin(np.arange(len(column_names)), np.array(list(indices.values())))
