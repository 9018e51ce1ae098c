"""Transformers are written from a nameplate, and checked against its circuit in kV and ohms."""

import re
from itertools import product

import numpy as np
import pytest

from tests.grid.readers.samples import (
    RAW,
    assert_same,
    raw_text,
    read,
    terminal_admittances,
    winding,
)
from tieline.common.errors import InputError
from tieline.grid.flow.ac import solve_power_flow

BUS_KV = np.array([230, 69, 13.8])
BUSES = [f"{k + 1},'B',{kv},{3 if k == 0 else 1}" for k, kv in enumerate(BUS_KV)]
RATED_KV, TAP_KV, SHIFT_DEG = np.array([220, 66, 14.4]), np.array([231, 64.5, 14.1]), [10, 0, -30]
# The tests between windings 1-2, 2-3 and 3-1, and the no-load test of winding 1.
PAIR_MVA, LOSS_W, SIZE_PU = np.array([150, 40, 50]), np.array([45e4, 2e5, 22e4]), [0.12, 0.06, 0.11]
NO_LOAD_W, NO_LOAD_CURRENT_PU = 8e4, 0.004

R_PU = LOSS_W / (PAIR_MVA * 1e6)
Z_OWN_PU = R_PU + 1j * np.sqrt(np.square(SIZE_PU) - R_PU**2)
G_SIEMENS = NO_LOAD_W / (RATED_KV[0] * 1e3) ** 2
Y_SIEMENS = G_SIEMENS - 1j * np.sqrt(
    (NO_LOAD_CURRENT_PU * PAIR_MVA[0] / RATED_KV[0] ** 2) ** 2 - G_SIEMENS**2
)


def transformer(revision, count, cw, cz, cm, status=1):
    y_pu = Y_SIEMENS * BUS_KV[0] ** 2 / 100
    magnetising = (y_pu.real, y_pu.imag) if cm == 1 else (NO_LOAD_W, NO_LOAD_CURRENT_PU)
    z = Z_OWN_PU * (100 / PAIR_MVA if cz == 1 else 1)
    pairs = np.array([LOSS_W, SIZE_PU, PAIR_MVA] if cz == 3 else [z.real, z.imag, PAIR_MVA]).T
    taps = TAP_KV / {1: BUS_KV, 2: 1, 3: RATED_KV}[cw]
    windings = [winding(revision, taps[k], RATED_KV[k], SHIFT_DEG[k]) for k in range(count)]
    return [
        f"1,2,{3 if count == 3 else 0},'T',{cw},{cz},{cm},"
        f"{magnetising[0]},{magnetising[1]},2,'N',{status}",
        ",".join(map(str, pairs[: 3 if count == 3 else 1].ravel())),
        *(windings if count == 3 else [windings[0], f"{taps[1]},{RATED_KV[1]}"]),
    ]


def nameplate_admittances(closed):
    """Referred to windings of 1 kV, the impedance of a pair is z/MVA ohms. No star is formed."""
    z12, z23, z31 = Z_OWN_PU / PAIR_MVA
    between = np.array([[0, z12, z31], [z12, 0, z23], [z31, z23, 0]])
    first, *others = closed
    to_first = between[first, others]
    loops = (to_first[:, None] + to_first - between[np.ix_(others, others)]) / 2
    incidence = np.eye(3)[others] - np.eye(3)[first]
    referred = incidence.T @ np.linalg.inv(loops) @ incidence
    turns = TAP_KV * np.exp(1j * np.radians(SHIFT_DEG))
    siemens = referred / np.outer(turns.conj(), turns)
    siemens[0, 0] += Y_SIEMENS * (0 in closed)
    return siemens * np.outer(BUS_KV, BUS_KV) / 100


@pytest.mark.parametrize(
    ("count", "cw", "cz", "cm"), list(product((2, 3), (1, 2, 3), (1, 2, 3), (1, 2)))
)
def test_transformers_in_every_unit_code(tmp_path, count, cw, cz, cm):
    for revision in (33, 34, 35):
        sections = {"bus": BUSES, "transformer": transformer(revision, count, cw, cz, cm)}
        network = read(tmp_path, "a.raw", raw_text(revision, sections))
        expected = nameplate_admittances(range(count))
        np.testing.assert_allclose(terminal_admittances(network), expected, atol=1e-10)
        assert network.branches.rate_b_pu[0] == 1.1


