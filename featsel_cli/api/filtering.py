"""`featsel filter` as a Python function."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Unpack, overload

import pyarrow as pa

from featsel_cli.api.data import Data, Vocab, create_job_with_vocab, is_pandas_frame
from featsel_cli.api.keywords import validate_keywords
from featsel_cli.api.messages import translate_errors
from featsel_cli.errors import UsageError
from featsel_cli.features.tabular.evidence import WeightOfEvidence
from featsel_cli.options.analysis import WEIGHT_OF_EVIDENCE
from featsel_cli.options.choices import validate_choice
from featsel_cli.options.keywords import FilePath, FilterKeywords, FilterOutputKeywords
from featsel_cli.options.parsing import parse_path
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.batch import Batch
from featsel_cli.readers.formats.in_memory import LabelTextPairReader
from featsel_cli.selection.ranking import Ranking
from featsel_cli.workflows.filter import write_filtered_data
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.new_data import AlignedDataset
from featsel_cli.workflows.score import load_or_select_ranking
from featsel_cli.workflows.settings import extract_options
from featsel_cli.writers.formats import DATA_FORMATS, infer_output_format
from featsel_cli.writers.options import FilterOutputOptions
from featsel_cli.writers.output import check_output_is_not_input
from featsel_cli.writers.output_schema import OutputSchema

if TYPE_CHECKING:
    import pandas as pd


@overload
def filter_features(
    data: Data, vocab: Vocab = None, *, output: FilePath, **options: Unpack[FilterKeywords]
) -> None: ...
@overload
def filter_features(
    data: Data, vocab: Vocab = None, *, output: None = None, **options: Unpack[FilterKeywords]
) -> "pd.DataFrame": ...
@translate_errors
def filter_features(
    data: Data,
    vocab: Vocab = None,
    *,
    output: FilePath | None = None,
    **options: Unpack[FilterKeywords],
) -> "pd.DataFrame | None":
    """Reduce `data` to the selected terms or columns, as `featsel filter` does.

    `vocab` is a ranking file or DataFrame. Without it, options such as `top=500` select from
    `data`. Returns the rows as a DataFrame, or streams them to the file `output` and returns None.
    """
    file_options, other_options = extract_options(
        validate_keywords("filter_features", options), FilterOutputKeywords
    )
    if output is None:
        has_evidence = file_options.get("weight") == WEIGHT_OF_EVIDENCE
        positive_class = None
        if has_evidence:
            del file_options["weight"]
            positive_class = file_options.pop("positive", None)
        if file_options:
            raise UsageError(
                f"`{next(iter(file_options))}` applies only to an output file; pass `-o FILE`, or "
                "use TermSelector to get a matrix"
            )
        job, vocab_source = create_job_with_vocab(
            data, vocab, other_options, needs_second_pass=True
        )
        return _filter_to_frame(job, vocab_source, data, has_evidence, positive_class)
    target = _create_output_options(parse_path("output", output), file_options)
    job, vocab_source = create_job_with_vocab(data, vocab, other_options, target.needs_categories)
    input_paths = [input_path.path for input_path in job.inputs]
    if isinstance(vocab_source, str):
        input_paths.append(vocab_source)
    check_output_is_not_input(target.output, input_paths)
    write_filtered_data(job, vocab_source, target)
    return None


def _create_output_options(output: str, file_options: Mapping[str, Any]) -> FilterOutputOptions:
    """Return the FilterOutputOptions for the path `output` and the parsed `file_options`.

    The format is the option `to`, or else is inferred from the extension of `output`.
    """
    if "to" in file_options:
        format_name: str | None = validate_choice("--to", file_options["to"], DATA_FORMATS)
    else:
        format_name = infer_output_format(output, DATA_FORMATS)
    return FilterOutputOptions(
        output=output,
        format=format_name,
        weight=file_options.get("weight"),
        classes=file_options.get("classes", ()),
        positive=file_options.get("positive"),
    )


def _filter_to_frame(
    job: Job,
    vocab_source: str | Ranking | None,
    data: Data,
    has_evidence: bool,
    positive_class: str | None,
) -> "pd.DataFrame":
    """Return the rows of `job`, which reads `data`, as a DataFrame of the selected features.

    They come from `vocab_source`, or are selected from the rows if it is None. With
    `has_evidence`, columns are weights of evidence, for any `positive_class`. Raise
    EmptyInputError if there are no rows.
    """
    import pandas as pd

    with ExitStack() as cleanup:
        job, ranking = load_or_select_ranking(job, vocab_source, cleanup, has_evidence)
        aligned = AlignedDataset.from_job(job, ranking, keep_empty_records=True)
        dataset = aligned.dataset
        evidence = None
        if has_evidence:
            evidence = WeightOfEvidence(dataset.schema, aligned.reference_schema, positive_class)
        encoder = aligned.create_encoder()
        schema = OutputSchema(dataset.layout, encoder, is_binarized=False, evidence=evidence)
        # A file's numbers may be stored as text, whereas in-memory data keeps its types.
        parsed_types = set() if job.memory_input_factory else {"numeric"}

        def build_table(batch: Batch) -> pa.Table:
            """Return the output columns of `batch` as an Arrow table."""
            column_names = [column.name for column in schema.columns]
            return pa.table(schema.build_arrays(batch, parsed_types), column_names)

        tables = dataset.map_batches(
            build_table,
            keep_unlabeled=True,
            weight_mode="ignore",
            projection_factory=schema.build_projection,
        )
        frames = [table.to_pandas() for table in tables]
    if not frames:
        raise EmptyInputError(dataset.layout.dialect.source_name)
    frame: pd.DataFrame = pd.concat(frames, ignore_index=True)
    if job.memory_input_factory:
        reader = job.memory_input_factory().reader
        if isinstance(reader, LabelTextPairReader):
            frame["label"] = reader.get_labels()
    if is_pandas_frame(data) and len(data) == len(frame) and data.columns.is_unique:
        return _restore_pandas_columns(frame, data, schema)
    return frame


def _restore_pandas_columns(
    frame: "pd.DataFrame", original: "pd.DataFrame", schema: OutputSchema
) -> "pd.DataFrame":
    """Return `frame` with the index, keys and unchanged columns of `original`. Mutates it."""
    frame.index = original.index
    key_by_name = {str(key): key for key in original.columns}
    for column in schema.columns:
        if column.role != "text" and not column.is_evidence and column.name in key_by_name:
            frame[column.name] = original[key_by_name[column.name]]
    return frame.rename(columns=key_by_name)
