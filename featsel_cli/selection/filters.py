"""The filters that remove candidates before a strategy selects among them."""

import math

import numpy as np

from featsel_cli.core.arrays import BoolArray, FloatArray, IntArray, find_unique_indices
from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.options.selection import SelectionOptions
from featsel_cli.readers.variants import CategoryMatcher
from featsel_cli.scoring.multiple_testing import reject_by_benjamini_hochberg, reject_by_holm
from featsel_cli.selection.audit import FeatureAudit
from featsel_cli.selection.candidates import SelectedFeatures, SelectionCandidates
from featsel_cli.selection.strategies import get_strategy
from featsel_cli.selection.top_k import SCORE_FORMAT, format_unique_scores, select_top_k

_MAX_LISTED_COLUMNS = 30
_MAX_LISTED_STOPWORDS = 5
_MAX_LISTED_AUDITED_FEATURES = 10


class EmptySelectionError(DataError):
    """A filter or a strategy left no feature."""


def apply_filters(
    candidates: SelectionCandidates, options: SelectionOptions, audit: FeatureAudit
) -> list[str]:
    """Remove the `candidates` that `options` or --max-psi exclude, in place; return summary notes.

    Raise EmptySelectionError if a filter removes them all.
    """
    filters = _CandidateFilters(candidates, options)
    filters.filter_by_df()
    filters.filter_by_missing_count()
    filters.filter_stopwords()
    filters.filter_by_drift(audit)
    filters.filter_by_significance()
    filters.filter_by_score()
    filters.filter_by_class()
    filters.filter_by_association()
    return filters.notes


def find_drifted_features(audit: FeatureAudit, feature_indices: IntArray) -> BoolArray:
    """Return a mask of the `feature_indices` whose PSI, as it is printed, exceeds --max-psi."""
    if audit.psi is None or audit.options.max_psi is None:
        return np.zeros(len(feature_indices), bool)
    return _round_as_printed(audit.psi[feature_indices]) > audit.options.max_psi


def drop_unstable_features(
    selected: SelectedFeatures, statistics: FeatureStatistics, audit: FeatureAudit
) -> tuple[SelectedFeatures, list[str]]:
    """Return the rows of `selected` that reach --min-stability, and a note on the others.

    Raise EmptySelectionError if there are none.
    """
    min_stability = audit.options.min_stability
    if audit.stability is None or min_stability is None:
        return selected, []
    option = f"`--min-stability {min_stability:g}`"
    feature_indices, scores, class_indices = selected
    stability = audit.stability[feature_indices]
    mask = _round_as_printed(stability) >= min_stability
    if not mask.any():
        features = pluralize(len(np.unique(feature_indices)), statistics.feature_noun)
        raise _create_empty_error(option, features, f"the highest is {stability.max():.3g}")
    dropped = feature_indices[~mask]
    dropped = dropped[find_unique_indices(dropped)]
    kept = SelectedFeatures(
        feature_indices[mask], scores[mask], None if class_indices is None else class_indices[mask]
    )
    return kept, _format_audit_notes(option, statistics, dropped, audit.stability)


