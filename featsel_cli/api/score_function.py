"""featsel's methods as scikit-learn score functions, for a matrix that the user already has."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse

from featsel_cli.api.messages import translate_errors
from featsel_cli.api.samples import parse_targets
from featsel_cli.core.arrays import CsrArray, FloatArray
from featsel_cli.core.schema import Schema
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.label_indicator import finalize_label_indicator
from featsel_cli.features.matrix_counts import count_matrix_columns
from featsel_cli.readers.formats.in_memory import build_label_column
from featsel_cli.readers.labels import RawLabels
from featsel_cli.scoring.methods import ScoringMethod
from featsel_cli.selection.selector import validate_class_counts
from featsel_cli.workflows.settings import Settings

_EXACT_LABEL_SCHEMA = Schema(label_form="one", label_variant_policy="exact")


@dataclass(frozen=True)
class ScoreFunction:
    """A `score_func` for scikit-learn's selectors: `SelectKBest(ScoreFunction("ig"), k=5000)`.

    A feature is present where its value is not zero, but a column that is seldom zero is binned
    like a table's. `f` reads the values themselves. For `mi-signed` the scores are magnitudes,
    since those are what is ranked.
    """

    method: str = "ig"
    combine: str | None = None

    @translate_errors
    def __post_init__(self) -> None:
        """Raise UsageError if `method` or `combine` is invalid."""
        self._parse_settings()

    @translate_errors
    def __call__(self, X: object, y: object) -> tuple[FloatArray, FloatArray]:
        """Return the score and the p-value of each column of `X`, shape (n_samples, n_features).

        Rows whose label in `y` is missing are ignored.
        """
        settings = self._parse_settings()
        method = settings.method
        matrix, labels = _load_labeled_rows(X, y, method)
        class_counter = ClassCounter(_EXACT_LABEL_SCHEMA)
        class_counts, label_indicator = finalize_label_indicator(
            class_counter, [class_counter.add_labels(labels)]
        )
        validate_class_counts(class_counts)
        combine = method.resolve_combine(
            settings.selection_options.combine, class_counts.is_multilabel
        )
        scores = np.zeros(matrix.shape[1])
        p_values = np.ones(matrix.shape[1])
        for counts, column_indices in count_matrix_columns(
            matrix, label_indicator, class_counts, method, is_sparse_input=sparse.issparse(X)
        ):
            statistics = counts.create_statistics(jobs=None)
            feature_indices = np.arange(len(counts))
            signed_scores = statistics.compute_scores(method, combine, feature_indices)
            scores[column_indices] = method.to_ranking_scores(signed_scores)
            p_values[column_indices] = statistics.compute_p_values(method, combine, feature_indices)
        return scores, p_values

    def _parse_settings(self) -> Settings:
        """Return `method` and `combine` as Settings. Raise UsageError if one is invalid."""
        return Settings.from_options(method=self.method, combine=self.combine)


def _load_labeled_rows(X: object, y: object, method: ScoringMethod) -> tuple[CsrArray, RawLabels]:
    """Return the rows of `X` that have a label in `y`, as a CSR matrix, and those labels.

    Raise DataError if the lengths differ, or if `method` cannot score the values of `X`.
    """
    label_values = parse_targets(y)
    labels = RawLabels.from_column(build_label_column(label_values), _EXACT_LABEL_SCHEMA)
    matrix = _to_validated_csr(X, len(labels.labels_per_row), method)
    if labels.is_labeled.all():
        return matrix, labels
    label_column = build_label_column(list(compress(label_values, labels.is_labeled)))
    matrix = matrix[np.flatnonzero(labels.is_labeled)]
    return matrix, RawLabels.from_column(label_column, _EXACT_LABEL_SCHEMA)


def _to_validated_csr(X: object, row_count: int, method: ScoringMethod) -> CsrArray:
    """Return a float CSR copy of `X` without duplicate entries or stored zeros.

    Raise DataError unless it has `row_count` rows of values that `method` can score.
    """
    matrix = sparse.csr_array(X, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2 or matrix.shape[0] != row_count:
        raise DataError(
            f"expected X to be a matrix with one row for each of the {row_count:,} labels in y, "
            f"got shape {matrix.shape}"
        )
    if not np.isfinite(matrix.data).all():
        raise DataError("X contains NaN or infinity; impute or remove those values first")
    if not method.needs_numeric_values and matrix.data.min(initial=0) < 0:
        raise DataError(
            f"method {method.name!r} needs non-negative counts or weights, but X has negative "
            "values; use method 'f'"
        )
    return matrix
