"""LDLᵀ of a sparse, symmetric, indefinite matrix of 4×4 blocks, with its inertia.

There is no pivoting between blocks, so the pattern is fixed. Inside a diagonal block D, complete
pivoting finds a well-conditioned M with M·D·Mᵀ = Δ diagonal. The blocks A below it become
W = A·Mᵀ, and the rest of the matrix loses W·Δ⁻¹·Wᵀ. D⁻¹ is never formed: its entries can differ by
twenty orders of magnitude, and their rounding would drown the small ones.

A block is 16 numbers, column after column.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tieline.common.arrays import Floats, Ints
from tieline.numerics import simd
from tieline.numerics.jit import kernel, step
from tieline.numerics.lanes import largest, repeat, shuffler, tile, transpose
from tieline.numerics.simd import Vector, load, store
from tieline.numerics.symbolic import Indices, analyse, edge_slots, update_slots

_IDENTITY = np.eye(4).ravel()
# A diagonal entry is a pivot if it is at least this share of the largest entry.
_PIVOT_SHARE = 0.25

_diagonal = shuffler((0, 5, 10, 15))
_first, _second, _third, _fourth = (shuffler(range(4 * k, 4 * k + 4)) for k in range(4))


class BlockMatrix(NamedTuple):
    """The lower triangle. `factor` overwrites it."""

    order: Indices
    position: Indices  # node i has the diagonal block position[i]
    start: Indices  # as in `Pattern`
    row: Indices
    updates: Indices
    diagonal: Floats  # [node, 16]; once factored, the rows of M
    below: Floats  # [slot, 16]
    inverse_pivots: Floats  # [node, 4]
    work: Floats  # [node + 8, 4]


def block_matrix(node_count: int, one_end: Ints, other_end: Ints) -> tuple[BlockMatrix, Indices]:
    """A zero matrix with the pattern of a graph, and the slot of each of its edges."""
    pattern = analyse(node_count, one_end, other_end)
    shapes = (node_count, 16), (len(pattern.row), 16), (node_count, 4), (node_count + 8, 4)
    numbers = (simd.aligned_zeros(shape, np.float64) for shape in shapes)
    matrix = BlockMatrix(*pattern, update_slots(pattern), *numbers)
    return matrix, edge_slots(pattern, one_end, other_end)


@kernel(_nrt=False)
def factor(matrix: BlockMatrix) -> int:
    """Factor in place. Returns the number of negative eigenvalues, or −1 if a pivot is zero."""
    start, below, updates = matrix.start, matrix.below, matrix.updates
    negative = done = 0
    for node in range(len(matrix.order)):
        _diagonalise(matrix.diagonal, matrix.inverse_pivots, matrix.work, node)
        inverse = load(matrix.inverse_pivots, node, 4)
        if simd.to_bits(abs(inverse) < np.inf) != 15:
            return -1
        signs = simd.to_bits(inverse < 0.0)
        negative += (signs & 1) + (signs >> 1 & 1) + (signs >> 2 & 1) + (signs >> 3)
        end = start[node + 1]
        m0, m1, m2, m3 = _spread(transpose(load(matrix.diagonal, node, 16)))
        for a in range(start[node], end):
            store(below, a, _product(below, a, m0, m1, m2, m3))
        for a in range(start[node], end):
            l0, l1, l2, l3 = _spread(load(below, a, 16) * repeat(-inverse))
            target = matrix.row[a]
            change = _product(below, a, l0, l1, l2, l3)
            store(matrix.diagonal, target, load(matrix.diagonal, target, 16) + change)
            for b in range(a + 1, end):
                slot = updates[np.uint64(done)]
                store(below, slot, load(below, slot, 16) + _product(below, b, l0, l1, l2, l3))
                done += 1
    return negative


@step(_nrt=False, forceinline=True)
def _spread(block: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """The columns of a block B, in the form that `_product` takes."""
    return (
        repeat(_first(block)),
        repeat(_second(block)),
        repeat(_third(block)),
        repeat(_fourth(block)),
    )


@step(_nrt=False, forceinline=True)
def _product(blocks: Floats, slot: int, b0: Vector, b1: Vector, b2: Vector, b3: Vector) -> Vector:
    """A·Bᵀ for the block A in a slot."""
    return (
        tile(load(blocks, 4 * slot, 4)) * b0
        + tile(load(blocks, 4 * slot + 1, 4)) * b1
        + tile(load(blocks, 4 * slot + 2, 4)) * b2
        + tile(load(blocks, 4 * slot + 3, 4)) * b3
    )


@step(_nrt=False, forceinline=True)
def _diagonalise(diagonal: Floats, inverse_pivots: Floats, work: Floats, node: int) -> None:
    """Replace a diagonal block D by M, and note Δ⁻¹, where M·D·Mᵀ = Δ."""
    rest = load(diagonal, node, 16)
    rest = 0.5 * (rest + transpose(rest))
    basis = load(_IDENTITY, 0, 16)
    for turn in range(4):
        store(work, 0, rest)
        store(work, 1, basis)
        sizes = abs(_diagonal(rest))
        size = largest(sizes)
        pivot = trailing_zeros(simd.to_bits(sizes == size) | 8)
        row, vector = load(work, pivot, 4), load(work, 4 + pivot, 4)
        value = work[pivot, pivot]
        if simd.to_bits(_PIVOT_SHARE * abs(rest) > size):
            # The sum of the two rows that share the largest entry has a large diagonal entry.
            entry = trailing_zeros(simd.to_bits(abs(rest) == largest(abs(rest))) | 1 << 15)
            pivot, other = entry >> 2, entry & 3
            row = load(work, pivot, 4) + load(work, other, 4)
            vector = load(work, 4 + pivot, 4) + load(work, 4 + other, 4)
            value = row[pivot] + row[other]
        inverse = inverse_pivots[node, turn] = 1.0 / value
        store(diagonal, 4 * node + turn, vector)
        multipliers = repeat(row) * inverse
        gone = simd.from_bits(15 << 4 * pivot | 0x1111 << pivot, 16)
        rest = simd.select(gone, 0.0, rest - multipliers * tile(row))
        basis -= multipliers * tile(vector)


@kernel(_nrt=False)
def solve(matrix: BlockMatrix, vector: Floats) -> None:
    """Overwrite a right-hand side, four numbers for each node, with the solution."""
    start, row, below, work = matrix.start, matrix.row, matrix.below, matrix.work
    count = len(matrix.order)
    for node in range(count):
        store(work, node, load(vector, matrix.order[node], 4))
    for node in range(count):
        product = load(matrix.diagonal, node, 16) * tile(load(work, node, 4))
        reduced = _sum_of_columns(transpose(product))
        store(work, node, reduced)
        scaled = repeat(reduced * load(matrix.inverse_pivots, node, 4))
        for slot in range(start[node], start[node + 1]):
            target = row[np.uint64(slot)]
            change = _sum_of_columns(load(below, slot, 16) * scaled)
            store(work, target, load(work, target, 4) - change)
    for node in range(count - 1, -1, -1):
        product = simd.broadcast(0.0, 16)
        for slot in range(start[node], start[node + 1]):
            product += load(below, slot, 16) * tile(load(work, row[np.uint64(slot)], 4))
        reduced = load(work, node, 4) - _sum_of_columns(transpose(product))
        scaled = repeat(reduced * load(matrix.inverse_pivots, node, 4))
        solution = _sum_of_columns(load(matrix.diagonal, node, 16) * scaled)
        store(work, node, solution)
        store(vector, matrix.order[node], solution)


@step(_nrt=False, forceinline=True)
def _sum_of_columns(block: Vector) -> Vector:
    return (_first(block) + _third(block)) + (_second(block) + _fourth(block))
