"""Remove the apostrophe that escapes a spreadsheet formula in CSV, without copying each cell."""

import numpy as np

from featsel_cli.core.formula_escaping import find_escaped_formulas
from featsel_cli.readers.column_conversion import StringViewColumns

_APOSTROPHE = ord("'")


def unescape_cells(cells: StringViewColumns, literal_prefixes: frozenset[str]) -> StringViewColumns:
    """Return `cells` with the span of each escaped formula starting after its apostrophe.

    A cell that starts with one of the lowercase `literal_prefixes` is not an escaped formula.
    """
    if cells.quote_byte == _APOSTROPHE or not (cells.data == _APOSTROPHE).any():
        return cells
    first_bytes = cells.data.take(cells.starts, mode="clip")
    row_indices, column_indices = np.nonzero(first_bytes == _APOSTROPHE)
    if not len(row_indices):
        return cells
    texts = cells.copy_strings(row_indices, column_indices)
    is_escaped = find_escaped_formulas(texts)
    if literal_prefixes:
        prefix_lengths = {len(prefix) for prefix in literal_prefixes}
        is_escaped &= [
            literal_prefixes.isdisjoint(text[:length] for length in prefix_lengths)
            for text in map(str.lower, texts.to_pylist())
        ]
    escaped_cells = row_indices[is_escaped], column_indices[is_escaped]

    # The byte before a span indicates whether the cell is quoted, so it moves with the start.
    data = cells.data.copy()
    offsets = cells.starts[escaped_cells]
    offsets = offsets[offsets > 0]
    data[offsets] = data[offsets - 1]
    starts = cells.starts.copy()
    starts[escaped_cells] += 1
    return StringViewColumns(data=data, starts=starts, ends=cells.ends, quote_byte=cells.quote_byte)
