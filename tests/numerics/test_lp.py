"""The dense dual simplex and HiGHS, against each other and against the program's definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from tieline.numerics.lp import simplex
from tieline.numerics.lp.optima import best_optimum, block_amounts
from tieline.numerics.lp.pool import CutPool
from tieline.numerics.lp.program import Affine, Matrix, Program, pack_cuts, sorted_blocks
from tieline.numerics.lp.solver import Solver, UnsolvedError

seeds = st.integers(0, 2**32 - 1)


def random_problem(seed, degenerate, cut_count=None, elastic=True):
    """Small whole numbers make ties of every kind. Elastic rows keep the program feasible."""
    rng = np.random.default_rng(seed)

    def draw(low, high, size):
        if degenerate:
            return rng.integers(low, high + 1, size).astype(float)
        return rng.uniform(low, high, size)

    columns, rows, lags = rng.integers(1, 14), rng.integers(1, 12), rng.integers(0, 3)
    states, count = rng.integers(0, columns + 1), columns + rows
    dense = draw(-2, 2, (rows, columns)) * (rng.random((rows, columns)) < 0.5)
    row, column = np.nonzero(dense)
    variable = np.append(np.arange(count), rng.integers(states, count, 2 * count))
    sign = np.where(variable < states, 1.0, rng.choice([-1.0, 1.0], len(variable)))
    cost, size = draw(0, 3, len(variable)), draw(0, 3, len(variable))
    rate = draw(0, 1, len(variable)) * (rng.random(len(variable)) < 0.2)
    if elastic:
        variable = np.append(variable, np.tile(np.arange(columns, count), 2))
        sign, cost = (
            np.append(sign, np.repeat([-1.0, 1.0], rows)),
            np.append(cost, [9.0] * 2 * rows),
        )
        size, rate = np.append(size, [np.inf] * 2 * rows), np.append(rate, [0.0] * 2 * rows)
    sizes = Affine(size, rate, rng.integers(0, 3, len(size)))
    moves = np.arange(count) >= states
    program = Program(
        columns=int(columns),
        states=int(states),
        matrix=Matrix(row + columns, column.copy(), dense[row, column]),
        offset=Affine(
            draw(-2, 2, count) * moves, draw(-1, 1, count) * moves, rng.integers(0, 3, count)
        ),
        blocks=sorted_blocks(variable, sign, cost, sizes)[0],
        constant=1.5,
        weight=1.0 if degenerate else 0.9,
        amount_scale=3.0,
        price_scale=2.0,
    )
    terms = draw(-3, 3, (cut_count or rng.integers(1, 60), 1 + states + lags))
    return program, terms, draw(0, 3, (8, 3 + lags)), dense


def by_definition(program, terms, parameters, dense, second=None):
    """The optimum over the blocks' amounts and θ; then, among the optima, that of `second`."""
    blocks, offset, states = program.blocks, program.offset.at(parameters), program.states
    spread = (blocks.variable == np.arange(len(offset))[:, None]) * blocks.sign
    spread = np.column_stack([spread, np.zeros(len(offset))])
    balance = np.hstack([dense, -np.eye(len(dense))])
    cut_rows = terms[:, 1 : 1 + states] @ spread[:states]
    cut_rows[:, -1] = -1
    levels = -terms[:, 0] - terms[:, 1 + states :] @ parameters[3:]
    rest = {
        "A_eq": balance @ spread,
        "b_eq": -balance @ offset,
        "bounds": [*((0, size) for size in blocks.size.at(parameters)), (None, None)],
    }
    cost = np.append(blocks.cost, program.weight)
    best = linprog(cost, cut_rows, levels, **rest)
    if second is None:
        return best.fun + program.constant if best.success else None
    tied = linprog(second @ spread, [*cut_rows, cost], [*levels, best.fun + 1e-10], **rest)
    return tied.fun + second @ offset


@settings(max_examples=200)
@given(seeds, st.booleans(), st.booleans())
def test_both_solvers_find_the_optimum(seed, degenerate, chained):
    program, terms, parameters, dense = random_problem(seed, degenerate)
    native = Solver("native")
    ours = native.solve(program, pack_cuts(terms), parameters, chained)
    theirs = Solver("highs").solve(program, pack_cuts(terms), parameters, chained)
    assert native.recovered == 0
    assert ours.objective == pytest.approx(theirs.objective, abs=1e-6)
    assert ours.objective[-1] == pytest.approx(by_definition(program, terms, parameters[-1], dense))


