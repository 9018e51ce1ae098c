"""Which parts of a network are energised, and which bus is the reference of each."""

from dataclasses import dataclass

import numpy as np

from tieline.common.arrays import Bools, Ints
from tieline.common.clock import not_timed
from tieline.grid.network import BusKind, Network


@dataclass(frozen=True, eq=False)
class Topology:
    """The masks hold the elements that are in service on an island with a generator."""

    island: Ints  # per bus; −1 where it is dead
    references: Ints  # per island, a bus position
    buses: Bools
    generators: Bools
    branches: Bools
    dc_lines: Bools


def connected_parts(bus_count: int, start: Ints, end: Ints) -> Ints:
    """For each bus, a label from zero that it shares with all that these links join it to."""
    with not_timed():
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(start)), (start, end)), (bus_count, bus_count))
    part: Ints = connected_components(graph, directed=False)[1].astype(np.int64)
    return part


def find_topology(network: Network) -> Topology:
    buses, units, lines = network.buses, network.generators, network.dc_lines
    start, end = network.branches.from_bus, network.branches.to_bus
    usable = buses.kind != BusKind.ISOLATED
    closed = network.branches.in_service & usable[start] & usable[end]
    part = connected_parts(len(buses), start[closed], end[closed])

    sources = units.in_service & usable[units.bus] & ~units.is_dispatchable_load
    capacity_pu = np.bincount(units.bus[sources], units.p_max_pu[sources], len(buses))
    candidates = np.unique(units.bus[sources])
    # The file's reference if it has a unit, else the largest capacity, else the lowest number.
    unmarked = buses.kind[candidates] != BusKind.REFERENCE
    ranked = candidates[np.lexsort((buses.number[candidates], -capacity_pu[candidates], unmarked))]
    fed_parts, first = np.unique(part[ranked], return_index=True)

    island_of_part = np.full(part.max() + 1, -1)
    island_of_part[fed_parts] = np.arange(len(fed_parts))
    live = island_of_part[part] >= 0
    return Topology(
        island=island_of_part[part],
        references=ranked[first],
        buses=live,
        generators=units.in_service & live[units.bus],
        branches=closed & live[start],
        dc_lines=lines.in_service & live[lines.from_bus] & live[lines.to_bus],
    )
