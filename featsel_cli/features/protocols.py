"""The interfaces that text, tables and their union implement, in the order of the pipeline.

A `FeatureSource` creates an `Accumulator`, which reduces batches to `FeatureCounts`. Those create
the `FeatureStatistics` that selection reads. The source also creates the `FeatureEncoder` that
applies a selection, and the `InMemoryDataset` that cross-validation splits into folds.

A feature index is a position in the `FeatureCounts`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import AnyArray, BoolArray, CsrArray, FloatArray, IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.features.class_counts import ClassCounter, ClassCounts
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.selection import BinsOption
from featsel_cli.options.stopwords import StopWordSpec
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.scoring.methods import ScoringMethod, get_method

if TYPE_CHECKING:
    from featsel_cli.features.encoding import EncoderOptions, FeatureEncoder
    from featsel_cli.features.row_store import RowStore
    from featsel_cli.readers.dataset import Dataset

ResultT = TypeVar("ResultT")
PartialT = TypeVar("PartialT")
CountsT_co = TypeVar("CountsT_co", bound="FeatureCounts", covariant=True)

FeatureLabelMatrices = tuple[CsrArray, CsrArray]
"""Rows by features (term counts or value indicators), and the same rows by classes (0 or 1)."""

StatisticColumns = dict[str, arrow.StringArray | AnyArray]
"""Output columns by name, in output order."""


class BatchMapper(Protocol):
    """One pass over the labeled rows, such as `Dataset.map_batches`."""

    def __call__(self, function: Callable[[Batch], ResultT], /) -> Iterable[ResultT]:
        """Return the result of `function` for each batch, in input order."""


class StatisticsNeeds(NamedTuple):
    """The sums that an accumulator must collect for a set of scoring methods."""

    term_moments: bool = False
    """Each term's occurrences and squared counts, in addition to its document frequency."""
    numeric_moments: bool = False
    """Each numeric column's mean and variance by class."""
    value_counts: bool = True
    """Each column's rows by bin or category, and class."""
    documents: bool = False
    """Each document's term counts, so that --resamples need not tokenize it again."""

    @classmethod
    def from_methods(cls, methods: Sequence[ScoringMethod]) -> Self:
        """Return the union of the sums that `methods` need."""
        return cls(
            term_moments=any(method.needs_moments for method in methods),
            numeric_moments=any(method.needs_numeric_values for method in methods),
            value_counts=any(not method.needs_numeric_values for method in methods),
        )


class FeatureSource(Protocol):
    """The features of a schema: the terms of its text, its columns, or both."""

    row_noun: str
    feature_noun: str

    @property
    def analyzer_options(self) -> AnalyzerOptions | None:
        """The options that turn text into terms, or None if the source has no text."""

    def check_text_options(self, option_names: Sequence[str]) -> None:
        """Raise UsageError if text-only `option_names` were given and the source has no text."""

    def suggest_options(self, sample: Batch) -> list[str]:
        """Return summary notes that recommend options for data like `sample`."""

    def resolve_schema(
        self, batches: Iterable[tuple[Batch, LabelIndices]], class_counter: ClassCounter
    ) -> Schema:
        """Consume `batches`, and return the schema with the column types that their values show.

        Each batch comes with the result of `class_counter.add_labels`.
        """

    def create_accumulator(
        self, needs: StatisticsNeeds, jobs: int | None
    ) -> "Accumulator[Any, FeatureCounts]":
        """Create an empty accumulator of the sums in `needs`, which uses up to `jobs` threads."""

    def create_encoder(self, options: "EncoderOptions") -> "FeatureEncoder":
        """Create the encoder that reduces a batch to the selected features."""

    def materialize(
        self, batches: Sequence[Batch], training_row_count: int, jobs: int | None
    ) -> "InMemoryDataset":
        """Return `batches` as an in-memory dataset; test rows start at `training_row_count`."""


