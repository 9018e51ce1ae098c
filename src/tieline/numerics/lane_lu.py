"""Sparse LU with 2×2 blocks, for sixteen matrices at once: one in each lane of a vector.

The matrices share their pattern, and nearly all their blocks off the diagonal, which are complex
numbers x + jy written as [[x, −y], [y, x]]. The caller goes through the rows in order:

    [patch_row, add_block where a lane differs,] eliminate_row, close_row

and then calls `back_substitute`. A row of L serves its own row and the forward substitution while
it is in the first-level cache, so neither L nor the matrix is ever stored. Each entry is summed in
registers and written once, since wide stores are what processors do slowest. There is no pivoting
between blocks. The caller inverts each diagonal block, and may so leave unknowns out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tieline.common.arrays import Complexes, Ints
from tieline.numerics import simd
from tieline.numerics.jit import kernel, step
from tieline.numerics.simd import Vector
from tieline.numerics.symbolic import Pattern

LANES = 16
ALL_LANES = (1 << LANES) - 1

Pair = tuple[Vector, Vector]
Block = tuple[Vector, Vector, Vector, Vector]  # by rows
Indices = NDArray[np.uint32]  # unsigned, which spares Numba's test for a negative index

signed = cast(Callable[[Any], int], np.int64)  # so that a step is compiled for one type of index
inlined = step(_nrt=False, forceinline=True)
_CELL = np.dtype([("real", "f8"), ("imag", "f8"), ("column", "u4"), ("first_term", "u4")])
_TERM = np.dtype([("left", "u4"), ("slot", "u4")])


class SharedMatrix(NamedTuple):
    """What the lanes have in common. A *cell* is an entry of a row, fill included."""

    row_start: Indices
    cells: NDArray[Any]  # and one more, which ends the last cell's terms
    terms: NDArray[Any]  # what a cell subtracts: the row's block number `left` times U's `slot`
    upper_start: Indices  # the cells right of the diagonal, numbered on their own as slots
    upper_column: Indices


class Factors(NamedTuple):
    """Working memory, in the precision of the factorisation."""

    row: NDArray[Any]  # the blocks of the row at hand
    upper: NDArray[Any]  # U, scaled to a unit diagonal
    solution: NDArray[Any]


def shared_matrix(pattern: Pattern, row: Ints, column: Ints, value: Complexes) -> SharedMatrix:
    """Sum entries, given by their positions in the pattern's order, into cells."""
    size, counts = len(pattern.order), np.diff(pattern.start).astype(np.int64)
    nodes = np.arange(size)
    low, high = np.repeat(nodes, counts), pattern.row.astype(np.int64)
    keys = np.sort(np.concatenate([low << 32 | high, high << 32 | low, nodes << 32 | nodes]))
    cells = np.zeros(len(keys) + 1, _CELL)
    cells["column"][:-1] = keys & 0xFFFFFFFF
    cell = np.searchsorted(keys, row << 32 | column)
    cells["real"] = np.bincount(cell, value.real, len(cells))
    cells["imag"] = np.bincount(cell, value.imag, len(cells))
    matrix = SharedMatrix(
        row_start=np.searchsorted(keys, np.arange(size + 1) << 32).astype(np.uint32),
        cells=cells,
        terms=np.empty(counts @ counts, _TERM),
        upper_start=pattern.start.view(np.uint32),
        upper_column=pattern.row.view(np.uint32),
    )
    _list_terms(matrix, np.zeros(size, np.int64))
    return matrix


@kernel(_nrt=False)
def _list_terms(matrix: SharedMatrix, cursor: Ints) -> None:
    """Go over each row twice: to count its cells' terms, and to write them."""
    cells, total = matrix.cells, 0
    for row in range(len(cursor)):
        first, last = signed(matrix.row_start[row]), signed(matrix.row_start[row + 1])
        for index in range(first, last):
            cursor[cells[index].column] = 0
        for writing in (False, True):
            left = 0
            while cells[first + left].column < row:
                pivot = cells[first + left].column
                for slot in range(signed(matrix.upper_start[pivot]), matrix.upper_start[pivot + 1]):
                    if writing:
                        term = matrix.terms[cursor[matrix.upper_column[slot]]]
                        term.left, term.slot = left, slot
                    cursor[matrix.upper_column[slot]] += 1
                left += 1
            for index in range(first, first if writing else last):
                count = cursor[cells[index].column]
                cells[index].first_term = cursor[cells[index].column] = total
                total += count
    cells[-1].first_term = total


