"""The mapping of labels to class names and numbers, identical for training and test files."""

import re
from collections.abc import Sequence

import numpy as np

from featsel_cli.core.arrays import IntArray, lengths_to_offsets, offsets_to_row_indices
from featsel_cli.core.schema import ReferenceSchema
from featsel_cli.errors import DataError, UsageError, format_list
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.labels import LabelIndices, RawLabels
from featsel_cli.readers.variants import CategoryMatcher, find_positive_class, normalize_label

_INTEGER = re.compile(r"-?[0-9]{1,15}")
_BINARY_CLASS_NAMES = ("-1", "1")
_MAX_LISTED_CLASSES = 30


class OutputLabelMapper:
    """Maps labels to the classes of --classes, of --positive or else of the training data.

    Classes are numbered from 1, except that integer labels keep their values if they are distinct
    and fit in a signed integer of `label_bits` bits. `is_exact` disables label normalization.
    """

    def __init__(
        self,
        reference_schema: ReferenceSchema,
        *,
        classes: Sequence[str],
        positive_class: str | None,
        is_exact: bool,
        label_bits: int,
    ) -> None:
        """Use `classes`, or else those of `reference_schema`; with `positive_class`, -1 and 1.

        `is_exact` disables label normalization, and `label_bits` is the width of an output label.
        Raise UsageError if `classes` or `positive_class` is invalid.
        """
        self._source_name = reference_schema.source_name
        self._label_bits = label_bits
        self._positive_class = positive_class
        self.is_binarized = positive_class is not None

        self.class_names = [name.strip() for name in classes]
        _validate_classes(self.class_names, is_exact)
        if not classes:
            self.class_names = sorted(reference_schema.classes)
        if positive_class is not None:
            input_classes = self.class_names or [positive_class]
            self._input_class_matcher = CategoryMatcher(input_classes, is_exact=is_exact)
            self._positive_index = find_positive_class(positive_class, input_classes)
            self.class_names = list(_BINARY_CLASS_NAMES)
        self._class_matcher = CategoryMatcher(self.class_names, is_exact=is_exact)

        normalized_names = map(normalize_label, self.class_names)
        integers = {int(name) for name in normalized_names if self._is_integer(name)}
        # The set is also too small if two classes, such as 7 and 007, have the same value.
        is_all_integers = len(integers) == len(self.class_names)
        self._keeps_integers = is_all_integers and (self.is_binarized or not classes)
        self._placeholder = min(integers) - 1 if self._keeps_integers and 0 in integers else 0
        """The number of an unlabeled row, in formats that need a number on every row."""
        self._has_unlabeled_rows = False
        self._is_placeholder_a_label = False

    def binarize_labels(self, labels: RawLabels) -> RawLabels:
        """Return `labels` with 1 for rows of the positive class, and -1 for other labeled rows."""
        class_indices = map(self._input_class_matcher.find_index, labels.raw_values)
        is_positive = np.array([index == self._positive_index for index in class_indices], bool)
        positive_counts = np.bincount(
            offsets_to_row_indices(labels.offsets),
            weights=is_positive[labels.codes],
            minlength=len(labels.labels_per_row),
        )
        is_labeled = labels.is_labeled
        codes = (positive_counts[is_labeled] > 0).astype(np.int64)
        return RawLabels(self.class_names, codes, lengths_to_offsets(is_labeled), is_labeled)

    def get_canonical_name(self, label: str) -> str:
        """Return the class name that matches `label`, or `label` itself if none does."""
        class_index = self._class_matcher.find_index(label)
        return label if class_index is None else self.class_names[class_index]

    def encode_class_indices(self, batch: Batch) -> LabelIndices:
        """Return each row's indices into `class_names`. Raise DataError for an unknown label."""
        codes = range(len(batch.labels.raw_values))
        class_indices = [self._find_class_index(batch, code) for code in codes]
        return LabelIndices.from_raw_labels(batch.labels, np.array(class_indices, np.int64))

    def encode_class_numbers(self, batch: Batch) -> tuple[IntArray, IntArray]:
        """Return the class numbers of all rows, ascending within a row, and the row offsets.

        Raise DataError for an unknown label, unless it is an integer that keeps its value.
        """
        if not self._keeps_integers:
            labels = self.encode_class_indices(batch)
            return labels.class_indices.astype(np.int64) + 1, labels.offsets
        numbers = [
            int(label) if self._is_integer(label) else self._find_class_index(batch, code)
            for code, label in enumerate(map(normalize_label, batch.labels.raw_values))
        ]
        unique_numbers, inverse_indices = np.unique(
            np.array(numbers, np.int64), return_inverse=True
        )
        labels = LabelIndices.from_raw_labels(batch.labels, inverse_indices)
        return unique_numbers[labels.class_indices], labels.offsets

    def encode_with_placeholder(self, batch: Batch) -> tuple[IntArray, IntArray]:
        """Return the class numbers and row offsets of `batch`, with a placeholder if unlabeled.

        Record across calls whether the placeholder was needed and whether it occurred as a label,
        and raise DataError once both are true.
        """
        numbers, offsets = self.encode_class_numbers(batch)
        is_unlabeled = ~batch.labels.is_labeled
        unlabeled_rows = np.flatnonzero(is_unlabeled)
        if len(unlabeled_rows):
            self._has_unlabeled_rows = True
        if (numbers == self._placeholder).any():
            self._is_placeholder_a_label = True
        if self._has_unlabeled_rows and self._is_placeholder_a_label:
            raise DataError(
                f"rows with no label would be written as {self._placeholder}, which is also a "
                "class; list the classes with `--classes A,B,...`, which numbers them from 1"
            )
        numbers = np.insert(numbers, offsets[unlabeled_rows], self._placeholder)
        return numbers, offsets + lengths_to_offsets(is_unlabeled)

    def describe_mapping(self) -> str:
        """Return the summary note on how classes map to numbers, such as "classes a=1, b=2"."""
        if self.is_binarized:
            return f"{self._positive_class} is 1 and the other classes are -1"
        if self._keeps_integers:
            return "integer labels kept"
        pairs = [f"{name}={number}" for number, name in enumerate(self.class_names, 1)]
        return f"classes {format_list(pairs, _MAX_LISTED_CLASSES)}"

    def format_placeholder_notes(self) -> list[str]:
        """Return a note on the number written for unlabeled rows, or [] if there were none."""
        if not self._has_unlabeled_rows:
            return []
        return [f"missing labels written as {self._placeholder}"]

    def require_class_names(self, reason: str) -> list[str]:
        """Return `class_names`, or raise a DataError that starts with `reason` if it is empty."""
        if not self.class_names:
            raise self._create_unknown_classes_error(reason)
        return self.class_names

    def _create_unknown_classes_error(self, reason: str) -> DataError:
        """Return a DataError that starts with `reason` and asks for --classes."""
        return DataError(
            f"{reason}, but {self._source_name} does not list the classes (a ranking lists them "
            "in its first row); pass `--classes A,B,...`"
        )

    def _is_integer(self, label: str) -> bool:
        """Return True if the normalized `label` is an integer that the format can store."""
        return bool(_INTEGER.fullmatch(label)) and int(label).bit_length() < self._label_bits

    def _find_class_index(self, batch: Batch, code: int) -> int:
        """Return the index in `class_names` of the raw label `code` of `batch`.

        An unknown label gives 0 if no row uses it, and raises DataError otherwise.
        """
        label = batch.labels.raw_values[code]
        class_index = self._class_matcher.find_index(label)
        if class_index is not None:
            return class_index
        row_index = batch.labels.find_first_row(code)
        if row_index is None:
            return 0
        prefix = f"{batch.rows.format_row_location(row_index)}: label {label!r}"
        if not self.class_names:
            raise self._create_unknown_classes_error(f"{prefix} needs a class number")
        raise DataError(
            f"{prefix} is not one of the classes {format_list(map(repr, self.class_names))}; "
            "list all classes with --classes"
        )


def _validate_classes(class_names: Sequence[str], is_exact: bool) -> None:
    """Raise UsageError if `class_names` has an empty name, or two that match each other."""
    keys = class_names if is_exact else map(normalize_label, class_names)
    if len(set(keys) - {""}) < len(class_names):
        raise UsageError(
            "--classes must be distinct, non-empty class names separated by commas; got "
            f"{format_list(map(repr, class_names))}"
        )
