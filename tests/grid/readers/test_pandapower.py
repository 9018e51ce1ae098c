"""pandapower's own power flow is the oracle."""

import json
from copy import deepcopy

import numpy as np
import pytest

import tieline
from tests.grid.readers.samples import assert_same, read
from tieline.common.errors import InputError
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.readers import load_network

pytestmark = pytest.mark.filterwarnings("ignore:::pandapower")


@pytest.fixture(scope="module")
def pp():
    return pytest.importorskip("pandapower")


@pytest.fixture(scope="module")
def networks(pp):
    return pytest.importorskip("pandapower.networks")


@pytest.fixture(scope="module")
def multivoltage(networks):
    net = networks.example_multivoltage()
    for name in [name for name in net if name.startswith("res_")]:
        net[name] = net[name].iloc[:0]
    return net


def assert_agrees(pp, net, solve_first=False):
    network = None if solve_first else load_network(net)
    pp.runpp(net, numba=False, tolerance_mva=1e-9)
    network = network or load_network(net)
    point = solve_power_flow(network, q_limits=False).point
    own = np.isin(network.buses.number, net.bus.index)
    theirs = net.res_bus.loc[network.buses.number[own]].fillna(0)
    expected = theirs.vm_pu * np.exp(1j * np.radians(theirs.va_degree))
    np.testing.assert_allclose((point.vm_pu * np.exp(1j * point.va_rad))[own], expected, atol=1e-5)
    return network


def set_all(table, **values):
    for column, value in values.items():
        table[column] = value


def more_elements(pp, net):
    pp.create_motor(net, 37, 0.5, 0.85, efficiency_percent=90, loading_percent=80, scaling=0.9)
    pp.create_storage(net, 38, 0.4, 1, q_mvar=0.1)
    pp.create_ward(net, 33, 1, 2, 3, -4)
    pp.create_asymmetric_load(net, 39, p_a_mw=0.1, p_b_mw=0.2, q_c_mvar=0.1)
    pp.create_shunt(net, 33, 2, 0.1, vn_kv=100, step=2, max_step=3)
    pp.create_switch(net, 39, 42, "b", z_ohm=0.5)
    pp.create_impedance(net, 38, 43, 0.01, 0.05, 5, gf_pu=0.01, bf_pu=0.02, gt_pu=0, bt_pu=0.03)
    pp.create_dcline(net, 33, 34, -5, 2, 0.1, 1.03, 1.02)
    set_all(net.load, scaling=0.8)
    set_all(net.line, parallel=2, g_us_per_km=1.0)


