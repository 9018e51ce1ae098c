"""Run a policy: on single stages, or along paths."""

import threading
from dataclasses import fields
from typing import Any, Protocol

import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.dispatch import Dispatch
from tieline.hydro.infeasibility import explain_failure
from tieline.hydro.options import SolverChoice
from tieline.hydro.outcomes import Operation, Simulation
from tieline.hydro.policy import Policy
from tieline.hydro.stage import Stage, StageBuilder, final_cut, stage_parameters
from tieline.numerics.lp.optima import best_optimum, block_amounts
from tieline.numerics.lp.program import Cuts, pack_cuts
from tieline.numerics.lp.solver import Solver, UnsolvedError, tableau_size

_NO_PAST = np.empty(0)
_WORK_PER_CHUNK = 3_000_000  # paths × stages × entries of the tableau


class Paths(Protocol):
    """The table's paths, or sampled ones."""

    @property
    def scenario(self) -> Ints: ...

    @property
    def can_be_negative(self) -> bool: ...

    def draws(self, chosen: slice) -> Floats:
        """Paths × stages × the values of a draw."""


class Simulator:
    """The stages of a case, ready for any policy.

    An answer depends only on the policy's cuts for that stage, the storage and the draw: not on
    what else is in the batch or was solved before. Threads may share a simulator.
    """

    def __init__(
        self,
        case: HydroCase,
        with_shortfall: bool = False,
        solver: SolverChoice = "auto",
    ) -> None:
        self.case, self._with_shortfall, self._choice = case, with_shortfall, solver
        builder = StageBuilder(case, with_shortfall)
        self.stages = [builder.build(index) for index in range(case.stages)]
        self._packed: dict[int, tuple[Floats, bool, Cuts]] = {}
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Simulator, (self.case, self._with_shortfall, self._choice)

    def solve_stage(
        self,
        policy: Policy,
        index: int,
        storage_gwh: Floats,
        draws: Floats,
        past_inflows_gwh: Floats = _NO_PAST,
    ) -> Dispatch:
        """The plan of a stage for each row of opening storage and of draws."""
        stage, cuts = self.stages[index], self._cuts(policy, index)
        parameters = stage_parameters(draws, storage_gwh, past_inflows_gwh, policy.lags(self.case))
        if not hasattr(self._local, "solver"):
            self._local.solver = Solver(self._choice)
        solver, program = self._local.solver, stage.program
        try:
            optimum = solver.solve(program, cuts, parameters)
        except UnsolvedError as error:
            raise explain_failure(stage, error.parameters) from None
        value = optimum.value
        if cuts.size == 1:
            value = best_optimum(solver, program, parameters, optimum, _cost_of_water_used(stage))
        amounts = block_amounts(program, parameters, value, stage.label)
        return Dispatch(stage, draws, amounts, optimum.price)

    def _cuts(self, policy: Policy, index: int) -> Cuts:
        given, is_last = policy.cuts[index], index == len(policy.cuts) - 1
        packed = self._packed.get(index)
        if packed is None or packed[0] is not given or packed[1] != is_last:
            width = given.shape[1]
            terms = final_cut(self.case, width) if is_last else given
            terms = terms if len(terms) else np.zeros((1, width))
            cuts = pack_cuts(terms / self.stages[index].cut_units(width))
            packed = self._packed[index] = given, is_last, cuts
        return packed[2]

    def run(
        self, policy: Policy, paths: Paths, detailed: int = 0, workers: Workers = ONE_THREAD
    ) -> Simulation:
        """Follow each path from the initial storage. The first `detailed` keep their operation."""
        work = len(self.stages) * tableau_size(self.stages[0].program)
        size = int(np.clip(_WORK_PER_CHUNK // work, 16, 500))
        chunks = [slice(start, start + size) for start in range(0, len(paths.scenario), size)]
        return join(workers.map(_run_chunk, (self, policy, paths, detailed), chunks, "Simulating"))


def simulate(
    case: HydroCase, policy: Policy, paths: Paths, detailed: int = 0, workers: Workers = ONE_THREAD
) -> Simulation:
    return Simulator(case, paths.can_be_negative).run(policy, paths, detailed, workers)


def _cost_of_water_used(stage: Stage) -> Floats:
    """The tie rule: keep the most water, and then keep it in the reservoirs listed first.

    Counted in energy generated, the tied plans are flows in a network. Over those, any weights
    that rank the reservoirs alike have the same best storage, so one objective serves for the
    whole rule. The least efficient reservoir comes first: it keeps the most water for a MWh.
    """
    case, count = stage.case, stage.program.states
    efficiency = case.reservoirs.efficiency[case.profile_row(stage.index)]
    cost = np.zeros(len(stage.program.offset.base))
    cost[np.argsort(efficiency, kind="stable")] = -np.arange(count, 0, -1.0)
    cost[:count] *= efficiency
    return cost


def _run_chunk(shared: tuple[Simulator, Policy, Paths, int], chosen: slice) -> Simulation:
    simulator, policy, paths, detailed = shared
    case, draws = simulator.case, paths.draws(chosen)
    storage = np.tile(case.reservoirs.initial_gwh, (len(draws), 1))
    past = np.zeros((len(draws), policy.lags(case) * storage.shape[1]))
    ledger = Ledger(case, paths.scenario[chosen], detailed - chosen.start)
    for index in range(case.stages):
        dispatch = simulator.solve_stage(policy, index, storage, draws[:, index], past)
        ledger.add(dispatch)
        storage = dispatch.storage_gwh
        past = np.hstack([dispatch.inflow_gwh, past])[:, : past.shape[1]]
    return ledger.close()


class Ledger:
    """Adds up the stages of some paths, in order."""

    def __init__(self, case: HydroCase, scenario: Ints, detailed: int) -> None:
        self._case, self._scenario, self._detailed = case, scenario, max(0, detailed)
        self._cost, self._deficit, self._shortfall = np.zeros((3, len(scenario)))
        self._deficit_stages, self._emergency_stages = np.zeros((2, len(scenario)), np.int64)
        self._stage_costs: list[Floats] = []
        self._details: dict[str, list[Floats]] = {field.name: [] for field in fields(Operation)}

    def add(self, dispatch: Dispatch) -> None:
        parts = dispatch.stage.parts
        self._cost += self._case.discount**dispatch.stage.index * dispatch.cost
        self._deficit += dispatch.amounts[:, parts.deficit].sum(axis=1)
        self._shortfall += dispatch.amounts[:, parts.shortfall].sum(axis=1)
        self._deficit_stages += dispatch.has_deficit
        self._emergency_stages += dispatch.has_emergency
        self._storage = dispatch.storage_gwh
        self._stage_costs.append(dispatch.cost[: self._detailed].copy())
        if self._detailed:
            for name, stages in self._details.items():
                stages.append(getattr(dispatch, name)[: self._detailed].copy())

    def close(self) -> Simulation:
        case = self._case
        left = 1000 * (self._storage * case.reservoirs.final_value_per_mwh).sum(axis=1)
        details = (np.stack(stages, axis=1) for stages in self._details.values())
        return Simulation(
            scenario=self._scenario,
            cost=self._cost - case.discount ** (case.stages - 1) * left,
            deficit_stages=self._deficit_stages,
            emergency_stages=self._emergency_stages,
            deficit_gwh=self._deficit,
            shortfall_gwh=self._shortfall,
            final_storage_gwh=self._storage.sum(axis=1),
            stage_cost=np.stack(self._stage_costs, axis=1),
            operation=Operation(*details) if self._detailed else None,
        )


def join(chunks: list[Simulation]) -> Simulation:
    def joined(parts: list[Any], kind: type) -> dict[str, Any]:
        names = [field.name for field in fields(kind) if field.name != "operation"]
        return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}

    operations = [chunk.operation for chunk in chunks if chunk.operation]
    operation = Operation(**joined(operations, Operation)) if operations else None
    return Simulation(**joined(chunks, Simulation), operation=operation)
