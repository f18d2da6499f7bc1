"""`--weight woe`: replaces each cell by the weight of evidence of its bin or category."""

import numpy as np

from featsel_cli.core.arrays import FloatArray
from featsel_cli.core.schema import (
    CARDINALITY_THRESHOLD,
    ColumnSpec,
    ReferenceSchema,
    Schema,
    TrainingValueCounts,
)
from featsel_cli.errors import DataError, UsageError, format_list, pluralize
from featsel_cli.features.tabular.column_encoding import CategoricalEncoding
from featsel_cli.features.tabular.column_transforms import CategoryTransform, ColumnPosition
from featsel_cli.features.tabular.table_scores import is_predictive
from featsel_cli.features.tabular.training_schema import MAX_STORED_VALUE_COUNTS
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.variants import find_positive_class
from featsel_cli.scoring import formulas, one_vs_rest
from featsel_cli.scoring.contingency import ContingencyTable

_MAX_LISTED_COLUMNS = 5


class WeightOfEvidence:
    """Encodes the feature columns of `schema` by their training value counts. Thread-safe.

    A weight is ln(P(value | class) / P(value | the other rows)), as `explain` prints it. The
    weights of many categories that predict no better than chance would overfit, so they are pooled.
    """

    def __init__(
        self, schema: Schema, reference_schema: ReferenceSchema, positive_class: str | None
    ) -> None:
        """Compute the weights for `positive_class`, or else for each column's class of highest IV.

        Raise UsageError if there are no columns or --keep names one, and DataError if one has no
        value counts.
        """
        if not schema.is_table:
            raise UsageError(
                "`--weight woe` applies only to the columns of a table, but the features are "
                "terms; use `--weight tfidf`, or select columns too with --table"
            )
        feature_fields = {column.field_index for column in schema.feature_columns}
        for column in schema.passthrough_columns:
            if column.field_index in feature_fields:
                raise UsageError(
                    f"--keep cannot copy column {column.name!r}, which `--weight woe` replaces; "
                    "remove it from --keep"
                )
        classes = reference_schema.classes
        positive_index = None
        if positive_class is not None and classes:
            positive_index = find_positive_class(positive_class, classes)
        self._weights = []
        self._class_by_column = {}
        self._bin_edges = {}
        self._categories = {}
        self._noise_column_names = []
        for index, column in enumerate(schema.feature_columns):
            counts = _get_value_counts(column, reference_schema)
            tables = _build_one_vs_rest_tables(counts)
            class_index = positive_index
            if class_index is None:
                scores = formulas.compute_information_value(tables)
                class_index = one_vs_rest.find_top_class(tables, scores)
            self._class_by_column[column.name] = classes[class_index]
            table = tables.take([class_index])
            if _is_noise(column, table):
                self._noise_column_names.append(column.name)
                self._weights.append(_compute_pooled_weights(table))
            else:
                self._weights.append(formulas.compute_weight_of_evidence(table)[:, 0])
            if column.type == "categorical":
                encoding = CategoricalEncoding(
                    column.categories or (), counts.row_counts[-1] > 0, column.is_pooled
                )
                position = ColumnPosition(index, index, offset=0, entry_index=0)
                self._categories[index] = CategoryTransform(encoding, position, schema)
            else:
                self._bin_edges[index] = np.array(counts.bin_edges)

    def transform(self, batch: Batch) -> FloatArray:
        """Return the weight of each cell of `batch`, shape (n_feature_columns, n_rows).

        A value that no training row had gets 0, unless the column has a pool for it.
        """
        weights = np.empty((len(self._weights), len(batch)))
        numbers = batch.take_numeric_features(np.arange(len(self._bin_edges)))
        if not isinstance(numbers, np.ndarray):
            numbers = numbers.toarray()
        for (index, edges), values in zip(self._bin_edges.items(), numbers, strict=True):
            value_indices = np.where(np.isnan(values), -1, edges.searchsorted(values))
            weights[index] = self._weights[index][value_indices]
        for index, categories in self._categories.items():
            _, value_indices, is_known = categories.transform_dense(batch)
            weights[index] = np.where(is_known, self._weights[index][value_indices], 0)
        return weights

    def format_notes(self) -> list[str]:
        """Return notes on the class of the weights, any pooling, and unseen categories so far."""
        classes = set(self._class_by_column.values())
        if not classes:
            return ["no column is selected, so `--weight woe` has no effect"]
        notes = []
        if len(classes) == 1:
            notes.append(f"weight of evidence for {classes.pop()!r}")
        else:
            pairs = [f"{name!r} in {column}" for column, name in self._class_by_column.items()]
            notes.append(
                f"weight of evidence for {format_list(pairs, _MAX_LISTED_COLUMNS)} (choose one "
                "class with `--positive CLASS`)"
            )
        if self._noise_column_names:
            names = format_list(self._noise_column_names, _MAX_LISTED_COLUMNS)
            notes.append(f"all values pooled, as they predict no better than chance, in {names}")
        unseen_count = sum(column.unseen_count for column in self._categories.values())
        if unseen_count:
            notes.append(f"{pluralize(unseen_count, 'cell')} of a new category written as 0")
        return notes


def _get_value_counts(column: ColumnSpec, reference_schema: ReferenceSchema) -> TrainingValueCounts:
    """Return the value counts of `column`. Raise DataError if they are absent or misshapen."""
    counts = column.value_counts
    source_name = reference_schema.source_name
    if counts is None:
        raise DataError(
            f"`--weight woe` needs the training counts of column {column.name!r} as {column.type}, "
            f"but {source_name} lacks them; run featsel score again, with a method other than f, "
            f"and with --top if columns × values × classes exceeds {MAX_STORED_VALUE_COUNTS:,}"
        )
    if column.type == "categorical":
        value_count = len(column.categories or ()) + column.is_pooled + 1
    else:
        value_count = len(counts.bin_edges) + 2
    lengths = [len(row) for row in (counts.row_counts, *counts.class_row_counts)]
    if lengths != [value_count] * (len(reference_schema.classes) + 1):
        raise DataError(
            f"{source_name}: the value counts of column {column.name!r} do not match its values "
            "and the classes; run featsel score again"
        )
    return counts


def _build_one_vs_rest_tables(counts: TrainingValueCounts) -> ContingencyTable:
    """Return the table of each class against the other rows, shape (n_values, 2, n_classes)."""
    in_class_counts = np.array(counts.class_row_counts, float).T
    rest_counts = np.array(counts.row_counts)[:, np.newaxis] - in_class_counts
    return ContingencyTable(np.stack([in_class_counts, rest_counts], axis=1))


def _is_noise(column: ColumnSpec, table: ContingencyTable) -> bool:
    """Return True if `column` has many categories, which predict no better than by chance.

    `table` has shape (n_values, 2, 1), and its last value is "missing".
    """
    has_many_values = len(column.categories or ()) > CARDINALITY_THRESHOLD
    return has_many_values and not is_predictive(table.counts[:-1, :, 0].astype(np.int64))


def _compute_pooled_weights(table: ContingencyTable) -> FloatArray:
    """Return the weight of each value of `table` if all but the last, "missing", form one pool."""
    pooled_table = ContingencyTable(np.stack([table.counts[:-1].sum(axis=0), table.counts[-1]]))
    weights = formulas.compute_weight_of_evidence(pooled_table)[:, 0]
    return np.repeat(weights, [len(table.counts) - 1, 1])
