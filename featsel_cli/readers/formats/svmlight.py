"""The reader for svmlight, also called LIBSVM: a sparse table of `label index:value ...` lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
from scipy import sparse

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import FloatArray, IntArray, lengths_to_offsets
from featsel_cli.core.schema import Dialect
from featsel_cli.core.token_spans import find_token_spans, pad_buffer
from featsel_cli.readers.base import LABEL_AND_TEXT_FIELDS, ColumnProjection, ParsedBlock
from featsel_cli.readers.blocks import LineBlock, LineFormatReader
from featsel_cli.readers.stream import validate_utf8

_COMMENT_OR_QID_PATTERN = re.compile(rb"#[^\n]*|(?<=[ \t])qid:\S*")
_LABELED_LINE_PATTERN = re.compile(rb"(?m)^[ \t]*[^\s:#]++(?!:)")
_NUMBER_PATTERN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_LABEL_SETS_STORAGE_TYPE = "sets"


class SvmlightReader(LineFormatReader):
    """Reads svmlight. Column i of `ParsedBlock.sparse_matrix` is the feature with index i."""

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a sparse copy of `dialect` whose only field is the label.

        If any sampled line has a label, the field is marked so that a line without one is a
        negative example of every class. Otherwise such a line is unlabeled.
        """
        has_labels = _LABELED_LINE_PATTERN.search(self.stream.peek_head())
        storage_type = _LABEL_SETS_STORAGE_TYPE if has_labels else ""
        label_field = LABEL_AND_TEXT_FIELDS[0]._replace(storage_type=storage_type)
        return replace(dialect, fields=(label_field,), label_index=0, is_sparse=True)

    @classmethod
    def parse_block(
        cls, block: LineBlock, dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return the label lists and sparse feature matrix of `block`, ignoring comments and `qid`.

        An invalid line raises `ParseError`, or is skipped with --skip-bad-rows.
        """
        validate_utf8(block.data, dialect.source_name, block.first_line_number)
        if b"#" in block.data or b"q" in block.data:
            block = block._replace(data=_COMMENT_OR_QID_PATTERN.sub(b"", block.data))
        try:
            return _parse_rows(block, dialect)
        except ValueError:
            lines = block.data.split(b"\n")
            bad_row_count = 0
            for line_index, cause in _find_bad_lines(lines, 0, len(lines), dialect):
                line_number = block.first_line_number + line_index
                bad_row_count += dialect.handle_bad_row(line_number, f"{cause}; correct the line")
                lines[line_index] = b""
            parsed = _parse_rows(block._replace(data=b"\n".join(lines)), dialect)
            return replace(parsed, bad_row_count=bad_row_count)


def _find_bad_lines(
    lines: list[bytes], start: int, stop: int, dialect: Dialect
) -> Iterator[tuple[int, str]]:
    """Yield `(line_index, cause)` for each invalid line in `lines[start:stop]`.

    Bisection with the block parser finds them, so that the syntax is implemented only once.
    """
    try:
        _parse_rows(LineBlock(b"\n".join(lines[start:stop]), 1), dialect)
    except ValueError as error:
        if stop - start > 1:
            middle = (start + stop) // 2
            yield from _find_bad_lines(lines, start, middle, dialect)
            yield from _find_bad_lines(lines, middle, stop, dialect)
        elif isinstance(error, pa.ArrowInvalid):
            yield start, "an index or a value is not a number"
        else:
            yield start, str(error)


def _parse_rows(block: LineBlock, dialect: Dialect) -> ParsedBlock:
    """Return the label lists and sparse matrix of `block`, which must have no comments.

    Raise `ValueError` if any line is invalid.
    """
    data, line_offsets = arrow.get_string_buffers(block.to_line_array())
    token_spans, token_offsets = find_token_spans(pad_buffer(data), line_offsets, words_only=False)
    starts, ends = token_spans.reshape(-1, 2).T.astype(np.int64, order="C")
    line_indices = np.flatnonzero(np.diff(token_offsets))
    first_tokens = token_offsets[line_indices]
    token_counts = np.diff(token_offsets)[line_indices]

    colons = np.flatnonzero(data == ord(":"))
    pair_tokens = np.searchsorted(starts, colons, "right") - 1
    is_pair = np.zeros(len(starts), bool)
    is_pair[pair_tokens] = True
    has_label = ~is_pair[first_tokens]
    # Each token other than a label must have exactly one colon.
    if not len(colons) == is_pair.sum() == len(starts) - has_label.sum():
        raise ValueError("expected a label and then index:value pairs")
    index_texts = arrow.extract_substrings(data, starts[pair_tokens], colons)
    value_texts = arrow.extract_substrings(data, colons + 1, ends[pair_tokens])
    matrix = _build_matrix(
        indices=arrow.to_numpy(index_texts),
        values=arrow.to_numpy(value_texts, np.float64),
        indptr=lengths_to_offsets(token_counts - has_label),
    )

    label_starts = starts[first_tokens]
    label_ends = np.where(has_label, ends[first_tokens], label_starts)
    label_cells = arrow.extract_substrings(data, label_starts, label_ends)
    line_numbers = block.first_line_number + line_indices
    return ParsedBlock(
        row_count=len(line_indices),
        columns={0: _parse_label_lists(label_cells, dialect)},
        format_row_location=lambda row_index: dialect.format_location(line_numbers[row_index]),
        sparse_matrix=matrix,
    )


def _build_matrix(indices: IntArray, values: FloatArray, indptr: IntArray) -> sparse.csr_array:
    """Return a CSR matrix. Raise `ValueError` if an index is out of range or repeats in a row."""
    if len(indices) and (indices.min() < 0 or indices.max() > limits.MAX_SPARSE_COLUMNS):
        raise ValueError(
            f"an index is not between 0 and the limit of {limits.MAX_SPARSE_COLUMNS:,}"
        )
    shape = len(indptr) - 1, indices.max(initial=0) + 1
    matrix = sparse.csr_array((values, indices, indptr), shape, copy=True)
    matrix.sum_duplicates()
    if matrix.nnz < len(values):
        raise ValueError("an index occurs twice")
    return matrix


def _parse_label_lists(cells: arrow.StringArray, dialect: Dialect) -> arrow.Array:
    """Return each of `cells` split at commas into labels, with numbers in canonical form.

    An empty cell gives `[]` if the sample of `dialect` had labels, and otherwise `[""]`.
    """
    unique_cells, cell_indices = arrow.dictionary_encode(cells)
    # An empty list is an empty set of labels, whereas one blank label marks a row as unlabeled.
    default_labels = [] if dialect.fields[0].storage_type == _LABEL_SETS_STORAGE_TYPE else [""]
    label_lists = [
        [_normalize_number(label) for label in cell.split(",")] if cell else default_labels
        for cell in unique_cells.to_pylist()
    ]
    return arrow.take(arrow.from_string_lists(label_lists), cell_indices)


def _normalize_number(label: str) -> str:
    """Return a numeric `label` in canonical form, `1` for `+1.000`, and any other unchanged."""
    if not _NUMBER_PATTERN.fullmatch(label):
        return label
    # Adding 0 removes the sign of -0.
    return f"{Decimal(label).normalize() + 0:f}"
