"""LLVM's vector types for Numba, so that a kernel on many lanes reads like scalar code.

A vector holds `width` float32 or float64 lanes and runs on any processor: LLVM splits it into the
registers that exist. It supports + − * /, unary minus, `abs`, and `vector[lane]`; a number on
either side is broadcast. Comparisons give masks, which support & | ~. A product and a sum may be
fused, in every lane alike. All of this exists only inside kernels, and `width` is a constant.

Operators are lowered directly rather than through `overload`, which would compile a function for
each of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

type Vector = Any
type Mask = Any

_CACHE_LINE_BYTES = 64
_FUSABLE = ("contract",)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE_BYTES
    return raw[skip : skip + size].view(dtype).reshape(shape)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype} x {width})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


def _builtin(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a function by its typing rule, which returns the result's type and the emitter."""
    declared: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return declared


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _VectorType) -> Any:
    if isinstance(given, _VectorType):
        return value
    empty = ir.Constant(context.get_value_type(wanted), None)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, wanted.dtype), cgutils.int32_t(0)
    )
    lane_zero = ir.Constant(ir.VectorType(cgutils.int32_t, wanted.width), None)
    return builder.shuffle_vector(first, empty, lane_zero)


def _common(*operands: Any) -> Any:
    """The one vector type among operands that are otherwise numbers, or None."""
    others = {operand for operand in operands if not isinstance(operand, types.Number)}
    only = others.pop() if len(others) == 1 else None
    return only if isinstance(only, _VectorType) else None


def _vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    wanted = _common(*kinds)
    return [
        _as_vector(context, builder, value, kind, wanted)
        for value, kind in zip(values, kinds, strict=True)
    ]


def _address(context: Any, builder: Any, kinds: Any, values: Any, vector: _VectorType) -> Any:
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], kinds[1], types.intp)
    address = builder.gep(data, [builder.mul(index, index.type(vector.width))])
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _call(builder: Any, name: str, value: Any) -> Any:
    lane = "f32" if isinstance(value.type.element, ir.FloatType) else "f64"
    signature = ir.FunctionType(value.type, [value.type])
    full_name = f"llvm.{name}.v{value.type.count}{lane}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), [value]
    )


@_builtin
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """The index-th run of `width` numbers in a C-contiguous array of any shape. Unchecked."""
    if not isinstance(width, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = _VectorType(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values, vector)
        return builder.load(address, align=vector.dtype.bitwidth // 8)

    return vector(array, index, width), emit


@_builtin
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""
    if array.dtype != vector.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values, vector)
        builder.store(values[2], address, align=vector.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit


@_builtin
def broadcast(_: Any, number: Any, width: Any) -> Any:
    """A float32 or float64 in every lane."""
    if not isinstance(width, types.IntegerLiteral) or not isinstance(number, types.Float):
        return None
    vector = _VectorType(number, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], number, vector)

    return vector(number, width), emit


@_builtin
def convert(_: Any, vector: Any, like: Any) -> Any:
    """The vector with the float type of `like`, which is an array or a vector."""
    result = _VectorType(like.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result == vector:
            return values[0]
        change = builder.fpext if like.dtype == types.float64 else builder.fptrunc
        return change(values[0], context.get_value_type(result))

    return result(vector, like), emit


@_builtin
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Lane by lane, `chosen if mask else otherwise`. One of the two may be a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0], *_vectors(context, builder, signature.args[1:], values[1:])
        )

    return _common(chosen, otherwise)(mask, chosen, otherwise), emit


def _extreme(comparison: str) -> Callable[..., Any]:
    def typer(_: Any, one: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pair = _vectors(context, builder, signature.args, values)
            return builder.select(builder.fcmp_ordered(comparison, *pair), *pair)

        return _common(one, other)(one, other), emit

    return _builtin(typer)


# Lane by lane. Where either operand is NaN, the result is the second.
maximum = _extreme(">")
minimum = _extreme("<")


@_builtin
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", values[0])

    return vector(vector), emit


@_builtin
def to_bits(_: Any, mask: Any) -> Any:
    """An integer whose bit k is set where lane k is true."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@_builtin
def from_bits(_: Any, bits: Any, width: Any) -> Any:
    """The reverse of `to_bits`."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    mask = _VectorType(types.boolean, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = context.cast(builder, values[0], bits, types.int64)
        narrow = builder.trunc(wide, ir.IntType(mask.width))
        return builder.bitcast(narrow, context.get_value_type(mask))

    return mask(bits, width), emit


def _define_binary(operators: tuple[Any, ...], emit: Callable[..., Any], is_test: bool) -> None:
    def typer(one: Any, other: Any) -> Any:
        vector = _common(one, other)
        return _VectorType(types.boolean, vector.width) if is_test and vector else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature.args, values))

    for function in operators:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, _VectorType, _VectorType)(lower)
        lower_builtin(function, _VectorType, types.Number)(lower)
        lower_builtin(function, types.Number, _VectorType)(lower)


def _define_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda vector: _common(vector))
    lower_builtin(function, _VectorType)(lambda _, builder, __, values: emit(builder, values[0]))


for _operators, _emit in {
    (operator.add, operator.iadd): lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE),
    (operator.sub, operator.isub): lambda builder, a, b: builder.fsub(a, b, flags=_FUSABLE),
    (operator.mul, operator.imul): lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE),
    (operator.truediv, operator.itruediv): lambda builder, a, b: builder.fdiv(a, b),
    (operator.and_, operator.iand): lambda builder, a, b: builder.and_(a, b),
    (operator.or_, operator.ior): lambda builder, a, b: builder.or_(a, b),
}.items():
    _define_binary(_operators, _emit, is_test=False)

for _operator, _sign in {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
}.items():
    _define_binary(
        (_operator,), lambda builder, a, b, sign=_sign: builder.fcmp_ordered(sign, a, b), True
    )

_define_unary(operator.neg, lambda builder, a: builder.fneg(a, flags=_FUSABLE))
_define_unary(operator.invert, lambda builder, a: builder.not_(a))
_define_unary(abs, lambda builder, a: _call(builder, "fabs", a))

type_callable(operator.getitem)(
    lambda _: lambda vector, lane: vector.dtype if isinstance(vector, _VectorType) else None
)
lower_builtin(operator.getitem, _VectorType, types.Integer)(
    lambda _, builder, __, values: builder.extract_element(*values)
)
