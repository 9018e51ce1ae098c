"""What the analyst has learnt of the case, and the experiments that it can make on it.

Stages and scenarios count from 0 here. A cut is a row: its intercept, then a coefficient per MWh
for each reservoir.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tieline.common.arrays import Floats, Ints

Tools = Callable[..., dict[str, Any]]
"""Calls a blind capability by name, and returns its result as plain data."""

_PROBES_A_CALL = 50_000


def heights(cuts: Floats, storage_gwh: Floats) -> Floats:
    """Points × cuts."""
    return cuts[:, 0] + storage_gwh @ (1000 * cuts[:, 1:].T)


class Bench:
    def __init__(self, tools: Tools, case_name: str) -> None:
        self._tools = tools
        reservoirs = tools("load_hydro_case", case=case_name)["reservoirs"]
        plants, horizon = tools("get_topology")["reservoirs"], tools("get_horizon")
        series = tools("get_scenario_statistics")["series"]
        self.initial_gwh: Floats = reservoirs["initial"]
        self.capacity_gwh: Floats = reservoirs["capacity"]
        self.stages: int = horizon["stages"]
        self.scenarios: int = horizon["scenarios"]
        self._discount: float = horizon["discount"]
        self._final_value_per_mwh = np.array([each["final_value_per_mwh"] for each in plants])
        # Where nothing deviates, one scenario stands for all.
        self.is_certain = ~np.any([each["std"] for each in series], axis=0)
        self.cuts = [np.empty((0, 1 + len(plants)))] * self.stages
        self.probes = 0

    def set_cuts(self, stage: int, cuts: Floats) -> None:
        self._tools("set_cuts", **_entry(stage, cuts))
        self.cuts[stage] = cuts

    def set_policy(self, policy: Sequence[Floats]) -> None:
        self._tools("set_cuts_batch", cuts=[_entry(*each) for each in enumerate(policy)])
        self.cuts = list(policy)

    def mean_cost(self) -> float:
        """On the scenarios, under the cuts that stand."""
        return float(self._tools("simulate_all")["mean_cost"])

    def follow(self, picks: Ints) -> tuple[Floats, Floats]:
        """Run trajectories, each with a scenario picked for every stage.

        Returns their costs, and the storage at each stage's end: stages × trajectories × GWh.
        """
        cost, storage = np.zeros(len(picks)), [np.tile(self.initial_gwh, (len(picks), 1))]
        for stage, scenarios in enumerate(picks.T):
            spent, left = self._probe(stage, storage[-1], scenarios)
            cost += self._discount**stage * spent
            storage.append(left)
        credit = self._discount ** (self.stages - 1) * self._credit(storage[-1])
        return cost - credit, np.array(storage[1:])

    def future_cost(self, stage: int, storage_gwh: Floats) -> Floats:
        """Of all stages from this one on, as far as its cuts know, for each opening storage:

        mean over scenarios of (the stage's cost + discount × its highest cut at the storage left).
        """
        count = 1 if self.is_certain[stage] else self.scenarios
        step, means = max(1, _PROBES_A_CALL // count), []
        for start in range(0, len(storage_gwh), step):
            some = storage_gwh[start : start + step]
            cost, left = self._probe(stage, some, np.zeros(len(some), int) if count == 1 else None)
            means.append((cost + self._after(stage, left)).reshape(-1, count).mean(axis=1))
        return np.concatenate(means)

    def _after(self, stage: int, left_gwh: Floats) -> Floats:
        if stage == self.stages - 1:
            return -self._credit(left_gwh)
        if not len(self.cuts[stage]):
            return np.zeros(len(left_gwh))
        # In pieces that stay in the processor's cache.
        pieces = np.array_split(left_gwh, 1 + len(left_gwh) * len(self.cuts[stage]) // 50_000)
        highest = [heights(self.cuts[stage], piece).max(axis=1) for piece in pieces]
        return np.asarray(self._discount * np.concatenate(highest))

    def _credit(self, left_gwh: Floats) -> Floats:
        return np.asarray(1000 * left_gwh @ self._final_value_per_mwh)

    def _probe(
        self, stage: int, storage_gwh: Floats, scenarios: Ints | None
    ) -> tuple[Floats, Floats]:
        chosen = {} if scenarios is None else {"scenarios": scenarios + 1}
        seen = self._tools(
            "simulate_stage_batch", stage=stage + 1, storages_gwh=storage_gwh, **chosen
        )["probes"]
        self.probes += len(seen)
        return seen["cost"], seen.columns["final_storage_gwh"].items.reshape(len(seen), -1)


def _entry(stage: int, cuts: Floats) -> dict[str, Any]:
    return {"stage": stage + 1, "intercepts": cuts[:, 0], "coefficients_per_mwh": cuts[:, 1:]}
