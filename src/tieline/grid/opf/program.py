"""A `Problem` as a plain sparse nonlinear program: what Ipopt takes, and what others extend.

The variables are θ and V of each bus, the injections, and by how much each soft limit is passed.
The rows are the P and Q balance of each bus, then the limits that are not simple hard bounds.
"""

from collections.abc import Mapping

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.opf.costs import polynomial_values
from tieline.grid.opf.equations import Evaluation, evaluate, new_evaluation
from tieline.grid.opf.ipopt import IpoptResult, run_ipopt
from tieline.grid.opf.model import LOWER, UPPER, VOLTAGE, Problem, Solution
from tieline.grid.opf.newton import newton_system
from tieline.grid.opf.start import starting_state

# A branch's variables θ_from, θ_to, V_from, V_to: the local variable of each, and its sign there.
_LOCAL, _SIGN = np.array([0, 0, 1, 2]), np.array([1.0, -1.0, 1.0, 1.0])
_ONE, _OTHER = np.triu_indices(4)
_CURVATURE = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])[_LOCAL[_ONE], _LOCAL[_OTHER]]


def solve_with_ipopt(
    problem: Problem, options: Mapping[str, str | float] | None = None
) -> Solution:
    program = OpfProgram(problem)
    return program.solution(run_ipopt(program, program.starting_point(), options))


