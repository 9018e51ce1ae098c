"""The one water value that costs least on a set of paths.

A plan changes only where the value passes the cost of something that water can displace, so the
cost is a step function of the value, and one trial between each two such costs covers it.
"""

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import constant_policy
from tieline.hydro.simulation import Paths, Simulator
from tieline.numerics.lp.solver import tableau_size

_SAME_PRICE_PER_MWH = 0.01
_FEWEST_TRIALS = 12
_MOST_TRIALS = 400
_WORK_PER_ROUND = 1e8  # solves × entries of the tableau


def _cheapest_routes(case: HydroCase, row: int) -> Floats:
    """The cost of moving a MWh from each area to each other, where it can be moved."""
    links, areas = case.links, len(case.areas.name)
    cost = np.where(np.eye(areas), 0.0, np.inf)
    np.minimum.at(cost, (links.from_area, links.to_area), links.cost_per_mwh[row])
    for via in range(areas):
        cost = np.minimum(cost, cost[:, via, None] + cost[via])
    return cost


def _trial_values(case: HydroCase) -> Floats:
    """Zero, a value between each two neighbouring steps, and one above them all."""
    reservoirs, steps = case.reservoirs, np.zeros(1)
    area = np.append(case.thermals.area, case.tiers.area)
    for row in range(min(case.stages, len(case.areas.demand_mw))):
        cost = np.append(case.thermals.cost_per_mwh[row], case.tiers.cost_per_mwh)
        route = _cheapest_routes(case, row)
        # Water displaces a block by being sent to its area, or by replacing imports from it.
        for moving in (-route[reservoirs.area][:, area], route.T[reservoirs.area][:, area]):
            worth = (cost + moving) * reservoirs.efficiency[row, :, None]
            steps = np.union1d(steps, worth[np.isfinite(worth) & (worth > 0)])
    apart = np.diff(steps) > _SAME_PRICE_PER_MWH
    between = (steps[:-1] + steps[1:])[apart] / 2
    return np.concatenate([[0.0], between, [1.1 * steps[-1] + 1]])


def best_constant_value(case: HydroCase, paths: Paths, workers: Workers = ONE_THREAD) -> float:
    """Tries every step. Where that is too much work, it tries a grid and closes in on the best."""
    simulator, values = Simulator(case, paths.can_be_negative), _trial_values(case)
    work = len(paths.scenario) * case.stages * tableau_size(simulator.stages[0].program)
    per_round = int(np.clip(_WORK_PER_ROUND / work, _FEWEST_TRIALS, _MOST_TRIALS))
    costs: dict[int, float] = {}
    low, high = 0, len(values) - 1
    while True:
        grid = np.unique(np.linspace(low, high, per_round).round().astype(int)).tolist()
        new = [trial for trial in grid if trial not in costs]
        found = workers.map(_mean_cost, (simulator, paths), values[new].tolist(), "Water values")
        costs.update(zip(new, found, strict=True))
        best = min(sorted(costs), key=costs.__getitem__)
        if high - low < per_round:
            return float(values[best])
        low = max((trial + 1 for trial in costs if trial < best), default=best)
        high = min((trial - 1 for trial in costs if trial > best), default=best)


def _mean_cost(shared: tuple[Simulator, Paths], value_per_mwh: float) -> float:
    simulator, paths = shared
    return simulator.run(constant_policy(simulator.case, value_per_mwh), paths).mean_cost
