"""The slacks and multipliers of the limits, and the interior-point arithmetic on them.

A hard limit has one pair:   excess + z = 0,       y·z = μ.
A soft one has a second:     excess + z − t = 0,   (penalty − y)·t = μ.

The second pairs, if the problem has any, follow the first ones in the same arrays, so that all but
two steps treat them alike. A pair that does not exist is zero throughout.
"""

from typing import NamedTuple

import numpy as np

from tieline.common.arrays import Floats
from tieline.grid.opf.model import ROW_BATCH
from tieline.numerics import simd
from tieline.numerics.jit import kernel, step
from tieline.numerics.lanes import largest, pack, total
from tieline.numerics.simd import Vector, load, store


class Pairs(NamedTuple):
    slack: Floats
    multiplier: Floats
    inverse: Floats  # 1/multiplier
    goal: Floats  # the product slack·multiplier that the next step aims at, over the multiplier
    # Per limit, its answer to a step dx:  dy = pull + weight·(its slopes·dx).
    weight: Floats
    pull: Floats


class Direction(NamedTuple):
    state: Floats
    slack: Floats
    multiplier: Floats


def new_pairs(slack: Floats, multiplier: Floats, limit_count: int) -> Pairs:
    sizes = [len(slack)] * 4 + [limit_count] * 2
    pairs = Pairs(*(simd.aligned_zeros((size,), np.float64) for size in sizes))
    pairs.slack[:], pairs.multiplier[:] = slack, multiplier
    return pairs


def new_direction(state: Floats, pairs: Pairs) -> Direction:
    shapes = state.shape, pairs.slack.shape, pairs.slack.shape
    return Direction(*(simd.aligned_zeros(shape, np.float64) for shape in shapes))


@step(_nrt=False, forceinline=True)
def _at(array: Floats, batch: int) -> Vector:
    return load(array, batch, ROW_BATCH)


