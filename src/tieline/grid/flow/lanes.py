"""The state of sixteen power flows that run side by side, and how a lane is made fresh."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.flow.model import Grid, Records
from tieline.numerics import simd
from tieline.numerics.jit import step
from tieline.numerics.lane_lu import LANES, load_pair, store_pair

compiled = step(_nrt=False)

# What a bus does, with one bit a lane.
_ROLE = np.dtype(
    [
        ("holds", "u2"),  # keeps its voltage at the set point
        ("at_max", "u2"),  # otherwise gives its most reactive power, and not its least
        ("fixed", "u2"),  # keeps its angle, and has no power balance: a reference, or dead
        ("dead", "u2"),
    ]
)


class Lanes(NamedTuple):
    """Floats are flat arrays of vectors, or of pairs of vectors for `load_pair`."""

    voltage: Floats  # per bus: real, imaginary
    roles: Records  # per bus
    opened: Records  # per branch, one bit a lane
    p_scheduled: Floats  # per station
    q_range: Floats  # per station: least, most
    produced: Floats  # per station: the P and Q that the last voltages call for
    releases: Records  # [lane, station]: how often it took its voltage back
    load_kept: Floats  # per island, the share that was not shed


def allocate_lanes(grid: Grid, branch_count: int, island_count: int) -> Lanes:
    def vectors(count: int) -> Floats:
        return simd.aligned_zeros((count * LANES,), np.float64)

    stations = len(grid.stations)
    return Lanes(
        voltage=vectors(2 * len(grid.buses)),
        roles=np.zeros(len(grid.buses), _ROLE),
        opened=np.zeros(branch_count, np.uint16),
        p_scheduled=vectors(stations),
        q_range=vectors(2 * stations),
        produced=vectors(2 * stations),
        releases=np.zeros((LANES, stations), np.uint8),
        load_kept=vectors(island_count),
    )


@compiled
def reset(stations: Records, start: Records, lanes: Lanes, bits: int) -> None:
    """Put the lanes whose bits are set back to the starting state, with nothing out."""
    fresh, others = simd.from_bits(bits, LANES), ~bits
    for bus in range(len(start)):
        first, role = start[bus], lanes.roles[bus]
        real, imag = load_pair(lanes.voltage, bus)
        real = simd.select(fresh, first.voltage.real, real)
        store_pair(lanes.voltage, bus, (real, simd.select(fresh, first.voltage.imag, imag)))
        role.holds = role.holds & others | bits * first.holds
        role.at_max = role.at_max & others | bits * first.at_max
        role.fixed = role.fixed & others | bits * first.fixed
        role.dead = role.dead & others | bits * first.dead
    for index in range(len(stations)):
        station = stations[index]
        scheduled = simd.load(lanes.p_scheduled, index, LANES)
        simd.store(lanes.p_scheduled, index, simd.select(fresh, station.p, scheduled))
        least, most = load_pair(lanes.q_range, index)
        least = simd.select(fresh, station.q_min, least)
        store_pair(lanes.q_range, index, (least, simd.select(fresh, station.q_max, most)))
    for branch in range(len(lanes.opened)):
        lanes.opened[branch] &= others
    for island in range(len(lanes.load_kept) // LANES):
        kept = simd.load(lanes.load_kept, island, LANES)
        simd.store(lanes.load_kept, island, simd.select(fresh, 1.0, kept))
