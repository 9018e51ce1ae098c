"""Which buses each outage cuts off, and which bus is the reference afterwards.

Nearly every outage cuts off nothing or a small part, which a search from both sides of the gap
finds in a few steps. The few that reach the reference, or half of an island, get the full
topology analysis.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Ints
from tieline.grid.flow.events import Events
from tieline.grid.flow.lanes import compiled
from tieline.grid.flow.model import Model, Records
from tieline.grid.network import Network
from tieline.grid.security.outages import Outages, without_elements
from tieline.grid.topology import Topology, find_topology
from tieline.numerics.jit import kernel
from tieline.numerics.lane_lu import signed


class _Search(NamedTuple):
    opened_in: Ints  # per branch, the last outage that opened it
    cut_in: Ints  # per bus, the last outage that cut it off
    seen: Ints  # per bus, the last front that reached it
    fronts: Ints  # [side, :] the buses reached, in order


def find_events(network: Network, model: Model, outages: Outages) -> tuple[Events, Ints]:
    """The events of all outages, and the outages that change a reference bus or its units."""
    topology, count = model.topology, len(outages)
    intact = model.position[topology.references]
    owner, cut_bus = _small_cuts(network, model, outages)
    is_special = _needs_full_analysis(network, model, outages, owner, cut_bus)
    special, kept = np.flatnonzero(is_special), ~is_special[owner]
    owners, cut_buses = [owner[kept]], [cut_bus[kept]]
    references = np.tile(intact, (count, 1))
    for outage in special.tolist():
        cut, new = _survivors(without_elements(network, outages.elements(outage)), topology)
        references[outage] = np.where(new < 0, -1, model.position[new])
        owners.append(np.full(len(cut), outage))
        cut_buses.append(model.position[cut])
    keys = np.sort(np.concatenate(owners) << 32 | np.concatenate(cut_buses))
    cut_start = np.searchsorted(keys, np.arange(count + 1) << 32)
    events = Events(
        outages.start, outages.element, cut_start, keys & 0xFFFFFFFF, references, intact
    )
    return events, special


def _survivors(after: Network, before: Topology) -> tuple[Ints, Ints]:
    """The buses cut off and each island's reference, when its largest fed part carries on."""
    parts = find_topology(after)
    sizes = np.bincount(parts.island + 1, ~after.buses.is_star_point)[1:]
    origin = before.island[parts.references]
    has_reference = np.isin(np.arange(len(sizes)), parts.island[before.references])
    ranked = np.lexsort((~has_reference, -sizes))
    islands, first = np.unique(origin[ranked], return_index=True)
    references = np.full(len(before.references), -1)
    references[islands] = parts.references[ranked[first]]
    return np.flatnonzero(before.buses & ~np.isin(parts.island, ranked[first])), references


def _needs_full_analysis(
    network: Network, model: Model, outages: Outages, owner: Ints, cut_bus: Ints
) -> Bools:
    topology, count = model.topology, len(outages)
    is_reference = np.zeros(len(network.buses), bool)
    is_reference[topology.references] = True
    bus = model.order[cut_bus]
    island_size = np.bincount(topology.island + 1, ~network.buses.is_star_point)
    cut_share = np.bincount(owner, 1 / island_size[topology.island[bus] + 1], count)
    special = cut_share > 0.499
    special[owner[is_reference[bus]]] = True
    at_reference = np.r_[
        np.zeros(len(network.branches), bool), is_reference[network.generators.bus]
    ]
    special[outages.owner[at_reference[outages.element]]] = True
    return special


def _small_cuts(network: Network, model: Model, outages: Outages) -> tuple[Ints, Ints]:
    """Pairs of an outage and a bus that it parts from the rest."""
    branches, size = network.branches, len(network.buses)
    terminals = model.position[np.column_stack([branches.from_bus, branches.to_bus])]
    terminals[~model.topology.branches] = -1
    room = 4 * (len(outages) + size)
    while True:
        search = _Search(
            np.full(len(branches), -1),
            np.full(size, -1),
            np.full(size, -1),
            np.empty((2, size), int),
        )
        cuts, anchors = np.empty((room, 2), int), np.empty(len(model.topology.references), int)
        grid = model.grid
        count = _search_all(
            grid.buses, grid.ends, terminals, outages.start, outages.element, search, anchors, cuts
        )
        if count <= room:
            return cuts[:count, 0], cuts[:count, 1]
        room = count


@kernel(_nrt=False)
def _search_all(
    buses: Records,
    ends: Records,
    terminals: Ints,
    start: Ints,
    element: Ints,
    search: _Search,
    anchors: Ints,
    cuts: Ints,
) -> int:
    """Test each end of an opened branch against an anchor, an end that is not yet cut off."""
    count, front = 0, signed(0)
    for outage in range(len(start) - 1):
        for island in range(len(anchors)):
            anchors[island] = -1
        for index in range(start[outage], start[outage + 1]):
            if element[index] < len(terminals):
                search.opened_in[element[index]] = outage
        for index in range(2 * start[outage], 2 * start[outage + 1]):
            branch = element[index // 2]
            bus = terminals[branch, index % 2] if branch < len(terminals) else -1
            if bus < 0 or search.cut_in[bus] == outage:
                continue
            island = buses[bus].island
            if anchors[island] < 0 or anchors[island] == bus:
                anchors[island] = bus
                continue
            search.fronts[0, 0], search.fronts[1, 0] = bus, anchors[island]
            side, size = _race(buses, ends, search, outage, front)
            front += 2
            if side == 1:
                anchors[island] = bus
            for place in range(size):
                search.cut_in[search.fronts[side, place]] = outage
                if count < len(cuts):
                    cuts[count, 0], cuts[count, 1] = outage, search.fronts[side, place]
                count += 1
    return count


@compiled
def _race(
    buses: Records, ends: Records, search: _Search, outage: int, front: int
) -> tuple[int, int]:
    """Grow two fronts in turn. Returns the side that runs out and its size; size 0 if they meet."""
    search.seen[search.fronts[0, 0]], search.seen[search.fronts[1, 0]] = front, front + 1
    turn, size, other_size = 0, 1, 1
    while turn // 2 < size:
        side = turn % 2
        bus = buses[search.fronts[side, turn // 2]]
        for index in range(signed(bus.first_end), bus.last_end):
            end = ends[index]
            if search.opened_in[end.branch] == outage or search.seen[end.far] == front + side:
                continue
            if search.seen[end.far] >= front:
                return 0, 0
            search.seen[end.far], search.fronts[side, size] = front + side, end.far
            size += 1
        turn, size, other_size = turn + 1, other_size, size
    return turn % 2, size
