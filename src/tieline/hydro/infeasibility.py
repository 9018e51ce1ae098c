"""Why a stage has no solution."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.errors import InputError
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.stage import Stage
from tieline.numerics.lp.program import Affine, no_future, sorted_blocks
from tieline.numerics.lp.solver import Solver


def explain_failure(stage: Stage, parameters: Floats) -> Exception:
    """The error for parameters that no solver found an optimum for.

    Deficit can meet any demand and any water can be spilled, so a stage is infeasible only if
    must-run output has nowhere to go. Letting each area dump energy, at a cost, shows where.
    """
    case, program, blocks = stage.case, stage.program, stage.program.blocks
    areas = np.arange(len(program.offset.base))[stage.area_rows]
    unlimited = Affine.fixed(np.full(len(areas), np.inf))
    is_flow = blocks.variable < program.columns
    relaxed, _ = sorted_blocks(
        np.append(blocks.variable, areas),
        np.append(blocks.sign, -np.ones(len(areas))),
        # Moving energy costs a little, so that it is dumped where it arises.
        np.append(1e-6 * is_flow, np.ones(len(areas))),
        Affine._make(map(np.append, blocks.size, unlimited, strict=True)),
    )
    relaxation = program._replace(blocks=relaxed, price_scale=1.0)
    value = Solver().solve(relaxation, no_future(program.states), parameters[None]).value[0]
    dumped_mw = (program.offset.at(parameters) - value)[areas] * 1000 / case.hours(stage.index)
    where = f"Stage {stage.index + 1} ({case.date_in_words(stage.index)}) of {case.name}"
    if dumped_mw.max() <= 0:
        return InputError(
            f"{where} cannot be solved accurately: its figures or cuts differ too much in size. "
            "Check their units."
        )
    area = case.areas.name[dumped_mw.argmax()]
    return InfeasibleStageError(
        f"{where} is infeasible: in area {area}, must-run output is {dumped_mw.max():,.6g} MW more "
        "than the demand and the links can take. Lower a min_mw there, or add a link.",
        stage.index + 1,
        area,
    )
