"""The sampled cells of one input, and the log of the decisions inferred from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat

from featsel_cli.core.schema import Dialect, InferenceDecision
from featsel_cli.core.strings import normalize_name
from featsel_cli.errors import ParseError, format_list
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.options.reading import ColumnReference, ReadOptions
from featsel_cli.readers.formats import ALL_INPUT_FORMATS, InputFormat
from featsel_cli.readers.numbers import parse_number

REASON_EXPLICIT = "set by an option"
REASON_DECLARED = "declared by the file"
MAX_LISTED_COLUMNS = 30
_MAX_COLUMN_NUMBER_DIGITS = 12
_MAX_PROFILED_COPIES = 5


@dataclass(eq=False, repr=False)
class InferenceLog:
    """The decisions that `featsel inspect` lists, and the notes for the summary line."""

    decisions: list[InferenceDecision] = field(default_factory=list)
    summary_notes: list[str] = field(default_factory=list)

    def add(
        self, outcome: str, reason: str, *cli_arguments: str, column_index: int | None = None
    ) -> None:
        """Record a decision. `cli_arguments` are the options that force the same `outcome`."""
        self.decisions.append(InferenceDecision(outcome, reason, cli_arguments, column_index))

    def add_to_summary(self, outcome: str, reason: str, *cli_arguments: str) -> None:
        """Record a decision as `add` does, and also append `outcome` to the summary notes."""
        self.summary_notes.append(outcome)
        self.add(outcome, reason, *cli_arguments)


@dataclass(frozen=True, eq=False, repr=False)
class InputSample:
    """The first data rows of an input, with the dialect and options used to read them."""

    dialect: Dialect
    columns: Sequence[Sequence[str]]
    """The sampled cells of each of `dialect.fields`."""
    read_options: ReadOptions
    log: InferenceLog
    class_name: str | None = None
    """The label of every row, if the input is a class file."""
    is_header_inferred: bool = False
    """The only evidence for the header is that it differs from the rows below it."""

    @property
    def format_spec(self) -> InputFormat:
        """The `InputFormat` that describes the capabilities of this input's file format."""
        return ALL_INPUT_FORMATS[self.dialect.format]

    @cached_property
    def missing_tokens(self) -> frozenset[str]:
        """The values of --missing, stripped and lowercased."""
        return frozenset(token.strip().lower() for token in self.read_options.missing)

    @cached_property
    def profiles(self) -> list[ColumnProfile]:
        """A `ColumnProfile`, the statistics of the sampled cells, for each field in order.

        A weighted row is repeated, so that its values do not look like identifiers.
        """
        columns = self.columns
        if self.weight_index is not None:
            copy_counts = list(map(_count_profiled_copies, columns[self.weight_index]))
            columns = [list(chain(*map(repeat, cells, copy_counts))) for cells in columns]
        return [
            ColumnProfile(column_field.name, cells, self.missing_tokens)
            for column_field, cells in zip(self.dialect.fields, columns, strict=True)
        ]

    @property
    def weight_index(self) -> int | None:
        """The index of the --sample-weight column, or None if the option is unset or unmatched."""
        reference = self.read_options.sample_weight
        return None if reference is None else self.find_column(reference)

    @property
    def column_count(self) -> int:
        """The field count without trailing unnamed, empty fields; 0 if the format has none."""
        if not self.format_spec.has_columns:
            return 0
        return self.dialect.min_field_count or len(self.dialect.fields)

    def find_column_by_name(self, name: str) -> int | None:
        """Return the index of the column `name`, or None.

        Without an exact match, ignore case and spacing, and raise if several columns then match.
        """
        exact_index = self._index_by_exact_name.get(name.strip())
        if exact_index is not None:
            return exact_index
        if not name.strip():
            return None
        indices = self._indices_by_normalized_name.get(normalize_name(name), [])
        if len(indices) > 1:
            raise ParseError(
                f"{self.dialect.source_name} has several columns named {name!r}; select one by "
                f"its number: {format_list(index + 1 for index in indices)}"
            )
        return indices[0] if indices else None

    def find_column(self, reference: ColumnReference) -> int | None:
        """Return the index of the column with the name or 1-based number `reference`, or None.

        Names take precedence. An integer is tried as a name only for in-memory data.
        """
        if isinstance(reference, str) or self.format_spec.is_in_memory:
            index = self.find_column_by_name(str(reference))
            if index is not None:
                return index
        digits = str(reference).strip()
        if not digits.isdecimal():
            return None
        # The slice prevents int() from raising on thousands of digits.
        is_in_range = 1 <= int(digits[:_MAX_COLUMN_NUMBER_DIGITS]) <= len(self.dialect.fields)
        return int(digits) - 1 if is_in_range else None

    def resolve_columns(self, references: Iterable[ColumnReference], option: str) -> list[int]:
        """Return the distinct column indices for `references`, the values of `option`.

        A reference that matches no column is split at commas. Raise for an unknown column.
        """
        indices = []
        for reference in references:
            items: Sequence[ColumnReference] = [reference]
            if isinstance(reference, str) and self.find_column(reference) is None:
                items = reference.split(",")
            for item in items:
                index = self.find_column(item)
                if index is None:
                    raise self.create_unknown_column_error(item, option)
                indices.append(index)
        return list(dict.fromkeys(indices))

    def create_unknown_column_error(self, reference: ColumnReference, option: str) -> ParseError:
        """Return the error for a `reference`, the value of `option`, that matches no column."""
        return ParseError(
            f"{self.dialect.source_name} has no column {reference!r} for {option}; "
            f"{self.format_available_columns()}"
        )

    def resolve_group_columns(self) -> list[int]:
        """Return the indices of the --group columns, or [] if unset. Raise for an unknown one."""
        group = self.read_options.group
        return [] if group is None else self.resolve_columns([group], "--group")

    def format_available_columns(self) -> str:
        """Return a clause for error messages that lists the column names."""
        clause = f"its columns are {format_list(self.dialect.column_names, MAX_LISTED_COLUMNS)}"
        if not self.dialect.has_column_names and self.read_options.header is None:
            clause += " (no header was detected; if it has one, pass --header)"
        return clause

    def format_column_names(self, indices: Iterable[int]) -> str:
        """Format the columns at `indices` for messages: `column 'text'` or `columns 2 + 3`."""
        names = []
        for index in indices:
            name = self.dialect.column_names[index]
            names.append(f"'{name}'" if self.dialect.fields[index].name.strip() else name)
        noun = "columns" if len(names) > 1 else "column"
        return f"{noun} {format_list(names).replace(', ', ' + ')}"

    def format_option_value(self, indices: Iterable[int]) -> str:
        """Format the columns at `indices` as an option value, by number if a name has a comma."""
        names = self.dialect.column_names
        return ",".join(
            str(index + 1) if "," in names[index] else names[index] for index in indices
        )

    @cached_property
    def _index_by_exact_name(self) -> dict[str, int]:
        """A mapping from column name to field index, without the unnamed columns."""
        return {
            name: index
            for index, name in enumerate(self.dialect.column_names)
            if self.dialect.fields[index].name.strip()
        }

    @cached_property
    def _indices_by_normalized_name(self) -> dict[str, list[int]]:
        """A mapping from each normalized column name to the indices of all fields that have it."""
        indices_by_name: dict[str, list[int]] = {}
        for index, column_field in enumerate(self.dialect.fields):
            indices_by_name.setdefault(normalize_name(column_field.name), []).append(index)
        return indices_by_name


def _count_profiled_copies(cell: str) -> int:
    """Return the weight in `cell`, limited to the range from 1 to _MAX_PROFILED_COPIES."""
    weight = parse_number(cell.strip())
    return int(min(weight, _MAX_PROFILED_COPIES)) if weight is not None and weight > 1 else 1
