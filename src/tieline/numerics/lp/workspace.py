"""A program and its cuts, laid out for the tableau.

The tableau's variables are the program's, then θ, then a few slots. A slot holds one cut as the
variable θ − slope · states, bounded below by the cut's level. The other cuts wait in the pool
until a solution violates them.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.numerics import simd
from tieline.numerics.lp import tableau
from tieline.numerics.lp.program import CUT_LANES, Cuts, Program
from tieline.numerics.lp.tableau import Costs, Indices, Tableau, inlined, unsigned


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
def first_point(p: Program, variable: int) -> int:
    """Where a variable's breakpoints start in `Costs`. θ and the slots have one block each."""
    known = min(variable, len(p.offset.base))
    return unsigned(p.blocks.first[known] + variable - known + 2 * variable + 1)


@inlined
def cut_term(cuts: Cuts, cut: int, term: int) -> float:
    return cuts.terms[cut // CUT_LANES, term, cut % CUT_LANES]  # type: ignore[no-any-return]


@inlined
def lay_slopes(p: Program, w: Workspace) -> int:
    """Set all slopes, list the variables that move, and return their number."""
    variables, moving = len(p.offset.base), 0
    for variable in range(len(w.value)):
        k = first_point(p, variable)
        w.costs.slope[k - 1] = -np.inf
        w.costs.slope[first_point(p, variable + 1) - 2] = np.inf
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
def lay_points(p: Program, costs: Costs, variable: int, parameters: Floats) -> None:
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
def set_levels(p: Program, cuts: Cuts, w: Workspace, parameters: Floats, slots: int) -> None:
    """Fold the parameters into the cuts, and bound θ below where no solution can be."""
    width, variables = cuts.terms.shape[1], len(p.offset.base)
    for group in range((cuts.size + CUT_LANES - 1) // CUT_LANES):
        level = simd.load(cuts.terms, group * width, CUT_LANES)
        for term in range(1 + p.states, width):
            slope = simd.load(cuts.terms, group * width + term, CUT_LANES)
            level += slope * parameters[len(parameters) - width + term]
        simd.store(w.level, group, level)
    for slot in range(slots):
        w.costs.point[first_point(p, variables + 1 + slot)] = w.level[w.slot_cut[slot]]
    floor = w.level[cuts.size - 1] - p.amount_scale
    for state in range(p.states):
        slope = cut_term(cuts, cuts.size - 1, 1 + state)
        end = first_point(p, state) if slope > 0 else first_point(p, state + 1) - 2
        floor += slope * w.costs.point[end]
    k = first_point(p, variables)
    w.costs.point[k], w.costs.height[k] = floor, p.weight * floor
