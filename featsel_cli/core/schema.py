"""The types that describe an input. Inference creates them once, and every reader uses them."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from featsel_cli.core.strings import normalize_name
from featsel_cli.errors import ParseError

CARDINALITY_THRESHOLD = 20
"""A column with more distinct values may be continuous or an identifier, and scores by chance."""
AMBIGUOUS = "?"
"""The `parse_format` if the sample does not determine it. An ambiguous cell is then an error."""


class Field(NamedTuple):
    """A column as the file declares it."""

    name: str = ""
    type: str = ""
    """`numeric`, `date`, `categorical`, `text` or `index`, where the file declares it."""
    categories: tuple[str, ...] = ()
    """The categories, where the file declares them."""
    storage_type: str = ""
    """The name of the type in the file format."""


@dataclass(frozen=True)
class Dialect:
    """How an input's bytes are parsed into rows of cells."""

    source_name: str
    """The input's name, for messages."""
    format: str
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    skip_bad_rows: bool = False
    fields: tuple[Field, ...] = ()
    label_index: int | None = None
    """The index of the label field, if the format defines it or has a convention."""
    skip_rows: int = 0
    """The number of lines, or sheet rows, before the first data row."""
    has_header: bool = False
    delimiter: str = ""
    quote_char: str | None = None
    quoting: Literal["given", "inferred", "within-lines"] = "given"
    """Unless `--quote` is given, quotes that enclose whole rows are an error. `within-lines` is for
    a file with unmatched quotes, whose quoted fields cannot contain line breaks."""
    skip_initial_space: bool = False
    """Whitespace at the start of a field is ignored."""
    min_field_count: int = 0
    """A row may end after this many fields."""
    keep_empty_records: bool = False
    """A record whose cells are all empty, such as `,,`, is a row. A blank line never is."""
    literal_prefixes: frozenset[str] = frozenset()
    """A CSV cell that starts with one of these, in any case, keeps its leading apostrophe."""
    is_sparse: bool = False
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""
    location_unit: str = "line"
    partition_values: tuple[str, ...] = ()
    """The cells of the last fields, which are in the file's path and not in the file."""

    @cached_property
    def physical_dialect(self) -> "Dialect":
        """This dialect without the partition fields, which are not stored in the file."""
        physical_fields = self.fields[: len(self.fields) - len(self.partition_values)]
        return replace(self, fields=physical_fields, partition_values=())

    @cached_property
    def column_names(self) -> list[str]:
        """A unique name for each field. Empty and duplicate names use the field's number."""
        names = [field.name.strip() for field in self.fields]
        name_counts = Counter(names)
        unique_names = []
        for number, name in enumerate(names, 1):
            if not name:
                unique_names.append(str(number))
            elif name_counts[name] > 1:
                unique_names.append(f"{name} ({number})")
            else:
                unique_names.append(name)
        return unique_names

    @property
    def has_column_names(self) -> bool:
        """True if any field has a non-empty name."""
        return any(field.name for field in self.fields)

    def find_field_index(self, name: str) -> int | None:
        """Return the index of the first field named `name`, preferring an exact match, or None."""
        indices = self._field_indices_by_name
        return indices.get(name, indices.get(normalize_name(name)))

    @cached_property
    def _field_indices_by_name(self) -> dict[str, int]:
        """The first index of each exact and each normalized name. Exact names take precedence."""
        exact_indices: dict[str, int] = {}
        normalized_indices: dict[str, int] = {}
        for index, field in enumerate(self.fields):
            exact_indices.setdefault(field.name, index)
            normalized_indices.setdefault(normalize_name(field.name), index)
        return normalized_indices | exact_indices

    def format_location(self, line: int) -> str:
        """Return the input's name and row number `line` for a message: `data.csv, line 7`."""
        return f"{self.source_name}, {self.location_unit} {line}"

    def handle_bad_row(self, line: int, cause: str) -> int:
        """Raise ParseError for `cause` at `line`; with `skip_bad_rows`, return 1 (rows skipped)."""
        if not self.skip_bad_rows:
            raise ParseError(f"{self.format_location(line)}: {cause}, or pass --skip-bad-rows")
        return 1


class TrainingValueCounts(NamedTuple):
    """A column's training rows by value: its bins or categories, any pool, and then "missing"."""

    bin_edges: tuple[float, ...]
    row_counts: tuple[int, ...]
    """Shape (n_values,)."""
    class_row_counts: tuple[tuple[int, ...], ...]
    """Shape (n_classes, n_values)."""


class ColumnSpec(NamedTuple):
    """A field that has a role in the schema, and how to parse its cells."""

    name: str
    field_index: int
    """The index in `Dialect.fields`; in svmlight, the feature index."""
    type: str = ""
    """`numeric`, `date` or `categorical`. A column that is empty in the sample is `open`: it is
    parsed as both numbers and categories until its cells determine the type."""
    parse_format: str = "."
    """The decimal separators, of which the first applies to `1,234`; or a date order, `dmy`."""
    has_explicit_type: bool = False
    """An option set the type, so text among numbers is missing, and it is not an identifier."""
    variant_policy: str = "auto"
    is_serial_candidate: bool = False
    """The sampled cells are distinct integers."""
    categories: tuple[str, ...] | None = None
    mean: float | None = None
    unit: str = ""
    """The unit that may follow each number, as normalized by `readers.units`."""
    is_empty: bool = False
    """No training row had a value, so any later cell that is not a number is missing."""
    is_pooled: bool = False
    """`categories` omits the rare values. Every value that it does not list is in one pool."""
    value_counts: TrainingValueCounts | None = None


