"""One round's problem: the AC optimal power flow, the cuts at a price, and a trust region.

minimise    cost + Σ price·s
such that   all limits of the optimal power flow hold
            offset + slopes·controls ≤ s[key]      for each cut
            s ≥ 0,   the set points stay near those of the last dispatch
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats
from tieline.grid.opf.ipopt import IpoptResult, run_ipopt
from tieline.grid.opf.model import PRICE_P, PRICE_Q, VOLTAGE, Solution
from tieline.grid.opf.program import OpfProgram
from tieline.grid.secure.cuts import Cuts
from tieline.grid.secure.trial import Trial

_VOLTAGE_RANGE_PU = 0.1  # what a radius of one allows
# Slopes that together cannot move a cut by this share of what all of them can are left out. That
# makes the rows sparse, and it costs no accuracy in the end: every offset is exact.
_NEGLECTED_SHARE = 0.001
_MOST_SLOPES = 80_000  # of all cuts together: Ipopt's time grows faster than their number
_OPTIONS: dict[str, str | float] = {"tol": 1e-6, "mu_strategy": "adaptive", "max_iter": 100}


class Step(NamedTuple):
    solution: Solution
    multipliers: Floats  # per cut
    excess: Floats  # per cut, as the problem saw it at its solution
    work: int  # iterations times the entries of the Jacobian


def solve_round(centre: Trial, cuts: Cuts, prices: Floats, radius: float) -> Step:
    """`prices` has one for each cut; those of a key agree."""
    program = _Secured(centre, cuts, prices, radius)
    found = run_ipopt(program, program.start, _OPTIONS)
    size, height = len(program.opf.lower), len(program.opf.row_lower)
    own = found.x[:size], found.row_multipliers[:height], found.bound_multipliers[:size]
    solution = program.opf.solution(IpoptResult(*own, found.iterations, found.outcome))
    multipliers = found.row_multipliers[height:]
    # One more MW of load also loads the network after each outage.
    buses = centre.task.problem.bus_part(solution.state)
    buses[:, [PRICE_P, PRICE_Q]] += np.tensordot(multipliers, cuts.load_slopes, 1).T
    work = found.iterations * len(program.jacobian_pattern[0])
    return Step(solution, multipliers, program.cut_values(found.x), work)


class _Secured:
    """The variables and rows of `OpfProgram`, then an s for each key and a row for each cut."""

    def __init__(self, centre: Trial, cuts: Cuts, prices: Floats, radius: float) -> None:
        self.opf = opf = OpfProgram(centre.task.problem)
        self._size = len(opf.lower)
        controls = np.r_[VOLTAGE : opf.first_injection : 2, opf.first_injection : self._size]
        x = np.zeros(self._size)
        x[: opf.first_injection : 2] = centre.optimum.point.va_rad[opf.problem.buses]
        x[controls] = np.clip(centre.controls, opf.lower[controls], opf.upper[controls])
        reach = radius * _ranges(centre)
        lower, upper = opf.lower.copy(), opf.upper.copy()
        steers = cuts.slopes.any(axis=0)
        near = controls[steers]
        lower[near] = np.maximum(lower[near], x[near] - reach[steers])
        upper[near] = np.minimum(upper[near], x[near] + reach[steers])

        room = np.minimum(upper - lower, 1e3)[controls]
        self._cut, column = np.nonzero(_worth_keeping(np.abs(cuts.slopes) * room))
        self._slope, self._column = cuts.slopes[self._cut, column], controls[column]
        kept = np.bincount(self._cut, self._slope * x[self._column], len(cuts.key))
        self._offset = cuts.at(centre.controls) - kept
        _, first, self._key = np.unique(cuts.key, return_index=True, return_inverse=True)
        self._prices, count = prices[first], len(cuts.key)

        excess = np.zeros(len(first))
        np.maximum.at(excess, self._key, self.cut_values(x))
        self.start = np.r_[x, excess]
        self.lower, self.upper = np.r_[lower, 0 * excess], np.r_[upper, excess + np.inf]
        self.row_lower = np.r_[opf.row_lower, np.full(count, -np.inf)]
        self.row_upper = np.r_[opf.row_upper, np.zeros(count)]
        self._height, (rows, columns) = len(opf.row_lower), opf.jacobian_pattern
        self.jacobian_pattern = (
            np.r_[rows, self._height + self._cut, self._height + np.arange(count)],
            np.r_[columns, self._column, self._size + self._key],
        )
        self._entries = np.r_[self._slope, np.full(count, -1.0)]
        self.hessian_pattern = opf.hessian_pattern

    def cut_values(self, x: Floats) -> Floats:
        moved = np.bincount(self._cut, self._slope * x[self._column], len(self._offset))
        return self._offset + moved

    def cost(self, x: Floats) -> float:
        return self.opf.cost(x[: self._size]) + float(self._prices @ x[self._size :])

    def gradient(self, x: Floats) -> Floats:
        return np.concatenate([self.opf.gradient(x[: self._size]), self._prices])

    def rows(self, x: Floats) -> Floats:
        cuts = self.cut_values(x) - x[self._size + self._key]
        return np.concatenate([self.opf.rows(x[: self._size]), cuts])

    def jacobian(self, x: Floats) -> Floats:
        return np.concatenate([self.opf.jacobian(x[: self._size]), self._entries])

    def hessian(self, x: Floats, cost_factor: float, multipliers: Floats) -> Floats:
        return self.opf.hessian(x[: self._size], cost_factor, multipliers[: self._height])


def _ranges(centre: Trial) -> Floats:
    """Per control, how far a radius of one lets it move."""
    problem = centre.task.problem
    span_pu = problem.injections.upper_pu - problem.injections.lower_pu
    load_pu = np.abs(problem.model.demand[:, 0]).sum()
    return np.concatenate(
        [np.full(len(problem.buses), _VOLTAGE_RANGE_PU), np.minimum(span_pu, load_pu + 1e-3)]
    )


def _worth_keeping(effect: Floats) -> Bools:
    ascending = np.sort(effect, axis=1)
    sums = np.cumsum(ascending, axis=1)
    neglected = (sums <= _NEGLECTED_SHARE * sums[:, -1:]).sum(axis=1)
    neglected = np.maximum(neglected, effect.shape[1] - 1 - _MOST_SLOPES // max(len(effect), 1))
    least = ascending[np.arange(len(effect)), np.minimum(neglected, effect.shape[1] - 1)]
    return np.asarray((effect >= least[:, None]) & (effect > 0))
