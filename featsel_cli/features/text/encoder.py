"""Encodes documents over a fixed list of terms, as a weighted matrix or as filtered text."""

import copy
from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple, Self

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import CsrArray, FloatArray, IntArray
from featsel_cli.core.schema import Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.encoding import (
    SUBLINEAR_TFIDF,
    EncoderOptions,
    TextFilter,
    TrainingMatrix,
    TrainingRows,
)
from featsel_cli.features.protocols import BatchMapper
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING, AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.text.vectorizer import FixedVocabularyVectorizer
from featsel_cli.text.weighting import apply_weighting, compute_idf


class TextEncoder:
    """The `FeatureEncoder` of text. Matrix column i is `terms[i]`.

    `weighting` and `idf` are as in `EncoderOptions`. Only training needs `schema`.
    """

    def __init__(
        self,
        analyzer_options: AnalyzerOptions,
        terms: Sequence[str],
        weighting: str = DEFAULT_TERM_WEIGHTING,
        idf: FloatArray | None = None,
        schema: Schema | None = None,
    ) -> None:
        """Encode `terms` in order, under `weighting`; tf-idf requires each term's `idf`.

        Only `load_training_rows` needs `schema`.
        """
        self._analyzer_options = analyzer_options
        self._terms = terms
        self._weighting = weighting
        self._idf = idf
        self._schema = schema or Schema()
        self._vectorizer = FixedVocabularyVectorizer(analyzer_options, terms)
        self._lock = Lock()
        self._empty_document_count = 0

    @classmethod
    def from_options(cls, schema: Schema, options: EncoderOptions) -> Self:
        """Create an encoder of the terms and weighting in `options`, for input with `schema`."""
        assert options.analyzer_options
        return cls(
            options.analyzer_options, options.feature_names, options.weighting, options.idf, schema
        )

    def copy_for_new_input(self) -> Self:
        """Return an encoder that shares this one's vocabulary, and has counted no documents."""
        encoder = copy.copy(self)
        encoder._empty_document_count = 0
        return encoder

    def transform(self, batch: Batch, keep_missing: bool = False) -> CsrMatrix:
        """Return the weighted term matrix of `batch`, and count its empty documents.

        `keep_missing` is ignored.
        """
        return self.transform_texts(batch.get_text_columns())

    def transform_texts(self, text_columns: Sequence[arrow.StringArray]) -> CsrMatrix:
        """Return the weighted (n_documents, n_terms) matrix, counted over all `text_columns`.

        Documents with none of the terms are added to the count that the summary notes report.
        """
        counts = self._vectorizer.count_features(text_columns)
        self._count_empty_documents(counts.indptr)
        return _weight_counts(counts, self._weighting, self._idf)

    def get_feature_names_out(self) -> list[str]:
        """Return the terms, in matrix column order."""
        return list(self._terms)

    def create_text_filter(self, escape: Callable[[str], str] = str) -> TextFilter:
        """Return a function that reduces each text column of a batch to the selected terms.

        Each term is written as one token, with underscores in n-grams, and passed through `escape`.
        """
        tokens = arrow.from_strings([escape(term.replace(" ", "_")) for term in self._terms])

        def filter_texts(batch: Batch) -> list[arrow.StringArray]:
            """Return the text columns with only the selected terms; count the empty documents."""
            columns = [
                self._vectorizer.extract_feature_sequences(texts)
                for texts in batch.get_text_columns()
            ]
            self._count_empty_documents(np.sum([offsets for _, offsets in columns], axis=0))
            return [
                arrow.join_segments(arrow.take(tokens, term_indices), offsets, " ")
                for term_indices, offsets in columns
            ]

        return filter_texts

    def get_categories(self, feature_index: int) -> None:
        """Return None, since a term has no categories."""

    def encode_categories(self, batch: Batch, feature_index: int) -> IntArray:
        """Raise KeyError, since a term has no categories."""
        raise KeyError(f"term {self._terms[feature_index]!r} has no categories")

    def load_training_rows(self, map_batches: BatchMapper) -> TrainingRows:
        """Read every batch, and return its unweighted counts of the selected terms, in memory."""

        def count_terms(batch: Batch) -> CsrArray:
            """Return the int32 counts of the selected terms, shape (len(batch), n_terms)."""
            counts = self._vectorizer.count_features(batch.get_text_columns())
            # `astype` copies the counts, which are a view of a buffer as long as the text.
            return counts.to_scipy(len(self._terms)).astype(np.int32)

        return _TextRows(list(map_batches(count_terms)), self._schema, self._analyzer_options)

    def format_notes(self, row_count: int) -> list[str]:
        """Return a note on how many of the `row_count` documents have no selected term."""
        empty_count = self._empty_document_count
        return [f"{empty_count:,} ({empty_count / row_count:.1%}) empty after filtering"]

    def format_prediction_notes(self) -> list[str]:
        """Return a note on how many documents had none of the model's terms, or [] if none."""
        if not self._empty_document_count:
            return []
        return [f"{self._empty_document_count:,} with none of the model's terms"]

    def _count_empty_documents(self, offsets: IntArray) -> None:
        """Add the documents without terms, the empty ranges of `offsets`, to the running count."""
        empty_count = int(np.count_nonzero(offsets[1:] == offsets[:-1]))
        with self._lock:
            self._empty_document_count += empty_count


class _TextRows(NamedTuple):
    """The `TrainingRows` of text: the term counts of each batch."""

    batch_counts: list[CsrArray]
    schema: Schema
    analyzer_options: AnalyzerOptions

    def fit_transform(self) -> TrainingMatrix:
        """Return the rows as sublinear tf-idf, with the document frequencies of these rows."""
        from scipy import sparse

        df = np.sum([_count_document_frequencies(counts) for counts in self.batch_counts], axis=0)
        idf = compute_idf(df, sum(counts.shape[0] for counts in self.batch_counts))
        # Weighting by batch keeps its temporary arrays small.
        matrix = sparse.vstack([_apply_tfidf(counts, idf) for counts in self.batch_counts], "csr")
        return TrainingMatrix(
            matrix=matrix, schema=self.schema, analyzer_options=self.analyzer_options, df=df
        )


def compute_tfidf_matrix(counts: CsrArray, training_counts: CsrArray) -> CsrArray:
    """Return the sublinear tf-idf of `counts`, with the idf of `training_counts`.

    Both have shape (n_documents, n_terms), over the same terms.
    """
    idf = compute_idf(_count_document_frequencies(training_counts), training_counts.shape[0])
    return _apply_tfidf(counts, idf)


def _apply_tfidf(counts: CsrArray, idf: FloatArray) -> CsrArray:
    """Return the sublinear tf-idf of `counts`, shape (n_documents, n_terms), with `idf`."""
    weighted = _weight_counts(CsrMatrix.from_scipy(counts), SUBLINEAR_TFIDF, idf)
    return weighted.to_scipy(counts.shape[1])


def _count_document_frequencies(counts: CsrArray) -> IntArray:
    """Return the number of documents (rows of `counts`) that contain each term (column)."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _weight_counts(counts: CsrMatrix, weighting: str, idf: FloatArray | None) -> CsrMatrix:
    """Return `counts` under `weighting`. The tf-idf weightings give rows of unit length."""
    if weighting == SUBLINEAR_TFIDF:
        sublinear_counts = CsrMatrix(1 + np.log(counts.data), counts.indices, counts.indptr)
        return apply_weighting(sublinear_counts, "tfidf", idf)
    return apply_weighting(counts, weighting, idf)
