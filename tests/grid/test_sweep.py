from dataclasses import fields, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.grid import plain_newton
from tieline.common.errors import InputError
from tieline.common.workers import Workers
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.readers import load_network
from tieline.grid.security import sweep as sweep_module
from tieline.grid.security.aftermath import aftermaths
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect, Findings, Status
from tieline.grid.security.outages import grouped_outages, single_outages
from tieline.grid.security.sweep import sweep
from tieline.grid.security.violations import Kind

PER_OUTAGE = [
    field.name
    for field in fields(Findings)
    if "ndarray" in str(field.type) or "NDArray" in str(field.type)
    if field.name not in ("ranking", "islanded_start", "islanded_bus")
]


def singles_and_groups(network, seed):
    rng = np.random.default_rng(seed)
    m, g = len(network.branches), len(network.generators)
    groups = [(None, [k], []) for k in range(m)] + [(None, [], [k]) for k in range(g)]
    for _ in range(8):
        groups.append((None, rng.integers(m, size=3), rng.integers(g, size=rng.integers(2))))
    return groups


def expected_violations(network, criteria, before, after):
    """{(kind, element): value} of what is caused or worsened, and whether anything is violated."""
    rating, live = criteria.ratings_pu(network), after.live
    v0, v1 = abs(before.voltage), abs(after.voltage)
    checks = [
        (Kind.OVERLOAD, 1, 100 * before.mva / rating, 100 * after.mva / rating, 100, 0.1),
        (Kind.LOW_VOLTAGE, -1, v0, np.where(live, v1, 9), network.buses.vm_min_pu, 0.001),
        (Kind.HIGH_VOLTAGE, 1, v0, v1 * live, network.buses.vm_max_pu, 0.001),
        (
            Kind.VOLTAGE_STEP,
            1,
            v0 * 0,
            abs(v1 - v0) * live,
            criteria.max_voltage_step_pu or 9,
            0.001,
        ),
    ]
    found, any_violated = {}, False
    for kind, sign, old, new, limit, tolerance in checks:
        any_violated |= (sign * (new - limit) > tolerance).any()
        bar = np.where(sign * (old - limit) > tolerance, old, limit)
        found |= {(kind, k): new[k] for k in np.flatnonzero(sign * (new - bar) > tolerance)}
    return found, any_violated


def check_against_plain_newton(network, groups, criteria):
    before = plain_newton.solve_base(network, criteria.q_limits)
    base = solve_power_flow(network, criteria.q_limits)
    np.testing.assert_allclose(base.point.vm_pu, abs(before.voltage), atol=1e-7)
    found = sweep(network, base, grouped_outages(network, groups), criteria)
    for k, (_, branches, generators) in enumerate(groups):
        after = plain_newton.solve_outage(
            network, before, branches, generators, criteria.q_limits, criteria.balance != "slack"
        )
        if after is None:
            assert found.effect[k] >= Effect.VIOLATIONS
            continue
        assert set(found.islanded(k)) == set(np.flatnonzero(~after.live))
        assert found.lost_load_mw[k] == pytest.approx(100 * after.lost_load, abs=1e-5)
        assert found.lost_generation_mw[k] == pytest.approx(100 * after.lost_generation, abs=1e-5)
        wanted, any_violated = expected_violations(network, criteria, before, after)
        violated = any_violated or after.lost_load > 0
        assert found.status[k] == (Status.VIOLATIONS if violated else Status.SECURE)
        mine = found.violations_of(k)
        listed = dict(zip(zip(mine.kind, mine.element, strict=True), mine.value, strict=True))
        assert listed == pytest.approx(wanted, rel=1e-4, abs=1e-5)
        if after.mva.any():
            loading = (100 * after.mva / criteria.ratings_pu(network)).max()
            assert np.nan_to_num(found.max_loading_percent[k]) == pytest.approx(loading, abs=5e-3)
            voltages = abs(after.voltage[after.live])
            assert found.min_voltage_pu[k] == pytest.approx(voltages.min(), abs=1e-5)
            assert found.max_voltage_pu[k] == pytest.approx(voltages.max(), abs=1e-5)


