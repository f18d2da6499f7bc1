"""Infer the decimal separator of numeric columns and the date order of date columns.

An option takes precedence. Then come the column's own unambiguous cells, the other columns, the
reference schema, and finally the convention that goes with the delimiter.
"""

from collections.abc import Mapping

from featsel_cli.core.schema import AMBIGUOUS, ColumnSpec
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.input_sample import REASON_EXPLICIT, InputSample
from featsel_cli.readers import dates, numbers

MAX_DATE_SPAN_RATIO = 2
"""A date order is rejected if it spreads the dates this many times wider than another order."""
DATE_SPAN_TOLERANCE_DAYS = 366
"""The days by which a date order's span may exceed that limit."""

_EXPLICIT_DECIMAL_FORMATS = {".": ".,", ",": ",."}
"""The `parse_format` for each value of --decimal: both separators, the preferred one first."""


def infer_value_formats(
    sample: InputSample, columns: list[ColumnSpec], reference_columns: Mapping[int, ColumnSpec]
) -> list[ColumnSpec]:
    """Return `columns` with `parse_format` set to each one's decimal separator or date order.

    Decisions are appended to `sample.log`. `reference_columns` is keyed by field index.
    """
    observed_formats = [_detect_format(sample, column) for column in columns]
    table_separators = _collect_table_formats(sample, columns, observed_formats, "numeric")
    table_orders = _collect_table_formats(sample, columns, observed_formats, "date")
    formatted_columns = []
    for column, observed_format in zip(columns, observed_formats, strict=True):
        reference_column = reference_columns.get(column.field_index)
        reference_format = ""
        if reference_column and reference_column.type:
            reference_format = reference_column.parse_format
        if column.type == "date":
            parse_format = (
                sample.read_options.date_order
                or observed_format
                or reference_format.strip(AMBIGUOUS)
                or _get_unique_format(table_orders)
            )
        elif column.type in ("numeric", "open") and not _is_declared_numeric(sample, column):
            parse_format = _choose_decimal_format(
                sample, column, observed_format, reference_format, table_separators
            )
        else:
            parse_format = "."
        formatted_columns.append(column._replace(parse_format=parse_format))
    _log_formats(sample, {column.parse_format for column in formatted_columns})
    return formatted_columns


def find_date_orders(profile: ColumnProfile) -> list[str]:
    """Return the date orders that parse the most values and give a plausible date range.

    An order that mistakes days for years spreads the dates over a much wider range.
    """
    days_by_order = {
        order: [parsed[order] for parsed in profile.parsed_dates if order in parsed]
        for order in dates.DATE_ORDERS
    }
    max_parsed_count = max(map(len, days_by_order.values()))
    if not max_parsed_count:
        return []
    span_by_order = {
        order: max(days) - min(days)
        for order, days in days_by_order.items()
        if len(days) == max_parsed_count
    }
    max_span = MAX_DATE_SPAN_RATIO * min(span_by_order.values()) + DATE_SPAN_TOLERANCE_DAYS
    return [order for order, span in span_by_order.items() if span <= max_span]


def _is_declared_numeric(sample: InputSample, column: ColumnSpec) -> bool:
    """Return True if the file's own schema declares `column` as numeric."""
    return sample.dialect.fields[column.field_index].type == "numeric"


def _get_unique_format(formats: set[str]) -> str:
    """Return the only element of `formats`, or `AMBIGUOUS` if there is not exactly one."""
    return next(iter(formats)) if len(formats) == 1 else AMBIGUOUS


def _detect_format(sample: InputSample, column: ColumnSpec) -> str:
    """Return the date order or decimal separator that the cells of `column` prove, or "".

    Return `AMBIGUOUS` if they use both decimal separators.
    """
    profile = sample.profiles[column.field_index]
    if column.type == "date":
        return _detect_date_order(profile)
    if column.type == "numeric" and not _is_declared_numeric(sample, column):
        return _detect_decimal_separator(profile)
    return ""


def _detect_date_order(profile: ColumnProfile) -> str:
    """Return the only date order that fits, or "". Dotted dates (1.2.2020) are day-first."""
    orders = find_date_orders(profile)
    if len(orders) == 1:
        return orders[0]
    is_dotted = all(cell.count(".") >= 2 for cell in profile.representative_cells)
    return "dmy" if is_dotted and orders == ["dmy", "mdy"] else ""


