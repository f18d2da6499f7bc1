"""The argument of every workflow: the inputs and the settings."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

from featsel_cli.core.schema import ReferenceSchema
from featsel_cli.inference.directories import open_inputs
from featsel_cli.inference.file_opening import OpenedInput
from featsel_cli.inference.fragments import infer_fragments
from featsel_cli.readers.dataset import Dataset, Fragment
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.snapshot import require_unchanged
from featsel_cli.readers.stream import InputStream
from featsel_cli.workflows.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """The inputs of a workflow, and the settings to process them with."""

    inputs: Sequence[InputPath]
    settings: Settings
    memory_input_factory: Callable[[], OpenedInput] | None = None
    """Opens in-memory data, which takes the place of `inputs`."""
    is_rereadable: bool = False
    reference_schema: ReferenceSchema | None = None
    """The schema to which `open_dataset` matches the inputs by default."""
    drift_job: "Job | None" = None
    """Reads the data of --drift."""

    def open_inputs(self) -> Iterable[OpenedInput | InputStream]:
        """Open each input and detect its format. A count file is yielded as an InputStream."""
        if self.memory_input_factory:
            return [self.memory_input_factory()]
        return open_inputs(self.inputs, self.settings.read_options)

    def open_dataset(
        self,
        on_count_file: Callable[[InputStream], object] | None = None,
        reference_schema: ReferenceSchema | None = None,
        *,
        keep_empty_records: bool = False,
    ) -> Dataset:
        """Open the inputs as one Dataset, matching their columns to `reference_schema` if given.

        The dataset passes each count file among the inputs to `on_count_file`.
        `keep_empty_records` is for output that has a row for each input record.
        """
        read_options = self.settings.read_options
        reference_schema = reference_schema or self.reference_schema
        fragments = infer_fragments(self.open_inputs(), read_options, reference_schema)
        if keep_empty_records:
            fragments = map(_keep_empty_records, fragments)
        return Dataset(fragments, self.settings.jobs, on_count_file)

    def make_rereadable(self, cleanup: ExitStack) -> Self:
        """Return a job whose inputs can be read repeatedly, with the same data on every pass.

        Pipes and streams are copied to disk. Closing `cleanup` raises if a file has changed.
        """
        if self.is_rereadable:
            return self
        if self.memory_input_factory:
            from featsel_cli.readers.formats.in_memory import create_reader_factory

            opened_input = self.memory_input_factory()
            create_reader = create_reader_factory(opened_input.reader, cleanup)
            return replace(
                self,
                memory_input_factory=lambda: opened_input._replace(reader=create_reader()),
                is_rereadable=True,
            )
        inputs = [input_path.make_rereadable(cleanup) for input_path in self.inputs]
        original_paths = [input_path.path for input_path in inputs if not input_path.spooled_copy]
        cleanup.enter_context(require_unchanged(original_paths))
        return replace(self, inputs=inputs, is_rereadable=True)


def _keep_empty_records(fragment: Fragment | InputStream) -> Fragment | InputStream:
    """Return a copy of `fragment` that reads a record of empty cells as a row."""
    if isinstance(fragment, InputStream):
        return fragment
    dialect = replace(fragment.layout.dialect, keep_empty_records=True)
    return fragment._replace(layout=replace(fragment.layout, dialect=dialect))
