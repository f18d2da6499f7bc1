"""Decompress gzip, bzip2, xz and zstd input, identified by its magic bytes."""

import bz2
import io
import lzma
import re
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_DecompressorFactory = Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]

_MAX_MAGIC_BYTES = 10
_XOPEN_MAGIC_PATTERNS: dict[Literal["gz", "zst"], bytes] = {
    "gz": rb"\x1f\x8b",
    "zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A skippable frame may come first.
}
_DECOMPRESSOR_MAGIC_PATTERNS: dict[_DecompressorFactory, bytes] = {
    bz2.BZ2Decompressor: rb"BZh[1-9](1AY&SY|\x17rE8P)",
    lzma.LZMADecompressor: rb"\xfd7zXZ\x00",
}
_READ_CHUNK_BYTES = 1 << 17
_SEEK_CHUNK_BYTES = 1 << 20


def open_decompressed(file: io.BufferedReader) -> IO[bytes]:
    """Return a file of the decompressed bytes of `file`, or `file` if it is not compressed."""
    leading_bytes = file.peek(_MAX_MAGIC_BYTES)
    for codec, pattern in _XOPEN_MAGIC_PATTERNS.items():
        if re.match(pattern, leading_bytes):
            from xopen import xopen

            # With threads, xopen runs external programs, and `zstd` does not report truncation.
            return xopen(file, "rb", format=codec, threads=0)
    for create_decompressor, pattern in _DECOMPRESSOR_MAGIC_PATTERNS.items():
        if re.match(pattern, leading_bytes):
            reader = _MultiStreamReader(file, create_decompressor)
            return io.BufferedReader(reader, _READ_CHUNK_BYTES)
    return file


class _MultiStreamReader(io.RawIOBase):
    """Decompresses concatenated bzip2 or xz streams, skipping any zero padding between them.

    `BZ2File` and `LZMAFile` stop silently at padding, or at a stream whose header is corrupt.
    """

    def __init__(self, file: IO[bytes], create_decompressor: _DecompressorFactory) -> None:
        self._file = file
        self._create_decompressor = create_decompressor
        self._decompressor = create_decompressor()
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Decompress into `buffer`, and return the byte count, which is 0 at end of file.

        Raise EOFError if the file ends inside a compressed stream.
        """
        output = memoryview(buffer)
        data = b""
        while not data:
            compressed = b""
            if self._decompressor.eof:
                compressed = self._read_next_stream_start()
                if not compressed:
                    return 0
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input:
                compressed = self._file.read(_READ_CHUNK_BYTES)
                if not compressed:
                    raise EOFError("the file ends inside a compressed stream")
            data = self._decompressor.decompress(compressed, len(output))
        output[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move to the decompressed `offset`, and return the new position. SEEK_END is unsupported.

        This decompresses and discards bytes, from the start of the file for a backward seek.
        """
        target = self._position + offset if whence == io.SEEK_CUR else offset
        if target < self._position:
            self._file.seek(0)
            self._decompressor = self._create_decompressor()
            self._position = 0
        while self._position < target:
            if not self.read(min(target - self._position, _SEEK_CHUNK_BYTES)):
                break
        return self._position

    def _read_next_stream_start(self) -> bytes:
        """Skip the padding after a stream, and return the next bytes, or b"" at end of file."""
        compressed = self._decompressor.unused_data.lstrip(b"\0")
        while not compressed:
            chunk = self._file.read(_READ_CHUNK_BYTES)
            if not chunk:
                break
            compressed = chunk.lstrip(b"\0")
        return compressed
