"""Compiles a kernel module to optimized LLVM bitcode, with Numba."""

import inspect
import itertools
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic

from compiler import instructions, internals
from featsel_cli.kernels import intrinsics, loader

_SCALAR_TYPES = {int: types.int64, float: types.float64}
_FRAME_TYPE = types.CPointer(types.int64)


def compile_module(module: ModuleType, has_bounds_checks: bool) -> bytes:
    """Return bitcode that exports an entry point for each `@kernel` function of `module`."""
    library = llvm.parse_assembly("")
    for _, function in inspect.getmembers(module, inspect.isfunction):
        if hasattr(function, "__wrapped__") and function.__module__ == module.__name__:
            entry_point = _compile_entry_point(function.__wrapped__, has_bounds_checks)
            library.link_in(_export_entry_point(entry_point, loader.format_symbol_name(function)))
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes = llvm.ModulePassManager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(library, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return bytes(library.as_bitcode())


def _export_entry_point(entry_point: Dispatcher, symbol_name: str) -> llvm.ModuleRef:
    """Return the LLVM module of `entry_point`, in which only `symbol_name` is external."""
    llvm_module = llvm.parse_assembly(entry_point.inspect_llvm(entry_point.signatures[0]))
    for symbol in [*llvm_module.functions, *llvm_module.global_variables]:
        if not symbol.is_declaration:
            symbol.linkage = "internal"
    exported = llvm_module.get_function(internals.get_symbol_name(entry_point))
    exported.name = symbol_name
    exported.linkage = "external"
    return llvm_module


def _compile_entry_point(function: Callable[..., object], has_bounds_checks: bool) -> Dispatcher:
    """Compile and return a wrapper of `function` that takes the loader's argument frame."""
    kernel = _wrap_with_numba(function, has_bounds_checks)
    parameter_types = map(_get_numba_type, loader.get_parameter_types(function))
    unpack_frame = _define_frame_unpacker(types.Tuple(list(parameter_types)))
    result_type = types.void if function.__annotations__["return"] is None else types.int64
    return internals.create_dispatcher(
        lambda frame: kernel(*unpack_frame(frame)), has_bounds_checks, result_type(_FRAME_TYPE)
    )


@cache
def _wrap_with_numba(function: Callable[..., object], has_bounds_checks: bool) -> Dispatcher:
    """Return a Numba dispatcher for `function` that is always inlined, as are its callees.

    A function of `intrinsics` is replaced by its implementation in `instructions`.
    """
    if function.__module__ == intrinsics.__name__:
        return getattr(instructions, function.__name__)
    original = inspect.unwrap(function)
    namespace = dict(original.__globals__)
    for name in original.__code__.co_names:
        if inspect.isfunction(namespace.get(name)):
            namespace[name] = _wrap_with_numba(namespace[name], has_bounds_checks)
    copy = FunctionType(original.__code__, namespace, argdefs=original.__defaults__)
    return internals.create_dispatcher(copy, has_bounds_checks)


def _get_numba_type(annotation: type) -> types.Type:
    """Return the Numba type of a kernel parameter with `annotation`."""
    if loader.is_named_tuple(annotation):
        field_types = list(map(_get_numba_type, loader.get_parameter_types(annotation)))
        return types.BaseTuple.from_types(field_types, annotation)
    if annotation in loader.DTYPE_BY_ANNOTATION:
        return types.Array(numba.from_dtype(loader.DTYPE_BY_ANNOTATION[annotation]), 1, "C")
    return _SCALAR_TYPES[annotation]


def _define_frame_unpacker(tuple_type: types.BaseTuple) -> Callable[[object], tuple[object, ...]]:
    """Return an intrinsic that converts an argument frame to a tuple of `tuple_type`."""

    def emit(call: instructions.CallSite) -> ir.Value:
        """Emit a load of each word of the frame, and return the tuple of the arguments."""
        word_indices = map(instructions.INT64, itertools.count())

        def emit_value(value_type: types.Type) -> ir.Value:
            """Emit and return a `value_type`, built from the next words of the frame."""
            context, builder = call.context, call.builder
            if isinstance(value_type, types.BaseTuple):
                return context.make_tuple(builder, value_type, list(map(emit_value, value_type)))
            word = builder.load(builder.gep(call.arguments[0], [next(word_indices)]))
            if isinstance(value_type, types.Array):
                return internals.emit_numpy_view(context, builder, value_type, word)
            return builder.bitcast(word, context.get_value_type(value_type))

        return emit_value(tuple_type)

    unpack_frame: Callable[[object], tuple[object, ...]] = intrinsic(
        lambda _, frame: instructions.define_intrinsic(tuple_type, [frame], emit)
    )
    return unpack_frame
