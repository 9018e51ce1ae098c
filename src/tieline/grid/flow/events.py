"""Apply an outage to a fresh lane: open its branches, drop what it cuts off, make up the power."""

from typing import Any, NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.grid.flow.lanes import Lanes, compiled
from tieline.grid.flow.model import NO_RANGE_PU, Grid, Records
from tieline.numerics.lane_lu import LANES

_NEGLIGIBLE_PU = 1e-9


class Events(NamedTuple):
    """What happens in each outage. Buses go by the kernels' positions."""

    start: Ints  # outage k has the elements from start[k] up to start[k + 1]
    element: Ints  # a branch, or the number of branches plus a generator
    cut_start: Ints
    cut_bus: Ints  # the buses that are de-energised
    references: Ints  # [outage, island]; −1 where the whole island is lost
    intact_references: Ints


class Dispatch(NamedTuple):
    p: Floats  # [lane, unit]
    tripped: Bools  # [lane, unit]
    deficit: Floats  # per island, for the outage at hand
    load: Floats  # per island, what is left to shed
    intact_load: Floats


def allocate_dispatch(grid: Grid, intact_load_pu: Floats) -> Dispatch:
    p_pu = np.tile(grid.units["p"], (LANES, 1))
    scratch = np.zeros((2, len(intact_load_pu)))
    return Dispatch(p_pu, np.zeros(p_pu.shape, bool), scratch[0], scratch[1], intact_load_pu)


def no_outage(references: Ints) -> Events:
    nothing, start = np.zeros(0, np.int64), np.zeros(2, np.int64)
    return Events(start, nothing, start, nothing, references[None, :].copy(), references)


@compiled
def open_and_cut(
    buses: Records,
    events: Events,
    outage: int,
    lanes: Lanes,
    lane: int,
    dispatch: Dispatch,
    row: Any,
) -> bool:
    """Change the lane's topology. Returns whether any load or generation goes with it."""
    bit, branch_count = 1 << lane, len(lanes.opened)
    loses_power = events.cut_start[outage] < events.cut_start[outage + 1]
    for index in range(events.start[outage], events.start[outage + 1]):
        if events.element[index] < branch_count:
            lanes.opened[events.element[index]] |= bit
        else:
            loses_power = True
    for island in range(len(dispatch.load)):
        dispatch.deficit[island], dispatch.load[island] = 0.0, dispatch.intact_load[island]
        lanes.roles[events.intact_references[island]].fixed &= ~bit
        if events.references[outage, island] >= 0:
            role = lanes.roles[events.references[outage, island]]
            role.fixed |= bit
            role.holds |= bit
    for index in range(events.cut_start[outage], events.cut_start[outage + 1]):
        bus, role = buses[events.cut_bus[index]], lanes.roles[events.cut_bus[index]]
        role.dead |= bit
        role.fixed |= bit
        role.holds &= ~bit
        dispatch.deficit[bus.island] -= bus.load.real
        dispatch.load[bus.island] -= bus.load.real
        if bus.load.real > 0:
            row.lost_load += bus.load.real
        else:  # a negative load stands for generation
            row.lost_generation -= bus.load.real
    return bool(loses_power)


@compiled
def trip_units(
    units: Records,
    events: Events,
    outage: int,
    lanes: Lanes,
    lane: int,
    dispatch: Dispatch,
    row: Any,
) -> None:
    """Take out the outage's generators and those cut off. A DC line goes with either terminal."""
    bit, tripped = 1 << lane, dispatch.tripped[lane]
    for index in range(len(units)):
        unit = units[index]
        dispatch.p[lane, index] = unit.p
        tripped[index] = (
            lanes.roles[unit.bus].dead | lanes.roles[units[unit.partner].bus].dead
        ) & bit
    for index in range(events.start[outage], events.start[outage + 1]):
        if events.element[index] >= len(lanes.opened):
            tripped[events.element[index] - len(lanes.opened)] = True
    for index in range(len(units)):
        unit = units[index]
        if not tripped[index] or unit.island < 0:
            continue
        dispatch.p[lane, index] = 0.0
        dispatch.deficit[unit.island] += unit.p
        if unit.is_load:
            row.lost_load -= unit.p
            dispatch.load[unit.island] += unit.p
        elif unit.partner == index:
            row.lost_generation += unit.p
        least = 2 * unit.station * LANES + lane
        lanes.p_scheduled[unit.station * LANES + lane] -= unit.p
        lanes.q_range[least] -= unit.q_min
        lanes.q_range[least + LANES] -= unit.q_max
        has_range = lanes.q_range[least + LANES] - lanes.q_range[least] > NO_RANGE_PU
        if not has_range and events.references[outage, unit.island] != unit.bus:
            lanes.roles[unit.bus].holds &= ~bit


@compiled
def _share(units: Records, island: int, lanes: Lanes, lane: int, dispatch: Dispatch) -> float:
    """Move each generator by min(level·weight, room). Returns the deficit that is left.

    The level is raised until the moves add up, each time with the units that are full set aside.
    """
    sign, needed = np.sign(dispatch.deficit[island]), abs(dispatch.deficit[island])
    level, last_weight = 0.0, -1.0
    while True:
        full, weight = 0.0, 0.0
        for index in range(len(units)):
            unit = units[index]
            sharing = (unit.island == island) & (not dispatch.tripped[lane, index])
            room = max(unit.p_max - unit.p if sign > 0 else unit.p - unit.p_min, 0.0)
            is_full = room <= level * unit.weight
            full += room * (sharing & is_full)
            weight += unit.weight * (sharing & (not is_full))
        if weight == 0 or weight == last_weight:
            break
        level, last_weight = max(level, (needed - full) / weight), weight
    for index in range(len(units)):
        unit = units[index]
        if unit.island == island and not dispatch.tripped[lane, index]:
            room = max(unit.p_max - unit.p if sign > 0 else unit.p - unit.p_min, 0.0)
            move = min(level * unit.weight, room)
            dispatch.p[lane, index] += sign * move
            lanes.p_scheduled[unit.station * LANES + lane] += sign * move
            needed -= move
    return float(sign * needed)


@compiled
def make_up_power(units: Records, lanes: Lanes, lane: int, dispatch: Dispatch, row: Any) -> None:
    """Share each island's deficit or surplus among its generators; shed what they cannot give."""
    for island in range(len(dispatch.load)):
        if abs(dispatch.deficit[island]) < _NEGLIGIBLE_PU:
            continue
        shed = min(_share(units, island, lanes, lane, dispatch), dispatch.load[island])
        if shed < _NEGLIGIBLE_PU:
            continue
        row.lost_load += shed
        row.shed_load += shed
        fraction = shed / dispatch.load[island]
        lanes.load_kept[island * LANES + lane] = 1 - fraction
        for index in range(len(units)):
            unit = units[index]
            if unit.is_load and unit.island == island and not dispatch.tripped[lane, index]:
                dispatch.p[lane, index] -= fraction * unit.p
                lanes.p_scheduled[unit.station * LANES + lane] -= fraction * unit.p
                lanes.q_range[2 * unit.station * LANES + lane] -= fraction * unit.q_min
                lanes.q_range[(2 * unit.station + 1) * LANES + lane] -= fraction * unit.q_max
