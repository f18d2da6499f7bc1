"""The options that control how an input is read."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass

from featsel_cli.errors import UsageError

ColumnReference = str | int
"""A column's name (ignoring case and surrounding whitespace), or its 1-based number."""

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The parsed input options, which `options.keywords` describes. Unset values are inferred."""

    format: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    sheet: ColumnReference | None = None
    delimiter: str | None = None
    quote: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    units: bool | None = None
    totals: bool | None = None
    skip_bad_rows: bool = False
    label: tuple[ColumnReference, ...] = ()
    no_label: bool = False
    label_form: str | None = None
    label_separator: str | None = None
    text: tuple[ColumnReference, ...] = ()
    table: bool = False
    ignore: tuple[ColumnReference, ...] = ()
    keep: tuple[ColumnReference, ...] = ()
    group: ColumnReference | None = None
    sample_weight: ColumnReference | None = None
    numeric: tuple[ColumnReference, ...] = ()
    date: tuple[ColumnReference, ...] = ()
    categorical: tuple[ColumnReference, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    spellings: str | None = None

    def __post_init__(self) -> None:
        """Raise UsageError if a value is invalid, or conflicts with another."""
        if self.label and self.no_label:
            raise UsageError("--label and --no-label are mutually exclusive; pass only one")
        if self.label_separator == "":
            raise UsageError("--label-separator must not be empty")
        if self.delimiter is not None and not _is_valid_separator(self.delimiter):
            raise UsageError(
                "--delimiter must be one or more printable characters, 'tab' or 'space'; "
                f"got {self.delimiter!r}"
            )
        if self.quote is not None and not _is_valid_quote(self.quote, self.delimiter or ""):
            raise UsageError(
                "--quote must be 'none' or one ASCII character other than the delimiter; "
                f"got {self.quote!r}"
            )
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(
                f"--encoding must be a known encoding, such as utf-8, gb18030 or cp1252; "
                f"got {self.encoding!r}"
            ) from None

    @property
    def is_table_requested(self) -> bool:
        """Whether `table` is set, or a column other than a label has an explicit type."""
        typed_columns = {*self.numeric, *self.date, *self.categorical} - set(self.label)
        return self.table or bool(typed_columns)

    @property
    def is_mixed_requested(self) -> bool:
        """Whether both the terms of `text` and other columns are to be features."""
        return bool(self.text) and self.is_table_requested

    @property
    def has_only_named_features(self) -> bool:
        """Whether the terms are joined only by the columns that have an explicit type."""
        return self.is_mixed_requested and not self.table

    @property
    def referenced_column_names(self) -> list[str]:
        """The column names that these options refer to, both whole and split at commas.

        Column numbers are omitted.
        """
        references = (*self.label, *self.text, *self.ignore, *self.keep, self.group)
        references += (self.sample_weight,)
        references += (*self.numeric, *self.date, *self.categorical)
        names: list[str] = []
        for reference in references:
            if isinstance(reference, str):
                names += {reference, *reference.split(",")}
        return [name for name in names if not name.strip().isdecimal()]


def parse_delimiter(value: str) -> str:
    """Return the character that a name such as `tab` denotes, or else `value` itself."""
    return _DELIMITER_NAMES.get(value.lower(), value)


def parse_comma_separated(value: str | float | Iterable[str | float]) -> tuple[str, ...]:
    """Return the items of one or several comma-separated lists. Items may be quoted as in CSV."""
    lines = [line for entry in to_tuple(value) for line in str(entry).splitlines()]
    return tuple(item for row in csv.reader(lines) for item in row)


def to_tuple(value: str | float | Iterable[str | float]) -> tuple[str | float, ...]:
    """Return the items of `value`, or a 1-tuple if it is a string or a number."""
    return (value,) if isinstance(value, str | int | float) else tuple(value)


def _is_valid_separator(text: str) -> bool:
    """Return True for one character other than a line break or NUL, or several printable ones."""
    if len(text) == 1:
        return text not in "\r\n\0"
    return bool(text) and text.isprintable()


def _is_valid_quote(quote: str, delimiter: str) -> bool:
    """Return True for `none`, or one ASCII character that is valid and not in `delimiter`."""
    if quote == "none":
        return True
    is_ascii_character = len(quote) == 1 and quote.isascii()
    return is_ascii_character and _is_valid_separator(quote) and quote not in delimiter
