"""The `explain` workflow: counts the inputs, and assembles one feature's explanation."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from featsel_cli.errors import DataError, UsageError
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.features.tabular.statistics import TabularStatistics
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.readers.dataset import Dataset
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.selection.selector import validate_class_counts
from featsel_cli.selection.top_k import compute_rank, format_unique_scores
from featsel_cli.workflows.count import count_features
from featsel_cli.workflows.explain.column import ColumnExplainer
from featsel_cli.workflows.explain.explainer import ExplanationSection, FeatureExplainer
from featsel_cli.workflows.explain.formatting import format_precise_p_value
from featsel_cli.workflows.explain.term import TermExplainer
from featsel_cli.workflows.job import Job

_EXPLAINERS: dict[type[FeatureStatistics], Callable[..., FeatureExplainer]] = {
    TextStatistics: TermExplainer,
    TabularStatistics: ColumnExplainer,
}
"""Each constructor takes statistics of its key's type, the user's query and the Dataset."""


def explain_feature(
    query: str, job: Job, example_count: int | None = None
) -> tuple[list[ExplanationSection], str]:
    """Return the sections that explain the score of each feature `query`, and the summary line.

    Read the inputs of `job`, and raise DataError if `query` matches no term or scorable column.
    A term is shown in `example_count` documents, or in a few if that is None.
    """
    method = job.settings.method
    requested_combine = job.settings.selection_options.combine
    with ExitStack() as cleanup:
        job = job.make_rereadable(cleanup)
        counts = count_features(job)
        class_counts = counts.feature_counts.class_counts
        validate_class_counts(class_counts)
        statistics = counts.feature_counts.create_statistics(job.settings.jobs)
        combine = method.resolve_combine(requested_combine, class_counts.is_multilabel)
        # Count files hold no documents, so the search for examples skips them.
        dataset = job.open_dataset(on_count_file=lambda _: None)
        explainers = _create_explainers(query, statistics, dataset, method)
        if example_count and not any(explainer.has_examples for explainer in explainers.values()):
            raise UsageError(
                f"--examples shows a term in its documents, but {query!r} is a column; remove the "
                "option to see its values by class"
            )

        sections = []
        for feature_index, explainer in explainers.items():
            if dataset.schema.is_mixed:
                noun = explainer.statistics.feature_noun.capitalize()
                sections.append(ExplanationSection(f"{noun} {explainer.feature_name!r}"))
            sections.extend(explainer.build_table_sections(method))
            sections.append(_build_scores_section(statistics, feature_index, requested_combine))
            derivation = list(explainer.format_score_derivation(method, combine))
            sections.append(ExplanationSection(f"Arithmetic for {method.name}", lines=derivation))
            sections.extend(explainer.build_example_sections(example_count))
    _, notes = statistics.find_scorable_features(method)
    return sections, counts.format_summary(*notes)


def _create_explainers(
    query: str, statistics: FeatureStatistics, dataset: Dataset, method: ScoringMethod
) -> dict[int, FeatureExplainer]:
    """Return an explainer of the match for `query` in each source, by index in `statistics`.

    Raise DataError, with each source's reason, if none has a match that `method` can score.
    """
    explainers = {}
    reasons = []
    for first_index, part in statistics.list_parts():
        try:
            explainer = _EXPLAINERS[type(part)](part, query, dataset)
            explainer.check_scorable(method)
        except DataError as error:
            reasons.append(str(error))
        else:
            explainers[first_index + explainer.feature_index] = explainer
    if not explainers:
        raise DataError("; and ".join(reasons))
    return explainers


def _build_scores_section(
    statistics: FeatureStatistics, feature_index: int, requested_combine: str | None
) -> ExplanationSection:
    """Return a table of the feature's score, rank and p-value under every method that scores it."""
    if requested_combine == "joint":
        # It is the default wherever it applies, and an error for the other methods.
        requested_combine = None
    rows = []
    for method in METHODS.values():
        scorable_indices, _ = statistics.find_scorable_features(method)
        if feature_index not in scorable_indices:
            continue
        combine = method.resolve_combine(requested_combine, statistics.class_counts.is_multilabel)
        scores = statistics.compute_scores(method, combine, scorable_indices)
        position = int(np.searchsorted(scorable_indices, feature_index))
        rank = compute_rank(
            position,
            statistics.compute_sort_keys(method, combine, scorable_indices, scores),
            statistics.create_name_lookup(scorable_indices),
            statistics.create_tie_break_lookup(method, scorable_indices),
        )
        (score_text,), _ = format_unique_scores(scores[[position]])
        rank_text = f"{rank:,} of {len(scorable_indices):,}"
        p_value = statistics.compute_p_values(method, combine, np.array([feature_index]))[0]
        rows.append((method.name, score_text, rank_text, format_precise_p_value(p_value)))
    return ExplanationSection("Scores", header=("method", "score", "rank", "p-value"), rows=rows)
