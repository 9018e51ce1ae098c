"""The one water value that costs least on a set of paths.

A plan changes only where the value passes the cost of something that water can displace, so the
cost is a step function of the value, and one trial between each two such costs covers it.
"""

import numpy as np
from scipy.sparse import csgraph

from tieline.common.arrays import Floats
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import constant_policy
from tieline.hydro.simulation import Paths, Simulator
from tieline.numerics.lp.solver import tableau_size

_SAME_PRICE = 1e-4  # relative
_MOST_STEPS = 2_000_000
_FIRST_TRIALS = 12
_MOST_TRIALS = 400
_WORK_PER_ROUND = 1e8  # solves × entries of the tableau
_CLOSE_ENOUGH = 0.01  # of the value, where not every step can be tried


def _cheapest_routes(case: HydroCase, row: int) -> Floats:
    """The cost of moving a MWh from each area to each other, where it can be moved."""
    links, areas = case.links, len(case.areas.name)
    direct = np.full((areas, areas), np.inf)
    np.minimum.at(direct, (links.from_area, links.to_area), links.cost_per_mwh[row])
    return np.asarray(csgraph.shortest_path(csgraph.csgraph_from_dense(direct, np.inf)))


def _trial_values(case: HydroCase) -> Floats:
    """Zero, a value between each two neighbouring steps, and one above them all."""
    reservoirs, steps = case.reservoirs, np.zeros(1)
    area = np.append(case.thermals.area, case.tiers.area)
    prices = case.thermals.cost_per_mwh, case.links.cost_per_mwh, reservoirs.efficiency
    rows = np.unique(np.hstack(prices)[: case.stages], axis=0, return_index=True)[1]
    # In a very large case, some of the reservoirs give steps enough.
    some = slice(None, None, 1 + len(rows) * len(area) * len(reservoirs.area) // _MOST_STEPS)
    for row in rows:
        cost = np.append(case.thermals.cost_per_mwh[row], case.tiers.cost_per_mwh)
        route = _cheapest_routes(case, row)
        # Water displaces a block by being sent to its area, or by replacing imports from it.
        for moving in (-route, route.T):
            worth = cost + moving[reservoirs.area[some]][:, area]
            worth *= reservoirs.efficiency[row, some, None]
            steps = np.union1d(steps, worth[np.isfinite(worth) & (worth > 0)])
    apart = np.diff(steps) > _SAME_PRICE * steps[1:]
    between = (steps[:-1] + steps[1:])[apart] / 2
    return np.concatenate([[0.0], between, [1.1 * steps[-1] + 1]])


def best_constant_value(case: HydroCase, paths: Paths, workers: Workers = ONE_THREAD) -> float:
    """Tries every step. Where that is too much work, it tries a grid and closes in on the best."""
    simulator, values = Simulator(case, paths.can_be_negative), _trial_values(case)
    work = len(paths.scenario) * case.stages * tableau_size(simulator.stages[0].program)
    per_round = int(np.clip(_WORK_PER_ROUND / work, 2, _MOST_TRIALS))
    costs: dict[int, float] = {}
    grid = np.linspace(0, len(values) - 1, max(per_round, _FIRST_TRIALS))
    while trials := sorted(set(grid.round().astype(int).tolist()) - costs.keys()):
        found = workers.map(_mean_cost, (simulator, paths), values[trials].tolist(), "Water values")
        costs.update(zip(trials, found, strict=True))
        best = min(sorted(costs), key=costs.__getitem__)
        low = max((trial for trial in costs if trial < best), default=best)
        high = min((trial for trial in costs if trial > best), default=best)
        if values[high] - values[low] < _CLOSE_ENOUGH * values[best] and high - low > per_round:
            break
        grid = np.linspace([low, best], [best, high], per_round // 2 + 2).ravel()
    return float(values[best])


def _mean_cost(shared: tuple[Simulator, Paths], value_per_mwh: float) -> float:
    simulator, paths = shared
    return simulator.run(constant_policy(simulator.case, value_per_mwh), paths).mean_cost
