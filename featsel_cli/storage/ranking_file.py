"""Reads and validates a saved ranking, which other programs may have edited, or a bare list."""

from collections import Counter
from dataclasses import replace

from featsel_cli.core import arrow
from featsel_cli.core.schema import Schema
from featsel_cli.errors import DataError, UsageError, format_list, truncate_text
from featsel_cli.features.union.names import TERM_TYPE, format_text_source
from featsel_cli.inference.column_types import FEATURE_TYPES
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.readers.inputs import InputPath
from featsel_cli.selection.ranking import (
    BARE_LIST_NOUN,
    BLANK_TERM_HINT,
    MIXED_NOUN,
    Ranking,
    TrainingMetadata,
)
from featsel_cli.storage.checksums import compute_name_checksum
from featsel_cli.storage.ranking_rows import RankingRow, find_name_field, read_ranking_rows
from featsel_cli.storage.training_metadata import iter_training_field_names, parse_training_metadata


def read_ranking(source: InputPath) -> Ranking:
    """Return the ranking, model or bare list in `source` as a `Ranking` of distinct features.

    Raise `DataError` if it is empty or invalid.
    """
    return parse_ranking(read_ranking_rows(source), source.name)


def parse_ranking(rows: list[RankingRow], source_name: str) -> Ranking:
    """Return `rows` as a `Ranking` with one row for each distinct feature.

    It has only the columns that encoding new data needs: `source`, `df`, `type` and `analysis`.
    Raise `DataError`, naming `source_name`, for invalid names, types or metadata, or rows of
    several rankings.
    """
    name_field = find_name_field(rows[0].cells)
    metadata = _parse_training_cells(rows, source_name)
    feature_noun = name_field
    if name_field == MIXED_NOUN:
        schema = (metadata.schema if metadata else None) or Schema()
        if rows[0].cells.keys().isdisjoint(("source", "type")):
            _check_distinct_names(rows, source_name)
            # Only the selected columns can be among the names.
            schema = replace(schema, unscored_columns=())
            feature_noun = MIXED_NOUN if metadata else BARE_LIST_NOUN
        if feature_noun == MIXED_NOUN:
            rows = _complete_mixed_rows(rows, schema, source_name)
    first_rows = _find_first_rows(rows, name_field, source_name)
    names = [row.cells[name_field].strip() for row in first_rows]
    analyzer_options = _parse_analysis_cells(rows, metadata, source_name)
    columns: dict[str, arrow.StringArray] = {
        field: arrow.from_strings([row.cells.get(field, "") for row in first_rows])
        for field in ("source", "df", "type")
        if field in rows[0].cells
    }
    if analyzer_options:
        columns["analysis"] = arrow.from_strings([str(analyzer_options)] * len(names))
    notes = []
    if name_field == BARE_LIST_NOUN and names[0] in ("term", MIXED_NOUN):
        # `cut -f1` leaves a header that is indistinguishable from a term.
        notes.append(
            f"{source_name} is a plain list, so its first line, {names[0]!r}, is read as a term"
        )
    has_verified_names = _verify_model_names(names, len(rows), metadata, source_name)
    ranking = replace(
        Ranking.from_names(feature_noun, names, columns, metadata),
        notes=notes,
        source_name=source_name,
        line_numbers=[row.line_number for row in first_rows],
        has_legacy_escaping=not has_verified_names,
    )
    if analyzer_options and not has_verified_names and feature_noun != BARE_LIST_NOUN:
        ranking.term_part.validate_terms(analyzer_options)
    return ranking


def _check_distinct_names(rows: list[RankingRow], source_name: str) -> None:
    """Raise `DataError` if two of the untyped `rows` of a mixed ranking have the same name."""
    name, count = Counter(row.cells.get(MIXED_NOUN, "").strip() for row in rows).most_common(1)[0]
    if count > 1:
        raise DataError(
            f"{source_name} lists {truncate_text(name)!r} more than once, which may be a term and "
            "a column; keep the column 'type' or 'source' beside 'feature'"
        )


