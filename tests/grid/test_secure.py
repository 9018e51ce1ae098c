from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.grid import plain_newton
from tests.grid.all_states import least_objective
from tieline.common.workers import ONE_THREAD
from tieline.grid.edits import SetLoad
from tieline.grid.flow.solution import at_set_points_of
from tieline.grid.network import Costs
from tieline.grid.opf.model import formulate
from tieline.grid.opf.solve import solve_opf
from tieline.grid.readers import load_network
from tieline.grid.secure.result import Obstacle
from tieline.grid.secure.solve import solve_secure
from tieline.grid.secure.trial import Task, try_dispatch
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Status
from tieline.grid.security.outages import outage_names, single_outages


def with_room(name):
    """Every unit is large enough to make up its share of any loss."""
    network = load_network(name)
    units = replace(network.generators, p_max_pu=3 * network.generators.p_max_pu)
    return replace(network, generators=units)


def rated_case14(rating_pu):
    network = with_room("case14")
    rating = np.full(len(network.branches), rating_pu)
    return replace(network, branches=replace(network.branches, rate_a_pu=rating))


def priced_network(seed):
    network = plain_newton.random_network(seed, most_buses=8)
    units, count = network.generators, len(network.generators)
    polynomial = np.random.default_rng(seed).uniform([0, 1000, 100], [0, 4000, 2000], (count, 3))
    costs = Costs(polynomial, np.zeros(count, int), np.zeros((count, 0)), np.zeros((count, 0)))
    units = replace(units, p_max_pu=2 * units.p_max_pu)
    return replace(network, generators=units, active_costs=costs)


@pytest.mark.parametrize(
    ("network", "scope", "securable"),
    [
        (rated_case14(0.6), "all", True),
        (rated_case14(0.4), "all", False),
        (with_room("case30"), "branches", False),
    ],
    ids=["securable", "too weak", "case30"],
)
def test_the_objective_is_that_of_one_program_with_every_outage_state(network, scope, securable):
    result = solve_secure(network, Criteria(q_limits=False), scope)
    security, cost = result.security, result.opf.optimum.cost_per_hour
    expected = least_objective(network, security.price_per_mwh * 100, scope == "all")
    assert cost + security.penalty_per_hour == pytest.approx(expected, rel=0.001)
    assert cost > 1.01 * security.economic_cost_per_hour
    assert (not security.obstacles) == securable


@settings(max_examples=25)
@given(seed=st.integers(0, 10_000), q_limits=st.booleans(), shares=st.booleans())
def test_the_outages_called_secure_are_those_that_a_plain_newton_finds_so(seed, q_limits, shares):
    network = priced_network(seed)
    criteria = Criteria(q_limits=q_limits, balance="generators" if shares else "slack")
    result = solve_secure(network, criteria)
    assume(result.security)
    assert result.opf.optimum.cost_per_hour >= result.security.economic_cost_per_hour - 1e-3
    network = at_set_points_of(network, result.opf.optimum.point)
    base, count = plain_newton.solve_base(network, q_limits), len(network.branches)
    for outage in range(count + len(network.generators)):
        lost = ([outage], []) if outage < count else ([], [outage - count])
        state = plain_newton.solve_outage(network, base, *lost, q_limits, shares)
        secure = state is not None and state.lost_load < 1e-8
        secure = secure and (state.mva <= 1.001 * criteria.ratings_pu(network)).all()
        secure = secure and (abs(abs(state.voltage[state.live]) - 1) <= 0.031).all()
        assert secure == (outage not in result.security.obstacles)


@pytest.mark.parametrize("balance", ["generators", "slack"])
def test_cuts_are_tangent_to_what_the_sweep_finds(balance):
    network = load_network("case39")
    criteria = Criteria(balance=balance, max_voltage_step_pu=0.03)
    optimum = solve_opf(network).optimum
    topology = optimum.point.topology
    task = Task(
        formulate(network, topology), single_outages(network, topology), criteria, ONE_THREAD
    )
    # Other costs and limits give other feasible dispatches close by.
    dearer = network.active_costs.polynomial * np.linspace(1, 1.002, 10)[:, None]
    nearby = replace(
        network,
        active_costs=replace(network.active_costs, polynomial=dearer),
        buses=replace(network.buses, vm_max_pu=network.buses.vm_max_pu - 1e-4),
    )
    here, there = try_dispatch(task, optimum), try_dispatch(task, solve_opf(nearby).optimum)
    keys = here.violated[0][~task.is_existence(here.violated[0])]
    cuts, later = here.cuts(keys), there.cuts(keys)
    before, after = cuts.at(here.controls), later.at(there.controls)
    assert before == pytest.approx(here.violated[1][np.argsort(keys)], abs=1e-4)
    error, change = abs(cuts.at(there.controls) - after), abs(after - before)
    assert len(keys) > 50 and change.max() > 1e-3
    assert error.max() < 0.02 * change.max()


def test_prices_include_what_a_load_costs_in_security():
    network, criteria = rated_case14(0.6), Criteria(q_limits=False)
    optimum = solve_secure(network, criteria).opf.optimum
    costs = [
        solve_secure(SetLoad(bus=4, p_mw=47.8 + step, q_mvar=-3.9).apply(network), criteria)
        for step in (-5, 5)
    ]
    slope = (costs[1].opf.optimum.cost_per_hour - costs[0].opf.optimum.cost_per_hour) / 10
    assert optimum.price_p_per_pu[3] / 100 == pytest.approx(slope, rel=0.02)


def test_each_outage_that_remains_has_its_obstacle():
    network = load_network("ieee14")
    security = solve_secure(network, Criteria()).security
    names = outage_names(network, security.after.outages)
    # 259 MW of load, and 59 MW besides the unit at bus 1, which has one other line of 128 MVA.
    assert {names[k]: why for k, why in security.obstacles.items() if why.is_final} == {
        "line 1-2": Obstacle.NETWORK,
        "generator at bus 1": Obstacle.CAPACITY,
    }


def test_an_outage_that_diverged_is_given_a_solution():
    security = solve_secure(load_network("ieee30"), Criteria()).security
    assert (security.before.status == Status.DIVERGED).any()
    assert not (security.after.status == Status.DIVERGED).any()
    assert Obstacle.ISLANDING in security.obstacles.values()


def test_a_search_that_runs_out_of_work_says_so_and_keeps_its_best(monkeypatch):
    monkeypatch.setattr("tieline.grid.secure.rounds.MOST_WORK", 1)
    security = solve_secure(load_network("case30"), Criteria()).security
    assert (security.rounds, security.settled) == (1, False)
    assert Obstacle.TRADE_OFF not in security.obstacles.values()
    monkeypatch.setattr("tieline.grid.secure.rounds.MOST_ROUNDS", 0)
    untouched = solve_secure(load_network("case30"), Criteria()).security
    assert security.penalty_per_hour < untouched.penalty_per_hour
