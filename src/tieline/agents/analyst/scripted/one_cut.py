"""The simple procedure: one cut a stage, so one value for each reservoir's water in each month.

The values come from finite differences at a reference storage, backward from the last stage. They
are validated on the scenarios, and then corrected by trial.
"""

import numpy as np

from tieline.agents.analyst.scripted.bench import Bench
from tieline.agents.analyst.scripted.cuts import tangents
from tieline.common.arrays import Floats

_REFERENCES = (0.1, 0.3, 0.5)  # shares of capacity
_SCATTER = 0.05
_STEP = 0.1  # wide, since a single cut must stand for much of the range
_FACTORS = (2.0, 1.4, 1.15, 1.05)
_TRIALS_A_FACTOR = 4


def build(bench: Bench, random: np.random.Generator, baseline_cost: float) -> None:
    best, lowest = bench.cuts.copy(), baseline_cost

    def keep_if_better() -> bool:
        nonlocal best, lowest
        if is_better := (cost := bench.mean_cost()) < lowest:
            best, lowest = bench.cuts.copy(), cost
        return is_better

    for share in _REFERENCES:
        shares = share + random.uniform(-_SCATTER, _SCATTER, len(bench.capacity_gwh))
        _pass_backward(bench, shares * bench.capacity_gwh)
        keep_if_better()
    # The myopic policy has no values to correct, so then the last estimate is the start.
    start = best if lowest < baseline_cost else bench.cuts.copy()
    for factor in _FACTORS:
        for change in (1 / factor, factor):
            for _ in range(_TRIALS_A_FACTOR):
                bench.set_policy([change * cuts for cuts in start])
                if not keep_if_better():
                    break
                start = best
    bench.set_policy(best)
    bench.mean_cost()


def _pass_backward(bench: Bench, reference_gwh: Floats) -> None:
    for stage in reversed(range(bench.stages - 1)):
        bench.set_cuts(stage, tangents(bench, stage, reference_gwh[None], _STEP))
