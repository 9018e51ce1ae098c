"""The diagnosis of an outage that diverges: how much load must go, and where the voltage collapses.

An optimisation says where shedding does most good. The amount is then found by the sweep's own
power flow, with the load tripping along with the outage, so that every convention holds for it.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.flow.solution import PowerFlow
from tieline.grid.network import Network
from tieline.grid.remedies.held import distance_to_solution, without_costs
from tieline.grid.security.aftermath import aftermaths
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Status
from tieline.grid.security.outages import Outages
from tieline.grid.security.sweep import sweep
from tieline.grid.topology import find_topology

_LOWEST_VOLTAGE_PU = 0.6  # keeps the optimisation off the solutions with a bus at zero
_LEVELS = 16  # tried at once, which costs as much as one
_NEAR_ESTIMATE = np.array([0.3, 0.7, 0.9, 0.98, 1.002, 1.02, 1.1, 1.3, 2.0])
_RESOLUTION = 0.002  # of the amount
_MOST_PASSES = 4
_NEGLIGIBLE_PU = 1e-5


@dataclass(frozen=True, eq=False)
class Collapse:
    shed_pu: Floats  # per bus, on top of what the outage loses anyway; Q falls in proportion
    # With that load gone, and so just short of the collapse:
    vm_pu: Floats  # zero where a bus is dead
    at_limit: Ints  # as in `PowerFlow`
    p_generator_pu: Floats  # the set points


@dataclass(frozen=True, eq=False)
class _Path:
    """Ever more load shed: first up to `estimate_pu`, at all its buses in proportion."""

    estimate_pu: Floats
    queue: Ints  # after that, the buses that lose the rest of their load, in turn
    load_pu: Floats

    def at(self, total_pu: float) -> Floats:
        shed_pu = self.estimate_pu.copy()
        more_pu = total_pu - shed_pu.sum()
        if more_pu <= 0:
            return np.asarray(shed_pu * total_pu / shed_pu.sum())
        left_pu = (self.load_pu - shed_pu)[self.queue]
        before_pu = np.cumsum(left_pu) - left_pu
        shed_pu[self.queue] += np.clip(more_pu - before_pu, 0, left_pu)
        return shed_pu


def diagnose(
    network: Network, base: PowerFlow, outage: Outages, criteria: Criteria
) -> Collapse | None:
    """For a list of one outage. None if no shedding was found that gives it a solution."""
    after = next(aftermaths(network, base, outage, criteria)).network
    load_pu = np.maximum(network.buses.p_load_pu, 0) * find_topology(after).buses
    if not load_pu.any():
        return None
    trials = _Trials(network, base, outage, criteria)
    best = trials.improve(None, _best_path(after, load_pu, criteria))
    best = trials.improve(best, _Path(load_pu, np.zeros(0, np.int64), load_pu))
    if best is None:
        return None
    # The optimisation gave the surplus to the reference bus. Now that its size is known, share it.
    shared = replace(after, generators=replace(after.generators, p_pu=best.p_generator_pu))
    return trials.improve(best, _best_path(shared, load_pu, criteria))


def _best_path(after: Network, load_pu: Floats, criteria: Criteria) -> _Path | None:
    distance = distance_to_solution(after, criteria.q_limits, _LOWEST_VOLTAGE_PU, recover=True)
    if distance is None:
        return None
    buses = np.flatnonzero(load_pu)
    q_per_p = after.buses.q_load_pu[buses] / np.maximum(after.buses.p_load_pu[buses], 1e-12)
    benefit = distance.by_p_load[buses] + q_per_p * distance.by_q_load[buses]
    shed_pu = np.minimum(distance.shed_pu, load_pu) * (distance.shed_pu > _NEGLIGIBLE_PU)
    return _Path(shed_pu, buses[np.argsort(-benefit, kind="stable")], load_pu)


@dataclass(frozen=True, eq=False)
class _Trials:
    network: Network
    base: PowerFlow
    outage: Outages
    criteria: Criteria

    def improve(self, best: Collapse | None, path: _Path | None) -> Collapse | None:
        """The better of what is known and what this path gives."""
        if path is None:
            return best
        most_pu = best.shed_pu.sum() * (1 - _RESOLUTION) if best else path.load_pu.sum()
        if (shed_pu := self._least_along(path, most_pu)) is None:
            return best
        state = next(aftermaths(*self._tripping([shed_pu]), self.criteria))
        if state.flow.point is None:
            return best
        p_pu = state.network.generators.p_pu[: len(self.network.generators)]
        return Collapse(shed_pu, state.flow.point.vm_pu, state.flow.at_limit, p_pu)

    def _least_along(self, path: _Path, most_pu: float) -> Floats | None:
        """The first point of the path at which the outage solves."""
        near_pu = path.estimate_pu.sum() * _NEAR_ESTIMATE
        near_pu = near_pu[(near_pu > 0) & (near_pu < most_pu)]
        least_pu = min(near_pu.max(initial=1e-4 * most_pu) * 1.5, most_pu)
        levels_pu = np.r_[near_pu, np.geomspace(least_pu, most_pu, _LEVELS - len(near_pu))]
        low_pu, found = 0.0, None
        for _ in range(_MOST_PASSES):
            sheds_pu = [path.at(level_pu) for level_pu in levels_pu]
            status = sweep(*self._tripping(sheds_pu), self.criteria).status
            solved = np.flatnonzero(status != Status.DIVERGED)
            if not solved.size:
                break
            low_pu, high_pu = np.r_[low_pu, levels_pu][solved[0] : solved[0] + 2]
            found = sheds_pu[solved[0]]
            if high_pu - low_pu < _RESOLUTION * high_pu:
                break
            levels_pu = np.linspace(low_pu, high_pu, _LEVELS + 1)[1:]
        return found

    def _tripping(self, sheds_pu: list[Floats]) -> tuple[Network, PowerFlow, Outages]:
        """The same base case with slices of load as units, and an outage for each amount.

        The amounts rise, so each outage trips the slices of the one before it and some more.
        """
        network, point, buses = self.network, self.base.point, self.network.buses
        assert point is not None
        slices_pu = np.diff(sheds_pu, axis=0, prepend=0)
        level, bus = np.nonzero(slices_pu > 0)
        p_pu = -slices_pu[level, bus]
        q_pu = p_pu * buses.q_load_pu[bus] / buses.p_load_pu[bus]
        columns = {"bus": bus, "unit": np.full(len(bus), "load", object), "in_service": p_pu < 0}
        columns |= {"p_pu": p_pu, "p_min_pu": p_pu, "q_pu": q_pu}
        old = network.generators
        grown = {
            field.name: np.r_[getattr(old, field.name), columns.get(field.name, 0 * p_pu)]
            for field in fields(old)
        }
        sliced = replace(
            without_costs(network),
            generators=replace(old, **grown),
            buses=replace(
                buses,
                p_load_pu=buses.p_load_pu + np.bincount(bus, p_pu, len(buses)),
                q_load_pu=buses.q_load_pu + np.bincount(bus, q_pu, len(buses)),
            ),
        )
        point = replace(
            point,
            topology=replace(point.topology, generators=np.r_[point.topology.generators, p_pu < 0]),
            p_generator_pu=np.r_[point.p_generator_pu, p_pu],
            q_generator_pu=np.r_[point.q_generator_pu, q_pu],
        )
        first = len(network.branches) + len(old)
        counts = np.searchsorted(level, np.arange(len(sheds_pu)), side="right")
        parts = [np.r_[self.outage.element, first : first + count] for count in counts]
        start = np.cumsum([0, *map(len, parts)])
        outages = Outages(start, np.concatenate(parts), np.full(len(parts), None))
        return sliced, replace(self.base, point=point), outages
