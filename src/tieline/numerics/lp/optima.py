"""What follows from an optimum: the amount of each block, and the best of the other optima."""

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.numerics.jit import kernel
from tieline.numerics.lp.program import Affine, Blocks, Program, Solutions, no_future
from tieline.numerics.lp.solver import Solver

_ROUNDING = 1e-13
_TIE = 1e-9


@kernel(_nrt=False)
def _fill(p: Program, parameters: Floats, value: Floats, label: Ints, amounts: Floats) -> None:
    blocks, size, offset = p.blocks, p.blocks.size, p.offset
    for index in range(len(value)):
        given = parameters[index]
        for variable in range(len(offset.base)):
            rest = value[index, variable] - offset.base[variable]
            rest -= offset.rate[variable] * given[offset.parameter[variable]]
            first, end = blocks.first[variable], blocks.first[variable + 1]
            sign = 1.0 if rest > 0 else -1.0
            rest *= sign
            for count in range(end - first):
                block = first + count if sign > 0 else end - 1 - count
                if rest <= _ROUNDING * p.amount_scale:
                    break
                if blocks.sign[block] == sign:
                    length = size.base[block] + size.rate[block] * given[size.parameter[block]]
                    amounts[index, label[block]] = min(rest, length)
                    rest -= length


def block_amounts(program: Program, parameters: Floats, value: Floats, label: Ints) -> Floats:
    """Fill each variable's blocks in merit order. Block b goes to column `label[b]`."""
    amounts = np.zeros((len(value), len(label)))
    _fill(program, parameters, value, label, amounts)
    return amounts


def _room(program: Program, parameters: Floats, optimum: Solutions) -> Floats:
    """How far each variable can fall and then rise at no cost: along the blocks at its price."""
    blocks = program.blocks
    gap = blocks.sign * blocks.cost - optimum.price.take(blocks.variable, axis=1)
    row, block = np.nonzero(np.abs(gap) <= _TIE * program.price_scale)
    used = block_amounts(program, parameters, optimum.value, np.arange(len(blocks.cost)))
    used = used[row, block]
    size = blocks.size
    unused = size.base[block] + size.rate[block] * parameters[row, size.parameter[block]] - used
    rises, cell = blocks.sign[block] > 0, row * optimum.value.shape[1] + blocks.variable[block]
    fall, rise = (
        np.bincount(cell, room, optimum.value.size).reshape(optimum.value.shape)
        for room in (np.where(rises, used, unused), np.where(rises, unused, used))
    )
    return np.stack([fall, rise], axis=2, dtype=np.float64).reshape(len(parameters), -1)


def best_optimum(
    solver: Solver, program: Program, parameters: Floats, optimum: Solutions, second_cost: Floats
) -> Floats:
    """The values of the optimum with the least `second_cost` per unit of each variable.

    By complementary slackness the optima are the feasible points within `_room`. That holds if
    the program had a single cut, which always binds.
    """
    count = len(program.offset.base)
    zeros, ones = np.zeros(2 * count), np.ones(2 * count)
    sign = np.tile([-1.0, 1.0], count)
    size = Affine(zeros, ones, count + np.arange(2 * count))
    face = program._replace(
        states=0,
        offset=Affine(zeros[:count], ones[:count], np.arange(count)),
        blocks=Blocks(2 * np.arange(count + 1), sign, sign * np.repeat(second_cost, 2), size),
        price_scale=float(np.abs(second_cost).max()),
    )
    room = _room(program, parameters, optimum)
    return solver.solve(face, no_future(0), np.hstack([optimum.value, room])).value
