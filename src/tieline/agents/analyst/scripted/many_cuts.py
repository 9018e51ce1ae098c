"""Build up the future cost of each stage from many cuts, as SDDP does, but without duals.

A round runs some trajectories forward, and then goes backward through the stages with a cut at
each storage that they reached. Every round is validated on the scenarios.
"""

from collections import deque

import numpy as np

from tieline.agents.analyst.scripted.bench import Bench
from tieline.agents.analyst.scripted.cuts import Envelope, off_the_kinks, tangents
from tieline.common.arrays import Floats, Ints

_FEWEST_TRAJECTORIES, _MOST_TRAJECTORIES = 300, 3000
_STALL = 1e-3  # the estimate's rise over the last third of the trajectories
_SHARE_OF_WHOLE_SCENARIOS = 0.25
_LAST_ROUNDS_TRIED = 3
_HEDGES = (0.98, 0.99, 1.01, 1.02, 1.04)
_TEST_TRAJECTORIES, _TEST_SIMULATIONS = 2000, 24_000
_ALLOWED_LOSS = 1e-3  # on resampled trajectories, with one standard error


def build(bench: Bench, random: np.random.Generator, budget: int | None) -> bool:
    """Returns whether the budget of stage simulations was enough.

    The first round and the closing trials are made in any case.
    """
    myopic = bench.cuts.copy()
    budget = budget or default_budget(bench)
    envelopes = [Envelope(len(bench.initial_gwh)) for _ in range(bench.stages - 1)]
    revisions: deque[list[Floats]] = deque(maxlen=_LAST_ROUNDS_TRIED)
    estimates: dict[int, float] = {}  # of the expected cost, by the trajectories run so far
    done, count = 0, 1
    while count and not _has_stalled(estimates):
        _, reached = bench.follow(_picks(bench, random, count))
        for stage in reversed(range(bench.stages - 1)):
            points = off_the_kinks(bench, np.unique(reached[stage], axis=0), random)
            envelopes[stage].add(tangents(bench, stage, points), points)
            bench.set_cuts(stage, envelopes[stage].cuts)
        bench.mean_cost()
        revisions.append(bench.cuts.copy())
        done += count
        estimates[done] = bench.future_cost(0, bench.initial_gwh[None])[0]
        affordable = max(0, budget - bench.probes) * done // bench.probes
        count = min(2 + done // 16, affordable, _MOST_TRAJECTORIES - done)
    _settle(bench, random, [myopic, *revisions], budget)
    return affordable > 0 or _has_stalled(estimates)


def default_budget(bench: Bench) -> int:
    """Some seconds of work. Unlike a time limit, it stops every machine at the same cut."""
    return 20_000_000 // (6 + len(bench.initial_gwh))


def _picks(bench: Bench, random: np.random.Generator, count: int) -> Ints:
    """Most trajectories draw a scenario anew at each stage. Some stay with one, since its droughts
    lead to storage that fresh draws seldom reach."""
    picks = random.integers(bench.scenarios, size=(count, bench.stages))
    is_whole = random.random(count) < _SHARE_OF_WHOLE_SCENARIOS
    picks[is_whole] = picks[is_whole, :1]
    return picks


def _has_stalled(estimates: dict[int, float]) -> bool:
    if (done := max(estimates, default=0)) < _FEWEST_TRAJECTORIES:
        return False
    earlier = estimates[max(count for count in estimates if 3 * count <= 2 * done)]
    return estimates[done] - earlier <= _STALL * abs(estimates[done])


def _settle(
    bench: Bench, random: np.random.Generator, revisions: list[list[Floats]], budget: int
) -> None:
    """Try some revisions, and the very last with all water valued a little higher or lower.

    The cheapest on the scenarios stays, of those that cost next to nothing more than the best on
    the same resampled trajectories. Without that test it would be tuned to the scenarios alone.
    """
    candidates = revisions[::-1] + [[hedge * cuts for cuts in revisions[-1]] for hedge in _HEDGES]
    simulations = min(_TEST_SIMULATIONS, budget // (3 * len(candidates)))
    count = int(np.clip(simulations // bench.stages, 1, _TEST_TRAJECTORIES))
    picks = random.integers(bench.scenarios, size=(count, bench.stages))
    resampled, on_scenarios = np.empty((len(candidates), count)), np.empty(len(candidates))
    for number, policy in enumerate(candidates):
        bench.set_policy(policy)
        resampled[number], on_scenarios[number] = bench.follow(picks)[0], bench.mean_cost()
    best = resampled[resampled.mean(axis=1).argmin()]
    loss = resampled - best
    is_sound = loss.mean(axis=1) + loss.std(axis=1) / count**0.5 <= _ALLOWED_LOSS * abs(best.mean())
    bench.set_policy(candidates[np.where(is_sound, on_scenarios, np.inf).argmin()])
    bench.mean_cost()
