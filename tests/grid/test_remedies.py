from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.grid import plain_newton
from tieline.common.workers import ONE_THREAD
from tieline.grid.additions import AddCircuit, AddShunt
from tieline.grid.edits import with_values
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.flow.solution import at_set_points_of
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.opf.solve import solve_opf
from tieline.grid.readers import load_network
from tieline.grid.remedies.advice import Adviser
from tieline.grid.remedies.collapse import diagnose
from tieline.grid.remedies.result import Change, Measure
from tieline.grid.security.aftermath import aftermaths
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.findings import Effect
from tieline.grid.security.outages import single_outages
from tieline.grid.security.sweep import sweep


def two_buses(tmp_path, load_mw, x_pu, rating_mva=0, local_mw=0):
    """Two lossless circuits feed a load of unity power factor, beside a dear unit."""
    line = f"1 2 0 {x_pu} 0 {rating_mva} 0 0 0 0 1 -360 360"
    path = tmp_path / "two.m"
    path.write_text(
        "function mpc = two\nmpc.version = '2';\nmpc.baseMVA = 100;\n"
        f"mpc.bus = [1 3 0 0 0 0 1 1 0 138 1 1 1; 2 1 {load_mw} 0 0 0 1 1 0 138 1 1.1 0.9];\n"
        f"mpc.gen = [1 0 0 900 -900 1 100 1 900 0; 2 0 0 0 0 1 100 1 {local_mw} 0];\n"
        f"mpc.branch = [{line}; {line}];\n"
        "mpc.gencost = [2 0 0 2 10 0; 2 0 0 2 50 0];\n"
    )
    return load_network(path)


def adviser(network, criteria):
    flow = solve_power_flow(network, criteria.q_limits)
    assume(flow.point) if network.edition == "generated" else None
    return Adviser(
        network, flow, single_outages(network, flow.point.topology), criteria, ONE_THREAD
    )


def advise(network, outage, criteria=None):
    helper = adviser(network, criteria or Criteria())
    advice = helper.advise(helper.outages.take([outage]), list(Measure))
    return advice, {remedy.measure: remedy for remedy in advice.remedies}


def test_the_load_to_shed_is_what_lies_past_the_nose_of_the_curve(tmp_path):
    # One line carries at most V²/2X = 125 MW, and the voltage is then 1/√2.
    helper = adviser(two_buses(tmp_path, 160, 0.4), Criteria())
    found = diagnose(helper.network, helper.base, helper.outages.take([0]), helper.criteria)
    assert found.shed_pu == pytest.approx([0, 0.35], abs=0.002)
    assert found.vm_pu[1] == pytest.approx(0.5**0.5, abs=0.03)


@pytest.mark.parametrize(("case", "name"), [("ieee14", "line 1-2"), ("ieee57", "line 35-36")])
def test_a_plain_newton_solves_with_the_diagnosed_shedding_and_not_with_less(case, name):
    network = load_network(case)
    network = at_set_points_of(network, solve_opf(network).optimum.point)
    helper, branch = adviser(network, Criteria()), branch_names(network).tolist().index(name)
    found = diagnose(network, helper.base, helper.outages.take([branch]), helper.criteria)

    def solves(share):
        buses, n = network.buses, len(network.buses)
        kept = 1 - share * found.shed_pu / np.where(found.shed_pu, buses.p_load_pu, 1)
        edited = replace(
            network,
            buses=replace(
                buses, p_load_pu=buses.p_load_pu * kept, q_load_pu=buses.q_load_pu * kept
            ),
            branches=with_values(network.branches, branch, in_service=False),
            generators=replace(network.generators, p_pu=found.p_generator_pu),
        )
        return plain_newton.solve(edited, np.ones(n, bool), 0, True, np.ones(n, complex))

    assert solves(1.02) and not solves(0.95)


def test_curtailment_is_the_load_past_the_rating_less_the_local_unit(tmp_path):
    advice, found = advise(two_buses(tmp_path, 100, 0.001, rating_mva=60, local_mw=28), 0)
    assert advice.least_shed_mw == pytest.approx(12, abs=0.01)
    assert found[Measure.LOAD_SHEDDING].state.is_sound
    assert not found[Measure.SMALLEST_REDISPATCH].state.is_sound
    assert Measure.CHEAPEST_REDISPATCH not in found
    assert found[Measure.UPRATE].actions[0].after in (100, 101)
    assert found[Measure.SECOND_CIRCUIT].state.max_loading_percent == pytest.approx(83.33, abs=0.01)
    assert advice.unhelpful == [Measure.LINE_OPENING]