@pytest.mark.parametrize(("status", "closed"), [(2, [0, 2]), (3, [0, 1]), (4, [1, 2])])
def test_one_winding_open(tmp_path, status, closed):
    sections = {"bus": BUSES, "transformer": transformer(33, 3, 2, 2, 2, status)}
    network = read(tmp_path, "a.raw", raw_text(33, sections))
    np.testing.assert_allclose(
        terminal_admittances(network), nameplate_admittances(closed), atol=1e-10
    )


def test_a_winding_with_no_share_of_the_impedance(tmp_path):
    edit = ("0.005,0.14,100,0.007,0.12,100,0.008,0.22", "0,0.1,100,0,0.2,100,0,0.3")
    assert solve_power_flow(read(tmp_path, "a.raw", RAW, edit)).point


@pytest.mark.parametrize(
    ("revision", "table", "first_winding", "factor"),
    [
        (33, "7, 0.9,1.5, 1.1,1.0, 0,0", {"tap": 0.95}, 1.375),
        (33, "7, -30,2, 0,1, 30,2", {"tap": 1, "shift_deg": 15, "code": 3}, 1.5),
        (34, "7, 0.9,1,0, 1.1,2,1, 0,0,0", {"tap": 1}, 1.5 + 0.5j),
        (
            35,
            "7" + "".join(f",{k - 6},1,0" for k in range(6)) + "\n0,1,0, 10,3,0, 0,0,0",
            {"tap": 1, "shift_deg": 5},
            2,
        ),
    ],
)
def test_impedance_correction(tmp_path, revision, table, first_winding, factor):
    record = ["1,2,0,'1'", "0,0.1", winding(revision, **first_winding, table=7), "1,0"]
    sections = {"bus": BUSES, "transformer": record, "correction": [table]}
    branches = read(tmp_path, "a.raw", raw_text(revision, sections)).branches
    assert branches.r_pu + 1j * branches.x_pu == pytest.approx(0.1j * factor)


@pytest.mark.parametrize("revision", [33, 34, 35])
def test_each_revisions_fields(tmp_path, revision):
    since_34, since_35 = revision >= 34, revision >= 35
    node, name, rates = "0," * since_35, "'a, b / c'," * since_34, "0," * 9 * since_34
    sections = {
        "bus": ["1,'A',230,3,4,5,1,1.02,3,1.07,0.93", "2,'B',230,2,1,1,1,0.98", "3,'C',230,4"],
        "load": [
            "2,'1',1,1,1,50,20,10,5,8,-4,1,1,0" + ",7,2,1" * since_34,
            "2,'2',0,1,1,500,200",
        ],
        "shunt": ["2,'1',1,3,15", "2,'2',0,0,99"],
        "generator": [
            "1",
            f"2,'W',40,5,9,-9,1.05,1,{node}100,0,1,0,0,1,1,100,60,10,{node}1,1,0,1,0,1,0,1,2,0.8",
            f"2,'P',-20,0,9,-9,1.0,0,{node}100,0,1,0,0,1,0,100,0,-30",
        ],
        "branch": [f"1,-2,'A',0.01,0.1,0.2,{name}90,110,0,{rates}0.01,-0.3,0.02,-0.4,0"],
        "switch": ["1,2,'@1',0.0001,80,0,0," + rates + "1,1,1,2,'breaker'"],
        "switched shunt": [
            f"2,{chr(39).join(['', '1', ',']) * since_35}1,0,1,1.05,0.95,0,{node}100,'',25,1,25"
        ],
    }
    network = read(tmp_path, "a.raw", raw_text(revision, sections))
    buses, units, branches = network.buses, network.generators, network.branches
    assert (buses.area[0], buses.zone[0], buses.vm_min_pu[0], buses.kind[2]) == (4, 5, 0.93, 4)
    assert buses.p_load_pu[1] * 100 == pytest.approx(50 + 10 * 0.98 + 8 * 0.98**2 - 7 * since_34)
    assert buses.q_load_pu[1] * 100 == pytest.approx(20 + 5 * 0.98 + 4 * 0.98**2 - 2 * since_34)
    assert (buses.g_shunt_pu[1], buses.b_shunt_pu[1]) == pytest.approx((0.03, 0.4))
    assert units.unit.tolist() == ["1", "W", "P"]
    assert units.in_service.tolist() == [True, True, False]
    assert units.p_max_pu[:2] == pytest.approx([99.99, 0.6])
    assert (units.vm_set_pu[1], units.q_max_pu[1]) == pytest.approx((0.98, 0.3))
    assert not units.is_dispatchable_load.any()
    assert (branches.b_from_pu[0], branches.g_to_pu[0], branches.b_to_pu[0]) == (-0.3, 0.02, -0.4)
    assert (branches.rate_b_pu[0], branches.rate_c_pu[0]) == (1.1, np.inf)
    assert branches.in_service.tolist() == [False] + [True] * since_34
    for held in ("Voltage-dependent loads", "Switched shunts", "remote regulation", "power-factor"):
        assert held in " ".join(network.notes)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", "  "),
        lambda text: text.replace(",", " ,\t").replace("'", '"'),
        lambda text: re.sub(" /.*", "", text),
        lambda text: text.replace("DATA\n", "DATA\n\n@! I,'ID'\n").removesuffix("Q\n"),
        lambda text: (
            text.replace(",0,0,", ",,,").replace("0.975,", "0.975 ,").replace("\n1,0\n", "\n,,\n")
        ),
    ],
)
def test_other_spellings_give_the_same_network(tmp_path, resave):
    assert_same(read(tmp_path, "a.raw", RAW), read(tmp_path, "b.RAW", resave(RAW)))


