"""Explains the score of a term."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from featsel_cli.errors import DataError, pluralize
from featsel_cli.features.text.statistics import TextStatistics
from featsel_cli.features.text.term_counts import DF_ROW, SUM_ROW
from featsel_cli.features.union.names import TERM_PREFIX
from featsel_cli.readers.dataset import Dataset
from featsel_cli.scoring.contingency import ContingencyTable
from featsel_cli.scoring.methods import METHODS, ScoringMethod
from featsel_cli.scoring.reductions import create_score_function
from featsel_cli.workflows.explain.derivations import TableLabels, format_derivation
from featsel_cli.workflows.explain.examples import find_examples
from featsel_cli.workflows.explain.explainer import (
    ExplanationSection,
    FeatureExplainer,
    OneVsRestScores,
    select_displayed_indices,
)
from featsel_cli.workflows.explain.formatting import format_count
from featsel_cli.workflows.explain.term_lookup import find_term_index

_DEFAULT_EXAMPLE_COUNT = 3


class TermExplainer(FeatureExplainer):
    """Explains the term that matches `query`, with example documents from `dataset`."""

    statistics: TextStatistics
    count_descriptions: ClassVar[Mapping[str, str]] = {
        "df": "Documents that contain the term",
        "total": "Total occurrences",
    }
    has_examples: ClassVar[bool] = True

    def __init__(self, statistics: TextStatistics, query: str, dataset: Dataset) -> None:
        """Find the term that matches `query`, or raise DataError. `dataset` supplies examples."""
        if dataset.schema.is_mixed:
            query = query.removeprefix(TERM_PREFIX)
        super().__init__(statistics, find_term_index(query, statistics.feature_counts))
        self._dataset = dataset

    def check_scorable(self, method: ScoringMethod) -> None:
        """Do nothing, since every method scores every term."""

    def build_table_sections(self, method: ScoringMethod) -> list[ExplanationSection]:
        """Return a table of each class's documents with and without the term, for any `method`.

        The counts come from one-vs-rest tables, so they are also valid for multilabel data.
        """
        tables = self._build_one_vs_rest_tables(METHODS["ig"])
        present, absent = tables.counts[:, 0]
        expected_present, expected_absent = tables.expected_counts[:, 0]
        columns = (tables.class_totals[0], present, expected_present, absent, expected_absent)
        class_indices, notes = select_displayed_indices(present, "classes")
        rows = [
            (self.class_names[index], *(format_count(column[index]) for column in columns))
            for index in class_indices
        ]

        document_count = self.statistics.class_counts.n_samples
        totals = self.statistics.feature_counts.term_totals[:, self.feature_index]
        df = totals[DF_ROW]
        rows.append(("all", f"{document_count:,}", f"{df:,}", "", f"{document_count - df:,}", ""))
        title = (
            f"{self.feature_name}: in {df:,} of {pluralize(document_count, 'document')}, "
            f"{pluralize(totals[SUM_ROW], 'occurrence')}"
        )
        header = ("class", "documents", "present", "expected", "absent", "expected")
        return [ExplanationSection(title, header=header, rows=rows, lines=notes)]

    def build_example_sections(self, example_count: int | None) -> list[ExplanationSection]:
        """Read the dataset, and return a section of snippets that contain the term, or else [].

        An `example_count` of None is the default. Raise DataError if it is positive and all inputs
        are count files.
        """
        if example_count == 0:
            return []
        if example_count and not self._dataset.has_data_inputs:
            raise DataError(
                "--examples needs the documents, which count files do not contain; remove the "
                "option, or pass the corpus instead"
            )
        class_df = self._build_one_vs_rest_tables(METHODS["ig"]).counts[0, 0]
        df = int(self.statistics.df[self.feature_index])
        example_count = min(example_count or _DEFAULT_EXAMPLE_COUNT, df)
        counts = self.statistics.feature_counts
        examples = find_examples(self.feature_name, counts, class_df, self._dataset, example_count)
        return [ExplanationSection("Documents", lines=examples)] if examples else []

    def _build_joint_table(self, method: ScoringMethod) -> ContingencyTable:
        """Return the term's contingency table over all classes, as `method` reads it."""
        return self.statistics.get_table_builder(method).build_full_table(self.feature_index)

    def _build_one_vs_rest_tables(self, method: ScoringMethod) -> ContingencyTable:
        """Return the term's contingency table for each class against the rest."""
        return self.statistics.get_table_builder(method).build_all_one_vs_rest(self.feature_index)

    def _score_one_vs_rest(self, method: ScoringMethod) -> OneVsRestScores:
        """Return the term's table and score under `method` for each class against the rest."""
        tables = self._build_one_vs_rest_tables(method)
        return OneVsRestScores(tables, create_score_function(method)(tables))

    def _format_table_derivation(
        self, method: ScoringMethod, table: ContingencyTable, class_labels: Sequence[str]
    ) -> Iterator[str]:
        """Yield the lines that derive the score of `table`, whose classes are `class_labels`."""
        yield from format_derivation(method, table, TableLabels(class_labels))
