"""A trained classifier: its features, their encoding and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsel_cli.core.arrays import BoolArray, offsets_to_row_indices
from featsel_cli.core.schema import Dialect, Layout, Schema
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.features.encoding import SUBLINEAR_TFIDF, EncoderOptions, FeatureEncoder
from featsel_cli.features.factory import create_feature_source
from featsel_cli.features.tabular.column_encoding import ColumnEncoding
from featsel_cli.features.union.names import expand_term_mask, interleave_items, qualify_terms
from featsel_cli.models.calibration import Calibration
from featsel_cli.models.linear import LinearModel, TargetType
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.selection.ranking import Ranking, TrainingMetadata


@dataclass(frozen=True)
class TrainedModel:
    """Everything that `predict` needs in order to classify new data."""

    ranking: Ranking
    """The terms or columns, with the statistics and metadata of the model's training data."""
    target_type: TargetType
    linear_model: LinearModel
    column_encodings: Sequence[ColumnEncoding]
    """One for each table column in `ranking`. A term needs none, as it is one feature."""
    calibration: Calibration | None
    """None in a model that an earlier release saved."""

    @property
    def training_metadata(self) -> TrainingMetadata:
        assert self.ranking.training_metadata
        return self.ranking.training_metadata

    @property
    def classes(self) -> list[str]:
        """The class names, in the order of the model's weight rows."""
        return self.training_metadata.classes

    @cached_property
    def schema(self) -> Schema:
        """The schema of the training data, with the feature columns in the order of `ranking`."""
        schema = self.training_metadata.schema
        assert schema
        if not schema.is_table:
            return schema
        columns_by_name = {column.name.strip(): column for column in schema.feature_columns}
        names = self.ranking.column_part.unique_names
        return replace(
            schema, feature_columns=tuple(columns_by_name[name.strip()] for name in names)
        )

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of each weighted feature: a term, or `age`, `age missing` or `color=red`."""
        if not self.ranking.is_table:
            return self.ranking.unique_names
        columns = zip(self.ranking.column_part.unique_names, self.column_encodings, strict=True)
        column_features = [
            feature_name
            for column_name, encoding in columns
            for feature_name in encoding.format_feature_names(column_name)
        ]
        terms = qualify_terms(self.ranking.term_part.unique_names, set(column_features))
        return interleave_items(self._is_term_output, terms, column_features)

    def find_rows_with_known_feature(self, matrix: CsrMatrix, batch: Batch | None) -> BoolArray:
        """Return a mask of the rows that have a term, a number or a category of the model.

        `matrix` is the encoding of `batch`, which only a model with columns needs.
        """
        if not self.column_encodings or batch is None:
            return np.asarray(matrix.indptr[1:] > matrix.indptr[:-1])
        is_known_entry = (matrix.data != 0) & self._is_evidence_output[matrix.indices]
        is_known = np.zeros(len(batch), bool)
        is_known[offsets_to_row_indices(matrix.indptr)[is_known_entry]] = True
        numbers = batch.numeric_block.values
        if isinstance(numbers, np.ndarray):
            # A number that equals its column's center is encoded as 0.
            is_known |= ~np.isnan(numbers).all(axis=0)
        return is_known

    def create_encoder(self) -> FeatureEncoder:
        """Create the encoder of batches whose feature columns are those of `schema`."""
        layout = Layout(Dialect(self.ranking.source_name, "jsonl"), self.schema)
        source = create_feature_source(layout, self.ranking.analyzer_options or AnalyzerOptions())
        return source.create_encoder(self.build_encoder_options())

    def build_encoder_options(self) -> EncoderOptions:
        """Return the options that encode new data as the training data was encoded."""
        ranking = self.ranking
        return EncoderOptions(
            feature_names=ranking.unique_names,
            source_name=ranking.source_name,
            analyzer_options=ranking.analyzer_options,
            weighting=SUBLINEAR_TFIDF,
            idf=ranking.compute_idf() if ranking.analyzer_options else None,
            column_encodings=self.column_encodings,
            is_term=ranking.is_term,
        )

    @cached_property
    def _is_term_output(self) -> BoolArray:
        """The mask of the weighted features that are terms."""
        output_counts = [encoding.output_count for encoding in self.column_encodings]
        return expand_term_mask(self.ranking.is_term, output_counts)

    @cached_property
    def _is_evidence_output(self) -> BoolArray:
        """The mask of the weighted features that count as known: all but the missing indicators.

        Those count too if every column has one, since training then saw each of them missing.
        """
        is_evidence = np.ones(len(self._is_term_output), bool)
        encodings = self.column_encodings
        if self._is_term_output.any() or not all(item.has_missing_indicator for item in encodings):
            keys = [key for encoding in encodings for key in encoding.list_feature_keys()]
            is_evidence[~self._is_term_output] = [key != "missing" for key in keys]
        return is_evidence
