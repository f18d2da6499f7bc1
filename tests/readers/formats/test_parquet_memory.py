"""Parquet batches stay small when the encoding stores a repeated document once."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsel_cli.readers.blocks import BLOCK_BYTES
from featsel_cli.readers.formats.parquet import ParquetReader
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream

DOCUMENT = "word " * 40_000
ROW_COUNT = 200
DELTA_OPTIONS = {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}


@pytest.mark.parametrize(
    ("first_cell", "cell", "options"),
    [
        ("short", DOCUMENT, {}),
        (None, DOCUMENT, {}),
        (["short"], [DOCUMENT], {}),
        ({"body": "short"}, {"body": DOCUMENT}, {}),
        (DOCUMENT, DOCUMENT, DELTA_OPTIONS),
    ],
    ids=["dictionary", "null_first", "list", "struct", "delta"],
)
def test_parquet_repeated_document_gives_bounded_batches(tmp_path, first_cell, cell, options):
    path = tmp_path / "in.parquet"
    pq.write_table(pa.table({"text": [first_cell] + [cell] * (ROW_COUNT - 1)}), path, **options)
    reader = ParquetReader(InputStream(InputPath(str(path))))
    sizes = [(batch.num_rows, batch.nbytes) for batch in reader.read_batches(reader.leaf_columns)]
    assert sum(row_count for row_count, _ in sizes) == ROW_COUNT
    assert max(byte_count for _, byte_count in sizes) < 5 * BLOCK_BYTES
