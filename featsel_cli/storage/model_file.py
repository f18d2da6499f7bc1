"""Model files: a ranking with a row for each feature and a column of weights for each class."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core import arrow_compute as pc
from featsel_cli.core.arrays import FloatArray, iter_slices
from featsel_cli.errors import DataError
from featsel_cli.features.tabular.column_encoding import ColumnEncoding, parse_encoding
from featsel_cli.features.union.names import expand_term_mask, interleave_items
from featsel_cli.models.calibration import Calibration
from featsel_cli.models.linear import LinearModel, TargetType
from featsel_cli.models.model import TrainedModel
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import MIXED_NOUN, Ranking, RankingColumn, TrainingMetadata
from featsel_cli.storage.checksums import (
    compute_metadata_checksum,
    compute_name_checksum,
    compute_sorted_name_checksum,
    compute_weight_checksum,
    round_weights,
)
from featsel_cli.storage.model_columns import TermModelFile
from featsel_cli.storage.ranking_file import parse_ranking
from featsel_cli.storage.ranking_rows import RankingRow, join_training_cells, read_ranking_rows
from featsel_cli.storage.training_metadata import serialize_training_metadata

MODEL_FORMAT_VERSION = 2
"""Version 2 added the checksums and the calibration."""
_CONTENT_ERRORS = ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError
_NAME_CHUNK_SIZE = 1 << 16


class _RowKey(NamedTuple):
    """The cells that identify a row of a model file."""

    name: str
    """The term or the column's name."""
    feature: str
    """One of the encoding's `list_feature_keys`. Empty for a term."""


def serialize_model(
    model: TrainedModel, extra_metadata: Mapping[str, object] | None = None
) -> Ranking:
    """Return `model` as a `Ranking` to write: a row per feature, a weight column per class.

    Intercepts, encodings, checksums and `extra_metadata` go in the metadata's `model` object.
    """
    ranking = model.ranking
    keys = _list_model_keys(ranking, model.column_encodings)
    names = [key.name for key in keys]
    weights = round_weights(model.linear_model.weights)
    columns = _build_feature_columns(model, keys)
    columns.update(zip(_list_weight_fields(model.classes), weights, strict=True))
    record: dict[str, object] = {
        "version": MODEL_FORMAT_VERSION,
        "features": len(keys),
        "name_checksum": compute_name_checksum(name.strip() for name in names),
        "weight_checksum": _compute_weight_checksum(ranking, keys, weights.T),
        "labelling": model.target_type,
        # JSON has no infinity, which is the intercept of a label that every row had.
        "intercepts": [
            float(f"{intercept:.10g}") if intercept < math.inf else None
            for intercept in model.linear_model.intercepts
        ],
    }
    if model.calibration:
        record["calibration"] = _serialize_calibration(model.calibration)
    if model.column_encodings:
        column_names = ranking.column_part.unique_names
        record["columns"] = {
            name: encoding.to_record()
            for name, encoding in zip(column_names, model.column_encodings, strict=True)
        }
    record.update(extra_metadata or {})
    dictionary = ranking.analyzer_options.dictionary if ranking.analyzer_options else None
    metadata = replace(model.training_metadata, model_metadata=record, dictionary=dictionary)
    checksum = _compute_metadata_checksum(serialize_training_metadata(metadata), ranking)
    metadata = replace(metadata, model_metadata=record | {"metadata_checksum": checksum})
    return Ranking.from_names(ranking.feature_noun, names, columns, metadata)


def read_model(source: InputPath, jobs: int | None = None) -> TrainedModel:
    """Read the model in `source`. Raise `DataError` if it is damaged, newer or not a model.

    A model of terms is first read by column, on `jobs` threads. If that fails in any way,
    it is read by row, which accepts what other programs write and explains what is wrong.
    """
    if source.is_regular_file:
        with suppress(*_CONTENT_ERRORS):
            return _read_term_model(source, jobs)
    rows = read_ranking_rows(source)
    ranking = parse_ranking(rows, source.name)
    metadata = ranking.training_metadata
    if not metadata or not metadata.model_metadata:
        raise DataError(
            f"{source.name} is not a model, or its first row is missing; create a model with "
            "featsel train, from labeled data and a ranking"
        )
    record = metadata.model_metadata
    try:
        if record["version"] <= MODEL_FORMAT_VERSION:
            return _parse_model(rows, ranking, metadata, record)
    except _CONTENT_ERRORS as error:
        reason = f"missing {error}" if isinstance(error, KeyError) else error
        raise DataError(
            f"invalid model file {source.name}: {reason}; restore the original file, or run "
            "featsel train again"
        ) from error
    raise DataError(
        f"{source.name}: this model is from a newer featsel (format version {record['version']}, "
        f"expected at most {MODEL_FORMAT_VERSION}); upgrade featsel"
    )


