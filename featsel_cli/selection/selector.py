"""Filters the scorable features, runs a strategy on the rest, and builds the ranking."""

from featsel_cli.core import registry
from featsel_cli.core.arrays import IntArray
from featsel_cli.errors import DataError, format_list
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import FeatureCounts, FeatureStatistics, StatisticColumns
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.scoring.methods import ScoringMethod, get_method
from featsel_cli.selection.audit import NO_AUDIT, FeatureAudit
from featsel_cli.selection.candidates import SelectedFeatures, SelectionCandidates
from featsel_cli.selection.filters import EmptySelectionError, apply_filters, drop_unstable_features
from featsel_cli.selection.ranking import Ranking, TrainingMetadata
from featsel_cli.selection.strategies import get_strategy
from featsel_cli.selection.top_k import flush_subnormals

# With at least this many rows, this many classes per row mean that the label is an identifier.
_MIN_ROWS_FOR_IDENTIFIER_CHECK = 10
_IDENTIFIER_CLASSES_PER_ROW = 0.8


class NoClassFeatureError(EmptySelectionError):
    """A strategy that selects by class found no feature that is over-represented in any class."""


class FeatureSelector:
    """Selects features from `statistics` as `options` say. The constructor applies the filters."""

    def __init__(
        self,
        statistics: FeatureStatistics,
        options: SelectionOptions,
        audit: FeatureAudit = NO_AUDIT,
        *,
        feature_indices: IntArray | None = None,
    ) -> None:
        """Apply the filters of `options` and `audit` to `feature_indices`, and resolve `top_k`.

        `feature_indices` defaults to the result of `find_scorable_features`. Raise
        EmptySelectionError if no feature is left.
        """
        self.statistics = statistics
        self._audit = audit
        self._strategy_name = options.strategy
        method = get_method(options.method)
        combine = method.resolve_combine(options.combine, statistics.class_counts.is_multilabel)
        notes: list[str] = []
        if feature_indices is None:
            feature_indices, notes = find_scorable_features(statistics, method)
        self.candidates = SelectionCandidates(statistics, method, combine, feature_indices)
        self.notes = [*notes, *audit.notes, *apply_filters(self.candidates, options, audit)]
        candidate_count = len(self.candidates)
        self.top_k = options.top.resolve_count(candidate_count) if options.top else candidate_count

    def prune_to_top_k(self) -> None:
        """Remove features that cannot be among the `top_k` best; compute and cache the scores.

        Do nothing unless the strategy is `rank` and the candidates are not scored yet. Afterwards,
        the candidates serve only to build the ranking.
        """
        if self._strategy_name == "rank":
            self.candidates.prune_to_top_k(self.top_k)

    def select_features(self, top_k: int) -> SelectedFeatures:
        """Return the `top_k` features that the strategy selects, without the unstable ones.

        Raise NoClassFeatureError if it selects none, and EmptySelectionError if none is stable.
        """
        return self._select_with_notes(top_k)[0]

    def _select_with_notes(self, top_k: int) -> tuple[SelectedFeatures, list[str]]:
        """Return the result of `select_features`, and summary notes on the unstable features."""
        select = registry.import_object(get_strategy(self._strategy_name).function_path)
        selected: SelectedFeatures = select(self.candidates, min(top_k, len(self.candidates)))
        if not len(selected.feature_indices):
            raise NoClassFeatureError(
                f"nothing is selected: `--strategy {self._strategy_name}` needs a "
                f"{self.statistics.feature_noun} that is over-represented in some class, and there "
                "is none; use `--strategy rank`"
            )
        return drop_unstable_features(selected, self.statistics, self._audit)

    def build_ranking(self) -> Ranking:
        """Select `self.top_k` features, and return their ranking with lazy statistics columns."""
        statistics = self.statistics
        method = self.candidates.method
        combine = self.candidates.combine
        (feature_indices, scores, class_indices), notes = self._select_with_notes(self.top_k)

        def compute_statistics() -> StatisticColumns:
            """Return the selected features' score, p-value and other ranking columns, by name."""
            columns = statistics.describe_features(method, combine, feature_indices, class_indices)
            columns["p_value"] = flush_subnormals(columns["p_value"])
            return {"score": scores, **columns, **self._audit.describe_features(feature_indices)}

        return Ranking(
            feature_indices=feature_indices,
            feature_noun=statistics.feature_noun,
            feature_names=statistics.get_feature_names(feature_indices),
            compute_statistics=compute_statistics,
            training_metadata=_build_training_metadata(statistics.feature_counts, feature_indices),
            notes=self.notes + notes,
        )


def find_scorable_features(
    statistics: FeatureStatistics, method: ScoringMethod
) -> tuple[IntArray, list[str]]:
    """Return the indices of the features that `method` scores, and notes on the others.

    Raise DataError if the classes are unusable, or if there is no such feature.
    """
    validate_class_counts(statistics.class_counts)
    feature_indices, notes = statistics.find_scorable_features(method)
    if not len(feature_indices):
        default_reason = "the text contains none; check --text and the analysis options"
        reason = "; ".join(notes) or default_reason
        raise DataError(f"there are no {statistics.feature_noun}s to score: {reason}")
    return feature_indices, notes


def _build_training_metadata(counts: FeatureCounts, feature_indices: IntArray) -> TrainingMetadata:
    """Return the row count, label, classes, schema and user dictionary of `counts`.

    The schema is the one needed to apply the selection `feature_indices` to new data.
    """
    analyzer_options = counts.analyzer_options
    return TrainingMetadata(
        n_samples=counts.class_counts.n_samples,
        label_name=counts.class_counts.label_name,
        classes=counts.class_counts.class_names,
        schema=counts.build_training_schema(feature_indices),
        dictionary=analyzer_options.dictionary if analyzer_options else None,
    )


def validate_class_counts(class_counts: ClassCounts) -> None:
    """Raise DataError if there are fewer than two classes, or nearly as many classes as rows."""
    class_names = class_counts.class_names
    row_count = class_counts.n_samples
    if len(class_names) < 2:
        raise DataError(
            f"there is only one class, {format_list(map(repr, class_names))}, but scoring needs at "
            "least two; check --label, or add data for the other classes"
        )
    if (
        row_count >= _MIN_ROWS_FOR_IDENTIFIER_CHECK
        and len(class_names) >= _IDENTIFIER_CLASSES_PER_ROW * row_count
        and not class_counts.is_multilabel
    ):
        raise DataError(
            f"nearly all labels are different ({len(class_names):,} distinct values in "
            f"{row_count:,} rows, such as {format_list(map(repr, class_names[:3]))}); select "
            "the label column with `--label NAME`, or, if the input is the directory of one class, "
            "pass its parent directory"
        )
