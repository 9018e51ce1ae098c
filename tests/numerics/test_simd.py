import numba
import numpy as np
import pytest

from tieline.numerics import simd

WIDTH = 4


@numba.njit
def every_operation(a, b, out, wide):
    x, y = simd.load(a, 1, WIDTH), simd.load(b, 0, WIDTH)
    total = 2 * x - y / 4.0
    total += -x * y[2]
    simd.store(out, 0, total)
    simd.store(out, 1, simd.select((x > y) & ~(x >= 3), simd.sqrt(abs(y)), 7.0))
    simd.store(out, 2, simd.maximum(x, y) + simd.minimum(0.5, y))
    simd.store(out, 3, simd.select(simd.from_bits(5, WIDTH), x, simd.broadcast(b[3], WIDTH)))
    simd.store(wide, 0, simd.convert(x, wide))
    return simd.to_bits((x < y) | (x == 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_operations_match_numpy(dtype):
    x, y = np.array([1, 2, 3, -4], dtype), np.array([-9, 5, 2, 0.25], dtype)
    out, wide = simd.aligned_zeros((4, WIDTH), dtype), np.zeros(WIDTH)
    bits = every_operation(np.r_[y, x], y, out, wide)
    expected = [
        2 * x - y / 4 - x * y[2],
        np.where((x > y) & (x < 3), np.sqrt(abs(y)), 7),
        np.maximum(x, y) + np.minimum(0.5, y),
        [x[0], y[3], x[2], y[3]],
    ]
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(wide, x)
    assert bits == 0b1011
    assert out.ctypes.data % 64 == 0