class Accumulator(Protocol[PartialT, CountsT_co]):
    """Reduces a stream of batches to counts by feature and class."""

    def aggregate_batch(self, batch: Batch, labels: LabelIndices) -> PartialT:
        """Reduce `batch` and its `labels` to a partial result for `merge_partial`. Thread-safe."""

    def merge_partial(self, partial: PartialT) -> None:
        """Add a partial result. Call this in input order, so that float sums are reproducible."""

    def finalize(self, class_counts: ClassCounts, class_permutation: IntArray) -> CountsT_co:
        """Return the counts by feature and class of all merged batches. Call this once.

        `class_permutation` maps each class id to its index in `class_counts`.
        """


class FeatureCounts(Protocol):
    """The result of counting: all that scoring needs to know about the data."""

    @property
    def row_noun(self) -> str:
        """The word for a row in messages: `document` or `row`."""

    @property
    def feature_noun(self) -> str:
        """The word for a feature in messages: `term`, `column` or `feature`."""

    @property
    def class_counts(self) -> ClassCounts:
        """The names and sizes of the classes of the counted rows."""

    @property
    def analyzer_options(self) -> AnalyzerOptions | None:
        """The options that produced the terms, or None if the features are not terms."""

    def __len__(self) -> int:
        """Return the number of features."""

    def replace_class_counts(self, class_counts: ClassCounts) -> Self:
        """Return a copy that has `class_counts`."""

    def format_notes(self) -> list[str]:
        """Return summary notes on feature values that were altered, such as merged categories."""

    def build_training_schema(self, feature_indices: IntArray) -> Schema | None:
        """Return the schema by which new data is read for the selection `feature_indices`."""

    def load_rows(
        self, open_dataset: Callable[[], "Dataset"], needs: StatisticsNeeds, bins: BinsOption
    ) -> "RowStore":
        """Return the counted rows in memory, to recount the sums in `needs` for any subset.

        `open_dataset` reopens the input, and `bins` is the value of --bins.
        """

    def compute_psi(
        self,
        feature_indices: IntArray,
        map_drift_batches: BatchMapper,
        open_dataset: Callable[[], "Dataset"],
        bins: BinsOption,
    ) -> FloatArray:
        """Return each feature's population stability index between the input and the drift data.

        The drift data must be matched to a ranking of `feature_indices`, in that order.
        """

    def create_statistics(
        self, jobs: int | None, map_batches: BatchMapper | None = None
    ) -> "FeatureStatistics":
        """Return the `FeatureStatistics` that score these counts on up to `jobs` threads.

        `map_batches` rereads the rows, and is required only for a second pass.
        """


class ClassScores(NamedTuple):
    """One-vs-rest scores of the (feature, class) pairs in which the feature is over-represented."""

    feature_indices: IntArray
    class_indices: IntArray
    scores: FloatArray

    def take(self, selector: IntArray | BoolArray) -> "ClassScores":
        """Return the pairs that `selector`, a mask or an array of indices, selects."""
        return ClassScores(*(array[selector] for array in self))


class IndicatorMetadata(NamedTuple):
    """Describes a second-pass matrix that has one indicator for each value of each column."""

    column_indices: IntArray
    """The column of each indicator, shape (n_indicators,)."""
    is_inverted: BoolArray
    """True for an indicator that marks the rows without its value, shape (n_indicators,)."""
    is_high_cardinality: BoolArray
    """True for a column whose score needs a correction for chance, shape (n_columns,)."""
    term_indices: IntArray = np.zeros(0, np.int64)
    """The columns that are terms. Each has one indicator, which holds its counts."""

    @property
    def is_term(self) -> BoolArray:
        """True for each of `term_indices`, shape (n_columns,)."""
        return np.isin(np.arange(len(self.is_high_cardinality)), self.term_indices)

    @classmethod
    def from_term_count(cls, term_count: int) -> Self:
        """Describe a matrix that has only the counts of `term_count` terms."""
        return cls(
            column_indices=np.arange(term_count),
            is_inverted=np.zeros(term_count, bool),
            is_high_cardinality=np.zeros(term_count, bool),
            term_indices=np.arange(term_count),
        )


class ValueSampler(NamedTuple):
    """Reads the feature values between which `--max-corr` measures association."""

    is_numeric: BoolArray
    """False for a feature whose values are category codes, shape (n_features,)."""
    sample_values: Callable[[IntArray, float], FloatArray]
    """Takes feature indices and a fraction of the rows; returns shape (n_indices, n_sampled)."""
    first_column_index: int = 0
    """The feature index at which both other fields start. Earlier features are terms."""


