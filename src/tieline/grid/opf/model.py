"""The AC optimal power flow in polar form, as data. `equations` evaluates it.

    minimise    Σ cost(u)
    such that   flows(θ, V) + shunt·V² + demand − Σ effect·u = 0     at each bus, for P and Q
                |S|²/rating² ≤ 1                                     at both ends of each branch
                angle_min ≤ θ_from − θ_to ≤ angle_max
                V_min ≤ V ≤ V_max,   lower ≤ u ≤ upper
                θ is held at the reference bus of each island

The u are `Injections`. Only energised elements take part.

Two flat vectors hold a solution. The *state* has θ, V, λP and λQ for each bus, where λ is the
multiplier of its balance, and then the injections. The *limits* are rows `value ≤ bound`: four for
each branch, then two for each bus, then two for each injection.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.admittance import two_ports
from tieline.grid.network import Network
from tieline.grid.opf.injections import Injections, Kind, bid_power_factors, network_injections
from tieline.grid.point import OperatingPoint
from tieline.grid.topology import Topology

ANGLE, VOLTAGE, PRICE_P, PRICE_Q = range(4)  # a bus's part of the state
FLOW_FROM, FLOW_TO, ANGLE_MAX, ANGLE_MIN = range(4)  # a branch's limits
UPPER, LOWER = range(2)  # the limits of a bus's voltage, and of an injection
ROW_BATCH = 8  # the limits are padded to a multiple of this with rows that do not exist

# Bounds closer than this hold their variable: an interior point needs room between them.
NO_ROOM_PU = 1e-7


class Model(NamedTuple):
    """What the kernels read. Buses are numbered among the energised ones."""

    ends: Ints  # [branch, 2]
    # [branch, 3, 4]. The flows (P_from, Q_from, P_to, Q_to) are, with δ = θ_from − θ_to,
    # terms[0]·V_own² + V_from·V_to·(terms[1]·cos δ + terms[2]·sin δ).
    terms: Floats
    flow_scale: Floats  # per branch: 1/rating², or zero
    demand: Floats  # [bus, 2]
    shunt: Floats  # [bus, 2]: P and Q drawn at 1 pu
    injection_bus: Ints
    effect: Floats
    cost: Floats
    bound: Floats  # per limit; infinite where there is none


class Limits(NamedTuple):
    """Views of a vector that has a number for each limit."""

    branches: Floats  # [branch, 4]
    buses: Floats  # [bus, 2]
    injections: Floats  # [injection, 2]


class Solution(NamedTuple):
    """What a solver returns. Multipliers are per hour and per unit of their row."""

    state: Floats
    multipliers: Floats  # per limit
    iterations: int
    outcome: str  # "solved", or what went wrong
    gap: float  # between the cost and the dual objective, as a share of the cost


@dataclass(frozen=True, eq=False)
class Problem:
    network: Network
    topology: Topology
    injections: Injections
    model: Model
    buses: Ints  # the position in the network of each of the model's buses
    branches: Ints
    held: Floats  # like the state: the value of each variable that cannot move, else NaN
    # Per limit: what passing it by one unit costs; infinite where it is hard. See `elastic`.
    penalty: Floats | None = None
    guess: OperatingPoint | None = None  # whose voltages the solvers start from

    def bus_part(self, state: Floats) -> Floats:
        return state[: 4 * len(self.buses)].reshape(-1, 4)

    def injection_part(self, state: Floats) -> Floats:
        return state[4 * len(self.buses) :]

    def split_limits(self, rows: Floats) -> Limits:
        first = 4 * len(self.branches)
        second = first + 2 * len(self.buses)
        third = second + 2 * len(self.injections.kind)
        return Limits(
            rows[:first].reshape(-1, 4),
            rows[first:second].reshape(-1, 2),
            rows[second:third].reshape(-1, 2),
        )

    def turn_to_references(self, state: Floats) -> None:
        """Add to each island's angles what gives its reference bus the angle that is held."""
        angles = self.bus_part(state)[:, ANGLE]
        references = np.searchsorted(self.buses, self.topology.references)
        turn = self.bus_part(self.held)[references, ANGLE] - angles[references]
        angles += turn[self.topology.island[self.buses]]

    def operating_point(self, state: Floats) -> OperatingPoint:
        network, power = self.network, self.injection_part(state)
        voltages = np.zeros((2, len(network.buses)))
        voltages[:, self.buses] = self.bus_part(state)[:, [VOLTAGE, ANGLE]].T
        counts = [len(network.generators)] * 2 + [len(network.dc_lines)] * 3
        p, q, p_dc, q_from, q_to = (
            self.injections.sum_by_element(kind, power, count)
            for kind, count in zip(Kind, counts, strict=False)
        )
        q += bid_power_factors(network.generators)[1] * p
        return OperatingPoint(self.topology, voltages[0], voltages[1], p, q, p_dc, q_from, q_to)


