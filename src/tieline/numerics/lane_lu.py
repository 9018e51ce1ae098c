"""Sparse LU with 2×2 blocks, for sixteen matrices at once: one in each lane of a vector.

The matrices share their pattern, and nearly all their blocks off the diagonal, which are complex
numbers x + jy written as [[x, −y], [y, x]]. The caller goes through the rows in order:

    open_row, add_block where a lane differs, eliminate_row, close_row

and then calls `back_substitute`. A row is built, reduced and used for the forward substitution
while it is in the first-level cache, so neither the matrix nor L is ever stored. There is no
pivoting between blocks. The caller inverts each diagonal block, and may so leave unknowns out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tieline.common.arrays import Complexes, Ints
from tieline.numerics import simd
from tieline.numerics.jit import step
from tieline.numerics.simd import Vector
from tieline.numerics.symbolic import Pattern

LANES = 16
ALL_LANES = (1 << LANES) - 1

Pair = tuple[Vector, Vector]
Block = tuple[Vector, Vector, Vector, Vector]  # by rows
Indices = NDArray[np.uint32]  # unsigned, which spares Numba's test for a negative index

signed = cast(Callable[[Any], int], np.int64)  # so that a step is compiled for one type of index
inlined = step(_nrt=False, forceinline=True)
_CELL = np.dtype([("real", "f8"), ("imag", "f8"), ("column", "u4")], align=True)


class SharedMatrix(NamedTuple):
    """What the lanes have in common. A *cell* is an entry of a row, fill included."""

    row_start: Indices
    cells: NDArray[Any]
    upper_start: Indices  # the cells right of the diagonal, numbered on their own
    upper_column: Indices


class Factors(NamedTuple):
    """Working memory, in the precision of the factorisation."""

    row: NDArray[Any]  # the blocks of the open row
    place: Indices  # per column, where it is in the open row
    upper: NDArray[Any]  # U, scaled to a unit diagonal
    solution: NDArray[Any]


def shared_matrix(pattern: Pattern, row: Ints, column: Ints, value: Complexes) -> SharedMatrix:
    """Sum entries, given by their positions in the pattern's order, into cells."""
    size = len(pattern.order)
    nodes = np.arange(size)
    low, high = np.repeat(nodes, np.diff(pattern.start)), pattern.row.astype(np.int64)
    keys = np.sort(np.concatenate([low << 32 | high, high << 32 | low, nodes << 32 | nodes]))
    cells = np.empty(len(keys), _CELL)
    cells["column"] = keys & 0xFFFFFFFF
    cell = np.searchsorted(keys, row << 32 | column)
    cells["real"] = np.bincount(cell, value.real, len(keys))
    cells["imag"] = np.bincount(cell, value.imag, len(keys))
    row_start = np.searchsorted(keys, np.arange(size + 1) << 32).astype(np.uint32)
    return SharedMatrix(
        row_start, cells, pattern.start.view(np.uint32), pattern.row.view(np.uint32)
    )


def allocate_factors(matrix: SharedMatrix, precision: DTypeLike, used: bool = True) -> Factors:
    """With `used` false, a placeholder of the same type."""
    size, widest = len(matrix.row_start) - 1, int(np.diff(matrix.row_start).max())
    return Factors(
        row=simd.aligned_zeros((used * widest * 4 * LANES,), precision),
        place=np.zeros(used * size, np.uint32),
        upper=simd.aligned_zeros((used * len(matrix.upper_column) * 4 * LANES,), precision),
        solution=simd.aligned_zeros((used * size * 2 * LANES,), precision),
    )


@inlined
def load_pair(array: NDArray[Any], index: int) -> Pair:
    return simd.load(array, 2 * index, LANES), simd.load(array, 2 * index + 1, LANES)


@inlined
def store_pair(array: NDArray[Any], index: int, pair: Pair) -> None:
    simd.store(array, 2 * index, pair[0])
    simd.store(array, 2 * index + 1, pair[1])