def allocate_factors(matrix: SharedMatrix, precision: DTypeLike, used: bool = True) -> Factors:
    """With `used` false, a placeholder of the same type."""
    size, widest = len(matrix.row_start) - 1, int(np.diff(matrix.row_start).max())
    vectors = 4 * widest, 4 * len(matrix.upper_column), 2 * size
    return Factors(*(simd.aligned_zeros((used * count * LANES,), precision) for count in vectors))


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
def _shared_block(cell: Any, factors: Factors) -> Block:
    real = simd.broadcast(factors.row.dtype.type(cell.real), LANES)
    imag = simd.broadcast(factors.row.dtype.type(cell.imag), LANES)
    return real, -imag, imag, real


@inlined
def patch_row(matrix: SharedMatrix, factors: Factors, row: int) -> None:
    """Spell a row out lane by lane, for `add_block`. The steps after it are told `patched`."""
    first = signed(matrix.row_start[row])
    for index in range(first, matrix.row_start[row + 1]):
        _store_block(factors.row, index - first, _shared_block(matrix.cells[index], factors))


@inlined
def add_block(matrix: SharedMatrix, factors: Factors, row: int, column: int, block: Block) -> None:
    place = signed(0)
    while matrix.cells[matrix.row_start[row] + place].column != column:
        place += 1
    a, b, c, d = _load_block(factors.row, place)
    _store_block(factors.row, place, (a + block[0], b + block[1], c + block[2], d + block[3]))


@inlined
def _reduced(
    matrix: SharedMatrix, factors: Factors, first: int, index: int, patched: bool
) -> Block:
    """A[i, j] − Σₖ L[i, k]·U[k, j] for the cell `index` of the row that starts at `first`."""
    if patched:
        a, b, c, d = _load_block(factors.row, index - first)
    else:
        a, b, c, d = _shared_block(matrix.cells[index], factors)
    for turn in range(signed(matrix.cells[index].first_term), matrix.cells[index + 1].first_term):
        p, q, r, s = _load_block(factors.row, signed(matrix.terms[turn].left))
        w, x, y, z = _load_block(factors.upper, signed(matrix.terms[turn].slot))
        a, b, c, d = (
            a - (p * w + q * y),
            b - (p * x + q * z),
            c - (r * w + s * y),
            d - (r * x + s * z),
        )
    return a, b, c, d


@inlined
def eliminate_row(
    matrix: SharedMatrix, factors: Factors, row: int, right: Pair, patched: bool
) -> tuple[Block, Pair]:
    """Subtract the earlier rows. Returns the diagonal block and the right-hand side that remain."""
    first = index = signed(matrix.row_start[row])
    while matrix.cells[index].column < row:
        left = _reduced(matrix, factors, first, index, patched)
        _store_block(factors.row, index - first, left)
        earlier = load_pair(factors.solution, signed(matrix.cells[index].column))
        right = less_product(right, left, earlier)
        index += 1
    return _reduced(matrix, factors, first, index, patched), right


@inlined
def close_row(
    matrix: SharedMatrix, factors: Factors, row: int, inverse: Block, own: Pair, patched: bool
) -> None:
    """Record the row as x[row] = own − inverse·Σ block·x[later]."""
    p, q, r, s = inverse
    first = signed(matrix.row_start[row])
    shift = signed(matrix.row_start[row + 1]) - matrix.upper_start[row + 1]
    for slot in range(signed(matrix.upper_start[row]), matrix.upper_start[row + 1]):
        a, b, c, d = _reduced(matrix, factors, first, slot + shift, patched)
        scaled = (p * a + q * c, p * b + q * d, r * a + s * c, r * b + s * d)
        _store_block(factors.upper, slot, scaled)
    store_pair(factors.solution, row, own)


@inlined
def back_substitute(matrix: SharedMatrix, factors: Factors) -> Vector:
    """Finish `factors.solution`, and return its largest magnitude in each lane."""
    largest = simd.convert(simd.broadcast(0.0, LANES), factors.row)
    for row in range(len(matrix.row_start) - 2, -1, -1):
        pair = load_pair(factors.solution, row)
        for slot in range(signed(matrix.upper_start[row]), matrix.upper_start[row + 1]):
            later = load_pair(factors.solution, signed(matrix.upper_column[slot]))
            pair = less_product(pair, _load_block(factors.upper, slot), later)
        store_pair(factors.solution, row, pair)
        largest = simd.maximum(largest, simd.maximum(abs(pair[0]), abs(pair[1])))
    return largest