def test_the_cheapest_redispatch_pays_the_difference_of_the_prices(tmp_path):
    advice, found = advise(two_buses(tmp_path, 100, 0.001, rating_mva=60, local_mw=80), 0)
    assert advice.least_shed_mw == 0
    assert found[Measure.CHEAPEST_REDISPATCH].cost_change_per_hour == pytest.approx(1600, abs=1)
    assert found[Measure.LOAD_SHEDDING].shed_mw == pytest.approx(40, abs=0.01)
    effects = found[Measure.SECOND_CIRCUIT].side_effects
    assert (effects.harmful_before, effects.harmful_after, effects.worsened) == (3, 1, 0)


def test_the_capacitor_is_the_smallest_that_lifts_the_voltage(tmp_path):
    # (V·(1 − XB))² + (XP/V)² = 1 gives 21.6 Mvar for V = 0.899.
    _, found = advise(two_buses(tmp_path, 128, 0.4), 0)
    assert found[Measure.REACTIVE_SUPPORT].actions[0][1:] == (Change.SHUNT, 0, 22)


def test_nothing_is_offered_where_nothing_helps(tmp_path):
    advice, _ = advise(two_buses(tmp_path, 100, 0.001, local_mw=28), 2)
    assert advice.before.lost_load_mw == pytest.approx(72, abs=0.01)
    assert not advice.remedies


def applied(network, actions):
    """From the actions as they are reported, and nothing else."""
    branches, units = branch_names(network).tolist(), generator_names(network).tolist()
    buses = [f"bus {number}" for number in network.buses.number]
    for name, change, before, after in actions:
        b, g = network.branches, network.generators
        if change == Change.OUTPUT:
            g = with_values(g, units.index(name), p_pu=after / 100)
        elif change == Change.VOLTAGE:
            g = with_values(g, g.bus == buses.index(name), vm_set_pu=after)
        elif change == Change.LOAD:
            row = buses.index(name)
            q_pu = network.buses.q_load_pu[row] * after / before
            loads = with_values(network.buses, row, p_load_pu=after / 100, q_load_pu=q_pu)
            network = replace(network, buses=loads)
        elif change == Change.SHUNT:
            network = AddShunt(bus=int(name[4:]), q_mvar=after).apply(network)
        elif change == Change.RATING:
            row = branches.index(name)
            b = with_values(
                b, row, rate_a_pu=after / 100, rate_b_pu=b.rate_b_pu[row] * after / before
            )
        elif change == Change.NEW_CIRCUIT:
            row = branches.index(name)
            start, end = network.buses.number[[b.from_bus[row], b.to_bus[row]]]
            b = (
                AddCircuit(from_bus=start, to_bus=end, circuit=b.circuit[row])
                .apply(network)
                .branches
            )
        network = replace(network, branches=b, generators=g)
    return network


@settings(max_examples=30)
@given(seed=st.integers(0, 10_000), q_limits=st.booleans(), pick=st.integers(0, 3))
def test_a_plain_newton_finds_the_state_that_each_remedy_promises(seed, q_limits, pick):
    network, criteria = plain_newton.random_network(seed), Criteria(q_limits=q_limits)
    helper = adviser(network, criteria)
    findings = sweep(network, helper.base, helper.outages, criteria)
    outage, count = int(findings.ranking[pick % len(findings.ranking)]), len(network.branches)
    assume(findings.effect[outage] == Effect.VIOLATIONS)
    advice = helper.advise(helper.outages.take([outage]), list(Measure))
    assert advice.before.points == pytest.approx(
        findings.violations_of(outage).points.sum(), abs=0.1
    )
    after = next(aftermaths(network, helper.base, helper.outages.take([outage]), criteria))
    lost = ([outage], []) if outage < count else ([], [outage - count])
    for remedy in advice.remedies:
        if remedy.side_effects or remedy.measure == Measure.LINE_OPENING:
            changed = applied(network, remedy.actions)
            opened = [
                branch_names(network).tolist().index(a.name) for a in remedy.changing(Change.OPEN)
            ]
            base = plain_newton.solve_base(changed, q_limits)
            state = plain_newton.solve_outage(
                changed, base, lost[0] + opened, lost[1], q_limits, True
            )
        else:
            changed, live = applied(after.network, remedy.actions), after.flow.point.topology
            guess = np.ones(len(live.buses), complex)
            state = plain_newton.solve(changed, live.buses, live.references[0], q_limits, guess)
        vm_pu, loading = (
            abs(state.voltage[state.live]),
            100 * state.mva / criteria.ratings_pu(changed),
        )
        assert remedy.state.min_voltage_pu == pytest.approx(vm_pu.min(), abs=1e-4)
        assert remedy.state.max_voltage_pu == pytest.approx(vm_pu.max(), abs=1e-4)
        assert (remedy.state.max_loading_percent or 0) == pytest.approx(loading.max(), abs=0.02)
        if remedy.state.is_sound and not len(findings.inherited):
            assert loading.max() < 100.11 and abs(vm_pu - 1).max() < 0.0311
