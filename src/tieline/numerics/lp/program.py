"""The linear program that both solvers take.

    minimise    constant + Σ cost × amount + weight × θ
    subject to  y = A x
                each variable of (x, y) = its offset + Σ sign × amount of its blocks
                0 ≤ amount ≤ size
                θ ≥ intercept + slope · (the first `states` of x, then the last parameters)

So every variable has a convex, piecewise-linear cost: a merit order. Offsets and sizes may move
with the parameters. Every x is bounded.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Bools, Floats, Ints

CUT_LANES = 16


class Affine(NamedTuple):
    """base + rate × parameters[parameter], element by element."""

    base: Floats
    rate: Floats
    parameter: Ints

    @classmethod
    def fixed(cls, base: Floats) -> Affine:
        return cls(base.astype(np.float64), np.zeros(len(base)), np.zeros(len(base), np.int64))

    def take(self, chosen: Ints) -> Affine:
        return Affine(self.base[chosen], self.rate[chosen], self.parameter[chosen])

    def at(self, parameters: Floats) -> Floats:
        return self.base + self.rate * parameters.take(self.parameter, axis=-1)


class Matrix(NamedTuple):
    """The entries of A. Rows and columns both go by the number of their variable."""

    row: Ints
    column: Ints
    value: Floats


class Blocks(NamedTuple):
    """Sorted by variable, and within it by sign and then by sign × cost, which never falls."""

    first: Ints  # of each variable, which has at least one, and then their number
    sign: Floats
    cost: Floats
    size: Affine

    @property
    def variable(self) -> Ints:
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


class Program(NamedTuple):
    columns: int  # the variables are x, then y
    states: int
    matrix: Matrix
    offset: Affine
    blocks: Blocks
    constant: float
    weight: float  # positive
    amount_scale: float  # typical magnitudes, to which tolerances are relative
    price_scale: float


class Cuts(NamedTuple):
    """At least one cut, in groups that one vector instruction evaluates.

    `terms[g, :, k]` is the intercept and the slopes of cut g × CUT_LANES + k. Unused places have
    an intercept of minus infinity.
    """

    terms: Floats
    size: int


class Solutions(NamedTuple):
    """One row for each row of parameters."""

    solved: Bools
    objective: Floats
    value: Floats  # of each variable
    price: Floats  # the objective falls by this when the variable's offset rises by one
    cut_gradient: Floats  # of the objective, in the parameters that the cuts read


def sorted_blocks(variable: Ints, sign: Floats, cost: Floats, size: Affine) -> tuple[Blocks, Ints]:
    """Blocks in merit order, the earlier first among equals, and where each came from."""
    order = np.lexsort((sign * cost, sign, variable))
    first = np.concatenate([[0], np.cumsum(np.bincount(variable))])
    blocks = Blocks(first, sign[order], cost[order], size.take(order))
    return blocks, order


def pack_cuts(terms: Floats, capacity: int = 0) -> Cuts:
    """Cuts from rows of an intercept and slopes, with room for `capacity` of them."""
    count, width = terms.shape
    groups = -(-max(count, capacity) // CUT_LANES)
    padded = np.zeros((groups * CUT_LANES, width))
    padded[:count] = terms
    padded[count:, 0] = -np.inf
    packed = padded.reshape(groups, CUT_LANES, width).transpose(0, 2, 1).copy()
    return Cuts(packed, count)


def unpack_cuts(cuts: Cuts) -> Floats:
    return cuts.terms.transpose(0, 2, 1).reshape(-1, cuts.terms.shape[1])[: cuts.size].copy()


def no_future(states: int) -> Cuts:
    """θ = 0."""
    return pack_cuts(np.zeros((1, 1 + states)))


def empty_solutions(program: Program, cuts: Cuts, count: int) -> Solutions:
    variables = len(program.offset.base)
    return Solutions(
        np.empty(count, np.bool_),
        np.empty(count),
        np.empty((count, variables)),
        np.empty((count, variables)),
        np.empty((count, cuts.terms.shape[1] - 1 - program.states)),
    )
