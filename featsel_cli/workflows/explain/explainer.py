"""The base class of the term and column explainers, and the sections that they return."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.features.protocols import FeatureStatistics
from featsel_cli.scoring import one_vs_rest
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.workflows.explain.formatting import (
    find_largest_indices,
    format_number,
    format_weighted_mean,
)

_MAX_DISPLAYED_ROWS = 25


@dataclass(frozen=True)
class ExplanationSection:
    """A title, then a table if there is a header, then lines of text."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    lines: Sequence[str] = ()


class OneVsRestScores(NamedTuple):
    """One feature's two-class table for each class against the rest, and each table's score."""

    tables: ContingencyTable
    scores: FloatArray

    def find_top_class(self, method: ScoringMethod) -> int:
        """Return the index of the best-scoring class under `method`; the smallest wins a tie.

        Classes whose score is not estimable are skipped.
        """
        return one_vs_rest.find_top_class(self.tables, method.to_ranking_scores(self.scores))


class FeatureExplainer(ABC):
    """Explains the scores of the feature at `feature_index` in `statistics`."""

    count_descriptions: ClassVar[Mapping[str, str]]
    """What the methods that ignore classes count, by `ScoringMethod.formula_name`."""
    has_examples: ClassVar[bool] = False

    def __init__(self, statistics: FeatureStatistics, feature_index: int) -> None:
        self.statistics = statistics
        self.feature_index = feature_index
        self.feature_name: str = statistics.get_feature_names(np.array([feature_index]))[0].as_py()
        self.class_names = statistics.class_counts.class_names

    @abstractmethod
    def check_scorable(self, method: ScoringMethod) -> None:
        """Raise DataError if `method` cannot score the feature."""

    @abstractmethod
    def build_table_sections(self, method: ScoringMethod) -> list[ExplanationSection]:
        """Return the tables of the counts or moments that `method` reads."""

    def build_example_sections(self, example_count: int | None) -> list[ExplanationSection]:
        """Return sections that show the feature in `example_count` rows, if `has_examples`."""
        return []

    def format_score_derivation(self, method: ScoringMethod, combine: str) -> Iterator[str]:
        """Yield the lines that derive the feature's score under `method` and `combine`."""
        if method.class_mode == "ignored":
            score = format_number(self._compute_score(method, combine))
            yield f"{self.count_descriptions[method.formula_name]} = {score}"
        elif combine == "joint":
            class_labels = [repr(name) for name in self.class_names]
            table = self._build_joint_table(method)
            yield from self._format_table_derivation(method, table, class_labels)
        else:
            yield from self._format_one_vs_rest_derivation(method, combine)

    def _format_one_vs_rest_derivation(self, method: ScoringMethod, combine: str) -> Iterator[str]:
        """Yield the derivation for the top class, then the weighted mean if `combine` is `mean`."""
        class_scores = self._score_one_vs_rest(method)
        top_index = class_scores.find_top_class(method)
        top_label = repr(self.class_names[top_index])
        yield f"Each class is scored against the rest. The highest-scoring class is {top_label}:"
        top_table = class_scores.tables.take([top_index])
        yield from self._format_table_derivation(method, top_table, (top_label, "the rest"))
        if combine == "mean":
            class_sizes = class_scores.tables.class_totals[0]
            weighted_mean = format_weighted_mean(class_sizes, class_scores.scores)
            score = format_number(self._compute_uncorrected_score(method, combine))
            yield f"Weighted mean over the classes = {weighted_mean} = {score}"

    def _compute_score(self, method: ScoringMethod, combine: str) -> FloatArray:
        """Return the score that a ranking gives the feature, shape (1,)."""
        return self.statistics.compute_scores(method, combine, np.array([self.feature_index]))

    def _compute_uncorrected_score(self, method: ScoringMethod, combine: str) -> FloatArray:
        """Return the score before any correction for chance, shape (1,)."""
        return self._compute_score(method, combine)

    @abstractmethod
    def _build_joint_table(self, method: ScoringMethod) -> ContingencyTable:
        """Return the feature's contingency table over all classes, as `method` reads it."""

    @abstractmethod
    def _score_one_vs_rest(self, method: ScoringMethod) -> OneVsRestScores:
        """Return the table and the score of each class against the rest."""

    @abstractmethod
    def _format_table_derivation(
        self, method: ScoringMethod, table: ContingencyTable, class_labels: Sequence[str]
    ) -> Iterator[str]:
        """Yield the lines that derive the score of `table`, whose classes are `class_labels`."""


def select_displayed_indices(
    counts: FloatArray, plural_noun: str, max_count: int = _MAX_DISPLAYED_ROWS
) -> tuple[list[int], list[str]]:
    """Return the indices of the `max_count` highest `counts`, and a note if any are omitted."""
    notes = []
    if counts.size > max_count:
        notes.append(
            f"Of {counts.size:,} {plural_noun}, the {max_count} with the highest counts are shown"
        )
    return find_largest_indices(counts, max_count), notes
