"""What a ranking or model records about its columns: their categories and value counts."""

from itertools import compress

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.core.schema import CARDINALITY_THRESHOLD, ColumnSpec, Schema, TrainingValueCounts
from featsel_cli.features.tabular.categories import create_category_encoder
from featsel_cli.features.tabular.column_counts import (
    MAX_RARE_VALUE_ROWS,
    ColumnCounts,
    ColumnSummary,
)
from featsel_cli.features.tabular.schema_resolver import compute_stored_mean

MAX_STORED_VALUE_COUNTS = 100_000
"""Value counts are stored only if the columns' values times the classes are at most this many."""


def describe_columns(column_counts: ColumnCounts, schema: Schema) -> tuple[ColumnSpec, ...]:
    """Return the spec in `schema` of each counted column, with its categories and value counts."""
    columns = column_counts.columns
    class_count = len(column_counts.class_counts.class_names)
    specs_by_name = {spec.name: spec for spec in schema.feature_columns}
    specs = []
    counts_by_column = []
    for column in columns:
        spec = specs_by_name.get(column.name)
        counts = column.counts[: len(column.counts) - bool(column.missing_count)]
        if spec and column.base_type == "categorical":
            spec, counts = _pool_categories(spec, column, schema.na_values)
        specs.append(spec)
        counts_by_column.append(counts)
    # Under `-m f`, no values were counted.
    cell_count = class_count * sum(map(len, counts_by_column))
    if not 0 < cell_count <= MAX_STORED_VALUE_COUNTS:
        return tuple(spec._replace(value_counts=None) for spec in specs if spec)
    return tuple(
        (spec or _create_indexed_spec(column))._replace(
            value_counts=_build_value_counts(column, counts, column_counts.label_set_indicator)
        )
        for column, spec, counts in zip(columns, specs, counts_by_column, strict=True)
    )


def _pool_categories(
    spec: ColumnSpec, column: ColumnSummary, na_values: frozenset[str]
) -> tuple[ColumnSpec, IntArray]:
    """Return `spec` without rare categories, and the rows by class of its categories and any pool.

    Categories that `spec` already lists, as a file or a ranking declared them, keep their order.
    """
    names = column.category_names
    if spec.categories or spec.is_pooled:
        categories = spec.categories or ()
        encode_cells = create_category_encoder(categories, spec.variant_policy, na_values)
        codes = encode_cells(arrow.from_strings(names))
    else:
        categories = tuple(names)
        codes = np.arange(len(names))
    name_counts = column.counts[: len(names)]
    counts = np.zeros((len(categories), name_counts.shape[1]), np.int64)
    np.add.at(counts, codes[codes >= 0], name_counts[codes >= 0])
    is_kept = np.ones(len(categories), bool)
    if spec.is_pooled or max(len(categories), len(names)) > CARDINALITY_THRESHOLD:
        is_kept = counts.sum(axis=1) > MAX_RARE_VALUE_ROWS
    is_pooled = spec.is_pooled or not is_kept.all()
    counts = counts[is_kept]
    if is_pooled:
        counts = np.vstack([counts, name_counts.sum(axis=0) - counts.sum(axis=0)])
    spec = spec._replace(categories=tuple(compress(categories, is_kept)), is_pooled=is_pooled)
    return spec, counts


def _create_indexed_spec(column: ColumnSummary) -> ColumnSpec:
    """Return the spec of a feature of svmlight input, whose schema lists none."""
    mean = compute_stored_mean(column.total, int(column.counts.sum()) - column.missing_count)
    return ColumnSpec(column.name, column.index_in_type, type="numeric", mean=mean)


def _build_value_counts(
    column: ColumnSummary, counts: IntArray, label_set_indicator: FloatArray | None
) -> TrainingValueCounts:
    """Return `counts`, shape (n_values, n_label_sets), and the missing cells, both by class."""
    # Lists are several times as fast as NumPy on so few numbers, and a table may be very wide.
    rows = counts.tolist()
    rows.append(column.counts[-1].tolist() if column.missing_count else [0] * counts.shape[1])
    row_counts = tuple(map(sum, rows))
    if label_set_indicator is not None:
        rows = (rows @ label_set_indicator.T).astype(np.int64).tolist()
    return TrainingValueCounts(
        bin_edges=tuple(column.bin_edges.tolist()),
        row_counts=row_counts,
        class_row_counts=tuple(zip(*rows, strict=True)),
    )
