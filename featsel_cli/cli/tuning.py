"""Process-wide performance settings. Only the command applies them; the library must not."""

import gc
import os
import sys
import threading
from typing import TYPE_CHECKING

from featsel_cli.core.heap import load_glibc

if TYPE_CHECKING:
    from ctypes import CDLL

# From <malloc.h> and <sys/mman.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_MADV_HUGEPAGE = 14

_MMAP_THRESHOLD_BYTES = 32 << 20
_TRIM_THRESHOLD_BYTES = 256 << 20
_GC_ALLOCATION_THRESHOLD = 500_000
_SWITCH_INTERVAL_SECONDS = 0.0005
_CHUNK_BYTES = 24 << 20
_MAX_CHUNK_COUNT = 4
_SCRATCH_BYTES_PER_INPUT_BYTE = 8
_MAX_PAGE_BYTES = 1 << 16


def tune_process() -> None:
    """Configure threads, garbage collection and malloc. Must run before NumPy is imported."""
    # featsel runs its own threads. OpenBLAS threads would compete with them, and reorder sums.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    # By default, a thread that returns from a kernel waits up to 5 ms for the GIL.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    libc = load_glibc()
    if libc:
        # glibc would return each block's scratch arrays to the OS, and fault them in again.
        libc.mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)
        libc.mallopt(_M_ARENA_MAX, 1)


def warm_heap(input_bytes: int) -> None:
    """Fault in the scratch memory for `input_bytes` of input, on a background thread.

    The main thread imports NumPy meanwhile. On a virtual machine, these page faults can take 0.1 s.
    """
    chunk_count = min(input_bytes * _SCRATCH_BYTES_PER_INPUT_BYTE // _CHUNK_BYTES, _MAX_CHUNK_COUNT)
    libc = load_glibc()
    if chunk_count and libc:
        threading.Thread(target=_touch_chunks, args=(libc, chunk_count), daemon=True).start()


def _touch_chunks(libc: "CDLL", chunk_count: int) -> None:
    """Allocate, zero and free `chunk_count` chunks, which leaves their pages mapped in the heap."""
    allocations = [libc.malloc(_CHUNK_BYTES) for _ in range(chunk_count)]
    addresses = [address for address in allocations if address]
    for address in addresses:
        page_address = address & -_MAX_PAGE_BYTES
        libc.madvise(page_address, _CHUNK_BYTES, _MADV_HUGEPAGE)
        libc.memset(address, 0, _CHUNK_BYTES)
    for address in addresses:
        libc.free(address)
