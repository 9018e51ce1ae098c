"""Solve a program for many parameters with the dense dual simplex, and check each answer.

The tableau's variables are the program's, then θ, then a few slots. A slot holds one cut as the
variable θ − slope · states, bounded below by the cut's level. The other cuts wait in the pool
until a solution violates them.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.numerics import simd
from tieline.numerics.jit import kernel
from tieline.numerics.lp import tableau
from tieline.numerics.lp.program import CUT_LANES, Cuts, Program, Solutions
from tieline.numerics.lp.tableau import LANES, Costs, Indices, Tableau, inlined, unsigned

# Relative to the program's scales.
_TOLERANCE = 1e-10
_PRICE_TOLERANCE = 1e-11
_CHECK_TOLERANCE = 1e-8
_STEPS_PER_VARIABLE = 50


class Workspace(NamedTuple):
    tableau: Tableau
    costs: Costs
    moving: Indices  # the variables whose breakpoints depend on the parameters
    slot_cut: Indices
    level: Floats  # each cut's intercept, plus its terms in the parameters
    value: Floats  # by variable, like the next two
    price: Floats
    residual: Floats
    row_weight: Floats


def allocate(program: Program, cut_capacity: int) -> Workspace:
    variables = len(program.offset.base)
    rows = variables - program.columns
    # At most states + 1 cuts bind at a vertex, so one slot is always free for the next.
    t = tableau.allocate(rows + program.states + 2, program.columns + 1)
    slots = len(t.row_value) - rows
    extended = variables + 1 + slots
    entries = len(program.blocks.cost) + 2 * variables + 3 * (1 + slots)
    return Workspace(
        t,
        Costs(np.zeros(entries), np.zeros(entries), np.zeros(entries)),
        np.zeros(variables, np.uint32),
        np.zeros(slots, np.uint32),
        simd.aligned_zeros((cut_capacity,), np.float64),
        np.zeros(extended),
        np.zeros(extended),
        np.zeros(extended),
        simd.aligned_zeros(t.row_value.shape, np.float64),
    )


@inlined
def _first_point(p: Program, variable: int) -> int:
    """Where a variable's breakpoints start in `Costs`. θ and the slots have one block each."""
    known = min(variable, len(p.offset.base))
    return unsigned(p.blocks.first[known] + variable - known + 2 * variable + 1)


