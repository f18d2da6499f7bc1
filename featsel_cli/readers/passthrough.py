"""The --keep columns, which are copied from the input to a table of predictions."""

from collections import Counter
from collections.abc import Sequence

from featsel_cli.core import arrow
from featsel_cli.core.schema import Layout, Schema
from featsel_cli.errors import UsageError
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.batch import Batch, build_projection


def build_output_names(schema: Schema, result_names: Sequence[str]) -> list[str]:
    """Return the names of the --keep columns of `schema`, followed by `result_names`.

    Raise UsageError if a name occurs twice.
    """
    names = [*(column.name for column in schema.passthrough_columns), *result_names]
    duplicates = [name for name, count in Counter(names).items() if count > 1]
    if duplicates:
        raise UsageError(
            f"the output would have two columns named {duplicates[0]!r}; remove it from --keep"
        )
    return names


def build_passthrough_projection(layout: Layout) -> ColumnProjection:
    """Return the columns to read from an input with `layout`, including the --keep columns."""
    field_indices = [column.field_index for column in layout.schema.passthrough_columns]
    return build_projection(layout).include_columns(field_indices)


def get_passthrough_columns(batch: Batch) -> list[arrow.Array]:
    """Return the --keep columns of `batch`, which was read with the passthrough projection."""
    return [
        get_column(batch, column.field_index) for column in batch.layout.schema.passthrough_columns
    ]


def get_column(batch: Batch, field_index: int) -> arrow.Array:
    """Return column `field_index` of `batch`, from its sparse matrix if it is stored only there."""
    if field_index in batch.rows.columns:
        return batch.rows.columns[field_index]
    return arrow.from_numpy(batch.rows.sparse_matrix[:, [field_index]].toarray()[:, 0])