@kernel(_nrt=False)
def weigh(pairs: Pairs, excess: Floats, give: float) -> tuple[float, float, float]:
    """weight = 1/(z/y + t/(penalty − y) + give), where `give` keeps it finite at a limit.

    Returns the largest violation, the limits' part of the duality gap, and the products' sum.
    """
    batches, is_soft = len(excess) // ROW_BATCH, len(pairs.slack) > len(excess)
    violation = gap = products = simd.broadcast(0.0, ROW_BATCH)
    for batch in range(len(pairs.slack) // ROW_BATCH):
        y = _at(pairs.multiplier, batch)
        store(pairs.inverse, batch, simd.select(y > 0.0, 1.0 / y, 0.0))
        products += y * _at(pairs.slack, batch)
    for batch in range(batches):
        y, over = _at(pairs.multiplier, batch), _at(excess, batch)
        ratio = _at(pairs.slack, batch) * _at(pairs.inverse, batch) + give
        if is_soft:
            passed = _at(pairs.slack, batches + batch)
            ratio += passed * _at(pairs.inverse, batches + batch)
            over -= passed
            gap += passed * _at(pairs.multiplier, batches + batch)
        store(pairs.weight, batch, simd.select(y > 0.0, 1.0 / ratio, 0.0))
        violation = simd.maximum(violation, over)
        gap += abs(y * over)
    return largest(violation), total(gap), total(products)


@kernel(_nrt=False)
def aim(pairs: Pairs, excess: Floats, mu: float, predicted: Direction, share: float) -> None:
    """Aim every product at μ, less a share of the second-order term of a predicted step."""
    for batch in range(len(pairs.slack) // ROW_BATCH):
        second_order = _at(predicted.slack, batch) * _at(predicted.multiplier, batch)
        store(pairs.goal, batch, (mu - share * second_order) * _at(pairs.inverse, batch))
    _set_pulls(pairs, excess)


@kernel(_nrt=False)
def recentre(
    pairs: Pairs, excess: Floats, mu: float, tried: Direction, primal: float, dual: float
) -> None:
    """Gondzio's corrector: pull back the products that steps this long would leave far from μ."""
    for batch in range(len(pairs.slack) // ROW_BATCH):
        slack = _at(pairs.slack, batch) + primal * _at(tried.slack, batch)
        product = slack * (_at(pairs.multiplier, batch) + dual * _at(tried.multiplier, batch))
        wanted = simd.minimum(simd.maximum(product, 0.1 * mu), 10 * mu)
        change = simd.maximum(wanted - product, -10 * mu)
        store(pairs.goal, batch, _at(pairs.goal, batch) + change * _at(pairs.inverse, batch))
    _set_pulls(pairs, excess)


@step(_nrt=False)
def _set_pulls(pairs: Pairs, excess: Floats) -> None:
    batches = len(excess) // ROW_BATCH
    for batch in range(batches):
        miss = _at(excess, batch) + _at(pairs.goal, batch)
        if len(pairs.slack) > len(excess):
            miss -= _at(pairs.goal, batches + batch)
        store(pairs.pull, batch, _at(pairs.weight, batch) * miss)


@kernel(_nrt=False)
def complete(pairs: Pairs, direction: Direction) -> tuple[float, float, float, float, float]:
    """Turn the limits' changes, which wait in `direction.multiplier`, into the pairs' steps.

    Returns the largest shares of a slack and of a multiplier that the full step takes away, and
    Σ dz·y, Σ z·dy and Σ dz·dy.
    """
    batches = len(pairs.weight) // ROW_BATCH
    primal = dual = by_slack = by_multiplier = by_both = simd.broadcast(0.0, ROW_BATCH)
    for batch in range(len(pairs.slack) // ROW_BATCH):
        z, y = _at(pairs.slack, batch), _at(pairs.multiplier, batch)
        if batch < batches:
            change = _at(direction.multiplier, batch)
            dy = _at(pairs.pull, batch) + _at(pairs.weight, batch) * change
        else:
            dy = simd.select(y > 0.0, -_at(direction.multiplier, batch - batches), 0.0)
        share = dy * _at(pairs.inverse, batch)
        dz = _at(pairs.goal, batch) - z - z * share
        store(direction.slack, batch, dz)
        store(direction.multiplier, batch, dy)
        primal = simd.maximum(-dz / z, primal)  # passes over the 0/0 of a missing pair
        dual = simd.maximum(-share, dual)
        by_slack, by_multiplier = by_slack + dz * y, by_multiplier + z * dy
        by_both += dz * dy
    return largest(primal), largest(dual), total(by_slack), total(by_multiplier), total(by_both)


@kernel(_nrt=False)
def advance(
    state: Floats, bus_count: int, pairs: Pairs, along: Direction, primal: float, dual: float
) -> None:
    lengths = pack((primal, primal, dual, dual))
    for bus in range(bus_count):
        store(state, bus, load(state, bus, 4) + lengths * load(along.state, bus, 4))
    for place in range(4 * bus_count, len(state)):
        state[place] += primal * along.state[place]
    for batch in range(len(pairs.slack) // ROW_BATCH):
        store(pairs.slack, batch, _at(pairs.slack, batch) + primal * _at(along.slack, batch))
        y = _at(pairs.multiplier, batch) + dual * _at(along.multiplier, batch)
        store(pairs.multiplier, batch, y)


@kernel(_nrt=False)
def residuals(
    state: Floats, gradient: Floats, held: Floats, bus_count: int
) -> tuple[float, float, float, float]:
    """The largest imbalance, the largest slope of L in a free variable, Σ|λ| and λᵀ·balance."""
    most = sizes = work = simd.broadcast(0.0, 4)
    for bus in range(bus_count):
        x, slope = load(state, bus, 4), load(gradient, bus, 4)
        most = simd.maximum(most, simd.select(load(held, bus, 4) < np.inf, 0.0, abs(slope)))
        sizes, work = sizes + abs(x), work + x * slope
    imbalance = most[2] if most[2] > most[3] else most[3]
    steepest = most[0] if most[0] > most[1] else most[1]
    for place in range(4 * bus_count, len(state)):
        if not held[place] < np.inf and abs(gradient[place]) > steepest:
            steepest = abs(gradient[place])
    return imbalance, steepest, sizes[2] + sizes[3], work[2] + work[3]
