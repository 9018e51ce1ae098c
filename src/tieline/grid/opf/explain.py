"""From a solver's vectors to prices, the worth of limits, and remedies for infeasibility."""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.check import MISMATCH_TOLERANCE_PU, Check, LimitKind, element_names, limits_at
from tieline.grid.network import Network
from tieline.grid.opf.costs import cost_per_hour, polynomial_values
from tieline.grid.opf.equations import evaluate, new_evaluation
from tieline.grid.opf.injections import Kind
from tieline.grid.opf.model import (
    ANGLE_MAX,
    ANGLE_MIN,
    LOWER,
    PRICE_P,
    PRICE_Q,
    UPPER,
    VOLTAGE,
    Problem,
    Solution,
)
from tieline.grid.opf.result import Optimum, Remedy
from tieline.grid.point import OperatingPoint, mismatch_pu
from tieline.grid.topology import Topology

# A change below this is the solver's rounding.
NEGLIGIBLE_PU = 1e-6

_LIMITS_OF = {
    Kind.GENERATOR_P: (LimitKind.P_MAX, LimitKind.P_MIN),
    Kind.GENERATOR_Q: (LimitKind.Q_MAX, LimitKind.Q_MIN),
    Kind.DC_LINE_P: (LimitKind.DC_P_MAX, LimitKind.DC_P_MIN),
    Kind.DC_LINE_Q_FROM: (LimitKind.DC_Q_FROM_MAX, LimitKind.DC_Q_FROM_MIN),
    Kind.DC_LINE_Q_TO: (LimitKind.DC_Q_TO_MAX, LimitKind.DC_Q_TO_MIN),
}


def describe_optimum(
    problem: Problem, solution: Solution, point: OperatingPoint, check: Check
) -> Optimum:
    prices = np.zeros((2, len(problem.network.buses)))
    prices[:, problem.buses] = problem.bus_part(solution.state)[:, [PRICE_P, PRICE_Q]].T
    worth = _worth_of_branch_limits(problem, solution) | _worth_of_voltage_limits(problem, solution)
    worth |= _worth_of_injection_limits(problem, solution)
    cost = cost_per_hour(problem.network, point)
    return Optimum(point, check, cost, solution.gap, prices[0], prices[1], worth)


def _worth_of_branch_limits(problem: Problem, solution: Solution) -> dict[LimitKind, Floats]:
    y = np.zeros((len(problem.network.branches), 4))
    y[problem.branches] = problem.split_limits(solution.multipliers).branches
    return {
        # At the limit, the row |S|²/rating² falls by 2/rating for each unit of rating.
        LimitKind.RATING: 2 * (y[:, 0] + y[:, 1]) / problem.network.branches.rate_a_pu,
        LimitKind.ANGLE_MAX: y[:, ANGLE_MAX],
        LimitKind.ANGLE_MIN: y[:, ANGLE_MIN],
    }


def _worth_of_voltage_limits(problem: Problem, solution: Solution) -> dict[LimitKind, Floats]:
    y = problem.split_limits(solution.multipliers).buses
    upwards = y[:, UPPER] - y[:, LOWER]
    is_held = ~np.isnan(problem.bus_part(problem.held)[:, VOLTAGE])
    if is_held.any():
        # A voltage that is held has no multiplier: the gradient that is left over takes its place.
        at = new_evaluation(problem.model)
        evaluate(problem.model, solution.state, solution.multipliers, 1.0, at)
        upwards[is_held] = -problem.bus_part(at.gradient)[is_held, VOLTAGE]
    worth = np.zeros((2, len(problem.network.buses)))
    worth[:, problem.buses] = np.maximum([upwards, -upwards], 0)
    return {LimitKind.VOLTAGE_MAX: worth[0], LimitKind.VOLTAGE_MIN: worth[1]}


