"""Counts and selects as `score` does, and collects the data that a report shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray
from featsel_cli.errors import DataError
from featsel_cli.evaluation.leakage import find_leaks, format_leak_warning
from featsel_cli.evaluation.results import Leak
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.protocols import FeatureCounts, FeatureStatistics
from featsel_cli.features.tabular.statistics import TabularStatistics
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.selection.candidates import SelectionCandidates
from featsel_cli.selection.ranking import Ranking
from featsel_cli.selection.selector import FeatureSelector
from featsel_cli.selection.vocabulary import describe_vocabulary_match, match_vocabulary
from featsel_cli.workflows.count import CountResult, count_features
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.report.agreement import MethodAgreement, compute_method_agreement
from featsel_cli.workflows.report.audit import MeasureSummary, summarize_drift, summarize_stability
from featsel_cli.workflows.report.details import ReportDetails, SourceSelection
from featsel_cli.workflows.report.tabular_details import collect_tabular_details
from featsel_cli.workflows.report.text_details import collect_text_details
from featsel_cli.workflows.report.top_features import ScoredFeature, find_top_features_by_class
from featsel_cli.workflows.score import create_job_selector
from featsel_cli.workflows.settings import Settings
from featsel_cli.workflows.vocabulary import align_job

_LEADING_ROW_COUNT = 15
"""The number of the ranking's first rows that the report draws as bars."""

_DETAIL_COLLECTORS: dict[type[FeatureStatistics], Callable[..., ReportDetails]] = {
    TextStatistics: collect_text_details,
    TabularStatistics: collect_tabular_details,
}
"""Each function takes the Job, statistics of its key's type and their SourceSelection."""


class ScoreCurve(NamedTuple):
    """The candidates' scores by rank, and the position of the selection among them."""

    ranking_scores: FloatArray
    """Descending, shape (n_candidates,)."""
    selected_ranks: IntArray
    """Ascending and 1-based, shape (n_selected,)."""
    has_converted_scores: bool
    """True if some columns' scores were converted to be comparable with those of terms."""

    @property
    def cutoff_rank(self) -> int | None:
        """The last selected rank if all better ranks are selected too, or else None."""
        selected_count = len(self.selected_ranks)
        return selected_count if self.selected_ranks[-1] == selected_count else None


class RankingRow(NamedTuple):
    """The cells of a ranking's row that the report's findings and bars use."""

    name: str
    score: float
    class_name: str
    """The class that the feature is associated with, or "" if there is none."""


@dataclass(frozen=True)
class ReportData:
    """Everything that a report shows, except for an evaluation."""

    settings: Settings
    counts: CountResult[FeatureCounts]
    ranking: Ranking
    vocab_name: str | None
    """The name of the --vocab file, if that lists the selection."""
    leading_rows: list[RankingRow]
    leaks: list[Leak]
    stability: MeasureSummary | None
    drift: MeasureSummary | None
    top_features_by_class: dict[int, list[ScoredFeature]]
    score_curve: ScoreCurve
    agreement: MethodAgreement
    details: list[ReportDetails]
    """One for each feature source."""

    @property
    def class_counts(self) -> ClassCounts:
        return self.counts.feature_counts.class_counts

    @cached_property
    def class_indices_by_size(self) -> IntArray:
        """The index of each class, largest first."""
        return np.argsort(-self.class_counts.class_sizes, kind="stable")

    @property
    def can_reread_rows(self) -> bool:
        """False if any input is a count file, whose rows cannot be read again."""
        return all(details.can_reread_rows for details in self.details)

    @property
    def summary(self) -> str:
        """The summary line: the numbers of rows, classes and features, then all notes."""
        return self.counts.format_summary(*self.ranking.notes)

    def format_summary_with_leaks(self) -> str:
        """Return `summary`, followed by a warning if there are `leaks`."""
        if not self.leaks:
            return self.summary
        return f"{self.summary}; warning: {format_leak_warning(self.leaks)}"


def collect_report_data(job: Job, vocab: Ranking | None = None) -> ReportData:
    """Run the selection of `job`, which must be rereadable, and return the data for its report.

    Given `vocab`, its features are the selection, and are ranked by their scores in this data.
    """
    if vocab:
        job, vocab = align_job(job, vocab)
    counts = count_features(job)
    selector = create_job_selector(job, counts)
    statistics = selector.statistics
    if vocab:
        _filter_candidates_by_vocab(selector, vocab)
    candidates = _find_charted_candidates(job.settings, selector, has_vocab=vocab is not None)
    ranking = selector.build_ranking()
    is_selected = np.zeros(len(statistics.feature_counts), bool)
    is_selected[ranking.feature_indices] = True

    agreement = compute_method_agreement(
        statistics,
        job.settings.selection_options,
        candidates.feature_indices,
        selected_count=len(ranking.first_row_indices),
    )
    return ReportData(
        settings=job.settings,
        counts=counts,
        ranking=ranking,
        vocab_name=vocab.source_name if vocab else None,
        leading_rows=_build_leading_rows(job, selector, ranking),
        leaks=find_leaks(statistics, selector.candidates.feature_indices),
        stability=summarize_stability(ranking),
        drift=summarize_drift(ranking),
        top_features_by_class=find_top_features_by_class(candidates, is_selected),
        score_curve=_compute_score_curve(candidates, is_selected),
        agreement=agreement,
        details=_collect_details(job, selector, ranking),
    )


