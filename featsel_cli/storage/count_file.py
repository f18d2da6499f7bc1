"""Count files: `TermCounts` as one Arrow IPC record batch, specified in docs/count-files.md."""

import json
import zlib
from collections import Counter
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import IntArray, concatenate_ranges, lengths_to_offsets
from featsel_cli.core.parallel import parallel_map, split_into_chunks
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounts
from featsel_cli.features.text.analyzer_versions import WORD_RULES_COMPONENT
from featsel_cli.features.text.term_counts import STATISTIC_COUNT, TermCounts
from featsel_cli.options import serialization
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.dictionary import UserDictionary
from featsel_cli.readers.formats import INPUT_FORMATS
from featsel_cli.readers.inputs import translate_read_errors
from featsel_cli.readers.stream import InputStream

COUNT_FORMAT_VERSION = 1
_TOTAL_FIELDS = ("df", "sum", "squares")
"""The integer columns that hold the rows of `TermCounts.term_totals`."""
_ENTRY_FIELDS = ("class_df", "class_sum", "class_squares")
"""The list columns that hold the rows of `TermCounts.entries`."""
_LIST_FIELDS = ("class", *_ENTRY_FIELDS)


def write_count_file(counts: TermCounts, output: IO[bytes], jobs: int | None = None) -> None:
    """Write `counts` to `output` as checksummed Arrow IPC, using up to `jobs` threads.

    `counts` must include the moments: the sums and the sums of squares.
    """
    batch = _build_record_batch(counts, jobs)
    metadata_json = json.dumps(_serialize_metadata(counts), ensure_ascii=False).encode()
    checksum = _compute_checksum(metadata_json, batch)
    schema = batch.schema.with_metadata({"featsel": metadata_json, "crc32": checksum})
    with pa.ipc.new_file(output, schema) as writer:
        writer.write_batch(batch)


def read_count_file(stream: InputStream, with_moments: bool = True) -> TermCounts:
    """Return the `TermCounts` in `stream`, with only document frequencies unless `with_moments`.

    Raise `DataError` if the file is corrupt, has a newer format version or is not a count file.
    """
    format_error = DataError(f"{stream.name} is not a count file; create one with featsel count")
    if not stream.leading_bytes.startswith(INPUT_FORMATS["counts"].magic_bytes or b""):
        raise format_error
    with stream.open_seekable() as file, translate_read_errors(stream.name):
        reader = pa.ipc.open_file(pa.py_buffer(np.fromfile(file, np.uint8)))
        schema_metadata = reader.schema.metadata or {}
        if b"featsel" not in schema_metadata:
            raise format_error
        metadata = json.loads(schema_metadata[b"featsel"])
        if metadata["version"] > COUNT_FORMAT_VERSION:
            raise DataError(
                f"{stream.name} is a version {metadata['version']} count file, but this featsel "
                f"reads up to version {COUNT_FORMAT_VERSION}; upgrade featsel"
            )
        batch = reader.get_batch(0)
        batch.validate()
        _validate_column_types(batch)
        expected = schema_metadata[b"crc32"].decode()
        actual = _compute_checksum(schema_metadata[b"featsel"], batch)
        if actual != expected:
            raise ValueError(f"expected checksum {expected}, got {actual}")
        return _build_term_counts(metadata, batch, STATISTIC_COUNT if with_moments else 1)


def _serialize_metadata(counts: TermCounts) -> dict[str, object]:
    """Return the file's JSON metadata: everything in `counts` except the per-term arrays."""
    class_counts = counts.class_counts
    metadata: dict[str, object] = {
        "version": COUNT_FORMAT_VERSION,
        "analysis": str(counts.analyzer_options),
        "documents": class_counts.n_samples,
        "label": class_counts.label_name,
        "classes": class_counts.class_names,
        "class_sizes": class_counts.class_sizes.tolist(),
        "spellings": dict(sorted(class_counts.raw_label_counts.items())),
        "versions": counts.collect_analyzer_versions(),
        "inferred": sorted(class_counts.inferred_columns),
    }
    if class_counts.is_multilabel:
        metadata["multilabel"] = True
    if class_counts.schema:
        metadata["schema"] = serialization.serialize_schema(class_counts.schema)
    if counts.analyzer_options.dictionary:
        metadata["dictionary"] = counts.analyzer_options.dictionary.entries
    return metadata


