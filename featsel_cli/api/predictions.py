"""Converts the columns of predictions to Python values, for a DataFrame or a single record."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.models.predictor import Predictor
from featsel_cli.workflows.predict import PredictedBatch

if TYPE_CHECKING:
    import pandas as pd


class Prediction(NamedTuple):
    """The result of `Model.predict_one`: one row of `Model.predict`."""

    predicted: Any
    """The class, or a list of them for several labels. Below `min_probability`, None or []."""
    margin: float
    probability: float | list[float] | None = None
    """That of `predicted`. None if the model was saved by an earlier release."""
    classes: list[Any] | None = None
    """With `top_classes`, like `probabilities`."""
    probabilities: list[float] | None = None
    why: list[str] | None = None


def build_prediction_frame(
    batches: Sequence[PredictedBatch],
    kept_names: Sequence[str],
    predictor: Predictor,
    class_values: Sequence[object],
) -> "pd.DataFrame":
    """Return the rows of one or more `batches`, whose --keep columns are named `kept_names`."""
    import pandas as pd

    data: dict[str, Any] = {}
    if kept_names:
        tables = [pa.table(batch.kept_columns, names=kept_names) for batch in batches]
        data.update(pa.concat_tables(tables).to_pandas().items())
    for name, first_column in batches[0].predictions.columns.items():
        columns = [batch.predictions.columns[name] for batch in batches]
        if first_column.kind == "number" and first_column.offsets is None:
            data[name] = np.concatenate([column.values for column in columns])
            continue
        cell_lists = (predictor.list_cells(column, class_values) for column in columns)
        data[name] = list(chain.from_iterable(cell_lists))
        if first_column.is_null is not None:
            # pandas would convert integer classes to floats, and None to NaN.
            data[name] = pd.Series(data[name], dtype=object)
    return pd.DataFrame(data, copy=False)
