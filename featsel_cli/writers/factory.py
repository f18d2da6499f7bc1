"""Creation of a `DatasetWriter` from the user's options, the input and the format registries."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from featsel_cli.core import registry
from featsel_cli.core.schema import Dialect, ReferenceSchema, Schema
from featsel_cli.errors import UsageError, format_list
from featsel_cli.features.encoding import FeatureEncoder
from featsel_cli.options.analysis import DEFAULT_TERM_WEIGHTING
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.formats import ALL_INPUT_FORMATS
from featsel_cli.writers.base import DatasetWriter, WriteOptions
from featsel_cli.writers.formats import DATA_FORMATS, get_default_data_format
from featsel_cli.writers.labels import OutputLabelMapper
from featsel_cli.writers.options import FilterOutputOptions
from featsel_cli.writers.output import check_binary_output
from featsel_cli.writers.output_schema import NO_INPUT_COLUMN, OutputSchema

if TYPE_CHECKING:
    from featsel_cli.features.tabular.evidence import WeightOfEvidence


def create_dataset_writer(
    dataset: Dataset,
    reference_schema: ReferenceSchema,
    target: FilterOutputOptions,
    create_encoder: Callable[[str, "WeightOfEvidence | None"], FeatureEncoder],
) -> DatasetWriter[object]:
    """Return the writer of `dataset` for `target`, or raise UsageError if an option cannot apply.

    `reference_schema` describes the training data. `create_encoder` takes the term weighting and
    the columns' weights of evidence.
    """
    dialect = dataset.layout.dialect
    schema = dataset.schema
    input_format = ALL_INPUT_FORMATS[dialect.format]
    format_name = target.format or get_default_data_format(dialect.format)
    output_format = DATA_FORMATS[format_name]
    is_same_format = dialect.format == format_name
    if is_same_format and output_format.keeps_input_delimiter:
        output_format = output_format._replace(delimiter=dialect.delimiter)
    # ARFF that stays ARFF by default keeps its attributes, as other formats keep their columns.
    keeps_attributes = output_format.declares_attributes and target.format is None
    is_matrix = output_format.is_matrix and not keeps_attributes
    check_binary_output(format_name, target.output)
    _check_options_apply(schema, format_name, is_matrix, target)

    weighting = target.weight or DEFAULT_TERM_WEIGHTING
    evidence = None
    if target.has_evidence:
        from featsel_cli.features.tabular.evidence import WeightOfEvidence

        weighting = DEFAULT_TERM_WEIGHTING
        evidence = WeightOfEvidence(schema, reference_schema, target.positive)
    encoder = create_encoder(weighting, evidence)
    is_binarized = target.positive is not None
    output_schema = OutputSchema(dataset.layout, encoder, is_binarized, evidence)
    label_mapper = OutputLabelMapper(
        reference_schema,
        classes=target.classes,
        positive_class=target.positive,
        is_exact=schema.has_exact_labels,
        label_bits=output_format.label_bits,
    )
    declared_classes: tuple[str, ...] = ()
    if not is_binarized and not target.classes:
        declared_classes = _find_declared_classes(reference_schema.schema, schema)
    keeps_arrow_types = input_format.has_arrow_types and output_format.has_nested_types
    arrow_schema = None
    if keeps_arrow_types:
        arrow_schema = next(dataset.iter_fragments()).reader.get_arrow_schema()
    has_label_lists = schema.label_form == "list" or input_format.has_label_lists
    options = WriteOptions(
        format_name=format_name,
        output_format=output_format,
        encoder=encoder,
        label_mapper=label_mapper,
        output_schema=output_schema,
        is_matrix=is_matrix,
        is_sparse=_is_sparse(schema, dialect),
        has_input_types=is_same_format or keeps_arrow_types,
        header_names=_build_header_names(output_schema, dialect),
        label_separator=schema.label_separator,
        has_label_lists=has_label_lists and not is_binarized,
        declared_classes=declared_classes,
        arrow_schema=arrow_schema,
    )
    writer: DatasetWriter[object] = registry.import_object(output_format.writer_path)(options)
    return writer


def _check_options_apply(
    schema: Schema, format_name: str, is_matrix: bool, target: FilterOutputOptions
) -> None:
    """Raise UsageError if --weight or --keep cannot apply to `schema` written as `format_name`."""
    output_format = DATA_FORMATS[format_name]
    if target.has_evidence:
        if not (output_format.has_columns or output_format.is_matrix):
            raise UsageError(
                f"{format_name} output cannot hold the columns of `--weight woe`; pass `--to csv` "
                "or `--to svmlight`"
            )
    elif target.weight not in (None, DEFAULT_TERM_WEIGHTING) and not (
        schema.text_columns and is_matrix
    ):
        matrix_formats = [name for name, other in DATA_FORMATS.items() if other.is_matrix]
        raise UsageError(
            f"`--weight {target.weight}` applies only to text that is written as a matrix, with "
            f"--to set to one of {format_list(matrix_formats)}"
        )
    has_column_attributes = output_format.declares_attributes and not schema.text_columns
    if schema.passthrough_columns and not (output_format.has_columns or has_column_attributes):
        raise UsageError(
            f"{format_name} output cannot hold --keep columns; pass `--to csv`, `--to jsonl` or "
            "`--to parquet`"
        )


def _is_sparse(schema: Schema, dialect: Dialect) -> bool:
    """Return True if the output is all numeric and mostly zero: term counts, or sparse input."""
    is_all_numeric = not (schema.categorical_features or schema.passthrough_columns)
    return bool(schema.text_columns) or (dialect.is_sparse and is_all_numeric)


def _build_header_names(output_schema: OutputSchema, dialect: Dialect) -> list[str] | None:
    """Return the header, with names as the input has them, or None if the input lacks a header."""
    if not ALL_INPUT_FORMATS[dialect.format].has_columns:
        return [column.name for column in output_schema.columns]
    if not dialect.has_column_names:
        return None
    return [
        column.name if column.input_index == NO_INPUT_COLUMN else column.field.name
        for column in output_schema.columns
    ]


def _find_declared_classes(training_schema: Schema, schema: Schema) -> tuple[str, ...]:
    """Return the categories of the first label column that declares any, or else ().

    `training_schema` is searched before `schema`.
    """
    label_columns = (*training_schema.label_columns, *schema.label_columns)
    return next((column.categories for column in label_columns if column.categories), ())
