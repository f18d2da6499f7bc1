"""String copying for other kernels."""

from featsel_cli.kernels.intrinsics import copy_bytes
from featsel_cli.kernels.loader import UInt8Vector


def append_bytes(
    target: UInt8Vector, offset: int, source: UInt8Vector, start: int, end: int
) -> int:
    """Copy `source[start:end]` to `target` at `offset`, and return the end of the copy.

    Up to 16 bytes after the copy may be overwritten.
    """
    size = end - start
    # Most strings are short, and a copy of fixed size is one instruction.
    if size <= 16 and start + 16 <= len(source) and offset + 16 <= len(target):
        copy_bytes(target, offset, source, start, 16)
    else:
        copy_bytes(target, offset, source, start, size)
    return offset + size