@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from(["generators", "slack"]),
    st.sampled_from([None, 0.01]),
)
def test_random_networks_match_plain_newton(seed, q_limits, balance, step_pu):
    network = plain_newton.random_network(seed)
    criteria = Criteria(q_limits=q_limits, balance=balance, max_voltage_step_pu=step_pu)
    assume(plain_newton.solve_base(network, q_limits))
    check_against_plain_newton(network, singles_and_groups(network, seed), criteria)


@pytest.mark.parametrize("case", ["case14", "case30", "case39"])
def test_classic_cases_match_plain_newton(case):
    network = load_network(case)
    check_against_plain_newton(network, singles_and_groups(network, 1), Criteria())


@given(st.integers(0, 10**6), st.booleans())
def test_the_state_after_an_outage_passes_the_independent_check(seed, q_limits):
    network, criteria = plain_newton.random_network(seed), Criteria(q_limits=q_limits)
    base = solve_power_flow(network, q_limits)
    assume(base.point is not None)
    outages = grouped_outages(network, singles_and_groups(network, seed))
    found = sweep(network, base, outages, criteria)
    for k, after in enumerate(aftermaths(network, base, outages, criteria)):
        point = after.flow.point
        assert (point is None) == (found.status[k] == Status.DIVERGED)
        if point is not None and point.topology.buses.any():
            live = point.topology.buses
            assert point.vm_pu[live].min() == pytest.approx(found.min_voltage_pu[k], abs=1e-12)
            lost_mw = 100 * (network.buses.p_load_pu.sum() - served_pu(after.network, point))
            assert lost_mw == pytest.approx(found.lost_load_mw[k], abs=1e-6)


@pytest.fixture(scope="module")
def case300():
    network = load_network("case300")
    base = solve_power_flow(network)
    outages = single_outages(network, base.point.topology)
    return network, base, outages, sweep(network, base, outages, Criteria())


def test_an_outage_alone_gives_the_same_bits_as_its_row(case300):
    network, base, outages, whole = case300
    assert set(whole.status) == {Status.VIOLATIONS, Status.DIVERGED} and len(PER_OUTAGE) > 10
    for k in [*whole.ranking[:60:4], *range(0, len(outages), 11)]:
        alone = sweep(network, base, outages.take([k]), Criteria())
        for name in PER_OUTAGE:
            np.testing.assert_array_equal(getattr(alone, name)[0], getattr(whole, name)[k], name)
        np.testing.assert_array_equal(alone.violations.value, whole.violations_of(k).value)


def test_threads_and_chunks_change_nothing(case300, monkeypatch):
    network, base, outages, whole = case300
    monkeypatch.setattr(sweep_module, "_MOST_WORK_A_CHUNK", 20_000)
    chunks = []
    workers = Workers(threads=3, progress=lambda *told: chunks.append(told))
    split = sweep(network, base, outages, Criteria(), workers)
    assert len(chunks) > 5
    for name in [*PER_OUTAGE, "ranking"]:
        np.testing.assert_array_equal(getattr(split, name), getattr(whole, name), name)
    np.testing.assert_array_equal(split.violations.value, whole.violations.value)


def test_no_violation_is_dropped_when_there_are_very_many(case300):
    network, base, outages, _ = case300
    tight = Criteria(max_voltage_step_pu=1e-12, voltage_tolerance_pu=0)
    rated = replace(network.branches, rate_a_pu=np.full(len(network.branches), 1e-3))
    network = replace(network, branches=rated)
    tight = tight.model_copy(update={"loading_tolerance_percent": 0})
    whole = sweep(network, base, outages, tight)
    assert len(whole.violations) > 300 * len(outages)
    last = int(np.argmin(whole.carried_mw))
    assert len(sweep(network, base, outages.take([last]), tight).violations) == len(
        whole.violations_of(last)
    )


