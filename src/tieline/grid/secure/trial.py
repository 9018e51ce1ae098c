"""A dispatch as the full sweep finds it, and the limits after its outages as linear cuts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints
from tieline.common.workers import Workers
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.flow.solution import PowerFlow, at_set_points_of
from tieline.grid.flow.units import list_units
from tieline.grid.network import Network
from tieline.grid.opf.model import Problem
from tieline.grid.opf.result import Optimum
from tieline.grid.remedies.held import Distance, distance_to_solution
from tieline.grid.secure.cuts import Cuts, joined, no_cuts
from tieline.grid.secure.slopes import BusSlopes, dispatch_slopes, state_slopes
from tieline.grid.security.aftermath import Aftermath, aftermaths
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Findings, Status
from tieline.grid.security.outages import Outages
from tieline.grid.security.sweep import sweep
from tieline.grid.security.violations import Kind, Limits
from tieline.grid.topology import find_topology
from tieline.numerics.lane_lu import LANES

VOLTAGE_WEIGHT = 10.0  # 0.01 pu of voltage weighs as 0.1 pu of power
MOST_DISTANCES = 64  # each takes an optimisation; the other diverged outages wait their turn


@dataclass(frozen=True, eq=False)
class Task:
    """What every round shares.

    A *key* names one limit after one outage: outage·`places` + its place in the arrays of `Limits`.
    The last place of an outage stands for its having a solution at all.
    """

    problem: Problem
    outages: Outages  # the last is the outage of nothing, for criteria tighter than the file's
    criteria: Criteria
    workers: Workers

    @property
    def places(self) -> int:
        return len(self.problem.network.branches) + 3 * len(self.problem.network.buses) + 1

    def is_existence(self, keys: Ints) -> Bools:
        return np.equal(keys % self.places, self.places - 1)


@dataclass(frozen=True, eq=False)
class Trial:
    task: Task
    optimum: Optimum
    network: Network  # at the optimum's set points
    flow: PowerFlow
    findings: Findings

    @cached_property
    def controls(self) -> Floats:
        """The problem's voltages, then its injections. The segments of a cost fill in order."""
        problem, point = self.task.problem, self.optimum.point
        injections = problem.injections
        columns = [point.p_generator_pu, point.q_generator_pu, point.p_dc_line_pu]
        columns += [point.q_dc_from_pu, point.q_dc_to_pu]
        element = np.cumsum([0, *map(len, columns)])[injections.kind] + injections.element
        left_pu, power_pu = np.concatenate(columns), np.zeros(len(element))
        for k, bounds in enumerate(zip(injections.lower_pu, injections.upper_pu, strict=True)):
            power_pu[k] = min(max(left_pu[element[k]], bounds[0]), bounds[1])
            left_pu[element[k]] -= power_pu[k]
        return np.concatenate([point.vm_pu[problem.buses], power_pu])

    @cached_property
    def diverged(self) -> Ints:
        return np.flatnonzero(self.findings.status == Status.DIVERGED)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.network, self.optimum.point, self.task.criteria)

    @cached_property
    def weights(self) -> Floats:
        """Per place: the pu of power that one percent, or one pu of voltage, weighs as."""
        rating_pu = self.limits.rating_pu
        return np.concatenate(
            [rating_pu / 100, np.full(3 * len(self.network.buses), VOLTAGE_WEIGHT)]
        )

    @cached_property
    def violated(self) -> tuple[Ints, Floats]:
        """The keys that are violated, and by how much each passes its limit's tolerance."""
        task, limits, findings = self.task, self.limits, self.findings
        keys, excesses = [], []
        for found in (findings.violations, findings.inherited):
            place = limits.first[found.kind] + found.element
            excess = np.abs(found.value - found.limit) - limits.tolerance[place]
            keys.append(found.outage % len(task.outages) * task.places + place)
            excesses.append(np.maximum(excess, 0) * self.weights[place])
        existence = self.existence_cuts
        excesses.append(existence.at(self.controls))
        return np.concatenate([*keys, existence.key]), np.concatenate(excesses)

    @cached_property
    def existence_cuts(self) -> Cuts:
        """For the outages that diverge: the load to shed for a solution within the voltage band."""
        return self._map((self.diverged[:MOST_DISTANCES] + 1) * self.task.places - 1)

    def cuts(self, keys: Ints) -> Cuts:
        """The tangents here of those keys that have one: an outage either solves or does not."""
        existence = self.existence_cuts
        solves = self.findings.status[keys // self.task.places] != Status.DIVERGED
        limits = self._map(np.sort(keys[solves & ~self.task.is_existence(keys)]))
        return joined([limits, existence.take(np.isin(existence.key, keys))])

    def _map(self, keys: Ints) -> Cuts:
        outage = keys // self.task.places
        chunks = np.split(keys, np.unique(outage, return_index=True)[1][LANES::LANES])
        workers = self.task.workers.local
        parts = workers.map(_linearise, self, chunks, "Linearising outages") if keys.size else []
        return joined([no_cuts(self.task.problem), *parts])


def try_dispatch(task: Task, optimum: Optimum) -> Trial | None:
    network = at_set_points_of(task.problem.network, optimum.point)
    flow = solve_power_flow(network, task.criteria.q_limits)
    if flow.point is None:
        return None
    findings = sweep(network, flow, task.outages, task.criteria, task.workers)
    return Trial(task, optimum, network, flow, findings)


def _linearise(trial: Trial, keys: Ints) -> Cuts:
    task, problem = trial.task, trial.task.problem
    outage, place = np.divmod(keys, task.places)
    outages, parts = np.unique(outage), [no_cuts(problem)]
    states = aftermaths(trial.network, trial.flow, task.outages.take(outages), task.criteria)
    assert trial.flow.point is not None
    scheduled = replace(trial.network.generators, p_pu=trial.flow.point.p_generator_pu)
    before = list_units(replace(trial.network, generators=scheduled), problem.topology)
    for number, after in zip(outages, states, strict=True):
        places = place[outage == number]
        if after.flow.point:
            topology = after.flow.point.topology
            excess, slopes = _limit_slopes(trial, after, places)
        elif places[0] == task.places - 1 and (distance := _distance(trial, after)):
            topology, excess = find_topology(after.network), np.array([distance.total_pu])
            by_bus = -distance.by_p_load, -distance.by_q_load, distance.by_set_point
            slopes = BusSlopes(*np.array(by_bus)[:, None])
        else:
            continue
        shares = task.criteria.balance == "generators"
        controls, loads = dispatch_slopes(problem, before, after.network, topology, slopes, shares)
        _subtract_base_voltage(trial, after, places, controls)
        offset = excess - controls @ trial.controls
        parts.append(
            Cuts(number * task.places + places, offset, controls, loads.astype(np.float32))
        )
    return joined(parts)


def _distance(trial: Trial, after: Aftermath) -> Distance | None:
    criteria = trial.task.criteria
    low_pu = np.maximum(criteria.voltage_band_pu(after.network)[0], 0.6)
    return distance_to_solution(after.network, criteria.q_limits, low_pu)


def _limit_slopes(trial: Trial, after: Aftermath, places: Ints) -> tuple[Floats, BusSlopes]:
    """By how much each limit is passed, and the slopes of that."""
    limits, task = trial.limits, trial.task
    kind = limits.kind[places]
    element, is_flow = places - limits.first[kind], kind == Kind.OVERLOAD
    value, slopes = state_slopes(
        after, task.criteria, element[is_flow], element[~is_flow], task.problem.injections
    )
    factor = limits.sign[places].copy()
    factor[is_flow] = 100 / limits.rating_pu[element[is_flow]]
    is_step = kind == Kind.VOLTAGE_STEP
    value[is_step] -= limits.vm_pu[element[is_step]]
    factor[is_step] = np.sign(value[is_step])
    weight = trial.weights[places]
    allowed = limits.sign[places] * limits.limit[places] + limits.tolerance[places]
    excess = weight * (factor * value - allowed)
    return excess, BusSlopes(*(part * (weight * factor)[:, None] for part in slopes))


def _subtract_base_voltage(trial: Trial, after: Aftermath, places: Ints, slopes: Floats) -> None:
    """A step is measured from the voltage before the outage, which is itself a control."""
    if after.flow.point is None:
        return
    limits = trial.limits
    steps = np.flatnonzero(limits.kind[places] == Kind.VOLTAGE_STEP)
    bus = places[steps] - limits.first[Kind.VOLTAGE_STEP]
    direction = np.sign(after.flow.point.vm_pu[bus] - limits.vm_pu[bus])
    slopes[steps, np.searchsorted(trial.task.problem.buses, bus)] -= VOLTAGE_WEIGHT * direction
