"""Counts the rows of each class, and checks that the labels are classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Self

import numpy as np

from featsel_cli.core.arrays import IntArray, count_indices, ensure_capacity, repeat_weights
from featsel_cli.core.schema import Schema
from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference.label_diagnostics import (
    diagnose_suspect_labels,
    find_singleton_classes,
    is_caption_label,
)
from featsel_cli.options.serialization import serialize_schema
from featsel_cli.readers.labels import LabelEncoder, LabelIndices, RawLabels
from featsel_cli.readers.variants import find_ambiguous_variants


@dataclass(frozen=True, eq=False, repr=False)
class ClassCounts:
    """The number of labeled rows, and the name and size of each class."""

    n_samples: int
    class_names: list[str]
    class_sizes: IntArray
    raw_label_counts: Counter[str]
    """The number of rows with each label as it was spelled in the input."""
    is_multilabel: bool = False
    """True if some row has several classes, or none."""
    schema: Schema | None = None
    """None for counts that were saved without a schema."""
    label_name: str | int | None = None
    inferred_columns: frozenset[tuple[str, str, str]] = frozenset()
    """Triples of an input's header, a role that no option set, and the columns inferred for it."""

    @property
    def has_exact_labels(self) -> bool:
        """True if each spelling of a label is a separate class."""
        return _has_exact_labels(self.schema)

    @property
    def sizes_by_name(self) -> dict[str, int]:
        """The number of rows in each class, by class name."""
        return dict(zip(self.class_names, self.class_sizes.tolist(), strict=True))

    @property
    def singleton_classes(self) -> list[str]:
        """The names of the classes that have a single row, if that is unusual in this data."""
        return find_singleton_classes(self.sizes_by_name)

    @property
    def merged_labels(self) -> list[str]:
        """The sorted label spellings that were merged into a class of another name."""
        return sorted(self.raw_label_counts.keys() - set(self.class_names))

    def validate_labels(self) -> None:
        """Raise ParseError if the complete set of labels suggests that they were misread."""
        schema = self.schema
        if schema is None:
            return
        if schema.label_variant_policy == "auto":
            self._check_label_variants()
        is_label_parsed = schema.label_form or schema.label_separator
        if len(schema.label_columns) == 1 and not is_label_parsed:
            self._check_class_names(schema.label_columns[0].name)

    def _check_label_variants(self) -> None:
        """Raise ParseError if similar spellings could be one class or several."""
        ambiguous = find_ambiguous_variants(self.raw_label_counts)
        if ambiguous:
            variants = format_list(map(repr, ambiguous[min(ambiguous)]))
            raise ParseError(
                f"the labels {variants} may be one class or several; pass `--spellings merge` "
                "or `--spellings exact`"
            )

    def _check_class_names(self, column_name: str) -> None:
        """Raise ParseError if the class names look like lists, measurements or captions."""
        diagnosis = diagnose_suspect_labels(self.class_names)
        if diagnosis:
            examples = format_list(map(repr, self.class_names), 4)
            raise ParseError(
                f"the values of label column {column_name!r} ({examples}) {diagnosis}; or pass "
                "`--label-form one` if each value is a class"
            )
        singletons = self.singleton_classes
        if any(is_caption_label(name) for name in singletons):
            raise ParseError(
                f"labels that occur in only one row ({format_list(map(repr, singletons))}) look "
                "like a heading, a subtotal or a note; remove those rows, list their labels with "
                "--missing, or pass `--label-form one` if they are classes"
            )


class ClassCounter:
    """Assigns an id to each class and counts its rows. Thread-safe."""

    def __init__(self, schema: Schema | None = None) -> None:
        """Start with no rows. `schema` determines whether similar label spellings are merged."""
        self.label_encoder = LabelEncoder(is_exact=_has_exact_labels(schema))
        self._schema = schema
        self._label_name = schema.label_reference if schema else None
        self._inferred_columns: frozenset[tuple[str, str, str]] = frozenset()
        self._row_count = 0
        self._sizes_by_id: IntArray = np.zeros(0, np.int64)
        self._is_multilabel = False
        self._lock = Lock()

    @classmethod
    def create_for_merge(cls, parts: Sequence[ClassCounts]) -> Self:
        """Create an empty counter for merging `parts`.

        Its schema does not depend on their order; one that merges spellings is preferred.
        """
        non_empty = [part for part in parts if part.n_samples]
        schemas = [part.schema for part in non_empty if part.schema]
        if len(schemas) < len(non_empty):
            # Counts that were saved without a schema have merged their spellings.
            schemas = [schema for schema in schemas if not _has_exact_labels(schema)]
        counter = cls(min(schemas, key=_compute_merge_priority, default=None))
        label_names = {part.label_name for part in non_empty} - {None}
        counter._label_name = min(label_names, key=str, default=None)
        counter._inferred_columns = frozenset().union(*(part.inferred_columns for part in parts))
        return counter

    def add_labels(self, labels: RawLabels) -> LabelIndices:
        """Add the rows of `labels` to the class sizes, and return each row's class ids."""
        encoded = self.label_encoder.encode_labels(labels)
        weights = encoded.weights
        sizes = count_indices(encoded.class_indices, repeat_weights(weights, encoded.offsets))
        row_count = len(labels.offsets) - 1 if weights is None else int(weights.sum())
        self._add_rows(row_count, np.arange(len(sizes)), sizes, encoded.is_multilabel)
        return encoded

    def merge_counts(self, other: ClassCounts) -> IntArray:
        """Add the rows of `other`, and return this counter's id for each of its classes."""
        self.label_encoder.intern_labels(other.raw_label_counts)
        self.label_encoder.raw_label_counts.update(other.raw_label_counts)
        class_ids = self.label_encoder.intern_labels(other.class_names)
        self._add_rows(other.n_samples, class_ids, other.class_sizes, other.is_multilabel)
        return class_ids

    def finalize(self) -> tuple[ClassCounts, IntArray]:
        """Return the counts with classes sorted by name, and each class id's index in them."""
        class_names, class_permutation = self.label_encoder.sort_classes()
        class_sizes = np.zeros(len(class_names), np.int64)
        class_sizes[class_permutation] = self._sizes_by_id[: len(class_permutation)]
        class_counts = ClassCounts(
            n_samples=self._row_count,
            class_names=class_names,
            class_sizes=class_sizes,
            raw_label_counts=self.label_encoder.raw_label_counts,
            is_multilabel=self._is_multilabel,
            schema=self._schema,
            label_name=self._label_name,
            inferred_columns=self._inferred_columns,
        )
        return class_counts, class_permutation

    def _add_rows(
        self, row_count: int, class_ids: IntArray, class_sizes: IntArray, is_multilabel: bool
    ) -> None:
        """Add `row_count` rows, of which `class_sizes[i]` have the class `class_ids[i]`."""
        with self._lock:
            self._sizes_by_id = ensure_capacity(self._sizes_by_id, class_ids.max(initial=0) + 1)
            np.add.at(self._sizes_by_id, class_ids, class_sizes)
            self._row_count += row_count
            self._is_multilabel = self._is_multilabel or is_multilabel


def _has_exact_labels(schema: Schema | None) -> bool:
    """Return True if `schema` is given and treats each label spelling as a separate class."""
    return schema is not None and schema.has_exact_labels


def _compute_merge_priority(schema: Schema) -> tuple[bool, bool, str]:
    """Return a sort key that prefers merged spellings, then an explicit label form."""
    has_label_form = bool(schema.label_form or schema.label_separator)
    return _has_exact_labels(schema), not has_label_form, str(serialize_schema(schema))
