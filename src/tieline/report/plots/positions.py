"""Where to draw each bus. Case files have no coordinates, so distance stands for hops."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, triu
from scipy.sparse.csgraph import shortest_path

from tieline.common.arrays import Floats, Ints

_MOST_PIVOT_PAIRS = 200_000
_FEWEST_PIVOTS = 12
_ROUNDS = 60


def network_graph(state: Any) -> tuple[Ints, Ints, Ints]:
    """The bus numbers, then those of the star points; and each branch's ends, as places in them."""
    buses, ends = state.buses["bus"], np.r_[state.branches["from_bus"], state.branches["to_bus"]]
    numbers = np.r_[buses, np.setdiff1d(ends, buses)].astype(np.int64)
    order = np.argsort(numbers)
    start, end = np.split(order[np.searchsorted(numbers[order], ends)], 2)
    return numbers, start, end


def positions(count: int, start: Ints, end: Ints) -> Floats:
    """Points in the unit square that keep graph distances: to near buses, and to a few pivots.

    Classical scaling of the pivots' distances gives a start, and stress majorisation refines it.
    """
    if count < 3:
        return np.column_stack([(np.arange(count) + 0.5) / count, np.full(count, 0.5)])
    graph = coo_array(
        (np.ones(2 * len(start)), (np.r_[start, end], np.r_[end, start])), (count,) * 2
    )
    graph = (graph.tocsr() > 0).astype(float)
    pivots, hops = _pivot_distances(
        graph, min(count, max(_FEWEST_PIVOTS, _MOST_PIVOT_PAIRS // count))
    )
    centred = hops.T**2 - (hops**2).mean(axis=1)
    centred -= centred.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    # As complex numbers; the jitter parts buses that have the same distances.
    points = centred @ axes @ np.array([1, 1j])
    points *= hops.mean() / max(np.abs(points - points[pivots, None]).mean(), 1e-12)
    points += np.random.default_rng(0).normal(0, 0.1, (count, 2)) @ np.array([1, 1j])

    near = triu(graph + graph @ graph, 1).tocoo()
    near_hops = 2 - np.asarray(graph[near.row, near.col]).ravel() if near.nnz else np.empty(0)
    moved = np.r_[near.row, near.col, np.tile(np.arange(count), len(pivots))]
    anchor = np.r_[near.col, near.row, np.repeat(pivots, count)]
    wanted = np.r_[near_hops, near_hops, hops.ravel()]
    weight = (moved != anchor) / np.maximum(wanted, 1) ** 2
    # A pivot stands for the buses around it that are not pivots, when it is seen from afar.
    weight[2 * near.nnz :] *= np.minimum(np.maximum(hops.ravel(), 1), count / len(pivots))
    total = np.bincount(moved, weight, count)
    for _ in range(_ROUNDS):
        apart = points[moved] - points[anchor]
        pull = weight * (points[anchor] + apart * (wanted / np.maximum(np.abs(apart), 1e-9)))
        points = np.bincount(moved, pull.real, count) + 1j * np.bincount(moved, pull.imag, count)
        points /= total
    plane = np.c_[points.real, points.imag]
    plane -= plane.min(axis=0)
    return np.asarray(plane / max(plane.max(), 1e-9))


def _pivot_distances(graph: Any, pivot_count: int) -> tuple[Ints, Floats]:
    """Each pivot is the bus farthest from those before it."""
    pivots, rows = [0], []
    nearest = np.full(graph.shape[0], np.inf)
    for _ in range(pivot_count):
        rows.append(shortest_path(graph, "D", unweighted=True, indices=pivots[-1]))
        nearest = np.minimum(nearest, rows[-1])
        pivots.append(int(nearest.argmax()))
    hops = np.array(rows)
    # Islands lie a little farther apart than any two buses that are joined.
    return np.array(pivots[:-1]), np.minimum(hops, hops[np.isfinite(hops)].max() + 2)
