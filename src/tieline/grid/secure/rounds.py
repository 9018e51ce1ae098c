"""The search for the dispatch of least cost plus penalty, by rounds in a trust region.

A round solves the optimal power flow with cuts for the limits that outages violate. The full sweep
then judges the new dispatch. A better one becomes the centre, and the cuts are drawn anew there.
A worse one still shows which cuts were missing, and the region shrinks.
"""

from dataclasses import dataclass, field

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.grid.check import check_point
from tieline.grid.opf.explain import describe_optimum
from tieline.grid.point import Attempt
from tieline.grid.secure.cuts import Cuts, joined, largest_of, no_cuts, total_excess
from tieline.grid.secure.master import Step, solve_round
from tieline.grid.secure.trial import Trial, try_dispatch

MOST_ROUNDS = 60
# In the units of `Step.work`: about two minutes of one core. Unlike a clock, it is reproducible.
MOST_WORK = 200_000_000
_MOST_FAILURES = 3  # of Ipopt, in a row
_MOST_NEW_CUTS = 300
_FIRST_RADIUS, _LEAST_RADIUS = 0.25, 2e-4
# The search ends when a round promises less than this share of the objective.
_SETTLED = 2e-4
# Many outages pass the same limit for the same reason, so a few of them stand for the rest.
_NEW_CUTS_A_LIMIT = 3
_IDLE_ROUNDS = 3  # after which a key that did not bind is dropped
_GUARD_FACTOR = 10.0  # on the price, against an outage that solves now and diverged in a trial
_NEGLIGIBLE_PU = 1e-6