class FeatureValueCounts(NamedTuple):
    """The rows that have each value of one feature. A term's values are present and absent."""

    feature_noun: str
    """`term` or `column`."""
    totals: IntArray
    """Shape (n_values,)."""
    class_counts: IntArray
    """Shape (n_values, n_classes). In multilabel data, a row is counted in each of its classes."""
    bin_count: int = 0
    """The number of leading values that are ranges of a numeric column."""


class FeatureStatistics(ABC):
    """Scores, tests and describes counted features.

    `combine` is `joint`, `max` or `mean`, as in `--combine`. A returned array is parallel to
    `feature_indices` unless its method says otherwise.
    """

    df: IntArray
    """The number of rows in which each feature is present, shape (n_features,)."""
    is_high_cardinality: BoolArray
    """True for a feature with so many values that its score is corrected for chance."""

    def __init__(self, feature_counts: FeatureCounts) -> None:
        """Store `feature_counts`. Raise ParseError if its labels do not look like classes."""
        feature_counts.class_counts.validate_labels()
        self.feature_counts = feature_counts
        self.class_counts = feature_counts.class_counts
        self.feature_noun = feature_counts.feature_noun

    @abstractmethod
    def get_feature_names(self, feature_indices: IntArray) -> arrow.StringArray:
        """Return the term or column name of each of `feature_indices`."""

    @abstractmethod
    def find_scorable_features(self, method: ScoringMethod) -> tuple[IntArray, list[str]]:
        """Return the sorted indices of the features that `method` scores, and notes on the rest."""

    @abstractmethod
    def compute_scores(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray
    ) -> FloatArray:
        """Return each feature's score under `method`, over all classes."""

    @abstractmethod
    def compute_p_values(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None = None,
    ) -> FloatArray:
        """Return each feature's p-value for independence of the classes.

        Given `class_indices`, each feature is tested for its class against the rest. Under `max`,
        it is tested for the class of its score. Both have Bonferroni's correction for the classes.
        """

    @abstractmethod
    def compute_class_scores(self, method: ScoringMethod, feature_indices: IntArray) -> ClassScores:
        """Return each feature's one-vs-rest score for each class that over-represents it."""

    @abstractmethod
    def describe_features(
        self,
        method: ScoringMethod,
        combine: str,
        feature_indices: IntArray,
        class_indices: IntArray | None,
    ) -> StatisticColumns:
        """Return the ranking's columns between `score` and `training`, starting with `p_value`."""

    @abstractmethod
    def get_missing_counts(self, feature_indices: IntArray) -> IntArray:
        """Return each feature's number of missing values. Raise UsageError for text."""

    @abstractmethod
    def compute_stopword_mask(
        self, feature_indices: IntArray, stopwords: StopWordSpec
    ) -> BoolArray:
        """Return True for each feature in `stopwords`. Raise UsageError if they do not apply."""

    @abstractmethod
    def create_value_sampler(self) -> ValueSampler:
        """Create a reader of feature values. Raise UsageError if --max-corr does not apply."""

    @abstractmethod
    def scan_feature_matrix(self, feature_indices: IntArray) -> Iterable[FeatureLabelMatrices]:
        """Reread the rows; return each batch's matrix of `feature_indices` and label matrix."""

    @abstractmethod
    def describe_indicators(self, feature_indices: IntArray) -> IndicatorMetadata | None:
        """Return metadata on the columns of `scan_feature_matrix`; None if each is a feature."""

    @abstractmethod
    def compute_prefilter_scores(self, feature_indices: IntArray) -> FloatArray:
        """Return the scores by which forward selection chooses its pool of candidates."""

    @abstractmethod
    def count_values(self, feature_index: int) -> FeatureValueCounts:
        """Return the number of rows with each value of one feature, in total and by class."""

    def list_parts(self) -> "list[tuple[int, FeatureStatistics]]":
        """Return the index of the first feature, and the statistics, of each feature source."""
        return [(0, self)]

    def get_qualified_names(self, feature_indices: IntArray) -> list[str]:
        """Return a name for each of `feature_indices` that no other feature has."""
        return list(self.get_feature_names(feature_indices).to_pylist())

    def compute_term_mask(self, feature_indices: IntArray) -> BoolArray:
        """Return True for each of `feature_indices` that is a term and not a column."""
        return np.full(len(feature_indices), self.feature_noun == "term")

    def compute_df_exempt_mask(self, feature_indices: IntArray) -> BoolArray:
        """Return True for each feature that --min-df and --max-df skip; by default, for none."""
        return np.zeros(len(feature_indices), bool)

    def compute_sort_keys(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray, scores: FloatArray
    ) -> FloatArray:
        """Return the values by which features with `scores` are ranked, highest first."""
        return method.to_ranking_scores(scores)

    def create_interaction_statistics(self) -> "FeatureStatistics":
        """Return the statistics by which to measure feature interactions; by default, `self`.

        They must not hide a feature that predicts the class only jointly with another.
        """
        return self

    def compute_relevance(self, feature_indices: IntArray) -> FloatArray:
        """Return each feature's information gain in bits, under the default `combine`."""
        method = get_method("ig")
        combine = method.resolve_combine(None, self.class_counts.is_multilabel)
        return self.compute_scores(method, combine, feature_indices)

    def score_top_k_candidates(
        self, method: ScoringMethod, combine: str, feature_indices: IntArray, top_k: int
    ) -> tuple[IntArray, FloatArray]:
        """Return the indices and scores of a subset that holds the `top_k` best and their ties.

        By default, the subset is all of `feature_indices`.
        """
        return feature_indices, self.compute_scores(method, combine, feature_indices)

    def create_name_lookup(
        self, feature_indices: IntArray
    ) -> Callable[[IntArray], arrow.StringArray]:
        """Return a function from positions in `feature_indices` to distinct names to sort by."""
        return lambda positions: self.get_feature_names(feature_indices[positions])

    def create_tie_break_lookup(
        self, method: ScoringMethod, feature_indices: IntArray
    ) -> Callable[[IntArray], FloatArray] | None:
        """Return a function from positions in `feature_indices` to p-values, to order scores of 0.

        Return None if features that score 0 cannot differ in p-value.
        """
        return None

    @property
    def class_test_count(self) -> int:
        """The number of one-vs-rest tests. Those of two exclusive classes are the same test."""
        class_count = len(self.class_counts.class_names)
        return 1 if class_count == 2 and not self.class_counts.is_multilabel else class_count

    def apply_bonferroni(self, p_values: FloatArray) -> FloatArray:
        """Return one-vs-rest `p_values` corrected for the number of classes."""
        return np.minimum(p_values * self.class_test_count, 1)


