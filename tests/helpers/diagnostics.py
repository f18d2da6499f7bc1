"""Reports how `featsel score` reads an input, as plain values instead of summary sentences."""

from dataclasses import dataclass, field
from typing import Any

from featsel_cli.cli.score import score
from featsel_cli.features.tabular.categories import list_merged_variants
from featsel_cli.features.tabular.column_counts import ColumnCounts
from featsel_cli.readers.dataset import Dataset
from featsel_cli.readers.inputs import InputPath
from featsel_cli.workflows.count import count_features
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.settings import Settings

OUTPUT_PARAMETERS = ("fields", "output", "to", "quiet")


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """The result of reading and counting. Layout fields describe the first input.

    A column without a name is identified by its 1-based number, as a string.
    """

    format: str
    encoding: str
    delimiter: str
    """Empty for a format that has none."""
    has_header: bool
    leading_row_count: int
    """The lines or sheet rows before the first data row, including the header."""
    is_table: bool
    label_columns: list[str]
    text_columns: list[str]
    feature_types: dict[str, str]
    """`numeric`, `date` or `categorical` for each scored column of a table, by name."""
    unscored_columns: list[str]
    """A corpus's columns that are neither label nor text, or a table's identifiers."""
    row_count: int
    """The labeled rows or documents."""
    feature_count: int
    """The terms or scored columns, before selection."""
    class_counts: dict[str, int]
    is_multilabel: bool
    singleton_classes: list[str]
    """The classes that the summary reports as having one row."""
    unlabeled_row_count: int
    skipped_row_count: int
    """The rows that --skip-bad-rows dropped."""
    totals_row_count: int
    merged_labels: list[str]
    """The label spellings that were merged into a class of another name, sorted."""
    merged_categories: dict[str, list[str]]
    """The same for categories, by column name. Columns without any are omitted."""

    @property
    def feature_columns(self):
        return list(self.feature_types)

    @property
    def class_count(self):
        return len(self.class_counts)


@dataclass(frozen=True, eq=False)
class RecordingJob(Job):
    """A Job that retains the datasets it opens, because counting does not return them."""

    datasets: list[Dataset] = field(default_factory=list)

    def open_dataset(self, *arguments: Any, **keywords: Any) -> Dataset:
        dataset = super().open_dataset(*arguments, **keywords)
        self.datasets.append(dataset)
        return dataset


def create_job(arguments: list[str]) -> RecordingJob:
    """Parse the `arguments` of `featsel score`, ignoring those that concern its output."""
    with score.make_context("score", arguments) as context:
        options = dict(context.params)
    paths = options.pop("inputs")
    assert paths and "-" not in paths, f"expected input files and no stdin, got {paths!r}"
    for name in OUTPUT_PARAMETERS:
        del options[name]
    return RecordingJob([InputPath(path) for path in paths], Settings.from_options(**options))


def collect_diagnostics(arguments: list[str]) -> Diagnostics:
    """Read and count as `featsel score` does with `arguments`, in this process.

    Raises FeatselError if reading fails. At least one input must hold rows, not saved counts.
    """
    job = create_job(arguments)
    counts = count_features(job, job.settings.required_methods).feature_counts
    class_counts = counts.class_counts
    class_counts.validate_labels()
    dataset = job.datasets[0]
    dialect = dataset.layout.dialect
    schema = dataset.layout.schema
    if isinstance(counts, ColumnCounts):
        columns = counts.columns
        unscored_columns = counts.identifier_names
    else:
        columns = []
        unscored_columns = [column.name for column in schema.unscored_columns]
    variants = {column.name: list_merged_variants(column) for column in columns}
    return Diagnostics(
        format=dialect.format,
        encoding=dialect.encoding,
        delimiter=dialect.delimiter,
        has_header=dialect.has_header,
        leading_row_count=dialect.skip_rows,
        is_table=schema.is_table,
        label_columns=[column.name for column in schema.label_columns],
        text_columns=[column.name for column in schema.text_columns],
        feature_types={column.name: column.column_type for column in columns},
        unscored_columns=unscored_columns,
        row_count=class_counts.n_samples,
        feature_count=len(counts),
        class_counts=class_counts.sizes_by_name,
        is_multilabel=class_counts.is_multilabel,
        singleton_classes=class_counts.singleton_classes,
        unlabeled_row_count=dataset.scan_statistics.unlabeled_count,
        skipped_row_count=dataset.scan_statistics.bad_row_count,
        totals_row_count=dataset.scan_statistics.totals_row_count,
        merged_labels=class_counts.merged_labels,
        merged_categories={name: spellings for name, spellings in variants.items() if spellings},
    )
