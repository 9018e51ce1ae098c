"""Solve a program for many parameters with the dense dual simplex, and check each answer."""

import numpy as np

from tieline.common.arrays import Floats
from tieline.numerics import simd
from tieline.numerics.jit import kernel
from tieline.numerics.lp import tableau
from tieline.numerics.lp.check import record
from tieline.numerics.lp.program import CUT_LANES, Cuts, Program, Solutions
from tieline.numerics.lp.tableau import LANES, Tableau, inlined, unsigned
from tieline.numerics.lp.workspace import (
    Workspace,
    cut_term,
    first_point,
    lay_points,
    lay_slopes,
    set_levels,
)

# Relative to the program's scales.
_TOLERANCE = 1e-10
_PRICE_TOLERANCE = 1e-11
_STEPS_PER_VARIABLE = 50


@inlined
def _start_cold(p: Program, w: Workspace) -> None:
    """Make each y basic in its segment at zero, and put each x where its price then asks.

    Where the price leaves a choice, x starts nearest to zero and a state at its upper bound, so
    that a state on which the cuts put no value is kept rather than thrown away.
    """
    t, costs, variables = w.tableau, w.costs, len(p.offset.base)
    tableau.clear(t)
    for variable in range(p.columns, variables):
        k = first_point(p, variable)
        while costs.point[k + 1] <= 0 and costs.slope[k + 1] < np.inf:
            k += 1
        t.row_variable[variable - p.columns], t.row_place[variable - p.columns] = variable, k
    for column in range(p.columns + 1):
        t.column_price[column] = 0.0
    for entry in range(len(p.matrix.value)):
        row, column = p.matrix.row[entry] - p.columns, p.matrix.column[entry]
        t.entries[column, row] += p.matrix.value[entry]
        t.column_price[column] -= p.matrix.value[entry] * costs.slope[t.row_place[row]]
    for column in range(p.columns + 1):
        variable = column if column < p.columns else variables
        k, price = first_point(p, variable), t.column_price[column]
        aim = np.inf if variable < p.states else 0.0
        while costs.slope[k] < price or (costs.slope[k] == price and costs.point[k] < aim):
            k += 1
        t.column_variable[column], t.column_place[column] = variable, k


@inlined
def _read_values(w: Workspace, rows: int) -> None:
    t = w.tableau
    for row in range(rows):
        w.value[t.row_variable[row]] = t.row_value[row]
    for column in range(len(t.entries)):
        w.value[t.column_variable[column]] = w.costs.point[t.column_place[column]]