def _complete_mixed_rows(
    rows: list[RankingRow], schema: Schema, source_name: str
) -> list[RankingRow]:
    """Return the `rows` of a mixed ranking, each with a `source` and every term with its `type`.

    A row without a type is a term if its source is the text. Without a source either, it is a term
    unless it names a column of the training `schema`. Raise `DataError` for an invalid type.
    """
    fields = (MIXED_NOUN, "source", "type")
    stripped_rows = [[row.cells.get(field, "").strip() for field in fields] for row in rows]
    text_sources = {source for name, source, _ in stripped_rows if source != name}
    text_sources.add(format_text_source(schema))
    column_names = {column.name for column in (*schema.feature_columns, *schema.unscored_columns)}
    completed_rows = []
    for row, (name, source, feature_type) in zip(rows, stripped_rows, strict=True):
        if feature_type not in ("", TERM_TYPE, *FEATURE_TYPES):
            raise DataError(
                f"{source_name}, line {row.line_number}: the type must be one of {TERM_TYPE}, "
                f"{format_list(FEATURE_TYPES)}; got {truncate_text(feature_type)!r}"
            )
        is_term = source in text_sources if source else name not in column_names
        cells = {"source": source, "type": feature_type or (TERM_TYPE if is_term else "")}
        completed_rows.append(row._replace(cells=row.cells | cells))
    return completed_rows


def _find_first_rows(rows: list[RankingRow], name_field: str, source_name: str) -> list[RankingRow]:
    """Return the first of the `rows` of each feature. Raise `DataError` if a name is empty."""
    rows_by_feature: dict[tuple[str, bool], RankingRow] = {}
    for row in rows:
        name = row.cells.get(name_field, "").strip()
        if not name:
            raise DataError(
                f"{source_name}, line {row.line_number}: the {name_field} is empty; "
                f"{BLANK_TERM_HINT}"
            )
        rows_by_feature.setdefault((name, row.cells.get("type") == TERM_TYPE), row)
    return list(rows_by_feature.values())


def _parse_training_cells(rows: list[RankingRow], source_name: str) -> TrainingMetadata | None:
    """Return the `TrainingMetadata` in the `training` cells of any of `rows`, or None.

    Raise `DataError` if the cells conflict, are corrupt or have a newer format version.
    """
    parts = []
    line_numbers = []
    for field in iter_training_field_names():
        row = _find_row_with_value(rows, field, source_name)
        if row is None:
            break
        parts.append(row.cells[field])
        line_numbers.append(row.line_number)
    if not parts:
        return None
    return parse_training_metadata("".join(parts), f"{source_name}, line {line_numbers[0]}")


def _find_row_with_value(rows: list[RankingRow], field: str, source_name: str) -> RankingRow | None:
    """Return the first row whose `field` is not blank, or None.

    Raise `DataError` if `rows` have different non-blank values in `field`.
    """
    rows_by_value = {row.cells.get(field, "").strip(): row for row in reversed(rows)}
    rows_by_value.pop("", None)
    if len(rows_by_value) > 1:
        raise _create_mixed_rankings_error(source_name, field, list(rows_by_value))
    return next(iter(rows_by_value.values()), None)


def _parse_analysis_cells(
    rows: list[RankingRow], metadata: TrainingMetadata | None, source_name: str
) -> AnalyzerOptions | None:
    """Return the `AnalyzerOptions` in the `analysis` cells of `rows`, or None if all are blank.

    Raise `DataError` if a spec is invalid, or if two are not equivalent.
    """
    specs = sorted({row.cells.get("analysis", "").strip() for row in rows} - {""})
    dictionary = metadata.dictionary if metadata else None
    try:
        analyses = {AnalyzerOptions.from_spec(spec, dictionary) for spec in specs}
    except UsageError as error:
        raise DataError(f"{source_name}: {error}") from None
    if len(analyses) > 1:
        raise _create_mixed_rankings_error(source_name, "analysis", specs)
    return next(iter(analyses), None)


def _verify_model_names(
    names: list[str], row_count: int, metadata: TrainingMetadata | None, source_name: str
) -> bool:
    """Return True if the checksum in `metadata` matches `names`; raise `DataError` if it differs.

    Return False if there is no checksum, or if `row_count` is not the model's: a subset of its
    rows, as after `head`, is an ordinary ranking.
    """
    record = metadata.model_metadata if metadata else None
    if not isinstance(record, dict) or "name_checksum" not in record:
        return False
    if record.get("features") != row_count:
        return False
    expected = record["name_checksum"]
    actual = compute_name_checksum(names)
    if actual != expected:
        raise DataError(
            f"invalid model file {source_name}: its terms or column names have changed "
            f"(expected checksum {expected}, got {actual}), as when a spreadsheet converts true to "
            "TRUE or 007 to 7; restore the original file, or run featsel train again"
        )
    return True


def _create_mixed_rankings_error(source_name: str, field: str, values: list[str]) -> DataError:
    """Return the error for a file whose rows have the conflicting `values` in `field`."""
    return DataError(
        f"{source_name} mixes rankings whose {field} differs ({format_list(values, 3)}); "
        "pass the rows of one ranking"
    )
