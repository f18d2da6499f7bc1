"""Checksums of a model. They depend on neither row order nor the notation of numbers."""

import json
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from featsel_cli.core.arrays import FloatArray, IntArray, iter_slices
from featsel_cli.options.analysis import AnalyzerOptions

_SIGNIFICANT_DIGITS = 10
_WEIGHT_CHUNK_SIZE = 1 << 16


def round_weights(weights: FloatArray) -> FloatArray:
    """Return `weights` rounded to 10 significant digits, and at most 10 decimal places.

    That is the precision that pandas' JSON keeps.
    """
    powers_of_ten = (10 ** np.arange(_SIGNIFICANT_DIGITS + 1)).astype(float)
    magnitudes = np.abs(weights)
    scales = np.full_like(magnitudes, powers_of_ten[-1])
    # Few weights have an integer part, so only those are searched.
    is_large = magnitudes >= 1
    scales[is_large] /= powers_of_ten[
        np.searchsorted(powers_of_ten[:-1], magnitudes[is_large], "right")
    ]
    # Adding 0.0 converts -0.0 to 0.0.
    return np.asarray(np.rint(weights * scales) / scales + 0.0)


def compute_name_checksum(names: Iterable[str]) -> str:
    """Return the CRC-32 of the sorted distinct terms or column names."""
    return compute_sorted_name_checksum([sorted(set(names))])


def compute_sorted_name_checksum(chunks: Iterable[list[str]]) -> str:
    """Return `compute_name_checksum` of names that are sorted and distinct, given in `chunks`."""
    checksum = zlib.crc32(b"[")
    for index, names in enumerate(chunks):
        items = (", " if index else "") + json.dumps(names)[1:-1]
        checksum = zlib.crc32(items.encode(), checksum)
    return f"{zlib.crc32(b']', checksum):08x}"


def compute_weight_checksum(
    row_order: IntArray, weights: FloatArray, df: Sequence[str] | IntArray | None
) -> str:
    """Return the CRC-32 of `weights`, shape (n_features, n_classes), and `df`, in `row_order`.

    That is the order of the rows' keys. Rounding removes the last-bit errors of some parsers.
    """
    checksum = 0
    for rows in iter_slices(len(row_order), _WEIGHT_CHUNK_SIZE // weights.shape[1]):
        rounded = round_weights(weights[row_order[rows]])
        checksum = zlib.crc32(rounded.astype("<f8", copy=False).tobytes(), checksum)
    if df is not None:
        checksum = zlib.crc32(np.array(df, "<f8")[row_order].tobytes(), checksum)
    return f"{checksum:08x}"


def compute_metadata_checksum(
    training_json: str,
    analyzer_options: AnalyzerOptions | None,
    column_types: Iterable[tuple[str, str]],
) -> str:
    """Return the CRC-32 of the arguments, omitting this checksum's own key in `training_json`.

    `column_types` holds (column name, type) pairs.
    """
    record = json.loads(training_json)
    record["model"].pop("metadata_checksum", None)
    text = json.dumps([record, str(analyzer_options or ""), sorted(column_types)], sort_keys=True)
    return f"{zlib.crc32(text.encode()):08x}"
