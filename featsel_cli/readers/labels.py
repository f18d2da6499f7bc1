"""Parse the labels of rows, and encode them as class indices."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from threading import Lock
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from featsel_cli.core import arrow, limits
from featsel_cli.core.arrays import (
    BoolArray,
    IntArray,
    concatenate_ranges,
    count_indices,
    lengths_to_offsets,
    offsets_to_row_indices,
    repeat_weights,
    unique_sorted,
)
from featsel_cli.core.patterns import compile_lazily
from featsel_cli.core.schema import Schema
from featsel_cli.errors import DataError, ParseError, truncate_text
from featsel_cli.readers.column_conversion import (
    cast_to_strings,
    flatten_list_column,
    is_list_column,
)
from featsel_cli.readers.numbers import RESERVED_NA_VALUES, is_missing_number
from featsel_cli.readers.variants import (
    FALSE_VALUES,
    TRUE_VALUES,
    normalize_label,
    sort_variants_by_frequency,
)

LIST_OPENING_BRACKETS = ("[", "(", "{")
_CLASS_INDEX_BITS = 20
_CLASS_INDEX_MASK = (1 << _CLASS_INDEX_BITS) - 1
_SCALAR_PATTERN = (
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?[0-9][0-9.]*(?!\w)|(?:[Tt]rue|[Ff]alse)\b"""
)
"""A quoted string, a number or a boolean."""
_LITERAL_PATTERN = rf"(?:np\.\w+\((?:{_SCALAR_PATTERN})\)|{_SCALAR_PATTERN})"
"""A scalar, which may be wrapped as NumPy prints it: `np.int64(3)`."""
_ITEM_PATTERN = rf"""np\.\w+\(({_SCALAR_PATTERN})\)|({_SCALAR_PATTERN})|([^\s,:'"{{}}]+)"""
"""A literal or a bare word, in exactly one of three groups."""
_LIST_PATTERN = rf"""(?x) \[ \s* (?:{_LITERAL_PATTERN} (?:\s*,\s*|\s+|(?=\])))*+ \]
       | \( (?:{_LITERAL_PATTERN} ,\s* (?:{_LITERAL_PATTERN} (?:,\s*|(?=\))))*+)? \)
       | \{{ (?:(?:{_ITEM_PATTERN}) (?:,\s*|(?=\}})))*+ \}}"""
_BRACKETED_REGEX = compile_lazily(r"\[[^][]*\]|\([^()]*\)|\{[^{}]*\}")


def strip_brackets(cell: str) -> str | None:
    """Return the text inside one pair of brackets that encloses all of `cell`, or None."""
    cell = cell.strip()
    return cell[1:-1] if _BRACKETED_REGEX.fullmatch(cell) else None


def parse_list_literal(cell: str) -> list[str] | None:
    """Return the items of a JSON, Python, NumPy or PostgreSQL list, tuple or set, or None."""
    cell = cell.strip()
    if not re.fullmatch(_LIST_PATTERN, cell):
        return None
    try:
        return [_unquote_item("".join(groups)) for groups in re.findall(_ITEM_PATTERN, cell[1:-1])]
    except (SyntaxError, ValueError):
        return None


def _unquote_item(item: str) -> str:
    """Return the value of `item` if it is a string literal, and otherwise `item`."""
    if item[0] not in "'\"":
        return item
    return str(ast.literal_eval(item)) if "\\" in item else item[1:-1]


def split_label_cell(cell: str, schema: Schema, *, is_item: bool = False) -> list[str]:
    """Return the labels in `cell`, which is a list literal or is split at the label separator.

    If `is_item`, `cell` is only split at the separator. Otherwise `null` gives `[""]`, and a blank
    cell gives `[]` if `schema` has a label separator.
    """
    separator = schema.label_separator
    if not is_item:
        items = parse_list_literal(cell)
        if items is not None:
            return items
        enclosed_text = strip_brackets(cell) if schema.label_form == "list" else None
        if enclosed_text is not None:
            return [item.strip(" '\"") for item in enclosed_text.split(separator or ",")]
        if cell.strip() == "null":
            return [""]
        if separator and not cell.strip():
            return []
    return cell.split(separator) if separator else [cell]