def _read_term_model(source: InputPath, jobs: int | None) -> TrainedModel:
    """Return the model of terms in the file `source`, without a Python object for each cell.

    Raise one of `_CONTENT_ERRORS` unless it is as featsel wrote it, apart from the row order.
    """
    file = TermModelFile(source)
    head = parse_ranking([file.first_row], source.name)
    metadata = head.training_metadata
    record = metadata.model_metadata if metadata else {}
    if not metadata or record["version"] != MODEL_FORMAT_VERSION:
        raise ValueError(f"expected a model of format version {MODEL_FORMAT_VERSION}")
    _verify_metadata([file.first_row], head, record)
    weight_fields = _list_weight_fields(metadata.classes)
    terms, df, weights = file.read_columns(weight_fields, record["features"], jobs)
    # `argsort_strings` is faster, but takes more memory than the weights of a few classes.
    order = arrow.to_numpy(pc.array_sort_indices(terms))
    chunks = iter_slices(len(order), _NAME_CHUNK_SIZE)
    checksums = (
        compute_sorted_name_checksum(arrow.take(terms, order[rows]).to_pylist() for rows in chunks),
        compute_weight_checksum(order, weights, df),
    )
    if checksums != (record["name_checksum"], record["weight_checksum"]):
        raise ValueError("a checksum differs")
    spec_indices = arrow.from_numpy(np.zeros(len(terms), np.int8))
    specs = pa.DictionaryArray.from_arrays(spec_indices, head.columns["analysis"])
    ranking = replace(
        head,
        feature_indices=np.arange(len(terms), dtype=np.int32),
        feature_names=terms,
        compute_statistics=partial(dict, {"df": df, "analysis": specs}),
        line_numbers=range(file.first_row.line_number, file.first_row.line_number + len(terms)),
        has_legacy_escaping=False,
    )
    return _create_model(ranking, record, weights, encodings=[])


def _build_feature_columns(model: TrainedModel, keys: list[_RowKey]) -> dict[str, RankingColumn]:
    """Return the model file's columns between the names and the weights, with a cell per key.

    Table columns need their type and the feature of each row, and terms `df` and `analysis`.
    """
    ranking = model.ranking
    columns: dict[str, RankingColumn] = {}
    if ranking.is_table:
        features = zip(ranking.unique_names, ranking.is_term, strict=True)
        indices = dict(zip(features, ranking.first_row_indices, strict=True))
        row_indices = np.array([indices[key.name, not key.feature] for key in keys])
        for field in ("source", "type"):
            if field in ranking.columns:
                columns[field] = arrow.take(ranking.columns[field], row_indices)
        columns[_get_feature_field(ranking)] = arrow.from_strings([key.feature for key in keys])
    if ranking.analyzer_options:
        columns["df"] = np.array(_list_row_df(ranking, keys), float).astype(np.int64)
        columns["analysis"] = arrow.from_strings([str(ranking.analyzer_options)] * len(keys))
    return columns


def _get_feature_field(ranking: Ranking) -> str:
    """Return the field of `_RowKey.feature`. In a mixed model, `feature` holds the names."""
    return "encoding" if ranking.feature_noun == MIXED_NOUN else "feature"


def _list_row_df(ranking: Ranking, keys: list[_RowKey]) -> list[str] | None:
    """Return the `df` cell of each of `keys`: 0 for a table column. None if there is no `df`."""
    term_df = ranking.term_part.df
    if term_df is None or not ranking.is_table:
        return term_df
    return interleave_items((not key.feature for key in keys), term_df, repeat("0"))


def _parse_model(
    rows: list[RankingRow], ranking: Ranking, metadata: TrainingMetadata, record: dict[str, Any]
) -> TrainedModel:
    """Return the `TrainedModel` in `rows`, in any order, and the JSON `model` object `record`.

    Raise `ValueError` or `KeyError` if a part is missing or invalid, or a checksum differs.
    """
    if len(rows) < record["features"]:
        raise ValueError(f"expected {record['features']:,} feature rows, got {len(rows):,}")
    column_names = ranking.column_part.unique_names
    encodings = [parse_encoding(record["columns"][name]) for name in column_names]
    has_term_columns = bool(ranking.analyzer_options and ranking.df)
    if not metadata.schema or metadata.schema.has_terms != has_term_columns:
        raise ValueError("missing the schema, or the column 'df' or 'analysis'")
    keys = _list_model_keys(ranking, encodings)
    weights = _parse_weights(rows, ranking, keys, metadata.classes)
    expected_shape = record["features"], len(record["intercepts"])
    if weights.shape != expected_shape:
        raise ValueError(f"expected weights of shape {expected_shape}, got {weights.shape}")
    if not np.isfinite(weights).all():
        raise ValueError("a weight is not finite")
    if record["version"] > 1:
        _verify_metadata(rows, ranking, record)
        _verify_checksum(
            expected=record["weight_checksum"],
            actual=_compute_weight_checksum(ranking, keys, weights),
            cause="its numbers were truncated, rounded or edited",
        )
    return _create_model(ranking, record, weights, encodings)