def test_a_file_cut_short_is_never_read(tmp_path):
    for length in range(1, RAW.index("0 / END OF SWITCHED SHUNT"), 7):
        with pytest.raises(InputError):
            read(tmp_path, "a.raw", RAW[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0, 100.00, 33", "1, 100.00, 33", "only holds changes"),
        ("0, 100.00, 33", "0, 100.00, 30", "revision 30"),
        ("0, 100.00, 33", "0, 100.00, 34", "closes the transformer data where"),
        ("104,'1 ',1,0,12\n0 / END OF FIXED SHUNT DATA\n", "", "closes the generator data where"),
        ("107,'1 ',1,1,1,57", "117,'1 ',1,1,1,57", "line 18: bus 117 is not"),
        ("1,1,57,19", "1,1,5x,19", "line 18: the field PL is '5x'"),
        ("\n1,0\n", "\n", "line 40: this transformer needs 4 lines"),
        ("'T1',1,1,1", "'T1',4,1,1", "line 40: the field CW"),
        ("103,'G1'", "103,'g2'", "generator g2 at bus 103 is listed twice"),
        ("0 / END OF GNE", "'G','MODEL',1,101\n0 / END OF GNE", "GNE devices"),
        (
            "0 / END OF FACTS",
            "'UPFC',104,105,1\n0 / END OF FACTS",
            "FACTS device 'UPFC'.*not solved",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.raw", RAW, (old, new))


def test_devices_are_held_at_the_files_solution(tmp_path):
    """A star of reactances, whose flows at the given voltages are worked out here."""
    voltage = np.array([1.0, 0.98, 1.01, 1.02, 0.99]) * np.exp(1j * np.radians([0, -3, 2.9, 0, -1]))
    leaving = voltage * np.conj((voltage - voltage[0]) / 0.1j)
    swing = (voltage[0] * np.conj((voltage[0] - voltage) / 0.1j)).sum() * 100
    sections = {
        "bus": [
            f"{k + 1},'B',230,{1 if k else 3},1,1,1,{abs(v)},{np.angle(v, deg=True)}"
            for k, v in enumerate(voltage)
        ],
        "generator": [f"1,'1',{swing.real},{swing.imag}"],
        "branch": [f"1,{k},'1',0,0.1" for k in range(2, 6)],
        "dc": ["'POLE',1,5,50,500", "2,2,13", "3,2,21", "'BLOCKED',0", "1", "5"],
        "facts": ["'STATCOM',4,0,1"],
        "induction": ["5,'M',1"],
    }
    network = read(tmp_path, "a.raw", raw_text(33, sections))
    point = solve_power_flow(network).point
    np.testing.assert_allclose(point.vm_pu * np.exp(1j * point.va_rad), voltage, atol=1e-7)
    assert network.dc_lines.p_pu == pytest.approx([-leaving[1].real])
    assert network.buses.p_load_pu == pytest.approx([0, 0, 0, 0, -leaving[4].real])
    assert re.search("'POLE'.*'STATCOM'.*'M'", network.notes[-1])
    assert "BLOCKED" not in network.notes[-1]
