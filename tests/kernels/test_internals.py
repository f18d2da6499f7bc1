"""The assumptions of compiler/internals.py. A failure means that Numba or NumPy has changed."""

import ctypes

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from numba import types
from numba.extending import intrinsic

from compiler import internals

VECTOR_TYPE = types.Array(types.int32, 1, "C")


@intrinsic
def view_numpy_array(_, fields_address):
    def emit(context, builder, signature, arguments):
        return internals.emit_numpy_view(context, builder, VECTOR_TYPE, arguments[0])

    return VECTOR_TYPE(types.int64), emit


@intrinsic
def load_item(_, array, index, item_count):
    def emit(context, builder, signature, arguments):
        return builder.load(internals.emit_item_address(context, builder, array, *arguments))

    return types.int32(array, types.int64, types.int64), emit


def get_fields_address(array):
    return id(array) + object.__basicsize__


@pytest.fixture(scope="module")
def dispatcher():
    """Return a dispatcher that reads an item of a NumPy array, with bounds checks."""
    return internals.create_dispatcher(
        lambda address, index, item_count: load_item(view_numpy_array(address), index, item_count),
        has_bounds_checks=True,
        signature=types.int64(types.int64, types.int64, types.int64),
    )


@pytest.fixture(scope="module")
def llvm_module(dispatcher):
    return llvm.parse_assembly(dispatcher.inspect_llvm(dispatcher.signatures[0]))


def test_numpy_struct_has_data_and_dimensions_at_assumed_words():
    array = np.arange(10, dtype=np.int32)[3:]
    words = ctypes.cast(get_fields_address(array), ctypes.POINTER(ctypes.c_int64))
    assert words[internals.NUMPY_DATA_WORD] == array.ctypes.data, "PyArrayObject.data has moved"
    length = ctypes.c_int64.from_address(words[internals.NUMPY_DIMENSIONS_WORD]).value
    assert length == 7, "PyArrayObject.dimensions has moved"


def test_numba_array_from_numpy_fields_has_same_items_and_shape():
    @numba.njit
    def describe_view(address):
        view = view_numpy_array(address)
        return view.copy(), view.size, view.strides

    array = np.arange(10, dtype=np.int32)[3:]
    items, size, strides = describe_view(get_fields_address(array))
    assert (items.tolist(), size, strides) == (array.tolist(), 7, (4,)), "populate_array changed"


def test_numba_options_leave_no_wrapper_or_runtime_call(dispatcher, llvm_module):
    names = [function.name for function in llvm_module.functions]
    actual = [name for name in names if not name.startswith("llvm.")]
    assert actual == [internals.get_symbol_name(dispatcher)], "Numba ignores an option"


@pytest.mark.parametrize(
    ("index", "item_count", "expected"),
    [(0, 3, 10), (2, 1, 12), (3, 1, None), (-1, 1, None), (0, 4, None), (1, -1, None)],
)
def test_numba_calling_convention_returns_status_and_writes_result(
    dispatcher, llvm_module, index, item_count, expected
):
    symbol_name = internals.get_symbol_name(dispatcher)
    function_type = str(llvm_module.get_function(symbol_name).global_value_type)
    assert function_type == "i32 (ptr, ptr, i64, i64, i64)", "Numba's calling convention changed"

    machine = llvm.Target.from_default_triple().create_target_machine()
    with llvm.create_mcjit_compiler(llvm_module.clone(), machine) as engine:
        engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 3)
        function = prototype(engine.get_function_address(symbol_name))
        array = np.array([10, 11, 12], np.int32)
        result, exception = (ctypes.c_int64 * 1)(), (ctypes.c_int64 * 1)()
        status = function(result, exception, get_fields_address(array), index, item_count)
    actual = result[0] if status == 0 else None
    assert actual == expected, "Numba's status codes or bounds checks changed"