class RawLabels(NamedTuple):
    """The dictionary-encoded labels of a batch, before their variants are merged into classes.

    Row i has the label `raw_values[code]` for each code in `codes[offsets[i] : offsets[i + 1]]`.
    """

    raw_values: list[str]
    codes: IntArray
    offsets: IntArray
    is_labeled: BoolArray
    """A labeled row may have no labels: it is then a negative example of every class."""
    weights: IntArray | None = None
    """The number of times that each row counts; None means once."""

    @classmethod
    def from_column(
        cls, column: arrow.Array, schema: Schema, na_values: frozenset[str] = frozenset()
    ) -> Self:
        """Parse a label column, dropping blank labels and those in the lowercase `na_values`.

        A row is unlabeled if it is null, or if all of its labels are dropped.
        """
        is_list = is_list_column(column)
        if is_list:
            items, offsets = flatten_list_column(column)
            is_valid = arrow.to_numpy(column.is_valid(), bool).copy()
        else:
            items = cast_to_strings(column)
            offsets = np.arange(len(column) + 1)
            is_valid = np.ones(len(column), bool)
        dictionary, codes = arrow.dictionary_encode(items)
        values = [value.lstrip("\ufeff") for value in dictionary.to_pylist()]
        labels = cls(raw_values=values, codes=codes, offsets=offsets, is_labeled=is_valid)

        is_item = is_list or (schema.label_form == "one" and not schema.label_separator)
        may_have_lists = bool(schema.label_form) or any(
            value.lstrip().startswith(LIST_OPENING_BRACKETS) for value in values
        )
        if schema.label_separator or (may_have_lists and not is_item):
            labels = labels._expand_values(
                [split_label_cell(value, schema, is_item=is_item) for value in values]
            )
        return labels._drop_missing_values(na_values | RESERVED_NA_VALUES)

    @classmethod
    def from_indicator_matrix(
        cls, class_names: list[str], indicators: BoolArray, is_labeled: BoolArray
    ) -> Self:
        """Return the labels that are True in `indicators`, of shape (n_rows, n_classes)."""
        return cls(
            raw_values=class_names,
            codes=np.nonzero(indicators)[1],
            offsets=lengths_to_offsets(indicators.sum(axis=1)),
            is_labeled=is_labeled,
        )

    @classmethod
    def from_indicator_columns(
        cls,
        columns: Sequence[arrow.Array],
        class_names: list[str],
        format_row_location: Callable[[int], str],
    ) -> Self:
        """Return the labels in `columns`, which hold one 0/1 indicator for each of `class_names`.

        A row whose cells are all missing or -1 is unlabeled. Raise ParseError for any other value
        that is not a boolean.
        """
        cells = pa.concat_arrays([cast_to_strings(column) for column in columns])
        dictionary, codes = arrow.dictionary_encode(cells)
        code_matrix = codes.reshape(len(columns), -1).T
        indicators = _parse_indicators(
            dictionary.to_pylist(),
            code_matrix.ravel(),
            format_location=lambda index: format_row_location(index // len(columns)),
            remedy="several label columns are read as one indicator per class, so name only one "
            "column with --label",
        )[code_matrix]
        return cls.from_indicator_matrix(class_names, indicators > 0, indicators.max(axis=1) >= 0)

    @classmethod
    def from_constant(cls, label: str | None, row_count: int) -> Self:
        """Return `row_count` rows that have `label`, or that are unlabeled if it is None."""
        class_names = [] if label is None else [label]
        indicators = np.ones((row_count, len(class_names)), bool)
        is_labeled = np.full(row_count, label is not None)
        return cls.from_indicator_matrix(class_names, indicators, is_labeled)

    @property
    def labels_per_row(self) -> IntArray:
        """The number of labels in each row."""
        return np.diff(self.offsets)

    def decode_indicator_vectors(
        self, class_count: int, format_row_location: Callable[[int], str]
    ) -> Self:
        """Read each row's labels as a 0/1 vector, and return the indices of its ones as labels.

        Raise ParseError if a labeled row does not have `class_count` valid indicators.
        """
        invalid_rows = np.flatnonzero(self.is_labeled & (self.labels_per_row != class_count))
        if len(invalid_rows):
            row_index = int(invalid_rows[0])
            raise ParseError(
                f"{format_row_location(row_index)}: expected a label vector of {class_count} zeros "
                f"and ones, got length {self.labels_per_row[row_index]}; if the labels are lists "
                "of classes, pass `--label-form list`"
            )
        row_indices = offsets_to_row_indices(self.offsets)
        indicator_by_code = _parse_indicators(
            self.raw_values,
            self.codes,
            format_location=lambda index: format_row_location(int(row_indices[index])),
            remedy="if the labels are lists of classes and not vectors, pass `--label-form list`",
        )
        indicators = np.zeros((len(self.is_labeled), class_count), bool)
        indicators[self.is_labeled] = (indicator_by_code[self.codes] > 0).reshape(-1, class_count)
        class_names = [str(class_index) for class_index in range(class_count)]
        return self.from_indicator_matrix(class_names, indicators, self.is_labeled)

    def find_used_values(self) -> set[str]:
        """Return the `raw_values` that at least one row has."""
        return {self.raw_values[code] for code in unique_sorted(self.codes).tolist()}

    def find_first_row(self, code: int) -> int | None:
        """Return the index of the first row that has the label `raw_values[code]`, or None."""
        occurrences = np.flatnonzero(self.codes == code)
        if not len(occurrences):
            return None
        return int(np.searchsorted(self.offsets, occurrences[0], "right")) - 1

    def take(self, row_indices: IntArray) -> Self:
        """Return the labels of the rows at `row_indices`, with the same `raw_values`."""
        lengths = self.labels_per_row[row_indices]
        return self._replace(
            codes=self.codes[concatenate_ranges(self.offsets[row_indices], lengths)],
            offsets=lengths_to_offsets(lengths),
            is_labeled=self.is_labeled[row_indices],
            weights=None if self.weights is None else self.weights[row_indices],
        )

    def to_list_array(self) -> arrow.Array:
        """Return each row's labels as a list of strings, which is null for an unlabeled row."""
        labels = arrow.take(arrow.from_strings(self.raw_values), self.codes)
        return pa.LargeListArray.from_arrays(
            arrow.from_numpy(self.offsets), labels, mask=arrow.from_numpy(~self.is_labeled)
        )

    def _expand_values(self, parts_by_code: list[list[str]]) -> Self:
        """Return these labels with each code replaced by the labels `parts_by_code[code]`."""
        parts, part_offsets = arrow.flatten_string_lists(parts_by_code)
        part_counts = np.diff(part_offsets)[self.codes]
        dictionary, part_codes = arrow.dictionary_encode(parts)
        return self._replace(
            raw_values=dictionary.to_pylist(),
            codes=part_codes[concatenate_ranges(part_offsets[self.codes], part_counts)],
            offsets=lengths_to_offsets(part_counts)[self.offsets],
        )

    def _drop_missing_values(self, na_values: frozenset[str]) -> Self:
        """Return a copy with whitespace collapsed, without blank labels or those in `na_values`.

        A row that loses all of its labels becomes unlabeled.
        """
        values = [" ".join(value.split()) for value in self.raw_values]
        is_present = np.array(
            [bool(value) and value.lower() not in na_values for value in values], bool
        )
        if is_present.all():
            return self._replace(raw_values=values)
        is_kept = is_present[self.codes]
        offsets = lengths_to_offsets(is_kept)[self.offsets]
        return self._replace(
            raw_values=values,
            codes=self.codes[is_kept],
            offsets=offsets,
            is_labeled=self.is_labeled & ((np.diff(offsets) > 0) | (self.labels_per_row == 0)),
        )


def _parse_indicators(
    values: list[str], codes: IntArray, format_location: Callable[[int], str], remedy: str
) -> IntArray:
    """Return 1 for true, 0 for false, and -1 for missing or "-1", for each of `values`.

    For any other value, raise ParseError with `remedy` and the location of its first use.
    `format_location` takes an index into `codes`.
    """
    indicators = np.full(len(values), -1)
    for code, value in enumerate(values):
        key = normalize_label(value)
        if key in TRUE_VALUES:
            indicators[code] = 1
        elif key in FALSE_VALUES:
            indicators[code] = 0
        elif key != "-1" and not is_missing_number(key):
            location = format_location(int(np.argmax(codes == code)))
            raise ParseError(f"{location}: expected 0 or 1, got {truncate_text(value)!r}; {remedy}")
    return indicators


class LabelIndices(NamedTuple):
    """The classes of each row: row i has `class_indices[offsets[i] : offsets[i + 1]]`."""

    class_indices: IntArray
    offsets: IntArray
    weights: IntArray | None = None
    """As in `RawLabels`."""

    @classmethod
    def from_raw_labels(cls, labels: RawLabels, class_index_by_code: IntArray) -> Self:
        """Return `labels` mapped through `class_index_by_code`, sorted and distinct in each row."""
        class_indices = class_index_by_code[labels.codes]
        if labels.labels_per_row.max(initial=0) <= 1:
            return cls(class_indices, labels.offsets, labels.weights)
        row_indices = offsets_to_row_indices(labels.offsets)
        packed_pairs = unique_sorted((row_indices << _CLASS_INDEX_BITS) | class_indices)
        row_count = len(labels.offsets) - 1
        lengths = np.bincount(packed_pairs >> _CLASS_INDEX_BITS, minlength=row_count)
        return cls(packed_pairs & _CLASS_INDEX_MASK, lengths_to_offsets(lengths), labels.weights)

    @property
    def is_multilabel(self) -> bool:
        """True if some row has several classes, or none."""
        return bool((np.diff(self.offsets) != 1).any())


class LabelEncoder:
    """A thread-safe mapping of raw labels to class IDs, which are assigned in order of arrival.

    Unless `is_exact`, labels that are equal after `normalize_label` share an ID.
    """

    def __init__(self, *, is_exact: bool = False) -> None:
        """Start empty. Unless `is_exact`, variants like `Spam` and `spam.` share an ID."""
        self.raw_label_counts: Counter[str] = Counter()
        self._is_exact = is_exact
        self._id_by_key: dict[str, int] = {}
        self._id_by_raw_label: dict[str, int] = {"": 0}
        self._lock = Lock()

    def __len__(self) -> int:
        """Return the number of classes seen so far."""
        return len(self._id_by_key)

    def intern_labels(self, raw_labels: Iterable[str]) -> IntArray:
        """Return the class ID of each of `raw_labels`, and assign IDs to new classes."""
        raw_labels = list(raw_labels)
        with self._lock:
            # IDs that are assigned in sorted order need no renumbering at the end.
            for raw_label in sorted(set(raw_labels).difference(self._id_by_raw_label)):
                self._add_label(raw_label)
        return np.fromiter(map(self._id_by_raw_label.__getitem__, raw_labels), np.int64)

    def encode_labels(self, labels: RawLabels) -> LabelIndices:
        """Return the class IDs of each row of `labels`, and update `raw_label_counts`."""
        code_weights = repeat_weights(labels.weights, labels.offsets)
        code_counts = count_indices(labels.codes, code_weights, len(labels.raw_values))
        is_used = code_counts > 0
        used_labels = list(compress(labels.raw_values, is_used.tolist()))
        id_by_code = np.zeros_like(code_counts)
        id_by_code[is_used] = self.intern_labels(used_labels)
        with self._lock:
            for raw_label, count in zip(used_labels, code_counts[is_used].tolist(), strict=True):
                self.raw_label_counts[raw_label] += count
        return LabelIndices.from_raw_labels(labels, id_by_code)

    def sort_classes(self) -> tuple[list[str], IntArray]:
        """Return the class names in code point order, and each class ID's index among them.

        A class is named by its most frequent variant, so the order of the rows does not matter.
        """
        name_by_id: dict[int, str] = {}
        for raw_label in sort_variants_by_frequency(self.raw_label_counts):
            name_by_id.setdefault(self._id_by_raw_label[raw_label], raw_label)
        sorted_ids = sorted(name_by_id, key=name_by_id.__getitem__)
        permutation = np.zeros(len(self), np.int64)
        permutation[sorted_ids] = np.arange(len(sorted_ids))
        return [name_by_id[class_id] for class_id in sorted_ids], permutation

    def _add_label(self, raw_label: str) -> None:
        """Map `raw_label` to the ID of its class, which may be new. The caller holds the lock.

        Raise DataError if the number of classes exceeds `MAX_CLASSES`.
        """
        key = raw_label if self._is_exact else normalize_label(raw_label)
        class_id = self._id_by_key.setdefault(key, len(self._id_by_key))
        if class_id >= limits.MAX_CLASSES:
            raise DataError(
                f"the labels exceed the limit of {limits.MAX_CLASSES:,} classes; if they are "
                "identifiers or text, name the correct column with --label"
            )
        self._id_by_raw_label[raw_label] = class_id