class OpfProgram:
    """Bus b has the variables 2b (θ) and 2b + 1 (V), and the rows 2b (P) and 2b + 1 (Q)."""

    def __init__(self, problem: Problem) -> None:
        self.problem, model = problem, problem.model
        self.first_injection = balances = 2 * len(problem.buses)
        self.first_excess = balances + len(model.effect)
        self._injections = np.arange(balances, self.first_excess)
        self._voltages = np.arange(VOLTAGE, balances, 2)
        self._first_bound = 4 * len(problem.branches)

        exists = np.isfinite(model.bound)
        penalty = np.full(len(exists), np.inf) if problem.penalty is None else problem.penalty
        is_soft = exists & np.isfinite(penalty)
        self._soft, self._penalty = np.flatnonzero(is_soft), penalty[is_soft]
        self._is_row = is_soft | (exists & (np.arange(len(exists)) < self._first_bound))
        self._row_of_limit = balances + np.cumsum(self._is_row) - 1
        self.row_upper = np.zeros(balances + self._is_row.sum())
        self.row_lower = np.where(np.arange(len(self.row_upper)) < balances, 0, -np.inf)
        self.lower, self.upper = self._variable_bounds()
        self.jacobian_pattern = self._list_jacobian()
        local = self._branch_variables()
        self.hessian_pattern = (
            np.r_[local[:, _ONE].ravel(), self._voltages, self._injections],
            np.r_[local[:, _OTHER].ravel(), self._voltages, self._injections],
        )
        self._evaluation = new_evaluation(model)

    def variables(self, state: Floats) -> Floats:
        """The variables at a state, with no soft limit passed."""
        voltages = self.problem.bus_part(state)[:, :2].ravel()
        return np.concatenate([voltages, self.problem.injection_part(state), 0 * self._penalty])

    def state(self, x: Floats, multipliers: Floats | None = None) -> Floats:
        state = np.zeros(len(self.problem.held))
        buses = self.problem.bus_part(state)
        buses[:, :2] = x[: self.first_injection].reshape(-1, 2)
        if multipliers is not None:
            buses[:, 2:] = multipliers[: self.first_injection].reshape(-1, 2)
        self.problem.injection_part(state)[:] = x[self._injections]
        return state

    def starting_point(self) -> Floats:
        x = self.variables(starting_state(self.problem, newton_system(self.problem)))
        x[self.first_excess :] = np.maximum(self._evaluate(x).excess[self._soft], 0)
        return x

    def solution(self, found: IpoptResult) -> Solution:
        multipliers = self._limit_multipliers(found.row_multipliers)
        on_bounds = np.zeros(len(multipliers))
        signed = found.bound_multipliers[np.r_[self._voltages, self._injections]]
        both = np.maximum(np.outer(signed, [1, -1]), 0).ravel()
        on_bounds[self._first_bound :][: len(both)] = both
        multipliers += on_bounds * np.isfinite(self.problem.model.bound)
        excess = self._evaluate(found.x).excess.copy()
        excess[self._soft] -= found.x[self.first_excess :]
        gap = np.abs(multipliers * excess).sum() / max(abs(self.cost(found.x)), 1)
        state = self.state(found.x, found.row_multipliers)
        return Solution(state, multipliers, found.iterations, found.outcome, gap)

    def cost(self, x: Floats) -> float:
        power_cost = polynomial_values(self.problem.model.cost, x[self._injections]).sum()
        return float(power_cost + self._penalty @ x[self.first_excess :])

    def gradient(self, x: Floats) -> Floats:
        slopes = polynomial_values(self.problem.model.cost, x[self._injections], derivative=1)
        return np.concatenate([np.zeros(self.first_injection), slopes, self._penalty])

    def rows(self, x: Floats) -> Floats:
        at = self._evaluate(x)
        rows = np.concatenate(
            [self.problem.bus_part(at.gradient)[:, 2:].ravel(), at.excess[self._is_row]]
        )
        rows[self._row_of_limit[self._soft]] -= x[self.first_excess :]
        return rows

    def jacobian(self, x: Floats) -> Floats:
        at, model = self._evaluate(x), self.problem.model
        limited, limit = np.nonzero(self._is_row[: self._first_bound].reshape(-1, 4))
        bounds = np.flatnonzero(self._is_row[self._first_bound :])
        entries = (
            at.flow_slopes[:, _LOCAL] * _SIGN[:, None],
            at.shunt_slopes,
            -model.effect,
            at.limit_slopes[limited, :, limit][:, _LOCAL] * _SIGN,
            np.where(bounds % 2 == UPPER, 1.0, -1.0),
            np.full(len(self._soft), -1.0),
        )
        return np.concatenate([part.ravel() for part in entries])

    def hessian(self, x: Floats, cost_factor: float, multipliers: Floats) -> Floats:
        at = self._evaluate(x, cost_factor, multipliers)
        branches = at.branch_curvature[:, _CURVATURE] * (_SIGN[_ONE] * _SIGN[_OTHER])
        return np.concatenate([branches.ravel(), at.voltage_curvature, at.injection_curvature])

    def _list_jacobian(self) -> tuple[Ints, Ints]:
        """The rows and columns of the entries of `jacobian`, part by part."""
        model, local = self.problem.model, self._branch_variables()
        flow_rows = 2 * model.ends[:, [0, 0, 1, 1]] + [0, 1, 0, 1]
        limits = np.flatnonzero(self._is_row[: self._first_bound])
        bounds = np.flatnonzero(self._is_row[self._first_bound :])
        bounded = np.r_[self._voltages, self._injections]
        parts = (
            (flow_rows[:, None, :], local[:, :, None]),
            (self._voltages[:, None] + [-1, 0], self._voltages[:, None]),
            (2 * model.injection_bus[:, [0, 0, 1]] + [0, 1, 0], self._injections[:, None]),
            (self._row_of_limit[limits, None], local[limits // 4]),
            (self._row_of_limit[self._first_bound + bounds], bounded[bounds // 2]),
            (self._row_of_limit[self._soft], self.first_excess + np.arange(len(self._soft))),
        )
        rows, columns = zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        return np.concatenate(rows, axis=None), np.concatenate(columns, axis=None)

    def _branch_variables(self) -> Ints:
        ends = self.problem.model.ends
        return np.hstack([2 * ends, 2 * ends + 1])

    def _variable_bounds(self) -> tuple[Floats, Floats]:
        problem = self.problem
        hard = problem.split_limits(np.where(self._is_row, np.inf, problem.model.bound))
        free = np.full(len(problem.buses), np.inf)
        held = self.variables(problem.held)[: self.first_excess]
        lower, upper = (
            sign * np.r_[np.c_[free, hard.buses[:, side]].ravel(), hard.injections[:, side]]
            for sign, side in ((-1, LOWER), (1, UPPER))
        )
        return (
            np.r_[np.where(np.isnan(held), lower, held), np.zeros(len(self._soft))],
            np.r_[np.where(np.isnan(held), upper, held), np.full(len(self._soft), np.inf)],
        )

    def _limit_multipliers(self, multipliers: Floats | None) -> Floats:
        per_limit = np.zeros(len(self._is_row))
        if multipliers is not None:
            per_limit[self._is_row] = multipliers[self.first_injection :]
        return per_limit

    def _evaluate(
        self, x: Floats, cost_factor: float = 1.0, multipliers: Floats | None = None
    ) -> Evaluation:
        state, y = self.state(x, multipliers), self._limit_multipliers(multipliers)
        evaluate(self.problem.model, state, y, float(cost_factor), self._evaluation)
        return self._evaluation
