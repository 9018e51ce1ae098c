"""Why each outage that the dispatch leaves insecure stays so."""

from dataclasses import replace

import numpy as np

from tieline.common.arrays import Ints
from tieline.grid.opf import elastic
from tieline.grid.opf.explain import read_remedy
from tieline.grid.remedies.held import solve_problem
from tieline.grid.remedies.limited import within
from tieline.grid.secure.result import Obstacle
from tieline.grid.secure.trial import Trial
from tieline.grid.security.aftermath import Aftermath, aftermaths
from tieline.grid.security.findings import NEGLIGIBLE_MW, Findings, Status
from tieline.grid.security.violations import Limits
from tieline.grid.topology import find_topology

MOST_EXAMINED = 300
_CHUNK = 4


def find_obstacles(trial: Trial, found: Findings, settled: bool) -> dict[int, Obstacle]:
    """`found` is the sweep of the trial's dispatch. The worst outage comes first."""
    insecure = found.ranking[found.status[found.ranking] != Status.SECURE]
    obstacles = dict.fromkeys(insecure.tolist(), Obstacle.UNKNOWN)
    is_short = found.shed_load_mw[insecure] > NEGLIGIBLE_MW
    is_cut = (found.lost_load_mw - found.shed_load_mw)[insecure] > NEGLIGIBLE_MW
    obstacles |= dict.fromkeys(insecure[is_short].tolist(), Obstacle.CAPACITY)
    obstacles |= dict.fromkeys(insecure[is_cut].tolist(), Obstacle.ISLANDING)
    rest = insecure[~is_short & ~is_cut][:MOST_EXAMINED]
    chunks = [rest[first : first + _CHUNK] for first in range(0, len(rest), _CHUNK)]
    for part in trial.task.workers.local.map(_examine, trial, chunks, "Examining what remains"):
        # A search that stopped early has not shown a trade-off.
        obstacles |= {k: why for k, why in part.items() if settled or why.is_final}
    return obstacles


def _examine(trial: Trial, chosen: Ints) -> dict[int, Obstacle]:
    outages = trial.task.outages.take(chosen)
    states = aftermaths(trial.network, trial.flow, outages, trial.task.criteria)
    return {
        k: _obstacle(after, trial.limits) for k, after in zip(chosen.tolist(), states, strict=True)
    }


def _obstacle(after: Aftermath, limits: Limits) -> Obstacle:
    """If no set points chosen after the outage meet the limits, none chosen before it can."""
    topology, units = find_topology(after.network), after.network.generators
    # The sweep does not hold the reference bus to its reactive limits.
    exempt_pu = np.where(np.isin(units.bus, topology.references), np.inf, 0)
    units = replace(units, q_min_pu=units.q_min_pu - exempt_pu, q_max_pu=units.q_max_pu + exempt_pu)
    bars = limits.limit + 2 * limits.sign * limits.tolerance
    network = within(replace(after.network, generators=units), topology, limits, bars)
    problem = elastic.elastic_problem(network, topology, elastic.SHED_LOAD)
    solution = solve_problem(problem, recover=False)
    if solution is None or (remedy := read_remedy(problem, solution)) is None:
        return Obstacle.UNKNOWN
    needs = remedy.shed_pu.any() or any(moved.any() for moved in remedy.relaxed_pu.values())
    return Obstacle.NETWORK if needs else Obstacle.TRADE_OFF
