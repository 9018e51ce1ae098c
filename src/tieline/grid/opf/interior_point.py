"""A primal-dual interior-point method on the block Newton system."""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.costs import polynomial_values
from tieline.grid.opf.equations import evaluate, new_evaluation
from tieline.grid.opf.model import Problem, Solution
from tieline.grid.opf.newton import assemble, expand, newton_system, reduce
from tieline.grid.opf.start import starting_state
from tieline.numerics import block_ldl


class Settings(NamedTuple):
    give: float
    shrink: float
    iteration_limit: int


BOLD = Settings(1e-6, 0.2, 80)
CAREFUL = Settings(1e-4, 0.5, 200)


@np.errstate(all="ignore")
def solve(problem: Problem, settings: Settings) -> Solution:
    model, system = problem.model, newton_system(problem)
    x, at = starting_state(problem, system), new_evaluation(model)
    size, branch_rows = len(model.bound), 4 * len(problem.branches)
    is_price = np.zeros(len(x), bool)
    problem.bus_part(is_price)[:, 2:] = True
    is_free = np.isnan(problem.held) & ~is_price
    slopes = polynomial_values(model.cost, problem.injection_part(x), 1)
    scale = 10 / max(np.abs(slopes).max(), 1e-6)
    penalty = np.full(size, np.inf) if problem.penalty is None else problem.penalty * scale
    exists = np.isfinite(model.bound)
    soft = exists & np.isfinite(penalty)
    live = np.r_[exists, soft]
    evaluate(model, x, np.zeros(size), scale, at)
    h, mu, last = at.excess, 1.0, 0.0
    floor = np.where(np.arange(size) < branch_rows, 0.1, 0)
    slack = np.where(soft, (1 + np.hypot(1, penalty * h / 2)) / penalty - h / 2, np.fmax(-h, floor))
    z = np.where(live, np.r_[slack, slack + h], 1)
    y = live / z
    primal = dual = 0.0
    outcome = "reached the iteration limit"
    for iteration in range(settings.iteration_limit):  # noqa: B007
        cost = scale * evaluate(model, x, y[:size], scale, at) + (penalty * z[size:])[soft].sum()
        over = (h - z[size:] * soft) * exists
        infeasibility = max(np.abs(at.gradient[is_price]).max(), over.max())
        error = np.abs(at.gradient[is_free]).max() / max(1, np.abs(x[is_price]).mean())
        magnitude = max(abs(cost), 1)
        gap = (np.abs(y[:size] * over).sum() + (y * z)[size:].sum()) / magnitude
        if not np.isfinite(gap + error) or y.max() > 1e10:
            outcome = "diverged"
            break
        if infeasibility < 1e-6 and error < 1e-5 and gap < 1e-8:
            outcome = "solved"
            break
        if max(infeasibility, error, (y * z).max() - mu) < 100 * mu or min(primal, dual) > 0.9:
            mu = max(2e-9 * magnitude / live.sum(), min(settings.shrink * mu, mu**1.2))
        inverse = np.where(live, 1 / y, 0)
        ratio = z * inverse
        weight = np.where(exists, 1 / (ratio[:size] + ratio[size:] + settings.give * floor * 10), 0)
        shift = 0.0
        while shift < 1e12:
            assemble(model, at, weight, shift + 1e-9, 1e-12, system)
            if block_ldl.factor(system.matrix) == 2 * len(problem.buses):
                break
            last = shift = 8 * shift if shift else max(last / 3, 1e-4)
        goal = mu * inverse
        pull = weight * (h + goal[:size] - goal[size:])
        dx, change = np.empty(len(x)), np.zeros(size)
        reduce(model, at, pull, system.compliance, dx)
        block_ldl.solve(system.matrix, dx)
        expand(model, at, system.compliance, dx, change)
        dy: Floats = np.r_[pull + weight * change, -pull - weight * change] * live
        dz = (goal - z - ratio * dy) * live
        primal, dual = 0.99 / max(0.99, (-dz / z).max()), 0.99 / max(0.99, (-dy * inverse).max())
        x += primal * dx
        z += primal * dz
        y += dual * dy
    problem.turn_to_references(x)
    x[is_price] /= scale
    return Solution(x, y[:size] / scale, iteration, outcome, gap)
