"""Read a solution from the tableau, and check it against the program itself."""

import numpy as np

from tieline.numerics.lp.program import Cuts, Program, Solutions
from tieline.numerics.lp.tableau import inlined, unsigned
from tieline.numerics.lp.workspace import Workspace, cut_term

_CHECK_TOLERANCE = 1e-8  # relative to the program's scales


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
                slack -= cut_term(cuts, cut, 1 + state) * w.value[state]
                w.residual[state] -= cut_term(cuts, cut, 1 + state) * price
            primal += abs(slack)
            dual += price
    dual = abs(dual)
    for variable in range(p.columns):
        dual += abs(w.residual[variable])
    for row in range(len(p.offset.base) - p.columns):
        primal += abs(w.residual[unsigned(p.columns + row)])
    return primal, dual


@inlined
def record(p: Program, cuts: Cuts, w: Workspace, rows: int, out: Solutions, index: int) -> bool:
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
            total -= w.price[theta + 1 + slot] * cut_term(
                cuts, w.slot_cut[slot], 1 + p.states + lag
            )
        out.cut_gradient[index, lag] = total
    dual_bound = _CHECK_TOLERANCE * max(p.price_scale, largest_price)
    return primal <= _CHECK_TOLERANCE * p.amount_scale and dual + misfit <= dual_bound
