"""The reader for Arrow IPC files, also called Feather, and streams, which Hugging Face saves."""

import weakref
from collections.abc import Iterator, Sequence

import pyarrow as pa

from featsel_cli.readers.arrow_schema import LeafColumn
from featsel_cli.readers.formats.columnar import ColumnarReader
from featsel_cli.readers.stream import InputStream


class ArrowIpcReader(ColumnarReader):
    """Reads the IPC file format or the IPC stream format, whichever the leading bytes show."""

    def __init__(self, stream: InputStream) -> None:
        """Open `stream` as a seekable file, spooling it if necessary, and read its Arrow schema."""
        self.name = stream.name
        self.input = stream.input
        self._is_file_format = stream.leading_bytes.startswith(b"ARROW1")
        self._file = stream.open_seekable()
        weakref.finalize(self, self._file.close)
        with self.wrap_read_errors():
            self.schema = self._open_reader([]).schema

    def read_batches(
        self, leaves: Sequence[LeafColumn], sample_row_count: int | None = None
    ) -> Iterator[pa.RecordBatch]:
        """Rewind the file, and yield its batches with the top-level columns that contain `leaves`.

        `sample_row_count` is ignored.
        """
        names = {leaf.path[0] for leaf in leaves}
        field_indices = [index for index, name in enumerate(self.schema.names) if name in names]
        reader = self._open_reader(field_indices)
        if self._is_file_format:
            for batch_index in range(reader.num_record_batches):
                yield reader.get_batch(batch_index)
        else:
            yield from reader

    def _open_reader(
        self, field_indices: list[int]
    ) -> "pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader":
        """Rewind the file, and return an IPC reader of `field_indices`, or of all if empty."""
        self._file.seek(0)
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=field_indices)
        open_ipc = pa.ipc.open_file if self._is_file_format else pa.ipc.open_stream
        return open_ipc(self._file, options=options)
