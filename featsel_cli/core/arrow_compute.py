"""A proxy for `pyarrow.compute` that imports it on first use.

That module generates the docstrings of all its functions on import, which takes a seventh of
featsel's start-up time. The few functions that every run needs call its entry point directly.
"""

from importlib import import_module
from typing import Any

import pyarrow as pa
from pyarrow._compute import CastOptions, call_function


def take(values: pa.Array, indices: pa.Array) -> pa.Array:
    """Return the elements of the Arrow array `values` at `indices`."""
    return call_function("take", [values, indices])


def unsafe_cast(values: pa.Array, arrow_type: pa.DataType) -> pa.Array:
    """Cast `values` to `arrow_type` without checking for overflow or truncation."""
    return call_function("cast", [values], CastOptions.unsafe(arrow_type))


def dictionary_encode(values: pa.Array) -> pa.DictionaryArray:
    """Return a DictionaryArray of the distinct `values` and each element's index among them."""
    return call_function("dictionary_encode", [values])


def array_sort_indices(values: pa.Array) -> pa.Array:
    """Return the indices that stably sort `values` in ascending order."""
    return call_function("array_sort_indices", [values])


def binary_join_element_wise(*strings: pa.Array | pa.Scalar) -> pa.Array:
    """Concatenate `strings` elementwise, with the last of them as the separator."""
    return call_function("binary_join_element_wise", list(strings))


def __getattr__(name: str) -> Any:
    """Return the attribute `name` of `pyarrow.compute`. Introspection does not import it."""
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("pyarrow.compute"), name)
