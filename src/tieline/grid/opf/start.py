"""A starting point at which few limits are passed. A flat start fails on large networks."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.equations import new_evaluation
from tieline.grid.opf.injections import Kind
from tieline.grid.opf.model import ANGLE, VOLTAGE, Problem
from tieline.grid.opf.newton import NewtonSystem, assemble
from tieline.numerics.block_ldl import factor, solve

P = {"margin": 0.1, "vw": 10.0, "loss": 1.02, "flow": 0.0, "vmargin": 0.1}


def starting_state(problem: Problem, system: NewtonSystem) -> Floats:
    state = np.zeros(len(problem.held))
    power = problem.injection_part(state)
    power[:] = _dispatch(problem)
    problem.bus_part(state)[:, :2] = _voltages(problem, system, power)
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
    load = P["loss"] * np.bincount(problem.topology.island[problem.buses], demand)
    least = np.bincount(island, lower * is_active, len(load))
    room = np.bincount(island, (upper - lower) * is_active, len(load))
    share = (load - least) / np.maximum(room, 1e-9)
    wanted = np.where(is_active, lower + share[island] * (upper - lower), 0)
    return _inside(wanted, lower, upper, P["margin"])


def _voltages(problem: Problem, system: NewtonSystem, power: Floats) -> Floats:
    """Angles and log voltages by one solve with the network's Laplacian.

    They minimise ½·Σ |y|·((δ − shift)² + (Δlog V − log ratio)²) less the work of the injections on
    the angles, with each voltage drawn lightly to the middle of its range.
    """
    model, buses, branches = problem.model, problem.buses, problem.network.branches
    count, island = len(buses), problem.topology.island[buses]
    lower = np.maximum(problem.network.buses.vm_min_pu[buses], 0)
    upper = problem.network.buses.vm_max_pu[buses]
    middle = np.clip((np.maximum(lower, 0.8) + np.minimum(upper, 1.2)) / 2, lower, upper)
    strength = 1 / np.hypot(branches.r_pu[problem.branches], branches.x_pu[problem.branches])

    laplacian = new_evaluation(model)
    laplacian.branch_curvature[:] = np.outer(strength, [1, 0, 0, 1, -1, 1])
    laplacian.voltage_curvature[:] = P["vw"]
    assemble(model, laplacian, np.zeros(len(model.bound)), 1e-12, 1.0, system)
    factor(system.matrix)

    def spread(per_branch: Floats) -> Floats:
        start, end = model.ends.T
        net = np.bincount(start, per_branch, count) - np.bincount(end, per_branch, count)
        return net.astype(float)

    net = -model.demand[:, 0] - model.shunt[:, 0]
    for side, column in enumerate((0, 2)):
        net += np.bincount(model.injection_bus[:, side], model.effect[:, column] * power, count)
    net -= (np.bincount(island, net) / np.bincount(island))[island]
    net *= P["flow"]
    solution = np.zeros((count, 4))
    solution[:, ANGLE] = net + spread(strength * branches.shift_rad[problem.branches])
    # Voltages are solved for as changes from the middle, where those that are held must stay.
    log_middle = np.log(middle)
    offset = log_middle[model.ends[:, 0]] - log_middle[model.ends[:, 1]]
    solution[:, VOLTAGE] = spread(strength * (np.log(branches.ratio[problem.branches]) - offset))
    solve(system.matrix, solution.ravel())
    voltage = _inside(middle * np.exp(solution[:, VOLTAGE]), lower, upper, P["vmargin"])
    return np.column_stack([solution[:, ANGLE], voltage])
