"""The Newton system of the interior-point method, reduced to one 4×4 block for each bus.

With the limits' slacks and multipliers eliminated, a limit with slopes G answers a step dx with
dy = pull + weight·G·dx. The injections are then diagonal, and are eliminated too. What is left is

    [ H + Gᵀ·weight·G          Jᵀ             ] [ dθ, dV ]
    [        J          −Σ effect·effectᵀ/d   ] [   dλ   ]  = −(∇L + Gᵀ·pull), reduced alike,

where d is an injection's curvature plus the weights of its bounds.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.equations import Evaluation
from tieline.grid.opf.model import ANGLE, Model, Problem
from tieline.numerics import simd
from tieline.numerics.block_ldl import BlockMatrix, block_matrix
from tieline.numerics.jit import kernel, step
from tieline.numerics.lanes import pack, repeat, tile, total, transpose
from tieline.numerics.simd import Vector, load, store
from tieline.numerics.symbolic import Indices

# On the diagonal, this keeps a variable where it is.
_RIGID = 1e40


class NewtonSystem(NamedTuple):
    matrix: BlockMatrix
    slots: Indices  # of each branch, then of each injection; −1 where both ends are one bus
    stiffness: Floats  # like the state: added to the diagonal
    compliance: Floats  # per injection: 1/d


def newton_system(problem: Problem) -> NewtonSystem:
    model = problem.model
    one, other = np.concatenate([model.ends, model.injection_bus]).T
    matrix, slots = block_matrix(len(model.demand), one, other)
    stiffness = np.where(np.isnan(problem.held), 0.0, _RIGID)
    # Only differences of angles matter, so any bus can be its island's anchor. Anchoring any but
    # the last to be eliminated can leave a pivot with no variable to balance its P.
    last = np.zeros(len(problem.topology.references), np.int32)
    np.maximum.at(last, problem.topology.island[problem.buses], matrix.position)
    problem.bus_part(stiffness)[:, ANGLE] = 0
    problem.bus_part(stiffness)[matrix.order[last], ANGLE] = _RIGID
    return NewtonSystem(matrix, slots, stiffness, np.zeros(len(model.effect)))


@kernel(_nrt=False)
def assemble(
    model: Model, at: Evaluation, weight: Floats, primal: float, dual: float, system: NewtonSystem
) -> None:
    """Write the matrix. `primal` is added to the variables' diagonal, `dual` taken from λ's."""
    matrix = system.matrix
    for slot in range(len(matrix.below)):
        store(matrix.below, slot, simd.broadcast(0.0, 16))
    for bus in range(len(model.demand)):
        own = load(system.stiffness, bus, 4) + primal
        bounds = total(load(weight, 2 * len(model.ends) + bus, 2))
        voltage = own[1] + at.voltage_curvature[bus] + bounds
        p, q = at.shunt_slopes[bus, 0], at.shunt_slopes[bus, 1]
        block = (own[0], 0, 0, 0, 0, voltage, p, q, 0, p, -dual, 0, 0, q, 0, -dual)
        store(matrix.diagonal, matrix.position[bus], pack(block))
    _assemble_branches(model, at, weight, system)
    _assemble_injections(model, at, weight, primal, system)


@step(_nrt=False)
def _assemble_branches(model: Model, at: Evaluation, weight: Floats, system: NewtonSystem) -> None:
    matrix = system.matrix
    for branch in range(len(model.ends)):
        w, h = load(weight, branch, 4), load(at.branch_curvature, branch, 6)
        ga, gf, gt = _three(at.limit_slopes, branch)
        a, f, t = _three(at.flow_slopes, branch)
        aa, af, ab = h[0] + total(w * ga * ga), h[1] + total(w * ga * gf), h[2] + total(w * ga * gt)
        ff, ft, tt = h[3] + total(w * gf * gf), h[4] + total(w * gf * gt), h[5] + total(w * gt * gt)
        # fmt: off
        at_from = pack((
            aa,    af,    a[0], a[1],
            af,    ff,    f[0], f[1],
            a[0],  f[0],  0,    0,
            a[1],  f[1],  0,    0,
        ))
        at_to = pack((
            aa,    -ab,   -a[2], -a[3],
            -ab,   tt,    t[2],  t[3],
            -a[2], t[2],  0,     0,
            -a[3], t[3],  0,     0,
        ))
        between = pack((
            -aa,   ab,    a[2], a[3],
            -af,   ft,    f[2], f[3],
            -a[0], t[0],  0,    0,
            -a[1], t[1],  0,    0,
        ))
        # fmt: on
        start, end = model.ends[branch, 0], model.ends[branch, 1]
        _add_pair(matrix, start, end, system.slots[branch], at_from, at_to, between)


@step(_nrt=False)
def _assemble_injections(
    model: Model, at: Evaluation, weight: Floats, primal: float, system: NewtonSystem
) -> None:
    first_row = 2 * len(model.ends) + len(model.demand)
    for k in range(len(model.effect)):
        # A concave cost is taken as straight, so that the inertia is that of the blocks alone.
        curvature = at.injection_curvature[k] if at.injection_curvature[k] > 0 else 0.0
        own = system.stiffness[4 * len(model.demand) + k] + primal + curvature
        compliance = system.compliance[k] = 1 / (own + total(load(weight, first_row + k, 2)))
        one, other = _effects(model, k)
        _add_pair(
            system.matrix,
            model.injection_bus[k, 0],
            model.injection_bus[k, 1],
            system.slots[len(model.ends) + k],
            repeat(one * -compliance) * tile(one),
            repeat(other * -compliance) * tile(other),
            repeat(one * -compliance) * tile(other),
        )


@step(_nrt=False, forceinline=True)
def _add_pair(
    matrix: BlockMatrix,
    one: int,
    other: int,
    slot: int,
    at_one: Vector,
    at_other: Vector,
    between: Vector,
) -> None:
    """Add the blocks of an edge. `between` has the columns of `one` and the rows of `other`."""
    first, second = matrix.position[np.uint64(one)], matrix.position[np.uint64(other)]
    if slot < 0:
        at_one += between + transpose(between)
    else:
        lower = between if first < second else transpose(between)
        store(matrix.below, slot, load(matrix.below, slot, 16) + lower)
    store(matrix.diagonal, first, load(matrix.diagonal, first, 16) + at_one)
    store(matrix.diagonal, second, load(matrix.diagonal, second, 16) + at_other)


@step(_nrt=False, forceinline=True)
def _three(slopes: Floats, branch: int) -> tuple[Vector, Vector, Vector]:
    first = 3 * branch
    return load(slopes, first, 4), load(slopes, first + 1, 4), load(slopes, first + 2, 4)


@step(_nrt=False, forceinline=True)
def _effects(model: Model, k: int) -> tuple[Vector, Vector]:
    """What one unit of an injection takes from the gradient at its two buses."""
    effect = load(model.effect, k, 3)
    return pack((0, 0, effect[0], effect[1])), pack((0, 0, effect[2], 0))


@kernel(_nrt=False)
def reduce(model: Model, at: Evaluation, pull: Floats, compliance: Floats, out: Floats) -> None:
    """The right-hand side of the reduced system. The injections' places keep their own."""
    first_row = 2 * len(model.ends) + len(model.demand)
    for bus in range(len(model.demand)):
        bounds = load(pull, 2 * len(model.ends) + bus, 2)
        store(out, bus, pack((0, bounds[1] - bounds[0], 0, 0)) - load(at.gradient, bus, 4))
    for branch in range(len(model.ends)):
        start, end, pulls = model.ends[branch, 0], model.ends[branch, 1], load(pull, branch, 4)
        by_angle, by_from, by_to = _three(at.limit_slopes, branch)
        torque = total(pulls * by_angle)
        store(out, 2 * start, load(out, 2 * start, 2) - pack((torque, total(pulls * by_from))))
        store(out, 2 * end, load(out, 2 * end, 2) - pack((-torque, total(pulls * by_to))))
    for k in range(len(model.effect)):
        place, bounds = 4 * len(model.demand) + k, load(pull, first_row + k, 2)
        free_step = out[place] = (bounds[1] - bounds[0] - at.gradient[place]) * compliance[k]
        one, other = model.injection_bus[k, 0], model.injection_bus[k, 1]
        at_one, at_other = _effects(model, k)
        store(out, one, load(out, one, 4) + at_one * free_step)
        store(out, other, load(out, other, 4) + at_other * free_step)


@kernel(_nrt=False)
def expand(model: Model, at: Evaluation, compliance: Floats, dx: Floats, change: Floats) -> None:
    """Complete a solved step with the injections, and find how it changes each limit: G·dx."""
    first_row = 2 * len(model.ends) + len(model.demand)
    for branch in range(len(model.ends)):
        f, t = load(dx, model.ends[branch, 0], 4), load(dx, model.ends[branch, 1], 4)
        by_angle, by_from, by_to = _three(at.limit_slopes, branch)
        store(change, branch, by_angle * (f[0] - t[0]) + by_from * f[1] + by_to * t[1])
    for bus in range(len(model.demand)):
        voltage = load(dx, bus, 4)[1]
        store(change, 2 * len(model.ends) + bus, pack((voltage, -voltage)))
    for k in range(len(model.effect)):
        place = 4 * len(model.demand) + k
        at_one, at_other = _effects(model, k)
        earned = at_one * load(dx, model.injection_bus[k, 0], 4)
        earned += at_other * load(dx, model.injection_bus[k, 1], 4)
        dx[place] += total(earned) * compliance[k]
        store(change, first_row + k, pack((dx[place], -dx[place])))
