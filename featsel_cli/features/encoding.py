"""The interface of the encoders, which convert batches to matrices of the selected features."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.protocols import BatchMapper
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING, AnalyzerOptions
from featsel_cli.options.selection import BinsOption
from featsel_cli.readers.batch import Batch

if TYPE_CHECKING:
    from featsel_cli.features.tabular.column_encoding import ColumnEncoding
    from featsel_cli.features.tabular.evidence import WeightOfEvidence

SUBLINEAR_TFIDF = "sublinear-tfidf"
"""The classifier's term weighting: tf-idf with 1 + log(count), scikit-learn's `sublinear_tf`."""

TextFilter = Callable[[Batch], list[arrow.StringArray]]
"""Returns each text column of a batch, reduced to the selected terms."""


class EncoderOptions(NamedTuple):
    """The selected features and how to encode them. Each encoder reads the fields of its kind."""

    feature_names: Sequence[str]
    source_name: str = "the selection"
    """The name of the ranking or model, for messages."""
    analyzer_options: AnalyzerOptions | None = None
    weighting: str = DEFAULT_TERM_WEIGHTING
    """One of `TERM_WEIGHTINGS`, or `SUBLINEAR_TFIDF`."""
    idf: FloatArray | None = None
    """Shape (n_terms,). The tf-idf weightings require it."""
    column_encodings: Sequence["ColumnEncoding"] = ()
    """A model's fitted encoding of each column. Without these, numbers are not scaled."""
    is_term: Sequence[bool] = ()
    """Which of `feature_names` are terms. Only mixed input needs it."""
    bins: BinsOption = None
    """The value of --bins, by which `load_training_rows` bins numeric columns."""
    evidence: "WeightOfEvidence | None" = None
    """If given, each column is one matrix column, which holds its weight of evidence."""


class TrainingMatrix(NamedTuple):
    """The classifier's input, and the fitted state that encodes new data in the same way."""

    matrix: CsrArray
    """Shape (n_samples, n_features_out)."""
    schema: Schema
    """The input's schema, with every column type resolved."""
    analyzer_options: AnalyzerOptions | None = None
    df: IntArray | None = None
    """The document frequency of each term."""
    column_encodings: Sequence["ColumnEncoding"] = ()


class TrainingRows(Protocol):
    """The selected features of all training rows, in memory."""

    def fit_transform(self) -> TrainingMatrix:
        """Fit the classifier's encoding to the rows; return their matrix and the fitted state."""


class FeatureEncoder(Protocol):
    """Encodes the selected features of a batch. Implementations are thread-safe."""

    def transform(self, batch: Batch, keep_missing: bool = False) -> CsrMatrix:
        """Return the selected features of `batch` as a CSR matrix with sorted indices.

        With `keep_missing`, a missing unscaled number stays NaN instead of becoming the mean.
        """

    def get_feature_names_out(self) -> list[str]:
        """Return the name of each matrix column."""

    def create_text_filter(self, escape: Callable[[str], str] = str) -> TextFilter | None:
        """Return a function that reduces a batch's text to the selected terms; None for a table.

        Each term is written as `escape(term)`.
        """

    def get_categories(self, feature_index: int) -> tuple[str, ...] | None:
        """Return the training categories of the schema's feature column `feature_index`, if any."""

    def encode_categories(self, batch: Batch, feature_index: int) -> IntArray:
        """Return each row's index in `get_categories(feature_index)`, or a negative code."""

    def load_training_rows(self, map_batches: BatchMapper) -> TrainingRows:
        """Read every batch, and return the selected features in memory, ready for fitting."""

    def format_notes(self, row_count: int) -> list[str]:
        """Return the summary notes of `filter` on the `row_count` rows encoded so far."""

    def format_prediction_notes(self) -> list[str]:
        """Return the summary notes of `predict` on the rows encoded so far."""
