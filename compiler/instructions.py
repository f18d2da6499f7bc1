"""The LLVM instructions of featsel_cli/kernels/intrinsics.py, which documents each operation.

Numba calls an `@intrinsic` function with its typing context and the types of the arguments. The
function returns the signature, and an emitter that generates the instructions.
"""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin

from compiler import internals

INT1 = ir.IntType(1)
INT8 = ir.IntType(8)
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
INT128 = ir.IntType(128)
INT8X64 = ir.VectorType(INT8, 64)
INT32X8 = ir.VectorType(INT32, 8)

Definition = tuple[Signature, Callable[..., ir.Value | None]]
"""An intrinsic's signature and emitter."""


class CallSite(NamedTuple):
    """The arguments that Numba passes to an emitter."""

    context: BaseContext
    builder: ir.IRBuilder
    signature: Signature
    arguments: Sequence[ir.Value]

    def emit_address(self, array_position: int, item_count: ir.Value | None = None) -> ir.Value:
        """Emit and return the address of `array[index]`, for the argument at `array_position`.

        `index` is the next argument. Bounds checks, if enabled, require `item_count` items from
        there.
        """
        array_type, index_type = self.signature.args[array_position : array_position + 2]
        array, index = self.arguments[array_position : array_position + 2]
        index = self.context.cast(self.builder, index, index_type, types.int64)
        return internals.emit_item_address(
            self.context, self.builder, array_type, array, index, item_count
        )

    def emit_load(self, value_type: ir.Type, byte_count: int) -> ir.Value:
        """Emit and return an unaligned load of a `value_type` that has `byte_count` bytes.

        The call's first argument is the array, and its second is the offset.
        """
        address = self.emit_address(0, INT64(byte_count))
        return self.builder.load(self.builder.bitcast(address, value_type.as_pointer()), align=1)

    def emit_broadcast(self, scalar: ir.Value, vector_type: ir.VectorType) -> ir.Value:
        """Return a `vector_type` with `scalar`, truncated, in every lane."""
        item = self.builder.trunc(scalar, vector_type.element)
        vector = self.builder.insert_element(vector_type(None), item, INT32(0))
        lane_indices = ir.VectorType(INT32, vector_type.count)(None)
        return self.builder.shuffle_vector(vector, vector, lane_indices)


def define_intrinsic(
    result_type: types.Type,
    argument_types: Sequence[types.Type],
    emit: Callable[[CallSite], ir.Value | None],
) -> Definition:
    """Return a Numba intrinsic's `(signature, emitter)`, with integer arguments widened to int64.

    The emitter calls `emit` with a `CallSite`.
    """
    widened_types = [
        types.int64 if isinstance(argument_type, types.Integer) else argument_type
        for argument_type in argument_types
    ]
    return result_type(*widened_types), lambda *arguments: emit(CallSite(*arguments))


