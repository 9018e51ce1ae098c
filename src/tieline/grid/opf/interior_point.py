"""A primal-dual interior-point method on the block Newton system.

Each iteration factors once and solves up to three times: Mehrotra's predictor chooses μ, his
corrector follows, and Gondzio's lengthens a short step. There is no line search. A run that goes
astray is stopped early, and recovery is the caller's business.
"""

import math
from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf import barrier, newton
from tieline.grid.opf.barrier import Direction, Pairs
from tieline.grid.opf.costs import polynomial_values
from tieline.grid.opf.equations import evaluate, new_evaluation
from tieline.grid.opf.model import PRICE_P, Problem, Solution
from tieline.grid.opf.start import starting_state
from tieline.numerics import block_ldl


class Settings(NamedTuple):
    first_branch_slack: float  # the least at the start, which may pass the limits of branches
    least_shrink: float  # μ is at least this share of the mean product of the pairs
    iteration_limit: int


BOLD = Settings(first_branch_slack=0.5, least_shrink=0.01, iteration_limit=200)
CAREFUL = Settings(first_branch_slack=0.1, least_shrink=0.1, iteration_limit=300)

_INFEASIBILITY_PU, _STATIONARITY, _GAP = 1e-6, 1e-5, 1e-8
# Rounding can keep the last digits out of reach. This many iterations within this many
# tolerances are a solution too.
_NEAR_ITERATIONS, _NEAR = 6, 30
# Without a feasible point the multipliers, and so the gap, grow without end. This is the most
# that the gap may be, in multiples of the cost or of the first gap.
_RUNAWAY = 30

# The rest is in the units of the scaled cost, and was tuned on PGLib-OPF.
_STEEPEST_COST, _BARRIERS_PER_COST = 10.0, 10.0
_LIMIT_GIVE = 1e-9
_FIRST_SHIFT, _FADING_SHIFT, _LARGEST_SHIFT = 1e-4, 1e-3, 1e12


class _Errors(NamedTuple):
    """How far the true conditions of optimality, not the damped ones, are from holding."""

    infeasibility_pu: float
    stationarity: float  # as a share of the mean price
    gap: float  # as a share of the cost
    has_run_away: bool

    def in_tolerances(self) -> float:
        infeasibility = self.infeasibility_pu / _INFEASIBILITY_PU
        return max(infeasibility, self.stationarity / _STATIONARITY, self.gap / _GAP)


class _Step(NamedTuple):
    direction: Direction
    primal: float  # the longest lengths, up to 1, that keep the pairs positive
    dual: float
    products: float  # their sum after such a step


def solve(problem: Problem, settings: Settings) -> Solution:
    run = _Run(problem, settings)
    near = iteration = 0
    while True:
        errors = run.measure()
        distance = errors.in_tolerances()
        near += distance < _NEAR
        if errors.has_run_away:
            return run.solution(iteration, "found no feasible point", errors)
        if distance < (_NEAR if near > _NEAR_ITERATIONS else 1):
            return run.solution(iteration, "solved", errors)
        if iteration == settings.iteration_limit:
            return run.solution(iteration, "reached the iteration limit", errors)
        if not run.factor():
            return run.solution(iteration, "met a singular matrix", errors)
        run.take_step(errors)
        iteration += 1