def _detect_decimal_separator(profile: ColumnProfile) -> str:
    """Return the separator that unambiguous values use: "" if none, `AMBIGUOUS` if both."""
    separators = set()
    for character in ".,":
        if character not in profile.concatenated_values:
            continue
        for value in profile.parsed_numbers:
            if character not in value:
                continue
            possible_separators = numbers.find_decimal_separators(value)
            if len(possible_separators) == 1:
                # One proof suffices: the reader rejects any later cell that contradicts it.
                separators.add(possible_separators)
                break
    return _get_unique_format(separators) if separators else ""


def _collect_table_formats(
    sample: InputSample, columns: list[ColumnSpec], observed_formats: list[str], column_type: str
) -> set[str]:
    """Return the `observed_formats` of the `column_type` columns that indicate the file's locale.

    `observed_formats` holds the decimal separator or date order of each of `columns`.
    """
    formats: set[str] = set()
    for column, observed_format in zip(columns, observed_formats, strict=True):
        is_new = column.type == column_type and observed_format and observed_format not in formats
        if is_new and _is_locale_evidence(sample, column):
            formats.add(observed_format)
    return formats


def _is_locale_evidence(sample: InputSample, column: ColumnSpec) -> bool:
    """Return True if the format of `column` indicates the locale of the whole file.

    In a comma-delimited file, a minority of cells such as "1,2" are more likely lists.
    """
    if column.type == "date":
        return True
    if sample.dialect.delimiter != ",":
        return bool(sample.dialect.delimiter)
    profile = sample.profiles[column.field_index]
    separator_cell_count = sum("," in cell or "." in cell for cell in profile.cells)
    return separator_cell_count > profile.non_empty_count / 2


def _choose_decimal_format(
    sample: InputSample,
    column: ColumnSpec,
    observed_format: str,
    reference_format: str,
    table_separators: set[str],
) -> str:
    """Return the decimal separator of a numeric `column` as a `parse_format`, or `AMBIGUOUS`.

    --decimal takes precedence, then `observed_format` (from its cells), `table_separators` (from
    other columns), `reference_format` and the delimiter's convention. A `reference_format` that
    --decimal set is kept unless `observed_format` contradicts it.
    """
    if sample.read_options.decimal:
        return _EXPLICIT_DECIMAL_FORMATS[sample.read_options.decimal]
    is_reference_explicit = reference_format in _EXPLICIT_DECIMAL_FORMATS.values()
    if is_reference_explicit and observed_format in ("", reference_format[0]):
        return reference_format
    if observed_format:
        return observed_format
    if reference_format.strip(AMBIGUOUS) and not table_separators:
        return reference_format
    return _choose_default_separator(sample, column, table_separators)


def _choose_default_separator(
    sample: InputSample, column: ColumnSpec, table_separators: set[str]
) -> str:
    """Return the decimal separator, or `AMBIGUOUS`, for a `column` whose numbers fit both.

    It follows from the delimiter and `table_separators`, the separators that other columns prove.
    """
    delimiter = sample.dialect.delimiter
    has_commas = "," in "".join(sample.profiles[column.field_index].parsed_numbers)
    if delimiter == ",":
        if "," not in table_separators:
            return "."
        return _get_unique_format(table_separators) if has_commas else AMBIGUOUS
    if table_separators:
        return _get_unique_format(table_separators)
    if delimiter == ";":
        return "," if has_commas else AMBIGUOUS
    return "."


def _log_formats(sample: InputSample, parse_formats: set[str]) -> None:
    """Log the use of decimal commas, and each date order among `parse_formats`."""
    options = sample.read_options
    if any(parse_format.startswith(",") for parse_format in parse_formats):
        reason = REASON_EXPLICIT if options.decimal else "some numbers parse only this way"
        sample.log.add_to_summary("decimal commas", reason, "--decimal", ",")
    for order in sorted(parse_formats.intersection(dates.DATE_ORDERS)):
        reason = REASON_EXPLICIT if options.date_order else "some dates parse only this way"
        sample.log.add(f"date order {order}", reason, "--date-order", order)
