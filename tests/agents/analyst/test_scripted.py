"""The scripted analyst: how good it is, and that it has nothing but its tools."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.analyst_cases import write_analyst_case
from tests.hydro import oracles
from tieline import Study
from tieline.agents.analyst.scripted.analyst import analyse
from tieline.agents.analyst.scripted.bench import heights
from tieline.agents.analyst.scripted.cuts import Envelope
from tieline.capabilities.blind.session import Session, as_lists, blind_capabilities
from tieline.hydro.paths import TablePaths, table_paths
from tieline.hydro.policy import myopic_policy, with_cuts
from tieline.hydro.reader import read_case
from tieline.hydro.simulation import Simulator, simulate

CASES = Path(__file__).parents[2] / "cases" / "hydro"


def worked(case, **options):
    session = Session(case)
    analyse(session.observe, case.name, **options)
    return session.close()


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
def test_it_reaches_the_optimum_of_the_whole_tree(tmp_path_factory, seed):
    system, columns, values = oracles.random_system(seed)
    case = read_case(oracles.write_case(tmp_path_factory.mktemp("case"), system, columns, values))
    by_stage = np.swapaxes(values, 0, 1)
    best = oracles.deterministic_equivalent(
        system, lambda past: oracles.named(columns, by_stage[len(past)])
    )
    picks = np.array(list(product(range(3), repeat=3)))
    tree = TablePaths(np.arange(27), table_paths(case).values[picks, np.arange(3)])
    costs = simulate(case, worked(case, seed=seed).policy, tree).cost
    assert best - 1 <= costs.mean() <= best + 0.005 * np.abs(costs).mean() + 1


def test_it_meets_its_marks_on_sin4():
    result = Study().run_analyst("sin4")
    (run,) = result.runs.rows()
    assert run["fresh_gap_percent"] <= 0.5
    assert run["gap_percent"] <= 1
    assert result.sddp_seeds["converged"].tolist() == [True] * 5


def test_one_cut_a_stage_saves_a_third_on_sin4():
    case = read_case("sin4")
    policy = worked(case, method="one-cut").policy
    assert [len(cuts) for cuts in policy.cuts] == [1] * 23 + [0]
    assert simulate(case, policy, table_paths(case)).mean_cost < 106_763_610_700 * 2 / 3


@pytest.mark.parametrize("method", ["many-cuts", "one-cut"])
def test_recorded_observations_alone_lead_it_to_the_same_calls(method):
    work = worked(read_case(CASES / "hub"), seed=3, method=method)
    recording = work.calls()

    def play_back(name, **arguments):
        step, recorded, seen = next(recording)
        assert (name, as_lists(arguments)) == (step.capability, as_lists(recorded))
        return seen

    analyse(play_back, work.case.name, 3, method)
    assert next(recording, None) is None
    assert {step.capability for step in work.steps} <= set(blind_capabilities())


def test_its_budget_of_simulations_bounds_the_work():
    session = Session(read_case("sin4"))
    assert "--max-simulations" in analyse(session.observe, "sin4", max_simulations=20_000)
    assert 15_000 < session.close().stage_simulations < 20_000 * 1.6


def test_it_keeps_no_cuts_that_do_worse_than_none():
    case = read_case("sin4")
    policy = worked(case, max_simulations=1).policy
    assert simulate(case, policy, table_paths(case)).mean_cost <= 106_763_610_701


def test_a_single_stage_and_a_reservoir_without_storage(tmp_path):
    text = (CASES / "by-hand/case.toml").read_text()
    (tmp_path / "scenarios.csv").write_text((CASES / "by-hand/scenarios.csv").read_text())
    river = text.replace("capacity_gwh = 100", "capacity_gwh = 0").replace("gwh = 60", "gwh = 0")
    # By hand: 20 GWh of coal; and 50 of coal and 30 of oil, then 6.0 or 0.4 million.
    for variant, cost in {text.replace("stages = 2", "stages = 1"): 0.4e6, river: 7.2e6}.items():
        (tmp_path / "case.toml").write_text(variant)
        assert Study().run_analyst(tmp_path).runs["mean_cost"] == pytest.approx([cost])


@pytest.mark.parametrize("solver", ["native", "highs"])
def test_cuts_that_differ_only_by_the_noise_of_differences_can_be_solved(tmp_path, solver):
    case = read_case(write_analyst_case(tmp_path, 2))
    noisy = np.loadtxt(Path(__file__).with_name("noisy_cuts.csv"), delimiter=",")
    water_gwh = np.array([[878.1858210799696, 1258.4039260706702, 1264.6139270698047]])

    def total_cost(cuts):
        policy = with_cuts(myopic_policy(case), 9, cuts[:, 0], cuts[:, 1:])
        plan = Simulator(case, solver=solver).solve_stage(policy, 9, 0 * water_gwh, water_gwh)
        return plan.cost[0] + case.discount * heights(cuts, plan.storage_gwh).max()

    assert total_cost(noisy) == pytest.approx(total_cost(noisy.round(3)), rel=1e-5)


@given(st.integers(0, 10**6))
def test_an_envelope_keeps_the_highest_cut_at_every_point(seed):
    rng = np.random.default_rng(seed)
    cuts, points = rng.integers(-3, 4, (5, 4, 3)).astype(float), rng.random((5, 4, 2)) / 1000
    envelope = Envelope(2)
    for batch in range(5):
        # Each new cut is tried at the old points, but a dropped one not at the new points.
        offered = np.concatenate([envelope.cuts, cuts[batch]])
        envelope.add(cuts[batch], points[batch])
        probed = points[: batch + 1].reshape(-1, 2)
        kept = heights(envelope.cuts, probed).max(axis=1)
        assert kept == pytest.approx(heights(offered, probed).max(axis=1))
        assert np.isclose(heights(envelope.cuts, probed), kept[:, None]).any(axis=0).all()
