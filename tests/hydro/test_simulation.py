import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hydro.oracles import deterministic_equivalent, myopic_cost, named
from tieline.common.errors import InputError
from tieline.common.packing import pack
from tieline.common.workers import Workers
from tieline.hydro.case import sum_by
from tieline.hydro.constant import best_constant_value
from tieline.hydro.foresight import foresight
from tieline.hydro.inflows import fit_model, sample_paths
from tieline.hydro.options import SddpOptions
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.paths import TablePaths, table_paths
from tieline.hydro.policy import constant_policy, myopic_policy, with_cuts
from tieline.hydro.reader import read_case
from tieline.hydro.simulation import Simulator, simulate
from tieline.hydro.training import train

seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def policy(sin4):
    return train(sin4, SddpOptions(iterations=30)).policy


@pytest.mark.parametrize("solver", ["native", "highs"])
@given(seeds)
def test_myopic_follows_the_tie_rule(random_case, solver, seed):
    case, system, columns, values = random_case(seed, scenarios=1)
    cost, storages = myopic_cost(system, named(columns, values[0]))
    run = Simulator(case, solver=solver).run(myopic_policy(case), table_paths(case), detailed=1)
    assert run.operation.storage_gwh[0] == pytest.approx(np.array(storages), abs=1e-5)
    assert run.cost[0] == pytest.approx(cost, abs=1)


@settings(max_examples=25)
@given(seeds)
def test_foresight_is_the_optimum_of_each_path(random_case, seed):
    case, system, columns, values = random_case(seed)
    expected = [
        deterministic_equivalent(system, lambda past, p=path: named(columns, p[None, len(past)]))
        for path in values
    ]
    assert foresight(case, table_paths(case)).cost == pytest.approx(expected, abs=1e-3)


@settings(max_examples=15)
@given(seeds)
def test_no_constant_value_beats_the_best(random_case, seed):
    case = random_case(seed)[0]
    simulator, paths = Simulator(case), table_paths(case)

    def cost(value):
        return simulator.run(constant_policy(case, value), paths).mean_cost

    values = [*np.arange(0, 130, 1.7), *range(130, 1000, 23), 199, 201, 399, 401, 899]
    assert cost(best_constant_value(case, paths)) <= min(map(cost, values)) + 1e-3


def test_the_search_closes_in_where_not_every_value_can_be_tried(brazil4, monkeypatch):
    paths = table_paths(brazil4)
    best = best_constant_value(brazil4, paths)
    monkeypatch.setattr("tieline.hydro.constant._WORK_PER_ROUND", 0)
    found = best_constant_value(brazil4, paths)
    costs = [simulate(brazil4, constant_policy(brazil4, v), paths).mean_cost for v in (best, found)]
    assert costs[0] <= costs[1] <= 1.01 * costs[0]


@settings(max_examples=20)
@given(seeds, st.sampled_from(["sddp", "foresight"]))
def test_energy_and_water_balance(random_case, seed, kind):
    case = random_case(seed, scenarios=4)[0]
    paths = sample_paths(fit_model(case, "par"), 12)
    if kind == "sddp":
        policy = train(case, SddpOptions(iterations=10, inflows="par")).policy
        done = simulate(case, policy, paths, detailed=12).operation
    else:
        done = foresight(case, paths, detailed=12).operation
    areas, links = len(case.areas.name), case.links
    supply = done.renewable_gwh + done.deficit_gwh + sum_by(done.flow_gwh, links.to_area, areas)
    supply += sum_by(done.generation_gwh, case.reservoirs.area, areas)
    supply += sum_by(done.thermal_gwh, case.thermals.area, areas)
    assert supply == pytest.approx(done.demand_gwh + sum_by(done.flow_gwh, links.from_area, areas))
    release = done.generation_gwh / case.reservoirs.efficiency[: case.stages]
    change = done.inflow_gwh + done.shortfall_gwh - release - done.spill_gwh
    expected = case.reservoirs.initial_gwh + change.cumsum(axis=1)
    assert done.storage_gwh == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(done.inflow_gwh, paths.draws(slice(None))[:, :, : release.shape[2]])


def test_prices_are_those_of_the_marginal_block(cases):
    case = read_case(cases / "by-hand")
    done = simulate(case, myopic_policy(case), table_paths(case), detailed=2).operation
    # Coal meets the last MWh in stage 1; in the dry stage 2 it is full and so is Oil.
    assert done.marginal_cost_per_mwh[:, 0, 0].tolist() == [20, 20]
    assert done.water_value_per_mwh[1, :, 0].tolist() == [20, 20]
    assert 100 <= done.marginal_cost_per_mwh[0, 1, 0] <= 1000


def test_a_negative_inflow_is_made_up_at_a_penalty(cases):
    class Negative(TablePaths):
        can_be_negative = True

    case = read_case(cases / "by-hand")
    run = simulate(case, myopic_policy(case), Negative(np.array([1]), np.array([[[20], [-3.0]]])))
    assert run.shortfall_gwh.tolist() == [3]
    assert run.cost[0] == pytest.approx(6_400_000 + 3000 * 1100)