def _create_model(
    ranking: Ranking,
    record: dict[str, Any],
    weights: FloatArray,
    encodings: Sequence[ColumnEncoding],
) -> TrainedModel:
    """Return the model of the JSON object `record` and the (n_features, n_classes) `weights`."""
    intercepts = np.array(
        [math.inf if intercept is None else intercept for intercept in record["intercepts"]], float
    )
    return TrainedModel(
        ranking=ranking,
        target_type=TargetType(record["labelling"]),
        linear_model=LinearModel(weights.T, intercepts),
        column_encodings=encodings,
        calibration=_parse_calibration(record),
    )


def _parse_weights(
    rows: list[RankingRow], ranking: Ranking, keys: list[_RowKey], classes: list[str]
) -> FloatArray:
    """Return the weights of the rows that `keys` identify, of shape (len(keys), len(classes))."""
    feature_field = _get_feature_field(ranking)
    cells_by_key = {
        (cells[ranking.feature_noun].strip(), cells.get(feature_field, "")): cells
        for _, cells in rows
    }
    fields = _list_weight_fields(classes)
    weight_rows = []
    for name, feature in keys:
        cells = cells_by_key[name, feature]
        weight_rows.append(np.array([cells[field] for field in fields], float))
    return np.array(weight_rows)


def _compute_weight_checksum(ranking: Ranking, keys: list[_RowKey], weights: FloatArray) -> str:
    """Return the checksum of the `df` of `ranking` and of `weights`, with a row for each key."""
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return compute_weight_checksum(order, weights, _list_row_df(ranking, keys))


def _verify_metadata(rows: list[RankingRow], ranking: Ranking, record: dict[str, Any]) -> None:
    """Raise `ValueError` if `rows` and `ranking` do not match the metadata checksum in `record`."""
    _verify_checksum(
        expected=record["metadata_checksum"],
        actual=_compute_metadata_checksum(join_training_cells(rows), ranking),
        cause="its training, analysis or type cells were edited",
    )


def _verify_checksum(expected: str, actual: str, cause: str) -> None:
    """Raise `ValueError`, starting with `cause`, if the two checksums differ."""
    if actual != expected:
        raise ValueError(f"{cause} (expected checksum {expected}, got {actual})")


def _compute_metadata_checksum(training_json: str, ranking: Ranking) -> str:
    """Return the checksum of `training_json` and the analysis and column types of `ranking`."""
    names = (name.strip() for name in ranking.unique_names)
    column_types = zip(names, ranking.column_types or [], strict=False)
    return compute_metadata_checksum(training_json, ranking.analyzer_options, column_types)


def _serialize_calibration(calibration: Calibration) -> dict[str, object]:
    """Return the JSON object of `calibration`, rounded as the weights are."""
    return {
        "slopes": round_weights(calibration.slopes).tolist(),
        "offsets": round_weights(calibration.offsets).tolist(),
        "priors": round_weights(calibration.priors).tolist(),
        "positive_scale": float(f"{calibration.positive_scale:.10g}"),
    }


def _parse_calibration(record: dict[str, Any]) -> Calibration | None:
    """Return the calibration in the JSON `model` object `record`, or None if it has none."""
    if "calibration" not in record:
        return None
    parameters = record["calibration"]
    return Calibration(
        slopes=np.array(parameters["slopes"], float),
        offsets=np.array(parameters["offsets"], float),
        priors=np.array(parameters["priors"], float),
        positive_scale=float(parameters["positive_scale"]),
    )


def _list_model_keys(ranking: Ranking, encodings: Sequence[ColumnEncoding]) -> list[_RowKey]:
    """Return the key of each model file row in weight order, given the columns' `encodings`."""
    term_keys = [_RowKey(term, "") for term in ranking.term_part.unique_names]
    if not encodings:
        return term_keys
    is_term = expand_term_mask(ranking.is_term, [encoding.output_count for encoding in encodings])
    column_keys = _list_row_keys(ranking.column_part.unique_names, encodings)
    return interleave_items(is_term, term_keys, column_keys)


def _list_row_keys(names: list[str], encodings: Sequence[ColumnEncoding]) -> list[_RowKey]:
    """Return a key for each matrix column of the table columns `names`."""
    return [
        _RowKey(name, key)
        for name, encoding in zip(names, encodings, strict=True)
        for key in encoding.list_feature_keys()
    ]


def _list_weight_fields(classes: list[str]) -> list[str]:
    """Return the column name `weight:CLASS` for each of `classes`."""
    return [f"weight:{name}" for name in classes]