def _build_record_batch(counts: TermCounts, jobs: int | None) -> arrow.RecordBatch:
    """Return `counts` as an Arrow batch with a row per term, in code point order."""
    terms = counts.get_strings_parallel(np.arange(len(counts)), jobs)
    total_arrays = [_downcast_integers(totals) for totals in counts.term_totals]
    entry_arrays = [_downcast_integers(row) for row in (counts.entry_classes, *counts.entries)]

    def build_chunk(term_indices: IntArray) -> arrow.RecordBatch:
        """Return an Arrow batch with the totals and per-class counts of `term_indices`."""
        starts = counts.indptr.take(term_indices)
        lengths = counts.indptr.take(term_indices + 1) - starts
        entry_indices = concatenate_ranges(starts, lengths)
        offsets = arrow.from_numpy(lengths_to_offsets(lengths))
        columns = [arrow.take(terms, term_indices)]
        columns += [arrow.from_numpy(totals.take(term_indices)) for totals in total_arrays]
        columns += [
            pa.LargeListArray.from_arrays(offsets, arrow.from_numpy(entries.take(entry_indices)))
            for entries in entry_arrays
        ]
        return pa.record_batch(columns, ["term", *_TOTAL_FIELDS, *_LIST_FIELDS])

    chunks = split_into_chunks(arrow.argsort_strings(terms))
    return pa.concat_batches(list(parallel_map(build_chunk, chunks, jobs)))


def _build_term_counts(
    metadata: dict[str, Any], batch: arrow.RecordBatch, n_statistics: int
) -> TermCounts:
    """Return the `TermCounts` in a count file's `batch` and JSON `metadata`.

    Only the first `n_statistics` of (df, sum, sum of squares) are loaded.
    """
    class_counts = _parse_class_counts(metadata)
    dictionary = UserDictionary.from_metadata(metadata)
    analyzer_options = AnalyzerOptions.from_spec(metadata["analysis"], dictionary)
    versions_by_component = metadata["versions"]
    if versions_by_component and analyzer_options.is_word_tokenizer:
        # Files made under version 1 of the word rules do not record that version.
        versions_by_component.setdefault(WORD_RULES_COMPONENT, ["1"])
    totals = [_view_integers(batch[field]) for field in _TOTAL_FIELDS[:n_statistics]]
    entries = [_view_integers(batch[field].values) for field in _ENTRY_FIELDS[:n_statistics]]
    return TermCounts(
        analyzer_options=analyzer_options,
        class_counts=class_counts,
        get_strings=partial(arrow.take, batch["term"]),
        term_totals=np.stack(totals, dtype=np.int64),
        indptr=_view_integers(batch["class"].offsets),
        entry_classes=arrow.to_numpy(batch["class"].values, np.int32),
        entries=np.stack(entries, dtype=np.int64),
        analyzer_versions=frozenset(
            (component, version)
            for component, versions in versions_by_component.items()
            for version in versions
        ),
    )


def _parse_class_counts(metadata: dict[str, Any]) -> ClassCounts:
    """Return the class counts in the JSON object that `_serialize_metadata` wrote."""
    has_extra_labels = sum(metadata["class_sizes"]) > metadata["documents"]
    schema = serialization.deserialize_schema(metadata["schema"]) if "schema" in metadata else None
    return ClassCounts(
        n_samples=metadata["documents"],
        class_names=metadata["classes"],
        class_sizes=np.array(metadata["class_sizes"], np.int64),
        raw_label_counts=Counter(metadata["spellings"]),
        is_multilabel=metadata.get("multilabel", has_extra_labels),
        schema=schema,
        label_name=metadata["label"],
        inferred_columns=frozenset(tuple(triple) for triple in metadata.get("inferred", [])),
    )


def _validate_column_types(batch: arrow.RecordBatch) -> None:
    """Raise `ValueError` if a column of `batch` has the wrong Arrow type.

    The checksum covers only the bytes, so it cannot detect this.
    """
    if batch["term"].type != pa.large_string():
        raise ValueError(
            f"column 'term' has the wrong type: expected large_string, got {batch['term'].type}"
        )
    for field in (*_TOTAL_FIELDS, *_LIST_FIELDS):
        values = batch[field].values if field in _LIST_FIELDS else batch[field]
        if not pa.types.is_signed_integer(values.type):
            raise ValueError(
                f"column {field!r} has the wrong type: expected signed integers, got {values.type}"
            )


def _view_integers(column: arrow.Array) -> IntArray:
    """Return a read-only view of `column` with its own integer width."""
    return arrow.to_numpy(column, np.dtype(str(column.type)))


def _downcast_integers(values: IntArray) -> IntArray:
    """Return the non-negative `values` in the narrowest signed type that holds them."""
    return values.astype(np.min_scalar_type(-1 - int(values.max(initial=0))), copy=False)


def _compute_checksum(metadata_json: bytes, batch: arrow.RecordBatch) -> str:
    """Return the CRC-32 of `metadata_json` and the buffers of `batch`, in the specified order."""
    buffers: list[IntArray] = list(arrow.get_string_buffers(batch["term"]))
    buffers += [_view_integers(batch[field]) for field in _TOTAL_FIELDS]
    buffers.append(_view_integers(batch["class"].offsets))
    buffers += [_view_integers(batch[field].values) for field in _LIST_FIELDS]
    checksum = zlib.crc32(metadata_json)
    for buffer in buffers:
        checksum = zlib.crc32(buffer.data, checksum)
    return f"{checksum:08x}"
