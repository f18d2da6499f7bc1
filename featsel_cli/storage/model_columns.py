"""Reads an unedited model of terms into arrays, in a fraction of the time and memory of rows."""

import csv
import io
import json
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import FloatArray, IntArray
from featsel_cli.core.formula_escaping import unescape_formulas
from featsel_cli.core.parallel import parallel_map
from featsel_cli.readers.blocks import BLOCK_BYTES, LineBlock, split_into_blocks
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.stream import InputStream
from featsel_cli.storage.ranking_rows import RankingRow

_DELIMITER_BY_PREFIX = {b"term\tdf\t": "\t", b"term,df,": ",", b'{"term":': ""}
"""How each format of a model of terms starts. JSON Lines has no delimiter."""
_PREFIX_BYTES = 8
_BLOCK_BYTES_PER_FIELD = 1 << 16
"""Small blocks take less memory, but each column of each block has a fixed cost."""
_TERM_TYPES = {"term": pa.large_string(), "df": pa.int64(), "analysis": pa.large_string()}


class TermColumns(NamedTuple):
    """The cells of a model of terms, in file order."""

    terms: arrow.StringArray
    df: IntArray
    weights: FloatArray
    """Shape (n_terms, n_classes)."""


class TermModelFile:
    """A regular file that starts as featsel writes a model of terms. Nothing is verified here."""

    def __init__(self, source: InputPath) -> None:
        """Read `first_row` from `source`. Raise KeyError or ValueError if it starts differently."""
        self._source = source
        with source.open() as file:
            self._delimiter = _DELIMITER_BY_PREFIX[file.read(_PREFIX_BYTES)]
        with source.open() as file:
            self.first_row = self._read_first_row(file)

    def read_columns(
        self, weight_fields: list[str], row_count: int, jobs: int | None
    ) -> TermColumns:
        """Return the `row_count` rows, or raise ValueError if there is another number of them.

        That is also raised for a malformed row, or one whose analysis differs from the first row's.
        """
        types = _TERM_TYPES | dict.fromkeys(weight_fields, pa.float64())
        term_chunks = []
        df = np.empty(row_count, np.int64)
        weights = np.empty((row_count, len(weight_fields)))
        end = 0
        with closing(InputStream(self._source)) as stream:
            blocks = split_into_blocks(
                stream, block_bytes=min(BLOCK_BYTES, _BLOCK_BYTES_PER_FIELD * len(types))
            )
            for table in parallel_map(lambda block: self._parse_block(block, types), blocks, jobs):
                start, end = end, end + len(table)
                terms, batch_df, specs = (arrow.combine_chunks(table[name]) for name in _TERM_TYPES)
                distinct_specs = arrow.dictionary_encode(specs)[0].to_pylist()
                if distinct_specs != [self.first_row.cells["analysis"]] or terms.null_count:
                    raise ValueError("a term is missing, or has another analysis")
                term_chunks.append(unescape_formulas(terms) if self._delimiter == "," else terms)
                df[start:end] = arrow.to_numpy(batch_df)
                weight_batch = table.select(weight_fields).combine_chunks().to_batches()[0]
                weights[start:end] = weight_batch.to_tensor(null_to_nan=True).to_numpy()
        if end != row_count:
            raise ValueError(f"expected {row_count:,} feature rows, got {end:,}")
        return TermColumns(pa.concat_arrays(term_chunks), df, weights)

    def _read_first_row(self, file: IO[bytes]) -> RankingRow:
        """Return the first data row of `file`, or raise ValueError if it is malformed."""
        if not self._delimiter:
            cells = json.loads(file.readline())
            return RankingRow(1, {field: str(cell) for field, cell in cells.items()})
        lines = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            return RankingRow(2, next(csv.DictReader(lines, delimiter=self._delimiter, restval="")))
        except (csv.Error, StopIteration) as error:
            raise ValueError("missing or malformed first row") from error
        finally:
            lines.detach()

    def _parse_block(self, block: LineBlock, types: dict[str, pa.DataType]) -> pa.Table:
        """Return the columns of `block` that `types` lists. Arrow's errors are ValueErrors."""
        data = pa.BufferReader(block.data)
        read_options = {"use_threads": False, "block_size": len(block.data) + 1}
        if not self._delimiter:
            import pyarrow.json

            return pyarrow.json.read_json(
                data,
                pyarrow.json.ReadOptions(**read_options),
                pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
            )
        import pyarrow.csv

        return pyarrow.csv.read_csv(
            data,
            pyarrow.csv.ReadOptions(
                column_names=list(self.first_row.cells),
                skip_rows=int(block.first_line_number == 1),
                **read_options,
            ),
            pyarrow.csv.ParseOptions(delimiter=self._delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[]
            ),
        )
