"""The Arrow and the Python parser of JSON Lines give the same cells."""

import random
from contextlib import closing

import pytest

from featsel_cli.core.schema import Dialect
from featsel_cli.readers.base import ColumnProjection
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.readers.formats import jsonl
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream
from helpers.random_rows import format_sparse_jsonl, generate_corpus_rows, generate_table_rows


def parse_cells(parse_block, text, dialect):
    """Return the cells that `parse_block` reads from `text` as strings, by field index."""
    projection = ColumnProjection(tuple(range(len(dialect.fields))))
    block = parse_block(LineBlock(text.encode(), 1), dialect, projection)
    return {index: cast_to_strings(column).to_pylist() for index, column in block.columns.items()}


@pytest.mark.parametrize("generate_rows", [generate_corpus_rows, generate_table_rows])
def test_jsonl_arrow_parser_matches_python_parser(tmp_path, write_file, generate_rows):
    for seed in range(6):
        rows = [
            row | {"n": index % 5, "flag": index % 3 == 0}
            for index, row in enumerate(generate_rows(random.Random(seed)))
        ]
        text = format_sparse_jsonl(rows)
        path = tmp_path / write_file("in.jsonl", text)
        with closing(InputStream(InputPath(str(path)))) as stream:
            dialect = jsonl.JsonLinesReader(stream).resolve_dialect(Dialect("", "jsonl"))
        expected = parse_cells(jsonl.parse_block_with_python, text, dialect)
        assert len(expected) == len(rows[0])
        assert parse_cells(jsonl.parse_block_with_arrow, text, dialect) == expected