@inlined
def _term(cuts: Cuts, cut: int, term: int) -> float:
    return cuts.terms[cut // CUT_LANES, term, cut % CUT_LANES]  # type: ignore[no-any-return]


@inlined
def _lay_slopes(p: Program, w: Workspace) -> int:
    """Set all slopes, list the variables that move, and return their number."""
    variables, moving = len(p.offset.base), 0
    for variable in range(len(w.value)):
        k = _first_point(p, variable)
        w.costs.slope[k - 1] = -np.inf
        w.costs.slope[_first_point(p, variable + 1) - 2] = np.inf
        if variable < variables:
            moves, first = p.offset.rate[variable] != 0, p.blocks.first[variable]
            for block in range(first, p.blocks.first[variable + 1]):
                w.costs.slope[k + block - first] = p.blocks.sign[block] * p.blocks.cost[block]
                moves |= p.blocks.size.rate[block] != 0
            w.moving[moving] = variable
            moving += moves
        else:
            w.costs.slope[k] = p.weight if variable == variables else 0.0
            w.costs.point[k + 1] = np.inf
    return moving


@inlined
def _lay_points(p: Program, costs: Costs, variable: int, parameters: Floats) -> None:
    """Stack a variable's blocks outwards from its offset, where its cost is zero."""
    first, end = p.blocks.first[variable], p.blocks.first[variable + 1]
    shift, middle, size = 2 * variable + 1, first, p.blocks.size
    while middle < end and p.blocks.sign[middle] < 0:
        middle += 1
    offset = p.offset.base[variable]
    offset += p.offset.rate[variable] * parameters[p.offset.parameter[variable]]
    costs.point[middle + shift], costs.height[middle + shift] = offset, 0.0
    for start, stop, sign in ((middle, end, 1), (middle - 1, first - 1, -1)):
        point, height = offset, 0.0
        for count in range(sign * (stop - start)):
            block = unsigned(start + sign * count)
            length = size.base[block] + size.rate[block] * parameters[size.parameter[block]]
            point += sign * length
            height += p.blocks.cost[block] * length
            k = unsigned(block + shift + (sign > 0))
            costs.point[k], costs.height[k] = point, height


@inlined
def _set_levels(p: Program, cuts: Cuts, w: Workspace, parameters: Floats, slots: int) -> None:
    """Fold the parameters into the cuts, and bound θ below where no solution can be."""
    width, variables = cuts.terms.shape[1], len(p.offset.base)
    for group in range((cuts.size + CUT_LANES - 1) // CUT_LANES):
        level = simd.load(cuts.terms, group * width, CUT_LANES)
        for term in range(1 + p.states, width):
            slope = simd.load(cuts.terms, group * width + term, CUT_LANES)
            level += slope * parameters[len(parameters) - width + term]
        simd.store(w.level, group, level)
    for slot in range(slots):
        w.costs.point[_first_point(p, variables + 1 + slot)] = w.level[w.slot_cut[slot]]
    floor = w.level[cuts.size - 1] - p.amount_scale
    for state in range(p.states):
        slope = _term(cuts, cuts.size - 1, 1 + state)
        end = _first_point(p, state) if slope > 0 else _first_point(p, state + 1) - 2
        floor += slope * w.costs.point[end]
    k = _first_point(p, variables)
    w.costs.point[k], w.costs.height[k] = floor, p.weight * floor


@inlined
def _start_cold(p: Program, w: Workspace) -> None:
    """Make each y basic in its segment at zero, and put each x where its price then asks."""
    t, costs, variables = w.tableau, w.costs, len(p.offset.base)
    tableau.clear(t)
    for variable in range(p.columns, variables):
        k = _first_point(p, variable)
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
        k, price = _first_point(p, variable), t.column_price[column]
        while costs.slope[k] < price or (costs.slope[k] == price and costs.point[k] < 0):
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
        return -_term(cuts, cut, 1 + variable)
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
    w.costs.point[_first_point(p, variable)] = w.level[cut]
    tableau.place_row(t, w.costs, row, _first_point(p, variable))
    t.row_value[row] = value


@inlined
def _guess_states(p: Program, w: Workspace) -> None:
    """Half way between their bounds. The cut that is highest there makes a good first one."""
    for state in range(p.states):
        ends = w.costs.point[_first_point(p, state)], w.costs.point[_first_point(p, state + 1) - 2]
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


@inlined
def _read_prices(w: Workspace, rows: int) -> tuple[float, float, float]:
    """Returns the cost, the largest price, and how far any price is from its variable's slopes."""
    t, costs = w.tableau, w.costs
    cost, largest, misfit = 0.0, 0.0, 0.0
    for row in range(rows):
        k = t.row_place[row]
        near = unsigned(k + (costs.point[k] == -np.inf))
        w.price[t.row_variable[row]] = costs.slope[k]
        cost += costs.height[near] + costs.slope[k] * (t.row_value[row] - costs.point[near])
        largest = max(largest, abs(costs.slope[k]))
    for column in range(len(t.entries)):
        k, price = t.column_place[column], t.column_price[column]
        w.price[t.column_variable[column]] = price
        cost += costs.height[k]
        misfit = max(misfit, max(costs.slope[unsigned(k - 1)] - price, price - costs.slope[k]))
    return cost, largest, misfit


@inlined
def _residuals(p: Program, cuts: Cuts, w: Workspace, slots: int) -> tuple[float, float]:
    """Σ|A x − y| and Σ|price of x + Aᵀ prices of y|, with the binding cuts as rows of A.

    They come from the program and the cuts, not from the tableau.
    """
    theta, primal = len(p.offset.base), 0.0
    for variable in range(theta):
        w.residual[variable] = w.price[variable] if variable < p.columns else -w.value[variable]
    for entry in range(len(p.matrix.value)):
        row, column = unsigned(p.matrix.row[entry]), unsigned(p.matrix.column[entry])
        w.residual[row] += p.matrix.value[entry] * w.value[column]
        w.residual[column] += p.matrix.value[entry] * w.price[row]
    dual = w.price[theta]
    for slot in range(slots):
        price, cut = w.price[theta + 1 + slot], w.slot_cut[slot]
        if price != 0:
            slack = w.value[theta] - w.level[cut]
            for state in range(p.states):
                slack -= _term(cuts, cut, 1 + state) * w.value[state]
                w.residual[state] -= _term(cuts, cut, 1 + state) * price
            primal += abs(slack)
            dual += price
    dual = abs(dual)
    for variable in range(p.columns):
        dual += abs(w.residual[variable])
    for row in range(len(p.offset.base) - p.columns):
        primal += abs(w.residual[unsigned(p.columns + row)])
    return primal, dual


@inlined
def _record(p: Program, cuts: Cuts, w: Workspace, rows: int, out: Solutions, index: int) -> bool:
    """Write the solution, and say whether it meets the conditions of optimality."""
    theta = len(p.offset.base)
    slots = rows + p.columns - theta
    cost, largest_price, misfit = _read_prices(w, rows)
    primal, dual = _residuals(p, cuts, w, slots)
    out.objective[index] = p.constant + cost
    for variable in range(theta):
        out.value[index, variable] = w.value[variable]
        out.price[index, variable] = w.price[variable]
    for lag in range(out.cut_gradient.shape[1]):
        total = 0.0
        for slot in range(slots):
            total -= w.price[theta + 1 + slot] * _term(cuts, w.slot_cut[slot], 1 + p.states + lag)
        out.cut_gradient[index, lag] = total
    dual_bound = _CHECK_TOLERANCE * max(p.price_scale, largest_price)
    return primal <= _CHECK_TOLERANCE * p.amount_scale and dual + misfit <= dual_bound


@kernel(_nrt=False)
def solve_batch(
    p: Program, cuts: Cuts, parameters: Floats, chained: bool, w: Workspace, out: Solutions
) -> int:
    """Solve for each row of parameters, and return how many failed.

    If `chained`, each solve starts from the basis before it, and afresh only if that fails.
    """
    variables, failures, warm = len(p.offset.base), 0, False
    moving, own_rows = _lay_slopes(p, w), variables - p.columns
    rows = own_rows
    for index in range(len(parameters)):
        for k in range(moving if index else variables):
            _lay_points(p, w.costs, w.moving[k] if index else k, parameters[index])
        _set_levels(p, cuts, w, parameters[index], rows - own_rows)
        while True:
            if not warm:
                _start_cold(p, w)
                rows = own_rows
            solved, rows = _optimise(p, cuts, w, rows)
            solved = solved and _record(p, cuts, w, rows, out, index)
            if solved or not warm:
                break
            warm = False
        out.solved[index] = solved
        failures += not solved
        warm = chained and solved
    return failures
