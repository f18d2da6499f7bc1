"""A ranking of features, and the description of the data that it was made from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self, TypeAlias

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import AnyArray, FloatArray, IntArray, find_unique_indices
from featsel_cli.core.schema import Schema
from featsel_cli.errors import DataError, truncate_text
from featsel_cli.features.union.names import TERM_TYPE, interleave_items, qualify_terms
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.text.weighting import compute_idf

RankingColumn: TypeAlias = "arrow.StringArray | AnyArray"
"""Strings in Arrow, or numbers in NumPy."""

BARE_LIST_NOUN = "name"
"""The `feature_noun` of a bare list, which does not say whether it lists terms or columns."""
MIXED_NOUN = "feature"
"""The `feature_noun` of a ranking of both terms and columns, which `type` tells apart."""
BLANK_TERM_HINT = (
    "pandas converts terms such as null and nan to empty cells unless it reads the file with "
    "keep_default_na=False"
)


@dataclass(frozen=True)
class TrainingMetadata:
    """The data that a ranking or model was made from, as its `training` column describes it."""

    n_samples: int
    label_name: str | int | None
    classes: list[str]
    schema: Schema | None = None
    """None in version 1 of the ranking format."""
    model_metadata: dict[str, Any] = field(default_factory=dict)
    """In a model's file, the JSON object that holds what its rows do not."""
    dictionary: UserDictionary | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Selected features in order: from the selector, a file, a DataFrame or a model.

    `--strategy per-class` may list a feature in several rows. `unique_names`, `is_term`, `df` and
    `column_types` have one element for each distinct feature. A term and a column are distinct
    even if they have the same name.
    """

    feature_indices: IntArray
    """Each row's feature. From the selector, these are indices into the feature counts."""
    feature_noun: str
    """`term`, `column`, `MIXED_NOUN` or `BARE_LIST_NOUN`: the name of the first column."""
    feature_names: arrow.StringArray
    compute_statistics: Callable[[], Mapping[str, RankingColumn]]
    """Returns the other columns. It is called on demand, since `--to terms` needs none."""
    training_metadata: TrainingMetadata | None
    """None for a bare list, and for a ranking that has lost its first row."""
    notes: list[str]
    """Notes for the summary line."""
    source_name: str = "the selection"
    """The ranking's name in messages."""
    line_numbers: Sequence[int] = ()
    """Each distinct feature's line, if the ranking was read from a file or a DataFrame."""
    has_legacy_escaping: bool = False
    """The names may come from a release that read the apostrophe of a CSV escape as data."""

    @classmethod
    def from_names(
        cls,
        feature_noun: str,
        names: Sequence[str],
        columns: Mapping[str, RankingColumn],
        training_metadata: TrainingMetadata | None,
    ) -> Self:
        """Create a ranking with a row for each of `names`, and `columns` as its other columns."""
        feature_names = arrow.from_strings(names)
        feature_indices = arrow.dictionary_encode(feature_names)[1]
        if feature_noun == MIXED_NOUN:
            is_term = arrow.match_pattern(columns["type"], f"^{TERM_TYPE}$")
            feature_indices = 2 * feature_indices + is_term
        return cls(
            feature_indices=feature_indices,
            feature_noun=feature_noun,
            feature_names=feature_names,
            # Not a lambda, so that a model can be pickled.
            compute_statistics=partial(dict, columns),
            training_metadata=training_metadata,
            notes=[],
        )

    def __len__(self) -> int:
        return len(self.feature_indices)

    def detach_from_counts(self) -> Self:
        """Return a copy with its statistics columns computed, so that the counts can be freed."""
        return replace(self, compute_statistics=partial(dict, self.compute_statistics()))

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The ranking's columns by name, in output order and without `training`.

        The first access computes the statistics. A column's name determines its type.
        """
        statistics = self.compute_statistics()
        leading_names = ("source", "type") if self.feature_noun == MIXED_NOUN else ()
        leading = {name: statistics[name] for name in leading_names}
        return {self.feature_noun: self.feature_names, **leading, **statistics}

    @cached_property
    def first_row_indices(self) -> IntArray:
        """The index of each distinct feature's first row, ascending."""
        return find_unique_indices(self.feature_indices)

    @cached_property
    def unique_names(self) -> list[str]:
        """The distinct feature names in ranking order, which is also an encoder's feature order."""
        return self._take_first_rows(self.feature_names)

    @property
    def is_table(self) -> bool:
        """True if the features are known to be columns, or both terms and columns."""
        return self.feature_noun in ("column", MIXED_NOUN)

    @cached_property
    def is_term(self) -> list[bool]:
        """Whether each distinct feature is a term. A bare list counts as terms."""
        if self.feature_noun == MIXED_NOUN:
            return [feature_type == TERM_TYPE for feature_type in self.column_types or ()]
        return [not self.is_table] * len(self.first_row_indices)

    @cached_property
    def term_part(self) -> "Ranking":
        """The ranking of the terms alone, which may be empty."""
        return self._take_features("term", self.is_term) if self.is_table else self

    @cached_property
    def column_part(self) -> "Ranking":
        """The ranking of the table columns alone, which may be empty."""
        if self.feature_noun == "column":
            return self
        return self._take_features("column", [not flag for flag in self.is_term])

    def format_bare_list(self) -> arrow.StringArray:
        """Return the distinct names, with a prefix on each term that could be read as a column."""
        if self.feature_noun != MIXED_NOUN:
            return arrow.take(self.feature_names, self.first_row_indices)
        column_names = self.column_part.unique_names
        schema = self.training_metadata.schema if self.training_metadata else None
        unscored_names = [column.name for column in schema.unscored_columns] if schema else []
        terms = qualify_terms(self.term_part.unique_names, {*column_names, *unscored_names})
        return arrow.from_strings(interleave_items(self.is_term, terms, column_names))

    @cached_property
    def df(self) -> list[str] | None:
        """Each distinct feature's document frequency as text, or None without a `df` column.

        In an edited file the cells may not be numbers.
        """
        return self._take_first_rows(self.columns["df"]) if "df" in self.columns else None

    @cached_property
    def column_types(self) -> list[str] | None:
        """Each distinct feature's `type` cell, such as `numeric`, or None without that column."""
        return self._take_first_rows(self.columns["type"]) if "type" in self.columns else None

    @cached_property
    def analyzer_options(self) -> AnalyzerOptions | None:
        """The options that the `analysis` column records, if any."""
        if "analysis" not in self.columns or not len(self):
            return None
        dictionary = self.training_metadata.dictionary if self.training_metadata else None
        return AnalyzerOptions.from_spec(self.columns["analysis"][0].as_py(), dictionary)

    def compute_idf(self) -> FloatArray:
        """Return each term's smoothed idf in the training data, as scikit-learn defines it.

        Raise DataError if the `df` column or the training metadata is missing or invalid.
        """
        terms = self.term_part
        if self.training_metadata and "df" in terms.columns:
            column = terms.columns["df"]
            df_cells = (
                column[terms.first_row_indices] if isinstance(column, np.ndarray) else terms.df
            )
            n_samples = self.training_metadata.n_samples
            with suppress(ValueError):
                df = np.array(df_cells, float)
                if np.all((df >= 0) & (df <= n_samples)):
                    return compute_idf(df, n_samples)
        raise DataError(
            "`--weight tfidf` needs a ranking's df column and the training cell of its first row, "
            f"but they are missing or invalid in {self.source_name}; pass the ranking as featsel "
            "score wrote it"
        )

    def validate_terms(self, analyzer_options: AnalyzerOptions) -> None:
        """Raise DataError, naming the line, for a term that `analyzer_options` cannot produce.

        Such a term would never match. Terms ranked under version 1 of the word rules are accepted.
        """
        from featsel_cli.text.normalizer import TermNormalizer

        normalizer = TermNormalizer(analyzer_options)
        split_words = self._find_split_words(analyzer_options)
        for line_number, term in zip(self.line_numbers, self.unique_names, strict=True):
            migrated_term = normalizer.migrate_v1_term(term)
            if migrated_term != term and self.analyzer_options:
                # Version 1 of the word rules produced this term.
                continue
            reason = normalizer.validate_term(migrated_term)
            if not reason and not split_words.isdisjoint(term.split()):
                word = min(split_words.intersection(term.split()))
                reason = (
                    f"the segmenter splits {word!r}; pass --dictionary with a file that lists it"
                )
            if reason:
                hint = f" ({BLANK_TERM_HINT})" if term == '""' else ""
                raise DataError(
                    f"{self.source_name}, line {line_number}: {truncate_text(term)!r} cannot occur "
                    f"under the analysis {analyzer_options}: {reason}{hint}"
                )

    def _find_split_words(self, analyzer_options: AnalyzerOptions) -> set[str]:
        """Return the words that the segmenter always splits, among the terms without a `df`.

        Segmentation depends on context, so a recorded `df` is better evidence than segmenting the
        term alone. The result is empty if the user dictionary's entries are unavailable.
        """
        from featsel_cli.text.analyzer import find_words_split_by_segmenter

        df_cells = self.df or [""] * len(self.unique_names)
        uncounted_terms = [
            term for term, cell in zip(self.unique_names, df_cells, strict=True) if not cell.strip()
        ]
        dictionary = analyzer_options.dictionary
        if not uncounted_terms or (dictionary and not dictionary.entries):
            return set()
        return find_words_split_by_segmenter(uncounted_terms, analyzer_options)

    def _take_features(self, feature_noun: str, mask: Sequence[bool]) -> "Ranking":
        """Return the first rows of the distinct features where `mask`, under `feature_noun`."""
        row_indices = self.first_row_indices[np.array(mask, bool)]
        columns = {
            name: column[row_indices]
            if isinstance(column, np.ndarray)
            else arrow.take(column, row_indices)
            for name, column in self.columns.items()
        }
        return replace(
            self,
            feature_indices=self.feature_indices[row_indices],
            feature_noun=feature_noun,
            feature_names=columns.pop(self.feature_noun),
            compute_statistics=partial(dict, columns),
            line_numbers=list(compress(self.line_numbers, mask)),
        )

    def _take_first_rows(self, column: RankingColumn) -> list[str]:
        """Return the cell of `column` for each distinct feature, as text."""
        if isinstance(column, np.ndarray):
            return [str(number) for number in column[self.first_row_indices].tolist()]
        return list(arrow.take(column, self.first_row_indices).to_pylist())
