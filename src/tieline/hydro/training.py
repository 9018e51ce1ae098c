"""Run SDDP until a rule stops it."""

from dataclasses import replace

import numpy as np

from tieline.common.clock import Stopwatch
from tieline.common.errors import InputError
from tieline.common.interrupt import deferred_interrupt
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.inflows import InflowModel, fit_model, sample_paths
from tieline.hydro.limits import MAX_ITERATIONS, MAX_STAGES
from tieline.hydro.options import SddpOptions, StopReason, Trained
from tieline.hydro.outcomes import Simulation
from tieline.hydro.policy import Policy, Training
from tieline.hydro.sddp import Sddp, untrained_policy
from tieline.hydro.simulation import simulate
from tieline.numerics.lp.solver import tableau_size

FIRST_CHECK = 200
CHECK_GROWTH = 1.25
STALL = 1e-3
CHECK_SAMPLES = 500
MOST_ITERATIONS = 5000
# Solves × entries of the tableau. Unlike a time limit, it stops every machine at the same cut.
_WORK_LIMIT = 2e10
_SAMPLING_WORK = 1e7  # samples × stages × reservoirs²
_FEWEST_SAMPLES = 100


def train(
    case: HydroCase,
    options: SddpOptions | None = None,
    resume: Policy | None = None,
    workers: Workers = ONE_THREAD,
) -> Trained:
    """Train a policy. One to `resume` keeps its own model, risk, seed and post-study years.

    Ctrl-C ends the training after the iteration under way, and keeps its cuts.
    """
    watch, options = Stopwatch(), options or SddpOptions()
    if resume is None:
        stages = case.stages + 12 * options.post_study_years
        if stages > MAX_STAGES:
            raise InputError(
                f"{stages} stages with the post-study are over the limit of {MAX_STAGES}."
            )
        model = fit_model(case, options.inflows, stages)
        fresh = Training(
            model.name, options.risk, options.seed, options.cut_selection, np.empty(0), ()
        )
        start = untrained_policy(case, model, fresh)
    else:
        start, model = resume, training_model(case, resume)
    sddp = Sddp(case, model, start, options.solver)
    before, rule = len(sddp.bounds), _StoppingRule(case, model, sddp, workers.local)
    if before + (options.iterations or 1) > MAX_ITERATIONS:
        raise InputError(f"A policy takes at most {MAX_ITERATIONS:,} iterations in all.")
    reason: StopReason | None = None
    with deferred_interrupt() as interrupted:
        while not reason:
            sddp.iterate()
            done = len(sddp.bounds) - before
            workers.progress(f"SDDP, lower bound {sddp.bounds[-1]:,.0f}", done, options.iterations)
            if done == options.iterations:
                reason = "iterations"
            elif interrupted.is_set():
                reason = "interrupted"
            elif options.iterations is None:
                reason = rule.verdict()
    return Trained(
        policy=sddp.policy(),
        stopped_by=reason,
        iterations=done,
        solver="native" if sddp.solver.is_native(sddp.stages[0].program) else "highs",
        lp_solves=sddp.solver.solves,
        recovered_lps=sddp.solver.recovered,
        solve_seconds=watch.seconds,
    )


def training_model(case: HydroCase, policy: Policy) -> InflowModel:
    assert policy.training is not None
    model = fit_model(case, policy.training.inflows, len(policy.cuts))
    if model.lags != policy.lags(case):
        raise InputError(f"The policy's lags do not fit the model of {case.name}. Train it anew.")
    return model


def simulate_as_trained(
    case: HydroCase, policy: Policy, samples: int, stream: int, workers: Workers, detailed: int = 0
) -> Simulation:
    """On fresh samples of the model and the stages that the lower bound holds for."""
    assert policy.training is not None
    paths = sample_paths(training_model(case, policy), samples, policy.training.seed, stream)
    return simulate(replace(case, stages=len(policy.cuts)), policy, paths, detailed, workers)


def assess(case: HydroCase, policy: Policy, workers: Workers = ONE_THREAD) -> Simulation:
    """What the policy costs under its model, on samples that no check of the training has seen."""
    return simulate_as_trained(case, policy, sample_count(case, policy, 2000), 0, workers)


def sample_count(case: HydroCase, policy: Policy, most: int) -> int:
    """Fewer for a large case, whose long horizon and many reservoirs even out each path."""
    work = len(policy.cuts) * len(case.reservoirs.name) ** 2
    return int(np.clip(_SAMPLING_WORK / work, _FEWEST_SAMPLES, most))


class _StoppingRule:
    """Converged: the bound has stalled since the last check, and simulation does not refute it."""

    def __init__(self, case: HydroCase, model: InflowModel, sddp: Sddp, workers: Workers) -> None:
        self._case, self._sddp, self._workers = case, sddp, workers
        work = sum(map(len, model.openings)) * tableau_size(sddp.stages[0].program)
        done, allowed = len(sddp.bounds), int(np.clip(_WORK_LIMIT / work, 100, MOST_ITERATIONS))
        self._limit = min(done + allowed, MAX_ITERATIONS)
        self._next_check = max(FIRST_CHECK, int(done * CHECK_GROWTH))

    def verdict(self) -> StopReason | None:
        bounds = self._sddp.bounds
        if len(bounds) == self._next_check:
            self._next_check = int(len(bounds) * CHECK_GROWTH)
            rise = bounds[-1] - bounds[int(len(bounds) / CHECK_GROWTH) - 1]
            if rise <= STALL * abs(bounds[-1]) and self._simulation_agrees():
                return "converged"
        return "limit" if len(bounds) >= self._limit else None

    def _simulation_agrees(self) -> bool:
        policy, bounds = self._sddp.policy(), self._sddp.bounds
        if policy.training and not policy.training.risk.is_neutral:
            return True  # a mean cost says nothing about a bound on the nested risk
        samples = sample_count(self._case, policy, CHECK_SAMPLES)
        check = simulate_as_trained(self._case, policy, samples, len(bounds), self._workers)
        return check.mean_cost - check.margin <= bounds[-1] + STALL * abs(bounds[-1])
