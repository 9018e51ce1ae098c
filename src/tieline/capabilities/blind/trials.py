"""Simulating under the cuts that stand. Only costs and storage come back."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from tieline.capabilities.blind.state import BlindResult, Loaded, loaded
from tieline.capabilities.context import Context
from tieline.capabilities.hydro.simulation import ScenarioRow, score_of
from tieline.capabilities.registry import capability
from tieline.common.arrays import Floats, Ints
from tieline.common.errors import InputError
from tieline.common.table import Nested, Record, Table
from tieline.hydro.case import HydroCase, sum_by
from tieline.hydro.limits import MAX_PROBES
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.paths import TablePaths
from tieline.report.summary import Summary

if TYPE_CHECKING:
    from tieline.hydro.dispatch import Dispatch

_PROBES_AT_ONCE = 4096
_ORDER = "in the order of load_hydro_case's reservoirs"

StageNumber = Annotated[int, Field(description="From 1.")]
ScenarioNumber = Annotated[int, Field(description="From 1.")]


class Trial(BlindResult):
    """If a stage has no feasible plan, the figures are null."""

    status: Literal["solved", "infeasible"] = "solved"
    infeasible_stage: int | None = None
    currency: str

    def summarize(self, say: Summary) -> None:
        if self.status == "solved":
            self.summarize_solved(say)
        else:
            say.finding("Stage {infeasible_stage} is infeasible, whatever the storage and cuts.")

    @abstractmethod
    def summarize_solved(self, say: Summary) -> None: ...


class AreaCostRow(Record):
    name: str
    cost: float = Field(description="The sum of its four parts.")
    thermal_cost: float
    deficit_cost: float
    spill_cost: float
    link_cost: float = Field(description="Of what it exports.")


class ThermalCostRow(Record):
    name: str
    cost: float


class BlindStage(Trial):
    """What one stage spends, and the water that it leaves."""

    stage: int
    scenario: int
    cost: float | None = Field(None, description="Not discounted, and without the cuts.")
    final_storage_gwh: list[float] | None = None
    areas: Table[AreaCostRow] | None = None
    thermals: Table[ThermalCostRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.areas and self.final_storage_gwh
        left = ", ".join(f"{{final_storage_gwh[{k}]}}" for k in range(len(self.final_storage_gwh)))
        say.finding(f"Stage {{stage}} of scenario {{scenario}} costs {{cost}} and leaves {left}.")
        headers = {"name": "Area", "cost": "Cost", "thermal_cost": "Thermal"}
        say.table("areas", headers | {"deficit_cost": "Deficit"}, len(self.areas))


class StageRow(Record):
    stage: int
    cost: float = Field(description="Not discounted, and without the cuts.")
    final_storage_gwh: list[float]


class BlindScenario(Trial):
    """One scenario, from the initial storage."""

    scenario: int
    cost: float | None = Field(None, description="Discounted, less the water's final value.")
    stages: Table[StageRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.stages
        say.finding("Scenario {scenario} costs {cost}.")
        headers = {"stage": "Stage", "cost": "Cost", "final_storage_gwh": "Storage left"}
        say.table("stages", headers, len(self.stages))


class BlindScore(Trial):
    """All scenarios, from the initial storage."""

    mean_cost: float | None = None
    std_cost: float | None = None
    deficit_stages: int | None = None
    emergency_stages: int | None = None
    scenarios: Table[ScenarioRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        say.finding(
            "The {scenarios} scenarios cost {mean_cost} on average (standard deviation "
            "{std_cost:bare}). Stages with a deficit: {deficit_stages}; with emergency plants: "
            "{emergency_stages}."
        )
        say.table("scenarios", {"scenario": "Scenario", "cost": "Cost"}, 10)


class ProbeRow(Record):
    cost: float = Field(description="Not discounted, and without the cuts.")
    final_storage_gwh: list[float]


class BlindProbes(Trial):
    """Many trials of one stage."""

    stage: int
    probes: Table[ProbeRow] | None = Field(None, description="In the order of the request.")

    def summarize_solved(self, say: Summary) -> None:
        say.finding("Stage {stage} was simulated {probes} times.")
        say.table("probes", {"cost": "Cost", "final_storage_gwh": "Storage left"}, 10)


def _trial[T: Trial](
    kind: type[T], now: Loaded, run: Callable[[], dict[str, object]], **asked: int
) -> T:
    """The cause of an infeasible stage would give away its demand, so only its number is told."""
    try:
        found = run()
    except InfeasibleStageError as error:
        found = {"status": "infeasible", "infeasible_stage": error.stage}
    return kind.model_validate({"currency": now.system.case.currency} | asked | found)


@capability("blind")
def simulate_stage(
    context: Context,
    stage: StageNumber,
    scenario: ScenarioNumber,
    storage_gwh: Annotated[
        list[float], Field(description=f"At the stage's start, 0 to capacity, {_ORDER}.")
    ],
) -> BlindStage:
    """Operate one stage of one scenario from the given storage, under the stage's cuts.

    Returns what the stage itself spends (not discounted, without the cuts), its parts by area and
    thermal block, and the storage at its end in GWh. Changes nothing.
    """
    now = loaded(context)
    case = now.system.case
    index, storage = _stage_index(case, stage), _checked_storage(case, [storage_gwh])
    draws = now.system.paths.values[_scenario_rows(now, [scenario]), index]

    def run() -> dict[str, object]:
        plan = now.system.simulator.solve_stage(now.policy, index, storage, draws)
        return {
            "cost": plan.cost[0],
            "final_storage_gwh": _within_capacity(case, plan.storage_gwh)[0].tolist(),
            "areas": _area_costs(case, plan),
            "thermals": Table(name=case.thermals.name, cost=plan.thermal_cost[0]),
        }

    return _trial(BlindStage, now, run, stage=stage, scenario=scenario)


@capability("blind")
def simulate_scenario(context: Context, scenario: ScenarioNumber) -> BlindScenario:
    """Operate all stages of one scenario from the initial storage, under the cuts.

    Returns each stage's own cost and its final storage in GWh, and the scenario's discounted cost
    less the final value of its water. Changes nothing.
    """
    now = loaded(context)
    case, paths, row = now.system.case, now.system.paths, _scenario_rows(now, [scenario])

    def run() -> dict[str, object]:
        path = TablePaths(paths.scenario[row], paths.values[row])
        done = now.system.simulator.run(now.policy, path, detailed=1)
        assert done.operation
        stages: Table[StageRow] = Table(
            stage=np.arange(1, case.stages + 1),
            cost=done.stage_cost[0],
            final_storage_gwh=_vectors(_within_capacity(case, done.operation.storage_gwh[0])),
        )
        return {"cost": done.cost[0], "stages": stages}

    return _trial(BlindScenario, now, run, scenario=scenario)


@capability("blind")
def simulate_all(context: Context) -> BlindScore:
    """Operate every scenario from the initial storage, under the cuts.

    Returns each scenario's discounted cost less the final value of its water, their mean and
    standard deviation, and the stages with a deficit or an emergency plant. Changes nothing.
    """
    now = loaded(context)

    def run() -> dict[str, object]:
        done = now.system.simulator.run(now.policy, now.system.paths, 0, context.workers.local)
        return {name: v for name, v in score_of(done).items() if name in BlindScore.model_fields}

    return _trial(BlindScore, now, run)


@capability("batch")
def simulate_stage_batch(
    context: Context,
    stage: StageNumber,
    storages_gwh: Annotated[
        list[list[float]],
        Field(min_length=1, description=f"Storage vectors at the stage's start, each {_ORDER}."),
    ],
    scenarios: Annotated[
        list[int] | None,
        Field(description="One for each storage vector, from 1. Default: each under every one."),
    ] = None,
) -> BlindProbes:
    """Operate one stage many times, as simulate_stage does, without the parts of the cost.

    Returns a row for each storage vector under its scenario. Without `scenarios`, the rows are
    the first vector under scenarios 1, 2, ..., then the second, and so on. Changes nothing.
    """
    now = loaded(context)
    case, paths = now.system.case, now.system.paths
    index, repeats = _stage_index(case, stage), len(paths.scenario) if scenarios is None else 1
    if (count := repeats * len(storages_gwh)) > MAX_PROBES:
        raise InputError(f"{count:,} probes are over the limit of {MAX_PROBES:,} a call.")
    if scenarios is None:
        rows = np.tile(np.arange(repeats), len(storages_gwh))
    elif len(rows := _scenario_rows(now, scenarios)) != count:
        raise InputError(
            f"There are {count} storage vectors but {len(rows)} scenarios. Give one scenario for "
            "each vector, or leave scenarios out."
        )
    storage = _checked_storage(case, storages_gwh).repeat(repeats, axis=0)

    def run() -> dict[str, object]:
        cost, left = np.empty(count), np.empty_like(storage)
        for start in range(0, count, _PROBES_AT_ONCE):
            context.workers.progress("Simulating", start, count)
            some = slice(start, start + _PROBES_AT_ONCE)
            draws = paths.values[rows[some], index]
            plan = now.system.simulator.solve_stage(now.policy, index, storage[some], draws)
            cost[some], left[some] = plan.cost, _within_capacity(case, plan.storage_gwh)
        return {"probes": Table(cost=cost, final_storage_gwh=_vectors(left))}

    return _trial(BlindProbes, now, run, stage=stage)


def _stage_index(case: HydroCase, stage: int) -> int:
    if not 1 <= stage <= case.stages:
        raise InputError(f"There is no stage {stage}: the stages are 1 to {case.stages}.")
    return stage - 1


def _scenario_rows(now: Loaded, scenarios: Sequence[int]) -> Ints:
    count = len(now.system.paths.scenario)
    for scenario in (min(scenarios, default=1), max(scenarios, default=1)):
        if not 1 <= scenario <= count:
            raise InputError(f"There is no scenario {scenario}: the scenarios are 1 to {count}.")
    return np.array(scenarios, np.int64) - 1


def _checked_storage(case: HydroCase, vectors: list[list[float]]) -> Floats:
    names, capacity = case.reservoirs.name, case.reservoirs.capacity_gwh

    def which(row: int) -> str:
        return f"Storage vector {row + 1}" if len(vectors) > 1 else "The storage vector"

    lengths = np.fromiter(map(len, vectors), np.int64)
    for row in np.flatnonzero(lengths != len(names))[:1].tolist():
        raise InputError(
            f"{which(row)} has length {lengths[row]}. It needs {len(names)}, a value for each "
            f"reservoir in this order: {', '.join(names)}."
        )
    storage = np.array(vectors)
    for row, k in np.argwhere((storage < 0) | (storage > capacity))[:1].tolist():
        raise InputError(
            f"{which(row)} is out of range: {storage[row, k]} GWh in {names[k]}. Give from 0 to "
            f"its capacity, {capacity[k]} GWh."
        )
    return storage


def _within_capacity(case: HydroCase, storage_gwh: Floats) -> Floats:
    """So that whatever one stage leaves is accepted as the start of the next."""
    return storage_gwh.clip(0.0, case.reservoirs.capacity_gwh)


def _vectors(rows: Floats) -> Nested:
    return Nested(rows.shape[1] * np.arange(len(rows) + 1), rows.ravel())


def _area_costs(case: HydroCase, plan: Dispatch) -> Table[AreaCostRow]:
    count, blocks = len(case.areas.name), plan.stage.parts
    parts = {
        "thermal_cost": sum_by(plan.thermal_cost[0], case.thermals.area, count),
        "deficit_cost": plan.deficit_cost[0],
        "spill_cost": sum_by(plan.block_cost(blocks.spill)[0], case.reservoirs.area, count),
        "link_cost": sum_by(plan.block_cost(blocks.flow)[0], case.links.from_area, count),
    }
    return Table(name=case.areas.name, cost=np.sum(list(parts.values()), axis=0), **parts)