@inlined
def less_product(pair: Pair, block: Block, other: Pair) -> Pair:
    """pair − block·other"""
    return (
        pair[0] - block[0] * other[0] - block[1] * other[1],
        pair[1] - block[2] * other[0] - block[3] * other[1],
    )


@inlined
def _load_block(array: NDArray[Any], index: int) -> Block:
    return (
        simd.load(array, 4 * index, LANES),
        simd.load(array, 4 * index + 1, LANES),
        simd.load(array, 4 * index + 2, LANES),
        simd.load(array, 4 * index + 3, LANES),
    )


@inlined
def _store_block(array: NDArray[Any], index: int, block: Block) -> None:
    simd.store(array, 4 * index, block[0])
    simd.store(array, 4 * index + 1, block[1])
    simd.store(array, 4 * index + 2, block[2])
    simd.store(array, 4 * index + 3, block[3])


@inlined
def open_row(matrix: SharedMatrix, factors: Factors, row: int) -> None:
    first = signed(matrix.row_start[row])
    for index in range(first, matrix.row_start[row + 1]):
        cell = matrix.cells[index]
        real = simd.convert(simd.broadcast(cell.real, LANES), factors.row)
        imag = simd.convert(simd.broadcast(cell.imag, LANES), factors.row)
        factors.place[cell.column] = index - first
        _store_block(factors.row, index - first, (real, -imag, imag, real))


@inlined
def add_block(factors: Factors, column: int, block: Block) -> None:
    place = signed(factors.place[column])
    a, b, c, d = _load_block(factors.row, place)
    _store_block(factors.row, place, (a + block[0], b + block[1], c + block[2], d + block[3]))


@inlined
def eliminate_row(
    matrix: SharedMatrix, factors: Factors, row: int, right: Pair
) -> tuple[Block, Pair]:
    """Subtract the earlier rows. Returns the diagonal block and the right-hand side that remain."""
    first, diagonal = matrix.row_start[row], signed(factors.place[row])
    for place in range(diagonal):
        pivot = signed(matrix.cells[first + place].column)
        left = _load_block(factors.row, place)
        right = less_product(right, left, load_pair(factors.solution, pivot))
        for slot in range(signed(matrix.upper_start[pivot]), matrix.upper_start[pivot + 1]):
            target = signed(factors.place[matrix.upper_column[slot]])
            old, upper = _load_block(factors.row, target), _load_block(factors.upper, slot)
            a, c = less_product((old[0], old[2]), left, (upper[0], upper[2]))
            b, d = less_product((old[1], old[3]), left, (upper[1], upper[3]))
            _store_block(factors.row, target, (a, b, c, d))
    return _load_block(factors.row, diagonal), right


@inlined
def close_row(matrix: SharedMatrix, factors: Factors, row: int, inverse: Block, own: Pair) -> None:
    """Record the row as x[row] = own − inverse·Σ block·x[later]."""
    p, q, r, s = inverse
    first = signed(matrix.upper_start[row])
    shift = factors.place[row] + 1 - first
    for slot in range(first, matrix.upper_start[row + 1]):
        a, b, c, d = _load_block(factors.row, slot + shift)
        scaled = (p * a + q * c, p * b + q * d, r * a + s * c, r * b + s * d)
        _store_block(factors.upper, slot, scaled)
    store_pair(factors.solution, row, own)


@inlined
def back_substitute(matrix: SharedMatrix, factors: Factors) -> Vector:
    """Finish `factors.solution`, and return its largest magnitude in each lane."""
    largest = simd.convert(simd.broadcast(0.0, LANES), factors.row)
    for row in range(len(factors.place) - 1, -1, -1):
        pair = load_pair(factors.solution, row)
        for slot in range(signed(matrix.upper_start[row]), matrix.upper_start[row + 1]):
            later = load_pair(factors.solution, signed(matrix.upper_column[slot]))
            pair = less_product(pair, _load_block(factors.upper, slot), later)
        store_pair(factors.solution, row, pair)
        largest = simd.maximum(largest, simd.maximum(abs(pair[0]), abs(pair[1])))
    return largest