class Fold(NamedTuple):
    """One split of an `InMemoryDataset` into training and test rows."""

    statistics: FeatureStatistics
    """The statistics of the training rows alone."""
    build_matrices: Callable[[IntArray], list[CsrArray]]
    """Takes feature indices; returns the classifier's input for the training and the test rows."""


class InMemoryDataset(Protocol):
    """Rows held in memory, so that any subset can be counted without reading it again."""

    class_counts: ClassCounts
    """The classes of the training and test rows together."""
    label_indicator: CsrArray
    """1 where a row has a class, shape (n_rows, n_classes)."""

    @property
    def training_counts(self) -> FeatureCounts:
        """The counts by feature and class of all training rows."""

    @property
    def training_nnz(self) -> int:
        """The number of non-zero feature values in the training rows."""

    def filter_selection_sizes(self, sizes: Sequence[int]) -> list[int]:
        """Return those of the ascending `sizes` that are worth evaluating by default."""

    def compute_duplicate_keys(self) -> tuple[IntArray, BoolArray]:
        """Return a hash of each row, and a mask of the rows whose copies count as duplicates."""

    def build_fold(
        self, train_indices: IntArray, test_indices: IntArray, with_moments: bool
    ) -> Fold:
        """Return the statistics of `train_indices`, and a builder of the train and test matrices.

        Both index arrays are sorted. `with_moments` also collects sums and sums of squares.
        """