def test_a_sweep_with_more_violations_than_can_be_kept_is_refused(case300, monkeypatch):
    network, base, outages, whole = case300
    monkeypatch.setattr(sweep_module, "MOST_VIOLATIONS", len(whole.violations) - 1)
    with pytest.raises(InputError, match="Loosen the criteria"):
        sweep(network, base, outages, Criteria())


def test_the_ranking_follows_the_documented_points():
    network = load_network("case39")
    base = solve_power_flow(network)
    found = sweep(network, base, single_outages(network, base.point.topology), Criteria())
    for k in np.flatnonzero(found.status != Status.DIVERGED):
        points = 10 + found.lost_load_mw[k] if found.lost_load_mw[k] else 0
        mine = found.violations_of(k)
        for kind, value, excess in zip(mine.kind, mine.value, mine.excess, strict=True):
            if kind == Kind.OVERLOAD:
                depth, marginal = excess + 2 * min(excess, max(0, value - 110)), excess <= 1
            else:
                depth, marginal = (
                    excess * (500 if kind == Kind.LOW_VOLTAGE else 250),
                    excess <= 0.005,
                )
            points += depth / 10 if marginal else 2 + depth
        assert found.points[k] == pytest.approx(points)
    order = [(found.effect[k], np.nan_to_num(found.points[k]).round(3)) for k in found.ranking]
    assert order == sorted(order, reverse=True)
    assert set(found.effect) >= {Effect.NONE, Effect.MARGINAL, Effect.VIOLATIONS}


@pytest.mark.parametrize(
    "file", ["dc-line/case.m", "dispatchable-load/case.m", "islands/fed.m", "psse-raw/case.raw"]
)
def test_every_pair_of_outages_balances_with_the_rarer_equipment(file):
    network = load_network(Path(__file__).parents[1] / "cases/grid" / file)
    tight = replace(network.generators, p_max_pu=network.generators.p_max_pu * 0.7)
    network = replace(network, generators=tight)
    base, count = solve_power_flow(network), len(network.branches)
    groups = [
        (None, [k for k in pair if k < count], [k - count for k in pair if k >= count])
        for pair in combinations(range(count + len(tight)), 2)
    ]
    outages = grouped_outages(network, groups)
    found = sweep(network, base, outages, Criteria())
    assert found.shed_load_mw.any() and len(found.islanded_bus)
    assert not network.buses.is_star_point[found.islanded_bus].any()
    for k, after in enumerate(aftermaths(network, base, outages, Criteria())):
        assert (after.flow.point is None) == (found.status[k] == Status.DIVERGED), groups[k]
        if after.flow.point:
            lost_pu = served_pu(network, base.point) - served_pu(after.network, after.flow.point)
            assert found.lost_load_mw[k] == pytest.approx(100 * lost_pu, abs=1e-6)
            again = solve_power_flow(after.network).point if after.flow.point.vm_pu.any() else None
            assert not again or again.vm_pu == pytest.approx(after.flow.point.vm_pu, abs=1e-5)


def served_pu(network, point):
    bidding_pu = point.p_generator_pu[network.generators.is_dispatchable_load].sum()
    return network.buses.p_load_pu[point.topology.buses].sum() - bidding_pu


def test_a_base_case_with_a_very_low_voltage_does_not_send_its_outages_to_the_retry():
    network = load_network("case14")
    ratio = np.where(
        network.buses.number[network.branches.to_bus] == 8, 2.5, network.branches.ratio
    )
    units = replace(
        network.generators, in_service=network.buses.number[network.generators.bus] != 8
    )
    network = replace(network, branches=replace(network.branches, ratio=ratio), generators=units)
    base = solve_power_flow(network)
    found = sweep(
        network, base, single_outages(network, base.point.topology, "branches"), Criteria()
    )
    assert base.point.vm_pu.min() < 0.45
    assert found.retried == (found.status == Status.DIVERGED).sum() < 3
