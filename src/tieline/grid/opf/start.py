"""A starting point at which few limits are passed. A flat start fails on large networks."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.equations import new_evaluation
from tieline.grid.opf.injections import Kind
from tieline.grid.opf.model import ANGLE, VOLTAGE, Problem
from tieline.grid.opf.newton import NewtonSystem, assemble
from tieline.numerics.block_ldl import factor, solve

_LOSS_SHARE = 0.02


def starting_state(problem: Problem, system: NewtonSystem) -> Floats:
    buses, live = problem.network.buses, problem.buses
    lower, upper = np.maximum(buses.vm_min_pu[live], 0), buses.vm_max_pu[live]
    if problem.guess:
        angle, voltage, margin = problem.guess.va_rad[live], problem.guess.vm_pu[live], 0.01
    else:
        middle = np.clip((np.maximum(lower, 0.8) + np.minimum(upper, 1.2)) / 2, lower, upper)
        (angle, voltage), margin = _without_circulation(problem, system, middle), 0.1
    state = np.zeros(len(problem.held))
    problem.bus_part(state)[:, ANGLE] = angle
    problem.bus_part(state)[:, VOLTAGE] = _inside(voltage, lower, upper, margin)
    problem.injection_part(state)[:] = _dispatch(problem)
    problem.turn_to_references(state)
    return np.where(np.isnan(problem.held), state, problem.held)


def _inside(values: Floats, lower: Floats, upper: Floats, share: float) -> Floats:
    margin = share * np.minimum(upper - lower, 1)
    return np.clip(values, lower + margin, upper - margin)


def _dispatch(problem: Problem) -> Floats:
    """Every unit at the same share of its range, so that each island's load is met."""
    injections, demand = problem.injections, problem.model.demand[:, 0]
    reach = np.abs(demand).sum() + 1
    lower = np.maximum(injections.lower_pu, np.minimum(injections.upper_pu, 0) - reach)
    upper = np.minimum(injections.upper_pu, np.maximum(injections.lower_pu, 0) + reach)
    is_active = injections.kind == Kind.GENERATOR_P
    island = problem.topology.island[injections.bus[:, 0]]
    load = (1 + _LOSS_SHARE) * np.bincount(problem.topology.island[problem.buses], demand)
    least = np.bincount(island, lower * is_active, len(load))
    room = np.bincount(island, (upper - lower) * is_active, len(load))
    share = (load - least) / np.maximum(room, 1e-9)
    wanted = np.where(is_active, lower + share[island] * (upper - lower), 0)
    return _inside(wanted, lower, upper, 0.1)


def _without_circulation(
    problem: Problem, system: NewtonSystem, middle: Floats
) -> tuple[Floats, Floats]:
    """Angles and voltages that follow the phase shifts and taps, by one Laplacian solve.

    They minimise Σ |y|·((δ − shift)² + (Δlog V − log ratio)²) + Σ log(V/middle)². Letting the
    dispatch flow as well would pass many ratings, and costs more iterations than it saves.
    """
    model, branches, live = problem.model, problem.network.branches, problem.branches
    strength = 1 / np.hypot(branches.r_pu[live], branches.x_pu[live])
    laplacian = new_evaluation(model)
    laplacian.branch_curvature[:] = np.outer(strength, [1, 0, 0, 1, -1, 1])
    laplacian.voltage_curvature[:] = 1
    assemble(model, laplacian, np.zeros(len(model.bound)), 1e-12, 1.0, system)
    factor(system.matrix)

    start, end = model.ends.T
    ratio = branches.ratio[live] * middle[end] / middle[start]
    solution = np.zeros((len(middle), 4))
    for column, offset in ((ANGLE, branches.shift_rad[live]), (VOLTAGE, np.log(ratio))):
        solution[:, column] += np.bincount(start, strength * offset, len(middle))
        solution[:, column] -= np.bincount(end, strength * offset, len(middle))
    solve(system.matrix, solution.ravel())
    return solution[:, ANGLE], middle * np.exp(solution[:, VOLTAGE])