@dataclass(eq=False)
class Search:
    centre: Trial
    price_per_pu: float
    attempts: list[Attempt] = field(default_factory=list)
    settled: bool = False
    _work: int = 0
    _last_binding: dict[int, int] = field(default_factory=dict)  # per key, the round

    def objective(self, trial: Trial) -> float:
        return trial.optimum.cost_per_hour + self.price_per_pu * float(trial.violated[1].sum())

    def run(self) -> None:
        radius, progress = _FIRST_RADIUS, self.centre.task.workers.progress
        cuts = self._redrawn(no_cuts(self.centre.task.problem))
        self.settled = not len(cuts.key)
        while not self.settled and not self._is_spent():
            progress("Securing the dispatch, round", len(self.attempts) + 1, None)
            cuts, radius = self._round(cuts, radius)
            self.settled |= radius < _LEAST_RADIUS

    def _is_spent(self) -> bool:
        failures = sum(attempt.outcome != "solved" for attempt in self.attempts[-_MOST_FAILURES:])
        is_long = len(self.attempts) >= MOST_ROUNDS or self._work > MOST_WORK
        return is_long or failures == _MOST_FAILURES

    def _round(self, cuts: Cuts, radius: float) -> tuple[Cuts, float]:
        centre = self.centre
        step = solve_round(centre, cuts, self._prices(cuts), radius)
        # A sweep and a distance take about as long as this much of Ipopt's work for each bus.
        others = len(centre.task.outages) // 8 + 100 * len(centre.existence_cuts.key)
        self._work += step.work + others * len(centre.task.problem.buses)
        trial = self._judged(step)
        if trial is None:
            return cuts, radius / 2
        promised = centre.optimum.cost_per_hour - trial.optimum.cost_per_hour
        promised += self.price_per_pu * (
            total_excess(cuts.key, cuts.at(centre.controls)) - total_excess(cuts.key, step.excess)
        )
        gained = self._gain(trial)
        saved = len(centre.diverged) - len(trial.diverged)
        binds = step.multipliers > 1e-4 * self.price_per_pu
        self._last_binding |= dict.fromkeys(cuts.key[binds].tolist(), len(self.attempts))
        small = _SETTLED * abs(self.objective(centre))
        if (saved, gained) <= (0, 0):
            missing = self._missing(trial, cuts, step.excess)
            self.settled = promised < small and not self._nearly_secure(step)
            was_new = not np.isin(missing.key, cuts.key).all()
            return joined([cuts, missing]), radius * (0.7 if was_new else 0.4)
        self.centre = trial
        cuts = self._redrawn(cuts.take(binds))
        self.settled = promised < small and not saved and not self._nearly_secure(step)
        ratio = gained / max(promised, small)
        return cuts, min(1.0, radius * (2 if ratio > 0.7 else 1 if ratio > 0.25 else 0.6))

    def _judged(self, step: Step) -> Trial | None:
        task, solution, trial = self.centre.task, step.solution, None
        outcome = solution.outcome
        if outcome == "solved":
            point = task.problem.operating_point(solution.state)
            check = check_point(task.problem.network, point)
            if not check.failure:
                optimum = describe_optimum(task.problem, solution, point, check)
                trial = try_dispatch(task, optimum)
            if not trial:
                outcome = f"failed the check: {check.failure or 'its power flow diverged'}"
        settings = f"round {len(self.attempts) + 1}, {len(step.excess)} cuts"
        self.attempts.append(Attempt("ipopt", settings, solution.iterations, outcome))
        return trial

    def _nearly_secure(self, step: Step) -> bool:
        """Whether a limit is passed by its full tolerance, though the round had none to pay for."""
        found, limits = self.centre.findings.violations, self.centre.limits
        past = found.excess > 2 * limits.tolerance[limits.first[found.kind]]
        return bool(past.any() and step.excess.max(initial=0) < 100 * _NEGLIGIBLE_PU)

    def _prices(self, cuts: Cuts) -> Floats:
        task = self.centre.task
        guards = task.is_existence(cuts.key) & ~np.isin(
            cuts.key // task.places, self.centre.diverged
        )
        return self.price_per_pu * np.where(guards, _GUARD_FACTOR, 1.0)

    def _gain(self, trial: Trial) -> float:
        """An outage that diverges in both counts only if its distance is known in both."""
        both = np.intersect1d(self.centre.diverged, trial.diverged)
        unknown = np.setxor1d(self.centre.existence_cuts.key, trial.existence_cuts.key)
        unknown = unknown[np.isin(unknown // trial.task.places, both)]
        old, new = (
            self.objective(one)
            - self.price_per_pu * one.violated[1][np.isin(one.violated[0], unknown)].sum()
            for one in (self.centre, trial)
        )
        return float(old - new)

    def _redrawn(self, binding: Cuts) -> Cuts:
        """Tangents at the centre. A cut that bound stays while it lies below: it marks a kink."""
        centre, now = self.centre, len(self.attempts)
        recent = [key for key, last in self._last_binding.items() if now - last <= _IDLE_ROUNDS]
        keys = np.array(recent, np.int64)
        keys = np.union1d(keys, _worst_of_each_limit(centre, *centre.violated, known=keys))
        fresh = centre.cuts(keys)
        value = largest_of(fresh.key, fresh.at(centre.controls), binding.key)
        below = binding.at(centre.controls) < value - _NEGLIGIBLE_PU
        is_guard = centre.task.is_existence(binding.key) & ~np.isin(binding.key, fresh.key)
        return joined([fresh, self._lowered(binding.take(below | is_guard), fresh)])

    def _missing(self, trial: Trial, cuts: Cuts, expected: Floats) -> Cuts:
        """Tangents at a rejected dispatch, of the limits that it passes by more than expected."""
        keys, excess = trial.violated
        surprise = excess - np.maximum(largest_of(cuts.key, expected, keys), 0)
        worse = surprise > np.maximum(1e-2 * surprise.max(initial=0), _NEGLIGIBLE_PU)
        keys = _worst_of_each_limit(trial, keys[worse], surprise[worse], known=keys[:0])
        return self._lowered(trial.cuts(keys), cuts)

    def _lowered(self, cuts: Cuts, known: Cuts) -> Cuts:
        """Cuts from elsewhere, moved so that they overstate no excess at the centre."""
        controls = self.centre.controls
        true = np.maximum(
            largest_of(known.key, known.at(controls), cuts.key),
            largest_of(*self.centre.violated, cuts.key),
        )
        over = cuts.at(controls) - np.maximum(true, 0)
        return cuts._replace(offset=cuts.offset - np.maximum(over, 0))


def _worst_of_each_limit(trial: Trial, keys: Ints, excess: Floats, known: Ints) -> Ints:
    fresh = ~np.isin(keys, known)
    keys, place = keys[fresh], keys[fresh] % trial.task.places
    order = np.lexsort((-excess[fresh], place))
    keys, place, excess = keys[order], place[order], excess[fresh][order]
    rank = np.arange(len(keys)) - np.searchsorted(place, place)
    rank[trial.task.is_existence(keys)] = 0
    chosen = np.lexsort((-excess, rank))[: min(_MOST_NEW_CUTS, (rank < _NEW_CUTS_A_LIMIT).sum())]
    return keys[chosen]
