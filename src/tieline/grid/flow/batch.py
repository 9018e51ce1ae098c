"""Solve a list of outages: sixteen at a time, each lane taking the next as soon as it is done.

No lane's arithmetic depends on another's, so an outage gives the same bits in any company.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Complexes, Ints
from tieline.grid.flow.events import (
    Dispatch,
    Events,
    allocate_dispatch,
    make_up_power,
    open_and_cut,
    trip_units,
)
from tieline.grid.flow.lanes import Lanes, allocate_lanes, reset
from tieline.grid.flow.model import Grid, Model, Records
from tieline.grid.flow.monitor import HIT, Hits, Watch, check_branches, check_buses
from tieline.grid.flow.newton import largest_mismatch, newton_step
from tieline.grid.flow.reactive import switch_at_limits
from tieline.numerics import simd
from tieline.numerics.jit import kernel
from tieline.numerics.lane_lu import (
    ALL_LANES,
    LANES,
    Factors,
    SharedMatrix,
    allocate_factors,
    signed,
)

ROW = np.dtype(
    [(name, "f8") for name in ("mismatch", "lost_load", "shed_load", "lost_generation")]
    + [(name, "f8") for name in ("max_loading", "min_voltage", "max_voltage")]
    + [(name, "i4") for name in ("max_loading_branch", "min_voltage_bus", "max_voltage_bus")]
    + [("steps", "i4"), ("solved", "?"), ("breached", "?")],
    align=True,
)
_PROGRESS = np.dtype([("best", "f8"), ("stalls", "i8")])


class Settings(NamedTuple):
    double_precision: bool
    longest_step_pu: float
    check_limits_below_pu: float  # the mismatch under which reactive limits are looked at
    most_stalls: int  # steps in a row that bring no new lowest mismatch
    most_steps: int
    # The equations have spurious solutions too, such as zero volts at a bus that draws nothing.
    lowest_voltage_pu: float
    tolerance_pu: float = 1e-6


FAST = Settings(
    False, 1.0, check_limits_below_pu=0.1, most_stalls=2, most_steps=25, lowest_voltage_pu=0.5
)
CAREFUL = Settings(
    True, 0.3, check_limits_below_pu=1e-3, most_stalls=5, most_steps=80, lowest_voltage_pu=0.2
)


@dataclass(frozen=True, eq=False)
class Problem:
    """What all chunks of a sweep share."""

    model: Model
    start: Records
    events: Events
    watch: Watch
    settings: Settings
    shares_power: bool  # else the reference takes it all


class Outcome(NamedTuple):
    """In the order of the outages that were asked for, which `hits` also counts by."""

    rows: Records
    reference_power_pu: Complexes  # [outage, island]
    hits: Records


class Workspace(NamedTuple):
    """After a batch of at most sixteen, lane k still holds the state of the k-th."""

    lanes: Lanes
    dispatch: Dispatch


def solve_batch(problem: Problem, outages: Ints) -> tuple[Outcome, Workspace]:
    model, settings, islands = (
        problem.model,
        problem.settings,
        len(problem.events.intact_references),
    )
    room = 256 * len(outages) + 4096
    while True:
        lanes = allocate_lanes(model.grid, len(model.topology.branches), islands)
        dispatch = allocate_dispatch(model.grid, model.island_load_pu)
        rows, power = np.zeros(len(outages), ROW), np.zeros((len(outages), islands), complex)
        hits = Hits(np.empty(room, HIT), np.zeros(1, np.int64))
        _solve(
            model.grid,
            model.matrix,
            problem.start,
            problem.events,
            problem.watch,
            settings,
            model.q_limits,
            problem.shares_power,
            outages,
            lanes,
            dispatch,
            allocate_factors(model.matrix, np.float32, not settings.double_precision),
            allocate_factors(model.matrix, np.float64, settings.double_precision),
            np.full(LANES, -1),
            np.zeros(LANES, _PROGRESS),
            rows,
            power,
            hits,
        )
        if hits.total[0] <= room:
            break
        room = int(hits.total[0])
    found, spurious = hits.found[: hits.total[0]], rows["min_voltage"] < settings.lowest_voltage_pu
    rows["solved"] &= ~spurious
    return Outcome(rows, power, found[~spurious[found["outage"]]]), Workspace(lanes, dispatch)


@kernel(_nrt=False)
def _solve(
    grid: Grid,
    matrix: SharedMatrix,
    start: Records,
    events: Events,
    watch: Watch,
    settings: Settings,
    q_limits: bool,
    shares_power: bool,
    outages: Ints,
    lanes: Lanes,
    dispatch: Dispatch,
    single: Factors,
    double: Factors,
    turn_in: Ints,
    progress: Records,
    rows: Records,
    reference_power: Complexes,
    hits: Hits,
) -> None:
    taken, busy = 0, signed(0)
    while busy or taken < len(outages):
        if taken < len(outages) and busy != ALL_LANES:
            reset(grid.stations, start, lanes, ALL_LANES & ~busy)
        for lane in range(LANES):
            if taken < len(outages) and not busy >> lane & 1:
                outage, row = outages[taken], rows[taken]
                if open_and_cut(grid.buses, events, outage, lanes, lane, dispatch, row):
                    trip_units(grid.units, events, outage, lanes, lane, dispatch, row)
                    if shares_power:
                        make_up_power(grid.units, lanes, lane, dispatch, row)
                for station in range(len(grid.stations)):
                    lanes.releases[lane, station] = 0
                turn_in[lane], progress[lane].best, progress[lane].stalls = taken, np.inf, 0
                busy |= 1 << lane
                taken += 1

        if settings.double_precision:
            newton_step(grid, matrix, lanes, double, settings.longest_step_pu, busy)
        else:
            newton_step(grid, matrix, lanes, single, settings.longest_step_pu, busy)
        mismatch = largest_mismatch(grid, lanes)
        solved = busy & simd.to_bits(mismatch < settings.tolerance_pu)
        near = busy & simd.to_bits(mismatch < settings.check_limits_below_pu)
        switched = 0
        if q_limits and near:
            switched = switch_at_limits(grid.stations, lanes, near, solved, settings.tolerance_pu)
        solved &= ~switched

        for lane in range(LANES):
            if not busy >> lane & 1:
                continue
            row, seen = rows[turn_in[lane]], progress[lane]
            row.steps += 1
            row.mismatch, row.solved = mismatch[lane], solved >> lane & 1
            if switched >> lane & 1:
                seen.best, seen.stalls = np.inf, 0
            elif row.mismatch < 0.95 * seen.best:
                seen.best, seen.stalls = row.mismatch, 0
            else:
                seen.stalls += 1
            if (
                row.solved
                or seen.stalls >= settings.most_stalls
                or row.steps >= settings.most_steps
            ):
                busy &= ~(1 << lane)
                for island in range(reference_power.shape[1]):
                    bus = grid.buses[events.references[outages[turn_in[lane]], island]]
                    p = 2 * bus.station * LANES + lane
                    power = complex(lanes.produced[p], lanes.produced[p + LANES])
                    reference_power[turn_in[lane], island] = power
        if solved:
            check_branches(watch.branches, lanes, solved, turn_in, rows, hits)
            check_buses(watch.buses, lanes, solved, turn_in, rows, hits)