def formulate(
    network: Network, topology: Topology, injections: Injections | None = None
) -> Problem:
    """The least-cost problem; or, given other injections, the same network driven by those."""
    if injections is None:
        injections = network_injections(network, topology)
    buses, branches = np.flatnonzero(topology.buses), np.flatnonzero(topology.branches)
    renumbered = np.cumsum(topology.buses) - 1
    data, lines = network.buses, network.dc_lines
    fixed_loss = np.bincount(lines.to_bus, lines.loss_fixed_pu * topology.dc_lines, len(data))
    limit_count = 4 * len(branches) + 2 * len(buses) + 2 * len(injections.kind)
    ends = np.column_stack([network.branches.from_bus, network.branches.to_bus])
    model = Model(
        ends=renumbered[ends[branches]],
        terms=_flow_terms(network, branches),
        flow_scale=network.branches.rate_a_pu[branches] ** -2.0,
        demand=np.column_stack([(data.p_load_pu + fixed_loss)[buses], data.q_load_pu[buses]]),
        shunt=np.column_stack([data.g_shunt_pu[buses], -data.b_shunt_pu[buses]]),
        injection_bus=renumbered[injections.bus],
        effect=injections.effect,
        cost=injections.cost,
        bound=np.full(limit_count + -limit_count % ROW_BATCH, np.inf),
    )
    held = np.full(4 * len(buses) + len(injections.kind), np.nan)
    problem = Problem(network, topology, injections, model, buses, branches, held)
    references = topology.references
    problem.bus_part(held)[renumbered[references], ANGLE] = data.va_rad[references]
    _set_bounds(problem)
    return problem


def _flow_terms(network: Network, branches: Ints) -> Floats:
    """S_from = conj(ff)·V_from² + conj(ft)·V_from·V_to·exp(jδ), and S_to likewise with −δ."""
    ff, ft, tf, tt = (np.conj(port[branches]) for port in two_ports(network.branches))
    terms = np.column_stack([ff, tt, ft, tf, 1j * ft, -1j * tf])
    return terms.view(np.float64).reshape(-1, 3, 4)


def _set_bounds(problem: Problem) -> None:
    buses, branches = problem.network.buses, problem.network.branches
    bound = problem.split_limits(problem.model.bound)
    bound.branches[problem.model.flow_scale > 0, :2] = 1
    bound.branches[:, ANGLE_MAX] = branches.angle_max_rad[problem.branches]
    bound.branches[:, ANGLE_MIN] = -branches.angle_min_rad[problem.branches]
    voltages = np.maximum(buses.vm_min_pu[problem.buses], 0), buses.vm_max_pu[problem.buses]
    powers = problem.injections.lower_pu, problem.injections.upper_pu
    for rows, held, (lower, upper) in (
        (bound.buses, problem.bus_part(problem.held)[:, VOLTAGE], voltages),
        (bound.injections, problem.injection_part(problem.held), powers),
    ):
        rows[:, UPPER], rows[:, LOWER] = upper, -lower
        no_room = upper - lower < NO_ROOM_PU
        held[no_room], rows[no_room] = lower[no_room], np.inf
