"""Read the members of zip and tar archives without extracting them."""

import re
import struct
import zlib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from tarfile import TarInfo
    from zipfile import ZipInfo

_MemberOpener = Callable[[], IO[bytes]]

_TAR_MAGIC_RANGE = slice(257, 265)
_TAR_BLOCK_BYTES = 512
_ZIP_FIRST_NAME_OFFSET = 30
_ZIP_UTF8_NAME_FLAG = 0x800
_ZIP_UNICODE_PATH_FIELD_ID = 0x7075
_ZIP_FIELD_HEADER = struct.Struct("<HH")
"""The ID and the data size of an extra field."""
_WORKBOOK_MEMBER_PATTERN = (
    rb"\[Content_Types\]|(_rels|docProps|xl|customXml|META-INF|Configurations2)/|mimetype"
)


def is_tar(leading_bytes: bytes) -> bool:
    """Return True if `leading_bytes` start a POSIX or GNU tar archive."""
    return leading_bytes[_TAR_MAGIC_RANGE] in (b"ustar\x0000", b"ustar  \x00")


def is_zip(leading_bytes: bytes) -> bool:
    """Return True if `leading_bytes` start a zip archive that is not a workbook.

    A workbook is a zip archive too, and is recognized by the name of its first member.
    """
    if not leading_bytes.startswith(b"PK\x03\x04"):
        return False
    return not re.match(_WORKBOOK_MEMBER_PATTERN, leading_bytes[_ZIP_FIRST_NAME_OFFSET:])


class Archive:
    """An open zip or tar archive, whose member names are decoded as `encoding`.

    `members` maps the path of each file to a function that opens it. It is in name order for a
    zip archive, and in stored order for a tar archive.
    """

    def __init__(self, file: IO[bytes], *, is_zipped: bool, encoding: str) -> None:
        """List the members of `file`, a zip archive if `is_zipped` and otherwise a tar archive."""
        list_members = _list_zip_members if is_zipped else _list_tar_members
        self.members = {
            str(PurePosixPath(name)).lstrip("/"): opener
            for name, opener in list_members(file, encoding).items()
        }

    def open_member(self, member_path: str) -> IO[bytes]:
        """Return a binary file of the member at `member_path`, or raise KeyError if absent."""
        return self.members[member_path]()

    @cached_property
    def directories(self) -> dict[str, dict[str, None]]:
        """The paths of each directory's entries, as an ordered set. The root's path is empty."""
        entries_by_directory: dict[str, dict[str, None]] = {"": {}}
        for path in self.members:
            while path:
                parent = path.rpartition("/")[0]
                entries_by_directory.setdefault(parent, {})[path] = None
                path = parent
        return entries_by_directory


def _list_zip_members(file: IO[bytes], encoding: str) -> dict[str, _MemberOpener]:
    """Return an opener for each file of the zip archive `file`, by name, in sorted path order.

    A zip archive has an index, so it can be read in the order of a directory on disk.
    """
    import zipfile

    archive = zipfile.ZipFile(file)
    members = {_decode_member_name(member, encoding): member for member in archive.infolist()}
    file_names = (name for name in members if not name.endswith("/"))
    sorted_names = sorted(file_names, key=lambda name: name.split("/"))
    return {name: partial(archive.open, members[name]) for name in sorted_names}


def _list_tar_members(file: IO[bytes], encoding: str) -> dict[str, _MemberOpener]:
    """Return an opener for each file and link of a tar archive, by name, in stored order.

    Raise EOFError if `file` lacks the end-of-archive marker.
    """
    import tarfile

    archive = tarfile.TarFile(fileobj=file, encoding=encoding, errors="backslashreplace")

    def open_member(member: "TarInfo") -> IO[bytes]:
        """Return a binary file of `member`. Raise ReadError if it links to no regular file."""
        member_file = archive.extractfile(member)
        if member_file is None:
            raise tarfile.ReadError("the target of the link is not a regular file")
        return member_file

    openers: dict[str, _MemberOpener] = {
        member.name: partial(open_member, member)
        for member in archive
        if member.isfile() or member.islnk() or member.issym()
    }
    _check_tar_end_marker(file, archive.offset)
    return openers


def _decode_member_name(member: "ZipInfo", encoding: str) -> str:
    """Return the member's UTF-8 name if it has one, else its stored name decoded as `encoding`.

    Backslashes, which some Windows programs write as separators, become slashes. A name that is
    not valid in `encoding` has escapes for its invalid bytes, and keeps its backslashes.
    """
    if member.flag_bits & _ZIP_UTF8_NAME_FLAG:
        return member.filename.replace("\\", "/")
    # zipfile decodes as cp437. From Python 3.12, `filename` may be the Unicode Path instead.
    stored_name = member.orig_filename.encode("cp437")
    try:
        name = _find_unicode_path(member.extra, stored_name) or stored_name.decode(encoding)
    except UnicodeDecodeError:
        return stored_name.decode(encoding, "backslashreplace")
    return name.replace("\\", "/")


def _find_unicode_path(extra_fields: bytes, stored_name: bytes) -> str | None:
    """Return the Info-ZIP Unicode Path in `extra_fields` if its CRC is that of `stored_name`.

    Otherwise return None. The CRC differs if the member was renamed after the field was written.
    """
    version_and_checksum = struct.pack("<BL", 1, zlib.crc32(stored_name))
    offset = 0
    while offset + _ZIP_FIELD_HEADER.size <= len(extra_fields):
        field_id, data_size = _ZIP_FIELD_HEADER.unpack_from(extra_fields, offset)
        offset += _ZIP_FIELD_HEADER.size
        data = extra_fields[offset : offset + data_size]
        if field_id == _ZIP_UNICODE_PATH_FIELD_ID and data.startswith(version_and_checksum):
            return data.removeprefix(version_and_checksum).decode()
        offset += data_size
    return None


def _check_tar_end_marker(file: IO[bytes], offset: int) -> None:
    """Raise EOFError unless `file` has a block of zeros at `offset`.

    tarfile silently treats a corrupt or missing header as the end of the archive.
    """
    file.seek(offset)
    if file.read(_TAR_BLOCK_BYTES) != bytes(_TAR_BLOCK_BYTES):
        raise EOFError("the end-of-archive marker is missing")
