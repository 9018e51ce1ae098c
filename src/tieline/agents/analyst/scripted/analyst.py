"""Inspect, run the myopic baseline, and then follow one of the two procedures."""

from typing import Literal

import numpy as np

from tieline.agents.analyst.scripted import many_cuts, one_cut
from tieline.agents.analyst.scripted.bench import Bench, Tools

Method = Literal["many-cuts", "one-cut"]


def analyse(
    tools: Tools,
    case_name: str,
    seed: int = 0,
    method: Method = "many-cuts",
    max_simulations: int | None = None,
) -> None:
    """Leave a policy as the cuts that stand. The same seed makes the same calls."""
    bench, random = Bench(tools, case_name), np.random.default_rng(seed)
    baseline_cost = bench.mean_cost()
    if bench.stages == 1:
        return  # the last stage takes no cuts
    if method == "one-cut":
        one_cut.build(bench, random, baseline_cost)
    else:
        many_cuts.build(bench, random, max_simulations)
