"""The same programs on HiGHS: one column for each block, and one row for each y and each cut."""

from typing import NamedTuple

import highspy
import numpy as np

from tieline.common.arrays import Floats, Ints
from tieline.numerics.lp.program import Cuts, Program, Solutions, unpack_cuts

_CHECK_TOLERANCE = 1e-6
# An option, its value and its default. The last is the primal simplex, which copes with cuts that
# differ only in their tenth digit, as those from finite differences do.
_RETRIES = (
    ("solver", "simplex", "choose"),
    ("solver", "ipm", "choose"),
    ("simplex_strategy", 4, 1),
)


class Entries(NamedTuple):
    row: Ints
    column: Ints
    value: Floats


def block_entries(program: Program) -> Entries:
    """A x − y, in the amounts of the blocks."""
    matrix, first = program.matrix, program.blocks.first
    own = np.arange(program.columns, len(first) - 1)
    variable = np.concatenate([matrix.column, own])
    count = np.diff(first)[variable]
    block = np.arange(count.sum()) + np.repeat(first[variable] - np.cumsum(count) + count, count)
    row = np.repeat(np.concatenate([matrix.row, own]) - program.columns, count)
    value = np.repeat(np.concatenate([matrix.value, -np.ones(len(own))]), count)
    return Entries(row, block, value * program.blocks.sign[block])


def right_side(program: Program, offset: Floats) -> Floats:
    """What `block_entries` must come to: offset of y − A · offset of x."""
    matrix, side = program.matrix, offset[..., program.columns :].copy()
    np.subtract.at(
        side.T, matrix.row - program.columns, (offset[..., matrix.column] * matrix.value).T
    )
    return side


def new_model(cost: Floats, low: Floats, high: Floats, entries: Entries) -> highspy.Highs:
    """A quiet model on one thread, whose rows are equations with zero on the right."""
    model = highspy.Highs()
    for option, value in {"output_flag": False, "parallel": "off"}.items():
        model.setOptionValue(option, value)
    model.addCols(len(cost), cost, low, high, 0, [], [], [])
    _add_rows(model, int(entries.row.max()) + 1, 0.0, 0.0, entries)
    return model


def _add_rows(
    model: highspy.Highs, count: int, low: Floats | float, high: float, entries: Entries
) -> None:
    order = np.argsort(entries.row, kind="stable")
    starts = np.searchsorted(entries.row[order], np.arange(count))
    bounds = np.full(count, low), np.full(count, high)
    model.addRows(count, *bounds, len(order), starts, entries.column[order], entries.value[order])


def run(model: highspy.Highs) -> bool:
    """Solve from the last basis, and if that gives no optimum from scratch, in three ways."""
    model.run()
    for option, value, default in _RETRIES:
        if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            model.clearSolver()
            model.setOptionValue(option, value)
            model.run()
            model.setOptionValue(option, default)
    return bool(model.getModelStatus() == highspy.HighsModelStatus.kOptimal)


class HighsProgram:
    """One program, kept in HiGHS with its basis while the parameters and the cuts change.

    Each state must be a single block that starts at zero.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        blocks = program.blocks
        self._model = new_model(
            np.append(blocks.cost, program.weight),
            np.append(np.zeros(len(blocks.cost)), -np.inf),
            np.append(blocks.size.base, np.inf),
            block_entries(program),
        )
        self._model.setOptionValue("presolve", "off")
        self._rows = len(program.offset.base) - program.columns
        self._moving = np.flatnonzero(blocks.size.rate).astype(np.int32)
        self._cut_rows: list[bytes] = []

    def _follow(self, cuts: Cuts) -> Floats:
        """Delete the rows of cuts that have left the pool, add the new ones, and return all."""
        pool = {terms.tobytes(): terms for terms in unpack_cuts(cuts)}
        gone = [self._rows + row for row, cut in enumerate(self._cut_rows) if cut not in pool]
        if gone:
            self._model.deleteRows(len(gone), gone)
        kept = dict.fromkeys(cut for cut in self._cut_rows if cut in pool)
        if new := [cut for cut in pool if cut not in kept]:
            terms, states = np.array([pool[cut] for cut in new]), self.program.states
            columns = np.append(np.arange(states), len(self.program.blocks.cost))
            values = np.column_stack([-terms[:, 1 : 1 + states], np.ones(len(new))])
            row = np.repeat(np.arange(len(new)), states + 1)
            entries = Entries(row, np.tile(columns, len(new)), values.ravel())
            _add_rows(self._model, len(new), terms[:, 0], np.inf, entries)
        self._cut_rows = [*kept, *new]
        return np.frombuffer(b"".join(self._cut_rows)).reshape(len(self._cut_rows), -1)

    def solve(self, cuts: Cuts, parameters: Floats, chained: bool, out: Solutions) -> None:
        program, model, terms = self.program, self._model, self._follow(cuts)
        offset, sizes = program.offset.at(parameters), program.blocks.size.at(parameters)
        low = high = right_side(program, offset)
        if lags := out.cut_gradient.shape[1]:
            levels = terms[:, 0] + np.einsum("pl,cl->pc", parameters[:, -lags:], terms[:, -lags:])
            low, high = np.hstack([low, levels]), np.hstack([high, np.full_like(levels, np.inf)])
        changed, zeros = np.arange(low.shape[1], dtype=np.int32), np.zeros(len(self._moving))
        amounts = np.zeros((len(parameters), len(program.blocks.cost) + 1))
        duals = np.zeros((len(parameters), self._rows + len(terms)))
        for index in range(len(parameters)):
            if not chained:
                model.clearSolver()
            model.changeRowsBounds(len(changed), changed, low[index], high[index])
            if len(zeros):
                model.changeColsBounds(len(zeros), self._moving, zeros, sizes[index, self._moving])
            out.solved[index] = run(model)
            if out.solved[index]:
                solution = model.getSolution()
                amounts[index], duals[index] = solution.col_value, solution.row_dual
                out.objective[index] = program.constant + model.getObjectiveValue()
        signed = np.clip(amounts[:, :-1], 0, sizes) * program.blocks.sign
        out.value[:] = offset + np.add.reduceat(signed, program.blocks.first[:-1], axis=1)
        imbalance = np.abs(right_side(program, out.value)).max(axis=1)
        out.solved[imbalance > _CHECK_TOLERANCE * max(program.amount_scale, 1.0)] = False
        self._read_prices(duals, terms, out)

    def _read_prices(self, duals: Floats, terms: Floats, out: Solutions) -> None:
        """A row's dual is minus the price of its y, and the prices of x follow from those."""
        matrix, columns, states = self.program.matrix, self.program.columns, self.program.states
        gradient = np.einsum("pc,ct->pt", duals[:, self._rows :], terms[:, 1:])
        out.cut_gradient[:] = gradient[:, states:]
        out.price[:, :columns], out.price[:, columns:] = 0.0, -duals[:, : self._rows]
        out.price[:, :states] -= gradient[:, :states]
        np.subtract.at(out.price.T, matrix.column, (out.price[:, matrix.row] * matrix.value).T)
