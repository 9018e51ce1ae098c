import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tieline.numerics.symbolic import analyse, edge_slots, update_slots


@st.composite
def graphs(draw):
    count = draw(st.integers(1, 30))
    node = st.integers(0, count - 1)
    edges = np.array(draw(st.lists(st.tuples(node, node), max_size=90)), int).reshape(-1, 2)
    return count, edges[:, 0], edges[:, 1]


def entries(pattern):
    columns = np.repeat(np.arange(len(pattern.order)), np.diff(pattern.start))
    return list(zip(columns.tolist(), pattern.row.tolist(), strict=True))


@settings(derandomize=True, deadline=None)
@given(graphs())
def test_pattern_and_slots_are_those_of_dense_elimination(graph):
    count, one, other = graph
    pattern = analyse(count, one, other)
    assert sorted(pattern.order) == list(range(count))
    i, j = pattern.position[one], pattern.position[other]
    dense = np.zeros((count, count), bool)
    dense[i, j] = dense[j, i] = True
    fill, updates = [], []
    for k in range(count):
        rows = [r for r in range(k + 1, count) if dense[r, k]]
        dense[np.ix_(rows, rows)] = True
        fill += [(k, r) for r in rows]
        updates += itertools.combinations(rows, 2)

    assert entries(pattern) == fill
    assert [fill[slot] for slot in update_slots(pattern)] == updates
    for a, b, slot in zip(i, j, edge_slots(pattern, one, other), strict=True):
        assert slot == -1 if a == b else fill[slot] == (min(a, b), max(a, b))


def test_a_tree_has_no_fill():
    child = np.arange(1, 500)
    parent = np.random.default_rng(0).integers(0, child)
    assert len(analyse(500, child, parent).row) == 499


def test_a_graph_that_fills_densely_gets_more_room():
    one, other = np.random.default_rng(0).integers(0, 900, (2, 4000))
    pattern = analyse(900, one, other)
    assert (edge_slots(pattern, one, other)[one != other] >= 0).all()
