"""Perfect foresight: each path as one linear program. No policy can cost less on it."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.workers import ONE_THREAD, Workers
from tieline.hydro.case import HydroCase
from tieline.hydro.dispatch import Dispatch
from tieline.hydro.infeasibility import explain_failure
from tieline.hydro.outcomes import Simulation
from tieline.hydro.policy import myopic_policy
from tieline.hydro.simulation import Ledger, Paths, Simulator, join
from tieline.hydro.stage import Stage, stage_parameters
from tieline.numerics.lp import highs

_PATHS_PER_CHUNK = 8


def foresight(
    case: HydroCase, paths: Paths, detailed: int = 0, workers: Workers = ONE_THREAD
) -> Simulation:
    starts = range(0, len(paths.scenario), _PATHS_PER_CHUNK)
    chunks = [slice(start, start + _PATHS_PER_CHUNK) for start in starts]
    shared = Simulator(case, paths.can_be_negative), paths, detailed
    return join(workers.map(_solve_chunk, shared, chunks, "Perfect foresight"))


def _chained_entries(stages: list[Stage]) -> highs.Entries:
    """The stages along the diagonal. Each one's storage adds to what the next has available."""
    program = stages[0].program
    rows, blocks = len(program.offset.base) - program.columns, len(program.blocks.cost)
    storage = np.arange(program.states)
    water = rows - program.states + storage
    parts = []
    for index, stage in enumerate(stages):
        row, column, value = highs.block_entries(stage.program)
        parts.append((row + index * rows, column + index * blocks, value))
        if index:
            parts.append(
                (water + index * rows, storage + (index - 1) * blocks, np.ones(len(water)))
            )
    return highs.Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _solve_chunk(shared: tuple[Simulator, Paths, int], chosen: slice) -> Simulation:
    simulator, paths, detailed = shared
    case, stages, draws = simulator.case, simulator.stages, paths.draws(chosen)
    initial = case.reservoirs.initial_gwh
    parameters = [
        stage_parameters(draws[:, stage.index], initial * (stage.index == 0), initial, lags=0)
        for stage in stages
    ]
    try:
        amounts, duals = _solve_paths(case, stages, parameters)
    except ArithmeticError:
        # Whether a stage is feasible does not depend on its storage, so any policy finds it.
        for stage in stages:
            simulator.solve_stage(myopic_policy(case), stage.index, initial, draws[:, stage.index])
        raise explain_failure(stages[0], parameters[0][0]) from None
    ledger = Ledger(case, paths.scenario[chosen], detailed - chosen.start)
    for stage in stages:
        by_part = amounts[:, stage.index].take(np.argsort(stage.label), axis=1)
        price = np.zeros((len(draws), len(stage.program.offset.base)))
        price[:, stage.program.columns :] = -duals[:, stage.index] / case.discount**stage.index
        ledger.add(Dispatch(stage, draws[:, stage.index], by_part, price))
    return ledger.close()


def _solve_paths(
    case: HydroCase, stages: list[Stage], parameters: list[Floats]
) -> tuple[Floats, Floats]:
    """The blocks' amounts and the rows' duals, by path and stage."""
    cost = np.array([stage.program.blocks.cost for stage in stages])
    cost[-1, : len(case.reservoirs.name)] -= case.reservoirs.final_value_per_mwh
    cost = (cost * case.discount ** np.arange(len(stages))[:, None]).ravel()
    given = [(stage.program, values) for stage, values in zip(stages, parameters, strict=True)]
    sizes = np.hstack([program.blocks.size.at(values) for program, values in given])
    sides = np.hstack([highs.right_side(p, p.offset.at(values)) for p, values in given])
    zeros, columns, rows = np.zeros(len(cost)), np.arange(len(cost)), np.arange(sides.shape[1])
    model = highs.new_model(cost, zeros, sizes[0], _chained_entries(stages))
    amounts, duals = np.empty(sizes.shape), np.empty(sides.shape)
    for path, (size, side) in enumerate(zip(sizes, sides, strict=True)):
        model.changeColsBounds(len(columns), columns, zeros, size)
        model.changeRowsBounds(len(rows), rows, side, side)
        if not highs.run(model):
            raise ArithmeticError
        solution = model.getSolution()
        amounts[path], duals[path] = np.clip(solution.col_value, 0, size), solution.row_dual
    shape = len(sizes), len(stages), -1
    return amounts.reshape(shape), duals.reshape(shape)
