"""Sparse matrices as lines of text: svmlight, Vowpal Wabbit, and the rows of sparse ARFF."""

import re
from collections.abc import Container

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow
from featsel_cli.core.arrays import AnyArray, IntArray
from featsel_cli.core.sparse import CsrMatrix
from featsel_cli.kernels.sparse_format_kernels import (
    PackedStrings,
    sum_string_lengths,
    write_sparse_rows,
)
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.column_conversion import cast_to_strings
from featsel_cli.selection.top_k import flush_subnormals
from featsel_cli.writers import cells
from featsel_cli.writers.base import LineWriter, WriteOptions

_PREFORMATTED_INTEGER_COUNT = 1 << 12
"""A power of two, so that a bit mask reduces any integer to this range."""
_VOWPAL_WABBIT_SPECIAL_CHARACTERS = re.compile(r"[%:|#\\\x00-\x1f]")


class SparseRowFormatter:
    """Formats each entry of a matrix as `value_prefixes[column]`, its value and `value_suffix`."""

    def __init__(self, value_prefixes: list[str], value_suffix: str = "") -> None:
        """Prepare to write each entry as `value_prefixes[column]`, its value and `value_suffix`."""
        self._value_prefixes = _pack_strings(arrow.from_strings(value_prefixes))
        self._value_suffix = value_suffix
        self._small_integers = self._format_values(np.arange(_PREFORMATTED_INTEGER_COUNT))

    def format_rows(
        self, row_prefixes: arrow.StringArray, matrix: CsrMatrix, row_suffixes: arrow.StringArray
    ) -> memoryview:
        """Return the text of all rows of `matrix`: each row's prefix, entries and suffix."""
        value_texts, value_indices = self._index_values(matrix.data)
        indptr = np.ascontiguousarray(matrix.indptr, np.int64)
        indices = np.ascontiguousarray(matrix.indices, np.int64)
        prefixes = _pack_strings(row_prefixes)
        suffixes = _pack_strings(row_suffixes)
        byte_count = (
            len(prefixes.data)
            + sum_string_lengths(self._value_prefixes, indices)
            + sum_string_lengths(value_texts, value_indices)
            + len(suffixes.data)
        )
        text = np.empty(byte_count, np.uint8)
        write_sparse_rows(
            prefixes,
            self._value_prefixes,
            value_texts,
            suffixes,
            indptr,
            indices,
            value_indices,
            text,
        )
        return text.data

    def _index_values(self, values: AnyArray) -> tuple[PackedStrings, IntArray]:
        """Return some texts, and the index of each of `values` in them.

        Small integers, such as counts and indicators, share preformatted texts.
        """
        if _has_only_small_integers(values):
            return _pack_strings(self._small_integers), np.ascontiguousarray(values, np.int64)
        with np.errstate(invalid="ignore"):
            indices = values.astype(np.int64) & (_PREFORMATTED_INTEGER_COUNT - 1)
        other_positions = np.flatnonzero((indices != values) | np.signbit(values))
        indices[other_positions] = _PREFORMATTED_INTEGER_COUNT + np.arange(len(other_positions))
        other_texts = self._format_values(values[other_positions])
        return _pack_strings(pa.concat_arrays([self._small_integers, other_texts])), indices

    def _format_values(self, values: AnyArray) -> arrow.StringArray:
        """Return `values` as text with the suffix. NaN, which only ARFF keeps, becomes `?`."""
        texts = cells.fill_empty(cast_to_strings(arrow.from_numpy(values)), "?")
        if self._value_suffix:
            texts = cells.concat_elementwise(texts, self._value_suffix)
        return texts


class SvmlightWriter(LineWriter):
    """Writes svmlight as LIBLINEAR and LIBSVM read it: indices ascend from 1, with no comments."""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        feature_count = len(self.encoder.get_feature_names_out())
        self._formatter = SparseRowFormatter([f" {index + 1}:" for index in range(feature_count)])

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a line `labels index:value ...` for each row of `batch`, with indices from 1.

        An unlabeled row gets a placeholder label, and subnormal values become 0.
        """
        class_numbers, offsets = self.label_mapper.encode_with_placeholder(batch)
        matrix = self.encoder.transform(batch)
        if matrix.data.dtype.kind == "f":
            # LIBLINEAR reports an underflow in strtod as a format error.
            matrix = matrix._replace(data=flush_subnormals(matrix.data))
        # A row with no labels and no features gets an explicit zero, as readers skip blank lines.
        is_blank = (np.diff(offsets) == 0) & (np.diff(matrix.indptr) == 0)
        suffixes = arrow.take(arrow.from_strings(["\n", " 1:0\n"]), is_blank.astype(np.int64))
        prefixes = _format_class_numbers(class_numbers, offsets)
        return self._formatter.format_rows(prefixes, matrix, suffixes)


class VowpalWabbitWriter(LineWriter):
    """Writes Vowpal Wabbit's text format, with named features in the default namespace."""

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        names = self.encoder.get_feature_names_out()
        name_set = set(names)
        self._formatter = SparseRowFormatter(
            [f" {_escape_feature_name(name, name_set)}:" for name in names]
        )

    def encode_batch(self, batch: Batch) -> memoryview:
        """Return a line of class numbers, a bar and `name:value` pairs for each row of `batch`."""
        class_numbers, offsets = self.label_mapper.encode_class_numbers(batch)
        prefixes = cells.concat_elementwise(_format_class_numbers(class_numbers, offsets), " |")
        suffixes = cells.repeat_string("\n", len(batch))
        return self._formatter.format_rows(prefixes, self.encoder.transform(batch), suffixes)


def _pack_strings(texts: arrow.StringArray) -> PackedStrings:
    """Return the byte buffer and the offsets of `texts`, the form that the kernels take."""
    return PackedStrings(*arrow.get_string_buffers(texts))


def _has_only_small_integers(values: AnyArray) -> bool:
    """Return True if `values` are all integers in `range(_PREFORMATTED_INTEGER_COUNT)`."""
    if values.dtype.kind != "i":
        return False
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) < _PREFORMATTED_INTEGER_COUNT)


def _format_class_numbers(class_numbers: IntArray, offsets: IntArray) -> arrow.StringArray:
    """Return the `class_numbers` between each pair of row `offsets`, joined by commas."""
    texts = arrow.from_numpy(class_numbers).cast(pa.large_string())
    return arrow.join_segments(texts, offsets, ",")


def _escape_feature_name(name: str, all_names: Container[str]) -> str:
    """Return `name` as a Vowpal Wabbit feature name that no other of `all_names` maps to."""
    escaped = _VOWPAL_WABBIT_SPECIAL_CHARACTERS.sub(lambda match: f"%{ord(match[0]):02X}", name)
    is_underscore_ambiguous = "_" in name or name.replace(" ", "_") in all_names
    escaped = escaped.replace(" ", "%20" if is_underscore_ambiguous else "_")
    # Vowpal Wabbit uses a name of only digits as an index instead of hashing it.
    return f"#{escaped}" if name.isdigit() else escaped
