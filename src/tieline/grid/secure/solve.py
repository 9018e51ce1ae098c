"""The preventive N-1 dispatch, from a network to a result that a full AC sweep has checked."""

from dataclasses import replace

import numpy as np

from tieline.common.clock import Stopwatch
from tieline.common.workers import ONE_THREAD, Workers
from tieline.grid.network import Network
from tieline.grid.opf.model import formulate
from tieline.grid.opf.result import Optimum, Solver
from tieline.grid.opf.solve import solve_opf
from tieline.grid.secure.obstacles import find_obstacles
from tieline.grid.secure.result import SecureResult, Security
from tieline.grid.secure.rounds import Search
from tieline.grid.secure.trial import Task, try_dispatch
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Outages, Scope, single_outages
from tieline.grid.security.sweep import sweep

PENALTY_FACTOR = 100.0  # times the mean price of energy
_NO_FLOW = "The power flow does not solve at the optimal set points, so no outage can be studied."


def solve_secure(
    network: Network,
    criteria: Criteria,
    scope: Scope = "all",
    price_per_mwh: float | None = None,
    solver: Solver = "auto",
    workers: Workers = ONE_THREAD,
) -> SecureResult:
    """`solver` finds the economic dispatch, from which the rounds start."""
    stopwatch = Stopwatch()
    opf = solve_opf(network, solver)
    if (economic := opf.optimum) is None:
        return SecureResult(opf, None)
    outages = single_outages(network, economic.point.topology, scope)
    problem = formulate(network, economic.point.topology)
    start = try_dispatch(Task(problem, _with_none(outages), _stricter(criteria), workers), economic)
    if start is None:
        return SecureResult(replace(opf, status="diverged", optimum=None, reason=_NO_FLOW), None)
    price_per_mwh = price_per_mwh or default_price_per_mwh(network, economic)
    search = Search(start, price_per_mwh * network.base_mva)
    search.run()
    best = search.centre
    before, after = (
        sweep(trial.network, trial.flow, outages, criteria, workers) for trial in (start, best)
    )
    security = Security(
        economic=economic.point,
        economic_cost_per_hour=economic.cost_per_hour,
        before=before,
        after=after,
        obstacles=find_obstacles(best, after, search.settled),
        price_per_mwh=price_per_mwh,
        penalty_per_hour=search.objective(best) - best.optimum.cost_per_hour,
        rounds=len(search.attempts),
        settled=search.settled,
    )
    opf = replace(
        opf,
        solver=opf.solver if best is start else "ipopt",
        optimum=best.optimum,
        attempts=(*opf.attempts, *search.attempts),
        solve_seconds=stopwatch.seconds,
    )
    return SecureResult(opf, security)


def default_price_per_mwh(network: Network, economic: Optimum) -> float:
    """In proportion to the prices of the economic dispatch, whatever their currency."""
    prices_pu = np.abs(economic.price_p_per_pu[economic.point.topology.buses])
    return float(f"{PENALTY_FACTOR * max(prices_pu.mean() / network.base_mva, 0.01):.2g}")


def _stricter(criteria: Criteria) -> Criteria:
    """Aim at half of each tolerance, so that the last errors of the cuts make no violation."""
    names = "loading_tolerance_percent", "voltage_tolerance_pu"
    return criteria.model_copy(update={name: getattr(criteria, name) / 2 for name in names})


def _with_none(outages: Outages) -> Outages:
    start, label = np.r_[outages.start, outages.start[-1]], np.r_[outages.label, [None]]
    return Outages(start, outages.element, label)
