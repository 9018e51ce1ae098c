"""The controls of the optimal power flow, all in one form.

An *injection* is a bounded variable with a polynomial cost that feeds the balance of a bus in
fixed proportions of P and Q, and perhaps the P of a second bus. A unit's P and Q, a segment of a
cost curve, a load that bids, a DC line's transfer and load that is shed are all injections.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from tieline.common.arrays import Bools, Floats, Ints
from tieline.common.errors import InputError
from tieline.grid.check import LimitKind, element_names
from tieline.grid.network import Costs, Generators, Network
from tieline.grid.opf.costs import is_convex, kinks_pu, piece_at
from tieline.grid.topology import Topology


class Kind(IntEnum):
    GENERATOR_P = 0
    GENERATOR_Q = 1
    DC_LINE_P = 2
    DC_LINE_Q_FROM = 3
    DC_LINE_Q_TO = 4
    SHED_LOAD = 5  # the element is a bus; P and Q fall in proportion


class Injections(NamedTuple):
    """An element's power is the sum of its injections of one kind, which are listed in order."""

    kind: Ints
    element: Ints  # the position in the network's generators, DC lines or buses
    bus: Ints  # [injection, 2], positions in the network; the second repeats the first if unused
    effect: Floats  # [injection, 3]: P and Q into the first bus and P into the second, per unit
    lower_pu: Floats
    upper_pu: Floats
    cost: Floats  # [injection, k] multiplies power**k; per hour

    def sum_by_element(self, kind: Kind, values: Floats, element_count: int) -> Floats:
        chosen = self.kind == kind
        return np.bincount(self.element[chosen], values[chosen], element_count).astype(float)


def injections_of(
    kind: Kind,
    chosen: Bools,
    bus: Ints,
    bounds_pu: tuple[Floats, Floats],
    effect: tuple[ArrayLike, ArrayLike, ArrayLike],
    second_bus: Ints | None = None,
    cost: Floats | None = None,
) -> Injections:
    """One injection for each chosen element. The arguments cover all elements."""
    element = np.flatnonzero(chosen)
    buses = np.column_stack([bus, bus if second_bus is None else second_bus])
    effects = np.empty((len(bus), 3))
    effects[:, 0], effects[:, 1], effects[:, 2] = effect
    return Injections(
        np.full(len(element), kind.value),
        element,
        buses[element],
        effects[element],
        bounds_pu[0][element],
        bounds_pu[1][element],
        np.zeros((len(element), 1)) if cost is None else cost[element],
    )


def join(*parts: Injections) -> Injections:
    width = max(part.cost.shape[1] for part in parts)
    padded = (part._replace(cost=_widened(part.cost, width)) for part in parts)
    return Injections(*(np.concatenate(columns) for columns in zip(*padded, strict=True)))


def _widened(coefficients: Floats, width: int) -> Floats:
    return np.hstack([coefficients, np.zeros((len(coefficients), width - coefficients.shape[1]))])


def bid_power_factors(units: Generators) -> tuple[Bools, Floats]:
    """The loads that bid with Q tied to P, and their Q/P: that of their limits, as in MATPOWER."""
    q_limit_pu = units.q_min_pu + np.where(units.q_min_pu == 0, units.q_max_pu, 0)
    one_sided = ((units.q_min_pu == 0) | (units.q_max_pu == 0)) & np.isfinite(q_limit_pu)
    tied = units.is_dispatchable_load & one_sided
    return tied, np.divide(q_limit_pu, units.p_min_pu, out=np.zeros(len(units)), where=tied)


def network_injections(network: Network, topology: Topology) -> Injections:
    """The controls of the energised units and DC lines, with their costs."""
    return join(*_of_generators(network, topology), *_of_dc_lines(network, topology))


