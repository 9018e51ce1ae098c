"""The functions of the model and their first and second derivatives, for every solver.

The Lagrangian is  L = scale·cost + λᵀ·balance + yᵀ·(value − bound).  A branch depends on three
*local* variables: δ = θ_from − θ_to, V_from and V_to.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.model import Model
from tieline.numerics import simd
from tieline.numerics.jit import kernel, step
from tieline.numerics.lanes import pack, shuffler, total
from tieline.numerics.simd import Vector, load, store

_each_twice = shuffler((0, 0, 1, 1))
_even, _odd = shuffler((0, 2)), shuffler((1, 3))
# How far below a bound a limit that does not exist is said to be: finite, so that 0·it = 0.
_FAR = -1e30


class Evaluation(NamedTuple):
    gradient: Floats  # of L, like the state; so the places of λP and λQ hold the balances
    excess: Floats  # per limit: value − bound
    flow_slopes: Floats  # [branch, local variable, flow]
    shunt_slopes: Floats  # [bus, 2]: of the P and Q that the shunt draws, by V
    limit_slopes: Floats  # [branch, local variable, limit]
    branch_curvature: Floats  # [branch, 6]: ∂²L by δδ, δ·from, δ·to, from², from·to, to²
    voltage_curvature: Floats  # per bus: the shunt's share of ∂²L/∂V²
    injection_curvature: Floats
    phasor: Floats  # [bus, 2]: cos θ and sin θ


def new_evaluation(model: Model) -> Evaluation:
    branches, buses, injections = len(model.ends), len(model.demand), len(model.effect)
    shapes = (
        (4 * buses + injections,),
        model.bound.shape,
        (branches, 3, 4),
        (buses, 2),
        (branches, 3, 4),
        (branches, 6),
        (buses,),
        (injections,),
        (buses, 2),
    )
    return Evaluation(*(simd.aligned_zeros(shape, np.float64) for shape in shapes))


@kernel(_nrt=False)
def evaluate(model: Model, state: Floats, y: Floats, scale: float, out: Evaluation) -> float:
    """Fill `out` at a state with the limits' multipliers y. Returns the cost, unscaled."""
    _evaluate_buses(model, state, y, out)
    _evaluate_branches(model, state, y, out)
    return _evaluate_injections(model, state, y, scale, out)


@step(_nrt=False)
def _evaluate_buses(model: Model, state: Floats, y: Floats, out: Evaluation) -> None:
    for bus in range(len(model.demand)):
        x, row = load(state, bus, 4), 2 * len(model.ends) + bus
        shunt, multiplier = load(model.shunt, bus, 2), load(y, row, 2)
        store(out.phasor, bus, pack((np.cos(x[0]), np.sin(x[0]))))
        store(out.shunt_slopes, bus, shunt * (2 * x[1]))
        curvature = out.voltage_curvature[bus] = 2 * (x[2] * shunt[0] + x[3] * shunt[1])
        balance = load(model.demand, bus, 2) + shunt * (x[1] * x[1])
        by_voltage = curvature * x[1] + multiplier[0] - multiplier[1]
        store(out.gradient, bus, pack((0.0, by_voltage, balance[0], balance[1])))
        store(out.excess, row, simd.maximum(pack((x[1], -x[1])) - load(model.bound, row, 2), _FAR))


@step(_nrt=False)
def _evaluate_branches(model: Model, state: Floats, y: Floats, out: Evaluation) -> None:
    """F = own·V_own² + V_from·V_to·wave(δ), where wave'' = −wave."""
    at_from, at_to = pack((2.0, 2.0, 0.0, 0.0)), pack((0.0, 0.0, 2.0, 2.0))
    for branch in range(len(model.ends)):
        start, end = model.ends[branch, 0], model.ends[branch, 1]
        f, t = load(state, start, 4), load(state, end, 4)
        one, other = load(out.phasor, start, 2), load(out.phasor, end, 2)
        cos = one[0] * other[0] + one[1] * other[1]
        sin = one[1] * other[0] - one[0] * other[1]
        own = load(model.terms, 3 * branch, 4)
        even, odd = load(model.terms, 3 * branch + 1, 4), load(model.terms, 3 * branch + 2, 4)
        wave, turn = even * cos + odd * sin, odd * cos - even * sin
        voltage, both = pack((f[1], f[1], t[1], t[1])), f[1] * t[1]
        flow = own * voltage * voltage + wave * both
        by_angle = turn * both
        by_from = wave * t[1] + at_from * own * voltage
        by_to = wave * f[1] + at_to * own * voltage

        scale, multiplier = model.flow_scale[branch], load(y, branch, 4)
        weighted = 2 * scale * flow
        loading, angle = _per_end(0.5 * weighted * flow), f[0] - t[0]
        excess = pack((loading[0], loading[1], angle, -angle)) - load(model.bound, branch, 4)
        store(out.excess, branch, simd.maximum(excess, _FAR))
        for local, slope in enumerate((by_angle, by_from, by_to)):
            pair, unit = _per_end(weighted * slope), 1.0 if local == 0 else 0.0
            store(out.flow_slopes, 3 * branch + local, slope)
            store(out.limit_slopes, 3 * branch + local, pack((pair[0], pair[1], unit, -unit)))

        # ∂L/∂F, and ∂²L/∂F², which is diagonal.
        bend = 2 * scale * _each_twice(multiplier)
        pull = pack((f[2], f[3], t[2], t[3])) + bend * flow
        torque = total(pull * by_angle) + multiplier[2] - multiplier[3]
        change = pack((torque, total(pull * by_from), flow[0], flow[1]))
        store(out.gradient, start, load(out.gradient, start, 4) + change)
        change = pack((-torque, total(pull * by_to), flow[2], flow[3]))
        store(out.gradient, end, load(out.gradient, end, 4) + change)
        curvature = (
            total(bend * by_angle * by_angle - pull * wave * both),
            total(bend * by_angle * by_from + pull * turn * t[1]),
            total(bend * by_angle * by_to + pull * turn * f[1]),
            total(bend * by_from * by_from + pull * own * at_from),
            total(bend * by_from * by_to + pull * wave),
            total(bend * by_to * by_to + pull * own * at_to),
        )
        store(out.branch_curvature, branch, pack(curvature))


@step(_nrt=False, forceinline=True)
def _per_end(flows: Vector) -> Vector:
    """The sum of the P and Q lanes at each end."""
    return _even(flows) + _odd(flows)


@step(_nrt=False)
def _evaluate_injections(
    model: Model, state: Floats, y: Floats, scale: float, out: Evaluation
) -> float:
    first_row, cost = 2 * len(model.ends) + len(model.demand), 0.0
    for k in range(len(model.effect)):
        place, row = 4 * len(model.demand) + k, first_row + k
        power, value, slope, curvature = state[place], 0.0, 0.0, 0.0
        for degree in range(model.cost.shape[1] - 1, -1, -1):
            curvature = curvature * power + 2 * slope
            slope = slope * power + value
            value = value * power + model.cost[k, degree]
        cost += value
        one, other = 4 * model.injection_bus[k, 0], 4 * model.injection_bus[k, 1]
        slope = scale * slope + y[2 * row] - y[2 * row + 1]
        for column, balance in enumerate((one + 2, one + 3, other + 2)):
            out.gradient[balance] -= model.effect[k, column] * power
            slope -= model.effect[k, column] * state[balance]
        out.gradient[place], out.injection_curvature[k] = slope, scale * curvature
        excess = pack((power, -power)) - load(model.bound, row, 2)
        store(out.excess, row, simd.maximum(excess, _FAR))
    return cost
