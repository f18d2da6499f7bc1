"""Collects what was inferred about an input, and any error that prevents reading it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from featsel_cli.core.schema import InferenceDecision, Layout, Schema
from featsel_cli.errors import DataError
from featsel_cli.features.class_counts import ClassCounter
from featsel_cli.features.factory import create_feature_source
from featsel_cli.inference.column_profile import ColumnProfile
from featsel_cli.inference.column_types import FEATURE_TYPES, IDENTIFIER_TYPE
from featsel_cli.inference.file_opening import OpenedInput
from featsel_cli.inference.input_sample import InferenceLog, InputSample
from featsel_cli.inference.layout_builder import infer_layout
from featsel_cli.options.analysis import AnalyzerOptions
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.dataset import Dataset, Fragment
from featsel_cli.readers.labels import LabelIndices
from featsel_cli.workflows.job import Job

_MAX_BATCH_COUNT = 2
_SAMPLE_VALUE_COUNT = 3


class ColumnDescription(NamedTuple):
    """One row of the table of columns that `featsel inspect` prints."""

    name: str
    role: str
    type: str
    sample_values: list[str]
    reason: str


@dataclass
class InspectionResult:
    """How an input is read. `row_count` and `class_sizes` cover only its first batches."""

    source_name: str
    summary: str = ""
    columns: list[ColumnDescription] = field(default_factory=list)
    row_count: int = 0
    class_sizes: list[tuple[str, int]] = field(default_factory=list)
    """The name and size of each class, largest first."""
    decisions: list[InferenceDecision] = field(default_factory=list)
    """The decisions that concern no single column."""
    error_message: str | None = None
    """The error with which other commands would reject the input."""
    cli_arguments: list[str] = field(default_factory=list)
    """The arguments that select this layout explicitly."""


def inspect_input(job: Job) -> InspectionResult:
    """Return the inferred layout of the first input of `job`, and the classes of its first rows.

    An error in inferring the layout or in reading those rows is stored in the result. Raise
    DataError for a count file.
    """
    inputs = iter(job.open_inputs())  # The input stays open only while this iterator is alive.
    opened = next(inputs)
    if not isinstance(opened, OpenedInput):
        raise DataError(
            f"{opened.name} is a count file, which has no columns to inspect; pass it to "
            "featsel score"
        )
    read_options = job.settings.read_options
    sample = opened.read_sample(read_options)
    result = InspectionResult(opened.reader.name)
    try:
        layout = infer_layout(replace(sample, log=_copy_log(sample.log)))
    except DataError as error:
        result.error_message = error.args[0]
        layout = _infer_partial_layout(sample)
    else:
        schema = _read_first_batches(Fragment(opened.reader, layout), result)
        layout = replace(layout, schema=schema)
    result.summary = layout.summary
    result.columns = _describe_columns(sample, layout)
    result.decisions = [decision for decision in layout.decisions if decision.column_index is None]
    result.cli_arguments = _build_cli_arguments(layout, read_options)
    return result


def _copy_log(log: InferenceLog) -> InferenceLog:
    """Return a copy of `log` that can be appended to without changing the original."""
    return InferenceLog(list(log.decisions), list(log.summary_notes))


def _infer_partial_layout(sample: InputSample) -> Layout:
    """Return the layout of `sample` inferred with no label and no column options.

    If that fails too, return a layout with only the dialect and an empty schema.
    """
    with suppress(DataError):
        read_options = ReadOptions(no_label=True)
        return infer_layout(replace(sample, read_options=read_options, log=_copy_log(sample.log)))
    summary = ", ".join([f"read as {sample.dialect.format}", *sample.log.summary_notes])
    return Layout(sample.dialect, Schema(), summary=summary, decisions=tuple(sample.log.decisions))


def _read_first_batches(fragment: Fragment, result: InspectionResult) -> Schema:
    """Read the first rows as `score` would, and return the schema that they resolve to.

    Store their class sizes, and any error, in `result`.
    """
    schema = fragment.layout.schema
    class_counter = ClassCounter(schema)

    def add_labels(batch: Batch) -> tuple[Batch, LabelIndices]:
        """Add the labels of `batch` to the class counter; return `batch` and its label indices."""
        return batch, class_counter.add_labels(batch.labels)

    def iter_labeled_batches() -> Iterator[tuple[Batch, LabelIndices]]:
        """Yield the first batches with their label indices; then raise if labels are invalid."""
        yield from islice(
            Dataset([fragment], jobs=1).map_weighted_batches(add_labels), _MAX_BATCH_COUNT
        )
        class_counts, _ = class_counter.finalize()
        class_counts.validate_labels()

    source = create_feature_source(fragment.layout, AnalyzerOptions())
    try:
        schema = source.resolve_schema(iter_labeled_batches(), class_counter)
    except DataError as error:
        result.error_message = error.args[0]
    class_counts, _ = class_counter.finalize()
    result.row_count = class_counts.n_samples
    result.class_sizes = Counter(class_counts.sizes_by_name).most_common()
    return schema


def _describe_columns(sample: InputSample, layout: Layout) -> list[ColumnDescription]:
    """Return the role, type, first values and deciding reason of each input column."""
    roles_and_types = _map_roles_and_types(layout.schema)
    decisions = {decision.column_index: decision for decision in layout.decisions}
    columns = zip(layout.dialect.column_names, sample.profiles, strict=True)
    descriptions = []
    for index, (name, profile) in enumerate(columns):
        role, column_type = roles_and_types.get(index, ("ignored", ""))
        decision = decisions.get(index, InferenceDecision(column_type, ""))
        reason = decision.reason
        if column_type == IDENTIFIER_TYPE and decision.outcome != IDENTIFIER_TYPE:
            # Counting, not inference, found this identifier.
            reason = "nearly all its values are distinct"
        values = profile.raw_value_counts or layout.dialect.fields[index].categories
        descriptions.append(
            ColumnDescription(
                name=name,
                role=role,
                type=column_type or _infer_display_type(profile, role),
                sample_values=list(islice(values, _SAMPLE_VALUE_COUNT)),
                reason=reason,
            )
        )
    return descriptions


def _map_roles_and_types(schema: Schema) -> dict[int, tuple[str, str]]:
    """Return the role and type of each column of `schema`, by field index. A type may be empty."""
    columns_by_role = {
        "not scored": schema.unscored_columns,
        "feature": schema.feature_columns,
        "text": schema.text_columns,
        "weight": (schema.weight_column,) if schema.weight_column else (),
    }
    roles_and_types = {
        column.field_index: (role, column.type)
        for role, columns in columns_by_role.items()
        for column in columns
    }
    for column in schema.label_columns:
        roles_and_types[column.field_index] = ("label", "")
    return roles_and_types


def _infer_display_type(profile: ColumnProfile, role: str) -> str:
    """Return the type to show for a column to which the schema gives none."""
    if profile.is_numeric:
        return "numeric"
    if role == "text" or profile.is_free_text:
        return "text"
    return "categorical"


def _build_cli_arguments(layout: Layout, read_options: ReadOptions) -> list[str]:
    """Return the command-line arguments that select `layout` without inference."""
    arguments = []
    if layout.class_name is None:
        arguments += ["--from", layout.dialect.format]
    if read_options.encoding != "utf-8":
        arguments += ["--encoding", read_options.encoding]
    for decision in layout.decisions:
        arguments += decision.cli_arguments
    for value in read_options.missing:
        arguments.append(f"--missing={value}")
    for name in read_options.ignore:
        arguments += ["--ignore", str(name)]
    if read_options.spellings:
        arguments += ["--spellings", read_options.spellings]
    for column_type in FEATURE_TYPES:
        names = [
            column.name
            for column in layout.schema.feature_columns
            if column.type == column_type and column.has_explicit_type
        ]
        if names:
            arguments += [f"--{column_type}", ",".join(names)]
    return arguments
