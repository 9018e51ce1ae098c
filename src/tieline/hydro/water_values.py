"""What one more MWh is worth if it is still in a reservoir when a stage ends.

That is minus the discounted slope of the stage's cuts. Cuts are exact only near the states that
training came to, so each state that is asked about first gets cuts of its own.
"""

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.policy import Policy
from tieline.hydro.sddp import Sddp
from tieline.hydro.training import sample_count, simulate_as_trained, training_model
from tieline.numerics.lp.solver import tableau_size

_MOST_ROUNDS = 20
_MOST_SWEPT_STAGES = 20_000
_MOST_WORK = 5e8  # solves × entries of the tableau
_INSIDE = 1e-6  # of capacity


def mean_states(case: HydroCase, policy: Policy, workers: Workers = ONE_THREAD) -> Floats:
    """For each stage, the mean state in which the policy ends it under its model, in GWh."""
    samples, lags = sample_count(case, policy, 500), policy.lags(case)
    operation = simulate_as_trained(case, policy, samples, 0, workers.local, samples).operation
    assert operation is not None
    inflows = np.pad(operation.inflow_gwh.mean(axis=0), ((lags, 0), (0, 0)))
    past = (inflows[lags - lag : len(inflows) - lag] for lag in range(lags))
    return np.hstack([operation.storage_gwh.mean(axis=0), *past])


def water_values(
    case: HydroCase,
    policy: Policy,
    stages: list[int],
    states: Floats,
    reservoirs: Ints,
    storage_gwh: Floats,
    workers: Workers = ONE_THREAD,
) -> tuple[Floats, bool]:
    """Values per MWh for storages by stage, reservoir and level. The rest stays as in `states`.

    Also says whether the points got cuts of their own, which is left out if it is too much work.
    """
    capacity = case.reservoirs.capacity_gwh[reservoirs, None]
    # At a bound the slope could be that of a storage which does not exist.
    inside = storage_gwh.clip(_INSIDE * capacity, (1 - _INSIDE) * capacity)
    varied = reservoirs.repeat(inside.shape[2])
    points = {}
    for stage, state, levels in zip(stages, states, inside, strict=True):
        if stage < len(policy.cuts) - 1:
            points[stage] = np.tile(state, (len(varied), 1))
            points[stage][np.arange(len(varied)), varied] = levels.ravel()
    refined = _refine(case, policy, points, workers)
    values = np.tile(case.reservoirs.final_value_per_mwh[varied], (len(stages), 1))
    for row, stage in enumerate(stages):
        if stage in points:
            terms = (refined or policy).cuts[stage]
            highest = (terms[:, 0] + 1000 * points[stage] @ terms[:, 1:].T).argmax(axis=1)
            values[row] = 0.0 - case.discount * terms[highest, 1 + varied]
    return values.reshape(inside.shape), refined is not None


def _refine(
    case: HydroCase, policy: Policy, states: dict[int, Floats], workers: Workers
) -> Policy | None:
    """Train on from each state as often as the work allows, and end with a cut at each."""
    model = training_model(case, policy)
    sddp = Sddp(case, model, policy)
    work = max(map(len, model.openings)) * tableau_size(sddp.stages[0].program)
    allowed = min(_MOST_SWEPT_STAGES, _MOST_WORK / work)
    if sum(map(len, states.values())) > allowed:
        return None
    swept = sum(len(rows) * (len(policy.cuts) - stage) for stage, rows in states.items())
    rounds, number = min(_MOST_ROUNDS, int(allowed / max(swept, 1))), len(sddp.bounds)
    for done in range(rounds):
        for stage in sorted(states, reverse=True):
            for state in states[stage]:
                sddp.improve(stage + 1, state, number := number + 1)
        workers.progress("Water values", done + 1, rounds)
    for stage in sorted(states, reverse=True):
        for state in states[stage]:
            sddp.add_cut(stage, state)
    return sddp.policy()
