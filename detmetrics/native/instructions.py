"""Teaching numba the operations of `bits`, in LLVM's instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from detmetrics.native import bits

WORD, WIDE, FALSE = ir.IntType(64), ir.IntType(128), ir.IntType(1)(0)


def register() -> None:
    _define(bits.leading_zeros, lambda a: types.int64, lambda builder, a: builder.ctlz(a, FALSE))
    _define(bits.trailing_zeros, lambda a: types.int64, lambda builder, a: builder.cttz(a, FALSE))
    _define(bits.count_ones, lambda a: types.int64, lambda builder, a: builder.ctpop(a))
    _define(bits.differing_bytes, lambda a, b: types.uint64, _differing_bytes)
    _define(bits.multiply_high, lambda a, b: types.uint64, _multiply_high)
    _define(bits.load_unaligned, lambda a: types.uint64, _load)
    _define(bits.store_unaligned, lambda a, b: types.none, _store)
    _define(bits.prefetch, lambda a: types.none, _prefetch)


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), emit


def _define(function: Callable[..., Any], result_type: Any, emit: Any) -> None:
    type_callable(function)(lambda context: result_type)
    lower_builtin(function, types.VarArg(types.uint64))(
        lambda context, builder, _, words: emit(builder, *words)
    )


def _multiply_high(builder: Any, a: Any, b: Any) -> Any:
    product = builder.mul(builder.zext(a, WIDE), builder.zext(b, WIDE))
    return builder.trunc(builder.lshr(product, WIDE(64)), WORD)


def _differing_bytes(builder: Any, *addresses: Any) -> Any:
    block = ir.VectorType(ir.IntType(8), WORD.width).as_pointer()
    a, b = (builder.load(builder.inttoptr(address, block), align=1) for address in addresses)
    return builder.bitcast(builder.icmp_unsigned("!=", a, b), WORD)


def _load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, WORD.as_pointer()), align=1)


def _store(builder: Any, address: Any, word: Any) -> None:
    builder.store(word, builder.inttoptr(address, WORD.as_pointer()), align=1)


def _prefetch(builder: Any, address: Any) -> None:
    read, keep_near, data = map(ir.IntType(32), (0, 3, 1))
    arguments = [builder.inttoptr(address, WORD.as_pointer()), read, keep_near, data]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)
