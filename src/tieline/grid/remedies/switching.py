"""Opening one more branch, to steer the flow away from what an outage overloads."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from tieline.common.arrays import Ints
from tieline.common.workers import Workers
from tieline.grid.naming import branch_names
from tieline.grid.remedies.result import Action, Change, Measure, Remedy
from tieline.grid.remedies.situation import Situation
from tieline.grid.security.aftermath import aftermaths
from tieline.grid.security.findings import Status
from tieline.grid.security.outages import Outages
from tieline.grid.security.sweep import sweep
from tieline.grid.security.violations import Kind

MOST_CANDIDATES = 512


def open_a_branch(situation: Situation, workers: Workers) -> Remedy | None:
    """The best of the nearest branches, each solved as a double outage. None may cut off a bus."""
    network, outage, criteria = situation.network, situation.outage, situation.criteria
    candidates = _nearest_branches(situation)
    if not candidates.size:
        return None
    elements = np.column_stack([np.tile(outage.element, (len(candidates), 1)), candidates])
    start = np.arange(len(candidates) + 1) * elements.shape[1]
    doubles = Outages(start, np.sort(elements).ravel(), np.full(len(candidates), None))
    found = sweep(network, situation.base, doubles, criteria, workers)
    islanded = len(sweep(network, situation.base, outage, criteria).islanded_bus)
    usable = (found.status != Status.DIVERGED) & (np.diff(found.islanded_start) == islanded)
    if not usable.any():
        return None
    # Among equals, the one that leaves most margin; then the nearest.
    margin = np.nan_to_num(found.max_loading_percent).round(1)
    best = int(np.lexsort((margin, np.nan_to_num(found.points).round(3), ~usable))[0])
    state = situation.judge(
        next(aftermaths(network, situation.base, doubles.take([best]), criteria))
    )
    action = Action(branch_names(network)[candidates[best]], Change.OPEN)
    return Remedy(Measure.LINE_OPENING, [action], state) if state else None


def _trouble_spots(situation: Situation) -> Ints:
    """The buses of the outage's elements, and those of its violations."""
    branches, generators = situation.network.branches, situation.network.generators
    ends = np.array([np.r_[end, generators.bus] for end in (branches.from_bus, branches.to_bus)])
    buses = [ends[:, situation.outage.element].ravel()]
    if situation.state:
        violations = situation.state.violations
        is_overload = violations.kind == Kind.OVERLOAD
        buses += [
            ends[:, violations.element[is_overload]].ravel(),
            violations.element[~is_overload],
        ]
    return np.unique(np.concatenate(buses))


def _nearest_branches(situation: Situation) -> Ints:
    """By the number of branches on the way. A winding of three cannot be opened alone."""
    network = situation.after.network
    start, end, count = network.branches.from_bus, network.branches.to_bus, len(network.buses)
    live = situation.base_point.topology.branches
    graph = coo_array((np.ones(live.sum()), (start[live], end[live])), (count, count)).tocsr()
    hops = dijkstra(graph, False, _trouble_spots(situation), unweighted=True, min_only=True)
    distance = hops[start] + hops[end]
    is_usable = live & network.branches.in_service & ~network.buses.is_star_point[end]
    usable = np.flatnonzero(is_usable & np.isfinite(distance))
    return usable[np.argsort(distance[usable], kind="stable")[:MOST_CANDIDATES]]