@pytest.mark.parametrize("choice", ["native", "highs"])
@given(seeds, st.booleans())
def test_prices_are_subgradients(choice, seed, degenerate):
    program, terms, parameters, _ = random_problem(seed, degenerate)
    program = program._replace(
        blocks=program.blocks._replace(size=Affine.fixed(program.blocks.size.base))
    )
    found = Solver(choice).solve(program, pack_cuts(terms), parameters, chained=True)
    by_offset = np.eye(3)[program.offset.parameter] * program.offset.rate[:, None]
    gradient = np.hstack([-found.price @ by_offset, found.cut_gradient])
    for point, value, slope in zip(parameters, found.objective, gradient, strict=True):
        assert (value + (parameters - point) @ slope <= found.objective + 1e-6).all()


@given(seeds, st.booleans())
def test_an_infeasible_program_is_never_called_solved(seed, degenerate):
    program, terms, parameters, dense = random_problem(seed, degenerate, elastic=False)
    expected = by_definition(program, terms, parameters[0], dense)
    if expected is None:
        with pytest.raises(UnsolvedError):
            Solver().solve(program, pack_cuts(terms), parameters[:1])
    else:
        found = Solver().solve(program, pack_cuts(terms), parameters[:1])
        assert found.objective[0] == pytest.approx(expected)


@pytest.mark.parametrize("choice", ["native", "highs"])
@given(seeds)
def test_the_best_of_several_optima(choice, seed):
    program, terms, parameters, dense = random_problem(seed, degenerate=True, cut_count=1)
    second = np.zeros(len(program.offset.base))
    second[: program.columns] = np.random.default_rng(seed).normal(size=program.columns)
    solver, parameters = Solver(choice), parameters[:1]
    optimum = solver.solve(program, pack_cuts(terms), parameters)
    value = best_optimum(solver, program, parameters, optimum, second)
    expected = by_definition(program, terms, parameters[0], dense, second)
    assert value[0] @ second == pytest.approx(expected, abs=1e-6)
    amounts = block_amounts(program, parameters, value, np.arange(len(program.blocks.cost)))[0]
    theta = terms[0] @ np.concatenate([[1], value[0, : program.states], parameters[0, 3:]])
    assert 1.5 + amounts @ program.blocks.cost + theta == pytest.approx(optimum.objective[0])


def test_highs_takes_over_when_the_check_fails():
    program, terms, parameters, dense = random_problem(5, degenerate=False)
    # No rounding error is small enough for this scale, so the check refuses the tableau's answers.
    solver = Solver("native")
    found = solver.solve(program._replace(amount_scale=1e-12), pack_cuts(terms), parameters)
    assert solver.recovered > 0
    expected = [by_definition(program, terms, row, dense) for row in parameters]
    assert found.objective == pytest.approx(expected)


@given(seeds)
def test_an_answer_does_not_depend_on_what_the_workspace_held(seed):
    program, terms, parameters, _ = random_problem(seed, degenerate=True)
    solver, cuts = Solver("native"), pack_cuts(terms)
    first = solver.solve(program, cuts, parameters)
    solver.solve(program, pack_cuts(-terms), 7 * parameters, chained=True)
    again = solver.solve(program, cuts, parameters[::-1].copy())
    assert np.array_equal(first.value, again.value[::-1])


def test_a_large_program_goes_to_highs(monkeypatch):
    program, terms, parameters, _ = random_problem(1, degenerate=False)
    expected = Solver().solve(program, pack_cuts(terms), parameters).objective
    monkeypatch.setattr("tieline.numerics.lp.solver.LARGEST_TABLEAU", 0)
    monkeypatch.delattr(simplex, "solve_batch")
    assert Solver().solve(program, pack_cuts(terms), parameters).objective == pytest.approx(
        expected
    )


@given(seeds, st.integers(1, 150), st.booleans())
def test_the_pool_keeps_the_highest_cut_at_every_point(seed, count, select):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 2))
    # Tangents of a bowl that rises, as SDDP's value functions do.
    lift = np.arange(count) / 20 - (points**2).sum(axis=1)
    cuts = np.column_stack([lift, 2 * points])
    pool = CutPool(np.empty((0, 3)), np.empty((0, 2)), select)
    for cut, point in zip(cuts, points, strict=True):
        pool.add(cut, point)
    heights = np.column_stack([np.ones(count), points]) @ cuts.T
    kept = sorted(set(heights.argmax(axis=1))) if select else range(count)
    assert sorted(pool.terms.tolist()) == sorted(cuts[kept].tolist())
