"""Reduce solved lanes to their extremes and violations, so that no outage keeps its voltages."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.flow.lanes import Lanes, compiled
from tieline.grid.flow.model import Model, Records, indices, records
from tieline.grid.flow.newton import plus_product
from tieline.grid.network import Network
from tieline.numerics import simd
from tieline.numerics.lane_lu import LANES, inlined, load_pair, signed
from tieline.numerics.simd import Vector

HIT = np.dtype([("outage", "i4"), ("element", "i4"), ("square", "f8")])


class Bounds(NamedTuple):
    """Loadings as shares of the rating and voltages in per unit, in the network's order."""

    loading: Floats
    low: Floats
    high: Floats


class Watch(NamedTuple):
    """What to look at. All bounds are squared, as the quantities are."""

    branches: Records
    buses: Records


class Hits(NamedTuple):
    """The values to report. Those that do not fit are still counted."""

    found: Records  # `element` is a branch, or the number of branches plus the network's bus
    total: Ints


def build_watch(
    network: Network, model: Model, rating_pu: Floats, allowed: Bounds, quiet: Bounds
) -> Watch:
    """A value outside `allowed` marks its outage; one outside `quiet` is also reported."""
    start, end = model.position[network.branches.from_bus], model.position[network.branches.to_bus]
    rated = np.flatnonzero(model.topology.branches & np.isfinite(rating_pu))
    rated = rated[np.argsort(np.minimum(start, end)[rated] << 32 | rated)]
    ports = {name: (y[rated] / rating_pu[rated]) for name, y in model.ports._asdict().items()}
    branches = records(
        **ports,
        allowed=allowed.loading[rated] ** 2,
        quiet=quiet.loading[rated] ** 2,
        start=indices(start[rated]),
        end=indices(end[rated]),
        branch=indices(rated),
    )
    real = model.order[(model.topology.buses & ~network.buses.is_star_point)[model.order]]
    buses = records(
        allowed_low=np.maximum(allowed.low[real], 0) ** 2,
        allowed_high=allowed.high[real] ** 2,
        quiet_low=np.maximum(quiet.low[real], 0) ** 2,
        quiet_high=quiet.high[real] ** 2,
        position=indices(model.position[real]),
        bus=indices(real),
    )
    return Watch(branches, buses)


def watch_nothing(network: Network, model: Model) -> Watch:
    unrated, zeros = np.full(len(network.branches), np.inf), np.zeros(len(network.buses))
    anything = Bounds(unrated, zeros, zeros + np.inf)
    return build_watch(network, model, unrated, anything, anything)


@compiled
def _report(hits: Hits, outages: Ints, bits: int, element: int, squares: Vector) -> None:
    for lane in range(LANES):
        if bits >> lane & 1:
            if hits.total[0] < len(hits.found):
                hit = hits.found[hits.total[0]]
                hit.outage, hit.element, hit.square = outages[lane], element, squares[lane]
            hits.total[0] += 1


@inlined
def _square(pair: tuple[Vector, Vector]) -> Vector:
    return pair[0] * pair[0] + pair[1] * pair[1]


@compiled
def check_branches(
    branches: Records, lanes: Lanes, bits: int, outages: Ints, rows: Records, hits: Hits
) -> None:
    """Loading is the larger end's |V|·|I| over the rating."""
    zero = simd.broadcast(0.0, LANES)
    largest = where = zero - 1.0
    breached = 0
    for index in range(len(branches)):
        branch = branches[index]
        start = load_pair(lanes.voltage, signed(branch.start))
        end = load_pair(lanes.voltage, signed(branch.end))
        into_start = plus_product(plus_product((zero, zero), branch.ff, start), branch.ft, end)
        into_end = plus_product(plus_product((zero, zero), branch.tt, end), branch.tf, start)
        square = simd.maximum(
            _square(start) * _square(into_start), _square(end) * _square(into_end)
        )
        live = bits & ~(lanes.opened[branch.branch] | lanes.roles[branch.start].dead)
        higher = live & simd.to_bits(square > largest)
        if higher:
            largest = simd.select(simd.from_bits(higher, LANES), square, largest)
            where = simd.select(simd.from_bits(higher, LANES), branch.branch, where)
        over = live & simd.to_bits(square > branch.allowed)
        if over:
            breached |= over
            loud = over & simd.to_bits(square > branch.quiet)
            if loud:
                _report(hits, outages, loud, signed(branch.branch), square)
    for lane in range(LANES):
        if bits >> lane & 1:
            row = rows[outages[lane]]
            row.max_loading, row.max_loading_branch = np.sqrt(largest[lane]), where[lane]
            row.breached |= breached >> lane & 1 != 0


@compiled
def check_buses(
    buses: Records, lanes: Lanes, bits: int, outages: Ints, rows: Records, hits: Hits
) -> None:
    highest = where_high = where_low = simd.broadcast(-1.0, LANES)
    lowest = simd.broadcast(np.inf, LANES)
    breached = 0
    for index in range(len(buses)):
        bus = buses[index]
        square = _square(load_pair(lanes.voltage, signed(bus.position)))
        live = bits & ~lanes.roles[bus.position].dead
        if live & simd.to_bits((square < lowest) | (square > highest)):
            lower = simd.from_bits(live, LANES) & (square < lowest)
            higher = simd.from_bits(live, LANES) & (square > highest)
            lowest, where_low = (
                simd.select(lower, square, lowest),
                simd.select(lower, bus.bus, where_low),
            )
            highest = simd.select(higher, square, highest)
            where_high = simd.select(higher, bus.bus, where_high)
        outside = live & simd.to_bits((square < bus.allowed_low) | (square > bus.allowed_high))
        if outside:
            breached |= outside
            loud = outside & simd.to_bits((square < bus.quiet_low) | (square > bus.quiet_high))
            if loud:
                _report(hits, outages, loud, len(lanes.opened) + bus.bus, square)
    for lane in range(LANES):
        if bits >> lane & 1:
            row = rows[outages[lane]]
            row.max_voltage, row.max_voltage_bus = np.sqrt(highest[lane]), where_high[lane]
            row.min_voltage = np.sqrt(lowest[lane]) if where_low[lane] >= 0 else np.nan
            row.min_voltage_bus = where_low[lane]
            row.breached |= breached >> lane & 1 != 0
