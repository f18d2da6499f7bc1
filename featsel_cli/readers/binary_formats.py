"""Identify binary files, so that an error names their format instead of suggesting an encoding."""

from typing import NamedTuple

from featsel_cli.core.patterns import compile_lazily

_EXTRACT_REMEDY = "extract it, and pass the extracted files"
_EXPORT_REMEDY = "export its data as CSV or Parquet"
_CONVERT_REMEDY = "convert its content to plain text"
_SIGNATURES = (
    (rb"Rar!\x1a\x07", "a RAR archive", _EXTRACT_REMEDY),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _EXTRACT_REMEDY),
    (rb"\x1f\x9d|\x04\x22\x4d\x18", "compressed with LZW or LZ4", _EXTRACT_REMEDY),
    (rb"PK\x03\x04", "a zip archive or an Office document", _CONVERT_REMEDY),
    (rb"\xd0\xcf\x11\xe0", "an Office document", _CONVERT_REMEDY),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT_REMEDY),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0", "a Stata file", _EXPORT_REMEDY),
    (rb"\$FL[23]@\(#\)", "an SPSS file", _EXPORT_REMEDY),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _EXPORT_REMEDY),
    (rb"(?:RD[XB][23]\n)?[XB]\n\0\0\0[\x02\x03]", "an R data file", _EXPORT_REMEDY),
    (rb"\x89HDF\r\n|MATLAB \d\.\d MAT-file", "an HDF5 or MATLAB file", _EXPORT_REMEDY),
    (rb"\x93NUMPY|\x80[\x04\x05]\x95", "a NumPy or pickle file", _EXPORT_REMEDY),
    (rb"Obj\x01", "an Avro file", _EXPORT_REMEDY),
    (rb"PAR1\x15|ARROW1\0\0", "a Parquet or Arrow file", "pass it without --from"),
    (rb"%PDF-\d", "a PDF file", _CONVERT_REMEDY),
    (rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a", "an image", _CONVERT_REMEDY),
)
"""For each format: a pattern of its first bytes, without groups, its description and a remedy."""
_NUL_RUN = bytes(8)
"""No text encoding, not even UTF-32, has this many consecutive zero bytes."""
_MAX_INCOMPLETE_UTF8_BYTES = 3
_SIGNATURE_REGEX = compile_lazily(b"|".join(b"(%b)" % pattern for pattern, _, _ in _SIGNATURES))
"""One group for each of `_SIGNATURES`, in order."""


class BinaryFormat(NamedTuple):
    """The parts of an error message about a binary file."""

    description: str
    remedy: str


def identify_binary_format(leading_bytes: bytes) -> BinaryFormat | None:
    """Return the format of the binary file that starts with `leading_bytes`, or None for text."""
    match = _SIGNATURE_REGEX.match(leading_bytes)
    if match and match.lastindex:
        _, description, remedy = _SIGNATURES[match.lastindex - 1]
        return BinaryFormat(description, remedy)
    # A text file may have a run of zeros from an interrupted write, so invalid UTF-8 is required.
    if _NUL_RUN in leading_bytes:
        text = leading_bytes[:-_MAX_INCOMPLETE_UTF8_BYTES].decode(errors="replace")
        if "\ufffd" in text:
            return BinaryFormat("a binary file", _EXPORT_REMEDY)
    return None