@dataclass(frozen=True)
class Schema:
    """The roles of an input's columns.

    A corpus has `text_columns`, a table has `feature_columns`, and mixed input has both.
    """

    is_table: bool = False
    """Columns are features, as in a table or mixed input."""
    label_columns: tuple[ColumnSpec, ...] = ()
    text_columns: tuple[ColumnSpec, ...] = ()
    feature_columns: tuple[ColumnSpec, ...] = ()
    unscored_columns: tuple[ColumnSpec, ...] = ()
    """The other columns. Only identifiers among them have a type."""
    passthrough_columns: tuple[ColumnSpec, ...] = ()
    """The columns that --keep copies to the output."""
    group_column: ColumnSpec | None = None
    weight_column: ColumnSpec | None = None
    """The column of --sample-weight. It is not stored in files."""
    field_count: int = 0
    """The number of fields in the file; 0 if its format has no columns of its own."""
    has_column_names: bool = True
    label_form: str = ""
    """`one`, `list` or `vector`. If it is empty, a cell holds one label or a list of them."""
    label_separator: str | None = None
    label_variant_policy: str = "auto"
    explicit_na_values: frozenset[str] = frozenset()
    """The values of --missing, in lower case."""
    inferred_na_values: frozenset[str] = frozenset()
    """Tokens such as NA that mark missing numbers in the data, and so missing categories too."""

    @property
    def is_mixed(self) -> bool:
        """True if both terms and columns are features."""
        return self.is_table and bool(self.text_columns)

    @property
    def has_terms(self) -> bool:
        """True for a corpus or mixed input, even if its text columns are not known."""
        return self.is_mixed or not self.is_table

    @property
    def na_values(self) -> frozenset[str]:
        """The cell values that mean missing: those of --missing and the inferred ones."""
        return self.explicit_na_values | self.inferred_na_values

    @property
    def has_exact_labels(self) -> bool:
        """True if each spelling of a label is a separate class."""
        return self.label_variant_policy == "exact"

    @cached_property
    def numeric_features(self) -> list[ColumnSpec]:
        """The feature columns that are parsed as numbers: numeric, date or undetermined type."""
        return [column for column in self.feature_columns if column.type != "categorical"]

    @cached_property
    def categorical_features(self) -> list[ColumnSpec]:
        """The feature columns that are parsed as categories: categorical or undetermined type."""
        return [column for column in self.feature_columns if column.type in ("categorical", "open")]

    @property
    def column_names(self) -> list[str]:
        """The names of the label, text, feature and unscored columns, except all-digit names."""
        columns = (
            *self.label_columns,
            *self.text_columns,
            *self.feature_columns,
            *self.unscored_columns,
        )
        return [column.name for column in columns if not column.name.isdecimal()]

    @property
    def label_reference(self) -> str | int | None:
        """The name or 1-based number that identifies the label column in another file, or None."""
        if len(self.label_columns) != 1:
            return None
        label = self.label_columns[0]
        if self.is_table:
            return label.name if self.has_column_names else label.field_index + 1
        return normalize_name(label.name) if self.has_column_names else None

    @property
    def row_noun(self) -> str:
        """The noun for a row in messages: `document` for a corpus, otherwise `row`."""
        return "row" if self.is_table else "document"

    @property
    def feature_noun(self) -> str:
        """`term`, `column` or, for mixed input, `feature`; used in messages and ranking headers."""
        if self.is_mixed:
            return "feature"
        return "column" if self.is_table else "term"


class InferenceDecision(NamedTuple):
    """One step of inference, for `featsel inspect`."""

    outcome: str
    reason: str
    cli_arguments: tuple[str, ...] = ()
    """The command-line arguments that would give the same outcome."""
    column_index: int | None = None


class ReferenceSchema(NamedTuple):
    """The schema of earlier data, which an input must match. Unknown values are empty."""

    source_name: str
    schema: Schema
    classes: tuple[str, ...] = ()
    is_shard: bool = False
    """The input is part of the same data set, so it needs a label and no additional columns."""
    is_sparse: bool = False
    keep_empty_records: bool = False
    """The output has a row for each record, even one of empty cells, and a header for a header."""
    literal_prefixes: frozenset[str] = frozenset()
    """As in `Dialect`."""


@dataclass(frozen=True)
class SampleAssumptions:
    """The inferences that rely on the sample alone, and are validated on the remaining rows."""

    inferred_roles: frozenset[str] = frozenset()
    """Which of `header`, `label`, `text` and `features` were inferred."""
    label_na_values: frozenset[str] = frozenset()
    """Tokens such as NA, which mean no label provided that all labels are numeric or boolean."""
    short_text_columns: tuple[ColumnSpec, ...] = ()
    """A corpus's columns that were too short to be text."""
    reserved_names: frozenset[str] = frozenset()
    """Column names that would have had a role if they had occurred in the sample."""
    user_column_names: frozenset[str] = frozenset()
    totals_columns: tuple[ColumnSpec, ...] = ()
    """The columns whose sums identify the last row as a totals row."""
    has_inferred_classes: bool = False
    """No training data gives the classes, so each distinct label is assumed to be a class."""


@dataclass(frozen=True)
class Layout:
    """Everything that is needed to read one input, and the decisions that led to it."""

    dialect: Dialect
    schema: Schema
    assumptions: SampleAssumptions = SampleAssumptions()
    class_name: str | None = None
    """The label of all the rows, where the file's name gives it."""
    has_explicit_totals_row: bool = False
    """--totals was given, so the last row is dropped without checking its sums."""
    summary: str = ""
    column_hint: str = ""
    """The summary note on how to score a corpus's other columns too, if it has usable ones."""
    decisions: tuple[InferenceDecision, ...] = ()