@inlined
def _most_violated(p: Program, cuts: Cuts, w: Workspace, tolerance: float) -> int:
    """The cut that lies highest above θ, or −1."""
    width, bar = cuts.terms.shape[1], w.value[len(p.offset.base)] + tolerance
    highest, runs = simd.broadcast(bar, CUT_LANES), simd.broadcast(0.0, CUT_LANES)
    for group in range((cuts.size + CUT_LANES - 1) // CUT_LANES):
        height = simd.load(w.level, group, CUT_LANES)
        for state in range(p.states):
            height += simd.load(cuts.terms, group * width + 1 + state, CUT_LANES) * w.value[state]
        runs = simd.select(height > highest, float(group), runs)
        highest = simd.maximum(height, highest)
    if simd.to_bits(highest > bar) == 0:
        return -1
    return tableau.largest_lane(highest, runs, CUT_LANES)[1]


@inlined
def _slackest_slot(t: Tableau, rows: int, theta: int) -> int:
    """The row of the slot that is furthest from binding."""
    slackest, most = 0, -np.inf
    for row in range(rows):
        slack = t.row_value[row] - t.row_low[row] if t.row_variable[row] > theta else -np.inf
        slackest = row if slack > most else slackest
        most = max(most, slack)
    return slackest


@inlined
def _coefficient(p: Program, cuts: Cuts, cut: int, variable: int) -> float:
    """Of a variable in θ − slope · states."""
    if variable < p.states:
        return -cut_term(cuts, cut, 1 + variable)
    return 1.0 if variable == len(p.offset.base) else 0.0


@inlined
def _write_cut(p: Program, cuts: Cuts, w: Workspace, rows: int, row: int, cut: int) -> None:
    """Express a cut in the columns, as the given row of a slot. Its price is zero."""
    t, variable, value = w.tableau, w.tableau.row_variable[row], 0.0
    for other in range(tableau.vectors(rows) * LANES):
        w.row_weight[other] = _coefficient(p, cuts, cut, t.row_variable[other]) * (other < rows)
        value += w.row_weight[other] * t.row_value[other]
    stride = tableau.vectors(len(t.row_value))
    for column in range(len(t.entries)):
        total = simd.broadcast(0.0, LANES)
        for k in range(tableau.vectors(rows)):
            entries = simd.load(t.entries, column * stride + k, LANES)
            total += entries * simd.load(w.row_weight, k, LANES)
        own = _coefficient(p, cuts, cut, t.column_variable[column])
        value += own * w.costs.point[t.column_place[column]]
        lower = (total[0] + total[4]) + (total[1] + total[5])
        t.entries[column, row] = own + lower + ((total[2] + total[6]) + (total[3] + total[7]))
    w.slot_cut[variable - len(p.offset.base) - 1] = cut
    w.costs.point[first_point(p, variable)] = w.level[cut]
    tableau.place_row(t, w.costs, row, first_point(p, variable))
    t.row_value[row] = value


@inlined
def _guess_states(p: Program, w: Workspace) -> None:
    """Half way between their bounds. The cut that is highest there makes a good first one."""
    for state in range(p.states):
        ends = w.costs.point[first_point(p, state)], w.costs.point[first_point(p, state + 1) - 2]
        w.value[state] = 0.5 * (ends[0] + ends[1])


@inlined
def _optimise(p: Program, cuts: Cuts, w: Workspace, rows: int) -> tuple[bool, int]:
    """Pivot and bring in cuts until nothing is violated. Also returns the rows now in use."""
    t, theta = w.tableau, len(p.offset.base)
    tolerance, price_tolerance = _TOLERANCE * p.amount_scale, _PRICE_TOLERANCE * p.price_scale
    tableau.refresh(t, w.costs, rows)
    for _ in range(_STEPS_PER_VARIABLE * len(w.value)):
        is_bare = rows + p.columns == theta
        row = -1 if is_bare else tableau.worst_row(t, rows, tolerance)
        if row < 0:
            _read_values(w, rows)
            if is_bare:
                _guess_states(p, w)
            cut = _most_violated(p, cuts, w, 2 * tolerance)
            if cut < 0:
                return True, rows
            if rows < len(t.row_value):
                row, t.row_variable[rows] = rows, p.columns + 1 + rows
                rows += 1
            else:
                row = _slackest_slot(t, rows, theta)
            _write_cut(p, cuts, w, rows, unsigned(row), unsigned(cut))
        if not tableau.mend_row(t, w.costs, rows, unsigned(row), tolerance, price_tolerance):
            break
    return False, rows


@kernel(_nrt=False)
def solve_batch(
    p: Program, cuts: Cuts, parameters: Floats, chained: bool, w: Workspace, out: Solutions
) -> int:
    """Solve for each row of parameters, and return how many failed.

    If `chained`, each solve starts from the basis before it, and afresh only if that fails.
    """
    variables, failures, warm = len(p.offset.base), 0, False
    moving, own_rows = lay_slopes(p, w), variables - p.columns
    rows = own_rows
    for index in range(len(parameters)):
        for k in range(moving if index else variables):
            lay_points(p, w.costs, w.moving[k] if index else k, parameters[index])
        set_levels(p, cuts, w, parameters[index], rows - own_rows)
        while True:
            if not warm:
                _start_cold(p, w)
                rows = own_rows
            solved, rows = _optimise(p, cuts, w, rows)
            solved = solved and record(p, cuts, w, rows, out, index)
            if solved or not warm:
                break
            warm = False
        out.solved[index] = solved
        failures += not solved
        warm = chained and solved
    return failures
