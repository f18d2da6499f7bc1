"""`predict --lines`: one output row for each input line, written as soon as the line arrives."""

from collections.abc import Iterator
from dataclasses import fields
from functools import partial
from typing import IO, NamedTuple

from featsel_cli.core.parallel import parallel_map
from featsel_cli.core.schema import ColumnSpec, Schema
from featsel_cli.errors import DataError, ParseError, UsageError, format_list, pluralize
from featsel_cli.features.text.encoder import TextEncoder
from featsel_cli.models.predictor import DecisionCounts, Predictor
from featsel_cli.options.reading import ReadOptions, parse_comma_separated
from featsel_cli.readers.blocks import LineBlock
from featsel_cli.readers.inputs import InputPath
from featsel_cli.readers.lines import (
    bisect_block,
    is_stored_input,
    iter_available_lines,
    split_lines,
)
from featsel_cli.readers.passthrough import build_output_names, get_passthrough_columns
from featsel_cli.readers.records import RecordParser, replace_remedy
from featsel_cli.readers.stream import validate_utf8
from featsel_cli.workflows.job import Job
from featsel_cli.workflows.predict import format_prediction_summary
from featsel_cli.workflows.settings import SETTINGS_OPTIONS
from featsel_cli.writers.formats import TABULAR_FORMATS
from featsel_cli.writers.output import open_output
from featsel_cli.writers.predictions import PredictionBatchBuilder, encode_row
from featsel_cli.writers.tabular import create_tabular_writer

_APPLICABLE_READ_OPTIONS = {"encoding", "encoding_errors", "skip_bad_rows", "keep", "no_label"}
_TEXT_COLUMN_NAME = "text"
_BAD_LINE_REMEDY = "correct the line, or pass --skip-bad-rows to leave its row empty"


class _Answer(NamedTuple):
    """The encoded output rows of consecutive lines, or of one bad line and its `error`."""

    chunk: object
    counts: DecisionCounts
    error: DataError | None = None


