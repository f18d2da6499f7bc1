"""Loads and calls the kernels that were compiled when the package was built.

Every `*_kernels.py` module is plain Python, which Numba compiles into one shared library. After a
change to one, `make kernels` rebuilds it. `make checked-kernels` also builds a library with bounds
checks, and FEATSEL_CHECK_BOUNDS=1 makes featsel load that.

A kernel module follows these rules:

- It imports only this module, `intrinsics`, NumPy and other kernel modules.
- Python calls only the functions marked `@kernel`. Their parameters are `int`, `float`, the vector
  types below (one-dimensional and contiguous), or named tuples of those. They return int or None.
- It allocates nothing, and works on the caller's arrays without the GIL.
- It calls no function of the C math library, such as `log`, whose results vary by platform.
- No index is negative. Integers have 64 bits, and a sum or difference must not overflow.
- Numba promotes a signed with an unsigned 64-bit integer to float, and a sum of bytes is unsigned.
"""

import ctypes
import os
import struct
import sys
import zlib
from collections.abc import Callable, Iterable
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from featsel_cli.errors import FeatselError

UInt8Vector = NDArray[np.uint8]
UInt16Vector = NDArray[np.uint16]
Int32Vector = NDArray[np.int32]
Int64Vector = NDArray[np.int64]
Float64Vector = NDArray[np.float64]
DTYPE_BY_ANNOTATION: dict[object, np.dtype[np.generic]] = {
    UInt8Vector: np.dtype(np.uint8),
    UInt16Vector: np.dtype(np.uint16),
    Int32Vector: np.dtype(np.int32),
    Int64Vector: np.dtype(np.int64),
    Float64Vector: np.dtype(np.float64),
}

KERNEL_DIRECTORY = Path(__file__).parent
LIBRARY_DIRECTORY = KERNEL_DIRECTORY.parent / "libraries"
is_bounds_check_enabled = bool(os.environ.get("FEATSEL_CHECK_BOUNDS"))

_LIBRARY_SUFFIXES = {"linux": ".so", "darwin": ".dylib", "win32": ".dll"}
# An object's own fields follow its header, which is larger in free-threaded Python.
_OBJECT_HEADER_SIZE = object.__basicsize__
_OutputSlot = ctypes.c_int64 * 1
_Parameters = ParamSpec("_Parameters")
_ResultT = TypeVar("_ResultT", int, None)


def kernel(function: Callable[_Parameters, _ResultT]) -> Callable[_Parameters, _ResultT]:
    """Decorate `function` so that calls run its compiled form, with positional arguments only."""

    @wraps(function)
    def call_kernel(*arguments: object) -> int:
        """Call the compiled kernel with `arguments`, loading its library on first use."""
        return _load_kernel(function, is_bounds_check_enabled)(arguments)

    return call_kernel  # type: ignore[return-value]


def get_parameter_types(annotated: object) -> list[type]:
    """Return the annotations of a function's parameters, or of a named tuple's fields."""
    return [value for name, value in annotated.__annotations__.items() if name != "return"]


def is_named_tuple(annotation: type) -> bool:
    """Return True if the type `annotation` is a named tuple class."""
    return hasattr(annotation, "_fields")


def format_symbol_name(function: Callable[..., object]) -> str:
    """Return the name under which the library exports the kernel `function`."""
    return f"{function.__module__.rpartition('.')[2]}_{function.__name__}"


def list_source_paths() -> list[Path]:
    """Return the sorted paths of this package's modules, without hidden files such as `._*.py`."""
    return sorted(KERNEL_DIRECTORY.glob("[a-z]*.py"))


def compute_checksum(paths: Iterable[Path]) -> str:
    """Return the hexadecimal CRC-32 of the files at `paths`, the same for LF and CRLF newlines."""
    source = b"".join(path.read_bytes() for path in paths).replace(b"\r", b"")
    return f"{zlib.crc32(source):08x}"


def compute_library_name(has_bounds_checks: bool, system: str = sys.platform) -> str:
    """Return the file name of the kernel library for `system`, a value of `sys.platform`.

    The name includes a checksum of the source, so that a stale library is never loaded.
    """
    variant = "checked" if has_bounds_checks else "fast"
    return f"kernels.{variant}.{compute_checksum(list_source_paths())}{_LIBRARY_SUFFIXES[system]}"


@cache
def _load_library(has_bounds_checks: bool) -> ctypes.CDLL:
    """Return the kernel library, or raise FeatselError if none matches the current source."""
    path = LIBRARY_DIRECTORY / compute_library_name(has_bounds_checks)
    if not path.exists():
        command = "python -m compiler --checked" if has_bounds_checks else "python -m compiler"
        raise FeatselError(
            f"{path} is missing, as the kernels have changed since they were compiled; in "
            f"featsel's source directory, run: {command}"
        )
    return ctypes.CDLL(str(path))


def _flatten_parameter_types(function: Callable[..., object]) -> list[type]:
    """Return the parameter types of `function`, with each named tuple replaced by its fields'."""
    flat_types = []
    for annotation in get_parameter_types(function):
        if is_named_tuple(annotation):
            flat_types.extend(get_parameter_types(annotation))
        else:
            flat_types.append(annotation)
    return flat_types


@cache
def _load_kernel(
    function: Callable[..., object], has_bounds_checks: bool
) -> Callable[[tuple[object, ...]], int]:
    """Return a function that validates a tuple of arguments and calls the compiled `function`.

    The arguments are passed in a frame of 64-bit words, in which an array is the address of the
    fields of its C struct.
    """
    name = function.__name__
    flat_types = _flatten_parameter_types(function)
    dtype_by_index = {
        index: DTYPE_BY_ANNOTATION[annotation]
        for index, annotation in enumerate(flat_types)
        if annotation in DTYPE_BY_ANNOTATION
    }
    frame = struct.Struct("".join("d" if annotation is float else "q" for annotation in flat_types))
    native_function = _load_library(has_bounds_checks)[format_symbol_name(function)]

    def call_native(arguments: tuple[object, ...]) -> int:
        """Call the native kernel with `arguments`, tuples flattened, and return its result.

        Raise TypeError for an array of the wrong dtype or layout, and IndexError if a bounds check
        fails.
        """
        flat_arguments: list[object] = []
        for argument in arguments:
            flat_arguments += argument if isinstance(argument, tuple) else (argument,)
        for index, dtype in dtype_by_index.items():
            array = flat_arguments[index]
            if not (
                isinstance(array, np.ndarray)
                and array.ndim == 1
                and array.flags.c_contiguous
                and array.dtype == dtype
            ):
                raise TypeError(f"argument {index} of {name} must be a contiguous {dtype} vector")
            flat_arguments[index] = id(array) + _OBJECT_HEADER_SIZE
        # Numba's calling convention: pointers for the result and the exception; a status returned.
        result = _OutputSlot()
        if native_function(result, _OutputSlot(), frame.pack(*flat_arguments)):
            raise IndexError(f"{name} accessed an array out of bounds")
        return int(result[0])

    return call_native
