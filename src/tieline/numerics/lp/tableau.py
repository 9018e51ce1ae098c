"""A dense simplex tableau for variables with piecewise-linear costs, and the dual simplex on it.

The basic variables are rows and the others columns: rows = T · columns. A basic variable lies in
a segment of its cost and has that slope as its price. The others lie on a breakpoint, with the
price −Tᵀ · (prices of the rows), which is kept between the slopes on either side.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tieline.common.arrays import Floats
from tieline.numerics import simd
from tieline.numerics.jit import step

# Unsigned, so that Numba does not test each subscript for a negative index.
Indices = NDArray[np.uint32]
unsigned = cast(Callable[[int], int], np.uint32)

LANES = 8
_SMALLEST_PIVOT = 1e-10

inlined = step(_nrt=False, forceinline=True)


class Costs(NamedTuple):
    """The breakpoints of all variables in one list, each variable's after a sentinel.

    Segment k runs from `point[k]` to `point[k + 1]`. A sentinel has the slope −∞ and a last
    breakpoint +∞, so that no price carries a variable past its bounds.
    """

    point: Floats
    slope: Floats
    height: Floats  # the cost at each breakpoint


class Tableau(NamedTuple):
    entries: Floats  # T by columns, padded to whole vectors
    row_variable: Indices
    row_place: Indices  # a segment
    row_value: Floats
    row_low: Floats
    row_high: Floats
    # The arrays by column have one more place, for the row that is leaving the basis.
    column_variable: Indices
    column_place: Indices  # a breakpoint
    column_price: Floats
    # The ratio test's lists.
    candidate: Indices
    rate: Floats
    reach: Floats


def allocate(rows: int, columns: int) -> Tableau:
    padded = -(-rows // LANES) * LANES
    return Tableau(
        simd.aligned_zeros((columns, padded), np.float64),
        np.zeros(padded, np.uint32),
        np.zeros(padded, np.uint32),
        simd.aligned_zeros((padded,), np.float64),
        simd.aligned_zeros((padded,), np.float64),
        simd.aligned_zeros((padded,), np.float64),
        np.zeros(columns + 1, np.uint32),
        np.zeros(columns + 1, np.uint32),
        np.zeros(columns + 1),
        np.zeros(columns + 1, np.uint32),
        np.zeros(columns + 1),
        np.zeros(columns + 1),
    )


@inlined
def vectors(count: int) -> int:
    return (count + LANES - 1) >> 3


@inlined
def clear(t: Tableau) -> None:
    """Leave only rows that are zero and free."""
    zero = simd.broadcast(0.0, LANES)
    for k in range(vectors(t.entries.size)):
        simd.store(t.entries, k, zero)
    for k in range(vectors(len(t.row_value))):
        simd.store(t.row_value, k, zero)
        simd.store(t.row_low, k, zero - np.inf)
        simd.store(t.row_high, k, zero + np.inf)


@inlined
def place_row(t: Tableau, costs: Costs, row: int, segment: int) -> None:
    t.row_place[row] = segment
    t.row_low[row] = costs.point[t.row_place[row]]
    t.row_high[row] = costs.point[t.row_place[row] + 1]


@inlined
def refresh(t: Tableau, costs: Costs, rows: int) -> None:
    """Follow breakpoints that have moved. Prices do not depend on them."""
    columns, stride = len(t.entries), vectors(len(t.row_value))
    for row in range(rows):
        place_row(t, costs, row, t.row_place[row])
    for k in range(vectors(rows)):
        total = simd.broadcast(0.0, LANES)
        for column in range(columns):
            value = costs.point[t.column_place[column]]
            total += simd.load(t.entries, column * stride + k, LANES) * value
        simd.store(t.row_value, k, total)


@inlined
def _move_column(t: Tableau, rows: int, column: int, change: float) -> None:
    start = column * vectors(len(t.row_value))
    for k in range(vectors(rows)):
        moved = simd.load(t.row_value, k, LANES) + simd.load(t.entries, start + k, LANES) * change
        simd.store(t.row_value, k, moved)


@inlined
def largest_lane(values: simd.Vector, runs: simd.Vector, width: int) -> tuple[float, int]:
    """The largest lane and its position in an array, given the run that each lane came from."""
    largest, at = values[0], 0
    for lane in range(1, width):
        at = lane if values[lane] > largest else at
        largest = max(largest, values[lane])
    return largest, int(runs[at]) * width + at


@inlined
def worst_row(t: Tableau, rows: int, tolerance: float) -> int:
    """The row that is furthest outside its segment, or −1."""
    worst, runs = simd.broadcast(tolerance, LANES), simd.broadcast(0.0, LANES)
    for k in range(vectors(rows)):
        value = simd.load(t.row_value, k, LANES)
        excess = simd.maximum(
            simd.load(t.row_low, k, LANES) - value, value - simd.load(t.row_high, k, LANES)
        )
        runs = simd.select(excess > worst, float(k), runs)
        worst = simd.maximum(excess, worst)
    if simd.to_bits(worst > tolerance) == 0:
        return -1
    return largest_lane(worst, runs, LANES)[1]


@inlined
def _segment_ahead(t: Tableau, k: int) -> int:
    """The segment whose slope the price of candidate k meets next."""
    return unsigned(t.column_place[t.candidate[k]] - (t.rate[k] < 0))


@inlined
def _find_reach(t: Tableau, costs: Costs, k: int, tolerance: float) -> None:
    """How far prices can go before candidate k must move.

    The tolerance is added to the gap, so that among near ties the largest pivot comes first.
    """
    gap = costs.slope[_segment_ahead(t, k)] - t.column_price[t.candidate[k]]
    t.reach[k] = (gap + np.copysign(tolerance, t.rate[k])) / t.rate[k]


@inlined
def _list_candidates(t: Tableau, costs: Costs, row: int, direction: float) -> int:
    """The columns whose price moves with that of the row, and last the row itself."""
    own, count = len(t.entries), unsigned(0)
    for column in range(own):
        t.candidate[count] = column
        t.rate[count] = -direction * t.entries[column, row]
        count = unsigned(count + (abs(t.entries[column, row]) > _SMALLEST_PIVOT))
    t.candidate[count], t.rate[count] = own, direction
    t.column_variable[own] = t.row_variable[row]
    t.column_place[own] = t.row_place[row] + (direction > 0)
    t.column_price[own] = costs.slope[t.row_place[row]]
    return count + 1


@inlined
def _ratio_test(
    t: Tableau, costs: Costs, rows: int, count: int, excess: float, price_tolerance: float
) -> int:
    """Carry candidates across whole segments until one can take up what is left of the excess.

    Returns that candidate, or −1 if there is none. So one pivot passes many blocks.
    """
    for k in range(count):
        _find_reach(t, costs, k, price_tolerance)
    while True:
        nearest, least = unsigned(0), np.inf
        for k in range(count):
            nearest = unsigned(k) if t.reach[k] < least else nearest
            least = t.reach[k] if t.reach[k] < least else least
        if not least < np.inf:
            return -1
        segment, rate = _segment_ahead(t, nearest), t.rate[nearest]
        length = costs.point[segment + 1] - costs.point[segment]
        excess -= abs(rate) * length
        if not excess > 0:
            return nearest
        column = t.candidate[nearest]
        t.column_place[column] = segment + (rate > 0)
        if column < len(t.entries):
            _move_column(t, rows, column, np.copysign(length, rate))
        _find_reach(t, costs, nearest, price_tolerance)


@inlined
def _exchange(t: Tableau, rows: int, row: int, entering: int, count: int) -> None:
    """Solve the row for the entering column, and substitute that in the other rows."""
    stride, inverse = vectors(len(t.row_value)), 1.0 / t.entries[entering, row]
    pivot_start = entering * stride
    for k in range(count - 1):
        column = t.candidate[k]
        if column != entering:
            factor = -t.entries[column, row] * inverse
            for v in range(vectors(rows)):
                updated = simd.load(t.entries, column * stride + v, LANES)
                updated += simd.load(t.entries, pivot_start + v, LANES) * factor
                simd.store(t.entries, column * stride + v, updated)
            t.entries[column, row] = factor
    for v in range(pivot_start, pivot_start + vectors(rows)):
        simd.store(t.entries, v, simd.load(t.entries, v, LANES) * inverse)
    t.entries[entering, row] = inverse


@inlined
def mend_row(
    t: Tableau, costs: Costs, rows: int, row: int, tolerance: float, price_tolerance: float
) -> bool:
    """One step of the dual simplex: move the row's price until it fits. False if it cannot."""
    above, below = t.row_value[row] - t.row_high[row], t.row_low[row] - t.row_value[row]
    count = _list_candidates(t, costs, row, 1.0 if above > below else -1.0)
    excess = max(above, below) - 0.5 * tolerance
    winner = _ratio_test(t, costs, rows, count, excess, price_tolerance)
    if winner < 0:
        return False
    entering, segment, own = t.candidate[winner], _segment_ahead(t, winner), len(t.entries)
    distance = (costs.slope[segment] - t.column_price[entering]) / t.rate[winner]
    for k in range(count):
        t.column_price[t.candidate[k]] += distance * t.rate[k]
    if entering != own:
        change = (costs.point[t.column_place[own]] - t.row_value[row]) / t.entries[entering, row]
        _move_column(t, rows, entering, change)
        _exchange(t, rows, row, entering, count)
        t.row_value[row] = costs.point[t.column_place[entering]] + change
        t.row_variable[row] = t.column_variable[entering]
        t.column_variable[entering] = t.column_variable[own]
        t.column_place[entering] = t.column_place[own]
        t.column_price[entering] = t.column_price[own]
    place_row(t, costs, row, segment)
    return True
