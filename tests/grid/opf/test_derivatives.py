import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid.opf.networks import priced_network
from tieline.grid.opf import elastic, newton
from tieline.grid.opf.equations import evaluate, new_evaluation
from tieline.grid.opf.model import formulate
from tieline.grid.opf.program import OpfProgram
from tieline.grid.opf.start import starting_state
from tieline.grid.point import mismatch_pu
from tieline.grid.topology import find_topology
from tieline.numerics import block_ldl

seeds = st.integers(0, 10**6)


def problem_of(seed, is_elastic=False):
    network = priced_network(seed)
    if is_elastic:
        return elastic.elastic_problem(network, find_topology(network), elastic.SHED_LOAD)
    return formulate(network, find_topology(network))


def differences(function, x, step=1e-6):
    columns = [function(x + move) - function(x - move) for move in step * np.eye(len(x))]
    return np.array(columns).T / (2 * step)


def dense(pattern, entries, shape):
    matrix = np.zeros(shape)
    np.add.at(matrix, pattern, entries)
    return matrix


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-6 * max(np.abs(expected).max(), 1))


@settings(max_examples=12)
@given(seeds, st.booleans())
def test_the_derivatives_given_to_ipopt_match_finite_differences(seed, is_elastic):
    program, random = OpfProgram(problem_of(seed, is_elastic)), np.random.default_rng(seed)
    n, m = len(program.lower), len(program.row_lower)
    x, multipliers = program.starting_point() + random.normal(0, 0.05, n), random.normal(size=m)

    def jacobian(x):
        return dense(program.jacobian_pattern, program.jacobian(x), (m, n))

    half = dense(program.hessian_pattern, program.hessian(x, 0.01, multipliers), (n, n))
    assert_close(program.gradient(x), differences(program.cost, x))
    assert_close(jacobian(x), differences(program.rows, x))
    assert_close(
        half + half.T - np.diag(half.diagonal()),
        differences(lambda x: 0.01 * program.gradient(x) + multipliers @ jacobian(x), x),
    )


@given(seeds)
def test_the_balances_are_those_of_the_independent_check(seed):
    problem = problem_of(seed)
    state = starting_state(problem, newton.newton_system(problem))
    state += np.random.default_rng(seed).normal(0, 0.05, len(state))
    at = new_evaluation(problem.model)
    evaluate(problem.model, state, np.zeros(len(at.excess)), 1.0, at)
    expected = -mismatch_pu(problem.network, problem.operating_point(state))
    assert_close(problem.bus_part(at.gradient)[:, 2:] @ [1, 1j], expected)


@settings(max_examples=20)
@given(seeds)
def test_the_reduced_newton_step_solves_the_whole_system(seed):
    problem, random = problem_of(seed), np.random.default_rng(seed)
    model, system = problem.model, newton.newton_system(problem)
    state = starting_state(problem, system) + random.normal(0, 0.02, len(problem.held))
    y, weight, pull = random.uniform(0.5, 2, (3, len(model.bound))) * np.isfinite(model.bound)

    def at(state, y):
        out = new_evaluation(model)
        evaluate(model, state, y, 1e-3, out)
        return out

    here, dx, change = at(state, y), np.zeros(len(state)), np.zeros(len(y))
    newton.assemble(model, here, weight, 0.0, 0.0, system)
    assert block_ldl.factor(system.matrix) >= 0
    newton.reduce(model, here, pull, system.compliance, dx)
    block_ldl.solve(system.matrix, dx)
    newton.expand(model, here, system.compliance, dx, change)

    dy, step = pull + weight * change, 1e-4 / np.abs(dx).max()
    ahead, behind = (at(state + t * dx, y + t * dy) for t in (step, -step))
    exists, moves = np.isfinite(model.bound), system.stiffness == 0
    assert_close(change[exists], (ahead.excess - behind.excess)[exists] / (2 * step))
    slope = (ahead.gradient - behind.gradient) / (2 * step)
    assert_close(slope[moves], -here.gradient[moves])
