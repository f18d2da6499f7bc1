"""Pair each opened input with its inferred layout."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from featsel_cli.core.schema import ReferenceSchema, Schema
from featsel_cli.errors import UsageError
from featsel_cli.inference.file_opening import OpenedInput
from featsel_cli.inference.input_sample import InputSample
from featsel_cli.inference.layout_builder import infer_layout
from featsel_cli.inference.roles import LabelInferenceError
from featsel_cli.inference.text_matching import match_text_input
from featsel_cli.options.reading import ReadOptions
from featsel_cli.readers.base import EmptyInputError
from featsel_cli.readers.blocks import LineFormatReader
from featsel_cli.readers.dataset import Fragment
from featsel_cli.readers.formats.delimited import DelimitedReader
from featsel_cli.readers.stream import InputStream


def infer_fragments(
    inputs: Iterable[OpenedInput | InputStream],
    options: ReadOptions,
    reference: ReferenceSchema | None = None,
) -> Iterator[Fragment | InputStream]:
    """Yield a `Fragment`, a reader with its inferred layout, for each of `inputs` that has rows.

    Count files pass through as streams. Without `reference`, the first fragment's schema is the
    reference for the others. If no input has rows, yield the first that has a header, or else raise
    `EmptyInputError`.
    """
    first_empty_error = None
    first_header_fragment = None
    has_yielded = False
    for opened in inputs:
        if isinstance(opened, InputStream):
            has_yielded = True
            yield opened
            continue
        try:
            fragment = _infer_fragment(opened, options, reference)
        except EmptyInputError as error:
            if isinstance(opened.reader, LineFormatReader):
                opened.reader.stream.check_no_rows_after_head()
            first_empty_error = first_empty_error or error
            continue
        if fragment.has_rows:
            has_yielded = True
            yield fragment
        else:
            first_header_fragment = first_header_fragment or fragment
        reference = reference or ReferenceSchema(
            source_name=fragment.layout.dialect.source_name,
            schema=fragment.layout.schema,
            is_shard=True,
            is_sparse=fragment.layout.dialect.is_sparse,
        )
    if has_yielded:
        return
    if not first_header_fragment:
        raise first_empty_error or UsageError("no input was given")
    yield first_header_fragment


def _infer_fragment(
    opened: OpenedInput, options: ReadOptions, reference: ReferenceSchema | None
) -> Fragment:
    """Sample `opened`, and return a `Fragment` of its reader and inferred layout.

    Raise `EmptyInputError` for a header without rows, unless it matches a training schema or
    identifies a corpus.
    """
    if reference:
        opened, options = match_text_input(opened, options, reference)
    sample = opened.read_sample(options, reference)
    if not opened.is_header_only(sample):
        return Fragment(opened.reader, infer_layout(sample, reference))
    has_rows = _may_have_records(opened, sample)
    if not reference:
        with suppress(LabelInferenceError):
            layout = infer_layout(sample)
            if not layout.schema.is_table:
                return Fragment(opened.reader, layout, has_rows=has_rows)
    elif has_rows or reference.keep_empty_records:
        return Fragment(opened.reader, infer_layout(sample, reference), has_rows=has_rows)
    raise EmptyInputError(opened.reader.name)


def _may_have_records(opened: OpenedInput, sample: InputSample) -> bool:
    """Return True if a header is followed by records of empty cells, or by unsampled data."""
    reader = opened.reader
    if not isinstance(reader, DelimitedReader):
        return False
    if not reader.stream.is_head_entire_input:
        return True
    return bool((reader.parse_head(sample.dialect).field_counts > 1).any())


def infer_input_schema(opened: OpenedInput, options: ReadOptions) -> Schema:
    """Return the schema that is inferred for `opened`, without a label if none can be inferred."""
    sample = opened.read_sample(options)
    with suppress(LabelInferenceError):
        return infer_layout(sample).schema
    unlabeled_sample = replace(sample, read_options=replace(options, no_label=True))
    return infer_layout(unlabeled_sample).schema
