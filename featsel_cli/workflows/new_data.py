"""Opens a data set so that it is read and encoded as a ranking's training data was."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import TYPE_CHECKING, Self

from featsel_cli.core import arrow, limits
from featsel_cli.core.formula_escaping import find_escaped_formulas
from featsel_cli.core.schema import AMBIGUOUS, ColumnSpec, ReferenceSchema, Schema
from featsel_cli.errors import UsageError, format_list
from featsel_cli.features.encoding import EncoderOptions, FeatureEncoder
from featsel_cli.features.union.names import TERM_PREFIX, TERM_TYPE, format_text_source
from featsel_cli.inference.file_opening import OpenedInput
from featsel_cli.inference.fragments import infer_fragments, infer_input_schema
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.stream import InputStream
from featsel_cli.selection.ranking import BARE_LIST_NOUN, MIXED_NOUN, Ranking
from featsel_cli.workflows.count import create_source
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings

if TYPE_CHECKING:
    from featsel_cli.features.tabular.evidence import WeightOfEvidence


@dataclass(frozen=True)
class AlignedDataset:
    """A data set whose columns are matched to the training data of `ranking`."""

    dataset: Dataset
    ranking: Ranking
    """Never a bare list, since the data shows which of its names are columns."""
    reference_schema: ReferenceSchema
    settings: Settings

    @classmethod
    def from_job(
        cls,
        job: Job,
        ranking: Ranking,
        reference_schema: ReferenceSchema | None = None,
        *,
        keep_empty_records: bool = False,
    ) -> Self:
        """Open the inputs of `job`, with columns matched to `reference_schema` or else `ranking`.

        `keep_empty_records` is for output that has a row for each input record. Raise UsageError if
        --text or --table contradicts `ranking`.
        """
        read_options = job.settings.read_options
        inputs = iter(job.open_inputs())
        if ranking.feature_noun == BARE_LIST_NOUN:
            input_schema, inputs = _peek_schema(inputs, read_options)
            ranking = resolve_bare_list(ranking, input_schema)
        else:
            _check_read_options(ranking, read_options)
        reference_schema = reference_schema or _build_reference_schema(ranking)
        reference_schema = reference_schema._replace(
            keep_empty_records=keep_empty_records,
            literal_prefixes=_find_literal_prefixes(ranking),
        )
        fragments = infer_fragments(inputs, read_options, reference_schema)
        dataset = Dataset(fragments, job.settings.jobs)
        return cls(dataset, ranking, reference_schema, job.settings)

    def create_encoder(
        self, weighting: str = DEFAULT_TERM_WEIGHTING, evidence: "WeightOfEvidence | None" = None
    ) -> FeatureEncoder:
        """Return the encoder of the ranking's terms by `weighting`, and columns by any `evidence`.

        Raise UsageError if the settings conflict with the ranking's analyzer options.
        """
        ranking = self.ranking
        requested_options = self.settings.resolve_analyzer_options(
            ranking.analyzer_options, ranking.source_name
        )
        source = create_source(self.dataset, self.settings, requested_options)
        if source.analyzer_options and ranking.analyzer_options is None:
            ranking.term_part.validate_terms(source.analyzer_options)
        options = EncoderOptions(
            feature_names=ranking.unique_names,
            source_name=ranking.source_name,
            analyzer_options=source.analyzer_options,
            weighting=weighting,
            idf=ranking.compute_idf() if weighting == "tfidf" else None,
            is_term=ranking.is_term,
            bins=self.settings.bins,
            evidence=evidence,
        )
        return source.create_encoder(options)


def resolve_bare_list(ranking: Ranking, schema: Schema) -> Ranking:
    """Return the bare list `ranking` as a ranking of the kind of features that `schema` has.

    For mixed input, a name is a column if it is exactly that of a feature column, or else a term.
    """
    if not schema.is_mixed:
        unscored_names = {column.name for column in schema.unscored_columns if schema.has_terms}
        terms = format_list(name for name in ranking.unique_names if name in unscored_names)
        notes = [f"read as terms, not as columns, without --table: {terms}"] if terms else []
        return replace(ranking, feature_noun=schema.feature_noun, notes=ranking.notes + notes)
    column_names = {column.name for column in schema.feature_columns}
    text_source = format_text_source(schema)
    lines_by_row: dict[tuple[str, str, str], int] = {}
    for name, line_number in zip(ranking.unique_names, ranking.line_numbers, strict=True):
        term_row = name.removeprefix(TERM_PREFIX), text_source, TERM_TYPE
        lines_by_row.setdefault((name, name, "") if name in column_names else term_row, line_number)
    names, sources, types = zip(*lines_by_row, strict=True)
    columns = {"source": arrow.from_strings(sources), "type": arrow.from_strings(types)}
    if ranking.analyzer_options:
        columns["analysis"] = arrow.from_strings([str(ranking.analyzer_options)] * len(names))
    listed_columns = format_list(name for name in ranking.unique_names if name in column_names)
    return replace(
        Ranking.from_names(MIXED_NOUN, names, columns, None),
        notes=[*ranking.notes, f"columns in {ranking.source_name}: {listed_columns or 'none'}"],
        source_name=ranking.source_name,
        line_numbers=list(lines_by_row.values()),
        has_legacy_escaping=ranking.has_legacy_escaping,
    )


def _peek_schema(
    inputs: Iterator[OpenedInput | InputStream], read_options: ReadOptions
) -> tuple[Schema, Iterator[OpenedInput | InputStream]]:
    """Return the schema of the first input with rows, and the inputs from that one on.

    This advances `inputs`. If every input is empty, return an empty schema and the last input.
    """
    current: list[OpenedInput | InputStream] = []
    for opened in inputs:
        current = [opened]
        if not isinstance(opened, OpenedInput):
            break
        with suppress(EmptyInputError):
            return infer_input_schema(opened, read_options), chain(current, inputs)
    return Schema(), chain(current, inputs)


def _check_read_options(ranking: Ranking, read_options: ReadOptions) -> None:
    """Raise UsageError if `read_options` ask for a kind of features that `ranking` lacks."""
    name = ranking.source_name
    if ranking.feature_noun == "column" and read_options.text:
        raise UsageError(f"{name} ranks columns, so --text does not apply")
    if not ranking.is_table and read_options.table:
        raise UsageError(f"{name} ranks terms, so --table does not apply")
    if not ranking.is_table and read_options.is_mixed_requested:
        raise UsageError(f"{name} ranks terms, so --numeric, --date and --categorical do not apply")


def _build_reference_schema(ranking: Ranking) -> ReferenceSchema:
    """Return the schema and classes of the training data of `ranking`, with defaults if absent.

    Its feature columns are those that `ranking` lists.
    """
    metadata = ranking.training_metadata
    variant_policy = "auto"
    if metadata is None:
        schema = Schema(is_table=ranking.is_table, text_columns=_list_source_columns(ranking))
    elif metadata.schema is None:
        # Version 1 stored no schema, and always merged variants of a label or category.
        variant_policy = "merge"
        label_name = metadata.label_name
        schema = Schema(
            is_table=ranking.is_table,
            label_columns=() if label_name is None else (ColumnSpec(str(label_name), 0),),
            label_variant_policy=variant_policy,
        )
    else:
        schema = metadata.schema
    stored_columns = {column.name: column for column in schema.feature_columns}
    names = ranking.column_part.unique_names
    column_types = ranking.column_part.column_types or [""] * len(names)
    feature_columns = tuple(
        stored_columns.get(name)
        or ColumnSpec(
            name=name,
            field_index=limits.MAX_COLUMNS,
            type=column_type,
            parse_format=AMBIGUOUS,
            variant_policy=variant_policy,
        )
        for name, column_type in zip(names, column_types, strict=True)
    )
    classes = tuple(metadata.classes) if metadata else ()
    schema = replace(schema, feature_columns=feature_columns)
    return ReferenceSchema(ranking.source_name, schema, classes)


def _list_source_columns(ranking: Ranking) -> tuple[ColumnSpec, ...]:
    """Return the text columns in the first term's `source`; () unless `ranking` is mixed."""
    terms = ranking.term_part
    if ranking.feature_noun != MIXED_NOUN or not len(terms):
        return ()
    names = terms.columns["source"][0].as_py().split(",")
    return tuple(ColumnSpec(name, limits.MAX_COLUMNS) for name in names)


def _find_literal_prefixes(ranking: Ranking) -> frozenset[str]:
    """Return the names in `ranking` that look like escaped formulas, in lower case.

    Their apostrophes were data in training, so they must be data in new CSV too.
    """
    # Only a name that starts with punctuation or white space can be a formula, escaped or not.
    names = {name for name in ranking.unique_names if not name[:1].isalnum()}
    metadata = ranking.training_metadata
    if metadata:
        schema = metadata.schema or Schema()
        names.update(metadata.classes, schema.column_names)
        for column in schema.feature_columns:
            names.update(column.categories or ())
    quoted_names = [name for name in names if name.startswith("'")]
    if not ranking.has_legacy_escaping:
        # If both `=a` and `'=a` are names, the cell `'=a` is the first.
        quoted_names = [name for name in quoted_names if name[1:] not in names]
    if not quoted_names:
        return frozenset()
    is_escaped = find_escaped_formulas(arrow.from_strings(quoted_names))
    return frozenset(name.lower() for name in compress(quoted_names, is_escaped))