# Numba prefers these two to its own implementations, which are registered for any `Buffer`.
@lower_builtin(operator.getitem, types.Array, types.Integer)
def emit_get_item(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> ir.Value:
    """Emit `array[index]`, without Numba's wraparound of negative indices.

    No kernel uses a negative index, so none pays to test for one. Bounds checks reject them.
    """
    return builder.load(CallSite(context, builder, signature, arguments).emit_address(0, INT64(1)))


@lower_builtin(operator.setitem, types.Array, types.Integer, types.Any)
def emit_set_item(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> None:
    """Emit `array[index] = value`, without Numba's wraparound of negative indices."""
    array_type, _, value_type = signature.args
    address = CallSite(context, builder, signature, arguments).emit_address(0, INT64(1))
    builder.store(context.cast(builder, arguments[2], value_type, array_type.dtype), address)


@intrinsic
def load_int64(_: object, data: types.Array, offset: types.Integer) -> Definition:
    """Define the intrinsic that loads `data[offset : offset + 8]` as one unaligned int64."""
    return define_intrinsic(types.int64, [data, offset], lambda call: call.emit_load(INT64, 8))


@intrinsic
def mask_bytes_equal(
    _: object, data: types.Array, offset: types.Integer, byte: types.Integer
) -> Definition:
    """Define the intrinsic that returns a 64-bit mask, bit i set if `data[offset + i] == byte`."""

    def emit(call: CallSite) -> ir.Value:
        """Emit a comparison of 64 bytes with `byte`, and return the results as an int64 mask."""
        window = call.emit_load(INT8X64, 64)
        expected = call.emit_broadcast(call.arguments[2], INT8X64)
        return call.builder.bitcast(call.builder.icmp_unsigned("==", window, expected), INT64)

    return define_intrinsic(types.int64, [data, offset, byte], emit)


@intrinsic
def mask_bytes_in_range(
    _: object, data: types.Array, offset: types.Integer, low: types.Integer, high: types.Integer
) -> Definition:
    """Define the intrinsic that returns a 64-bit mask of `low <= data[offset + i] <= high`."""

    def emit(call: CallSite) -> ir.Value:
        """Emit the unsigned test `byte - low <= high - low` on 64 bytes, as an int64 mask."""
        builder = call.builder
        low_value, high_value = call.arguments[2:]
        window = call.emit_load(INT8X64, 64)
        distances = builder.sub(window, call.emit_broadcast(low_value, INT8X64))
        width = call.emit_broadcast(builder.sub(high_value, low_value), INT8X64)
        return builder.bitcast(builder.icmp_unsigned("<=", distances, width), INT64)

    return define_intrinsic(types.int64, [data, offset, low, high], emit)


@intrinsic
def count_trailing_zeros(_: object, bits: types.Integer) -> Definition:
    """Define the intrinsic that returns the index of the lowest set bit of `bits`, or 64 for 0."""

    def emit(call: CallSite) -> ir.Value:
        """Emit LLVM's `cttz` of `bits`, with a defined result for 0."""
        return call.builder.cttz(call.arguments[0], INT1(0))

    return define_intrinsic(types.int64, [bits], emit)


@intrinsic
def count_set_bits(_: object, bits: types.Integer) -> Definition:
    """Define the intrinsic that returns the number of set bits in the 64-bit integer `bits`."""
    return define_intrinsic(types.int64, [bits], lambda call: call.builder.ctpop(*call.arguments))


@intrinsic
def clear_lowest_bit(_: object, bits: types.Integer) -> Definition:
    """Define the intrinsic that returns `bits` with its lowest set bit cleared."""

    def emit(call: CallSite) -> ir.Value:
        """Emit `bits & (bits - 1)`."""
        value = call.arguments[0]
        return call.builder.and_(value, call.builder.sub(value, INT64(1)))

    return define_intrinsic(types.int64, [bits], emit)


@intrinsic
def shift_right_logical(_: object, bits: types.Integer, shift: types.Integer) -> Definition:
    """Define the intrinsic that returns `bits >> shift`, filled with zeros and not the sign."""

    def emit(call: CallSite) -> ir.Value:
        """Emit LLVM's `lshr` of `bits` by `shift`."""
        return call.builder.lshr(*call.arguments)

    return define_intrinsic(types.int64, [bits, shift], emit)


@intrinsic
def multiply_folded(_: object, left: types.Integer, right: types.Integer) -> Definition:
    """Define the intrinsic that XORs the two halves of the unsigned 128-bit `left * right`."""

    def emit(call: CallSite) -> ir.Value:
        """Emit the unsigned 128-bit product, and return the XOR of its 64-bit halves."""
        builder = call.builder
        product = builder.mul(*(builder.zext(factor, INT128) for factor in call.arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, INT128(64))), INT64)

    return define_intrinsic(types.int64, [left, right], emit)


@intrinsic
def copy_bytes(
    _: object,
    target: types.Array,
    target_offset: types.Integer,
    source: types.Array,
    source_offset: types.Integer,
    size: types.Integer,
) -> Definition:
    """Define the intrinsic that copies `size` bytes from `source` to `target`, like `memmove`."""

    def emit(call: CallSite) -> None:
        """Emit a `memmove` of `size` bytes from `source` to `target`, at their offsets."""
        byte_count = call.arguments[4]
        target_address = call.emit_address(0, byte_count)
        source_address = call.emit_address(2, byte_count)
        operands = [target_address, source_address, byte_count]
        operand_types = [operand.type for operand in operands]
        function = call.builder.module.declare_intrinsic("llvm.memmove", operand_types)
        is_volatile = INT1(0)
        call.builder.call(function, [*operands, is_volatile])

    return define_intrinsic(types.void, [target, target_offset, source, source_offset, size], emit)


@intrinsic
def copy_add_int32x8(
    _: object,
    target: types.Array,
    target_offset: types.Integer,
    source: types.Array,
    source_offset: types.Integer,
    amount: types.Integer,
) -> Definition:
    """Define the intrinsic that copies eight int32s from `source` to `target`, adding `amount`."""

    def emit(call: CallSite) -> None:
        """Emit a vector load from `source`, an addition of `amount` and a store to `target`."""
        builder = call.builder
        target_address = builder.bitcast(call.emit_address(0, INT64(8)), INT32X8.as_pointer())
        source_address = builder.bitcast(call.emit_address(2, INT64(8)), INT32X8.as_pointer())
        items = builder.load(source_address, align=4)
        sums = builder.add(items, call.emit_broadcast(call.arguments[4], INT32X8))
        builder.store(sums, target_address, align=4)

    argument_types = [target, target_offset, source, source_offset, amount]
    return define_intrinsic(types.void, argument_types, emit)


@intrinsic
def prefetch(_: object, array: types.Array, offset: types.Integer) -> Definition:
    """Define the intrinsic that prefetches `array[offset]` into the CPU cache, without checks."""

    def emit(call: CallSite) -> None:
        """Emit a call of `llvm.prefetch` on the address of `array[offset]`."""
        builder = call.builder
        address = builder.bitcast(call.emit_address(0), INT8.as_pointer())
        function_type = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        # A read (0), kept in all cache levels (3), of data and not instructions (1).
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])

    return define_intrinsic(types.void, [array, offset], emit)
