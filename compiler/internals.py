"""Everything that the compiler assumes about the undocumented parts of Numba and NumPy.

tests/kernels/test_internals.py checks each assumption. Run it first after upgrading either library.
"""

from collections.abc import Callable

import numba
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.dispatcher import Dispatcher
from numba.core.typing import Signature
from numba.np.arrayobj import populate_array

NUMPY_DATA_WORD = 0
NUMPY_DIMENSIONS_WORD = 2
"""Indices of two pointers in NumPy's `PyArrayObject`, in 64-bit words after the object header.

The public `array.ctypes.data` takes over a microsecond for each array of each call.
"""

_INT64 = ir.IntType(64)


def create_dispatcher(
    function: Callable[..., object], has_bounds_checks: bool, signature: Signature | None = None
) -> Dispatcher:
    """Return a dispatcher of `function` whose code calls neither Python nor Numba's runtime.

    With a `signature`, it is compiled at once. Otherwise, it is inlined wherever it is called.
    """
    return numba.njit(
        signature,
        boundscheck=has_bounds_checks,
        forceinline=signature is None,
        error_model="numpy",
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(function)


def get_symbol_name(dispatcher: Dispatcher) -> str:
    """Return the name of the LLVM function for the only signature of `dispatcher`.

    The function has Numba's calling convention: `int32 status(result*, exception*, arguments...)`.
    """
    [compile_result] = dispatcher.overloads.values()
    return str(compile_result.fndesc.mangled_name)


def emit_numpy_view(
    context: BaseContext, builder: ir.IRBuilder, array_type: types.Array, fields_address: ir.Value
) -> ir.Value:
    """Emit and return a view of the 1-D NumPy array whose fields start at `fields_address`."""
    fields = builder.inttoptr(fields_address, _INT64.as_pointer())
    data_address = builder.load(builder.gep(fields, [_INT64(NUMPY_DATA_WORD)]))
    dimensions_address = builder.load(builder.gep(fields, [_INT64(NUMPY_DIMENSIONS_WORD)]))
    length = builder.load(builder.inttoptr(dimensions_address, _INT64.as_pointer()))
    item_size = _INT64(array_type.dtype.bitwidth // 8)
    array = context.make_array(array_type)(context, builder)
    data = builder.inttoptr(data_address, array.data.type)
    populate_array(array, data, [length], [item_size], item_size, meminfo=None)
    return array._getvalue()


def emit_item_address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array_value: ir.Value,
    index: ir.Value,
    item_count: ir.Value | None,
) -> ir.Value:
    """Emit and return the address of item `index` of a 1-D contiguous array.

    Bounds checks, if enabled, require `item_count` items from there, unless it is None.
    """
    if (array_type.ndim, array_type.layout) != (1, "C"):
        raise TypeError(f"a kernel can index only 1-D contiguous arrays, not {array_type}")
    array = context.make_array(array_type)(context, builder, array_value)
    if item_count is not None and context.enable_boundscheck:
        # The comparisons are unsigned, so a negative count or index fails too.
        is_too_long = builder.icmp_unsigned(">", item_count, array.nitems)
        is_past_end = builder.icmp_unsigned(">", index, builder.sub(array.nitems, item_count))
        with builder.if_then(builder.or_(is_too_long, is_past_end), likely=False):
            context.call_conv.return_user_exc(builder, IndexError)
    return builder.gep(array.data, [index])