@pytest.mark.parametrize("trained", [True, False])
def test_a_probe_depends_on_nothing_else(sin4, policy, trained):
    policy, simulator = policy if trained else myopic_policy(sin4), Simulator(sin4)
    storage = np.random.default_rng(0).random((10, 4)) * sin4.reservoirs.capacity_gwh
    draws = table_paths(sin4).values[:, 7]
    together = simulator.solve_stage(policy, 7, storage, draws)
    for k in reversed(range(10)):
        simulator.solve_stage(constant_policy(sin4, 300), 7, storage, draws)
        alone = simulator.solve_stage(policy, 7, storage[k : k + 1], draws[k : k + 1])
        assert alone.cost[0] == together.cost[k]
        assert np.array_equal(alone.storage_gwh[0], together.storage_gwh[k])


def test_results_do_not_depend_on_the_workers(sin4, policy):
    paths, simulator = sample_paths(fit_model(sin4), 1200, seed=3), Simulator(sin4)
    alone = simulator.run(policy, paths, 600)
    shared = pickle.loads(pickle.dumps(simulator)).run(policy, paths, 600, Workers(threads=3))
    assert pack(alone) == pack(shared)
    assert len(alone.operation.storage_gwh) == len(alone.stage_cost) == 600
    fewer = simulator.run(policy, sample_paths(fit_model(sin4), 5, seed=3))
    assert np.array_equal(fewer.cost, alone.cost[:5])


def test_water_that_the_cuts_do_not_value_is_kept_rather_than_spilled(sin4, policy):
    done = simulate(sin4, policy, table_paths(sin4), detailed=10).operation
    assert done.spill_gwh.sum() > 0
    assert np.minimum(done.spill_gwh, sin4.reservoirs.capacity_gwh - done.storage_gwh).max() < 1e-6


def test_plain_cuts_give_water_a_value(cases):
    case = read_case(cases / "by-hand")
    # Water is worth 50 a MWh up to 20 GWh, and 10 beyond: less than the coal that it would save.
    policy = with_cuts(myopic_policy(case), 0, [1e6, 2e5], [[-50], [-10]])
    done = simulate(case, policy, table_paths(case), detailed=1)
    assert done.operation.storage_gwh[0, 0, 0] == pytest.approx(20)
    assert done.stage_cost[0, 0] == pytest.approx(40_000 * 20)


@pytest.mark.parametrize(
    ("stage", "intercepts", "coefficients", "cause"),
    [
        (1, [0], [[0]], "last"),
        (2, [], [], "no stage 3"),
        (0, [0, 1], [[0]], "2 intercepts"),
        (0, [0], [[0, 1]], "needs 1"),
        (0, [np.nan], [[0]], "not finite"),
        (0, [0] * 100_001, [[0]], "limit"),
    ],
)
def test_bad_cuts_are_refused(cases, stage, intercepts, coefficients, cause):
    with pytest.raises(InputError, match=cause):
        with_cuts(myopic_policy(read_case(cases / "by-hand")), stage, intercepts, coefficients)


@pytest.mark.parametrize("run", ["myopic", "foresight", "native", "highs"])
def test_an_infeasible_stage_names_its_area(cases, run):
    case = read_case(cases / "hub")
    most, least = case.thermals.max_mw.copy(), case.thermals.min_mw.copy()
    most[2, 2] = least[2, 2] = 700  # West takes 400 and can send on 160
    case = replace(case, thermals=replace(case.thermals, max_mw=most, min_mw=least))
    with pytest.raises(InfeasibleStageError, match=r"Stage 3 \(March 2025\).* West.* 140 MW"):
        if run == "myopic":
            simulate(case, myopic_policy(case), table_paths(case))
        elif run == "foresight":
            foresight(case, table_paths(case))
        else:
            train(case, SddpOptions(iterations=1, solver=run))


@pytest.mark.parametrize("factor", [1e-6, 1e5])
def test_costs_scale_with_the_size_of_the_system(sin4, factor):
    def scaled(columns, *names):
        return replace(columns, **{name: getattr(columns, name) * factor for name in names})

    case = replace(
        sin4,
        areas=scaled(sin4.areas, "demand_mw", "renewable_mw"),
        reservoirs=scaled(sin4.reservoirs, "capacity_gwh", "initial_gwh", "max_mw"),
        thermals=scaled(sin4.thermals, "max_mw"),
        links=scaled(sin4.links, "max_mw"),
        uncertainty=scaled(sin4.uncertainty, "values"),
    )
    paths = table_paths(case)
    run = simulate(case, myopic_policy(case), paths)
    assert run.mean_cost == pytest.approx(106763610700 * factor)
    assert (run.deficit_stages.sum(), run.emergency_stages.sum()) == (11, 45)
    assert foresight(case, paths).mean_cost == pytest.approx(44728658200 * factor)
    bound = train(case, SddpOptions(iterations=200)).policy.training.bounds[-1]
    assert bound == pytest.approx(3.82e10 * factor, rel=0.01)
