"""The last steps of reading, the same for every format."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.grid.network import BusKind, Network
from tieline.grid.readers.columns import listed
from tieline.grid.topology import find_topology
from tieline.grid.validation import validate

_LARGE_SHIFT_RAD = np.radians(25)  # vector groups turn by multiples of 30°


def finished(network: Network) -> Network:
    return _with_turned_angles(_with_references_noted(validate(network)))


def _with_references_noted(network: Network) -> Network:
    is_marked = network.buses.kind == BusKind.REFERENCE
    if is_marked.sum() < 2:
        return network
    topology = find_topology(network)
    is_marked[topology.references] = False
    extra = network.buses.number[is_marked & topology.buses]
    note = (
        "An island has one reference bus here. These others hold their scheduled power, "
        f"not their angle: {listed(extra.tolist())}."
    )
    is_new = extra.size and note not in network.notes  # an export carries its notes
    return replace(network, notes=(*network.notes, note)) if is_new else network


def _with_turned_angles(network: Network) -> Network:
    """Carry the transformers' vector groups into starting angles that ignore them.

    Started 150° off, Newton's method can find the low-voltage solution, which balances too.
    """
    buses, branches = network.buses, network.branches
    is_large = np.abs(branches.shift_rad) > _LARGE_SHIFT_RAD
    if not (is_large & branches.in_service & _is_far_off(network, buses.va_rad)).any():
        return network
    topology, neighbours = find_topology(network), defaultdict(list)
    for row in np.flatnonzero(topology.branches):
        start, end, shift_rad = (
            branches.from_bus[row],
            branches.to_bus[row],
            branches.shift_rad[row],
        )
        neighbours[start].append((end, -shift_rad * is_large[row]))
        neighbours[end].append((start, shift_rad * is_large[row]))
    va_rad, pending = buses.va_rad.copy(), topology.references.tolist()
    reached = set(pending)
    for bus in pending:
        for other, step_rad in neighbours[bus]:
            if other not in reached:
                va_rad[other] = va_rad[bus] + step_rad
                reached.add(other)
                pending.append(other)
    # A phase shifter within a mesh drives power round it, and no angles make that vanish.
    if (_is_far_off(network, va_rad) & topology.branches).any():
        return network
    return replace(network, buses=replace(buses, va_rad=va_rad))


def _is_far_off(network: Network, va_rad: Floats) -> Bools:
    branches = network.branches
    across_rad = va_rad[branches.from_bus] - branches.shift_rad - va_rad[branches.to_bus]
    is_far: Bools = np.cos(across_rad) < np.cos(_LARGE_SHIFT_RAD)
    return is_far
