"""The dense simplex where it is the faster, and HiGHS for the rest and for what it fails on."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from tieline.common.arrays import Floats
from tieline.common.clock import not_timed
from tieline.numerics.lp import simplex
from tieline.numerics.lp.program import CUT_LANES, Cuts, Program, Solutions, empty_solutions
from tieline.numerics.lp.workspace import Workspace, allocate

if TYPE_CHECKING:
    from tieline.numerics.lp.highs import HighsProgram

# The entries of a tableau beyond which sparse algebra wins (docs/benchmarks/sddp.md).
LARGEST_TABLEAU = 600_000


class UnsolvedError(ArithmeticError):
    """Neither solver found an optimum for these parameters."""

    def __init__(self, parameters: Floats) -> None:
        super().__init__(parameters)
        self.parameters = parameters


def tableau_size(program: Program) -> int:
    return (len(program.offset.base) - program.columns + program.states) * program.columns


class Solver:
    """Keeps workspaces and HiGHS models between calls, so each thread needs its own."""

    def __init__(self, choice: Literal["auto", "native", "highs"] = "auto") -> None:
        self.solves = 0
        self.recovered = 0  # of them, by HiGHS after the dense simplex failed
        self._choice = choice
        self._workspaces: dict[tuple[int, ...], Workspace] = {}
        self._models: dict[int, HighsProgram] = {}

    def is_native(self, program: Program) -> bool:
        if self._choice == "auto":
            return tableau_size(program) <= LARGEST_TABLEAU
        return self._choice == "native"

    def solve(
        self, program: Program, cuts: Cuts, parameters: Floats, chained: bool = False
    ) -> Solutions:
        """An optimum for each row of parameters.

        Unless `chained`, each depends on its own row alone. Chained solves start from the one
        before, which is faster, but may settle a tie in another way.
        """
        out = empty_solutions(program, cuts, len(parameters))
        self.solves += len(parameters)
        if not self.is_native(program):
            self._solve_by_highs(program, cuts, parameters, chained, out)
        elif simplex.solve_batch(
            program, cuts, parameters, chained, self._workspace(program, cuts), out
        ):
            failed = np.flatnonzero(~out.solved)
            again = empty_solutions(program, cuts, len(failed))
            self._solve_by_highs(program, cuts, parameters[failed], chained, again)
            for whole, part in zip(out, again, strict=True):
                whole[failed] = part
            self.recovered += len(failed)
        return out

    def _workspace(self, program: Program, cuts: Cuts) -> Workspace:
        shape = program.columns, program.states, len(program.offset.base), len(program.blocks.cost)
        workspace, capacity = self._workspaces.get(shape), len(cuts.terms) * CUT_LANES
        if workspace is None or len(workspace.level) < capacity:
            workspace = self._workspaces[shape] = allocate(program, capacity)
        return workspace

    def _solve_by_highs(
        self, program: Program, cuts: Cuts, parameters: Floats, chained: bool, out: Solutions
    ) -> None:
        with not_timed():
            from tieline.numerics.lp.highs import HighsProgram

        # A model holds its program, whose id is therefore not used again. Only a fresh model is
        # sure to be free of what was solved before.
        model = (chained and self._models.get(id(program))) or HighsProgram(program)
        if chained:
            self._models[id(program)] = model
        model.solve(cuts, parameters, chained, out)
        if not out.solved.all():
            raise UnsolvedError(parameters[np.argmin(out.solved)])
