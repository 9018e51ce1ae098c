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
) -> str:
    """Leave a policy as the cuts that stand, and return any caveat. A seed fixes every call."""
    bench, random = Bench(tools, case_name), np.random.default_rng(seed)
    baseline_cost = bench.mean_cost()
    if bench.stages == 1:
        return ""  # the last stage takes no cuts
    if method == "one-cut":
        one_cut.build(bench, random, baseline_cost)
    elif not many_cuts.build(bench, random, max_simulations):
        return "Its estimate was still rising when it stopped: raise --max-simulations to go on."
    return ""
