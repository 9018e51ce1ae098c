import signal
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hydro.oracles import deterministic_equivalent, named
from tieline.common.workers import Workers
from tieline.hydro.case import with_stages
from tieline.hydro.inflows import InflowModel, fit_model
from tieline.hydro.options import SddpOptions
from tieline.hydro.policy import Training
from tieline.hydro.reader import read_case
from tieline.hydro.risk import Risk
from tieline.hydro.sddp import Sddp, untrained_policy
from tieline.hydro.stage import shortfall_penalty_per_mwh
from tieline.hydro.training import assess, train
from tieline.hydro.water_values import water_values

seeds = st.integers(0, 10**6)
risks = st.sampled_from([(0.0, 1.0), (0.5, 0.25), (1.0, 0.5), (0.3, 0.1)])


def bound(trained):
    return trained.policy.training.bounds[-1]


@given(seeds, risks, st.booleans())
def test_the_bound_meets_the_deterministic_equivalent(random_case, seed, risk, selection):
    case, system, columns, values = random_case(seed)
    options = SddpOptions(
        iterations=150, cvar_weight=risk[0], cvar_share=risk[1], cut_selection=selection
    )
    optimum = deterministic_equivalent(
        system, lambda past: named(columns, values[:, len(past)]), *risk
    )
    assert bound(train(case, options)) == pytest.approx(optimum, rel=1e-7, abs=1e-3)


@settings(max_examples=8)
@given(seeds)
def test_so_it_does_on_highs(random_case, seed):
    case, system, columns, values = random_case(seed)
    optimum = deterministic_equivalent(system, lambda past: named(columns, values[:, len(past)]))
    trained = train(case, SddpOptions(iterations=60, solver="highs"))
    assert trained.solver == "highs"
    assert bound(trained) == pytest.approx(optimum, rel=1e-7, abs=1e-3)


@pytest.mark.parametrize(("solver", "examples"), [("native", 30), ("highs", 3)])
def test_with_lags_and_negative_inflows(random_case, solver, examples):
    for seed in range(examples):
        case, system, columns, values = random_case(seed, stages=4, scenarios=2)
        rng, count = np.random.default_rng(seed), len(case.reservoirs.name)
        coefficients = rng.uniform(-0.5, 0.8, (4, 1 + seed % 3, count))
        openings = values.transpose(1, 0, 2).astype(float)
        openings[:, :, :count] -= 8
        risk = Risk(0.4 * (seed % 2), 0.5)

        def branches(past, openings=openings, coefficients=coefficients, columns=columns):
            draws = named(columns, openings[len(past)])
            for by_lag, earlier in zip(coefficients[len(past)], reversed(past), strict=False):
                for draw in draws:
                    for column, coefficient in zip(columns, by_lag, strict=False):
                        draw[column] += coefficient * earlier[column]
            return draws

        penalty = shortfall_penalty_per_mwh(case)
        optimum = deterministic_equivalent(system, branches, risk.weight, risk.share, penalty)
        model = InflowModel("par", tuple(openings), coefficients)
        start = untrained_policy(case, model, Training("par", risk, 0, True, np.empty(0), ()))
        sddp = Sddp(case, model, start, solver)
        for _ in range(120):
            sddp.iterate()
        assert sddp.bounds[-1] == pytest.approx(optimum, rel=1e-7, abs=1e-3)


def test_a_seed_gives_one_policy(sin4):
    first, again, other = (train(sin4, SddpOptions(iterations=15, seed=s)) for s in (1, 1, 2))
    assert all(map(np.array_equal, first.policy.cuts, again.policy.cuts, strict=True))
    assert bound(first) != bound(other)


def test_resuming_goes_on_where_training_ended(cases):
    case = read_case(cases / "hub")
    start = train(case, SddpOptions(iterations=3))
    resumed = train(case, SddpOptions(iterations=300), start.policy)
    assert bound(start) < 0.99 * 504563163.98
    assert np.array_equal(resumed.policy.training.bounds[:3], start.policy.training.bounds)
    assert (resumed.iterations, len(resumed.policy.training.bounds)) == (300, 303)
    assert bound(resumed) == pytest.approx(504563163.98)


def test_ctrl_c_keeps_the_cuts_so_far(sin4):
    def press(label, done, total):
        if done == 7:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        stopped = train(sin4, workers=Workers(progress=press))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (stopped.stopped_by, stopped.iterations) == ("interrupted", 7)
    assert all(
        map(
            np.array_equal,
            stopped.policy.cuts,
            train(sin4, SddpOptions(iterations=7)).policy.cuts,
            strict=True,
        )
    )


def test_the_default_rule_stops_near_the_optimum(sin4):
    trained = train(sin4)
    longer = train(sin4, SddpOptions(iterations=1000), trained.policy)
    assert trained.stopped_by == "converged"
    assert bound(trained) == pytest.approx(bound(longer), rel=0.005)
    simulated = assess(sin4, trained.policy)
    assert abs(simulated.mean_cost - bound(trained)) < 2 * simulated.margin


def test_post_study_years_are_the_last_year_again(sin4):
    year = replace(with_stages(sin4, 12), known_stages=12)
    table = year.uncertainty
    first_year = table.period < 12
    table = replace(
        table,
        scenario=table.scenario[first_year],
        period=table.period[first_year],
        values=table.values[first_year],
    )
    model = fit_model(replace(year, uncertainty=table), stages=36)
    assert all(np.array_equal(model.openings[t], model.openings[t % 12]) for t in range(36))
    policy = train(year, SddpOptions(iterations=5, post_study_years=2)).policy
    assert (policy.stages, len(policy.cuts)) == (12, 36)
    assert len(policy.cuts[11])


@settings(max_examples=25)
@given(seeds, st.floats(0.05, 0.95))
def test_a_water_value_is_the_slope_of_the_later_cost(random_case, seed, share):
    case, system, columns, values = random_case(seed)
    policy = train(case, SddpOptions(iterations=30)).policy
    state = np.full(len(case.reservoirs.name), 23.7)

    def later_cost(storage):
        lakes = [lake | {"initial_gwh": 23.7} for lake in system["reservoir"]]
        lakes[0]["initial_gwh"] = storage
        rest = without_first_stage(system | {"reservoir": lakes}) | {"stages": 2}
        cost = deterministic_equivalent(rest, lambda past: named(columns, values[:, 1 + len(past)]))
        return system["discount"] * cost / 1000

    storage = np.array([[[60 * share]]])
    value = water_values(case, policy, [0], state[None], np.array([0]), storage)[0].item()
    below, at, above = (later_cost(60 * share + step) for step in (-0.01, 0, 0.01))
    assert (at - above) / 0.01 - 1e-3 <= value <= (below - at) / 0.01 + 1e-3


def without_first_stage(entry):
    if isinstance(entry, list):
        return [without_first_stage(item) for item in entry]
    if isinstance(entry, dict):
        return {k: v[1:] if k == "by_stage" else without_first_stage(v) for k, v in entry.items()}
    return entry


def test_brazil4_reaches_the_published_bound(brazil4):
    trained = train(brazil4, SddpOptions(iterations=300))
    assert bound(trained) == pytest.approx(1.21e10, rel=0.005)
    assert trained.recovered_lps < 1e-4 * trained.lp_solves
