"""Moving numbers between the lanes of vectors, so that 16 lanes can be a 4×4 block."""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tieline.numerics.simd import _VectorType


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(cgutils.int32_t, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, indices)


def shuffler(lanes: Iterable[int]) -> Callable[..., Any]:
    """A function for kernels that gives the vector of these lanes of its argument."""
    chosen = list(lanes)

    def shuffle(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _pick(builder, values[0], chosen)

        return _VectorType(vector.dtype, len(chosen))(vector), emit

    declared: Callable[..., Any] = intrinsic(shuffle)
    return declared


def _folder(combine: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels that reduces a vector to a number, by halves."""

    def fold(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rest = values[0]
            while (half := rest.type.count // 2) > 0:
                low, high = list(range(half)), list(range(half, 2 * half))
                rest = combine(builder, _pick(builder, rest, low), _pick(builder, rest, high))
            return builder.extract_element(rest, cgutils.int32_t(0))

        return vector.dtype(vector), emit

    declared: Callable[..., Any] = intrinsic(fold)
    return declared


def _pack(_: Any, numbers: Any) -> Any:
    vector = _VectorType(types.float64, len(numbers))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = ir.Constant(context.get_value_type(vector), None)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, values[0])):
            number = context.cast(builder, number, numbers[lane], types.float64)
            packed = builder.insert_element(packed, number, cgutils.int32_t(lane))
        return packed

    return vector(numbers), emit


pack: Callable[..., Any] = intrinsic(_pack)  # a tuple of numbers as a float64 vector
total = _folder(lambda builder, a, b: builder.fadd(a, b))
largest = _folder(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))

# Four lanes to sixteen: repeat(u) * tile(v) is the block whose k-th quarter is u[k]·v.
tile = shuffler(lane % 4 for lane in range(16))
repeat = shuffler(lane // 4 for lane in range(16))
transpose = shuffler(4 * (lane % 4) + lane // 4 for lane in range(16))
