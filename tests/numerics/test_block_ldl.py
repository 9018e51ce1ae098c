import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tieline.numerics.block_ldl import block_matrix, factor, solve


def filled(dense, one, other):
    """The block matrix with a dense matrix's entries."""
    count = len(dense) // 4
    matrix, slots = block_matrix(count, one, other)
    blocks = dense.reshape(count, 4, count, 4)
    for node in range(count):
        matrix.diagonal[matrix.position[node]] = blocks[node, :, node].ravel()
    for a, b, slot in zip(one, other, slots, strict=True):
        if a != b:
            column, row = sorted((a, b), key=matrix.position.__getitem__)
            matrix.below[slot] = blocks[row, :, column].T.ravel()
    return matrix


@given(st.integers(0, 10**6), st.integers(1, 25), st.booleans())
def test_solution_and_inertia_are_those_of_lapack(seed, count, zero_diagonal):
    random = np.random.default_rng(seed)
    one, other = random.integers(count, size=(2, 2 * count))
    joined = np.eye(count)
    joined[one, other] = joined[other, one] = 1
    dense = random.normal(size=(4 * count,) * 2) * np.kron(joined, np.ones((4, 4)))
    dense += dense.T
    if zero_diagonal:
        np.fill_diagonal(dense, 0)
    right = random.normal(size=4 * count)
    matrix, found = filled(dense, one, other), right.copy()

    assert factor(matrix) == (np.linalg.eigvalsh(dense) < 0).sum()
    solve(matrix, found)
    expected = np.linalg.solve(dense, right)
    assert np.abs(found - expected).max() < 1e-6 * np.abs(expected).max()


def test_entries_twenty_orders_apart_keep_their_digits():
    dense = np.array([[1e12, 0, 2, 1], [0, 1e-8, 0, 3], [2, 0, -1e-12, 0], [1, 3, 0, 0]])
    expected = np.array([1e-12, 1.0, 2.0, 3.0])
    matrix, found = filled(dense, *np.zeros((2, 0), int)), dense @ expected
    assert factor(matrix) == 2
    solve(matrix, found)
    np.testing.assert_allclose(found[1:], expected[1:], rtol=1e-3)


def test_a_singular_block_is_reported():
    assert factor(filled(np.ones((4, 4)), *np.zeros((2, 0), int))) == -1
