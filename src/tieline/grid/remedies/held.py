"""A power flow as an optimisation: with the set points held, the least load to shed for a solution.

Newton's method only says that it found none. This says how far away one is, and the multipliers
say what would bring it nearer. A station may fall below its voltage set point, as it does at its
reactive maximum. The reference bus takes the surplus.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.grid.flow.units import list_units, reactive_ranges_pu, voltage_set_points_pu
from tieline.grid.network import Network
from tieline.grid.opf.costs import polynomial_values
from tieline.grid.opf.elastic import load_shedding
from tieline.grid.opf.injections import Kind, injections_of, join, network_injections
from tieline.grid.opf.model import PRICE_P, PRICE_Q, UPPER, Problem, Solution, formulate
from tieline.grid.opf.solve import METHODS
from tieline.grid.topology import Topology, find_topology

# Against 1 for a unit of load shed. The first is for a plant that is cut off from its load, the
# second for a station at its reactive minimum, whose voltage rises above the set point.
_PRICE_OF_BACKING_OFF = 3.0
_PRICE_OF_RISING = 30.0
_HIGHEST_VOLTAGE_PU = 1.3
# A narrower range is no use, and starts an interior point with huge multipliers.
LEAST_RANGE_PU = 1e-4


class Distance(NamedTuple):
    """How far a network is from a solution. Slopes are those of `total_pu`, for each bus."""

    total_pu: float  # the load shed, and the generation backed off at its price
    shed_pu: Floats
    by_p_load: Floats
    by_q_load: Floats
    by_set_point: Floats


def distance_to_solution(
    network: Network, q_limits: bool, lowest_voltage_pu: Floats | float, recover: bool = False
) -> Distance | None:
    """None where the optimisation fails too."""
    problem = _held_problem(network, find_topology(network), q_limits, lowest_voltage_pu)
    solution = solve_problem(problem, recover)
    if solution is None:
        return None
    power_pu, count = problem.injection_part(solution.state), len(network.buses)
    y = problem.split_limits(solution.multipliers).buses
    holds = _holds_voltage(network, problem.topology)[problem.buses]
    slopes = np.zeros((3, count))
    slopes[:2, problem.buses] = problem.bus_part(solution.state)[:, [PRICE_P, PRICE_Q]].T
    slopes[2, problem.buses] = -y[:, UPPER] * holds
    return Distance(
        float(polynomial_values(problem.model.cost, power_pu).sum()),
        problem.injections.sum_by_element(Kind.SHED_LOAD, power_pu, count),
        *slopes,
    )


def solve_problem(problem: Problem, recover: bool) -> Solution | None:
    """By the native method and, with `recover`, by Ipopt where that fails."""
    for method in METHODS["native"] + METHODS["ipopt"][:recover]:
        solution = method.run(problem)
        if solution.outcome == "solved":
            return solution
    return None


def without_costs(network: Network) -> Network:
    return replace(network, active_costs=None, reactive_costs=None, dc_line_costs=None)


def _holds_voltage(network: Network, topology: Topology) -> Bools:
    units = list_units(network, topology)
    return units.per_bus(units.regulates, len(network.buses)) > 0


def _held_problem(
    network: Network, topology: Topology, q_limits: bool, lowest_voltage_pu: Floats | float
) -> Problem:
    generators, count = network.generators, len(network.buses)
    holds = _holds_voltage(network, topology)
    set_pu = voltage_set_points_pu(list_units(network, topology), count)
    unlimited = np.full(len(network.branches), np.inf)
    held = replace(
        _outputs_held(network, topology, q_limits),
        buses=replace(
            network.buses,
            vm_min_pu=np.minimum(lowest_voltage_pu, np.where(holds, set_pu - 0.01, np.inf)),
            vm_max_pu=np.where(holds, set_pu, _HIGHEST_VOLTAGE_PU),
        ),
        branches=replace(
            network.branches, rate_a_pu=unlimited, angle_min_rad=-unlimited, angle_max_rad=unlimited
        ),
    )
    backing_off = injections_of(
        Kind.GENERATOR_P,
        topology.generators & (generators.p_pu > LEAST_RANGE_PU),
        generators.bus,
        (-generators.p_pu, np.zeros(len(generators))),
        (1, 0, 0),
        cost=np.tile([0, -_PRICE_OF_BACKING_OFF], (len(generators), 1)),
    )
    controls = network_injections(without_costs(held), topology)
    problem = formulate(
        held, topology, join(controls, backing_off, load_shedding(held, topology, 1))
    )
    penalty = np.full(len(problem.model.bound), np.inf)
    problem.split_limits(penalty).buses[:, UPPER] = _PRICE_OF_RISING
    return replace(problem, penalty=penalty)


def _outputs_held(network: Network, topology: Topology, q_limits: bool) -> Network:
    """The network with the limits of its units set to what a power flow allows them."""
    generators, lines = network.generators, network.dc_lines
    units, count = list_units(network, topology), len(generators)
    at_reference = np.flatnonzero(
        units.live & units.is_source & np.isin(units.bus, topology.references)
    )
    free = np.zeros(len(units.bus))
    free[at_reference[np.unique(units.bus[at_reference], return_index=True)[1]]] = np.inf
    low_pu, high_pu = reactive_ranges_pu(units, q_limits)
    if not q_limits:
        low_pu, high_pu = np.where(units.regulates, [[-np.inf], [np.inf]], low_pu)
    sections = [count, count + len(lines)]
    q_min, from_min, to_min = np.split(low_pu - free, sections)
    q_max, from_max, to_max = np.split(high_pu + free, sections)
    return replace(
        network,
        generators=replace(
            generators,
            p_min_pu=generators.p_pu - free[:count],
            p_max_pu=generators.p_pu + free[:count],
            q_min_pu=q_min,
            q_max_pu=q_max,
        ),
        dc_lines=replace(
            lines,
            p_min_pu=lines.p_pu,
            p_max_pu=lines.p_pu,
            q_from_min_pu=from_min,
            q_from_max_pu=from_max,
            q_to_min_pu=to_min,
            q_to_max_pu=to_max,
        ),
    )