class _Run:
    """The iterate and its workspace. The cost is scaled, and the multipliers with it."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._model, self._settings = problem, problem.model, settings
        self._bus_count = len(problem.buses)
        self._system = newton.newton_system(problem)
        self._state = starting_state(problem, self._system)
        self._at = new_evaluation(problem.model)
        self._scale = _cost_scale(problem, self._state)
        self._pairs = self._first_pairs()
        self._pair_count = max(int(np.count_nonzero(self._pairs.multiplier)), 1)
        self._directions = [barrier.new_direction(self._state, self._pairs) for _ in range(2)]
        self._mu = 1.0
        self._products = self._least_mu = self._shift = self._last_shift = 0.0

    def _first_pairs(self) -> Pairs:
        """Pairs whose products are all 1."""
        problem, count = self._problem, len(self._model.bound)
        evaluate(self._model, self._state, np.zeros(count), self._scale, self._at)
        excess, exists = self._at.excess, np.isfinite(self._model.bound)
        # The true slacks of a narrow range would give multipliers too large to come down again.
        slack = np.maximum(-excess, 1e-3)
        at_branches = problem.split_limits(slack).branches
        np.maximum(at_branches, self._settings.first_branch_slack, out=at_branches)
        if problem.penalty is not None:
            soft = np.flatnonzero(exists & np.isfinite(problem.penalty))
            penalty, half = self._scale * problem.penalty[soft], excess[soft] / 2
            middle = (1 + np.hypot(1, penalty * half)) / penalty
            slack, exists = np.r_[slack, np.ones(count)], np.r_[exists, np.zeros(count, bool)]
            slack[soft], slack[count + soft], exists[count + soft] = middle - half, middle + half, 1
        return barrier.new_pairs(slack * exists, exists / slack, count)

    def measure(self) -> _Errors:
        at, pairs = self._at, self._pairs
        cost = self._scale * evaluate(self._model, self._state, pairs.multiplier, self._scale, at)
        if self._problem.penalty is not None:
            first, second = pairs.multiplier.reshape(2, -1)
            cost += float(((first + second) * pairs.slack[len(first) :]).sum())
        violation, gap, self._products = barrier.weigh(pairs, at.excess, _LIMIT_GIVE)
        imbalance, slope, prices, work = barrier.residuals(
            self._state, at.gradient, self._problem.held, self._bus_count
        )
        size = max(abs(cost), 1.0)
        self._least_mu = 0.2 * _GAP * size / self._pair_count
        return _Errors(
            infeasibility_pu=max(imbalance, violation),
            stationarity=slope / max(prices / (2 * self._bus_count), 1),
            gap=(gap + abs(work)) / size,
            has_run_away=not math.isfinite(cost + work + gap)
            or gap > _RUNAWAY * max(size, self._pair_count),
        )

    def factor(self) -> bool:
        """Factor, with the diagonal shifted if that is needed for a step towards a minimum."""
        # Damping that fades with μ keeps the first steps and prices moderate. Large early prices
        # lead to poor local optima, such as power circling to burn off reactive power.
        damping = min(self._mu, 1.0)
        primal, dual = 1e-9 + 0.3 * damping, 1e-12 + 1e-4 * damping
        shift = self._shift / 3 if self._shift > _FADING_SHIFT else 0.0
        while shift < _LARGEST_SHIFT:
            weight = self._pairs.weight
            newton.assemble(self._model, self._at, weight, primal + shift, dual, self._system)
            if block_ldl.factor(self._system.matrix) == 2 * self._bus_count:
                self._shift, self._last_shift = shift, shift or self._last_shift
                return True
            shift = 8 * shift or self._last_shift / 3 or _FIRST_SHIFT
        return False

    def take_step(self, errors: _Errors) -> None:
        pairs, excess = self._pairs, self._at.excess
        first, second = self._directions
        barrier.aim(pairs, excess, 0.0, first, 0.0)
        predictor = self._solve(first)
        mu = self._mu = self._next_mu(predictor, errors)
        # A predictor that is cut short overstates the second-order term.
        barrier.aim(pairs, excess, mu, first, math.sqrt(predictor.primal * predictor.dual))
        step = self._solve(first)
        if min(step.primal, step.dual) < 0.9:
            longer = min(step.primal + 0.3, 1.0), min(step.dual + 0.3, 1.0)
            barrier.recentre(pairs, excess, mu, first, *longer)
            centred = self._solve(second)
            if centred.primal + centred.dual > 1.01 * (step.primal + step.dual):
                step = centred
        barrier.advance(self._state, self._bus_count, pairs, step.direction, step.primal, step.dual)

    def _next_mu(self, predictor: _Step, errors: _Errors) -> float:
        """Mehrotra's rule, slowed where the problem is not convex or the iterate lags behind.

        An iterate that is pressed against its limits too early can only crawl along them.
        """
        mean = self._products / self._pair_count
        progress = min(predictor.products / self._products, 1.0) if self._products else 0.0
        shrink = max(progress**2, 0.5 if self._shift else self._settings.least_shrink)
        return max(shrink * mean, min(mean, 3e-5 * errors.stationarity), self._least_mu)

    def _solve(self, direction: Direction) -> _Step:
        """The Newton step to the pairs' goals."""
        model, at, compliance = self._model, self._at, self._system.compliance
        newton.reduce(model, at, self._pairs.pull, compliance, direction.state)
        block_ldl.solve(self._system.matrix, direction.state)
        newton.expand(model, at, compliance, direction.state, direction.multiplier)
        primal, dual, by_slack, by_multiplier, by_both = barrier.complete(self._pairs, direction)
        # The share of a slack or a multiplier that one step may take.
        most = min(max(0.99, 1 - self._products / self._pair_count), 0.9999)
        primal, dual = most / max(most, primal), most / max(most, dual)
        change = primal * by_slack + dual * by_multiplier + primal * dual * by_both
        return _Step(direction, primal, dual, max(self._products + change, 0))

    def solution(self, iterations: int, outcome: str, errors: _Errors) -> Solution:
        problem, state = self._problem, self._state
        multipliers = self._pairs.multiplier[: len(self._model.bound)]
        if outcome == "solved":
            problem.turn_to_references(state)
            problem.bus_part(state)[:, PRICE_P:] /= self._scale
            multipliers /= self._scale
        return Solution(state, multipliers, iterations, outcome, errors.gap)


def _cost_scale(problem: Problem, state: Floats) -> float:
    """Set by the steepest cost, and raised up to tenfold if the barriers would drown the whole.

    Steps that ignore the cost wander off towards the centre of the feasible set.
    """
    power = problem.injection_part(state)
    slopes = np.abs(polynomial_values(problem.model.cost, power, derivative=1))
    can_move = np.isnan(problem.injection_part(problem.held))
    scale = _STEEPEST_COST / (float(slopes[can_move].max(initial=0)) or 1.0)
    whole = scale * float((slopes * np.abs(power)).sum())
    if problem.penalty is not None or not whole:
        return scale
    barriers = int(np.isfinite(problem.model.bound).sum())
    return scale * min(max(barriers / (_BARRIERS_PER_COST * whole), 1), 10)