def _find_charted_candidates(
    settings: Settings, selector: FeatureSelector, *, has_vocab: bool
) -> SelectionCandidates:
    """Return the candidates of `selector`, plus those that a cutoff removed.

    --vocab, --class, --max-psi and filters such as --min-score are cutoffs like --top, so the
    charts show both their sides.
    """
    options = replace(settings.selection_options.drop_method_filters(), class_name=None)
    has_psi_filter = settings.audit_options.max_psi is not None
    if has_vocab or has_psi_filter or options != settings.selection_options:
        return FeatureSelector(selector.statistics, options).candidates
    return selector.candidates


def _filter_candidates_by_vocab(selector: FeatureSelector, vocab: Ranking) -> None:
    """Remove the candidates of `selector` that `vocab` does not list, and note its absent names.

    Raise DataError if no candidate is left.
    """
    candidates = selector.candidates
    match = match_vocabulary(selector.statistics, vocab)
    selector.notes += describe_vocabulary_match(match, vocab, selector.statistics.feature_noun)
    is_listed = np.isin(candidates.feature_indices, match.feature_indices)
    if not is_listed.any():
        raise DataError(
            f"method {candidates.method.name!r} cannot score any column of {vocab.source_name}; "
            "pass `--method ig`"
        )
    candidates.keep_features(is_listed)


def _build_leading_rows(job: Job, selector: FeatureSelector, ranking: Ranking) -> list[RankingRow]:
    """Return the first `_LEADING_ROW_COUNT` rows of `ranking`, which `selector` built."""
    names = selector.statistics.get_qualified_names(ranking.feature_indices[:_LEADING_ROW_COUNT])
    class_names = [""] * len(names)
    if "class" in ranking.columns:
        class_names = ranking.columns["class"][:_LEADING_ROW_COUNT].to_pylist()
    elif job.settings.strategy.is_class_specific:
        # A table's ranking has no class column, so the selection is repeated.
        class_indices = selector.select_features(selector.top_k).class_indices
        assert class_indices is not None
        all_class_names = selector.statistics.class_counts.class_names
        class_names = [all_class_names[index] for index in class_indices[:_LEADING_ROW_COUNT]]
    scores = ranking.columns["score"][:_LEADING_ROW_COUNT].tolist()
    return [RankingRow(*cells) for cells in zip(names, scores, class_names, strict=True)]


def _collect_details(job: Job, selector: FeatureSelector, ranking: Ranking) -> list[ReportDetails]:
    """Return the details of each feature source of `selector`, which built `ranking`."""
    feature_indices = ranking.feature_indices[ranking.first_row_indices]
    p_values = ranking.columns["p_value"][ranking.first_row_indices]
    details = []
    for first_index, part in selector.statistics.list_parts():
        part_indices = feature_indices - first_index
        is_in_part = (part_indices >= 0) & (part_indices < len(part.feature_counts))
        selection = SourceSelection(
            feature_indices=part_indices[is_in_part],
            p_values=p_values[is_in_part],
            method=selector.candidates.method,
            combine=selector.candidates.combine,
        )
        details.append(_DETAIL_COLLECTORS[type(part)](job, part, selection))
    return details


def _compute_score_curve(candidates: SelectionCandidates, is_selected: BoolArray) -> ScoreCurve:
    """Return the descending scores of `candidates`, and the ranks of the selected ones.

    Selected candidates come first among ties. `is_selected` has shape (n_features,).
    """
    ranking_scores = candidates.statistics.compute_sort_keys(
        candidates.method, candidates.combine, candidates.feature_indices, candidates.scores
    )
    # Single precision keeps rounding error from breaking a tie across the cutoff.
    with np.errstate(over="ignore"):
        sort_keys = -ranking_scores.astype(np.float32)
    selected_mask = is_selected[candidates.feature_indices]
    selected_keys = np.sort(sort_keys[selected_mask])
    unselected_keys = np.sort(sort_keys[~selected_mask])
    better_unselected_counts = np.searchsorted(unselected_keys, selected_keys)
    selected_ranks = np.arange(1, len(selected_keys) + 1) + better_unselected_counts
    unconverted_scores = candidates.method.to_ranking_scores(candidates.scores)
    return ScoreCurve(
        ranking_scores=np.sort(ranking_scores)[::-1],
        selected_ranks=selected_ranks,
        has_converted_scores=not np.array_equal(ranking_scores, unconverted_scores, equal_nan=True),
    )
