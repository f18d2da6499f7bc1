"""A corpus to count, and count files built with pyarrow as docs/count-files.md specifies."""

import json
import zlib

import numpy as np
import pyarrow as pa

from helpers.documents import generate_documents
from helpers.paths import FIXTURES_DIRECTORY

VERSION_1_PATH = FIXTURES_DIRECTORY / "news-v1.counts"
STATISTIC_NAMES = ("df", "sum", "squares")
"""Each is the sum over documents of a power of a term's nonzero count: 0, 1 and 2."""
DOCUMENTS = [
    *sorted(generate_documents(3, class_sizes=(200, 90, 25, 15))),
    ("C3", "w1 " * 300),
    ("c3", "!"),
]
"""Sorted by class, then a label variant whose count exceeds a byte, and a text without terms."""


def compute_checksum(metadata_json, batch):
    """Return the CRC-32 of the bytes `metadata_json` and the buffers of `batch`, in hexadecimal."""
    terms = [term.encode() for term in batch["term"].to_pylist()]
    term_offsets = np.cumsum([0, *(len(term) for term in terms)], dtype="<i8")
    buffers = [metadata_json, b"".join(terms), term_offsets]
    buffers += [batch[name].to_numpy() for name in STATISTIC_NAMES]
    buffers += [batch["class"].offsets.to_numpy(), batch["class"].values.to_numpy()]
    buffers += [batch[f"class_{name}"].values.to_numpy() for name in STATISTIC_NAMES]
    return f"{zlib.crc32(b''.join(bytes(buffer) for buffer in buffers)):08x}"


def serialize_batch(batch):
    """Return the bytes of an Arrow IPC file that holds `batch`."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def build_count_file(**metadata_changes):
    """Return the bytes of VERSION_1_PATH with `metadata_changes`, and a checksum that matches."""
    batch = pa.ipc.open_file(VERSION_1_PATH).get_batch(0)
    metadata = json.loads(batch.schema.metadata[b"featsel"]) | metadata_changes
    metadata_json = json.dumps(metadata).encode()
    schema_metadata = {"featsel": metadata_json, "crc32": compute_checksum(metadata_json, batch)}
    return serialize_batch(batch.replace_schema_metadata(schema_metadata))
