# mypy: ignore-errors
# ruff: noqa: C408
"""A primal-dual interior-point method on the block Newton system.

Each iteration factors once and solves up to three times: Mehrotra's predictor chooses μ, his
corrector follows, and Gondzio's lengthens a short step. There is no line search. A run that goes
astray is stopped early, and recovery is the caller's business.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf import barrier, newton
from tieline.grid.opf.barrier import Direction, Pairs
from tieline.grid.opf.costs import polynomial_values
from tieline.grid.opf.equations import evaluate, new_evaluation
from tieline.grid.opf.model import PRICE_P, Problem, Solution
from tieline.grid.opf.start import starting_state
from tieline.numerics import block_ldl

P: Any = dict(
    grad=10.0,
    zmin=0.5,
    give=1e-9,
    prox=1e-9,
    dual=1e-12,
    tau=0.99,
    smin=0.01,
    spow=2,
    ng=1,
    da=0.3,
    cw=0.5,
    mu0=1.0,
    reg0=1e-4,
    up=8,
    down=3,
    gthr=0.9,
    log=None,
    ymax=1e10,
    taumax=0.9999,
    stall=0.0,
    win=10,
    floor=0.2,
    sticky=0,
    reach=10,
)


class Settings(NamedTuple):
    least_shrink: float  # μ falls to no less than this share of the mean product in one iteration
    iteration_limit: int


BOLD = Settings(least_shrink=0.01, iteration_limit=120)
CAREFUL = Settings(least_shrink=0.3, iteration_limit=300)


class _Errors(NamedTuple):
    """How far the true conditions of optimality are from holding."""

    infeasibility: float  # per unit
    stationarity: float  # as a share of the mean price
    gap: float  # as a share of the cost

    def in_tolerances(self) -> float:
        return max(self.infeasibility / 1e-6, self.stationarity / 1e-5, self.gap / _GAP)


class _Step(NamedTuple):
    direction: Direction
    primal: float  # the longest lengths, up to 1, that keep the pairs positive
    dual: float
    products: float  # their sum after such a step


_GAP = 1e-8
# Rounding can keep the last digits out of reach. This many iterations within this many
# tolerances are a solution too.
_NEAR_ITERATIONS, _NEAR = 6, 30


def solve(problem: Problem, settings: Settings) -> Solution:
    run = _Run(problem, settings)
    near = iteration = 0
    while True:
        errors = run.measure()
        distance = errors.in_tolerances()
        near += distance < _NEAR
        if not math.isfinite(sum(errors)) or run.largest_multiplier > P["ymax"]:
            return run.solution(iteration, "diverged", errors)
        if distance < (_NEAR if near > _NEAR_ITERATIONS else 1):
            return run.solution(iteration, "solved", errors)
        if iteration == settings.iteration_limit:
            return run.solution(iteration, "reached the iteration limit", errors)
        if not run.factor():
            return run.solution(iteration, "met a singular matrix", errors)
        step = run.take_step()
        if P["log"] is not None:
            P["log"].append(
                (*errors, run.mu, step.primal, step.dual, run.used, run.largest_multiplier)
            )
        iteration += 1


class _Run:
    """The iterate and its workspace. The cost is scaled, and the multipliers with it."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._model, self._settings = problem, problem.model, settings
        self._bus_count = len(problem.buses)
        self._system = newton.newton_system(problem)
        self._at = new_evaluation(problem.model)
        self._state = starting_state(problem, self._system)
        self._scale = _cost_scale(problem, self._state)
        self._pairs = self._first_pairs()
        self._pair_count = max(np.count_nonzero(self._pairs.multiplier), 1)
        self._directions = [barrier.new_direction(self._state, self._pairs) for _ in range(2)]
        self._last_shift = self._products = self._least_mu = self.largest_multiplier = self.used = (
            0.0
        )

    def _first_pairs(self) -> Pairs:
        """Pairs whose products are all 1."""
        problem, count = self._problem, len(self._model.bound)
        evaluate(self._model, self._state, np.zeros(count), self._scale, self._at)
        excess, exists = self._at.excess, np.isfinite(self._model.bound)
        slack = -excess * exists
        # The start is within all bounds, but may pass the limits of branches.
        at_branches = problem.split_limits(slack).branches
        np.maximum(at_branches, P["zmin"], out=at_branches)
        if problem.penalty is not None:
            soft = np.flatnonzero(exists & np.isfinite(problem.penalty))
            penalty, half = self._scale * problem.penalty[soft], excess[soft] / 2
            middle = (1 + np.hypot(1, penalty * half)) / penalty
            slack, exists = np.r_[slack, np.zeros(count)], np.r_[exists, np.zeros(count, bool)]
            slack[soft], slack[count + soft], exists[count + soft] = middle - half, middle + half, 1
        return barrier.new_pairs(slack * exists, exists / (slack + ~exists), count)

    def measure(self) -> _Errors:
        at, pairs = self._at, self._pairs
        cost = self._scale * evaluate(self._model, self._state, pairs.multiplier, self._scale, at)
        if self._problem.penalty is not None:
            first, second = pairs.multiplier.reshape(2, -1)
            cost += (first + second) @ pairs.slack[len(first) :]
        violation, gap, self._products, self.largest_multiplier = barrier.weigh(
            pairs, at.excess, P["give"]
        )
        imbalance, slope, prices, work = barrier.residuals(
            self._state, at.gradient, self._problem.held, self._bus_count
        )
        size = max(abs(cost), 1.0)
        self._least_mu = P["floor"] * _GAP * size / self._pair_count
        mean_price = max(prices / (2 * self._bus_count), 1)
        return _Errors(max(imbalance, violation), slope / mean_price, (gap + abs(work)) / size)

    def factor(self) -> bool:
        """Factor, with a shift of the diagonal if that is needed for a step towards a minimum."""
        shift = self.used / P["down"] if self.used > P["sticky"] > 0 else 0.0
        while shift < 1e12:
            weight = self._pairs.weight
            newton.assemble(
                self._model, self._at, weight, shift + P["prox"], P["dual"], self._system
            )
            P["nf"] = P.get("nf", 0) + 1
            if block_ldl.factor(self._system.matrix) == 2 * self._bus_count:
                self._last_shift = shift or self._last_shift
                self.used = shift
                return True
            shift = P["up"] * shift or self._last_shift / P["down"] or P["reg0"]
        return False

    def take_step(self) -> _Step:
        pairs, excess = self._pairs, self._at.excess
        first, second = self._directions
        mean = self._products / self._pair_count
        boundary = min(max(P["tau"], 1 - mean), P["taumax"])
        barrier.aim(pairs, excess, 0.0, first, 0.0)
        predictor = self._solve(first, boundary)
        shrink = (predictor.products / self._products) ** P["spow"] if self._products else 0
        mu = self.mu = max(mean * min(max(shrink, self._settings.least_shrink), 1), self._least_mu)
        # A predictor that is cut short overstates the second-order term.
        barrier.aim(pairs, excess, mu, first, (predictor.primal * predictor.dual) ** P["cw"])
        step = self._solve(first, boundary)
        for _ in range(P["ng"]):
            if min(step.primal, step.dual) > P["gthr"]:
                break
            longer = min(step.primal + P["da"], 1.0), min(step.dual + P["da"], 1.0)
            barrier.recentre(pairs, excess, mu, step.direction, *longer)
            centred = self._solve(second if step.direction is first else first, boundary)
            if centred.primal + centred.dual <= 1.01 * (step.primal + step.dual):
                break
            step = centred
        barrier.advance(self._state, self._bus_count, pairs, step.direction, step.primal, step.dual)
        return step

    def _solve(self, direction: Direction, boundary: float) -> _Step:
        """The Newton step to the pairs' goals. It may take a share `boundary` of what is left."""
        P["ns"] = P.get("ns", 0) + 1
        model, at, compliance = self._model, self._at, self._system.compliance
        newton.reduce(model, at, self._pairs.pull, compliance, direction.state)
        block_ldl.solve(self._system.matrix, direction.state)
        newton.expand(model, at, compliance, direction.state, direction.multiplier)
        primal, dual, by_slack, by_multiplier, by_both = barrier.complete(self._pairs, direction)
        primal, dual = boundary / max(boundary, primal), boundary / max(boundary, dual)
        change = primal * by_slack + dual * by_multiplier + primal * dual * by_both
        return _Step(direction, primal, dual, max(self._products + change, 0))

    def solution(self, iterations: int, outcome: str, errors: _Errors) -> Solution:
        problem, state = self._problem, self._state
        if outcome == "solved":
            problem.turn_to_references(state)
            problem.bus_part(state)[:, PRICE_P:] /= self._scale
        multipliers = self._pairs.multiplier[: len(self._model.bound)] / self._scale
        return Solution(state, multipliers, iterations, outcome, errors.gap)


def _cost_scale(problem: Problem, state: Floats) -> float:
    """The factor that makes the steepest cost as steep as the first barriers."""
    slopes = polynomial_values(problem.model.cost, problem.injection_part(state), derivative=1)
    can_move = np.isnan(problem.injection_part(problem.held))
    return P["grad"] / (float(np.abs(slopes[can_move]).max(initial=0)) or 1.0)