def _worth_of_injection_limits(problem: Problem, solution: Solution) -> dict[LimitKind, Floats]:
    """What an injection earns at the buses' prices, less its marginal cost.

    Of an element's segments the last earns least and the first most, and those meet its limits.
    """
    model, injections, network = problem.model, problem.injections, problem.network
    buses = problem.bus_part(solution.state)
    prices = buses[model.injection_bus[:, [0, 0, 1]], [PRICE_P, PRICE_Q, PRICE_P]]
    marginal = polynomial_values(model.cost, problem.injection_part(solution.state), derivative=1)
    profit = (prices * model.effect).sum(axis=1) - marginal
    worth = {}
    for kind, limits in _LIMITS_OF.items():
        count = len(network.dc_lines if kind >= Kind.DC_LINE_P else network.generators)
        chosen = injections.kind == kind
        for limit, sign in zip(limits, (1, -1), strict=True):
            least = np.full(count, np.inf)
            np.minimum.at(least, injections.element[chosen], sign * profit[chosen])
            worth[limit] = np.where(np.isfinite(least) & (least > 0), least, 0)
    return worth


def read_remedy(problem: Problem, solution: Solution) -> Remedy | None:
    """The changes that a solution of the elastic problem makes; None unless its power balances."""
    network, buses = problem.network, problem.network.buses
    point = problem.operating_point(solution.state)
    power = problem.injection_part(solution.state)
    shed = problem.injections.sum_by_element(Kind.SHED_LOAD, power, len(buses))
    kept = 1 - np.divide(shed, buses.p_load_pu, out=np.zeros(len(buses)), where=shed != 0)
    served = replace(buses, p_load_pu=buses.p_load_pu * kept, q_load_pu=buses.q_load_pu * kept)
    if not np.abs(mismatch_pu(replace(network, buses=served), point)).max() < MISMATCH_TOLERANCE_PU:
        return None
    relaxed = {
        kind: np.where(limit.margin < -NEGLIGIBLE_PU, -limit.margin, 0)
        for kind, limit in limits_at(network, point).items()
    }
    return Remedy(point, np.where(shed > NEGLIGIBLE_PU, shed, 0), relaxed)


def contradiction(network: Network, topology: Topology) -> str | None:
    """Why the data alone leave nothing to solve."""
    if not topology.buses.any():
        return "No generator is in service."
    buses, units, lines = network.buses, network.generators, network.dc_lines
    branches = network.branches
    for kind, lower, upper, live in (
        (LimitKind.VOLTAGE_MIN, buses.vm_min_pu, buses.vm_max_pu, topology.buses),
        (LimitKind.P_MIN, units.p_min_pu, units.p_max_pu, topology.generators),
        (LimitKind.Q_MIN, units.q_min_pu, units.q_max_pu, topology.generators),
        (LimitKind.ANGLE_MIN, branches.angle_min_rad, branches.angle_max_rad, topology.branches),
        (LimitKind.DC_P_MIN, lines.p_min_pu, lines.p_max_pu, topology.dc_lines),
        (LimitKind.DC_Q_FROM_MIN, lines.q_from_min_pu, lines.q_from_max_pu, topology.dc_lines),
        (LimitKind.DC_Q_TO_MIN, lines.q_to_min_pu, lines.q_to_max_pu, topology.dc_lines),
    ):
        if (crossed := np.flatnonzero(live & (lower > upper + NEGLIGIBLE_PU))).size:
            name = element_names(network, kind)[crossed[0]]
            return f"The {kind} limit of {name} is above its maximum. Correct one of the two."
    return None


def shortfall(network: Network, topology: Topology) -> str | None:
    """A proof of infeasibility that needs no solver: an island with more load than capacity."""
    buses, units, branches = network.buses, network.generators, network.branches
    conductances = (buses.g_shunt_pu, branches.r_pu, branches.g_from_pu, branches.g_to_pu)
    if topology.dc_lines.any() or any((values < 0).any() for values in conductances):
        return None
    load = np.bincount(topology.island[topology.buses], buses.p_load_pu[topology.buses])
    live = topology.generators
    capacity = np.bincount(topology.island[units.bus[live]], units.p_max_pu[live])
    island = (load - capacity).argmax()
    if load[island] <= capacity[island] + NEGLIGIBLE_PU:
        return None
    reference = buses.number[topology.references[island]]
    place = f" on the island of bus {reference}" if len(load) > 1 else ""
    return (
        f"The load{place} is {load[island] * network.base_mva:,.1f} MW, and the generators in "
        f"service can give {capacity[island] * network.base_mva:,.1f} MW at most."
    )
