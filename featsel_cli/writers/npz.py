"""SciPy's sparse matrix file, extended with the labels and the feature names."""

import zipfile
from collections.abc import Iterable, Mapping
from typing import IO, NamedTuple

import numpy as np

from featsel_cli.core.arrays import AnyArray, IntArray, lengths_to_offsets
from featsel_cli.readers.batch import Batch
from featsel_cli.writers.base import DatasetWriter


class _MatrixChunk(NamedTuple):
    """The CSR entries and the class numbers of consecutive rows."""

    data: AnyArray
    indices: AnyArray
    entries_per_row: IntArray
    class_numbers: IntArray
    labels_per_row: IntArray


class NpzWriter(DatasetWriter[_MatrixChunk]):
    """Writes a file for `scipy.sparse.load_npz`. The whole matrix is held in memory."""

    def encode_batch(self, batch: Batch) -> _MatrixChunk:
        """Return the CSR entries and the class numbers of the rows of `batch`."""
        matrix = self.encoder.transform(batch, keep_missing=True)
        class_numbers, label_offsets = self.label_mapper.encode_with_placeholder(batch)
        return _MatrixChunk(
            data=matrix.data,
            indices=matrix.indices.astype(np.int32),
            entries_per_row=np.diff(matrix.indptr),
            class_numbers=class_numbers,
            labels_per_row=np.diff(label_offsets),
        )

    def write_chunks(self, chunks: Iterable[_MatrixChunk], output: IO[bytes]) -> None:
        """Concatenate `chunks` in memory, and write them as one CSR matrix with its labels.

        Write nothing if there is no chunk.
        """
        fields = [np.concatenate(field_parts) for field_parts in zip(*chunks, strict=True)]
        if not fields:
            return
        rows = _MatrixChunk(*fields)
        feature_names = self.encoder.get_feature_names_out()
        indptr = lengths_to_offsets(rows.entries_per_row)
        fits_int32 = indptr[-1] <= np.iinfo(np.int32).max
        arrays = {
            "format": np.array(b"csr"),
            "shape": np.array([len(rows.entries_per_row), len(feature_names)]),
            "data": rows.data,
            "indices": rows.indices,
            "indptr": indptr.astype(np.int32) if fits_int32 else indptr,
            "labels": rows.class_numbers,
            "label_indptr": lengths_to_offsets(rows.labels_per_row),
            "classes": np.array(self.label_mapper.class_names, str),
            "terms": np.array(feature_names, str),
        }
        _write_archive(arrays, output)


class _UnseekableStream:
    """Hides `seek`, with which zipfile would rewrite headers and fail on append-only output."""

    def __init__(self, output: IO[bytes]) -> None:
        self._output = output

    def write(self, data: bytes) -> int:
        return self._output.write(data)

    def flush(self) -> None:
        self._output.flush()

    def close(self) -> None:
        """Leave the output open: the caller owns it."""


def _write_archive(arrays: Mapping[str, AnyArray], output: IO[bytes]) -> None:
    """Write `arrays` to `output` as an uncompressed, reproducible npz archive."""
    with zipfile.ZipFile(_UnseekableStream(output), "w") as archive:
        for name, array in arrays.items():
            # ZipInfo's default date is fixed, so the bytes are the same in every run.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
