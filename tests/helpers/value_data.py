"""Builds small tables for the tests that compare equal values of different types and formats."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from helpers.serialization import format_csv

LABELS = ["no", "yes"] * 100
DURATION_FORMATTERS = {
    "pandas": str,
    "python": lambda duration: str(duration.to_pytimedelta()),
    "iso": pd.Timedelta.isoformat,
    "seconds": lambda duration: f"PT{duration.total_seconds():.0f}S",
    "hours": lambda duration: (
        f"{duration // pd.Timedelta('1h')}:{duration.components.minutes:02}:00"
    ),
}


def make_durations():
    """Return a duration of up to 50 hours for each of LABELS, longer for `yes` than for `no`."""
    minutes = [index % 2 * 1500 + index * 37 % 1400 for index in range(len(LABELS))]
    return pd.Series(pd.to_timedelta(minutes, unit="m")).dt.as_unit("us")


def write_csv(path, **columns):
    """Write `columns` to `path` as CSV with a header, and return `path`."""
    path.write_text(format_csv([list(columns), *zip(*columns.values(), strict=True)]))
    return path


def write_parquet(path, **columns):
    """Write `columns` to `path` as Parquet, and return `path`."""
    pa.parquet.write_table(pa.table(columns), path)
    return path


def compute_predictions(model, data):
    """Return the (label, margin) pair that `model` predicts for each row of `data`."""
    predictions = model.predict(data)
    return list(zip(predictions["predicted"], predictions["margin"], strict=True))