class _LineServer:
    """Answers the lines of a job's inputs, and counts them for the summary line."""

    def __init__(self, job: Job, predictor: Predictor, format_name: str) -> None:
        """Prepare to encode rows as `format_name`. Raise UsageError for an invalid --keep."""
        model = predictor.model
        self._job = job
        self._predictor = predictor
        self._kept_names = parse_comma_separated(job.settings.read_options.keep)
        if not model.schema.is_table and set(self._kept_names) - {_TEXT_COLUMN_NAME}:
            raise UsageError(
                f"with --lines, the input of a model of terms has one column, so the only valid "
                f"--keep is `--keep {_TEXT_COLUMN_NAME}`"
            )
        self._create_parser = partial(
            RecordParser, model.schema, kept_keys=self._kept_names, as_json=format_name == "jsonl"
        )
        self._encoder = model.create_encoder()
        kept_columns = tuple(ColumnSpec(name, 0) for name in self._kept_names)
        names = build_output_names(Schema(passthrough_columns=kept_columns), predictor.column_names)
        self._builder = PredictionBatchBuilder(predictor, names)
        self._format_name = format_name
        self._writer = create_tabular_writer(format_name)
        self._counts = DecisionCounts()
        self._bad_row_count = 0
        self._parsers: list[RecordParser] = []

    def write_answers(self, output: IO[bytes]) -> None:
        """Write a row for each line, and flush `output` before waiting for more lines."""

        def iter_chunks() -> Iterator[object]:
            """Yield the encoded rows, and at least one chunk so that there is a header."""
            for source in self._job.inputs:
                for chunk in self._answer_input(source):
                    yield chunk
                    output.flush()
            yield b""

        self._writer.write_chunks(iter_chunks(), output, self._builder.column_names)

    def format_summary(self) -> str:
        """Return the summary line for the lines answered so far."""
        notes = self._encoder.format_prediction_notes()
        if self._counts.row_count and self._predictor.model.schema.is_table:
            unseen_keys = set.intersection(*(parser.unseen_keys for parser in self._parsers))
            if unseen_keys:
                notes.append(f"keys in no line: {format_list(map(repr, sorted(unseen_keys)))}")
        if self._bad_row_count:
            notes.append(f"{pluralize(self._bad_row_count, 'bad row')} left empty")
        return format_prediction_summary(self._predictor, self._counts, notes)

    def _answer_input(self, source: InputPath) -> Iterator[object]:
        """Yield the encoded rows for `source`. Raise at a bad line, unless --skip-bad-rows."""
        settings = self._job.settings
        options = settings.read_options
        blocks = iter_available_lines(source, options.encoding, options.encoding_errors)
        parser = self._create_parser(source.name)
        self._parsers.append(parser)
        answer_block = partial(self._answer_block, parser)
        # Threads read ahead, so on a pipe they would wait for lines before answering earlier ones.
        jobs = settings.jobs if is_stored_input(source) else 1
        for answers in parallel_map(answer_block, blocks, jobs):
            for answer in answers:
                if answer.error and not options.skip_bad_rows:
                    if isinstance(answer.error, ParseError):
                        raise replace_remedy(answer.error, _BAD_LINE_REMEDY)
                    raise answer.error
                self._bad_row_count += bool(answer.error)
                self._counts.merge_counts(answer.counts)
                yield answer.chunk

    def _answer_block(self, parser: RecordParser, block: LineBlock) -> list[_Answer]:
        """Return the answers to `block` in order. Bad lines are isolated by bisection."""
        try:
            return [self._predict_block(parser, block)]
        except DataError as error:
            if block.line_count == 1:
                chunk = self._writer.encode_batch(self._builder.build_null_row())
                return [_Answer(chunk, DecisionCounts(), error)]
        first_half, second_half = bisect_block(block)
        answers = self._answer_block(parser, first_half)
        if answers[-1].error and not self._job.settings.read_options.skip_bad_rows:
            return answers
        return answers + self._answer_block(parser, second_half)

    def _predict_block(self, parser: RecordParser, block: LineBlock) -> _Answer:
        """Return the answer to the lines of `block`, or raise DataError if any is bad."""
        validate_utf8(block.data, parser.layout.dialect.source_name, block.first_line_number)
        if isinstance(self._encoder, TextEncoder):
            batch = None
            texts = split_lines(block)
            matrix = self._encoder.transform_texts([texts])
            kept_columns = [texts] * len(self._kept_names)
        else:
            batch = parser.parse_block(block)
            matrix = self._encoder.transform(batch)
            kept_columns = get_passthrough_columns(batch)
        predictor = self._predictor
        if block.line_count == 1 and not kept_columns:
            cells, counts = predictor.predict_row(matrix, batch, predictor.model.classes)
            return _Answer(encode_row(cells, self._format_name), counts)
        predictions = predictor.predict(matrix, batch)
        chunk = self._writer.encode_batch(self._builder.build_batch(kept_columns, predictions))
        return _Answer(chunk, predictions.counts)


def write_line_predictions(
    job: Job, predictor: Predictor, path: str | None, format_name: str
) -> str:
    """Write a row for each input line of `job` to `path` or stdout; return the summary line.

    Raise UsageError for a binary `format_name`, or an option that describes another input format.
    """
    if TABULAR_FORMATS[format_name].is_binary:
        raise UsageError(
            f"--lines writes one line per row, which {format_name} cannot hold; pass `--to jsonl`"
        )
    for field in fields(ReadOptions):
        is_explicit = getattr(job.settings.read_options, field.name) != field.default
        if is_explicit and field.name not in _APPLICABLE_READ_OPTIONS:
            raise UsageError(
                f"{SETTINGS_OPTIONS[field.name].flag} does not apply with --lines, which reads "
                "every line as the model expects it; remove one of them"
            )
    server = _LineServer(job, predictor, format_name)
    with open_output(path) as output:
        server.write_answers(output)
    return server.format_summary()
