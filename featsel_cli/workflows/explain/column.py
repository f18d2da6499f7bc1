"""Explains the score of a table's column."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from featsel_cli.core.arrays import FloatArray, safe_divide
from featsel_cli.core.shell import quote_argument
from featsel_cli.core.strings import normalize_name
from featsel_cli.errors import DataError, format_list, pluralize
from featsel_cli.features.tabular import table_scores
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.features.tabular.moments import COUNT, M2, MEAN, SHIFT, pool_moments_by_class
from featsel_cli.features.tabular.statistics import TabularStatistics
from featsel_cli.readers.dataset import Dataset
from featsel_cli.scoring import formulas
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.scoring.permutation import NULL_STD_MULTIPLIER, NullDistribution
from featsel_cli.scoring.reductions import create_score_function
from featsel_cli.workflows.explain.derivations import TableLabels, format_derivation
from featsel_cli.workflows.explain.explainer import (
    ExplanationSection,
    FeatureExplainer,
    OneVsRestScores,
    select_displayed_indices,
)
from featsel_cli.workflows.explain.formatting import (
    format_count,
    format_number,
    format_precise_p_value,
    format_weighted_mean,
)

_MAX_CLASS_COLUMNS = 4
_MAX_SUGGESTED_NAMES = 30


class ColumnExplainer(FeatureExplainer):
    """Explains the column that `query` names, or whose number in `dataset` it is."""

    statistics: TabularStatistics
    count_descriptions: ClassVar[Mapping[str, str]] = {
        "df": "Cells that are neither missing nor zero",
        "total": "Column total",
    }

    def __init__(self, statistics: TabularStatistics, query: str, dataset: Dataset) -> None:
        """Find the column that `query` names or numbers in `dataset`, or raise DataError."""
        counts = statistics.feature_counts
        input_names = dataset.layout.dialect.column_names
        super().__init__(statistics, _find_column_index(query, counts, input_names))
        self._column = counts.columns[self.feature_index]
        self._value_names = self._column.format_value_names()
        self._label_set_indicator = counts.label_set_indicator

    def build_table_sections(self, method: ScoringMethod) -> list[ExplanationSection]:
        """Return tables of the moments, if numeric, and of counts and weight of evidence by value.

        The last two are omitted if `method` reads raw numbers.
        """
        column = self._column
        row_count = pluralize(self.statistics.class_counts.n_samples, "row")
        title = (
            f"{column.name}: {column.column_type}, {column.missing_count:,} of {row_count} missing"
        )
        sections = []
        if column.base_type == "numeric":
            sections.append(self._build_moments_section(title))
            title = f"Bins (binning method: {column.binning_method})"
        if not method.needs_numeric_values:
            sections.append(self._build_counts_section(title, method))
            sections.append(self._build_weight_of_evidence_section())
        return sections

    def format_score_derivation(self, method: ScoringMethod, combine: str) -> Iterator[str]:
        """Yield the lines that derive the column's score under `method` and `combine`.

        They end with any correction for chance, and with the p-value for an F test.
        """
        yield from super().format_score_derivation(method, combine)
        null_distribution = self.statistics.estimate_score_null_distribution(
            method, combine, self.feature_index
        )
        if null_distribution is not None:
            yield from self._format_chance_correction(method, combine, null_distribution)
        if method.needs_numeric_values:
            feature_indices = np.array([self.feature_index])
            p_value = self.statistics.compute_p_values(method, combine, feature_indices)[0]
            p_value_text = format_precise_p_value(p_value)
            yield f"p {p_value_text}" if p_value_text.startswith("<") else f"p = {p_value_text}"

    def check_scorable(self, method: ScoringMethod) -> None:
        """Raise DataError if `method` cannot score the column."""
        scorable_indices, _ = self.statistics.find_scorable_features(method)
        if self.feature_index in scorable_indices:
            return
        if self._column.base_type == "numeric":
            reason = "its values are too large to square"
        else:
            reason = f"it is {self._column.base_type}"
        raise DataError(
            f"method {method.name!r} cannot score column {self._column.name!r} because {reason}; "
            "pass `--method ig`"
        )

    def _compute_uncorrected_score(self, method: ScoringMethod, combine: str) -> FloatArray:
        """Return the column's score before any correction for chance, shape (1,)."""
        return table_scores.compute_combined_scores(
            method, combine, self._build_joint_table(method), self._label_set_indicator
        )

    def _build_joint_table(self, method: ScoringMethod) -> ContingencyTable:
        """Return the column's contingency table of values by classes, as `method` reads it."""
        return table_scores.build_column_contingency_table(self._column, method)

    def _build_one_vs_rest_tables(self, method: ScoringMethod) -> ContingencyTable:
        """Return the column's contingency table for each class against the rest."""
        joint_table = self._build_joint_table(method)
        return table_scores.split_one_vs_rest(joint_table, self._label_set_indicator)

    def _score_one_vs_rest(self, method: ScoringMethod) -> OneVsRestScores:
        """Return the column's table and score under `method` for each class against the rest."""
        tables = self._build_one_vs_rest_tables(method)
        return OneVsRestScores(tables, table_scores.compute_table_scores(tables, method))

    def _format_table_derivation(
        self, method: ScoringMethod, table: ContingencyTable, class_labels: Sequence[str]
    ) -> Iterator[str]:
        """Yield the lines that derive the score of `table`, whose classes are `class_labels`.

        If `method` scores each value separately, only the best value is derived, followed by the
        weighted mean if `method` averages them.
        """
        if method.value_mode == "all":
            labels = TableLabels(class_labels, self._value_names, feature_symbol="X")
            yield from format_derivation(method, table, labels)
            return
        presence_tables = table_scores.split_presence_tables(table)
        value_scores = create_score_function(method)(presence_tables)
        value_totals = table.value_totals.ravel()
        ranking_scores = np.where(value_totals > 0, method.to_ranking_scores(value_scores), -np.inf)
        top_index = int(ranking_scores.argmax())
        yield (
            "Each value is scored as a binary feature w. The highest-scoring value is "
            f"{self._value_names[top_index]!r}:"
        )
        top_table = presence_tables.take([top_index])
        yield from format_derivation(method, top_table, TableLabels(class_labels))
        if method.value_mode == "mean":
            weighted_mean = format_weighted_mean(value_totals, value_scores)
            score = format_number(table_scores.compute_table_scores(table, method))
            yield f"Weighted mean over the values = {weighted_mean} = {score}"

    def _format_chance_correction(
        self, method: ScoringMethod, combine: str, null_distribution: NullDistribution
    ) -> Iterator[str]:
        """Yield the lines that subtract the score expected under `null_distribution`."""
        mean = format_number(null_distribution.mean)
        std = format_number(null_distribution.std)
        yield (
            f"With {len(self._value_names):,} values, chance inflates the score: "
            f"{null_distribution.n_permutations} permutations of the labels have a mean score of "
            f"{mean} and a standard deviation of {std}"
        )
        uncorrected_score = self._compute_uncorrected_score(method, combine)
        sign = "−" if uncorrected_score[0] < 0 else ""
        magnitude = format_number(np.abs(uncorrected_score))
        excess = f"max(0, {magnitude} − {mean} − {NULL_STD_MULTIPLIER} × {std})"
        score = format_number(self._compute_score(method, combine))
        yield f"Corrected for chance = {sign}{excess} = {score}"

    def _build_moments_section(self, title: str) -> ExplanationSection:
        """Return a table of each class's row count, mean and standard deviation."""
        moments = pool_moments_by_class(self._column.moments, self._label_set_indicator)
        row_counts = moments[COUNT]
        means = moments[SHIFT] + moments[MEAN]
        stds = np.sqrt(safe_divide(moments[M2], row_counts - 1))
        class_indices, notes = select_displayed_indices(row_counts, "classes")
        rows = []
        for index in class_indices:
            if not row_counts[index]:
                continue
            if self._column.is_date:
                mean = str(np.datetime64(int(means[index] // 1), "D"))
                std = f"{format_number(stds[index])} days"
            else:
                mean = format_number(means[index])
                std = format_number(stds[index])
            rows.append((self.class_names[index], format_number(row_counts[index]), mean, std))
        header = ("class", "rows", "mean", "standard deviation")
        return ExplanationSection(title, header=header, rows=rows, lines=notes)

    def _build_counts_section(self, title: str, method: ScoringMethod) -> ExplanationSection:
        """Return a table of the observed and expected rows by value and class.

        The counts come from one-vs-rest tables, so they are also valid for multilabel data.
        """
        tables = self._build_one_vs_rest_tables(method)
        value_indices, value_notes = select_displayed_indices(tables.value_totals[:, 0], "values")
        class_indices, class_notes = select_displayed_indices(
            tables.class_totals[0], "classes", _MAX_CLASS_COLUMNS
        )
        observed_counts = tables.counts[:, 0, class_indices]
        expected_counts = tables.expected_counts[:, 0, class_indices]
        rows = []
        for index in value_indices:
            pairs = zip(observed_counts[index], expected_counts[index], strict=True)
            cells = [
                f"{format_count(observed)} ({format_count(expected)})"
                for observed, expected in pairs
            ]
            rows.append((self._value_names[index], *cells))
        header = ("observed (expected)", *(self.class_names[index] for index in class_indices))
        return ExplanationSection(title, header=header, rows=rows, lines=value_notes + class_notes)

    def _build_weight_of_evidence_section(self) -> ExplanationSection:
        """Return a table of each value's weight of evidence for the class of highest IV."""
        method = METHODS["iv"]
        class_scores = self._score_one_vs_rest(method)
        class_index = class_scores.find_top_class(method)
        table = class_scores.tables.take([class_index])
        row_counts = table.value_totals[:, 0]
        class_rates = safe_divide(table.counts[:, 0, 0], row_counts)
        weights = formulas.compute_weight_of_evidence(table)
        contributions = formulas.compute_iv_contributions(table)
        value_indices, notes = select_displayed_indices(row_counts, "values")
        rows = [
            (
                self._value_names[index],
                format_number(row_counts[index]),
                f"{class_rates[index]:.2%}",
                format_number(weights[index]),
                format_number(contributions[index]),
            )
            for index in value_indices
            if row_counts[index]
        ]
        title = f"Weight of evidence for {self.class_names[class_index]!r}, against the rest"
        header = ("value", "rows", "class rate", "WoE", "IV")
        return ExplanationSection(title, header=header, rows=rows, lines=notes)


def _find_column_index(query: str, counts: ColumnCounts, input_names: list[str]) -> int:
    """Return the index in `counts` of the column that `query` refers to, or raise DataError.

    `query` is tried as an exact name, a normalized name, and a 1-based number in `input_names`.
    """
    scored_names = [column.name for column in counts.columns]
    candidates = [query]
    candidates.extend(
        name
        for name in scored_names + counts.identifier_names
        if normalize_name(name) == normalize_name(query)
    )
    if query.isdecimal() and 1 <= int(query) <= len(input_names):
        candidates.append(input_names[int(query) - 1])
    for name in candidates:
        if name in scored_names:
            return scored_names.index(name)
        if name in counts.identifier_names:
            raise DataError(
                f"column {name!r} is excluded as an identifier or free text; to score it, pass "
                f"`--categorical {quote_argument(name)}`"
            )
    suggestions = difflib.get_close_matches(query, scored_names) or scored_names
    raise DataError(
        f"{query!r} is not a scored column; try "
        f"{format_list(map(repr, suggestions), _MAX_SUGGESTED_NAMES)}"
    )
