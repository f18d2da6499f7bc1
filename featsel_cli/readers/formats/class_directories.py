"""The reader for a corpus that has one directory per class and one file per document."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from featsel_cli.core import arrow, limits
from featsel_cli.core.schema import Dialect
from featsel_cli.errors import DataError
from featsel_cli.readers import blocks
from featsel_cli.readers.base import (
    LABEL_AND_TEXT_FIELDS,
    ColumnProjection,
    FormatReader,
    ParsedBlock,
)
from featsel_cli.readers.binary_formats import identify_binary_format
from featsel_cli.readers.formats import COMPRESSION_EXTENSIONS
from featsel_cli.readers.inputs import (
    InputPath,
    is_hidden_or_system_file,
    list_directory,
    translate_read_errors,
)
from featsel_cli.readers.stream import create_record_size_error, decode_bytes, is_valid_utf8

_FIRST_READ_BYTES = 1 << 16
_DOCUMENT_OVERHEAD_BYTES = 100
"""Added to each document's size, so that a block of tiny files is bounded too."""


class DocumentFile(NamedTuple):
    """A document's class, its path for messages, and its decompressed content."""

    label: str
    path: str
    data: bytes


class ClassDirectoryReader(FormatReader[list[DocumentFile]]):
    """Reads the class directories under `root`, which may be within an archive."""

    def __init__(self, root: InputPath) -> None:
        self.name = root.name
        self.input = root
        self._root = root

    def resolve_dialect(self, dialect: Dialect) -> Dialect:
        """Return a copy of `dialect` with two fields: the label and the text."""
        return replace(dialect, fields=LABEL_AND_TEXT_FIELDS, label_index=0)

    def iter_blocks(
        self, dialect: Dialect, projection: ColumnProjection
    ) -> Iterator[list[DocumentFile]]:
        """Read the files in the class directories, and yield them in lists of about `BLOCK_BYTES`.

        The last list may be empty.
        """
        iter_documents = _iter_archive_documents if self._root.archive else _iter_documents
        block = []
        block_bytes = 0
        for document in iter_documents(self._root):
            block.append(document)
            block_bytes += len(document.data) + _DOCUMENT_OVERHEAD_BYTES
            if block_bytes >= blocks.BLOCK_BYTES:
                yield block
                block = []
                block_bytes = 0
        yield block

    @classmethod
    def parse_block(
        cls, block: list[DocumentFile], dialect: Dialect, projection: ColumnProjection
    ) -> ParsedBlock:
        """Return a label column and a decoded text column, with one row per file in `block`.

        A binary file raises `DataError`, or is skipped with --skip-bad-rows.
        """
        documents = _remove_binary_files(block, dialect)
        labels = arrow.from_strings([document.label for document in documents])
        return ParsedBlock(
            row_count=len(documents),
            columns={0: labels, 1: _decode_documents(documents, dialect)},
            format_row_location=lambda row_index: documents[row_index].path,
            bad_row_count=len(block) - len(documents),
        )


def _remove_binary_files(documents: list[DocumentFile], dialect: Dialect) -> list[DocumentFile]:
    """Return the `documents` that are text. A binary file is an error without --skip-bad-rows."""
    text_documents = []
    for document in documents:
        binary_format = identify_binary_format(document.data)
        if not binary_format:
            text_documents.append(document)
        elif not dialect.skip_bad_rows:
            raise DataError(
                f"{document.path} is {binary_format[0]}, not a text document; remove it, or pass "
                "--skip-bad-rows"
            )
    return text_documents


def _decode_documents(documents: list[DocumentFile], dialect: Dialect) -> arrow.StringArray:
    """Return the text of each of `documents`, without a byte order mark."""
    if dialect.encoding == "utf-8":
        texts = arrow.from_bytes([document.data.removeprefix(BOM_UTF8) for document in documents])
        if is_valid_utf8(texts):
            return texts
    decoded_texts = (
        decode_bytes(document.data, document.path, 1, dialect.encoding, dialect.encoding_errors)
        for document in documents
    )
    return arrow.from_strings([text.removeprefix("\ufeff") for text in decoded_texts])


def _iter_documents(root: InputPath) -> Iterator[DocumentFile]:
    """Yield the files under each subdirectory of `root`, labeled with the subdirectory's name."""
    for entry in list_directory(root.path):
        if os.path.isdir(entry):
            for path in _iter_file_paths(entry.path):
                yield DocumentFile(entry.name, path, _read_file(path))


def _iter_archive_documents(root: InputPath) -> Iterator[DocumentFile]:
    """Yield the archived files under each subdirectory of `root`, labeled with its name.

    Hidden and system files are skipped. The order is the archive's, as a compressed tar cannot seek
    back.
    """
    prefix = f"{root.member_path}/".lstrip("/")
    members = root.archive.members if root.archive else ()
    for member in members:
        if not member.startswith(prefix):
            continue
        relative_path = member.removeprefix(prefix)
        components = relative_path.split("/")
        if len(components) > 1 and not any(map(is_hidden_or_system_file, components)):
            document_path = root.join_member(relative_path)
            yield DocumentFile(components[0], document_path.path, _read_input(document_path))


def _iter_file_paths(directory: str) -> Iterator[str]:
    """Yield the file paths under `directory` recursively, skipping hidden and system files.

    Raise `DataError` for a special file, or a link to anything but a regular file.
    """
    for entry in list_directory(directory):
        if entry.is_dir(follow_symlinks=False):
            yield from _iter_file_paths(entry.path)
        elif entry.is_file(follow_symlinks=False) or os.path.isfile(entry.path):
            yield entry.path
        else:
            raise DataError(f"{entry.path} is a broken link or not a regular file; remove it")


def _read_file(path: str) -> bytes:
    """Return the decompressed content of the file `path`. Raise if it is too large."""
    if not path.endswith(COMPRESSION_EXTENSIONS):
        # Most documents are small, and creating a file object costs more than reading one.
        with translate_read_errors(path):
            descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                data = os.read(descriptor, _FIRST_READ_BYTES)
            finally:
                os.close(descriptor)
        if len(data) < _FIRST_READ_BYTES:
            return data
    return _read_input(InputPath(path))


def _read_input(document_path: InputPath) -> bytes:
    """Return the decompressed content of `document_path`. Raise if it exceeds the record limit."""
    with document_path.open() as file, translate_read_errors(document_path.name):
        data = file.read(_FIRST_READ_BYTES)
        if len(data) == _FIRST_READ_BYTES:
            data += file.read(limits.MAX_RECORD_BYTES)
    if len(data) > limits.MAX_RECORD_BYTES:
        raise create_record_size_error(document_path.name)
    return data
