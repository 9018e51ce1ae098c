"""The elastic problem: the least load to shed, and limits to pass, for the network to have a state.

Generation is free in it. Its optimum is zero exactly when the optimal power flow is feasible.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tieline.grid.network import Network
from tieline.grid.opf.injections import Injections, Kind, injections_of, join, network_injections
from tieline.grid.opf.model import LOWER, NO_ROOM_PU, Problem, formulate
from tieline.grid.topology import Topology

# 0.01 pu past a voltage limit, or 0.01 rad past an angle limit, weighs as 0.1 pu of power.
_VOLTAGE_WEIGHT = _ANGLE_WEIGHT = 10.0


class Prices(NamedTuple):
    """Per unit of power. What is a hundred times dearer is used only where nothing else helps."""

    shedding: float
    limits: float  # infinite to keep every limit hard


SHED_LOAD = Prices(shedding=1.0, limits=100.0)
RELAX_LIMITS = Prices(shedding=100.0, limits=1.0)


def load_shedding(network: Network, topology: Topology, cost_per_pu: float) -> Injections:
    """At each bus that consumes, up to all its load may go, P and Q in proportion."""
    buses = network.buses
    consumes = topology.buses & (buses.p_load_pu > 0)
    q_per_p = np.divide(buses.q_load_pu, buses.p_load_pu, out=np.zeros(len(buses)), where=consumes)
    bounds = np.zeros(len(buses)), buses.p_load_pu
    cost = np.tile([0, cost_per_pu], (len(buses), 1))
    return injections_of(
        Kind.SHED_LOAD, consumes, np.arange(len(buses)), bounds, (1, q_per_p, 0), cost=cost
    )


def elastic_problem(network: Network, topology: Topology, prices: Prices) -> Problem:
    free = replace(network, active_costs=None, reactive_costs=None, dc_line_costs=None)
    own = network_injections(free, topology)
    # A unit that makes no active power, such as a condenser or a load, is not asked to.
    can_give = (own.kind != Kind.GENERATOR_P) | (own.upper_pu > 0)
    can_give &= np.isfinite(prices.limits)
    # A fixed output or voltage becomes a narrow range, so that it has limits that can be passed.
    room = np.maximum(own.upper_pu, own.lower_pu + 2 * NO_ROOM_PU * can_give)
    if np.isfinite(prices.limits):
        highest = np.maximum(network.buses.vm_max_pu, network.buses.vm_min_pu + 2 * NO_ROOM_PU)
        network = replace(network, buses=replace(network.buses, vm_max_pu=highest))
    shedding = load_shedding(network, topology, prices.shedding)
    problem = formulate(network, topology, join(own._replace(upper_pu=room), shedding))

    penalty = np.full(len(problem.model.bound), np.inf)
    part = problem.split_limits(penalty)
    # The row is |S|²/rating², so one unit of it is half the rating.
    part.branches[:, :2] = prices.limits * network.branches.rate_a_pu[problem.branches, None] / 2
    part.branches[:, 2:] = prices.limits * _ANGLE_WEIGHT
    part.buses[:] = prices.limits * _VOLTAGE_WEIGHT
    part.injections[np.flatnonzero(can_give)] = prices.limits
    # Asking a unit to consume is a last resort.
    idles = (own.kind == Kind.GENERATOR_P) & (own.lower_pu == 0)
    part.injections[np.flatnonzero(idles), LOWER] *= 10
    return replace(problem, penalty=penalty)