class _CandidateFilters:
    """Each `filter_` method applies its options to the candidates, if they were given."""

    def __init__(self, candidates: SelectionCandidates, options: SelectionOptions) -> None:
        self._candidates = candidates
        self._options = options
        self._statistics = candidates.statistics
        self._row_count = candidates.statistics.class_counts.n_samples
        self._is_class_specific = get_strategy(options.strategy).is_class_specific
        self.notes: list[str] = []

    def filter_by_df(self) -> None:
        """Remove the candidates whose document frequency is outside --min-df and --max-df.

        The columns of mixed input are exempt. Raise DataError if no candidate is left.
        """
        statistics = self._statistics
        min_df = self._options.min_df
        if min_df:
            df = statistics.df[self._candidates.feature_indices]
            mask = df >= min_df.resolve_count(self._row_count)
            mask |= statistics.compute_df_exempt_mask(self._candidates.feature_indices)
            self._keep_features(mask, f"`--min-df {min_df}`", f"the highest df is {df.max()}")
        max_df = self._options.max_df
        if max_df:
            df = statistics.df[self._candidates.feature_indices]
            mask = df <= max_df.resolve_count(self._row_count, math.floor)
            mask |= statistics.compute_df_exempt_mask(self._candidates.feature_indices)
            reason = f"the lowest remaining df is {df.min()}"
            self._keep_features(mask, f"`--max-df {max_df}`", reason)

    def filter_by_missing_count(self) -> None:
        """Remove the columns with more missing values than --max-missing, and list them in a note.

        Raise DataError if none is left.
        """
        max_missing = self._options.max_missing
        if not max_missing:
            return
        feature_indices = self._candidates.feature_indices
        missing_counts = self._statistics.get_missing_counts(feature_indices)
        mask = missing_counts <= max_missing.resolve_count(self._row_count, math.floor)
        dropped = zip(self._get_names(feature_indices[~mask]), missing_counts[~mask], strict=True)
        option = f"`--max-missing {max_missing}`"
        self._add_dropped_note(
            option, [f"{name!r} ({count / self._row_count:.1%})" for name, count in dropped]
        )
        reason = f"the lowest number of missing values is {missing_counts.min():,}"
        self._keep_features(mask, option, reason)

    def filter_stopwords(self) -> None:
        """Remove the terms that match --stopwords, and list the highest-scoring ones in a note.

        Raise DataError if none is left.
        """
        if not self._options.stopwords:
            return
        candidates = self._candidates
        is_stopword = self._statistics.compute_stopword_mask(
            candidates.feature_indices, self._options.stopwords
        )
        removed = candidates.feature_indices[is_stopword]
        if len(removed):
            scores = candidates.scores[is_stopword]
            best = removed[candidates.rank_by_score(removed, scores, _MAX_LISTED_STOPWORDS)]
            self.notes.append(
                f"{pluralize(len(removed), 'stop word')} removed, best first: "
                f"{format_list(map(repr, self._get_names(best)))}"
            )
        self._keep_features(~is_stopword, "--stopwords", "all are stop words")

    def filter_by_drift(self, audit: FeatureAudit) -> None:
        """Remove the candidates whose PSI exceeds --max-psi, and list the highest in a note.

        Raise DataError if none is left.
        """
        if audit.psi is None or audit.options.max_psi is None:
            return
        feature_indices = self._candidates.feature_indices
        is_drifted = find_drifted_features(audit, feature_indices)
        dropped = feature_indices[is_drifted]
        order = select_top_k(audit.psi[dropped], self._statistics.create_name_lookup(dropped))
        option = f"`--max-psi {audit.options.max_psi:g}`"
        self.notes += _format_audit_notes(option, self._statistics, dropped[order], audit.psi)
        reason = f"the lowest psi is {audit.psi[feature_indices].min():.3g}"
        self._keep_features(~is_drifted, option, reason)

    def filter_by_significance(self) -> None:
        """Remove the candidates whose p-value fails --max-p, --fdr or --fwer.

        A class-specific strategy tests (feature, class) pairs. Raise DataError if none is left.
        """
        options = self._options
        if options.max_p is None and options.fdr is None and options.fwer is None:
            return
        candidates = self._candidates
        feature_indices = candidates.feature_indices
        class_indices = None
        tests_per_feature = 1
        if self._is_class_specific:
            feature_indices = candidates.class_scores.feature_indices
            class_indices = candidates.class_scores.class_indices
            tests_per_feature = self._statistics.class_test_count
        p_values = self._statistics.compute_p_values(
            candidates.method, candidates.combine, feature_indices, class_indices
        )
        # Each (feature, class) counts as a test below, instead of Bonferroni's correction.
        uncorrected = np.where(p_values < 1, p_values / tests_per_feature, 1)
        test_count = max(len(candidates) * tests_per_feature, len(p_values))
        masks = {}
        if options.max_p is not None:
            masks[f"`--max-p {options.max_p}`"] = p_values <= options.max_p
        if options.fdr is not None:
            is_rejected = reject_by_benjamini_hochberg(uncorrected, test_count, options.fdr)
            masks[f"`--fdr {options.fdr}`"] = is_rejected
        if options.fwer is not None:
            is_rejected = reject_by_holm(uncorrected, test_count, options.fwer)
            masks[f"`--fwer {options.fwer}`"] = is_rejected
        # Each mask is a threshold on the p-value, so the strictest implies the others.
        strictest = min(masks, key=lambda option: masks[option].sum())
        reason = f"the lowest p-value is {p_values.min(initial=1):.3g}"
        self._keep_ranking_rows(masks[strictest], strictest, reason)

    def filter_by_score(self) -> None:
        """Remove the candidates whose score, rounded as it is printed, is below --min-score.

        A class-specific strategy filters (feature, class) pairs. Raise DataError if none is left.
        """
        min_score = self._options.min_score
        if min_score is None:
            return
        candidates = self._candidates
        scores = candidates.class_scores.scores if self._is_class_specific else candidates.scores
        printed, inverse = format_unique_scores(candidates.method.to_ranking_scores(scores))
        mask = (np.array(printed, float) >= min_score)[inverse]
        if printed:
            reason = f"the best score is {printed[-1]}"
        else:
            reason = "none is over-represented in any class"
        self._keep_ranking_rows(mask, f"`--min-score {min_score:{SCORE_FORMAT}}`", reason)

    def filter_by_class(self) -> None:
        """Remove the (feature, class) pairs of every class but that of --class.

        Raise DataError if there is no such class, or if no pair is left.
        """
        class_name = self._options.class_name
        if class_name is None:
            return
        class_counts = self._statistics.class_counts
        # An exact match has precedence. Python's True must also match a boolean column's `true`.
        matcher = CategoryMatcher(class_counts.class_names, is_exact=False)
        class_index = matcher.find_index(class_name)
        if class_index is None:
            from difflib import get_close_matches

            # There may be more classes than the message lists, so similar names come first.
            similar_names = get_close_matches(class_name, class_counts.class_names)
            names = dict.fromkeys([*similar_names, *class_counts.class_names])
            raise EmptySelectionError(
                f"the input has no class {class_name!r}; pass --class with one of "
                f"{format_list(map(repr, names))}"
            )
        mask = self._candidates.class_scores.class_indices == class_index
        self._keep_ranking_rows(mask, "--class", f"none is over-represented in {class_name!r}")

    def filter_by_association(self) -> None:
        """Remove and note each column whose association with a better one exceeds --max-corr.

        Low-ranked columns that the strategy cannot need may be removed unexamined. Raise DataError
        if it may need more than MAX_KEPT_COLUMNS.
        """
        max_corr = self._options.max_corr
        if max_corr is None:
            return
        from featsel_cli.selection.correlation import MAX_KEPT_COLUMNS, select_unassociated_columns

        sampler = self._statistics.create_value_sampler()
        candidates = self._candidates
        is_column = candidates.feature_indices >= sampler.first_column_index
        if not is_column.any():
            return
        columns = candidates.feature_indices[is_column]
        needed_count = min(self._count_needed_columns(), len(columns))
        if needed_count > MAX_KEPT_COLUMNS:
            raise DataError(
                f"--max-corr can keep at most {MAX_KEPT_COLUMNS:,} columns, but this selection may "
                f"need {needed_count:,}; reduce the candidates with --min-score or --fdr, or set "
                "--top to a count within that limit"
            )
        ranked = columns[candidates.rank_by_score(columns, candidates.scores[is_column], None)]
        ranked_columns = ranked - sampler.first_column_index

        def read_sample(ranks: IntArray, row_count: float) -> FloatArray:
            """Return the cells of the columns at `ranks`, sampling about `row_count` rows."""
            return sampler.sample_values(ranked_columns[ranks], row_count / self._row_count)

        kept_ranks, redundancies = select_unassociated_columns(
            read_sample, sampler.is_numeric[ranked_columns], max_corr, needed_count
        )
        names = self._get_names(ranked)
        dropped = [
            f"{names[rank]!r} (association {association:.2f} with {names[kept_rank]!r})"
            for rank, kept_rank, association in redundancies
        ]
        self._add_dropped_note(f"`--max-corr {max_corr:g}`", dropped)
        mask = ~is_column | np.isin(candidates.feature_indices, ranked[kept_ranks])
        self._keep_features(mask, "--max-corr", "none is left")

    def _count_needed_columns(self) -> int:
        """Return how many columns --max-corr must keep before the strategy has enough."""
        from featsel_cli.selection.sampling import CANDIDATE_POOL_SIZE

        candidate_count = len(self._candidates)
        top = self._options.top
        if not top or top.is_percent:
            return candidate_count
        pool_size = 0 if self._options.strategy == "rank" else CANDIDATE_POOL_SIZE
        return min(max(top.resolve_count(candidate_count), pool_size), candidate_count)

    def _keep_features(self, mask: BoolArray, option: str, reason: str) -> None:
        """Remove the candidates where `mask` is False.

        If that is all of them, raise a DataError that names `option` and `reason`.
        """
        if not mask.any():
            features = pluralize(len(mask), self._statistics.feature_noun)
            raise _create_empty_error(option, features, reason)
        self._candidates.keep_features(mask)

    def _keep_ranking_rows(self, mask: BoolArray, option: str, reason: str) -> None:
        """Remove the features, or pairs for a class-specific strategy, where `mask` is False.

        A feature left in no (feature, class) pair is removed too. If none is left, raise a
        DataError that names `option` and `reason`.
        """
        candidates = self._candidates
        if self._is_class_specific:
            candidates.keep_class_pairs(mask)
            mask = np.isin(candidates.feature_indices, candidates.class_scores.feature_indices)
        self._keep_features(mask, option, reason)

    def _get_names(self, feature_indices: IntArray) -> list[str]:
        names: list[str] = self._statistics.get_feature_names(feature_indices).to_pylist()
        return names

    def _add_dropped_note(self, option: str, descriptions: list[str]) -> None:
        """Add a note that `option` dropped the columns in `descriptions`, if there are any."""
        if not descriptions:
            return
        note = f"{option} dropped {', '.join(descriptions[:_MAX_LISTED_COLUMNS])}"
        if len(descriptions) > _MAX_LISTED_COLUMNS:
            note += f" and {len(descriptions) - _MAX_LISTED_COLUMNS:,} more"
        self.notes.append(note)


def _format_audit_notes(
    option: str, statistics: FeatureStatistics, dropped_indices: IntArray, values: FloatArray
) -> list[str]:
    """Return a note that `option` dropped `dropped_indices`, or [] if there are none.

    It names the first few, with their `values`, which has shape (n_features,).
    """
    if not len(dropped_indices):
        return []
    listed = dropped_indices[:_MAX_LISTED_AUDITED_FEATURES]
    names = statistics.get_qualified_names(listed)
    note = f"{option} dropped " + ", ".join(
        f"{name!r} ({value:.3g})" for name, value in zip(names, values[listed], strict=True)
    )
    if len(dropped_indices) > len(listed):
        note += f" and {len(dropped_indices) - len(listed):,} more"
    return [note]


def _round_as_printed(values: FloatArray) -> FloatArray:
    """Return `values` rounded to the digits that a ranking has."""
    printed, inverse = format_unique_scores(values)
    return np.array(printed, float)[inverse]


def _create_empty_error(option: str, features: str, reason: str) -> EmptySelectionError:
    """Return the error that `option` removes all `features`, such as "5 terms", for `reason`."""
    return EmptySelectionError(
        f"nothing is selected: {option} removes all {features} ({reason}); "
        "relax or remove that option"
    )
