"""How a case is written down changes no physical result, and no damage gets past the readers."""

import json
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grid.readers.samples import CASES, CON, COSTS, RAW, read
from tests.grid.readers.test_pandapower import small_json
from tests.grid.readers.test_powermodels import restated
from tieline.common.errors import InputError
from tieline.grid.export import matpower_text
from tieline.grid.flow.ac import solve_power_flow
from tieline.grid.opf.solve import solve_opf
from tieline.grid.point import branch_flows_pu
from tieline.grid.readers import load_network
from tieline.grid.readers.cost_table import read_costs
from tieline.grid.readers.matlab import read_struct
from tieline.grid.readers.psse_con import load_outage_groups
from tieline.grid.review import review

FOLDERS = ["phase-shifter", "shunts", "piecewise-costs", "dc-line", "parallel-circuits", "tap-side"]
RAW_CASE = load_network(CASES / "psse-raw" / "case.raw")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def physical(network):
    """Each bus's voltage, each branch's two flows in MVA, and the least cost."""
    point = solve_power_flow(network).point
    flows_mva = np.array(branch_flows_pu(network, point)).T * network.base_mva
    return (
        point.vm_pu * np.exp(1j * point.va_rad),
        flows_mva,
        solve_opf(network).optimum.cost_per_hour,
    )


@settings(max_examples=30)
@given(st.sampled_from(FOLDERS), st.integers(0, 2**32), st.sampled_from([1, 10, 37.5, 100, 1000]))
def test_numbering_order_direction_and_base_change_nothing(folder, name, seed, base_mva):
    path, random = CASES / name / "case.m", np.random.default_rng(seed)
    mpc = read_struct(path.read_text())
    del mpc["version"]
    numbers = dict(zip(mpc["bus"][:, 0], random.choice(10**6, len(mpc["bus"]), False), strict=True))
    for table, width in {"bus": 1, "gen": 1, "branch": 2, "dcline": 2}.items():
        if table in mpc:
            mpc[table][:, :width] = np.vectorize(numbers.get)(mpc[table][:, :width])
    branch = mpc["branch"]
    is_reversed = ~branch[:, 8:10].any(axis=1) & (random.random(len(branch)) < 0.5)
    branch[is_reversed, :2] = branch[is_reversed, 1::-1]
    branch[:, 2:5] *= (base_mva / mpc["baseMVA"][0]) ** np.array([1, 1, -1])
    mpc["baseMVA"][:] = base_mva
    order = {table: random.permutation(len(mpc[table])) for table in ("bus", "gen", "branch")}
    mpc |= {table: mpc[table][rows] for table, rows in (order | {"gencost": order["gen"]}).items()}
    text = "".join(
        f"mpc.{table} = [{';'.join(' '.join(map(str, row)) for row in rows.tolist())}];\n"
        for table, rows in mpc.items()
    )

    voltage, flows_mva, cost = physical(load_network(path))
    flows_mva[is_reversed] = flows_mva[is_reversed, ::-1]
    changed = physical(read(folder, "changed.m", text))
    np.testing.assert_allclose(changed[0], voltage[order["bus"]], atol=1e-6)
    np.testing.assert_allclose(changed[1], flows_mva[order["branch"]], atol=1e-3)
    assert changed[2] == pytest.approx(cost, rel=1e-5)


SAMPLES = {
    "statements.m": (CASES / "statements" / "both.m").read_bytes(),
    "dc.m": (CASES / "dc-line" / "case.m").read_bytes(),
    "points.m": (CASES / "piecewise-costs" / "case.m").read_bytes(),
    "exported.m": matpower_text(RAW_CASE, "exported").encode(),
    "case.raw": RAW.encode(),
    "powermodels.json": json.dumps(restated("dc-line/case.m")).encode(),
    "pandapower.json": small_json().encode(),
    "outages.con": CON.encode(),
    "costs.csv": COSTS.encode(),
}
PIECES = [b"", b" ", b"\n", b"\0", b"\xff", "²٣".encode(), b"9" * 30, b"...", b"0\n"]
PIECES += b"0 1 -1 4 . - , ; : ' \" [ ] { } ( % / NaN Inf -Inf 1e308 1e-300 null end Q".split()


def damaged(content, random):
    for _ in range(random.integers(1, 4)):
        start, how = random.integers(len(content) + 1), random.integers(8)
        length = random.choice([0, 1, 1, 2, 5, 60])
        piece = (
            content[start : start + 2 * length]
            if how == 0
            else PIECES[random.integers(len(PIECES))]
        )
        content = content[:start] + (piece + content[start + length :] if how != 1 else b"")
    return content


def use(path):
    """Read a file and, if that succeeds, do with it what a user would."""
    if path.suffix == ".con":
        for group in load_outage_groups(path, RAW_CASE):
            assert set(group.branches) <= set(range(len(RAW_CASE.branches)))
        return
    network = (
        read_costs(path, RAW_CASE).apply(RAW_CASE) if path.suffix == ".csv" else load_network(path)
    )
    for table in (network.buses, network.generators, network.branches, network.dc_lines):
        for field in fields(table):
            column = getattr(table, field.name)
            assert column.shape == (len(table),)
            assert (column == column).all()
            if field.name.endswith("bus"):
                assert ((column >= 0) & (column < len(network.buses))).all()
    review(network)
    flow = solve_power_flow(network)
    assert flow.point is None or np.isfinite(flow.point.vm_pu).all()


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_damage_gives_a_clear_error_or_a_sound_network(folder, name, seed):
    (folder / name).write_bytes(damaged(SAMPLES[name], np.random.default_rng(seed)))
    try:
        use(folder / name)
    except InputError as error:
        assert 20 < len(str(error)) < 700
