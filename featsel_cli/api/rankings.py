"""Converts a ranking to and from a DataFrame, and saves it."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from featsel_cli.core import arrow
from featsel_cli.errors import DataError, UsageError
from featsel_cli.options.keywords import FilePath
from featsel_cli.options.parsing import parse_path
from featsel_cli.selection.ranking import BARE_LIST_NOUN, Ranking, TrainingMetadata
from featsel_cli.storage.training_metadata import (
    format_training_cells,
    iter_training_field_names,
    parse_training_metadata,
)
from featsel_cli.writers.formats import OutputFormat, infer_output_format
from featsel_cli.writers.output import open_output
from featsel_cli.writers.ranking import write_ranking

if TYPE_CHECKING:
    import pandas as pd

_FRAME_SOURCE_NAME = "the vocab DataFrame"


def ranking_to_frame(ranking: Ranking) -> "pd.DataFrame":
    """Return a DataFrame with the columns that the ranking's file would have."""
    import pandas as pd

    columns = {
        field: column if isinstance(column, np.ndarray) else column.to_pandas()
        for field, column in ranking.columns.items()
    }
    return add_training_columns(pd.DataFrame(columns), ranking.training_metadata)


def add_training_columns(
    frame: "pd.DataFrame", metadata: TrainingMetadata | None
) -> "pd.DataFrame":
    """Return a copy of `frame` with `metadata` in the training cells of its first row."""
    empty_cells = [""] * (len(frame) - 1)
    cells = format_training_cells(metadata)
    return frame.assign(**{field: [cell, *empty_cells] for field, cell in cells.items()})


def frame_to_ranking(frame: "pd.DataFrame") -> Ranking:
    """Return the Ranking in `frame`, a `vocab` argument, validated as a ranking file would be.

    Raise UsageError if it has no column of names. Messages number its rows from 2, as the
    lines of a file.
    """
    from featsel_cli.storage.ranking_file import parse_ranking
    from featsel_cli.storage.ranking_rows import NAME_FIELDS, build_ranking_rows

    if not set(NAME_FIELDS).intersection(frame.columns):
        raise UsageError(
            "a DataFrame passed as `vocab` needs a column named 'term', 'column' or 'feature'"
        )
    header = [str(name) for name in frame.columns]
    columns = [cells.astype(str).where(cells.notna(), "").tolist() for _, cells in frame.items()]
    rows = build_ranking_rows(header, columns, _FRAME_SOURCE_NAME)
    return parse_ranking(rows, _FRAME_SOURCE_NAME)


def names_to_ranking(names: Sequence[str]) -> Ranking:
    """Return the bare list of `names`, a `vocab` argument. Messages number them from 1."""
    from featsel_cli.storage.ranking_file import parse_ranking
    from featsel_cli.storage.ranking_rows import RankingRow

    if not names or not all(isinstance(name, str) for name in names):
        raise UsageError("a list passed as `vocab` must hold one or more names, each a str")
    rows = [RankingRow(number, {BARE_LIST_NOUN: name}) for number, name in enumerate(names, 1)]
    return parse_ranking(rows, "the vocab list")


def restore_term_ranking(frame: "pd.DataFrame") -> Ranking:
    """Return the Ranking of terms that `ranking_to_frame` converted to `frame`, with every column.

    Raise DataError if `frame` has no training metadata, as for a plain list of terms.
    """
    training_fields = list(takewhile(frame.__contains__, iter_training_field_names()))
    training_json = "".join(frame[training_fields].iloc[0])
    if not training_json:
        raise DataError(
            "these terms came from a plain list without scores, so there is no ranking to save"
        )
    columns = {
        str(field): cells.to_numpy()
        if cells.dtype.kind in "iuf"
        else arrow.from_strings(cells.tolist())
        for field, cells in frame.drop(columns=["term", *training_fields]).items()
    }
    metadata = parse_training_metadata(training_json, "the ranking")
    return Ranking.from_names("term", frame["term"].tolist(), columns, metadata)


def save_ranking(ranking: Ranking, path: FilePath, formats: Mapping[str, OutputFormat]) -> None:
    """Write `ranking` to `path`, in the one of `formats` that its extension names, or as TSV."""
    output_path = parse_path("path", path)
    format_name = infer_output_format(output_path, formats) or "tsv"
    with open_output(output_path) as output:
        write_ranking(ranking, output, format_name)
