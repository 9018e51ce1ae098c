"""Symbolic analysis for block factorisations whose pattern is an undirected graph.

Nodes are renumbered in the order of their elimination. A *slot* is the index of one entry below
the diagonal of the factor; its mirror image above the diagonal shares the number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.common.arrays import Ints
from tieline.numerics.jit import kernel, step

Indices = NDArray[np.int32]


class Pattern(NamedTuple):
    """The strictly lower triangle of the factor, by columns, fill included."""

    order: Indices  # order[k] is the node that is eliminated k-th
    position: Indices  # the inverse: position[order[k]] = k
    start: Indices  # column k has the slots start[k] to start[k + 1] − 1
    row: Indices  # per slot; ascending within a column


def analyse(node_count: int, one_end: Ints, other_end: Ints) -> Pattern:
    """Order a graph for little fill, and find that fill. Edges may repeat, or be loops."""
    one, other = one_end.astype(np.int32), other_end.astype(np.int32)
    room = 24 * (len(one_end) + node_count)
    while True:
        nodes = np.zeros((_FIELDS, node_count + 1), np.int32)
        pool = np.empty(room, np.int32)
        if _eliminate(one, other, nodes, pool, np.full(_KEYS, -1, np.int32)):
            break
        room *= 4
    keys = np.empty(nodes[_DEGREE].sum(), np.int64)
    _number_by_subtrees(nodes, pool, keys)
    keys.sort()
    position = nodes[_POSITION, :-1].copy()
    order = np.empty_like(position)
    order[position] = np.arange(node_count)
    start = np.zeros(node_count + 1, np.int32)
    np.cumsum(nodes[_DEGREE, order], out=start[1:])
    return Pattern(order, position, start, (keys & 0xFFFFFFFF).astype(np.int32))


def edge_slots(pattern: Pattern, one_end: Ints, other_end: Ints) -> Indices:
    """The slot of each edge, given by its nodes as `analyse` got them; −1 for a loop."""
    slots = np.empty(len(one_end), np.int32)
    _find_slots(pattern, pattern.position[one_end], pattern.position[other_end], slots)
    return slots


def update_slots(pattern: Pattern) -> Indices:
    """Where a right-looking factorisation subtracts each product of two entries of a column.

    The list runs `for k: for a in column k: for b in column k after a`, and gives the slot at row
    `row[b]` of column `row[a]`.
    """
    counts = np.diff(pattern.start).astype(np.int64)
    slots = np.empty(int((counts * (counts - 1) // 2).sum()), np.int32)
    _list_updates(pattern, slots)
    return slots


# The rows of the table of nodes. A node's neighbours are pool[_FIRST : _FIRST + _DEGREE].
_FIRST, _DEGREE, _ROOM, _MARK, _KEY, _NEXT, _PREVIOUS, _ORDER, _POSITION = range(_FIELDS := 9)
_KEYS = 4096


@kernel()
def _eliminate(one: Indices, other: Indices, nodes: Indices, pool: Indices, heads: Indices) -> bool:
    """Eliminate the node of least approximate fill until none is left; False if out of room.

    A node with d neighbours, c of which are known to be a clique, fills about (d² − c²)/2
    entries: minimum degree, less what is already there. The graph is kept explicit, which costs
    about as much as one scalar factorisation and leaves every node with its column's pattern.
    """
    count = nodes.shape[1] - 1
    used = _list_neighbours(one, other, nodes, pool)
    for node in range(count):
        _enqueue(nodes, heads, node, min(2 * nodes[_DEGREE, node], _KEYS - 1))
    lowest = 0
    for turn in range(count):
        while heads[lowest] < 0:
            lowest += 1
        pivot = heads[lowest]
        _dequeue(nodes, heads, pivot)
        nodes[_ORDER, turn] = pivot
        first, size, mark = nodes[_FIRST, pivot], nodes[_DEGREE, pivot], -1 - turn
        nodes[_MARK, pivot] = mark
        for entry in range(first, first + size):
            nodes[_MARK, pool[entry]] = mark
        for entry in range(first, first + size):
            node = pool[entry]
            old, degree = nodes[_FIRST, node], nodes[_DEGREE, node]
            if degree + size - 2 > nodes[_ROOM, node]:
                nodes[_FIRST, node], nodes[_ROOM, node] = used, 2 * (degree + size)
                used += 2 * (degree + size)
                if used >= len(pool):
                    return False
            end = nodes[_FIRST, node]
            for source in range(old, old + degree):
                pool[end] = pool[source]
                end += nodes[_MARK, pool[source]] != mark
            for source in range(first, first + size):
                if source != entry:
                    pool[end] = pool[source]
                    end += 1
            degree = nodes[_DEGREE, node] = end - nodes[_FIRST, node]
            key = min(int(2 * np.sqrt(float(degree) ** 2 - 0.75 * (size - 1.0) ** 2)), _KEYS - 1)
            _dequeue(nodes, heads, node)
            _enqueue(nodes, heads, node, key)
            lowest = min(lowest, key)
    return True


@step()
def _list_neighbours(one: Indices, other: Indices, nodes: Indices, pool: Indices) -> int:
    """Give each node its distinct neighbours. Returns how much of the pool that takes."""
    count = nodes.shape[1] - 1
    for edge in range(len(one)):
        nodes[_ROOM, one[edge]] += 2
        nodes[_ROOM, other[edge]] += 2
    for node in range(count):
        nodes[_FIRST, node + 1] = nodes[_FIRST, node] + nodes[_ROOM, node]
    for edge in range(len(one)):
        for node, neighbour in ((one[edge], other[edge]), (other[edge], one[edge])):
            pool[nodes[_FIRST, node] + nodes[_DEGREE, node]] = neighbour
            nodes[_DEGREE, node] += 1
    for node in range(count):
        end = first = nodes[_FIRST, node] + 0
        nodes[_MARK, node] = node + 1
        for entry in range(first, first + nodes[_DEGREE, node]):
            pool[end] = pool[entry]
            end += nodes[_MARK, pool[entry]] != node + 1
            nodes[_MARK, pool[entry]] = node + 1
        nodes[_DEGREE, node] = end - first
    return int(nodes[_FIRST, count] + 0)


@step()
def _enqueue(nodes: Indices, heads: Indices, node: int, key: int) -> None:
    """Put a node first in the list of those with its key. Index −1 is a spare column."""
    nodes[_KEY, node], nodes[_NEXT, node], nodes[_PREVIOUS, node] = key, heads[key], -1
    nodes[_PREVIOUS, heads[key]] = node
    heads[key] = node


@step()
def _dequeue(nodes: Indices, heads: Indices, node: int) -> None:
    before, after = nodes[_PREVIOUS, node], nodes[_NEXT, node]
    nodes[_NEXT, before], nodes[_PREVIOUS, after] = after, before
    if before < 0:
        heads[nodes[_KEY, node]] = after


@kernel()
def _number_by_subtrees(nodes: Indices, pool: Indices, keys: Ints) -> None:
    """Renumber so that each subtree of the elimination tree is contiguous, which caches favour.

    The fill stays the same. Each of its entries goes to `keys` as column·2³² + row.
    """
    count = nodes.shape[1] - 1
    parent, size, free, position = nodes[_NEXT], nodes[_ROOM], nodes[_KEY], nodes[_POSITION]
    for turn in range(count):
        position[nodes[_ORDER, turn]], size[turn] = turn, 1
    position[count] = free[count] = count
    for turn in range(count):
        node, up = nodes[_ORDER, turn], count
        for entry in range(nodes[_FIRST, node], nodes[_FIRST, node] + nodes[_DEGREE, node]):
            if position[pool[entry]] < position[up]:
                up = pool[entry]
        parent[node] = up
        size[up] += size[node]
    filled = 0
    for turn in range(count - 1, -1, -1):
        node = nodes[_ORDER, turn]
        position[node] = free[node] = free[parent[node]] - 1
        free[parent[node]] -= size[node]
        for entry in range(nodes[_FIRST, node], nodes[_FIRST, node] + nodes[_DEGREE, node]):
            keys[filled] = (position[node] << 32) + position[pool[entry]]
            filled += 1


@kernel()
def _find_slots(pattern: Pattern, one: Indices, other: Indices, slots: Indices) -> None:
    for edge in range(len(slots)):
        column, row = one[edge], other[edge]
        if row < column:
            column, row = row, column
        slots[edge] = -1
        for slot in range(pattern.start[column], pattern.start[column + 1]):
            if pattern.row[slot] == row:
                slots[edge] = slot
                break


@kernel()
def _list_updates(pattern: Pattern, slots: Indices) -> None:
    start, row, filled = pattern.start, pattern.row, 0
    for column in range(len(start) - 1):
        for a in range(start[column], start[column + 1]):
            target = start[row[a]] + 0
            for b in range(a + 1, start[column + 1]):
                while row[target] != row[b]:
                    target += 1
                slots[filled] = target
                filled += 1
