"""Access to glibc's allocator. Other C libraries are left to their defaults."""

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctypes import CDLL


def trim_heap() -> None:
    """Return the heap's free pages to the OS, since a large allocation cannot reuse them."""
    if libc := load_glibc():
        libc.malloc_trim(0)


@cache
def load_glibc() -> "CDLL | None":
    """Return the C library if it is glibc, or else None. Calls through it release the GIL."""
    if sys.platform != "linux":
        return None
    from ctypes import CDLL, c_int, c_size_t, c_void_p

    libc = CDLL(None)
    if not hasattr(libc, "gnu_get_libc_version"):
        return None
    libc.malloc.argtypes = [c_size_t]
    libc.malloc.restype = c_void_p
    libc.madvise.argtypes = [c_void_p, c_size_t, c_int]
    libc.memset.argtypes = [c_void_p, c_int, c_size_t]
    libc.free.argtypes = [c_void_p]
    libc.malloc_trim.argtypes = [c_size_t]
    return libc
