"""Read an open input as UTF-8 or as a seekable file, after peeking at its first bytes."""

import codecs
import io
from contextlib import ExitStack
from typing import IO

import pyarrow as pa

from featsel_cli.core import arrow, limits
from featsel_cli.errors import DataError
from featsel_cli.readers.base import MIN_SAMPLE_ROW_COUNT, SAMPLE_BYTES
from featsel_cli.readers.binary_formats import BinaryFormat, identify_binary_format
from featsel_cli.readers.inputs import InputPath, spool_to_temporary_file, translate_read_errors

_LEADING_BYTE_COUNT = 1 << 16
_MAX_LINE_LOOKAHEAD_BYTES = 1 << 16
_MAX_HEAD_BYTES = 1 << 23
_MAX_NUL_FRACTION = 0.25


class EncodingError(DataError):
    """The input is not text in the encoding that it was opened with."""


class InputStream:
    """An open, decompressed input, whose text is transcoded from `encoding` to UTF-8.

    `errors` is the codec's error handler. The caller must call `close`.
    """

    def __init__(self, source: InputPath, encoding: str = "utf-8", errors: str = "strict") -> None:
        """Open `source` and read its `leading_bytes`. `errors` is the handler for `encoding`."""
        self.input = source
        self.name = source.name
        with ExitStack() as cleanup:
            self._file = cleanup.enter_context(source.open())
            self.leading_bytes = self._read_file(_LEADING_BYTE_COUNT)
            """The first bytes before transcoding, which identify the format."""
            self._cleanup = cleanup.pop_all()
        self.is_head_entire_input = False
        self._head: bytes | None = None
        self._pending_raw = self.leading_bytes
        """Bytes that were read from the file, but not yet transcoded."""
        self._pending_utf8 = b""
        """Bytes that `peek_head` transcoded, but that `read` has not yet returned."""
        self._has_cr_terminators = False
        self._is_uncompressed_file = _has_direct_file_access(self._file) and source.is_regular_file

        self._encoding = encoding
        self._decoded_line_count = 0
        self._decoder: codecs.IncrementalDecoder | None = None
        # Strict UTF-8 is passed through, and the workers validate it block by block.
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig") or errors != "strict":
            self._decoder = codecs.getincrementaldecoder(encoding)(errors)

    def close(self) -> None:
        self._cleanup.close()

    @property
    def binary_format(self) -> BinaryFormat | None:
        """The format of the input if it is not text in any encoding, and otherwise None."""
        return identify_binary_format(self.leading_bytes)

    def peek_head(self) -> bytes:
        """Return the first complete lines, about `SAMPLE_BYTES`, as UTF-8 without consuming them.

        The result is cached. Raise DataError if the input is not text, or if its first line is too
        long.
        """
        if self._head is None:
            if self.binary_format:
                description, remedy = self.binary_format
                raise DataError(f"{self.name} is {description}, not text; {remedy}")
            data = self._buffer_sample()
            self._head = data if self.is_head_entire_input else data[: data.rfind(b"\n") + 1]
            validate_utf8(self._head, self.name, first_line_number=1)
            if not self._head and len(data) > limits.MAX_RECORD_BYTES:
                raise create_record_size_error(f"{self.name}, line 1")
            self._check_nul_fraction(self._head[:_LEADING_BYTE_COUNT])
        return self._head

    def check_no_rows_after_head(self) -> None:
        """Consume the input, and raise DataError if it has data after the result of `peek_head`.

        Whitespace and delimiters are not data. Do nothing if `peek_head` has not been called.
        """
        if self._head is None or self.is_head_entire_input:
            return
        self.read(len(self._head))
        while chunk := self.read(SAMPLE_BYTES):
            if chunk.strip(b" \t\r\n,;|"):
                raise DataError(
                    f"{self.name} has no rows in its first {SAMPLE_BYTES >> 20} MiB, from which "
                    "its layout is inferred; remove the blank or invalid lines at its start"
                )

    def read(self, size: int) -> bytes:
        """Consume and return about `size` bytes of UTF-8, or b"" at the end of the input."""
        if self._pending_utf8:
            data = self._pending_utf8[:size]
            self._pending_utf8 = self._pending_utf8[size:]
            return data
        while True:
            raw = self._pending_raw or self._read_file(size)
            self._pending_raw = b""
            data = self._transcode(self._decoder, raw) if self._decoder else raw
            if data or not raw:
                return data.replace(b"\r", b"\n") if self._has_cr_terminators else data

    def read_lines(self, size: int) -> bytes:
        """Return about `size` bytes as `read` does, extended to a line's end if seeking is cheap.

        The caller then need not copy the chunk to split off an incomplete last line.
        """
        if self._is_uncompressed_file and not (self._pending_utf8 or self._pending_raw):
            with translate_read_errors(self.name):
                start = self._file.tell()
                self._file.seek(start + size)
                size += len(self._file.readline(_MAX_LINE_LOOKAHEAD_BYTES))
                self._file.seek(start)
        return self.read(size)

    def open_seekable(self) -> IO[bytes]:
        """Return the whole input as a file on disk, for formats whose index is at the end.

        Piped, archived or compressed input is spooled. The caller closes the file.
        """
        with translate_read_errors(self.name):
            if self.input.is_regular_file:
                file = open(self.input.path, "rb")  # noqa: SIM115
                is_uncompressed = file.read(len(self.leading_bytes)) == self.leading_bytes
                if is_uncompressed:
                    file.seek(0)
                    return file
                file.close()
            return spool_to_temporary_file(self._file, self.name, self.leading_bytes)

    def rewind_or_spool(self) -> IO[bytes]:
        """Return the decompressed input as a file at offset 0, for several sequential passes.

        A regular file is rewound in place, and any other input is consumed into a temporary file.
        """
        if not self.input.is_regular_file:
            return self.open_seekable()
        self._file.seek(0)
        return self._file

    def _buffer_sample(self) -> bytes:
        """Read and return the sample without its BOM, and buffer it for `read`.

        This sets `is_head_entire_input`, and detects carriage returns as line terminators.
        """
        data = b""
        while not self.is_head_entire_input and _is_sample_incomplete(data):
            chunk = self.read(max(SAMPLE_BYTES - len(data), len(data) // 2, 1))
            self.is_head_entire_input = not chunk
            data += chunk
        data = data.removeprefix(codecs.BOM_UTF8)
        self._has_cr_terminators = _has_cr_terminators(data)
        if self._has_cr_terminators:
            data = data.replace(b"\r", b"\n")
        self._pending_utf8 = data
        return data

    def _check_nul_fraction(self, data: bytes) -> None:
        """Raise EncodingError if `data` has many NUL bytes, as UTF-16 does when read as UTF-8."""
        if data.count(b"\0") > _MAX_NUL_FRACTION * len(data):
            raise EncodingError(
                f"{self.name} has too many NUL bytes to be {self._encoding} text; "
                "if it is text, pass its encoding, as in `--encoding utf-16-le`"
            )

    def _read_file(self, size: int) -> bytes:
        """Return up to `size` decompressed bytes without transcoding, or raise DataError."""
        with translate_read_errors(self.name):
            return self._file.read(size)

    def _transcode(self, decoder: codecs.IncrementalDecoder, raw: bytes) -> bytes:
        """Return `raw` decoded by `decoder` and encoded as UTF-8, or raise EncodingError.

        This advances the line count for error messages. An empty `raw` flushes `decoder`.
        """
        try:
            text = decoder.decode(raw, final=not raw)
        except UnicodeError as error:
            raise create_encoding_error(
                error, self.name, self._decoded_line_count + 1, self._encoding
            ) from None
        self._decoded_line_count += text.count("\n")
        return text.encode(errors="replace")


def _has_direct_file_access(file: IO[bytes]) -> bool:
    """Return True if `file`, from `InputPath.open`, reads an OS file with no decompression."""
    inner_buffer = getattr(file, "raw", None)
    return isinstance(getattr(inner_buffer, "raw", None), io.FileIO)


def _has_cr_terminators(data: bytes) -> bool:
    """Return True if the lines of `data` end in carriage returns, as on classic Mac OS."""
    # Most inputs are decided without scanning all of `data`.
    if data.count(b"\n", 0, _LEADING_BYTE_COUNT) > 1:
        return False
    line_feed_count = data.count(b"\n")
    return line_feed_count <= 1 and data.count(b"\r") > line_feed_count + 1


def _is_sample_incomplete(data: bytes) -> bool:
    """Return True if `data` has too few bytes or lines to be the sample.

    Long lines are slow to inspect, so from `_MAX_HEAD_BYTES` on one complete line is enough.
    """
    if len(data) < SAMPLE_BYTES:
        return True
    if b"\n" not in data and b"\r" not in data:
        return len(data) <= limits.MAX_RECORD_BYTES
    return (
        len(data) < _MAX_HEAD_BYTES
        and len(data.split(b"\n", MIN_SAMPLE_ROW_COUNT)) <= MIN_SAMPLE_ROW_COUNT
    )


def is_valid_utf8(texts: arrow.StringArray) -> bool:
    """Return True if every string in the Arrow array `texts` is valid UTF-8."""
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def validate_utf8(data: bytes, source_name: str, first_line_number: int) -> None:
    """Raise EncodingError, with the line number, if `data` is not valid UTF-8.

    Arrow validates without the GIL, but only Python's decoder reports the offset.
    """
    if not is_valid_utf8(arrow.from_bytes([data])):
        decode_bytes(data, source_name, first_line_number)


def decode_bytes(
    data: bytes,
    source_name: str,
    first_line_number: int,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> str:
    """Return `data` decoded as `encoding`, or raise EncodingError with the line number."""
    try:
        return data.decode(encoding, errors)
    except UnicodeError as error:
        raise create_encoding_error(error, source_name, first_line_number, encoding) from None


def create_encoding_error(
    error: UnicodeError, source_name: str, first_line_number: int, encoding: str
) -> EncodingError:
    """Return an EncodingError with the line and a remedy for the decoding `error`.

    `first_line_number` is the line of `source_name` on which the decoded data starts.
    """
    line_number = first_line_number
    if isinstance(error, UnicodeDecodeError):
        line_number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
    if encoding == "utf-8":
        remedy = "pass --encoding with the file's encoding (such as gb18030, cp1252 or utf-16), or"
    else:
        remedy = "if that is the file's encoding, pass"
    return EncodingError(
        f"{source_name}, line {line_number}: not valid {encoding}; "
        f"{remedy} `--encoding-errors replace`"
    )


def create_record_size_error(location: str) -> DataError:
    """Return the error for a record at `location` that exceeds `MAX_RECORD_BYTES`."""
    return DataError(
        f"{location}: a record exceeds the limit of {limits.MAX_RECORD_BYTES >> 20} MiB; "
        "check the line terminators and quotes, or split the document"
    )