CHANGES = {
    "none": lambda pp, net: None,
    "more elements": more_elements,
    "low side tap": lambda pp, net: set_all(
        net.trafo,
        tap_side="lv",
        tap_pos=2,
        tap_neutral=0,
        tap_step_percent=1.5,
        tap_step_degree=20,
        tap_changer_type="Ratio",
        parallel=2,
    ),
    "ideal shifter": lambda pp, net: set_all(
        net.trafo,
        tap_side="hv",
        tap_pos=-2,
        tap_neutral=0,
        tap_step_percent=1.5,
        tap_step_degree=0,
        tap_changer_type="Ideal",
    ),
    "uneven leakage": lambda pp, net: set_all(
        net.trafo,
        leakage_resistance_ratio_hv=0.2,
        leakage_reactance_ratio_hv=0.7,
        i0_percent=2.0,
        vn_lv_kv=net.trafo.vn_lv_kv * 1.04,
    ),
    "winding tap": lambda pp, net: set_all(
        net.trafo3w, tap_side="mv", tap_pos=3, vn_hv_kv=115.0, loss_side="lv"
    ),
    "tap at the star": lambda pp, net: set_all(
        net.trafo3w, tap_side="lv", tap_pos=3, tap_step_degree=0.0, tap_at_star_point=True
    ),
    "winding open": lambda pp, net: pp.create_switch(net, 37, 0, "t3", closed=False),
    "transformer open": lambda pp, net: pp.create_switch(
        net, int(net.trafo.lv_bus[1]), 1, "t", closed=False
    ),
    "bus out": lambda pp, net: set_all(net.bus, in_service=net.bus.index != 40),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_power_flow_agrees(pp, multivoltage, change):
    net = deepcopy(multivoltage)
    CHANGES[change](pp, net)
    assert_agrees(pp, net)


def test_a_vector_group_leads_to_no_low_voltage_solution(pp, networks):
    assert_agrees(pp, networks.example_simple())


def test_what_is_held_matches_the_last_power_flow(pp, networks):
    net = networks.case9()
    set_all(net.load, const_z_p_percent=30, const_i_q_percent=60)
    pp.create_ext_grid(net, 3, vm_pu=1.01, va_degree=-2)
    with pytest.raises(InputError, match="ext_grid 0 shares its island"):
        load_network(net)
    notes = " ".join(assert_agrees(pp, net, solve_first=True).notes)
    assert "Voltage-dependent loads" in notes
    assert "one reference bus" in notes


def test_a_negative_no_load_current_is_capacitive_only_in_version_2(multivoltage):
    net = deepcopy(multivoltage)
    set_all(net.trafo, i0_percent=-1.0)
    for version, sign in (("3.0.0", -1), ("2.14.11", 1)):
        net["version"] = version
        branches = load_network(net).branches
        assert np.sign(branches.b_to_pu[branches.is_transformer][:2]).tolist() == [sign] * 2


def test_json_and_memory_agree(pp, multivoltage, tmp_path):
    assert_same(load_network(multivoltage), read(tmp_path, "a.json", pp.to_json(multivoltage)))


def test_the_optimum_agrees_from_python(pp, networks):
    net = networks.case14()
    net.poly_cost = net.poly_cost.iloc[:0]
    pp.create_pwl_cost(net, 0, "ext_grid", [[0, 100, 20], [100, 400, 45]])
    for unit in net.gen.index:
        pp.create_pwl_cost(net, unit, "gen", [[0, 30, 25 + unit], [30, 200, 40 + unit]])
    pp.runopp(net, numba=False)
    assert tieline.call("solve_acopf_case", case=net).objective_cost == pytest.approx(
        net.res_cost, rel=1e-5
    )


def test_equipment_that_is_not_modelled_is_refused_by_name(pp, networks):
    net = networks.case9()
    pp.create_svc(net, 4, 1, -10, 1.0, 145)
    with pytest.raises(InputError, match="svc 0 is in service"):
        load_network(net)


def small_json():
    def frame(**columns):
        rows = list(zip(*columns.values(), strict=True))
        split = {"columns": list(columns), "index": [5, 8][: len(rows)], "data": rows}
        return {"_class": "DataFrame", "_object": json.dumps(split)}

    per_km = {"r_ohm_per_km": [0], "x_ohm_per_km": [0.4], "c_nf_per_km": [0], "max_i_ka": [0.5]}
    net = {
        "sn_mva": 10,
        "f_hz": 50,
        "bus": frame(vn_kv=[20, 20]),
        "ext_grid": frame(bus=[5], vm_pu=[1]),
        "load": frame(bus=[8], p_mw=[0], q_mvar=[9]),
        "line": frame(from_bus=[5], to_bus=[8], length_km=[10], **per_km),
        "extra": {"_module": "no.such.module", "_class": "Loaded", "_object": "{}"},
    }
    return json.dumps({"_class": "pandapowerNet", "_object": net}, indent=1)


def test_json_needs_no_pandapower(tmp_path):
    network = read(tmp_path, "a.json", small_json())
    # V·(20 − V) = Q·X = 36 kV², so V = 18 kV.
    assert solve_power_flow(network).point.vm_pu == pytest.approx([1, 0.9])
    assert network.branches.rate_a_pu * 10 == pytest.approx(3**0.5 * 20 * 0.5)