def _of_generators(network: Network, topology: Topology) -> list[Injections]:
    units, live = network.generators, topology.generators
    tied, q_per_p = bid_power_factors(units)
    p_bounds, q_bounds = (units.p_min_pu, units.p_max_pu), (units.q_min_pu, units.q_max_pu)
    active = injections_of(Kind.GENERATOR_P, live, units.bus, p_bounds, (1, q_per_p, 0))
    reactive = injections_of(Kind.GENERATOR_Q, live & ~tied, units.bus, q_bounds, (0, 1, 0))
    ones = np.ones(len(units))

    def name(unit: int) -> str:
        return f"the {element_names(network, LimitKind.P_MAX)[unit]}"

    return [
        _priced(active, [(network.active_costs, ones), (network.reactive_costs, q_per_p)], name),
        _priced(reactive, [(network.reactive_costs, ones)], name),
    ]


def _of_dc_lines(network: Network, topology: Topology) -> list[Injections]:
    lines, live = network.dc_lines, topology.dc_lines
    if not live.any():
        return []
    start, end = lines.from_bus, lines.to_bus
    bounds, effect = (lines.p_min_pu, lines.p_max_pu), (-1, 0, 1 - lines.loss_share)
    transfer = injections_of(Kind.DC_LINE_P, live, start, bounds, effect, second_bus=end)
    from_bounds = lines.q_from_min_pu, lines.q_from_max_pu
    to_bounds = lines.q_to_min_pu, lines.q_to_max_pu

    def name(line: int) -> str:
        return str(element_names(network, LimitKind.DC_P_MAX)[line])

    return [
        _priced(transfer, [(network.dc_line_costs, np.ones(len(lines)))], name),
        injections_of(Kind.DC_LINE_Q_FROM, live, start, from_bounds, (0, 1, 0)),
        injections_of(Kind.DC_LINE_Q_TO, live, end, to_bounds, (0, 1, 0)),
    ]


def _priced(
    whole: Injections, curves: list[tuple[Costs | None, Floats]], name: Callable[[int], str]
) -> Injections:
    """Give injections the cost Σ curve(factor·power), split into segments where that has kinks."""
    terms = [(costs, factor) for costs, factor in curves if costs is not None]
    width = max([1, *(costs.polynomial.shape[1] for costs, _ in terms)])
    cost = np.zeros((len(whole.element), width))
    piecewise = np.zeros(len(cost), bool)
    for costs, factor in terms:
        scaled = costs.polynomial * factor[:, None] ** np.arange(costs.polynomial.shape[1])
        cost += _widened(scaled, width)[whole.element]
        piecewise |= costs.point_count[whole.element] > 0
    whole = whole._replace(cost=cost)
    if not piecewise.any():
        return whole
    split = [_segments(_rows(whole, [row]), terms, name) for row in np.flatnonzero(piecewise)]
    return join(_rows(whole, np.flatnonzero(~piecewise)), *split)


def _rows(injections: Injections, rows: ArrayLike) -> Injections:
    return Injections(*(column[np.asarray(rows)] for column in injections))


def _segments(
    one: Injections, terms: list[tuple[Costs, Floats]], name: Callable[[int], str]
) -> Injections:
    """The first segment is the power up to the first kink; each other one adds to it from zero."""
    element, lower, upper = one.element[0], one.lower_pu[0], one.upper_pu[0]
    if not all(is_convex(costs, element) for costs, _ in terms):
        raise InputError(
            f"The piecewise-linear cost of {name(element)} is not convex: a later segment is "
            "cheaper than an earlier one. Give it slopes that never fall, or a polynomial cost."
        )
    curves = [(costs, factor[element]) for costs, factor in terms]
    kinks = np.unique(np.concatenate([[], *(kinks_pu(c, element) / f for c, f in curves if f)]))
    edges = np.r_[lower, kinks[(kinks > lower) & (kinks < upper)], upper]
    origins = np.r_[0.0, edges[1:-1]]
    inside = np.clip(edges, -1e6, 1e6)
    cost = np.zeros((len(origins), max(2, one.cost.shape[1])))
    for segment, origin in enumerate(origins):
        for costs, factor in curves:
            piece = piece_at(costs, element, factor * inside[segment : segment + 2].mean())
            shifted = piece(Polynomial([factor * origin, factor])).coef.astype(float)
            cost[segment, : len(shifted)] += shifted
    cost[1:, 0] = 0
    return _rows(one, [0] * len(origins))._replace(
        lower_pu=edges[:-1] - origins, upper_pu=edges[1:] - origins, cost=cost
    )
